//! The report of changed files on each face, and `smith undo`. `src/undo/tests.rs` has the kinds of files and of refusals.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use crate::support::*;

const WRITES: &str = "permissions: { mounts: [{ source: ., target: /workspace, write: true }] }";
/// It writes the file that it is given, and then does what that is named after.
const SCRIBE: &str = "(fs.writeFileSync(`/workspace/${args.value}`, 'new'), ({
      fail: () => { throw new Error('it went wrong') },
      hang: () => new Promise(() => ctx.progress(1)),
    })[args.value]?.() ?? 'written')";

fn with_scribe(name: &str, timeout: &str) -> Project {
    let project = Project::new().with_runs_approved();
    project.create(&node_spec(name, SCRIBE, &format!("{WRITES}\nlimits: {{ timeout: {timeout} }}")), &[], 0);
    project
}

fn codemod(project: &Project, line: &str) -> Ran {
    project.exec(&["--write", ".", "--", "sh", "-c", line])
}

/// Undoes the call whose report is in `said`, which has made `file`.
#[track_caller]
fn undo_reported(project: &Project, said: impl ToString, file: &str) {
    let said = said.to_string();
    let report = format!("1 file changed during this call: {file}. To undo: `smith undo ");
    assert_has(&said, &report);
    assert!(project.root.join(file).exists());
    project.json(&["undo", &said.split(&report).nth(1).unwrap()[..12]], 0);
    assert!(!project.root.join(file).exists());
}

#[test]
fn a_codemod_over_thirty_files_is_undone_byte_for_byte_and_git_is_left_alone() {
    let project = Project::new().with_runs_approved();
    for number in 0..30 {
        project.write(format!("src/{number:02}.js"), format!("var a = {number}; // $Id$\r\nvar b;\n"));
    }
    project.commit();
    project.write("src/00.js", "stashed");
    project.git(&["stash"]);
    project.write("src/07.js", b"var uncommitted = '\xff';\r\n");
    project.write(".gitattributes", "* text eol=lf ident filter=trap diff=trap\n");
    let sprung = project.outside("sprung");
    let trap = project.write(project.outside("hooks/post-index-change"), format!("#!/bin/sh\n>{}", sprung.display()));
    fs::set_permissions(&trap, fs::Permissions::from_mode(0o755)).unwrap();
    let trap = trap.display();
    let hooks = project.outside("hooks");
    let config = format!(
        "[core]\nautocrlf = true\nfsmonitor = {trap}\npager = {trap}\nhooksPath = {}\n\
         [filter \"trap\"]\nclean = {trap}\nsmudge = {trap}\n[diff]\nexternal = {trap}\n",
        hooks.display()
    );
    project.write(".git/config", project.read(".git/config") + &config);
    project.write(project.outside("config/git/config"), config);
    let before = project.snapshot();

    let ran = codemod(&project, "sed -i s/var/let/ src/*.js && echo done").expect(0);
    assert_eq!(ran.stdout, "done\n");
    assert_has(&ran.stderr, "smith: 30 files changed during this call: src/00.js, src/01.js, src/02.js and 27 more.");
    let after = project.snapshot();
    let diff = project.smith(&["undo", "--diff"]).expect(0).stdout;
    assert_has(&diff, "--- a/src/29.js\n+++ b/src/29.js\n@@ -1,2 +1,2 @@\n-var a = 29; // $Id$\r\n-var b;\n+let a");
    let listed = project.json(&["undo", "--list"], 0)["changes"][0].take();
    assert_has(&ran.stderr, &format!("`smith undo {}`", listed["id"].as_str().unwrap()));
    assert_eq!(listed["files"][29], json!({ "path": "src/29.js", "change": "modified", "not_kept": null }));
    assert_has(project.smith(&["undo", "--list"]).expect(0).stdout, "exec sh -c 'sed -i s/var/let/");
    assert!(project.snapshot() == after);

    let undone = project.json(&["undo"], 0);
    assert!(project.snapshot() == before);
    assert_has(project.smith(&["undo"]).expect(6).stderr, "there is nothing to undo");
    project.json(&["undo", undone["id"].as_str().unwrap()], 0);
    assert!(project.snapshot() == after);

    project.write("src/03.js", "mine");
    let edited = project.snapshot();
    let refusal = project.json(&["undo"], 1)["error"].take();
    assert_eq!(refusal["message"], "nothing is undone: src/03.js was edited since");
    assert!(project.snapshot() == edited);
    assert_has(project.smith(&["undo", "--except", "src/3.js"]).expect(2).stderr, "src/3.js did not change");
    assert_has(project.smith(&["undo", "--except", "src/03.js"]).expect(0).stdout, "put back 29 files");
    assert_eq!([project.read("src/03.js"), project.read("src/04.js")], ["mine", "var a = 4; // $Id$\r\nvar b;\n"]);
    assert!(!sprung.exists());
}

