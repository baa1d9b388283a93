//! Grants and secrets.

use std::{os::unix::fs::PermissionsExt, process::Command};

use crate::support::*;

const READS: &str = "permissions: { mounts: [{ source: data, target: /data }] }";

#[test]
fn a_grant_binds_the_revision_and_an_unapproved_one_waits() {
    let project = Project::new();
    project.write("data/x", "");
    let created = project.create(&node_spec("granted", "'one'", READS), &[], 0);
    let command = format!("smith approve granted@{}", created["revision"].as_str().unwrap());
    assert_eq!((&created["approved"], &created["approve"]), (&json!(false), &json!(command)));
    assert_eq!(project.json(&["list"], 0)["tools"][0]["status"], "needs-approval");
    project.json(&["call", "granted"], 7);
    project.json(&["run", "granted"], 7);
    project.json(&["approve", "--all", "--yes"], 0);
    assert_eq!(project.call(&["granted"]), "one");

    let (before, image) = (project.snapshot(), image_id("aiwg-mcp/granted:1.0.0"));
    assert_eq!(project.create(&node_spec("granted", "'two'", READS), &[], 0)["pending"], true);
    assert_eq!(project.call(&["granted"]), "one");
    assert!(project.snapshot() == before && image_id("aiwg-mcp/granted:1.0.0") == image);

    project.json(&["approve", "granted", "--any-revision", "--yes"], 0);
    assert_eq!(project.call(&["granted"]), "two");
    assert_eq!(project.create(&node_spec("granted", "'three'", READS), &[], 0)["approved"], true);
    assert_eq!(
        project.create(&node_spec("granted", "'four'", &READS.replace("/data }", "/data, write: true }")), &[], 0)["approved"],
        false
    );
    assert_eq!(project.call(&["granted"]), "three");

    // An edit in place waits too, until it is undone.
    let path = format!("{MCPSMITH}/tools/granted.yaml");
    let approved = project.read(&path);
    project.write(&path, node_spec("granted", "'five'", "permissions: { network: open }"));
    assert_eq!(project.json(&["create", "granted"], 0)["pending"], true);
    let shown = project.smith(&["show", "granted"]).stdout;
    assert!(shown.contains("smith approve") && !shown.contains("smith create"), "{shown}");
    project.write(&path, approved);
    assert_eq!(project.json(&["create", "granted"], 0)["status"], "reused");
    assert_eq!(project.json(&["show", "granted"], 0).get("pending"), None);

    // The grant names the real folder, so a link put in its place voids it.
    std::fs::rename(project.root.join("data"), project.outside("moved")).unwrap();
    std::os::unix::fs::symlink(project.outside("moved"), project.root.join("data")).unwrap();
    project.json(&["call", "granted"], 7);
}

#[test]
fn a_grant_does_not_travel_with_the_projects_files() {
    let project = Project::new();
    project.create(&node_spec("travelled", "1", "permissions: { network: open }"), &["--grant"], 0);
    let copy = project.outside("copy");
    exec("cp", &["-r", project.root.to_str().unwrap(), copy.to_str().unwrap()]);
    project.json(&["call", "travelled", "--project", copy.to_str().unwrap()], 7);
    project.json(&["remove", "travelled", "--project", copy.to_str().unwrap()], 0);
}

#[test]
fn pre_approvals_cover_what_they_list() {
    let project = Project::new();
    project.configure("approve: { network: [example.com], mounts: [{ source: . }] }");
    let approved = |permissions: &str| {
        project.create(&node_spec("pre-approved", "1", &format!("permissions: {permissions}")), &[], 0)["approved"]
            .take()
    };
    assert_eq!(approved("{ network: ['example.com:443'], mounts: [{ source: docs, target: /d }] }"), true);
    for wider in [
        "{ network: ['example.com:22'] }",
        "{ mounts: [{ source: ., target: /d, write: true }] }",
        "{ mounts: [{ source: .., target: /d }] }",
    ] {
        assert_eq!(approved(wider), false, "{wider}");
    }
}

#[test]
fn code_outside_the_sandbox_waits_before_anything_runs() {
    let project = Project::new().with_env("DOCKER_HOST", "unix:///nowhere");
    let cases = [
        ("docker: { base_image: 'someone/node:20' }", "base image"),
        ("docker: { install_scripts: true }", "install scripts"),
        ("docker: { dependencies: ['x@https://example.com/x.tgz'] }", "dependency"),
        ("docker: { dependencies: ['x@someone/x'] }", "dependency"),
    ];
    for (extra, reason) in cases {
        assert_has(&project.create(&node_spec("outside", "1", extra), &[], 7)["error"]["asks"], reason);
    }
}

