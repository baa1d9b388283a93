//! The check that each call of an operation passes, from whichever face, tool or live test it comes.

use rmcp::model::JsonObject;

use super::{
    action::{Action, Deed},
    confirmations::{Confirmations, Unconfirmed},
    confirmer::Confirmer,
    entry::Level,
    stored::Restrictions,
};
use crate::{host::Host, sandbox::Profile, spec::Endpoint, store::Project};

pub struct IntendedCall<'a> {
    pub profile: &'a Profile,
    pub revision: &'a str,
    pub operation: &'a str,
    pub only_reads: bool,
    pub arguments: &'a JsonObject,
    pub occasion: Occasion,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Single,
    /// It is a part of a larger call, which may make more like it.
    Nested,
    /// It brings the answer to a wrapped server's question, and so goes on with a call that was admitted.
    Resumed,
}

/// Says that the user has confirmed a call, and so the requests that its operation makes.
#[derive(Clone)]
pub struct Confirmed {
    pub endpoints: Vec<Endpoint>,
}

impl IntendedCall<'_> {
    /// Gives `None` if nothing restricts it.
    pub async fn admit(
        self,
        restrictions: &Restrictions,
        host: &Host,
        project: &Project,
        confirmer: &Confirmer,
    ) -> Result<Option<Confirmed>, Unconfirmed> {
        let Self { profile, revision, operation, only_reads, arguments, occasion } = self;
        let name = &profile.name;
        if restrictions.check_call(name, operation, only_reads)? != Level::Ask {
            return Ok(None);
        }
        if occasion != Occasion::Resumed {
            let deed =
                Deed::Call { revision: revision.into(), operation: operation.into(), arguments: arguments.clone() };
            let action = Action { name: name.clone(), deed };
            let more = (occasion == Occasion::Nested).then(|| action.title());
            Confirmations::of(project).require(action, more, confirmer).await?;
        }
        Ok(Some(Confirmed { endpoints: profile.endpoints(operation, host) }))
    }
}
