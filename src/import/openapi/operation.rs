//! The operations of a document, and those that the user chose.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    document::{Api, Resolved},
    notes::Notes,
    slug, summary,
};
use crate::{
    error::{Kind, Result},
    json::{fields, items},
    text,
};

const METHODS: [&str; 9] = ["get", "head", "post", "put", "patch", "delete", "options", "trace", "query"];

pub struct Operation<'a> {
    pub api: &'a Api,
    pub path: &'a str,
    /// In upper case.
    pub method: String,
    /// The path's own entry, whose parameters all its operations share.
    pub item: Resolved<'a>,
    pub node: Resolved<'a>,
    /// Its own, or else its path's.
    pub servers: &'a Value,
    /// Its own, or else the document's.
    pub security: &'a Value,
}

impl<'a> Operation<'a> {
    fn new(api: &'a Api, path: &'a str, method: &str, item: Resolved<'a>, node: &'a Value) -> Result<Self, String> {
        let node = api.resolve(node)?;
        let own_or = |key, other| api.follow(Some(node.get(key)).filter(|own| !own.is_null()).unwrap_or(other));
        let (servers, security) = (own_or("servers", item.get("servers"))?, own_or("security", &api.root["security"])?);
        Ok(Self { api, path, method: method.into(), item, node, servers, security })
    }

    pub fn all(api: &'a Api, notes: &mut Notes) -> Vec<Self> {
        let paths = api.at(&["paths"]).map_err(|reason| notes.add(format!("left out `paths`: {reason}")));
        let mut all = Vec::new();
        for (path, item) in paths.iter().flat_map(Resolved::entries).filter(|(path, _)| !path.starts_with("x-")) {
            let item = match api.resolve(item) {
                Ok(item) if path.starts_with('/') => item,
                other => {
                    let reason = other.err().unwrap_or("a path must begin with `/`".into());
                    notes.add(format!("left out {path}: {reason}"));
                    continue;
                }
            };
            let usual =
                METHODS.map(|method| (method, item.get(method))).into_iter().filter(|(_, node)| !node.is_null());
            let others = fields(item.get("additionalOperations"));
            for (method, node) in usual.chain(others.map(|(method, node)| (method.as_str(), node))) {
                let method = method.to_uppercase();
                match Self::new(api, path, &method, item.clone(), node) {
                    Ok(operation) => all.push(operation),
                    Err(reason) => notes.add(format!("left out {method} {path}: {reason}")),
                }
            }
            let is_known = |key: &str| {
                METHODS.contains(&key)
                    || key.starts_with("x-")
                    || matches!(key, "summary" | "description" | "servers" | "parameters" | "additionalOperations")
            };
            for (key, _) in item.entries().filter(|(key, _)| !is_known(key)) {
                notes.add(format!("left out `{key}` of {path}: OpenAPI has no such key"));
            }
        }
        all
    }

    /// Those that have one of the wanted tags or IDs. If none is wanted, all are chosen.
    pub fn choose(mut all: Vec<Self>, wanted_tags: &[String], wanted_ids: &[String]) -> Result<Vec<Self>> {
        let tags: IndexSet<_> = all.iter().flat_map(Self::tags).collect();
        let ids: Vec<_> = all.iter().map(Self::id).collect();
        let unknown = |kind: &str, name: &str, hint: String| {
            Kind::Usage.error(format!("the document has no {kind} `{name}`")).hint(text::head(&hint, 600))
        };
        if let Some(tag) = wanted_tags.iter().find(|tag| !tags.contains(tag.as_str())) {
            return Err(unknown("tag", tag, text::suggest(tag, tags)));
        }
        if let Some(id) = wanted_ids.iter().find(|id| !ids.contains(id)) {
            return Err(unknown("operation", id, text::suggest(id, ids.iter().map(String::as_str))));
        }
        if !wanted_tags.is_empty() || !wanted_ids.is_empty() {
            all.retain(|operation| {
                wanted_ids.contains(&operation.id())
                    || operation.tags().any(|tag| wanted_tags.iter().any(|wanted| wanted == tag))
            });
        }
        Ok(all)
    }

    pub fn id(&self) -> String {
        let from_route = || slug(&format!("{} {}", self.method.to_lowercase(), self.path.replace('{', " by ")), "_");
        self.node["operationId"].as_str().map_or_else(from_route, Into::into)
    }

    fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        items(self.node.get("tags")).filter_map(Value::as_str)
    }

    /// Some documents add a fragment, to tell apart operations that share a path.
    pub fn route(&self) -> &'a str {
        self.path.split('#').next().unwrap_or_default()
    }

    pub fn description(&self) -> String {
        let deprecated = (self.node["deprecated"] == true).then(|| "Deprecated".to_owned());
        let own = [&self.node["summary"], &self.node["description"]].into_iter().filter_map(summary);
        let mut sentences: IndexSet<_> = own.map(|sentence| sentence.trim_end_matches('.').to_owned()).collect();
        if sentences.is_empty() {
            sentences
                .insert(summary(&self.item["summary"]).unwrap_or_else(|| format!("{} {}", self.method, self.route())));
        }
        sentences.into_iter().chain(deprecated).collect::<Vec<_>>().join(". ")
    }

    /// The operation's own, then those of its path that it does not override.
    pub fn parameters(&self) -> Result<Vec<Resolved<'a>>, String> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let (own, shared) =
            (self.api.follow(self.node.get("parameters"))?, self.api.follow(self.item.get("parameters"))?);
        for parameter in items(own).chain(items(shared)) {
            let parameter = self.api.resolve(parameter)?;
            if seen.insert((parameter.get("name"), parameter.get("in"))) {
                found.push(parameter);
            }
        }
        Ok(found)
    }

    /// The headers of its successful replies, less those that the handler passes on anyway and those meant for a browser.
    pub fn reply_headers(&self) -> IndexSet<String> {
        let replies = self.api.resolve(self.node.get("responses")).into_iter().flat_map(|replies| replies.entries());
        let successes =
            replies.filter(|(status, _)| status.starts_with('2')).flat_map(|(_, reply)| self.api.resolve(reply));
        let names = successes.filter_map(|reply| reply.get("headers").as_object()).flat_map(|headers| headers.keys());
        let skipped = ["link", "location", "content-type", "content-length", "set-cookie", "cache-control", "pragma"];
        names
            .map(|name| name.to_lowercase())
            .filter(|name| !skipped.contains(&&**name) && !name.starts_with("access-control-"))
            .collect()
    }
}
