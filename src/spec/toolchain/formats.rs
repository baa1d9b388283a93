//! The formats that manifests, locks and settings are written in.

use std::fmt::Display;

use serde_json::Value;

use crate::{
    spec::dependencies_from::AT,
    yaml::{self, Document, Fault},
};

/// Reads JSON, YAML or TOML, by the file's name.
pub fn parse(path: &str, text: &str) -> Result<Value, Fault> {
    let value = if path.ends_with(".json") {
        serde_json::from_str(text).map_err(|cause| damaged(path, cause))
    } else if is_toml(path) {
        toml_edit::de::from_str(text).map_err(|cause| damaged(path, cause))
    } else {
        Document::parse(path, text.as_bytes())
            .and_then(|document| document.decode())
            .map_err(|cause| damaged(path, cause))
    };
    match value? {
        Value::Null => Ok(Value::Object(Default::default())),
        map @ Value::Object(_) => Ok(map),
        _ => Err(damaged(path, "it is not a map")),
    }
}

pub fn texts(list: &Value) -> Vec<String> {
    crate::json::items(list).filter_map(Value::as_str).map(Into::into).collect()
}

pub fn damaged(path: &str, cause: impl Display) -> Fault {
    Fault::at(AT, format!("{path} cannot be read: {}", cause.to_string().trim_end()), "repair that file")
}

fn is_toml(path: &str) -> bool {
    [".toml", "uv.lock", "poetry.lock", ".py.lock"].iter().any(|ending| path.ends_with(ending))
}

pub fn decode(path: &str, content: &[u8]) -> Result<String, Fault> {
    yaml::check_size(content, is_toml(path))
        .map_err(|problem| Fault::at(AT, format!("{path} {problem}"), "list `docker.dependencies` in its place"))?;
    yaml::decode_text(content).map_err(|_| Fault::at(AT, format!("{path} is not UTF-8 text"), "save it as UTF-8"))
}
