//! A request in words gives the right tool, or none. The error rates are measured beside the ranking itself.

use crate::support::*;

#[test]
fn a_request_in_words_builds_the_matching_tool_once() {
    let project = Project::new();
    assert_eq!(project.json(&["search", "converting", "html", "pages"], 0)["tools"][0]["name"], "html-to-markdown");
    let statuses = ["turn this HTML into Markdown", "convert html to markdown"].map(|request| {
        let created = project.json(&["create", request], 0);
        assert_eq!(created["name"], "html-to-markdown");
        created["status"].clone()
    });
    assert_eq!(statuses, ["created", "reused"]);
}

#[test]
fn with_no_clear_match_there_are_near_misses_and_a_starter() {
    let project = Project::new();
    let error = &project.json(&["create", "convert Markdown to HTML"], 6)["error"];
    assert_eq!(error["near_misses"][0]["name"], "html-to-markdown");
    run(&mut project.command(&["check", "-"]), error["starter"].as_str().unwrap()).expect(0);
    assert!(project.snapshot().is_empty());
}
