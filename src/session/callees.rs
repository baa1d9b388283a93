//! A handler's calls to other tools. Its container asks, and smith decides.
//!
//! Several calls may share a container, so smith numbers each, and the container says which of them asks.
//! It can name only a call that is in it now, and so cannot shorten a chain.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::JsonObject;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{AnsweredCall, Chain, Returned, Tape, input::Input};
use crate::{
    error::{Kind, Result},
    notice::Notice,
    outcome::Outcome,
    protocol::ToSupervisor,
    restriction::Confirmer,
    sandbox::{Access, Profile},
    spec::ToolName,
    stderr::Stderr,
    store::Journal,
    text,
};

/// Bounds what one container can start. A supervisor asks for 8 at a time for each of at most 64 calls.
const MAX_OPEN_CALLS: usize = 1024;
const MAX_NOTICES: usize = 10;

/// Makes a call: the runner does, or a test's fixtures.
pub type Dispatch = Arc<dyn Fn(NestedCall) -> BoxFuture<'static, Result<Outcome>> + Send + Sync>;

pub struct NestedCall {
    pub tool: ToolName,
    pub arguments: JsonObject,
    pub chain: Chain,
    pub cancel: CancellationToken,
    pub confirmer: Confirmer,
}

pub struct Callees {
    caller: String,
    /// `None` if it may name any tool.
    allowed: Option<Vec<ToolName>>,
    /// `None` if it needs no grant of its own.
    granted: Option<Arc<Access>>,
    dispatch: Dispatch,
    /// For the calls that are refused here. The runner writes it for the rest.
    journal: Option<Journal>,
    /// The calls that are in the container, by their numbers. `None` stands for all calls that smith does not number.
    parents: Mutex<HashMap<Option<u64>, Parent>>,
    last_parent: AtomicU64,
    /// The calls that it has asked for, by its own IDs.
    open: Mutex<HashMap<u64, CancellationToken>>,
}

#[derive(Clone)]
struct Parent {
    chain: Chain,
    ended: CancellationToken,
    confirmer: Confirmer,
    /// Those of the calls that it has made. Its own result may rest on a value that was redacted, or on lost state.
    notices: Arc<Mutex<BTreeSet<Notice>>>,
}

/// A call that may ask for others. They are cancelled when it is dropped.
pub struct ParentCall<'a> {
    callees: &'a Callees,
    pub number: u64,
}

#[derive(Deserialize)]
struct Request {
    name: ToolName,
    arguments: JsonObject,
}

impl Callees {
    /// `None` for a tool that names no others.
    pub fn of(profile: &Profile, granted: &Access, dispatch: &Dispatch, journal: Option<Journal>) -> Option<Self> {
        let granted = Some(granted.clone().into());
        (!profile.permissions.tools.is_empty())
            .then(|| Self { granted, ..Self::as_its_caller(profile, dispatch, journal) })
    }

    /// For code that can do nothing itself, and so may call whatever its caller could.
    pub fn as_its_caller(profile: &Profile, dispatch: &Dispatch, journal: Option<Journal>) -> Self {
        Self {
            caller: profile.name.clone(),
            allowed: Some(profile.permissions.tools.to_vec()).filter(|named| !named.is_empty()),
            granted: None,
            dispatch: Arc::clone(dispatch),
            journal,
            parents: Mutex::default(),
            last_parent: AtomicU64::new(0),
            open: Mutex::default(),
        }
    }

    /// For a container whose calls all come straight from `client`.
    pub fn called_by(self, client: &str, confirmer: &Confirmer) -> Self {
        self.add_parent(None, &Chain::from_client(client), confirmer);
        self
    }

