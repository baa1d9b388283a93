//! Secrets by name, in one file that only the user can read.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    error::{Kind, Result},
    files::{self, Lock},
    host::Host,
    spec::Secret,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Secrets {
    secrets: BTreeMap<String, String>,
}

impl Secrets {
    pub fn load(host: &Host) -> Result<Self> {
        Ok(files::load(&Self::path(host))?.unwrap_or_default())
    }

    /// Stores a value, or removes it with `None`. Tells whether there was one before.
    pub async fn set(host: &Host, name: &str, value: Option<String>) -> Result<bool> {
        let _lock = Lock::exclusive(&host.state_dir.join("locks/secrets")).await?;
        let mut store = Self::load(host)?;
        let previous = match value {
            Some(value) => store.secrets.insert(name.into(), value),
            None => store.secrets.remove(name),
        };
        files::write_private(&Self::path(host), files::stored(&store)).map(|()| previous.is_some())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.secrets.keys().map(String::as_str)
    }

    /// From the environment, else from the store.
    pub fn value<'a>(&'a self, host: &'a Host, name: &str) -> Option<&'a str> {
        host.var(name).or(self.secrets.get(name).map(String::as_str))
    }

    /// The names and values of `wanted`. A missing one is an error, unless it is optional.
    pub fn resolve(host: &Host, wanted: impl Iterator<Item = Secret>) -> Result<Vec<(String, String)>> {
        let store = Self::load(host)?;
        let mut found = Vec::new();
        for Secret { name, optional } in wanted {
            match store.value(host, &name) {
                Some(value) => found.push((name, value.to_owned())),
                None if optional => {}
                None => {
                    let error = Kind::MissingSecret.error(format!("the secret {name} is not set"));
                    return Err(error
                        .hint(format!("run `smith secret set {name}`, or export {name}"))
                        .with("secret", name));
                }
            }
        }
        Ok(found)
    }

    pub fn path(host: &Host) -> PathBuf {
        host.state_dir.join("secrets.json")
    }
}
