//! Finds the files that change during a call, and puts them back.
//!
//! ```text
//! walk ─▶ copy ─▶ Listing ─┐
//!         the call         ├─▶ Record ─▶ plan ─▶ apply ─▶ a Record of the undo
//! walk ─▶ copy ─▶ Listing ─┘
//! ```
//!
//! smith cannot tell who wrote a file, so a record holds all that changed in that time, and says so.

mod apply;
mod copy;
mod diff;
mod folder;
mod history;
mod listing;
mod objects;
mod plan;
mod record;
mod restore;
mod rules;
mod running;
mod shelf;
mod state;
#[cfg(test)]
mod tests;
mod tidy;
mod walk;
mod watch;

use std::{process::Stdio, sync::Arc, time::Duration};

use copy::Area;
pub use history::History;
use history::new_id;
pub use listing::Change;
pub use record::{Record, name_of};
use running::Call;
use shelf::Shelf;
pub use watch::Site;
use watch::Watch;

use crate::{
    error::{Error, Result},
    exec::RUN_NAME,
    host::Host,
    notice::Notice,
    progress::Progress,
    sandbox::Mount,
    store::Project,
    task::{off_thread, own_program},
    text,
};

const MAX_TITLE_CHARS: usize = 40;
/// A cancelled call returns at once, and its tool may write for a moment longer.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

/// What is about to run.
pub struct Subject {
    id: String,
    tool: String,
    /// What `smith undo --list` shows.
    title: String,
}

impl Subject {
    pub fn call(tool: &str, operation: &str) -> Result<Self> {
        let title = if tool.replace('-', "_") == operation.replace('-', "_") {
            tool.into()
        } else {
            format!("{tool}/{operation}")
        };
        Ok(Self { id: new_id()?, tool: tool.into(), title: text::visible(&title) })
    }

    /// `code` is redacted already.
    pub fn run(id: &str, code: &str) -> Self {
        let first_line = code.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let title = format!("exec {}", text::visible(&text::head(first_line.trim(), MAX_TITLE_CHARS)));
        Self { id: id.into(), tool: RUN_NAME.into(), title }
    }
}

/// Follows one call, and is empty if that can write nowhere. A failure to follow it becomes a notice.
pub struct Keeper(Option<Box<Following>>);

struct Following {
    site: Arc<Site>,
    watch: Result<Option<Watch>>,
}

impl Keeper {
    /// `is_caller` tells the tools whose calls this one is a part of.
    pub async fn begin(
        host: &Host,
        project: &Project,
        mounts: &[Mount],
        subject: impl FnOnce() -> Result<Subject>,
        is_caller: impl Fn(&str) -> bool + Send + 'static,
        progress: &Progress,
    ) -> Result<Self> {
        if !mounts.iter().any(|mount| mount.write) {
            return Ok(Self(None));
        }
        let Subject { id, tool, title } = subject()?;
        let site = Arc::new(Site { host: host.clone(), project: project.clone() });
        let call =
            Call { id, tool, title, process: std::process::id(), started: state::now(), areas: Area::all_of(mounts) };
        let shared = Arc::clone(&site);
        let beginning = Box::pin(off_thread(move || Watch::begin(shared, call, is_caller)));
        let watch = progress.waiting_for("a copy of the files, for `smith undo`", beginning).await;
        Ok(Self(Some(Following { site, watch }.into())))
    }

    /// Call it once the tool has stopped writing.
    pub async fn finish(self) -> Vec<Notice> {
        let Some(following) = self.0 else { return Vec::new() };
        off_thread(|| following.finish()).await.unwrap_or_else(|problem| vec![no_undo(&problem)])
    }

    /// Nobody reads the report of a cancelled call, so this only records its changes.
    pub fn cancel(self) {
        if self.0.is_some() {
            tokio::spawn(async {
                tokio::time::sleep(CANCEL_GRACE).await;
                self.finish().await
            });
        }
    }
}

impl Following {
    fn finish(self) -> Result<Vec<Notice>> {
        let Some(mut watch) = self.watch? else { return Ok(Vec::new()) };
        let (report, problems) = watch.finish(None);
        if tidy::take_turn(&Shelf::of(&self.site.project)) {
            start_tidying(&self.site);
        }
        // The caller need not wait while a large listing is freed.
        tokio::task::spawn_blocking(move || drop(watch));
        Ok(report.map(Box::new).map(Notice::Changed).into_iter().chain(problems.iter().map(no_undo)).collect())
    }
}

/// Drops what has expired. It blocks.
pub fn tidy(site: Site) -> Result<()> {
    let site = Arc::new(site);
    watch::record_abandoned(&site);
    tidy::tidy(&Shelf::of(&site.project))
}

/// A command may end right after its call, so this takes a process of its own. A failure only puts it off.
fn start_tidying(Site { host, project }: &Site) {
    let Ok(mut smith) = own_program(&["undo", "--tidy", "--project"]) else { return };
    let _ = smith.arg(&project.root).envs(host.portable_variables()).stdin(Stdio::null()).spawn();
}

fn no_undo(problem: &Error) -> Notice {
    Notice::NoUndo(problem.in_one_line())
}
