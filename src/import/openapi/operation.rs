//! One operation to a tool, and to a test that checks the request which the tool sends.

use base64::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Api,
    auth::{Credential, Place, TEST_VALUE},
    schema::Converter,
    slug, summary,
};
use crate::{spec::Field, text};

const FORM: &str = "application/x-www-form-urlencoded";

pub struct Operation<'a> {
    pub(super) api: Api<'a>,
    pub path: &'a str,
    pub method: &'static str,
    /// The path's own entry, whose parameters all its operations share.
    pub item: &'a Value,
    pub node: &'a Value,
}

/// A request, twice: as the handler's template, and as the test expects it for the example input.
#[derive(Default)]
struct Request {
    inputs: Vec<Value>,
    example: Map<String, Value>,
    path: (String, String),
    query: (Map<String, Value>, Map<String, Value>),
    headers: (Map<String, Value>, Map<String, Value>),
    body: (Value, Value),
    separators: Map<String, Value>,
    basic_auth: Option<String>,
}

impl<'a> Operation<'a> {
    pub fn id(&self) -> String {
        let from_route = || slug(&format!("{} {}", self.method, self.path.replace('{', " by ")), "_");
        self.node["operationId"].as_str().map_or_else(from_route, Into::into)
    }

    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.node["tags"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// The tool and its test, or why there can be none.
    pub fn to_tool(&self, name: &str, credentials: &[Credential]) -> Result<(Value, Value), String> {
        let route = self.path.split('#').next().unwrap_or_default();
        let mut request = Request::default();
        let (mut converter, parameters) = (Converter::new(self.api), self.parameters()?);
        credentials.iter().for_each(|credential| request.authorize(credential));
        request.fill_path(route, &parameters, &mut converter)?;
        for parameter in &parameters {
            request.add_parameter(parameter, &mut converter, self.api.0.get("swagger").is_some())?;
        }
        if !matches!(self.method, "get" | "head")
            && let Some((media_type, schema, required)) = self.body(&parameters)?
        {
            request.add_body(&media_type, converter.field(&schema), required)?;
        }

        let Request { inputs, example, path, query, headers, body, separators, basic_auth } = request;
        let method = self.method.to_uppercase();
        let described = [&self.node["summary"], &self.node["description"]]
            .into_iter()
            .filter_map(summary)
            .collect::<indexmap::IndexSet<_>>();
        let description =
            described.iter().map(|sentence| sentence.trim_end_matches('.')).collect::<Vec<_>>().join(". ");
        let tool = json!({
            "name": name,
            "description": if description.is_empty() { format!("{method} {route}") } else { description },
            "annotations": matches!(self.method, "get" | "head" | "options").then(|| json!({ "readOnlyHint": true })),
            "inputs": inputs,
            "handler": { "http": {
                "method": method, "url": format!("{{{{env.API}}}}{}", path.0), "query": query.0, "separators": separators,
                "headers": headers.0, "basic_auth": basic_auth, "body": body.0,
            } },
        });
        let is_json = headers.0.get("content-type").is_none_or(|media_type| as_text(media_type).contains("json"));
        let sent = json!({ "query": query.1, "headers": headers.1, if is_json { "json" } else { "body" }: body.1 });
        let reply = json!({ "status": 200 });
        let test = json!({
            "name": format!("{name} sends {method} {route}"),
            "tool": name,
            "env": null,
            "input": example,
            "mock": { format!("{method} {}", path.1): { "request": sent, "json": reply } },
            "expect": reply,
        });
        Ok((tool, test))
    }

    /// The operation's own, then those of its path that it does not override.
    fn parameters(&self) -> Result<Vec<&'a Value>, String> {
        let mut found: Vec<&Value> = Vec::new();
        for parameter in
            [self.node, self.item].into_iter().flat_map(|owner| owner["parameters"].as_array().into_iter().flatten())
        {
            let parameter = self.api.follow(parameter).ok_or_else(|| unresolved(parameter))?;
            if !found.iter().any(|other| (&other["name"], &other["in"]) == (&parameter["name"], &parameter["in"])) {
                found.push(parameter);
            }
        }
        Ok(found)
    }

