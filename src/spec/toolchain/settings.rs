//! The settings of an installer that decide what it installs. All others are dropped, since any of them may hold a
//! credential or name a program to run.

use std::sync::LazyLock;

use heck::ToKebabCase;
use regex::bytes::Regex;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, TableLike};

use super::formats::{damaged, parse};
use crate::{
    json::fields,
    yaml::{self, Fault},
};

/// Those of npm, pnpm and Yarn, which spell them either so or in camel case.
const OF_NODE: &str = "registry registries npm-registry-server npm-scopes legacy-peer-deps strict-peer-deps force \
    install-strategy install-links engine-strict before min-release-age packages catalog catalogs overrides \
    patched-dependencies allow-unused-patches package-extensions peer-dependency-rules ignored-optional-dependencies \
    auto-install-peers strict-peer-dependencies resolve-peers-from-workspace-root peers-suffix-max-length \
    dedupe-peer-dependents dedupe-direct-deps dedupe-injected-deps dedupe-peers inject-workspace-packages \
    link-workspace-packages prefer-workspace-packages exclude-links-from-lockfile resolution-mode minimum-release-age \
    minimum-release-age-exclude hoist hoist-pattern public-hoist-pattern shamefully-hoist hoist-workspace-packages \
    allow-builds only-built-dependencies never-built-dependencies ignored-built-dependencies nm-hoisting-limits \
    compression-level default-protocol enable-transparent-workspaces npm-minimal-age-gate npm-preapproved-packages";
const OF_UV: &str = "index index-url extra-index-url find-links index-strategy sources no-sources workspace package \
    dev-dependencies default-groups dependency-groups override-dependencies constraint-dependencies exclude-dependencies \
    build-constraint-dependencies dependency-metadata environments required-environments conflicts resolution prerelease \
    fork-strategy exclude-newer exclude-newer-package required-version";
const FILES: [&str; 5] = [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "uv.toml"];

/// The user and password of a web address.
static LOGIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(https?://)[^/\s"'@]+@"#).expect("it is part of the binary"));

pub fn is_settings_file(path: &str) -> bool {
    FILES.contains(&path.rsplit('/').next().unwrap_or_default())
}

/// Gives what is kept of the settings file at `path`, which is empty if nothing is.
pub fn for_installing(path: &str, text: &str) -> Result<String, Fault> {
    let kept = match path.rsplit('.').next() {
        Some(ending @ ("npmrc" | "yarnrc")) => of_lines(text, ending == "yarnrc"),
        Some("toml") => of_toml(parse_toml(path, text)?, &[]),
        _ => of_yaml(parse(path, text)?),
    };
    Ok(without_logins(&kept))
}

/// Gives a `pyproject.toml` in which uv finds only such settings.
pub fn of_pyproject(path: &str, text: &str) -> Result<String, Fault> {
    let mut document = parse_toml(path, text)?;
    // An application that is never built may lack a version, and uv would refuse to read its dependencies.
    if let Some(project) = table_at(&mut document, &["project"]).filter(|project| !project.contains_key("version")) {
        project.entry("dynamic").or_insert(Array::from_iter(["version"]).into());
    }
    Ok(of_toml(document, &["tool", "uv"]))
}

pub fn remove_logins(content: &mut Vec<u8>) {
    *content = LOGIN.replace_all(content, &b"$1"[..]).into();
}

pub fn without_logins(text: &str) -> String {
    String::from_utf8_lossy(&LOGIN.replace_all(text.as_bytes(), &b"$1"[..])).into()
}

/// Gives the key and the value of each line of an `.npmrc` or a `.yarnrc`.
pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().filter_map(|line| line.trim().split_once(['=', ' ', '\t']));
    lines.map(|(key, value)| (key.trim_matches('"'), value.trim_start_matches(['=', ' ', '\t']).trim_matches('"')))
}

/// Keeps of the `pnpm` key of a `package.json` what is kept of a settings file.
pub fn of_map(settings: &Value) -> Value {
    let mut kept: Value =
        fields(settings).filter(|(key, _)| is_kept(key, OF_NODE)).map(|(k, v)| (k, v.clone())).collect();
    for scope in kept.get_mut("npmScopes").and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut()) {
        *scope = of_map(scope);
    }
    kept
}

fn is_kept(key: &str, known: &str) -> bool {
    known.split(' ').any(|known| known == key.to_kebab_case())
}

fn of_lines(text: &str, is_of_yarn: bool) -> String {
    let is_kept_line = |line: &&str| {
        let is_of_scope = |key: &str| key.starts_with('@') && key.ends_with(":registry");
        let is_plain = |key: &str| key.starts_with(char::is_alphabetic);
        // Yarn reads further settings from the rest of a line.
        let has_one_value = |value: &str| !is_of_yarn || !value.contains([' ', '\t', '"', ',']);
        pairs(line)
            .any(|(key, value)| has_one_value(value) && (is_of_scope(key) || (is_plain(key) && is_kept(key, OF_NODE))))
    };
    text.lines().filter(is_kept_line).map(|line| format!("{}\n", line.trim())).collect()
}

fn of_yaml(settings: Value) -> String {
    let kept = of_map(&settings);
    if fields(&kept).next().is_none() { String::new() } else { yaml::to_string(&kept) }
}

fn parse_toml(path: &str, text: &str) -> Result<DocumentMut, Fault> {
    text.parse().map_err(|cause| damaged(path, cause))
}

fn table_at<'a>(document: &'a mut DocumentMut, keys: &[&str]) -> Option<&'a mut dyn TableLike> {
    keys.iter()
        .try_fold(document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key))?
        .as_table_like_mut()
}

/// `table` leads to the settings of uv.
fn of_toml(mut document: DocumentMut, table: &[&str]) -> String {
    if let Some(settings) = table_at(&mut document, table) {
        let dropped: Vec<_> =
            settings.iter().map(|(key, _)| key.to_owned()).filter(|key| !is_kept(key, OF_UV)).collect();
        dropped.iter().for_each(|key| drop(settings.remove(key)));
    }
    document.to_string()
}
