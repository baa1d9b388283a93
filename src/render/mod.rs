//! A spec and templates to a [`BuildPlan`]. Pure: the same spec always gives the same bytes.

mod manifest;
mod requirements;
#[cfg(test)]
mod tests;
mod toolchain;

use include_dir::{Dir, include_dir};
pub use manifest::tool_folder;
use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
pub use requirements::{Requirements, Wanted};
use serde_json::{Map, Value, json};
pub use toolchain::INSTALLER_SCRIPT;

use crate::{
    error::{Kind, Result},
    files::{Tree, embedded},
    json::{Rounded, fields},
    spec::{Bases, Ecosystem, Installer, Source, Spec, node_major},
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

impl BuildPlan {
    pub fn hand_written(files: Tree) -> Self {
        Self { files, bases: Vec::new(), requirements: None, layered: false }
    }

    /// It builds nothing, and lets plain `docker build` give the same image.
    pub fn pulled(image: &str) -> Self {
        Self::hand_written([("Dockerfile".into(), format!("FROM {image}\n").into())].into())
    }

    pub fn lock(&self) -> Option<&[u8]> {
        self.files.get(self.requirements.as_ref()?.lock_file).map(Vec::as_slice)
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

/// `npm_keys` are more keys for `package.json`.
pub fn render(source: &Source, overrides: &Overrides, npm_keys: &Map<String, Value>) -> Result<BuildPlan> {
    let spec = &source.spec;
    let (ecosystem, of_project) = (spec.ecosystem(), source.toolchain()?);
    let Bases { base: base_image, node: node_image, has_snapshot } = spec.bases(of_project.image.as_deref());
    let installation = toolchain::Installation::of(source, of_project);
    check_steps_are_run(spec, installation.is_some(), overrides)?;
    // A project's installer also installs what the spec lists.
    let dependencies = if installation.is_some() { Vec::new() } else { spec.dependencies() };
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
        "has_snapshot": has_snapshot,
        "has_python": ecosystem == Ecosystem::Pypi,
        "packages": spec.docker.packages.iter().cloned().chain(node_needs).collect::<Vec<_>>(),
        "install_scripts": spec.docker.install_scripts,
        "runs_in_place": source.in_place_mount().is_some(),
        "setup": spec.docker.setup,
        "npm_lock": Installer::Npm.own_lock_file(),
        "npm_keys": npm_keys,
        "toolchain": installation.as_ref().map(toolchain::Installation::for_template),
        "npm_dependencies": npm_dependencies.collect::<Map<_, _>>(),
        "python_dependencies": if ecosystem == Ecosystem::Pypi { dependencies.as_slice() } else { &[] },
    });

    let package = fill("package.json", PACKAGE_TEMPLATE, overrides, &context)?;
    // An override may add dependencies of its own.
    context["npm_dependencies"] = parse_package(&package)?["dependencies"].take();
    let has_npm_dependencies = fields(&context["npm_dependencies"]).next().is_some();
    let requirements = match &installation {
        Some(installation) => {
            installation.requirements(if ecosystem == Ecosystem::Npm { node_image } else { base_image })
        }
        None if has_npm_dependencies => {
            Some(Requirements::listed(Ecosystem::Npm, package.clone(), String::new(), node_image))
        }
        None if dependencies.is_empty() || ecosystem == Ecosystem::Npm => None,
        None => Some(Requirements::listed(ecosystem, dependencies.join("\n"), String::new(), base_image)),
    };

    let mut plan = manifest::tool_folder(source);
    plan.extend(installation.iter().flat_map(toolchain::Installation::files));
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
pub fn render_run_image(
    runtime: &str,
    npm_runtime: Option<&str>,
    has_snapshot: bool,
    is_app_mounted: bool,
) -> Result<String> {
    let context = json!({
        "runtime": runtime,
        "npm_runtime": npm_runtime,
        "has_snapshot": has_snapshot,
        "is_app_mounted": is_app_mounted,
    });
    fill("Dockerfile.runs", RUN_IMAGE_TEMPLATE, &Overrides::new(), &context)
}

/// The packages that the `node` of an image links against, and that only Node's own images are sure to have.
fn libraries_for(node_image: &str) -> impl Iterator<Item = &'static str> {
    let is_alpine = node_image.contains("alpine");
    let atomic = if is_alpine { "libatomic" } else { "libatomic1" };
    let needs_atomic = node_major(node_image).is_none_or(|major| major >= 25);
    is_alpine.then_some("libstdc++").into_iter().chain(needs_atomic.then_some(atomic))
}

/// A project's own template may be older than the keys that the spec uses.
fn check_steps_are_run(spec: &Spec, uses_installer: bool, overrides: &Overrides) -> Result<()> {
    let Some(template) = overrides.get("Dockerfile") else { return Ok(()) };
    let steps = [
        ("setup", !spec.docker.setup.is_empty(), "in setup", "{% for command in setup %}"),
        ("dependencies_from", uses_installer, "if toolchain", "{% if toolchain %}"),
    ];
    let Some((key, .., tag)) = steps.into_iter().find(|(_, is_used, sign, _)| *is_used && !template.contains(sign))
    else {
        return Ok(());
    };
    Err(Kind::Spec
        .error(format!("the project's Dockerfile.template does not run `docker.{key}`"))
        .hint(format!("copy the `{tag}` steps from smith's own template"))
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
