//! What stands between one container's connections and their destinations.

use std::{io, sync::Arc};

use super::{
    calls::Calls,
    dial::{Connection, Dialer},
    gate::Gate,
    intercept::Interceptor,
    record::Recorder,
    traffic::Traffic,
};
use crate::{
    error::Result,
    host::Host,
    restriction::{Confirmations, Restrictions},
    sandbox::{Destination, Network, Program, Sandbox},
    spec::Endpoint,
    stderr::Stderr,
    store::Project,
};

pub struct Egress {
    pub(super) calls: Arc<Calls>,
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
        let gate = gate_of(sandbox, project, is_read_only)?;
        let recorder = traffic.as_ref().map(|traffic| Recorder::install(sandbox, traffic, host, stderr));
        let recorder = recorder.transpose()?.flatten();
        let interceptor = Interceptor::install(sandbox, gate, &calls, Confirmations::of(project), traffic, host)?;
        Ok(Self { calls, dialer: Dialer::new(host), interceptor, recorder })
    }

    pub(super) async fn connect(&self, destination: Destination) -> io::Result<Connection> {
        let diverted = self.interceptor.as_ref().and_then(|interceptor| interceptor.divert(&destination));
        let destination = diverted.unwrap_or(destination);
        let connection = self.dialer.dial(&destination).await?;
        let Some(recorder) = &self.recorder else { return Ok(connection) };
        Ok(recorder.stand_before(connection, &destination))
    }
}

/// In an open network, the name of each restricted host is made to lead through smith.
fn gate_of(sandbox: &mut Sandbox, project: &Project, is_read_only: bool) -> Result<Gate> {
    if sandbox.network == Network::None || !sandbox.program.is_supervised() {
        return Ok(Gate::default());
    }
    let restrictions = Restrictions::load(project)?.on_requests(&sandbox.name, &sandbox.network);
    if sandbox.network == Network::Open {
        let endpoints = restrictions.iter().flat_map(|restriction| &restriction.endpoints);
        for route in endpoints.flat_map(Endpoint::in_open_network) {
            if !sandbox.routes.contains(&route) {
                sandbox.relay_despite_open_network(&route);
            }
        }
    }
    Ok(Gate {
        name: sandbox.name.clone(),
        routes: sandbox.routes.clone(),
        restrictions,
        is_read_only,
        judges_methods: sandbox.program == Program::Handlers,
    })
}
