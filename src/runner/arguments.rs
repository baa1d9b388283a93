//! A call as JSON, which is what `smith_call` and the page are given.

use rmcp::model::JsonObject;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    error::{Kind, Result},
    yaml::Or,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallArguments {
    pub name: String,
    tool: Option<String>,
    arguments: Option<Or<String, JsonObject>>,
}

impl CallArguments {
    pub fn operation(&self) -> Option<&str> {
        self.tool.as_deref().filter(|tool| !tool.is_empty())
    }

    pub fn take_arguments(&mut self) -> Result<JsonObject> {
        object("arguments", self.arguments.take())
    }
}

/// Some clients send an object as its JSON text.
pub fn object<T: DeserializeOwned + Default>(key: &str, given: Option<Or<String, T>>) -> Result<T> {
    match given {
        None => Ok(T::default()),
        Some(Or::Long(object)) => Ok(object),
        Some(Or::Short(text)) => serde_json::from_str(&text).map_err(|cause| {
            Kind::Usage.error(format!("`{key}` is not an object: {cause}")).hint("send a JSON object").caused_by(cause)
        }),
    }
}
