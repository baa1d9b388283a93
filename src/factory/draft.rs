//! Everything that is decided about a tool before the engine is asked.

use std::collections::BTreeMap;

use serde_json::json;

use super::Factory;
use crate::{
    catalog::{Implementation, Record, builtin},
    error::Result,
    progress::Progress,
    render::{BuildPlan, render},
    sandbox::{Access, Profile},
    spec::{Permissions, Source, Spec, example_arguments, is_official_base},
    text,
    verify::{Verified, with_mock_url},
    yaml::Fault,
};

pub struct Draft {
    /// The spec as its author wrote it, which is what the project keeps.
    pub written: Source,
    /// The same, with whatever a spec without a handler takes on.
    pub source: Source,
    pub implementation: Implementation,
    pub plan: BuildPlan,
    /// Whether the implementation folder is smith's to write.
    pub is_rendered: bool,
    pub profile: Profile,
    pub access: Access,
}

impl Factory {
    pub fn draft(&self, written: &Source, progress: &Progress) -> Result<Draft> {
        let implementation = self.project.implementation(&written.spec.name)?;
        let written =
            Source { pulled: written.pulled.clone().or_else(|| implementation.pulled(written)), ..written.clone() };
        let mut source = written.clone();
        let (mut hand_written, mut supervised) = (None, true);
        if source.spec.handlers().next().is_none() {
            hand_written = implementation.hand_written()?.filter(|_| written.pulled.is_none());
            supervised = hand_written.is_none() && !written.pulled.as_ref().is_some_and(|pulled| pulled.hand_written);
            if supervised { adopt_builtin(&mut source, progress) } else { adopt_hand_written(&mut source) }?;
            let has_no_fixtures = |case: &&mut crate::spec::Case| {
                case.files.is_empty() && case.mock.is_empty() && case.sockets.is_empty()
            };
            source.spec.tests.iter_mut().filter(has_no_fixtures).for_each(|case| case.live = true);
        }

        let (spec, is_rendered) = (&source.spec, hand_written.is_none());
        let (plan, outside) = match (&written.pulled, hand_written) {
            (Some(pulled), _) => (BuildPlan::pulled(&pulled.image), Vec::new()),
            (None, Some(files)) => (BuildPlan::hand_written(files), vec!["a hand-written Dockerfile".into()]),
            (None, None) => {
                let overrides = self.project.overrides()?;
                let templates = overrides.keys().map(|file| format!("the project's {file}.template"));
                (render(spec, &source.files, &overrides)?, templates.chain(unsandboxed_steps(spec)).collect())
            }
        };
        let profile = Profile {
            name: spec.name.clone(),
            permissions: spec.permissions(),
            env: spec.env.clone(),
            limits: spec.limits.clone(),
            stateful: spec.stateful,
            supervised,
            http_port: spec.http_port().filter(|_| supervised),
            outside,
            pulled: written.pulled.as_ref().map(|pulled| pulled.image.clone()),
        };
        let access = profile.access(&self.host, &self.project.root)?;
        let mut draft = Draft { written, source, implementation, plan, is_rendered, profile, access };
        if let Some(requirements) = &draft.plan.requirements
            && let Some((lock, true)) = draft.implementation.lock(requirements)?
        {
            draft.take_lock(lock);
        }
        Ok(draft)
    }
}

impl Draft {
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// Covers the spec, its files, locks, templates and the base's name.
    pub fn hash(&self) -> String {
        let fingerprint = self.source.fingerprint();
        text::digest(
            [fingerprint.as_bytes()]
                .into_iter()
                .chain(self.plan.files.iter().flat_map(|(path, content)| [path.as_bytes(), content])),
        )
    }

