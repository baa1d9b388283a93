//! Digests that tell whether a spec or its files have changed.

use serde_json::{Value, json};

use super::Source;
use crate::{
    files,
    json::Rounded,
    text,
    yaml::{Node, Shape},
};

impl Source {
    /// Covers the keys that the author wrote, and the files. Comments, layout, the order of keys and smith's defaults do not count.
    pub fn fingerprint(&self) -> String {
        self.digest(&as_written(&self.document.root, &json!(self.spec)))
    }

    /// Covers smith's defaults too.
    pub fn fingerprint_with_defaults(&self) -> String {
        self.digest(&json!(self.spec))
    }

    /// The same with long numbers rounded. Format 1 stored this one, and its grants are recognised by it,
    /// so a key that is added to the spec must be left out of its JSON while it has its default.
    pub fn format_1_fingerprint(&self) -> String {
        self.digest(&json!(Rounded(&json!(self.spec))))
    }

    fn digest(&self, spec: &Value) -> String {
        let (spec, project) = (spec.to_string(), &self.project_files().files);
        // One part more keeps the two kinds of file apart, and is absent from a spec that names only its own.
        let divider = (!project.is_empty()).then_some(&b"project"[..]);
        let files = files::parts(&self.files).chain(divider).chain(files::parts(project));
        text::digest([spec.as_bytes()].into_iter().chain(files))
    }
}

/// `decoded` is what became of `node`. It tells where quotes make no difference, as in `version: 1.10`.
fn as_written(node: &Node, decoded: &Value) -> Value {
    match &node.shape {
        Shape::Scalar { .. } if node.is_null() => Value::Null,
        Shape::Scalar { text, typed: true } if decoded != text => json!({ "unquoted": text }),
        Shape::Scalar { text, .. } => json!(text),
        Shape::List(items) => items.iter().enumerate().map(|(index, item)| as_written(item, &decoded[index])).collect(),
        Shape::Map(entries) => {
            let mut pairs: Vec<_> =
                entries.iter().map(|(key, (_, value))| (key, as_written(value, &decoded[key]))).collect();
            pairs.sort_by_key(|(key, _)| *key);
            // Not with `json!`, which would copy the whole subtree at every level.
            Value::from_iter([("map", Value::from_iter(pairs.into_iter().map(|(key, value)| vec![json!(key), value])))])
        }
    }
}
