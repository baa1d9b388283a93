//! A revision asks; the user grants. Everything here is pure.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Kind, Result},
    exec::RUN_NAME,
    protocol::Question,
    restriction::{Action, Level, Unconfirmed},
    revision::Revision,
    sandbox::Access,
};

/// Who may have what a grant allows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    ThisRevision,
    AnyRevision,
    /// Of this project.
    AnyTool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub scope: Scope,
    /// The tool that the user was asked about.
    pub name: String,
    /// The revision that the user was asked about. Format 1 did not keep it for a grant to any revision.
    pub revision: Option<String>,
    pub permissions: Access,
}

/// All that the user has allowed which may bear on a revision.
#[derive(Default)]
pub struct Allowed {
    pub grants: Vec<Grant>,
    /// From the user's config. Each holds for any tool of any project.
    pub pre_approvals: Vec<Access>,
}

#[derive(Clone)]
pub enum Decision {
    Authorized(Authorized),
    Ask(Ask),
}

/// Proof that a revision may have what it asks for. Only [`decide`] makes one.
#[derive(Clone)]
pub struct Authorized(Revision);

/// A question for the user.
#[derive(Clone, Debug)]
pub struct Ask {
    pub revision: Revision,
    pub purpose: Purpose,
    /// How the work failed when it was tried without the permissions.
    pub failure_without: Option<String>,
}

/// Why work has ended without its result. A face that can put a question does so, and then repeats the work.
#[derive(Debug, derive_more::From)]
pub enum Halt {
    #[from]
    Failed(Error),
    #[from(Ask)]
    NeedsApproval(Box<Ask>),
    /// It is restricted, and waits for `smith confirm`.
    NeedsConfirmation(Box<Action>),
    /// The wrapped server of this tool asks the client.
    ServerAsks(String, Box<Question>),
}

/// What cannot happen until the user has answered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Run,
    RunEdit,
    ReadProject,
    Build,
    LiveTests,
    /// The protocol checks of a server that needs its permissions to start.
    LiveStart,
    TestPulledImage,
    TakeOverData,
}

/// The user's yes to one [`Ask`]. It holds only for the revision and the access that were asked about.
#[derive(Clone, Debug)]
pub struct Consent {
    revision: Revision,
    scope: Scope,
    /// What its destructive operations get. A yes that was given in advance says nothing about them.
    pub destructive: Option<Level>,
}

/// One grant must cover all that is asked. Grants do not add up: reading files and reaching the network is more than either.
pub fn decide(revision: &Revision, allowed: &Allowed) -> Decision {
    let is_pre_approved = allowed.pre_approvals.iter().any(|access| access.for_any_tool().covers(&revision.access));
    if revision.access.is_empty() || is_pre_approved || allowed.grants.iter().any(|grant| grant.covers(revision)) {
        Decision::Authorized(Authorized(revision.clone()))
    } else {
        Decision::Ask(Ask::about(revision))
    }
}

impl Grant {
    pub fn covers(&self, revision: &Revision) -> bool {
        let is_same_tool = self.name == revision.name;
        match self.scope {
            Scope::ThisRevision if self.revision.as_ref() != Some(&revision.id) => false,
            Scope::ThisRevision | Scope::AnyRevision => is_same_tool && self.permissions.covers(&revision.access),
            Scope::AnyTool => self.permissions.for_any_tool().covers(&revision.access),
        }
    }

    /// For smith's own newer version of a built-in tool, whose `earlier` revision it covers.
    pub fn carried_over(&self, earlier: &Revision, newer: &Revision) -> Option<Consent> {
        let asks_no_more = self.permissions.covers(&newer.access);
        (self.covers(earlier) && asks_no_more).then(|| Ask::about(newer).consent(Scope::ThisRevision))
    }
}

impl Decision {
    pub fn is_authorized(&self) -> bool {
        matches!(self, Self::Authorized(_))
    }

    pub fn ask(self) -> Option<Ask> {
        if let Self::Ask(ask) = self { Some(ask) } else { None }
    }

    /// For work that cannot go on without the approval.
    pub fn require(self, purpose: Purpose) -> Result<Authorized, Halt> {
        match self {
            Self::Authorized(authorized) => Ok(authorized),
            Self::Ask(ask) => Err(Ask { purpose, ..ask }.into()),
        }
    }
}

impl Authorized {
    pub fn access(&self) -> &Access {
        &self.0.access
    }
}

impl Ask {
    pub fn about(revision: &Revision) -> Self {
        Self { revision: revision.clone(), purpose: Purpose::Run, failure_without: None }
    }

