//! A document as serde_yaml reads it, with each value's line and each scalar's text as it was written.

use indexmap::IndexMap;

use super::{
    fault::{Fault, MAX_DEPTH},
    read::{self, Raw},
    rewrite,
};

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    /// Kept as written, so that `1.10` is a number only where a number is wanted.
    Scalar {
        text: String,
        /// Whether it is unquoted and looks like a number, a boolean or null.
        typed: bool,
    },
    List(Vec<Node>),
    /// Each value with the line of its key.
    Map(Box<Entries>),
}

type Entries = IndexMap<String, (usize, Node)>;

impl Node {
    pub(super) fn null() -> Self {
        Self { line: 1, shape: Shape::Scalar { text: String::new(), typed: true } }
    }

    pub fn string(line: usize, text: &str) -> Self {
        Self { line, shape: Shape::Scalar { text: text.into(), typed: false } }
    }

    pub fn yes(line: usize) -> Self {
        Self { line, shape: Shape::Scalar { text: "true".into(), typed: true } }
    }

    pub fn map<const N: usize>(line: usize, entries: [(&str, Self); N]) -> Self {
        Self { line, shape: Shape::Map(Box::new(entries.map(|(key, value)| (key.into(), (line, value))).into())) }
    }

    /// Gives that of any scalar but null.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Scalar { text, typed: true } if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    /// The child under a key or an index, and the line where it is introduced.
    pub fn child(&self, step: &str) -> Option<(usize, &Self)> {
        match &self.shape {
            Shape::Scalar { .. } => None,
            Shape::List(items) => items.get(step.parse::<usize>().ok()?).map(|item| (item.line, item)),
            Shape::Map(entries) => entries.get(step).map(|(line, value)| (*line, value)),
        }
    }

    /// These three do nothing to a node that is no map.
    pub fn child_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.entries_mut()?.get_mut(key).map(|(_, value)| value)
    }

    pub fn insert(&mut self, key: &str, value: Self) {
        self.entries_mut().map(|entries| entries.insert(key.into(), (value.line, value)));
    }

    pub fn remove(&mut self, key: &str) {
        self.entries_mut().map(|entries| entries.shift_remove(key));
    }

    fn entries_mut(&mut self) -> Option<&mut Entries> {
        if let Shape::Map(entries) = &mut self.shape { Some(entries) } else { None }
    }
}

pub fn parse(text: &str) -> Result<Node, Fault> {
    let as_written = || only_document(read::documents(text)?);
    let rewritten = || only_document(read::documents(&rewrite::as_flow(text)?)?);
    match rewrite::is_needed(text) {
        Ok(true) => rewritten(),
        Ok(false) => as_written().or_else(|_| rewritten()),
        Err(refusal) => match serde_json::from_str::<serde_json::Value>(text) {
            // JSON is YAML, except for its surrogate escapes and some uses of tabs.
            Ok(json) => only_document(read::documents(&rewrite::as_flow(&format!("{json:#}"))?)?),
            Err(_) if nests_brackets_deeply(text) => Err(refusal),
            // serde_yaml is the more lenient about indentation. If it fails too, the parser that got further knows why.
            Err(_) => as_written().map_err(|fault| if fault.line > refusal.line { fault } else { refusal }),
        },
    }
}

/// serde_yaml's scanner spends time on every open bracket for every token.
fn nests_brackets_deeply(text: &str) -> bool {
    let mut depth = 0_usize;
    text.bytes().any(|byte| {
        depth = (depth + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into());
        depth > 4 * MAX_DEPTH
    })
}

fn only_document(documents: Vec<Raw>) -> Result<Node, Fault> {
    let mut root = Node::null();
    for document in documents {
        match resolve(document)? {
            node if root.is_null() => root = node,
            node if node.is_null() => {}
            node => {
                return Err(Fault::on_line(node.line, "a second document begins", "keep one document in each file"));
            }
        }
    }
    Ok(root)
}

fn resolve(raw: Raw) -> Result<Node, Fault> {
    let shape = match raw.kind {
        read::Kind::Scalar { text, typed } => Shape::Scalar { text, typed },
        read::Kind::List(items) => Shape::List(items.into_iter().map(resolve).collect::<Result<_, _>>()?),
        read::Kind::Map(pairs) => Shape::Map(Box::new(merge(entries(pairs)?)?)),
    };
    Ok(Node { line: raw.line, shape })
}

fn entries(pairs: Vec<(Raw, Raw)>) -> Result<Entries, Fault> {
    let mut entries = Entries::with_capacity(pairs.len());
    for (Raw { line, kind }, value) in pairs {
        let read::Kind::Scalar { text: key, .. } = kind else {
            return Err(Fault::on_line(line, "a key must be text", r#"put quotes around a placeholder: "{{name}}""#));
        };
        if let Some((first, _)) = entries.get(&key) {
            let hint = format!("keep either this one or the one on line {first}");
            return Err(Fault::on_line(line, format!("the key `{key}` is given twice"), hint));
        }
        entries.insert(key, (line, resolve(value)?));
    }
    Ok(entries)
}

/// Applies `<<`. A map's own keys win, then those of earlier merged maps.
fn merge(mut entries: Entries) -> Result<Entries, Fault> {
    let Some((line, merged)) = entries.shift_remove("<<") else { return Ok(entries) };
    for source in if let Shape::List(sources) = merged.shape { sources } else { vec![merged] } {
        let Shape::Map(source) = source.shape else {
            return Err(Fault::on_line(line, "`<<` takes a map or a list of maps", "give it an alias of a map"));
        };
        for (key, value) in *source {
            entries.entry(key).or_insert(value);
        }
    }
    Ok(entries)
}
