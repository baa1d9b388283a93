//! What the factory works with, and why it is asked.

use crate::{context::Context, progress::Progress, restriction::Confirmer, session::Dispatch};

#[derive(Clone)]
pub struct Job<'a> {
    pub cx: &'a Context,
    pub progress: &'a Progress,
    /// Makes a live test's calls to other tools.
    pub dispatch: Dispatch,
    /// Asks the user about a live test that is restricted.
    pub confirmer: Confirmer,
    /// Moves the tool's public tag even if another image has it.
    pub moves_public_tag: bool,
    /// Replaces rendered files that have been edited.
    pub force: bool,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// A new revision supersedes one that waits.
    Submitted,
    /// A call has found the project's files edited. Nobody asked for a build, so it approves and supersedes nothing.
    Edit,
    /// The tool stays on this revision, and one that waits goes on waiting.
    Rollback,
    /// The registered revision needs a new image. The project's files are left alone.
    Rebuild,
    /// It is only tried out, and is not even kept for `smith approve`.
    Trial,
}

impl Job<'_> {
    pub fn because(&self, reason: Reason) -> Self {
        Self { reason, ..self.clone() }
    }
}
