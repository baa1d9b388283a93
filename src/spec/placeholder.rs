//! Finds `{{name}}` in text. The worker, which fills them at each call, has the same grammar.

use std::{borrow::Cow, ops::Range};

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use crate::text;

fn find(template: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    (0..template.len()).filter_map(|start| {
        let rest = template.get(start..)?.strip_prefix("{{")?;
        let inside = &rest[..rest.find(['{', '}'])?];
        let name = inside.trim();
        let well_formed = rest[inside.len()..].starts_with("}}") && !name.is_empty() && text::consists_of(name, "_.-");
        // The second brace of `\{{` begins no placeholder either.
        let is_escaped = template[..start].ends_with('\\') || template[..start].ends_with("\\{");
        (well_formed && !is_escaped).then(|| (start..start + inside.len() + 4, name))
    })
}

pub fn names(template: &str) -> impl Iterator<Item = &str> {
    find(template).map(|(_, name)| name)
}

pub fn inputs(template: &str) -> impl Iterator<Item = &str> {
    names(template).filter(|name| !name.starts_with("env."))
}

/// The parts of a URL's template. One that is the value of a query parameter comes with that parameter's name.
pub fn url_parts(template: &str) -> impl Iterator<Item = (Option<Cow<'_, str>>, &str)> {
    let (path, query) = template.split_once('?').unwrap_or((template, ""));
    let parameters = query.split('&').flat_map(|pair| {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        [(None, key), (Some(percent_decode_str(key).decode_utf8_lossy()), value)]
    });
    [(None, path)].into_iter().chain(parameters)
}

/// Replaces the placeholders that `value_of` knows, and leaves the others.
pub fn fill<'v>(template: &str, value_of: impl Fn(&str) -> Option<&'v str>) -> String {
    let (mut filled, mut position) = (String::new(), 0);
    for (range, value) in find(template).filter_map(|(range, name)| Some((range, value_of(name)?))) {
        filled.extend([&template[position..range.start], value]);
        position = range.end;
    }
    filled + &template[position..]
}

/// Replaces each `{{env.NAME}}` that `env` has.
pub fn fill_variables(template: &str, env: &IndexMap<String, String>) -> String {
    fill(template, |name| env.get(name.strip_prefix("env.")?).map(String::as_str))
}

/// The placeholder for an environment variable or a secret.
pub fn of_variable(name: &str) -> String {
    format!("{{{{env.{name}}}}}")
}

/// `text` as a part of a template, where it must not become a placeholder.
pub fn literal(text: &str) -> String {
    text.replace("{{", r"\{{")
}
