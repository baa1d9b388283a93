//! Where the path waits for the user.

use super::{Draft, Factory, Order};
use crate::{
    catalog::Record,
    error::{Error, Kind, Result},
    sandbox::Access,
    spec::Source,
    trust::Secrets,
};

impl Factory {
    /// The revision of `name` that an approval is about: the one that waits, or else the project's.
    pub fn to_approve(&self, name: &str) -> Result<Source> {
        self.project
            .pending(name)?
            .map_or_else(|| self.project.source(name)?.ok_or_else(|| self.project.unknown(name)), Ok)
    }

    /// What a registered tool asks for now, and whether it may have it.
    pub fn standing(&self, record: &Record) -> Result<(Access, bool)> {
        let access = record.profile.access(&self.host, &self.project.root)?;
        let is_approved = self.project.grants(&self.host).allow(record.name(), &record.hash, &access)?;
        Ok((access, is_approved))
    }

    /// Stops before anything runs that the sandbox does not hold.
    pub(super) fn check_consent(&self, draft: &Draft, order: Order) -> Result<()> {
        let has_live_test = draft.source.spec.tests.iter().any(|case| case.live);
        let waits = match draft.access.outside.is_empty() {
            false => "be built",
            true if has_live_test => "run its live tests",
            true => return Ok(()),
        };
        if order.grant.is_some() || self.project.grants(&self.host).allow(draft.name(), &draft.hash(), &draft.access)? {
            // A live test would miss a secret only after the build.
            return Secrets::resolve(&self.host, draft.profile.secrets().filter(|_| has_live_test)).map(drop);
        }
        Err(needs_approval(draft.name(), waits, &draft.access))
    }
}

pub(super) fn needs_approval(name: &str, to_do: &str, access: &Access) -> Error {
    Kind::NeedsApproval
        .error(format!("{name} needs approval to {to_do}"))
        .hint(format!("the user grants it with `smith approve {name}`"))
        .with("name", name)
        .with("asks", access.describe())
        .with("permissions", access)
}
