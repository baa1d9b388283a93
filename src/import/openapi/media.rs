//! The body that an operation takes, and which of its media types to send.

use serde_json::{Map, Value, json};

use super::{
    binary::{self, Place, Spelling},
    document::{Api, Resolved},
    operation::Operation,
    schema::Converter,
    style,
};
use crate::json::{as_text, items};

pub const JSON: &str = "application/json";
pub const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
pub const OCTETS: &str = "application/octet-stream";

/// In the order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Json,
    Multipart,
    Form,
    Text,
    Bytes,
}

pub struct Body {
    pub format: Format,
    /// Several only for text and bytes, where the caller says which it has.
    pub media_types: Vec<String>,
    pub schema: Value,
    /// By a form's field, how the document says that it is written.
    pub encodings: Value,
    pub description: Value,
    pub required: bool,
    /// The multipart body that the operation takes in place of JSON.
    pub with_files: Option<Box<Body>>,
}

pub fn is_json(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    essence.ends_with("/json") || essence.ends_with("+json")
}

/// Whether a media type is not known to be text.
pub fn is_bytes(media_type: &str) -> bool {
    let of_text = "text charset xml yaml json ndjson jsonl graphql sql sparql jwt javascript urlencoded";
    let mut words = media_type.split(|c: char| !c.is_ascii_alphanumeric());
    !words.any(|word| of_text.split(' ').any(|known| known.eq_ignore_ascii_case(word)))
}

pub fn body(operation: &Operation, parameters: &[Resolved], notes: &mut Vec<String>) -> Result<Option<Body>, String> {
    let api = operation.api;
    let from_swagger = swagger_body(operation, parameters, notes);
    let request = api.resolve(from_swagger.as_ref().unwrap_or(operation.node.get("requestBody")))?;
    let mut offers = Vec::new();
    for (media_type, media) in api.resolve(&request["content"])?.entries() {
        let media = api.resolve(media)?;
        let schema = api.resolve(media.get("schema")).map_or(&Value::Null, |schema| schema.last());
        let spelling = spelling_of_body(api, media.get("schema"));
        offers.push((format(media_type, schema, spelling), media_type, media, schema));
    }
    let is_usual = |name: &str| name == JSON || name.starts_with(MULTIPART);
    let Some((format, chosen, media, schema)) =
        offers.iter().min_by_key(|(format, name, ..)| (*format, !is_usual(name)))
    else {
        if !request.last().is_null() {
            notes.push("a request body that names no media type is not sent".into());
        }
        return Ok(None);
    };

    let is_raw = matches!(format, Format::Text | Format::Bytes);
    let (sent, unused): (Vec<_>, Vec<_>) =
        offers.iter().partition(|(other, name, ..)| name == chosen || is_raw && other == format);
    let mut media_types: Vec<_> = sent.iter().map(|(_, name, ..)| name.to_string()).collect();
    if is_raw && chosen.starts_with("multipart/") {
        media_types = vec![format!("{chosen}; boundary=*")];
        notes.push(format!("a {chosen} body that has no fields is given whole, with its boundary in `content_type`"));
    }
    if !is_raw && chosen.contains('*') {
        media_types = vec![if *format == Format::Json { JSON } else { MULTIPART }.into()];
        notes.push(format!("a body of the type {chosen} is sent as {}", media_types[0]));
    }
    let is_form_data = |name: &str| name.to_lowercase().starts_with(MULTIPART) || name == "multipart/*";
    let multipart = unused.iter().find(|(other, name, ..)| *other == Format::Multipart && is_form_data(name));
    let multipart = multipart.filter(|_| *format == Format::Json);
    let unused = unused.iter().filter(|(_, name, ..)| multipart.is_none_or(|(_, taken, ..)| name != taken));
    notes.extend(unused.map(|(_, other, ..)| format!("the body is sent as {}, and not as {other}", media_types[0])));
    if is_raw && (is_structured(schema) || !media["itemSchema"].is_null()) {
        notes.push(format!(
            "smith cannot write {chosen}, so the caller gives that body whole, and its schema is not checked"
        ));
    }
    let body = |format, media_types, media: &Resolved| Body {
        format,
        media_types,
        schema: media["schema"].clone(),
        encodings: media["encoding"].clone(),
        description: request["description"].clone(),
        required: request["required"] == true,
        with_files: None,
    };
    let with_files = multipart.map(|(_, _, media, _)| Box::new(body(Format::Multipart, vec![MULTIPART.into()], media)));
    Ok(Some(Body { with_files, ..body(*format, media_types, media) }))
}

