//! A spec asks; the user grants.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    files::{self, Batch, real_path},
    host::Host,
    sandbox::{Access, Network},
    spec::Route,
};

/// One project's grants.
pub struct Grants<'a> {
    pub host: &'a Host,
    pub project_root: &'a Path,
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Grant {
    /// The revision that was approved, or `None` for any.
    hash: Option<String>,
    permissions: Access,
}

impl Grants<'_> {
    pub fn allow(&self, name: &str, hash: &str, access: &Access) -> Result<bool> {
        if access.is_empty() || self.pre_approve(access) {
            return Ok(true);
        }
        let grant = files::load::<Grant>(&self.path(name))?;
        Ok(grant
            .is_some_and(|grant| grant.permissions == *access && grant.hash.is_none_or(|approved| approved == hash)))
    }

    /// Grants `access` to the revision with `hash`, or to any revision.
    pub fn give(&self, batch: &mut Batch, name: &str, hash: Option<&str>, access: &Access) -> Result<()> {
        let grant = Grant { hash: hash.map(Into::into), permissions: access.clone() };
        batch.write_private(&self.path(name), files::stored(&grant))
    }

    pub fn revoke(&self, batch: &mut Batch, name: &str) {
        batch.remove(self.path(name));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.json"))
    }

    /// Sockets, GPUs, pulled images and code outside the sandbox are never pre-approved.
    fn pre_approve(&self, access: &Access) -> bool {
        let Access { network, mounts, secrets, sockets, gpus, outside, image } = access;
        let allowed = &self.host.config.approve;
        let any_host = allowed.network.iter().any(|entry| entry == "open");
        let listed = |route: &Route| {
            allowed.network.iter().any(|entry| Route::try_from(entry.clone()).is_ok_and(|entry| entry.covers(route)))
        };
        let network_fits = match network {
            Network::None => true,
            Network::Open => any_host,
            // A route can lead to the user's own loopback, which `open` does not.
            Network::Hosts(routes) => routes.iter().all(listed),
        };
        let mounts_fit = mounts.iter().all(|mount| {
            let holds = |source: &String| {
                let folder = self.host.locate(self.project_root, source);
                // A link inside the project may come from git, and must not move what the user has allowed.
                let is_inside = folder.starts_with(self.project_root) && !source.contains("..");
                mount.source.starts_with(if is_inside { folder } else { real_path(&folder) })
            };
            allowed.mounts.iter().any(|allowed| holds(&allowed.source) && (allowed.write || !mount.write))
        });
        let secrets_fit = secrets.iter().all(|secret| allowed.secrets.contains(secret));
        network_fits
            && mounts_fit
            && secrets_fit
            && sockets.is_empty()
            && gpus.is_none()
            && outside.is_empty()
            && image.is_none()
    }
}
