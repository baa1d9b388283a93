//! Warm containers: started at the first call, stopped when idle, replaced when they die, and capped in number.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::state_users::{ClientKey, Generation, Loss, StateUsers};
use crate::{
    error::{Error, Kind, Result},
    session::Container,
};

/// How often a call that waits for a permit looks for a container that has become idle.
const PERMIT_RETRY: Duration = Duration::from_millis(50);
const STOPPED_POLL: Duration = Duration::from_millis(10);
/// A caller whose token changes with every call must not pile up containers.
const MAX_SLOTS_OF_A_TOOL: usize = 8;

/// Gives the tool of a slot. That is named after its tool, with `@` and a digest if it is only for some callers.
pub fn tool_of(slot: &str) -> &str {
    slot.split_once('@').map_or(slot, |(tool, _)| tool)
}

pub struct Pool<C: Container> {
    /// A slot stays locked while its container starts.
    slots: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Slot<C>>>>>,
    /// Also has those that have left their slot and are still in a call.
    containers: Mutex<Vec<Weak<C>>>,
    /// One for each container that may run. It is given back only once the container has ended.
    permits: Arc<Semaphore>,
    capacity: usize,
    stopping: TaskTracker,
}

struct Slot<C: Container> {
    running: Option<Arc<Running<C>>>,
    /// How many containers have started here.
    started: u64,
    users: Arc<Mutex<StateUsers>>,
}

/// It stops once the pool and every lease have dropped it.
struct Running<C: Container> {
    container: Arc<C>,
    permit: Option<OwnedSemaphorePermit>,
    /// Stands for all that it was started with. A call that wants another key gets another container.
    key: String,
    /// Its place among the containers of its slot, from 1.
    number: u64,
    users: Arc<Mutex<StateUsers>>,
    last_used: Mutex<Instant>,
    stopping: TaskTracker,
}

/// A container for the length of one call.
pub struct Lease<C: Container> {
    running: Arc<Running<C>>,
}

impl<C: Container> Pool<C> {
    pub fn new(capacity: usize) -> Self {
        let permits = Arc::new(Semaphore::new(capacity));
        Self { slots: Mutex::default(), containers: Mutex::default(), permits, capacity, stopping: TaskTracker::new() }
    }

    /// Gives the container in the slot `name`, if it has the `wanted` key.
    /// Otherwise `prepare` gives the current key and a way to start one.
    pub async fn get<E: From<Error>, Start: Future<Output = Result<C>>>(
        &self,
        name: &str,
        wanted: Option<&str>,
        cancel: &CancellationToken,
        prepare: impl Future<Output = Result<(String, Start), E>>,
    ) -> Result<Lease<C>, E> {
        let slot = self.slot(name);
        let mut slot = cancel.run_until_cancelled(slot.lock()).await.ok_or_else(gave_up)?;
        if let Some(key) = wanted
            && let Some(lease) = cancel.run_until_cancelled(slot.lease(key)).await.ok_or_else(gave_up)?
        {
            return Ok(lease);
        }
        // It may have to build the tool.
        let (key, start) = cancel.run_until_cancelled(Box::pin(prepare)).await.ok_or_else(gave_up)??;
        // The caller's key may be older than what an earlier call has just started.
        if let Some(lease) = slot.lease(&key).await {
            return Ok(lease);
        }
        slot.running = None;

        let permit = Some(self.permit(cancel).await?);
        let container = Arc::new(start.await?);
        self.track(&container);
        slot.started += 1;
        let running = Arc::new(Running {
            container,
            permit,
            key,
            number: slot.started,
            users: Arc::clone(&slot.users),
            last_used: Instant::now().into(),
            stopping: self.stopping.clone(),
        });
        slot.running = Some(Arc::clone(&running));
        Ok(Lease { running })
    }

    /// Stops what has died, what has been idle for longer than its limit, and what `is_wanted` no longer accepts by its name and key.
    pub fn retire(&self, idle_limit: impl Fn(&str) -> Duration, is_wanted: impl Fn(&str, &str) -> bool) {
        self.each_slot(|name, slot| {
            slot.running.take_if(|running| {
                !is_wanted(name, &running.key)
                    || !running.container.is_open()
                    || idle_since(running).is_some_and(|since| since.elapsed() > idle_limit(name))
            });
        });
    }

    /// Waits for the containers that are starting in the slots that `is_meant` picks.
    pub async fn until_started(&self, is_meant: impl Fn(&str) -> bool) {
        let slots = self.slots.lock().clone();
        for (_, slot) in slots.iter().filter(|(name, _)| is_meant(name)) {
            drop(slot.lock().await);
        }
    }

