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

#[test]
fn a_long_catalog_is_read_anew_after_an_edit_or_a_damaged_cache() {
    let project = Project::new();
    let others: String =
        (0..2000).map(|index| format!("  - {{ name: t{index}, description: Does its job }}\n")).collect();
    let write = |animal| {
        project.write(
            format!("{MCPSMITH}/catalog.yaml"),
            format!("tools:\n{others}  - {{ name: zoo, description: {animal} }}"),
        )
    };
    let found = |animal| project.json(&["search", animal], 0)["tools"].as_array().unwrap().len();
    write("zebra");
    assert_eq!([found("zebra"), found("zebra")], [1, 1]);
    write("okapi");
    assert_eq!([found("zebra"), found("okapi")], [0, 1]);

    let state = std::fs::read_dir(project.outside("state/smith/projects")).unwrap().next().unwrap().unwrap().path();
    let cache = state.join("catalog-cache.json");
    assert!(cache.exists());
    std::fs::write(cache, "{").unwrap();
    assert_eq!(found("okapi"), 1);
}
