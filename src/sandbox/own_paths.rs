//! Where a container shows the project's folders under the paths that they have on this machine. Everything here is pure.

use std::path::Path;

use serde::Serialize;

use super::{Bind, Mount};

/// No folder of the user's may lie over one of these, or inside it.
const CLOSED_FOLDERS: [&str; 8] =
    ["/smith", "/proc", "/sys", "/node_modules", "/usr/bin", "/usr/lib", "/usr/local/bin", "/usr/local/lib"];
/// A folder of the user's may lie inside one of these, but not over it.
const NEEDED_FOLDERS: [&str; 9] =
    ["/tmp", "/var/tmp", "/run", "/etc", "/dev/shm", "/dev/mqueue", "/bin", "/lib", "/usr/share"];
/// A tool's image has its code and its packages here.
const TOOL_FOLDERS: [&str; 3] = ["/app/tool", "/app/python", "/app/node_modules"];

/// All that is mounted at `from` or below appears at `to` as well.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mirror {
    pub from: String,
    pub to: String,
}

/// Whether a mount at `path` would hide nothing that every container needs.
pub fn is_free_place(path: &Path) -> bool {
    !CLOSED_FOLDERS.iter().any(|folder| overlap(path, folder))
        && !NEEDED_FOLDERS.iter().any(|folder| Path::new(folder).starts_with(path))
}

/// Whether a mount at `path` would hide a tool's code or packages.
pub fn hides_tool(path: &Path) -> bool {
    TOOL_FOLDERS.iter().any(|folder| overlap(path, folder))
}

/// Gives the mirrors that show each mount of the project at its own path, outermost first.
pub fn mirrors(mounts: &[Mount], project_root: &Path) -> Vec<Mirror> {
    let has_place = |Mount { source, .. }: &&Mount| {
        overlap(source, project_root)
            && is_free_place(source)
            && !hides_tool(source)
            && !mounts.iter().any(|other| overlap(source, &other.target))
    };
    let mut candidates: Vec<_> = mounts.iter().filter(has_place).collect();
    candidates.sort_by_key(|mount| (&mount.source, !mount.write));

    let mut chosen: Vec<Mirror> = Vec::new();
    for mount in candidates {
        // The engine's options for a folder in memory are divided by a colon.
        let Some(to) = mount.source.to_str().filter(|path| !path.contains(':')) else { continue };
        let is_shown_by = |other: &Mount, mirror: &Mirror| {
            let holds_it = |place: String| {
                mount.source.strip_prefix(&other.source).is_ok_and(|rest| Path::new(&place).join(rest) == mount.source)
            };
            mirror.place_of(&other.target).is_some_and(holds_it) && (other.write || !mount.write)
        };
        if !chosen.iter().any(|mirror| mounts.iter().any(|other| is_shown_by(other, mirror))) {
            chosen.push(Mirror { from: mount.target.clone(), to: to.into() });
        }
    }
    chosen
}

impl Mirror {
    /// Gives the second path of `target`, if it has one.
    pub fn place_of(&self, target: &str) -> Option<String> {
        Path::new(target).starts_with(&self.from).then(|| format!("{}{}", self.to, &target[self.from.len()..]))
    }

    /// Repeats every bind below `from`, so that what is hidden or protected there is so at both paths.
    pub fn add_to(&self, binds: &mut Vec<Bind>) {
        let to = Path::new(&self.to);
        let around = binds.iter().filter(|bind| to.starts_with(&bind.target)).max_by_key(|bind| bind.target.len());
        // A cover or another mount lies over the place, and the engine would find no folder to mount on.
        if around.is_some_and(|around| around.source != Path::new(&around.target)) {
            return;
        }
        binds.retain(|bind| !Path::new(&bind.target).starts_with(to));
        let copies =
            binds.iter().filter_map(|bind| Some(Bind { target: self.place_of(&bind.target)?, ..bind.clone() }));
        binds.extend(copies.collect::<Vec<_>>());
    }
}

fn overlap(one: &Path, other: impl AsRef<Path>) -> bool {
    one.starts_with(&other) || other.as_ref().starts_with(one)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mount(source: &str, target: &str, write: bool) -> Mount {
        Mount { source: source.into(), target: target.into(), write, ..Mount::default() }
    }

    fn mirrored(root: &str, mounts: &[Mount]) -> Vec<String> {
        mirrors(mounts, Path::new(root)).iter().map(|Mirror { from, to }| format!("{from} {to}")).collect()
    }

    #[test]
    fn each_folder_of_the_project_is_shown_once_and_as_writable_as_it_is() {
        let project = mount("/home/p", "/workspace", false);
        let beside = |other| mirrored("/home/p", &[other, project.clone()]);
        assert_eq!(beside(mount("/home/p/out", "/workspace/out", true)), ["/workspace /home/p"]);
        assert_eq!(beside(mount("/home/p/docs", "/docs", false)), ["/workspace /home/p"]);
        assert_eq!(beside(mount("/home/p/out", "/out", true)), ["/workspace /home/p", "/out /home/p/out"]);
        assert_eq!(beside(mount("/opt/other", "/other", true)), ["/workspace /home/p"]);
    }

    #[test]
    fn no_mirror_hides_what_a_tool_needs() {
        let of_root = |root| mirrored(root, &[mount(root, "/workspace", false)]).len();
        assert_eq!(["/", "/tmp", "/app", "/usr", "/smith/p", "/workspace", "/workspace/p"].map(of_root), [0; 7]);
        assert_eq!(["/tmp/p", "/app/p", "/usr/src/app", "/src", "/home/ada/my shop"].map(of_root), [1; 5]);
    }

    #[test]
    fn a_cover_is_repeated_and_never_mounted_on() {
        let bind = |source: &str, target: &str| Bind { source: source.into(), target: target.into(), write: false };
        let mut binds = vec![bind("/p", "/w"), bind("/empty", "/w/private"), bind("/p/private/out", "/out")];
        Mirror { from: "/w".into(), to: "/p".into() }.add_to(&mut binds);
        Mirror { from: "/out".into(), to: "/p/private/out".into() }.add_to(&mut binds);
        assert_eq!(binds[3..], [bind("/p", "/p"), bind("/empty", "/p/private")]);
    }
}
