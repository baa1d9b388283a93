//! Search in a long catalog, and among the operations of GitHub's API. The requests are model-written and model-labelled.

use crate::support::*;

#[test]
fn an_operation_of_a_large_api_is_found_and_shown_alone() {
    let project = Project::new().with_model();
    let document = installed("prism/node_modules/@octokit/openapi/generated/api.github.com.json");
    project.json(&["import", "openapi", &document, "--name", "github"], 0);
    project.json(&["create", "github"], 0);
    let hit = project.json(&["search", "create an issue in a GitHub repository"], 0)["tools"][0].take();
    assert_eq!([&hit["name"], &hit["tool"]], ["github", "issues_create"]);

    let mut peer = project.serve(&[]);
    let whole = peer.call("smith_find", json!({ "name": "github" }));
    assert!(whole.to_string().len() < 40_000 && whole["structuredContent"]["tool_count"] == 1234, "{whole}");
    let one = peer.call("smith_find", json!({ "name": "github", "tool": "issues_create" }));
    assert_has(&one["structuredContent"]["tools"][0]["inputSchema"]["required"], "title");

    let requests = std::fs::read_to_string(repo("tests/fixtures/search/github.tsv")).unwrap();
    let (mut first, mut among_three, mut found, mut wrong) = (0, 0, 0, 0);
    for (answer, query) in requests.lines().map(|line| line.split_once('\t').unwrap()) {
        let hits = peer.call("smith_find", json!({ "query": query }))["structuredContent"]["tools"].take();
        let is_right = |at: usize| hits[at]["tool"].as_str().is_some_and(|tool| answer == format!("github/{tool}"));
        first += i32::from(is_right(0));
        among_three += i32::from((0..3).any(is_right));
        found += i32::from(hits[0]["likely"] == true && is_right(0));
        wrong += i32::from(hits[0]["likely"] == true && !is_right(0));
    }
    println!("of 90: first {first}, among three {among_three}, likely {found}; of 130: wrong {wrong}");
    assert!(among_three >= 40 && wrong <= 3);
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
