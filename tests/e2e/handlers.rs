//! What a handler can return and rely on.

use crate::support::*;

const SHAPES: &str = r#"
name: shapes
description: Returns every shape
stateful: true
limits: { timeout: 2s, memory: 128MiB }
handler:
  node: |
    let count = 0;
    export const next = () => ++count;
    export const mixed = (args, ctx) => [ctx.text("a"), ctx.audio(Buffer.from("b"), "audio/wav"), ctx.resource("x://c", "c", "text/plain")];
    export const typed = ({ mode }) => {
      if (mode === "throw") throw new Error("no luck", { cause: new Error("the cause") });
      return { total: mode === "wrong" ? "many" : 1 };
    };
    export async function stall({ mode }, ctx) {
      ctx.progress(1, 2);
      if (mode === "heed") await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));
      for (const hoard = []; mode === "hoard"; ) hoard.push(Buffer.alloc(1 << 24, 1));
      while (mode === "spin");
      if (mode === "block") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      return "done";
    }
tools:
  - { name: next, description: Counts }
  - { name: mixed, description: Content }
  - { name: typed, description: Has outputs, inputs: &mode [{ name: mode, default: fine }], outputs: [{ name: total, type: integer }] }
  - { name: stall, description: Stalls, inputs: *mode }
tests:
  - { tool: next, expect: 1 }
  - { tool: next, expect: { result: 2 } }
  - { tool: mixed, expect_content: [{ type: audio, mime: audio/wav }, { type: resource, mime: text/plain }] }
  - { tool: typed, expect: { total: 1 } }
  - { tool: typed, input: { mode: wrong }, expect_error: "does not match `outputs`: `total`" }
  - { tool: stall, expect_exit_code: 0 }
"#;

#[test]
fn a_stateful_tool_keeps_its_state_and_says_when_it_is_lost() {
    let project = Project::new();
    project.create(SHAPES, &[], 0);
    let mut peer = Peer::spawn(&mut project.command(&["run", "shapes"]));
    let next = |peer: &mut Peer| text(&peer.call("next", json!({})));
    assert_eq!(next(&mut peer), r#"{"result":1}"#);

    let thrown = peer.call("typed", json!({ "mode": "throw" }));
    assert_eq!(thrown, json!({ "content": [{ "type": "text", "text": "no luck: the cause" }], "isError": true }));
    assert_eq!(text(&peer.call("stall", json!({ "mode": "heed" }))), "The call timed out after 2s (limits.timeout)");
    assert_eq!(next(&mut peer), r#"{"result":2}"#, "a handler that heeds its signal keeps its state");

    assert_has(text(&peer.call("stall", json!({ "mode": "spin" }))), "state from earlier calls is lost");
    assert_eq!(next(&mut peer), r#"{"result":1}"#);
    assert_has(text(&peer.call("stall", json!({ "mode": "hoard" }))), "limits.memory");

    let id = peer.send(
        "tools/call",
        json!({ "name": "stall", "arguments": { "mode": "block" }, "_meta": { "progressToken": "p" } }),
    );
    let update = peer.wait_for(is_handlers_progress);
    assert_eq!(update["params"], json!({ "progress": 1, "total": 2, "progressToken": "p" }));
    peer.notify("notifications/cancelled", json!({ "requestId": id }));
    assert_has(next(&mut peer), "state from earlier calls is lost");
}

#[test]
fn a_line_that_is_no_request_gets_an_error_and_the_server_goes_on() {
    let project = Project::new();
    project.create(&node_spec("garbled", "1", ""), &[], 0);
    let mut peer = project.supervisor("garbled").start(&[]);
    peer.write("not json");
    peer.write(r#"{"id": 70, "method": 5}"#);
    peer.write(request(71, "tools/call", json!({ "name": "garbled", "arguments": { "value": "x".repeat(17 << 20) } })));
    assert_eq!(peer.wait_for(|reply| reply.get("id").is_none())["error"]["code"], -32700);
    assert_eq!(peer.wait_for(|reply| reply["id"] == 70)["error"]["code"], -32600);
    assert_has(&peer.wait_for(|reply| reply["id"] == 71)["error"]["message"], "16 MiB");
    assert_eq!(text(&peer.call("garbled", json!({ "value": "ping" }))), "pong");
    assert_eq!(peer.finish().0, 0);
}

#[test]
fn a_python_error_names_its_remedy_and_shows_only_the_handlers_frames() {
    let spec =
        "name: lacking\ndescription: x\nhandler:\n  python: 'def handle(args): import absent'\ntests: [{ expect: x }]";
    let error = &Project::new().create(spec, &[], 5)["error"];
    assert_has(&error["actual"], "docker.dependencies");
    let trace = error["stderr"].as_str().unwrap();
    assert!(trace.contains("in handle") && !trace.contains("python-worker"), "{trace}");
}
