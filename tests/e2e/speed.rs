//! The work that smith saves. How much time that saves is for the benchmark to say.

use crate::support::*;

#[test]
fn on_the_containerd_store_a_new_tool_needs_no_builder_and_one_save_serves_all() {
    if lacks(Need::DockerCli) {
        return;
    }
    let project = Project::new();
    std::fs::remove_file(project.outside(IMAGE_CACHE)).unwrap();
    let engine_calls =
        |name| run(&mut project.command(&["-v", "create", "-"]), node_spec(name, "1", "")).expect(0).stderr;
    let [_, second] = ["loaded-first", "loaded-second"].map(engine_calls);
    let has_containerd_store = docker(&["info", "-f", "{{.DriverStatus}}"]).contains("io.containerd.snapshotter");
    let made = ["load", "build", "save"].map(|call| second.contains(&format!("engine: {call} ")));
    assert_eq!(made, [has_containerd_store, !has_containerd_store, false], "{second}");
}

#[test]
fn smith_create_starts_only_a_tool_that_has_passed_and_has_no_permissions() {
    let project = Project::new();
    project.configure("approve: { network: [example.com] }");
    let mut gateway = project.serve(&[]);
    let mut create = |spec: String| gateway.call("smith_create", json!({ "spec": spec }))["isError"] != true;
    assert!(!create(node_spec("early-failed", "1", "").replace("expect_contains: pong", "expect_contains: other")));
    assert!(create(node_spec("early-permitted", "1", "permissions: { network: [example.com] }")));
    assert!(create(node_spec("early-sealed", "(await import('node:os')).hostname()", "")));

    eventually("only the sealed tool has a container", || {
        ["early-failed", "early-permitted", "early-sealed"].map(|name| containers_of(name).len()) == [0, 0, 1]
    });
    let started = containers_of("early-sealed");
    assert_eq!([text(&gateway.call("early-sealed", json!({})))], *started);
}

#[test]
fn the_first_call_after_smith_create_starts_no_container() {
    let project = Project::new();
    let log = project.outside("stderr");
    let mut serve = std::process::Command::new("sh");
    serve.args(["-c", r#"exec "$0" serve --verbose 2>"$1""#, SMITH]).arg(&log);
    let mut gateway = Peer::spawn(project.with_own_settings(&mut serve));
    gateway.call("smith_create", json!({ "spec": node_spec("early-used", "'answer'", "") }));
    let containers = || project.read(&log).matches("create a container").count();
    eventually("there is one for its test, and one beside that", || containers() == 2);
    assert_eq!(text(&gateway.call("early-used", json!({}))), "answer");
    assert_eq!(gateway.finish().0, 0);
    assert_eq!(containers(), 2, "{}", project.read(&log));
}
