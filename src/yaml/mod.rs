//! YAML that remembers its lines, so that every error can point at one.
//!
//! serde_yaml reads a file into a tree (`read`, `tree`), and `decode` gives that tree to the type that is wanted.

mod decode;
mod edit;
mod fault;
mod read;
mod rewrite;
mod shapes;
mod size;
#[cfg(test)]
mod tests;
mod texts;
mod tree;
mod write;

pub use edit::{appended, updated};
pub use fault::Fault;
use serde::de::DeserializeOwned;
pub use shapes::{List, Or, Scalar};
pub use size::{check_size, over_the_limit, values_in, values_in_text};
pub use texts::{KEY, with_texts};
pub use tree::{Node, Shape};
pub use write::{to_compact_string, to_string};

use crate::{
    error::{Error, Kind, Result},
    text,
};

#[derive(Clone, Debug)]
pub struct Document {
    /// What errors call it: a path, as a rule.
    pub label: String,
    /// The text as UTF-8 with `\n` line ends.
    pub text: String,
    pub root: Node,
}

impl Document {
    pub fn parse(label: &str, content: &[u8]) -> Result<Self> {
        let mut document = Self { label: label.into(), text: String::new(), root: Node::null() };
        document.text = decode_text(content).map_err(|fault| document.explain(fault))?;
        document.root = tree_of(&document.text).map_err(|fault| document.explain(fault))?;
        Ok(document)
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.root).map_err(|fault| self.explain(fault))
    }

    pub fn line_of(&self, path: &str) -> usize {
        let mut node = &self.root;
        let mut line = node.line;
        for step in path.split('.') {
            let Some(found) = node.child(step) else { break };
            (line, node) = found;
        }
        line
    }

    pub fn explain(&self, fault: Fault) -> Error {
        let line = fault.line.unwrap_or_else(|| self.line_of(&fault.path));
        let place = if fault.path.is_empty() { String::new() } else { format!("{}: ", fault.path) };
        let error = Kind::Spec.error(format!("{}:{line}: {place}{}", self.label, fault.message));
        let source = self.text.lines().nth(line.saturating_sub(1)).map(|source| text::head(source, 160));
        let hint = fault.hint.unwrap_or_else(|| "correct the value on this line".into());
        error.hint(hint).with("file", &self.label).with("line", line).with("source", source)
    }
}

fn tree_of(text: &str) -> Result<Node, Fault> {
    if let Some(line) = conflict_line(text) {
        let hint = "keep the right lines, and remove the markers";
        return Err(Fault::on_line(line, "git has left a merge conflict here", hint));
    }
    if let Err(problem) = check_size(text.as_bytes(), false) {
        return Err(Fault::on_line(1, format!("the file {problem}"), "cut it down to what is needed"));
    }
    tree::parse(text)
}

/// The line at which the first of git's conflict markers stands.
pub fn conflict_line(text: &str) -> Option<usize> {
    let has_conflict = text.contains("\n>>>>>>>");
    has_conflict.then(|| text.lines().position(|line| line.starts_with("<<<<<<<"))).flatten().map(|index| index + 1)
}

/// Reads UTF-8, or the UTF-16 that Windows tools write, and drops the BOM and carriage returns.
pub fn decode_text(content: &[u8]) -> Result<String, Fault> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>())
    };
    let text = match content {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(content.to_vec()).map_err(|cause| {
            let line = content[..cause.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
            Fault::on_line(line, "the file is not UTF-8", "save it as UTF-8")
        })?,
    };
    // The parser takes a NUL for the end of the file.
    if let Some((before, _)) = text.split_once('\0') {
        let line = before.split('\n').count();
        return Err(Fault::on_line(line, "the file holds a NUL character", "save it as UTF-8 text"));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // Models often wrap YAML in a Markdown fence. Its first line is kept empty, so that line numbers hold.
    let fenced = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    Ok(fenced.and_then(|inside| Some(inside[inside.find('\n')?..].to_owned())).unwrap_or(text))
}
