//! `pyproject.toml`, and the like of it at the top of a script (PEP 723).

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, de::IgnoredAny};

use super::manifest::{AT, Dependencies, Wanted, cannot_use, damaged, names_an_index, normal};
use crate::{spec::Ecosystem, yaml::Fault};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Pyproject {
    project: Project,
    dependency_groups: BTreeMap<String, Vec<GroupEntry>>,
    tool: Tools,
    /// A script has them at the top.
    dependencies: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    name: String,
    dynamic: Vec<String>,
    dependencies: Vec<String>,
    optional_dependencies: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum GroupEntry {
    Requirement(String),
    Group {
        #[serde(rename = "include-group")]
        name: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools {
    uv: Uv,
    poetry: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Uv {
    sources: BTreeMap<String, IgnoredAny>,
    index: Vec<Index>,
    index_url: Option<IgnoredAny>,
    extra_index_url: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Index {
    /// Used only for the packages whose source names it.
    #[serde(default)]
    explicit: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Part {
    Group(String),
    Extra(String),
}

pub fn read(path: &str, text: &str, wanted: Wanted) -> Result<Dependencies, Fault> {
    let Pyproject { project, dependency_groups: groups, tool, .. } = parse(path, text)?;
    if project.dynamic.iter().any(|key| key == "dependencies") {
        return Err(cannot_use(path, "dynamic dependencies"));
    }
    if project.dependencies.is_empty() && tool.poetry.contains_key("dependencies") {
        return Err(cannot_use(path, "its dependencies in Poetry's table"));
    }
    let extras = &project.optional_dependencies;
    let group_names = Vec::from_iter(groups.keys().map(|name| &**name));
    let extra_names = Vec::from_iter(extras.keys().map(|name| &**name));
    wanted.check(path, &group_names, &extra_names)?;

    let mut unread: Vec<_> = wanted.groups.iter().map(|name| Part::Group(normal(name))).collect();
    unread.extend(wanted.extras.iter().map(|name| Part::Extra(normal(name))));
    let (mut direct, mut seen) = (project.dependencies.clone(), HashSet::new());
    while let Some(part) = unread.pop() {
        if !seen.insert(part.clone()) {
            continue;
        }
        let mut requirements = Vec::new();
        match &part {
            Part::Extra(name) => requirements.extend(named(extras, name)),
            Part::Group(name) => named(&groups, name).iter().for_each(|entry| match entry {
                GroupEntry::Requirement(requirement) => requirements.push(requirement),
                GroupEntry::Group { name } => unread.push(Part::Group(normal(name))),
            }),
        }
        for requirement in requirements {
            match own_extras(&project.name, requirement) {
                Some(own) => unread.extend(own.map(Part::Extra)),
                None => direct.push(requirement.clone()),
            }
        }
    }
    from_the_index(path, direct, &tool.uv)
}

pub fn read_script(path: &str, text: &str) -> Result<Dependencies, Fault> {
    let metadata = script_metadata(text).ok_or_else(|| {
        let hint = "add a block from `# /// script` to `# ///`, as in PEP 723";
        Fault::at(AT, format!("{path} declares no dependencies"), hint)
    })?;
    let Pyproject { dependencies, tool, .. } = parse(path, &metadata)?;
    from_the_index(path, dependencies, &tool.uv)
}

/// The TOML in a script's `# /// script` block.
pub fn script_metadata(script: &str) -> Option<String> {
    let lines = script.lines().map(str::trim_end).skip_while(|line| *line != "# /// script").skip(1);
    let comment: Vec<_> = lines.map_while(|line| line.strip_prefix('#')).map(str::trim_start).collect();
    Some(comment[..comment.iter().position(|line| *line == "///")?].join("\n"))
}

fn parse(path: &str, text: &str) -> Result<Pyproject, Fault> {
    toml_edit::de::from_str(text).map_err(|cause| damaged(path, cause))
}

fn named<'a, T>(lists: &'a BTreeMap<String, Vec<T>>, name: &str) -> &'a [T] {
    lists.iter().find(|(key, _)| normal(key) == name).map_or(&[], |(_, list)| list)
}

/// The extras that `requirement` asks for, if it names the project itself, as in `all = ["app[a,b]"]`.
fn own_extras(project: &str, requirement: &str) -> Option<impl Iterator<Item = String>> {
    let (name, rest) = Ecosystem::Pypi.split(requirement);
    let (extras, _) = rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or_default();
    (normal(name) == normal(project)).then(|| extras.split(',').map(|extra| normal(extra.trim())))
}

fn from_the_index(path: &str, direct: Vec<String>, uv: &Uv) -> Result<Dependencies, Fault> {
    if uv.index_url.or(uv.extra_index_url).is_some() || uv.index.iter().any(|index| !index.explicit) {
        return Err(names_an_index(path));
    }
    let is_needed =
        |name: &&String| direct.iter().any(|wanted| normal(Ecosystem::Pypi.split(wanted).0) == normal(name));
    match uv.sources.keys().find(is_needed) {
        Some(name) => Err(cannot_use(path, format!("a source of its own for {name}"))),
        None => Ok(Dependencies { direct, ..Dependencies::default() }),
    }
}
