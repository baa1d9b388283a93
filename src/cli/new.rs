use serde_json::json;

use super::Report;
use crate::{
    error::{Kind, Result},
    factory::Factory,
    spec::{MAX_NAME_LENGTH, StarterKind, is_spec_name, starter},
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// What runs when the tool is called
    #[arg(long, value_enum, default_value_t, value_name = "KIND")]
    handler: StarterKind,
    /// Replace a spec of that name
    #[arg(long)]
    force: bool,
}

pub async fn run(Args { name, handler, force }: Args, factory: &Factory) -> Result<Report> {
    check_name(&name)?;
    let spec = factory.project.label(&factory.project.add_spec(&name, &starter(handler, &name, None), force).await?);
    Ok(Report::new(json!({ "name": name, "spec": spec }), format!("wrote {spec}\nEdit it, then: smith create {name}")))
}

pub fn check_name(name: &str) -> Result<()> {
    let hint = format!("use up to {MAX_NAME_LENGTH} lower-case letters and digits, joined by `-` or `_`");
    if is_spec_name(name) { Ok(()) } else { Err(Kind::Usage.error(format!("{name:?} cannot name a tool")).hint(hint)) }
}
