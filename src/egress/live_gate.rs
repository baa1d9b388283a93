//! A container's gate, kept up to date, since a restriction is often added to stop what is running.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    gate::{Gate, Scrutiny},
    target::Target,
};
use crate::{
    error::Result,
    files::{Stamp, stamp},
    restriction::Restrictions,
    sandbox::{Network, Program, Sandbox},
    spec::Endpoint,
    store::Project,
};

pub struct LiveGate {
    /// It has decided for which hosts the container trusts smith.
    pub at_start: Arc<Gate>,
    latest: Mutex<(Stamp, Arc<Gate>)>,
    project: Project,
    network: Network,
}

impl LiveGate {
    /// In an open network, the name of each restricted host is made to lead through smith.
    pub fn install(sandbox: &mut Sandbox, project: &Project, is_read_only: bool) -> Result<Arc<Self>> {
        let read_at = stamp(Restrictions::path(project));
        let is_relayed = sandbox.network != Network::None && sandbox.program.is_supervised();
        let restrictions = if is_relayed { Restrictions::load(project)? } else { Restrictions::default() };
        let restrictions = restrictions.on_requests(&sandbox.name, &sandbox.network);
        if sandbox.network == Network::Open {
            let endpoints = restrictions.iter().flat_map(|restriction| &restriction.endpoints);
            for route in endpoints.flat_map(Endpoint::in_open_network) {
                if !sandbox.routes.contains(&route) {
                    sandbox.relay_despite_open_network(&route);
                }
            }
        }
        let at_start = Arc::new(Gate {
            name: sandbox.name.clone(),
            routes: sandbox.routes.clone(),
            restrictions,
            is_read_only,
            judges_methods: sandbox.program == Program::Handlers,
        });
        let latest = Mutex::new((read_at, Arc::clone(&at_start)));
        Ok(Arc::new(Self { at_start, latest, project: project.clone(), network: sandbox.network.clone() }))
    }

    /// Restrictions that cannot be read leave the last ones in force.
    pub fn current(&self) -> Arc<Gate> {
        let now = stamp(Restrictions::path(&self.project));
        let (read_at, gate) = &mut *self.latest.lock();
        if *read_at != now
            && let Ok(restrictions) = Restrictions::load(&self.project)
        {
            *read_at = now;
            Arc::make_mut(gate).restrictions = restrictions.on_requests(&self.at_start.name, &self.network);
        }
        Arc::clone(gate)
    }

    /// Refuses to carry more to a `target` whose requests smith does not read, once it would have to.
    pub fn check_unread(&self, target: &Target) -> Result<(), String> {
        if self.current().scrutiny(target) == Scrutiny::None {
            return Ok(());
        }
        Err(format!("the connection to {target} is cut, since the user has restricted it during this call; call again"))
    }
}
