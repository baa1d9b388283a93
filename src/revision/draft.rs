//! A revision with all that it is made of: everything that is decided before the engine is asked.

use std::path::Path;

use super::{Build, LockFile, Origin, Revision, adopt::adopt};
use crate::{
    error::Result,
    files::{self, Tree},
    host::Host,
    render::{BuildPlan, OVERRIDABLE, Overrides, Requirements, render},
    sandbox::{Profile, ProjectFile, ServerKind},
    spec::{Ecosystem, Source, is_official_base},
    text,
};

/// In hexadecimal digits. An author who could make two revisions with one ID could show one and run the other.
const ID_LENGTH: usize = 32;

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
    pub fn new(written: Source, mut build: Build, host: &Host, project_root: &Path) -> Result<Self> {
        let mut source = written.clone();
        let is_hand_written = match &build.origin {
            Origin::Pulled(pulled) => pulled.hand_written && !source.spec.has_handler(),
            origin => *origin == Origin::HandWritten,
        };
        if !source.spec.has_handler() {
            adopt(&mut source, is_hand_written)?;
        }

        let (spec, lock) = (&source.spec, build.lock.take());
        let (plan, outside) = match &build.origin {
            Origin::Pulled(pulled) => (BuildPlan::pulled(&pulled.image), Vec::new()),
            Origin::HandWritten => {
                (BuildPlan::hand_written(build.files.clone()), vec!["a hand-written Dockerfile".into()])
            }
            Origin::Rendered => {
                let templates = build.files.keys().map(|file| format!("the project's {file}"));
                let plan = render(&source, &overrides(&build.files))?;
                (plan, templates.chain(unsandboxed_steps(&source)).collect())
            }
        };
        let profile = Profile {
            name: spec.name.clone(),
            permissions: spec.permissions(),
            env: spec.env.clone(),
            limits: spec.limits.clone(),
            stateful: spec.stateful,
            supervised: !is_hand_written,
            http_port: spec.http_port().filter(|_| !is_hand_written),
            outside,
            pulled: build.origin.pulled().map(|pulled| pulled.image.clone()),
            server: spec.server().map(|server| server.url.clone().map_or(ServerKind::Package, ServerKind::Url)),
        };
        let mut revision = Revision::new(&id(&written, &build), &profile, host, project_root)?;
        if written.project.is_none() {
            let paths = written.spec.project_paths().into_iter();
            revision.access.project_files = paths.map(|path| ProjectFile { root: project_root.into(), path }).collect();
        }
        let mut draft = Self { revision, written, build, source, plan, profile };
        draft.offer_lock(lock);
        Ok(draft)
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

    pub fn has_live_tests(&self) -> bool {
        self.source.spec.tests.iter().any(|case| case.live)
    }

    /// What a reader of its spec alone would not expect.
    pub fn note(&self) -> Option<String> {
        (!self.written.spec.has_handler() && self.profile.supervised).then(|| {
            format!("{} has no handler, so it takes the handler and permissions of the built-in tool", self.name())
        })
    }

    /// Its requirements, if it has some and they are not locked yet.
    pub fn unlocked(&self) -> Option<&Requirements> {
        self.plan.requirements.as_ref().filter(|_| self.plan.lock().is_none())
    }

    /// Takes a lock file, if it needs one and that was made for its requirements. That makes it another revision.
    pub fn offer_lock(&mut self, offered: Option<LockFile>) {
        let Some((requirements, lock)) = self.unlocked().zip(offered) else { return };
        if lock.made_for != requirements.digest() {
            return;
        }
        let (ecosystem, file) = (requirements.ecosystem, requirements.ecosystem.lock_file());
        // A lock may come from git, or name what a dependency of a dependency wants.
        let mut urls = lock.undeclared_urls(ecosystem, &self.source.dependencies());
        urls.retain(|url| !self.profile.outside.contains(url));
        self.profile.outside.extend(urls);
        self.plan.files.insert(file.into(), lock.content.clone().into());
        self.build.lock = Some(lock);
        self.revision.access.outside.clone_from(&self.profile.outside);
        self.revision.id = id(&self.written, &self.build);
    }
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
fn unsandboxed_steps(source: &Source) -> Vec<String> {
    let (spec, ecosystem, dependencies) = (&source.spec, source.spec.ecosystem(), source.dependencies());
    let base = (!is_official_base(spec.base_image())).then(|| format!("the base image {}", spec.base_image()));
    let mut steps = Vec::from_iter(base);
    steps.extend(spec.docker.install_scripts.then(|| "install scripts and source distributions".to_owned()));
    let from_urls = dependencies.iter().filter(|dependency| ecosystem.is_from_url(dependency));
    steps.extend(from_urls.map(|dependency| format!("the dependency {dependency}")));
    if let Some(lock) = LockFile::of_project(source).filter(|_| ecosystem == Ecosystem::Npm) {
        steps.extend(lock.undeclared_urls(ecosystem, &dependencies));
    }
    steps.extend(spec.docker.setup.iter().map(|command| format!("the setup command `{}`", command.trim_end())));
    steps
}
