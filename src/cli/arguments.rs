//! The words of `smith call`, as a tool's arguments.

use std::path::Path;

use base64::prelude::*;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::{
    credentials::Credentials,
    error::{Error, Kind, OnPath, Result},
    files,
};

/// As base64, files of this size together still fit the 16 MiB of one message.
const MAX_FILES_BYTES: u64 = 11 << 20;

pub fn read(json: Option<&str>, pairs: &[String], schema: &Value, credentials: &Credentials) -> Result<JsonObject> {
    let mut arguments: JsonObject = serde_json::from_str(json.unwrap_or("{}")).map_err(|cause| {
        let error = Kind::Usage.error(format!("--args is not a JSON object: {cause}"));
        error.hint(r#"write such as --args '{"key": "value"}'"#).caused_by(cause)
    })?;
    let mut bytes_left = MAX_FILES_BYTES;
    let mut filenames = JsonObject::new();
    for pair in pairs {
        let (key, text) = pair
            .split_once('=')
            .ok_or_else(|| Kind::Usage.error(format!("`{pair}` is not an argument")).hint("write KEY=VALUE"))?;
        let field = without_null(&schema["properties"][key]);
        let is_item = has_type(field, "array") && !read_as(field, text).is_array();
        let field = if is_item { &field["items"] } else { field };
        let value = match text.strip_prefix('@').map(Path::new).filter(|_| field["contentEncoding"] == "base64") {
            Some(path) if credentials.are_in(&std::path::absolute(path).on("read", path)?) => {
                return Err(Kind::Usage
                    .error(format!("{} is a credential file, which smith hides from tools", path.display()))
                    .hint("if the tool must have it, mount its folder with `reveal`, and pass its path there"));
            }
            Some(path) => {
                let name = json!(path.file_name().unwrap_or_default().to_string_lossy());
                let index = is_item.then(|| arguments.get(key).and_then(Value::as_array).map_or(0, Vec::len));
                note_name(filenames.entry(format!("{key}_filename")).or_insert(Value::Null), index, name);
                read_file(path, &mut bytes_left)?
            }
            None => read_as(field, text),
        };
        match arguments.get_mut(key) {
            Some(Value::Array(earlier)) if is_item => earlier.push(value),
            _ => drop(arguments.insert(key.into(), if is_item { vec![value].into() } else { value })),
        }
    }
    for (key, names) in filenames {
        if schema["properties"].get(&key).is_some_and(|field| has_type(field, "array") == names.is_array()) {
            arguments.entry(key).or_insert(names);
        }
    }
    Ok(arguments)
}

/// In a list, the name goes to the file's `index`, and an earlier item that is no file gets an empty one.
fn note_name(names: &mut Value, index: Option<usize>, name: Value) {
    let Some(index) = index else {
        *names = name;
        return;
    };
    let mut list = names.as_array().cloned().unwrap_or_default();
    list.resize(index, "".into());
    list.push(name);
    *names = list.into();
}

/// The schema of an optional field, which Python's servers write as a choice between that and null.
fn without_null(schema: &Value) -> &Value {
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    match choices.filter(|choice| choice["type"] != "null").collect::<Vec<_>>()[..] {
        [only] if schema["type"].is_null() => only,
        _ => schema,
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"][0] == name
}

/// Text stays text where the schema wants a string. Anywhere else it is JSON, if it parses.
fn read_as(schema: &Value, text: &str) -> Value {
    serde_json::from_str(text).ok().filter(|_| !has_type(schema, "string")).unwrap_or_else(|| text.into())
}

fn read_file(path: &Path, bytes_left: &mut u64) -> Result<Value> {
    let read = files::read_within(path, bytes_left).on("read", path).map_err(|error| {
        Error { kind: Kind::Usage, ..error }.hint("after `@`, write the path of a file on this machine")
    });
    let bytes = read?.ok_or_else(|| {
        let limit = format!("the limit of {} MiB for the files of one call", MAX_FILES_BYTES >> 20);
        let error = Kind::Usage.error(format!("{} is over {limit}", path.display()));
        error.hint("give the tool a mount that holds the file, and pass its path there, such as /workspace/FILE")
    })?;
    Ok(BASE64_STANDARD.encode(bytes).into())
}
