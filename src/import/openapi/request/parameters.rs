//! The path, the query, headers and cookies.

use std::collections::HashMap;

use serde_json::{Value, json};
use url::form_urlencoded;

use super::{Request, body::form_encoding, key_of};
use crate::{
    import::openapi::{
        document::Resolved,
        field::{describe, is_closed_object, may_be},
        media, style, summary,
    },
    json::{as_text, fields, items},
    spec::placeholder::literal,
    text,
};

impl Request<'_> {
    pub(super) fn add_path(&mut self, parameters: &[Resolved]) -> Result<(), String> {
        let route = without_query_parameters(self.operation.route(), parameters);
        let mut rest = route.as_str();
        let mut url = String::new();
        let mut declared = HashMap::new();
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or("its path has an unclosed brace")?;
            if !declared.contains_key(name) {
                declared.insert(name, self.declare_in_path(name, parameters)?);
            }
            let (placeholder, text) = &declared[name];
            url.extend([before, placeholder]);
            self.expected_path.extend([before, text]);
            rest = after;
        }
        self.handler["url"] = (url + rest).into();
        self.expected_path += rest;

        for parameter in parameters.iter().filter(|parameter| parameter["in"] == "path") {
            let name = as_text(&parameter["name"]);
            if !declared.keys().any(|known| known.trim_matches('+') == name.trim_matches('+')) {
                self.notes.push(format!("the path has no place for the parameter `{name}`, so it is not sent"));
            }
        }
        Ok(())
    }

    /// Returns its placeholder, and the text that the test expects for it. `{+name}` and `{name+}` may hold slashes.
    fn declare_in_path(&mut self, written: &str, parameters: &[Resolved]) -> Result<(String, String), String> {
        let name = written.trim_matches('+');
        let is_it =
            |parameter: &&Resolved| parameter["in"] == "path" && as_text(&parameter["name"]).trim_matches('+') == name;
        let (mut field, mut encoding) = if let Some(parameter) = parameters.iter().find(is_it) {
            self.read_parameter(parameter, "path")?
        } else {
            self.notes.push(format!("`{name}` in the path is not declared, so it is taken to be text"));
            (json!({ "type": "string" }), Value::Null)
        };
        // A path's segment cannot be empty, so the test's example must be another choice.
        if let Some(Value::Array(choices)) = field.get_mut("enum") {
            choices.sort_by_key(|choice| choice == "");
        }
        if written != name {
            encoding["allowReserved"] = true.into();
        }
        let input = self.inputs.declare(name, "path", &field, true)?;
        if encoding["style"] == "matrix" && input.name != name {
            return Err(format!("the matrix parameter `{name}` cannot be an input's name"));
        }
        let text = style::in_path(name, &input.example, &encoding);
        self.encode("path", &input.name, encoding);
        Ok((input.placeholder(), text))
    }

    pub(super) fn add_parameter(&mut self, parameter: &Resolved) -> Result<(), String> {
        let (written, required) = (as_text(&parameter["name"]), parameter["required"] == true);
        let place = match parameter["in"].as_str() {
            Some(place @ ("query" | "header" | "cookie")) => place,
            Some("querystring") => return self.add_query_string(parameter),
            Some("path" | "body" | "formData") => return Ok(()),
            _ => {
                let place = &parameter["in"];
                return Err(format!("the parameter `{written}` is in {place}, which OpenAPI does not have"));
            }
        };
        let name = if place == "header" { written.to_lowercase() } else { written.clone() };
        if self.put_credential(place, &name, &parameter["description"], required) {
            return Ok(());
        }
        if place == "header"
            && matches!(name.as_str(), "content-type" | "content-length" | "transfer-encoding" | "connection" | "host")
        {
            self.notes
                .push(format!("the header `{name}` follows from the URL or the body, so its parameter is left out"));
            return Ok(());
        }
        if place != "query" && (name.is_empty() || !text::consists_of(&name, "!#$%&'*+-.^_`|~")) {
            return Err(format!("`{written}` cannot be the name of a {place}"));
        }

        let (field, encoding) = self.read_parameter(parameter, place)?;
        if place == "query" && encoding == json!({ "style": "form" }) && is_closed_object(&field) {
            // The keys of such an object are parameters of their own.
            return items(&field["properties"]).try_for_each(|own| {
                let encoding = style::encoding(place, &Value::Null, own)?;
                self.add_input(place, &as_text(&own["name"]), own, required && own["required"] == true, encoding)
            });
        }
        self.add_input(place, &written, &field, required, encoding)
    }

    fn add_input(
        &mut self,
        place: &str,
        written: &str,
        field: &Value,
        required: bool,
        encoding: Value,
    ) -> Result<(), String> {
        let name = if place == "header" { written.to_lowercase() } else { written.into() };
        let fixed = self.expected_path.split_once('?').filter(|_| place == "query").unwrap_or_default().1;
        if !self.handler[key_of(place)][&name].is_null()
            || form_urlencoded::parse(fixed.as_bytes()).any(|(key, _)| key == name)
        {
            self.notes.push(format!("`{name}` is given twice for the {place}, and only the first is sent"));
            return Ok(());
        }
        let input = self.inputs.declare(written, place, field, required)?;
        self.put(place, &name, input.placeholder(), style::sole_text(&input.example, &encoding));
        if place != "cookie" {
            self.encode(place, &name, encoding);
        } else if may_be(field, "array") || may_be(field, "object") {
            self.notes.push(format!("the items of the cookie `{name}` are joined by commas"));
        }
        Ok(())
    }

    /// OpenAPI 3.2's parameter that is the whole query.
    fn add_query_string(&mut self, parameter: &Resolved) -> Result<(), String> {
        let (name, required) = (as_text(&parameter["name"]), parameter["required"] == true);
        let (media_type, media) = self.content_of(parameter)?.ok_or("its `querystring` parameter has no `content`")?;
        let field = self.converter.field(&media["schema"]);
        if !media_type.starts_with(media::FORM) {
            return Err(format!("its `querystring` parameter is {media_type}, and only a form is supported"));
        }
        if !is_closed_object(&field) {
            let whole = json!({ "type": "object", "description": field["description"] });
            return self.add_input("query", &name, &whole, required, json!({ "style": "form" }));
        }
        items(&field["properties"]).try_for_each(|own| {
            let name = as_text(&own["name"]);
            let encoding = form_encoding(&media["encoding"][&name], own)?;
            self.add_input("query", &name, own, required && own["required"] == true, encoding)
        })
    }

    /// A parameter's field and its encoding.
    fn read_parameter(&mut self, parameter: &Resolved, place: &str) -> Result<(Value, Value), String> {
        let content = self.content_of(parameter)?;
        let mut convert = |schema: &Value| {
            self.converter.field(&json!({ "description": summary(&parameter["description"]), "allOf": [schema] }))
        };
        let (mut field, encoding) = match content {
            Some((media_type, media)) if media::is_json(&media_type) => {
                (convert(&media["schema"]), json!({ "contentType": literal(&media_type) }))
            }
            Some((media_type, _)) => {
                self.notes
                    .push(format!("smith cannot write {media_type}, so the caller gives such a parameter as text"));
                (convert(&json!({ "type": "string" })), Value::Null)
            }
            None => {
                // In Swagger 2.0 a parameter is its own schema.
                let field =
                    convert(if parameter["schema"].is_null() { parameter.last() } else { &parameter["schema"] });
                self.with_style(field, parameter, place)?
            }
        };
        // The test's example is of the first choice. As a parameter, a number would read as both a number and a string.
        if let Some(Value::Array(choices)) = field.get_mut("anyOf") {
            choices.sort_by_key(|choice| choice["type"] != "string");
        }
        // Null cannot be sent as a parameter.
        field.as_object_mut().map(|field| field.shift_remove("nullable"));
        Ok((field, encoding))
    }

    /// The field of a parameter that is written in a style, as text where no style fits, and its encoding.
    fn with_style(&mut self, mut field: Value, parameter: &Resolved, place: &str) -> Result<(Value, Value), String> {
        if field["type"] == "json" && field["anyOf"].is_null() && field["enum"].is_null() {
            field["type"] = "string".into();
        }
        let is_swagger = self.operation.api.is_swagger();
        if is_swagger && field["type"] == "array" && !style::can_join(place, parameter.last()) {
            self.notes
                .push("a list with nested lists, or with a separator that its place lacks, is given as text".into());
            field = json!({ "type": "string", "description": field["description"] });
            let format = parameter["collectionFormat"].as_str().unwrap_or("csv");
            describe(&mut field, &format!("(items joined as {format})"));
        }
        let stated = if is_swagger { &style::from_swagger(parameter.last()) } else { parameter.last() };
        style::encoding(place, stated, &field).map(|encoding| (field, encoding))
    }

    /// The media type and its entry, for a parameter that has `content` in place of a schema.
    fn content_of(&self, parameter: &Resolved) -> Result<Option<(String, Value)>, String> {
        let Some((media_type, media)) = fields(&parameter["content"]).next() else { return Ok(None) };
        Ok(Some((media_type.clone(), self.operation.api.resolve(media)?.last().clone())))
    }
}

/// Some documents write a query parameter into the path as well, as in `/search?q={q}`.
fn without_query_parameters(route: &str, parameters: &[Resolved]) -> String {
    let Some((path, query)) = route.split_once('?') else { return route.into() };
    let is_parameter =
        |key: &str| parameters.iter().any(|parameter| parameter["in"] == "query" && parameter["name"] == key);
    let rest: Vec<_> =
        query.split('&').filter(|pair| !pair.split_once("={").is_some_and(|(key, _)| is_parameter(key))).collect();
    if rest.is_empty() { path.into() } else { format!("{path}?{}", rest.join("&")) }
}
