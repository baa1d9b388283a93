//! Moves the pins in a tool's lock file. Nothing else does.

use serde::Serialize;

use crate::{
    error::{Kind, Result},
    factory::{
        Job,
        locks::{self, Moving},
        pins::{self, Versions},
    },
    revision::{Build, Draft, Submission},
    store::Implementation,
    text,
    trust::Purpose,
};

/// A package whose pin has moved. It has no version on a side where it is not installed.
#[derive(Serialize)]
pub struct Moved {
    pub package: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// Gives the tool `name` with the newest versions of `packages` that its spec allows, or of all if none is named.
pub async fn updated(job: &Job<'_>, name: &str, packages: &[String]) -> Result<(Submission, Vec<Moved>)> {
    let Job { cx, progress, .. } = *job;
    let source = cx.project.specs().require(name)?;
    let implementation = Implementation::open(&cx.project, name)?;
    let build = implementation.build_of(&source)?;
    let draft = Draft::new(source.clone(), build.clone(), &cx.host, &cx.project.root)?;
    let Some(requirements) = &draft.plan.requirements else { return Err(has_no_pins(&draft)) };

    let old = implementation.lock(requirements)?;
    let before = pins::versions(old.as_ref().map_or("", |old| &old.content));
    if let Some(unknown) = packages.iter().find(|package| !before.contains_key(&pins::normal(package))) {
        let error = Kind::Usage.error(format!("{name} has no pin for `{}`", text::head(unknown, 80)));
        return Err(error.hint(text::suggest(unknown, before.keys().map(String::as_str))));
    }
    // Locking can run a dependency's own code, or a base image's.
    if !draft.revision.access.outside.is_empty() {
        cx.grants().decide(&cx.draft(&source.clone().into())?.revision, None)?.require(Purpose::Build)?;
    }
    let moving = if packages.is_empty() { Moving::All } else { Moving::Only(packages) };
    let lock = locks::lock_from(cx, &draft, requirements, old.as_ref(), moving, progress).await?;
    let moved = differences(&before, &pins::versions(&lock.content));
    Ok((Submission { source, build: Some(Build { lock: Some(lock), ..build }) }, moved))
}

fn has_no_pins(draft: &Draft) -> crate::error::Error {
    let name = draft.name();
    let toolchain = draft.source.toolchain().ok();
    match toolchain.and_then(|toolchain| Some((toolchain.lock.as_ref()?, toolchain.installer.name()))) {
        Some((lock, installer)) => Kind::Usage
            .error(format!("{name} has the pins of the project's {lock}, which smith does not change"))
            .hint(format!("update that with {installer}; the next call then builds the tool again")),
        None => Kind::Usage
            .error(format!("{name} has no dependencies that smith has pinned"))
            .hint("a pulled tool is updated with `smith pull`, and a built-in one with `smith create NAME --upgrade`"),
    }
}

fn differences(before: &Versions, after: &Versions) -> Vec<Moved> {
    let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(*name)));
    let shown = |all: &Versions, name| Some(Vec::from_iter(all.get(name)?.iter().map(String::as_str)).join(", "));
    let changed = names.filter(|name| before.get(*name) != after.get(*name));
    changed.map(|name| Moved { package: name.clone(), from: shown(before, name), to: shown(after, name) }).collect()
}
