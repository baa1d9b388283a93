//! smith and a rootless Podman, both as an ordinary user.

use std::{
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::Command,
};

use crate::{provided::Provided, runs::exercise_runs, support::*};

const SPEC: &str = r#"
name: rootless
description: Writes a note, and holds some memory
inputs: [{ name: note, required: true }, { name: mebibytes, type: integer, default: 1 }]
permissions: { mounts: [{ source: out, target: /out, write: true }] }
limits: { memory: 128MiB }
handler:
  node: |
    import fs from "node:fs";
    export default ({ note, mebibytes }) => (fs.writeFileSync(`/out/${note}`, ""), Buffer.alloc(mebibytes << 20, 1).length);
tests: [{ files: { x: x }, input: { note: a }, expect: { result: 1048576 } }]"#;

#[test]
fn an_ordinary_user_writes_to_mounts_and_is_told_of_a_limit_that_does_not_hold() {
    let podman = Provided::up("podman", &["rootless"]);
    let (project, user) = (podman.project(), podman.var("PODMAN_USER").parse().unwrap());
    // The state folder links to caches that root's tests share.
    std::fs::remove_dir_all(project.outside("state")).unwrap();
    // The user may have no way into the checkout.
    let (home, smith) = (project.outside(""), project.outside("smith"));
    exec("cp", &[SMITH, smith.to_str().unwrap()]);
    exec("chown", &["-R", &format!("{user}:{user}"), home.to_str().unwrap()]);
    let path = format!("{}:{}", home.display(), std::env::var("PATH").unwrap());
    let shell = |line: &str, input: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).uid(user).gid(user).env("HOME", &home).env("PATH", &path);
        run(project.with_own_settings(&mut shell), input)
    };
    let smith = |args: &str, input: &str| shell(&format!("{} {args} --json", smith.display()), input);

    let created = smith("create - --grant", SPEC).expect(0).json();
    smith("call rootless note=by-smith", "").expect(0);
    // With cgroup v1 it cannot be paused, and must answer all the same.
    for args in ["call --warm rootless note=first", "call --warm rootless note=second", "stop --warm"] {
        smith(args, "").expect(0);
    }
    assert_eq!(project.root.join("out/by-smith").metadata().unwrap().uid(), user);
    for (note, line) in [("created", &created["run"]), ("shown", &smith("show rootless", "").json()["run"])] {
        let call = request(1, "tools/call", json!({ "name": "rootless", "arguments": { "note": note } }));
        shell(line.as_str().unwrap(), &format!("{call}\n")).expect(0);
        assert_eq!(project.root.join("out").join(note).metadata().unwrap().uid(), user);
    }

    exercise_runs(|line| shell(line, ""));

    // The tool is root in its container, and still cannot write to a hidden file, even in a folder that cannot be listed.
    shell("mkdir out/closed && echo kept | tee out/.env > out/closed/.env && chmod 300 out/closed", "").expect(0);
    for file in [".env", "closed/.env"] {
        smith(&format!("call rootless note={file}"), "").expect(1);
        assert_eq!(project.read(format!("out/{file}")), "kept\n");
    }

    // Whether the limit holds depends on this machine's cgroups. What smith says must agree with what happens.
    let greedy = smith("call rootless note=greedy mebibytes=300", "");
    let (holds, definition) = (greedy.code != 0, smith("mcpdef", "").expect(0).json());
    assert_eq!(definition["docker"]["rootless"], true);
    assert_eq!(definition["docker"]["enforces"]["memory"], holds, "{greedy:?}");
    for said in [greedy.stderr, created["warning"].to_string()] {
        assert_eq!(said.contains("cannot enforce the memory limit"), !holds, "{said}");
    }
    assert_eq!(definition["unenforced"].to_string().contains("delegate its memory controller"), !holds);
}
