//! Checks that each task resolves: that its script exists, and that the image has the programs which it starts with.

use super::Subject;
use crate::{
    error::{Error, Kind, Result},
    session::Launcher,
    yaml::Fault,
};

/// The link to a program of the project's own packages leads nowhere until the project is mounted.
const PRINT_MISSING: &str = r#"for program; do command -v "$program" >/dev/null || [ -L "/node_modules/.bin/$program" ] || echo "$program"; done"#;

/// Tasks, each with the reason.
pub type Unresolved = Vec<(String, String)>;

/// Gives the name of the check, if the spec has tasks.
pub(super) async fn check(launcher: &Launcher<'_>, subject: &Subject<'_>) -> Result<Option<&'static str>> {
    let source = &subject.draft.source;
    let Some((name, reason)) = unresolved_tasks(launcher, subject).await?.into_iter().next() else {
        return Ok((!source.spec.tasks.is_empty()).then_some("each task resolves"));
    };
    let hint = "add the package that has it to the project's manifest or to `docker.packages`, or remove the task";
    let fault = Fault::at(format!("tasks.{name}"), format!("it does not resolve: {reason}"), hint);
    Err(Error { kind: Kind::Test, ..source.document.explain(fault) })
}

pub async fn unresolved_tasks(launcher: &Launcher<'_>, subject: &Subject<'_>) -> Result<Unresolved> {
    let tasks = subject.draft.source.programs_of_tasks();
    let programs: Vec<_> = tasks.iter().flat_map(|(_, programs)| programs.clone().unwrap_or_default()).collect();
    let missing = missing_programs(launcher, subject, &programs).await?;
    let unresolved = tasks.into_iter().filter_map(|(name, programs)| {
        let first_missing = programs.map(|programs| programs.into_iter().find(|program| missing.contains(program)));
        let reason = first_missing.map_or_else(Some, |program| Some(format!("`{}` is not installed", program?)));
        Some((name.to_owned(), reason?))
    });
    Ok(unresolved.collect())
}

pub async fn missing_programs(
    launcher: &Launcher<'_>,
    subject: &Subject<'_>,
    programs: &[String],
) -> Result<Vec<String>> {
    if programs.is_empty() {
        return Ok(Vec::new());
    }
    let mut settings = launcher.sealed(subject.image_id, &subject.draft.profile).settings;
    settings.command =
        Some(["sh", "-c", PRINT_MISSING, "sh"].map(Into::into).into_iter().chain(programs.to_vec()).collect());
    let finished = launcher.engine.run(&settings, &[]).await?;
    if !finished.succeeded {
        let error = Kind::Test.error("the image has no shell to run tasks with");
        return Err(error.hint("choose another `docker.base_image`").with("stderr", finished.stderr));
    }
    Ok(String::from_utf8_lossy(&finished.stdout).lines().map(Into::into).collect())
}
