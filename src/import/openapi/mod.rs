//! OpenAPI 3.x or Swagger 2.0 to a spec with an `http` tool and a test for each operation.

mod auth;
mod operation;
mod pattern;
mod schema;

use std::{collections::HashSet, io::Read, path::Path};

use operation::Operation;
use serde_json::{Map, Value, json};
use url::Url;

use super::{Imported, slug, spec_name, summary};
use crate::{
    error::{Kind, OnPath, Result},
    spec::MAX_NAME_LENGTH,
    text,
    yaml::Document,
};

/// The largest public API descriptions are about a third of this.
const MAX_DOCUMENT_BYTES: u64 = 32 << 20;
/// Far more tools than a model can choose among, and few enough that the spec stays within its own limit.
const MAX_OPERATIONS: usize = 500;
const METHODS: [&str; 7] = ["get", "head", "post", "put", "patch", "delete", "options"];
const NARROW_IT: &str = "choose fewer operations with --tag or --operation";

#[derive(Default)]
pub struct Options {
    pub name: Option<String>,
    pub base_url: Option<String>,
    /// With neither tags nor operations, all are imported.
    pub tags: Vec<String>,
    pub operations: Vec<String>,
}

/// The document, for following its references.
#[derive(Clone, Copy)]
struct Api<'a>(&'a Value);

impl<'a> Api<'a> {
    /// `None` for a reference to another file, to nothing, or around in a circle.
    fn follow(self, mut node: &'a Value) -> Option<&'a Value> {
        for _ in 0..16 {
            let Some(reference) = node["$ref"].as_str() else { return Some(node) };
            node = self
                .0
                .pointer(&reference.strip_prefix('#')?.replace("%7B", "{").replace("%7D", "}").replace("%20", " "))?;
        }
        None
    }
}

pub fn import(path: &Path, options: &Options) -> Result<Imported> {
    let document = read(path)?;
    let api = Api(&document);
    let title = document["info"]["title"].as_str().unwrap_or("api");
    let name = options.name.clone().unwrap_or_else(|| spec_name(title));
    let mut notes = Vec::new();
    let (base_url, host) = base_url(&document, options, &mut notes)?;

    let (mut tools, mut tests, mut secrets, mut taken) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
    for operation in choose(api, options)? {
        let credentials = auth::credentials(&operation, &name);
        match operation.to_tool(&tool_name(&operation, &mut taken), &credentials) {
            Ok((tool, test)) => {
                tools.push(tool);
                tests.push(test);
                secrets.push(credentials.into_iter().map(|credential| credential.secret).collect::<Vec<_>>());
            }
            Err(reason) => {
                notes.push(format!("left out {} {}: {reason}", operation.method.to_uppercase(), operation.path))
            }
        }
    }
    if tools.is_empty() {
        return Err(Kind::Usage
            .error(format!("{} has no operation that can be imported", path.display()))
            .hint("check its `paths`")
            .with("log", notes.join("\n")));
    }

    let all_secrets: indexmap::IndexSet<_> = secrets.iter().flatten().collect();
    let test_secrets = all_secrets.iter().map(|&secret| (secret.clone(), json!(auth::TEST_VALUE)));
    let test_env: Map<_, _> = [("API".to_owned(), json!("{{mock}}"))].into_iter().chain(test_secrets).collect();
    tests.iter_mut().for_each(|test| test["env"] = test_env.clone().into());
    notes.extend(all_secrets.iter().map(|secret| format!("store its credentials with `smith secret set {secret}`")));
    // A secret that only some operations send must not hold up the others.
    let declare = |&secret: &&String| {
        if secrets.iter().all(|used| used.contains(secret)) {
            json!(secret)
        } else {
            json!({ "name": secret, "optional": true })
        }
    };

    let spec = json!({
        "name": name,
        "description": summary(&document["info"]["description"]).unwrap_or_else(|| format!("Calls the {title} API")),
        "env": { "API": base_url },
        "permissions": { "network": [host], "secrets": all_secrets.iter().map(declare).collect::<Vec<_>>() },
        "tools": tools,
        "tests": tests,
        "tags": ["api", spec_name(title)],
    });
    Imported::new(&spec, notes, NARROW_IT)
}

fn read(path: &Path) -> Result<Value> {
    let (label, mut content) = (path.display().to_string(), Vec::new());
    let unreadable = |error: crate::error::Error| crate::error::Error { kind: Kind::Usage, ..error };
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut content))
        .on("read", path)
        .map_err(unreadable)?;
    if content.len() as u64 > MAX_DOCUMENT_BYTES {
        let error = Kind::Usage
            .error(format!("{label} is over the limit of {} MiB for an API description", MAX_DOCUMENT_BYTES >> 20));
        return Err(error.hint("cut it down to the paths that you need"));
    }
    let document: Value = serde_json::from_slice(&content).or_else(|_| Document::parse(&label, &content)?.decode())?;
    let version = document
        .get("openapi")
        .or(document.get("swagger"))
        .map(|version| version.as_str().map_or(version.to_string(), Into::into));
    match version {
        Some(version) if version.starts_with(['2', '3']) => Ok(document),
        Some(version) => Err(Kind::Usage
            .error(format!("{label} has version {version}"))
            .hint("smith reads OpenAPI 3 and Swagger 2.0")),
        None => Err(Kind::Usage
            .error(format!("{label} is not an API description"))
            .hint("it needs an `openapi` or `swagger` key at the top")),
    }
}

