//! A revision with all that it is made of: everything that is decided before the engine is asked.

use std::path::Path;

use indexmap::IndexSet;

use super::{Build, Origin, Revision, adopt::adopt, before_installers};
use crate::{
    error::Result,
    files::{self, Tree},
    host::Host,
    render::{BuildPlan, OVERRIDABLE, Overrides, Requirements, render},
    sandbox::{Profile, Program, ProjectFile},
    spec::{Source, is_official_base, locked_addresses, undeclared},
    text,
};

/// In hexadecimal digits. An author who could make two revisions with one ID could show one and run the other.
const ID_LENGTH: usize = 32;

/// It never changes. A lock, or the project's files once they are read, make another.
#[derive(Clone)]
pub struct Draft {
    pub revision: Revision,
    /// The spec as its author wrote it, which is what the project keeps.
    pub written: Source,
    pub build: Build,
    /// The spec with whatever it takes on if it has no handler.
    pub source: Source,
    pub plan: BuildPlan,
    pub profile: Profile,
}

impl Draft {
    /// A lock in `build` counts only if it was made for the spec's requirements.
    pub fn new(written: Source, mut build: Build, host: &Host, project_root: &Path) -> Result<Self> {
        let mut source = written.clone();
        let is_hand_written = match &build.origin {
            Origin::Pulled(pulled) => pulled.hand_written && !source.spec.has_handler(),
            origin => *origin == Origin::HandWritten,
        };
        if !source.spec.has_handler() {
            adopt(&mut source, is_hand_written)?;
        }
        let (plan, outside) = plan(source.clone(), &mut build)?;

        let spec = &source.spec;
        let program = match spec.server() {
            Some(server) => server.url.clone().map_or(Program::Package, Program::Url),
            None if is_hand_written => Program::HandWritten,
            None => Program::Handlers,
        };
        let profile = Profile {
            name: spec.name.clone(),
            permissions: spec.permissions(),
            env: spec.env.clone(),
            limits: spec.limits.clone(),
            stateful: spec.stateful,
            program,
            http_port: spec.http_port().filter(|_| !is_hand_written),
            outside,
            requests: spec.requests(),
            pulled: build.origin.pulled().map(|pulled| pulled.image.clone()),
        };
        let mut revision = Revision::new(&id(&written, &build), &profile, host, project_root)?;
        if written.project.is_none() {
            let paths = written.spec.project_paths().into_iter();
            revision.access.project_files = paths.map(|path| ProjectFile { root: project_root.into(), path }).collect();
        }
        Ok(Self { revision, written, build, source, plan, profile })
    }

    pub fn name(&self) -> &str {
        &self.revision.name
    }

    /// Covers all that goes into the image and its tests, smith's own part included. Another hash means another build.
    pub fn hash(&self) -> String {
        hash_of(&self.source.fingerprint_with_defaults(), &self.plan.files)
    }

    /// The hash that format 1 stored if `files` were its build context.
    pub fn format_1_hash(&self, files: &Tree) -> String {
        hash_of(&self.source.format_1_fingerprint(), files)
    }

    /// Gives their indexes among its tests.
    pub fn live_tests(&self) -> Vec<usize> {
        let spec = &self.source.spec;
        (0..spec.tests.len()).filter(|&index| spec.is_live(&spec.tests[index])).collect()
    }

    /// What a reader of its spec alone would not expect.
    pub fn note(&self) -> Option<String> {
        (!self.written.spec.has_handler() && self.profile.program.is_supervised()).then(|| {
            format!("{} has no handler, so it takes the handler and permissions of the built-in tool", self.name())
        })
    }

    /// Its requirements, if it has some and they are not locked yet.
    pub fn unlocked(&self) -> Option<&Requirements> {
        self.plan.requirements.as_ref().filter(|_| self.plan.lock().is_none())
    }
}

