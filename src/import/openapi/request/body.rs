//! The body: JSON, a form, a multipart form, text or bytes.

use serde_json::{Value, json};
use url::form_urlencoded;

use super::Request;
use crate::{
    import::openapi::{
        binary::{self, Place, Spelling},
        field::{describe, holds_files, is_closed_object, may_be, properties_of},
        inputs::Input,
        media::{self, Body, Format, JSON, OCTETS},
        style, summary,
    },
    json::{as_text, items},
    spec::placeholder::literal,
    text,
};

impl Request<'_> {
    pub(super) fn add_body(&mut self, body: &Body) -> Result<(), String> {
        match body.format {
            Format::Json => self.add_json(body),
            Format::Form => self.add_form(body),
            Format::Multipart => self.add_multipart(body),
            Format::Text | Format::Bytes => self.add_raw(body),
        }
    }

    pub(super) fn add_content_type(&mut self, body: &Body) -> Result<(), String> {
        let template = self.media_type("content_type", &body.media_types, "the body", body.required)?;
        // Without the header, bytes would get a type of their own.
        if template != JSON || body.format == Format::Bytes {
            // The handler adds a boundary to a multipart type.
            let is_fixed = template == body.media_types[0] && body.format != Format::Multipart;
            self.put("header", "content-type", template.clone(), is_fixed.then_some(template));
        }
        Ok(())
    }

    fn add_json(&mut self, body: &Body) -> Result<(), String> {
        let mut field = self.converter.body(&body.schema, Place::Text);
        if body.media_types[0].contains("merge-patch") {
            allow_null_properties(&mut field);
        }
        if let Some(multipart) = &body.with_files {
            return self.add_json_or_multipart(body, field, multipart);
        }
        self.add_json_inputs(body, field)?;
        self.add_content_type(body)
    }

    /// A plain object's properties become inputs of their own. Any other body is the one input `body`.
    pub(super) fn add_json_inputs(&mut self, body: &Body, field: Value) -> Result<(), String> {
        if !is_spread(body, &field) {
            self.expected["json"] = self.add_whole(body, field, body.required)?.example;
            return Ok(());
        }
        items(&field["properties"]).try_for_each(|own| self.add_json_property(&as_text(&own["name"]), own))
    }

    pub(super) fn add_json_property(&mut self, wanted: &str, own: &Value) -> Result<(), String> {
        let name = as_text(&own["name"]);
        let input = self.inputs.declare(wanted, "body", own, own["required"] == true)?;
        self.handler["body"][&name] = input.placeholder().into();
        self.expected["json"][&name] = input.example;
        Ok(())
    }

    fn add_form(&mut self, body: &Body) -> Result<(), String> {
        let field = self.converter.body(&body.schema, Place::Text);
        if is_closed_object(&field) {
            return self.add_fields(body, &field);
        }
        for own in properties_of(&field) {
            let name = as_text(&own["name"]);
            self.encode("body", &name, form_encoding(&body.encodings[&name], own)?);
        }
        self.add_whole(body, as_object(field), body.required)?;
        self.add_content_type(body)
    }

    /// Each field of a form or a multipart body that names them all becomes an input.
    pub(super) fn add_fields(&mut self, body: &Body, field: &Value) -> Result<(), String> {
        let is_multipart = body.format == Format::Multipart;
        self.handler["body"] = json!({});
        for own in items(&field["properties"]) {
            let name = as_text(&own["name"]);
            let required = own["required"] == true;
            if self.put_credential("body", &name, &own["description"], required) {
                continue;
            }
            let input = if is_multipart {
                self.add_part(body, own, required)?
            } else {
                self.encode("body", &name, form_encoding(&body.encodings[&name], own)?);
                self.inputs.declare(&name, "body", own, required)?
            };
            self.handler["body"][&name] = input.placeholder().into();
            if is_multipart || !holds_files(own) {
                let encoding = self.handler["encoding"].get("body").map_or(&Value::Null, |all| &all[&name]);
                self.expect_field(&name, style::sole_text(&input.example, encoding), is_multipart);
            }
            if required && !body.required {
                self.notes.push(
                    "a form that has required fields is always sent, though the document calls it optional".into(),
                );
            }
        }
        self.add_content_type(body)
    }

    /// A test can look for one text in the body, so it is that of the first plain field.
    fn expect_field(&mut self, name: &str, text: Option<String>, is_multipart: bool) {
        if let Some(text) = text.filter(|_| self.expected["body"].is_null() && text::consists_of(name, "_-.")) {
            let pair = || form_urlencoded::Serializer::new(String::new()).append_pair(name, &text).finish();
            self.expected["body"] = if is_multipart { format!("name=\"{name}\"") } else { pair() }.into();
        }
    }

    fn add_raw(&mut self, body: &Body) -> Result<(), String> {
        let description = summary(&body.description).or_else(|| summary(&body.schema["description"]));
        let mut field = json!({ "type": "string", "description": description });
        describe(&mut field, &format!("({})", body.media_types.join(" or ")));
        let spelling = media::spelling_of_body(self.operation.api, &body.schema).unwrap_or(Spelling::Raw);
        if body.format == Format::Bytes {
            // Under a JSON type the handler would otherwise send base64.
            let place =
                if body.media_types.iter().any(|name| media::is_json(name)) { Place::Text } else { Place::Part };
            binary::make_binary(&mut field, spelling, place);
        }
        let example = self.add_whole(body, field, body.required)?.example;
        // The example of a `binary` input is this word in base64.
        let sent = if spelling == Spelling::Raw { "example".into() } else { example };
        self.expected["body"] = json!((!body.media_types[0].to_lowercase().contains("utf-16")).then_some(sent));
        self.add_content_type(body)
    }

    pub(super) fn add_whole(&mut self, body: &Body, mut field: Value, required: bool) -> Result<Input, String> {
        if field["description"].is_null() {
            field["description"] = json!(summary(&body.description));
        }
        let input = self.inputs.declare("body", "body", &field, required)?;
        self.handler["body"] = input.placeholder().into();
        Ok(input)
    }

    /// The only type that is `offered`, or else the placeholder of an input with which the caller says the type of `subject`.
    pub(super) fn media_type(
        &mut self,
        name: &str,
        offered: &[String],
        subject: &str,
        is_needed: bool,
    ) -> Result<String, String> {
        let exact: Vec<_> = offered.iter().filter(|named| !named.contains('*')).collect();
        let mut field = json!({ "type": "string", "description": format!("The media type of {subject}: {}", offered.join(" or ")) });
        match (exact.as_slice(), offered.len() == exact.len()) {
            ([only], true) => return Ok(literal(only)),
            ([first, ..], true) => (field["enum"], field["default"]) = (json!(exact), json!(first)),
            ([first, ..], false) => field["default"] = json!(first),
            ([], _) if offered.iter().any(|named| matches!(named.as_str(), "*/*" | "application/*")) => {
                field["default"] = OCTETS.into()
            }
            ([], _) => field["examples"] = json!([offered[0].replace('*', "example")]),
        }
        Ok(self.inputs.declare(name, "header", &field, is_needed && field["default"].is_null())?.placeholder())
    }
}

