//! The calls that are in a container. They are told what it was refused, and lead to the user when a request must ask.
//!
//! Nothing says which call a connection belongs to. So a yes holds only while its call is alone in the container.

use std::{
    io,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use super::dial::is_private;
use crate::{
    notice::Notice,
    restriction::{Confirmed, Confirmer},
    stderr::Stderr,
};

/// A loop may be refused thousands of times, and the first few say why.
const MAX_REFUSALS: usize = 5;

pub struct Calls {
    pub(super) stderr: Arc<Stderr>,
    open: Mutex<Vec<Weak<OpenCall>>>,
}

/// It is in the container until it is dropped.
pub struct OpenCall {
    confirmed: Option<Confirmed>,
    confirmer: Confirmer,
    refusals: Mutex<Vec<String>>,
}

impl Calls {
    pub fn new(stderr: &Arc<Stderr>) -> Arc<Self> {
        Arc::new(Self { stderr: Arc::clone(stderr), open: Mutex::default() })
    }

    pub fn begin(&self, confirmed: Option<Confirmed>, confirmer: Confirmer) -> Arc<OpenCall> {
        let call = Arc::new(OpenCall { confirmed, confirmer, refusals: Mutex::default() });
        let mut open = self.open.lock();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&call));
        call
    }

    /// Puts `reason` into the log, and into the result of each call.
    pub(super) fn refuse(&self, reason: &str) {
        let reason = self.stderr.redactor.redact(reason);
        let mut is_news = false;
        for call in self.open.lock().iter().filter_map(Weak::upgrade) {
            let mut refusals = call.refusals.lock();
            if refusals.len() < MAX_REFUSALS && !refusals.contains(&reason) {
                refusals.push(reason.clone());
                is_news = true;
            }
        }
        if !self.stderr.tell_once(&reason) && is_news {
            self.stderr.add(&format!("smith: {reason}"));
        }
    }

    /// Most failures of a connection are the tool's to report, so they go only into the log.
    pub(super) fn tell_failure(&self, cause: &io::Error) {
        if is_private(cause) {
            self.refuse(&cause.to_string());
        } else {
            self.stderr.tell_once(cause);
        }
    }

    /// Gives the yes and the confirmer of the only call, or else neither.
    pub(super) fn of_only_call(&self) -> (Option<Confirmed>, Confirmer) {
        match &Vec::from_iter(self.open.lock().iter().filter_map(Weak::upgrade))[..] {
            [only] => (only.confirmed.clone(), only.confirmer.clone()),
            _ => Default::default(),
        }
    }
}

impl OpenCall {
    pub fn take_notices(&self) -> Vec<Notice> {
        self.refusals.lock().drain(..).map(Notice::Refused).collect()
    }
}