    /// The body's media type and schema, and whether it is required.
    fn body(&self, parameters: &[&Value]) -> Result<Option<(String, Value, bool)>, String> {
        let placed = |place: &'static str| parameters.iter().filter(move |parameter| parameter["in"] == place);
        if let Some(body) = placed("body").next() {
            return Ok(Some(("application/json".into(), body["schema"].clone(), body["required"] == true)));
        }
        if placed("formData").any(|field| field["type"] == "file") {
            return Err("it uploads a file".into());
        }
        if placed("formData").next().is_some() {
            let properties: Map<_, _> =
                placed("formData").map(|field| (as_text(&field["name"]), (*field).clone())).collect();
            let required: Vec<_> =
                placed("formData").filter(|field| field["required"] == true).map(|field| &field["name"]).collect();
            return Ok(Some((FORM.into(), json!({ "properties": properties, "required": required }), true)));
        }

        let Some(body) = self.node.get("requestBody") else { return Ok(None) };
        let body = self.api.follow(body).ok_or_else(|| unresolved(body))?;
        let Some(content) = body["content"].as_object().filter(|content| !content.is_empty()) else { return Ok(None) };
        let find = |part: &str| content.iter().find(|(media_type, _)| media_type.contains(part));
        let structured = find("application/json").or(find("json")).or(find("*/*")).or(find(FORM));
        let (media_type, schema) = match (structured, find("text/").or(find("xml"))) {
            (Some((media_type, media)), _) => {
                (if media_type.contains('*') { "application/json" } else { media_type }, media["schema"].clone())
            }
            (_, Some((media_type, _))) => {
                (media_type.as_str(), json!({ "type": "string", "description": format!("The body, as {media_type}") }))
            }
            _ => return Err(format!("its body is {}", content.keys().cloned().collect::<Vec<_>>().join(" or "))),
        };
        Ok(Some((media_type.into(), schema, body["required"] == true)))
    }
}

