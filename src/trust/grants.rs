//! One project's stored grants, and the pre-approvals of the user's config.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Allowed, Consent, Decision, Grant, Scope, decide};
use crate::{
    error::Result,
    exec::RUN_NAME,
    files::{self, Batch, real_path},
    host::Host,
    revision::Revision,
    sandbox::{Access, Mount, Network},
    spec::Route,
    store::Project,
};

/// Version 2 holds several grants in a file, and names revisions by their IDs. Version 3 has bound secrets,
/// version 4 what a mount hides and reveals, and version 5 rules and wildcards for hosts.
const FORMAT: u32 = 5;
/// Runs have no history, so only this many of their grants stay.
const MAX_RUN_GRANTS: usize = 100;
/// The file of the grants to any tool. No tool can have this name.
const ANY_TOOL: &str = "any.tool";

/// Whoever changes them holds [`Project::lock_state`].
pub struct Grants<'a> {
    pub host: &'a Host,
    pub project: &'a Project,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum GrantFile {
    Current { grants: Vec<Grant> },
    Format1 { hash: Option<String>, permissions: Box<Access> },
}

impl Grants<'_> {
    pub fn folder(&self) -> PathBuf {
        self.project.state.join("grants")
    }

    /// Decides by what is stored now, and by a `consent` that is not stored yet.
    pub fn decide(&self, revision: &Revision, consent: Option<&Consent>) -> Result<Decision> {
        if revision.access.is_empty() {
            return Ok(decide(revision, &Allowed::default()));
        }
        let grants = [self.of_tool(&revision.name)?, self.for_any_tool()?, consent.map_or(Vec::new(), Consent::grants)];
        Ok(decide(revision, &Allowed { grants: grants.concat(), pre_approvals: self.pre_approvals() }))
    }

    /// Oldest first.
    pub fn of_tool(&self, name: &str) -> Result<Vec<Grant>> {
        Ok(match files::load_up_to(FORMAT, &self.path(name))? {
            None => Vec::new(),
            Some(GrantFile::Current { grants }) => grants,
            Some(GrantFile::Format1 { hash, permissions }) => {
                let scope = if hash.is_some() { Scope::ThisRevision } else { Scope::AnyRevision };
                vec![Grant { scope, name: name.into(), revision: hash, permissions: *permissions }]
            }
        })
    }

    pub fn for_any_tool(&self) -> Result<Vec<Grant>> {
        self.of_tool(ANY_TOOL)
    }

    pub fn all(&self) -> Result<Vec<Grant>> {
        let files = files::stems(&self.folder(), &["json"]).map(|name| self.of_tool(&name));
        files.collect::<Result<Vec<_>>>().map(|grants| grants.concat())
    }

    /// A grant to a revision is dropped once the history has dropped that revision.
    pub fn stage_consent(&self, batch: &mut Batch, consent: &Consent) -> Result<()> {
        let name = &consent.revision().name;
        let kept: Vec<_> = if name == RUN_NAME {
            self.of_tool(name)?.into_iter().rev().take(MAX_RUN_GRANTS).filter_map(|grant| grant.revision).collect()
        } else {
            self.project.history().entries(name)?.into_iter().map(|entry| entry.revision).collect()
        };
        for new in consent.grants() {
            let file = if new.scope == Scope::AnyTool { ANY_TOOL } else { name };
            let mut grants = self.of_tool(file)?;
            grants.retain(|old| {
                let is_for = |id: &String| old.scope != Scope::ThisRevision || old.revision.as_ref() == Some(id);
                let is_same_holder = old.scope == new.scope && old.name == new.name && is_for(&consent.revision().id);
                let is_in_force = old.scope != Scope::ThisRevision || kept.iter().any(is_for);
                is_in_force && !(is_same_holder && new.permissions.covers(&old.permissions))
            });
            grants.push(new);
            self.stage_of_tool(batch, file, grants)?;
        }
        Ok(())
    }

    pub fn stage_of_tool(&self, batch: &mut Batch, name: &str, grants: Vec<Grant>) -> Result<()> {
        if grants.is_empty() {
            batch.remove(self.path(name));
            return Ok(());
        }
        batch.write_private(&self.path(name), files::stored_as(FORMAT, &GrantFile::Current { grants }))
    }

    pub fn stage_for_any_tool(&self, batch: &mut Batch, grants: Vec<Grant>) -> Result<()> {
        self.stage_of_tool(batch, ANY_TOOL, grants)
    }

    /// One for the listed hosts and one for `open`, since a tool asks for either and neither covers the other.
    pub fn pre_approvals(&self) -> Vec<Access> {
        let (config, root) = (&self.host.config.approve, &self.project.root);
        let mounts = config.mounts.iter().map(|mount| {
            let folder = self.host.locate(root, &mount.source);
            // A link inside the project may come from git, and must not move what the user has allowed.
            let is_inside = folder.starts_with(root) && !mount.source.contains("..");
            let source = if is_inside { folder.components().collect() } else { real_path(&folder) };
            Mount { source, write: mount.write, ..Mount::default() }
        });
        let base = Access { mounts: mounts.collect(), secrets: config.secrets.clone(), ..Access::default() };

        let (open, hosts): (Vec<_>, Vec<_>) =
            config.network.iter().map(|entry| json!(entry)).partition(|entry| entry == "open");
        let routes: Vec<_> = hosts.into_iter().filter_map(|entry| Route::deserialize(entry).ok()).collect();
        let networks = match (open.is_empty(), routes.is_empty()) {
            (true, true) => vec![Network::None],
            (true, false) => vec![Network::Hosts(routes)],
            (false, true) => vec![Network::Open],
            (false, false) => vec![Network::Hosts(routes), Network::Open],
        };
        networks.into_iter().map(|network| Access { network, ..base.clone() }).filter(|one| !one.is_empty()).collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder().join(format!("{name}.json"))
    }
}
