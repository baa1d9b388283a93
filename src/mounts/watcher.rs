//! Events from the folders of the mounts.

use std::path::{Path, PathBuf};

use notify::{
    Config, ErrorKind, EventHandler, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, Watcher as _,
    WatcherKind,
};

/// The magic numbers of NFS, SMB 2, CIFS, 9P and FUSE. On these, a change from another machine causes no event.
#[cfg(target_os = "linux")]
const SHARED_FILE_SYSTEMS: [u32; 5] = [0x6969, 0xFE53_4D42, 0xFF53_4D42, 0x0102_1997, 0x6573_5546];

/// It is empty where events cannot be had, or cannot be relied on.
pub struct Watcher(Option<RecommendedWatcher>);

impl Watcher {
    /// `markers` is a folder of smith's own, whose events join the same queue.
    pub fn new(sources: &[&Path], markers: &Path, handler: impl EventHandler) -> Self {
        if sources.iter().any(|source| is_shared(source)) {
            return Self(None);
        }
        let start = || {
            let kinds = EventKindMask::CORE.difference(EventKindMask::MODIFY_META);
            let config = Config::default().with_event_kinds(kinds).with_follow_symlinks(false);
            let mut watcher = RecommendedWatcher::new(handler, config)?;
            watcher.watch(markers, RecursiveMode::NonRecursive)?;
            let mode = if watches_each_folder() { RecursiveMode::NonRecursive } else { RecursiveMode::Recursive };
            sources.iter().try_for_each(|source| watcher.watch(source, mode)).map(|()| watcher)
        };
        Self(start().inspect_err(|cause| log::debug!("cannot watch the mounts: {cause}")).ok())
    }

    pub fn is_working(&self) -> bool {
        self.0.is_some()
    }

    /// Call it before the folders are listed, so that each file is either in the listing or causes an event.
    pub fn add(&mut self, folders: &[PathBuf]) {
        let Some(watcher) = self.0.as_mut().filter(|_| watches_each_folder()) else { return };
        let mut unwatched: Vec<_> = folders.iter().map(PathOp::watch_non_recursive).collect();
        while let Err(error) = watcher.update_paths(unwatched) {
            // A folder that is gone needs no watch, and one that cannot be read is hidden.
            let is_harmless = match &error.source.kind {
                ErrorKind::Io(cause) => cause.kind() == std::io::ErrorKind::PermissionDenied,
                kind => matches!(kind, ErrorKind::PathNotFound),
            };
            if !is_harmless {
                log::debug!("cannot watch the mounts: {}", error.source);
                self.0 = None;
                return;
            }
            unwatched = error.remaining;
        }
    }
}

/// inotify does. The library could find the folders itself, but it would also watch every installed package.
fn watches_each_folder() -> bool {
    RecommendedWatcher::kind() == WatcherKind::Inotify
}

#[cfg(target_os = "linux")]
fn is_shared(source: &Path) -> bool {
    rustix::fs::statfs(source).is_ok_and(|found| SHARED_FILE_SYSTEMS.contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_shared(source: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(source).is_ok_and(|found| found.f_flags & MNT_LOCAL == 0)
}
