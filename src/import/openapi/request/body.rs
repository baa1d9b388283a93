//! The body: JSON, a form, a multipart form, text or bytes.

use serde_json::{Value, json};
use url::form_urlencoded;

use super::{Request, literal, parameters::is_closed_object};
use crate::{
    import::openapi::{
        document::items,
        inputs::{Input, describe},
        media::{self, Body, Format, JSON},
        schema::{BINARY_REMARK, holds_files},
        style, summary,
    },
    json::as_text,
    text,
};

impl Request<'_> {
    pub(super) fn add_body(&mut self, body: &Body) -> Result<(), String> {
        match body.format {
            Format::Json => self.add_json(body),
            Format::Form | Format::Multipart => self.add_form(body),
            Format::Text | Format::Bytes => self.add_raw(body),
        }?;
        let template = self.media_type("content_type", &body.media_types, "the body", body.required)?;
        if template != JSON {
            // The handler adds a boundary to a multipart type.
            let is_fixed = template == body.media_types[0] && body.format != Format::Multipart;
            self.put("header", "content-type", template.clone(), is_fixed.then_some(template));
        }
        Ok(())
    }

    /// A plain object's properties become inputs of their own. Any other body is the one input `body`.
    fn add_json(&mut self, body: &Body) -> Result<(), String> {
        let mut field = self.converter.field(&body.schema);
        if body.media_types[0].contains("merge-patch") {
            allow_null_properties(&mut field);
        }
        let may_be_empty = items(&field["properties"]).all(|own| own["required"] != true);
        if !is_closed_object(&field) || field["nullable"] == true || !(body.required || may_be_empty) {
            self.expected["json"] = self.add_whole(body, field)?.example;
            return Ok(());
        }
        for own in items(&field["properties"]) {
            let name = as_text(&own["name"]);
            let input = self.inputs.declare(&name, "body", own, own["required"] == true)?;
            self.handler["body"][&name] = input.placeholder().into();
            self.expected["json"][&name] = input.example;
        }
        Ok(())
    }

    fn add_form(&mut self, body: &Body) -> Result<(), String> {
        let is_multipart = body.format == Format::Multipart;
        let mut field = self.converter.form(&body.schema, is_multipart);
        for own in
            field.get_mut("properties").and_then(Value::as_array_mut).into_iter().flatten().filter(|_| is_multipart)
        {
            self.mark_file(own, &body.encodings[as_text(&own["name"])]);
        }
        let has_own_inputs = is_closed_object(&field);
        if has_own_inputs {
            self.handler["body"] = json!({});
        }
        let choices = items(&field["anyOf"]).chain([&field]);
        for own in choices.flat_map(|choice| items(&choice["properties"])) {
            let (name, required) = (as_text(&own["name"]), own["required"] == true);
            let stated = &body.encodings[&name];
            let mut encoding =
                if is_multipart { self.part_encoding(stated, own)? } else { form_encoding(stated, own)? };
            if has_own_inputs {
                if self.put_credential("body", &name, &own["description"], required) {
                    continue;
                }
                let input = self.inputs.declare(&name, "body", own, required)?;
                self.handler["body"][&name] = input.placeholder().into();
                self.expect_field(&name, style::sole_text(&input.example, &encoding), is_multipart);
                self.add_file_inputs(&input, own, stated, &mut encoding)?;
                if required && !body.required {
                    self.notes.push(
                        "a form that has required fields is always sent, though the document calls it optional".into(),
                    );
                }
            }
            self.encode("body", &name, encoding);
        }
        if !has_own_inputs {
            if field["anyOf"].is_null() {
                field = json!({ "type": "object", "description": field["description"], "properties": field["properties"], "additionalProperties": field["additionalProperties"] });
            }
            if is_multipart
                && field["properties"].is_null()
                && field["anyOf"].is_null()
                && field["additionalProperties"].is_null()
            {
                self.notes.push("a multipart body that names no fields is sent with text parts only".into());
            }
            self.add_whole(body, field)?;
        }
        Ok(())
    }

    /// A part is also a file if its content type is binary, as that of a part with no type is since OpenAPI 3.1.
    fn mark_file(&self, field: &mut Value, stated: &Value) {
        let part = if field["items"].is_object() { &mut field["items"] } else { field };
        let has_no_type = part["type"] == "json" && part["anyOf"].is_null();
        let is_file = match stated["contentType"].as_str() {
            Some(media_type) => media::is_bytes(media_type) && (has_no_type || part["type"] == "string"),
            None => has_no_type && !as_text(&self.operation.api.root["openapi"]).starts_with("3.0"),
        };
        if is_file {
            *part = json!({ "name": part["name"], "required": part["required"], "type": "binary", "description": part["description"] });
            describe(part, BINARY_REMARK);
        }
    }

    /// A test can look for one text in the body, so it is that of the first plain field.
    fn expect_field(&mut self, name: &str, text: Option<String>, is_multipart: bool) {
        if let Some(text) = text.filter(|_| self.expected["body"].is_null() && text::consists_of(name, "_-.")) {
            let pair = || form_urlencoded::Serializer::new(String::new()).append_pair(name, &text).finish();
            self.expected["body"] = if is_multipart { format!("name=\"{name}\"") } else { pair() }.into();
        }
    }

    fn part_encoding(&mut self, stated: &Value, field: &Value) -> Result<Value, String> {
        if !stated["headers"].is_null() {
            self.notes.push("the `headers` of a multipart body's parts are not sent".into());
        }
        let mut encoding = if has_style(stated) && !holds_files(field) {
            style::encoding("body", stated, field)?
        } else {
            Value::Null
        };
        if let Some(media_type) = stated["contentType"].as_str().filter(|named| !named.contains([',', '*'])) {
            encoding["contentType"] = literal(media_type).into();
        }
        Ok(encoding)
    }

    /// Inputs for a file's name, and for its type if the document offers several.
    fn add_file_inputs(
        &mut self,
        file: &Input,
        field: &Value,
        stated: &Value,
        encoding: &mut Value,
    ) -> Result<(), String> {
        if field["type"] == "binary" {
            let about =
                json!({ "type": "string", "description": format!("The file name that `{}` is sent with", file.name) });
            encoding["filename"] =
                self.inputs.declare(&format!("{}_filename", file.name), "body", &about, false)?.placeholder().into();
        }
        if let Some(offered) = stated["contentType"].as_str().filter(|named| named.contains([',', '*'])) {
            let offered: Vec<_> = offered.split(',').map(|named| named.trim().to_owned()).collect();
            let (name, subject) = (format!("{}_content_type", file.name), format!("`{}`", file.name));
            encoding["contentType"] = self.media_type(&name, &offered, &subject, field["required"] == true)?.into();
        }
        Ok(())
    }

    fn add_raw(&mut self, body: &Body) -> Result<(), String> {
        let mut field = json!({ "type": if body.format == Format::Bytes { "binary" } else { "string" } });
        field["description"] = json!(summary(&body.description).or_else(|| summary(&body.schema["description"])));
        describe(&mut field, &format!("({})", body.media_types.join(" or ")));
        if body.format == Format::Bytes {
            describe(&mut field, BINARY_REMARK);
        }
        self.add_whole(body, field)?;
        // The example of a `binary` input is this word in base64.
        self.expected["body"] = json!((!body.media_types[0].to_lowercase().contains("utf-16")).then_some("example"));
        Ok(())
    }

    fn add_whole(&mut self, body: &Body, mut field: Value) -> Result<Input, String> {
        if field["description"].is_null() {
            field["description"] = json!(summary(&body.description));
        }
        let input = self.inputs.declare("body", "body", &field, body.required)?;
        self.handler["body"] = input.placeholder().into();
        Ok(input)
    }

    /// The only type that is `offered`, or else the placeholder of an input with which the caller says the type of `subject`.
    fn media_type(&mut self, name: &str, offered: &[String], subject: &str, is_needed: bool) -> Result<String, String> {
        let exact: Vec<_> = offered.iter().filter(|named| !named.contains('*')).collect();
        let mut field = json!({ "type": "string", "description": format!("The media type of {subject}: {}", offered.join(" or ")) });
        match (exact.as_slice(), offered.len() == exact.len()) {
            ([only], true) => return Ok(literal(only)),
            ([first, ..], true) => (field["enum"], field["default"]) = (json!(exact), json!(first)),
            ([first, ..], false) => field["default"] = json!(first),
            ([], _) if offered.iter().any(|named| matches!(named.as_str(), "*/*" | "application/*")) => {
                field["default"] = "application/octet-stream".into()
            }
            ([], _) => field["examples"] = json!([offered[0].replace('*', "example")]),
        }
        Ok(self.inputs.declare(name, "header", &field, is_needed && field["default"].is_null())?.placeholder())
    }
}

/// In a merge patch, null removes a property.
fn allow_null_properties(field: &mut Value) {
    for own in field.get_mut("properties").and_then(Value::as_array_mut).into_iter().flatten() {
        own["nullable"] = true.into();
        allow_null_properties(own);
    }
}

fn has_style(stated: &Value) -> bool {
    ["style", "explode", "allowReserved"].iter().any(|key| !stated[key].is_null())
}

/// Without a style, OpenAPI writes a form's field by its content type, which for an object is JSON.
pub(super) fn form_encoding(stated: &Value, field: &Value) -> Result<Value, String> {
    match stated["contentType"].as_str() {
        _ if has_style(stated) => style::encoding("body", stated, field),
        Some(media_type) if media::is_json(media_type) => Ok(json!({ "contentType": literal(media_type) })),
        _ if field["type"] == "object" => Ok(json!({ "contentType": JSON })),
        // Text then stays as it is, and an object is still JSON.
        _ if style::may_be(field, "object") => Ok(json!({ "contentType": "text/plain" })),
        _ => Ok(Value::Null),
    }
}
