//! Machines that are not as smith would like them: what is stopped, unshared, foreign or behind a proxy.

use std::{
    fs,
    io::{Read, Write},
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    process::Command,
    thread,
};

use bstr::ByteSlice;

use crate::{engine::current_engine, support::*};

const NATIVE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
const FOREIGN: &str = if cfg!(target_arch = "aarch64") { "amd64" } else { "arm64" };

fn listen_at(socket: PathBuf, project: Project) -> (UnixListener, Project) {
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    (UnixListener::bind(&socket).unwrap(), project.with_env("DOCKER_HOST", &format!("unix://{}", socket.display())))
}

/// Puts the engine behind Colima's socket, where it takes the folder `virtual` beside the project for the project.
fn behind_colima(project: Project) -> Project {
    let (listener, project) = listen_at(project.outside(".colima/default/docker.sock"), project);
    // The names are equally long, so a request keeps its length.
    let paths = [project.root.clone(), project.outside("virtual")].map(|path| path.display().to_string());
    let carry = |mut from: UnixStream, mut to: UnixStream, [ours, theirs]: [String; 2]| {
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = from.read(&mut buffer)
                && to.write_all(&buffer[..count].replace(&ours, &theirs)).is_ok()
            {}
            to.shutdown(Shutdown::Write)
        })
    };
    let engine = current_engine();
    thread::spawn(move || {
        for smith in listener.incoming().flatten() {
            let engine = UnixStream::connect(engine.trim_start_matches("unix://")).unwrap();
            carry(smith.try_clone().unwrap(), engine.try_clone().unwrap(), paths.clone());
            carry(engine, smith, [paths[1].clone(), paths[0].clone()]);
        }
    });
    project
}

#[test]
fn a_socket_that_an_engine_left_behind_is_answered_with_the_command_that_starts_it() {
    let project = Project::new();
    let (listener, project) = listen_at(project.outside(".colima/work/docker.sock"), project);
    drop(listener);
    let error = &project.create(&node_spec("stopped-engine", "1", ""), &[], 3)["error"];
    assert_has(&error["message"], "Colima is not running");
    assert_eq!(error["hint"], "run `colima start -p work`, or change DOCKER_HOST");
}

#[test]
fn no_tool_runs_on_a_folder_that_the_engine_has_in_place_of_the_project() {
    let project = Project::new();
    project.write("notes.txt", "ours");
    let mounts = "permissions: { mounts: [{ source: ., target: /workspace }] }";
    project.create(&node_spec("unshared", "'ran'", mounts), &["--grant"], 0);
    assert_eq!(project.json(&["mcpdef"], 0)["trial"], json!({ "sealed": true, "mounted": true }));

    let project = behind_colima(project);
    let theirs = project.outside("virtual");
    let assert_refused = |command: &[&str]| {
        let error = &project.json(command, 2)["error"];
        assert_eq!(error["message"], format!("cannot mount {}: it is not shared with Colima", project.root.display()));
        assert_has(&error["hint"], "colima start --edit");
    };
    assert_refused(&["mcpdef"]);
    // `docker run -v` leaves such folders in a virtual machine, and Podman makes them at once.
    for left in [theirs.clone(), theirs.join("notes.txt")] {
        fs::create_dir(left).unwrap();
        assert_refused(&["call", "unshared"]);
    }

    fs::remove_dir_all(&theirs).unwrap();
    std::os::unix::fs::symlink(&project.root, theirs).unwrap();
    assert_eq!(project.call(&["unshared"]), "ran");
}

#[test]
fn no_tool_writes_to_a_folder_that_the_engine_has_in_place_of_an_empty_one() {
    let project = Project::new();
    let (ours, theirs) = (project.root.join("out"), project.outside("virtual"));
    for folder in [&ours, &theirs.join("out")] {
        fs::create_dir_all(folder).unwrap();
    }
    let mounts = "permissions: { mounts: [{ source: out, target: /out, write: true }] }";
    project.create(&node_spec("unshared-output", "'ran'", mounts), &["--grant"], 0);

    let project = behind_colima(project);
    let error = &project.json(&["call", "unshared-output"], 2)["error"];
    assert_eq!(error["message"], format!("cannot mount {}: it is not shared with Colima", ours.display()));

    fs::remove_dir_all(&theirs).unwrap();
    std::os::unix::fs::symlink(&project.root, theirs).unwrap();
    assert_eq!(project.call(&["unshared-output"]), "ran");
    assert_eq!(ours.read_dir().unwrap().count(), 0);
}

