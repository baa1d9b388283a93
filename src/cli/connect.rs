mod offer;
mod options;

use clap::{
    Parser, ValueEnum,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};
use options::Options;
use serde_json::{Value, json};

use super::{Report, Terminal, global::Global, output::say, serve};
use crate::{
    clients::{
        Client, Connection, Outcome,
        guard::{self, Choice},
        skill,
    },
    context::Context,
    error::{Error, Kind, Result},
    progress::Progress,
    text::shell_line,
};

#[derive(clap::Args)]
pub struct Args {
    /// An MCP client, or `skill` for an Agent Skill that teaches the command line
    #[arg(value_name = "CLIENT", value_parser = targets())]
    target: Target,
    /// Print the config's entry or the skill, and change nothing
    #[arg(long, conflicts_with = "remove")]
    print: bool,
    /// Take smith out of the client's config, or remove the skill
    #[arg(long)]
    remove: bool,
    /// For claude-code and skill: have Claude Code ask before a command that grants, and keep it out of smith's state [default]
    #[arg(long)]
    guard: bool,
    /// Neither write nor remove the guard
    #[arg(long, conflicts_with = "guard")]
    no_guard: bool,
    /// Options for `smith serve`, in place of the entry's [default: those that it has]
    #[arg(last = true)]
    options: Vec<String>,
}

#[derive(Clone, Copy)]
enum Target {
    Client(Client),
    Skill,
}

impl Args {
    fn guard(&self) -> Choice {
        let has_rules = matches!(self.target, Target::Client(Client::ClaudeCode) | Target::Skill);
        if self.no_guard || !has_rules {
            return Choice::Untouched;
        }
        if self.guard { Choice::Named } else { Choice::Usual }
    }
}

fn targets() -> impl TypedValueParser<Value = Target> {
    let clients = Client::value_variants().iter().filter_map(Client::to_possible_value);
    PossibleValuesParser::new(clients.chain([PossibleValue::new("skill")]))
        .map(|name| Client::from_str(&name, false).map_or(Target::Skill, Target::Client))
}

pub async fn run(args: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let report = match args.target {
        Target::Client(client) => connect_client(client, &args, cx, &terminal.progress).await?,
        Target::Skill => write_skill(&args, cx, &terminal.progress).await?,
    };
    if !args.print && !args.remove {
        offer::offer_grant(cx, terminal).await?.inspect(|note| terminal.progress.note(note));
    }
    Ok(report)
}

async fn connect_client(client: Client, args: &Args, cx: &Context, progress: &Progress) -> Result<Report> {
    if args.guard && client != Client::ClaudeCode {
        let error = Kind::Usage.error("smith has guard rules only for claude-code");
        return Err(error.hint("leave out --guard, and have the client ask before it runs shell commands"));
    }
    let connection = Connection { client, host: &cx.host, project: &cx.project };
    let file = cx.project.label(&connection.path());
    let options = Options::choose(&connection.options(), &args.options);
    let entry = connection.entry(&options.words)?;
    let report = json!({ "client": client, "file": file, "entry": entry });
    if args.remove {
        let outcome = connection.apply(None, args.guard(), progress).await?;
        return Ok(applied(report, outcome, Vec::new(), args, cx));
    }
    let are_kept = args.options.is_empty();
    check(&options.words, cx).map_err(|error| if are_kept { in_kept_options(error, &file) } else { error })?;
    if args.print {
        return Ok(printed(report, connection.printed(&entry)?, args, cx));
    }
    let outcome = connection.apply(Some(&entry), args.guard(), progress).await?;
    let mut notes = connection.notes(&entry);
    if are_kept && !options.are_default() {
        notes.push(format!("the gateway keeps its options: {}", shell_line(&options.words)));
    }
    if !options.dropped.is_empty() {
        notes.push(format!("the gateway no longer has these options: {}", options.dropped.join(" ")));
    }
    Ok(applied(report, outcome, notes, args, cx))
}

#[derive(Parser)]
struct Serve {
    #[command(flatten)]
    _global: Global,
    #[command(flatten)]
    args: serve::Args,
}

/// Refuses what `smith serve` would, since a client seldom shows why its server did not start.
fn check(options: &[String], cx: &Context) -> Result<()> {
    let parsed = Serve::try_parse_from(["smith serve"].into_iter().chain(options.iter().map(String::as_str)));
    let parsed = parsed.map_err(|misuse| {
        let message = misuse.to_string();
        let problem = message.lines().next().and_then(|line| line.strip_prefix("error: "));
        let message = format!("`smith serve` would not start: {}", problem.unwrap_or("it would only print its help"));
        Kind::Usage.error(message).hint("`smith serve --help` lists its options")
    })?;
    parsed.args.policy(cx).map(drop)
}

fn in_kept_options(error: Error, file: &str) -> Error {
    let message = format!(
        "{}. That option is kept from {file}: mend it there, or give all the options anew after `--`",
        error.message
    );
    Error { message, ..error }
}

async fn write_skill(args: &Args, cx: &Context, progress: &Progress) -> Result<Report> {
    if !args.options.is_empty() {
        let error = Kind::Usage.error("the skill does not start `smith serve`, so it takes none of its options");
        return Err(error.hint("leave out `--` and what follows it"));
    }
    let mut report = json!({ "client": "skill", "file": skill::FILES[0], "files": skill::FILES });
    if args.print {
        report["skill"] = skill::TEXT.into();
        return Ok(printed(report, skill::TEXT.trim_end().into(), args, cx));
    }
    let outcome = skill::apply(&cx.host, &cx.project, !args.remove, args.guard(), progress).await?;
    Ok(applied(report, outcome, Vec::new(), args, cx))
}

fn printed(mut report: Value, mut text: String, args: &Args, cx: &Context) -> Report {
    if args.guard() == Choice::Untouched {
        return Report::new(report, text);
    }
    let settings = guard::settings(&cx.host);
    let rules = format!("In {}:\n{settings:#}", guard::FILE);
    // Unless the rules were asked for, stdout can be saved as the config or the skill.
    if args.guard {
        text += &format!("\n{rules}");
    } else {
        say(&rules);
    }
    report["guard"] = json!({ "file": guard::FILE, "settings": settings });
    Report::new(report, text)
}

fn applied(mut report: Value, outcome: Outcome, mut notes: Vec<String>, args: &Args, cx: &Context) -> Report {
    let [changed, kept] =
        [&outcome.changed, &outcome.kept].map(|paths| Vec::from_iter(paths.iter().map(|path| cx.project.label(path))));
    let remedy = if args.remove { "delete it yourself" } else { "to get smith's own, delete it and connect again" };
    notes.extend(kept.iter().map(|file| format!("{file} has been edited, so it is left as it is; {remedy}")));
    notes.extend(outcome.notes);
    notes.iter().for_each(|note| say(&format!("note: {note}")));
    let file = report["file"].as_str().unwrap_or_default();
    let text = match (changed.is_empty(), args.remove) {
        (true, _) if !kept.is_empty() => "nothing has changed".into(),
        (true, true) => format!("smith is not in {file}"),
        (true, false) => format!("smith is already in {file}"),
        (false, true) => format!("removed smith from {}", changed.join(", ")),
        (false, false) => format!("wrote {}\nRestart the client to pick it up.", changed.join(", ")),
    };
    (report["changed"], report["kept"], report["notes"]) = (changed.into(), kept.into(), notes.into());
    Report::new(report, text)
}
