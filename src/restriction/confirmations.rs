//! The actions that wait for `smith confirm`, and those that the user has said yes to.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    action::Action,
    confirmer::{Confirmer, Prompt},
};
use crate::{
    error::{Error, Kind, Result},
    files,
    store::Project,
    text,
};

const YES_LIFETIME: Duration = Duration::from_mins(10);
const WAITING_LIFETIME: Duration = Duration::from_hours(24);
const MAX_WAITING: usize = 100;

#[derive(Clone)]
pub struct Confirmations {
    waiting: PathBuf,
    confirmed: PathBuf,
}

/// Why an action that asks has not gone ahead.
#[derive(derive_more::From)]
pub enum Unconfirmed {
    /// Nobody could be asked, so it is left for `smith confirm`.
    Waits(Action),
    /// The user said no, or it could not be stored.
    Failed(Error),
}

impl Confirmations {
    pub fn of(project: &Project) -> Self {
        let folder = project.state.join("confirmations");
        Self { waiting: folder.join("waiting"), confirmed: folder.join("confirmed") }
    }

    /// Gets the user's yes to `action`: one given beforehand, or one that `confirmer` asks for now.
    /// `more` says what else a yes for the rest of the call would cover.
    pub async fn require(
        &self,
        action: Action,
        more: Option<String>,
        confirmer: &Confirmer,
    ) -> Result<(), Unconfirmed> {
        if self.take_yes(&action) {
            return Ok(());
        }
        let answer = confirmer.ask(Prompt { text: action.to_string(), more }).await;
        if answer.is_some() {
            self.dismiss(&action)?;
        }
        match answer {
            Some(true) => Ok(()),
            Some(false) => Err(action.declined().into()),
            None => {
                self.expire();
                // The file is made anew, since its age is that of the latest attempt.
                self.dismiss(&action)?;
                files::write_private(&path(&self.waiting, &action.id()), files::stored(&action))?;
                Err(action.into())
            }
        }
    }

    /// The newest comes first.
    pub fn all_waiting(&self) -> Vec<Action> {
        let fresh = newest_first(&self.waiting).into_iter().filter(|(age, _)| *age <= WAITING_LIFETIME);
        fresh.filter_map(|(_, path)| files::load(&path).ok()?).collect()
    }

    pub fn waiting(&self, id: &str) -> Result<Action> {
        self.all_waiting().into_iter().find(|action| action.id() == id).ok_or_else(|| {
            let error = Kind::NotFound.error(format!("no call `{}` waits for confirmation", text::head(id, 80)));
            error.hint("`smith confirm` lists those that wait; one that was answered waits again once it is repeated")
        })
    }

    /// Call it only once the user has been shown this very action, and has said yes.
    pub fn confirm(&self, action: &Action) -> Result<()> {
        let path = path(&self.confirmed, &action.id());
        files::remove(&path)?;
        files::write_private(&path, files::stored(action))?;
        self.dismiss(action)
    }

    pub fn dismiss(&self, action: &Action) -> Result<()> {
        files::remove(&path(&self.waiting, &action.id()))
    }

    /// Only one process can remove a file, so a yes is used once.
    fn take_yes(&self, action: &Action) -> bool {
        let path = path(&self.confirmed, &action.id());
        files::age(&path).is_some_and(|age| age <= YES_LIFETIME)
            && files::load::<Action>(&path).is_ok_and(|confirmed| confirmed.as_ref() == Some(action))
            && fs::remove_file(path).is_ok()
    }

    fn expire(&self) {
        for (folder, lifetime) in [(&self.waiting, WAITING_LIFETIME), (&self.confirmed, YES_LIFETIME)] {
            for (newer_count, (age, path)) in newest_first(folder).into_iter().enumerate() {
                if age > lifetime || newer_count + 1 >= MAX_WAITING {
                    let _ = fs::remove_file(path);
                }
            }
        }
    }
}

impl From<Unconfirmed> for Error {
    fn from(unconfirmed: Unconfirmed) -> Self {
        match unconfirmed {
            Unconfirmed::Waits(action) => action.unconfirmed(),
            Unconfirmed::Failed(error) => error,
        }
    }
}

fn path(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.json"))
}

fn newest_first(folder: &Path) -> Vec<(Duration, PathBuf)> {
    let paths = files::stems(folder, &["json"]).map(|id| path(folder, &id));
    let mut found: Vec<_> = paths.filter_map(|path| Some((files::age(&path)?, path))).collect();
    found.sort();
    found
}
