//! A Python project that uv or Poetry installs, and a script that declares its dependencies (PEP 723).

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Installer, Interpreter, Manifests, OwnPackage, Toolchain,
    addresses::locked_addresses,
    formats::{parse, texts},
    manifests::{folder_at, upward},
    settings::{self, without_logins},
};
use crate::{
    json::{fields, items},
    spec::{DependenciesFrom, Docker, Ecosystem, dependencies_from::AT, folder_of},
    text::{self, regex},
    yaml::Fault,
};

const UV: &str = "uv==0.14.0";
const POETRY: [&str; 2] = ["poetry==2.5.4", "poetry-plugin-export==1.10.1"];
const LOCKS: [&str; 5] = ["uv.lock", "poetry.lock", "pdm.lock", "pixi.lock", "pylock.toml"];
/// Only the script's metadata goes to the installer, under this name.
const SCRIPT: &str = "script.py";

pub fn read_project(from: &DependenciesFrom, docker: &Docker, manifests: &mut Manifests) -> Result<Toolchain, Fault> {
    let folder = folder_of(&from.plain_path()).to_owned();
    let (root, members) = workspace(&folder, manifests)?;
    let lock_name = lock_name(from, &root, manifests)?;
    let installer = if lock_name == Some("poetry.lock") { Installer::Poetry } else { Installer::Uv };
    let mut toolchain = Toolchain { installer, folder, root, ..Toolchain::default() };
    let projects = toolchain.add_projects(members, manifests)?;
    let project = pyproject(&toolchain.folder, manifests)?;
    let path = format!("{}pyproject.toml", toolchain.folder);
    let is_dynamic =
        projects.iter().any(|one| texts(&one["project"]["dynamic"]).iter().any(|key| key == "dependencies"));

    let settings_path = format!("{}uv.toml", toolchain.root);
    if let Some(kept) = manifests.settings(&settings_path)? {
        toolchain.note_indexes(&parse(&settings_path, &kept)?);
        toolchain.files.insert(settings_path, kept.into());
    }
    let wanted = [("--group", from.groups()), ("--extra", from.extras())];
    let mut options: Vec<_> =
        wanted.iter().flat_map(|(option, names)| names.iter().map(move |name| format!("{option}={name}"))).collect();
    match lock_name {
        Some("poetry.lock") => {
            options = options
                .iter()
                .map(|one| one.replacen("--extra=", "--extras=", 1).replacen("--group=", "--with=", 1))
                .collect();
            toolchain.programs.extend(POETRY.map(Into::into));
        }
        Some(_) => {
            let name = project["project"]["name"].as_str().filter(|_| toolchain.folder != toolchain.root);
            options.push(name.map_or("--all-packages".into(), |name| format!("--package={name}")));
            // Only a build back end could tell whether the lock still fits dynamic dependencies.
            options.extend(["--no-default-groups", if is_dynamic { "--frozen" } else { "--locked" }].map(Into::into));
        }
        None if is_dynamic || (project["project"].is_null() && project["tool"]["poetry"].is_object()) => {
            let problem = format!("only its build back end can tell what {path} depends on");
            return Err(Fault::at(AT, problem, "commit a lock, from `uv lock` or `poetry lock`"));
        }
        None => {
            options.iter_mut().for_each(|one| {
                *one = one.replacen("--group=", &format!("--group={}:", toolchain.below_root(&path)), 1)
            });
            let is_input = |file: &&String| {
                **file == path || (toolchain.folder == toolchain.root && file.ends_with("pyproject.toml"))
            };
            toolchain.inputs = toolchain.files.keys().filter(is_input).map(|file| toolchain.below_root(file)).collect();
        }
    }
    toolchain.options = options;
    if let Some(name) = lock_name {
        let path = format!("{}{name}", toolchain.root);
        toolchain.add_lock_of_python(&path, &path, manifests)?;
    }
    toolchain.programs.push(uv_for(&pyproject(&toolchain.root, manifests)?));

    let of_poetry = &project["tool"]["poetry"]["dependencies"]["python"];
    let range = project["project"]["requires-python"].as_str().or(of_poetry.as_str()).map(|range| (path, range.into()));
    toolchain.image = Interpreter::Python.image_for(&toolchain.folder, range, docker, manifests)?;
    Ok(toolchain)
}

