//! Servers from npm and PyPI become tools.

use crate::{promises::assert_portable, support::*};

#[test]
fn an_npm_server_is_pinned_sandboxed_and_called() {
    let project = Project::new();
    project.write("docs/note.txt", "from the host");
    let import = ["import", "npm", "@modelcontextprotocol/server-filesystem", "--mount", "docs:/docs", "--", "/docs"];
    project.smith(&import).expect(0);
    assert_has(
        project.read(format!("{MCPSMITH}/tools/server-filesystem.yaml")),
        "npm: '@modelcontextprotocol/server-filesystem@20",
    );
    assert_portable(&project.json(&["create", "server-filesystem", "--grant"], 0)["tools"]);
    assert_eq!(project.json(&["list"], 0)["tools"][0]["status"], "protocol-only");
    assert_eq!(project.call(&["server-filesystem", "read_text_file", "path=/docs/note.txt"]), "from the host");
    assert_has(project.call_error(&["server-filesystem", "write_file", "path=/docs/new", "content=x"]), "read-only");
    assert_has(&project.json(&["import", "npm", "is-number@999"], 4)["error"]["log"], "999");
}

#[test]
fn a_pypi_server_gets_the_promises_of_the_supervisor() {
    let project = Project::new();
    project.json(&["import", "pypi", "mcp-server-time", "--name", "clock"], 0);
    assert_has(project.read(format!("{MCPSMITH}/tools/clock.yaml")), "pypi: mcp-server-time==");
    let created = project.json(&["create", "clock"], 0);

    // A bare call with stdin closed at once, which the Python SDK would refuse.
    let mut peer = Peer::docker(created["image"].as_str().unwrap(), &[]);
    peer.begin("get_current_time", json!({ "timezone": "Asia/Tokyo" }));
    let (code, replies) = peer.finish();
    assert_eq!(code, 0);
    assert_has(text(&replies[0]["result"]), "+09:00");
}
