use serde_json::json;

use super::{Report, Terminal};
use crate::{
    context::Context,
    error::{Kind, Result},
    spec::{MAX_NAME_LENGTH, STARTERS, is_spec_name, starter},
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// What runs when the tool is called
    #[arg(long, value_parser = STARTERS.map(|(kind, ..)| kind), default_value = "node", value_name = "KIND")]
    handler: String,
    /// Replace a spec of that name
    #[arg(long)]
    force: bool,
}

pub async fn run(Args { name, handler, force }: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    check_name(&name)?;
    let text = starter(&handler, &name, None);
    let spec =
        cx.project.label(&cx.project.specs().add(&name, &text, &Default::default(), force, &terminal.progress).await?);
    Ok(Report::new(json!({ "name": name, "spec": spec }), format!("wrote {spec}\nEdit it, then: smith create {name}")))
}

pub fn check_name(name: &str) -> Result<()> {
    let hint = format!("use up to {MAX_NAME_LENGTH} lower-case letters and digits, joined by `-` or `_`");
    if is_spec_name(name) { Ok(()) } else { Err(Kind::Usage.error(format!("{name:?} cannot name a tool")).hint(hint)) }
}
