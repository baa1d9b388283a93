//! The versions in a tool's lock file. Everything here is pure.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    json::{fields, items},
    spec::Ecosystem,
    text::regex,
};

/// By package. npm may have several versions of one.
pub type Versions = BTreeMap<String, BTreeSet<String>>;

/// Gives the lock of what pip would install. It has versions only: a wheel's hash would tie it to one architecture.
pub(super) fn of_report(report: &Value) -> String {
    let pins = items(&report["install"]).map(|package| {
        let field = |pointer: &str| package.pointer(pointer).and_then(Value::as_str);
        let [name, version, url] = ["/metadata/name", "/metadata/version", "/download_info/url"]
            .map(|pointer| field(pointer).unwrap_or_default());
        let is_direct = package["is_direct"] == true;
        match (is_direct, field("/download_info/vcs_info/vcs"), field("/download_info/vcs_info/commit_id")) {
            (true, Some(vcs), Some(commit)) => format!("{name} @ {vcs}+{url}@{commit}\n"),
            (true, ..) => format!("{name} @ {url}\n"),
            _ => format!("{}=={version}\n", name.to_lowercase()),
        }
    });
    pins.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Gives the versions in pip's `lock` as constraints, less those of `packages`.
pub(super) fn without(lock: &str, packages: &[String]) -> String {
    let is_kept = |line: &&str| {
        let (name, rest) = Ecosystem::Pypi.split(line);
        let is_version =
            rest.starts_with("==") && Ecosystem::Pypi.is_well_formed(line) && !Ecosystem::Pypi.is_from_url(line);
        is_version && packages.iter().all(|package| normal(package) != normal(name))
    };
    lock.lines().filter(is_kept).map(|line| format!("{line}\n")).collect()
}

/// Drops the `constraints` that pip's `log` blames, and gives `None` if it blames none.
pub(super) fn without_conflicts(constraints: &str, log: &str) -> Option<String> {
    let blame = regex(r"(?:\(constraint\)|No matching distribution found for) ([\w.-]+)");
    let blamed: Vec<_> = blame.captures_iter(log).map(|found| found[1].to_owned()).collect();
    Some(without(constraints, &blamed)).filter(|fewer| fewer != constraints)
}

/// pip and uv spell the names of packages differently.
pub(super) fn are_same(one: &str, other: &str) -> bool {
    versions(one) == versions(other)
}

/// Reads the lock of pip, npm, pnpm or Yarn.
pub fn versions(lock: &str) -> Versions {
    let mut versions = Versions::new();
    let mut add = |name: &str, version: &str| versions.entry(normal(name)).or_default().extend([version.into()]);
    if let Ok(lock) = serde_json::from_str::<Value>(lock) {
        for (path, package) in fields(&lock["packages"]) {
            path.rsplit_once("node_modules/")
                .zip(package["version"].as_str())
                .inspect(|((_, name), version)| add(name, version));
        }
        return versions;
    }
    let of_pip = r"^([\w.-]+)(?:==| @ )(\S+)";
    let of_pnpm = r"^  '?/?(@?[\w./-]+)@(\d[\w.+-]*)\S*:$";
    let of_yarn = r#"^"?(@?[\w./-]+)@.*:\n  version:? "?([\w.+-]+)"#;
    for pattern in [of_pip, of_pnpm, of_yarn] {
        regex(&format!("(?m){pattern}")).captures_iter(lock).for_each(|found| add(&found[1], &found[2]));
    }
    versions
}

/// Python compares the names of packages in this form.
pub fn normal(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_pins_that_pip_blames_are_dropped() {
        let kept = without("idna==3.4\ntyping_extensions==4.0\nx @ https://a.test/x.zip\n--pre\n", &[]);
        assert_eq!(kept, "idna==3.4\ntyping_extensions==4.0\n");
        let log = "The conflict is caused by:\n  The user requested (constraint) typing-extensions==4.0";
        assert_eq!(without_conflicts(&kept, log).unwrap(), "idna==3.4\n");
        assert_eq!(without_conflicts(&kept, "ERROR: No matching distribution found for nothing"), None);
    }

    #[test]
    fn every_kind_of_lock_gives_its_versions() {
        for lock in [
            r#"{ "packages": { "": {}, "node_modules/a/node_modules/@s/b": { "version": "1.2.0" } } }"#,
            "packages:\n\n  '@s/b@1.2.0':\n    resolution: {}\n",
            "\"@s/b@^1.0.0\":\n  version \"1.2.0\"\n",
            "\"@s/b@npm:^1.0.0\":\n  version: 1.2.0\n",
        ] {
            assert_eq!(json!(versions(lock)), json!({ "@s/b": ["1.2.0"] }), "{lock}");
        }
    }
}
