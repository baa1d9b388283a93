//! One client of the gateway: what it has asked to hear of, and the notifications that it gets.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::{Mutex, MutexGuard};
use rmcp::model::{
    CustomNotification, PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, ToolListChangedNotification,
};
use serde_json::Value;
use tokio::sync::{broadcast, watch};

use super::{Gateway, snapshot::ListVersions};
use crate::{
    runner::Subscription,
    session::{Announcement, CallControl},
};

/// From the least severe.
const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// Who makes a request.
#[derive(Clone)]
pub struct Asker {
    /// A name for the journal.
    pub client: String,
    pub control: CallControl,
}

pub struct Client {
    pub id: u64,
    interests: Mutex<Interests>,
}

#[derive(Default)]
pub struct Interests {
    pub log_level: Option<Value>,
    /// By the address that the client used.
    pub subscriptions: HashMap<String, Arc<Subscription>>,
}

/// The notifications for one client, from when this is made.
pub struct Notifications {
    client: Arc<Client>,
    told: ListVersions,
    lists: watch::Receiver<ListVersions>,
    announcements: broadcast::Receiver<(String, Announcement)>,
}

impl Client {
    pub fn new() -> Arc<Self> {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { id: LAST_ID.fetch_add(1, Ordering::Relaxed), interests: Mutex::default() })
    }

    pub fn interests(&self) -> MutexGuard<'_, Interests> {
        self.interests.lock()
    }

    pub fn notifications(self: &Arc<Self>, gateway: &Gateway) -> Notifications {
        let lists = gateway.lists.subscribe();
        let announcements = gateway.runner.live.announcements();
        let told = *lists.borrow();
        Notifications { client: Arc::clone(self), told, lists, announcements }
    }

    fn of_interest(&self, name: &str, announcement: Announcement) -> Vec<ServerNotification> {
        let interests = self.interests();
        let severity = |level: &Value| LOG_LEVELS.iter().position(|known| level == known);
        match announcement {
            Announcement::ResourceUpdated(uri) => {
                // An update may be of a part of the resource that was subscribed to.
                let matching = interests.subscriptions.iter().filter(|(_, subscription)| subscription.name == name);
                let addresses = matching.filter_map(|(address, subscription)| {
                    let part = uri.strip_prefix(&subscription.uri)?;
                    (part.is_empty() || part.starts_with('/') || address.ends_with('/'))
                        .then(|| format!("{address}{part}"))
                });
                let update = |address| ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(address));
                addresses.map(|address| update(address).into()).collect()
            }
            Announcement::Log(mut log)
                if severity(&log["level"]) >= interests.log_level.as_ref().and_then(severity) =>
            {
                log["logger"] = log["logger"].as_str().map_or(name.into(), |logger| format!("{name}/{logger}")).into();
                vec![CustomNotification::new("notifications/message", Some(log)).into()]
            }
            _ => Vec::new(),
        }
    }
}

impl Notifications {
    /// Waits until something has happened, which need not concern this client.
    pub async fn next(&mut self) -> Vec<ServerNotification> {
        tokio::select! {
            Ok(()) = self.lists.changed() => {
                let now = *self.lists.borrow();
                let told = std::mem::replace(&mut self.told, now);
                let all: [ServerNotification; 3] = [
                    ToolListChangedNotification::default().into(),
                    PromptListChangedNotification::default().into(),
                    ResourceListChangedNotification::default().into(),
                ];
                all.into_iter().zip(0..).filter(|&(_, list)| now[list] != told[list]).map(|(one, _)| one).collect()
            }
            heard = self.announcements.recv() => match heard {
                Ok((name, announcement)) => self.client.of_interest(&name, announcement),
                Err(broadcast::error::RecvError::Lagged(_)) => Vec::new(),
                Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
            },
        }
    }
}
