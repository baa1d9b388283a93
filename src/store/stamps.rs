//! What smith notes beside the files that it renders: which they are, and what the lock file was made for.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    error::Result,
    files::{self, Batch, Tree, unix_lines},
    revision::Pulled,
    spec::relative_path,
    text,
};

pub const STAMP: &str = ".smith.json";
/// Beside a stamp while files are being replaced, so that a crash in between does not look like an edit.
const NEXT_STAMP: &str = ".smith.next.json";
/// Holds the [`Pins`] in a lean project, where git ignores the stamp.
const PINS: &str = ".smith-lock.json";
pub const STAMP_FILES: [&str; 3] = [STAMP, NEXT_STAMP, PINS];

pub struct Stamps {
    folder: PathBuf,
    /// Empty if smith has rendered nothing here.
    all: Vec<Stamp>,
    pub pins: Pins,
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    locked: Option<String>,
    /// The checksum of each.
    files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pulled: Option<(Pulled, String)>,
    /// If set, `locked` and `pulled` are empty here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    lean: bool,
}

/// What a clone needs that the spec and the lock file do not say. It does not depend on smith's version.
#[derive(Clone, Default, Deserialize)]
pub struct Pins {
    /// The requirements that the lock file was made for.
    pub locked: Option<String>,
    /// The image that stands in for a build, and the fingerprint of the spec that came in it.
    pub pulled: Option<(Pulled, String)>,
}

impl Stamps {
    pub fn read(folder: &Path) -> Result<Self> {
        let all = [STAMP, NEXT_STAMP].iter().filter_map(|file| files::load(&folder.join(file)).transpose());
        let all: Vec<Stamp> = all.collect::<Result<_>>()?;
        let Pins { locked, pulled } = files::load(&folder.join(PINS))?.unwrap_or_default();
        // Even in a lean project, the stamp may hold what the pins lack.
        let locked = locked.or_else(|| all.last()?.locked.clone());
        let pulled = pulled.or_else(|| all.last()?.pulled.clone());
        Ok(Self { folder: folder.into(), all, pins: Pins { locked, pulled } })
    }

    /// True in a fresh clone of a lean project.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether the committed files show a rendered tool. An ignored stamp stays behind when git takes the tool away.
    pub fn is_registered(&self) -> bool {
        self.folder.join(PINS).exists() || self.all.iter().any(|stamp| !stamp.lean)
    }

    /// `None` after a crash among the renames, when the lock file may be the old one or the new.
    pub fn locked(&self) -> Option<String> {
        self.pins.locked.clone().filter(|_| self.all.len() < 2)
    }

    pub fn rendered_paths(&self) -> impl Iterator<Item = String> {
        self.all.iter().flat_map(|stamp| stamp.files.keys()).filter_map(|path| relative_path(path))
    }

    pub fn was_rendered(&self, path: &str, content: &[u8]) -> bool {
        self.all.iter().any(|stamp| stamp.files.get(path) == Some(&checksum(content)))
    }

    /// Stages `rendered`, with one stamp before it and one after.
    pub fn stage(&self, batch: &mut Batch, rendered: &Tree, pins: Pins, lean: bool) -> Result<()> {
        let pins_text = lean.then(|| self.text_of(&pins));
        let Pins { locked, pulled } = if lean { Pins::default() } else { pins };
        let files = rendered.iter().map(|(path, content)| (path.clone(), checksum(content))).collect();
        let stamp = files::stored(&Stamp { locked, files, pulled, lean });
        let differs = |path: &str, content: &[u8]| -> Result<bool> {
            Ok(files::read(&self.folder.join(path))?.is_none_or(|found| unix_lines(found) != content))
        };
        if differs(STAMP, stamp.as_bytes())? {
            batch.write_derived(&self.folder.join(NEXT_STAMP), &stamp)?;
        }
        let own = pins_text.iter().map(|text| (PINS, text.as_bytes())).chain([(STAMP, stamp.as_bytes())]);
        for (path, content) in rendered.iter().map(|(path, content)| (&**path, &**content)).chain(own) {
            if differs(path, content)? {
                batch.write_derived(&self.folder.join(path), content)?;
            }
        }
        batch.remove(self.folder.join(NEXT_STAMP));
        if !lean {
            batch.remove(self.folder.join(PINS));
        }
        Ok(())
    }

    /// Copies the pins out of the stamp, which git is about to ignore.
    pub fn stage_lean(&self, batch: &mut Batch) -> Result<()> {
        let path = self.folder.join(PINS);
        if path.exists() { Ok(()) } else { batch.write(&path, self.text_of(&self.pins)) }
    }

    /// One line with the tool's name, so that git does not take one tool's file for another's, renamed.
    fn text_of(&self, Pins { locked, pulled }: &Pins) -> String {
        let name = self.folder.file_name().map(|name| name.to_string_lossy());
        format!("{}\n", json!({ "format": 1, "name": name, "locked": locked, "pulled": pulled }))
    }
}

pub fn checksum(content: &[u8]) -> String {
    text::digest([unix_lines(content.to_vec())])[..16].into()
}
