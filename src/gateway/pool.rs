//! Warm containers: started at the first call, stopped when idle, replaced when they die, and capped in number.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use rmcp::{
    ServiceError,
    model::{CallToolResult, JsonObject},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Gateway,
    roster::{Roster, revision},
};
use crate::{
    catalog::Happening,
    error::{Kind, Result},
    factory::{Order, Runnable},
    progress::Progress,
    sandbox::{Profile, create_missing},
    session::{OnStderr, Session, Watch},
};

/// A container whose stdin has closed exits at once. One that takes this long is killed.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);
/// How often a call that waits for a seat looks for a container that has become idle.
const SEAT_RETRY: Duration = Duration::from_millis(50);

pub struct Pool {
    slots: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Slot>>>>,
    /// One for each container that may run. It is given back only once the container has ended.
    seats: Arc<Semaphore>,
    capacity: usize,
    stopping: TaskTracker,
}

#[derive(Default)]
struct Slot {
    warm: Option<Arc<Warm>>,
    /// Whether a stateful container has run here, so that a new one means lost state.
    had_state: bool,
}

/// It stops when the pool and every call in flight have let go of it.
pub struct Warm {
    running: Option<(Session, OwnedSemaphorePermit)>,
    revision: String,
    profile: Profile,
    last_used: Mutex<Instant>,
    stopping: TaskTracker,
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self {
            slots: Mutex::default(),
            seats: Arc::new(Semaphore::new(capacity)),
            capacity,
            stopping: TaskTracker::new(),
        }
    }

    /// The container of `name`, and whether it replaces one whose state is lost.
    pub async fn get(
        &self,
        gateway: &Gateway,
        name: &str,
        wanted: Option<&str>,
        cancel: &CancellationToken,
    ) -> Result<(Arc<Warm>, bool)> {
        let slot =
            Arc::clone(self.slots.lock().unwrap_or_else(PoisonError::into_inner).entry(name.into()).or_default());
        let mut slot = slot.lock().await;
        let is_alive = |warm: &&Arc<Warm>| warm.session().is_open();
        if let Some(warm) = slot.warm.as_ref().filter(is_alive).filter(|warm| Some(warm.revision.as_str()) == wanted) {
            return Ok((Arc::clone(warm), false));
        }

        let Gateway { factory, policy, .. } = gateway;
        let Runnable { record, mut access } = factory.runnable(name, Order::default(), &Progress::silent()).await?;
        let revision = revision(&record, &access, factory);
        // The caller's roster may be older than what an earlier call has just started.
        if let Some(warm) = slot.warm.as_ref().filter(is_alive).filter(|warm| warm.revision == revision) {
            return Ok((Arc::clone(warm), false));
        }
        slot.warm = None;

        create_missing(&access.mounts, &factory.project.root);
        access.mounts.iter_mut().for_each(|mount| mount.write &= !policy.read_only);
        let launcher = factory.launcher().await?;
        let sandbox = launcher.granted(record.verified.image_id(), &record.profile, &access).await?;
        let seat = self.seat(cancel).await?;
        let (journal, owner) = (factory.project.journal(), name.to_owned());
        let on_stderr: OnStderr = Arc::new(move |line| journal.add(&owner, Happening::Stderr { text: line.into() }));
        let (session, _) = tokio::join!(Session::open(&launcher, sandbox, Some(on_stderr)), launcher.engine.sweep());

        let warm = Arc::new(Warm {
            running: Some((session?, seat)),
            revision,
            profile: record.profile.clone(),
            last_used: Mutex::new(Instant::now()),
            stopping: self.stopping.clone(),
        });
        slot.warm = Some(Arc::clone(&warm));
        Ok((warm, std::mem::replace(&mut slot.had_state, record.profile.stateful)))
    }

    /// Stops what has died, been replaced, lost its grant, or been idle too long.
    pub fn retire(&self, roster: &Roster, idle: Duration) {
        self.each_slot(|name, slot| {
            slot.warm.take_if(|warm| {
                let is_wanted =
                    roster.server(name).is_some_and(|server| server.revision.as_ref() == Some(&warm.revision));
                !is_wanted || !warm.session().is_open() || idle_for(warm).is_some_and(|time| time > idle)
            });
        });
    }

    pub async fn drain(&self) {
        self.seats.close();
        let mut running = Vec::new();
        self.each_slot(|_, slot| running.extend(slot.warm.take()));
        futures::future::join_all(running.iter().map(|warm| warm.session().process.finish(EXIT_PATIENCE))).await;
        self.stopping.close();
        self.stopping.wait().await;
    }

    pub fn is_running(&self, wanted: &str) -> bool {
        let mut found = false;
        self.each_slot(|name, slot| found |= name == wanted && slot.warm.is_some());
        found
    }

    /// Takes a free seat, or else that of the container which has been idle longest, or else waits.
    async fn seat(&self, cancel: &CancellationToken) -> Result<OwnedSemaphorePermit> {
        loop {
            if self.seats.available_permits() == 0 && self.stopping.is_empty() {
                let (mut oldest, mut stateful) = (None, 0);
                self.each_slot(|name, slot| {
                    stateful += usize::from(slot.warm.as_ref().is_some_and(|warm| warm.profile.stateful));
                    oldest =
                        oldest.take().max(slot.warm.as_ref().and_then(idle_for).map(|time| (time, name.to_owned())));
                });
                if stateful == self.capacity {
                    let error = Kind::Usage.error(format!(
                        "all {stateful} containers that may run at once hold state, so none can be stopped"
                    ));
                    return Err(error.hint("the user can raise `smith serve --max-running`"));
                }
                self.each_slot(|name, slot| {
                    drop(slot.warm.take_if(|_| oldest.as_ref().is_some_and(|(_, oldest)| oldest == name)))
                });
            }
            let gave_up = || Kind::Unexpected.error("the call ended before its tool started");
            tokio::select! {
                biased;
                () = cancel.cancelled() => return Err(gave_up()),
                seat = Arc::clone(&self.seats).acquire_owned() => return seat.map_err(|_| gave_up()),
                () = tokio::time::sleep(SEAT_RETRY) => {}
            }
        }
    }

    /// A slot that is locked is starting its container, and is passed over.
    fn each_slot(&self, mut visit: impl FnMut(&str, &mut Slot)) {
        for (name, slot) in self.slots.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            if let Ok(mut slot) = slot.try_lock() {
                visit(name, &mut slot);
            }
        }
    }
}