pub fn read_script(from: &DependenciesFrom, docker: &Docker, manifests: &mut Manifests) -> Result<Toolchain, Fault> {
    let path = from.plain_path();
    let metadata = script_metadata(&manifests.required(&path)?).ok_or_else(|| {
        let hint = "add a block from `# /// script` to `# ///`, as in PEP 723";
        Fault::at(AT, format!("{path} declares no dependencies"), hint)
    })?;
    let metadata = settings::of_pyproject(&path, &metadata)?;
    let script = parse("script.toml", &metadata)?;
    let range = script["requires-python"].as_str().map(|range| (path.clone(), range.into()));
    // As for uv, a script's own range outranks the version file of the project around it.
    let image = match range {
        Some(range) => Interpreter::Python.image_of_range(range, docker),
        None => Interpreter::Python.image_for(folder_of(&path), None, docker, manifests),
    }?;
    let mut toolchain = Toolchain { installer: Installer::Pip, image, ..Toolchain::default() };
    toolchain.note_indexes(&script["tool"]["uv"]);
    let has_lock = !manifests.shared_locks(&path, &[".lock"]).is_empty();
    if script["tool"]["uv"].is_null() && !has_lock {
        toolchain.dependencies = texts(&script["dependencies"]);
        return toolchain.with_checked_requirements(&path);
    }

    toolchain.installer = Installer::Uv;
    toolchain.programs.push(uv_for(&script));
    toolchain.note_addresses(&script);
    let block: String = metadata.lines().map(|line| format!("# {line}").trim_end().to_owned() + "\n").collect();
    toolchain.files.insert(SCRIPT.into(), format!("# /// script\n{block}# ///\n").into());
    toolchain.inputs.extend((!has_lock).then(|| SCRIPT.into()));
    if has_lock {
        toolchain.options = vec![format!("--script={SCRIPT}"), "--locked".into()];
        toolchain.add_lock_of_python(&format!("{path}.lock"), &format!("{SCRIPT}.lock"), manifests)?;
    }
    Ok(toolchain)
}

/// The TOML in a script's `# /// script` block.
pub fn script_metadata(script: &str) -> Option<String> {
    let lines = script.lines().map(str::trim_end).skip_while(|line| *line != "# /// script").skip(1);
    let comment: Vec<_> = lines.map_while(|line| line.strip_prefix('#')).map(str::trim_start).collect();
    Some(comment[..comment.iter().position(|line| *line == "///")?].join("\n"))
}

fn pyproject(folder: &str, manifests: &mut Manifests) -> Result<Value, Fault> {
    let path = format!("{folder}pyproject.toml");
    parse(&path, &manifests.required(&path)?)
}

/// Gives the root of the uv workspace that `folder` belongs to, and the folders of all its projects.
fn workspace(folder: &str, manifests: &mut Manifests) -> Result<(String, BTreeSet<String>), Fault> {
    for root in upward(folder) {
        let Some(project) = manifests.value(&format!("{root}pyproject.toml"))? else { continue };
        let workspace = &project["tool"]["uv"]["workspace"];
        let excluded = texts(&workspace["exclude"]).into_iter().map(|glob| format!("!{glob}"));
        let globs: Vec<_> = texts(&workspace["members"]).into_iter().chain(excluded).collect();
        let mut members = manifests.members(root, &globs, "pyproject.toml")?;
        members.extend(workspace.is_object().then(|| root.into()));
        if members.contains(folder) {
            return Ok((root.into(), members));
        }
    }
    Ok((folder.into(), [folder.into()].into()))
}

/// Gives the lock that the spec names, or else the one beside the manifest.
fn lock_name(from: &DependenciesFrom, root: &str, manifests: &Manifests) -> Result<Option<&'static str>, Fault> {
    if let Some(named) = LOCKS.into_iter().find(|name| *name == from.file_name()) {
        return Ok(Some(named));
    }
    let (problem, hint) = match manifests.shared_locks(root, &LOCKS)[..] {
        [] => return Ok(None),
        ["uv.lock", "poetry.lock", ..] => {
            ("the project has several locks: uv.lock, poetry.lock".into(), "name the one that counts")
        }
        [name @ ("uv.lock" | "poetry.lock"), ..] => return Ok(Some(name)),
        [name, ..] => {
            (format!("smith has no installer for {root}{name}"), "export it as a requirements.txt, and name that")
        }
    };
    Err(Fault::at(AT, problem, hint))
}

fn uv_for(project: &Value) -> String {
    match project["tool"]["uv"]["required-version"].as_str().map(|range| range.replace(' ', "")) {
        Some(version) if text::is_word(&version, ".") => format!("uv=={version}"),
        Some(range) if text::consists_of(&range, ".,<>=~!*") => format!("uv{range}"),
        _ => UV.into(),
    }
}

