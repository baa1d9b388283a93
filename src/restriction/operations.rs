//! What restrictions need to know about the operations of one revision.

use serde_json::Value;

use super::{
    entry::{Level, Restriction, WRITES},
    stored::Restrictions,
};
use crate::{host::Host, sandbox::Profile};

pub struct Operations<'a> {
    pub profile: &'a Profile,
    /// As `tools/list` gives them. The hints of an `http` operation follow its method.
    pub listings: &'a [Value],
    pub host: &'a Host,
}

pub fn only_reads(listing: &Value) -> bool {
    listing["annotations"]["readOnlyHint"] == true
}

impl Operations<'_> {
    /// Gives the restriction on `operation`, with the requests that it binds.
    pub fn restriction(&self, operation: &str, level: Level) -> Restriction {
        let named =
            self.names_where(|listing| listing["name"] == operation || (operation == WRITES && !only_reads(listing)));
        let endpoints = named.flat_map(|name| self.profile.endpoints(name, self.host)).collect();
        Restriction { name: self.profile.name.clone(), operation: operation.into(), level, endpoints }
    }

    /// Gives the destructive ones that the user has said nothing about.
    pub fn unguarded(&self, restrictions: &Restrictions) -> Vec<&str> {
        let is_decided = |operation| restrictions.get(&self.profile.name, operation).is_some();
        let destructive = self.names_where(|listing| listing["annotations"]["destructiveHint"] == true);
        destructive.filter(|operation| !is_decided(operation) && !is_decided(WRITES)).collect()
    }

    /// Brings `restrictions` up to date as these are approved. With a `level`, the unguarded ones get it.
    pub fn approve_into(&self, restrictions: &mut Restrictions, level: Option<Level>) {
        let own = restrictions.in_force().filter(|one| one.name == self.profile.name);
        let mut updated: Vec<_> = own.map(|one| self.restriction(&one.operation, one.level)).collect();
        if let Some(level) = level {
            updated.extend(self.unguarded(restrictions).iter().map(|operation| self.restriction(operation, level)));
        }
        updated.into_iter().for_each(|restriction| restrictions.set(restriction));
    }

    fn names_where(&self, holds: impl Fn(&Value) -> bool) -> impl Iterator<Item = &str> {
        self.listings.iter().filter(move |listing| holds(listing)).filter_map(|listing| listing["name"].as_str())
    }
}
