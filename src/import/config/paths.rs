//! The paths of this machine among a server's settings. Each becomes a mount.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{files::real_path, host::Host, import::slug, text};

const PROJECT_VARIABLES: [&str; 3] = ["${workspaceFolder}", "${CLAUDE_PROJECT_DIR}", "${PWD}"];
const HOME_VARIABLES: [&str; 4] = ["${userHome}", "${HOME}", "${env:HOME}", "$HOME"];
/// The image has its own. A project or a home may lie in one, as `/usr/src/app` does.
const SYSTEM_FOLDERS: [&str; 6] = ["/bin", "/dev", "/lib", "/proc", "/sbin", "/usr"];

pub struct Mounts<'a> {
    host: &'a Host,
    project: &'a Path,
    /// Each target, by its source as a spec writes that.
    targets: IndexMap<String, String>,
}

impl<'a> Mounts<'a> {
    pub fn new(host: &'a Host, project: &'a Path) -> Self {
        Self { host, project, targets: IndexMap::new() }
    }

    /// Where `value` is in the container, if it is the path of something that exists.
    pub fn target_of(&mut self, value: &str) -> Option<String> {
        let path = self.locate(value).filter(|path| path.exists() && path.parent().is_some())?;
        let path = real_path(&path);
        let source = match (path.strip_prefix(self.project), path.strip_prefix(&self.host.home)) {
            (Ok(inside), _) if inside == "" => ".".into(),
            (Ok(inside), _) => inside.display().to_string(),
            (_, Ok(inside)) if self.host.home != Path::new("/") => format!("~/{}", inside.display()),
            _ if SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder)) => return None,
            _ => path.display().to_string(),
        };
        let parts = path.file_name()?.to_str()?.split('.').map(|part| slug(part, "-")).filter(|part| !part.is_empty());
        let name = Some(parts.collect::<Vec<_>>().join(".")).filter(|name| !name.is_empty());
        let wanted =
            if source == "." { "/workspace".into() } else { format!("/mnt/{}", name.as_deref().unwrap_or("files")) };
        let target = text::free_name(&wanted, |target| self.targets.values().any(|taken| taken == target));
        Some(self.targets.entry(source).or_insert(target).clone())
    }

    /// `None` if it does not look like a path.
    pub fn locate(&self, value: &str) -> Option<PathBuf> {
        let from = |variables: &[&str], start: &str| {
            variables.iter().find_map(|variable| value.strip_prefix(variable)).map(|rest| format!("{start}{rest}"))
        };
        let path = from(&PROJECT_VARIABLES, ".").or_else(|| from(&HOME_VARIABLES, "~")).unwrap_or_else(|| value.into());
        let is_path = path.starts_with('/') || matches!(path.split('/').next(), Some("." | ".." | "~"));
        is_path.then(|| self.host.locate(self.project, &path))
    }

    pub fn to_json(&self) -> Vec<Value> {
        let mount = |(source, target)| json!({ "source": source, "target": target, "write": false });
        self.targets.iter().map(mount).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target_of(path: &str, project: &str, home: &str) -> Option<String> {
        let mut host = Host::default();
        host.home = home.into();
        Mounts::new(&host, Path::new(project)).target_of(path)
    }

    #[test]
    fn a_system_folder_is_mounted_only_where_the_project_or_the_home_is() {
        assert_eq!(target_of("/usr/share", "/project", "/home/ada"), None);
        assert_eq!(target_of("/usr/share", "/project", "/"), None);
        assert_eq!(target_of("${workspaceFolder}", "/usr/share", "/home/ada").unwrap(), "/workspace");
        assert_eq!(target_of("~", "/project", "/usr/share").unwrap(), "/mnt/share");
    }
}
