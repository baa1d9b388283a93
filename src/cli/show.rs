use serde_json::Value;

use super::{
    Report,
    output::{bullets, indent, plain},
};
use crate::{error::Result, factory::Factory};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// Print the spec itself: the one that waits for approval, if any
    #[arg(long)]
    spec: bool,
}

pub fn run(args: &Args, factory: &Factory) -> Result<Report> {
    let shown = factory.show(&args.name)?;
    let text = if args.spec {
        plain(shown["pending"].get("spec_text").unwrap_or(&shown["spec_text"]))
    } else {
        describe(&shown)
    };
    Ok(Report::new(shown, text))
}

fn describe(shown: &Value) -> String {
    let [name, version, status, description] =
        ["name", "version", "status", "description"].map(|key| plain(&shown[key]));
    let mut lines = vec![format!("{name} {version} ({status})"), description];
    lines.extend(["image", "spec", "run"].iter().filter_map(|key| Some(format!("  {key:6} {}", shown[key].as_str()?))));
    lines.extend(shown["tests"].get("passed").map(|passed| format!("  tests  {passed} passed")));
    lines.extend(
        items(&shown["tools"])
            .map(|tool| format!("\n{}\n{}", signature(tool), indent(&plain(&tool["description"]), 4))),
    );

    let asks = |asks: &Value| bullets(items(asks).map(plain), 2);
    if items(&shown["asks"]).next().is_some() {
        lines.push(format!(
            "\nIt {} to:\n{}",
            if shown["approved"] == true { "is allowed" } else { "asks" },
            asks(&shown["asks"])
        ));
    }
    lines.extend(shown.get("pending").map(|pending| {
        format!("\nA revision waits for `smith approve {name}`. It asks to:\n{}", asks(&pending["asks"]))
    }));
    lines.extend(
        (shown["stale"] == true && shown.get("pending").is_none())
            .then(|| format!("\nThe spec has changed since it was tested: run `smith create {name}`.")),
    );
    lines.extend(
        shown
            .pointer("/failed_draft/error/message")
            .map(|message| format!("\nThe last attempt failed: {}", plain(message))),
    );
    lines.join("\n")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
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
