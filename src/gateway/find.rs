//! `smith_find`: a search, one tool, one operation, or a page of the manual.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Gateway, hits, manual, search::search};
use crate::{
    context::Context,
    error::{Kind, Result},
    json::without_nulls,
    ops::show::show,
    progress::Progress,
    runner::{
        Runner,
        kept::{self, ADVISED_RESULT_BYTES},
        policy::{only_reads, unknown_operation},
    },
    search::{Found, Hit},
    store::Event,
    task::off_thread,
    tool_state::ToolState,
};

const STDERR_LINES: usize = 30;
/// A larger file is named and not shown, to spare the model's context.
const MAX_SHOWN_FILE_BYTES: usize = 64 << 10;
/// Without `--max-result`, a tool is described whole up to this size.
const MAX_WHOLE_BYTES: usize = 256 << 10;
/// What a caller of one operation needs to know about its tool.
const BESIDE_AN_OPERATION: [&str; 6] = ["name", "status", "approved", "approve", "instructions", "tools"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FindArguments {
    query: Option<String>,
    name: Option<String>,
    tool: Option<String>,
    offset: Option<usize>,
    topic: Option<String>,
}

pub(super) async fn find(
    gateway: Arc<Gateway>,
    arguments: FindArguments,
    progress: Progress,
) -> Result<CallToolResult> {
    let FindArguments { query, name, tool, offset, topic } = arguments;
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let page = |topic: &str| Ok(CallToolResult::success(vec![ContentBlock::text(manual::read(topic)?)]));
    if let Some(topic) = given(topic) {
        return page(&topic);
    }
    let answer = match (given(name), given(tool), given(query)) {
        (Some(name), Some(tool), _) => off_thread(move || describe_operation(&gateway.runner, &name, &tool)).await?,
        (Some(name), None, _) => off_thread(move || describe(&gateway, &name, offset)).await?,
        (None, _, Some(query)) => {
            let found = search(Arc::clone(&gateway), query.as_str().into(), progress).await?;
            off_thread(move || Ok(with_first_inputs(&gateway.runner.cx, found))).await?
        }
        (None, Some(_), None) => {
            let error = Kind::Usage.error("`tool` is an operation, and `name` must say of which tool");
            return Err(error.hint("give both as a search's hit has them, or search with `query`"));
        }
        (None, None, None) => return page(manual::REFERENCE),
    };
    Ok(CallToolResult::structured(answer))
}

/// What `smith show` gives, and apart from that all its operations, if any of them is offered.
fn show_offered(Runner { cx, policy, .. }: &Runner, name: &str) -> Result<(Value, Vec<Tool>)> {
    let mut shown = without_nulls(json!(show(cx, name)?));
    let tools: Vec<Tool> = serde_json::from_value(shown["tools"].take()).unwrap_or_default();
    policy.check_any(name, &tools)?;
    Ok((shown, tools))
}

fn describe_operation(runner: &Runner, name: &str, tool: &str) -> Result<Value> {
    let policy = &runner.policy;
    let (mut shown, tools) = show_offered(runner, name)?;
    let offered = tools.iter().filter(|listing| policy.offers(name, listing)).map(|listing| &*listing.name);
    let listing = tools.iter().find(|listing| listing.name == tool);
    let listing = listing.ok_or_else(|| unknown_operation(name, tool, offered))?;
    policy.check(name, tool, only_reads(listing))?;
    shown["tools"] = json!([listing]);
    shown.as_object_mut().into_iter().for_each(|all| all.retain(|key, _| BESIDE_AN_OPERATION.contains(&&**key)));
    Ok(shown)
}

fn describe(gateway: &Gateway, name: &str, offset: Option<usize>) -> Result<Value> {
    let runner @ Runner { cx, policy, .. } = &gateway.runner;
    let project = &cx.project;
    let (mut shown, mut tools) = show_offered(runner, name)?;
    tools.retain(|tool| policy.offers(name, tool));
    shown["tools"] = json!(tools);
    let snapshot = gateway.snapshot();
    for (list, key) in [("prompts", "name"), ("resources", "uri"), ("resource_templates", "uriTemplate")] {
        let is_offered = |own: &str| match key {
            "name" => policy.check(name, own, true).is_ok(),
            _ => snapshot.resources.check(policy, name, own).is_ok(),
        };
        if let Some(Value::Array(items)) = shown.get_mut(list) {
            items.retain(|item| item[key].as_str().is_some_and(is_offered));
        }
    }

    let files = project.specs().get_or_builtin(name).ok().flatten().map(|source| source.files).unwrap_or_default();
    let as_json = |content: Vec<u8>| match (content.len(), String::from_utf8(content)) {
        (..=MAX_SHOWN_FILE_BYTES, Ok(text)) => json!(text),
        (bytes, _) => json!({ "bytes": bytes }),
    };
    shown["files"] = files.into_iter().map(|(path, content)| (path, as_json(content))).collect();
    let stderr = project.journal().recent(STDERR_LINES, |line| line.name == name && !line.is_call()).into_iter();
    shown["stderr"] = stderr
        .filter_map(|line| if let Event::Stderr { text } = line.event { Some(text + "\n") } else { None })
        .collect::<String>()
        .into();

    let max_result = policy.max_result;
    if offset.unwrap_or(0) == 0 && kept::json_size(&shown) <= max_result.unwrap_or(MAX_WHOLE_BYTES) {
        return Ok(shown);
    }
    kept::outline(&project.results(), shown, offset.unwrap_or(0), max_result.unwrap_or(ADVISED_RESULT_BYTES))
}

fn with_first_inputs(cx: &Context, found: Found) -> Value {
    let inputs = found.tools.first().and_then(|Hit { name, tool, builtin, .. }| {
        let listings = match builtin {
            true => cx.project.specs().get_or_builtin(name).ok()??.spec.listings(),
            false => ToolState::read_cached(cx, name).listed(),
        };
        let mut listing = listings.into_iter().find(|listing| listing["name"].as_str() == tool.as_deref())?;
        Some(listing["inputSchema"].take())
    });
    hits::answer(found, inputs)
}
