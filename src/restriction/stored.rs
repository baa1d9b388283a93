//! The restrictions of one project, and which of them hold for a call or a container.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::entry::{Level, Restriction, WRITES};
use crate::{
    error::Result,
    files::{self, Batch},
    sandbox::Network,
    spec::Endpoint,
    store::Project,
    text,
};

/// Whoever changes them holds [`Project::lock_state`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Restrictions {
    restrictions: Vec<Restriction>,
}

impl Restrictions {
    pub fn path(project: &Project) -> PathBuf {
        project.state.join("restrictions.json")
    }

    pub fn load(project: &Project) -> Result<Self> {
        Ok(files::load(&Self::path(project))?.unwrap_or_default())
    }

    pub fn stage(&self, project: &Project, batch: &mut Batch) -> Result<()> {
        let path = Self::path(project);
        if self.restrictions.is_empty() && !path.exists() {
            return Ok(());
        }
        batch.write_private(&path, files::stored(self))
    }

    /// Those that have been lifted are among them.
    pub fn all(&self) -> &[Restriction] {
        &self.restrictions
    }

    pub fn in_force(&self) -> impl Iterator<Item = &Restriction> {
        self.restrictions.iter().filter(|restriction| restriction.level != Level::Allow)
    }

    pub fn has_any_on(&self, name: &str) -> bool {
        self.in_force().any(|restriction| restriction.name == name)
    }

    /// Gives what the user has said about this very name, even if that was to lift it.
    pub fn get(&self, name: &str, operation: &str) -> Option<&Restriction> {
        self.restrictions.iter().find(|one| one.name == name && one.operation == operation)
    }

    /// An endpoint stays bound even if the operation no longer has it, until the user lifts the restriction.
    pub fn set(&mut self, mut new: Restriction) {
        let old = self.remove(&new.name, &new.operation).map(|old| old.endpoints).unwrap_or_default();
        let added = std::mem::replace(&mut new.endpoints, old);
        for endpoint in added {
            if !new.endpoints.contains(&endpoint) {
                new.endpoints.push(endpoint);
            }
        }
        new.endpoints.retain(|_| new.level != Level::Allow);
        self.restrictions.push(new);
        self.restrictions.sort_by(|one, other| (&one.name, &one.operation).cmp(&(&other.name, &other.operation)));
    }

    pub fn remove(&mut self, name: &str, operation: &str) -> Option<Restriction> {
        let place = self.restrictions.iter().position(|one| one.name == name && one.operation == operation)?;
        Some(self.restrictions.remove(place))
    }

    /// Gives those of `name` to the tool `new`, where `operation` gives each operation's name. The stricter of two stays.
    pub fn rename(&mut self, name: &str, new: &str, operation: impl Fn(&str) -> String) {
        for old in Vec::from_iter(self.restrictions.extract_if(.., |one| one.name == name)) {
            let operation = operation(&old.operation);
            let level = self.get(new, &operation).map_or(old.level, |earlier| earlier.level.max(old.level));
            self.set(Restriction { name: new.into(), operation, level, ..old });
        }
    }

    /// Refuses a call that is denied, and otherwise tells whether it asks. The strictest restriction counts.
    pub fn check_call(&self, name: &str, operation: &str, only_reads: bool) -> Result<Level> {
        let names_it = |one: &&Restriction| one.operation == operation || (one.operation == WRITES && !only_reads);
        match self.in_force().filter(|one| one.name == name).filter(names_it).max_by_key(|one| one.level) {
            Some(denied) if denied.level == Level::Deny => {
                Err(denied.denial(&text::visible(&format!("{name}/{operation}"))))
            }
            strictest => Ok(strictest.map_or(Level::Allow, |one| one.level)),
        }
    }

    /// Gives those that can stop a request of the tool `name`, which has this `network`.
    pub fn on_requests(&self, name: &str, network: &Network) -> Vec<Restriction> {
        let is_in_reach = |endpoint: &Endpoint| match network {
            Network::Open => true,
            network => network.routes().iter().any(|route| endpoint.is_reached_by(route)),
        };
        let bears = |one: &&Restriction| {
            (one.is_on_writes_of(name) && *network != Network::None) || one.endpoints.iter().any(is_in_reach)
        };
        self.in_force().filter(bears).cloned().collect()
    }
}
