use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use base64::prelude::*;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::{
    Report, Terminal,
    output::{plain, say},
};
use crate::{
    catalog::{Happening, Outcome},
    error::{Kind, OnPath, Result},
    factory::{Factory, Order, Runnable},
    session::{Session, Watch},
    text,
    verify::text_of,
};

/// The call is over, so the tool has nothing left to do.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// The tool, if the server has several, then arguments. Repeat a key for a list
    #[arg(value_name = "[TOOL] KEY=VALUE")]
    words: Vec<String>,
    /// Arguments as a JSON object
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// Save the result's image, audio or file here, or else its text
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(args: Args, factory: &Factory, terminal: &Terminal) -> Result<Report> {
    let Runnable { record, access } = ready(&args.name, factory, terminal).await?;
    let (tool, pairs) = choose_tool(record.verified.tools(), &args.words)?;
    let arguments = arguments(args.args.as_deref(), pairs, &tool["inputSchema"])?;

    let launcher = factory.launcher().await?;
    let sandbox = launcher.granted(record.verified.image_id(), &record.profile, &access).await?;
    let (journal, name) = (factory.project.journal(), args.name.clone());
    let on_stderr = move |line: &str| {
        say(line);
        journal.add(&name, Happening::Stderr { text: line.into() });
    };
    let session = Session::open(&launcher, sandbox, Some(Arc::new(on_stderr))).await?;
    let (tool, started) = (plain(&tool["name"]), Instant::now());
    let watch = Watch { timeout: Some(record.profile.patience(0)), ..Watch::default() };
    let result = session.call(&tool, arguments, &watch).await;
    let ms = started.elapsed().as_millis() as u64;
    session.process.finish(EXIT_PATIENCE).await;
    let result = json!(result.map_err(|cause| session.explain(&cause))?);

    let error = (result["isError"] == true).then(|| text::redact(&text_of(&result), session.process.secrets()));
    let outcome = if error.is_some() { Outcome::Error } else { Outcome::Ok };
    factory.project.journal().add(&args.name, Happening::Call { client: "shell".into(), tool, outcome, ms, error });
    if result["isError"] == true {
        return Ok(Report::new(&result, text_of(&result)).exit_code(1));
    }
    let text = match &args.output {
        Some(path) => save(&result, path)?,
        None => {
            let note =
                |(mime, bytes): (&str, Vec<u8>)| format!("[{mime}, {} bytes: save it with --output FILE]", bytes.len());
            [text_of(&result)]
                .into_iter()
                .filter(|text| !text.is_empty())
                .chain(attachments(&result).map(note))
                .collect::<Vec<_>>()
                .join("\n")
        }
    };
    Ok(Report::new(result, text))
}

/// The registered tool, with a note if that is not what the spec now says.
pub async fn ready(name: &str, factory: &Factory, terminal: &Terminal) -> Result<Runnable> {
    let runnable = factory.runnable(name, Order::SHELL, &terminal.progress).await?;
    terminal.clear();
    if factory.project.pending_names().iter().any(|pending| pending == name) {
        terminal.progress.note(&format!("a newer {name} waits for `smith approve {name}`; this is the approved one"));
    } else if factory.is_stale(&runnable.record) {
        terminal
            .progress
            .note(&format!("the spec of {name} has changed; this is the last tested one until `smith create {name}`"));
    }
    Ok(runnable)
}

fn choose_tool<'a>(tools: &'a [Value], words: &'a [String]) -> Result<(&'a Value, &'a [String])> {
    let names = || tools.iter().filter_map(|tool| tool["name"].as_str());
    match (words, tools) {
        ([name, pairs @ ..], _) if !name.contains('=') => match tools.iter().find(|tool| tool["name"] == **name) {
            Some(tool) => Ok((tool, pairs)),
            None => Err(Kind::NotFound
                .error(format!("the server has no tool `{name}`"))
                .hint(format!("write an argument as KEY=VALUE; for the tool, {}", text::suggest(name, names())))),
        },
        (pairs, [only]) => Ok((only, pairs)),
        _ => Err(Kind::Usage
            .error("the server has several tools")
            .hint(format!("name one: {}", names().collect::<Vec<_>>().join(", ")))),
    }
}

fn arguments(json: Option<&str>, pairs: &[String], schema: &Value) -> Result<JsonObject> {
    let mut arguments: JsonObject = serde_json::from_str(json.unwrap_or("{}")).map_err(|cause| {
        Kind::Usage
            .error(format!("--args is not a JSON object: {cause}"))
            .hint(r#"write such as --args '{"key": "value"}'"#)
    })?;
    for pair in pairs {
        let (key, text) = pair
            .split_once('=')
            .ok_or_else(|| Kind::Usage.error(format!("`{pair}` is not an argument")).hint("write KEY=VALUE"))?;
        let field = &schema["properties"][key];
        let value = match read_as(field, text) {
            single if has_type(field, "array") && !single.is_array() => {
                let earlier = arguments.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
                earlier.into_iter().chain([read_as(&field["items"], text)]).collect()
            }
            value => value,
        };
        arguments.insert(key.into(), value);
    }
    Ok(arguments)
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"][0] == name
}

/// Text stays text where the schema wants a string. Anywhere else it is JSON, if it parses.
fn read_as(schema: &Value, text: &str) -> Value {
    serde_json::from_str(text).ok().filter(|_| !has_type(schema, "string")).unwrap_or_else(|| text.into())
}

/// The binary parts of a result, with their media types.
fn attachments(result: &Value) -> impl Iterator<Item = (&str, Vec<u8>)> {
    result["content"].as_array().into_iter().flatten().filter_map(|block| {
        let block = block.get("resource").unwrap_or(block);
        let bytes = BASE64_STANDARD.decode(block["data"].as_str().or(block["blob"].as_str())?).ok()?;
        Some((block["mimeType"].as_str().unwrap_or("binary"), bytes))
    })
}

fn save(result: &Value, path: &Path) -> Result<String> {
    let (bytes, rest) = match attachments(result).next() {
        Some((_, bytes)) => (bytes, text_of(result)),
        None => (text_of(result).into_bytes(), String::new()),
    };
    std::fs::write(path, &bytes).on("write", path)?;
    say(&format!("wrote {} ({} bytes)", path.display(), bytes.len()));
    Ok(rest)
}
