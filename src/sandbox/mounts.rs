//! Mounts to binds, with what a tool must not change made read-only.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::access::Mount;
use crate::{
    error::{Kind, Result},
    files::real_path,
    host::Host,
};

/// A change to any of these could run code outside the sandbox: git's hooks, smith's specs, and MCP clients' configs.
const PROTECTED: [&str; 10] =
    [".git", ".aiwg", ".mcp.json", ".claude", ".claude.json", ".cursor", ".vscode", ".codex", ".gemini", ".agents"];
/// Claude Desktop's config, which lies deeper in the home folder.
const PROTECTED_AT_HOME: [&str; 2] = [".config/Claude", "Library/Application Support/Claude"];

#[derive(Clone, Debug, PartialEq)]
pub struct Bind {
    pub source: PathBuf,
    pub target: String,
    pub write: bool,
}

pub fn binds(mounts: &[Mount], host: &Host, project_root: &Path) -> Result<Vec<Bind>> {
    let private = [&host.state_dir, &host.config_dir].map(|folder| real_path(folder));
    let mut binds = Vec::new();
    for Mount { source, target, write, .. } in mounts {
        if !source.exists() {
            return Err(Kind::Usage
                .error(format!("cannot mount {}: it does not exist", source.display()))
                .hint("create it, or change `permissions.mounts`"));
        }
        if private.iter().any(|folder| source.starts_with(folder)) {
            return Err(Kind::Usage
                .error(format!("cannot mount {}: it holds smith's grants and secrets", source.display()))
                .hint("mount another folder"));
        }
        check_has_place(target, mounts)?;
        let inside = |path: &Path| Some(Path::new(target).join(path.strip_prefix(source).ok()?).display().to_string());
        // Following a link is safe here, since only what lies inside the mount is bound.
        let protected: Vec<_> =
            protected_paths(source, host, project_root).iter().filter_map(|path| path.canonicalize().ok()).collect();

        let write = *write && !protected.iter().any(|path| source.starts_with(path) && !project_root.starts_with(path));
        binds.push(Bind { source: source.clone(), target: target.clone(), write });
        let covers = protected
            .into_iter()
            .filter(|_| write)
            .filter_map(|path| Some(Bind { target: inside(&path)?, source: path, write: false }));
        for bind in covers {
            if binds.iter().all(|other| other.target != bind.target) {
                binds.push(bind);
            }
        }
    }
    Ok(binds)
}

/// The protected paths that bear on a mount of `source`, whether or not they exist or lie inside it.
pub fn protected_paths(source: &Path, host: &Host, project_root: &Path) -> BTreeSet<PathBuf> {
    let home = real_path(&host.home);
    let near = [source, project_root, &home].into_iter().flat_map(|base| PROTECTED.map(|name| base.join(name)));
    near.chain(PROTECTED_AT_HOME.map(|name| home.join(name))).collect()
}

/// The engine cannot make the folder for a mount inside a read-only one.
fn check_has_place(target: &str, mounts: &[Mount]) -> Result<()> {
    let around = mounts.iter().filter(|other| other.target != target && Path::new(target).starts_with(&other.target));
    let Some(outer) = around.max_by_key(|outer| outer.target.len()).filter(|outer| !outer.write) else { return Ok(()) };
    let place = outer.source.join(target[outer.target.len()..].trim_start_matches('/'));
    if place.exists() {
        return Ok(());
    }
    Err(Kind::Usage
        .error(format!("cannot mount at {target}: the read-only {} has no such folder", outer.target))
        .hint(format!("create {}, or choose another target", place.display())))
}