/// `None` if it must not be stopped: it is in a call, or holds state.
fn idle_for(warm: &Arc<Warm>) -> Option<Duration> {
    (Arc::strong_count(warm) == 1 && !warm.profile.stateful)
        .then(|| warm.last_used.lock().unwrap_or_else(PoisonError::into_inner).elapsed())
}

impl Warm {
    pub fn session(&self) -> &Session {
        &self.running.as_ref().expect("it is taken only by drop").0
    }

    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: JsonObject,
        watch: &Watch,
    ) -> Result<CallToolResult, ServiceError> {
        // The pool and this call hold it, and so does every other call in flight.
        let timeout = Some(self.profile.patience(Arc::strong_count(self).saturating_sub(2) as u32));
        let result = self.session().call(tool, arguments, &Watch { timeout, ..watch.clone() }).await;
        if self.profile.supervised && matches!(result, Err(ServiceError::Timeout { .. })) {
            self.session().process.kill().await;
        }
        *self.last_used.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        result
    }
}

impl Drop for Warm {
    fn drop(&mut self) {
        // Without a runtime smith is exiting, and the container ends with its stdin.
        if let (Some((session, seat)), Ok(runtime)) = (self.running.take(), tokio::runtime::Handle::try_current()) {
            let stop = async move {
                session.process.finish(EXIT_PATIENCE).await;
                drop(seat);
            };
            self.stopping.spawn_on(stop, &runtime);
        }
    }
}
