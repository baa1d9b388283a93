//! Finding the engine, and pulling through it.

use std::process::Command;

use crate::support::*;

fn current_engine() -> String {
    std::env::var("DOCKER_HOST").unwrap_or_else(|_| docker(&["context", "inspect", "-f", "{{.Endpoints.docker.Host}}"]))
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
    let project = Project::new();
    let config = project.outside("docker");
    let cli = |args: &[&str]| {
        run(Command::new("docker").env("DOCKER_CONFIG", &config).env_remove("DOCKER_HOST").args(args), "").expect(0)
    };
    cli(&["context", "create", "good", "--docker", &format!("host={}", current_engine())]);
    cli(&["context", "create", "dead", "--docker", "host=tcp://127.0.0.1:1"]);
    let prune = |env: &[(&str, &str)]| {
        run(project.command(&["prune"]).env("DOCKER_CONFIG", &config).env_remove("DOCKER_HOST").envs(env.to_vec()), "")
    };

    cli(&["context", "use", "good"]);
    prune(&[]).expect(0);
    cli(&["context", "use", "dead"]);
    assert_has(prune(&[]).expect(3).stderr, "context `dead`");
    prune(&[("DOCKER_CONTEXT", "good")]).expect(0);
    prune(&[("DOCKER_CONTEXT", "absent")]).expect(3);
    prune(&[("DOCKER_HOST", &current_engine())]).expect(0);
}

#[test]
fn a_usual_socket_is_found() {
    let project = Project::new();
    let socket = project.write(project.outside("home/.colima/default/docker.sock"), "");
    std::fs::remove_file(&socket).unwrap();
    std::os::unix::fs::symlink(current_engine().trim_start_matches("unix://"), socket).unwrap();
    run(
        project
            .command(&["prune"])
            .env_remove("DOCKER_HOST")
            .env_remove("DOCKER_CONFIG")
            .env("HOME", project.outside("home")),
        "",
    )
    .expect(0);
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
