//! The workspace tool, through the gateway.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use crate::support::*;

fn through(tool: &str, arguments: Value) -> Value {
    json!({ "name": "workspace", "tool": tool, "arguments": arguments })
}

#[track_caller]
fn done(peer: &mut Peer, tool: &str, arguments: Value) -> Value {
    let mut result = peer.call("smith_call", through(tool, arguments));
    assert_ne!(result["isError"], true, "{result}");
    result["structuredContent"].take()
}

#[track_caller]
fn refused(peer: &mut Peer, tool: &str, arguments: Value, reason: &str) {
    let result = peer.call("smith_call", through(tool, arguments));
    assert_eq!(result["isError"], true, "{result}");
    assert_has(text(&result), reason);
}

/// Types `input`, and polls until the terminal shows `wanted`.
#[track_caller]
fn type_until(peer: &mut Peer, mut input: &str, wanted: &str) {
    let mut seen = String::new();
    eventually(wanted, || {
        let keys = json!({ "session_id": "main", "input": std::mem::take(&mut input) });
        seen += done(peer, "send_to_terminal", keys)["output"].as_str().unwrap();
        seen.contains(wanted)
    });
}

#[test]
fn an_agent_works_in_a_project_beside_a_person() {
    let project = Project::new();
    project.json(&["create", "workspace", "--grant"], 0);
    let mut peer = project.serve(&[]);
    edits_keep_bytes_and_yield_to_the_host(&project, &mut peer);
    file_tools_stay_inside(&project, &mut peer);
    hidden_files_are_refused_by_name(&project, &mut peer);
    a_timeout_kills_the_whole_command(&mut peer);
    a_terminal_keeps_its_state(&mut peer);
    peer.finish();

    let mut reader = project.serve(&["--read-only"]);
    refused(&mut reader, "write_file", json!({ "path": "run.sh", "content": "" }), "read-only");
    assert_eq!(done(&mut reader, "read_file", json!({ "path": "run.sh" }))["content"], "by hand\n");
    reader.finish();

    the_page_shares_a_clients_terminal(&project);
}

fn edits_keep_bytes_and_yield_to_the_host(project: &Project, peer: &mut Peer) {
    let script = project.write("run.sh", "\u{feff}one\r\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();
    let read = done(peer, "read_file", json!({ "path": "run.sh" }));
    assert_eq!(read["content"], "\u{feff}one\r\n");
    let edit =
        |after: &Value| json!({ "path": "run.sh", "content": "\u{feff}two\r\n", "expected_hash": after["hash"] });
    let written = done(peer, "write_file", edit(&read));
    assert_eq!(project.read("run.sh"), "\u{feff}two\r\n");
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o750);

    project.write("run.sh", "by hand\n");
    refused(peer, "write_file", edit(&written), "has changed");
    assert_eq!(project.read("run.sh"), "by hand\n");
}

fn file_tools_stay_inside(project: &Project, peer: &mut Peer) {
    symlink("/tmp", project.root.join("out")).unwrap();
    for path in ["../tmp/a", "/tmp/a", "out/a"] {
        refused(peer, "read_file", json!({ "path": path }), "outside the workspace");
        refused(peer, "write_file", json!({ "path": path, "content": "" }), "outside the workspace");
    }
    refused(peer, "create_file", json!({ "path": ".vscode/tasks.json" }), "is protected");
    done(peer, "copy", json!({ "source_path": "out", "target_path": "twin" }));
    assert!(project.root.join("twin").is_symlink());
    done(peer, "delete", json!({ "path": "twin" }));
    assert!(!project.root.join("twin").is_symlink());
}

fn hidden_files_are_refused_by_name(project: &Project, peer: &mut Peer) {
    for path in ["api/.env", "api/src/main.py", ".aws/config"] {
        project.write(path, "kept");
    }
    refused(peer, "read_file", json!({ "path": ".aws/config" }), ".aws is hidden");
    for (tool, arguments) in [
        ("read_file", json!({ "path": "api/.env" })),
        ("write_file", json!({ "path": "api/.env", "content": "" })),
        ("copy", json!({ "source_path": "api", "target_path": "backup" })),
        ("rename", json!({ "old_path": "api", "new_path": "backup" })),
        ("delete", json!({ "path": "api" })),
    ] {
        refused(peer, tool, arguments, "api/.env is hidden");
    }
    assert_eq!(done(peer, "list_files", json!({ "path": "api" }))["entries"][0]["hidden"], true);
    done(peer, "rename", json!({ "old_path": "api/src", "new_path": "moved" }));
    assert!(project.read("moved/main.py") == "kept" && !project.root.join("api/src").exists());
}

fn a_timeout_kills_the_whole_command(peer: &mut Peer) {
    let ran = done(peer, "execute_command", json!({ "command": "sleep 500 & echo $!; wait", "timeout": 2 }));
    assert_eq!((&ran["timed_out"], &ran["exit_code"]), (&json!(true), &json!(137)));
    let child: u32 = ran["stdout"].as_str().unwrap().trim().parse().unwrap();
    let probe = json!({ "command": format!("test -e /proc/{child}") });
    eventually("the child is gone", || done(peer, "execute_command", probe.clone())["exit_code"] == 1);
}

fn a_terminal_keeps_its_state(peer: &mut Peer) {
    done(peer, "create_terminal", json!({ "name": "main" }));
    type_until(peer, "n=42; test -t 0 && echo tty-$n\n", "tty-42");
    type_until(peer, "(echo busy-$n; exec sleep 500)\n", "busy-42");
    type_until(peer, "\u{3}", "$ ");
    type_until(peer, "echo $?-$n\n", "130-42");
    done(peer, "close_terminal", json!({ "session_id": "main" }));
    refused(peer, "send_to_terminal", json!({ "session_id": "main", "input": "" }), "no terminal main");
}

fn the_page_shares_a_clients_terminal(project: &Project) {
    let http = project.serve_http(&[]);
    let call = json!({ "name": "smith_call", "arguments": through("create_terminal", json!({ "name": "shared" })) });
    let headers = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", "smith_call")];
    assert_has(http.post(&headers, &request(1, "tools/call", modern(call)).to_string()).1, "session_id");

    let (bearer, mut input) = (format!("Bearer {}", http.token), "echo page-$((6 * 7))\n");
    eventually("the page sees the answer", || {
        let body = through("send_to_terminal", json!({ "session_id": "shared", "input": std::mem::take(&mut input) }));
        let (status, reply) = post(&http.address, "/api/call", &[("authorization", &bearer)], &body.to_string());
        assert!(status == 200 && reply.contains("running"), "{reply}");
        reply.contains("page-42")
    });
}
