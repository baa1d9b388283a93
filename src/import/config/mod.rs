//! The servers of an MCP client's config.

mod command;
mod paths;
mod read;

use std::path::Path;

use command::{Launch, Package};
use indexmap::IndexMap;
use paths::Mounts;
use read::Entry;
pub use read::servers;
use serde_json::{Value, json};

use super::{Imported, asks, credentials::Credentials, package, spec_name, url};
use crate::{
    context::Context,
    error::{Error, Kind, Result},
    host::Host,
    progress::Progress,
    spec::{is_variable_name, placeholder},
    trust::Secrets,
};

const DATA: &str = "{{env.SMITH_DATA}}";
/// These describe the machine that the client runs on. A container has its own.
const MACHINES_VARIABLES: [&str; 4] = ["HOME", "NODE_PATH", "PATH", "PYTHONPATH"];
/// Keys that need no counterpart in a spec.
const WITHOUT_EFFECT: [&str; 5] = ["type", "transport", "description", "name", "source"];

/// The spec for the server that the config has as `given` under `name`.
pub async fn import(name: &str, given: &Value, cx: &Context, progress: &Progress) -> Result<Imported> {
    let entry = Entry::read(given).ok_or_else(|| left_out("its entry is not laid out as clients do"))?;
    let (name, secrets) = (spec_name(name), Secrets::load(&cx.host)?);
    let stored = |secret: &str| secrets.value_to_compare(&cx.host, secret);
    let launch = match (&entry.url, &entry.command) {
        _ if entry.is_disabled() => return Err(left_out("it is disabled")),
        (Some(url), _) => Launch::Bridge { url: url.clone(), headers: entry.headers() },
        (None, Some(command)) => command::read(command, entry.args()).map_err(left_out)?,
        (None, None) => return Err(left_out("it has neither a command nor a URL")),
    };
    let mut imported = match launch {
        Launch::Bridge { url, headers } => {
            url::import(url::Request { url, name: Some(name), headers, variables: entry.env() }, &stored)?
        }
        Launch::Package(package) => {
            let mut settings = Settings::new(&name, &cx.host, &cx.project.root, &stored);
            let mut spec = settings.spec(&package, entry.env());
            let pinned = package::pin(&mut spec, package.ecosystem, &package.requirement, cx, progress).await;
            let unpinned =
                pinned.err().map(|error| format!("{error}, so the spec names the package as the config does"));
            settings.notes.extend(unpinned);
            Imported {
                secrets: settings.credentials.secrets,
                ..Imported::new(spec, settings.notes, "write its spec by hand")?
            }
        }
    };
    let unused: Vec<_> = entry.others.keys().map(String::as_str).filter(|key| !WITHOUT_EFFECT.contains(key)).collect();
    imported
        .notes
        .extend((!unused.is_empty()).then(|| format!("these keys are not carried over: {}", unused.join(", "))));
    Ok(imported)
}

fn left_out(reason: impl Into<String>) -> Error {
    Kind::Usage.error(reason)
}

/// Turns a package's arguments and variables into those of a spec.
struct Settings<'a> {
    name: &'a str,
    credentials: Credentials<'a>,
    mounts: Mounts<'a>,
    notes: Vec<String>,
}

impl<'a> Settings<'a> {
    fn new(
        name: &'a str,
        host: &'a Host,
        project: &'a Path,
        stored: &'a (dyn Fn(&str) -> Option<String> + Sync),
    ) -> Self {
        Self {
            name,
            credentials: Credentials::new(name, stored),
            mounts: Mounts::new(host, project),
            notes: Vec::new(),
        }
    }

    fn spec(&mut self, package: &Package, env: IndexMap<String, String>) -> Value {
        let (args, env) = (self.args(&package.args), self.env(env));
        let mounts = self.mounts.to_json();
        let read_only = "its paths are mounted read-only: set `write: true` where it must write";
        self.notes.extend((!mounts.is_empty()).then(|| read_only.into()));
        self.notes.push("it has no network: list the hosts that it needs in `permissions.network`".into());
        let secrets: Vec<_> = self.credentials.secrets.keys().collect();
        self.notes.extend(secrets.iter().map(|name| asks::unbound_note(name)));
        let mut spec = package::spec(Some(self.name), package.ecosystem, &package.requirement, &args);
        spec["handler"]["server"]["bin"] = json!(package.bin);
        spec["env"] = json!(env);
        spec["docker"] = json!({ "dependencies": package.dependencies });
        spec["permissions"] = json!({ "mounts": mounts, "secrets": secrets });
        spec
    }

    fn args(&mut self, given: &[String]) -> Vec<String> {
        let options = [""]
            .into_iter()
            .chain(given.iter().map(|word| word.strip_prefix('-').filter(|word| !word.contains('=')).unwrap_or("")));
        let convert = |(argument, option): (&String, &str)| match argument.split_once('=') {
            Some((option, value)) if option.starts_with('-') => format!("{option}={}", self.argument(option, value)),
            _ => self.argument(if argument.starts_with("--") { "" } else { option }, argument),
        };
        given.iter().zip(options).map(convert).collect()
    }

    fn argument(&mut self, option: &str, value: &str) -> String {
        let option = option.trim_start_matches('-');
        self.convert(value, |credentials| credentials.of_setting(option, value))
    }

    fn env(&mut self, given: IndexMap<String, String>) -> IndexMap<String, String> {
        let mut env = IndexMap::new();
        for (name, value) in given {
            if MACHINES_VARIABLES.contains(&name.as_str()) || !is_variable_name(&name) {
                self.notes.push(format!("its variable {name} is left out"));
                continue;
            }
            let converted = self.convert(&value, |credentials| credentials.of_variable(&name, &value));
            if !self.credentials.secrets.contains_key(&name) {
                env.insert(name, converted);
            } else if converted != placeholder::of_variable(&name) {
                self.notes
                    .push(format!("the secret {name} must hold all of that variable's value, and not only a part"));
            }
        }
        env
    }

    /// A setting's value as a spec writes it. `hide` puts secrets in the place of its credentials.
    fn convert(&mut self, value: &str, hide: impl FnOnce(&mut Credentials) -> String) -> String {
        if let Some(target) = self.mounts.target_of(value) {
            return target;
        }
        let Some(path) = self.mounts.locate(value) else { return hide(&mut self.credentials) };
        // A path that begins with a slash may also be part of a URL, or a credential in base64.
        if let Some(file) = path.file_name().filter(|_| value.starts_with(['$', '~'])) {
            let moved = format!("{DATA}/{}", file.display());
            self.notes.push(format!("{value} does not exist, so the spec has {moved} in its place"));
            return moved;
        }
        let converted = hide(&mut self.credentials);
        let note =
            format!("the path {value} is not mounted, so the server will not find it; its own files can go in {DATA}");
        self.notes.extend((converted == value).then_some(note));
        converted
    }
}
