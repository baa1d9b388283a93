//! What a running tool can and cannot touch.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    process::Command,
};

use crate::support::*;

/// Runs `value` as a shell script, so that each test can say what to try.
fn shell_spec(name: &str, extra: &str) -> String {
    node_spec(
        name,
        "(await import('node:child_process')).execSync(args.value, { stdio: 'pipe' }).toString().trim()",
        extra,
    )
}

#[test]
fn a_tool_starts_locked_down() {
    let project = Project::new();
    project.create(&shell_spec("locked", "limits: { memory: 256MiB, cpus: 0.5 }"), &[], 0);
    eventually("the test's container is gone", || containers_of("locked").is_empty());
    let mut peer = Peer::spawn(&mut project.command(&["run", "locked"]));
    let mut shell = |script: &str| text(&peer.call("locked", json!({ "value": script })));

    assert_eq!(shell("id -u; echo $HOME; pwd; touch /tmp/x && echo writable"), "1000\n/tmp\n/tmp\nwritable");
    assert_has(shell("touch /home/node/x"), "Read-only file system");
    assert_eq!(shell("grep -E 'CapBnd|NoNewPrivs' /proc/self/status | cut -f2"), "0000000000000000\n1");
    assert!(!shell("cat /proc/net/dev").contains("eth"));
    let limits =
        "{{with .HostConfig}}{{.Memory}} {{.MemorySwap}} {{.CpuQuota}} {{.PidsLimit}} {{.Init}} {{.AutoRemove}}{{end}}";
    assert_eq!(
        docker(&["inspect", "-f", limits, &containers_of("locked")[0]]),
        "268435456 268435456 50000 384 true true"
    );

    peer.child.kill().unwrap();
    eventually("the container ends with smith", || containers_of("locked").is_empty());
}

#[test]
fn the_network_is_closed_unless_it_is_opened() {
    let (project, api) = (Project::new(), BridgeApi::start());
    let url = format!("value={}/posts/1", api.url);
    let spec = |extra| node_spec("networked", "(await fetch(args.value)).text()", extra);
    project.create(&spec(""), &[], 0);
    assert_has(project.call_error(&["networked", &url]), "ENETUNREACH");
    project.create(&spec("permissions: { network: open }"), &["--grant"], 0);
    assert_has(project.call(&["networked", &url]), "userId");
}

#[test]
fn mounts_open_what_they_name_and_no_more() {
    let project = Project::new();
    for file in [".git/config", ".mcp.json", ".vscode/mcp.json", ".agents/x", "notes.txt", "../shared/readme"] {
        project.write(file, "before");
    }
    let mounts = "permissions: { mounts: [{ source: ., target: /work, write: true }, { source: ../shared, target: /shared }, { source: .., target: /all }] }";
    project.create(&shell_spec("mounted", mounts), &["--grant"], 0);
    let mut peer = Peer::spawn(&mut project.command(&["run", "mounted"]));
    let mut shell = |script: &str| text(&peer.call("mounted", json!({ "value": script })));

    assert_eq!(shell("echo after > notes.txt; cat /shared/readme"), "before");
    assert_eq!(project.read("notes.txt"), "after\n");
    for file in [".git/config", ".git/hook", ".mcp.json", ".vscode/mcp.json", ".agents/x", ".aiwg/x", "/shared/readme"]
    {
        assert_has(shell(&format!("echo after > {file}")), "Read-only file system");
    }
    assert_eq!(shell("ls -A /all/state/smith"), "", "grants and secrets are hidden");
}

