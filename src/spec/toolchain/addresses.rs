//! The places that a lock file leads to. A package with a checksum may come from any index, so it leads nowhere else.

use serde_json::Value;

use super::formats::parse;
use crate::{
    json::{fields, items},
    spec::Ecosystem,
    text::regex,
};

/// The protocols that name a part of the project itself.
pub const LOCAL_PROTOCOLS: [&str; 4] = ["file:", "link:", "portal:", "workspace:"];
/// Stands for this machine's registry in the lock of Yarn 1, which needs an address for every package.
const ANY_REGISTRY: &str = "registry:/";

/// Gives the addresses in the lock file of this `name`. One that cannot be read could lead anywhere, and says so.
pub fn locked_addresses(name: &str, content: &str) -> Vec<String> {
    let of_value = |addresses: fn(&Value) -> Vec<String>| {
        // pnpm may put a lock for its own plugins in front.
        let documents = content.split("\n---\n").map(|document| parse(name, document));
        documents.flat_map(|lock| lock.map_or(vec!["an unknown format".into()], |lock| addresses(&lock))).collect()
    };
    match name {
        "requirements.txt" => of_pip(content),
        "pnpm-lock.yaml" => of_value(of_pnpm),
        "yarn.lock" if is_of_yarn_classic(content) => of_yarn_classic(content),
        "yarn.lock" => of_value(of_yarn),
        _ if name.ends_with(".json") => of_value(of_npm),
        _ => of_value(of_python),
    }
}

/// Gives the `addresses` that none of `dependencies` names.
pub fn undeclared(addresses: &[String], ecosystem: Ecosystem, dependencies: &[String]) -> Vec<String> {
    let from_urls = dependencies.iter().filter(|dependency| ecosystem.is_from_url(dependency));
    let declared: Vec<_> = from_urls.map(|dependency| place(ecosystem.split(dependency).1)).collect();
    let is_declared = |address: &&String| {
        let is_requirement = ecosystem == Ecosystem::Pypi && ecosystem.is_well_formed(address);
        declared.contains(&place(if is_requirement { ecosystem.split(address).1 } else { address }))
    };
    addresses.iter().filter(|address| !is_declared(address)).cloned().collect()
}

pub fn is_of_yarn_classic(lock: &str) -> bool {
    !lock.lines().any(|line| line.starts_with("__metadata:"))
}

/// Lets this machine's registry serve each package of npm's lock that has a checksum.
pub fn forget_npm_registries(lock: &mut Value) {
    let packages = lock.get_mut("packages").and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut());
    for package in packages.filter_map(Value::as_object_mut) {
        let field = |key: &str| package.get(key).and_then(Value::as_str).unwrap_or_default();
        let is_tarball =
            field("resolved").contains("/-/") && field("resolved").ends_with(&format!("-{}.tgz", field("version")));
        if is_tarball && !field("integrity").is_empty() {
            package.shift_remove("resolved");
        }
    }
}

/// The same for Yarn 1, except for the packages of the project's own `indexes`.
pub fn forget_yarn_registries(lock: &str, indexes: &[String]) -> String {
    let tarball =
        regex(r#"(?m)^  resolved "(https?://\S*?/)((?:@[^/\s]+/)?[^/\s]+/-/\S+\.tgz(?:#\w+"|"\n  integrity ))"#);
    let forget = |found: &regex::Captures| {
        if indexes.iter().any(|index| found[1].trim_end_matches('/') == index.trim_end_matches('/')) {
            return found[0].to_owned();
        }
        format!("  resolved \"{ANY_REGISTRY}{}", &found[2])
    };
    tarball.replace_all(lock, forget).into()
}

fn of_npm(lock: &Value) -> Vec<String> {
    if !lock["packages"].is_object() {
        return vec!["an old format".into()];
    }
    let installed = fields(&lock["packages"]).map(|(_, package)| package).filter(|package| package["link"] != true);
    let places = installed.flat_map(|package| [&package["resolved"], &package["version"]]).filter_map(Value::as_str);
    places.filter(|place| place.contains([':', '/']) && !is_in_project(place)).map(Into::into).collect()
}

fn of_pnpm(lock: &Value) -> Vec<String> {
    let resolutions = fields(&lock["packages"]).map(|(_, package)| &package["resolution"]);
    let of_one = |resolution: &Value| {
        let text = |key: &str| resolution[key].as_str().map(String::from);
        let folder = text("directory").map(|folder| format!("file:{folder}"));
        let is_plain = fields(resolution).all(|(key, _)| key == "integrity");
        text("tarball").or(text("repo")).or(folder).or((!is_plain).then(|| resolution.to_string()))
    };
    resolutions.filter_map(of_one).filter(|place| !is_in_project(place)).collect()
}

fn of_yarn_classic(lock: &str) -> Vec<String> {
    let lines = lock.lines().map(|line| line.trim_start().trim_start_matches('"'));
    let places = lines.filter_map(|line| line.strip_prefix("resolved")?.strip_prefix([' ', '"', ':']));
    let places = places.map(|place| place.trim_matches([' ', '"', ':']));
    places.filter(|place| !place.starts_with(ANY_REGISTRY) && !is_in_project(place)).map(Into::into).collect()
}

fn of_yarn(lock: &Value) -> Vec<String> {
    let from_registry = regex(r"^(npm:[\w.+-]+$|patch:[\w@/.-]+@npm%3A[\w.%+-]+#)");
    let resolutions = fields(lock).filter_map(|(_, package)| package["resolution"].as_str());
    let places = resolutions.map(|resolution| Ecosystem::Npm.split(resolution).1);
    places.filter(|place| !from_registry.is_match(place) && !is_in_project(place)).map(Into::into).collect()
}

/// uv and Poetry both give each package a `source`. Poetry calls an index `legacy`.
fn of_python(lock: &Value) -> Vec<String> {
    let sources = items(&lock["package"]).map(|package| &package["source"]);
    let foreign = sources.filter(|source| source["type"] != "legacy" && source["type"] != "directory");
    let places = foreign.flat_map(|source| ["git", "url", "path"].map(|key| source[key].as_str()));
    places.flatten().map(Into::into).collect()
}

fn of_pip(lock: &str) -> Vec<String> {
    // pip knows more line breaks than `lines` does, and lets a comment choose the encoding.
    let has_odd_character = lock.contains(|c: char| c != '\n' && !(' '..='~').contains(&c));
    if has_odd_character || (lock.contains("coding") && lock.contains('#')) {
        return vec!["unusual characters".into()];
    }
    let pypi = Ecosystem::Pypi;
    let lines = lock.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.filter(|line| !pypi.is_well_formed(line) || pypi.is_from_url(line)).map(Into::into).collect()
}

fn is_in_project(place: &str) -> bool {
    let path = LOCAL_PROTOCOLS.iter().find_map(|protocol| place.strip_prefix(protocol));
    path.is_some_and(|path| !path.starts_with(['/', '~']) && !path.contains(".."))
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
