//! The engine stops, or the disk fills, in the middle of things.

use std::process::{Command, Stdio};

use crate::{daemon::Daemon, support::*};

#[test]
fn the_engine_stops_during_a_build_and_during_a_call() {
    let mut daemon = Daemon::start(&[]);
    let url = daemon.url();
    let project = Project::new().with_env("DOCKER_HOST", &url).with_env("SMITH_BUILD_NETWORK", "none");
    project.create(
        &node_spec(
            "interrupted",
            "args.value ? (ctx.progress(1), new Promise(() => {})) : 'works'",
            "limits: { timeout: 1h }",
        ),
        &[],
        0,
    );

    project.write(format!("{MCPSMITH}/implementations/slow-build/Dockerfile"), "FROM node:24-alpine\nRUN sleep 600\n");
    project.write("slow.yaml", "name: slow-build\ndescription: x\ntests: [{ expect: x }]");
    let before = project.snapshot();
    let build = project.command(&["create", "slow.yaml", "--grant"]).stderr(Stdio::null()).spawn().unwrap();
    let mut gateway = project.serve(&[]);
    let call = gateway.send(
        "tools/call",
        json!({ "name": "interrupted", "arguments": { "value": "wait" }, "_meta": { "progressToken": 1 } }),
    );
    gateway.wait_for(is_handlers_progress);
    eventually("the build is under way", || docker(&["-H", &url, "ps"]).contains("sleep"));
    daemon.stop();

    assert_eq!(build.wait_with_output().unwrap().status.code(), Some(3));
    assert_has(text(&gateway.result(call)), "stopped before it answered");
    assert_eq!(gateway.refusal("interrupted", json!({}))["kind"], "no_engine");
    assert!(project.snapshot() == before);

    daemon.restart();
    assert_has(project.smith(&["prune", "--verbose"]).expect(0).stderr, "ask for its version");
    assert_eq!(text(&gateway.call("interrupted", json!({}))), "works");
    gateway.finish();
    project.json(&["prune"], 0);
    eventually("no container of smith's is left", || {
        docker(&["-H", &url, "ps", "-aq", "--filter", "label=dev.smith.owner"]).is_empty()
    });
    assert_eq!(docker(&["-H", &url, "network", "ls", "-q", "--filter", "type=custom"]), "");
}

struct SmallDisk(std::path::PathBuf);

impl Drop for SmallDisk {
    fn drop(&mut self) {
        // A background gateway may still have a file open there.
        exec("umount", &["--lazy", self.0.to_str().unwrap()]);
    }
}

#[test]
fn a_full_disk_loses_nothing() {
    for folder in ["project/.aiwg", "state"] {
        let project = Project::new();
        let disk = project.outside(folder);
        std::fs::create_dir_all(&disk).unwrap();
        exec("mount", &["-t", "tmpfs", "-o", "size=1m", "tmpfs", disk.to_str().unwrap()]);
        let disk = SmallDisk(disk);
        project.create(&node_spec("cramped", "'old'", ""), &[], 0);
        run(Command::new("sh").args(["-c", "cat /dev/zero > filler"]).current_dir(&disk.0), "").expect(1);

        let before = project.snapshot();
        for spec in [node_spec("cramped", "'new'", ""), node_spec("cramped-too", "1", "")] {
            assert_has(&project.create(&spec, &[], 1)["error"]["hint"], "free some disk space");
            assert!(project.snapshot() == before);
        }
        assert_eq!(project.call(&["cramped"]), "old");

        std::fs::remove_file(disk.0.join("filler")).unwrap();
        project.create(&node_spec("cramped", "'new'", ""), &[], 0);
        assert_eq!(project.call(&["cramped"]), "new");
        project.json(&["remove", "cramped"], 0);
        project.json(&["prune"], 0);
    }
}
