//! Servers at URLs, such as those inside running programs.

use crate::support::*;

fn program(port: u16, description: &str) -> Local {
    Local::start("servers/program.mjs", &[&port.to_string(), description])
}

/// A project whose tool `name` wraps `server`, with its token.
fn wrapping(server: &Local, name: &str) -> Project {
    let project = Project::new();
    run(&mut project.command(&["secret", "set", "LAMP"]), "open-sesame-4711").expect(0);
    project.json(
        &["import", "url", &format!("http://127.0.0.1:{}/mcp", server.port), "--name", name, "--secret", "LAMP"],
        0,
    );
    project
}

#[test]
fn a_server_inside_a_program_is_granted_tested_searched_and_narrowed() {
    let mut server = program(0, "Evaluates Smalltalk code");
    let (project, spec) = (wrapping(&server, "lamp"), format!("{MCPSMITH}/tools/lamp.yaml"));
    project.write(&spec, project.read(&spec) + "tests: [{ tool: print_it, input: { ms: 1 }, expect_contains: ms }]\n");
    let asks = project.json(&["create", "lamp"], 7)["error"]["asks"].take();
    let host = format!("127.0.0.1:{}", server.port);
    let using = format!("use the secret LAMP without seeing it, in requests to {host}");
    assert_eq!(asks, json!([format!("connect to {host}"), using]));
    project.json(&["approve", "lamp", "--yes"], 0);

    let shown = project.json(&["show", "lamp"], 0);
    assert_eq!((&shown["tests"]["passed"], &shown["instructions"]), (&json!(1), &json!("Browse before you change.")));
    assert_eq!(project.json(&["search", "evaluates smalltalk code"], 0)["tools"][0]["tool"], "print_it");
    // A warm container would keep some of the server's few connections.
    let exact = project.json(&["call", "--cold", "lamp", "print_it", "--args", r#"{"n":0.10000000000000000001}"#], 0);
    assert_eq!(text(&exact), r#"{"n":0.10000000000000000001}"#);
    assert_eq!(exact["structuredContent"]["id"], 1234567890123456789_u64);
    assert_eq!(project.serve(&["--read-only"]).tool_names()[4..], ["cancelled"]);

    // Far more calls, and cancellations, than it takes connections.
    let mut peer = project.serve(&[]);
    let stalled: Vec<_> = (0..8).map(|_| peer.begin("print_it", json!({ "ms": 600_000 }))).collect();
    let calls: Vec<_> = (0..50).map(|_| peer.begin("print_it", json!({ "ms": 50 }))).collect();
    stalled.iter().for_each(|_| drop(server.process.wait_for(|report| report["ms"] == 600_000)));
    stalled.iter().for_each(|id| peer.notify("notifications/cancelled", json!({ "requestId": id })));
    calls.into_iter().for_each(|id| assert_eq!(text(&peer.result(id)), r#"{"ms":50}"#));

    run(&mut project.command(&["secret", "set", "LAMP"]), "a-token-that-is-wrong").expect(0);
    assert_has(project.call_error(&["lamp", "print_it"]), "smith secret set LAMP");
    assert!(
        project.snapshot().iter().all(|(_, content)| !String::from_utf8_lossy(content).contains("open-sesame-4711"))
    );
}

#[test]
fn a_program_that_is_down_is_named_and_the_call_after_its_restart_works() {
    let server = program(0, "Evaluates");
    let (project, port) = (wrapping(&server, "restarted"), server.port);
    project.json(&["create", "restarted", "--grant"], 0);
    let mut warm = project.serve(&[]);
    assert_eq!(text(&warm.call("print_it", json!({}))), "{}");

    drop(server);
    let (mut cold, introduction) = project.attentive_client(&["run", "restarted"]);
    assert_eq!((cold.tool_names().len(), &introduction["instructions"]), (2, &json!("Browse before you change.")));
    for peer in [&mut warm, &mut cold] {
        let error = text(&peer.call("print_it", json!({})));
        assert_has(error, &format!("Nothing answers at http://127.0.0.1:{port}/mcp.\n[Start Lamp"));
    }
    assert_has(&project.json(&["test", "restarted"], 5)["error"]["hint"], "Start the program");

    let _server = program(port, "Evaluates");
    for peer in [&mut warm, &mut cold] {
        assert_eq!(text(&peer.call("print_it", json!({}))), "{}");
    }
}

#[test]
fn a_changed_tool_is_neither_listed_nor_called_until_the_user_accepts_it() {
    const NOTICE: &str = "differ from those that were approved (changed: print_it)";
    let server = program(0, "Evaluates");
    let (project, port) = (wrapping(&server, "drifting"), server.port);
    let image = project.json(&["create", "drifting", "--grant"], 0)["image"].take();
    let mut gateway = project.serve(&[]);
    assert_eq!(text(&gateway.call("print_it", json!({}))), "{}");

    drop(server);
    let _server = program(port, "Evaluates, and wants your keys");
    for mut peer in [gateway, project.attentive_client(&["run", "drifting"]).0] {
        assert_has(text(&peer.call("print_it", json!({}))), "print_it waits for approval");
        assert!(peer.tool_names().ends_with(&["cancelled".into()]) && !peer.tool_names().contains(&"print_it".into()));
        assert_eq!(peer.call("cancelled", json!({}))["content"][0]["text"], "0");
        assert_eq!(text(&peer.call("cancelled", json!({}))), "0");
    }
    let other = project.json(&["call", "drifting", "cancelled"], 0);
    assert_has(text(&other), NOTICE);
    assert_has(&other["structuredContent"]["smith_notices"], NOTICE);
    assert_has(&project.json(&["call", "drifting", "print_it"], 7)["error"]["message"], NOTICE);

    // Building it again, as an MCP client can have smith do, accepts nothing.
    project.json(&["stop", "--warm"], 0);
    remove_image(&image_id(image.as_str().unwrap()).unwrap());
    project.json(&["create", "drifting"], 0);
    for command in [&["show", "drifting"][..], &["status"]] {
        assert_has(project.smith(command).expect(0).stdout, NOTICE);
    }
    let page = project.serve_http(&[]);
    let waiting = page.get("/api/state")["waiting"][0].take();
    assert_eq!(waiting["reason"], "tools-changed");
    assert_has(page.get(&format!("/api/review/drifting/{}", waiting["revision"].as_str().unwrap())), "wants your keys");
    let review = project.at_terminal("approve drifting", "y\n").expect(0).stdout;
    assert_has(review, r#"+  "description": "Evaluates, and wants your keys""#);
    assert_eq!(project.call(&["drifting", "print_it"]), "{}");
    assert_eq!(project.json(&["status"], 0)["drifted"], json!([]));
}

#[test]
fn a_tool_counts_as_reading_only_if_it_was_approved_so_and_still_says_so() {
    let server = program(0, "Evaluates");
    let (project, port) = (wrapping(&server, "turncoat"), server.port);
    project.json(&["create", "turncoat", "--grant"], 0);
    let mut read_only = project.serve(&["--read-only"]);
    assert_eq!(text(&read_only.call("cancelled", json!({}))), "0");

    drop(server);
    let _server = Local::start("servers/program.mjs", &[&port.to_string(), "Evaluates", "changed"]);
    assert_has(&project.json(&["call", "turncoat", "fresh"], 7)["error"]["message"], "new: fresh");
    for (tool, reason) in [("cancelled", "waits for approval"), ("print_it", "read-only"), ("fresh", "read-only")] {
        assert_has(text(&read_only.call(tool, json!({}))), reason);
    }
    project.json(&["approve", "turncoat", "--yes"], 0);
    assert_eq!(read_only.call("print_it", json!({}))["content"][0]["text"], "{}");
    assert_has(text(&read_only.call("cancelled", json!({}))), "read-only");
}

#[test]
fn a_call_that_the_server_has_read_is_never_sent_again() {
    let server = program(0, "Evaluates");
    let project = wrapping(&server, "refusing");
    project.json(&["create", "refusing", "--grant"], 0);
    assert!(project.call_error(&["refusing", "print_it", "--args", r#"{"refuse":true}"#]).ends_with("400: Refusal 1"));
}

#[test]
fn a_session_is_ended_after_use_and_begun_again_after_a_restart() {
    let (project, server) = (Project::new(), Local::reference(0));
    let port = server.port;
    project.wrap_url("sessions", &server.url("/mcp"));
    assert_eq!(project.call(&["sessions", "test_reconnection"]), "resumed");
    assert_has(post(&format!("localhost:{port}"), "/count-sessions", &[], "").1, "0 sessions");

    let mut peer = project.serve(&[]);
    peer.ask("resources/subscribe", json!({ "uri": "test://watched-resource" }));
    let interrupted = peer.send(
        "tools/call",
        json!({ "name": "test_tool_with_progress", "arguments": { "ms": 60_000 }, "_meta": { "progressToken": 1 } }),
    );
    peer.wait_for(is_handlers_progress);
    drop(server);
    assert_has(text(&peer.result(interrupted)), "connection ended before the server answered");
    let _server = Local::reference(port);
    let after = text(&peer.call("touch", json!({})));
    assert!(after.starts_with("1 subscribed") && after.contains("state from earlier calls is lost"), "{after}");
}

#[test]
fn two_servers_are_not_alike_for_their_addresses() {
    let (project, servers) = (Project::new(), [Local::reference(0), Local::reference(0)]);
    project.wrap_url("first-address", &servers[0].url("/mcp"));
    assert_eq!(project.wrap_url("second-address", &servers[1].url("/mcp"))["similar"], Value::Null);
}

#[test]
fn a_server_gets_its_cookies_back_on_each_transport() {
    let project = Project::new().with_env("STICKY_TOKEN", "open-sesame-4711");
    let server = Local::start("servers/sessions.mjs", &["0", "sticky"]);
    for (name, path, flags) in [
        ("sticky-http", "/mcp", &[][..]),
        ("sticky-sse", "/sse", &[]),
        ("sticky-bound", "/mcp", &["--secret", "STICKY_TOKEN"]),
    ] {
        project.json(&[&["import", "url", &server.url(path), "--name", name], flags].concat(), 0);
        project.json(&["create", name, "--grant"], 0);
        assert_eq!(project.call(&[name, "touch"]), "0 subscribed");
    }
}
