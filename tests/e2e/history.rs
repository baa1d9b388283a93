//! `smith rollback` and `smith revoke`.

use crate::support::*;

const READS: &str = "permissions: { mounts: [{ source: ., target: /work }] }";

#[test]
fn five_revisions_need_one_approval_and_can_be_rolled_back_and_revoked() {
    let project = Project::new();
    let (mut client, mut questions) = (project.serve(&[]), 0);
    for number in 1..=5 {
        let spec = node_spec("five", &format!("`{number} ${{fs.existsSync('/work/.aiwg')}}`"), READS);
        let created = client.call("smith_create", json!({ "spec": spec }))["structuredContent"].take();
        if let Some(command) = created["approve"].as_str() {
            project.at_terminal(command.strip_prefix("smith ").unwrap(), "r\n").expect(0);
            questions += 1;
        }
        assert_eq!(text(&client.call("five", json!({}))), format!("{number} true"));
    }
    assert_eq!(questions, 1);

    assert_eq!(project.json(&["rollback", "five"], 0)["approved"], true);
    assert_eq!(text(&client.call("five", json!({}))), "4 true");
    assert_has(project.read(format!("{MCPSMITH}/tools/five.yaml")), "`4 ");
    project.json(&["sync", "--check"], 0);

    // With the gateway stopped, only `revoke` itself can end the container.
    let running = || docker(&["ps", "-q", "--filter", "label=dev.smith.tool=five"]).lines().count();
    eventually("only the warm container runs", || running() == 1);
    exec("kill", &["-STOP", &client.child.id().to_string()]);
    project.json(&["revoke", "five"], 0);
    assert_eq!(running(), 0);
    exec("kill", &["-CONT", &client.child.id().to_string()]);
    assert_eq!(client.refusal("five", json!({}))["kind"], "needs_approval");
}

#[test]
fn rollback_goes_back_through_the_last_ten_and_asks_only_for_what_was_never_approved() {
    let project = Project::new();
    let spec = |number: u32| node_spec("kept", &format!("'{number}'"), READS);
    let dropped = project.create(&spec(0), &[], 0)["revision"].take();
    project.json(&["rollback", "kept"], 6);
    let unapproved = project.create(&spec(1), &[], 0)["revision"].take();
    let revisions: Vec<_> =
        (2..=10).map(|number| project.create(&spec(number), &["--grant"], 0)["revision"].take()).collect();
    project.create(&spec(11).replace("'pong'", "'fails'"), &["--grant"], 5);
    project.json(&["prune"], 0);

    assert_eq!(project.json(&["show", "kept"], 0)["history"].as_array().unwrap().len(), 10);
    for number in [9, 8] {
        project.json(&["rollback", "kept"], 0);
        assert_eq!(project.call(&["kept"]), number.to_string());
    }
    let to =
        |revision: &Value, code| project.json(&["rollback", &format!("kept@{}", revision.as_str().unwrap())], code);
    to(&dropped, 6);
    assert_eq!(to(&unapproved, 7)["error"]["revision"], unapproved);
    assert_eq!(project.call(&["kept"]), "8");
    to(&revisions[8], 0);
    assert_eq!(project.call(&["kept"]), "10");
}

#[test]
fn rollback_restores_files_and_locks_and_keeps_what_was_never_registered() {
    let project = Project::new();
    let spec = |range| {
        let body = "fs.readdirSync('/app/tool/src/lib') + JSON.parse(fs.readFileSync('/app/node_modules/is-number/package.json')).version";
        node_spec("restored", body, &format!("include: [lib]\ndocker: {{ dependencies: ['is-number@{range}'] }}"))
    };
    project.write("lib/a", "");
    project.create(&spec("6.0.0"), &[], 0);
    // Only its lock holds it at 6.0.0.
    let earlier = project.create(&spec(">=6"), &[], 0)["revision"].take();
    project.write("lib/b", "");
    project.create(&spec("7.0.0"), &[], 0);
    assert_eq!(project.call(&["restored"]), "a,b7.0.0");

    let waiting = project.create(&node_spec("restored", "1", READS), &[], 0)["revision"].take();
    let path = format!("{MCPSMITH}/tools/restored.yaml");
    let commented = project.read(&path) + "# Only a comment\n";
    project.write(&path, &commented);
    project.write(format!("{MCPSMITH}/tools/restored/lib/c"), "never registered");

    let rolled_back = project.smith(&["rollback", "restored"]).expect(0);
    assert_eq!(project.call(&["restored"]), "a6.0.0");
    let shown = project.json(&["show", "restored"], 0);
    assert_eq!(
        [&shown["revision"], &shown["stale"], &shown["pending"]["revision"]],
        [&earlier, &json!(false), &waiting]
    );
    assert_eq!(rolled_back.copy_of(&path), commented);
    assert_eq!(rolled_back.copy_of(&format!("{MCPSMITH}/tools/restored/lib/c")), "never registered");
}

#[test]
fn rollback_restores_a_hand_written_implementation() {
    let (project, folder) = (Project::new(), format!("{MCPSMITH}/implementations/by-hand"));
    let (module, server) =
        (format!("{folder}/index.mjs"), std::fs::read_to_string(repo("tests/fixtures/hand-written.mjs")).unwrap());
    project.write(
        format!("{folder}/Dockerfile"),
        "FROM node:24-alpine\nCOPY index.mjs /\nCMD [\"node\", \"/index.mjs\"]\n",
    );
    let spec = "name: by-hand\nversion: 3.0.0\ndescription: x\ninputs: [{ name: text, required: true }]\ntests: [{ input: { text: a }, expect_contains: A }]";
    for code in [server.clone(), server.replace("toUpperCase()}", "toUpperCase()}!")] {
        project.write(&module, code);
        project.create(spec, &["--grant"], 0);
    }
    project.write(&module, "// work in progress");

    let rolled_back = project.smith(&["rollback", "by-hand"]).expect(0);
    assert_eq!((project.call(&["by-hand", "text=b"]), project.read(&module)), ("B".into(), server));
    assert_eq!(rolled_back.copy_of(&module), "// work in progress");
}
