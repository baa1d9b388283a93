//! Secrets by name. A file that only the user can read lists them, and holds the values that are not in the keychain.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::keychain::Item;
use crate::{
    error::{Kind, Result},
    files::{self, Batch, Lock},
    host::{Host, SecretStore},
    progress::Progress,
    spec::Secret,
    task::off_thread,
};

/// Version 2 has `keychain`.
const FORMAT: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Secrets {
    secrets: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    keychain: BTreeMap<String, Item>,
}

/// What came of storing or removing a value.
pub struct Change {
    pub had_value: bool,
    pub store: SecretStore,
    /// What the keychain has refused.
    pub notes: Vec<String>,
}

impl Secrets {
    pub fn load(host: &Host) -> Result<Self> {
        Ok(files::load_up_to(FORMAT, &Self::path(host))?.unwrap_or_default())
    }

    /// Stores a value, or removes it with `None`. The old one stays until the file no longer names it.
    pub async fn set(host: &Host, name: &str, value: Option<String>, progress: &Progress) -> Result<Change> {
        let path = host.state_dir.join("locks/secrets");
        let _lock = progress.waiting_for("another command that uses the keychain", Lock::exclusive(&path)).await?;
        let (host, name, progress) = (host.clone(), name.to_owned(), progress.clone());
        off_thread(move || Self::load(&host)?.replace(&host, name, value, &progress)).await
    }

    fn replace(mut self, host: &Host, name: String, value: Option<String>, progress: &Progress) -> Result<Change> {
        let (old_value, old_item) = (self.secrets.remove(&name), self.keychain.remove(&name));
        let (mut store, mut notes) = (SecretStore::File, Vec::new());
        if let Some(value) = value {
            let wants_keychain = host.config.secret_store == SecretStore::Keychain;
            let item = if wants_keychain { Item::create(&name, &value, progress) } else { Ok(None) };
            match item.inspect_err(|error| notes.push(error.message.clone())) {
                Ok(Some(item)) => {
                    self.keychain.insert(name, item);
                    store = SecretStore::Keychain;
                }
                Ok(None) | Err(_) => drop(self.secrets.insert(name, value)),
            }
        }
        // A batch takes over what a killed writer had staged, so no copy of a removed secret stays.
        let mut batch = Batch::default();
        batch.write_private(&Self::path(host), files::stored_as(FORMAT, &self))?;
        batch.commit()?;
        notes.extend(old_item.as_ref().and_then(|item| item.delete(progress).err()).map(|error| error.message));
        Ok(Change { had_value: old_value.is_some() || old_item.is_some(), store, notes })
    }

    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.secrets.keys().chain(self.keychain.keys()).map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    /// Text that changes whenever the value does, for which the keychain is not asked. `None` if there is no value.
    pub fn version<'a>(&'a self, host: &'a Host, name: &str) -> Option<&'a str> {
        self.plain_value(host, name).or(self.keychain.get(name).map(Item::account))
    }

    /// Whether reading the value may make the system ask the user.
    pub fn is_in_keychain(&self, host: &Host, name: &str) -> bool {
        self.plain_value(host, name).is_none() && self.keychain.contains_key(name)
    }

    /// From the environment, else from the store. The keychain may ask the user first, so it is read on another thread.
    pub async fn value(&self, host: &Host, name: &str, progress: &Progress) -> Result<Option<String>> {
        let progress = progress.clone();
        match (self.plain_value(host, name), self.keychain.get(name).cloned()) {
            (None, Some(item)) => off_thread(move || item.read(&progress)).await,
            (value, _) => Ok(value.map(Into::into)),
        }
    }

    /// For an import, which must not replace a value. One that cannot be read is given as different from any other.
    pub fn value_to_compare(&self, host: &Host, name: &str, progress: &Progress) -> Option<String> {
        let in_keychain = || self.keychain.get(name)?.read(progress).unwrap_or(Some(String::new()));
        self.plain_value(host, name).map(Into::into).or_else(in_keychain)
    }

    /// The names and values of `wanted`. A missing one is an error, unless it is optional.
    pub async fn resolve(
        host: &Host,
        wanted: impl Iterator<Item = Secret>,
        progress: &Progress,
    ) -> Result<Vec<(String, String)>> {
        let store = Self::load(host)?;
        let mut found = Vec::new();
        for Secret { name, optional, .. } in wanted {
            match store.value(host, &name, progress).await? {
                Some(value) => found.push((name, value)),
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

    /// Gives the names of those of `wanted` whose absence would fail a call. The keychain is not asked.
    pub fn unset(host: &Host, wanted: impl Iterator<Item = Secret>) -> Vec<String> {
        let store = Self::load(host).unwrap_or_default();
        let is_unset = |secret: &Secret| !secret.optional && store.version(host, &secret.name).is_none();
        wanted.filter(is_unset).map(|secret| secret.name).collect()
    }

    pub fn path(host: &Host) -> PathBuf {
        host.state_dir.join("secrets.json")
    }

    fn plain_value<'a>(&'a self, host: &'a Host, name: &str) -> Option<&'a str> {
        host.var(name).or(self.secrets.get(name).map(String::as_str))
    }
}
