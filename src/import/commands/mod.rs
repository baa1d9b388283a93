//! A repository's own commands as one tool, on the toolchain that the repository asks for.

mod outputs;
mod tasks;

use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::{Value, json};
use tasks::{Runner, Task};

use super::{
    Imported, project_path, read_text,
    script::{Language, packages},
    slug, spec_name,
};
use crate::{
    context::Context,
    error::{Kind, Result},
    factory::{self, Job},
    files::{self, real_path},
    json::{as_text, fields},
    spec::{Ecosystem, Installer, MAX_NAME_LENGTH, NODE_SLIM, Repository, Source, beside, relative_path},
    text::{self, regex},
    yaml,
};

const HINT: &str = "correct that file, or write the spec by hand";
const WORKSPACE: &str = "/workspace";
const MAX_DESCRIPTION: usize = 120;

pub struct Request {
    pub file: Option<PathBuf>,
    pub name: Option<String>,
    pub only: Vec<String>,
    /// Whether the tasks may change the project.
    pub write: bool,
}

/// The file that the tasks come from.
struct Commands {
    /// From the project's root.
    path: String,
    runner: Runner,
    tasks: Vec<Task>,
}

pub async fn import(request: Request, job: &Job<'_>) -> Result<Imported> {
    let cx = job.cx;
    let mut notes = Vec::new();
    let mut commands = match &request.file {
        Some(file) => Commands::read(project_path(file, cx)?, &cx.project.repository())?,
        None => Commands::find(cx, &mut notes)?,
    };
    let all_recipes = commands.tasks.iter().flat_map(|task| task.recipe.clone()).collect::<Vec<_>>().join("\n");
    commands.keep_only(&request.only)?;
    let mut spec = commands.spec(&request, &all_recipes, cx)?;

    let of_recipes = commands.tasks.iter().filter(|_| commands.runner != Runner::Package);
    let programs: Vec<_> = of_recipes.flat_map(Task::programs).collect();
    match factory::try_tasks(job, &source_of(&spec, cx)?.into(), &programs).await {
        Err(error) if matches!(error.kind, Kind::NeedsApproval | Kind::NoEngine) => {
            notes.push(format!("`smith create` will check that its tasks resolve, since {error}"));
        }
        Err(error) if error.evidence.get("log").is_some_and(|log| as_text(log).contains("no usable wheels")) => {
            spec["docker"]["install_scripts"] = true.into();
            notes.push("a dependency has no wheel, so the spec asks to build it from source".into());
        }
        Err(error) if error.kind == Kind::Build => {
            notes.push(format!("it cannot be built yet: {}", error.in_one_line()))
        }
        tried => {
            let (mut unresolved, missing) = tried?;
            for (task, name) in commands.tasks.iter().zip(commands.names()) {
                let program = task.programs().into_iter().find(|program| missing.contains(program));
                unresolved.extend(program.map(|program| (name, format!("`{program}` is not installed"))));
            }
            notes.extend(leave_out(&unresolved, &mut spec, !request.only.is_empty())?);
        }
    }
    if !request.write {
        notes.push("its tasks can write only the output folders in `permissions`; a formatter needs --write".into());
    }
    Imported::written_by(yaml::to_compact_string, spec, notes, HINT)
}

/// Gives the `dependencies_from` of all that a project's own commands may need, with the manifest or lock at `path`.
pub fn all_dependencies_from(path: &str, repository: &Repository) -> Value {
    let name = path.rsplit('/').next().unwrap_or_default();
    if !["pyproject.toml", "uv.lock", "poetry.lock"].contains(&name) {
        let is_of_node = crate::spec::DependenciesFrom::Short(path.into()).ecosystem() == Ecosystem::Npm;
        return json!({ "project": path, "groups": if is_of_node { &["dev"][..] } else { &[] } });
    }
    let text = beside(path, "pyproject.toml").and_then(|path| read_text(repository, &path)).unwrap_or_default();
    let pyproject: Value = toml_edit::de::from_str(&text).unwrap_or_default();
    let (uv, poetry) = (&pyproject["tool"]["uv"], &pyproject["tool"]["poetry"]);
    let mut groups: Vec<_> =
        fields(&pyproject["dependency-groups"]).chain(fields(&poetry["group"])).map(|(name, _)| &**name).collect();
    let has_older_dev = !uv["dev-dependencies"].is_null() || !poetry["dev-dependencies"].is_null();
    groups.extend((has_older_dev && !groups.contains(&"dev")).then_some("dev"));
    // Groups that conflict cannot all be installed.
    groups.retain(|name| uv["conflicts"].is_null() || *name == "dev");
    let is_for_work = regex(r"^(dev(elop(ment)?)?|test(s|ing)?|lint|typing|docs?)$");
    let extras = fields(&pyproject["project"]["optional-dependencies"])
        .map(|(name, _)| name)
        .filter(|name| is_for_work.is_match(name));
    json!({ "project": path, "groups": groups, "extras": Vec::from_iter(extras) })
}

