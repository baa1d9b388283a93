//! The file that a project keeps its commands in.

use super::tasks::{Runner, Task, recipes_and_variables};
use crate::{
    context::Context,
    error::{Kind, Result},
    files::{self, real_path},
    import::{project_path, read_text, slug},
    spec::{MAX_NAME_LENGTH, Repository},
    text, yaml,
};

pub struct Commands {
    /// From the project's root.
    pub path: String,
    pub runner: Runner,
    pub tasks: Vec<Task>,
    /// All that its tasks may run, since one may run another.
    pub recipes: String,
}

impl Commands {
    pub fn read(path: String, repository: &Repository) -> Result<Self> {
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
        let recipes = match runner {
            Runner::Package | Runner::Python => {
                tasks.iter().flat_map(|task| task.recipe.clone()).collect::<Vec<_>>().join("\n")
            }
            Runner::Make | Runner::Just => recipes_and_variables(&text),
        };
        Ok(Self { path, runner, tasks, recipes })
    }

    /// Takes the first file with commands in the current folder, or else at the project's root.
    pub fn find(cx: &Context, notes: &mut Vec<String>) -> Result<Self> {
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

    pub fn keep_only(&mut self, wanted: &[String]) -> Result<()> {
        if let Some(name) = wanted.iter().find(|name| self.tasks.iter().all(|task| task.name != **name)) {
            let hint = text::suggest(name, self.tasks.iter().map(|task| task.name.as_str()));
            return Err(Kind::Usage.error(format!("{} has no task `{name}`", self.path)).hint(hint));
        }
        self.tasks.retain(|task| wanted.is_empty() || wanted.contains(&task.name));
        Ok(())
    }

    /// Empty, or ending in `/`.
    pub fn folder(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }

    /// Gives the names of its tasks as operations. Clients tell neither `-` from `_`, nor take a `:`.
    pub fn names(&self) -> Vec<String> {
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
}
