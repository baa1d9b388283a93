//! A Node project: its workspace, and whether npm, pnpm or Yarn installs it.

use std::collections::BTreeSet;

use heck::ToKebabCase;
use serde_json::{Value, json};

use super::{
    Installer, Interpreter, Manifests, Toolchain,
    addresses::{self, LOCAL_PROTOCOLS, is_of_yarn_classic, locked_addresses},
    formats::{parse, texts},
    manifests::{folder_at, upward},
    settings,
};
use crate::{
    json::fields,
    spec::{DependenciesFrom, Docker, Ecosystem, beside, dependencies_from::AT, folder_of},
    text::{self, regex},
    yaml::Fault,
};

/// npm prefers the first to the second.
const LOCKS: [&str; 6] =
    ["npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];
const SETTINGS: [&str; 4] = [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"];
const SECTIONS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
/// The other keys of a manifest that decide what is installed, or how the package is found.
const KEPT_KEYS: &str = "name version private bin workspaces overrides resolutions dependenciesMeta \
    peerDependenciesMeta bundleDependencies bundledDependencies installConfig allowScripts os cpu";

pub fn read(from: &DependenciesFrom, docker: &Docker, manifests: &mut Manifests) -> Result<Toolchain, Fault> {
    let folder = folder_of(&from.plain_path()).to_owned();
    let (root, members) = workspace(&folder, manifests)?;
    let package = manifest(&root, manifests)?;
    let lock_name = lock_name(from, &root, &package, manifests)?;
    let lock = lock_name.map(|name| manifests.required(&format!("{root}{name}"))).transpose()?;
    let mut toolchain = Toolchain { folder, root, ..Toolchain::default() };
    toolchain.add_settings(manifests)?;
    toolchain.choose_installer(&package, lock_name.zip(lock.as_deref()))?;

    let wants_dev = !from.groups().is_empty();
    toolchain.options.extend((!wants_dev).then(|| "production".into()));
    toolchain.add_manifests(members, &docker.dependencies, wants_dev || lock.is_some(), manifests)?;
    if let Some((name, lock)) = lock_name.zip(lock) {
        toolchain.add_lock(name, lock)?;
    }
    toolchain.add_patches(manifests)?;
    if docker.install_scripts {
        toolchain.add_file(&format!("{}.pnpmfile.cjs", toolchain.root), manifests)?;
    }

    let own = manifest(&toolchain.folder, manifests)?;
    let asked = [(&toolchain.folder, &own), (&toolchain.root, &package)].into_iter().find_map(|(folder, package)| {
        Some((format!("{folder}package.json"), package["engines"]["node"].as_str()?.to_owned()))
    });
    toolchain.image = Interpreter::Node.image_for(&toolchain.folder, asked, docker, manifests)?;
    Ok(toolchain)
}

fn manifest(folder: &str, manifests: &mut Manifests) -> Result<Value, Fault> {
    let path = format!("{folder}package.json");
    parse(&path, &manifests.required(&path)?)
}

/// Gives the root of the workspace that `folder` belongs to, and the folders of all its packages.
fn workspace(folder: &str, manifests: &mut Manifests) -> Result<(String, BTreeSet<String>), Fault> {
    for root in upward(folder) {
        let Some(package) = manifests.value(&format!("{root}package.json"))? else { continue };
        let of_pnpm = manifests.settings(&format!("{root}pnpm-workspace.yaml"))?;
        let of_pnpm = parse("pnpm-workspace.yaml", &of_pnpm.unwrap_or_default())?;
        let globs = [&of_pnpm["packages"], &package["workspaces"], &package["workspaces"]["packages"]].map(texts);
        let mut members = manifests.members(root, &globs.concat(), "package.json")?;
        let is_own_root = root == folder && !(members.is_empty() && manifests.shared_locks(root, &LOCKS).is_empty());
        if is_own_root || (root != folder && members.contains(folder)) {
            members.insert(root.into());
            return Ok((root.into(), members));
        }
    }
    Ok((folder.into(), [folder.into()].into()))
}

/// Gives the lock that the spec names, or else the one beside the manifest.
fn lock_name(
    from: &DependenciesFrom,
    root: &str,
    package: &Value,
    manifests: &Manifests,
) -> Result<Option<&'static str>, Fault> {
    if let Some(named) = LOCKS.into_iter().find(|name| *name == from.file_name()) {
        return Ok(Some(named));
    }
    let mut found = manifests.shared_locks(root, &LOCKS);
    found.dedup_by_key(|name| owner_of(name));
    if let Some((manager, _)) = package_manager(package).filter(|_| found.len() > 1) {
        found.retain(|name| owner_of(name) == manager);
    }
    let (problem, hint) = match found[..] {
        [] => return Ok(None),
        [name] if owner_of(name) != "bun" => return Ok(Some(name)),
        [name] => (format!("smith has no installer for {root}{name}"), "add a lock of npm, pnpm or Yarn, and name it"),
        _ => (format!("the project has several locks: {}", found.join(", ")), "name the one that counts"),
    };
    Err(Fault::at(AT, problem, hint))
}

fn owner_of(lock_name: &str) -> &str {
    let first_word = lock_name.split(['-', '.']).next().unwrap_or_default();
    if first_word == "package" { "npm" } else { first_word }
}

/// Gives its name and its version, without the checksum.
fn package_manager(package: &Value) -> Option<(&str, &str)> {
    let (name, version) = package["packageManager"].as_str()?.split_once('@')?;
    Some((name, version.split('+').next()?))
}

impl Toolchain {
    fn add_settings(&mut self, manifests: &mut Manifests) -> Result<(), Fault> {
        for name in SETTINGS {
            let path = format!("{}{name}", self.root);
            let Some(kept) = manifests.settings(&path)? else { continue };
            if name.ends_with("rc") {
                let registries = settings::pairs(&kept).filter(|(key, _)| key.to_lowercase().contains("registr"));
                self.indexes.extend(registries.map(|(_, address)| address.to_owned()));
            } else {
                self.note_places_in_settings(&parse(&path, &kept)?);
            }
            self.files.insert(path, kept.into());
        }
        Ok(())
    }

    fn note_places_in_settings(&mut self, settings: &Value) {
        for (key, value) in fields(settings) {
            let found = named_texts(key, value).into_iter();
            match key.to_kebab_case().as_str() {
                "registry" | "registries" | "npm-registry-server" | "npm-scopes" => {
                    self.indexes.extend(found.map(|(_, address)| address.to_owned()));
                }
                "catalog" | "catalogs" | "overrides" | "resolutions" | "package-extensions" => {
                    self.dependencies.extend(found.filter_map(|(name, range)| from_url(name, range)));
                }
                _ => {}
            }
        }
    }

    fn choose_installer(&mut self, package: &Value, lock: Option<(&str, &str)>) -> Result<(), Fault> {
        let has = |name: &str| self.files.contains_key(&format!("{}{name}", self.root));
        let declared = package_manager(package);
        let by_settings = if has("pnpm-workspace.yaml") { "pnpm" } else { "npm" };
        let name = lock.map(|(name, _)| owner_of(name)).or(declared.map(|(name, _)| name)).unwrap_or(by_settings);
        let version = declared.filter(|(declared, _)| *declared == name).map(|(_, version)| version);
        let is_version = |version: &str| regex(r"^\d+\.\d+\.\d+[\w.-]*$").is_match(version);
        if !["npm", "pnpm", "yarn"].contains(&name) || !version.is_none_or(is_version) {
            let problem = format!("smith has no installer {}", text::head(&package["packageManager"].to_string(), 80));
            return Err(Fault::at(AT, problem, "name a version of npm, pnpm or Yarn in `packageManager`"));
        }
        let content = lock.map_or("", |(_, content)| content);
        let is_classic = version.map_or(is_of_yarn_classic(content), |version| version.starts_with("1."));
        let (installer, program, usual_version) = match name {
            "pnpm" => (Installer::Pnpm, "pnpm", Some(pnpm_for(content))),
            "yarn" if is_classic => (Installer::YarnClassic, "yarn", Some("1.22.22")),
            "yarn" => (Installer::Yarn, "@yarnpkg/cli-dist", Some(yarn_for(content))),
            _ => (Installer::Npm, "npm", None),
        };
        self.installer = installer;
        self.programs.extend(version.or(usual_version).map(|version| format!("{program}@{version}")));
        Ok(())
    }

    /// Adds those of the workspace and of the folders that they depend on, with the spec's own dependencies.
    fn add_manifests(
        &mut self,
        members: BTreeSet<String>,
        of_spec: &[String],
        keeps_dev: bool,
        manifests: &mut Manifests,
    ) -> Result<(), Fault> {
        let mut unread = Vec::from_iter(members);
        while let Some(folder) = unread.pop() {
            let path = format!("{folder}package.json");
            if self.files.contains_key(&path) {
                continue;
            }
            let mut package = for_installer(&manifest(&folder, manifests)?, keeps_dev);
            for (name, range) in SECTIONS.iter().flat_map(|section| named_texts(section, &package[section])) {
                self.dependencies.extend(from_url(name, range));
                let Some(local) = LOCAL_PROTOCOLS[..3].iter().find_map(|protocol| range.strip_prefix(protocol)) else {
                    continue;
                };
                let outside =
                    || Fault::at(AT, format!("{path} takes {name} from outside the project"), "move it inside");
                let place = folder_at(&folder, local).filter(|_| !local.starts_with('~')).ok_or_else(outside)?;
                if !self.add_file(place.trim_end_matches('/'), manifests)? {
                    unread.push(place);
                }
            }
            self.note_places_in_settings(&package);
            self.note_places_in_settings(&package["pnpm"]);
            if folder == self.folder {
                of_spec.iter().for_each(|dependency| add_dependency(&mut package, dependency));
            }
            self.files.insert(path, format!("{package:#}\n").into());
        }
        Ok(())
    }

    fn add_lock(&mut self, name: &str, mut content: String) -> Result<(), Fault> {
        let path = format!("{}{name}", self.root);
        if self.installer == Installer::Npm {
            let mut lock = parse(&path, &content)?;
            if !lock["packages"].is_object() {
                let problem = format!("{path} is in the format of npm 6");
                return Err(Fault::at(AT, problem, "run `npm install` with npm 7 or later"));
            }
            addresses::forget_npm_registries(&mut lock);
            content = format!("{lock:#}\n");
        } else if self.installer == Installer::YarnClassic {
            content = addresses::forget_yarn_registries(&content, &self.indexes);
        }
        let is_of_index = |address: &String| {
            self.indexes.iter().any(|index| address.starts_with(&format!("{}/", index.trim_end_matches('/'))))
        };
        self.locked_addresses = locked_addresses(name, &settings::without_logins(&content));
        self.locked_addresses = self.locked_addresses.iter().filter(|address| !is_of_index(address)).cloned().collect();
        self.files.insert(format!("{}{}", self.root, self.installer.own_lock_file()), content.into());
        self.lock = Some(path);
        Ok(())
    }

    /// pnpm and Yarn apply the patches that their manifests and settings name.
    fn add_patches(&mut self, manifests: &mut Manifests) -> Result<(), Fault> {
        let patch = regex(r"[\w@+./-]+\.patch\b");
        let mut paths = BTreeSet::new();
        for (path, content) in self.files.iter().filter(|(path, _)| !path.contains("lock")) {
            let text = String::from_utf8_lossy(content);
            let named = patch.find_iter(&text).map(|found| found.as_str().trim_start_matches('/'));
            paths.extend(named.flat_map(|name| [beside(path, name), beside(&self.root, name)]).flatten());
        }
        paths.iter().try_for_each(|path| self.add_file(path, manifests).map(drop))
    }

    /// Tells whether the project has such a file.
    fn add_file(&mut self, path: &str, manifests: &mut Manifests) -> Result<bool, Fault> {
        let Some(content) = manifests.bytes(path)? else { return Ok(false) };
        self.files.insert(path.into(), content);
        Ok(true)
    }
}

/// Leaves out the scripts, which would run with none of the project's code, and all else that an installer does not need.
fn for_installer(package: &Value, keeps_dev: bool) -> Value {
    let is_kept = |key: &str| {
        let is_section = SECTIONS.contains(&key) && (keeps_dev || key != "devDependencies");
        is_section || KEPT_KEYS.split(' ').any(|kept| kept == key)
    };
    let mut kept: Value = fields(package).filter(|(key, _)| is_kept(key)).map(|(k, v)| (k, v.clone())).collect();
    if package["pnpm"].is_object() {
        kept["pnpm"] = settings::of_map(&package["pnpm"]);
    }
    kept
}

fn add_dependency(package: &mut Value, dependency: &str) {
    let (name, range) = Ecosystem::Npm.split(dependency);
    for section in SECTIONS {
        package.get_mut(section).and_then(Value::as_object_mut).map(|listed| listed.shift_remove(name));
    }
    if !package["dependencies"].is_object() {
        package["dependencies"] = json!({});
    }
    package["dependencies"][name] = if range.is_empty() { "*" } else { range }.into();
}

/// Gives every text in `value`, each with the key that it stands under.
fn named_texts<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a str)> {
    match value {
        Value::String(text) => vec![(key, text)],
        Value::Array(items) => items.iter().flat_map(|item| named_texts(key, item)).collect(),
        _ => fields(value).flat_map(|(key, value)| named_texts(key, value)).collect(),
    }
}

fn from_url(name: &str, range: &str) -> Option<String> {
    let is_own = LOCAL_PROTOCOLS.iter().chain(&["catalog:", "$"]).any(|start| range.starts_with(start));
    let is_patched = regex(r"^patch:[\w@/.-]+@(npm%3A)?[\w.^~%+-]+#").is_match(range);
    let is_from_url = !is_own && !is_patched && Ecosystem::Npm.is_from_url(&format!("package@{range}"));
    is_from_url.then(|| settings::without_logins(&format!("{name}@{range}")))
}

/// Each reads only the format of its own time.
fn pnpm_for(lock: &str) -> &'static str {
    let format = lock.lines().find_map(|line| line.strip_prefix("lockfileVersion:")).unwrap_or_default();
    match format.trim_matches([' ', '\'', '"']).split('.').next() {
        Some("5") => "7.33.7",
        Some("6") => "8.15.9",
        _ => "10.34.11",
    }
}

fn yarn_for(lock: &str) -> &'static str {
    if regex(r"(?m)^__metadata:\n  version: [4-6]$").is_match(lock) { "3.8.7" } else { "4.19.0" }
}