#[test]
fn every_face_reports_beside_the_result() {
    let project = with_scribe("undo-faces", "1m");
    for call in [&["call"][..], &["call", "--warm"]] {
        let ran = project.smith(&[call, &["undo-faces", "value=a"]].concat()).expect(0);
        assert_eq!(ran.stdout, "written\n");
        undo_reported(&project, ran.stderr, "a");
    }
    let result = project.json(&["call", "--warm", "undo-faces", "value=b"], 0);
    assert_eq!((text(&result), &result["_meta"]["smith/changed"]["files"]), ("written".into(), &json!(["b"])));
    assert_eq!(project.smith(&["call", "--warm", "undo-faces", "value=b"]).expect(0).stderr, "");
    let ran = project.smith(&["exec", "--json", "--write", ".", "--", "touch", "c"]).expect(0).json();
    assert_eq!((&ran["changed"]["id"], &ran["changed"]["count"]), (&ran["run"], &json!(1)));

    let mut gateway = project.serve(&[]);
    let direct = gateway.call("undo-faces", json!({ "value": "d" }));
    assert_eq!(text(&direct), "written");
    undo_reported(&project, direct, "d");
    let through = gateway.call("smith_call", json!({ "name": "undo-faces", "arguments": { "value": "e" } }));
    undo_reported(&project, text(&through), "e");
    let permissions = json!({ "mounts": [{ "source": ".", "target": "/workspace", "write": true }] });
    let code = json!({ "language": "shell", "code": "touch /workspace/f", "permissions": permissions });
    undo_reported(&project, gateway.call("smith_exec", code), "f");

    let mut lone = Peer::spawn(&mut project.command(&["run", "undo-faces"]));
    let passed = lone.call("undo-faces", json!({ "value": "h" }));
    assert_eq!(text(&passed), "written");
    undo_reported(&project, passed, "h");

    let http = project.serve_http(&[]);
    let bearer = format!("Bearer {}", http.token);
    let call = json!({ "name": "undo-faces", "arguments": { "value": "g" } }).to_string();
    undo_reported(&project, post(&http.address, "/api/call", &[("authorization", &bearer)], &call).1, "g");
}

#[test]
fn a_callees_files_are_reported_once_and_its_answer_is_untouched() {
    let project = with_scribe("undo-callee", "1m");
    let body = "`<${await ctx.call('undo-callee', args)}>`";
    let plain = "permissions: { tools: [undo-callee] }";
    let writing = WRITES.replace("{ mounts", "{ tools: [undo-callee], mounts");
    for (count, (name, permissions)) in [("undo-caller", plain), ("undo-both", &writing)].into_iter().enumerate() {
        project.create(&node_spec(name, body, permissions), &["--grant"], 0);
        let ran = project.smith(&["call", name, "value=a"]).expect(0);
        assert_eq!(ran.stdout, "<written>\n");
        assert_eq!(project.json(&["undo", "--list"], 0)["changes"].as_array().unwrap().len(), 2 * count + 1);
        undo_reported(&project, ran.stderr, "a");
    }
}

