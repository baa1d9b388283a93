//! Warm containers: started at the first call, stopped when idle, replaced when they die, and capped in number.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::error::{Kind, Result};

/// How often a call that waits for a permit looks for a container that has become idle.
const PERMIT_RETRY: Duration = Duration::from_millis(50);

/// What the pool needs of a running tool.
pub trait Container: Send + Sync + 'static {
    fn is_open(&self) -> bool;
    fn is_stateful(&self) -> bool;
    fn stop(&self) -> impl Future<Output = ()> + Send;
}

pub struct Pool<C: Container> {
    /// By tool. A slot stays locked while its container starts.
    slots: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Slot<C>>>>>,
    /// One for each container that may run. It is given back only once the container has ended.
    permits: Arc<Semaphore>,
    capacity: usize,
    stopping: TaskTracker,
}

struct Slot<C: Container> {
    running: Option<Arc<Running<C>>>,
    /// Whether a stateful container has run here, so that a new one means lost state.
    had_state: bool,
}

/// It stops once the pool and every lease have dropped it.
struct Running<C: Container> {
    container: Arc<C>,
    permit: Option<OwnedSemaphorePermit>,
    /// Stands for all that it was started with. A call that wants another key gets another container.
    key: String,
    last_used: Mutex<Instant>,
    stopping: TaskTracker,
}

/// A container for the length of one call.
pub struct Lease<C: Container> {
    running: Arc<Running<C>>,
    /// Whether it has just replaced a stateful one.
    pub lost_state: bool,
}

impl<C: Container> Pool<C> {
    pub fn new(capacity: usize) -> Self {
        let permits = Arc::new(Semaphore::new(capacity));
        Self { slots: Mutex::default(), permits, capacity, stopping: TaskTracker::new() }
    }

    /// The container of `name`, if it has the `wanted` key. Otherwise `prepare` gives the current key and a way to start one.
    pub async fn get<Start: Future<Output = Result<C>>>(
        &self,
        name: &str,
        wanted: Option<&str>,
        cancel: &CancellationToken,
        prepare: impl Future<Output = Result<(String, Start)>>,
    ) -> Result<Lease<C>> {
        let slot = self.slot(name);
        let mut slot = slot.lock().await;
        if let Some(lease) = wanted.and_then(|key| slot.lease(key)) {
            return Ok(lease);
        }
        let (key, start) = prepare.await?;
        // The caller's key may be older than what an earlier call has just started.
        if let Some(lease) = slot.lease(&key) {
            return Ok(lease);
        }
        slot.running = None;

        let permit = Some(self.permit(cancel).await?);
        let (container, last_used) = (Arc::new(start.await?), Mutex::new(Instant::now()));
        let lost_state = std::mem::replace(&mut slot.had_state, container.is_stateful());
        let running = Arc::new(Running { container, permit, key, last_used, stopping: self.stopping.clone() });
        slot.running = Some(Arc::clone(&running));
        Ok(Lease { running, lost_state })
    }

    /// Stops what has died, what has been `idle` too long, and what `is_wanted` no longer accepts by its name and key.
    pub fn retire(&self, idle: Duration, is_wanted: impl Fn(&str, &str) -> bool) {
        self.each_slot(|name, slot| {
            slot.running.take_if(|running| {
                !is_wanted(name, &running.key)
                    || !running.container.is_open()
                    || idle_for(running).is_some_and(|time| time > idle)
            });
        });
    }

    /// Stops every container, even in a call, and waits until they are gone.
    pub async fn drain(&self) {
        self.permits.close();
        let mut all = Vec::new();
        self.each_slot(|_, slot| all.extend(slot.running.take()));
        futures::future::join_all(all.iter().map(|running| running.container.stop())).await;
        self.stopping.close();
        self.stopping.wait().await;
    }

    pub fn is_running(&self, wanted: &str) -> bool {
        let mut found = false;
        self.each_slot(|name, slot| found |= name == wanted && slot.running.is_some());
        found
    }

    /// Takes a free permit, or else that of the container which has been idle longest, or else waits.
    async fn permit(&self, cancel: &CancellationToken) -> Result<OwnedSemaphorePermit> {
        loop {
            if self.permits.available_permits() == 0 && self.stopping.is_empty() {
                self.stop_longest_idle()?;
            }
            let gave_up = || Kind::Unexpected.error("the call ended before its tool started");
            tokio::select! {
                biased;
                () = cancel.cancelled() => return Err(gave_up()),
                permit = Arc::clone(&self.permits).acquire_owned() => return permit.map_err(|cause| gave_up().caused_by(cause)),
                () = tokio::time::sleep(PERMIT_RETRY) => {}
            }
        }
    }

    fn stop_longest_idle(&self) -> Result<()> {
        let (mut longest, mut stateful) = (None, 0);
        self.each_slot(|name, slot| {
            stateful += usize::from(slot.running.as_ref().is_some_and(|running| running.container.is_stateful()));
            longest = longest.take().max(slot.running.as_ref().and_then(idle_for).map(|time| (time, name.to_owned())));
        });
        if stateful == self.capacity {
            return Err(Kind::Usage
                .error(format!("all {stateful} containers that may run at once hold state, so none can be stopped"))
                .hint("the user can raise `smith serve --max-running`"));
        }
        self.each_slot(|name, slot| {
            slot.running.take_if(|_| longest.as_ref().is_some_and(|(_, longest)| longest == name));
        });
        Ok(())
    }

    fn slot(&self, name: &str) -> Arc<tokio::sync::Mutex<Slot<C>>> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(
            slots.entry(name.into()).or_insert_with(|| Arc::new(Slot { running: None, had_state: false }.into())),
        )
    }

    /// Passes over a slot whose container is starting.
    fn each_slot(&self, mut visit: impl FnMut(&str, &mut Slot<C>)) {
        for (name, slot) in self.slots.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            if let Ok(mut slot) = slot.try_lock() {
                visit(name, &mut slot);
            }
        }
    }
}

impl<C: Container> Slot<C> {
    fn lease(&self, key: &str) -> Option<Lease<C>> {
        let running = self.running.clone().filter(|running| running.key == key && running.container.is_open())?;
        Some(Lease { running, lost_state: false })
    }
}

/// `None` if it must not be stopped: it is in a call, or holds state.
fn idle_for<C: Container>(running: &Arc<Running<C>>) -> Option<Duration> {
    (Arc::strong_count(running) == 1 && !running.container.is_stateful())
        .then(|| running.last_used.lock().unwrap_or_else(PoisonError::into_inner).elapsed())
}

impl<C: Container> Deref for Lease<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.running.container
    }
}

impl<C: Container> Drop for Lease<C> {
    fn drop(&mut self) {
        *self.running.last_used.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }
}

impl<C: Container> Drop for Running<C> {
    fn drop(&mut self) {
        // Without a runtime smith is exiting, and the container ends with its stdin.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (container, permit) = (Arc::clone(&self.container), self.permit.take());
            let stop = async move {
                container.stop().await;
                drop(permit);
            };
            self.stopping.spawn_on(stop, &runtime);
        }
    }
}
