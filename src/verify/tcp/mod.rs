//! The servers that stand in for TCP services. They live in smith, are reached through the relay, and serve one test.

mod connection;
mod request;
mod script;
mod state;
#[cfg(test)]
mod tests;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use script::Script;
use state::State;
use tokio_rustls::TlsAcceptor;

use super::expect::Mismatch;
use crate::{
    sandbox::{Destination, Sandbox},
    spec::{Case, is_loopback, tcp_address},
};

/// After this long with no byte on any open connection, both sides are taken to wait for each other.
const MAX_SILENCE: Duration = Duration::from_secs(5);
/// What a handler has sent without waiting for a reply can arrive after its result.
const MAX_LAG: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Tcp(Arc<Mutex<State>>);

impl Tcp {
    pub fn of(case: &Case) -> Self {
        let scripts = case.tcp.iter().map(|(address, entries)| Script::new(address, entries)).collect();
        Self(Arc::new(Mutex::new(State::new(scripts))))
    }

    /// The names under which a client may begin TLS.
    pub fn tls_names(case: &Case) -> impl Iterator<Item = String> {
        let spellings = |name: String| {
            if is_loopback(&name) { vec![name, "localhost".into(), "127.0.0.1".into()] } else { vec![name] }
        };
        case.tcp.keys().filter_map(|key| tcp_address(key)).flat_map(move |address| spellings(address.name))
    }

    /// Has `sandbox` reach each service under its own name and port.
    pub fn stand_in(&self, sandbox: &mut Sandbox, acceptor: &TlsAcceptor) {
        for (index, script) in self.0.lock().scripts.iter().enumerate() {
            let Some(address) = tcp_address(&script.address) else { continue };
            let (state, acceptor) = (Arc::clone(&self.0), acceptor.clone());
            let serve = move |stream| connection::serve(&state, index, Box::new(stream), &acceptor);
            sandbox.add_forward(&address.name, address.port, Destination::Local(Arc::new(serve)));
        }
    }

    /// Gives the outcome of `call`, or `None` once the test has failed. A client may reconnect for as long as it is let.
    pub async fn attend<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        if self.0.lock().scripts.is_empty() {
            return Some(call.await);
        }
        let outcome = tokio::select! { outcome = call => outcome, () = self.failure() => return None };
        let returned = Instant::now();
        while !self.0.lock().is_settled() && returned.elapsed() < MAX_LAG {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Some(outcome)
    }

    /// A wrong request is a failure in itself, and the likely cause of any in the `result`.
    pub(super) fn judge(&self, case: &Case, result: Option<Mismatch>) -> Option<Mismatch> {
        let mut state = self.0.lock();
        let owed = state.owed("never got what an entry waits for").filter(|_| case.expects_success());
        state.failure.take().or_else(|| state.take_unfinished()).or(result).or(owed)
    }

    async fn failure(&self) {
        self.0.lock().last_heard = Instant::now();
        while self.0.lock().failure.is_none() {
            tokio::time::sleep(POLL_INTERVAL).await;
            self.0.lock().end_silence_of(MAX_SILENCE);
        }
    }
}
