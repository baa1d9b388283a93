//! The servers of a client's config, in the layouts that clients use. No error quotes the file, which holds credentials.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::related::{self, Related};
use crate::{
    error::{Error, Kind, OnPath, Result},
    files,
    host::Host,
    import::{credentials, reference},
    json, yaml,
};

/// Claude Code's own file also holds its history.
const MAX_BYTES: u64 = 32 << 20;
/// Most clients; VS Code's mcp.json and settings.json; Codex; Zed.
const PLACES: [&str; 5] = ["/mcpServers", "/servers", "/mcp/servers", "/mcp_servers", "/context_servers"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub command: Option<String>,
    args: Vec<Value>,
    env: Map<String, Value>,
    /// Codex passes these variables on by name.
    env_vars: Vec<String>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    pub url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: IndexMap<String, String>,
    env_http_headers: IndexMap<String, String>,
    bearer_token_env_var: Option<String>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

impl Entry {
    /// Gives no error, since serde's would quote the value.
    pub fn read(given: &Value) -> Option<Self> {
        let mut fields = given.as_object()?.clone();
        // Zed has also nested these.
        for (key, value) in json::fields(&given["command"]) {
            fields.insert(if key == "path" { "command" } else { key }.into(), value.clone());
        }
        fields.retain(|_, value| !value.is_null() && value != "");
        Self::deserialize(&Value::from(fields)).ok()
    }

    pub fn args(&self) -> Vec<String> {
        self.args.iter().map(json::as_text).collect()
    }

    pub fn env(&self) -> IndexMap<String, String> {
        let given = self.env.iter().filter(|(_, value)| !value.is_null());
        let mut env: IndexMap<_, _> = given.map(|(name, value)| (name.clone(), json::as_text(value))).collect();
        // `NAME: $NAME` is a reference however the name is spelled.
        let naming_itself = self.env.iter().filter(|(name, value)| **value == format!("${name}"));
        let passed_on = naming_itself.map(|(name, _)| name).chain(&self.env_vars);
        env.extend(passed_on.map(|name| (name.clone(), format!("${{{name}}}"))));
        env
    }

    pub fn headers(&self) -> IndexMap<String, String> {
        let named = self.env_http_headers.iter().map(|(header, name)| (header.clone(), format!("${{{name}}}")));
        let bearer =
            self.bearer_token_env_var.iter().map(|name| ("Authorization".into(), format!("Bearer ${{{name}}}")));
        self.headers.clone().into_iter().chain(named).chain(bearer).collect()
    }

    /// The secrets that stand for the variables which it takes from the client's environment.
    fn inherited(&self) -> Vec<String> {
        let env = self.env();
        let is_own = |name: &str| env.get(name).is_some_and(|value| reference::find(value).next().is_none());
        let settings = env.values().cloned().chain(self.args()).chain(self.headers().into_values());
        let mut names = Vec::new();
        for text in settings.chain(self.url.clone()).chain(self.command.clone()) {
            let found = reference::find(&text).filter(|found| found.default.is_none() && !is_own(found.name));
            names.extend(found.map(|found| credentials::secret_name(found.name)));
        }
        names
    }
}

/// A client's config, with the other files in which that client keeps its switches.
pub struct Config {
    /// By name.
    pub servers: Map<String, Value>,
    pub(super) settings: Vec<Settings>,
    /// The secrets that some server expects the user to set. No literal of another server may take such a name.
    pub(super) inherited: HashSet<String>,
}

/// A file, or the part of Claude Code's file that is about one folder.
pub(super) struct Settings {
    pub file: PathBuf,
    pub content: Value,
}

impl Config {
    /// `project` picks its own servers from Claude Code's file, which has them by folder.
    pub fn read(path: &Path, host: &Host, project: &Path) -> Result<Self> {
        let unreadable = |problem: &str| {
            let error = Kind::Usage.error(format!("{} cannot be imported: {problem}", path.display()));
            let hint = "name an MCP client's config, such as .mcp.json, mcp.json or config.toml";
            error.hint(hint).with("file", path.to_string_lossy())
        };
        if !path.is_file() {
            return Err(unreadable("there is no such file"));
        }
        let mut settings = Vec::from(read_settings(path, project, unreadable)?);
        if let Some(servers) = unwrapped_servers(&settings[0].content, path) {
            settings[0].content = json!({ "mcpServers": servers, "inputs": settings[0].content["inputs"] });
        }
        let lists = settings.iter().flat_map(|settings| lists_of_servers(&settings.content));
        let mut servers: Map<_, _> = lists.flatten().map(|(name, entry)| (name.clone(), entry.clone())).collect();
        servers.values_mut().for_each(|entry| drop_unused_defaults(entry, host));
        if servers.is_empty() {
            return Err(unreadable("it lists no server, at its top or under `mcpServers`, `servers` or `mcp_servers`"));
        }

        let Related { folder, files } = related::to(&host.working_dir.join(path), host, project);
        for file in files.iter().filter(|file| file.is_file()) {
            let unreadable = |problem: &str| {
                let message = format!("{} may disable servers, and cannot be read: {problem}", file.display());
                Kind::Usage.error(message).hint("correct it, and import again").with("file", file.to_string_lossy())
            };
            settings.extend(read_settings(file, &folder, unreadable)?);
        }
        let inherited = servers.values().filter_map(Entry::read).flat_map(|entry| entry.inherited()).collect();
        Ok(Self { servers, settings, inherited })
    }

    /// What VS Code offers as the value of `${input:id}`, unless that is a password.
    pub(super) fn default_of_input(&self, id: &str) -> Option<String> {
        let content = &self.settings.first()?.content;
        let mut inputs = json::items(&content["inputs"]).chain(json::items(&content["mcp"]["inputs"]));
        let input = inputs.find(|input| input["id"] == id && input["password"] != true)?;
        input["default"].as_str().map(Into::into)
    }
}

/// A client takes the default of `${NAME:-default}` only where the variable is not set.
fn drop_unused_defaults(value: &mut Value, host: &Host) {
    match value {
        Value::String(text) => {
            let is_set = |name: &str| host.var(name).is_some_and(|value| !value.is_empty());
            *text = reference::fill(text, |found| {
                (found.default.is_some() && is_set(found.name)).then(|| format!("${{{}}}", found.name))
            });
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_unused_defaults(item, host)),
        Value::Object(fields) => fields.values_mut().for_each(|field| drop_unused_defaults(field, host)),
        _ => {}
    }
}

/// The servers of a file that has no key around them, as in a plugin of Claude Code. It may also be one server's entry.
fn unwrapped_servers(content: &Value, path: &Path) -> Option<Map<String, Value>> {
    let is_wrapper = |list: &Value| list.is_object() && !is_entry(list);
    if PLACES.iter().filter_map(|place| content.pointer(place)).any(is_wrapper) {
        return None;
    }
    if is_entry(content) {
        let name = content["name"].as_str().or(path.file_stem()?.to_str())?;
        return Some(Map::from_iter([(name.into(), content.clone())]));
    }
    let mut servers = content.as_object()?.clone();
    servers.retain(|key, value| key != "$schema" && !(key == "inputs" && value.is_array()));
    // Other files have an object with a `url` too, such as `repository` in package.json.
    (servers.values().all(Value::is_object) && servers.values().any(is_entry)).then_some(servers)
}

fn is_entry(value: &Value) -> bool {
    let places = ["/command", "/command/path", "/url", "/httpUrl", "/serverUrl"];
    places.iter().any(|place| value.pointer(place).is_some_and(Value::is_string))
}

fn lists_of_servers(settings: &Value) -> impl Iterator<Item = &Map<String, Value>> {
    PLACES.iter().filter_map(|place| settings.pointer(place)?.as_object())
}

pub(super) fn entries_named<'s>(name: &'s str, settings: &'s Value) -> impl Iterator<Item = &'s Value> {
    lists_of_servers(settings).filter_map(move |servers| servers.get(name))
}

/// The whole file, and what it says of `folder`.
fn read_settings(path: &Path, folder: &Path, unreadable: impl Fn(&str) -> Error) -> Result<[Settings; 2]> {
    let content = files::read_within(path, &mut { MAX_BYTES }).on("read", path)?;
    let content = content.ok_or_else(|| unreadable(&format!("it is over {} MiB", MAX_BYTES >> 20)))?;
    let text = yaml::decode_text(&content).map_err(|_| unreadable("it is not UTF-8 or UTF-16 text"))?;
    let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    yaml::check_size(text.as_bytes(), is_toml).map_err(|problem| unreadable(&format!("it {problem}")))?;
    let whole = if is_toml { from_toml(&text) } else { from_json(&text) }.map_err(|problem| unreadable(&problem))?;
    let of_folder = whole["projects"][folder.to_string_lossy().as_ref()].clone();
    Ok([whole, of_folder].map(|content| Settings { file: path.into(), content }))
}

fn from_json(text: &str) -> Result<Value, String> {
    jsonc_parser::parse_to_serde_value(text, &Default::default())
        .map_err(|cause| format!("it is not JSON, on line {}", cause.line_display()))
}

fn from_toml(text: &str) -> Result<Value, String> {
    toml_edit::de::from_str(text).map_err(|cause| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("it is not TOML, on line {}", before.matches('\n').count() + 1)
    })
}