/// Whether the properties of a JSON body become inputs of their own.
pub(super) fn is_spread(body: &Body, field: &Value) -> bool {
    let may_be_empty = items(&field["properties"]).all(|own| own["required"] != true);
    is_closed_object(field) && field["nullable"] != true && (body.required || may_be_empty)
}

/// A form is an object, whatever its schema says.
pub(super) fn as_object(field: Value) -> Value {
    if field["anyOf"].is_array() {
        return field;
    }
    json!({ "type": "object", "description": field["description"], "properties": field["properties"], "additionalProperties": field["additionalProperties"] })
}

/// In a merge patch, null removes a property.
fn allow_null_properties(field: &mut Value) {
    for own in field.get_mut("properties").and_then(Value::as_array_mut).into_iter().flatten() {
        own["nullable"] = true.into();
        allow_null_properties(own);
    }
}

pub(super) fn has_style(stated: &Value) -> bool {
    ["style", "explode", "allowReserved"].iter().any(|key| !stated[key].is_null())
}

/// Without a style, OpenAPI writes a form's field by its content type, which for an object is JSON.
pub(super) fn form_encoding(stated: &Value, field: &Value) -> Result<Value, String> {
    match stated["contentType"].as_str() {
        _ if has_style(stated) => style::encoding("body", stated, field),
        Some(media_type) if media::is_json(media_type) => Ok(json!({ "contentType": literal(media_type) })),
        _ if field["type"] == "object" => Ok(json!({ "contentType": JSON })),
        // Text then stays as it is, and an object is still JSON.
        _ if may_be(field, "object") => Ok(json!({ "contentType": "text/plain" })),
        _ => Ok(Value::Null),
    }
}
