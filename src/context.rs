//! What every command works with: this machine, one project, and an engine once one is needed.

use tokio::sync::OnceCell;

use crate::{
    engine::Engine,
    error::Result,
    host::Host,
    revision::{Draft, Revision, Submission},
    sandbox::{Access, Callee, Profile, docker_line},
    session::{Dispatch, Launcher},
    store::{Implementation, Project, Record},
    text,
    trust::{Decision, Grants},
};

pub struct Context {
    pub host: Host,
    pub project: Project,
    /// Makes the calls of tools to other tools.
    pub dispatch: Dispatch,
    engine: OnceCell<Engine>,
}

impl Context {
    pub fn new(host: Host, project: Project, dispatch: Dispatch) -> Self {
        Self { host, project, dispatch, engine: OnceCell::new() }
    }

    /// Connects at the first need, so that what needs no engine works without one.
    pub async fn engine(&self) -> Result<&Engine> {
        self.engine.get_or_try_init(|| Engine::connect(&self.host)).await
    }

    pub async fn launcher(&self) -> Result<Launcher<'_>> {
        let Self { host, project, dispatch, .. } = self;
        Ok(Launcher { engine: self.engine().await?, host, project, dispatch, read_only: false })
    }

    /// The command that starts `record`'s tool with no more than `access`. It does not connect to the engine.
    pub fn run_line(&self, record: &Record, access: &Access, is_approved: bool) -> String {
        let connected = self.engine.get().map(|engine| engine.capabilities().passthrough);
        let passthrough = connected.unwrap_or_else(|| Engine::last_known_passthrough(&self.host));
        let volume = record.data_volume(&self.project, access);
        let plain = docker_line(&record.own_image(&self.project), access, volume, passthrough);
        // Only smith checks a grant, and makes a call to another tool.
        plain.filter(|_| is_approved && record.profile.permissions.tools.is_empty()).unwrap_or_else(|| {
            let is_found = Project::find(&self.host, None).is_ok_and(|found| found.root == self.project.root);
            let root = self.project.root.to_string_lossy();
            let chosen = if is_found { &[][..] } else { &["--project", &root] };
            text::shell_line([&["smith", "run", record.name()], chosen].concat())
        })
    }

    pub fn grants(&self) -> Grants<'_> {
        Grants { host: &self.host, project: &self.project }
    }

    /// Completes a submission from the project's files, and with the lock that was made for it, if there is one.
    pub fn draft(&self, submission: &Submission) -> Result<Draft> {
        let mut draft = self.draft_without_callees(submission)?;
        draft.revision.access.tools = self.callees_with_permissions(&draft.profile);
        Ok(draft)
    }

    fn draft_without_callees(&self, Submission { source, build }: &Submission) -> Result<Draft> {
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
        let mut revision = Revision::new(record.revision_id(), &record.profile, &self.host, &self.project.root)?;
        revision.access.tools = self.callees_with_permissions(&record.profile);
        Ok(revision)
    }

    /// The tools that `caller` can reach, as they are registered or else as their specs say.
    /// One that is missing or cannot be read is left out, which is safe: each call is checked against the grant.
    pub fn callees(&self, caller: &Profile) -> Vec<Callee> {
        Callee::all_of(caller, |name| {
            let profile = match self.project.records().get(name).ok()? {
                Some(record) => record.profile,
                None => self.draft_without_callees(&self.project.specs().get(name).ok()??.into()).ok()?.profile,
            };
            Some((profile.access(&self.host, &self.project.root).ok()?, profile.permissions.tools.0))
        })
    }

    fn callees_with_permissions(&self, caller: &Profile) -> Vec<Callee> {
        self.callees(caller).into_iter().filter(|callee| !callee.access.is_empty()).collect()
    }

    /// Whether a registered tool may run now.
    pub fn decide(&self, record: &Record) -> Result<Decision> {
        self.grants().decide(&self.revision_of(record)?, None)
    }
}
