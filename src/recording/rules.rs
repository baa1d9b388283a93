//! The rules that would have let a run make its requests, widened to what other inputs will need.

use serde_json::{Map, Value};

use crate::{
    json::as_text,
    spec::{MockKey, Route, Rule, UrlPath, is_reading},
};

/// Gives the rules for the requests of `mock` that went by `route`, or `None` if none did.
/// `inputs` are the values that the tool will take as arguments.
pub fn rules_for(route: &Route, mock: &Map<String, Value>, inputs: &Map<String, Value>) -> Option<Vec<Rule>> {
    let inputs: Vec<_> = inputs.values().map(as_text).collect();
    let requests = mock.keys().filter_map(|key| MockKey::parse(key));
    let mut rules = Vec::new();
    for MockKey { method, target, .. } in
        requests.filter(|key| key.origin.as_ref().is_some_and(|at| at.is_reached_by(route)))
    {
        let path = UrlPath::of_request(target.split('?').next().unwrap_or_default()).ok();
        let rule = match path {
            _ if is_reading(method) => Rule::read(),
            Some(path) => Rule::new(method, path.generalised(|segment| varies(segment, &inputs))),
            None => Rule::new(method, UrlPath::any()),
        };
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    Some(rules).filter(|rules| !rules.is_empty())
}

/// Whether a segment is an ID, or comes from an input. An input that is a whole URL or path says nothing about its parts.
fn varies(segment: &str, inputs: &[String]) -> bool {
    let is_version = segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_id = segment.contains(|c: char| c.is_ascii_digit()) && !is_version;
    let is_in = |input: &String| {
        !input.contains("://") && !input.starts_with('/') && input.split('/').any(|part| part == segment)
    };
    !segment.is_empty() && (is_id || segment == "[redacted]" || inputs.iter().any(is_in))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn reads_stay_free_and_a_write_keeps_its_method_and_the_fixed_parts_of_its_path() {
        let mock = json!({
            "GET https://api.test/v3/repos/ada/shop?page=2": {},
            "POST https://api.test/v3/repos/ada/shop/issues/17/labels?x=1": {},
            "HEAD https://api.test/": {},
            "DELETE https://other.test/a": {},
        });
        let inputs = from_value(json!({ "repository": "ada/shop", "path": "/v3/repos" })).unwrap();
        let rules =
            |host: &str| json!(rules_for(&from_value(json!(host)).unwrap(), mock.as_object().unwrap(), &inputs));
        assert_eq!(rules("api.test"), json!(["read", "POST /v3/repos/*/*/issues/*/labels"]));
        assert_eq!(rules("unused.test"), Value::Null);
    }
}
