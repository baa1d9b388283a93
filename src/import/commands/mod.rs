//! A repository's own commands as one tool, on the toolchain that the repository asks for.

mod file;
mod manifest;
mod outputs;
mod spec;
mod tasks;

use std::path::PathBuf;

use file::Commands;
pub use manifest::all_dependencies_from;
use serde_json::{Value, json};
use spec::{HINT, source_of};
use tasks::{Runner, Task};

use super::{Imported, project_path};
use crate::{
    error::{Kind, Result},
    factory::{self, Job},
    json::as_text,
    yaml,
};

pub struct Request {
    pub file: Option<PathBuf>,
    pub name: Option<String>,
    pub only: Vec<String>,
    /// Whether the tasks may change the project.
    pub write: bool,
}

pub async fn import(request: Request, job: &Job<'_>) -> Result<Imported> {
    let cx = job.cx;
    let mut notes = Vec::new();
    let mut commands = match &request.file {
        Some(file) => Commands::read(project_path(file, cx)?, &cx.project.repository())?,
        None => Commands::find(cx, &mut notes)?,
    };
    commands.keep_only(&request.only)?;
    let mut spec = commands.spec(request.name.as_deref(), request.write, cx)?;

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