    /// Waits until the containers that have been stopped are gone.
    pub async fn until_stopped(&self) {
        while !self.stopping.is_empty() {
            tokio::time::sleep(STOPPED_POLL).await;
        }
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

    /// The container of `name`, if it has this `key`. None is started.
    pub async fn running(&self, name: &str, key: &str) -> Option<Lease<C>> {
        self.slot(name).lock().await.lease(key).await
    }

    pub fn has_slot(&self, name: &str) -> bool {
        self.slots.lock().contains_key(name)
    }

    pub fn is_drained(&self) -> bool {
        self.permits.is_closed()
    }

    /// Whether a container can start without another being stopped.
    pub fn has_room(&self) -> bool {
        self.permits.available_permits() > 0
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
            tokio::select! {
                biased;
                () = cancel.cancelled() => return Err(gave_up()),
                permit = Arc::clone(&self.permits).acquire_owned() => return permit.map_err(|cause| gave_up().caused_by(cause)),
                () = tokio::time::sleep(PERMIT_RETRY) => {}
            }
        }
    }

    fn stop_longest_idle(&self) -> Result<()> {
        let mut idle = Vec::new();
        let mut stateful = 0;
        let calling = self.count_calling();
        self.each_slot(|name, slot| {
            let container = slot.running.as_ref().map(|running| &running.container);
            stateful += usize::from(container.is_some_and(|one| one.is_stateful() && !one.is_calling_others()));
            idle.extend(slot.running.as_ref().and_then(idle_since).map(|since| (since, name.to_owned())));
        });
        if stateful + calling >= self.capacity {
            let why = if calling == 0 { "hold state" } else { "wait for other tools or hold state" };
            return Err(Kind::Usage
                .error(format!("all {} containers that may run at once {why}, so none can be stopped", self.capacity))
                .hint("the user can raise `smith serve --max-running`"));
        }
        let longest = idle.into_iter().min();
        self.each_slot(|name, slot| {
            slot.running.take_if(|_| longest.as_ref().is_some_and(|(_, longest)| longest == name));
        });
        Ok(())
    }

    fn track(&self, container: &Arc<C>) {
        let mut containers = self.containers.lock();
        containers.retain(|container| container.strong_count() > 0);
        containers.push(Arc::downgrade(container));
    }

    fn count_calling(&self) -> usize {
        let containers = self.containers.lock();
        containers.iter().filter_map(Weak::upgrade).filter(|container| container.is_calling_others()).count()
    }

    fn slot(&self, name: &str) -> Arc<tokio::sync::Mutex<Slot<C>>> {
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.get(name) {
            return Arc::clone(slot);
        }
        let of_same_tool: Vec<_> = slots.iter().filter(|(other, _)| tool_of(other) == tool_of(name)).collect();
        if of_same_tool.len() >= MAX_SLOTS_OF_A_TOOL {
            let unlocked = of_same_tool.into_iter().filter_map(|(other, slot)| Some((other, slot.try_lock().ok()?)));
            let oldest =
                unlocked.min_by_key(|(_, slot)| slot.running.as_ref().map(|running| *running.last_used.lock()));
            let oldest = oldest.map(|(other, _)| other.clone());
            oldest.inspect(|oldest| drop(slots.remove(oldest)));
        }
        let slot = Slot { running: None, started: 0, users: Arc::default() };
        Arc::clone(slots.entry(name.into()).or_insert(Arc::new(slot.into())))
    }

    /// Passes over a slot whose container is starting.
    fn each_slot(&self, mut visit: impl FnMut(&str, &mut Slot<C>)) {
        for (name, slot) in self.slots.lock().iter() {
            if let Ok(mut slot) = slot.try_lock() {
                visit(name, &mut slot);
            }
        }
    }
}

impl<C: Container> Slot<C> {
    async fn lease(&self, key: &str) -> Option<Lease<C>> {
        let running = self.running.clone().filter(|running| running.key == key)?;
        running.container.catch_up().await;
        running.container.is_open().then(|| Lease { running })
    }
}

fn gave_up() -> Error {
    Kind::Unexpected.error("the call ended before its tool started")
}

/// `None` if it must not be stopped: it is in a call, or holds state.
fn idle_since<C: Container>(running: &Arc<Running<C>>) -> Option<Instant> {
    (Arc::strong_count(running) == 1 && !running.container.is_stateful()).then(|| *running.last_used.lock())
}

impl<C: Container> Lease<C> {
    /// To be called before each call.
    pub fn add_user(&self, client: &ClientKey) {
        if self.remembers() {
            self.running.users.lock().add(client, self.generation());
        }
    }

    /// To be asked for each result that `client` will read. It tells once that state which the client had used is lost.
    pub fn take_lost_state(&self, client: &ClientKey) -> Option<Loss> {
        self.running.users.lock().take_loss(client, self.generation(), self.remembers())
    }

    fn generation(&self) -> Generation {
        Generation { container: self.running.number, restarts: self.restarts() }
    }
}

impl<C: Container> Deref for Lease<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.running.container
    }
}

impl<C: Container> Drop for Lease<C> {
    fn drop(&mut self) {
        *self.running.last_used.lock() = Instant::now();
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
