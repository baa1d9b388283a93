//! The official image of the interpreter that a project asks for.

use pep440_rs::{Version, VersionSpecifiers};

use super::{Manifests, manifests::upward};
use crate::{
    spec::{Docker, dependencies_from::AT, image::MIN_NODE, node_major},
    text::{self, regex},
    yaml::Fault,
};

/// A range gets the first of these that it allows. The default comes first.
const PYTHONS: [&str; 7] = ["3.13", "3.12", "3.11", "3.10", "3.9", "3.8", "3.14"];
const NODES: [&str; 4] = ["24", "22", "20", "26"];

#[derive(Clone, Copy, PartialEq)]
pub enum Interpreter {
    Node,
    Python,
}

/// A range of versions, with the file that gives it.
pub type Range = (String, String);

impl Interpreter {
    /// The files that name one version.
    pub fn version_files(self) -> &'static [&'static str] {
        match self {
            Self::Node => &[".nvmrc", ".node-version"],
            Self::Python => &[".python-version"],
        }
    }

    /// Gives the image that the nearest version file asks for, or else the `range`. A spec's own base outranks both.
    pub(super) fn image_for(
        self,
        folder: &str,
        range: Option<Range>,
        docker: &Docker,
        manifests: &mut Manifests,
    ) -> Result<Option<String>, Fault> {
        if docker.base_image.is_some() {
            return Ok(None);
        }
        for path in
            upward(folder).flat_map(|folder| self.version_files().iter().map(move |name| format!("{folder}{name}")))
        {
            if let Some(text) = manifests.text(&path)? {
                return self.checked(&path, &text, self.of_version_file(&text));
            }
        }
        range.map_or(Ok(None), |range| self.image_of_range(range, docker))
    }

    pub(super) fn image_of_range(self, (path, range): Range, docker: &Docker) -> Result<Option<String>, Fault> {
        if docker.base_image.is_some() || range.trim().is_empty() {
            return Ok(None);
        }
        self.checked(&path, &range, self.of_range(&range))
    }

    pub fn of_version_file(self, text: &str) -> Option<String> {
        let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let line = lines.find(|line| !line.is_empty())?.to_lowercase();
        let version = match (self, line.as_str()) {
            (Self::Node, "lts/*") => NODES[0],
            (Self::Node, "node" | "stable" | "latest") => "current",
            (Self::Node, line) if line.starts_with("lts/") => return self.image(&line[4..]),
            (Self::Python, "3") => PYTHONS[0],
            (_, line) => {
                let numbers = line.trim_start_matches("cpython").trim_start_matches("python");
                Some(numbers.trim_start_matches(['v', '-', '@'])).filter(|rest| is_version(rest))?
            }
        };
        self.image(version)
    }

    /// If it allows none of the usual versions, it gets one of those that it names.
    fn of_range(self, range: &str) -> Option<String> {
        let usual: &[&str] = if self == Self::Node { &NODES } else { &PYTHONS };
        let named = regex(r"\d+(\.\d+){0,2}");
        let named: Vec<_> = named.find_iter(range).map(|found| found.as_str()).collect();
        let shortened = named
            .iter()
            .filter_map(|version| Some(version.rsplit_once('.')?.0))
            .filter(|tag| tag.contains('.') || self == Self::Node);
        let mut candidates = usual.iter().copied().chain(shortened).chain(named.iter().copied());
        // A tag such as 3.11 stands for the latest of its releases.
        let latest = |tag: &str| format!("{tag}{}", ".99".repeat(2 - tag.matches('.').count()));
        self.image(candidates.find(|tag| self.allows(range, &latest(tag)))?)
    }

    /// Poetry writes a range as npm does, with commas.
    fn allows(self, range: &str, version: &str) -> bool {
        if let (Self::Python, Ok(range)) = (self, range.parse::<VersionSpecifiers>()) {
            return version.parse::<Version>().is_ok_and(|version| range.contains(&version));
        }
        let range = nodejs_semver::Range::parse(range.replace(',', " "));
        range.is_ok_and(|range| nodejs_semver::Version::parse(version).is_ok_and(|version| range.satisfies(&version)))
    }

    fn image(self, version: &str) -> Option<String> {
        let repository = if self == Self::Node { "node" } else { "python" };
        text::is_word(version, ".").then(|| format!("{repository}:{version}-slim"))
    }

    fn checked(self, path: &str, asked: &str, image: Option<String>) -> Result<Option<String>, Fault> {
        let asked = text::head(asked.trim(), 40);
        let problem = match &image {
            None => "which no official image has".into(),
            Some(image) if self == Self::Node && node_major(image).is_some_and(|major| major < MIN_NODE) => {
                format!("and smith's supervisor needs Node {MIN_NODE} or later")
            }
            Some(_) => return Ok(image),
        };
        Err(Fault::at(
            AT,
            format!("{path} asks for version `{asked}`, {problem}"),
            "choose one with `docker.base_image`",
        ))
    }
}

/// Gives the image for what `uv --python` takes: a version or a range.
pub fn python_image(request: &str) -> Option<String> {
    let python = Interpreter::Python;
    python
        .of_version_file(request)
        .or_else(|| python.of_range(request).filter(|_| request.starts_with(['<', '>', '=', '~'])))
}

fn is_version(text: &str) -> bool {
    text.split('.').count() <= 3 && text.split('.').all(|number| number.parse::<u16>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::Interpreter::{Node, Python};

    #[test]
    fn a_range_gets_the_default_if_it_allows_it_and_else_the_nearest() {
        for (interpreter, range, version) in [
            (Python, ">=3.10", Some("3.13")),
            (Python, "==3.11.*", Some("3.11")),
            (Python, ">=3.9, <3.12", Some("3.11")),
            (Python, "~=3.10.2", Some("3.10")),
            (Python, "==3.11.4", Some("3.11.4")),
            (Python, ">=3.14", Some("3.14")),
            (Python, ">=3.15", Some("3.15")),
            (Python, "^3.9", Some("3.13")),
            (Python, "~3.11", Some("3.11")),
            (Python, "newest", None),
            (Node, ">=22", Some("24")),
            (Node, "^20.19.0 || ^22.12.0", Some("22")),
            (Node, "20.x", Some("20")),
            (Node, "22.11.0", Some("22.11.0")),
            (Node, "~22.11.0", Some("22.11")),
            (Node, ">=25 <26", Some("25")),
        ] {
            let expected = version.and_then(|version| interpreter.image(version));
            assert_eq!(interpreter.of_range(range), expected, "{range}");
        }
    }

    #[test]
    fn a_version_file_is_taken_at_its_word() {
        for (interpreter, text, image) in [
            (Node, "v22.11.0\n", Some("node:22.11.0-slim")),
            (Node, "# ours\n20 # for now", Some("node:20-slim")),
            (Node, "lts/*", Some("node:24-slim")),
            (Node, "lts/Jod", Some("node:jod-slim")),
            (Node, "lts/a b", None),
            (Python, "3.11\n3.12\n", Some("python:3.11-slim")),
            (Python, "cpython@3.12", Some("python:3.12-slim")),
            (Python, "pypy3.10", None),
        ] {
            assert_eq!(interpreter.of_version_file(text).as_deref(), image, "{text}");
        }
    }
}
