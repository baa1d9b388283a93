//! Working specs to start from.

use serde_json::json;

/// Each kind of handler, with what its starter does and the rest of that spec. The first is the default.
pub const STARTERS: [(&str, &str, &str); 6] = [
    ("node", "Counts the words in a text", include_str!("../../templates/starters/node.yaml")),
    ("python", "Counts the words in a text", include_str!("../../templates/starters/python.yaml")),
    ("command", "Sorts the lines of a text", include_str!("../../templates/starters/command.yaml")),
    ("http", "Reads an item from an API", include_str!("../../templates/starters/http.yaml")),
    ("server", "Tells the time in any time zone", include_str!("../../templates/starters/server.yaml")),
    ("sql", "Lists a customer's orders", include_str!("../../templates/starters/sql.yaml")),
];

/// Gives a spec that passes its tests as it stands. Without a `description`, it describes what it does.
pub fn starter(kind: &str, name: &str, description: Option<&str>) -> String {
    let (_, own_description, body) = STARTERS.into_iter().find(|(own, ..)| *own == kind).unwrap_or(STARTERS[0]);
    let name = if name == "null" { "'null'" } else { name };
    format!("name: {name}\nversion: \"1.0.0\"\ndescription: {}\n{body}", json!(description.unwrap_or(own_description)))
}
