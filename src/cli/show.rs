use serde_json::{Value, json};

use super::{
    Report, Terminal,
    approve::split_label,
    output::{bullets, indent, list_tools, plain},
};
use crate::{
    context::Context,
    error::Result,
    json::{items, without_nulls},
    ops::{
        approve, review,
        show::{Built, Shown, show},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// With --diff, it may be NAME@REVISION
    name: String,
    /// Print the spec itself: the one that waits for approval, if any
    #[arg(long)]
    spec: bool,
    /// Print what `smith approve` would show: what it asks for, and its code or the changes to that
    #[arg(long, conflicts_with = "spec")]
    diff: bool,
}

pub fn run(args: &Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let (name, id) = if args.diff { split_label(&args.name) } else { (args.name.as_str(), None) };
    let shown = show(cx, name)?;
    let mut json = without_nulls(json!(shown));
    let text = if args.diff {
        let revision = approve::select(cx, name, id)?.revision;
        let review = review::of(cx, &revision)?.to_string();
        json["diff_revision"] = revision.id.into();
        json["diff"] = review.as_str().into();
        review
    } else if args.spec {
        spec_text(shown, terminal)
    } else {
        describe(&shown)
    };
    Ok(Report::new(json, text))
}

fn spec_text(shown: Shown, terminal: &Terminal) -> String {
    let (text, identity) = match shown.pending {
        Some(pending) => (Some(pending.spec_text), Some(pending.identity)),
        None => (shown.spec_text, shown.edited.or(shown.identity)),
    };
    if let Some(image) = identity.and_then(|identity| identity.pulled) {
        terminal.progress.note(&format!("it is pulled: what runs is the image {image}, which need not hold this code"));
    }
    text.unwrap_or_default()
}

fn describe(shown: &Shown) -> String {
    let (name, built) = (&shown.name, shown.built.as_ref());
    let [version, description] = [&shown.version, &shown.description].map(|text| text.clone().unwrap_or_default());
    let mut lines = vec![format!("{name} {version} ({})", shown.status), description];
    let has_skipped_tests = built.is_some_and(|built| !built.tests.skipped.is_empty());
    let facts = [
        ("image", built.map(|built| built.image.clone())),
        ("pulled", shown.identity.as_ref().and_then(|identity| identity.pulled.clone())),
        ("spec", shown.spec.clone()),
        ("run", built.map(|built| built.run.clone())),
        ("tests", built.map(|built| format!("{} passed", built.tests.passed))),
        ("live", has_skipped_tests.then(|| format!("not run until `smith create {name}`"))),
    ];
    lines.extend(facts.into_iter().filter_map(|(key, value)| Some(format!("  {key:6} {}", value?))));
    let operation = |tool| format!("\n{}\n{}", signature(tool), indent(&plain(&tool["description"]), 4));
    lines.extend(shown.tools.iter().map(operation));
    for (title, list, key) in [
        ("Prompts", &shown.prompts, "name"),
        ("Resources", &shown.resources, "uri"),
        ("Resource templates", &shown.resource_templates, "uriTemplate"),
    ] {
        let names = |items: &Vec<Value>| list_tools(items.iter().filter_map(|item| item[key].as_str()));
        lines.extend(list.as_ref().map(|items| format!("\n{title}: {}", names(items))));
    }
    lines.extend(shown.drift.as_ref().map(|drift| format!("\nWarning: {}.", drift.notice)));

    if !shown.asks.is_empty() {
        let verb = if shown.approved { "is allowed" } else { "asks" };
        lines.push(format!("\nIt {verb} to:\n{}", bullets(shown.asks.clone(), 2)));
    }
    lines.extend(shown.approve.as_ref().map(|command| format!("To allow that: {command}")));
    lines.extend(built.filter(|built| built.history.len() > 1).map(|built| history(built, shown)));
    if let Some(pending) = &shown.pending {
        let asks = bullets(pending.asks.clone(), 2);
        lines.push(format!("\nA revision waits for `{}`. It asks to:\n{asks}", pending.approve));
    } else if let Some(image) = shown.edited.as_ref().and_then(|edited| edited.pulled.as_ref()) {
        lines.push(format!("\nThe project's files now name the pulled image {image}, which is not what runs here."));
    } else if built.is_some_and(|built| built.stale) {
        let next = if shown.status == "edited" { "the next call builds it, or run" } else { "run" };
        lines.push(format!("\nThe spec has changed since it was tested: {next} `smith create {name}`."));
    }
    let failure = shown.failed_draft.as_ref().and_then(|failed| failed.error.as_ref());
    lines.extend(failure.map(|error| format!("\nThe last attempt failed: {error}")));
    lines.join("\n")
}

fn history(built: &Built, shown: &Shown) -> String {
    let lines = built.history.iter().rev().map(|entry| {
        let is_registered = shown.identity.as_ref().is_some_and(|identity| identity.revision == entry.revision);
        let mark = if is_registered {
            "  in use"
        } else if entry.rolled_back {
            "  rolled back"
        } else {
            ""
        };
        format!("\n  {}  {}  {}{mark}", entry.revision, entry.time, entry.version)
    });
    format!("\nRevisions:{}", lines.collect::<String>())
}

/// Such as `fetch-json(url: string, headers?: object)`.
fn signature(tool: &Value) -> String {
    let schema = &tool["inputSchema"];
    let inputs = schema["properties"].as_object().into_iter().flatten().map(|(name, field)| {
        let mark = if items(&schema["required"]).any(|required| required == name) { "" } else { "?" };
        format!("{name}{mark}: {}", field["type"].as_str().or(field["type"][0].as_str()).unwrap_or("json"))
    });
    format!("{}({})", plain(&tool["name"]), inputs.collect::<Vec<_>>().join(", "))
}
