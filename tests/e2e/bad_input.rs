//! Every mistake gets an error that names its place and its fix, and loses nothing.

use crate::support::*;

const GOOD: &str = "name: tool
description: Works
handler:
  node: export default () => 'hi'
tests:
  - expect_contains: hi
";
const BOUND: &str = "permissions: { secrets: [{ name: TOKEN, hosts: [api.example.com], query: key }] }";

#[test]
fn a_wrong_spec_names_its_line_and_its_fix() {
    let adding = |lines: &str| format!("{GOOD}{lines}\n");
    let handler = |yaml: &str| GOOD.replace("node: export default () => 'hi'", yaml) + "inputs: [{ name: text }]\n";
    let server = |yaml: &str| format!("name: tool\ndescription: Works\nhandler:\n  server: {yaml}\n");
    let with_fixture =
        |fixture: String| GOOD.replace("- expect_contains", &format!("- {fixture}\n    expect_contains"));
    let with_calls =
        |reply: &str| with_fixture(format!("calls: {{ other: {reply} }}")) + "permissions: { tools: [other] }";
    let with_tcp = |services: &str| {
        with_fixture(format!("tcp: {{ {services} }}"))
            + "permissions: { network: ['db:1', { host: 'ruled:1', allow: read }] }"
    };
    let twins = "tools:\n  - { name: a-b, description: x }\n  - { name: a_b, description: x }";
    let specs = [
        String::new(),
        "name: [unclosed\n".into(),
        GOOD.replace("  node", "\tnode"),
        adding("permisions: {}"),
        adding("description: Again"),
        adding("spec_version: 2\nnovelty: true"),
        GOOD.replace("name: tool", "name: ../escape"),
        GOOD.replace("description: Works\n", ""),
        GOOD.replace("node:", "nodejs:"),
        GOOD.replace("expect_contains: hi", "expect_error: true"),
        GOOD.replace("expect_contains: hi", "input: {}"),
        GOOD.replace("handler:\n  node: export default () => 'hi'\n", ""),
        adding("version: 1.0+x"),
        adding("inputs:\n  - name: a\n    type: strng"),
        adding("inputs:\n  - { name: a, type: string, default: 1.10 }"),
        adding("inputs:\n  - { name: a, items: { requird: true } }"),
        adding("mcp: { tool_name: a.b }"),
        adding(&format!("mcp: {{ tool_name: {} }}", "x".repeat(59))),
        adding(twins),
        adding("limits: { timeout: soon }"),
        adding("limits: { memory: 512 }"),
        adding("docker: { base_image: \"node:20\\nRUN false\" }"),
        adding("docker: { packages: ['git; rm -r /'] }"),
        adding("docker: { dependencies: [--global] }"),
        adding("permissions: { network: ['https://example.com'] }"),
        adding("permissions: { network: Open. }"),
        adding("permissions: { network: ['10.1.2.3:5432'] }"),
        adding("permissions: { mounts: [{ source: ., target: /app }] }"),
        adding("permissions:\n  secrets:\n    - name: TOKEN\n      hosts:"),
        adding("permissions: { secrets: [{ name: TOKEN, hosts: [api.example.com/v1] }] }"),
        adding("permissions: { secrets: [{ name: TOKEN, hosts: [api.example.com], query: true }] }"),
        adding("permissions: { secrets: [{ name: TOKEN, hosts: [api.example.com] }, TOKEN] }"),
        handler("http: { url: 'https://api.example.com/bot{{env.TOKEN}}/send' }") + BOUND,
        handler("http: { url: 'https://api.example.com', query: { key: '{{env.TOKEN}}', t: '{{env.TOKEN}}' } }")
            + BOUND,
        handler("http: { method: POST, url: 'https://api.example.com', body: { key: '{{env.TOKEN}}' } }") + BOUND,
        server("{ url: 'https://api.example.com/mcp?%6Bey={{env.TOKEN}}&t={{env.TOKEN}}' }") + BOUND,
        adding("permissions: { tools: ['github/*'] }"),
        adding("permissions: { tools: [tool] }"),
        handler("command: { argv: [date] }") + "permissions: { tools: [other] }",
        GOOD.replace("- expect_contains", "- calls: { othre: { text: a } }\n    expect_contains")
            + "permissions: { tools: [other] }",
        GOOD.replace("- expect_contains", "- calls: { other: { input: {} } }\n    expect_contains")
            + "permissions: { tools: [other] }",
        with_calls("{ content: { mime: image/png, base64: '!' } }"),
        with_calls("{ content: { type: image, base64: AP8K } }"),
        with_tcp("db: { request: PING }"),
        with_tcp("'db:2': { request: PING }"),
        with_tcp("'ruled:1': { request: PING }"),
        with_tcp("'db:1': []"),
        with_tcp("'db:1': { request: PING }, 'DB:1': { request: PING }"),
        with_tcp("'db:1': [{ request: PING }, { reply: PONG }]"),
        with_tcp("'db:1': { request: { base64: '!' } }"),
        with_tcp("'db:1': { request: STARTTLS, tls: true }"),
        with_tcp("'db:1': { expect: PING }"),
        adding("include: [../secret]"),
        adding("include: [link]"),
        adding("dependencies: [yaml]"),
        handler("node: x").replace("- expect_contains", "- input: { txet: a }\n    expect_contains"),
        handler("command: echo hi"),
        handler("node: { file: missing.mjs }"),
        handler("command: { argv: [echo, {{text}}] }"),
        handler("command: { argv: [echo, '{{txet}}'] }"),
        handler("command: { argv: [sh, -c, 'echo {{text}}'] }"),
        handler("http: { url: 'https://example.com/{{text}}' }"),
        server("{ url: 'localhost:8790/mcp' }"),
        server("{ url: 'https://ada:word@example.com/mcp' }"),
        server("{ url: 'https://example.com/mcp', npm: shop }"),
        server("{ url: 'https://example.com/mcp', headers: { Authorization: 'Bearer {{env.TOKEN}}' } }"),
        server("{ npm: shop, headers: { a: b } }"),
        server("{ url: 'https://example.com/mcp' }") + "permissions: { network: open }",
        server("{ url: 'https://example.com/mcp' }") + "permissions: { mounts: [{ source: ., target: /work }] }",
    ];
    let project = Project::new().with_env("DOCKER_HOST", "unix:///nowhere");
    std::os::unix::fs::symlink(project.write(project.outside("secret"), "x"), project.root.join("link")).unwrap();
    let messages = specs.map(|spec| {
        project.write("spec.yaml", spec);
        let error = &project.json(&["check", "spec.yaml"], 2)["error"];
        assert!(error["file"] == "spec.yaml" && error["line"].is_u64() && error["hint"].is_string(), "{error}");
        project.smith(&["check", "spec.yaml"]).stderr
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_failed_test_shows_its_evidence_and_leaves_the_last_good_tool() {
    let project = Project::new();
    project.create(&node_spec("fallible", "'good'", ""), &[], 0);
    let (before, image) = (project.snapshot(), image_id("aiwg-mcp/fallible:1.0.0"));

    let wrong = node_spec("fallible", "(console.error('a clue'), { total: 2 })", "")
        .replace("pong }]", "pong }, { name: adds, expect: { total: 3 } }]");
    let error = &project.create(&wrong, &[], 5)["error"];
    assert_eq!(
        [&error["test"], &error["line"], &error["expected"], &error["actual"]],
        [&json!("adds"), &json!(8), &json!({ "total": 3 }), &json!({ "total": 2 })]
    );
    assert_eq!((&error["stderr"], &error["tests"]), (&json!("a clue"), &json!({ "passed": 1, "failed": 1 })));

    let faults = [
        ("1 +", "SyntaxError: Unexpected token ':', on line 2 of the handler: export"),
        ("import('left-pad')", "docker.dependencies"),
        ("fetch('http://localhost:8123')", "permissions.network"),
    ];
    for (code, complaint) in faults {
        let spec = node_spec("fallible", "1", "").replace("'pong'", code);
        assert_has(&project.create(&spec, &[], 5)["error"]["actual"], complaint);
    }
    let unresolvable = node_spec("fallible", "1", "docker: { dependencies: ['is-number@999'] }");
    assert_has(&project.create(&unresolvable, &[], 4)["error"]["log"], "is-number");

    assert!(project.snapshot() == before);
    assert_eq!(image_id("aiwg-mcp/fallible:1.0.0"), image);
    assert_eq!(project.call(&["fallible"]), "good");
}

#[test]
fn the_protocol_test_catches_a_server_that_misbehaves() {
    let server = std::fs::read_to_string(repo("tests/fixtures/hand-written.mjs")).unwrap();
    let project = Project::new();
    let folder = format!("{MCPSMITH}/implementations/by-hand");
    project.write(
        format!("{folder}/Dockerfile"),
        "FROM node:24-alpine\nCOPY index.mjs /\nCMD [\"node\", \"/index.mjs\"]\n",
    );
    let spec = "name: by-hand\ndescription: x\ninputs: [{ name: text, required: true }]\ntests: [{ input: { text: a }, expect_contains: A }]";
    let faults = [
        (format!("console.log('Starting');\n{server}"), "only JSON-RPC on stdout"),
        (format!("process.exitCode = 3;\n{server}"), "a clean exit"),
        (server.replace("\"by-hand\"", "\"other\""), "tools/list"),
        (server.replace("text === undefined", "false").replace("text.to", "text?.to"), "a bad argument"),
        ("throw new Error('at once');".into(), "handshake"),
    ];
    for (code, check) in faults {
        project.write(format!("{folder}/index.mjs"), code);
        assert_eq!(project.create(spec, &["--grant"], 5)["error"]["test"], check);
    }
    project.write(format!("{folder}/index.mjs"), &server);
    assert_has(&project.create(spec, &[], 7)["error"]["asks"], "hand-written Dockerfile");
    project.create(spec, &["--grant"], 0);
    assert_eq!(project.call(&["by-hand", "text=b"]), "B");
}

#[test]
fn a_damaged_or_newer_catalog_is_left_alone() {
    let project = Project::new();
    for (catalog, complaint) in
        [("tools: [unclosed", "catalog.yaml:"), ("version: 2.0.0\ntools: []", "format version 2.0.0")]
    {
        project.write(format!("{MCPSMITH}/catalog.yaml"), catalog);
        let before = project.snapshot();
        assert_has(&project.create(&node_spec("no-room", "1", ""), &[], 2)["error"]["message"], complaint);
        assert!(project.snapshot() == before);
    }
}

#[test]
fn bad_usage_is_one_json_value_too() {
    let project = Project::new();
    assert_eq!(project.json(&["create"], 2)["error"]["kind"], "usage");
    assert_has(&project.json(&["create", "missing.yaml"], 2)["error"]["message"], "no spec file");
    assert_has(&project.json(&["call", "json-fetchr"], 6)["error"]["hint"], "json-fetcher");
    for command in ["show", "remove", "approve", "run"] {
        assert_eq!(project.json(&[command, "../../x"], 6)["error"]["kind"], "not_found");
    }
}
