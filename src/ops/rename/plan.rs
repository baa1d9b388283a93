//! What a rename makes of each tool that it touches, or why it is refused. Nothing here changes a file.

use std::collections::BTreeSet;

use super::names::{Names, renames_operation};
use crate::{
    builtin,
    context::Context,
    error::{Error, Kind, Result},
    files,
    revision::{Draft, Origin, Submission},
    spec::{MAX_NAME_LENGTH, ToolName, is_spec_name},
    store::{KeptRevision, Record},
    text,
};

pub struct Plan<'a> {
    pub names: Names<'a>,
    pub own: Carried,
    pub callers: Vec<Carried>,
}

/// The renamed tool, or one that calls it.
pub struct Carried {
    /// What the project's files say, which need not be built or approved.
    pub in_project: Change,
    pub kept: Vec<Kept>,
    /// `None` if this machine has not built it.
    pub registered: Option<Kept>,
}

/// One revision, before and after.
#[derive(Clone)]
pub struct Change {
    pub before: Draft,
    pub after: Draft,
}

#[derive(Clone)]
pub struct Kept {
    pub change: Change,
    /// As it was stored before.
    pub record: Record,
}

impl<'a> Plan<'a> {
    pub fn read(cx: &Context, old: &'a str, new: &'a str) -> Result<Self> {
        let draft = cx.draft(&cx.project.specs().require(old)?.into())?;
        check_free(cx, new)?;
        check_settings(cx, old, new)?;
        let names = Names { old, new, renames_operation: renames_operation(&draft) };
        let own = Carried::read(cx, names, old)?;
        let callers = callers(cx, old)?.into_iter().map(|name| Carried::read(cx, names, &name));
        Ok(Self { names, own, callers: callers.collect::<Result<_>>()? })
    }

    pub fn tools(&self) -> impl Iterator<Item = &Carried> {
        [&self.own].into_iter().chain(&self.callers)
    }

    /// Gives what the registered revisions become, where that needs a new image.
    pub fn to_build(&self) -> impl Iterator<Item = &Kept> {
        self.tools().filter_map(|tool| tool.registered.as_ref()).filter(|kept| kept.change.is_another_revision())
    }
}

impl Change {
    fn of(cx: &Context, names: Names, before: Draft) -> Result<Self> {
        let name = before.name();
        let refuse = |problem: &str, hint: String| Err(Kind::Usage.error(format!("{name} {problem}")).hint(hint));
        let is_own = name == names.old;
        let source = if is_own { names.own(&before) } else { names.caller(&before.written) }?;
        if source.fingerprint() == before.written.fingerprint() {
            return Ok(Self { after: before.clone(), before });
        }
        if before.profile.pulled.is_some() || before.written.project_files().are_copies {
            let hint = format!("have its author rename {} and push {name} again, and pull that", names.old);
            return refuse("was pulled, and its image holds the name", hint);
        }
        if !source.spec.has_handler() && before.build.origin != Origin::HandWritten {
            return refuse("has its handler from the built-in tool of that name", "give its spec a `handler:`".into());
        }
        let after = cx.draft(&Submission { source, build: Some(before.build.clone()) })?;
        if before.plan.lock() != after.plan.lock() {
            let hint = "take the name out of the project's package.json.template".into();
            return refuse("would have its dependencies locked again", hint);
        }
        Ok(Self { before, after })
    }

    pub fn is_another_revision(&self) -> bool {
        self.before.revision.id != self.after.revision.id
    }
}

