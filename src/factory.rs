//! The path of a tool: parse, resolve, render, build, verify, register.
//! The command line and the gateway are two faces of these calls.

mod approval;
mod draft;
mod image;
mod inventory;
mod locks;
mod register;
mod request;
mod service;
mod sharing;
mod sync;
mod upkeep;

pub use draft::Draft;
pub use inventory::{Runnable, State};
pub use register::{Created, Status};
pub use service::Service;
use tokio::sync::OnceCell;

use crate::{
    catalog::{Project, Record, Shelf},
    engine::Engine,
    error::{Kind, Result},
    host::Host,
    progress::Progress,
    session::Launcher,
    spec::Source,
    verify::{Subject, verify},
};

pub struct Factory {
    pub host: Host,
    pub project: Project,
    engine: OnceCell<Engine>,
}

/// Who asks, and what they allow. The default is what a request over MCP gets.
#[derive(Clone, Copy, Default)]
pub struct Order {
    /// Comes from a shell, and so may move the tool's public tag.
    pub from_shell: bool,
    pub grant: Option<Grant>,
    /// Discards edits to rendered files.
    pub force: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Grant {
    ThisRevision,
    AnyRevision,
}

impl Order {
    pub const SHELL: Self = Self { from_shell: true, grant: None, force: false };
}

impl Factory {
    pub fn new(host: Host, project: Project) -> Self {
        Self { host, project, engine: OnceCell::new() }
    }

    /// Reuses the tool that `source` describes, or makes it. A failure leaves the last good one as it was.
    pub async fn create(&self, source: &Source, order: Order, progress: &Progress) -> Result<Created> {
        let _turn = self.project.lock_tool(&source.spec.name).await?;
        let made = async {
            let mut draft = self.draft(source, progress)?;
            self.check_unedited(&draft, order)?;
            let _images = self.hold_images().await?;
            let (record, status) = match self.reusable(&draft).await? {
                Some(record) => (record, Status::Reused),
                None => (self.make(&mut draft, order, progress).await?, Status::Created),
            };
            self.register(&draft, record, status, order, progress).await
        };
        self.blame(made.await).await.inspect_err(|error| {
            let shelf = if error.kind == Kind::NeedsApproval { Shelf::Pending } else { Shelf::Failed };
            // The error in hand matters more than one in keeping the draft.
            let _ = self.project.shelve(shelf, source, Some(error));
        })
    }

    /// Runs the tests of `source` again, and registers nothing.
    pub async fn test(&self, source: &Source, order: Order, progress: &Progress) -> Result<Record> {
        let _turn = self.project.lock_tool(&source.spec.name).await?;
        let _images = self.hold_images().await?;
        let mut draft = self.draft(source, progress)?;
        let record = self.blame(self.make(&mut draft, order, progress).await).await?;
        self.drop_draft_tag(&draft).await;
        Ok(record)
    }

    async fn make(&self, draft: &mut Draft, order: Order, progress: &Progress) -> Result<Record> {
        self.check_consent(draft, order)?;
        let launcher = self.launcher().await?;
        let bases = self.pull_bases(draft, progress).await?;
        self.lock_dependencies(draft, progress).await?;
        // The lock may have brought in more to consent to.
        self.check_consent(draft, order)?;

        let image_id = self.build(draft, &bases, progress).await?;
        let subject =
            Subject { image_id: &image_id, source: &draft.source, profile: &draft.profile, access: &draft.access };
        let (verified, _) = tokio::join!(verify(&launcher, &subject, progress), launcher.engine.sweep());
        if verified.is_err() {
            self.drop_draft_tag(draft).await;
        }
        Ok(draft.record(verified?, bases))
    }

    /// An engine that is shutting down kills builds and tests, which is not their failure.
    async fn blame<T>(&self, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(|error| matches!(error.kind, Kind::Build | Kind::Test)) {
            self.engine().await?.check_alive().await?;
        }
        outcome
    }

    /// Connects at the first need, so that what needs no engine works without one.
    pub async fn engine(&self) -> Result<&Engine> {
        self.engine.get_or_try_init(|| Engine::connect(&self.host)).await
    }

    pub async fn launcher(&self) -> Result<Launcher<'_>> {
        Ok(Launcher {
            engine: self.engine().await?,
            host: &self.host,
            project_root: &self.project.root,
            project_id: &self.project.id,
        })
    }
}
