//! Builds that wait for an index or a registry, and what a cancellation or a deadline makes of them.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
    sync::mpsc::{Receiver, channel},
    time::Duration,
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

/// Gives the gateway and the ID of the request, which has had the user's yes.
fn begin_approved_create(project: &Project, spec: &str) -> (Peer, u64) {
    project.configure("approve: { in_client: true }");
    let mut gateway = Peer::spawn(&mut project.command(&["serve"]));
    let mut greeting = hello("2025-11-25");
    greeting["capabilities"] = json!({ "elicitation": { "form": {} } });
    gateway.ask("initialize", greeting);
    gateway.notify("notifications/initialized", json!({}));
    let params = json!({ "name": "smith_create", "arguments": { "spec": spec }, "_meta": { "progressToken": 1 } });
    let creating = gateway.send("tools/call", params);
    let question = gateway.wait_for(|message| message["method"] == "elicitation/create");
    gateway.write(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept", "content": {} } }));
    (gateway, creating)
}

/// The gateway takes messages in order, so it has dropped the request when it has answered two more.
fn cancel(gateway: &mut Peer, request: u64) {
    gateway.notify("notifications/cancelled", json!({ "requestId": request }));
    (0..2).for_each(|_| _ = gateway.ask("ping", json!({})));
}

#[track_caller]
fn assert_hangs_up(mut client: TcpStream) {
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    client.read_to_end(&mut Vec::new()).expect("the package manager is stopped");
}

#[test]
fn cancelling_smith_create_stops_its_work_and_a_wait_says_what_it_is_for() {
    if lacks(Need::LocalEngine) {
        return;
    }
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
    if lacks(Need::LocalEngine) {
        return;
    }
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

    let (mut gateway, creating) = begin_approved_create(&project, &spec);
    eventually("the step runs", step_runs);
    gateway.notify("notifications/cancelled", json!({ "requestId": creating }));
    eventually("the step has ended", || !step_runs());
}

/// Gives each connection that asks a registry for a manifest, unanswered.
fn manifest_requests(registry: TcpListener) -> Receiver<TcpStream> {
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for mut client in registry.incoming().flatten() {
            let mut head = [0; 4096];
            let length = client.read(&mut head).unwrap_or(0);
            if String::from_utf8_lossy(&head[..length]).contains("/manifests/") {
                let Ok(()) = sender.send(client) else { return };
            } else {
                reply(client, "200 OK");
            }
        }
    });
    requests
}

fn reply(mut client: TcpStream, status: &str) {
    let _ = write!(client, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
}

/// Only the containerd store ends a pull this early when its client hangs up.
#[test]
fn a_pull_outlives_a_cancelled_request() {
    if lacks(Need::LocalEngine) {
        return;
    }
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("docker: {{ base_image: '{}/held:1' }}", registry.local_addr().unwrap());
    let requests = manifest_requests(registry);
    let project = Project::new();
    let (mut gateway, creating) = begin_approved_create(&project, &node_spec("pulling", "1", &base));
    let mut held = requests.recv_timeout(PATIENCE).unwrap();
    cancel(&mut gateway, creating);

    // Only a pull that goes on follows these. The pauses let the engine notice if smith has hung up.
    for _ in 0..3 {
        std::thread::sleep(Duration::from_millis(100));
        reply(held, "307 Moved\r\nlocation: /v2/held/manifests/2");
        held = requests.recv_timeout(PATIENCE).expect("the engine has stopped pulling");
    }
}

#[test]
fn the_build_of_a_runtime_names_each_step_that_is_not_cached() {
    let base = format!("stepping-{}", std::process::id());
    run(plain_build("docker", &base).arg("-"), format!("FROM node:24-alpine\nLABEL {base}=yes\n")).expect(0);
    let project = Project::new();
    project.write(
        "a.yaml",
        node_spec("stepping", "1", &format!("docker: {{ base_image: {base}, packages: [no-such-package] }}")),
    );
    let stderr = project.smith(&["create", "a.yaml", "--grant"]).expect(4).stderr;
    docker(&["rmi", &base]);
    assert_has(stderr, "\nInstalling system packages\nerror:");
}

#[test]
fn a_shared_runtime_outlives_a_cancelled_request() {
    let base = format!("outliving-{}", std::process::id());
    run(plain_build("docker", &base).arg("-"), format!("FROM node:24-alpine\nLABEL {base}=yes\n")).expect(0);
    let project = Project::new();
    let spec = node_spec("outliving", "1", &format!("docker: {{ base_image: {base} }}"));
    let (mut gateway, creating) = begin_approved_create(&project, &spec);
    gateway.wait_for(|message| message["params"]["message"].to_string().contains("Building the runtime"));
    cancel(&mut gateway, creating);

    let label = format!("label={base}");
    let listing = ["images", "-q", "-f", "reference=smith-cache/runtime", "-f", &label];
    let mut runtime = String::new();
    eventually("the runtime is built", || {
        runtime = run(Command::new("docker").args(listing), "").stdout;
        !runtime.is_empty()
    });
    assert_eq!(project.json(&["list"], 0)["tools"], json!([]));
    [runtime.trim(), &base].into_iter().for_each(remove_image);
}