/// Gives the plan, and the parts of it that run outside the sandbox. It drops a lock that does not fit from `build`.
fn plan(mut source: Source, build: &mut Build) -> Result<(BuildPlan, Vec<String>)> {
    let offered = build.lock.take();
    let mut plan = match &build.origin {
        Origin::Pulled(pulled) => return Ok((BuildPlan::pulled(&pulled.image), Vec::new())),
        Origin::HandWritten => {
            return Ok((BuildPlan::hand_written(build.files.clone()), vec!["a hand-written Dockerfile".into()]));
        }
        Origin::Rendered if before_installers::has_own_pins(&source, offered.as_ref()) => {
            before_installers::render_pinned(&mut source, offered.as_ref(), &overrides(&build.files))?
        }
        Origin::Rendered => render(&source, &overrides(&build.files), &Default::default())?,
    };
    let templates = build.files.keys().map(|file| format!("the project's {file}"));
    let mut outside: Vec<_> = templates.chain(unsandboxed_steps(&source)?).collect();
    if let Some(requirements) = plan.requirements.as_ref().filter(|_| plan.lock().is_none())
        && let Some(lock) = offered.filter(|lock| lock.made_for == requirements.digest())
    {
        // A lock may come from git, or name what a dependency of a dependency wants.
        let addresses = locked_addresses(requirements.lock_file, &lock.content);
        let mut urls = undeclared_in(requirements.lock_file, &addresses, &source)?;
        urls.retain(|url| !outside.contains(url));
        outside.extend(urls);
        plan.files.insert(requirements.lock_file.into(), lock.content.clone().into());
        build.lock = Some(lock);
    }
    Ok((plan, outside))
}

fn hash_of(fingerprint: &str, files: &Tree) -> String {
    text::digest([fingerprint.as_bytes()].into_iter().chain(files::parts(files)))
}

fn id(written: &Source, build: &Build) -> String {
    let image = build.origin.pulled().map(|pulled| format!("{} {}", pulled.image, pulled.hand_written));
    let heading = [written.fingerprint(), build.origin.name().into(), image.unwrap_or_default()];
    let lock = build.lock.as_ref().map_or("", |lock| &lock.content).as_bytes();
    text::digest(heading.iter().map(String::as_bytes).chain([lock]).chain(files::parts(&build.files)))[..ID_LENGTH]
        .into()
}

fn overrides(files: &Tree) -> Overrides {
    let template = |file| Some((file, String::from_utf8_lossy(files.get(&format!("{file}.template"))?).into()));
    OVERRIDABLE.into_iter().filter_map(template).collect()
}

/// The parts of a build that run code which is neither smith's nor from the official images.
fn unsandboxed_steps(source: &Source) -> Result<Vec<String>> {
    let (spec, toolchain) = (&source.spec, source.toolchain()?);
    let base = spec.bases(toolchain.image.as_deref()).base;
    let mut steps = Vec::from_iter((!is_official_base(base)).then(|| format!("the base image {base}")));
    steps.extend(spec.docker.install_scripts.then(|| "install scripts and source distributions".to_owned()));
    let from_urls = dependencies(source)?.into_iter().filter(|dependency| spec.ecosystem().is_from_url(dependency));
    steps.extend(from_urls.map(|dependency| format!("the dependency {dependency}")));
    steps.extend(toolchain.indexes.iter().map(|index| format!("the package index {index}")));
    let lock_name = toolchain.lock.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    steps.extend(undeclared_in(lock_name, &toolchain.locked_addresses, source)?);
    steps.extend(spec.docker.setup.iter().map(|command| format!("the setup command `{}`", command.trim_end())));
    Ok(IndexSet::<String>::from_iter(steps).into_iter().collect())
}

/// Gives the `addresses` of a lock that no dependency names, in a grant's words.
fn undeclared_in(lock_name: &str, addresses: &[String], source: &Source) -> Result<Vec<String>> {
    let undeclared = undeclared(addresses, source.spec.ecosystem(), &dependencies(source)?);
    Ok(undeclared.iter().map(|address| format!("{address} in {lock_name}")).collect())
}

fn dependencies(source: &Source) -> Result<Vec<String>> {
    Ok([source.toolchain()?.dependencies.clone(), source.spec.dependencies()].concat())
}
