//! Turns a run into a spec, whose test is that run.

use std::{path::Path, time::Duration};

use serde_json::{Map, Value, json};

use super::replay::{NewTest, Replayed};
use crate::{
    error::{Kind, Result},
    exec::{Command, Outline, Run, Work},
    factory::Job,
    files::{self, Tree},
    recording::{Ending, PastRun, Success, rules_for},
    spec::{Ecosystem, Folder, Limits, Source, Span, ToolName, is_spec_name},
    store::Project,
    text,
    yaml::{self, List},
};

pub struct Keep<'a> {
    /// An ID, or `last`.
    pub run: &'a str,
    /// An MCP client, which can keep only its own runs.
    pub owner: Option<&'a str>,
    pub name: &'a str,
    pub description: &'a str,
    pub replaces: bool,
}

/// Writes the spec into the project, and gives it. If the run makes no test, the spec is written too, and that is an error.
pub async fn write_spec(job: &Job<'_>, keep: Keep<'_>) -> Result<Source> {
    let project = &job.cx.project;
    let specs = project.specs();
    check_request(&keep, project)?;
    let mut past = keepable(PastRun::find(&project.runs(), keep.run, keep.owner)?, &project.root)?;
    let run = &past.run;
    let outline = match &run.work {
        Work::Command(command) => Outline::of_command(command, &past.stdin, &project.root),
        Work::Code(code) => Outline::of_code(code),
    };
    let (ecosystem, is_complete) = ecosystem_of(run, &outline);
    let mixed = "a tool has either PyPI's packages or npm's, as its code needs, and the run had others";
    past.recording.obstacles.extend((!is_complete).then(|| mixed.into()));
    // The script is included, and a copy among the fixtures would outlast an edit.
    outline.include.iter().for_each(|script| _ = past.recording.files.remove(script));

    let opening = json!({ "name": "does what its first run did", "input": outline.input });
    let test = NewTest::new(opening, &past.recording, &project.root);
    let untested = untested_spec(&keep, &past, &outline, ecosystem, &project.root);
    let text_with =
        |case: Value| yaml::to_string(&untested.clone().into_iter().chain([("tests".into(), json!([case]))]).collect());
    let source_with = |case| {
        let source = Source::parse("the spec", text_with(case).as_bytes(), &Folder::Memory(test.files.clone()))?;
        specs.with_project_files(source)
    };
    let write = async |expected, files: &Tree| {
        specs.add(keep.name, &text_with(test.expecting(expected)), files, keep.replaces, job.progress).await
    };

    match test.replay(job, &past.recording, source_with).await? {
        Replayed::Expects(expected) => write(expected, &test.files).await.and_then(|_| specs.require(keep.name)),
        Replayed::Unfit(reason) => {
            let spec = project.label(&write(Map::new(), &test.files).await?);
            let error = Kind::Test.error(format!("{spec} is written, and not registered: {reason}"));
            Err(error.hint(format!("complete its test, then run `smith create {}`", keep.name)).with("spec", spec))
        }
    }
}

fn check_request(keep: &Keep, project: &Project) -> Result<()> {
    if !is_spec_name(keep.name) {
        let error = Kind::Usage.error(format!("{:?} cannot name a tool", text::head(keep.name, 80)));
        return Err(error.hint("use lower-case letters and digits, joined by `-` or `_`"));
    }
    if keep.description.trim().is_empty() {
        return Err(Kind::Usage.error("the description is empty").hint("say in a sentence what the tool does"));
    }
    if keep.replaces || !project.specs().path(keep.name).exists() {
        return Ok(());
    }
    let hint =
        if keep.owner.is_some() { "choose another name" } else { "choose another name, or add --force to replace it" };
    Err(Kind::Usage.error(format!("the project has a spec {} already", keep.name)).hint(hint))
}

fn keepable(PastRun { id, ending, .. }: PastRun, project_root: &Path) -> Result<Box<Success>> {
    let refuse = |problem: &str, hint: &str| Err(Kind::Usage.error(format!("the run {id} {problem}")).hint(hint));
    let success = match ending {
        Ending::Succeeded(success) => success,
        Ending::Failed => {
            return refuse(
                "failed, and a tool needs a test that succeeds",
                "mend it and run it again, or name another run",
            );
        }
        Ending::WithCredential => {
            return refuse(
                "has a credential in its code or its arguments",
                "store that with `smith secret set`, and give the run that secret",
            );
        }
    };
    if let Work::Command(Command { script: Some(script), .. }) = &success.run.work
        && files::read(&project_root.join(&script.path))?.as_deref() != Some(script.text.as_bytes())
    {
        return refuse(&format!("ran {}, which has changed since", script.path), "run it again");
    }
    Ok(success)
}

/// Also tells whether that ecosystem has all of the run's packages.
fn ecosystem_of(Run { work, packages, .. }: &Run, outline: &Outline) -> (Ecosystem, bool) {
    let is_node = match work {
        Work::Code(code) => code.language.ecosystem() == Ecosystem::Npm,
        Work::Command(command) => command.words[0] == "node",
    };
    let is_free = outline.handler.get("command").is_some() && !(packages.npm.is_empty() && packages.pypi.is_empty());
    let of_project = packages.ecosystem_of_project().map(|ecosystem| ecosystem == Ecosystem::Npm);
    match of_project.unwrap_or(if is_free { packages.pypi.is_empty() } else { is_node }) {
        true => (Ecosystem::Npm, packages.pypi.is_empty()),
        false => (Ecosystem::Pypi, packages.npm.is_empty()),
    }
}

fn untested_spec(
    keep: &Keep,
    past: &Success,
    outline: &Outline,
    ecosystem: Ecosystem,
    root: &Path,
) -> Map<String, Value> {
    let run = &past.run;
    let mut permissions = run.permissions.of_tool(root);
    // Of the tools that it could have called, it keeps those that it did.
    permissions.tools = List(past.recording.calls.keys().cloned().map(ToolName::from).collect());
    // Nor does it keep more of a host than it has used. A recording with an obstacle may lack some requests.
    if past.recording.obstacles.is_empty() {
        permissions.narrow(|route| rules_for(route, &past.recording.mock, &outline.input));
    }
    let mut docker = run.packages.docker(ecosystem);
    if outline.handler.get("python").is_some() {
        docker["base_image"].take();
    }
    let ample = Span(Duration::from_secs(past.seconds * 3));
    let chosen = run.timeout.filter(|_| matches!(run.work, Work::Command(_)));
    let timeout = chosen.or((ample.0 > Limits::default().timeout.0).then_some(ample));

    let parts = [
        ("name", json!(keep.name)),
        ("description", json!(keep.description)),
        ("inputs", json!(outline.inputs)),
        ("handler", outline.handler.clone()),
        ("include", outline.include.iter().map(|path| json!({ "project": path })).collect()),
        ("docker", without_defaults(docker)),
        ("permissions", without_defaults(json!(permissions))),
        ("limits", without_defaults(json!({ "timeout": timeout }))),
    ];
    parts.into_iter().filter(|(_, value)| !is_default(value)).map(|(key, value)| (key.into(), value)).collect()
}

fn without_defaults(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_defaults).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (key, without_defaults(value)))
            .filter(|(_, value)| !is_default(value))
            .collect(),
        other => other,
    }
}

fn is_default(value: &Value) -> bool {
    [Value::Null, json!(false), json!([]), json!({})].contains(value)
}
