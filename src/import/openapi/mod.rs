//! OpenAPI 3.x or Swagger 2.0 to a spec with an `http` tool and a test for each operation.
//! Whatever is not imported as the document means it is named in a note.

mod auth;
mod binary;
mod constraints;
mod document;
mod field;
mod inputs;
mod media;
mod notes;
mod operation;
mod pattern;
mod request;
mod schema;
mod servers;
mod style;

use std::{collections::HashSet, path::Path};

pub use auth::Scheme;
use auth::{SecretNames, SecretUse};
use document::Api;
use indexmap::IndexMap;
use notes::Notes;
use operation::Operation;
use request::Request;
use serde_json::{Map, Value, json};
use servers::Servers;

use super::{Imported, slug, spec_name, summary};
use crate::{
    error::{Kind, Result},
    spec::{MAX_NAME_LENGTH, MAX_SPEC_BYTES, MAX_SPEC_VALUES},
    text, yaml,
};

/// About as many as a spec within its own limit can hold.
const MAX_OPERATIONS: usize = 25_000;
/// How many levels of a schema are written out: the first of these with which the spec stays within its limit.
const DEPTHS: [usize; 3] = [8, 3, 1];
const NARROW_IT: &str = "choose fewer operations with --tag or --operation";

#[derive(Default)]
pub struct Options {
    pub name: Option<String>,
    pub base_url: Option<String>,
    /// With neither tags nor operations, all are imported.
    pub tags: Vec<String>,
    pub operations: Vec<String>,
    /// Credentials that the document omits.
    pub auth: Vec<Scheme>,
    /// Folders that files may be uploaded from.
    pub mounts: Vec<Value>,
}

/// The spec, as it grows by one operation at a time.
struct Importer<'a> {
    name: String,
    options: &'a Options,
    max_depth: usize,
    servers: Servers,
    tools: Vec<Value>,
    tests: Vec<Value>,
    /// With `-` as `_`, since clients cannot tell those apart.
    tool_names: HashSet<String>,
    secrets: IndexMap<String, SecretUse>,
    secret_names: SecretNames,
    notes: Notes,
}

pub fn import(path: &Path, options: &Options) -> Result<Imported> {
    let api = Api::read(path)?;
    let mut notes = Notes::default();
    let nothing = |notes: Notes| {
        let error = Kind::Usage.error(format!("{} has no operation that can be imported", path.display()));
        error.hint("check its `paths`").with("log", notes.into_lines().join("\n"))
    };
    let operations = Operation::choose(Operation::all(&api, &mut notes), &options.tags, &options.operations)?;
    let Some(first) = operations.first() else { return Err(nothing(notes)) };
    if operations.len() > MAX_OPERATIONS {
        let message = format!("{} operations are over the limit of {MAX_OPERATIONS} for one tool", operations.len());
        return Err(Kind::Usage.error(message).hint(NARROW_IT));
    }
    for key in ["webhooks", "x-webhooks", "x-ms-paths"].into_iter().filter(|key| api.root.get(key).is_some()) {
        notes.add(format!("left out `{key}`: only the operations in `paths` become tools"));
    }

    let title = api.root["info"]["title"].as_str().unwrap_or("api");
    let name = options.name.clone().unwrap_or_else(|| spec_name(title));
    let servers = Servers::new(first, options.base_url.as_deref(), &mut notes)?;
    let attempt = |max_depth| {
        let (name, servers, notes) = (name.clone(), servers.clone(), notes.clone());
        let secret_names = SecretNames::new(&name);
        let (tools, tests, tool_names, secrets) = Default::default();
        Importer { name, options, max_depth, servers, tools, tests, tool_names, secrets, secret_names, notes }
            .add_all(&operations)
    };
    let importer = DEPTHS.into_iter().find_map(attempt).ok_or_else(|| {
        let limits = format!("{} MiB or {} million values", MAX_SPEC_BYTES >> 20, MAX_SPEC_VALUES / 1_000_000);
        Kind::Usage.error(format!("the spec would be over its limit of {limits}")).hint(NARROW_IT)
    })?;
    if importer.tools.is_empty() {
        return Err(nothing(importer.notes));
    }
    let description = summary(&api.root["info"]["description"]).unwrap_or_else(|| format!("Calls the {title} API"));
    let (spec, notes) = importer.finish(&description, title);
    // The document takes more memory than all that follows.
    drop(operations);
    drop(api);
    Imported::new(spec, notes, NARROW_IT)
}

