//! The tools that ship inside the binary, as plain specs.

use include_dir::{Dir, include_dir};

use super::Entry;
use crate::{
    error::Result,
    render::embedded,
    spec::{Folder, Source, default_version},
    yaml::Document,
};

static CATALOG: Dir = include_dir!("$CARGO_MANIFEST_DIR/catalog");

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    CATALOG.files().filter_map(|file| file.path().to_str()?.strip_suffix(".yaml"))
}

pub fn source(name: &str) -> Result<Option<Source>> {
    let Some(spec) = CATALOG.get_file(format!("{name}.yaml")) else { return Ok(None) };
    let files = CATALOG.get_dir(name).map(embedded).unwrap_or_default();
    Source::parse(&format!("built-in {name}.yaml"), spec.contents(), &Folder::Memory(files)).map(Some)
}

/// Each as a catalog would list it. Only the top of each spec is decoded, which is all that a search needs.
pub fn entries() -> Result<Vec<Entry>> {
    let specs = CATALOG.files().filter(|file| file.path().extension().is_some_and(|extension| extension == "yaml"));
    let entries =
        specs.map(|spec| Document::parse(&spec.path().display().to_string(), spec.contents())?.decode::<Entry>());
    entries
        .map(|entry| {
            entry.map(|entry| Entry {
                version: if entry.version.is_empty() { default_version() } else { entry.version },
                ..entry
            })
        })
        .collect()
}
