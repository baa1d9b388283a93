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

use std::{process::Stdio, sync::Arc};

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
    notice::Notice,
    progress::Progress,
    sandbox::Mount,
    task::{off_thread, own_program},
    text,
};

const MAX_TITLE_CHARS: usize = 40;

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

/// Follows one call. No failure here fails the call: it becomes a notice.
pub struct Keeper {
    site: Arc<Site>,
    watch: Result<Option<Watch>>,
}

impl Keeper {
    /// `is_caller` tells the tools whose calls this one is a part of.
    pub async fn begin(
        site: Site,
        Subject { id, tool, title }: Subject,
        mounts: &[Mount],
        is_caller: impl Fn(&str) -> bool + Send + 'static,
        progress: &Progress,
    ) -> Self {
        let site = Arc::new(site);
        let call =
            Call { id, tool, title, process: std::process::id(), started: state::now(), areas: Area::all_of(mounts) };
        let shared = Arc::clone(&site);
        let beginning = off_thread(move || Watch::begin(shared, call, is_caller));
        Self { site, watch: progress.waiting_for("a copy of the files, for `smith undo`", beginning).await }
    }

    /// Call it once the tool has stopped writing.
    pub async fn finish(self) -> Vec<Notice> {
        let finish = move || {
            let Some(mut watch) = self.watch? else { return Ok(Vec::new()) };
            let (report, problems) = watch.finish(None);
            if tidy::take_turn(&Shelf::of(&self.site.project)) {
                start_tidying(&self.site);
            }
            // The caller need not wait while a large listing is freed.
            tokio::task::spawn_blocking(move || drop(watch));
            Ok(report.map(Box::new).map(Notice::Changed).into_iter().chain(problems.iter().map(no_undo)).collect())
        };
        off_thread(finish).await.unwrap_or_else(|problem| vec![no_undo(&problem)])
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
