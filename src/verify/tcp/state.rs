//! What the connections of one test have come to.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use super::script::Script;
use crate::verify::expect::Mismatch;

pub struct State {
    pub scripts: Vec<Script>,
    /// The first thing that has gone wrong.
    pub failure: Option<Mismatch>,
    pub last_heard: Instant,
    /// The open connections, by their numbers.
    pub open: BTreeMap<usize, Open>,
    last_number: usize,
}

#[derive(Default)]
pub struct Open {
    pub hang_up: CancellationToken,
    /// What is wrong if no more of its request comes.
    pub unfinished: Option<Mismatch>,
}

impl State {
    pub fn new(scripts: Vec<Script>) -> Self {
        Self { scripts, failure: None, last_heard: Instant::now(), open: BTreeMap::new(), last_number: 0 }
    }

    /// Gives the number of a new connection, and what tells it to hang up.
    pub fn add_connection(&mut self) -> (usize, CancellationToken) {
        self.last_heard = Instant::now();
        self.last_number += 1;
        (self.last_number, self.open.entry(self.last_number).or_default().hang_up.clone())
    }

    /// Whether nothing that is still on its way is likely to change the verdict.
    pub fn is_settled(&self) -> bool {
        self.failure.is_some() || (self.open.is_empty() && self.scripts.iter().all(|script| script.owed().is_none()))
    }

    pub fn take_unfinished(&mut self) -> Option<Mismatch> {
        self.open.values_mut().find_map(|open| open.unfinished.take())
    }

    /// `problem` is said of the first service that has an entry left.
    pub fn owed(&self, problem: &str) -> Option<Mismatch> {
        self.scripts.iter().find_map(|script| {
            let actual =
                script.last_request().map_or("no request".into(), |last| format!("the last request was {last}"));
            Some(Mismatch::new(format!("{} {problem}", script.address), script.owed()?, actual))
        })
    }

    /// If no entry is left, the tool may only be busy. It then loses its connections, as it would to a real server.
    pub fn end_silence_of(&mut self, limit: Duration) {
        if self.open.is_empty() || self.last_heard.elapsed() < limit || self.failure.is_some() {
            return;
        }
        let problem = format!("heard nothing for {} s, so the tool may lack a greeting or a reply", limit.as_secs());
        self.failure = self.take_unfinished().or_else(|| self.owed(&problem));
        self.open.values().for_each(|open| open.hang_up.cancel());
    }
}
