//! When a container has nothing to do. Nothing here does I/O.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use serde_json::Value;
use tokio::time::Instant;

use crate::protocol::Envelope;

/// A request that comes this soon after a reply continues a series.
const SERIES_GAP: Duration = Duration::from_millis(50);
/// To pause and resume takes far longer than a quick call, so a series this long is paused only at its end.
const SERIES_LENGTH: usize = 10;
/// The supervisor stops a cancelled job, or restarts a stuck server, within this time.
const SETTLING_TIME: Duration = Duration::from_secs(3);

/// What a line to the container means for its schedule.
#[derive(Debug, PartialEq)]
pub enum Sent {
    Request(Value, Purpose),
    Cancellation(Value),
    /// A line that the server will refuse, or a request with no ID.
    Malformed,
    Subscription {
        id: Value,
        uri: Value,
        is_wanted: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// Another request follows at once.
    Handshake,
    Work,
}

pub struct Schedule {
    /// Whether a client that has its reply must find the container paused.
    is_strict: bool,
    unanswered: HashMap<Value, Purpose>,
    /// A server must run to notice that one of these resources has changed.
    subscribed: HashSet<Value>,
    series_length: usize,
    last_reply: Option<Instant>,
    idle_at: Instant,
    /// When the last cancelled job will have been stopped.
    settled_at: Instant,
}

impl Sent {
    /// Gives nothing for a line that can wait until the next request.
    pub fn of(line: &[u8]) -> Option<Self> {
        let Some(envelope) = Envelope::of(line) else { return Some(Self::Malformed) };
        let is_request = envelope.is_request();
        let parameter =
            |name| serde_json::from_slice(line).map_or(Value::Null, |all: Value| all["params"][name].clone());
        Some(match (envelope.method?.as_str(), envelope.id) {
            ("notifications/cancelled", _) => Self::Cancellation(parameter("requestId")),
            ("initialize", Some(id)) => Self::Request(id, Purpose::Handshake),
            (method @ ("resources/subscribe" | "resources/unsubscribe"), Some(id)) => {
                Self::Subscription { id, uri: parameter("uri"), is_wanted: method == "resources/subscribe" }
            }
            (_, Some(id)) => Self::Request(id, Purpose::Work),
            (_, None) if is_request => Self::Malformed,
            (_, None) => return None,
        })
    }
}

impl Schedule {
    pub fn new(is_strict: bool, now: Instant) -> Self {
        Self {
            is_strict,
            unanswered: HashMap::new(),
            subscribed: HashSet::new(),
            series_length: 0,
            last_reply: None,
            idle_at: now + SERIES_GAP,
            settled_at: now,
        }
    }

    /// Tells whether the container must run for it.
    pub fn send(&mut self, sent: Sent, now: Instant) -> bool {
        match sent {
            Sent::Request(id, purpose) => {
                let continues = self.last_reply.is_some_and(|last| now < last + SERIES_GAP);
                self.series_length = if continues { self.series_length + 1 } else { 0 };
                self.unanswered.insert(id, purpose);
            }
            Sent::Cancellation(id) if self.unanswered.remove(&id).is_none() => return false,
            Sent::Cancellation(_) | Sent::Malformed => self.settled_at = now + SETTLING_TIME,
            Sent::Subscription { id, uri, is_wanted } => {
                self.subscribed.retain(|other| *other != uri);
                self.subscribed.extend(is_wanted.then_some(uri));
                self.unanswered.insert(id, Purpose::Work);
            }
        }
        true
    }

    pub fn answer(&mut self, id: &Value, now: Instant) {
        let Some(purpose) = self.unanswered.remove(id) else { return };
        let expects_more = purpose == Purpose::Handshake || self.series_length >= SERIES_LENGTH;
        self.idle_at = if self.is_strict && !expects_more { now } else { now + SERIES_GAP };
    }

    /// The time that a pause takes is no gap in a series.
    pub fn note_delivery(&mut self, now: Instant) {
        self.last_reply = Some(now);
    }

    /// Gives nothing while the container is needed.
    pub fn pause_at(&self) -> Option<Instant> {
        (self.unanswered.is_empty() && self.subscribed.is_empty()).then_some(self.idle_at.max(self.settled_at))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Plays messages that are `gap` milliseconds apart, and gives how long after the last one the container pauses.
    fn delay_after(is_strict: bool, gap: u64, messages: &[Value]) -> Option<Duration> {
        let mut now = Instant::now();
        let mut schedule = Schedule::new(is_strict, now);
        for message in messages {
            now += Duration::from_millis(gap);
            if message.get("result").is_some() {
                schedule.answer(&message["id"], now);
                schedule.note_delivery(now);
            } else if let Some(sent) = Sent::of(message.to_string().as_bytes()) {
                schedule.send(sent, now);
            }
        }
        schedule.pause_at().map(|time| time - now)
    }

    fn exchange(id: usize, method: &str) -> [Value; 2] {
        [json!({ "id": id, "method": method, "params": { "uri": "file:///a" } }), json!({ "id": id, "result": {} })]
    }

    #[test]
    fn a_container_pauses_only_when_no_client_waits_for_it() {
        let [first, first_reply] = exchange(1, "tools/call");
        let [second, second_reply] = exchange(2, "tools/call");
        let cancel_first = json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } });
        let notified = json!({ "method": "notifications/roots/list_changed" });
        let subscription = exchange(3, "resources/subscribe");
        for (messages, delay) in [
            (vec![first.clone(), first_reply.clone(), notified], Some(Duration::ZERO)),
            (vec![first.clone(), second.clone(), first_reply], None),
            (vec![first, cancel_first, second, second_reply], Some(SETTLING_TIME)),
            (vec![json!({ "method": "tools/call" })], Some(SETTLING_TIME)),
            (exchange(0, "initialize").into(), Some(SERIES_GAP)),
            ([exchange(0, "initialize"), exchange(1, "tools/call")].concat(), Some(Duration::ZERO)),
            (Vec::new(), Some(SERIES_GAP)),
            (subscription.to_vec(), None),
            ([subscription, exchange(4, "resources/unsubscribe")].concat(), Some(Duration::ZERO)),
        ] {
            assert_eq!(delay_after(true, 0, &messages), delay, "{messages:?}");
        }
    }

    #[test]
    fn only_a_long_and_quick_series_delays_a_strict_pause() {
        let calls = |count| Vec::from_iter((0..count).flat_map(|id| exchange(id, "tools/call")));
        assert_eq!(delay_after(true, 1, &calls(SERIES_LENGTH)), Some(Duration::ZERO));
        assert_eq!(delay_after(true, 1, &calls(SERIES_LENGTH + 1)), Some(SERIES_GAP));
        assert_eq!(delay_after(true, 60, &calls(SERIES_LENGTH + 1)), Some(Duration::ZERO));
        assert_eq!(delay_after(false, 1, &calls(1)), Some(SERIES_GAP));
    }
}
