//! Lock files, and what they bring in that the spec does not show.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    render::Requirements,
    spec::{Ecosystem, Source},
    text,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockFile {
    /// The digest of the requirements that it pins.
    pub made_for: String,
    pub content: String,
}

impl LockFile {
    pub fn new(requirements: &Requirements, content: &[u8]) -> Self {
        Self { made_for: requirements.digest(), content: String::from_utf8_lossy(content).into() }
    }

    /// The versions that `docker.dependencies_from` pins, if any.
    pub(super) fn of_project(source: &Source) -> Option<Self> {
        let pins = &source.project_files().dependencies.pins;
        (!pins.is_empty()).then(|| Self { made_for: String::new(), content: pins.clone() })
    }

    /// The addresses in it that none of `dependencies` names, in a grant's words.
    /// smith's locks name no registry, so any address leads elsewhere.
    pub(super) fn undeclared_urls(&self, ecosystem: Ecosystem, dependencies: &[String]) -> Vec<String> {
        let from_urls = dependencies.iter().filter(|dependency| ecosystem.is_from_url(dependency));
        let declared: Vec<_> = from_urls.map(|dependency| place(ecosystem.split(dependency).1)).collect();
        let urls = match ecosystem {
            Ecosystem::Npm => self.npm_urls(|url| declared.contains(&place(url))),
            Ecosystem::Pypi => self.pip_urls(|line| declared.contains(&place(ecosystem.split(line).1))),
        };
        urls.iter().map(|url| format!("{url} in {}", ecosystem.lock_file())).collect()
    }

    fn npm_urls(&self, is_declared: impl Fn(&str) -> bool) -> Vec<String> {
        let lock: Value = serde_json::from_str(&self.content).unwrap_or_default();
        let Some(packages) = lock["packages"].as_object() else { return vec!["an old format".into()] };
        let places =
            packages.values().flat_map(|package| [&package["resolved"], &package["version"]]).filter_map(Value::as_str);
        places.filter(|place| place.contains([':', '/']) && !is_declared(place)).map(Into::into).collect()
    }

    fn pip_urls(&self, is_declared: impl Fn(&str) -> bool) -> Vec<String> {
        let (lock, pypi) = (&self.content, Ecosystem::Pypi);
        // pip knows more line breaks than `lines` does, and lets a comment choose the encoding.
        if lock.contains(|c: char| c != '\n' && !(' '..='~').contains(&c))
            || lock.contains("coding") && lock.contains('#')
        {
            return vec!["unusual characters".into()];
        }
        let lines = lock.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines
            .filter(|line| !pypi.is_well_formed(line) || (pypi.is_from_url(line) && !is_declared(line)))
            .map(Into::into)
            .collect()
    }

    /// One line for each package, since npm's own file is too long to read.
    pub(super) fn summary(&self) -> String {
        let lock: Value = serde_json::from_str(&self.content).unwrap_or_default();
        let Some(packages) = lock["packages"].as_object() else { return self.content.clone() };
        let lines = packages.iter().filter(|(path, _)| !path.is_empty()).map(|(path, package)| {
            let details = ["name", "version", "resolved"].into_iter().filter_map(|key| package[key].as_str());
            let words: Vec<_> = [path.trim_start_matches("node_modules/")].into_iter().chain(details).collect();
            text::visible(&words.join(" ")) + "\n"
        });
        lines.collect()
    }
}

/// The archive or repository that a dependency's address names, without the commit that a lock adds to it.
fn place(address: &str) -> String {
    let address = address.trim_start_matches([' ', '@']).split('#').next().unwrap_or_default().trim_end();
    let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
    if scheme.is_empty() {
        // npm's shorthand, such as `owner/repository`.
        return format!("github.com/{}", rest.trim_start_matches("github:"));
    }
    if !scheme.starts_with("git") {
        return address.into();
    }
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let repository = path.split('@').next().unwrap_or_default().trim_end_matches(".git");
    format!("{}/{repository}", host.trim_start_matches("git@"))
}
