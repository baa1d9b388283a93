//! What a tool sees of its mounts, and in `protected` what it must not leave in them.
//!
//! A hidden file is covered by a read-only bind. Binds are fixed when a container starts, and the kernel drops one
//! whose file is replaced. So smith follows the mounts while the tool runs, and says when it needs a new container.

mod covers;
mod follower;
mod protected;
mod sight;
mod survey;
#[cfg(test)]
mod tests;
mod user;
mod watcher;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
};

pub use follower::State;
use follower::{Follower, Message};
pub use protected::{SetAsideNotices, Watch};
pub use sight::Sight;
use survey::{Cover, Survey};
use tokio::sync::{oneshot, watch};

use crate::{
    error::{Kind, Result},
    host::Host,
    sandbox::{Mount, Settings, mirrors},
    store::Project,
    task::off_thread,
};

/// A review must not wait for a walk through a whole disk.
const MAX_REVIEWED_FOLDERS: usize = 5000;

/// One container's view of its mounts.
pub struct View {
    follower: mpsc::Sender<Message>,
    state: watch::Receiver<State>,
    has_changed: Arc<AtomicBool>,
}

impl View {
    /// Completes the binds of `settings`, which hold `mounts` and their protected files. Call it before the container starts.
    pub async fn open(
        mounts: &[Mount],
        settings: &mut Settings,
        host: &Host,
        project: &Project,
    ) -> Result<Option<Self>> {
        if mounts.is_empty() {
            return Ok(None);
        }
        let surveys = Survey::of_each(mounts, host, project)?;
        let folder = host.state_dir.join("covers");
        let uncovered = std::mem::take(&mut settings.binds);
        let (follower, messages) = mpsc::channel();
        let (announcer, state) = watch::channel(State::Current);
        let events = follower.clone();
        let store = folder.clone();
        let (started, covered) = off_thread(move || Follower::start(surveys, uncovered, &store, events)).await?;
        settings.binds = covered;
        mirrors(mounts, &project.root).iter().for_each(|mirror| mirror.add_to(&mut settings.binds));
        user::add_name(settings, &folder)?;
        let has_changed = Arc::clone(&started.has_changed);
        let no_thread = |cause| Kind::Unexpected.error("cannot watch the mounts").hint("try again").caused_by(cause);
        std::thread::Builder::new().spawn(move || started.follow(&messages, &announcer)).map_err(no_thread)?;
        Ok(Some(Self { follower, state, has_changed }))
    }

    /// Gives the state once every change up to now has been looked at.
    pub async fn catch_up(&self) -> State {
        let (done, when_done) = oneshot::channel();
        let _ = self.follower.send(Message::CatchUp(done));
        let _ = when_done.await;
        self.state.borrow().clone()
    }

    /// Tells whether any file may have changed since this was last asked.
    pub fn take_change(&self) -> bool {
        self.has_changed.swap(false, Ordering::Relaxed)
    }

    /// As far as is known. A view whose follower has died is never current.
    pub fn is_current(&self) -> bool {
        *self.state.borrow() == State::Current && self.state.has_changed().is_ok()
    }

    /// The receiver ends with the view.
    pub fn states(&self) -> watch::Receiver<State> {
        self.state.clone()
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let _ = self.follower.send(Message::Stop);
    }
}

/// For each of `mounts`, what it would hide now, by paths from its source. Of a vast mount it gives the topmost.
pub fn hidden_now(mounts: &[Mount], host: &Host, project: &Project) -> Result<Vec<Vec<String>>> {
    let describe = |mut survey: Survey| {
        let source = survey.mount.source.clone();
        let mut folders_left = MAX_REVIEWED_FOLDERS;
        let found = survey.look_at([source.clone()], &mut |folders| {
            folders.truncate(folders_left);
            folders_left -= folders.len();
        });
        let name = |path: &Path| path.strip_prefix(&source).unwrap_or(path).display().to_string();
        let names = found.iter().map(|(path, hidden)| match hidden.cover {
            Cover::EmptyFile => name(path),
            Cover::EmptyFolder => format!("{}/", name(path)),
            Cover::Text(_) => format!("the credentials in {}", name(path)),
        });
        names.collect()
    };
    Ok(Survey::of_each(mounts, host, project)?.into_iter().map(describe).collect())
}
