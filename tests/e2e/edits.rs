//! A call of a tool whose files have been edited, or whose image is of another protocol.

use crate::support::*;

const SCRIPT: &str = "scripts/rate.mjs";

/// Its test passes for any rate of two digits. `extra` is more YAML.
fn rate_tool(name: &str, extra: &str) -> Project {
    let project = Project::new();
    set_rate(&project, "19");
    let spec = format!(
        "name: {name}\ndescription: x\nhandler: {{ node: {{ project: {SCRIPT} }} }}\ntests: [{{ expect_contains: 'digits: 2' }}]\n{extra}"
    );
    project.create(&spec, &["--grant"], 0);
    project
}

fn set_rate(project: &Project, rate: &str) {
    project
        .write(SCRIPT, format!("const rate = '{rate}';\nexport default () => `${{rate}}, digits: ${{rate.length}}`;"));
}

#[test]
fn every_face_answers_from_an_edit_once_that_has_passed() {
    let project = rate_tool("rated", "annotations: { readOnlyHint: true }");
    project.create(&node_spec("rate-caller", "ctx.call('rated', {})", "permissions: { tools: [rated] }"), &[], 0);
    let status = || project.json(&["show", "rated"], 0)["status"].take();
    let mut gateway = project.serve(&[]);
    let mut direct = project.attentive_client(&["run", "rated"]).0;
    assert_has(text(&gateway.call("rate-caller", json!({}))), "19");
    assert_has(text(&direct.call("rated", json!({}))), "19");

    set_rate(&project, "21");
    assert_eq!((status(), &project.json(&["list"], 0)["tools"][1]["status"]), (json!("edited"), &json!("edited")));
    for option in ["--read-only", "--no-create"] {
        assert_has(&project.serve(&[option]).refusal("rated", json!({}))["hint"], "`smith create rated`");
    }
    assert_eq!(text(&gateway.call("rated", json!({}))), "21, digits: 2");
    assert_eq!(status(), "available");
    set_rate(&project, "22");
    assert_eq!(text(&direct.call("rated", json!({}))), "22, digits: 2");
    set_rate(&project, "23");
    assert_eq!(text(&gateway.call("rate-caller", json!({}))), "23, digits: 2");
    set_rate(&project, "24");
    assert_eq!(project.call(&["rated"]), "24, digits: 2");

    let last_good = project.json(&["show", "rated"], 0)["revision"].take();
    set_rate(&project, "100");
    assert_eq!(gateway.refusal("rated", json!({}))["actual"], "100, digits: 3");
    assert_eq!(direct.refusal("rated", json!({}))["kind"], "test");
    assert_eq!(project.json(&["show", "rated"], 0)["revision"], last_good);
    set_rate(&project, "24");
    assert_eq!(text(&direct.call("rated", json!({}))), "24, digits: 2");

    project.json(&["rollback", "rated"], 0);
    set_rate(&project, "25");
    let kept = gateway.call("rated", json!({}));
    assert_eq!((text(&kept), status()), ("23, digits: 2".into(), json!("available")));
    assert_has(kept, "scripts/rate.mjs has changed; this is the one that it was rolled back to");
    project.json(&["create", "rated"], 0);
    assert_eq!(text(&gateway.call("rated", json!({}))), "25, digits: 2");
}

#[test]
fn a_command_never_runs_an_edit_in_its_mount_that_was_not_tested_and_approved() {
    let project = Project::new();
    let set_rate = |rate: u32| project.write("pkg/index.js", format!("console.log({rate})"));
    let spec = "name: mounted-rate\ndescription: x\nhandler: { command: { argv: [node, pkg] } }\ninclude: [{ project: pkg }]
permissions: { mounts: [{ source: ., target: /w }] }\ntests: [{ files: { pkg/index.js: { project: pkg/index.js } }, expect_exit_code: 0 }]";
    set_rate(19);
    project.create(spec, &["--grant"], 0);
    set_rate(21);
    let approve = project.json(&["call", "mounted-rate"], 7)["error"]["approve"].take();
    project.json(&["approve", approve.as_str().unwrap().rsplit(' ').next().unwrap(), "--yes"], 0);
    assert_eq!(project.call(&["mounted-rate"]), "21\n");

    project.json(&["rollback", "mounted-rate"], 0);
    assert_has(
        &project.json(&["call", "mounted-rate"], 2)["error"]["message"],
        "would run pkg/index.js as it has been edited",
    );
    set_rate(19);
    assert_eq!(project.call(&["mounted-rate"]), "19\n");
}

