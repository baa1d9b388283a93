//! A cancellation keeps a stateful tool's state, and each client learns when that is lost.

use crate::support::*;

const LOST: &str = "state from earlier calls is lost";

const COUNTER: &str = r#"
description: Counts
stateful: true
handler:
  node: |
    let count = 0;
    export default ({ exit }) => (exit ? process.exit(1) : { count: ++count, host: process.env.HOSTNAME });
inputs: [{ name: exit, type: boolean }]
tests: [{ expect: { count: 1 } }]
"#;

fn with_counter(name: &str, extra: &str) -> Project {
    let project = Project::new();
    project.create(&format!("name: {name}\n{extra}{COUNTER}"), &[], 0);
    project
}

/// A call from a client of the stateless era that is named `client`.
fn stateless_call(client: &str, tool: &str, arguments: Value) -> String {
    let mut params = modern(json!({ "name": tool, "arguments": arguments }));
    params["_meta"]["io.modelcontextprotocol/clientInfo"]["name"] = client.into();
    request(1, "tools/call", params).to_string()
}

fn stateless_headers(tool: &str) -> [(&str, &str); 3] {
    [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", tool)]
}

/// Whether a reply of the counter has the notice: once in the content, and once in the structured result.
#[track_caller]
fn is_told(reply: String) -> bool {
    let notices = reply.matches(LOST).count();
    assert!(reply.contains(r#""count":"#) && [0, 2].contains(&notices) && !reply.contains("smith/restarts"), "{reply}");
    notices > 0
}

#[test]
fn each_client_is_told_once_whether_the_worker_or_the_container_ended() {
    const TOOL: &str = "told-each";
    let project = with_counter(TOOL, "");
    let http = &project.serve_http(&[]);
    let bare = |arguments| request(2, "tools/call", json!({ "name": TOOL, "arguments": arguments })).to_string();
    // All sessions have the same client name.
    let session = || {
        let (_, greeting) = http.post(&[], &request(1, "initialize", hello("2025-11-25")).to_string());
        let id = greeting.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap().to_owned();
        http.post(&[("mcp-session-id", &id)], r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        move || http.post(&[("mcp-session-id", &id)], &bare(json!({}))).1
    };
    let stateless = |client| move || http.post(&stateless_headers(TOOL), &stateless_call(client, TOOL, json!({}))).1;
    let bearer = format!("Bearer {}", http.token);
    let page = || post(&http.address, "/api/call", &[("authorization", &bearer)], r#"{"name":"told-each"}"#).1;
    let clients: [&dyn Fn() -> String; 5] = [&session(), &session(), &stateless("one"), &stateless("other"), &page];
    let round = || clients.map(|call| is_told(call()));
    assert_eq!(round(), [false; 5]);

    assert_has(http.post(&[], &bare(json!({ "exit": true }))).1, LOST);
    assert!(!is_told(session()()), "a new client has lost nothing");
    assert_eq!([round(), round()], [[true; 5], [false; 5]]);

    for container in containers_of(TOOL) {
        docker(&["rm", "-f", &container]);
    }
    eventually("another container answers", || http.post(&[], &bare(json!({}))).1.contains(r#""count":1,"#));
    assert!(!is_told(session()()), "a new client has lost nothing");
    assert_eq!([round(), round()], [[true; 5], [false; 5]]);
}

#[test]
fn a_shell_and_a_calling_tool_are_each_told() {
    let project = with_counter("told-callee", "");
    let caller = node_spec("told-caller", "ctx.call('told-callee')", "permissions: { tools: [told-callee] }");
    project.create(&caller, &["--grant"], 0);
    let call = |args: &[&str], code| project.smith(&[&["call", "--warm"], args].concat()).expect(code);
    let logged = || project.smith(&["logs", "told-caller"]).stdout.matches(LOST).count();
    call(&["told-caller"], 0);

    let crashed = project.smith(&["call", "--warm", "told-callee", "exit=true"]);
    assert_has(crashed.stdout + &crashed.stderr, LOST);
    assert_has(call(&["told-caller"], 0).stdout, LOST);
    assert!(!call(&["told-caller"], 0).stdout.contains(LOST));
    eventually("the calling tool is told", || logged() > 0);
    assert_eq!(logged(), 1);
    project.json(&["stop", "--warm"], 0);
}

#[test]
fn a_tool_that_serves_http_itself_tells_each_client_by_its_name() {
    const TOOL: &str = "told-direct";
    let (project, network) =
        (with_counter(TOOL, "docker: { transport: http }"), format!("smith-test-told-{}", std::process::id()));
    project.write(".aiwg/smiths/mcp-definition.yaml", format!("network: {{ name: {network} }}"));
    let started = project.json(&["start", TOOL, "--grant"], 0);
    let (address, bearer) =
        (format!("127.0.0.1:{}", started["port"]), format!("Bearer {}", started["token"].as_str().unwrap()));
    let headers = [&stateless_headers(TOOL)[..], &[("authorization", &bearer)]].concat();
    let call = |client, arguments| post(&address, "/mcp", &headers, &stateless_call(client, TOOL, arguments)).1;

    let before = ["one", "other"].map(|client| call(client, json!({})));
    call("third", json!({ "exit": true }));
    let after = ["one", "new", "other", "one", "other"].map(|client| call(client, json!({})));
    project.json(&["stop", TOOL], 0);
    docker(&["network", "rm", &network]);
    assert_eq!((before.map(is_told), after.map(is_told)), ([false; 2], [true, false, true, false, false]));
}

#[test]
fn a_cancelled_call_that_ignores_its_signal_may_finish_and_keeps_the_state() {
    let node = r#"
  node: |
    let count = 0;
    export default ({ seconds }, ctx) => {
      ctx.progress(1);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
      return `call ${++count}`;
    };"#;
    let python = r#"
  python: |
    import itertools, time
    counts = itertools.count(1)
    def handle(args, ctx):
        ctx.progress(1)
        time.sleep(args["seconds"])
        return f"call {next(counts)}""#;
    let project = Project::new();
    for (name, handler) in [("deaf-node", node), ("deaf-python", python)] {
        let inputs = "inputs: [{ name: seconds, type: number, default: 0 }]\ntests: [{ expect: call 1 }]";
        project.create(
            &format!("name: {name}\ndescription: Counts\nstateful: true\n{inputs}\nhandler:{handler}"),
            &[],
            0,
        );
        let mut peer = project.serve(&[]);
        assert_eq!(text(&peer.call(name, json!({}))), "call 1");
        let slow = json!({ "name": name, "arguments": { "seconds": 3 }, "_meta": { "progressToken": "p" } });
        let id = peer.send("tools/call", slow);
        peer.wait_for(is_handlers_progress);
        peer.notify("notifications/cancelled", json!({ "requestId": id }));
        assert_eq!(text(&peer.call(name, json!({}))), "call 3");
    }
}
