//! `smith rename`, and what the commands say of a caller whose tool is missing.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::support::*;

const NETWORK: &str = "permissions: { network: [example.com] }";

fn file(path: &str) -> String {
    format!("{MCPSMITH}/{path}")
}

fn edit(project: &Project, path: &str, from: &str, to: &str) {
    let text = project.read(file(path));
    assert_has(&text, from);
    project.write(file(path), text.replacen(from, to, 1));
}

fn listed(project: &Project, name: &str) -> Value {
    let tools = project.json(&["list"], 0)["tools"].take();
    tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).cloned().unwrap_or_default()
}

/// A tool that returns what `callee` does. `name_in_code` is an expression.
fn caller(name: &str, callee: &str, name_in_code: &str) -> String {
    format!(
        "name: {name}
description: Calls another
handler:
  node: |
    export default (args, ctx) => ctx.call({name_in_code}, {{}});
permissions:
  tools:
    - {callee} # why
tests: [{{ calls: {{ {callee}: {{ text: stand-in }} }}, expect_contains: stand-in }}]
"
    )
}

/// Expects a refusal with `words` in it, which leaves the project as it was.
#[track_caller]
fn refused(project: &Project, [old, new]: [&str; 2], code: i32, words: &str) {
    let before = project.snapshot();
    assert_has(&project.json(&["rename", old, new], code)["error"], words);
    assert!(project.snapshot() == before, "the project has changed");
}

#[test]
fn files_history_grants_and_callers_follow_and_no_live_test_runs() {
    let project = Project::new();
    let spec = |name: &str| {
        format!(
            "# Counts.\nname: {name}   # the name\ndescription: Counts its calls\nhandler: {{ node: {{ file: {name}.mjs }} }}
include: [word.mjs]\npermissions: {{ mounts: [{{ source: out, target: /out, write: true }}] }}
tests: [{{ tool: {name}, live: true, expect_contains: word }}]\n"
        )
    };
    let code = "import fs from 'node:fs'; import word from './word.mjs';
        export default () => (fs.appendFileSync('/out/calls', 'x'), word);";
    fs::create_dir(project.root.join("out")).unwrap();
    project.write(file("tools/tally.yaml"), spec("tally"));
    project.write(file("tools/tally.mjs"), code);
    project.write(file("tools/tally/notes.txt"), "no spec names this");
    for word in ["first word", "second word"] {
        project.write(file("tools/tally/word.mjs"), format!("export default '{word}';"));
        project.json(&["create", "tally", "--grant"], 0);
    }
    project.create(&caller("near", "tally/tally", "'tally/tally'"), &["--grant"], 0);
    project.create(&caller("far", "near", "'near'"), &["--grant"], 0);
    project.write("code/in-file.mjs", "export default (args, ctx) => ctx.call(\"tally\", {});");
    let in_file = "name: in-file\ndescription: x\nhandler: { node: { project: code/in-file.mjs } }
permissions: { tools: tally }\ntests: [{ calls: { tally: { text: a } }, expect_contains: a }]";
    project.create(in_file, &[], 0);
    edit(&project, "catalog.yaml", "- name: tally\n", "- name: tally\n    owner: ada # mine\n");
    let permissions = project.json(&["show", "tally"], 0)["permissions"].take();

    let ran = project.smith(&["rename", "tally", "counter", "--json"]).expect(0);
    let spec_path = file("tools/counter.yaml");
    let callers = ["in-file", "near"];
    assert_eq!(
        ran.json(),
        json!({ "name": "counter", "was": "tally", "spec": spec_path, "status": "available", "callers": callers })
    );
    assert_eq!(project.read("out/calls"), "xx");
    assert_eq!(project.read(spec_path), spec("counter"));
    assert_eq!(project.read(file("tools/counter.mjs")), code);
    assert_eq!(project.read(file("tools/counter/notes.txt")), "no spec names this");
    assert_eq!(project.read(file("tools/near.yaml")), caller("near", "counter/counter", "'counter/counter'"));
    assert_has(project.read("code/in-file.mjs"), "ctx.call(\"counter\"");
    assert_has(project.read(file("catalog.yaml")), "- name: counter\n    owner: ada # mine\n");
    assert_eq!(ran.copy_of(&file("tools/near.yaml")), caller("near", "tally/tally", "'tally/tally'"));
    assert_eq!(ran.copy_of(&file("tools/tally.mjs")), code);
    for (path, content) in project.snapshot() {
        assert!(!format!("{path:?}{}", String::from_utf8_lossy(&content)).contains("tally"), "{path:?}");
    }
    assert!(!project.json(&["approve", "--list"], 0).to_string().contains("tally"));
    assert_eq!(images_with("/tally"), [""; 0]);

    project.json(&["sync", "--check"], 0);
    assert_eq!(project.json(&["show", "counter"], 0)["permissions"], permissions);
    assert_eq!(listed(&project, "in-file")["status"], "needs-approval");
    assert_eq!(project.call(&["far"]), "second word");
    assert_eq!(project.json(&["rollback", "counter"], 0)["approved"], true);
    assert_has(project.read(file("tools/counter/word.mjs")), "first word");
}

