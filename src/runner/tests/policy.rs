use rmcp::model::Tool;
use serde_json::json;

use super::policy;

#[test]
fn the_policy_matches_names_operations_and_both() {
    let table: [(&[&str], &[&str], bool); 12] = [
        (&[], &[], true),
        (&["git"], &[], true),
        (&["log"], &[], true),
        (&["git/log"], &[], true),
        (&["g*/*g"], &[], true),
        (&["other", "*"], &[], true),
        (&["gi"], &[], false),
        (&["git/push"], &[], false),
        (&[], &["git/push"], true),
        (&[], &["*o*"], false),
        (&["git"], &["log"], false),
        (&["git/log"], &["git"], false),
    ];
    for (allow, deny, expected) in table {
        assert_eq!(policy(allow, deny, false).check("git", "log", false).is_ok(), expected, "{allow:?} {deny:?}");
    }
}

#[test]
fn a_read_only_gateway_offers_only_what_says_that_it_reads() {
    let tool = |annotations| -> Tool {
        serde_json::from_value(json!({ "name": "a", "inputSchema": {}, "annotations": annotations })).unwrap()
    };
    let tools = [json!({ "readOnlyHint": true }), json!({ "readOnlyHint": false }), json!({})].map(tool);
    let read_only = policy(&[], &[], true);
    assert_eq!(tools.each_ref().map(|tool| read_only.offers("x", tool)), [true, false, false]);
    assert_eq!([&tools[..], &tools[1..], &[]].map(|tools| read_only.offers_any("x", tools)), [true, false, false]);
}
