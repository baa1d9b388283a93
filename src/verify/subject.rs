//! What is being tested, and how it is called.

use std::time::Duration;

use rmcp::{ServiceError, model::JsonObject};
use serde_json::{Value, json};

use crate::{
    notice::{self, Form, Notice},
    progress::Progress,
    protocol::Report,
    restriction::{Confirmed, Confirmer, IntendedCall, Occasion, Restrictions, only_reads},
    revision::Draft,
    session::{CallControl, Dispatch, Launcher, Session},
    trust::{Decision, Halt},
    undo::{self, Keeper},
};

/// Added to a tool's own timeout, which the supervisor should enforce first.
const MARGIN: Duration = Duration::from_secs(15);

pub struct Subject<'a> {
    pub image_id: &'a str,
    pub draft: &'a Draft,
    /// Only a live test or a live start needs it to be authorized.
    pub decision: &'a Decision,
    /// Makes a live test's calls to other tools.
    pub dispatch: &'a Dispatch,
    pub confirmer: &'a Confirmer,
    /// The indexes of the tests that are not run.
    pub left_out: &'a [usize],
}

impl Subject<'_> {
    pub(super) fn runs(&self, index: usize) -> bool {
        !self.left_out.contains(&index)
    }

    pub(super) fn timeout(&self) -> Duration {
        self.draft.profile.limits.timeout.0 + MARGIN
    }

    /// A live test is a call like any other, and is held to the user's restrictions. `listing` is its operation's.
    pub(super) async fn admit_live(
        &self,
        Launcher { host, project, .. }: &Launcher<'_>,
        operation: &str,
        listing: Option<&Value>,
        arguments: &JsonObject,
    ) -> Result<Option<Confirmed>, Halt> {
        let Draft { profile, revision, .. } = self.draft;
        let only_reads = listing.is_some_and(only_reads);
        let call = IntendedCall {
            profile,
            revision: &revision.id,
            operation,
            only_reads,
            arguments,
            occasion: Occasion::Nested,
        };
        Ok(call.admit(&Restrictions::load(project)?, host, project, self.confirmer).await?)
    }

    /// A live test's `call` writes the user's own files, so it is reported and can be undone.
    pub(super) async fn undoable<T>(
        &self,
        Launcher { host, project, .. }: &Launcher<'_>,
        operation: &str,
        progress: &Progress,
        call: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        let Draft { profile, revision, .. } = self.draft;
        let subject = || undo::Subject::call(&profile.name, operation);
        let keeper = Keeper::begin(host, project, &revision.access.mounts, subject, |_| false, progress).await?;
        let outcome = call.await;
        keeper.finish().await.iter().for_each(|notice| progress.note(&format!("a live test: {notice}")));
        Ok(outcome)
    }

    /// Gives the result as JSON, with its notices as a client would get them.
    pub(super) async fn call(
        &self,
        session: &Session,
        tool: &str,
        arguments: JsonObject,
        confirmed: Option<Confirmed>,
    ) -> Result<Value, ServiceError> {
        let _open_call = session.process.begin_call(confirmed, self.confirmer.clone());
        let control =
            CallControl { timeout: Some(self.timeout()), confirmer: self.confirmer.clone(), ..CallControl::default() };
        let mut result = session.call(tool, arguments, &control).await?;
        let notices = Notice::all_in(&Report::take_from(&mut result));
        notice::render(&mut result, &notices, Form::Text);
        Ok(json!(result))
    }
}
