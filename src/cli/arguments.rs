//! The words of `smith call`, as a tool's arguments.

use std::path::Path;

use base64::prelude::*;
use rmcp::model::JsonObject;
use serde_json::Value;

use crate::{
    credentials::Credentials,
    error::{Error, Kind, OnPath, Result},
    files,
};

/// As base64, files of this size together still fit the 16 MiB of one message.
const MAX_FILES_BYTES: u64 = 11 << 20;

pub fn read(json: Option<&str>, pairs: &[String], schema: &Value, credentials: &Credentials) -> Result<JsonObject> {
    let mut arguments: JsonObject = serde_json::from_str(json.unwrap_or("{}")).map_err(|cause| {
        Kind::Usage
            .error(format!("--args is not a JSON object: {cause}"))
            .hint(r#"write such as --args '{"key": "value"}'"#)
            .caused_by(cause)
    })?;
    let mut bytes_left = MAX_FILES_BYTES;
    for pair in pairs {
        let (key, text) = pair
            .split_once('=')
            .ok_or_else(|| Kind::Usage.error(format!("`{pair}` is not an argument")).hint("write KEY=VALUE"))?;
        let field = &schema["properties"][key];
        let is_item = has_type(field, "array") && !read_as(field, text).is_array();
        let field = if is_item { &field["items"] } else { field };
        let value = match text.strip_prefix('@').map(Path::new).filter(|_| field["contentEncoding"] == "base64") {
            Some(path) if credentials.are_in(&std::path::absolute(path).on("read", path)?) => {
                return Err(Kind::Usage
                    .error(format!("{} is a credential file, which smith hides from tools", path.display()))
                    .hint("if the tool must have it, mount its folder with `reveal`, and pass its path there"));
            }
            Some(path) => {
                let filename = format!("{key}_filename");
                if let (Some(_), Some(name)) = (schema["properties"].get(&filename), path.file_name()) {
                    arguments.entry(filename).or_insert(name.to_string_lossy().into());
                }
                read_file(path, &mut bytes_left)?
            }
            None => read_as(field, text),
        };
        match arguments.get_mut(key) {
            Some(Value::Array(earlier)) if is_item => earlier.push(value),
            _ => drop(arguments.insert(key.into(), if is_item { vec![value].into() } else { value })),
        }
    }
    Ok(arguments)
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
        Kind::Usage
            .error(format!("{} is over {limit}", path.display()))
            .hint("give the tool a mount that holds the file, and pass its path there, such as /workspace/FILE")
    })?;
    Ok(BASE64_STANDARD.encode(bytes).into())
}
