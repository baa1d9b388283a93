use serde_json::json;

use super::{Report, output::table};
use crate::{context::Context, error::Result, search::search};

#[derive(clap::Args)]
pub struct Args {
    /// What the tool should do
    #[arg(required = true)]
    words: Vec<String>,
    /// Show at most this many
    #[arg(long, default_value_t = 10, value_name = "N")]
    limit: usize,
}

pub fn run(args: &Args, cx: &Context) -> Result<Report> {
    let mut hits = search(&cx.project, &args.words.join(" "))?;
    hits.truncate(args.limit);
    let rows = hits.iter().map(|hit| {
        let [fit, origin] =
            [if hit.confident { "match" } else { "near" }, if hit.builtin { "built-in" } else { "project" }];
        [hit.name.clone(), fit.into(), origin.into(), hit.description.clone()]
    });
    let text = if hits.is_empty() {
        "No tool matches that. `smith new NAME` starts one.".into()
    } else {
        table(["NAME", "FIT", "FROM", "DESCRIPTION"], rows)
    };
    Ok(Report::new(json!({ "tools": hits }), text))
}
