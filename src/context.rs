//! What every command works with: this machine, one project, and an engine once one is needed.

use tokio::sync::OnceCell;

use crate::{
    engine::Engine,
    error::Result,
    host::Host,
    revision::{Draft, Revision, Submission},
    session::Launcher,
    store::{Implementation, Project, Record},
    trust::{Decision, Grants},
};

pub struct Context {
    pub host: Host,
    pub project: Project,
    engine: OnceCell<Engine>,
}

impl Context {
    pub fn new(host: Host, project: Project) -> Self {
        Self { host, project, engine: OnceCell::new() }
    }

    /// Connects at the first need, so that what needs no engine works without one.
    pub async fn engine(&self) -> Result<&Engine> {
        self.engine.get_or_try_init(|| Engine::connect(&self.host)).await
    }

    pub async fn launcher(&self) -> Result<Launcher<'_>> {
        Ok(Launcher { engine: self.engine().await?, host: &self.host, project: &self.project, read_only: false })
    }

    pub fn grants(&self) -> Grants<'_> {
        Grants { host: &self.host, project: &self.project }
    }

    /// Completes a submission from the project's files, and with the lock that was made for it, if there is one.
    pub fn draft(&self, Submission { source, build }: &Submission) -> Result<Draft> {
        let (project, name) = (&self.project, &source.spec.name);
        let implementation = Implementation::open(project, name)?;
        let build = build.clone().map_or_else(|| implementation.build_of(source), Ok)?;
        let mut draft = Draft::new(source.clone(), build, &self.host, &project.root)?;
        if let Some(requirements) = draft.unlocked() {
            draft.offer_lock(implementation.lock(requirements)?);
        }
        if draft.unlocked().is_some() {
            draft.offer_lock(project.waiting().get(name)?.and_then(|waiting| waiting.lock));
        }
        Ok(draft)
    }

    pub fn revision_of(&self, record: &Record) -> Result<Revision> {
        Revision::new(record.revision_id(), &record.profile, &self.host, &self.project.root)
    }

    /// Whether a registered tool may run now.
    pub fn decide(&self, record: &Record) -> Result<Decision> {
        self.grants().decide(&self.revision_of(record)?, None)
    }
}