/// The URL that requests start with, and the network permission for it.
fn base_url(document: &Value, options: &Options, notes: &mut Vec<String>) -> Result<(String, String)> {
    let server = &document["servers"][0];
    let fill = |url: &str| {
        let variables = server["variables"].as_object().into_iter().flatten();
        variables.fold(url.to_owned(), |url, (name, variable)| {
            url.replace(&format!("{{{name}}}"), &operation::as_text(&variable["default"]))
        })
    };
    let swagger = document["host"].as_str().map(|host| {
        let is_secure =
            document["schemes"].as_array().is_none_or(|schemes| schemes.iter().any(|scheme| scheme == "https"));
        format!(
            "http{}://{host}{}",
            if is_secure { "s" } else { "" },
            document["basePath"].as_str().unwrap_or_default()
        )
    });
    let parse = |url: &str| {
        Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.query().is_none())
    };
    let stated = server["url"].as_str().map(fill).or(swagger).unwrap_or_default();
    let mut url = match &options.base_url {
        Some(url) => parse(url),
        None => parse(&stated).or_else(|| {
            notes.push("the document names no server: set `env.API` and `permissions.network` in the spec, or import again with --base-url".into());
            parse(&format!("https://api.invalid/{}", stated.trim_start_matches('/'))).or(parse("https://api.invalid"))
        }),
    }
    .ok_or_else(|| Kind::Usage.error("--base-url is not a plain http or https URL").hint("write such as https://api.example.com/v1, with no password or query"))?;

    let mut host = url.host_str().unwrap_or_default().to_owned();
    // A tool reaches hosts by name, so an address gets one.
    if !matches!(url.host(), Some(url::Host::Domain(_)))
        && !host.starts_with("127.")
        && url.set_host(Some("api")).is_ok()
    {
        host = format!("api={host}");
    }
    host.extend(url.port().map(|port| format!(":{port}")));
    Ok((url.as_str().trim_end_matches('/').into(), host))
}

fn choose<'a>(api: Api<'a>, options: &Options) -> Result<Vec<Operation<'a>>> {
    let paths = api.0["paths"].as_object().into_iter().flatten().filter(|(path, _)| path.starts_with('/'));
    let items = paths.filter_map(|(path, item)| Some((path, api.follow(item)?)));
    let mut all: Vec<_> = items
        .flat_map(|(path, item)| {
            METHODS
                .into_iter()
                .filter_map(move |method| Some(Operation { api, path, method, item, node: item.get(method)? }))
        })
        .collect();

    let tags: indexmap::IndexSet<_> = all.iter().flat_map(Operation::tags).collect();
    let ids: Vec<_> = all.iter().map(Operation::id).collect();
    let unknown = |kind: &str, name: &str, hint: String| {
        Kind::Usage.error(format!("the document has no {kind} `{name}`")).hint(text::head(&hint, 600))
    };
    if let Some(tag) = options.tags.iter().find(|tag| !tags.contains(tag.as_str())) {
        return Err(unknown("tag", tag, text::suggest(tag, tags)));
    }
    if let Some(id) = options.operations.iter().find(|id| !ids.contains(id)) {
        return Err(unknown("operation", id, text::suggest(id, ids.iter().map(String::as_str))));
    }
    if !options.tags.is_empty() || !options.operations.is_empty() {
        all.retain(|operation| {
            options.operations.contains(&operation.id())
                || operation.tags().any(|tag| options.tags.iter().any(|wanted| wanted == tag))
        });
    }
    if all.len() > MAX_OPERATIONS {
        return Err(Kind::Usage
            .error(format!("{} operations are over the limit of {MAX_OPERATIONS} for one tool", all.len()))
            .hint(NARROW_IT));
    }
    Ok(all)
}

/// A valid name that no other tool has. A long one is cut, and ends in a digest that stays the same at the next import.
fn tool_name(operation: &Operation, taken: &mut HashSet<String>) -> String {
    let id = operation.id();
    let name = if text::consists_of(&id, "_-") { id.clone() } else { slug(&id, "_") };
    if !name.is_empty() && name.len() <= MAX_NAME_LENGTH && taken.insert(name.replace('-', "_")) {
        return name;
    }
    let digest = text::digest([operation.method, operation.path]);
    let name = format!("{}_{}", &name[..name.len().min(MAX_NAME_LENGTH - 7)], &digest[..6]);
    taken.insert(name.replace('-', "_"));
    name
}
