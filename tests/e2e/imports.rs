//! API descriptions and starters become tools.

use crate::{promises::assert_portable, support::*};

#[test]
fn an_awkward_api_becomes_a_tool_that_sends_the_right_requests() {
    let (project, mut api) = (
        Project::new()
            .with_env("AWKWARD_TOKEN", "my-token-of-the-tests")
            .with_env("AWKWARD_BASIC", "me:my-long-password"),
        Local::api(),
    );
    let document = repo("tests/fixtures/awkward-api.yaml");
    let imported = project.json(
        &[
            "import",
            "openapi",
            &document,
            "--name",
            "awkward",
            "--base-url",
            &format!("http://localhost:{}/v9", api.port),
        ],
        0,
    );
    assert_has(&imported["notes"], "smith secret set AWKWARD_TOKEN");
    let created = project.json(&["create", "awkward", "--grant"], 0);
    assert_eq!(
        (&created["tests"]["passed"], &created["permissions"]["network"]),
        (&json!(8), &json!([format!("localhost:{}", api.port)]))
    );
    assert_portable(&created["tools"]);

    let sent = |tool: &str, arguments: Value| project.data(&["awkward", tool, "--args", &arguments.to_string()]);
    let read = sent(
        "get_nodes_by_node_id",
        json!({ "node_id": "AB-1", "fields": ["a", "b c"], "tag": [6, 7], "filter": { "kind": "b" } }),
    );
    assert_eq!(read["url"], "/v9/nodes/AB-1?fields=a,b+c&tag%5B%5D=6&tag%5B%5D=7&filter%5Bkind%5D=b");
    assert_eq!(api.received("/v9/nodes/AB-1")["headers"]["authorization"], "Bearer my-token-of-the-tests");

    let node = json!({ "name": "long enough", "note": null, "children": [{ "children": [{ "note": "deep" }] }] });
    let mut arguments = node.clone();
    arguments["node_id"] = "AB-1".into();
    assert_eq!(
        serde_json::from_str::<Value>(sent("nodes_replace", arguments)["body"].as_str().unwrap()).unwrap(),
        node
    );
    assert_has(project.call_error(&["awkward", "nodes_replace", "node_id=AB-1"]), "`name` is required");

    let login = sent("log-in", json!({ "scope": "a&b" }));
    assert_eq!(login["body"], "scope=a%26b");
    assert_eq!(
        api.received(login["url"].as_str().unwrap())["headers"]["authorization"],
        "Basic bWU6bXktbG9uZy1wYXNzd29yZA=="
    );
}

#[test]
fn operations_are_chosen_by_tag_or_id_and_a_spec_is_not_replaced() {
    let (project, document) = (Project::new(), repo("tests/fixtures/awkward-api.yaml"));
    let import = |flags: &[&str], code| project.json(&[&["import", "openapi", &document], flags].concat(), code);
    assert_eq!(import(&["--tag", "read", "--operation", "either"], 0)["tools"].as_array().unwrap().len(), 3);
    assert_has(&import(&[], 2)["error"]["hint"], "--force");
    assert_has(&import(&["--tag", "raed"], 2)["error"]["hint"], "`read`");
    import(&["--operation", "nodes.replace", "--force"], 0);
    insta::assert_snapshot!(project.read(format!("{MCPSMITH}/tools/awkward-api-v2.yaml")));
}

#[test]
fn swagger_and_openapi_three_one_are_read_and_other_files_are_named() {
    let project = Project::new();
    let list = json!({ "name": "ids", "in": "query", "type": "array", "items": { "type": "integer" } });
    let body = json!({ "name": "item", "in": "body", "required": true, "schema": { "properties": { "title": { "type": "string" } } } });
    let swagger = json!({ "swagger": "2.0", "host": "example.com", "paths": { "/items": { "post": { "parameters": [list, body] } } } });
    let schema = json!({ "properties": { "a": { "type": ["string", "null"] }, "b": { "type": ["integer", "boolean"] }, "c": { "const": "x" } } });
    let current = json!({ "openapi": "3.1.0", "paths": { "/items": { "post": { "requestBody": { "content": { "application/json": { "schema": schema } } } } } } });
    for (name, document) in [("swagger-two", swagger), ("three-one", current)] {
        project.write("api.json", document.to_string());
        project.json(&["import", "openapi", "api.json", "--name", name], 0);
        assert_eq!(project.json(&["create", name], 0)["tests"]["passed"], 1);
    }
    for (document, complaint) in
        [("swagger: '1.2'", "version 1.2"), ("a: b", "not an API description"), ("openapi: 3.0.0", "no operation")]
    {
        project.write("api.yaml", document);
        assert_has(&project.json(&["import", "openapi", "api.yaml"], 2)["error"]["message"], complaint);
    }
}

#[test]
fn references_that_fan_out_give_a_bounded_spec() {
    let level = |depth: usize| {
        (0..10)
            .map(|index| (format!("p{index}"), json!({ "$ref": format!("#/s/{}", (depth + 1) % 40) })))
            .collect::<Value>()
    };
    let schemas: Vec<_> = (0..40).map(|depth| json!({ "type": "object", "properties": level(depth) })).collect();
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/s/0" } } } });
    let project = Project::new();
    project.write(
        "api.json",
        json!({ "openapi": "3.0.0", "s": schemas, "paths": { "/": { "post": { "requestBody": body } } } }).to_string(),
    );
    let imported = project.json(&["import", "openapi", "api.json"], 0);
    assert!(project.read(imported["spec"].as_str().unwrap()).len() < 100_000);
}

#[test]
fn every_starter_passes_its_tests() {
    let project = Project::new();
    for kind in ["node", "python", "command", "http", "server"] {
        project.json(&["new", &format!("starter-{kind}"), "--handler", kind], 0);
        assert_eq!(project.json(&["create", &format!("starter-{kind}")], 0)["tests"]["passed"], 1);
    }
}
