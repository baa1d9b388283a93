//! One operation's request, twice: as the handler's template, and as its test expects it for the example inputs.

mod body;
mod multipart;
mod parameters;

use base64::prelude::*;
use serde_json::{Value, json};

use super::{
    auth::{Credential, Scheme, TEST_VALUE},
    document::Resolved,
    inputs::Inputs,
    media,
    operation::Operation,
    schema::Converter,
};
use crate::spec::{Method, is_reading, placeholder};

pub struct Request<'a> {
    operation: &'a Operation<'a>,
    credentials: &'a [Credential],
    converter: Converter<'a>,
    inputs: Inputs,
    /// The `http` handler. Its `url` is only the path until the server is known.
    handler: Value,
    expected: Value,
    expected_path: String,
    notes: &'a mut Vec<String>,
}

impl<'a> Request<'a> {
    /// The error says why the operation cannot be sent.
    pub fn new(
        operation: &'a Operation<'a>,
        parameters: &[Resolved],
        credentials: &'a [Credential],
        max_depth: usize,
        notes: &'a mut Vec<String>,
    ) -> Result<Self, String> {
        let method = Method::try_from(operation.method.clone())?;
        // The keys stand here so that they keep this order. Those that stay null are dropped.
        let handler = json!({
            "method": method, "url": null, "query": null, "headers": null, "cookies": null, "basic_auth": null,
            "body": null, "multipart": null, "encoding": null, "reply_headers": operation.reply_headers(),
        });
        let mut request = Self {
            operation,
            credentials,
            converter: Converter::new(operation.api, max_depth),
            inputs: Inputs::default(),
            handler,
            expected: Value::Null,
            expected_path: String::new(),
            notes,
        };
        credentials.iter().for_each(|credential| request.authorize(credential));
        request.add_path(parameters)?;
        parameters.iter().try_for_each(|parameter| request.add_parameter(parameter))?;
        match media::body(operation, parameters, request.notes)? {
            Some(body) if method.takes_body() => request.add_body(&body)?,
            Some(body) if body.required => return Err(format!("a tool cannot send a body with {}", operation.method)),
            Some(_) => request.notes.push(format!("the optional body of a {} is not sent", operation.method)),
            None => {}
        }
        if !operation.node["callbacks"].is_null() {
            request.notes.push("`callbacks` are requests that the API sends, so they are not tools".into());
        }
        request.notes.append(&mut request.converter.notes);
        Ok(request)
    }

    /// The tool and its test. `server` is the variable that holds the start of its URL.
    pub fn into_tool(mut self, name: &str, server: &str) -> (Value, Value) {
        let Operation { method, .. } = self.operation;
        self.handler["url"] =
            (placeholder::of_variable(server) + self.handler["url"].as_str().unwrap_or_default()).into();
        let annotations = match method.as_str() {
            "DELETE" => Some(json!({ "destructiveHint": true })),
            method => is_reading(method).then(|| json!({ "readOnlyHint": true })),
        };
        let tool = json!({
            "name": name,
            "description": self.operation.description(),
            "annotations": annotations,
            "inputs": self.inputs.fields,
            "handler": { "http": self.handler },
        });
        let reply = json!({ "status": 200 });
        let test = json!({
            "name": format!("{name} sends {method} {}", self.operation.route()),
            "tool": name,
            "env": null,
            "input": self.inputs.for_test(),
            "mock": { format!("{method} {}", self.expected_path): { "request": self.expected, "json": reply } },
            "expect": reply,
        });
        (tool, test)
    }

    fn authorize(&mut self, Credential { secret, scheme, .. }: &Credential) {
        let (placeholder, (place, name)) = (placeholder::of_variable(secret), scheme.parameter());
        match scheme {
            Scheme::Basic => {
                self.handler["basic_auth"] = placeholder.into();
                self.expected["headers"][name] = format!("Basic {}", BASE64_STANDARD.encode(TEST_VALUE)).into();
            }
            Scheme::Bearer => {
                self.put(place, name, format!("Bearer {placeholder}"), Some(format!("Bearer {TEST_VALUE}")))
            }
            _ => self.put(place, name, placeholder, Some(TEST_VALUE.into())),
        }
    }

    /// Sends `template` under a name in a place, such as `query`, where the test expects `text`.
    fn put(&mut self, place: &str, name: &str, template: String, text: Option<String>) {
        let key = key_of(place);
        self.handler[key][name] = template.into();
        if let ("query" | "headers", Some(text)) = (key, text) {
            self.expected[key][name] = text.into();
        }
    }

    fn encode(&mut self, place: &str, name: &str, encoding: Value) {
        if !encoding.is_null() {
            self.handler["encoding"][key_of(place)][name] = encoding;
        }
    }

    /// Keeps a credential out of the inputs, where the model would have to know it. False if this is no credential.
    fn put_credential(&mut self, place: &str, name: &str, description: &Value, required: bool) -> bool {
        if self.credentials.iter().any(|credential| credential.scheme.parameter() == (place, name)) {
            return true;
        }
        let Some(Credential { secret, .. }) =
            self.credentials.iter().find(|credential| credential.is_repeated_by(name, description))
        else {
            return false;
        };
        self.notes
            .push(format!("the parameter `{name}` is taken to be the credential {secret}, so it is not an input"));
        if required {
            self.put(place, name, placeholder::of_variable(secret), Some(TEST_VALUE.into()));
        }
        true
    }
}

/// The handler's key for a parameter's `in`.
fn key_of(place: &str) -> &str {
    match place {
        "path" => "url",
        "header" => "headers",
        "cookie" => "cookies",
        same => same,
    }
}