/// Gives a note for each task that it takes out of `spec`. One that the user `has_named` is an error.
fn leave_out(unresolved: &[(String, String)], spec: &mut Value, has_named: bool) -> Result<Vec<String>> {
    let tasks = spec["tasks"].as_object_mut().into_iter();
    let notes: Vec<_> = tasks
        .flat_map(|tasks| {
            let removed = unresolved.iter().filter(|(name, _)| tasks.shift_remove(name).is_some());
            removed.map(|(name, reason)| format!("{name} is left out: {reason}")).collect::<Vec<_>>()
        })
        .collect();
    match unresolved.first().filter(|_| has_named || spec["tasks"] == json!({})) {
        Some((name, reason)) => Err(Kind::Usage.error(format!("the task {name} does not resolve: {reason}")).hint(
            "add it to the project's manifest; or write a spec with `tasks`, and name its package in `docker.packages`",
        )),
        None => Ok(notes),
    }
}

fn source_of(spec: &Value, cx: &Context) -> Result<Source> {
    cx.project.specs().with_project_files(Imported::new(spec.clone(), Vec::new(), HINT)?.source)
}

impl Commands {
    fn read(path: String, repository: &Repository) -> Result<Self> {
        let refuse = |message: String| {
            Kind::Usage
                .error(message)
                .hint("name a package.json, a Makefile, a justfile or a pyproject.toml that has commands")
        };
        let runner = Runner::of(path.rsplit('/').next().unwrap_or_default());
        let runner = runner.ok_or_else(|| refuse(format!("smith knows no commands in a file such as {path}")))?;
        let text = read_text(repository, &path).ok_or_else(|| refuse(format!("there is no file {path}")))?;
        yaml::check_size(text.as_bytes(), runner == Runner::Python)
            .map_err(|problem| refuse(format!("{path} {problem}")))?;
        let tasks = runner
            .tasks(&text)
            .map_err(|cause| Kind::Usage.error(format!("{path} cannot be read: {cause}")).hint("repair it"))?;
        if tasks.is_empty() {
            return Err(refuse(format!("{path} has no commands")));
        }
        Ok(Self { path, runner, tasks })
    }

    /// Takes the first file with commands in the current folder, or else at the project's root.
    fn find(cx: &Context, notes: &mut Vec<String>) -> Result<Self> {
        let repository = cx.project.repository();
        let mut first_error = None;
        for folder in [real_path(&cx.host.working_dir), cx.project.root.clone()] {
            // Some file systems take `Makefile` for `makefile`.
            let present: Vec<_> = files::children(&folder).collect();
            let files = Runner::FILES.iter().map(|(name, _)| folder.join(name)).filter(|file| present.contains(file));
            let read = files.filter_map(|file| project_path(&file, cx).ok()).map(|path| Self::read(path, &repository));
            let (found, errors): (Vec<_>, Vec<_>) = read.partition(Result::is_ok);
            first_error = first_error.or(errors.into_iter().find_map(Result::err));
            let mut found = found.into_iter().flatten();
            if let Some(first) = found.next() {
                notes.extend(
                    found.map(|other| {
                        format!("{0} has commands too: `smith import commands {0} --name NAME`", other.path)
                    }),
                );
                return Ok(first);
            }
        }
        let error = Kind::Usage.error("there is no package.json, Makefile, justfile or pyproject.toml here");
        Err(first_error.unwrap_or(error.hint("name the file: `smith import commands FILE`")))
    }

    fn keep_only(&mut self, wanted: &[String]) -> Result<()> {
        if let Some(name) = wanted.iter().find(|name| self.tasks.iter().all(|task| task.name != **name)) {
            let hint = text::suggest(name, self.tasks.iter().map(|task| task.name.as_str()));
            return Err(Kind::Usage.error(format!("{} has no task `{name}`", self.path)).hint(hint));
        }
        self.tasks.retain(|task| wanted.is_empty() || wanted.contains(&task.name));
        Ok(())
    }

    /// Empty, or ending in `/`.
    fn folder(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }

