//! Puts the report of the changed files around a call or a run, however that ends.

use super::Runner;
use crate::{
    error::Result,
    notice::{Notice, add_to_error},
    progress::Progress,
    sandbox::Mount,
    session::CallControl,
    trust::Halt,
    undo::{Keeper, Subject},
};

impl Runner {
    pub async fn keep_undo(
        &self,
        mounts: &[Mount],
        subject: impl FnOnce() -> Result<Subject>,
        control: &CallControl,
        progress: &Progress,
    ) -> Result<Keeper> {
        let mounts = if self.policy.read_only { &[] } else { mounts };
        let chain = control.chain.clone().unwrap_or_default();
        let is_caller = move |name: &str| chain.has_caller(name);
        Keeper::begin(&self.cx.host, &self.cx.project, mounts, subject, is_caller, progress).await
    }
}

impl Keeper {
    /// Gives the notices beside the result. An error has no notices, so it takes them into its hint.
    pub(super) async fn report_on<T>(
        self,
        ended: Result<T, Halt>,
        control: &CallControl,
    ) -> Result<(T, Vec<Notice>), Halt> {
        let notices = if control.cancel.is_cancelled() {
            self.cancel();
            Vec::new()
        } else {
            self.finish().await
        };
        match ended {
            Ok(ended) => Ok((ended, notices)),
            Err(Halt::Failed(error)) => Err(add_to_error(error, &notices).into()),
            Err(halt) => Err(halt),
        }
    }
}
