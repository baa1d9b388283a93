use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Kind, Result},
    runner::{
        pool::{Lease, Pool},
        state_users::ClientKey,
    },
    session::Container,
};

/// A name that begins with `state` stands for a stateful tool.
struct Fake {
    name: &'static str,
    is_open: AtomicBool,
    log: Arc<Mutex<Vec<String>>>,
}

impl Container for Fake {
    fn is_calling_others(&self) -> bool {
        self.name.starts_with("calling")
    }

    fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    async fn catch_up(&self) {}

    fn is_stateful(&self) -> bool {
        self.name.starts_with("state")
    }

    fn remembers(&self) -> bool {
        self.is_stateful()
    }

    fn restarts(&self) -> u64 {
        0
    }

    async fn stop(&self) {
        self.log.lock().unwrap().push(format!("stop {}", self.name));
    }
}

struct Harness {
    pool: Pool<Fake>,
    log: Arc<Mutex<Vec<String>>>,
    cancel: CancellationToken,
}

impl Harness {
    fn new(capacity: usize) -> Self {
        Self { pool: Pool::new(capacity), log: Arc::default(), cancel: CancellationToken::new() }
    }

    async fn get(&self, name: &'static str, key: &str) -> Result<Lease<Fake>> {
        let start = async {
            tokio::task::yield_now().await;
            self.log.lock().unwrap().push(format!("start {name}"));
            Ok(Fake { name, is_open: true.into(), log: Arc::clone(&self.log) })
        };
        self.pool.get(name, Some(key), &self.cancel, async { Ok((key.to_owned(), start)) }).await
    }

    /// What has happened since it was last asked.
    async fn events(&self) -> Vec<String> {
        tokio::task::yield_now().await;
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

#[tokio::test]
async fn calls_share_a_container_until_it_dies_or_its_key_changes() {
    let harness = Harness::new(1);
    let (first, second) = tokio::join!(harness.get("a", "1"), harness.get("a", "1"));
    assert_eq!(harness.events().await, ["start a"]);
    drop(second);

    first.unwrap().is_open.store(false, Ordering::Relaxed);
    harness.get("a", "1").await.unwrap();
    assert_eq!(harness.events().await, ["stop a", "start a"]);
    assert_eq!(harness.get("a", "2").await.unwrap().take_lost_state(&ClientKey::Session(1)), None);
    assert_eq!(harness.events().await, ["stop a", "start a"]);
}

#[tokio::test]
async fn a_replaced_stateful_container_is_reported_once_to_each_client() {
    let (harness, mut lost) = (Harness::new(1), Vec::new());
    for (key, client) in [("1", 1), ("1", 2), ("2", 1), ("2", 1), ("2", 2), ("2", 3)] {
        let (lease, client) = (harness.get("state", key).await.unwrap(), ClientKey::Session(client));
        lease.add_user(&client);
        lost.push(lease.take_lost_state(&client).is_some());
    }
    assert_eq!(lost, [false, false, true, false, true, false]);
}

#[tokio::test]
async fn the_container_that_is_idle_longest_makes_room_and_a_stateful_one_never_does() {
    let harness = Harness::new(3);
    for name in ["state-1", "a", "b", "a"] {
        harness.get(name, "").await.unwrap();
    }
    harness.events().await;
    for name in ["state-2", "state-3"] {
        harness.get(name, "").await.unwrap();
    }
    assert_eq!(harness.events().await, ["stop b", "start state-2", "stop a", "start state-3"]);
    assert_eq!(harness.get("a", "").await.err().map(|error| error.kind), Some(Kind::Usage));
}

#[tokio::test]
async fn a_call_waits_for_a_busy_container_and_can_be_cancelled() {
    let harness = Harness::new(1);
    let busy = harness.get("a", "").await.unwrap();
    let mut waiting = Box::pin(harness.get("b", ""));
    assert!((&mut waiting).now_or_never().is_none());
    assert_eq!(harness.events().await, ["start a"]);
    drop(busy);
    let _busy = waiting.await.unwrap();
    assert_eq!(harness.events().await, ["stop a", "start b"]);

    harness.cancel.cancel();
    assert!(harness.get("c", "").await.is_err());
    assert!(harness.events().await.is_empty());
}

#[tokio::test]
async fn retiring_spares_state_and_lets_a_call_finish() {
    let harness = Harness::new(4);
    for name in ["idle", "state"] {
        harness.get(name, "").await.unwrap();
    }
    let (_busy, unwanted) = (harness.get("busy", "").await, harness.get("unwanted", "").await);
    harness.events().await;

    harness.pool.retire(|_| Duration::ZERO, |name, _| name != "unwanted");
    assert_eq!(harness.events().await, ["stop idle"]);
    drop(unwanted);
    assert_eq!(harness.events().await, ["stop unwanted"]);
    assert!(harness.pool.is_running("busy") && harness.pool.is_running("state"));
}

#[tokio::test]
async fn a_call_is_refused_if_every_container_waits_for_another() {
    let harness = Harness::new(2);
    let _callers = (harness.get("calling-a", "1").await.unwrap(), harness.get("calling-b", "1").await.unwrap());
    // It has a new revision, and ends only after its call.
    harness.pool.retire(|_| Duration::MAX, |name, _| name != "calling-b");
    let refusal = harness.get("c", "1").await.err().unwrap();
    assert!(refusal.message.contains("wait for other tools"), "{refusal}");
}

#[tokio::test]
async fn a_caller_whose_secret_keeps_changing_does_not_pile_up_stateful_containers() {
    let harness = Harness::new(16);
    for number in 0..9 {
        harness.get(format!("state@{number}").leak(), "1").await.unwrap();
    }
    let stops = harness.events().await.into_iter().filter(|event| event.starts_with("stop"));
    assert_eq!(stops.collect::<Vec<_>>(), ["stop state@0"]);
}
