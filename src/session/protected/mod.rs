//! Keeps a tool from leaving behind a file that would run code outside the sandbox.
//!
//! A read-only bind protects only what exists. So smith notes what is in each writable mount before the tool starts,
//! and renames what is new or changed while it runs. It cannot tell who made a file, so it never deletes one.

mod baseline;
mod git;
mod scan;
mod unbound;

use std::{
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
    path::Path,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use baseline::Baseline;
use rustix::fs::{CWD, Mode, OFlags, fchmod, fstat, openat, renameat, symlinkat};
use scan::{Content, Findings, Scanner};

use super::{Launcher, stderr::Stderr};
use crate::{
    error::{OnPath, Result},
    sandbox::{Bind, protected_paths},
    task::off_thread,
    text,
};

const BLOCKED: &str = ".blocked-by-smith";
/// An editor may act on a new config at once, so those are not left until the call ends.
const CONFIG_INTERVAL: Duration = Duration::from_millis(250);
/// How long a reply waits for the walk through a mount. That of a large one goes on behind it.
const WALK_PATIENCE: Duration = Duration::from_millis(20);
const MAX_NOTICES: usize = 10;

pub struct Watch {
    mounts: Vec<Baseline>,
    /// Held for a walk, so that one runs at a time.
    walking: tokio::sync::Mutex<()>,
    is_walk_queued: AtomicBool,
    /// For the next result.
    notices: Mutex<Vec<String>>,
    stderr: Arc<Stderr>,
}

impl Watch {
    /// `None` if nothing is writable. Call it before the container starts.
    pub(super) async fn begin(
        launcher: &Launcher<'_>,
        binds: &[Bind],
        stderr: &Arc<Stderr>,
    ) -> Result<Option<Arc<Self>>> {
        let writable = binds.iter().filter(|bind| bind.write).map(|bind| bind.source.clone());
        let scanner = |root: std::path::PathBuf| {
            let protected = protected_paths(&root, launcher.host, &launcher.project.root);
            Scanner::new(root, protected)
        };
        let scanners: Vec<_> = writable.map(scanner).collect();
        if scanners.is_empty() {
            return Ok(None);
        }
        let folder = launcher.host.state_dir.join("baselines");
        let baseline = move |scanner| Baseline::take(scanner, &folder).on("write", &folder);
        let watch = Arc::new(Self {
            mounts: off_thread(move || scanners.into_iter().map(baseline).collect()).await?,
            walking: Default::default(),
            is_walk_queued: false.into(),
            notices: Mutex::default(),
            stderr: Arc::clone(stderr),
        });
        let watched = Arc::downgrade(&watch);
        tokio::spawn(async move {
            while watched.upgrade().map(|watch| watch.block(Scanner::configs)).is_some() {
                tokio::time::sleep(CONFIG_INTERVAL).await;
            }
        });
        Ok(Some(watch))
    }

    pub(super) async fn before_reply(self: &Arc<Self>) {
        self.block(Scanner::configs);
        if !self.is_walk_queued.swap(true, Ordering::Relaxed) {
            let _ = tokio::time::timeout(WALK_PATIENCE, tokio::spawn(Arc::clone(self).check_all())).await;
        }
    }

    pub(super) async fn check_all(self: Arc<Self>) {
        let (_turn, watch) = (self.walking.lock().await, Arc::clone(&self));
        self.is_walk_queued.store(false, Ordering::Relaxed);
        self.block(Scanner::configs);
        let _ = tokio::task::spawn_blocking(move || watch.block(Scanner::repositories)).await;
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn block(&self, scan: fn(&Scanner) -> Findings) {
        for Baseline { scanner, findings: at_start, .. } in &self.mounts {
            for (path, now) in scan(scanner) {
                let before = at_start.get(&path);
                if now.effect.is_empty() || before.is_some_and(|before| before.effect == now.effect) {
                    continue;
                }
                let what = if before.is_some() { "changed" } else { "appeared" };
                self.block_file(&scanner.root, &path, what, before.and_then(|before| before.content.as_ref()));
            }
        }
    }

    /// Awaits the `end` of a container in which `path` has lost its read-only bind, and undoes a write to it meanwhile.
    pub(super) async fn guard_until(&self, path: &Path, end: impl Future<Output = ()>) {
        let root = self.mounts.iter().map(|mount| &mount.scanner.root).find(|root| path.starts_with(root));
        if let Some((before, root)) = unbound::overwritten_before(path, end).await.zip(root) {
            self.block_file(root, path, "changed", Some(&before));
        }
    }

    fn block_file(&self, root: &Path, path: &Path, what: &str, before: Option<&Content>) {
        let outcome = match set_aside(root, path, before) {
            Ok(name) => format!(
                "so smith has renamed it to {name}; if the change was yours, rename it back once the tool has stopped"
            ),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return,
            Err(cause) => format!("and smith cannot rename it ({cause}); look at it before you go on"),
        };
        self.report(format!(
            "{} {what} while the tool ran. It can run code outside the sandbox, {outcome}",
            path.display()
        ));
    }

    fn report(&self, notice: String) {
        let (notice, mut notices) =
            (text::visible(&notice), self.notices.lock().unwrap_or_else(PoisonError::into_inner));
        if !notices.contains(&notice) {
            self.stderr.add(&format!("smith: {notice}"));
            notices.push(notice);
            notices.truncate(MAX_NOTICES);
        }
    }
}

/// Renames `path`, and puts back what was there `before`. Returns its new name.
fn set_aside(root: &Path, path: &Path, before: Option<&Content>) -> io::Result<String> {
    let (folder, name) = (open_parent(root, path)?, path.file_name().unwrap_or_default());
    // The end is random, so that the tool cannot have taken the name.
    let new_name = format!("{}{BLOCKED}-{:.6}", name.display(), text::random_token().map_err(io::Error::other)?);
    renameat(&folder, name, &folder, &new_name).or_else(|_| {
        // The tool may have made the folder read-only.
        fchmod(&folder, Mode::from_raw_mode(fstat(&folder)?.st_mode) | Mode::WUSR)?;
        renameat(&folder, name, &folder, &new_name)
    })?;
    match before {
        Some(Content::Link(target)) => symlinkat(target, &folder, name)?,
        Some(Content::File { bytes, mode }) => {
            let file =
                openat(&folder, name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC, Mode::empty())?;
            fchmod(&file, Mode::from_raw_mode(*mode as _))?;
            File::from(file).write_all(bytes)?;
        }
        None => {}
    }
    Ok(new_name)
}

/// One step at a time and through no link, so that the tool cannot lead smith out of the mount.
fn open_parent(root: &Path, path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let steps = path.parent().and_then(|parent| parent.strip_prefix(root).ok()).ok_or(io::ErrorKind::NotFound)?;
    let top = openat(CWD, root, flags, Mode::empty())?;
    Ok(steps.iter().try_fold(top, |folder, step| openat(folder, step, flags, Mode::empty()))?)
}
