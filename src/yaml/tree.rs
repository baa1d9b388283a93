//! Parser events to a tree, with aliases and merge keys resolved within fixed bounds.

use std::collections::HashMap;

use indexmap::IndexMap;
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, StrInput};

use super::Fault;

/// Deeper than any real schema, and shallow enough for every recursive walk over the result.
const MAX_DEPTH: usize = 64;
/// What anchors and aliases may copy in all, in bytes. It defuses a file whose aliases multiply.
const MAX_COPIED: usize = 16 << 20;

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
        plain: bool,
    },
    List(Vec<Node>),
    /// Each value with the line of its key.
    Map(Box<IndexMap<String, (usize, Node)>>),
}

impl Node {
    pub(super) fn null() -> Self {
        Self { line: 1, shape: Shape::Scalar { text: String::new(), plain: true } }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Scalar { text, plain: true } if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    /// The child under a key or an index, and the line where it is introduced.
    pub fn child(&self, step: &str) -> Option<(usize, &Self)> {
        match &self.shape {
            Shape::Scalar { .. } => None,
            Shape::List(items) => items.get(step.parse::<usize>().ok()?).map(|item| (item.line, item)),
            Shape::Map(entries) => entries.get(step).map(|(line, value)| (*line, value)),
        }
    }

    /// Its size in memory, roughly, and its depth.
    fn measure(&self) -> (usize, usize) {
        let own = (size_of::<Self>(), 0);
        let add = |(size, depth): (usize, usize), (key, child): (usize, &Self)| {
            let (child_size, child_depth) = child.measure();
            (size + key + child_size, depth.max(child_depth + 1))
        };
        match &self.shape {
            Shape::Scalar { text, .. } => (own.0 + text.len(), 0),
            Shape::List(items) => items.iter().map(|item| (0, item)).fold(own, add),
            Shape::Map(entries) => entries.iter().map(|(key, (_, value))| (key.len(), value)).fold(own, add),
        }
    }
}

pub fn parse(text: &str) -> Result<Node, Fault> {
    let mut builder = Builder::new(text);
    let tree = builder.document();
    // JSON is YAML, except for its surrogate escapes and some uses of tabs.
    if builder.bad_syntax
        && let Ok(json) = serde_json::from_str::<serde_json::Value>(text)
    {
        return Builder::new(&format!("{json:#}")).document();
    }
    tree
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    copied: usize,
    bad_syntax: bool,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str) -> Self {
        Self { parser: Parser::new_from_str(text), anchors: HashMap::new(), copied: 0, bad_syntax: false }
    }

    fn document(&mut self) -> Result<Node, Fault> {
        let mut root = Node::null();
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(root),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, line) => match self.node(event, line, 0)? {
                    node if root.is_null() => root = node,
                    node if node.is_null() => {}
                    _ => {
                        return Err(Fault::on_line(line, "a second document begins", "keep one document in each file"));
                    }
                },
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, usize), Fault> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(cause)) => {
                self.bad_syntax = true;
                Err(syntax_fault(&cause))
            }
            None => Ok((Event::StreamEnd, 0)),
        }
    }

    fn node(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Node, Fault> {
        if depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        let (shape, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                (Shape::Scalar { text: text.into_owned(), plain }, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(depth)?, anchor),
            Event::Alias(anchor) => {
                let unfinished =
                    || Fault::on_line(line, "an alias refers to the value that holds it", "write the value out");
                let node = self.anchors.get(&anchor).ok_or_else(unfinished)?.clone();
                self.charge(&node, line, depth)?;
                return Ok(node);
            }
            _ => return Err(Fault::on_line(line, "the document ends too early", "close every bracket and quote")),
        };
        let node = Node { line, shape };
        if anchor != 0 {
            self.charge(&node, line, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn charge(&mut self, copy: &Node, line: usize, depth: usize) -> Result<(), Fault> {
        let (size, own_depth) = copy.measure();
        self.copied += size;
        if self.copied > MAX_COPIED {
            let message = format!("aliases expand to more than {} MiB", MAX_COPIED >> 20);
            return Err(Fault::on_line(line, message, "use fewer aliases inside anchored values"));
        }
        if depth + own_depth > MAX_DEPTH { Err(too_deep(line)) } else { Ok(()) }
    }

    fn list(&mut self, depth: usize) -> Result<Shape, Fault> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Shape::List(items)),
                (event, line) => items.push(self.node(event, line, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Shape, Fault> {
        let mut entries = IndexMap::new();
        loop {
            let (event, line) = self.next()?;
            if event == Event::MappingEnd {
                return merge(entries).map(|entries| Shape::Map(Box::new(entries)));
            }
            let Shape::Scalar { text: key, .. } = self.node(event, line, depth + 1)?.shape else {
                return Err(Fault::on_line(
                    line,
                    "a key must be text",
                    r#"put quotes around a placeholder: "{{name}}""#,
                ));
            };
            if let Some((first, _)) = entries.get(&key) {
                let hint = format!("keep either this one or the one on line {first}");
                return Err(Fault::on_line(line, format!("the key `{key}` is given twice"), hint));
            }
            let (event, value_line) = self.next()?;
            entries.insert(key, (line, self.node(event, value_line, depth + 1)?));
        }
    }
}

/// Applies `<<`. A map's own keys win, then those of earlier merged maps.
fn merge(mut entries: IndexMap<String, (usize, Node)>) -> Result<IndexMap<String, (usize, Node)>, Fault> {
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

fn too_deep(line: usize) -> Fault {
    Fault::on_line(line, format!("values are nested more than {MAX_DEPTH} deep"), "flatten the structure")
}

fn syntax_fault(cause: &ScanError) -> Fault {
    let hint =
        "indent with spaces, close every bracket and quote, and quote text that holds `: ` or starts with a symbol";
    Fault::on_line(cause.marker().line(), format!("invalid YAML: {}", cause.info()), hint)
}