impl Importer<'_> {
    /// `None` as soon as the spec grows too large.
    fn add_all(mut self, operations: &[Operation]) -> Option<Self> {
        let (mut bytes, mut values) = (0, 0);
        for operation in operations {
            if let Err(reason) = self.add(operation) {
                self.notes.add(format!("left out {} {}: {reason}", operation.method, operation.path));
                continue;
            }
            let (tool, test) = self.tools.last().zip(self.tests.last())?;
            bytes += tool.to_string().len() + test.to_string().len();
            // A field counts for about twice the values that it is written with.
            values += [tool, &tool["inputs"], test].map(yaml::values_in).iter().sum::<usize>();
            // In the end each test gets an `env`, with every server and secret.
            let in_envs = self.tests.len() * (4 + 2 * (self.servers.count() + self.secrets.len()));
            // As YAML, with its indentation, a spec is about half as large again.
            if bytes > MAX_SPEC_BYTES * 3 / 5 || values + in_envs > MAX_SPEC_VALUES {
                return None;
            }
        }
        Some(self)
    }

    /// The error says why the operation cannot be a tool.
    fn add(&mut self, operation: &Operation) -> Result<(), String> {
        let (parameters, mut notes, mut of_request) = (operation.parameters()?, Vec::new(), Vec::new());
        let credentials =
            auth::credentials(operation, &parameters, &mut self.secret_names, &self.options.auth, &mut notes);
        let request = Request::new(operation, &parameters, &credentials, self.max_depth, &mut of_request)?;
        let server = self.servers.variable_for(operation, &mut notes)?;
        let name = self.tool_name(operation);
        let (tool, test) = request.into_tool(&name, &server);

        for credential in credentials {
            let used = self.secrets.entry(credential.secret.clone()).or_default();
            used.add(&credential, &tool["handler"]["http"], &server);
        }
        self.tools.push(tool);
        self.tests.push(test);
        notes.into_iter().chain(of_request).for_each(|note| self.notes.add_for(&name, note));
        Ok(())
    }

    /// A valid name that no other tool has. A long one is cut, and ends in a digest that stays the same at the next import.
    fn tool_name(&mut self, operation: &Operation) -> String {
        let id = operation.id();
        let name = if text::consists_of(&id, "_-") { id.clone() } else { slug(&id, "_") };
        if !name.is_empty() && name.len() <= MAX_NAME_LENGTH && self.tool_names.insert(name.replace('-', "_")) {
            return name;
        }
        let digest = text::digest([&operation.method.to_lowercase(), operation.path]);
        let name = format!("{}_{}", &name[..name.len().min(MAX_NAME_LENGTH - 7)], &digest[..6]);
        self.tool_names.insert(name.replace('-', "_"));
        name
    }

    fn finish(self, description: &str, title: &str) -> (Value, Vec<String>) {
        let Self { name, options, servers, tools, mut tests, secrets, mut notes, .. } = self;
        let (env, network) = servers.into_settings(&mut notes);
        let mocked = env.keys().map(|variable| (variable.clone(), json!("{{mock}}")));
        let test_env: Map<_, _> =
            mocked.chain(secrets.keys().map(|secret| (secret.clone(), json!(auth::TEST_VALUE)))).collect();
        tests.iter_mut().for_each(|test| test["env"] = test_env.clone().into());

        if secrets.is_empty() {
            notes.add("no credential is sent; if the API needs one, import again with --auth");
        }
        for (secret, used) in &secrets {
            notes.add(format!("store its credentials with `smith secret set {secret}`"));
            if used.is_in_body {
                notes.add(format!("{secret} is not bound to the API's hosts, since a form must hold its value"));
            }
        }
        let secrets: Vec<_> = secrets.iter().map(|(name, used)| used.declare(name, tools.len())).collect();

        // `json!` would copy the tools and the tests.
        let mut spec = json!({
            "name": name,
            "description": description,
            "env": env,
            "permissions": { "network": network, "mounts": options.mounts, "secrets": secrets },
            "tools": null,
            "tests": null,
            "tags": ["api", spec_name(title)],
        });
        (spec["tools"], spec["tests"]) = (tools.into(), tests.into());
        (spec, notes.into_lines())
    }
}
