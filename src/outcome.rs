//! What a call comes to, and the text and files in it.

use std::io::{self, Cursor, Read};

use base64::prelude::*;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::{json::items, notice::Notice};

pub const MAX_OVERFLOW_BYTES: u64 = 256 << 20;

/// A face has yet to put it into its own form.
pub struct Outcome {
    pub result: CallToolResult,
    pub notices: Vec<Notice>,
    /// The content that was too large to be in `result`.
    pub overflowed: Option<Overflowed>,
}

/// What came in pieces.
pub struct Overflowed {
    pub parts: Vec<Part>,
    /// Whether there was more than [`MAX_OVERFLOW_BYTES`].
    pub is_cut: bool,
    /// The size that the result was over.
    pub limit: u64,
}

pub struct Part {
    /// `None` for text.
    pub mime: Option<String>,
    pub content: Box<dyn Read + Send>,
}

impl From<CallToolResult> for Outcome {
    fn from(result: CallToolResult) -> Self {
        Self { result, notices: Vec::new(), overflowed: None }
    }
}

impl Part {
    pub fn text(text: String) -> Self {
        Self { mime: None, content: Box::new(Cursor::new(text)) }
    }

    /// Gives the image, audio or file in a block of a result's content.
    pub fn binary_in(block: &Value) -> Option<Self> {
        let bytes = BASE64_STANDARD.decode(base64_in(block)?).ok()?;
        let mime = mime_in(block).unwrap_or("application/octet-stream");
        Some(Self { mime: Some(mime.into()), content: Box::new(Cursor::new(bytes)) })
    }

    pub fn into_block(mut self) -> io::Result<ContentBlock> {
        let mut bytes = Vec::new();
        self.content.read_to_end(&mut bytes)?;
        let Some(mime) = self.mime else { return Ok(ContentBlock::text(String::from_utf8_lossy(&bytes))) };
        let data = BASE64_STANDARD.encode(bytes);
        Ok(match mime.split('/').next() {
            Some("image") => ContentBlock::image(data, mime),
            Some("audio") => ContentBlock::audio(data, mime),
            _ => ContentBlock::resource(ResourceContents::blob(data, "smith:result").with_mime_type(mime)),
        })
    }
}

pub fn text_in(block: &Value) -> Option<&str> {
    block.get("resource").unwrap_or(block)["text"].as_str()
}

pub fn base64_in(block: &Value) -> Option<&str> {
    let payload = block.get("resource").unwrap_or(block);
    payload["data"].as_str().or(payload["blob"].as_str())
}

pub fn mime_in(block: &Value) -> Option<&str> {
    block.get("resource").unwrap_or(block)["mimeType"].as_str()
}

/// Gives all the text of an MCP result, less an HTTP reply's headers.
pub fn text_of(result: &Value) -> String {
    items(&result["content"]).filter(|block| !is_headers(block)).filter_map(text_in).collect::<Vec<_>>().join("\n")
}

/// Gives the headers that an `http` handler passed on, one a line.
pub fn headers_of(result: &Value) -> Option<&str> {
    items(&result["content"]).filter(|block| is_headers(block)).find_map(text_in)
}

pub fn binary_parts_of(result: &Value) -> Vec<Part> {
    items(&result["content"]).filter_map(Part::binary_in).collect()
}

/// Whether a block of a result's content is an image, audio or a file.
pub fn is_binary(block: &Value) -> bool {
    base64_in(block).is_some()
}

pub fn is_headers(block: &Value) -> bool {
    block["resource"]["uri"] == "smith:headers"
}
