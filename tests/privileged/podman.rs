//! Podman, through its Docker-compatible socket.

use std::process::{Command, Stdio};

use crate::{
    daemon::{copy_runtime_to, exercise},
    support::*,
};

#[test]
fn podman_builds_tests_and_runs_tools() {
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
    exercise(&project);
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
    assert_has(project.call(&["on-podman", &format!("value=http://api:{}/posts/1", api.port)]), "mounted {");
    assert_eq!(
        project.create(&node_spec("on-podman", "1", "").replace("pong }]", "other }]"), &[], 5)["error"]["actual"],
        "pong"
    );

    drop(project);
    service.stop();
    run(Command::new("umount").arg(home.outside("root/overlay")), "");
}
