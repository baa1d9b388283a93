//! The environment variables that a spec may set.

use indexmap::IndexMap;

use crate::{text, yaml::Fault};

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && text::consists_of(name, "_") && !name.starts_with("SMITH_")
}

pub fn validate(at: &str, env: &IndexMap<String, String>) -> Result<(), Fault> {
    let is_unfit = |(name, value): &(&String, &String)| !is_variable_name(name) || value.contains('\0');
    let Some((name, _)) = env.iter().find(is_unfit) else { return Ok(()) };
    let hint = "use letters, digits and `_` in the name, and no NUL in the value; SMITH_* is reserved";
    Err(Fault::at(format!("{at}.{name}"), "this cannot be an environment variable", hint))
}
