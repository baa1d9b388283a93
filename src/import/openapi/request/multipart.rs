//! A multipart body, alone or as what an operation takes in place of JSON. Each file is an input of its own.

use serde_json::{Map, Value, json};

use super::{
    Request,
    body::{as_object, has_style, is_spread},
};
use crate::{
    import::openapi::{
        binary::{self, Place, Spelling},
        field::{by_name, describe, file_in, for_each_property, holds_files, is_closed_object, may_be, properties_of},
        inputs::Input,
        media::{self, Body, JSON, OCTETS},
        schema::Converter,
        style,
    },
    json::{as_text, items, without_nulls},
    spec::placeholder::literal,
};

/// Discord and its imitators take the JSON body in a part of this name.
const ENVELOPE: &str = "payload_json";

impl Request<'_> {
    pub(super) fn add_multipart(&mut self, body: &Body) -> Result<(), String> {
        let mut field = self.parts_of(body, &Value::Null);
        if is_closed_object(&field) {
            return self.add_fields(body, &field);
        }
        // `body` may hold the files too, but `smith call` reads a file only into an input.
        let mut files = Map::new();
        for (name, own) in by_name(&field) {
            if holds_files(own) {
                files.insert(name, self.add_part(body, own, false)?.placeholder().into());
            } else {
                let encoding = self.part_encoding(body, own)?;
                self.encode("body", &name, encoding);
            }
        }
        let unnamed = self.add_unnamed_files(&field)?;
        let has_files = !files.is_empty() || unnamed.is_some();
        for_each_property(&mut field, &mut |own| {
            if holds_files(own) {
                own["required"] = false.into();
            }
        });
        let needs_more = properties_of(&field).iter().any(|own| own["required"] == true) && field["anyOf"].is_null();
        let whole = self.add_whole(body, as_object(field), body.required && (needs_more || !has_files))?;
        if has_files {
            self.handler["body"] = Value::Null;
            self.handler["multipart"] = joined([Some(whole.placeholder().into()), Some(files.into()), unnamed]);
        }
        self.add_content_type(body)
    }

    /// The handler sends `multipart` for a call that has a file, and otherwise `body`, whose schema is `field`.
    pub(super) fn add_json_or_multipart(&mut self, body: &Body, field: Value, multipart: &Body) -> Result<(), String> {
        let form = self.parts_of(multipart, &field);
        let parts = by_name(&form);
        let in_json = by_name(&field);
        // Base64 that JSON has a place for needs no multipart body.
        let fits_json = |name: &String, part: &Value| {
            file_in(part)["format"].is_string() && in_json.get(name).is_some_and(|own| holds_files(own))
        };
        let takes_files = parts.iter().any(|(name, &part)| holds_files(part) && !fits_json(name, part));
        if !takes_files && !holds_files(&form["additionalProperties"]) {
            self.notes
                .push(format!("the body is sent as {}, since its multipart form has no file", body.media_types[0]));
            self.add_json_inputs(body, field)?;
            return self.add_content_type(body);
        }
        let is_file = |own: &Value| parts.get(&as_text(&own["name"])).is_some_and(|part| holds_files(part));
        if items(&field["properties"]).any(|own| own["required"] == true && holds_files(own) && is_file(own)) {
            return self.add_multipart(multipart);
        }

        let envelope = parts.values().find(|part| is_envelope(part, &field)).map(|part| as_text(&part["name"]));
        let has_own_inputs = is_spread(body, &field);
        let mut shared = Map::new();
        let mut spread = None;
        if has_own_inputs {
            shared = self.add_json_beside_files(&field, &form, envelope.is_some())?;
        } else {
            let whole = self.add_whole(body, field.clone(), false)?;
            self.expected["json"] = whole.example.clone();
            spread = (envelope.is_none() && may_be(&field, "object")).then(|| whole.placeholder().into());
        }
        self.add_content_type(body)?;

        self.inputs.end_tested();
        let mut sent = Map::new();
        if let Some(name) = &envelope {
            sent.insert(name.clone(), self.handler["body"].clone());
            self.encode("body", name, json!({ "contentType": JSON }));
        }
        for (name, part) in parts.iter().filter(|(name, _)| envelope.as_ref() != Some(name)) {
            let Some(own) = in_json.get(name).filter(|_| !holds_files(part)) else {
                let template = json!(self.add_part(multipart, part, false)?.placeholder());
                // Null is no file, and in JSON it may remove one.
                if has_own_inputs && in_json.get(name).is_some_and(|own| holds_files(own)) {
                    self.handler["body"][name] = template.clone();
                }
                sent.insert(name.clone(), template);
                continue;
            };
            let mut encoding = self.part_encoding(multipart, part)?;
            if encoding.is_null() && part["type"] == "string" && own["type"] == "array" {
                encoding = json!({ "contentType": JSON });
            }
            self.encode("body", name, encoding);
        }
        shared.extend(sent);
        let unnamed = if holds_files(&form["additionalProperties"]) { self.add_unnamed_files(&form)? } else { None };
        self.handler["multipart"] = joined([spread, Some(shared.into()), unnamed]);
        Ok(())
    }

    /// Declares the properties of the JSON body `field`. Returns the templates of those that are parts of `form` too.
    fn add_json_beside_files(
        &mut self,
        field: &Value,
        form: &Value,
        has_envelope: bool,
    ) -> Result<Map<String, Value>, String> {
        let parts = by_name(form);
        let takes_others = form["additionalProperties"] == true;
        let mut shared = Map::new();
        self.handler["body"] = json!({});
        for own in items(&field["properties"]) {
            let name = as_text(&own["name"]);
            let part = parts.get(&name);
            let is_file = part.is_some_and(|part| holds_files(part));
            if is_file && holds_files(own) {
                continue;
            }
            let is_shared = !is_file && (part.is_some() || takes_others);
            let mut own = own.clone();
            if !is_shared && !has_envelope {
                own["required"] = false.into();
                describe(&mut own, "(not with a file)");
            } else if part.is_some_and(|part| part["required"] != true) && !has_envelope {
                own["required"] = false.into();
            }
            // The file keeps the name, so that `@PATH` is never taken for text.
            self.add_json_property(&if is_file { format!("{name}_text") } else { name.clone() }, &own)?;
            if is_shared && !has_envelope {
                shared.insert(name.clone(), self.handler["body"][&name].clone());
            }
        }
        Ok(shared)
    }

    /// The schema of a multipart body, with each file as a `binary` field. `json` is that of the same body as JSON.
    fn parts_of(&mut self, body: &Body, json: &Value) -> Value {
        // It has a budget of its own, of which the JSON body has used nothing.
        let mut converter = Converter::new(self.operation.api, self.converter.max_depth);
        let mut field = converter.body(&body.schema, Place::Part);
        self.notes.append(&mut converter.notes);
        let untyped_is_file = !as_text(&self.operation.api.root["openapi"]).starts_with("3.0");
        let in_json = by_name(json);
        for_each_property(&mut field, &mut |own| {
            let name = as_text(&own["name"]);
            let content_type = body.encodings[&name]["contentType"].as_str();
            mark_part(own, content_type, untyped_is_file && !in_json.contains_key(&name));
        });
        field
    }

    /// Declares the input of a part, with those for a file's name, and for its type if the document offers several.
    pub(super) fn add_part(&mut self, body: &Body, field: &Value, required: bool) -> Result<Input, String> {
        let name = as_text(&field["name"]);
        let input = self.inputs.declare(&name, "body", field, required)?;
        let mut encoding = self.part_encoding(body, field)?;
        if holds_files(field) && !self.is_text_part(field) {
            let about = if field["type"] == "array" {
                let description = format!("The file names that the items of `{}` are sent with", input.name);
                json!({ "type": "array", "items": { "type": "string" }, "description": description })
            } else {
                json!({ "type": "string", "description": format!("The file name that `{}` is sent with", input.name) })
            };
            let filename = self.inputs.declare(&format!("{}_filename", input.name), "body", &about, false)?;
            encoding["filename"] = filename.placeholder().into();
        }
        if let Some(offered) = body.encodings[&name]["contentType"].as_str().filter(|named| !is_one_type(named)) {
            let offered: Vec<_> = offered.split(',').map(|named| named.trim().to_owned()).collect();
            let subject = format!("`{}`", input.name);
            let wanted = format!("{}_content_type", input.name);
            encoding["contentType"] = if holds_files(field) {
                encoding["contentTypes"] = json!(offered);
                let description =
                    format!("The media type of {subject}, if the file does not show it: {}", offered.join(" or "));
                let about = json!({ "type": "string", "description": description });
                self.inputs.declare(&wanted, "body", &about, false)?.placeholder().into()
            } else {
                self.media_type(&wanted, &offered, &subject, required)?.into()
            };
        }
        self.encode("body", &name, encoding);
        Ok(input)
    }

    /// The placeholder of an input for files under any names, if the body has no fields or allows such files.
    fn add_unnamed_files(&mut self, form: &Value) -> Result<Option<Value>, String> {
        let others = &form["additionalProperties"];
        let is_free = properties_of(form).is_empty() && matches!(others, Value::Null | Value::Bool(true));
        if !is_free && !holds_files(others) {
            return Ok(None);
        }
        let mut file = others.clone();
        if is_free {
            file = json!({});
            binary::make_binary(&mut file, Spelling::Raw, Place::Part);
        }
        let field = json!({ "type": "object", "description": "Files, by the names of their parts", "additionalProperties": file });
        Ok(Some(self.inputs.declare("files", "body", &field, false)?.placeholder().into()))
    }

    fn part_encoding(&mut self, body: &Body, field: &Value) -> Result<Value, String> {
        let stated = &body.encodings[as_text(&field["name"])];
        if !stated["headers"].is_null() {
            self.notes.push("the `headers` of a multipart body's parts are not sent".into());
        }
        let is_styled = has_style(stated) && !holds_files(field);
        let mut encoding = if is_styled { style::encoding("body", stated, field)? } else { Value::Null };
        let file = file_in(field);
        // The handler sends base64 as a file only if it has a type.
        let usual =
            (file["type"] == "binary" && file["format"].is_string() && !self.is_text_part(field)).then_some(OCTETS);
        let named = [&stated["contentType"], &file[binary::MEDIA_TYPE]].into_iter().find_map(Value::as_str);
        if let Some(media_type) = named.filter(|named| is_one_type(named)).or(usual) {
            encoding["contentType"] = literal(media_type).into();
        }
        Ok(encoding)
    }

    /// In Swagger 2.0 a field in base64 is text, and no file.
    fn is_text_part(&self, field: &Value) -> bool {
        self.operation.api.is_swagger() && file_in(field)["format"].is_string()
    }
}

