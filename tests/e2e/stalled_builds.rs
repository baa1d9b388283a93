//! A package index that takes connections and never answers.

use std::{
    io::{BufRead, BufReader, Read},
    net::{TcpListener, TcpStream},
    process::Stdio,
};

use crate::support::*;

fn with_silent_index() -> (Project, TcpListener) {
    let index = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", index.local_addr().unwrap());
    (Project::new().with_env("SMITH_NPM_REGISTRY", &url).with_env("SMITH_BUILD_NETWORK", "host"), index)
}

fn spec(name: &str) -> String {
    node_spec(name, "1", "docker: { dependencies: [is-number@7] }")
}

#[track_caller]
fn assert_hangs_up(mut client: TcpStream) {
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    client.read_to_end(&mut Vec::new()).expect("the package manager is stopped");
}

#[test]
fn cancelling_smith_create_stops_its_work_and_a_wait_says_what_it_is_for() {
    let (project, index) = with_silent_index();
    let mut gateway = project.serve(&[]);
    let creating = gateway.begin("smith_create", json!({ "spec": spec("stalled") }));
    let (npm, _) = index.accept().unwrap();

    let plain = project.write("plain.yaml", node_spec("stalled", "'made'", ""));
    let mut second = project.command(&["create", plain.to_str().unwrap()]);
    let mut second = Owned::spawn(second.env("SMITH_NPM_REGISTRY", "").stdout(Stdio::null()).stderr(Stdio::piped()));
    let mut said = BufReader::new(second.0.stderr.take().unwrap()).lines();
    assert_eq!(said.next().unwrap().unwrap(), "Waiting for another request that is making stalled");

    let page = project.serve_http(&[]);
    let in_flight = || page.get("/api/in-flight")["calls"].take();
    eventually("the page lists the build with its step", || in_flight()[0]["progress"]["message"].is_string());
    assert_eq!([&in_flight()[0]["name"], &in_flight()[0]["tool"]], ["stalled", "smith_create"]);

    gateway.notify("notifications/cancelled", json!({ "requestId": creating }));
    assert_hangs_up(npm);
    eventually("the page no longer lists it", || in_flight() == json!([]));
    assert!(second.0.wait().unwrap().success());
    assert_eq!(text(&gateway.call("smith_call", json!({ "name": "stalled" }))), "made");
}

#[test]
fn a_build_is_stopped_at_its_deadline() {
    let (project, _index) = with_silent_index();
    let project = project.with_env("SMITH_BUILD_TIMEOUT", "3s");
    let error = project.create(&spec("past-deadline"), &[], 4)["error"].take();
    assert_eq!(error["message"], "the build was stopped after 3s");
    assert_has(&error["hint"], "SMITH_BUILD_TIMEOUT");

    let project = project.with_env("SMITH_BUILD_TIMEOUT", "soon");
    assert_has(&project.create(&spec("past-deadline"), &[], 2)["error"]["message"], "`soon` is not a duration");
}

#[test]
fn cancelling_smith_create_stops_a_step_of_the_builder() {
    let (project, marker) = (Project::new(), format!("endless-{}", std::process::id()));
    let spec = node_spec("endless", "1", &format!("docker: {{ setup: ['sleep 600 # {marker}'] }}"));
    let step_runs = || docker(&["ps", "--no-trunc", "--format", "{{.Command}}"]).contains(&marker);

    project.configure("approve: { in_client: true }");
    let mut gateway = Peer::spawn(&mut project.command(&["serve"]));
    let mut greeting = hello("2025-11-25");
    greeting["capabilities"] = json!({ "elicitation": { "form": {} } });
    gateway.ask("initialize", greeting);
    gateway.notify("notifications/initialized", json!({}));
    let creating = gateway.begin("smith_create", json!({ "spec": spec }));
    let question = gateway.wait_for(|message| message["method"] == "elicitation/create");
    gateway.write(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept", "content": {} } }));
    eventually("the step runs", step_runs);
    gateway.notify("notifications/cancelled", json!({ "requestId": creating }));
    eventually("the step has ended", || !step_runs());
}
