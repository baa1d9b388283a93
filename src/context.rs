//! What every command works with: this machine, one project, and an engine once one is needed.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::OnceCell;

use crate::{
    engine::Engine,
    error::Result,
    exec::Run,
    files::Batch,
    host::Host,
    progress::Progress,
    restriction::{Level, Operations, Restrictions},
    revision::{Build, Draft, LockFile, Revision, Submission},
    sandbox::{Access, Callee, Profile, docker_line},
    session::Launcher,
    spec::Source,
    store::{Implementation, Project, Record},
    text,
    trust::{Decision, Grants},
};

pub struct Context {
    pub host: Host,
    pub project: Project,
    engine: Arc<OnceCell<Engine>>,
}

impl Context {
    pub fn new(host: Host, project: Project) -> Self {
        Self { host, project, engine: Arc::default() }
    }

    /// Gives what a command with these variables works with. Its settings must be this process's.
    pub fn with_variables(&self, variables: BTreeMap<String, String>) -> Self {
        let host = self.host.with_variables(variables);
        Self { host, project: self.project.clone(), engine: Arc::clone(&self.engine) }
    }

    /// Connects at the first need, so that what needs no engine works without one.
    pub async fn engine(&self) -> Result<&Engine> {
        self.engine.get_or_try_init(|| Engine::connect(&self.host)).await
    }

    pub async fn launcher(&self) -> Result<Launcher<'_>> {
        Ok(Launcher {
            engine: self.engine().await?,
            host: &self.host,
            project: &self.project,
            read_only: false,
            progress: Progress::silent(),
        })
    }

    /// The command that starts `record`'s tool with no more than `access`. It does not connect to the engine.
    pub fn run_line(&self, record: &Record, access: &Access, is_approved: bool) -> String {
        let connected = self.engine.get().map(|engine| engine.capabilities().passthrough);
        let passthrough = connected.unwrap_or_else(|| Engine::last_known_passthrough(&self.host));
        let volume = record.data_volume(&self.project, access);
        let plain = docker_line(&record.own_image(&self.project), access, volume, passthrough);
        let is_unrestricted = Restrictions::load(&self.project).is_ok_and(|restrictions| {
            !restrictions.has_any_on(record.name())
                && restrictions.on_requests(record.name(), &access.network).is_empty()
        });
        // Only smith checks a grant or a restriction, and makes a call to another tool.
        let needs_no_smith = is_approved && is_unrestricted && record.profile.permissions.tools.is_empty();
        plain.filter(|_| needs_no_smith).unwrap_or_else(|| {
            let is_found = Project::find(&self.host, None).is_ok_and(|found| found.root == self.project.root);
            let root = self.project.root.to_string_lossy();
            let chosen = if is_found { &[][..] } else { &["--project", &root] };
            text::shell_line([&["smith", "run", record.name()], chosen].concat())
        })
    }

    pub fn grants(&self) -> Grants<'_> {
        Grants { host: &self.host, project: &self.project }
    }

    /// Stages what the approval of `record` means for the restrictions. With a `level`, its destructive operations get that.
    pub fn stage_restrictions(&self, batch: &mut Batch, record: &Record, level: Option<Level>) -> Result<()> {
        let mut restrictions = Restrictions::load(&self.project)?;
        let operations = Operations { profile: &record.profile, listings: &record.verified.tools, host: &self.host };
        operations.approve_into(&mut restrictions, level);
        restrictions.stage(&self.project, batch)
    }

    /// Completes a submission from the project's files, and with the lock that was made for it, if there is one.
    pub fn draft(&self, submission: &Submission) -> Result<Draft> {
        let mut draft = self.draft_without_callees(submission)?;
        draft.revision.access.tools = self.callees_with_permissions(&draft.profile);
        Ok(draft)
    }

    /// Gives what the project's files say now.
    pub fn draft_in_project(&self, name: &str) -> Result<Option<Draft>> {
        self.project.specs().get(name)?.map(|source| self.draft(&source.into())).transpose()
    }

    /// Gives the revision that was submitted and waits for approval, unless it cannot be read or is registered by now.
    pub fn submitted(&self, name: &str) -> Option<Draft> {
        let draft = self.draft(&self.project.waiting().submission(name).ok()??).ok()?;
        let registered = self.project.records().get(name).ok()?;
        registered.is_none_or(|record| record.revision_id() != draft.revision.id).then_some(draft)
    }

    fn draft_without_callees(&self, Submission { source, build }: &Submission) -> Result<Draft> {
        let name = &source.spec.name;
        let implementation = Implementation::open(&self.project, name)?;
        if build.is_none()
            && let Some(draft) = self.registered_before_installers(source, &implementation)
        {
            return Ok(draft);
        }
        let build = build.clone().map_or_else(|| implementation.build_of(source), Ok)?;
        let draft = Draft::new(source.clone(), build, &self.host, &self.project.root)?;
        let Some(requirements) = draft.unlocked() else { return Ok(draft) };
        let fits = |lock: &LockFile| lock.made_for == requirements.digest();
        let lock = match implementation.lock(requirements)?.filter(fits) {
            Some(lock) => Some(lock),
            None => self.project.waiting().get(name)?.and_then(|waiting| waiting.lock),
        };
        Draft::new(draft.written, Build { lock, ..draft.build }, &self.host, &self.project.root)
    }

    /// A revision that was registered before installers were used keeps its ID and its pins, until it is edited.
    fn registered_before_installers(&self, source: &Source, implementation: &Implementation) -> Option<Draft> {
        source.spec.docker.dependencies_from.as_ref()?;
        let record = self.project.records().get(&source.spec.name).ok()?.filter(|record| !record.has_companions)?;
        let lock = implementation.lock_named(source.spec.ecosystem().lock_file()).ok()?;
        let build = Build { lock, ..implementation.build_of(source).ok()? };
        let draft = Draft::new(source.clone().before_installers(), build, &self.host, &self.project.root).ok()?;
        (draft.revision.id == record.revision_id()).then_some(draft)
    }

    pub fn revision_of(&self, record: &Record) -> Result<Revision> {
        let mut revision = Revision::new(record.revision_id(), &record.profile, &self.host, &self.project.root)?;
        revision.access.tools = self.callees_with_permissions(&record.profile);
        Ok(revision)
    }

    /// Gives what a grant to `run` is given to. `outside` is what installing its packages runs outside the sandbox.
    pub fn revision_of_run(&self, run: &Run, outside: &[String]) -> Result<Revision> {
        let profile = Profile { outside: outside.into(), ..run.permissions.profile(&self.host, &self.project.root)? };
        let mut revision = Revision::new(&run.revision_id(), &profile, &self.host, &self.project.root)?;
        if !run.calls_as_its_caller() {
            revision.access.tools = self.callees_with_permissions(&profile);
        }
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
