//! The protocol's own conformance suite and Inspector, which need a current Node.

use std::{collections::BTreeMap, process::Command};

use crate::support::*;

#[test]
fn the_gateway_passes_the_conformance_scenarios() {
    let project = Project::new();
    project.json(&["create", &repo("tests/fixtures/conformance.yaml")], 0);
    let passed = passed_by_gateway(&project);
    let calls = ["simple-text", "image", "audio", "embedded-resource", "mixed-content", "error", "with-progress"];
    let others = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"];
    for scenario in calls.map(|kind| format!("tools-call-{kind}")).into_iter().chain(others.map(Into::into)) {
        assert_eq!(passed.get(&scenario), Some(&true), "{scenario}");
    }
}

#[test]
fn a_server_that_passes_every_scenario_passes_them_through_the_gateway() {
    let (project, server) = (Project::new(), Local::reference(0));
    let mut expected = passed_at(&project, server.port);
    assert!(expected.len() >= 30 && expected.values().all(|&passed| passed), "{expected:?}");
    // It looks for `$schema` and `$defs`, which smith takes out so that every client accepts the schema.
    expected.insert("json-schema-2020-12".into(), false);
    project.wrap_url("conforming", &server.url("/mcp"));
    assert_eq!(passed_by_gateway(&project), expected);
}

fn passed_by_gateway(project: &Project) -> BTreeMap<String, bool> {
    let http = project.serve_http(&[]);
    // The suite cannot send a token.
    let proxy = Local::start("forward.cjs", &[&http.token, http.address.rsplit(':').next().unwrap()]);
    passed_at(project, proxy.port)
}

/// Whether each of the suite's scenarios for servers has passed.
fn passed_at(project: &Project, port: u16) -> BTreeMap<String, bool> {
    let (mut suite, url) = (Command::new(installed("node/bin/node")), format!("http://localhost:{port}/mcp"));
    suite.arg(repo("node_modules/.bin/conformance")).args(["server", "--suite", "all", "--url", &url]);
    let report = run(suite.current_dir(&project.root), "").stdout;
    let verdict =
        |line: &str| Some((line.strip_prefix(['✓', '✗'])?.split_once(':')?.0.trim().into(), line.starts_with('✓')));
    report.lines().filter_map(verdict).collect()
}

/// The suite plays the servers. Its other scenarios need a client that logs in unasked, an identity or other grants,
/// except `2025-03-26-oauth-metadata-backcompat`, whose metadata names an issuer that RFC 8414 rules out.
#[test]
fn a_login_passes_the_scenarios_for_authorisation() {
    let scenarios = "metadata-default metadata-var1 metadata-var2 metadata-var3 scope-from-www-authenticate \
        scope-from-scopes-supported scope-omitted-when-undefined token-endpoint-auth-basic token-endpoint-auth-post \
        token-endpoint-auth-none 2025-03-26-oauth-endpoint-fallback \
        resource-mismatch offline-access-scope offline-access-not-supported";
    let client = r#"set -e
        "$SMITH" import url "$1" --name guarded
        "$SMITH" login guarded --no-browser 2>&1 | while read -r line; do
            case $line in http*) curl -sSL --noproxy '*' "$line" ;; *) echo "$line" >&2 ;; esac
        done"#;
    for scenario in scenarios.split_whitespace() {
        let project = Project::new();
        let command = format!("sh {}", project.write(project.outside("client.sh"), client).display());
        let mut suite = Command::new(installed("node/bin/node"));
        suite.arg(repo("node_modules/.bin/conformance"));
        suite.args(["client", "--command", &command, "--scenario", &format!("auth/{scenario}")]);
        let ran = run(project.with_own_settings(&mut suite).env("SMITH", SMITH), "");
        assert_eq!(ran.code, 0, "{scenario}: {}", ran.stderr);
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
