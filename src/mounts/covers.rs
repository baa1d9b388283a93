//! What is hidden, as binds.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::survey::{Cover, Findings};
use crate::{
    error::{Kind, OnPath, Result},
    files,
    sandbox::{Bind, Mount},
    text,
};

/// The engine takes a millisecond or so for each.
const MAX_COVERS: usize = 1000;
/// The empty file and folder are bound in here too, so that a tool can tell what is hidden from what is empty.
const SAMPLES: &str = "/smith/hidden";

/// Covers what `mount` hides, with files from the folder `store`. Gives the folders that it has pinned.
pub fn add(binds: &mut Vec<Bind>, mount: &Mount, findings: &Findings, store: &Path) -> Result<Vec<PathBuf>> {
    if findings.get(&mount.source).is_some_and(|hidden| hidden.cover == Cover::EmptyFolder) {
        return Err(Kind::Usage
            .error(format!("cannot list {}, and so cannot hide the credentials in it", mount.source.display()))
            .hint("make it readable for the user that runs smith, or mount another folder"));
    }
    let is_covered = |above: &Path| findings.contains_key(above);
    let outermost: Vec<_> = findings.iter().filter(|(path, _)| !path.ancestors().skip(1).any(is_covered)).collect();
    if outermost.len() > MAX_COVERS {
        return Err(Kind::Usage
            .error(format!("{} has over {MAX_COVERS} files to hide, which is the limit", mount.source.display()))
            .hint("mount a smaller folder, or name the folders that hold them in the mount's `hide`"));
    }
    let mut pinned = Vec::new();
    for (path, hidden) in outermost {
        let target = target_of(path, mount)?;
        // A bound folder cannot be renamed. Otherwise a tool could move a hidden file to where it is shown next time.
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&mount.source)) {
            let target = target_of(folder, mount)?;
            if innermost(binds, &target).is_some_and(|around| around.write && around.target != target) {
                binds.push(Bind { source: folder.into(), target, write: true });
                pinned.push(folder.into());
            }
        }
        binds.retain(|bind| !Path::new(&bind.target).starts_with(&target));
        let source = stored(&hidden.cover, store)?;
        let sample = format!("{SAMPLES}/{}", source.file_name().unwrap_or_default().display());
        if !matches!(hidden.cover, Cover::Text(_)) && binds.iter().all(|bind| bind.target != sample) {
            binds.push(Bind { source: source.clone(), target: sample, write: false });
        }
        binds.push(Bind { source, target, write: false });
    }
    Ok(pinned)
}

fn target_of(path: &Path, mount: &Mount) -> Result<String> {
    let inside = path.strip_prefix(&mount.source).unwrap_or(path);
    let target: PathBuf = Path::new(&mount.target).components().chain(inside.components()).collect();
    target.to_str().map(Into::into).ok_or_else(|| {
        Kind::Usage.error(format!("cannot hide {}: its path is not UTF-8", path.display())).hint("rename it")
    })
}

/// The bind that decides what is at `target`.
fn innermost<'a>(binds: &'a [Bind], target: &str) -> Option<&'a Bind> {
    binds.iter().filter(|bind| Path::new(target).starts_with(&bind.target)).max_by_key(|bind| bind.target.len())
}

/// Gives the cover's file or folder. It outlives smith, as the container of `smith start` does.
pub fn stored(cover: &Cover, store: &Path) -> Result<PathBuf> {
    let (path, content) = match cover {
        Cover::EmptyFolder => (store.join("folder"), None),
        Cover::EmptyFile => (store.join("file"), Some(&[][..])),
        Cover::Text(text) => (store.join(text::digest([text])), Some(&text[..])),
    };
    if !path.exists() {
        content
            .map_or_else(|| fs::create_dir_all(&path).on("create", &path), |content| files::write(&path, content))?;
    }
    // The tool may run as any user, whatever the umask is.
    let mode = if content.is_some() { 0o444 } else { 0o755 };
    fs::set_permissions(&path, Permissions::from_mode(mode)).on("write", &path).map(|()| path)
}