#[test]
fn a_base_of_another_architecture_is_pulled_again_and_never_mixed_with_the_engines_own() {
    if lacks(Need::Registry) {
        return;
    }
    let registry = Registry::shared();
    let project = registry.sign_in(Project::new());
    let base = format!("{}/any-architecture:1", registry.address);
    let shell = |script: String| {
        run(Command::new("sh").args(["-c", &script]).env("DOCKER_CONFIG", project.outside("docker")), "").expect(0)
    };
    // It has no programs, so a build ends at its first step on it.
    let import = |architecture| format!("tar -c -T /dev/null | docker import --platform linux/{architecture} - {base}");
    let spec = node_spec("foreign-base", "1", &format!("docker: {{ base_image: '{base}' }}"));

    shell(import(FOREIGN));
    let error = &project.create(&spec, &["--grant"], 4)["error"];
    assert_has(&error["message"], &format!("{base} is for {FOREIGN}, and cannot be built with node:"));
    assert_has(&error["hint"], &format!("docker pull --platform linux/{NATIVE} {base}"));

    shell(format!("docker rmi {base} && {} && docker push {base} && docker rmi {base}", import(NATIVE)));
    let foreign = shell(import(FOREIGN)).stdout;
    project.create(&spec, &["--grant"], 4);
    assert_eq!(docker(&["inspect", "-f", "{{.Architecture}}", &base]), NATIVE);
    remove_image(foreign.trim());
    remove_image(&base);
}

#[test]
fn a_build_reaches_a_proxy_on_loopback_that_only_dockers_config_names() {
    let proxy = Local::start("proxy.cjs", &["pr0xy-pass", "0", "0"]);
    let url = format!("http://user:pr0xy-pass@127.0.0.1:{}", proxy.port);
    let project = Project::new();
    // The runtime is built first, since this proxy leads to no index.
    project.create(&node_spec("proxied-build", "1", ""), &[], 0);
    let project = project.with_docker_config(&json!({ "proxies": { "default": { "httpProxy": url } } }));
    // The step fails on purpose, so that its output is shown.
    let step = "node -e \"net.connect(new URL(process.env.http_proxy).port, '127.0.0.1', \
                () => { console.log('reached', process.env.http_proxy); process.exit(1) })\"";
    let spec = node_spec("proxied-build", "1", &format!("docker: {}", json!({ "setup": [step] })));
    let mut create = project.command(&["create", "-", "--grant"]);
    create
        .envs(["SMITH_BUILD_NETWORK", "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"].map(|name| (name, "")));
    let stderr = run(&mut create, spec).expect(4).stderr;
    assert_has(&stderr, "so the build shares this machine's network");
    assert_has(&stderr, "reached http://user:");
    assert!(!stderr.contains("pr0xy-pass"), "{stderr}");
}

#[test]
fn the_model_comes_through_the_proxy_of_its_scheme_despite_one_for_all() {
    let hub = Local::start("hub.cjs", &[&installed("model")]);
    let proxy = Local::start("proxy.cjs", &["pr0xy/pass", &hub.port.to_string(), "0"]);
    let project = Project::new()
        .with_env("HF_HUB_OFFLINE", "")
        .with_env("HF_ENDPOINT", "http://127.0.0.1:1/empty")
        .with_env("HTTP_PROXY", &format!("http://user:pr0xy%2Fpass@127.0.0.1:{}", proxy.port))
        .with_env("NO_PROXY", "elsewhere.test")
        .with_env("all_proxy", "socks5://127.0.0.1:1");
    // Only the proxy leads to the hub, which has no model.
    assert_has(&project.json(&["search", "--fetch-model"], 1)["error"]["message"], "404");
}
