//! A spec and templates to a [`BuildPlan`]. Pure: the same spec always gives the same bytes.

mod manifest;
#[cfg(test)]
mod tests;

use include_dir::{Dir, include_dir};
pub use manifest::tool_folder;
use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde_json::{Map, Value, json};

use crate::{
    error::{Kind, Result},
    files::{Tree, embedded},
    json::{Rounded, fields},
    spec::{Ecosystem, Source, Spec, node_major},
    text,
};

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/runtime");
const DOCKERFILE_TEMPLATE: &str = include_str!("../../templates/Dockerfile.template");
const RUN_IMAGE_TEMPLATE: &str = include_str!("../../templates/Dockerfile.runs");
const INDEX_TEMPLATE: &str = include_str!("../../templates/index.mjs");
const PACKAGE_TEMPLATE: &str = include_str!("../../templates/package.json.template");

/// The files that a project may override, each with a `<file>.template`.
pub const OVERRIDABLE: [&str; 3] = ["Dockerfile", "index.mjs", "package.json"];
/// The only step of the Dockerfile that differs between most tools. Only `docker.setup` follows it.
const TOOL_LAYER: &str = "COPY tool/ /app/tool/\n";
const PROJECTS_NPM_LOCK: &str = "project/package-lock.json";

/// A project's templates, by the name of the file that each makes.
pub type Overrides = std::collections::BTreeMap<&'static str, String>;

#[derive(Clone, Debug)]
pub struct BuildPlan {
    /// The implementation folder, which is the whole build context.
    pub files: Tree,
    /// The images to pull first.
    pub bases: Vec<String>,
    pub requirements: Option<Requirements>,
    /// Whether the Dockerfile is smith's own, and so is known to have [`TOOL_LAYER`].
    layered: bool,
}

/// Dependencies that need a lock file.
#[derive(Clone, Debug)]
pub struct Requirements {
    pub ecosystem: Ecosystem,
    /// `package.json`, or one pip requirement a line.
    pub text: String,
    /// The project's versions to keep: npm's lock file, or pip's constraints. May be empty.
    pub pins: String,
    /// The image whose package manager resolves them.
    pub image: String,
}

impl Requirements {
    /// Changes exactly when the lock must be made again. pip's answer depends on the Python version.
    pub fn digest(&self) -> String {
        let image = if self.ecosystem == Ecosystem::Pypi { &self.image } else { "" };
        text::digest([&self.text, image].into_iter().chain((!self.pins.is_empty()).then_some(&*self.pins)))
    }
}

impl BuildPlan {
    pub fn hand_written(files: Tree) -> Self {
        Self { files, bases: Vec::new(), requirements: None, layered: false }
    }

    /// It builds nothing, and lets plain `docker build` give the same image.
    pub fn pulled(image: &str) -> Self {
        Self::hand_written([("Dockerfile".into(), format!("FROM {image}\n").into())].into())
    }

    pub fn lock(&self) -> Option<&[u8]> {
        self.files.get(self.requirements.as_ref()?.ecosystem.lock_file()).map(Vec::as_slice)
    }

    /// The context of the steps before [`TOOL_LAYER`]. Tools that agree on it share one image.
    pub fn shared_part(&self) -> Option<Tree> {
        let (steps, _) = self.steps()?;
        let mut shared = self.files.clone();
        shared.retain(|path, _| !path.starts_with("tool/"));
        shared.insert("Dockerfile".into(), steps.into());
        Some(shared)
    }

    /// What [`TOOL_LAYER`] adds, by its paths in the image.
    pub fn tool_layer(&self) -> Tree {
        let own = self.files.iter().filter(|(path, _)| path.starts_with("tool/"));
        own.map(|(path, content)| (format!("app/{path}"), content.clone())).collect()
    }

    /// The context of the other steps, on the image made from [`Self::shared_part`].
    pub fn own_part(&self, shared_image: &str) -> Tree {
        let (_, setup) = self.steps().unwrap_or_default();
        let own = self.files.iter().filter(|(path, _)| path.starts_with("tool/") || *path == "runtime/setup.sh");
        let dockerfile = ("Dockerfile".to_owned(), format!("FROM {shared_image}\n{TOOL_LAYER}{setup}").into_bytes());
        own.map(|(path, content)| (path.clone(), content.clone())).chain([dockerfile]).collect()
    }

    /// The Dockerfile before and after [`TOOL_LAYER`].
    fn steps(&self) -> Option<(&str, &str)> {
        str::from_utf8(self.files.get("Dockerfile")?).ok()?.split_once(TOOL_LAYER).filter(|_| self.layered)
    }
}

