//! The spec for a file of commands.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    file::Commands,
    manifest, outputs,
    tasks::{Runner, Task},
};
use crate::{
    context::Context,
    error::Result,
    import::{
        Imported,
        script::{Language, packages},
        spec_name,
    },
    spec::{Ecosystem, Installer, NODE_SLIM, Source, WORKSPACE, relative_path},
    text,
};

pub const HINT: &str = "correct that file, or write the spec by hand";
const MAX_DESCRIPTION: usize = 120;

pub fn source_of(spec: &Value, cx: &Context) -> Result<Source> {
    cx.project.specs().with_project_files(Imported::new(spec.clone(), Vec::new(), HINT)?.source)
}

impl Commands {
    pub fn spec(&self, name: Option<&str>, may_write: bool, cx: &Context) -> Result<Value> {
        let recipes = &self.recipes;
        let repository = cx.project.repository();
        let folder = cx.project.root.join(self.folder());
        let manifest = match self.runner {
            Runner::Package | Runner::Python => Some(self.path.clone()),
            Runner::Make | Runner::Just => manifest::nearest(&self.path, recipes, &repository),
        };
        let of_project = json!({ "source": ".", "target": WORKSPACE, "write": may_write.then_some(true) });
        // The tasks depend on the installer, which only a spec's own reading tells.
        let mut spec = json!({
            "name": name.map_or_else(|| spec_name(&folder.file_name().unwrap_or_default().to_string_lossy()), Into::into),
            "description": format!("Runs the project's own commands, from {}", self.path),
            "tasks": { "any": { "run": ["true"] } },
            "docker": { "dependencies_from": manifest.map(|path| manifest::all_dependencies_from(&path, &repository)) },
            "permissions": { "mounts": [of_project] },
            "limits": { "timeout": "10m", "memory": "4GiB", "cpus": 8 },
        });
        let source = source_of(&spec, cx)?;
        let toolchain = source.toolchain()?;
        let has_python = source.spec.ecosystem() == Ecosystem::Pypi;

        // Yarn runs no script in a project that has no lock of its own.
        let is_unlocked_yarn = toolchain.installer == Installer::Yarn && toolchain.lock.is_none();
        let installer = if is_unlocked_yarn { Installer::Npm } else { toolchain.installer };
        let tasks = self.tasks.iter().map(|task| self.task(task, installer));
        spec["tasks"] = json!(self.names().into_iter().zip(tasks).collect::<IndexMap<_, _>>());
        spec["docker"]["packages"] = json!(self.packages(has_python));
        // Debian has `just` from version 13 on, and Node's images are built on 12 unless their tag says otherwise.
        if self.runner == Runner::Just && !has_python {
            spec["docker"]["base_image"] =
                toolchain.image.as_deref().unwrap_or(NODE_SLIM).replace("-slim", "-trixie-slim").into();
        }
        let outputs = outputs::find(self.folder(), recipes, &toolchain.files, &cx.project);
        let mounts = outputs
            .iter()
            .map(|path| json!({ "source": path, "target": format!("{WORKSPACE}/{path}"), "write": true }));
        spec["permissions"]["mounts"] = [of_project].into_iter().chain(mounts).collect();
        Ok(spec)
    }

    fn packages(&self, has_python: bool) -> Vec<&'static str> {
        let mut packages = packages::needed_by(&self.recipes, Language::Shell("sh"));
        packages.retain(|package| *package != "python3" || !has_python);
        packages.extend((self.runner == Runner::Make && !packages.contains(&"make")).then_some("make"));
        packages.extend((self.runner == Runner::Just).then_some("just"));
        packages
    }

    fn task(&self, Task { name, comment, recipe }: &Task, installer: Installer) -> Value {
        let file = &self.path[self.folder().len()..];
        let is_usual = Runner::FILES.iter().any(|(usual, _)| *usual == file);
        let run = match self.runner {
            // Only npm needs to be told where its own options end.
            Runner::Package if installer == Installer::Npm => vec!["npm", "run", name, "--"],
            Runner::Package => vec![installer.name(), "run", name],
            Runner::Make if is_usual => vec!["make", name],
            Runner::Make => vec!["make", "-f", file, name],
            Runner::Just if is_usual => vec!["just", name],
            Runner::Just => vec!["just", "--justfile", file, name],
            Runner::Python => vec![name.as_str()],
        };
        let of_script =
            recipe.first().filter(|_| self.runner == Runner::Package).map(|script| format!("Runs {script}"));
        let description = comment.clone().filter(|comment| !comment.is_empty()).or(of_script);
        let description = description.map(|text| text::head(&text, MAX_DESCRIPTION).into_owned());
        json!({ "run": run, "description": description, "folder": relative_path(self.folder()) })
    }
}
