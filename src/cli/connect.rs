use serde_json::json;

use super::{Report, output::say};
use crate::{
    clients::{Client, Connection},
    context::Context,
    error::Result,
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
    /// Options for `smith serve`
    #[arg(last = true)]
    options: Vec<String>,
}

pub async fn run(args: Args, Context { host, project, .. }: &Context) -> Result<Report> {
    let connection = Connection { client: args.client, host, project };
    let has_limit = args.options.iter().any(|option| option.split('=').next() == Some("--max-result"));
    let limit = (!has_limit).then(|| ["--max-result".to_owned(), ADVISED_RESULT_BYTES.to_string()]);
    let options: Vec<_> = args.options.into_iter().chain(limit.into_iter().flatten()).collect();
    let (entry, file) = (connection.entry(&options)?, project.label(&connection.path()));
    if args.print {
        return Ok(Report::new(
            json!({ "client": args.client, "file": file, "entry": entry }),
            connection.edited("", Some(&entry))?,
        ));
    }
    let changed = connection.apply((!args.remove).then_some(&entry)).await?;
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
