//! What one call does must not harm another tool, or a later call.

use std::{
    io::{Read, Write},
    net::TcpListener,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::support::*;

#[test]
fn a_flood_on_stderr_leaves_the_call_log_and_its_own_last_lines() {
    let project = Project::new();
    let flood = "(() => { for (let n = 1; n <= 500000; n++) console.error(`line ${n}`); return 'done'; })()";
    project.create(&node_spec("floods", flood, "limits: { timeout: 2m }"), &[], 0);
    project.create(&node_spec("keeps-quiet", "'quiet'", ""), &[], 0);
    let mut gateway = project.serve(&["--all"]);
    assert_eq!(text(&gateway.call("keeps-quiet", json!({}))), "quiet");
    assert_eq!(text(&gateway.call("floods", json!({}))), "done");

    let logs = |name| project.json(&["logs", name, "-n", "3"], 0)["lines"].take();
    eventually("the last line is in the log", || logs("floods").to_string().contains("line 500000"));
    assert_eq!(logs("keeps-quiet")[0]["event"], "call");
    assert_eq!(project.json(&["status"], 0)["requests"].as_array().unwrap().len(), 2);
}

#[test]
fn the_processes_that_a_call_leaves_end_with_it_unless_the_tool_is_stateful() {
    let spec = |name: &str, extra: &str| {
        format!(
            r#"
name: {name}
description: Runs a line of shell
inputs: [{{ name: line, required: true }}]
handler:
  node: |
    import {{ spawnSync }} from "node:child_process";
    export default ({{ line }}) => spawnSync("sh", ["-c", line], {{ encoding: "utf8" }}).stdout;
tests: [{{ input: {{ line: echo a }}, expect_contains: a }}]
{extra}"#
        )
    };
    let project = Project::new();
    project.create(&spec("forgets-processes", ""), &[], 0);
    project.create(&spec("keeps-processes", "stateful: true"), &[], 0);
    let mut gateway = project.serve(&["--all"]);
    let mut shell = |tool, line: &str| text(&gateway.call(tool, json!({ "line": line }))).trim().to_owned();
    let count = "ps -o args | grep -c '^slee[p] 900'";
    let background =
        |times, launcher| format!("exec 2>&-; for _ in $(seq {times}); do {launcher} sleep 900 >&- & done");

    // The first is more than the container may have. The others leave the worker's session, or its environment.
    for line in [background(600, ""), background(3, "setsid"), background(3, "env -i")] {
        shell("forgets-processes", &line);
        assert_eq!(shell("forgets-processes", count), "0", "{line}");
    }
    shell("keeps-processes", &background(3, ""));
    eventually("a stateful tool's processes run on", || shell("keeps-processes", count) == "3");
}

#[test]
fn connections_beyond_the_relays_limit_wait_for_their_turn() {
    // This server needs more than the 256 open files that a Mac's shell allows. smith is then started with that limit.
    setrlimit(Resource::Nofile, Rlimit { current: Some(4096), ..getrlimit(Resource::Nofile) }).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        // It answers none until the relay is full, and the others have had time to reach it.
        let first: Vec<_> = listener.incoming().flatten().take(256).collect();
        std::thread::sleep(std::time::Duration::from_secs(1));
        for mut stream in first.into_iter().chain(listener.incoming().flatten()) {
            std::thread::spawn(move || stream.read_exact(&mut [0]).and_then(|()| stream.write_all(b"ok")));
        }
    });
    let spec = format!(
        r#"
name: many-connections
description: Opens every connection before it uses any
permissions: {{ network: ["localhost:{port}"] }}
inputs: [{{ name: count, type: integer, required: true }}]
tests: [{{ input: {{ count: 0 }}, expect: "0" }}]
limits: {{ timeout: 2m }}
handler:
  node: |
    import {{ once }} from "node:events";
    import {{ connect }} from "node:net";
    import {{ text }} from "node:stream/consumers";
    export default async ({{ count }}) => {{
      const sockets = Array.from({{ length: count }}, () => connect({port}, "127.0.0.1"));
      const replies = Promise.all(sockets.map((socket) => text(socket).catch(String)));
      await Promise.all(sockets.map((socket) => once(socket, "connect")));
      for (const socket of sockets) socket.write("?");
      return String((await replies).filter((reply) => reply === "ok").length);
    }};"#
    );
    let project = Project::new();
    project.create(&spec, &["--grant"], 0);
    assert_eq!(project.shell("ulimit -Sn 256 && smith call many-connections count=400").expect(0).stdout, "400\n");
}
