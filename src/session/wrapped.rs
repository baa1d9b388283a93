//! smith's side of a wrapped server: follows what it offers, judges its tools, and gives it the token of its login.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::input::Input;
use crate::{
    notice::Notice,
    protocol::ToSupervisor,
    store::{Changes, Drift, Offer, Project, Record},
    trust::Login,
};

/// What a wrapped server says of its own accord.
#[derive(Clone)]
pub enum Announcement {
    Offer(Arc<Offer>),
    ResourceUpdated(String),
    /// The parameters of `notifications/message`.
    Log(Value),
}

pub type OnAnnouncement = Box<dyn Fn(Announcement) + Send + Sync>;

#[derive(Default)]
pub struct Wrapped {
    offer: Mutex<Arc<Offer>>,
    /// Absent while it is being tested, when any tool counts as approved.
    registered: Option<(Project, Record)>,
    login: Option<Arc<Login>>,
    pub(super) listener: Option<OnAnnouncement>,
    verdict: Mutex<Verdict>,
}

/// What smith has made of the server's latest list of tools.
#[derive(Default)]
struct Verdict {
    list: u64,
    changes: Option<Changes>,
    /// Whether a result has carried the notice of the changes.
    is_told: bool,
}

impl Wrapped {
    pub fn under_test(login: Option<Login>) -> Self {
        Self { login: login.map(Arc::new), ..Self::default() }
    }

    pub(super) fn registered(project: &Project, record: &Record, login: Option<Login>) -> Self {
        let offer = record.offer().unwrap_or_default();
        let registered = Some((project.clone(), record.clone()));
        Self { offer: Arc::new(offer).into(), registered, ..Self::under_test(login) }
    }

    /// Gives what the server last reported, or else what was recorded.
    pub fn offer(&self) -> Arc<Offer> {
        Arc::clone(&self.offer.lock())
    }

    /// Gives the notice of a drift once.
    pub(super) fn take_notice(&self) -> Option<Notice> {
        let mut verdict = self.verdict.lock();
        let was_told = std::mem::replace(&mut verdict.is_told, true);
        verdict.changes.as_ref().filter(|_| !was_told).map(|changes| Notice::Drift(changes.notice.clone()))
    }

    /// Takes in the `changes` to its offer. If they hold a `list` of tools, the supervisor waits for the verdict on that.
    pub(super) fn update(&self, changes: Map<String, Value>, list: Option<u64>, input: &Input) {
        let unreadable = || Offer { tools: Vec::new(), ..Offer::clone(&self.offer()) };
        let Some(offer) = self.offer().updated(changes).or_else(|| list.map(|_| unreadable())) else { return };
        *self.offer.lock() = offer.into();
        if let Some(list) = list {
            *self.verdict.lock() = Verdict { list, ..Verdict::default() };
            self.judge(input);
        }
        self.announce(Announcement::Offer(self.offer()));
    }

    /// Releases the tools that the user has approved while this server ran.
    pub(super) fn catch_up(&self, input: &Input) {
        if self.verdict.lock().changes.is_some() {
            self.judge(input);
        }
    }

    fn judge(&self, input: &Input) {
        let offer = self.offer();
        let mut verdict = self.verdict.lock();
        verdict.changes = self.drift(&offer.tools).and_then(|drift| drift.changes());
        let changes = verdict.changes.as_ref();
        let names = offer.tools.iter().filter_map(|tool| tool["name"].as_str());
        let tools = names.filter(|name| changes.is_none_or(|changes| !changes.affect(name))).map(Into::into).collect();
        let reason = changes.map(|changes| changes.notice.clone());
        input.tell(&ToSupervisor::Approved { list: verdict.list, tools, reason });
    }

    /// Compares `tools` with the approved ones, and keeps the outcome unless another revision is registered by now.
    fn drift(&self, tools: &[Value]) -> Option<Drift> {
        let (project, started) = self.registered.as_ref()?;
        let registered = project.records().get(started.name()).ok().flatten();
        let Some(record) = registered.filter(|record| record.revision_id() == started.revision_id()) else {
            return Some(Drift::between(started, tools.into()));
        };
        let drift = Drift::between(&record, tools.into());
        project.drifts().put(&drift).unwrap_or_else(|error| log::debug!("{error}"));
        Some(drift)
    }

    pub(super) fn send_token(&self, id: u64, rejected: Option<String>, input: Input) {
        let Some(login) = self.login.clone() else {
            return input.tell(&ToSupervisor::Token { id, token: None, error: None });
        };
        tokio::spawn(async move {
            let token = login.token(rejected.as_deref()).await;
            let error = token.as_ref().err().map(|error| json!({ "message": error.message, "hint": error.hint }));
            input.tell(&ToSupervisor::Token { id, token: token.ok().flatten(), error });
        });
    }

    pub(super) fn announce(&self, announcement: Announcement) {
        if let Some(listener) = &self.listener {
            listener(announcement);
        }
    }
}
