//! Changes one entry of a config, and leaves its comments, order and layout alone.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode},
};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

const NAME: &str = "smith";
const CODEX_KEY: &str = "mcp_servers";

pub fn json(config: &str, key: &str, entry: Option<&Value>) -> Result<String, String> {
    edit_json(config, |root| {
        let Some(entry) = entry else {
            root.object_value()
                .and_then(|top| top.object_value(key)?.get(NAME))
                .into_iter()
                .for_each(|old| old.remove());
            return Ok(());
        };
        let servers = object_at(root, key)?;
        match servers.get(NAME) {
            Some(old) => old.set_value(to_cst(entry)),
            None => drop(servers.append(NAME, to_cst(entry))),
        }
        Ok(())
    })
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

pub fn toml(config: &str, entry: Option<&Value>) -> Result<String, String> {
    let mut document: DocumentMut = config.parse().map_err(|cause: toml_edit::TomlError| cause.message().to_owned())?;
    let Some(entry) = entry else {
        let removed =
            document.get_mut(CODEX_KEY).and_then(Item::as_table_like_mut).and_then(|servers| servers.remove(NAME));
        return Ok(if removed.is_some() { with_line_ends_of(config, &document) } else { config.into() });
    };
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = document
        .entry(CODEX_KEY)
        .or_insert(unwritten.into())
        .as_table_like_mut()
        .ok_or(format!("`{CODEX_KEY}` is not a table"))?;
    let fields = entry.as_object().into_iter().flatten();
    servers.insert(NAME, fields.map(|(key, value)| (key, to_toml(value))).collect::<Table>().into());
    Ok(with_line_ends_of(config, &document))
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
