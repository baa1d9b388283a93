//! `smith_exec`: runs a client's code once.

use std::time::Duration;

use rmcp::model::{ContentBlock, JsonObject, ResourceContents};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Gateway, client::Asker, reporting::reporting_to};
use crate::{
    error::{Kind, Result},
    exec::{Arguments, Code, Language, Packages, Run, RunPermissions, Work},
    json::as_text,
    notice::add_to_error,
    outcome::Outcome,
    progress::Progress,
    runner::{ClientKey, Exec, Ran, arguments::object},
    spec::Span,
    trust::Halt,
    yaml::Or,
};

/// A client can cancel a run sooner.
const TIMEOUT: Span = Span(Duration::from_mins(5));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExecArguments {
    language: Language,
    code: String,
    #[serde(default)]
    arguments: Value,
    dependencies: Option<Vec<String>>,
    permissions: Option<Or<String, JsonObject>>,
}

pub async fn exec(gateway: &Gateway, arguments: ExecArguments, asker: &Asker) -> Result<Outcome, Halt> {
    let Asker { client, control } = asker;
    let exec = Exec {
        client,
        owner: Some(owner(gateway, asker)),
        run: &arguments.into_run()?,
        streams: None,
        inline_bytes: Some(gateway.runner.policy.max_result.unwrap_or(0) as u64),
        control: control.clone(),
        progress: &reporting_to(control, Progress::silent()),
    };
    let Ran { id, outcome } = Box::pin(gateway.runner.exec(exec)).await?;
    let timed_out = || Kind::Unexpected.error(format!("the run was stopped after {}", String::from(TIMEOUT)));
    let mut outcome =
        outcome.map_err(|notices| add_to_error(timed_out().hint("it may have had its effect"), &notices))?;
    // As a resource, so that the result's text is still only the code's.
    outcome.result.content.push(ContentBlock::resource(ResourceContents::text(format!("run {id}"), "smith:run")));
    outcome.result.meta.get_or_insert_default().insert("smith/run".into(), id.into());
    Ok(outcome)
}

/// Tells a client from every other, of this gateway or another.
pub fn owner(gateway: &Gateway, Asker { client, control }: &Asker) -> String {
    format!("{} {:?}", gateway.id, ClientKey::of(client, control))
}

impl ExecArguments {
    fn into_run(self) -> Result<Run> {
        let Self { language, code, arguments, dependencies, permissions } = self;
        Ok(Run {
            work: Work::Code(Code::new(language, code, arguments_of(arguments)?)?),
            packages: Packages::parse(&dependencies.unwrap_or_default(), language.ecosystem())?,
            permissions: RunPermissions::parse(json!(object::<JsonObject>("permissions", permissions)?))?,
            timeout: Some(TIMEOUT),
        })
    }
}

fn arguments_of(given: Value) -> Result<Arguments> {
    // Some clients send an object or a list as its JSON text.
    match given.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(given) {
        Value::Null => Ok(Arguments::Named(JsonObject::new())),
        Value::Object(named) => Ok(Arguments::Named(named)),
        Value::Array(items) => Ok(Arguments::Listed(items.iter().map(as_text).collect())),
        _ => Err(Kind::Usage
            .error("`arguments` is neither an object nor a list")
            .hint("send one of those, or leave it out")),
    }
}