#[test]
fn no_printed_command_gives_more_than_the_spec_asks() {
    let project = Project::new().with_env("TOKEN", "made up");
    let lines = |name: &str, permissions: &str, flags: &[&str]| {
        let spec = shell_spec(name, &format!("permissions: {{ {permissions} }}"));
        let created = project.create(&spec, flags, 0);
        assert_eq!(project.json(&["show", name], 0)["run"], created["run"]);
        let line = created["run"].as_str().unwrap().to_owned();
        assert_has(project.smith(&["create", name]).stdout, &format!("| {line}\n"));
        line
    };
    for permissions in
        ["network: [api.test], secrets: [{ name: TOKEN, hosts: [api.test] }]", "mounts: [{ source: ., target: /work }]"]
    {
        assert_eq!(lines("enforced", permissions, &["--grant"]), "smith run enforced");
    }
    assert_eq!(lines("unapproved", "network: open", &[]), "smith run unapproved");
    assert!(lines("unapproved", "network: open", &["--grant"]).starts_with("docker run -i --rm aiwg-mcp/"));
    let mut elsewhere = project.command(&["show", "enforced", "--json", "--project", project.root.to_str().unwrap()]);
    let shown = run(elsewhere.current_dir("/"), "").expect(0).json();
    assert_eq!(shown["run"], format!("smith run enforced --project {}", project.root.display()));

    // Another project then takes the public name.
    let line = lines("line-owner", "", &[]);
    Project::new().create(&node_spec("line-owner", "'another'", ""), &[], 0);
    let call = request(1, "tools/call", json!({ "name": "line-owner", "arguments": { "value": "ls /sys/class/net" } }));
    let interfaces = text(&run(Command::new("sh").args(["-c", &line]), call.to_string()).expect(0).json()["result"]);
    assert!(interfaces.contains("lo") && !interfaces.contains("eth"), "{interfaces}");
}

#[test]
fn a_private_folder_is_readable_and_new_files_keep_its_owner() {
    let project = Project::new();
    let file = project.write("private/in", "content");
    let folder = file.parent().unwrap();
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).unwrap();
    // Only root can give a folder away. Anyone else tests with their own.
    if folder.metadata().unwrap().uid() == 0 {
        std::os::unix::fs::chown(folder, Some(1234), Some(1234)).unwrap();
    }
    project.create(
        &shell_spec("owned", "permissions: { mounts: [{ source: private, target: /data, write: true }] }"),
        &["--grant"],
        0,
    );
    assert_eq!(project.call(&["owned", "value=cp in out && cat out"]), "content");
    assert_eq!(folder.join("out").metadata().unwrap().uid(), folder.metadata().unwrap().uid());
}

#[test]
fn fixtures_replace_mounts_and_share_a_container_until_they_change() {
    let project = Project::new();
    project.write("real", "never seen");
    project.write("data.bin", [0xff, 0x00]);
    let tests = r#"
permissions: { mounts: [{ source: ., target: /work, write: true }, { source: ., target: /ro }] }
tests:
  - { files: &first { a/b.txt: hi, /ro/c: { base64: eA== } }, input: { value: "touch made; cat a/b.txt /ro/c; ls" }, expect: "hixa\nmade" }
  - { files: *first, input: { value: ls }, expect: "a\nmade" }
  - { files: *first, input: { value: touch /ro/d }, expect_error: Permission denied }
  - { files: { d: { file: data.bin } }, input: { value: "ls; od -An -tx1 d" }, expect: "d\n ff 00" }
"#;
    let spec = shell_spec("fixtures", "").split("tests:").next().unwrap().to_owned() + tests;
    assert_eq!(project.create(&spec, &[], 0)["tests"]["passed"], 4);
    assert!(!project.root.join("made").exists());
}

#[test]
fn an_orphan_is_swept_and_a_container_whose_owner_may_live_is_not() {
    let project = Project::new();
    let name = &format!("owned-{}", std::process::id());
    project.create(&node_spec(name, "'alive'", ""), &[], 0);
    eventually("the test's container is gone", || containers_of(name).is_empty());
    let mut peer = Peer::spawn(&mut project.command(&["run", name]));
    peer.call(name, json!({}));
    let label = docker(&["inspect", "-f", r#"{{index .Config.Labels "dev.smith.owner"}}"#, &containers_of(name)[0]]);

    let mut ended = Command::new("true").spawn().unwrap();
    ended.wait().unwrap();
    let create = |owner: &str| {
        let labels = [format!("--label=dev.smith.owner={owner}"), format!("--label=dev.smith.tool={name}-left")];
        docker(&["create", &labels[0], &labels[1], "node:24-alpine"])
    };
    create(&label.replacen(&format!(":{}:", peer.child.id()), &format!(":{}:", ended.id()), 1));
    // A dev container has this host name, and process IDs of its own.
    let unknown = create(&format!("{}:{}:elsewhere", exec("uname", &["-n"]), ended.id()));
    project.json(&["prune"], 0);
    eventually("only the orphan is gone", || containers_of(&format!("{name}-left")) == [&unknown[..12]]);
    docker(&["rm", &unknown]);
    assert_eq!(text(&peer.call(name, json!({}))), "alive");
}