#[test]
fn neither_an_edit_nor_another_protocol_runs_a_live_test() {
    let mut api = Local::api();
    let project = Project::new();
    let spec = |version: &str| {
        let port = api.port;
        format!(
            "name: mailer\ndescription: x\ninputs: [{{ name: why }}]\npermissions: {{ network: ['localhost:{port}'] }}
handler: {{ node: \"export default async ({{ why }}) => (await fetch('http://localhost:{port}/{version}/' + why), '{version}')\" }}
tests: [{{ name: sends, input: {{ why: test }}, live: true, expect_exit_code: 0 }}]"
        )
    };
    let [first, second] = ["one", "two"].map(spec);
    let mut requests_until = |path: &str| {
        api.received(path);
        std::mem::take(&mut api.process.unread).iter().map(|request| request["path"].clone()).collect::<Value>()
    };
    project.create(&first, &["--grant"], 0);
    project.json(&["approve", "mailer", "--any-revision", "--yes"], 0);
    assert_eq!(requests_until("/one/test"), json!([]));

    let stored = walkdir::WalkDir::new(project.outside("state")).into_iter().flatten();
    let record = stored.map(walkdir::DirEntry::into_path).find(|path| path.ends_with("tools/mailer.json")).unwrap();
    let mut of_another_smith: Value = serde_json::from_str(&project.read(&record)).unwrap();
    let protocol = std::mem::replace(&mut of_another_smith["protocol"], 999.into());
    project.write(&record, of_another_smith.to_string());
    assert_eq!(project.call(&["mailer", "why=rebuilt"]), "one");
    assert_eq!(requests_until("/one/rebuilt"), json!([]));
    assert_eq!(serde_json::from_str::<Value>(&project.read(&record)).unwrap()["protocol"], protocol);

    project.write(format!("{MCPSMITH}/tools/mailer.yaml"), second);
    assert_has(project.smith(&["call", "mailer", "why=edited"]).expect(0).stderr, "`smith create mailer` runs them");
    assert_eq!(requests_until("/two/edited"), json!([]));
    assert_eq!(project.json(&["show", "mailer"], 0)["tests"]["skipped"], json!(["sends"]));
    assert_eq!(project.json(&["create", "mailer"], 0)["tests"]["passed"], 1);
    assert_eq!(requests_until("/two/test"), json!([]));
}

#[test]
fn a_pulled_image_of_another_protocol_names_the_command_that_rebuilds_it() {
    if lacks(Need::Registry) {
        return;
    }
    let author = rate_tool("pulled-rate", "");
    let registry = Registry::shared();
    let author = registry.sign_in(author);
    let pushed = author.json(&["push", "pulled-rate", &registry.address], 0)["digest"].take();
    let older = format!("{}/older:1", registry.address);
    let dockerfile = format!("FROM {}\nLABEL dev.smith.protocol=0", pushed.as_str().unwrap());
    run(author.with_own_settings(plain_build("docker", &older).arg("-")), dockerfile).expect(0);
    run(author.with_own_settings(std::process::Command::new("docker").args(["push", &older])), "").expect(0);

    let user = registry.sign_in(Project::new());
    let hint = user.json(&["pull", &older], 2)["error"]["hint"].take();
    let command: Vec<_> = hint.as_str().unwrap().split('`').nth(1).unwrap().split(' ').skip(1).collect();
    assert_eq!(user.json(&command, 0)["origin"], "rendered");
    assert_eq!(user.call(&["pulled-rate"]), "19, digits: 2");
    assert_eq!(user.json(&["list"], 0)["tools"][0]["status"], "available");
    docker(&["rmi", &older]);
}
