//! What the placeholders of a handler may name.

use indexmap::IndexMap;
use serde_json::Value;

use super::{Field, Permissions, field::Inputs, placeholder, secret::Position};
use crate::{text, yaml::Fault};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub env: &'a IndexMap<String, String>,
    pub permissions: &'a Permissions,
    pub inputs: &'a Inputs<'a>,
    /// Only a wrapped package has `SMITH_DATA`.
    pub wraps_package: bool,
    pub in_each: bool,
    pub position: Position<'a>,
}

impl<'a> Scope<'a> {
    pub fn within(self, position: Position<'a>) -> Self {
        Self { position, ..self }
    }

    pub fn input(self, at: &str, name: &str) -> Result<&'a Field, Fault> {
        let unknown =
            || Fault::at(at, format!("`{name}` is not an input"), text::suggest(name, self.inputs.keys().copied()));
        self.inputs.get(name).copied().ok_or_else(unknown)
    }

    pub fn check(self, at: &str, template: &str) -> Result<(), Fault> {
        for name in placeholder::names(template) {
            if let Some(variable) = name.strip_prefix("env.") {
                let secret = self.permissions.secret(variable);
                secret.iter().try_for_each(|secret| secret.validate_position(at, self.position))?;
                let is_smiths = variable == "SMITH_FILES" || (variable == "SMITH_DATA" && self.wraps_package);
                if secret.is_none() && !is_smiths && !self.env.contains_key(variable) {
                    let hint = "add it to `env` or to `permissions.secrets`";
                    return Err(Fault::at(at, format!("`{variable}` is not declared"), hint));
                }
            } else if !(self.in_each && name == "item") {
                self.input(at, name)?;
            }
        }
        Ok(())
    }

    pub fn check_url(self, at: &str, template: &str) -> Result<(), Fault> {
        placeholder::url_parts(template).try_for_each(|(key, part)| {
            self.within(key.as_deref().map_or(Position::PathOrBody, Position::Query)).check(at, part)
        })
    }

    pub fn check_json(self, at: &str, template: &Value) -> Result<(), Fault> {
        match template {
            Value::String(text) => self.check(at, text),
            Value::Array(items) => items.iter().try_for_each(|item| self.check_json(at, item)),
            Value::Object(fields) => {
                fields.iter().try_for_each(|(key, value)| self.check_json(&format!("{at}.{key}"), value))
            }
            _ => Ok(()),
        }
    }
}
