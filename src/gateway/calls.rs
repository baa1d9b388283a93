//! Answers `tools/call`, with one of the gateway's own tools or through the runner.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, CallToolResponse, ContentBlock, JsonObject, Tool},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Gateway,
    client::Asker,
    create::{self, create},
    elicit::Topic,
    exec::exec,
    find::find,
    jobs::Subject,
    questions::{Round, Step},
    reporting::reporting_to,
    routes::OWN_TOOLS,
};
use crate::{
    error::{Kind, Result},
    exec::RUN_NAME,
    notice::Form,
    ops::approve,
    outcome::Outcome,
    progress::Progress,
    revision::Revision,
    runner::{Call, Policy, Runner, arguments::CallArguments, kept},
    session::{CallControl, failure},
    text,
    trust::{Ask, Consent, Halt},
};

static LISTINGS: LazyLock<Vec<Tool>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("own_tools.yaml")).expect("it is part of the binary"));

pub fn own_tools(policy: &Policy) -> impl Iterator<Item = Tool> {
    LISTINGS
        .iter()
        .filter(|tool| match &*tool.name {
            "smith_create" => policy.may_create,
            "smith_exec" => policy.offers_runs(),
            _ => true,
        })
        .cloned()
}

/// Gives the time after which `request` is to become a job, if any. `smith_call` loses its `background`.
pub fn take_patience(request: &mut CallToolRequestParams, policy: &Policy) -> Result<Option<Duration>> {
    let arguments = request.arguments.as_mut().filter(|_| request.name == "smith_call");
    match arguments.and_then(|arguments| arguments.shift_remove("background")) {
        Some(Value::Bool(true)) => Ok(Some(Duration::ZERO)),
        None | Some(Value::Null | Value::Bool(false)) => {
            Ok(policy.answer_within.filter(|_| request.name != "smith_find"))
        }
        Some(_) => Err(Kind::Usage.error("`background` is neither true nor false").hint("send one of those")),
    }
}

/// Names what `request` is for, as the journal does.
pub fn subject(gateway: &Gateway, request: &CallToolRequestParams, client: String) -> Subject {
    let given = |key| request.arguments.as_ref()?.get(key);
    let text = |key| given(key).and_then(Value::as_str).unwrap_or_default();
    let snapshot = gateway.snapshot();
    let in_spec = given("spec").and_then(create::name_in);
    let (name, tool) = match &*request.name {
        "smith_exec" => (RUN_NAME, "run"),
        "smith_create" => (in_spec.as_deref().unwrap_or(text("name")), "smith_create"),
        "smith_call" => snapshot.operation_alone(text("name")).unwrap_or((text("name"), text("tool"))),
        offered => snapshot.route(offered).unwrap_or((offered, "")),
    };
    Subject { client, name: name.into(), tool: tool.into() }
}