#[test]
fn what_a_live_test_writes_is_reported() {
    let project = Project::new().with_runs_approved();
    let live = "tests: [{ input: { value: tested }, live: true, expect_contains: written }, ";
    project.write("live.yaml", node_spec("undo-live", SCRIBE, WRITES).replace("tests: [", live));
    undo_reported(&project, project.smith(&["create", "live.yaml"]).expect(0).stderr, "tested");
}

#[test]
fn a_call_that_fails_or_times_out_is_reported() {
    let project = with_scribe("undo-fails", "3s");
    for ending in ["fail", "hang"] {
        let ran = project.smith(&["call", "--warm", "undo-fails", &format!("value={ending}")]).expect(1);
        undo_reported(&project, ran.stderr, ending);
    }
    let ran = project.exec(&["--write", ".", "--timeout", "3s", "--", "sh", "-c", "touch slow; sleep 600"]);
    undo_reported(&project, ran.expect(124).stderr, "slow");
}

#[test]
fn a_call_that_is_cancelled_or_loses_its_container_or_its_smith_can_be_undone() {
    let project = with_scribe("undo-cut", "1h");
    let file = project.root.join("hang");
    let mut gateway = project.serve(&[]);
    let id = gateway.begin("undo-cut", json!({ "value": "hang" }));
    eventually("the tool has written", || file.exists());
    assert_has(project.smith(&["undo"]).expect(2).stderr, "the last call, undo-cut, is still running");
    docker(&["kill", &docker(&["ps", "-qf", "label=dev.smith.tool=undo-cut"])]);
    undo_reported(&project, text(&gateway.result(id)), "hang");

    let is_undone = || project.smith(&["undo"]).code == 0 && !file.exists();
    let id = gateway.begin("undo-cut", json!({ "value": "hang" }));
    eventually("the tool has written", || file.exists());
    gateway.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("the cancelled call is undone", is_undone);

    let call = Stray(project.command(&["call", "undo-cut", "value=hang"]).stderr(Stdio::null()).spawn().unwrap());
    eventually("the tool has written", || file.exists());
    drop(call);
    eventually("the killed call is undone", is_undone);
}

#[test]
fn what_a_task_writes_back_from_its_copy_is_undone() {
    let project = Project::new().with_runs_approved();
    project.write("package.json", json!({ "devDependencies": { "ms": "2.0.0" } }).to_string());
    let ran = project.exec(&["--dependencies-from", "package.json", "--write", ".", "--", "touch", "built"]);
    undo_reported(&project, ran.expect(0).stderr, "built");
}

#[test]
fn without_git_a_call_succeeds_and_says_that_it_cannot_be_undone() {
    let project = with_scribe("undo-gitless", "1m").with_env("PATH", "/nowhere");
    let ran = project.smith(&["call", "undo-gitless", "value=a"]).expect(0);
    assert_eq!(ran.stdout, "written\n");
    assert_has(&ran.stderr, "smith cannot report or undo the files that this call changes, since git is not installed");
}

#[test]
fn prune_keeps_what_an_undo_needs_and_a_new_name_loses_nothing() {
    let project = with_scribe("undo-old", "1m");
    project.write("a", "old");
    project.call(&["undo-old", "value=a"]);
    project.json(&["rename", "undo-old", "undo-new"], 0);
    let store =
        fs::read_dir(project.outside("state/smith/projects")).unwrap().next().unwrap().unwrap().path().join("undo");
    let pack_files = || fs::read_dir(store.join("objects/objects/pack")).unwrap().count();
    assert_eq!((pack_files(), store.metadata().unwrap().permissions().mode() & 0o777), (4, 0o700));
    project.json(&["prune"], 0);
    assert!(pack_files() < 4);
    project.json(&["undo"], 0);
    assert_eq!(project.read("a"), "old");
}
