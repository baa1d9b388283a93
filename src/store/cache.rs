//! A long catalog's entries as JSON, which reads several times as fast as YAML.

use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{error::Result, files, text};

/// A shorter catalog, of up to some 50 tools, is parsed in a few milliseconds.
const MIN_BYTES: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
struct Cache<T> {
    /// Of the catalog's whole text, so that it cannot go stale.
    digest: String,
    entries: T,
}

/// What `parse` makes of `catalog`. A cache that cannot be read or written is only missed, so this takes no lock.
pub fn cached<T: Serialize + DeserializeOwned>(
    path: &Path,
    catalog: &[u8],
    parse: impl Fn() -> Result<T>,
) -> Result<T> {
    if catalog.len() < MIN_BYTES {
        return parse();
    }
    let digest = text::digest([env!("CARGO_PKG_VERSION").as_bytes(), catalog]);
    if let Some(cache) = files::load::<Cache<T>>(path).ok().flatten().filter(|cache| cache.digest == digest) {
        return Ok(cache.entries);
    }
    let cache = Cache { digest, entries: parse()? };
    let _ = files::write_private(path, files::stored(&cache));
    Ok(cache.entries)
}
