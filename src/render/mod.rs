//! A spec and templates to a [`BuildPlan`]. Pure: the same spec always gives the same bytes.

mod manifest;
#[cfg(test)]
mod tests;

use include_dir::{Dir, include_dir};
use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde_json::{Map, Value, json};

use crate::{
    error::{Kind, Result},
    files::{Tree, embedded},
    json::Rounded,
    spec::{Ecosystem, Spec},
    text,
};

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/runtime");

/// The files that a project may override, each with a `<file>.template`.
pub const OVERRIDABLE: [&str; 3] = ["Dockerfile", "index.mjs", "package.json"];
/// The Dockerfile's last step, and the only one that differs between most tools.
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
    /// Whether the Dockerfile is smith's own, and so is known to end with [`TOOL_LAYER`].
    layered: bool,
}

/// Dependencies that need a lock file.
#[derive(Clone, Debug)]
pub struct Requirements {
    pub ecosystem: Ecosystem,
    /// `package.json`, or one pip requirement a line.
    pub text: String,
    /// The image whose package manager resolves them.
    pub image: String,
}

impl Requirements {
    /// Changes exactly when the lock must be made again. pip's answer depends on the Python version.
    pub fn digest(&self) -> String {
        text::digest([self.text.as_str(), if self.ecosystem == Ecosystem::Pypi { &self.image } else { "" }])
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

    /// The context of everything but the last step. Tools that agree on it share one image.
    pub fn shared_part(&self) -> Option<Tree> {
        let dockerfile = self.files.get("Dockerfile")?.strip_suffix(TOOL_LAYER.as_bytes()).filter(|_| self.layered)?;
        let mut shared = self.files.clone();
        shared.retain(|path, _| !path.starts_with("tool/"));
        shared.insert("Dockerfile".into(), dockerfile.to_vec());
        Some(shared)
    }

    /// The context of the last step, on the image made from [`Self::shared_part`].
    pub fn own_part(&self, shared_image: &str) -> Tree {
        let own = self.files.iter().filter(|(path, _)| path.starts_with("tool/"));
        let dockerfile = ("Dockerfile".to_owned(), format!("FROM {shared_image}\n{TOOL_LAYER}").into_bytes());
        own.map(|(path, content)| (path.clone(), content.clone())).chain([dockerfile]).collect()
    }
}

/// `files` are those that the spec names.
pub fn render(spec: &Spec, files: &Tree, overrides: &Overrides) -> Result<BuildPlan> {
    let (ecosystem, dependencies) = (spec.ecosystem(), spec.dependencies());
    let (base_image, node_image) = (spec.base_image(), spec.node_image());
    let borrows_node = base_image != node_image;
    // Node's musl build links against this, and only Node's own Alpine image has it.
    let node_needs = (borrows_node && base_image.contains("alpine")).then(|| "libstdc++".to_owned());
    let npm_dependencies =
        dependencies.iter().filter(|_| ecosystem == Ecosystem::Npm).map(|dependency| {
            match ecosystem.split(dependency) {
                (name, "") => (name.to_owned(), json!("*")),
                (name, range) => (name.to_owned(), json!(range)),
            }
        });
    let mut context = json!({
        "spec": spec,
        "name": spec.name,
        "version": spec.version,
        "base_image": base_image,
        "node_image": node_image,
        "borrows_node": borrows_node,
        "packages": spec.docker.packages.iter().cloned().chain(node_needs).collect::<Vec<_>>(),
        "install_scripts": spec.docker.install_scripts,
        "npm_dependencies": npm_dependencies.collect::<Map<_, _>>(),
        "python_dependencies": if ecosystem == Ecosystem::Pypi { dependencies.as_slice() } else { &[] },
    });

    let package = fill("package.json", include_str!("../../templates/package.json.template"), overrides, &context)?;
    // An override may add dependencies of its own.
    context["npm_dependencies"] = parse_package(&package)?["dependencies"].take();
    let requirements = if context["npm_dependencies"].as_object().is_some_and(|all| !all.is_empty()) {
        Some(Requirements { ecosystem: Ecosystem::Npm, text: package.clone(), image: node_image.into() })
    } else {
        (ecosystem == Ecosystem::Pypi && !dependencies.is_empty()).then(|| Requirements {
            ecosystem,
            text: dependencies.join("\n"),
            image: base_image.into(),
        })
    };

    let mut plan = manifest::tool_folder(spec, files);
    plan.extend(embedded(&RUNTIME).into_iter().map(|(path, content)| (format!("runtime/{path}"), content)));
    plan.insert("package.json".into(), package.into());
    plan.insert(
        "index.mjs".into(),
        fill("index.mjs", include_str!("../../templates/index.mjs"), overrides, &context)?.into(),
    );
    plan.insert(
        "Dockerfile".into(),
        fill("Dockerfile", include_str!("../../templates/Dockerfile.template"), overrides, &context)?.into(),
    );

    let layered = !overrides.contains_key("Dockerfile");
    let mut bases = if layered { vec![node_image.to_owned(), base_image.to_owned()] } else { Vec::new() };
    bases.dedup();
    Ok(BuildPlan { files: plan, bases, requirements, layered })
}

fn fill(file: &str, default: &str, overrides: &Overrides, context: &Value) -> Result<String> {
    let template = overrides.get(file).map_or(default, String::as_str);
    let name = format!("{file}.template");
    let failed = |cause: minijinja::Error| {
        let variables = context.as_object().into_iter().flat_map(Map::keys).cloned().collect::<Vec<_>>().join(", ");
        let error = Kind::Spec.error(format!("the template cannot be rendered: {cause}"));
        error
            .hint(format!("a template may use: {variables}"))
            .with("file", &name)
            .with("line", cause.line())
            .caused_by(cause)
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
