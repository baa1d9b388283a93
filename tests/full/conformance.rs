//! The protocol's own conformance suite and Inspector, which need a current Node.

use std::process::Command;

use crate::support::*;

#[test]
fn the_gateway_passes_the_conformance_scenarios() {
    let project = Project::new();
    project.json(&["create", &repo("tests/fixtures/conformance.yaml")], 0);
    let http = project.serve_http(&[]);
    // The suite cannot send a token.
    let door = Local::start("forward.cjs", &[&http.token, http.address.rsplit(':').next().unwrap()]);
    let calls = ["simple-text", "image", "audio", "embedded-resource", "mixed-content", "error", "with-progress"]
        .map(|kind| format!("tools-call-{kind}"));
    for scenario in ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]
        .into_iter()
        .chain(calls.iter().map(String::as_str))
    {
        let mut suite = Command::new(installed("node/bin/node"));
        suite.arg(repo("node_modules/.bin/conformance")).args([
            "server",
            "--url",
            &format!("http://localhost:{}/mcp", door.port),
            "--scenario",
            scenario,
        ]);
        assert_has(run(suite.current_dir(&project.root), "").expect(0).stdout, ", 0 failed");
    }
}

#[test]
fn the_inspector_calls_a_tool() {
    let project = Project::new();
    project.create(&node_spec("inspected", "`got ${args.value}`", ""), &[], 0);
    let http = project.serve_http(&[]);
    let mut inspector = Command::new(installed("node/bin/node"));
    inspector.arg(installed("inspector/node_modules/.bin/mcp-inspector")).env("HOME", project.outside("home"));
    inspector.args([
        "--cli",
        &http.url,
        "--transport",
        "http",
        "--header",
        &format!("Authorization: Bearer {}", http.token),
    ]);
    assert_has(
        run(inspector.args(["--method", "tools/call", "--tool-name", "inspected", "--tool-arg", "value=it"]), "")
            .expect(0)
            .stdout,
        "got it",
    );
}
