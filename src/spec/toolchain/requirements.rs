//! pip's requirements files. They are joined into one, less the project's own package and the options that run code.

use std::collections::HashSet;

use super::{
    Installer, Interpreter, Manifests, OwnPackage, Toolchain, formats::texts, interpreter::Range, manifests::upward,
    settings::without_logins,
};
use crate::{
    spec::{DependenciesFrom, Docker, Ecosystem, beside, dependencies_from::AT, folder_of},
    text,
    yaml::Fault,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Install,
    Constrain,
}

pub fn read(from: &DependenciesFrom, docker: &Docker, manifests: &mut Manifests) -> Result<Toolchain, Fault> {
    let named = from.plain_path();
    let mut toolchain = Toolchain { installer: Installer::Pip, ..Toolchain::default() };
    let mut with_hashes = String::new();
    let mut own = Vec::new();
    let mut seen = HashSet::new();
    let mut unread = vec![(named.clone(), Use::Install)];
    while let Some((path, usage)) = unread.pop() {
        if !seen.insert((path.clone(), usage)) {
            continue;
        }
        let text = without_logins(&manifests.required(&path)?).replace("\\\n", " ");
        for line in text.lines().map(without_comment) {
            let unusable = || cannot_use(&path, &format!("the line `{line}`"));
            let nested = |other| beside(&path, other).ok_or_else(unusable);
            match split_option(line) {
                (Some("-r" | "--requirement"), other) => unread.push((nested(other)?, usage)),
                (Some("-c" | "--constraint"), other) => unread.push((nested(other)?, Use::Constrain)),
                (Some(option @ ("-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links")), index)
                    if index.starts_with("http") && !index.contains(char::is_whitespace) =>
                {
                    toolchain.options.extend([option, index].map(Into::into));
                    toolchain.indexes.push(index.into());
                }
                (Some("--trusted-host"), host) if text::is_word(host, ".-:") => {
                    toolchain.options.push(format!("--trusted-host={host}"));
                }
                (Some("--pre"), "") => toolchain.options.push("--pre".into()),
                (Some("--require-hashes" | "--prefer-binary" | "--only-binary"), _) | (None, "") => {}
                (Some("-e" | "--editable") | None, local) if is_own_package(local) => own.push(local.to_owned()),
                (Some(_), _) => return Err(unusable()),
                (None, line) => {
                    let (requirement, hashes) = split_hashes(line).ok_or_else(unusable)?;
                    let pypi = Ecosystem::Pypi;
                    match usage {
                        Use::Install => {
                            toolchain.dependencies.push(requirement.into());
                            with_hashes.extend([requirement, &hashes, "\n"]);
                        }
                        // Only a direct dependency is shown to the user, so a constraint may not bring in a URL.
                        _ if !pypi.is_well_formed(requirement) || pypi.is_from_url(requirement) => {
                            return Err(unusable());
                        }
                        Use::Constrain => toolchain.constraints.extend([requirement, "\n"]),
                    }
                }
            }
        }
    }
    // With hashes, pip insists that the file pins everything.
    if with_hashes.contains(" --hash=") {
        toolchain.files.insert("requirements.txt".into(), with_hashes.into());
        toolchain.lock = Some(named.clone());
    }
    let range = toolchain.add_project_around(folder_of(&named), &own, manifests)?;
    toolchain.image = Interpreter::Python.image_for(folder_of(&named), range, docker, manifests)?;
    toolchain.with_checked_requirements(&named)
}

impl Toolchain {
    /// Adds the package of the nearest `pyproject.toml`, and gives the Python that it asks for.
    /// A line of `own` such as `.[test]` stands for that package's dependencies.
    fn add_project_around(
        &mut self,
        folder: &str,
        own: &[String],
        manifests: &mut Manifests,
    ) -> Result<Option<Range>, Fault> {
        for folder in upward(folder) {
            let path = format!("{folder}pyproject.toml");
            let Some(pyproject) = manifests.value(&path)? else { continue };
            let project = &pyproject["project"];
            self.own_packages.extend(OwnPackage::of(folder, &pyproject));
            let of_whole =
                own.iter().filter_map(|line| line.strip_prefix('.')).map(|rest| rest.trim_start_matches('/'));
            for extras in of_whole.filter(|rest| self.lock.is_none() && (rest.is_empty() || rest.starts_with('['))) {
                let of_extras =
                    extras.split(['[', ',', ']', ' ']).map(|extra| &project["optional-dependencies"][extra]);
                self.dependencies.extend(of_extras.chain([&project["dependencies"]]).flat_map(texts));
            }
            return Ok(project["requires-python"].as_str().map(|range| (path, range.into())));
        }
        Ok(None)
    }

    /// Each becomes a line of a file for pip, where it must not pass for an option.
    pub(super) fn with_checked_requirements(self, path: &str) -> Result<Self, Fault> {
        match self.dependencies.iter().find(|dependency| !Ecosystem::Pypi.is_well_formed(dependency)) {
            Some(dependency) => Err(cannot_use(path, &format!("`{}`", text::head(dependency, 120)))),
            None => Ok(self),
        }
    }
}

fn cannot_use(path: &str, what: &str) -> Fault {
    let hint = "name a file without that, or list `docker.dependencies`";
    Fault::at(AT, format!("{path} has {what}, which smith cannot use"), hint)
}

/// Gives `None` if anything but hashes follows the first of them.
fn split_hashes(line: &str) -> Option<(&str, String)> {
    let start = line.find("--hash").unwrap_or(line.len());
    let hashes = line[start..].split("--hash").skip(1).map(|hash| hash.trim_matches(['=', ' ', '\t']));

    let hashes = hashes.map(|hash| text::is_word(hash, ":").then(|| format!(" --hash={hash}")));
    Some((line[..start].trim_end(), hashes.collect::<Option<_>>()?))
}

/// A folder of the project, as opposed to an archive that lies in it.
fn is_own_package(requirement: &str) -> bool {
    let is_archive = [".whl", ".zip", ".tar.gz"].iter().any(|ending| requirement.contains(ending));
    (requirement.starts_with('.') || requirement.starts_with("file:")) && !is_archive
}

/// A `#` inside a word, as in a URL, begins no comment.
fn without_comment(line: &str) -> &str {
    let comment =
        line.match_indices('#').find(|(at, _)| line[..*at].chars().next_back().is_none_or(char::is_whitespace));
    line[..comment.map_or(line.len(), |(at, _)| at)].trim()
}

/// Reads `-r x`, `-rx`, `--requirement x` and `--requirement=x`.
fn split_option(line: &str) -> (Option<&str>, &str) {
    let end = match line.as_bytes() {
        [b'-', b'-', ..] => line.find([' ', '\t', '=']).unwrap_or(line.len()),
        [b'-', letter, ..] if letter.is_ascii() => 2,
        _ => return (None, line),
    };
    (Some(&line[..end]), line[end..].trim_start_matches([' ', '\t', '=']))
}
