//! Keeps a tool from leaving behind a file that would run code outside the sandbox.
//!
//! A read-only bind protects only what exists, so smith watches for the rest. A turn is a time in which the tool can run.
//! What changes between turns is the user's. In a turn smith cannot tell who made a change, so it deletes nothing.

mod baseline;
mod content;
mod git;
mod git_config;
mod mount;
mod repositories;
mod scan;
mod set_aside;
mod unbound;
mod verdict;
mod vs_code;

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use mount::{Scope, WatchedMount};
use parking_lot::Mutex;
use verdict::Verdict;

use crate::{
    error::{OnPath, Result},
    host::Host,
    sandbox::{Bind, protected_paths},
    stderr::Stderr,
    store::{OwnEdits, Project},
    task::off_thread,
    text,
};

/// An editor may act on a new config at once, so those are not left until the call ends.
const CONFIG_INTERVAL: Duration = Duration::from_millis(250);
/// How long a reply waits for the search through a mount. That of a large one goes on behind it.
const SEARCH_PATIENCE: Duration = Duration::from_millis(20);
const MAX_NOTICES: usize = 10;

/// They wait for a tool's next result, which may come from another container.
#[derive(Clone, Default)]
pub struct SetAsideNotices(Arc<Mutex<Vec<String>>>);

pub struct Watch {
    mounts: Vec<WatchedMount>,
    baselines: PathBuf,
    /// Held for a search, so that one runs at a time.
    searching: tokio::sync::Mutex<()>,
    is_search_queued: AtomicBool,
    notices: SetAsideNotices,
    stderr: Arc<Stderr>,
}

impl Watch {
    /// Begins the first turn, so call it before the container starts. `None` if nothing is writable.
    pub async fn begin(
        host: &Host,
        project: &Project,
        binds: &[Bind],
        notices: SetAsideNotices,
        stderr: &Arc<Stderr>,
    ) -> Result<Option<Arc<Self>>> {
        let watched = |Bind { source, .. }: &Bind| {
            let mut protected = protected_paths(source, host, &project.root);
            // Another project's specs are as harmless as those of a clone, and smith writes them all the time.
            protected.retain(|path| !path.ends_with(".aiwg") || path.exists() || path.parent() == Some(&project.root));
            WatchedMount::new(source.clone(), protected, OwnEdits::of(host))
        };
        let mounts: Vec<_> = binds.iter().filter(|bind| bind.write).map(watched).collect();
        if mounts.is_empty() {
            return Ok(None);
        }
        let watch = Arc::new(Self {
            mounts,
            baselines: host.state_dir.join("baselines"),
            searching: Default::default(),
            is_search_queued: false.into(),
            notices,
            stderr: Arc::clone(stderr),
        });
        watch.begin_turn().await?;
        let polled = Arc::downgrade(&watch);
        tokio::spawn(async move {
            while let Some(watch) = polled.upgrade() {
                watch.check_configs().await;
                drop(watch);
                tokio::time::sleep(CONFIG_INTERVAL).await;
            }
        });
        Ok(Some(watch))
    }

    pub async fn begin_turn(self: &Arc<Self>) -> Result<()> {
        let watch = Arc::clone(self);
        let begin = move || {
            let Self { mounts, baselines, .. } = &*watch;
            mounts.iter().try_for_each(|mount| mount.begin_turn(baselines)).on("write", baselines)
        };
        off_thread(begin).await
    }

    /// Call it once the container is paused or has ended.
    pub async fn end_turn(self: &Arc<Self>) {
        let _only = self.searching.lock().await;
        self.on_each(WatchedMount::end_turn).await;
    }

    pub async fn check_configs(self: &Arc<Self>) {
        self.on_each(|mount| mount.check(Scope::Configs)).await;
    }

    pub async fn before_reply(self: &Arc<Self>) {
        self.check_configs().await;
        if self.is_search_queued.swap(true, Ordering::Relaxed) {
            return;
        }
        let watch = Arc::clone(self);
        let search = async move {
            let _only = watch.searching.lock().await;
            watch.is_search_queued.store(false, Ordering::Relaxed);
            watch.on_each(|mount| mount.check(Scope::Everything)).await;
        };
        let _ = tokio::time::timeout(SEARCH_PATIENCE, tokio::spawn(search)).await;
    }

    pub fn could_bind_more(&self) -> bool {
        self.mounts.iter().any(WatchedMount::could_bind_more)
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.0.lock())
    }

    /// Awaits the `end` of a container in which `path` has lost its read-only bind, and undoes a write to it meanwhile.
    pub async fn guard_until(&self, path: &Path, end: impl Future<Output = ()>) {
        let mount = self.mounts.iter().find(|mount| path.starts_with(&mount.root) && mount.is_in_turn());
        if let Some((before, mount)) = unbound::overwritten_before(path, end).await.zip(mount) {
            self.report(mount.block(path, Some(&before), Verdict::Offends));
        }
    }

    /// Reports the notices that `look` gives.
    async fn on_each(self: &Arc<Self>, look: fn(&WatchedMount) -> Vec<String>) {
        let watch = Arc::clone(self);
        let _ = tokio::task::spawn_blocking(move || watch.report(watch.mounts.iter().flat_map(look))).await;
    }

    fn report(&self, new: impl IntoIterator<Item = String>) {
        for notice in new.into_iter().map(|notice| text::visible(&notice)) {
            let mut notices = self.notices.0.lock();
            if !notices.contains(&notice) {
                self.stderr.add(&format!("smith: {notice}"));
                notices.push(notice);
                notices.truncate(MAX_NOTICES);
            }
        }
    }
}
