//! `smith_create`: makes a tool of a spec that a client sends or names.

use std::{collections::BTreeMap, sync::Arc};

use rmcp::model::{CallToolResult, JsonObject};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Gateway, client::Asker, exec::owner, reporting::reporting_to, search::search};
use crate::{
    error::{Kind, Result},
    exec::RUN_NAME,
    factory::{Created, Status},
    files::Tree,
    json::{typed, without_nulls},
    notice::Notice,
    ops::{
        built_in::{self, Upgraded},
        keep::{Keep, write_spec},
    },
    outcome::Outcome,
    progress::Progress,
    runner::{Runner, arguments::object, standby},
    search::{Similar, source_for},
    session::{CallControl, while_in_flight},
    spec::{Fixture, Folder, Source, relative_path},
    store::{JobStatus, JobSummary},
    trust::{Ask, Halt, Secrets},
    yaml::{self, Document, Or},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreateArguments {
    spec: Option<Or<String, JsonObject>>,
    name: Option<String>,
    files: Option<Or<String, Files>>,
    run: Option<String>,
    description: Option<String>,
}

/// By path, text or base64.
type Files = BTreeMap<String, Or<String, Fixture>>;

/// Gives the answer, and the question whose yes would give a better one.
/// If the user `was_asked`, the same request has built the tool before that question.
pub async fn create(
    gateway: &Arc<Gateway>,
    arguments: CreateArguments,
    asker @ Asker { client, control }: &Asker,
    was_asked: bool,
) -> Result<(Outcome, Option<Ask>), Halt> {
    let runner @ Runner { cx, policy, .. } = &gateway.runner;
    if !policy.may_create {
        let error = Kind::Usage.error("this gateway does not create tools");
        return Err(error.hint("only the user can change that, in the options of `smith serve`").into());
    }
    let notes = Arc::default();
    let progress = reporting_to(control, Progress::noting_in(&notes));
    let source = if arguments.run.as_ref().is_some_and(|run| !run.is_empty()) {
        control.unless_cancelled(Box::pin(kept(gateway, arguments, asker, was_asked, &progress))).await?
    } else {
        source(gateway, arguments, &progress).await?
    };
    let Upgraded { submission, consent } = built_in::upgraded_if_unedited(cx, source, &progress)?;
    let spec = &submission.source.spec;
    policy.check_any(&spec.name, &typed(&spec.listings()))?;

    let journal = cx.project.journal();
    let mut call = journal.begin_call(client, &spec.name, "smith_create");
    let search = |request| search(Arc::clone(gateway), request, Progress::silent());
    let build = async |control: CallControl| {
        let progress = reporting_to(&control, Progress::noting_in(&notes));
        let runner = &runner.asking(control.confirmer.clone());
        control.unless_cancelled(Box::pin(standby::create(runner, &submission, consent, &progress))).await
    };
    let (similar, created) =
        tokio::join!(Similar::to(spec, &cx.project, search), while_in_flight(&mut call, control, build));
    call.end(created.as_ref().err().map(|halt| halt.to_error().message), control.cancel.is_cancelled());

    let mut created = Created { similar, ..created? };
    if was_asked {
        created.status = Status::Created;
    }
    let notices = notes.lock().drain(..).map(Notice::Revision).collect();
    let answer = in_brief(&created, &Secrets::unset(&cx.host, spec.permissions().secrets()));
    Ok((Outcome { notices, ..CallToolResult::structured(answer).into() }, created.ask))
}

/// A model has just written the rest, and `smith_find {name}` has it.
fn in_brief(created: &Created, unset_secrets: &[String]) -> Value {
    let Created { name, status, revision, tests, approved, approve, pending, warning, similar, .. } = created;
    let set_secrets = unset_secrets.iter().map(|secret| format!("smith secret set {secret}")).collect::<Vec<_>>();
    let has_unset = !unset_secrets.is_empty();
    without_nulls(json!({
        "name": name,
        "status": status,
        "revision": revision,
        "tests": tests,
        "approved": approved,
        "approve": approve,
        "pending": pending.then_some(true),
        "warning": warning,
        "similar": similar,
        "unset_secrets": has_unset.then_some(unset_secrets),
        "set_secrets": has_unset.then(|| set_secrets.join("; ")),
    }))
}

/// Gives the name in a `spec` that has yet to be checked.
pub fn name_in(spec: &Value) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }

    let named = match spec.as_str() {
        Some(text) => Document::parse("spec", text.as_bytes()).ok()?.decode().ok(),
        None => Named::deserialize(spec).ok(),
    };
    named.map(|Named { name }| name)
}

