//! A long catalog's entries as JSON, which reads several times as fast as YAML.

use serde::{Deserialize, Serialize};

use super::{Entry, Index};
use crate::{error::Result, files, text};

/// A shorter catalog, of up to some 50 tools, is parsed in a few milliseconds.
const MIN_BYTES: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
struct Cache {
    /// Of the catalog's whole text, so that it cannot go stale.
    digest: String,
    entries: Vec<Entry>,
}

impl Index<'_> {
    /// A cache that cannot be read or written is only missed, so this takes no lock.
    pub(super) fn cached_entries(&self, catalog: &[u8]) -> Result<Vec<Entry>> {
        let parse = || self.parse(catalog).map(|(_, entries)| entries);
        if catalog.len() < MIN_BYTES {
            return parse();
        }
        let path = self.0.state.join("catalog-cache.json");
        let digest = text::digest([env!("CARGO_PKG_VERSION").as_bytes(), catalog]);
        if let Some(cache) = files::load::<Cache>(&path).ok().flatten().filter(|cache| cache.digest == digest) {
            return Ok(cache.entries);
        }
        let cache = Cache { digest, entries: parse()? };
        let _ = files::write_private(&path, files::stored(&cache));
        Ok(cache.entries)
    }
}
