//! The replies with which a test stands in for other tools.

use base64::prelude::*;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Fixture;
use crate::yaml::{Fault, List, Scalar};

/// What another tool answers in a test. It has one of `json`, `text`, `error` and `content`, or both `content` and `json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallReply {
    /// A subset of the arguments that it answers. The first reply that fits is given.
    pub input: Map<String, Value>,
    json: Option<Map<String, Value>>,
    #[schemars(with = "Option<Scalar>")]
    text: Option<String>,
    error: Option<String>,
    /// Images, audio, files and text, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<List<ReplyPart>>,
}

/// It has `text`, or `base64` and `mime`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ReplyPart {
    /// Defaults to what the other keys imply.
    #[serde(rename = "type")]
    kind: Option<PartKind>,
    #[schemars(with = "Option<Scalar>")]
    text: Option<String>,
    base64: Option<String>,
    mime: Option<String>,
    /// Names a resource.
    uri: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PartKind {
    Text,
    Image,
    Audio,
    Resource,
}

impl CallReply {
    pub fn result(&self) -> CallToolResult {
        let mut result = match self {
            Self { json: Some(fields), .. } => CallToolResult::structured(fields.clone().into()),
            Self { error: Some(error), .. } => CallToolResult::error(vec![ContentBlock::text(error)]),
            Self { text, .. } => CallToolResult::success(vec![ContentBlock::text(text.clone().unwrap_or_default())]),
        };
        if let Some(parts) = &self.content {
            result.content = parts.iter().filter_map(ReplyPart::block).collect();
        }
        result
    }

    pub(super) fn validate(&self, at: &str) -> Result<(), Fault> {
        let kinds = [self.json.is_some() || self.content.is_some(), self.text.is_some(), self.error.is_some()];
        if kinds.into_iter().filter(|is_given| *is_given).count() != 1 {
            return Err(Fault::at(at, "a reply is one thing", "give one of `json:`, `text:`, `content:` and `error:`"));
        }
        for part in self.content.iter().flat_map(|parts| parts.iter()) {
            if part.base64.as_ref().is_some_and(|encoded| Fixture::decode(encoded).is_none()) {
                return Err(Fault::at(at, "a part of `content` is not base64", "encode it again, with padding"));
            }
            if part.block().is_none() {
                let hint = "write `{ text: … }`, or such as `{ mime: image/png, base64: … }`";
                return Err(Fault::at(at, "a part of `content` is neither text nor bytes with their type", hint));
            }
        }
        Ok(())
    }
}

impl ReplyPart {
    fn kind(&self) -> PartKind {
        let family = self.mime.as_deref().and_then(|mime| mime.split('/').next());
        self.kind.unwrap_or(match family {
            _ if self.uri.is_some() => PartKind::Resource,
            None => PartKind::Text,
            Some("image") => PartKind::Image,
            Some("audio") => PartKind::Audio,
            Some(_) => PartKind::Resource,
        })
    }

    /// `None` if its keys do not go together.
    fn block(&self) -> Option<ContentBlock> {
        // The spec may fold base64 over lines, and a client may not take it so.
        let data = self.base64.as_deref().and_then(Fixture::decode).map(|bytes| BASE64_STANDARD.encode(bytes));
        let uri = self.uri.as_deref().unwrap_or("smith:result");
        let resource = |contents: ResourceContents| {
            ContentBlock::resource(self.mime.iter().fold(contents, |contents, mime| contents.with_mime_type(mime)))
        };
        match (self.kind(), &self.text, data) {
            (PartKind::Text, Some(text), None) => Some(ContentBlock::text(text)),
            (PartKind::Image, None, Some(data)) => Some(ContentBlock::image(data, self.mime.as_ref()?)),
            (PartKind::Audio, None, Some(data)) => Some(ContentBlock::audio(data, self.mime.as_ref()?)),
            (PartKind::Resource, None, Some(data)) => Some(resource(ResourceContents::blob(data, uri))),
            (PartKind::Resource, Some(text), None) => Some(resource(ResourceContents::text(text, uri))),
            _ => None,
        }
    }
}
