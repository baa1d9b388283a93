//! Holds a call to the user's restrictions.

use std::sync::Arc;

use rmcp::model::JsonObject;

use super::{Runner, known::Known, policy::only_reads, slots::Taken};
use crate::{
    error::Result,
    restriction::{Confirmed, IntendedCall, Level, Occasion},
    sandbox::Program,
    session::CallControl,
    trust::Halt,
};

impl Known {
    /// Refuses an operation that is denied, and otherwise tells whether it asks.
    pub(super) fn check_restrictions(&self, operation: &str) -> Result<Level> {
        self.restrictions.as_ref().map_err(Clone::clone)?.check_call(self.name(), operation, self.only_reads(operation))
    }

    fn only_reads(&self, operation: &str) -> bool {
        self.operations.iter().any(|tool| tool.name == operation && only_reads(tool))
    }
}

impl Runner {
    /// For a client that talks to the container of `name` itself.
    pub async fn confirm_direct_call(
        &self,
        name: &str,
        operation: &str,
        arguments: &JsonObject,
    ) -> Result<Option<Confirmed>> {
        Ok(self.confirm(&*self.known(name)?, operation, arguments, &CallControl::default()).await?)
    }

    /// Whether any operation of `name` is restricted, or may be.
    pub fn is_restricted(&self, name: &str) -> bool {
        self.known(name).is_ok_and(|known| known.restrictions.as_ref().map_or(true, |all| all.has_any_on(name)))
    }

    /// Gives `None` if nothing restricts the call.
    pub(super) async fn confirm(
        &self,
        known: &Known,
        operation: &str,
        arguments: &JsonObject,
        control: &CallControl,
    ) -> Result<Option<Confirmed>, Halt> {
        let restrictions = known.restrictions.as_ref().map_err(Clone::clone)?;
        let Some(record) = known.state.registered().map(|registered| &registered.record) else {
            return Err(self.cx.project.unknown(known.name()).into());
        };
        // The supervisor refuses an answer that no call waits for, so a made-up one gains nothing.
        let has_answer = control.caller.as_ref().is_some_and(|caller| caller.answer.is_some());
        let occasion = match control.chain {
            _ if has_answer && record.profile.program.is_wrapped() => Occasion::Resumed,
            Some(_) => Occasion::Nested,
            None => Occasion::Single,
        };
        let only_reads = known.only_reads(operation);
        let call = IntendedCall {
            profile: &record.profile,
            revision: record.revision_id(),
            operation,
            only_reads,
            arguments,
            occasion,
        };
        let admitted =
            async { Ok(call.admit(restrictions, &self.cx.host, &self.cx.project, &control.confirmer).await?) };
        control.unless_cancelled(admitted).await
    }

    /// A yes covers a call's requests only while it is alone in its container. So a call that asks gets a slot
    /// that no other is using, unless the tool has state that it needs.
    pub(super) fn slot_apart(&self, known: &Known, control: &CallControl) -> Result<Option<(Taken, Arc<Known>)>> {
        let needs_no_state =
            known.state.profile().is_some_and(|profile| profile.program == Program::Handlers && !profile.stateful);
        let has_network = known.state.revision().is_some_and(|revision| revision.access.network != Default::default());
        let may_have_company = self.policy.is_lasting || control.chain.is_some();
        if !(needs_no_state && has_network && may_have_company) {
            return Ok(None);
        }
        let slot = self.slots.take(&format!("{}@confirmed", known.slot));
        let known = self.cache.get(&self.cx, &slot)?;
        Ok(Some((slot, known)))
    }
}
