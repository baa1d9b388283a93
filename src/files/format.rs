//! JSON files that carry a format version.

use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use super::read;
use crate::error::{Error, Kind, Result};

/// The version of a stored JSON file whose layout has never changed.
const FIRST_FORMAT: u32 = 1;

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    load_up_to(FIRST_FORMAT, path)
}

/// For a `T` that reads every format version up to `newest`.
pub fn load_up_to<T: DeserializeOwned>(newest: u32, path: &Path) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }

    let Some(content) = read(path)? else { return Ok(None) };
    let damaged = |cause: serde_json::Error| {
        let error = Kind::Unexpected.error(format!("{} is damaged: {cause}", path.display()));
        error.hint("repair or delete the file").caused_by(cause)
    };
    // What smith wrote itself begins with its format, which spares parsing it twice.
    let is_current = content.starts_with(format!("{{\n  \"format\": {newest},").as_bytes());
    let Header { format } =
        if is_current { Header { format: newest } } else { serde_json::from_slice(&content).map_err(damaged)? };
    if format > newest {
        return Err(too_new(path, format));
    }
    serde_json::from_slice(&content).map(Some).map_err(damaged)
}

pub fn too_new(path: &Path, format: impl std::fmt::Display) -> Error {
    Kind::Usage
        .error(format!("{} has format version {format}, which this smith cannot read", path.display()))
        .hint("upgrade smith")
}

/// A struct as the JSON that [`load`] reads.
pub fn stored(value: &impl Serialize) -> String {
    stored_as(FIRST_FORMAT, value)
}

pub fn stored_as(format: u32, value: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Stored<T> {
        format: u32,
        #[serde(flatten)]
        value: T,
    }
    format!("{:#}\n", json!(Stored { format, value }))
}