pub fn render(source: &Source, overrides: &Overrides) -> Result<BuildPlan> {
    let (spec, of_project) = (&source.spec, &source.project_files().dependencies);
    let (ecosystem, dependencies) = (spec.ecosystem(), source.dependencies());
    check_setup_is_run(spec, overrides)?;
    // Where the project's lock says it all, a second one would only be thousands of lines to commit.
    let uses_projects_lock = ecosystem == Ecosystem::Npm
        && !of_project.pins.is_empty()
        && spec.dependencies().is_empty()
        && overrides.is_empty();
    let (base_image, node_image) = (spec.base_image(), spec.node_image());
    let borrows_node = base_image != node_image;
    let node_needs = libraries_for(node_image).filter(|_| borrows_node).map(String::from);
    let of_npm = dependencies.iter().filter(|_| ecosystem == Ecosystem::Npm).map(|one| ecosystem.split(one));
    let npm_dependencies = of_npm.map(|(name, range)| (name.into(), json!(if range.is_empty() { "*" } else { range })));
    let mut context = json!({
        "spec": spec,
        "name": spec.name,
        "version": spec.version,
        "base_image": base_image,
        "node_image": node_image,
        "borrows_node": borrows_node,
        "has_snapshot": spec.has_snapshot(),
        "has_python": ecosystem == Ecosystem::Pypi,
        "packages": spec.docker.packages.iter().cloned().chain(node_needs).collect::<Vec<_>>(),
        "install_scripts": spec.docker.install_scripts,
        "runs_in_place": source.in_place_mount().is_some(),
        "setup": spec.docker.setup,
        "npm_lock": if uses_projects_lock { PROJECTS_NPM_LOCK } else { Ecosystem::Npm.lock_file() },
        "npm_keys": of_project.npm_keys,
        "npm_dependencies": npm_dependencies.collect::<Map<_, _>>(),
        "python_dependencies": if ecosystem == Ecosystem::Pypi { dependencies.as_slice() } else { &[] },
    });

    let package = fill("package.json", PACKAGE_TEMPLATE, overrides, &context)?;
    // An override may add dependencies of its own.
    context["npm_dependencies"] = parse_package(&package)?["dependencies"].take();
    let has_npm_dependencies = fields(&context["npm_dependencies"]).next().is_some();
    let pins = of_project.pins.clone();
    let requirements = if has_npm_dependencies {
        let text = package.clone();
        (!uses_projects_lock).then(|| Requirements { ecosystem: Ecosystem::Npm, text, pins, image: node_image.into() })
    } else {
        let needs_pip = ecosystem == Ecosystem::Pypi && !dependencies.is_empty();
        needs_pip.then(|| Requirements { ecosystem, text: dependencies.join("\n"), pins, image: base_image.into() })
    };

    let mut plan = manifest::tool_folder(source);
    plan.extend(uses_projects_lock.then(|| (PROJECTS_NPM_LOCK.into(), of_project.pins.clone().into())));
    plan.extend(embedded(&RUNTIME).into_iter().map(|(path, content)| (format!("runtime/{path}"), content)));
    plan.insert("package.json".into(), package.into());
    for (file, default) in [("index.mjs", INDEX_TEMPLATE), ("Dockerfile", DOCKERFILE_TEMPLATE)] {
        plan.insert(file.into(), fill(file, default, overrides, &context)?.into());
    }

    let layered = !overrides.contains_key("Dockerfile");
    let mut bases = if layered { vec![node_image.to_owned(), base_image.to_owned()] } else { Vec::new() };
    bases.dedup();
    Ok(BuildPlan { files: plan, bases, requirements, layered })
}

/// Gives the Dockerfile of the image for one-off runs, which is made of the runtimes with these IDs.
pub fn render_run_image(python_runtime: &str, node_runtime: Option<&str>, is_app_mounted: bool) -> Result<String> {
    let context =
        json!({ "python_runtime": python_runtime, "node_runtime": node_runtime, "is_app_mounted": is_app_mounted });
    fill("Dockerfile.runs", RUN_IMAGE_TEMPLATE, &Overrides::new(), &context)
}

/// The packages that the `node` of an image links against, and that only Node's own images are sure to have.
fn libraries_for(node_image: &str) -> impl Iterator<Item = &'static str> {
    let is_alpine = node_image.contains("alpine");
    let atomic = if is_alpine { "libatomic" } else { "libatomic1" };
    let needs_atomic = node_major(node_image).is_none_or(|major| major >= 25);
    is_alpine.then_some("libstdc++").into_iter().chain(needs_atomic.then_some(atomic))
}

fn check_setup_is_run(spec: &Spec, overrides: &Overrides) -> Result<()> {
    if spec.docker.setup.is_empty() || overrides.get("Dockerfile").is_none_or(|template| template.contains("in setup"))
    {
        return Ok(());
    }
    Err(Kind::Spec
        .error("the project's Dockerfile.template does not run `docker.setup`")
        .hint("copy the `{% for command in setup %}` steps from smith's own template")
        .with("file", "Dockerfile.template"))
}

fn fill(file: &str, default: &str, overrides: &Overrides, context: &Value) -> Result<String> {
    let template = overrides.get(file).map_or(default, String::as_str);
    let name = format!("{file}.template");
    let failed = |cause: minijinja::Error| {
        let variables: Vec<_> = fields(context).map(|(variable, _)| variable.as_str()).collect();
        let hint = format!("a template may use: {}", variables.join(", "));
        let error = Kind::Spec.error(format!("the template cannot be rendered: {cause}"));
        error.hint(hint).with("file", &name).with("line", cause.line()).caused_by(cause)
    };
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
        .set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build().map_err(failed)?);
    environment.render_named_str(&name, template, Serde(Rounded(context))).map_err(failed)
}

fn parse_package(package: &str) -> Result<Value> {
    serde_json::from_str::<Map<String, Value>>(package).map(Value::from).map_err(|cause| {
        let error = Kind::Spec.error(format!("package.json.template does not give a JSON object: {cause}"));
        error.hint("pass each value through `| tojson`").with("file", "package.json.template").caused_by(cause)
    })
}