impl Request {
    /// Declares an input under a free, valid name. Returns its placeholder and its value in the test.
    fn declare(&mut self, wanted: &str, field: Value, required: bool) -> Result<(String, Value), String> {
        let plain: String =
            if text::consists_of(wanted, "_-") { wanted.into() } else { slug(wanted, "_") }.chars().take(60).collect();
        let mut candidates = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}_{number}")));
        let name = candidates.find(|name| !name.is_empty() && !self.example.contains_key(name)).unwrap_or_default();
        let mut input = json!({ "name": name, "type": null, "required": required.then_some(true) });
        for (key, value) in
            field.as_object().into_iter().flatten().filter(|(key, _)| !matches!(key.as_str(), "name" | "required"))
        {
            input[key] = value.clone();
        }
        let example = Field::deserialize(&input)
            .map_err(|cause| format!("the schema of `{wanted}` is not understood: {cause}"))?
            .example();
        self.inputs.push(input);
        self.example.insert(name.clone(), example.clone());
        Ok((format!("{{{{{name}}}}}"), example))
    }

    fn fill_path(&mut self, route: &str, parameters: &[&Value], converter: &mut Converter) -> Result<(), String> {
        let mut rest = route;
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or("its path has an unclosed brace")?;
            let declared = parameters.iter().find(|parameter| parameter["in"] == "path" && parameter["name"] == name);
            let field = declared
                .map(|parameter| converter.parameter(parameter))
                .filter(|field| !matches!(field["type"].as_str(), Some("array" | "object" | "json")));
            let (placeholder, example) = self.declare(name, field.unwrap_or(json!({ "type": "string" })), true)?;
            let encoded: String = url::form_urlencoded::byte_serialize(as_text(&example).as_bytes()).collect();
            self.path.0.extend([before, &placeholder]);
            self.path.1.extend([before, &encoded.replace('+', "%20")]);
            rest = after;
        }
        self.path.0 += rest;
        self.path.1 += rest;
        Ok(())
    }

    fn add_parameter(&mut self, parameter: &Value, converter: &mut Converter, is_swagger: bool) -> Result<(), String> {
        let (name, required) = (as_text(&parameter["name"]), parameter["required"] == true);
        match parameter["in"].as_str() {
            Some("query") if !self.query.0.contains_key(&name) => {
                let field = converter.parameter(parameter);
                // By default, an object's properties are parameters of their own.
                if let Some(properties) = field["properties"].as_array().filter(|_| parameter["style"] != "deepObject")
                {
                    return properties.iter().try_for_each(|own| {
                        self.add_query(&as_text(&own["name"]), own.clone(), required && own["required"] == true, None)
                    });
                }
                self.add_query(&name, field, required, separator(parameter, is_swagger))?;
            }
            Some("header")
                if !self.headers.0.contains_key(&name.to_lowercase())
                    && !["accept", "content-type", "content-length", "host"].contains(&&*name.to_lowercase()) =>
            {
                let (placeholder, example) = self.declare(&name, converter.parameter(parameter), required)?;
                self.add_header(&name.to_lowercase(), placeholder, joined(&example, ","));
            }
            // Cookies share one header, which an absent optional one would take away with it.
            Some("cookie") if required => {
                let (placeholder, example) = self.declare(&name, converter.parameter(parameter), true)?;
                self.add_header("cookie", format!("{name}={placeholder}"), format!("{name}={}", as_text(&example)));
            }
            _ => {}
        }
        Ok(())
    }

    fn add_query(&mut self, name: &str, field: Value, required: bool, separator: Option<&str>) -> Result<(), String> {
        let (placeholder, example) = self.declare(name, field, required)?;
        self.query.0.insert(name.into(), placeholder.into());
        match (&example, separator) {
            (Value::Object(fields), _) => {
                self.query.1.extend(fields.iter().map(|(key, value)| (format!("{name}[{key}]"), as_text(value).into())))
            }
            (Value::Array(items), None) => drop(self.query.1.insert(name.into(), items.iter().map(as_text).collect())),
            (_, separator) => {
                self.separators
                    .extend(separator.filter(|_| example.is_array()).map(|separator| (name.into(), separator.into())));
                self.query.1.insert(name.into(), joined(&example, separator.unwrap_or_default()).into());
            }
        }
        Ok(())
    }

    fn add_header(&mut self, name: &str, template: String, example: String) {
        for (headers, value) in [(&mut self.headers.0, template), (&mut self.headers.1, example)] {
            let earlier =
                headers.get(name).filter(|_| name == "cookie").map(|earlier| format!("{}; ", as_text(earlier)));
            headers.insert(name.into(), (earlier.unwrap_or_default() + &value).into());
        }
    }

    fn authorize(&mut self, Credential { secret, place }: &Credential) {
        let placeholder = format!("{{{{env.{secret}}}}}");
        match place {
            Place::Header(name, prefix) => {
                self.add_header(name, format!("{prefix}{placeholder}"), format!("{prefix}{TEST_VALUE}"))
            }
            Place::Cookie(name) => {
                self.add_header("cookie", format!("{name}={placeholder}"), format!("{name}={TEST_VALUE}"))
            }
            Place::Query(name) => {
                self.query.0.insert(name.clone(), placeholder.into());
                self.query.1.insert(name.clone(), TEST_VALUE.into());
            }
            Place::Basic => {
                self.basic_auth = Some(placeholder);
                self.headers
                    .1
                    .insert("authorization".into(), format!("Basic {}", BASE64_STANDARD.encode(TEST_VALUE)).into());
            }
        }
    }

    /// A plain object's properties become inputs of their own. Any other body is the one input `body`.
    fn add_body(&mut self, media_type: &str, field: Value, required: bool) -> Result<(), String> {
        if media_type != "application/json" {
            self.add_header("content-type", media_type.into(), media_type.into());
        }
        let is_plain = !field["nullable"].as_bool().unwrap_or_default()
            && field["additionalProperties"].as_bool().is_none_or(|open| !open)
            && !field["additionalProperties"].is_object();
        let properties = field["properties"]
            .as_array()
            .filter(|all| is_plain && !all.is_empty() && (required || all.iter().all(|own| own["required"] != true)));
        match properties {
            Some(properties) => {
                for own in properties {
                    let name = as_text(&own["name"]);
                    (self.body.0[&name], self.body.1[&name]) = self
                        .declare(&name, own.clone(), own["required"] == true)
                        .map(|(placeholder, example)| (placeholder.into(), example))?;
                }
            }
            None => {
                self.body =
                    self.declare("body", field, required).map(|(placeholder, example)| (placeholder.into(), example))?
            }
        }
        if media_type.contains(FORM) {
            let scalar = self
                .body
                .1
                .as_object()
                .into_iter()
                .flatten()
                .find(|(_, value)| !value.is_object() && !value.is_array());
            self.body.1 = json!(scalar.map(|(key, value)| {
                url::form_urlencoded::Serializer::new(String::new()).append_pair(key, &as_text(value)).finish()
            }));
        }
        Ok(())
    }
}

/// What joins the items of a list in a query, unless its key is repeated.
fn separator(parameter: &Value, is_swagger: bool) -> Option<&'static str> {
    match parameter["collectionFormat"].as_str().or(parameter["style"].as_str()) {
        _ if parameter["explode"] == true => None,
        Some("ssv" | "spaceDelimited") => Some(" "),
        Some("pipes" | "pipeDelimited") => Some("|"),
        Some("tsv") => Some("\t"),
        Some("multi") => None,
        _ => (is_swagger || parameter["explode"] == false).then_some(","),
    }
}

fn joined(value: &Value, separator: &str) -> String {
    value
        .as_array()
        .map_or_else(|| as_text(value), |items| items.iter().map(as_text).collect::<Vec<_>>().join(separator))
}

pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn unresolved(node: &Value) -> String {
    format!("the reference {} is not in this file; bundle the document first", node["$ref"])
}
