//! The `http` handler: one request to an API.

use std::slice;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{endpoint::RequestTemplate, placeholder, scope::Scope, secret::Position};
use crate::{
    json::as_text,
    text,
    yaml::{Fault, Scalar},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    #[serde(default)]
    #[schemars(with = "String")]
    method: Method,
    url: String,
    #[serde(default)]
    query: IndexMap<String, Value>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    headers: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    #[schemars(with = "IndexMap<String, Scalar>")]
    cookies: IndexMap<String, String>,
    /// By query key, what joins a list. Without one, the key is repeated.
    #[serde(default)]
    separators: IndexMap<String, String>,
    /// `user:password`.
    #[serde(skip_serializing_if = "Option::is_none")]
    basic_auth: Option<String>,
    /// Sent as JSON, or as bytes if it is a `binary` input, unless a `content-type` header says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Value>,
    /// The parts of a multipart body: an object, or a list of objects to join. It replaces `body` when a call has a file
    /// for it, or an input that only it names.
    #[serde(skip_serializing_if = "Option::is_none")]
    multipart: Option<Value>,
    /// How a value is written, by its place and then by its name there.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    encoding: IndexMap<Place, IndexMap<String, Encoding>>,
    /// Headers of the reply that the caller gets, beside those for paging and location.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reply_headers: Vec<String>,
}

/// In upper case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Method(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Place {
    Url,
    Query,
    Headers,
    Body,
}

/// OpenAPI's words for how a value is written.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Encoding {
    #[serde(skip_serializing_if = "Option::is_none")]
    style: Option<Style>,
    /// Whether each item of a list or an object stands alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    explode: Option<bool>,
    /// Leaves `/` unescaped, and in a query also the other reserved characters that cannot end the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    allow_reserved: Option<bool>,
    /// The type of a multipart body's part. A JSON type sends the value as JSON in any place.
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
    /// Where `contentType` has no value, the types that a file may have. Its first bytes or its name choose one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    content_types: Vec<String>,
    /// Makes a multipart body's part a file of this name. An input that is a list names each item of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    filename: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
}

impl Default for Method {
    fn default() -> Self {
        Self("GET".into())
    }
}

impl TryFrom<String> for Method {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_uppercase() {
            upper if matches!(upper.as_str(), "CONNECT" | "TRACE" | "TRACK") => {
                Err(format!("a tool cannot send {upper}"))
            }
            upper if !upper.is_empty() && text::consists_of(&upper, "-_") => Ok(Self(upper)),
            _ => Err(format!("`{name}` is not a method such as GET or POST")),
        }
    }
}

impl Method {
    pub fn takes_body(&self) -> bool {
        !matches!(self.0.as_str(), "GET" | "HEAD")
    }
}

impl Http {
    pub(super) fn request(&self) -> RequestTemplate {
        let in_url = self.encoding.get(&Place::Url).into_iter().flatten();
        let with_slashes = in_url.filter(|(_, encoding)| encoding.allow_reserved == Some(true));
        RequestTemplate {
            method: self.method.0.clone(),
            url: self.url.clone(),
            inputs_with_slashes: with_slashes.map(|(name, _)| name.clone()).collect(),
        }
    }

    pub(super) fn validate(&self, at: &str, scope: Scope) -> Result<(), Fault> {
        let url = format!("{at}.url");
        if !["http://", "https://", "{{env.", "{{ env."].iter().any(|start| self.url.starts_with(start)) {
            let hint = "start it with https:// or with {{env.NAME}}; an input is encoded, so it cannot be a whole URL";
            return Err(Fault::at(url, "this is not an absolute URL", hint));
        }
        scope.check_url(&url, &self.url)?;
        let mut inputs = placeholder::inputs(&self.url).filter_map(|name| scope.inputs.get(name));
        if let Some(input) = inputs.find(|input| !input.is_required() && input.default.is_none()) {
            let message = format!("the URL needs `{}`, which is optional", input.name());
            return Err(Fault::at(url, message, "make it required, give it a default, or move it to `query:`"));
        }
        self.validate_bodies(at, scope)?;
        self.headers.iter().try_for_each(|(name, value)| scope.check(&format!("{at}.headers.{name}"), value))?;
        self.cookies.iter().try_for_each(|(name, value)| scope.check(&format!("{at}.cookies.{name}"), value))?;
        self.basic_auth.iter().try_for_each(|login| scope.check(&format!("{at}.basic_auth"), login))?;
        for (name, value) in &self.query {
            scope.within(Position::Query(name)).check_json(&format!("{at}.query.{name}"), value)?;
        }
        for (&place, encodings) in &self.encoding {
            let known = self.names_in(place);
            for (name, encoding) in encodings {
                let at = format!("{at}.encoding.{}.{name}", as_text(&json!(place)));
                if let Some(known) = known.as_ref().filter(|known| !known.contains(name.as_str())) {
                    let hint = text::suggest(name, known.iter().copied());
                    return Err(Fault::at(at, format!("there is no `{name}` in {}", json!(place)), hint));
                }
                encoding.validate(&at, place, scope)?;
            }
        }
        Ok(())
    }

    fn validate_bodies(&self, at: &str, scope: Scope) -> Result<(), Fault> {
        for (key, body) in [("body", &self.body), ("multipart", &self.multipart)] {
            let Some(body) = body else { continue };
            let at = format!("{at}.{key}");
            if !self.method.takes_body() {
                return Err(Fault::at(at, "this method takes no body", "set `method: POST`, or use `query:`"));
            }
            scope.within(Position::PathOrBody).check_json(&at, body)?;
        }
        let may_be_object = |parts: &Value| parts.is_object() || placeholder::inputs(&as_text(parts)).count() == 1;
        let mut objects =
            self.multipart.iter().flat_map(|parts| parts.as_array().map_or(slice::from_ref(parts), Vec::as_slice));
        if !objects.all(may_be_object) {
            let hint = "write such as `multipart: { file: \"{{file}}\" }`";
            return Err(Fault::at(format!("{at}.multipart"), "these parts have no names", hint));
        }
        Ok(())
    }

    fn names_in(&self, place: Place) -> Option<IndexSet<&str>> {
        Some(match (place, self.multipart.as_ref().or(self.body.as_ref())) {
            (Place::Url, _) => placeholder::inputs(&self.url).collect(),
            (Place::Query, _) => self.query.keys().map(String::as_str).collect(),
            (Place::Headers, _) => self.headers.keys().map(String::as_str).collect(),
            (Place::Body, Some(Value::Object(fields))) => {
                let of_body = self.body.iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
                fields.keys().chain(of_body).map(String::as_str).collect()
            }
            (Place::Body, None) => IndexSet::new(),
            // An input gives the whole body, so its fields are not known yet.
            (Place::Body, Some(_)) => return None,
        })
    }
}

impl Encoding {
    fn validate(&self, at: &str, place: Place, scope: Scope) -> Result<(), Fault> {
        let styles: &[_] = match place {
            Place::Url => &[Style::Simple, Style::Label, Style::Matrix],
            Place::Headers => &[Style::Simple],
            Place::Query | Place::Body => {
                &[Style::Form, Style::SpaceDelimited, Style::PipeDelimited, Style::TabDelimited, Style::DeepObject]
            }
        };
        if self.style.is_some_and(|style| !styles.contains(&style)) {
            let message = format!("this is not a style for {}", json!(place));
            return Err(Fault::at(format!("{at}.style"), message, format!("choose one of {}", json!(styles))));
        }
        self.content_type.iter().chain(&self.filename).try_for_each(|template| scope.check(at, template))
    }
}