    /// `chain` has led to the call that begins.
    pub(super) fn begin(&self, chain: &Chain, confirmer: &Confirmer) -> ParentCall<'_> {
        let number = self.last_parent.fetch_add(1, Ordering::Relaxed);
        self.add_parent(Some(number), chain, confirmer);
        ParentCall { callees: self, number }
    }

    /// Makes the call `id` that the container asks for, and sends it the outcome.
    pub(super) fn start(
        self: &Arc<Self>,
        id: u64,
        parent: Option<u64>,
        request: &str,
        input: &Input,
        stderr: &Arc<Stderr>,
        tape: Option<Arc<Tape>>,
    ) {
        let parent = self.parents.lock().get(&parent).cloned();
        let notices = parent.as_ref().map(|parent| Arc::clone(&parent.notices)).unwrap_or_default();
        let call = match self.admit(id, parent, request) {
            Ok(call) => call,
            Err(error) => return reply(input, id, Err(error.in_one_line())),
        };
        let callees = Arc::clone(self);
        let input = input.clone();
        let stderr = Arc::clone(stderr);
        tokio::spawn(async move {
            let name = call.tool.to_string();
            let recorded = tape.map(|tape| (tape, call.tool.clone(), call.arguments.clone()));
            let outcome = (callees.dispatch)(call).await.map_err(|error| error.in_one_line());
            callees.open.lock().remove(&id);
            let value = outcome.and_then(|outcome| {
                for notice in outcome.notices.into_iter().map(|notice| Notice::OfCallee(name.clone(), notice.into())) {
                    stderr.add(&format!("smith: {notice}"));
                    let mut notices = notices.lock();
                    if notices.len() < MAX_NOTICES {
                        notices.insert(notice);
                    }
                }
                Returned::of(outcome.result)
            });
            if let Some((tape, tool, arguments)) = recorded {
                tape.add_call(AnsweredCall { tool, arguments, answer: value.clone() });
            }
            reply(&input, id, value.map_err(|problem| format!("{name}: {problem}")));
        });
    }

    pub(super) fn cancel(&self, id: u64) {
        self.open.lock().get(&id).inspect(|call| call.cancel());
    }

    pub(super) fn is_calling(&self) -> bool {
        !self.open.lock().is_empty()
    }

    /// For when the container has ended.
    pub(super) fn cancel_all(&self) {
        self.open.lock().values().for_each(CancellationToken::cancel);
    }

    fn admit(&self, id: u64, parent: Option<Parent>, request: &str) -> Result<NestedCall> {
        let refusal = |problem: String| Kind::Usage.error(problem);
        let Request { name, arguments } = serde_json::from_str(request)
            .map_err(|cause| refusal(format!("ctx.call takes a name and an object of arguments: {cause}")))?;
        let Parent { chain, ended, confirmer, .. } =
            parent.ok_or_else(|| refusal("the call that asks has ended".into()))?;
        let tool = self.resolve(&name).and_then(|tool| chain.check_next(&tool.name).map(|()| tool));
        let tool = tool.inspect_err(|error| {
            let (client, operation) = (chain.to_string(), name.operation.as_deref().unwrap_or_default());
            self.journal.iter().for_each(|journal| {
                journal.begin_call(&client, &name.name, operation).end(Some(error.message.clone()), false);
            });
        })?;

        let mut open = self.open.lock();
        let cancel = ended.child_token();
        if open.len() >= MAX_OPEN_CALLS || open.contains_key(&id) {
            return Err(refusal(format!("{} has too many calls open", self.caller)));
        }
        open.insert(id, cancel.clone());
        Ok(NestedCall { tool, arguments, chain, cancel, confirmer })
    }

    fn resolve(&self, name: &ToolName) -> Result<ToolName> {
        let Some(allowed) = &self.allowed else { return Ok(name.clone()) };
        name.among(allowed).ok_or_else(|| {
            let allowed: Vec<_> = allowed.iter().map(ToolName::to_string).collect();
            let name = name.to_string();
            let problem = format!("`{}` is not in the `permissions.tools` of {}", text::head(&name, 80), self.caller);
            Kind::Usage.error(problem).hint(format!("add it there, or use one of: {}", allowed.join(", ")))
        })
    }

    fn add_parent(&self, number: Option<u64>, chain: &Chain, confirmer: &Confirmer) {
        let chain = chain.through(&self.caller, self.granted.clone());
        let parent =
            Parent { chain, ended: CancellationToken::new(), confirmer: confirmer.clone(), notices: Arc::default() };
        self.parents.lock().insert(number, parent);
    }
}

impl ParentCall<'_> {
    /// Gives the notices of the calls that it has made.
    pub fn end(self) -> BTreeSet<Notice> {
        let parent = self.callees.parents.lock().get(&Some(self.number)).cloned();
        parent.map(|parent| parent.notices.lock().clone()).unwrap_or_default()
    }
}

impl Drop for ParentCall<'_> {
    fn drop(&mut self) {
        self.callees.parents.lock().remove(&Some(self.number)).inspect(|parent| parent.ended.cancel());
    }
}

fn reply(input: &Input, id: u64, outcome: Result<Returned, String>) {
    let error = outcome.as_ref().err().cloned();
    let Returned { value, parts } = outcome.unwrap_or_default();
    input.tell(&ToSupervisor::Called { id, value, parts, error });
}
