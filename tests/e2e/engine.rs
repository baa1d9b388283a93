//! Finding the engine, and pulling through it.

use std::{fs, path::Path, process::Command};

use crate::support::*;

pub fn current_engine() -> String {
    std::env::var("DOCKER_HOST").unwrap_or_else(|_| docker(&["context", "inspect", "-f", "{{.Endpoints.docker.Host}}"]))
}

/// In a project from [`with_idle_tool`], this needs the engine, and gives it next to no work.
const STOP: &[&str] = &["stop", "idle"];

fn with_idle_tool() -> Project {
    let project = Project::new();
    project.write(format!("{MCPSMITH}/catalog.yaml"), "tools: [{ name: idle }]");
    project
}

#[test]
fn an_engine_that_the_user_named_is_never_swapped() {
    for address in ["tcp://127.0.0.1:1", "unix:///nowhere.sock"] {
        let project = Project::new().with_env("DOCKER_HOST", address);
        let error = &project.create(&node_spec("no-engine", "1", ""), &[], 3)["error"];
        assert_eq!(error["kind"], "no_engine");
        assert_has(&error["message"], address);
        assert!(project.snapshot().is_empty());
    }
}

#[test]
fn the_context_is_used_and_docker_host_comes_before_it() {
    if lacks(Need::DockerCli) {
        return;
    }
    let project = with_idle_tool();
    let config = project.outside("docker");
    let cli = |args: &[&str]| {
        run(Command::new("docker").env("DOCKER_CONFIG", &config).env_remove("DOCKER_HOST").args(args), "").expect(0)
    };
    cli(&["context", "create", "good", "--docker", &format!("host={}", current_engine())]);
    cli(&["context", "create", "dead", "--docker", "host=tcp://127.0.0.1:1"]);
    let stop = |env: &[(&str, &str)]| {
        run(project.command(STOP).env("DOCKER_CONFIG", &config).env_remove("DOCKER_HOST").envs(env.to_vec()), "")
    };

    cli(&["context", "use", "good"]);
    stop(&[]).expect(0);
    cli(&["context", "use", "dead"]);
    assert_has(stop(&[]).expect(3).stderr, "context `dead`");
    stop(&[("DOCKER_CONTEXT", "good")]).expect(0);
    stop(&[("DOCKER_CONTEXT", "absent")]).expect(3);
    stop(&[("DOCKER_HOST", &current_engine())]).expect(0);
}

/// A second way to the engine, which a test may take away.
fn link_to_engine(socket: &Path) {
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(current_engine().trim_start_matches("unix://"), socket).unwrap();
}

#[test]
fn a_usual_socket_is_found() {
    if lacks(Need::DockerCli) {
        return;
    }
    for socket in ["home/.colima/default/docker.sock", "tmp/podman/default-api.sock"] {
        let project = with_idle_tool();
        link_to_engine(&project.outside(socket));
        let mut stop = project.command(STOP);
        stop.env_remove("DOCKER_HOST").env_remove("DOCKER_CONFIG");
        run(stop.env("HOME", project.outside("home")).env("TMPDIR", project.outside("tmp")), "").expect(0);
    }
}

#[test]
fn what_the_engine_said_is_remembered_but_never_in_place_of_an_answer() {
    if lacks(Need::DockerCli) {
        return;
    }
    let home = Project::new();
    let socket = home.outside("docker.sock");
    link_to_engine(&socket);
    let project = with_idle_tool().with_env("DOCKER_HOST", &format!("unix://{}", socket.display()));
    fs::remove_file(project.outside(ENGINE_FACTS)).unwrap();
    let asks = |command: &[&str]| {
        project.smith(&[command, &["--verbose"]].concat()).expect(0).stderr.contains("ask for its version")
    };
    assert_eq!([STOP, STOP, &["mcpdef"], STOP].map(asks), [true, false, true, false]);

    let remembered = project.outside(ENGINE_FACTS).read_dir().unwrap().next().unwrap().unwrap().path();
    project.write(remembered, "{");
    assert!(asks(STOP));
    fs::remove_file(socket).unwrap();
    project.json(STOP, 3);
}

#[test]
fn the_definition_says_what_is_enforced_and_one_without_that_still_verifies() {
    if lacks(Need::DockerCli) {
        return;
    }
    let (project, path) = (Project::new(), ".aiwg/smiths/mcp-definition.yaml");
    // Other tests make the usual network and take away a base, which would be changes too.
    project.write(path, "network: { name: smith-test-absent }");
    let _turn = NODE_20.lock();
    let enforces = project.json(&["mcpdef"], 0)["docker"]["enforces"].take();
    assert_eq!(
        ["memory", "swap", "cpu", "processes"].map(|guard| enforces[guard].to_string()).join(" "),
        docker(&["info", "-f", "{{.MemoryLimit}} {{.SwapLimit}} {{.CPUCfsQuota}} {{.PidsLimit}}"])
    );

    let mut definition: Value = serde_yaml::from_str(&project.read(path)).unwrap();
    definition["docker"]["enforces"]["seccomp"] = json!(enforces["seccomp"] != true);
    project.write(path, definition.to_string());
    assert_eq!(project.json(&["mcpdef", "--verify-only"], 1)["error"]["changes"][0]["key"], "docker.enforces.seccomp");

    let first_keys = ["available", "version", "daemon_running", "gpu_runtime"];
    definition["docker"].as_object_mut().unwrap().retain(|key, _| first_keys.contains(&key.as_str()));
    project.write(path, definition.to_string());
    project.json(&["mcpdef", "--verify-only"], 0);
    project.json(&["mcpdef", "--update"], 0);
    assert_has(project.read(path), "enforces");
}

#[test]
fn a_missing_base_is_pulled_and_an_unknown_one_is_a_build_error() {
    let project = Project::new();
    let base = "docker.io/library/node:20-alpine";
    let spec = node_spec("pulled-base", "1", &format!("docker: {{ base_image: '{base}' }}"));
    // Only its name goes, since other images are built on it.
    let _turn = NODE_20.lock();
    docker(&["pull", "-q", base]);
    docker(&["tag", base, "smith-test/node-20"]);
    docker(&["rmi", base]);
    assert_has(run(&mut project.command(&["create", "-"]), &spec).expect(0).stderr, &format!("Pulling {base}"));

    let unknown = node_spec("pulled-base", "1", "docker: { base_image: '127.0.0.1:1/absent' }");
    assert_has(&project.create(&unknown, &["--grant"], 4)["error"]["message"], "pull 127.0.0.1:1/absent");
}
