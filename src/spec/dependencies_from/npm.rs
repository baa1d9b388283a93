//! `package.json` and `package-lock.json`.

use serde_json::{Map, Value, json};

use super::manifest::{AT, Dependencies, ReadFile, Wanted, damaged, read_text};
use crate::{
    spec::{Ecosystem, beside},
    yaml::Fault,
};

/// The ranges that name a package of the project itself.
const LOCAL_PROTOCOLS: [&str; 3] = ["file:", "link:", "workspace:"];

pub fn from_package(path: &str, wanted: Wanted, read_file: ReadFile) -> Result<Dependencies, Fault> {
    wanted.check(path, &["dev"], &[])?;
    let package = read_json(path, read_file)?;
    let direct = direct(&package, wanted, |_| false);
    Ok(Dependencies { npm_keys: npm_keys(&package, &package, &direct), direct, ..Dependencies::default() })
}

pub fn from_lock(path: &str, wanted: Wanted, read_file: ReadFile) -> Result<Dependencies, Fault> {
    wanted.check(path, &["dev"], &[])?;
    let Value::Object(mut packages) = read_json(path, read_file)?["packages"].take() else {
        let problem = format!("{path} is in the format of npm 6");
        return Err(Fault::at(AT, problem, "run `npm install` with npm 7 or later"));
    };
    let root = packages.remove("").unwrap_or_default();
    let is_link = |name: &str| packages.get(&format!("node_modules/{name}")).is_some_and(|found| found["link"] == true);
    let direct = direct(&root, wanted, is_link);

    packages.retain(|place, package| {
        let is_wanted = package["dev"] != true || !wanted.groups.is_empty();
        is_wanted && place.starts_with("node_modules/") && package["link"] != true
    });
    packages.values_mut().filter_map(Value::as_object_mut).for_each(forget_registry);
    packages.insert(String::new(), json!({}));
    let pins = format!("{:#}\n", json!({ "lockfileVersion": 3, "packages": packages }));

    // A lock shows the effect of overrides and not the overrides, and `npm ci` wants both to agree.
    let manifest =
        beside(path, "package.json").filter(|manifest| read_file(manifest).is_ok_and(|found| found.is_some()));
    let package = manifest.map(|manifest| read_json(&manifest, read_file)).transpose()?;
    let npm_keys = npm_keys(&package.unwrap_or_default(), &root, &direct);
    Ok(Dependencies { direct, pins, npm_keys, ..Dependencies::default() })
}

fn direct(package: &Value, wanted: Wanted, is_link: impl Fn(&str) -> bool) -> Vec<String> {
    let dev = (!wanted.groups.is_empty()).then_some("devDependencies");
    let is_optional_peer = |name: &str| package["peerDependenciesMeta"][name]["optional"] == true;
    let sections = ["peerDependencies", "dependencies"].into_iter().chain(dev);
    let listed =
        sections.filter_map(|section| Some((section, package[section].as_object()?))).flat_map(|(section, all)| {
            all.iter().filter(move |(name, _)| section != "peerDependencies" || !is_optional_peer(name))
        });
    listed
        .chain(package["optionalDependencies"].as_object().into_iter().flatten())
        .map(|(name, range)| (name, range.as_str().unwrap_or_default()))
        .filter(|(name, range)| !is_link(name) && !LOCAL_PROTOCOLS.iter().any(|local| range.starts_with(local)))
        .map(|(name, range)| format!("{name}@{range}"))
        .collect()
}

/// npm takes a dependency to be optional if it is listed as both.
fn npm_keys(package: &Value, locked: &Value, direct: &[String]) -> Map<String, Value> {
    let mut optional = locked["optionalDependencies"].as_object().cloned().unwrap_or_default();
    optional.retain(|name, _| direct.iter().any(|dependency| Ecosystem::Npm.split(dependency).0 == name));
    let optional = (!optional.is_empty()).then(|| ("optionalDependencies".into(), optional.into()));
    package
        .get("overrides")
        .map(|overrides| ("overrides".into(), overrides.clone()))
        .into_iter()
        .chain(optional)
        .collect()
}

/// Lets this machine's registry serve the package. Its checksum still pins the content.
fn forget_registry(package: &mut Map<String, Value>) {
    let field = |key: &str| package.get(key).and_then(Value::as_str).unwrap_or_default();
    let is_tarball =
        field("resolved").contains("/-/") && field("resolved").ends_with(&format!("-{}.tgz", field("version")));
    if is_tarball && !field("integrity").is_empty() {
        package.shift_remove("resolved");
    }
}

fn read_json(path: &str, read_file: ReadFile) -> Result<Value, Fault> {
    serde_json::from_str::<Map<_, _>>(&read_text(path, read_file)?)
        .map(Value::from)
        .map_err(|cause| damaged(path, cause))
}
