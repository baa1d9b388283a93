//! pip's requirements files.

use std::collections::HashSet;

use super::manifest::{Dependencies, ReadFile, cannot_use, names_an_index, read_text};
use crate::{
    spec::{Ecosystem, beside},
    yaml::Fault,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Install,
    Constrain,
}

pub fn read(path: &str, read_file: ReadFile) -> Result<Dependencies, Fault> {
    let (mut dependencies, mut seen) = (Dependencies::default(), HashSet::new());
    let mut unread = vec![(path.to_owned(), Use::Install)];
    while let Some((path, usage)) = unread.pop() {
        if !seen.insert((path.clone(), usage)) {
            continue;
        }
        for line in read_text(&path, read_file)?.replace("\\\n", " ").lines().map(without_comment) {
            let unusable = || cannot_use(&path, format!("the line `{line}`"));
            let nested = |other| beside(&path, other).ok_or_else(unusable);
            match split_option(line) {
                (Some("-r" | "--requirement"), other) => unread.push((nested(other)?, usage)),
                (Some("-c" | "--constraint"), other) => unread.push((nested(other)?, Use::Constrain)),
                (Some("-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links"), _) => {
                    return Err(names_an_index(&path));
                }
                (Some("--require-hashes" | "--prefer-binary" | "--only-binary"), _) | (None, "") => {}
                (Some("-e" | "--editable") | None, local) if is_own_package(local) => {}
                (Some(_), _) => return Err(unusable()),
                (None, requirement) => {
                    let requirement = requirement.split(" --hash").next().unwrap_or_default().trim_end();
                    let pypi = Ecosystem::Pypi;
                    match usage {
                        Use::Install => dependencies.direct.push(requirement.into()),
                        // Only a direct dependency is shown to the user, so a constraint may not bring in a URL.
                        _ if !pypi.is_well_formed(requirement) || pypi.is_from_url(requirement) => {
                            return Err(unusable());
                        }
                        Use::Constrain => dependencies.pins.extend([requirement, "\n"]),
                    }
                }
            }
        }
    }
    Ok(dependencies)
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