/// `None` unless the whole body is bytes, whatever references and choices lead to that.
pub fn spelling_of_body(api: &Api, schema: &Value) -> Option<Spelling> {
    let field = Converter::new(api, 1).outline(schema);
    (field["type"] == "binary")
        .then(|| binary::spelling(&json!({ "format": field["format"] }), Place::Part).unwrap_or(Spelling::Raw))
}

fn format(media_type: &str, schema: &Value, spelling: Option<Spelling>) -> Format {
    let name = media_type.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match () {
        () if spelling == Some(Spelling::Raw) => Format::Bytes,
        () if is_json(&name) => Format::Json,
        () if spelling.is_some() => Format::Bytes,
        () if name.starts_with(FORM) => Format::Form,
        () if name.starts_with("multipart/") => Format::Multipart,
        () if has(&["*/*", "application/*", "amz-json"]) && is_structured(schema) => Format::Json,
        () if schema["contentEncoding"].is_string() => Format::Text,
        () if has(&["*/*"]) && schema["type"] == "string" || !is_bytes(&name) => Format::Text,
        () => Format::Bytes,
    }
}

fn is_structured(schema: &Value) -> bool {
    let has_parts = ["properties", "items", "allOf", "anyOf", "oneOf"].iter().any(|key| schema.get(key).is_some());
    has_parts || schema["type"] == "object"
}

/// Swagger 2.0 says with parameters and `consumes` what OpenAPI 3 says with a request body.
fn swagger_body(operation: &Operation, parameters: &[Resolved], notes: &mut Vec<String>) -> Option<Value> {
    let placed = |place: &'static str| parameters.iter().filter(move |parameter| parameter["in"] == place);
    let own = operation.node.get("consumes");
    let consumes: Vec<_> =
        items(if own.is_null() { &operation.api.root["consumes"] } else { own }).map(as_text).collect();

    if let Some(body) = placed("body").next() {
        if placed("formData").next().is_some() {
            notes.push("`formData` parameters beside a `body` are not sent".into());
        }
        let header = placed("header").find(|header| as_text(&header["name"]).eq_ignore_ascii_case("content-type"));
        let by_header = header.into_iter().flat_map(|header| items(header.get("enum"))).map(as_text);
        let mut media_types: Vec<_> = consumes.into_iter().chain(by_header).collect();
        if media_types.is_empty() {
            let assumed =
                if spelling_of_body(operation.api, &body["schema"]) == Some(Spelling::Raw) { OCTETS } else { JSON };
            notes.push(format!("there is no `consumes`, so the body is sent as {assumed}"));
            media_types.push(assumed.into());
        }
        let content: Map<_, _> =
            media_types.into_iter().map(|name| (name, json!({ "schema": body["schema"] }))).collect();
        return Some(json!({ "content": content, "required": body["required"], "description": body["description"] }));
    }

    placed("formData").next()?;
    let by_name = |value: fn(&Value) -> Value| -> Map<_, _> {
        placed("formData").map(|field| (as_text(&field["name"]), value(field.last()))).collect()
    };
    let required: Vec<_> =
        placed("formData").filter(|field| field["required"] == true).map(|field| &field["name"]).collect();
    let takes = |media_type: &str| consumes.iter().any(|named| named.starts_with(media_type));
    let is_file = |field: &Value| binary::spelling(field, Place::Part) == Some(Spelling::Raw);
    let has_file = placed("formData").any(|field| is_file(field.last()) || is_file(&field["items"]));
    let is_multipart = has_file || takes(MULTIPART) && !takes(FORM);
    let media = json!({ "schema": { "properties": by_name(Value::clone), "required": required }, "encoding": by_name(style::from_swagger) });
    Some(json!({ "content": { if is_multipart { MULTIPART } else { FORM }: media }, "required": !required.is_empty() }))
}
