//! The state of the tools that are called, kept until one of the files that it was read from changes.

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use parking_lot::Mutex;
use rmcp::model::Tool;
use serde_json::json;

use super::pool::tool_of;
use crate::{
    context::Context,
    error::Result,
    exec::RUN_NAME,
    json::typed,
    notice::Notice,
    restriction::Restrictions,
    sandbox::{Access, Profile},
    store::{Record, Sources},
    text,
    tool_state::{Registered, ToolState},
    trust::{Decision, Grants, Secrets},
};

/// By slot.
#[derive(Default)]
pub struct Cache(Mutex<HashMap<String, Arc<Known>>>);

pub struct Known {
    /// What it was read with.
    pub cx: Arc<Context>,
    pub slot: String,
    pub state: ToolState,
    pub operations: Vec<Tool>,
    /// Those of the whole project. If they cannot be read, no call goes ahead.
    pub restrictions: Result<Restrictions>,
    /// That of the registered revision's container, if that is approved.
    pub key: Option<String>,
    /// The names of the tools that it can reach.
    pub callees: Vec<String>,
    /// Says that a revision is newer than the one that answers.
    pub notice: Option<Notice>,
    /// `None` if it must be read again each time.
    sources: Option<Sources>,
    mounted: Mounted,
}

/// Where the sources of a tool's mounts lead, by path and by inode. A link on the way may come to lead elsewhere.
type Mounted = Vec<(PathBuf, Option<u64>)>;

impl Cache {
    pub fn get(&self, cx: &Arc<Context>, slot: &str) -> Result<Arc<Known>> {
        let earlier = self.0.lock().get(slot).cloned();
        if let Some(known) = earlier.as_ref().filter(|known| known.is_current()) {
            return Ok(Arc::clone(known));
        }
        let began = SystemTime::now();
        // A catalog that cannot be read, as during a merge, stops no tool that is in use.
        let is_listed =
            cx.project.index().contains(tool_of(slot)).or_else(|error| earlier.map(|_| true).ok_or(error))?;
        if !is_listed {
            return Err(cx.project.unknown(tool_of(slot)));
        }
        let known = Arc::new(Known::read(cx, slot, began));
        self.0.lock().insert(slot.into(), Arc::clone(&known));
        Ok(known)
    }

    /// Whether a container in `slot` that has this `key` could still answer a call.
    pub fn is_wanted(&self, slot: &str, key: &str) -> bool {
        // Each run is decided anew, and none of its code runs between them.
        tool_of(slot) == RUN_NAME || self.key(slot).as_deref() == Some(key)
    }

    fn key(&self, slot: &str) -> Option<String> {
        let cx = Arc::clone(&self.0.lock().get(slot)?.cx);
        self.get(&cx, slot).ok()?.key.clone()
    }

    pub fn retain(&self, is_wanted: impl Fn(&str) -> bool) {
        self.0.lock().retain(|slot, _| is_wanted(slot));
    }
}

impl Known {
    fn read(cx: &Arc<Context>, slot: &str, began: SystemTime) -> Self {
        let name = tool_of(slot);
        let state = ToolState::read(cx, name);
        let registered = state.registered();
        let authorized = registered.and_then(|Registered { record, decision, .. }| match decision {
            Decision::Authorized(authorized) => Some((record, authorized.access())),
            Decision::Ask(_) => None,
        });
        let profile = state.profile();
        Self {
            cx: Arc::clone(cx),
            slot: slot.into(),
            operations: typed(&state.operations()),
            key: authorized.map(|(record, access)| container_key(cx, name, &image_of(record), access)),
            restrictions: Restrictions::load(&cx.project),
            callees: profile.iter().flat_map(|profile| cx.callees(profile)).map(|callee| callee.tool.name).collect(),
            notice: state.newer_notice(cx, name).map(Notice::Revision),
            mounted: mounted(cx, &state),
            sources: Sources::of(&cx.project, name, &catalog_files(cx), began),
            state,
        }
    }