/// Whatever goes wrong with a tool that exists is a result that the model can read.
pub async fn answer(
    gateway: &Arc<Gateway>,
    request: &CallToolRequestParams,
    round: Round,
) -> Result<Step<CallToolResponse>, ErrorData> {
    let Runner { cx, policy, .. } = &gateway.runner;
    let offered = &*request.name;
    let snapshot = gateway.snapshot();
    // A tool that is refused or waits for approval has no route, and its caller should still learn why.
    let withheld = || Some((snapshot.withholding(offered)?, offered));
    let unknown = || {
        let message = format!("Unknown tool {}. smith_find searches the catalog.", text::head(offered, 80));
        ErrorData::invalid_params(message, None)
    };
    let route = (!OWN_TOOLS.contains(&offered)).then(|| snapshot.route(offered).or_else(withheld).ok_or_else(unknown));
    let route = route.transpose()?;

    let answered = async {
        if let Some(refusal) = &round.refusal {
            return Err(refusal.clone().into());
        }
        if let Some(consent) = &round.consent {
            approve(&gateway.runner, consent, &round.asker.control).await?;
        }
        let arguments = request.arguments.clone().unwrap_or_default();
        match route {
            Some((name, operation)) => Ok((call(gateway, name, Some(operation), arguments, &round.asker).await?, None)),
            None => call_own(gateway, offered, arguments, &round).await,
        }
    };
    let (outcome, topic) = match answered.await {
        Ok((outcome, ask)) => (outcome, ask.map(|ask| Topic::Approval(ask.into()))),
        Err(Halt::ServerAsks(name, question)) => return Ok(Step::ServerAsks(name, question)),
        Err(Halt::NeedsApproval(ask)) => (failure(Ask::clone(&ask).into()).into(), Some(Topic::Approval(ask))),
        Err(Halt::NeedsConfirmation(action)) => {
            (failure(action.unconfirmed()).into(), Some(Topic::Confirmation(action)))
        }
        Err(Halt::Failed(error)) => (failure(error).into(), None),
    };
    // A program that calls a tool by its own name reads the result's text as that tool's answer.
    let about_revision = if offered == "smith_call" { Form::Text } else { Form::Resource };
    let is_typed = snapshot.has_output_schema(offered);
    let result = kept::within_limit(cx.project.results(), outcome, about_revision, policy.max_result, is_typed).await;
    let result = result.unwrap_or_else(failure).into();
    Ok(match topic {
        Some(topic) => Step::NeedsUser(topic, result),
        None => Step::Done(result),
    })
}

async fn call_own(
    gateway: &Arc<Gateway>,
    name: &str,
    arguments: JsonObject,
    Round { asker, was_asked, .. }: &Round,
) -> Result<(Outcome, Option<Ask>), Halt> {
    let outcome = match name {
        "smith_create" => {
            let created = create(gateway, read(arguments)?, asker, *was_asked).await;
            // This announces the change now, without waiting for the next poll.
            gateway.snapshot();
            return created;
        }
        "smith_exec" => exec(gateway, read(arguments)?, asker).await?,
        "smith_find" => {
            find(Arc::clone(gateway), read(arguments)?, reporting_to(&asker.control, Progress::silent())).await?.into()
        }
        _ => {
            let mut named: CallArguments = read(arguments)?;
            let arguments = named.take_arguments()?;
            let snapshot = gateway.snapshot();
            let route = snapshot.operation_alone(&named.name);
            let (name, operation) = route.map_or((&*named.name, named.operation()), |(name, own)| (name, Some(own)));
            call(gateway, name, operation, arguments, asker).await?
        }
    };
    Ok((outcome, None))
}

async fn call(
    gateway: &Gateway,
    name: &str,
    operation: Option<&str>,
    arguments: JsonObject,
    Asker { client, control }: &Asker,
) -> Result<Outcome, Halt> {
    let inline_bytes = Some(gateway.runner.policy.max_result.unwrap_or(0) as u64);
    let call = Call { client, name, operation, arguments, inline_bytes, control: control.clone() };
    let mut outcome = gateway.runner.call(call).await?;
    for link in outcome.result.content.iter_mut().filter(|block| matches!(block, ContentBlock::ResourceLink(_))) {
        gateway.snapshot().resources.readdress(name, link);
    }
    Ok(outcome)
}

async fn approve(runner: &Runner, consent: &Consent, control: &CallControl) -> Result<(), Halt> {
    let Revision { name, id, .. } = consent.revision();
    let candidate = approve::select(&runner.cx, name, Some(id))?;
    let progress = reporting_to(control, Progress::silent());
    let runner = runner.asking(control.confirmer.clone());
    control.unless_cancelled(candidate.register(&runner.job(&progress), Some(consent.clone()))).await.map(drop)
}

pub fn read<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    T::deserialize(Value::Object(arguments)).map_err(|cause| {
        Kind::Usage.error(format!("invalid arguments: {cause}")).hint("see the tool's input schema").caused_by(cause)
    })
}