    /// Gives the names of its tasks as operations. Clients tell neither `-` from `_`, nor take a `:`.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        for Task { name, .. } in &self.tasks {
            let plain = if text::consists_of(name, "_-") { name.clone() } else { slug(name, "-") };
            let short: String = plain.chars().take(MAX_NAME_LENGTH - 3).collect();
            let is_taken = |name: &str| {
                name.is_empty() || names.iter().any(|taken| taken.replace('-', "_") == name.replace('-', "_"))
            };
            names.push(text::free_name(&short, is_taken));
        }
        names
    }

    /// `recipes` is the text of all tasks in the file, since one may run another.
    fn spec(&self, request: &Request, recipes: &str, cx: &Context) -> Result<Value> {
        let repository = cx.project.repository();
        let title = cx.project.root.join(self.folder());
        let title = title.file_name().unwrap_or_default().to_string_lossy();
        let manifest = self.manifest(recipes, &repository);
        let mut spec = json!({
            "name": request.name.clone().unwrap_or_else(|| spec_name(&title)),
            "description": format!("Runs the project's own commands, from {}", self.path),
            "tasks": { "any": { "run": ["true"] } },
            "docker": { "dependencies_from": manifest.map(|path| all_dependencies_from(&path, &repository)) },
            "permissions": { "mounts": [{ "source": ".", "target": WORKSPACE, "write": request.write.then_some(true) }] },
            "limits": { "timeout": "10m", "memory": "4GiB", "cpus": 8 },
        });
        let source = source_of(&spec, cx)?;
        let toolchain = source.toolchain()?;

        let tasks = self.tasks.iter().map(|task| self.task(task, toolchain.installer));
        spec["tasks"] = json!(self.names().into_iter().zip(tasks).collect::<IndexMap<_, _>>());
        let mut packages = packages::needed_by(recipes, Language::Shell("sh"));
        packages.extend(
            [(Runner::Make, "make"), (Runner::Just, "just")]
                .iter()
                .filter(|(runner, _)| *runner == self.runner)
                .map(|(_, package)| package),
        );
        let is_python = source.spec.ecosystem() == Ecosystem::Pypi;
        packages.retain(|package| *package != "python3" || !is_python);
        packages.sort_unstable();
        packages.dedup();
        spec["docker"]["packages"] = json!(packages);
        // Debian has `just` from version 13 on, and Node's images are built on 12 unless their tag says otherwise.
        if self.runner == Runner::Just && !is_python {
            let of_node = toolchain.image.as_deref().unwrap_or(NODE_SLIM).replace("-slim", "-trixie-slim");
            let has_node = source.spec.docker.dependencies_from.is_some();
            spec["docker"]["base_image"] = if has_node { &of_node } else { Ecosystem::Pypi.default_base() }.into();
        }

        let credentials = cx.project.credentials();
        let facts_of = |path: &str| {
            let place = cx.project.root.join(path);
            let is_ignored = credentials.work_tree().ignores(&cx.project.root.join(format!("{path}/")));
            outputs::Facts {
                is_tracked: credentials.work_tree().tracks(&place),
                is_file: place.is_file() || place.is_symlink() || credentials.fill_folder(&place),
                has_own_files: !is_ignored
                    && credentials.work_tree().top().is_some()
                    && files::children(&place).next().is_some(),
                has_parent: place.parent().is_some_and(std::path::Path::is_dir),
                is_ignored,
            }
        };
        let outputs = outputs::find(self.folder(), recipes, &toolchain.files, &repository, facts_of);
        let mounts = outputs
            .iter()
            .map(|path| json!({ "source": path, "target": format!("{WORKSPACE}/{path}"), "write": true }));
        spec["permissions"]["mounts"].as_array_mut().into_iter().for_each(|all| all.extend(mounts.clone()));
        Ok(spec)
    }

    /// Gives the nearest manifest. If there are two, the recipes tell which language's they need.
    fn manifest(&self, recipes: &str, repository: &Repository) -> Option<String> {
        if matches!(self.runner, Runner::Package | Runner::Python) {
            return Some(self.path.clone());
        }
        let mut names = ["pyproject.toml", "requirements-dev.txt", "requirements.txt", "package.json"];
        let mentions = |pattern| regex(pattern).find_iter(recipes).count();
        if mentions(r"\b(npm|npx|pnpm|yarn|node)\b") > mentions(r"\b(python3?|uv|poetry|pip|pytest|ruff)\b") {
            names.rotate_right(1);
        }
        let upward = (0..self.path.split('/').count()).map(|levels| "../".repeat(levels));
        let mut paths = upward.flat_map(|up| names.map(|name| beside(&self.path, &format!("{up}{name}")))).flatten();
        // A `pyproject.toml` may hold nothing but the settings of linters.
        let describes_project = |path: &str, text: &str| {
            let pyproject = toml_edit::de::from_str::<Value>(text).ok().filter(|_| path.ends_with(".toml"));
            pyproject.is_none_or(|one| {
                ["/project", "/dependency-groups", "/tool/poetry", "/tool/uv"]
                    .iter()
                    .any(|key| one.pointer(key).is_some())
            })
        };
        paths.find(|path| read_text(repository, path).is_some_and(|text| describes_project(path, &text)))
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
