//! Changes one entry of a config, and leaves its comments, order and layout alone.
//!
//! The user's own keys in the entry stay, and so do their own variables. Those of `last_env`, which smith wrote before, go unless
//! the user has changed them. An entry without a `command` is for a URL, and none of its keys would fit.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode},
};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::json::fields;

const NAME: &str = "smith";
const CODEX_KEY: &str = "mcp_servers";

/// The `args` of smith's entry in a JSON config, whose servers are under `key`.
pub fn json_args(config: &str, key: &str) -> Option<Vec<String>> {
    let root = CstRootNode::parse(config.trim_start_matches('\u{feff}'), &ParseOptions::default()).ok()?;
    let args = root.object_value()?.object_value(key)?.object_value(NAME)?.array_value("args")?;
    // Someone may have written a number without quotes.
    let word = |item: &CstNode| {
        item.as_string_lit().and_then(|text| text.decoded_value().ok()).unwrap_or_else(|| item.to_string())
    };
    Some(args.elements().iter().map(word).collect())
}

pub fn toml_args(config: &str) -> Option<Vec<String>> {
    let document: DocumentMut = config.parse().ok()?;
    let args = document.get(CODEX_KEY)?.get(NAME)?.get("args")?.as_array()?;
    Some(args.iter().map(|item| item.as_str().map_or_else(|| item.to_string().trim().into(), String::from)).collect())
}

pub fn json(config: &str, key: &str, entry: Option<&Value>, last_env: &Value) -> Result<String, String> {
    edit_json(config, |root| {
        let Some(entry) = entry else {
            let old = root.object_value().and_then(|top| top.object_value(key)?.get(NAME));
            old.into_iter().for_each(|old| old.remove());
            return Ok(());
        };
        let servers = object_at(root, key)?;
        let Some(old) = servers.object_value(NAME).filter(|old| old.get("command").is_some()) else {
            set_json(&servers, NAME, entry);
            return Ok(());
        };
        for (name, value) in stale(last_env, entry) {
            let found = old.object_value("env").and_then(|env| env.get(name));
            if let Some(unchanged) = found.filter(|found| found.value().is_some_and(|found| is_text(&found, value))) {
                unchanged.remove();
            }
        }
        for (key, value) in fields(entry) {
            match old.object_value(key).filter(|_| value.is_object()) {
                Some(env) => fields(value).for_each(|(name, value)| set_json(&env, name, value)),
                None => set_json(&old, key, value),
            }
        }
        Ok(())
    })
}

fn set_json(object: &CstObject, key: &str, value: &Value) {
    match object.get(key) {
        Some(old) => old.set_value(to_cst(value)),
        None => drop(object.append(key, to_cst(value))),
    }
}

/// The variables that smith wrote before and does not write now.
fn stale<'a>(last_env: &'a Value, entry: &Value) -> impl Iterator<Item = (&'a String, &'a str)> {
    let gone = fields(last_env).filter(|(name, _)| entry["env"].get(name).is_none());
    gone.filter_map(|(name, value)| Some((name, value.as_str()?)))
}

/// Adds each rule to its list in `permissions`, unless it is there.
pub fn with_rules(settings: &str, rules: &[(&str, String)]) -> Result<String, String> {
    edit_json(settings, |root| {
        let permissions = object_at(root, "permissions")?;
        for (key, rule) in rules {
            let list = permissions.array_value_or_create(key).ok_or(format!("`permissions.{key}` is not a list"))?;
            if !list.elements().iter().any(|item| is_text(item, rule)) {
                list.ensure_multiline();
                list.append(rule.as_str().into());
            }
        }
        Ok(())
    })
}

pub fn without_rules(settings: &str, rules: &[(&str, String)]) -> Result<String, String> {
    edit_json(settings, |root| {
        for (key, rule) in rules {
            let list = root.object_value().and_then(|top| top.object_value("permissions")?.array_value(key));
            list.iter().flat_map(CstArray::elements).filter(|item| is_text(item, rule)).for_each(CstNode::remove);
        }
        Ok(())
    })
}

fn edit_json(config: &str, change: impl FnOnce(&CstRootNode) -> Result<(), String>) -> Result<String, String> {
    let (mark, text) = config.split_at(if config.starts_with('\u{feff}') { 3 } else { 0 });
    let strict = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &strict).map_err(|cause| cause.to_string())?;
    change(&root).map(|()| format!("{mark}{root}"))
}

fn object_at(root: &CstRootNode, key: &str) -> Result<CstObject, String> {
    let found = root.object_value_or_create().and_then(|top| top.object_value_or_create(key));
    found.ok_or(format!("`{key}` is not an object in an object"))
}

fn is_text(item: &CstNode, text: &str) -> bool {
    item.as_string_lit().is_some_and(|literal| literal.decoded_value().is_ok_and(|value| value == text))
}

fn to_cst(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), to_cst(value))).collect())
        }
        text => CstInputValue::String(text.as_str().unwrap_or_default().into()),
    }
}

pub fn toml(config: &str, entry: Option<&Value>, last_env: &Value) -> Result<String, String> {
    let mut document: DocumentMut = config.parse().map_err(|cause: toml_edit::TomlError| cause.message().to_owned())?;
    let Some(entry) = entry else {
        let removed =
            document.get_mut(CODEX_KEY).and_then(Item::as_table_like_mut).and_then(|servers| servers.remove(NAME));
        return Ok(if removed.is_some() { with_line_ends_of(config, &document) } else { config.into() });
    };
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = document.entry(CODEX_KEY).or_insert(unwritten.into());
    let servers = servers.as_table_like_mut().ok_or(format!("`{CODEX_KEY}` is not a table"))?;
    let new: Table = fields(entry).map(|(key, value)| (key, to_toml(value))).collect();
    match servers.get_mut(NAME).and_then(Item::as_table_like_mut).filter(|old| old.contains_key("command")) {
        Some(old) => update_toml(old, entry, last_env),
        None => drop(servers.insert(NAME, new.into())),
    }
    Ok(with_line_ends_of(config, &document))
}

fn update_toml(old: &mut dyn TableLike, entry: &Value, last_env: &Value) {
    if let Some(env) = old.get_mut("env").and_then(Item::as_table_like_mut) {
        for (name, value) in stale(last_env, entry) {
            if env.get(name).and_then(Item::as_str) == Some(value) {
                env.remove(name);
            }
        }
    }
    for (key, value) in fields(entry) {
        match (old.get_mut(key), value) {
            (Some(Item::Value(toml_edit::Value::Array(names))), Value::Array(more)) if key == "env_vars" => {
                let is_new = |name: &&Value| names.iter().all(|listed| listed.as_str() != name.as_str());
                let new: Vec<_> = more.iter().filter(is_new).collect();
                new.into_iter().for_each(|name| names.push(to_toml(name)));
            }
            (found, _) => match found.and_then(Item::as_table_like_mut).filter(|_| value.is_object()) {
                Some(env) => fields(value).for_each(|(name, value)| set_toml(env, name, value)),
                None => set_toml(old, key, value),
            },
        }
    }
}

/// Keeps the comments around a key that is there.
fn set_toml(table: &mut dyn TableLike, key: &str, value: &Value) {
    let mut new = to_toml(value);
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(key, new.into())),
    }
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, to_toml(value))).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

/// toml_edit writes `\n` whatever it read.
fn with_line_ends_of(config: &str, document: &DocumentMut) -> String {
    let text = document.to_string();
    if config.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
}