/// A part is also a file if its `encoding` gives it a file's type. Since OpenAPI 3.1, so is one that has no type at all.
fn mark_part(field: &mut Value, content_type: Option<&str>, untyped_is_file: bool) {
    let part = if field["items"].is_object() { &mut field["items"] } else { field };
    let is_string = |field: &Value| field["type"] == "string";
    let is_untyped = part["type"] == "json" && part["anyOf"].is_null();
    let is_text = is_string(part) || part["anyOf"].as_array().is_some_and(|choices| choices.iter().all(is_string));
    let is_file = match content_type {
        _ if part["enum"].is_array() => false,
        Some(named) if is_untyped => !named.split(',').all(media::is_json),
        Some(named) => is_text && named.split(',').any(is_type_of_file),
        None => is_untyped && untyped_is_file,
    };
    if is_file {
        let kept = ["name", "required", "nullable", "description"].map(|key| (key, part[key].take()));
        *part = without_nulls(Value::from_iter(kept));
        binary::make_binary(part, Spelling::Raw, Place::Part);
    }
}

/// Pictures and tables are files even where they are text.
fn is_type_of_file(media_type: &str) -> bool {
    let name = media_type.trim().to_lowercase();
    media::is_bytes(&name)
        || ["image/", "text/csv", "text/tab-separated-values"].iter().any(|start| name.starts_with(start))
}

fn is_one_type(content_type: &str) -> bool {
    !content_type.contains([',', '*'])
}

/// Whether a part holds what the operation otherwise takes as its JSON body.
fn is_envelope(part: &Value, json: &Value) -> bool {
    let in_json = by_name(json);
    let has_same_properties = !in_json.is_empty() && by_name(part).keys().eq(in_json.keys());
    let is_same_list =
        json["type"] == "array" && part["type"] == "array" && !holds_files(part) && part["items"] == json["items"];
    !in_json.contains_key(&as_text(&part["name"])) && (part["name"] == ENVELOPE || has_same_properties || is_same_list)
}

/// The handler's `multipart`: one object, or a list of several.
fn joined(objects: [Option<Value>; 3]) -> Value {
    let mut objects: Vec<_> = objects.into_iter().flatten().filter(|object| *object != json!({})).collect();
    if objects.len() == 1 { objects.remove(0) } else { objects.into() }
}
