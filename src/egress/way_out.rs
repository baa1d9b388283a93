//! What stands between one container's connections and their destinations.

use std::{io, sync::Arc};

use super::{
    calls::Calls,
    dial::{Connection, Dialer},
    intercept::Interceptor,
    live_gate::LiveGate,
    record::Recorder,
    target::Target,
    traffic::Traffic,
};
use crate::{
    error::Result,
    host::Host,
    restriction::Confirmations,
    sandbox::{Destination, Sandbox},
    stderr::Stderr,
    store::Project,
};

pub struct Egress {
    pub(super) calls: Arc<Calls>,
    gate: Arc<LiveGate>,
    dialer: Dialer,
    interceptor: Option<Arc<Interceptor>>,
    recorder: Option<Arc<Recorder>>,
}

impl Egress {
    /// Has the sandbox trust smith for the hosts whose traffic smith reads. With `traffic`, that is recorded.
    pub fn install(
        sandbox: &mut Sandbox,
        host: &Host,
        project: &Project,
        is_read_only: bool,
        traffic: Option<Arc<Traffic>>,
        stderr: &Arc<Stderr>,
    ) -> Result<Self> {
        let calls = Calls::new(stderr);
        let gate = LiveGate::install(sandbox, project, is_read_only)?;
        let recorder = traffic.as_ref().map(|traffic| Recorder::install(sandbox, traffic, host, stderr));
        let recorder = recorder.transpose()?.flatten();
        let interceptor = Interceptor::install(sandbox, &gate, &calls, Confirmations::of(project), traffic, host)?;
        Ok(Self { calls, gate, dialer: Dialer::new(host), interceptor, recorder })
    }

    /// Gives what a connection to `destination` really leads to, which may be smith's own reader of requests.
    pub(super) fn route(&self, destination: Destination) -> Destination {
        self.interceptor.as_ref().and_then(|interceptor| interceptor.divert(&destination)).unwrap_or(destination)
    }

    /// Call it before anything is sent straight to `target`.
    pub(super) fn check_unread(&self, target: &Target) -> io::Result<()> {
        self.gate.check_unread(target).inspect_err(|reason| self.calls.refuse(reason)).map_err(io::Error::other)
    }

    /// `destination` comes from [`Self::route`].
    pub(super) async fn connect(&self, destination: Destination) -> io::Result<Connection> {
        let connection = self.dialer.dial(&destination).await?;
        let Some(recorder) = &self.recorder else { return Ok(connection) };
        Ok(recorder.stand_before(connection, &destination))
    }
}