#[test]
fn neither_an_edit_nor_a_revoked_tool_becomes_approved() {
    let project = Project::new();
    project.create(&node_spec("trusted", "'reviewed'", NETWORK), &["--grant"], 0);
    edit(&project, "tools/trusted.yaml", "reviewed", "slipped in");
    assert_eq!(project.json(&["rename", "trusted", "edited"], 0)["status"], "edited");
    assert_eq!(listed(&project, "edited")["approved"], true);
    project.json(&["call", "edited"], 7);
    assert_eq!(project.json(&["create", "edited"], 0)["pending"], true);
    refused(&project, ["edited", "revoked"], 2, "waits for approval");

    edit(&project, "tools/edited.yaml", "slipped in", "reviewed");
    project.json(&["revoke", "edited"], 0);
    assert_eq!(project.json(&["rename", "edited", "revoked"], 0)["status"], "needs-approval");
}

#[test]
fn what_cannot_be_carried_is_refused_and_changes_nothing() {
    let project = Project::new();
    let names = ["staying", "wanted"];
    project.create(&node_spec("staying", "process.env.WORD", "docker: { transport: http }"), &[], 0);
    project.write(file("tools/other.yaml"), node_spec("other", "1", ""));
    refused(&project, ["nowhere", "wanted"], 6, "there is no tool `nowhere`");
    refused(&project, ["../x", "wanted"], 6, "there is no tool");
    refused(&project, ["staying", "../Wanted"], 2, "cannot be a tool's name");
    for taken in ["staying", "other", "csv-query"] {
        refused(&project, ["staying", taken], 2, "is taken");
    }
    project.write(file("implementations/folder/Dockerfile"), "FROM scratch");
    refused(&project, ["staying", "folder"], 2, "is taken by .aiwg");

    project.write(file("tools/staying/shared.txt"), "a");
    project.write(file("tools/other.yaml"), node_spec("other", "1", "include: [staying/shared.txt]"));
    refused(&project, names, 2, "other uses");
    fs::remove_file(project.root.join(file("tools/other.yaml"))).unwrap();

    project.configure("env: { staying: { WORD: mine } }");
    refused(&project, names, 2, "`env.staying` and `env.wanted` differ");
    project.configure("env: { staying: { WORD: mine }, wanted: { WORD: mine } }");

    let token = project.json(&["start", "staying", "--grant"], 0)["token"].take();
    refused(&project, names, 2, "smith stop staying");
    project.json(&["stop", "staying"], 0);

    project.create(&caller("indirect", "staying", "String('staying')"), &[], 0);
    refused(&project, names, 5, "smith test indirect");
    assert_eq!(images_with("/wanted"), [""; 0]);
    project.json(&["remove", "indirect", "--purge"], 0);

    // A folder in the place of the catalog's staged copy makes the last write fail, after the moves.
    let obstacle = project.root.join(file(".catalog.yaml.smith-tmp"));
    fs::create_dir(&obstacle).unwrap();
    refused(&project, names, 1, "staying is not renamed");
    fs::remove_dir(obstacle).unwrap();
    project.json(&["rename", "staying", "wanted"], 0);
    assert_eq!(project.call(&["wanted"]), "mine");
    assert_eq!(project.json(&["start", "wanted"], 0)["token"].as_str(), Some(token.as_str().unwrap()));
    project.json(&["stop", "wanted"], 0);
}

#[test]
fn a_wrapped_server_keeps_its_data_and_its_lock() {
    let project = Project::new();
    project.json(&["create", &project.server_spec("hoarder", "needy.mjs", "", "")], 0);
    assert_has(project.call(&["hoarder", "count"]), " 1 on disk");
    // No new lock would have this line.
    edit(&project, "implementations/hoarder/package-lock.json", "{\n", "{\n\n");
    let lock = project.read(file("implementations/hoarder/package-lock.json"));
    assert_eq!(project.json(&["rename", "hoarder", "keeper"], 0)["status"], "edited");
    assert_eq!(project.read(file("implementations/keeper/package-lock.json")), lock);
    edit(&project, "implementations/keeper/package-lock.json", "{\n\n", "{\n");
    assert_eq!(listed(&project, "keeper")["status"], "protocol-only");
    assert_has(project.call(&["keeper", "count"]), " 2 on disk");
    assert_eq!(docker(&["volume", "ls", "-qf", "name=-hoarder"]), "");
    project.json(&["remove", "keeper", "--purge", "--yes"], 0);
}

