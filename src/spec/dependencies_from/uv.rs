//! `uv.lock`. Its versions become pip's constraints, which leaves the markers of indirect dependencies to pip.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::manifest::{Dependencies, Wanted, cannot_use, damaged, names_an_index, normal};
use crate::yaml::Fault;

#[derive(Deserialize)]
struct Lock {
    version: u32,
    #[serde(default, rename = "package")]
    packages: Vec<Package>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Package {
    name: String,
    version: String,
    /// By its kind, such as `registry`, `git` or `editable`.
    source: BTreeMap<String, String>,
    /// Where this version applies, if the lock has several.
    resolution_markers: Vec<String>,
    sdist: Option<File>,
    wheels: Vec<File>,
    dependencies: Vec<Edge>,
    optional_dependencies: BTreeMap<String, Vec<Edge>>,
    #[serde(rename = "dev-dependencies")]
    groups: BTreeMap<String, Vec<Edge>>,
}

#[derive(Deserialize)]
struct File {
    hash: Option<String>,
}

#[derive(Deserialize)]
struct Edge {
    name: String,
    /// Present if the lock has several.
    version: Option<String>,
    marker: Option<String>,
    #[serde(default, rename = "extra")]
    extras: Vec<String>,
}

pub fn read(path: &str, text: &str, wanted: Wanted) -> Result<Dependencies, Fault> {
    let Lock { version, packages } = toml_edit::de::from_str(text).map_err(|cause| damaged(path, cause))?;
    if version != 1 {
        return Err(cannot_use(path, format!("format version {version}")));
    }
    let root = packages.iter().find(|package| package.folder() == Some("."));
    let root = root.ok_or_else(|| cannot_use(path, "a workspace with no project at its root"))?;
    let [groups, extras] =
        [&root.groups, &root.optional_dependencies].map(|parts| Vec::from_iter(parts.keys().map(|name| &**name)));
    wanted.check(path, &groups, &extras)?;

    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    packages.iter().for_each(|package| by_name.entry(&package.name).or_default().push(package));
    // Each edge, with whether it starts at a package of the project itself.
    let mut unread: Vec<_> = root.edges(wanted).map(|edge| (edge, true)).collect();
    let [mut direct, mut pins, mut registries] = [(); 3].map(|()| BTreeSet::new());
    let (mut seen, mut checksums) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
    while let Some((edge, is_direct)) = unread.pop() {
        let versions = by_name.get(&edge.name).map_or(&[][..], Vec::as_slice);
        let package = versions.iter().find(|one| edge.version.as_ref().is_none_or(|version| *version == one.version));
        let package = package.ok_or_else(|| damaged(path, format!("it lacks the package {}", edge.name)))?;
        let is_local = package.folder().is_some();
        if seen.insert((&package.name, &package.version, &edge.extras)) {
            unread.extend(package.edges(Wanted { extras: &edge.extras, groups: &[] }).map(|next| (next, is_local)));
        }
        if let Some(registry) = package.source.get("registry") {
            registries.insert(registry.clone());
            for checksum in package.checksums() {
                checksums.entry(package.name.clone()).or_default().push(checksum.into());
            }
            let markers: Vec<_> = package.resolution_markers.iter().map(|marker| format!("({marker})")).collect();
            pins.insert(with_marker(format!("{}=={}", package.name, package.version), &markers.join(" or ")) + "\n");
            direct.extend(is_direct.then(|| edge.requirement("")));
        } else if !is_local {
            let url = package.url().ok_or_else(|| cannot_use(path, format!("{} from a file", package.name)))?;
            direct.insert(edge.requirement(&format!(" @ {url}")));
        }
    }
    if registries.len() > 1 {
        return Err(names_an_index(path));
    }
    // uv marks such a choice with a made-up extra, which pip would take to be false.
    if direct.iter().chain(&pins).any(|line| line.contains("extra == ") || line.contains("extra != ")) {
        return Err(cannot_use(path, "versions that depend on conflicting groups or extras"));
    }
    Ok(Dependencies {
        direct: direct.into_iter().collect(),
        pins: pins.into_iter().collect(),
        checksums,
        ..Dependencies::default()
    })
}

impl Package {
    /// Where it lies, if it is part of the project.
    fn folder(&self) -> Option<&str> {
        ["editable", "virtual", "directory"].iter().find_map(|kind| self.source.get(*kind)).map(String::as_str)
    }

    fn checksums(&self) -> impl Iterator<Item = &str> {
        self.wheels.iter().chain(&self.sdist).filter_map(|file| file.hash.as_ref()?.strip_prefix("sha256:"))
    }

    /// As pip writes it. uv writes a repository as `URL?rev=wanted#commit`.
    fn url(&self) -> Option<String> {
        let Some(git) = self.source.get("git") else { return self.source.get("url").cloned() };
        let (address, commit) = git.split_once('#')?;
        let (repository, query) = address.split_once('?').unwrap_or((address, ""));
        let folder = query.split('&').find(|pair| pair.starts_with("subdirectory="));
        Some(format!("git+{repository}@{commit}{}", folder.map(|folder| format!("#{folder}")).unwrap_or_default()))
    }

    fn edges<'a>(&'a self, wanted: Wanted<'a>) -> impl Iterator<Item = &'a Edge> {
        let optional = [(&self.groups, wanted.groups), (&self.optional_dependencies, wanted.extras)]
            .into_iter()
            .flat_map(|(parts, names)| names.iter().filter_map(|name| parts.get(&normal(name))));
        self.dependencies.iter().chain(optional.flatten())
    }
}

impl Edge {
    fn requirement(&self, source: &str) -> String {
        let extras = if self.extras.is_empty() { String::new() } else { format!("[{}]", self.extras.join(",")) };
        with_marker(format!("{}{extras}{source}", self.name), self.marker.as_deref().unwrap_or_default())
    }
}

fn with_marker(requirement: String, marker: &str) -> String {
    if marker.is_empty() { requirement } else { format!("{requirement} ; {marker}") }
}
