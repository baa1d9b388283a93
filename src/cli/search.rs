use serde_json::json;

use super::{Report, Terminal, output::table};
use crate::{
    context::Context,
    embedding::{self, MODEL_NAME, ModelFiles},
    error::Result,
    host::SearchMethod,
    search::{Hit, Searcher},
    text,
};

const DESCRIPTION_CHARS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// What the tool should do
    #[arg(required_unless_present = "fetch_model")]
    words: Vec<String>,
    /// Show at most this many
    #[arg(long, default_value_t = 10, value_name = "N")]
    limit: usize,
    /// First download the model that searches by meaning (24 MB), unless it is here
    #[arg(long)]
    fetch_model: bool,
}

pub async fn run(args: &Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let progress = &terminal.progress;
    if args.fetch_model {
        let downloaded = embedding::fetch(&cx.host, progress).await?;
        if cx.host.config.search == SearchMethod::Words {
            progress.note("`search` is set to `words`, so the model is not used");
        }
        if args.words.is_empty() {
            let folder = ModelFiles::of(&cx.host).folder.display().to_string();
            let text = format!("{MODEL_NAME} is {} in {folder}", if downloaded { "now" } else { "already" });
            return Ok(Report::new(json!({ "model": MODEL_NAME, "folder": folder, "downloaded": downloaded }), text));
        }
    }
    let request = args.words.join(" ").as_str().into();
    let mut found = Searcher::new(&cx.host, &cx.project).search(&request, &|_, _| true, progress)?;
    found.note.iter().for_each(|note| progress.note(note));
    found.tools.truncate(args.limit);
    let rows = found.tools.iter().map(|hit| {
        let fit = match hit {
            Hit { confident: true, .. } => "match",
            Hit { likely: true, .. } => "likely",
            _ => "near",
        };
        let origin = if hit.builtin { "built-in" } else { "project" };
        let description = text::head(&hit.description, DESCRIPTION_CHARS).into();
        [hit.name.clone(), fit.into(), origin.into(), hit.tool.clone().unwrap_or_default(), description]
    });
    let text = if found.tools.is_empty() {
        "No tool matches that. `smith new NAME` starts one.".into()
    } else {
        table(["NAME", "FIT", "FROM", "OPERATION", "DESCRIPTION"], rows)
    };
    Ok(Report::new(found, text))
}