/// Writes the spec of one of the client's own runs, unless this request has done so before the user `was_asked`.
async fn kept(
    gateway: &Gateway,
    arguments: CreateArguments,
    asker: &Asker,
    was_asked: bool,
    progress: &Progress,
) -> Result<Source> {
    let runner = &gateway.runner;
    let CreateArguments { run: Some(run), name: Some(name), description: Some(description), spec: None, files: None } =
        arguments
    else {
        return Err(Kind::Usage
            .error("`run` goes with `name` and `description`")
            .hint("give those three, and nothing else"));
    };
    if was_asked {
        return runner.cx.project.specs().require(&name);
    }
    runner.policy.check_any(&name, &[])?;
    if run == "last" {
        refuse_while_running(runner, &asker.client)?;
    }
    let owner = owner(gateway, asker);
    let keep = Keep { run: &run, owner: Some(&owner), name: &name, description: &description, replaces: false };
    write_spec(&runner.job(progress), keep).await
}

/// A run can be kept only once it has ended, so until then `last` would mean an earlier one.
fn refuse_while_running(runner: &Runner, client: &str) -> Result<()> {
    let is_own_run = |job: &JobSummary| job.name == RUN_NAME && job.client == client && job.pid == std::process::id();
    let mut running = runner.cx.project.jobs().list().into_iter().filter(|job| job.status == JobStatus::Running);
    let Some(JobSummary { id, .. }) = running.find(is_own_run) else { return Ok(()) };
    let error = Kind::Usage.error("`last` is not clear while one of your runs is still going");
    Err(error.hint(format!(r#"wait for it with smith_read {{"id":"{id}"}}, or give the ID of a run that has ended"#)))
}

/// A spec that arrives as text finds its files only among those that arrive with it.
/// What it names in the project stays unread, unless it is the very spec that the project has.
async fn source(gateway: &Arc<Gateway>, arguments: CreateArguments, progress: &Progress) -> Result<Source> {
    let project = &gateway.runner.cx.project;
    let CreateArguments { spec, name, files, .. } = arguments;
    let files = object("files", files)?.into_iter().map(|(path, content)| {
        let content = match content {
            Or::Short(text) => Some(String::into_bytes(text)),
            Or::Long(Fixture::Base64(encoded)) => Fixture::decode(&encoded),
            Or::Long(Fixture::File(_) | Fixture::Project(_)) => None,
        };
        let refused = || {
            let error = Kind::Usage.error(format!("the file {path:?} cannot be used"));
            error.hint(r#"give a relative path, and text or {"base64": …}"#)
        };
        relative_path(&path).zip(content).ok_or_else(refused)
    });
    let mut files = files.collect::<Result<Tree>>()?;

    let spec = spec.map(|spec| match spec {
        Or::Short(text) => text,
        Or::Long(object) => yaml::to_string(&object.into()),
    });
    let text = match (spec.filter(|text| !text.trim().is_empty()), name) {
        (Some(text), _) => text,
        (None, Some(name)) => {
            let mut known = if let Some(known) = project.specs().get_or_builtin(&name)? {
                known
            } else {
                let found = search(Arc::clone(gateway), name.as_str().into(), progress.clone()).await?;
                source_for(project, &name, found, progress)?
            };
            if files.is_empty() {
                return Ok(known);
            }
            known.files.append(&mut files);
            files = known.files;
            known.document.text.clone()
        }
        (None, None) => {
            let error = Kind::Usage.error("there is nothing to create");
            return Err(error.hint("give `spec` as YAML text, or the `name` of a catalog tool"));
        }
    };
    let sent = Source::parse("spec", text.as_bytes(), &Folder::Memory(files))?;
    let own = sent.project.is_none().then(|| project.specs().get(&sent.spec.name).ok()?).flatten();
    let is_the_same = |own: &Source| Source { project: None, ..own.clone() }.fingerprint() == sent.fingerprint();
    Ok(own.filter(is_the_same).unwrap_or(sent))
}
