//! Turns a server's arguments and variables into those of a spec.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::paths::Mounts;
use crate::{
    error::Result,
    host::Host,
    import::{Imported, asks, credentials::Credentials, harmless},
    json::fields,
    spec::{is_variable_name, placeholder},
    text,
};

const DATA: &str = "{{env.SMITH_DATA}}";
/// These describe the machine that the client runs on. A container has its own.
const MACHINES_VARIABLES: [&str; 4] = ["HOME", "NODE_PATH", "PATH", "PYTHONPATH"];

pub struct Settings<'a> {
    pub credentials: Credentials<'a>,
    pub notes: Vec<String>,
    mounts: Mounts<'a>,
}

impl<'a> Settings<'a> {
    pub fn new(credentials: Credentials<'a>, host: &'a Host, project: &'a Path) -> Self {
        Self { credentials, notes: Vec::new(), mounts: Mounts::new(host, project) }
    }

    /// Adds the server's arguments and variables to `spec`, with the permissions that they need.
    pub fn add_to(&mut self, spec: &mut Value, args: &[String], env: IndexMap<String, String>) {
        let args = self.args(args);
        let env = self.env(env);
        let mounts = self.mounts.to_json();
        let read_only = "its paths are mounted read-only: set `write: true` where it must write";
        self.notes.extend((!mounts.is_empty()).then(|| read_only.into()));
        self.notes.push("it has no network: list the hosts that it needs in `permissions.network`".into());
        let secrets: Vec<_> = self.credentials.secrets.keys().collect();
        self.notes.extend(secrets.iter().map(|name| asks::unbound_note(name)));
        self.notes.extend(self.credentials.notes());
        spec["handler"]["server"]["args"] = json!(args);
        spec["env"] = fields(&spec["env"])
            .map(|(name, value)| (name.clone(), value.clone()))
            .chain(env.into_iter().map(|(name, value)| (name, value.into())))
            .collect();
        spec["permissions"] = json!({ "mounts": mounts, "secrets": secrets });
    }

    pub fn into_imported(self, spec: Value) -> Result<Imported> {
        Ok(Imported { secrets: self.credentials.secrets, ..Imported::new(spec, self.notes, "write its spec by hand")? })
    }

    fn args(&mut self, given: &[String]) -> Vec<String> {
        let before = [""].into_iter().chain(given.iter().map(String::as_str));
        let convert = |(word, before): (&String, &str)| match word.split_once('=') {
            Some((option, value)) if harmless::is_option(option) => {
                format!("{option}={}", self.argument(option, value))
            }
            _ if harmless::is_option(word) => word.clone(),
            _ => self.argument(if harmless::is_option(before) { before } else { "argument" }, word),
        };
        given.iter().zip(before).map(convert).collect()
    }

    fn argument(&mut self, option: &str, value: &str) -> String {
        let option = option.trim_start_matches('-');
        self.convert(value, |credentials, value| credentials.of_setting(option, value))
    }

    fn env(&mut self, given: IndexMap<String, String>) -> IndexMap<String, String> {
        let mut env = IndexMap::new();
        for (name, value) in given {
            if !text::consists_of(&name, "_-.") {
                self.notes.push("a key of its `env` is not the name of a variable, and is left out".into());
            } else if MACHINES_VARIABLES.contains(&name.as_str()) || !is_variable_name(&name) {
                self.notes.push(format!("its variable {name} is left out"));
            } else {
                let converted = self.convert(&value, |credentials, value| credentials.of_variable(&name, value));
                env.insert(name, converted);
            }
        }
        // A secret is a variable already.
        for (name, value) in &self.credentials.secrets {
            let has_more = env.shift_remove(name).is_some_and(|converted| converted != placeholder::of_variable(name));
            if has_more && value.is_none() {
                self.notes
                    .push(format!("the secret {name} must hold all of that variable's value, and not only a part"));
            }
        }
        env
    }

    /// A setting's value as a spec writes it. `hide` puts secrets in the place of what is not harmless.
    fn convert(&mut self, value: &str, hide: impl FnOnce(&mut Credentials, &str) -> String) -> String {
        let value = &*self.credentials.resolve(value);
        if let Some(target) = self.mounts.target_of(value) {
            return target;
        }
        let Some(path) = self.mounts.locate(value) else { return hide(&mut self.credentials, value) };
        let file = path.file_name().and_then(|file| file.to_str()).filter(|file| harmless::is_spelled_as_path(file));
        // A path that begins with a slash may also be part of a URL, or a credential in base64.
        if let Some(file) = file.filter(|_| value.starts_with(['$', '~'])) {
            let moved = format!("{DATA}/{file}");
            self.notes.push(format!("its path to {file} does not exist, so the spec has {moved} in its place"));
            return moved;
        }
        let converted = hide(&mut self.credentials, value);
        let note =
            format!("the path {value} is not mounted, so the server will not find it; its own files can go in {DATA}");
        self.notes.extend((converted == value).then_some(note));
        converted
    }
}