impl Toolchain {
    /// Adds those of the workspace and of the folders that they depend on, and gives what they say.
    fn add_projects(&mut self, members: BTreeSet<String>, manifests: &mut Manifests) -> Result<Vec<Value>, Fault> {
        let mut projects = Vec::new();
        let mut unread = Vec::from_iter(members);
        while let Some(folder) = unread.pop() {
            let path = format!("{folder}pyproject.toml");
            if self.files.contains_key(&path) {
                continue;
            }
            let kept = settings::of_pyproject(&path, &manifests.required(&path)?)?;
            let project = parse(&path, &kept)?;
            for local in self.note_addresses(&project) {
                let problem = format!("{path} takes a package from {local}, which is no folder of the project");
                let place = folder_at(&folder, &local).filter(|_| !regex(r"\.(whl|zip|gz)$").is_match(&local));
                unread.push(place.ok_or_else(|| Fault::at(AT, problem, "take it from an index or a URL"))?);
            }
            self.note_indexes(&project["tool"]["uv"]);
            let sources = items(&project["tool"]["poetry"]["source"]).filter_map(|source| source["url"].as_str());
            self.indexes.extend(sources.map(without_logins));
            self.own_packages.extend(OwnPackage::of(&folder, &project));
            self.files.insert(path, kept.into());
            projects.push(project);
        }
        Ok(projects)
    }

    fn note_indexes(&mut self, uv: &Value) {
        let named = items(&uv["index"]).map(|index| &index["url"]);
        let listed =
            [&uv["index-url"]].into_iter().chain(items(&uv["extra-index-url"])).chain(items(&uv["find-links"]));
        self.indexes.extend(named.chain(listed).filter_map(Value::as_str).map(without_logins));
    }

    /// Notes the dependencies that come from a URL, and gives the paths that others come from.
    fn note_addresses(&mut self, project: &Value) -> Vec<String> {
        let (uv, poetry) = (&project["tool"]["uv"], &project["tool"]["poetry"]);
        let of_project = ["dependencies", "optional-dependencies"].map(|key| &project["project"][key]);
        let of_uv = fields(uv).filter(|(key, _)| key.contains("dependenc")).map(|(_, lists)| lists);
        let lists =
            of_project.into_iter().chain([&project["dependencies"], &project["dependency-groups"]]).chain(of_uv);
        let requirements = lists.flat_map(all_texts).filter(|requirement| Ecosystem::Pypi.is_from_url(requirement));
        self.dependencies.extend(requirements.map(without_logins));

        let groups = fields(&poetry["group"]).map(|(_, group)| &group["dependencies"]);
        let mut paths = Vec::new();
        for (name, sources) in [&uv["sources"], &poetry["dependencies"]].into_iter().chain(groups).flat_map(fields) {
            for source in items(sources).chain([sources]) {
                let address = source["git"].as_str().or(source["url"].as_str());
                self.dependencies.extend(address.map(|address| without_logins(&format!("{name} @ {address}"))));
                paths.extend(source["path"].as_str().map(String::from));
            }
        }
        paths
    }

    /// The installer finds the project's lock at `place`.
    fn add_lock_of_python(&mut self, path: &str, place: &str, manifests: &mut Manifests) -> Result<(), Fault> {
        let content = without_logins(&manifests.required(path)?);
        let lock = parse(path, &content)?;
        self.locked_addresses = locked_addresses(path, &content);
        // uv takes a lock for outdated unless it is told of the index that the lock was made with. It stays offline.
        let registries = items(&lock["package"]).filter_map(|package| package["source"]["registry"].as_str());
        let is_named = |registry: &&str| {
            self.indexes.iter().any(|index| index.trim_end_matches('/') == registry.trim_end_matches('/'))
        };
        let unnamed: BTreeSet<_> = registries.filter(|registry| !is_named(registry)).collect();
        self.options.extend(unnamed.first().map(|registry| format!("--default-index={registry}")));
        self.files.insert(place.into(), content.into());
        self.lock = Some(path.into());
        Ok(())
    }

    /// Gives the path by which the installer, which runs in the workspace's root, finds a file of the project.
    fn below_root(&self, path: &str) -> String {
        path.strip_prefix(&self.root)
            .map_or_else(|| "../".repeat(self.root.matches('/').count()) + path, |below| format!("./{below}"))
    }
}

fn all_texts(value: &Value) -> Vec<&str> {
    let inner = items(value).chain(fields(value).map(|(_, inner)| inner));
    value.as_str().into_iter().chain(inner.flat_map(all_texts)).collect()
}
