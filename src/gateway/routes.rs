//! The names under which the tools, or the prompts, of all servers are offered together.

use std::collections::{BTreeMap, HashMap};

use heck::ToKebabCase;
use rmcp::model::Tool;

use crate::{spec::MAX_NAME_LENGTH, text};

/// The gateway's own tools, which are always there.
pub const OWN_TOOLS: [&str; 5] = ["smith_find", "smith_exec", "smith_create", "smith_call", "smith_read"];

/// By the name under which it is offered, each item's catalog tool and its place in that one's list.
pub type Routes = BTreeMap<String, (String, usize)>;

/// `items` gives the catalog tool, the place and the item's own name. The `reserved` names count as taken.
pub fn routes<'a>(items: impl Iterator<Item = (&'a String, usize, &'a str)>, reserved: &[&str]) -> Routes {
    let (items, mut uses): (Vec<_>, _) = (items.collect(), HashMap::new());
    for own in items.iter().map(|(_, _, own)| own).chain(reserved) {
        *uses.entry(own.replace('-', "_")).or_insert(0) += 1;
    }
    let route = |(name, place, own): (&String, usize, &str)| {
        (offered_name(name, own, uses[&own.replace('-', "_")] > 1), (name.clone(), place))
    };
    items.into_iter().map(route).collect()
}

/// In a clash every party becomes `name__tool`, so that the outcome does not depend on which came first,
/// and a new tool cannot take over the calls meant for another.
fn offered_name(name: &str, tool: &str, clashes: bool) -> String {
    let is_valid = |text: &str| text.len() <= MAX_NAME_LENGTH && text::consists_of(text, "_-");
    let qualified = format!("{name}__{tool}");
    if !clashes && is_valid(tool) && !tool.contains("__") {
        tool.into()
    } else if is_valid(&qualified) {
        qualified
    } else {
        let plain: String = qualified
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
            .chars()
            .take(MAX_NAME_LENGTH - 8)
            .collect();
        format!("{plain}__{}", &text::digest([qualified])[..6])
    }
}

/// Among the operations of all tools, one word such as `get` does not say what it gets. Its title then names its `owner`.
pub fn name_owner_in_title(tool: &mut Tool, owner: &str) {
    let in_annotations = tool.annotations.as_ref().and_then(|annotations| annotations.title.as_deref());
    let title = tool.title.as_deref().or(in_annotations).unwrap_or(&tool.name);
    let is_bare = !tool.name.to_kebab_case().contains('-');
    let names_owner =
        |text: &str| format!("-{}-", text.to_kebab_case()).contains(&format!("-{}-", owner.to_kebab_case()));
    if is_bare && !names_owner(&tool.name) && !names_owner(title) {
        tool.title = Some(format!("{owner}: {title}"));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    #[test]
    fn only_a_bare_name_gets_its_tools_name_in_its_title() {
        for (name, title, expected) in [
            ("get", None, Some("cache: get")),
            ("get", Some("Read a key"), Some("cache: Read a key")),
            ("get", Some("Read the Cache"), Some("Read the Cache")),
            ("cached", None, Some("cache: cached")),
            ("cache", None, None),
            ("cache__get", None, None),
            ("getKey", None, None),
        ] {
            let mut tool = from_value(json!({ "name": name, "title": title, "inputSchema": {} })).unwrap();
            super::name_owner_in_title(&mut tool, "cache");
            assert_eq!(tool.title.as_deref(), expected, "{name}");
        }
    }
}