#[test]
fn a_login_follows() {
    let project = Project::new();
    let server = Local::start("servers/sessions.mjs", &["0", "oauth"]);
    project.json(&["import", "url", &server.url("/mcp"), "--name", "signed"], 0);
    let mut login = project.command(&["login", "signed", "--no-browser"]);
    let mut login = login.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map_while(Result::ok);
    let page = lines.find(|line| line.starts_with("http")).unwrap();
    exec("node", &["-e", "fetch(process.argv[1]).catch(() => {})", &page]);
    assert!(login.wait().unwrap().success());
    project.json(&["create", "signed", "--grant"], 0);

    project.json(&["rename", "signed", "sealed"], 0);
    let secrets = project.json(&["secret", "list"], 0)["secrets"].take();
    assert_eq!(secrets.as_array().unwrap().len(), 1);
    assert_has(secrets, "SMITH_LOGIN_SEALED_");
    assert_eq!(project.call(&["sealed", "test_simple_text"]), "Some text");
}

#[test]
fn a_hand_written_server_keeps_its_files_and_its_operation() {
    let project = Project::new();
    let server = fs::read_to_string(repo("tests/fixtures/hand-written.mjs")).unwrap().replace("by-hand", "manual");
    project.write(file("implementations/manual/index.mjs"), &server);
    let dockerfile = "FROM node:24-alpine\nCOPY index.mjs /\nCMD [\"node\", \"/index.mjs\"]\n";
    project.write(file("implementations/manual/Dockerfile"), dockerfile);
    let spec = "name: manual\ndescription: x\ninputs: [{ name: text, required: true }]
tests: [{ input: { text: a }, expect_contains: A }]";
    project.create(spec, &["--grant"], 0);
    project.json(&["rename", "manual", "crafted"], 0);
    assert_eq!(project.read(file("implementations/crafted/index.mjs")), server);
    assert_eq!(project.call(&["crafted", "manual", "text=b"]), "B");
    project.json(&["revoke", "crafted"], 0);
    refused(&project, ["crafted", "manual"], 7, "smith approve crafted@");
}

#[test]
fn a_pulled_tool_is_refused() {
    if lacks(Need::Registry) {
        return;
    }
    let registry = Registry::shared();
    let project = registry.sign_in(Project::new());
    project.create(&node_spec("published", "1", ""), &[], 0);
    let pushed = project.json(&["push", "published", &registry.address], 0);
    let other = registry.sign_in(Project::new());
    other.json(&["pull", pushed["image"].as_str().unwrap(), "--grant"], 0);
    refused(&other, ["published", "mine"], 2, "was pulled");
}

#[test]
fn each_command_names_a_caller_whose_tool_or_operation_is_missing() {
    let project = Project::new();
    project.write(file("tools/callee.yaml"), node_spec("callee", "1", ""));
    project.write(file("tools/asker.yaml"), caller("asker", "callee/callee", "'callee'"));
    let unlisted = project.smith(&["check", "asker", "--json"]).expect(0);
    assert_eq!(unlisted.json()["specs"][0]["missing"], json!(["callee/callee"]));
    let sentence = "asker calls callee/callee, which the catalog lacks";
    assert_has(project.smith(&["check"]).expect(0).stderr, sentence);

    let catalog = "tools: [{ name: asker }, { name: callee }]";
    project.write(file("catalog.yaml"), catalog);
    project.json(&["check"], 0);
    assert_eq!(listed(&project, "asker")["missing"], Value::Null);

    let broken = json!([{ "name": "asker", "missing": ["callee/callee"] }]);
    let is_named_by_all = || {
        assert_eq!(project.json(&["check"], 2)["error"]["callers"], broken);
        assert_has(project.smith(&["check", "asker"]).expect(2).stderr, sentence);
        assert_eq!(listed(&project, "asker")["missing"], broken[0]["missing"]);
        let list = project.smith(&["list"]).expect(0);
        assert_has(list.stdout, "calls a missing tool");
        assert_has(list.stderr, sentence);
        assert_has(project.json(&["sync", "--check"], 1), r#""missing":["callee/callee"]"#);
        assert_has(project.smith(&["sync", "--check"]).expect(1).stderr, "asker: it calls callee/callee");
    };
    project.write(file("tools/callee.yaml"), node_spec("callee", "1", "mcp: { tool_name: other }"));
    is_named_by_all();
    project.write(file("tools/callee.yaml"), node_spec("callee", "1", ""));
    assert_has(project.smith(&["remove", "callee"]).expect(0).stdout, sentence);
    is_named_by_all();
    project.write(file("catalog.yaml"), catalog);
    assert_eq!(project.json(&["remove", "callee"], 0)["callers"], broken);
}
