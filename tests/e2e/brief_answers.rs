//! What an agent that knows only the gateway has to write and to read.

use crate::support::*;

const SHORT: &str = r#"name: a-tool-whose-name-is-as-long-as-any-name-may-ever-be
description: Counts the lines of a file
mcp: { tool_name: count }
inputs: { path: string, limit: "integer?" }
permissions: { project: read }
handler:
  command: { argv: [wc, -l, "{{path}}"] }
tests: [{ files: { a: "b\n" }, input: { path: a }, expect_contains: "1 a" }]
"#;
const NAME: &str = "a-tool-whose-name-is-as-long-as-any-name-may-ever-be";

fn keys(answer: &Value) -> Vec<&str> {
    answer["structuredContent"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn a_short_spec_is_answered_briefly_and_found_with_its_inputs() {
    let project = Project::new().with_model();
    let mut peer = project.serve(&[]);
    let waiting = peer.call("smith_create", json!({ "spec": SHORT }));
    assert_eq!(keys(&waiting), ["name", "status", "revision", "tests", "approved", "approve"]);

    project.configure("approve: { mounts: [{ source: . }] }");
    let mut peer = project.serve(&[]);
    let long = SHORT
        .replace(
            r#"{ path: string, limit: "integer?" }"#,
            "[{ name: path, type: string, required: true }, { name: limit, type: integer }]",
        )
        .replace("project: read", "mounts: [{ source: ., target: /workspace }]");
    let revised = SHORT.replace("of a file", "of a text file");
    let mut create = |spec: &str| peer.call("smith_create", json!({ "spec": spec }));
    assert_eq!(create(&long)["structuredContent"]["revision"], waiting["structuredContent"]["revision"]);
    for answer in [create(&revised), create(&revised)] {
        assert_eq!(keys(&answer), ["name", "status", "revision", "tests", "approved"]);
        assert!(text(&answer).len() <= 250, "{answer}");
    }
    // The history lacks a comment that a person has added since, so its copy is named.
    project.write(format!("{MCPSMITH}/tools/{NAME}.yaml"), format!("# Mine\n{revised}"));
    assert_has(create(&revised.replace("text file", "plain text file")), "a copy of");

    let hit =
        peer.call("smith_find", json!({ "query": "count the lines of a text file" }))["structuredContent"]["tools"][0]
            .take();
    assert_eq!((&hit["name"], &hit["inputs"]), (&json!(NAME), &json!({ "path": "string", "limit": "integer?" })));
    project.write("three", "\n\n\n");
    let call = json!({ "name": hit["name"], "tool": hit["tool"], "arguments": { "path": "three" } });
    assert_eq!(text(&peer.call("smith_call", call)), "3 three\n");
    let exec = json!({ "language": "shell", "code": "wc -l three", "permissions": { "project": "read" } });
    assert_eq!(peer.call("smith_exec", exec)["content"][0]["text"], "3 three\n");

    let listed = peer.ask("tools/list", json!({}))["tools"].as_array().unwrap().last().cloned().unwrap();
    assert_eq!([&listed["name"], &listed["title"]], ["count", &format!("{NAME}: count")]);

    project.json(&["rename", NAME, "renamed-short"], 0);
    assert_has(project.read(format!("{MCPSMITH}/tools/renamed-short.yaml")), "permissions: { project: read }");
}

#[test]
fn the_answer_names_the_secrets_that_a_call_would_lack() {
    let project = Project::new().with_env("EXPORTED", "value");
    let secrets = "permissions: { secrets: [EXPORTED, LACKING, { name: SPARE, optional: true }] }";
    let answer = project.serve(&[]).call("smith_create", json!({ "spec": node_spec("lacking", "1", secrets) }));
    assert_eq!(answer["structuredContent"]["unset_secrets"], json!(["LACKING"]));
    assert_has(text(&answer), "smith secret set LACKING");
}

#[test]
fn the_reference_leads_to_the_pages_that_it_names() {
    let mut peer = Project::new().serve(&[]);
    assert_has(text(&peer.call("smith_find", json!({}))), r#"smith_find {topic: "servers#narrowing"}"#);
    let mut read = |topic| text(&peer.call("smith_find", json!({ "topic": topic })));
    let [page, section] = ["servers", "servers.md#narrowing"].map(&mut read);
    assert!(page.starts_with("# ") && section.starts_with("### Narrowing\n") && page.contains(&section));
    assert_has(read("../README"), "it has approval, built-in-tools");
}