    /// Call it only once the user has said yes to this very question.
    pub fn consent(self, scope: Scope) -> Consent {
        Consent { revision: self.revision, scope, destructive: None }
    }

    /// The same for a user who was shown the review, which says that destructive operations will ask.
    pub fn consent_after_review(self, scope: Scope, keeps_asking: bool) -> Consent {
        // No smith stays with a service to ask for it.
        let can_ask = self.revision.access.docker_network.is_none();
        let level = if keeps_asking { Level::Ask } else { Level::Allow };
        Consent { destructive: can_ask.then_some(level), ..self.consent(scope) }
    }

    /// The answers that would grant all of it, narrowest first.
    pub fn scopes(&self) -> Vec<Scope> {
        let suits_any_tool = self.revision.access.for_any_tool() == self.revision.access;
        [Scope::ThisRevision, Scope::AnyRevision].into_iter().chain(suits_any_tool.then_some(Scope::AnyTool)).collect()
    }

    /// What the user types to say yes.
    pub fn command(&self) -> String {
        match self.revision.access.docker_network {
            Some(_) => format!("smith start {} --grant", self.revision.label()),
            None => self.revision.approve_command(),
        }
    }
}

impl fmt::Display for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let purpose = match self.purpose {
            _ if self.revision.access.docker_network.is_some() => {
                "join a Docker network, where it can reach more hosts than its spec asks"
            }
            Purpose::Run => "run",
            Purpose::RunEdit => "run as it has been edited",
            Purpose::ReadProject => "read files of the project",
            Purpose::Build => "be built",
            Purpose::LiveTests => "run its live tests",
            Purpose::LiveStart => "be checked live, since its server needs its permissions",
            Purpose::TestPulledImage => "pull and test the image that the project's files name",
            Purpose::TakeOverData => "take over the data that it stored without permissions",
        };
        write!(f, "{} needs approval to {purpose}", self.revision.name)?;
        self.failure_without.iter().try_for_each(|failure| write!(f, ". Without them: {failure}"))
    }
}

impl From<Ask> for Error {
    fn from(ask: Ask) -> Self {
        let Revision { name, id, access, .. } = &ask.revision;
        Kind::NeedsApproval
            .error(ask.to_string())
            .hint(format!("the user grants it with `{}`", ask.command()))
            .with("name", name)
            .with("revision", id)
            .with("approve", ask.command())
            .with("asks", access.describe())
            .with("permissions", access)
    }
}

impl Halt {
    /// Gives it as the error of whoever cannot ask.
    pub fn to_error(&self) -> Error {
        match self {
            Self::Failed(error) => error.clone(),
            Self::NeedsApproval(ask) => Ask::clone(ask).into(),
            Self::NeedsConfirmation(action) => action.unconfirmed(),
            Self::ServerAsks(name, _) => Kind::Unexpected.error(format!("{name} has a question for the client")),
        }
    }
}

impl From<Unconfirmed> for Halt {
    fn from(unconfirmed: Unconfirmed) -> Self {
        match unconfirmed {
            Unconfirmed::Waits(action) => Self::NeedsConfirmation(action.into()),
            Unconfirmed::Failed(error) => error.into(),
        }
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        halt.to_error()
    }
}

impl Scope {
    pub fn describe(self, name: &str) -> String {
        match self {
            Self::ThisRevision if name == RUN_NAME => "this run, and the same one again".into(),
            Self::AnyRevision if name == RUN_NAME => "any run, with any code, that asks for no more".into(),
            Self::ThisRevision => "this revision".into(),
            Self::AnyRevision => format!("any revision of {name} that asks for no more"),
            Self::AnyTool => "any tool or run of this project that asks for no more".into(),
        }
    }
}

impl Consent {
    pub fn revision(&self) -> &Revision {
        &self.revision
    }

    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Follows the revision to the ID that it has once smith has read its project files or locked its dependencies.
    /// The access stays as it was shown, so a lock that asks for more is asked about again.
    pub fn following(self, completed: &Revision) -> Self {
        Self { revision: Revision { id: completed.id.clone(), ..self.revision }, ..self }
    }

    pub fn grants(&self) -> Vec<Grant> {
        let Revision { name, id, access, .. } = &self.revision;
        let grant = |scope, permissions| Grant { scope, name: name.clone(), revision: Some(id.clone()), permissions };
        let mut grants = match self.scope {
            Scope::AnyTool => {
                vec![grant(Scope::ThisRevision, access.clone()), grant(Scope::AnyTool, access.for_any_tool())]
            }
            scope => vec![grant(scope, access.clone())],
        };
        grants.retain(|grant| !grant.permissions.is_empty());
        grants
    }
}
