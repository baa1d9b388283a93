//! Calls whose container stops, or stops reading.

use crate::support::*;

const WAIT: &str = "new Promise(() => ctx.progress(1))";

fn begin_waiting(gateway: &mut Peer, tool: &str) -> u64 {
    let id = gateway.send("tools/call", json!({ "name": tool, "_meta": { "progressToken": 1 } }));
    gateway.wait_for(is_handlers_progress);
    id
}

#[test]
fn a_revoke_or_the_gateways_end_is_named_as_the_cause() {
    let project = Project::new();
    let extra = "limits: { timeout: 1h }\npermissions: { network: [example.com] }";
    project.create(&node_spec("cut-short", WAIT, extra), &["--grant"], 0);
    let mut gateway = project.serve(&[]);
    let id = begin_waiting(&mut gateway, "cut-short");
    project.json(&["revoke", "cut-short"], 0);
    let revoked = text(&gateway.result(id));
    assert_has(&revoked, "the approval of cut-short was revoked during the call");

    project.json(&["approve", "cut-short", "--yes"], 0);
    let id = begin_waiting(&mut gateway, "cut-short");
    docker(&["kill", &docker(&["ps", "-qf", "label=dev.smith.tool=cut-short"])]);
    let killed = text(&gateway.result(id));
    assert_has(&killed, "it exited with status 137");

    let id = begin_waiting(&mut gateway, "cut-short");
    signal(gateway.child.id(), "TERM");
    let stopped = text(&gateway.result(id));
    assert_has(&stopped, "the gateway was stopped during the call");
    assert!([revoked, killed, stopped].iter().all(|text| !text.contains("engine")));
}

#[test]
fn a_tool_that_stops_reading_takes_bounded_memory_and_is_replaced() {
    let project = Project::new();
    let freeze =
        "(ctx.progress(1), setTimeout(() => process.kill(process.ppid, 'SIGSTOP'), 100), new Promise(() => {}))";
    project.create(&node_spec("deaf", freeze, "limits: { timeout: 1h }"), &[], 0);
    let mut gateway = project.serve(&[]);
    let cancel = |gateway: &mut Peer, id| gateway.notify("notifications/cancelled", json!({ "requestId": id }));
    let id = begin_waiting(&mut gateway, "deaf");
    let container = docker(&["ps", "-qf", "label=dev.smith.tool=deaf"]);
    eventually("its supervisor is stopped", || docker(&["top", &container, "-o", "pid,stat"]).contains(" T"));
    cancel(&mut gateway, id);

    let megabytes = 4;
    let arguments = json!({ "value": "x".repeat(megabytes << 20) }).to_string();
    for id in 1000..1060 {
        gateway.write(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"deaf","arguments":{arguments}}}}}"#
        ));
        gateway.ask("ping", json!({}));
        cancel(&mut gateway, id);
    }
    assert_eq!(text(&gateway.call("deaf", json!({ "value": "ping" }))), "pong");
    assert!(!containers_of("deaf").contains(&container));
    if lacks(Need::Linux) {
        return;
    }
    let peak = project.read(format!("/proc/{}/status", gateway.child.id()));
    let peak_kib: usize = peak.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak_kib >> 10 < 40 * megabytes, "the gateway took {peak_kib} KiB");
}
