//! Shells that differ in a tool's secrets must not share its container, so each such environment gets a gateway of its own.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::newer::NewerNotices;
use crate::{
    context::Context,
    error::Result,
    gateway::{Gateway, Policy},
    sandbox::Profile,
};

/// A caller whose token changes with every call must not pile up containers.
const MAX_GATEWAYS: usize = 8;

pub struct Gateways {
    pub(super) cx: Context,
    idle: Duration,
    /// Oldest first, so that a caller comes to the same one each time. Each with its last use.
    started: Mutex<Vec<(Arc<Gateway>, Instant)>>,
    pub(super) newer: Arc<NewerNotices>,
}

impl Gateways {
    pub fn new(cx: Context, idle: Duration) -> Arc<Self> {
        Arc::new(Self { cx, idle, started: Mutex::default(), newer: Arc::default() })
    }

    pub async fn shut_down(&self) {
        let started = std::mem::take(&mut *self.started());
        futures::future::join_all(started.iter().map(|(gateway, _)| gateway.shut_down())).await;
    }

    /// What a command with these variables works with. Its settings are this process's, or it would not have come here.
    pub(super) fn context_of(&self, variables: BTreeMap<String, String>) -> Context {
        let Context { host, project, dispatch, .. } = &self.cx;
        Context::new(host.with_variables(variables), project.clone(), Arc::clone(dispatch))
    }

    /// A gateway that runs `tool` just as `caller` itself would.
    pub(super) fn serving(&self, caller: &Context, tool: &Profile) -> Result<Arc<Gateway>> {
        let mut started = self.started();
        if let Some((gateway, used)) = started.iter_mut().find(|(gateway, _)| agree(caller, &gateway.cx, tool)) {
            *used = Instant::now();
            return Ok(Arc::clone(gateway));
        }
        if started.len() == MAX_GATEWAYS {
            let longest_unused = started.iter().map(|&(_, used)| used).min();
            started.retain(|&(_, used)| Some(used) != longest_unused);
        }
        let cx = Context::new(caller.host.clone(), caller.project.clone(), Arc::clone(&caller.dispatch));
        let gateway = Gateway::start(cx, Policy { idle: self.idle, ..Policy::default() })?;
        started.push((Arc::clone(&gateway), Instant::now()));
        Ok(gateway)
    }

    fn started(&self) -> MutexGuard<'_, Vec<(Arc<Gateway>, Instant)>> {
        self.started.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether `tool`, and every tool that it can call, takes the same from both environments.
pub(super) fn agree(one: &Context, other: &Context, tool: &Profile) -> bool {
    taken_from(one, tool) == taken_from(other, tool)
}

/// Beside the settings, that is the values of secrets and the paths of sockets.
fn taken_from(cx: &Context, tool: &Profile) -> Vec<Value> {
    let own = tool.access(&cx.host, &cx.project.root);
    let all = own.into_iter().chain(cx.callees(tool).into_iter().map(|callee| callee.access));
    all.map(|access| {
        let secrets: Vec<_> = access.secrets.iter().map(|name| cx.host.var(name)).collect();
        let sockets = access.sockets.iter().flat_map(|socket| &socket.source).map(|path| path.to_string_lossy());
        json!([secrets, sockets.collect::<Vec<_>>()])
    })
    .collect()
}
