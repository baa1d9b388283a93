//! What the runner knows of tools from running them, beyond what their records say.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rmcp::model::{ClientRequest, SubscribeRequestParams};
use tokio::sync::broadcast;

use crate::{
    mounts::SetAsideNotices,
    session::{Announcement, OnAnnouncement},
    stderr::OnStderr,
    store::Offer,
};

/// Logs and updates that a slow client may fall behind by. It misses older ones.
const BACKLOG: usize = 1024;
/// How long a client has to answer a question.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

type WeakOnStderr = Weak<dyn Fn(&str) + Send + Sync>;

pub struct Live {
    state: Mutex<State>,
    /// Each with the name of its catalog tool.
    announcements: broadcast::Sender<(String, Announcement)>,
}

#[derive(Default)]
struct State {
    /// By tool, the revision that reported the offer, and the offer. It stands until the next start.
    offers: HashMap<String, (String, Arc<Offer>)>,
    /// Rises with each change to `offers`.
    version: u64,
    subscriptions: Vec<Weak<Subscription>>,
    last_questions: HashMap<String, Instant>,
    set_aside: HashMap<String, SetAsideNotices>,
    /// Who hears the stderr of which slot.
    echoes: Vec<(String, WeakOnStderr)>,
}

/// A client's interest in a resource, which lasts as long as the client holds this.
#[derive(PartialEq)]
pub struct Subscription {
    pub name: String,
    /// As the server knows it.
    pub uri: String,
}

impl Subscription {
    #[expect(deprecated, reason = "smith speaks the older era with its containers, which subscribes by request")]
    pub fn request_for(uri: &str) -> ClientRequest {
        rmcp::model::SubscribeRequest::new(SubscribeRequestParams::new(uri)).into()
    }
}

impl Live {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), announcements: broadcast::Sender::new(BACKLOG) })
    }

    /// Gives the listener for a container of that `revision` of `name`.
    pub fn listener(self: &Arc<Self>, name: &str, revision: &str) -> OnAnnouncement {
        let live = Arc::clone(self);
        let name = name.to_owned();
        let revision = revision.to_owned();
        Box::new(move |announcement| match announcement {
            Announcement::Offer(offer) => {
                let mut state = live.state.lock();
                state.offers.insert(name.clone(), (revision.clone(), offer));
                state.version += 1;
            }
            other => drop(live.announcements.send((name.clone(), other))),
        })
    }

    pub fn announcements(&self) -> broadcast::Receiver<(String, Announcement)> {
        self.announcements.subscribe()
    }

    pub fn version(&self) -> u64 {
        self.state.lock().version
    }

    pub fn offer(&self, name: &str, revision: &str) -> Option<Arc<Offer>> {
        self.state.lock().offers.get(name).filter(|(own, _)| own == revision).map(|(_, offer)| Arc::clone(offer))
    }

    pub fn subscribe(&self, subscription: Subscription) -> Arc<Subscription> {
        let mut state = self.state.lock();
        let subscription = Arc::new(subscription);
        state.subscriptions.retain(|other| other.strong_count() > 0);
        state.subscriptions.push(Arc::downgrade(&subscription));
        subscription
    }

    /// The URIs of `name` that any client has subscribed to.
    pub fn subscribed(&self, name: &str) -> Vec<String> {
        let state = self.state.lock();
        let all = state.subscriptions.iter().filter_map(Weak::upgrade);
        all.filter(|subscription| subscription.name == name).map(|subscription| subscription.uri.clone()).collect()
    }

    /// `listener` hears the stderr of the containers in `slot` for as long as it lives.
    pub fn listen(&self, slot: &str, listener: &OnStderr) {
        let echoes = &mut self.state.lock().echoes;
        echoes.retain(|(_, other)| other.strong_count() > 0);
        echoes.push((slot.into(), Arc::downgrade(listener)));
    }

    pub fn echo(self: &Arc<Self>, slot: &str) -> OnStderr {
        let live = Arc::clone(self);
        let slot = slot.to_owned();
        Arc::new(move |lines| {
            let echoes = live.state.lock().echoes.clone();
            let listeners =
                echoes.iter().filter(|(own, _)| *own == slot).filter_map(|(_, listener)| listener.upgrade());
            listeners.for_each(|listener| listener(lines));
        })
    }

    pub fn set_aside(&self, name: &str) -> SetAsideNotices {
        self.state.lock().set_aside.entry(name.into()).or_default().clone()
    }

    pub fn note_question(&self, name: &str) {
        self.state.lock().last_questions.insert(name.into(), Instant::now());
    }

    /// Whether a client follows one of its resources, or may still answer a question of it.
    pub fn is_awaited(&self, name: &str) -> bool {
        let has_asked =
            self.state.lock().last_questions.get(name).is_some_and(|asked| asked.elapsed() < ANSWER_TIMEOUT);
        has_asked || !self.subscribed(name).is_empty()
    }
}
