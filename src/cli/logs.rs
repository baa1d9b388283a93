use serde_json::json;

use super::{Report, output::plain};
use crate::{
    context::Context,
    store::{Event, Line},
    text,
};

#[derive(clap::Args)]
pub struct Args {
    /// Only this tool's lines
    name: Option<String>,
    /// How many of the last lines to show
    #[arg(long, short = 'n', default_value_t = 100, value_name = "N")]
    lines: usize,
}

pub fn run(args: &Args, cx: &Context) -> Report {
    let lines =
        cx.project.journal().recent(args.lines, |line| args.name.as_ref().is_none_or(|name| *name == line.name));
    Report::new(json!({ "lines": lines }), describe(&lines))
}

pub fn describe(lines: &[Line]) -> String {
    let describe = |Line { time, name, event, .. }: &Line| match event {
        Event::Run { client, id, title, .. } => format!("{time} {client} began the run {id}, with {title}:"),
        Event::Stderr { text } => format!("{time} {name} | {text}"),
        Event::Call { client, tool, outcome, ms, error } => {
            let error = error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
            let tool = if tool.is_empty() { String::new() } else { format!("/{tool}") };
            format!("{time} {client} called {name}{tool}, {ms} ms, {}{error}", plain(&json!(outcome)))
        }
    };
    // A client's name or an error must not be able to pass for a line of its own.
    let with_code = |line: &Line| {
        let code = if let Event::Run { code, .. } = &line.event { code.as_str() } else { "" };
        code.lines().fold(describe(line).replace('\n', " "), |text, code| text + "\n  | " + &text::visible(code))
    };
    lines.iter().map(with_code).collect::<Vec<_>>().join("\n")
}
