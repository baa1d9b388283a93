//! `smith serve`: the whole catalog as one MCP server.

mod guard;
pub mod http;
mod page;
mod permanent;
mod policy;
mod pool;
pub mod presence;
mod roster;
mod server;
pub mod stdio;

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

pub use policy::Policy;
use pool::Pool;
use rmcp::{
    ServiceError,
    model::{CallToolResult, ContentBlock, JsonObject},
};
use roster::Roster;
use tokio::sync::watch;

use crate::{
    catalog::{Happening, Outcome},
    error::{Error, Kind, Result},
    factory::Factory,
    session::Watch,
    text,
};

/// How soon another process's change to the catalog or a grant is announced.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The same as a tool's own limit.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
const STATE_LOST: &str = "[The tool restarted, and the state from earlier calls is lost.]";

pub struct Gateway {
    pub factory: Factory,
    policy: Policy,
    pool: Pool,
    roster: Mutex<Arc<Roster>>,
    /// Marked whenever what `tools/list` gives may have changed.
    changed: watch::Sender<()>,
}

/// One call, as it is asked for.
pub struct Call<'a> {
    /// A name for the journal.
    pub client: &'a str,
    /// A catalog tool.
    pub name: &'a str,
    /// One of its operations. It may be left out if there is only one.
    pub tool: Option<&'a str>,
    pub arguments: JsonObject,
    pub watch: Watch,
}

impl Gateway {
    pub fn start(factory: Factory, policy: Policy) -> Result<Arc<Self>> {
        let roster = Mutex::new(Arc::new(Roster::read(&factory, &policy)?));
        let gateway = Arc::new(Self {
            pool: Pool::new(policy.max_running),
            factory,
            policy,
            roster,
            changed: watch::Sender::new(()),
        });
        let watched = Arc::downgrade(&gateway);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL_INTERVAL).await;
                let Some(gateway) = watched.upgrade() else { return };
                gateway.pool.retire(&gateway.roster(), gateway.policy.idle);
            }
        });
        Ok(gateway)
    }

    /// Stops every container, and waits until they are gone.
    pub async fn shut_down(&self) {
        self.pool.drain().await;
    }

    /// The catalog as it is now. One that has become unreadable leaves the last good roster in use.
    fn roster(&self) -> Arc<Roster> {
        let mut roster = self.roster.lock().unwrap_or_else(PoisonError::into_inner);
        if !roster.is_current(&self.factory) {
            match Roster::read(&self.factory, &self.policy) {
                Ok(new) => {
                    if !new.offers_the_same_as(&roster) {
                        self.changed.send_replace(());
                    }
                    *roster = Arc::new(new);
                }
                Err(_) => roster.give_up_until_next_change(&self.factory),
            }
        }
        Arc::clone(&roster)
    }

    /// Whatever goes wrong is a result that the model can read.
    async fn call(&self, call: Call<'_>) -> CallToolResult {
        let started = Instant::now();
        let roster = self.roster();
        let target = self.choose(&roster, call.name, call.tool);
        let (name, tool) = target.clone().unwrap_or_else(|_| (call.name, call.tool.unwrap_or_default().into()));
        let result = match target {
            Ok(_) => self.forward(&roster, name, &tool, call.arguments, &call.watch).await,
            Err(error) => Err(error),
        };
        let (result, secrets) = result.unwrap_or_else(|error| (failure(&error), Vec::new()));

        let first_text =
            result.content.first().and_then(ContentBlock::as_text).filter(|_| result.is_error == Some(true));
        let error = first_text.map(|block| text::redact(&block.text, &secrets));
        let outcome = match &error {
            _ if call.watch.cancel.is_cancelled() => Outcome::Cancelled,
            Some(_) => Outcome::Error,
            None => Outcome::Ok,
        };
        let ms = started.elapsed().as_millis() as u64;
        self.factory
            .project
            .journal()
            .add(name, Happening::Call { client: call.client.into(), tool, outcome, ms, error });
        result
    }

    /// The catalog tool and operation that a call means, if the policy allows it.
    fn choose<'a>(&self, roster: &'a Roster, name: &'a str, tool: Option<&str>) -> Result<(&'a str, String)> {
        let (name, tool) = match roster.route(name).filter(|_| roster.server(name).is_none()) {
            Some((name, listed)) => (name, Some(listed)),
            None => (name, tool),
        };
        let unknown = || {
            Kind::NotFound
                .error(format!("there is no tool `{}`", text::head(name, 80)))
                .hint("smith_find searches, and smith_create makes a built-in or new tool")
        };
        let server = roster.server(name).ok_or_else(unknown)?;
        let names = || server.tools.iter().map(|tool| &*tool.name);
        let listing = match (tool, &server.tools[..]) {
            (None, [only]) => Some(only),
            // An existing server that has not been built here has not told its tools yet.
            (Some(tool), []) => return self.policy.check(name, tool, false).map(|()| (name, tool.into())),
            (Some(tool), all) => all.iter().find(|listing| listing.name == tool),
            (None, _) => None,
        };
        let listing = listing.ok_or_else(|| {
            Kind::NotFound
                .error(format!("`tool` must name an operation of {name}"))
                .hint(text::suggest(tool.unwrap_or_default(), names()))
        })?;
        self.policy.check(name, &listing.name, policy::only_reads(listing)).map(|()| (name, listing.name.to_string()))
    }

    /// Returns the result, with the secrets to keep out of the journal.
    async fn forward(
        &self,
        roster: &Roster,
        name: &str,
        tool: &str,
        arguments: JsonObject,
        watch: &Watch,
    ) -> Result<(CallToolResult, Vec<String>)> {
        let (warm, lost_state) = self
            .pool
            .get(self, name, roster.server(name).and_then(|server| server.revision.as_deref()), &watch.cancel)
            .await?;
        let mut result = match warm.call(tool, arguments, watch).await {
            Ok(result) => result,
            Err(ServiceError::McpError(refusal)) => CallToolResult::error(vec![ContentBlock::text(refusal.message)]),
            Err(cause) => return Err(warm.session().explain(&cause)),
        };
        result.content.extend(lost_state.then(|| ContentBlock::text(STATE_LOST)));
        Ok((result, warm.session().process.secrets().to_vec()))
    }
}

/// The same JSON that the command line gives with `--json`.
fn failure(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_json().to_string())])
}
