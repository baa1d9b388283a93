//! The files that smith edits for a client, in such a way that taking an edit out gives back the very same bytes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Kind, Result},
    files::{self, Batch, Lock, real_path},
    host::Host,
    progress::Progress,
    store::{OwnEdits, Project},
    text,
};

/// A parser that keeps a file's layout can take 500 times its size.
const MAX_BYTES: usize = 1 << 20;
/// The digests of the skill and the subagent as earlier releases wrote them. A teammate may have committed those.
const EARLIER_TEXTS: [&str; 3] = [
    "7169344ef2d93eda13ee5d69086134ed16a0b4d75bc897df1902ebb589b9ad1e",
    "e608d3a1fe4ee8d21294d8c93aa787a3f0a87788f6d13c4bf14953d04e59174a",
    "4296b4d96d9f942b2d538e2b1756e41fb01035b6ded3d19c1f284ce19caf7543",
];

pub struct ClientFile {
    path: PathBuf,
    pub content: Option<String>,
    /// The `env` that smith itself gave its entry, which tells those variables from the user's.
    pub env: Value,
    undo_path: PathBuf,
    /// `None` if smith has not edited the file, or someone else has since.
    undo: Option<Undo>,
}

#[derive(Serialize, Deserialize)]
struct Undo {
    before: Option<String>,
    after: String,
    #[serde(default)]
    env: Value,
}

/// Changes that take effect together.
pub struct Edits<'a> {
    pub host: &'a Host,
    pub project: &'a Project,
    batch: Batch,
    outcome: Outcome,
    _lock: Lock,
}

#[derive(Default)]
pub struct Outcome {
    pub changed: Vec<PathBuf>,
    /// The files of smith's that the user has edited, and that are therefore left as they are.
    pub kept: Vec<PathBuf>,
    pub notes: Vec<String>,
}

impl ClientFile {
    /// Whether smith made the file, and nobody has edited it since.
    pub fn is_all_smiths(&self) -> bool {
        self.undo.as_ref().is_some_and(|undo| undo.before.is_none())
    }
}

impl<'a> Edits<'a> {
    pub async fn begin(host: &'a Host, project: &'a Project, progress: &Progress) -> Result<Self> {
        let batch = Batch::default().backed_up_in(project.backup(progress)?);
        let lock = Lock::exclusive(&host.state_dir.join("locks/clients")).await?;
        Ok(Self { host, project, batch, outcome: Outcome::default(), _lock: lock })
    }

    pub fn read(&self, path: &Path) -> Result<ClientFile> {
        // A config that is a link into someone's dotfiles stays a link.
        let path = real_path(path);
        let name = format!("clients/{}.json", &text::digest([path.as_os_str().as_encoded_bytes()])[..16]);
        let undo_path = self.host.state_dir.join(name);
        let content = text(&path)?;
        let undo = files::load::<Undo>(&undo_path)?;
        let env = undo.as_ref().map(|undo| undo.env.clone()).unwrap_or_default();
        let undo = undo.filter(|undo| Some(&undo.after) == content.as_ref());
        Ok(ClientFile { path, content, env, undo_path, undo })
    }

    pub fn add(&mut self, file: ClientFile, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<()> {
        let ClientFile { path, content, env, undo_path, undo } = file;
        let after = edit(content.as_deref().unwrap_or_default()).map_err(|problem| unreadable(&path, &problem))?;
        let undo = Undo { before: undo.map_or(content.clone(), |undo| undo.before), after, env };
        self.batch.write_private(&undo_path, files::stored(&undo))?;
        self.change(path, content, Some(undo.after))
    }

    /// `edit` takes out what smith adds. It is applied to the earlier content too, which may have held that already.
    pub fn take_out(&mut self, file: ClientFile, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<()> {
        let ClientFile { path, content, undo_path, undo, .. } = file;
        let new = undo.map_or(content.clone(), |undo| undo.before).as_deref().map(edit).transpose();
        let new = new.map_err(|problem| unreadable(&path, &problem))?;
        self.batch.remove(undo_path);
        self.change(path, content, new)
    }

    /// Writes a file that is all smith's, or removes it if it is not wanted. One that the user has edited is theirs.
    /// It is unedited if it has a text of any release, or is as any smith last wrote it on this machine.
    pub fn own(&mut self, path: &Path, text: &str, is_wanted: bool) -> Result<()> {
        let file = self.read(path)?;
        if self.outcome.changed.iter().chain(&self.outcome.kept).any(|seen| *seen == file.path) {
            // A link has led to the same file again.
            return Ok(());
        }
        let is_released = |content: &str| content == text || EARLIER_TEXTS.contains(&&*text::digest([content]));
        if file.undo.is_none() && !file.content.as_deref().is_none_or(is_released) {
            self.outcome.kept.push(file.path);
            return Ok(());
        }
        if !is_wanted {
            self.batch.remove(file.undo_path);
            return self.change(file.path, file.content, None);
        }
        if file.content.as_deref() == Some(text) { Ok(()) } else { self.add(file, |_| Ok(text.into())) }
    }

    /// Edits a file that other projects may share, whose earlier content must therefore never come back. An emptied one goes.
    pub fn rewrite(&mut self, path: &Path, edit: impl FnOnce(&str) -> String) -> Result<()> {
        let ClientFile { path, content, .. } = self.read(path)?;
        let old = content.as_deref().unwrap_or_default();
        let new = edit(old);
        if new == old {
            return Ok(());
        }
        self.change(path, content, Some(new).filter(|new| !new.is_empty()))
    }

    pub fn note(&mut self, note: String) {
        self.outcome.notes.push(note);
    }

    pub fn commit(self) -> Result<Outcome> {
        self.batch.commit().map(|()| self.outcome)
    }

    /// `None` is no file.
    fn change(&mut self, path: PathBuf, old: Option<String>, new: Option<String>) -> Result<()> {
        if old == new {
            return Ok(());
        }
        let [old, edited] = [&old, &new].map(|text| text.as_deref().map(str::as_bytes));
        let own_edits = OwnEdits::of(self.host);
        if !own_edits.has_made(&path, old) {
            self.batch.back_up(&path)?;
        }
        own_edits.stage(&mut self.batch, &path, old, edited)?;
        match new {
            Some(new) => self.batch.write(&path, new)?,
            None => self.batch.remove(path.clone()),
        }
        self.outcome.changed.push(path);
        Ok(())
    }
}

/// `None` if there is no such file.
pub fn text(path: &Path) -> Result<Option<String>> {
    let content = files::read(path)?.map(String::from_utf8).transpose();
    let content = content.map_err(|_| unreadable(path, "it is not UTF-8"))?;
    if content.as_ref().is_some_and(|content| content.len() > MAX_BYTES) {
        return Err(unreadable(path, &format!("it is over the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(content)
}

pub fn unreadable(path: &Path, problem: &str) -> Error {
    let error = Kind::Usage.error(format!("{} cannot be edited: {problem}", path.display()));
    let hint = "it has not been changed; repair it, or paste in what --print gives";
    error.hint(hint).with("file", path.to_string_lossy())
}
