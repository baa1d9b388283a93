//! A client's file that smith edits, in such a way that taking the edit out gives back the very same bytes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Kind, Result},
    files::{self, Batch, real_path},
    host::Host,
    text,
};

pub struct ClientFile {
    path: PathBuf,
    pub content: Option<String>,
    undo_path: PathBuf,
    /// `None` if smith has not edited the file, or someone else has since.
    undo: Option<Undo>,
}

#[derive(Serialize, Deserialize)]
struct Undo {
    before: Option<String>,
    after: String,
}

/// What a file holds, and what it is to hold. `None` is no file.
pub struct Change {
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl ClientFile {
    pub fn read(path: &Path, host: &Host) -> Result<Self> {
        // A config that is a link into someone's dotfiles stays a link.
        let path = real_path(path);
        let undo_path =
            host.state_dir.join(format!("clients/{}.json", &text::digest([path.as_os_str().as_encoded_bytes()])[..16]));
        let content = files::read(&path)?.map(String::from_utf8).transpose();
        let content = content.map_err(|_| unreadable(&path, "it is not UTF-8"))?;
        let undo = files::load::<Undo>(&undo_path)?.filter(|undo| Some(&undo.after) == content.as_ref());
        Ok(Self { path, content, undo_path, undo })
    }

    pub fn add(self, batch: &mut Batch, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<Change> {
        let Self { path, content, undo_path, undo } = self;
        let after = edit(content.as_deref().unwrap_or_default()).map_err(|problem| unreadable(&path, &problem))?;
        let undo = Undo { before: undo.map_or(content.clone(), |undo| undo.before), after };
        batch.write_private(&undo_path, files::stored(&undo))?;
        Ok(Change { path, old: content, new: Some(undo.after) })
    }

    /// `edit` takes out what smith adds. It is applied to the earlier content too, which may have held that already.
    pub fn take_out(self, batch: &mut Batch, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<Change> {
        let Self { path, content, undo_path, undo } = self;
        let new = undo.map_or(content.clone(), |undo| undo.before).as_deref().map(edit).transpose();
        batch.remove(undo_path);
        Ok(Change { new: new.map_err(|problem| unreadable(&path, &problem))?, path, old: content })
    }
}

pub fn unreadable(path: &Path, problem: &str) -> Error {
    let error = Kind::Usage.error(format!("{} cannot be edited: {problem}", path.display()));
    error
        .hint("it has not been changed; repair it, or paste in what --print gives")
        .with("file", path.to_string_lossy())
}