impl Carried {
    fn read(cx: &Context, names: Names, name: &str) -> Result<Self> {
        let project = &cx.project;
        if let Some(waiting) = cx.submitted(name) {
            let error = Kind::Usage.error(format!("a revision of {name} waits for approval"));
            let approve = waiting.revision.approve_command();
            return Err(error.hint(format!("the user runs `{approve}` first, or `smith remove {name}` drops it")));
        }
        let in_project = Change::of(cx, names, cx.draft(&project.specs().require(name)?.into())?)?;
        let carry = |stored: KeptRevision| {
            let change = stored.submission().and_then(|before| Change::of(cx, names, cx.draft(&before)?));
            let change = change.map_err(|error| in_history(error, &stored.record))?;
            Ok(Kept { change, record: stored.record })
        };
        let kept: Vec<_> = project.history().all(name)?.into_iter().map(carry).collect::<Result<_>>()?;
        let Some(record) = project.records().get(name)? else { return Ok(Self { in_project, kept, registered: None }) };

        let is_registered = |change: &&Change| change.before.revision.id == record.revision_id();
        let change =
            kept.iter().map(|kept| &kept.change).chain([&in_project]).find(is_registered).ok_or_else(|| {
                let error = Kind::Usage.error(format!("smith has no copy of the registered revision of {name}"));
                error.hint(format!("run `smith create {name}` first"))
            })?;
        let registered = Some(Kept { change: change.clone(), record });
        Ok(Self { in_project, kept, registered })
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.kept.iter().map(|kept| &kept.change).chain([&self.in_project])
    }
}

fn in_history(error: Error, record: &Record) -> Error {
    let name = record.name();
    let message = format!("the kept revision {name}@{} cannot be carried: {error}", record.revision_id());
    Error { message, ..error }.hint(format!("`smith remove {name}` and `smith create {name}` drop its history"))
}

/// What another branch or an earlier tool has left under the name counts too, since it would be overwritten or inherited.
fn check_free(cx: &Context, new: &str) -> Result<()> {
    let project = &cx.project;
    if !is_spec_name(new) {
        let hint = format!("use up to {MAX_NAME_LENGTH} lower-case letters and digits, joined by `-` or `_`");
        return Err(Kind::Usage.error(format!("`{}` cannot be a tool's name", text::head(new, 80))).hint(hint));
    }
    let is_stored = project.records().path(new).exists() || !project.history().entries(new)?.is_empty();
    let holders = [
        ("a tool", project.index().contains(new)?),
        ("a spec", project.specs().path(new).exists()),
        ("a built-in tool", builtin::names().any(|name| name == new)),
        ("a revision that waits", project.waiting().path(new).exists()),
        ("the history of an earlier tool", is_stored),
        ("the grants of an earlier tool", !cx.grants().of_tool(new)?.is_empty()),
    ];
    let Some((holder, _)) = holders.into_iter().find(|(_, holds)| *holds) else { return Ok(()) };
    Err(Kind::Usage.error(format!("the name {new} is taken by {holder}")).hint("choose another name"))
}

/// The file serves all of the user's projects, and another may have a tool of either name, so smith does not edit it.
fn check_settings(cx: &Context, old: &str, new: &str) -> Result<()> {
    let env_of = |name| cx.host.config.env.get(name).filter(|env| !env.is_empty());
    if env_of(old) == env_of(new) {
        return Ok(());
    }
    let error = Kind::Usage.error(format!("`env.{old}` and `env.{new}` differ in {}", cx.host.config_file().display()));
    Err(error.hint(format!("give `env.{new}` the same values there, and keep `env.{old}` until the tool is renamed")))
}

/// Gives the tools that call `old` in any of their revisions, since a rollback may return to one.
fn callers(cx: &Context, old: &str) -> Result<Vec<String>> {
    let project = &cx.project;
    let listed = project.index().entries()?.into_iter().map(|entry| entry.name);
    let all: BTreeSet<_> = listed.chain(project.specs().names()).chain(project.waiting().names()).collect();
    let names_it = |tools: &[ToolName]| tools.iter().any(|tool| tool.name == old);
    let mut callers = Vec::new();
    for name in all.into_iter().filter(|name| name != old) {
        let written = files::read(&project.specs().path(&name))?.unwrap_or_default();
        // A spec that cannot be read is in the way only if it may be a caller.
        let in_project =
            if String::from_utf8_lossy(&written).contains(old) { project.specs().get(&name)? } else { None };
        let waiting = cx.submitted(&name).map(|draft| draft.written);
        let kept = project.history().all(&name).unwrap_or_default().into_iter().map(|kept| kept.record);
        let mut records = kept.chain(project.records().get(&name).ok().flatten());
        if in_project.iter().chain(&waiting).any(|source| names_it(&source.spec.written_permissions().tools))
            || records.any(|record| names_it(&record.profile.permissions.tools))
        {
            callers.push(name);
        }
    }
    Ok(callers)
}
