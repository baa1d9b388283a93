//! `smith serve`: the whole catalog as one MCP server. It speaks the protocol, and the runner makes the calls.

mod asking;
mod calls;
mod client;
mod confirm;
mod create;
pub mod discovery;
mod elicit;
mod exec;
mod find;
mod forward;
mod guard;
mod hits;
pub mod http;
pub mod jobs;
mod manual;
mod outbox;
mod port;
mod questions;
mod reporting;
mod resources;
mod routes;
pub mod search;
mod server;
mod snapshot;
mod so_far;
pub mod stdio;
mod uri;

use std::sync::Arc;

pub use outbox::Outbox;
use parking_lot::Mutex;
pub use routes::OWN_TOOLS;
use snapshot::{ListVersions, Snapshot};
use tokio::sync::watch;

use crate::{
    error::Result,
    runner::{POLL_INTERVAL, Runner},
    search::Searcher,
    text,
};

/// The same as a tool's own limit.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

pub struct Gateway {
    pub runner: Runner,
    /// Random, so that its clients can be told from those of another.
    id: String,
    questions: elicit::OpenQuestions,
    jobs: Arc<jobs::Jobs>,
    snapshot: Mutex<Arc<Snapshot>>,
    searcher: Arc<tokio::sync::Mutex<Searcher>>,
    lists: watch::Sender<ListVersions>,
}

impl Gateway {
    pub fn start(runner: Runner) -> Result<Arc<Self>> {
        let gateway = Arc::new(Self {
            id: text::random_token()?,
            questions: elicit::OpenQuestions::default(),
            jobs: jobs::Jobs::new(runner.clone()),
            snapshot: Arc::new(Snapshot::read(&runner)?).into(),
            searcher: Arc::new(Searcher::new(&runner.cx.host, &runner.cx.project).into()),
            lists: watch::Sender::default(),
            runner,
        });
        let watched = Arc::downgrade(&gateway);
        tokio::spawn(async move {
            while watched.upgrade().map(|gateway| gateway.snapshot()).is_some() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        });
        Ok(gateway)
    }

    /// Gives the catalog as it is now, and announces what has changed. One that cannot be read leaves the last in use.
    fn snapshot(&self) -> Arc<Snapshot> {
        let mut snapshot = self.snapshot.lock();
        if snapshot.take_change(&self.runner)
            && let Ok(new) = Snapshot::read(&self.runner)
        {
            self.lists.send_modify(|versions| new.count_changes(&snapshot, versions));
            *snapshot = Arc::new(new);
        }
        Arc::clone(&snapshot)
    }
}