    fn is_current(&self) -> bool {
        self.sources.as_ref().is_some_and(Sources::are_unchanged) && self.mounted == mounted(&self.cx, &self.state)
    }

    pub fn name(&self) -> &str {
        tool_of(&self.slot)
    }

    /// Gives the key of a container that may answer a call now, with no build first.
    pub fn usable_key(&self) -> Option<&str> {
        self.state.in_use().and(self.key.as_deref())
    }

    /// Whether neither a build nor a start can change its operations.
    pub fn has_final_operations(&self) -> bool {
        self.state.in_use().is_some_and(|one| one.record.speaks_protocol() && !one.record.profile.program.is_wrapped())
    }

    /// Only a spec's own handlers, and a server that keeps no session, are known to hold no state unless they say so.
    /// What a tool has loaded onto a GPU would stay there too.
    pub fn may_remember(&self) -> bool {
        let offer = self.state.registered().and_then(|registered| registered.record.verified.offer.as_ref());
        let holds = |tool: &Profile| tool.stateful || !tool.program.is_supervised() || tool.permissions.gpus.is_some();
        offer.is_some_and(|offer| offer.remembers) || self.state.profile().is_some_and(holds)
    }

    /// Whether its server has come to list this operation, which was not approved.
    pub fn has_gained(&self, operation: &str) -> bool {
        let drift = self.state.registered().and_then(|registered| registered.drift.as_ref());
        drift.is_some_and(|drift| drift.added.iter().any(|added| added == operation))
    }
}

/// Gives the files that say what is registered, approved and restricted.
pub fn catalog_files(Context { host, project, .. }: &Context) -> [PathBuf; 7] {
    [
        project.index().path(),
        project.records().folder.clone(),
        project.waiting().folder.clone(),
        project.drifts().folder.clone(),
        Grants { host, project }.folder(),
        Restrictions::path(project),
        Secrets::path(host),
    ]
}

/// Stands for the build that a container of `record` is started from.
pub fn image_of(record: &Record) -> String {
    format!("{} {}", record.hash, record.verified.image_id)
}

/// A container holds its image, its permissions, its mounts, the values of its own secrets and the restrictions on its
/// requests. A change to any needs a new one.
pub fn container_key(cx: &Context, name: &str, image: &str, access: &Access) -> String {
    let secrets = Secrets::load(&cx.host).unwrap_or_default();
    let values: Vec<_> = access.secrets.iter().map(|name| secrets.version(&cx.host, name)).collect();
    let inodes: Vec<_> = access.mounts.iter().map(|mount| inode(&mount.source)).collect();
    let restrictions = Restrictions::load(&cx.project).ok().map(|all| all.on_requests(name, &access.network));
    text::digest([json!([image, access, values, inodes, restrictions]).to_string()])
}

/// Gives a digest of what `tool`, and every tool that it can call, takes from the environment beside the settings.
/// That is the values of secrets and the paths of sockets.
pub fn taken_from_environment(cx: &Context, tool: &Profile) -> String {
    let own = tool.access(&cx.host, &cx.project.root);
    let all = own.into_iter().chain(cx.callees(tool).into_iter().map(|callee| callee.access));
    text::digest(all.map(|access| {
        let secrets: Vec<_> = access.secrets.iter().map(|name| (name, cx.host.var(name))).collect();
        let sockets = access.sockets.iter().flat_map(|socket| &socket.source).map(|path| path.to_string_lossy());
        json!([secrets, sockets.collect::<Vec<_>>()]).to_string()
    }))
}

fn mounted(cx: &Context, state: &ToolState) -> Mounted {
    let profile = state.profile().filter(|profile| !profile.permissions.mounts.is_empty());
    let access = profile.and_then(|profile| profile.access(&cx.host, &cx.project.root).ok());
    access.iter().flat_map(|access| &access.mounts).map(|mount| (mount.source.clone(), inode(&mount.source))).collect()
}

/// A container goes on seeing the file or folder that it started with, even once another has taken its path.
fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|found| found.ino())
}
