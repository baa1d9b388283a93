//! What a command leaves on stdout and stderr, and its exit code.

use std::{
    fmt::Write as _,
    io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write},
    process::ExitCode,
    sync::atomic::{AtomicBool, Ordering},
};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    json::as_text,
    text,
};

static SIGNS_OWN_LINES: AtomicBool = AtomicBool::new(false);

/// A command's answer, in both forms.
#[derive(Default)]
pub struct Report {
    /// `None` if stdout has carried a protocol.
    json: Option<Value>,
    text: String,
    code: u8,
}

impl Report {
    pub fn new(json: impl Serialize, text: impl Into<String>) -> Self {
        Self { json: Some(json!(json)), text: text.into(), code: 0 }
    }

    pub fn exit_code(self, code: u8) -> Self {
        Self { code, ..self }
    }
}

pub fn finish(outcome: Result<Report>, as_json: bool) -> ExitCode {
    let code = outcome.as_ref().map_or_else(|error| error.kind.exit_code(), |report| report.code);
    let printed = match &outcome {
        Ok(Report { json: Some(json), .. }) if as_json => print(&format!("{json:#}")),
        Ok(Report { text, .. }) => print(text),
        Err(error) if as_json => print(&format!("{:#}", error.to_json())),
        Err(error) => {
            say(&describe(error));
            Ok(())
        }
    };
    outcome.as_ref().err().into_iter().for_each(Error::log_causes);
    match printed {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            say(&format!("error: cannot write to stdout: {cause}"));
            ExitCode::FAILURE
        }
        _ => code.into(),
    }
}

/// Data, to stdout.
pub fn print(text: &str) -> io::Result<()> {
    print_from(text.as_bytes())
}

/// Like [`print`], for data that may be too long to hold.
pub fn print_from(data: impl Read) -> io::Result<()> {
    let is_terminal = io::stdout().is_terminal();
    let mut stdout = BufWriter::new(io::stdout().lock());
    let mut data = BufReader::new(data);
    let mut line = Vec::new();
    while data.read_until(b'\n', &mut line)? > 0 {
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        if is_terminal {
            line = escape_controls(&String::from_utf8_lossy(&line)).into();
        }
        stdout.write_all(&line)?;
        line.clear();
    }
    stdout.flush()
}

/// From now on, each line of smith's on stderr says so, since a command writes there too.
pub fn sign_own_lines() {
    SIGNS_OWN_LINES.store(true, Ordering::Relaxed);
}

/// Everything else, to stderr.
pub fn say(text: &str) {
    let signature = if SIGNS_OWN_LINES.load(Ordering::Relaxed) { "smith: " } else { "" };
    super::stderr::write(escape_controls(text).split('\n').map(|line| format!("{signature}{line}\n")).collect());
}

/// A spec's text must not be able to drive the terminal, least of all around a question.
pub fn escape_controls(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text::escape(&text.replace("\r\n", "\n"), |c| (c.is_control() && !matches!(c, '\n' | '\t')) || reorders(c))
}

pub fn describe(error: &Error) -> String {
    let mut text = format!("error: {}\n", error.message);
    let evidence = |key: &str| error.evidence.get(key);
    if let (Some(line), Some(Value::String(source))) = (evidence("line"), evidence("source")) {
        let _ = writeln!(text, "{:>6} | {source}", line.to_string());
    }
    for key in ["asks", "changes", "expected", "actual", "log", "stderr", "near_misses", "starter", "left"] {
        let is_listing = !matches!(key, "expected" | "actual");
        let _ = match evidence(key) {
            None => Ok(()),
            Some(Value::Array(items)) if is_listing && items.is_empty() => Ok(()),
            Some(Value::Array(items)) if is_listing => {
                writeln!(text, "  {}:\n{}", key.replace('_', " "), bullets(items.iter().map(summary), 4))
            }
            Some(Value::String(lines)) if lines.contains('\n') => writeln!(text, "  {key}:\n{}", indent(lines, 4)),
            Some(Value::String(line)) => writeln!(text, "  {key}: {line}"),
            Some(value) => writeln!(text, "  {key}: {value}"),
        };
    }
    for other in evidence("failures").and_then(Value::as_array).into_iter().flatten().skip(1) {
        let [test, line, problem] = ["test", "line", "problem"].map(|key| plain(&other[key]));
        let _ = writeln!(text, "  also failed: {test} (line {line}): {problem}");
    }
    error.hint.iter().for_each(|hint| text.extend(["hint: ", hint]));
    text.trim_end().into()
}

/// One line for an item of a list in an error.
pub fn summary(item: &Value) -> String {
    match item {
        Value::Object(fields) if fields.contains_key("key") => {
            format!("{}: {} -> {}", plain(&item["key"]), item["was"], item["now"])
        }
        Value::Object(_) => format!("{}: {}", plain(&item["name"]), plain(&item["description"])),
        _ => plain(item),
    }
}

/// A string without its quotes, and nothing for null.
pub fn plain(value: &Value) -> String {
    if value.is_null() { String::new() } else { as_text(value) }
}

pub fn indent(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}", "").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// One line each, whatever an item holds.
pub fn bullets(items: impl IntoIterator<Item = String>, width: usize) -> String {
    indent(&items.into_iter().map(|item| format!("- {}\n", item.replace('\n', " "))).collect::<String>(), width)
}

/// Columns that line up. The last may be of any width.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:1$}  ", cell.lines().next().unwrap_or_default(), width.min(200)));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// An imported API may have a thousand, which `smith show` lists.
pub fn list_tools<'a>(names: impl Iterator<Item = &'a str>) -> String {
    text::some_of(names, 30)
}
