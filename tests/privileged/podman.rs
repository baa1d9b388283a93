//! Podman, through its Docker-compatible socket.

use std::process::{Command, Stdio};

use crate::{
    daemon::{copy_runtime_to, exercise},
    provided::Provided,
    runs::exercise_runs,
    support::*,
};

#[test]
fn podman_5_builds_the_real_dockerfile_and_runs_tools() {
    let podman = Provided::up("podman", &[]);
    let project = podman.project();
    assert_has(podman.docker(&["version", "-f", "v{{.Server.Version}}"]), "v5.");
    exercise_with_mounts(&project);
    let python = "name: snake\ndescription: x\nhandler:\n  python: |\n    def handle(args, ctx):\n        return 'hiss'\ntests: [{ expect: hiss }]";
    project.create(python, &[], 0);
    assert_eq!(project.call(&["snake"]), "hiss");
    exercise_runs(|line| project.shell(line));

    for (extra, count) in [("", "1 on disk"), ("permissions: { mounts: [{ source: ., target: /w }] }", "2 on disk")] {
        project.json(&["create", &project.server_spec("keeps-data", "needy.mjs", "", extra), "--grant"], 0);
        assert_has(project.call(&["keeps-data", "count"]), count);
    }

    // smith may have found its runtime there from an earlier run, so every step is also built afresh.
    let (folder, tag) = (project.root.join(MCPSMITH).join("implementations/on-podman"), "smith-test/on-podman");
    podman.docker(&["build", "--no-cache", "--network=host", "-t", tag, folder.to_str().unwrap()]);
    let line = ["-H", podman.var("DOCKER_HOST"), "run", "-i", "--rm", "--network=none", tag];
    let mut by_hand = Peer::spawn(Command::new("docker").args(line));
    assert_eq!(text(&by_hand.call("on-podman", json!({ "value": "ping" }))), "pong");
    by_hand.finish();
    podman.docker(&["rmi", "-f", tag]);

    let enforces = project.json(&["mcpdef"], 0)["docker"]["enforces"].take();
    assert_eq!(enforces, json!({ "memory": true, "swap": true, "cpu": true, "processes": true, "seccomp": true }));
}

#[test]
fn debians_podman_builds_tests_and_runs_tools() {
    let home = Project::new();
    let url = format!("unix://{}", home.outside("podman.sock").display());
    // Its default limits can be above the machine's hard ones, and its default network would touch the firewall.
    let config = "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']\nnetns = 'none'\n[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'file'\n";
    let mut podman = Command::new("podman");
    podman.env("CONTAINERS_CONF", home.write(home.outside("containers.conf"), config));
    for name in ["root", "runroot", "tmpdir"] {
        podman.arg(format!("--{name}")).arg(home.outside(name));
    }
    let mut service = Owned::spawn(podman.args(["system", "service", "--time=0", &url]).stderr(Stdio::null()));
    eventually("Podman answers", || run(Command::new("docker").args(["-H", &url, "version"]), "").code == 0);
    copy_runtime_to(&url);

    let project = Project::new().with_env("DOCKER_HOST", &url).with_env("SMITH_BUILD_NETWORK", "host");
    exercise_with_mounts(&project);

    drop(project);
    service.stop();
    run(Command::new("umount").arg(home.outside("root/overlay")), "");
}

fn exercise_with_mounts(project: &Project) {
    exercise(project);
    let (api, reader) =
        (Local::api(), node_spec("on-podman", "fs.readFileSync('x') + await (await fetch(args.value)).text()", ""));
    project.write("x", "mounted ");
    project.create(
        &format!(
            "{reader}permissions: {{ mounts: [{{ source: ., target: /w }}], network: ['api=localhost:{}'] }}",
            api.port
        ),
        &["--grant"],
        0,
    );
    let url = format!("http://api:{}/posts/1", api.port);
    assert_has(project.call(&["on-podman", &format!("value={url}")]), "mounted {");
    assert_has(project.call_error(&["on-podman", "value=http://other.test/"]), "other.test is not an allowed host");

    project.json(&["stop", "--warm"], 0);
    let engine = &project.env.iter().find(|(name, _)| name == "DOCKER_HOST").unwrap().1;
    let states =
        || docker(&["-H", engine, "ps", "-a", "-f", "label=dev.smith.tool=on-podman", "--format", "{{.State}}"]);
    let mut gateway = project.serve(&[]);
    for _ in 0..2 {
        assert_has(text(&gateway.call("on-podman", json!({ "value": url }))), "mounted {");
        eventually("it is paused", || states() == "paused");
    }
    drop(gateway);
    eventually("it has ended with its killed gateway", || states().is_empty());
    assert_eq!(
        project.create(&node_spec("on-podman", "1", "").replace("pong }]", "other }]"), &[], 5)["error"]["actual"],
        "pong"
    );
}
