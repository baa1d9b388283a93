use std::{io, path::PathBuf, sync::Arc};

use serde_json::{Value, json};

use super::{
    Report, Terminal, arguments,
    output::{describe, plain, say},
    output_file::OutputFile,
    overflowed, warm,
};
use crate::{
    error::{Kind, Result},
    notice::{self, Form, Notice},
    ops::record::RecordedCall,
    outcome::{Outcome, Part, binary_parts_of, headers_of, text_of},
    runner::Runner,
    session::{CallControl, Tape},
    stderr::OnStderr,
    text,
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// The tool, if the server has several, then arguments. Repeat a key for a list; KEY=@PATH reads a file for a binary input
    #[arg(value_name = "[TOOL] KEY=VALUE")]
    words: Vec<String>,
    /// Arguments as a JSON object
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// Save the result's image, audio or file here, or else its text, whole up to 256 MiB
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep a stateful tool or a wrapped server running, so that later calls with --warm find its state
    #[arg(long)]
    warm: bool,
    /// Start a container for this call alone, and leave nothing running
    #[arg(long, conflicts_with = "warm")]
    cold: bool,
    /// Add this call to the tool's tests, with fixtures for what it read and was answered
    #[arg(long, conflicts_with = "warm")]
    record: bool,
}

pub async fn run(args: Args, runner: &Runner, terminal: &Terminal, as_json: bool) -> Result<Report> {
    let cx = &*runner.cx;
    let name = &args.name;
    let tape = args.record.then(Arc::<Tape>::default);
    let runner = &tape.clone().map_or_else(|| runner.clone(), |tape| runner.recording(name, tape));
    let first_word = args.words.first().map(String::as_str);
    let echo: OnStderr = Arc::new(say);
    let is_cold = args.cold || args.record;
    let opened = if is_cold { None } else { warm::open(runner, name, first_word, args.warm, terminal).await? };
    let (tools, gateway) = match opened {
        Some((tools, gateway)) => (tools, Some(gateway)),
        None => (runner.open(name, first_word, &echo, &CallControl::default(), &terminal.progress).await?, None),
    };
    terminal.clear();
    let (tool, pairs) = choose_tool(&tools, &args.words)?;
    let arguments = arguments::read(args.args.as_deref(), pairs, &tool["inputSchema"], &cx.project.credentials())?;
    let operation = plain(&tool["name"]);
    let recorded = tape.map(|tape| RecordedCall::begin(cx, tape, name, &operation, &arguments)).transpose()?;
    let outcome = match gateway {
        Some(gateway) => gateway.call(cx, terminal, operation, arguments).await,
        None => {
            let control = CallControl { confirmer: runner.confirmer.clone(), ..CallControl::default() };
            crate::warm::call(runner, name, &operation, arguments, control).await
        }
    };
    // The tool's last words on stderr come before its result.
    runner.shut_down().await;
    let output = args.output.map(|path| OutputFile { path, cx, progress: &terminal.progress });
    let outcome = outcome?;
    let result = recorded.as_ref().map(|_| json!(outcome.result));
    let report = report(outcome, &tool["outputSchema"], output, terminal, as_json)?;
    let Some((recorded, result)) = recorded.zip(result) else { return Ok(report) };
    // The call has had its effect, so its result is shown whatever becomes of the test.
    let Err(error) = recorded.add_test(&runner.job(&terminal.progress), &result).await else { return Ok(report) };
    terminal.pausing(|| say(&describe(&error)));
    Ok(if result["isError"] == true { report } else { report.exit_code(error.kind.exit_code()) })
}

fn report(
    Outcome { mut result, mut notices, overflowed }: Outcome,
    output_schema: &Value,
    mut output: Option<OutputFile>,
    terminal: &Terminal,
    as_json: bool,
) -> Result<Report> {
    notice::mark_changed(&mut result, &notices);
    // The tool's stderr has shown a refusal, so it is repeated only where it explains a failure, or for a program.
    let is_refusal = |notice: &Notice| matches!(notice, Notice::Refused(_));
    notices.retain(|notice| !is_refusal(notice) || result.is_error == Some(true) || (as_json && output.is_none()));
    // A saved file holds only what the tool gave.
    let is_for_stderr = |notice: &Notice| !is_refusal(notice) && (output.is_some() || notice.is_aside());
    let (for_stderr, for_result): (Vec<_>, Vec<_>) = notices.into_iter().partition(is_for_stderr);
    for_stderr.iter().for_each(|notice| terminal.progress.note(&notice.to_string()));
    notice::render(&mut result, &for_result, Form::Text);
    if let Some(parts) = overflowed.map(overflowed::whole_parts).transpose()? {
        match output.take() {
            Some(output) => result.content.extend(overflowed::save(parts, &output)?),
            None if as_json => overflowed::restore(parts, &mut result, output_schema)?,
            None => result.content.extend(overflowed::print(parts)?),
        }
    }
    let result = json!(result);
    // On stderr, so that stdout is only the body.
    headers_of(&result).into_iter().flat_map(str::lines).for_each(|header| terminal.progress.note(header));
    if result["isError"] == true {
        return Ok(Report::new(&result, text_of(&result)).exit_code(1));
    }
    let text = text_of(&result);
    let mut binaries = binary_parts_of(&result);
    if let (None, [only]) = (&output, &mut binaries[..])
        && !as_json
        && text.is_empty()
        && overflowed::print_bytes(&mut only.content)?
    {
        return Ok(Report::new(result, text));
    }
    let left = match (output, &mut binaries[..]) {
        (Some(output), []) => output.write_joined([text.as_bytes()]).map(|()| String::new())?,
        (Some(output), parts) => output.write_apart(parts.iter_mut().map(|part| &mut part.content)).map(|()| text)?,
        (None, parts) => {
            let note = |Part { mime, content }: &mut Part| {
                let bytes = io::copy(content, &mut io::sink()).unwrap_or_default();
                format!("[{}, {bytes} bytes: save it with --output FILE]", mime.as_deref().unwrap_or_default())
            };
            Some(text)
                .filter(|text| !text.is_empty())
                .into_iter()
                .chain(parts.iter_mut().map(note))
                .collect::<Vec<_>>()
                .join("\n")
        }
    };
    Ok(Report::new(result, left))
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
