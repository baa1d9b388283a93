use serde_json::json;

use super::{Report, output::say};
use crate::{
    clients::{Client, Connection, guard},
    context::Context,
    error::{Kind, Result},
    gateway::ADVISED_RESULT_BYTES,
};

#[derive(clap::Args)]
pub struct Args {
    client: Client,
    /// Print the config's entry, and change nothing
    #[arg(long, conflicts_with = "remove")]
    print: bool,
    /// Take smith out of the client's config
    #[arg(long)]
    remove: bool,
    /// For claude-code: have it ask before a command that grants, and keep it out of smith's state
    #[arg(long)]
    guard: bool,
    /// Options for `smith serve`
    #[arg(last = true)]
    options: Vec<String>,
}

pub async fn run(args: Args, Context { host, project, .. }: &Context) -> Result<Report> {
    if args.guard && args.client != Client::ClaudeCode {
        let error = Kind::Usage.error("smith has guard rules only for claude-code");
        return Err(error.hint("leave out --guard, and have the client ask before it runs shell commands"));
    }
    let connection = Connection { client: args.client, host, project };
    let has_limit = args.options.iter().any(|option| option.split('=').next() == Some("--max-result"));
    let limit = (!has_limit).then(|| ["--max-result".to_owned(), ADVISED_RESULT_BYTES.to_string()]);
    let options: Vec<_> = args.options.into_iter().chain(limit.into_iter().flatten()).collect();
    let (entry, file) = (connection.entry(&options)?, project.label(&connection.path()));
    if args.print {
        let mut report = json!({ "client": args.client, "file": file, "entry": entry });
        let mut text = connection.printed(&entry)?;
        if args.guard {
            report["guard"] = json!({ "file": guard::FILE, "settings": guard::settings(host) });
            text += &format!("\nIn {}:\n{:#}", guard::FILE, guard::settings(host));
        }
        return Ok(Report::new(report, text));
    }
    let changed = connection.apply((!args.remove).then_some(&entry), args.guard).await?;
    let changed: Vec<_> = changed.iter().map(|path| project.label(path)).collect();
    let is_on_path =
        std::env::split_paths(host.var("PATH").unwrap_or_default()).any(|folder| folder.join("smith").exists());
    if entry["command"] == "smith" && !is_on_path && !args.remove {
        say("note: the config names `smith` without a path, so that it can be committed; put smith on your PATH");
    }
    let text = match (changed.is_empty(), args.remove) {
        (true, true) => format!("smith is not in {file}"),
        (true, false) => format!("smith is already in {file}"),
        (false, true) => format!("removed smith from {}", changed.join(", ")),
        (false, false) => format!("wrote {}\nRestart the client to pick it up.", changed.join(", ")),
    };
    Ok(Report::new(json!({ "client": args.client, "file": file, "entry": entry, "changed": changed }), text))
}
