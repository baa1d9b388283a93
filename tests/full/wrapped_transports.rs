//! Servers at URLs on each official SDK, era and transport.

use std::process::Command;

use crate::support::*;

#[test]
fn each_era_and_transport_of_the_official_sdks_works() {
    let (project, port) = (Project::new(), free_port());
    let (oldest, stateless) = (Local::reference(0), Local::start("servers/stateless.mjs", &[]));
    let mut python = Command::new(installed("venv/bin/python"));
    let _python = Owned::spawn(python.args([repo("tests/fixtures/servers/adder.py"), port.to_string()]));
    project.wrap_url("oldest", &oldest.url("/sse"));
    project.wrap_url("stateless", &stateless.url("/mcp"));
    eventually("it listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    project.wrap_url("python", &format!("http://127.0.0.1:{port}/mcp"));

    let (mut peer, _) = project.attentive_client(&["serve"]);
    assert_eq!(text(&peer.call("test_simple_text", json!({}))), "Some text");
    let sum = peer.call("add", json!({ "a": 9007199254740993_u64, "b": 2 }));
    assert_eq!(sum["structuredContent"]["result"], 9007199254740995_u64);
    assert_eq!(peer.ask("resources/read", json!({ "uri": "squares://12" }))["contents"][0]["text"], "144");
    let greeting = peer.begin("greet", json!({}));
    let question = peer.hear("elicitation/create");
    peer.reply(&question, json!({ "action": "accept", "content": { "name": "world" } }));
    assert_eq!(text(&peer.result(greeting)), "Hello, world");

    project.json(&["import", "url", &oldest.url("/elsewhere"), "--name", "astray"], 0);
    assert_has(&project.json(&["create", "astray", "--grant"], 5)["error"]["hint"], "often ends in /mcp");
}

#[test]
fn the_call_after_a_restart_works_on_the_oldest_transport_too() {
    let (project, server) = (Project::new(), Local::reference(0));
    let port = server.port;
    project.wrap_url("streaming", &server.url("/sse"));
    let mut peer = project.serve(&[]);
    assert_eq!(text(&peer.call("test_simple_text", json!({}))), "Some text");
    drop(server);
    let _server = Local::reference(port);
    let after = text(&peer.call("test_simple_text", json!({})));
    assert!(after.starts_with("Some text") && after.contains("state from earlier calls is lost"), "{after}");
}

#[test]
fn a_server_behind_tls_is_reached_by_name_or_address_once_its_authority_is_trusted() {
    let (mut project, server) = (Project::new(), Local::reference(0));
    let certificates = project.outside("certificates");
    issue_certificate(&certificates, "DNS:localhost,IP:127.0.0.1");
    let tls = Local::start("servers/tls.mjs", &[certificates.to_str().unwrap(), &server.port.to_string()]);
    for (name, host) in [("tls-name", "localhost"), ("tls-address", "127.0.0.1")] {
        project.json(&["import", "url", &format!("https://{host}:{}/mcp", tls.port), "--name", name], 0);
    }
    assert_has(&project.json(&["create", "tls-name", "--grant"], 5)["error"]["hint"], "ca_file");

    // The builds still need this machine's own.
    let own = std::env::var("SMITH_CA_FILE").map(|path| project.read(path)).unwrap_or_default();
    let bundle = project.write(project.outside("ca.pem"), own + &project.read(certificates.join("ca.pem")));
    project.env.push(("SMITH_CA_FILE".into(), bundle.display().to_string()));
    for name in ["tls-name", "tls-address"] {
        project.json(&["create", name, "--grant"], 0);
        assert_eq!(project.call(&[name, "test_simple_text"]), "Some text");
    }
}