#[test]
fn a_secret_reaches_the_tool_and_nowhere_else() {
    const SECRET: &str = "s3cret-v@lue";
    let project = Project::new();
    let body = "{ length: (console.error(process.env.TOKEN), args.value ? fs.readFileSync(process.env.TOKEN) : process.env.TOKEN.length) }";
    let created = project.create(&node_spec("secretive", body, "permissions: { secrets: [TOKEN] }"), &["--grant"], 0);
    assert_has(&created["run"], "-e TOKEN ");
    assert_has(&project.json(&["call", "secretive"], 2)["error"]["hint"], "smith secret set TOKEN");
    assert!(!project.smith(&["secret", "set", "TOKEN", SECRET]).expect(2).stderr.contains(SECRET));

    run(&mut project.command(&["secret", "set", "TOKEN"]), format!("{SECRET}\n")).expect(0);
    assert_eq!(project.json(&["secret", "list"], 0), json!({ "secrets": ["TOKEN"] }));
    assert_eq!(project.outside("state/smith/secrets.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(project.call(&["secretive"]), r#"{"length":12}"#);
    assert_has(run(project.command(&["call", "secretive"]).env("TOKEN", "first"), "").stdout, ":5}");

    let failed = project.smith(&["call", "secretive", "value=fail"]).expect(1);
    assert_has(&failed.stdout, "open '[redacted]'");
    assert_has(&failed.stderr, "[redacted]");
    assert!(!format!("{failed:?}").contains(SECRET));

    let live = node_spec("secretive", body, "permissions: { secrets: [TOKEN] }")
        .replace("tests: [", "tests: [{ live: true, expect: { length: 12 } }, ");
    project.create(&live, &["--grant"], 0);
    assert!(project.snapshot().iter().all(|(_, content)| !String::from_utf8_lossy(content).contains(SECRET)));
    run(Command::new("sh").args(["-c", "docker save aiwg-mcp/secretive:1.0.0 | grep -c s3cret-v"]), "").expect(1);

    project.json(&["secret", "remove", "TOKEN"], 0);
    project.json(&["secret", "remove", "TOKEN"], 6);
}

#[test]
fn links_from_a_repository_gain_nothing() {
    let project = Project::new();
    let outside = project.write(project.outside("private/file"), "mine").with_file_name("");
    let link = |path: &str| std::os::unix::fs::symlink(&outside, project.root.join(path)).unwrap();
    link("data");
    project.configure("approve: { mounts: [{ source: . }, { source: data }] }");
    for source in ["data", "missing/../data"] {
        let spec =
            node_spec("linked", "1", &format!("permissions: {{ mounts: [{{ source: {source}, target: /d }}] }}"));
        let created = project.create(&spec, &[], 0);
        assert_eq!(created["approved"], false);
        assert_has(&created["permissions"]["mounts"][0]["source"], "/private");
    }

    std::fs::remove_dir_all(project.root.join(MCPSMITH).join("images")).unwrap();
    link(&format!("{MCPSMITH}/images"));
    assert_has(&project.create(&node_spec("linked", "2", ""), &[], 2)["error"]["message"], "behind a link");
    assert_eq!(outside.read_dir().unwrap().count(), 1);
    std::fs::remove_file(project.root.join(MCPSMITH).join("images")).unwrap();
}

#[test]
fn a_lock_file_cannot_slip_in_a_url() {
    let project = Project::new();
    let spec = "name: slipped\ndescription: x\ndocker: { dependencies: [six==1.15.0] }\nhandler: { python: 'def handle(args): return 1' }\ntests: [{ expect: 1 }]";
    project.create(spec, &[], 0);
    for lock in [
        "six @ https://example.com/six.tar.gz\n",
        "# \rsix @ https://example.com/six.tar.gz\n",
        "--index-url https://example.com\nsix==1.0\n",
    ] {
        project.write(format!("{MCPSMITH}/implementations/slipped/requirements.txt"), lock);
        assert_has(&project.json(&["create", "slipped"], 7)["error"]["asks"], "requirements.txt");
    }
}
