//! Puts the report of the changed files around a call or a run, however that ends.

use std::time::Duration;

use super::Policy;
use crate::{
    context::Context,
    error::Result,
    notice::{Notice, add_to_error},
    progress::Progress,
    session::{CallControl, Instance},
    trust::Halt,
    undo::{Keeper, Site, Subject},
};

/// A cancelled call returns at once, and its tool may write for a moment longer.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

/// It is empty if nothing is writable.
pub struct Undoable(Option<Keeper>);

impl Undoable {
    pub async fn begin(
        Context { host, project, .. }: &Context,
        policy: &Policy,
        instance: &Instance,
        subject: impl FnOnce() -> Result<Subject>,
        control: &CallControl,
        progress: &Progress,
    ) -> Result<Self> {
        let mounts = &instance.access.mounts;
        if policy.read_only || !mounts.iter().any(|mount| mount.write) {
            return Ok(Self(None));
        }
        let site = Site { host: host.clone(), project: project.clone() };
        let chain = control.chain.clone().unwrap_or_default();
        let is_caller = move |name: &str| chain.has_caller(name);
        Ok(Self(Some(Box::pin(Keeper::begin(site, subject()?, mounts, is_caller, progress)).await)))
    }

    /// Gives the notices beside the result. An error has no notices, so it takes them into its hint.
    pub async fn finish<T>(self, ended: Result<T, Halt>, control: &CallControl) -> Result<(T, Vec<Notice>), Halt> {
        let notices = match self.0 {
            None => Vec::new(),
            Some(keeper) if control.cancel.is_cancelled() => {
                tokio::spawn(async {
                    tokio::time::sleep(CANCEL_GRACE).await;
                    keeper.finish().await
                });
                Vec::new()
            }
            Some(keeper) => keeper.finish().await,
        };
        match ended {
            Ok(ended) => Ok((ended, notices)),
            Err(Halt::Failed(error)) => Err(add_to_error(error, &notices).into()),
            Err(halt) => Err(halt),
        }
    }
}