    pub(super) fn record(&self, verified: Verified, bases: BTreeMap<String, String>) -> Record {
        let spec = &self.source.spec;
        let first = verified.tools().first().cloned().unwrap_or_default();
        let example = match spec.tests.iter().find(|case| case.expects_success()) {
            Some(case) => {
                json!({ "name": case.tool.as_deref().or(first["name"].as_str()), "arguments": with_mock_url(&case.input, "https://example.com") })
            }
            None => json!({ "name": first["name"], "arguments": example_arguments(&first["inputSchema"]) }),
        };
        Record {
            version: spec.version.clone(),
            hash: self.hash(),
            fingerprint: self.written.fingerprint(),
            bases,
            profile: self.profile.clone(),
            instructions: spec.instructions.clone(),
            example,
            verified,
            published: self.profile.pulled.clone(),
        }
    }
}

/// The parts of a build that run code which is neither smith's nor from the official images.
fn unsandboxed_steps(spec: &Spec) -> impl Iterator<Item = String> {
    let base = (!is_official_base(spec.base_image())).then(|| format!("the base image {}", spec.base_image()));
    let scripts = spec.docker.install_scripts.then(|| "install scripts and source distributions".to_owned());
    let from_urls = spec.dependencies().into_iter().filter(|dependency| spec.ecosystem().is_from_url(dependency));
    base.into_iter().chain(scripts).chain(from_urls.map(|dependency| format!("the dependency {dependency}")))
}

/// MCPSmith ran its tools with the network open, so that is what one asks for unless its spec says otherwise.
fn adopt_hand_written(source: &mut Source) -> Result<()> {
    let spec = &mut source.spec;
    let permissions = spec.permissions.get_or_insert_with(Permissions::open_network);
    let needs_relay = !permissions.sockets.is_empty() || !permissions.routes(&spec.env).unwrap_or_default().is_empty();
    let has_fixtures = spec.tests.iter().any(|case| !case.files.is_empty() || !case.mock.is_empty());
    match [("permissions", needs_relay), ("tests", has_fixtures)]
        .into_iter()
        .find(|(_, needs_supervisor)| *needs_supervisor)
    {
        Some((key, _)) => {
            let message =
                "allowlists, sockets and fixtures need smith's supervisor, which a hand-written implementation lacks";
            Err(source.document.explain(Fault::at(key, message, "do without them, or move the code into `handler:`")))
        }
        None => Ok(()),
    }
}

fn adopt_builtin(source: &mut Source, progress: &Progress) -> Result<()> {
    let Source { spec, document, files, .. } = source;
    let Some(Source { spec: known, files: known_files, .. }) =
        builtin::source(&spec.name)?.filter(|known| accepts(&known.spec, spec))
    else {
        let names: Vec<_> = spec.inputs.iter().map(crate::spec::Field::name).collect();
        let example = format!(
            "handler:\n  node: |\n    export default async ({{ {} }}, ctx) => {{\n      return {{ … }};\n    }};",
            names.join(", ")
        );
        let fault = Fault::at(
            "",
            "the spec has no handler, hand-written implementation, or built-in tool that fits",
            format!("add such as:\n{example}"),
        );
        return Err(document.explain(fault));
    };
    progress
        .note(&format!("{} has no handler, so it takes the handler and permissions of the built-in tool", spec.name));
    files.extend(known_files);
    spec.include.extend(known.include);
    spec.env = known.env.into_iter().chain(spec.env.clone()).collect();
    spec.docker.packages.extend(known.docker.packages);
    spec.docker.dependencies.extend(known.docker.dependencies);
    spec.permissions = spec.permissions.take().or(known.permissions);
    spec.handler = known.handler;
    Ok(())
}

/// Whether every call that `spec` lets through is one that the built-in handler understands.
fn accepts(known: &Spec, spec: &Spec) -> bool {
    let all_known = spec
        .inputs
        .iter()
        .all(|input| known.inputs.iter().any(|own| own.name() == input.name() && own.kind() == input.kind()));
    let mut needed = known.inputs.iter().filter(|own| own.is_required());
    let same_language = spec.docker.base_image.is_none() || spec.ecosystem() == known.ecosystem();
    known.tools.is_empty()
        && spec.tools.is_empty()
        && same_language
        && all_known
        && needed.all(|own| spec.inputs.iter().any(|input| input.name() == own.name() && input.is_required()))
}
