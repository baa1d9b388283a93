//! Working specs to start from.

use serde_json::json;

#[derive(Clone, Copy, Debug)]
pub enum StarterKind {
    Node,
    Python,
    Command,
    Http,
    Server,
    Sql,
}

/// A spec that passes its tests as it stands. Without a `description`, it describes what it does.
pub fn starter(kind: StarterKind, name: &str, description: Option<&str>) -> String {
    let (own_description, body) = match kind {
        StarterKind::Node => ("Counts the words in a text", include_str!("../../templates/starters/node.yaml")),
        StarterKind::Python => ("Counts the words in a text", include_str!("../../templates/starters/python.yaml")),
        StarterKind::Command => ("Sorts the lines of a text", include_str!("../../templates/starters/command.yaml")),
        StarterKind::Http => ("Reads an item from an API", include_str!("../../templates/starters/http.yaml")),
        StarterKind::Sql => ("Lists a customer's orders", include_str!("../../templates/starters/sql.yaml")),
        StarterKind::Server => {
            ("Tells the time in any time zone", include_str!("../../templates/starters/server.yaml"))
        }
    };
    let name = if name == "null" { "'null'" } else { name };
    format!("name: {name}\nversion: \"1.0.0\"\ndescription: {}\n{body}", json!(description.unwrap_or(own_description)))
}
