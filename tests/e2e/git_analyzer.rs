//! `git-analyzer` is right, or says what it left out.

use std::{fs, process::Command};

use crate::support::*;

/// The key in AWS's manual.
const EXAMPLE_KEY: &str = "AKIAIOSFODNN7EXAMPLE";
const KEY: &str = "key = AKIAIOSFODNN7EXAMPLE\n";
const CODE: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\neleven\ntwelve\nthirteen\n";

fn commit(project: &Project, subject: &str, files: &[(&str, &[u8])]) {
    for (path, content) in files {
        project.write(path, content);
        project.git(&["--literal-pathspecs", "add", "--force", path]);
    }
    project.git(&["commit", "-qm", subject, "--author", &format!("{subject} <a@example.com>")]);
}

/// One field of each item, in the order of the alphabet.
#[track_caller]
fn sorted(items: &Value, field: &str) -> Vec<String> {
    let mut values: Vec<_> =
        items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().into()).collect();
    values.sort();
    values
}

#[test]
fn it_reads_the_project_or_a_url_and_leaves_nothing_out_in_silence() {
    let project = Project::new();
    project.json(&["create", "git-analyzer", "--grant"], 0);
    leaves_nothing_out_in_silence(&project);
    clear(&project);
    commit_a_leak(&project);
    reads_the_project_and_runs_none_of_its_programs(&project);
    clones_a_url(&project);
}

fn leaves_nothing_out_in_silence(project: &Project) {
    project.git(&["init", "-qb", "main"]);
    commit(project, "Begin", &[("old/a.txt", format!("{CODE}{KEY}").as_bytes())]);
    project.git(&["branch", "side"]);
    commit(project, "Clean", &[("old/a.txt", CODE.as_bytes())]);
    project.git(&["mv", "old", "new"]);
    commit(project, "Move", &[]);
    project.git(&["checkout", "-q", "side"]);
    commit(project, "Aside", &[("old/a.txt", format!("zero\n{CODE}{KEY}").as_bytes())]);
    project.git(&["checkout", "-q", "main"]);
    project.git(&["merge", "-q", "--no-commit", "side"]);
    commit(project, "Merge", &[("merged.txt", KEY.as_bytes())]);
    commit(project, "Reuse", &[("old/a.txt", b"Another file\n")]);
    commit(project, "Route", &[("app/[id]/page.tsx", b"1\n")]);
    commit(project, "Other", &[("app/i/page.tsx", b"2\n")]);
    let utf16: Vec<u8> = format!("\u{feff}{KEY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    commit(project, "Rules", &[(".gitattributes", b"*.lock -diff\n"), (".gitignore", b"*.log\n")]);
    commit(project, "Leak", &[("wide.ps1", &utf16), ("a.lock", KEY.as_bytes()), ("a.log", KEY.as_bytes())]);

    let mut gateway = project.serve(&[]);
    let mut call = |tool: &str, arguments: Value| {
        let mut result =
            gateway.call("smith_call", json!({ "name": "git-analyzer", "tool": tool, "arguments": arguments }));
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    };
    let mut subjects = |arguments| sorted(&call("history", arguments)["commits"], "subject");
    assert_eq!(subjects(json!({ "path": "app/[id]/page.tsx" })), ["Route"]);
    assert_eq!(subjects(json!({ "path": "new/a.txt" })), ["Aside", "Begin", "Clean", "Merge", "Move"]);
    assert_eq!(subjects(json!({ "path": "./new/", "author": "begin" })), ["Begin"]);
    let hottest = call("hot_files", json!({ "limit": 1 }));
    assert_eq!(hottest["files"], json!([{ "path": "new/a.txt", "commits": 4, "added": 15, "deleted": 1 }]));
    assert_eq!(hottest["notes"], json!([]));
    assert_eq!(call("hot_files", json!({ "path": "a.lock" }))["files"][0].get("added"), Some(&Value::Null));

    let found = call("secrets", json!({}));
    assert_eq!(sorted(&found["tree"], "path"), ["a.lock", "a.log", "merged.txt", "wide.ps1"]);
    assert_eq!(sorted(&found["history"], "path"), ["a.lock", "a.log", "merged.txt", "old/a.txt", "wide.ps1"]);
    assert_has(&found["notes"], "Not searched: ignored");
    assert_eq!(sorted(&call("secrets", json!({ "path": "new" }))["history"], "path"), ["old/a.txt"]);

    fs::create_dir(project.root.join("shallow")).unwrap();
    project.git(&["clone", "-q", "--depth=1", &format!("file://{}", project.root.display()), "shallow"]);
    for tool in ["history", "hot_files", "secrets"] {
        assert_has(&call(tool, json!({ "repo": "shallow" }))["notes"], "shallow clone");
    }
    for path in ["*.txt", "--all"] {
        assert_has(project.call_error(&["git-analyzer", "history", &format!("path={path}")]), "no file or folder");
    }
    assert_has(project.call_error(&["git-analyzer", "history", "repo=app"]), "Set `repo`");
    assert_has(project.call_error(&["git-analyzer", "history", "url=file:///workspace"]), "must start with http");
}

/// Makes the project a repository, in whose history a key came and went.
fn commit_a_leak(project: &Project) {
    project.git(&["init", "-b", "main"]);
    let leak = format!("# Settings\nkey = '{EXAMPLE_KEY}'\n");
    for (path, content, subject) in [
        ("café.py", leak.as_str(), "Add settings"),
        ("café.py", "# Settings\n", "Remove the key"),
        ("app.py", "password = 'made-up-value'\n", "Add the app"),
    ] {
        project.write(path, content);
        project.git(&["add", path]);
        project.git(&["commit", "-m", subject, "--author", "Ada <ada@example.com>"]);
    }
}

/// Leaves only smith's own files in the project.
fn clear(project: &Project) {
    let root = project.root.to_str().unwrap();
    exec("find", &[root, "-mindepth", "1", "-maxdepth", "1", "!", "-name", ".aiwg", "-exec", "rm", "-r", "{}", "+"]);
}

#[track_caller]
fn assert_analyzes(project: &Project, source: &str) {
    let history = project.data(&["git-analyzer", "history", source, "path=café.py", "author=ADA", "since=2020-01-01"]);
    assert_eq!(history["commits"].as_array().unwrap().len(), 2, "{history}");
    assert_eq!(history["commits"][0]["subject"], "Remove the key");

    let hot = project.data(&["git-analyzer", "hot_files", source, "limit=1"]);
    assert_eq!(
        hot,
        json!({ "files": [{ "path": "café.py", "commits": 2, "added": 2, "deleted": 1 }], "truncated": true, "notes": [] })
    );

    let found = project.data(&["git-analyzer", "secrets", source]);
    assert_eq!(
        found["tree"],
        json!([{ "path": "app.py", "line": 1, "kind": "assigned secret", "masked": "********" }])
    );
    assert_eq!(found["history"][1]["kind"], "AWS access key");
    assert!(!found.to_string().contains(EXAMPLE_KEY) && !found.to_string().contains("made-up"), "{found}");
}

fn reads_the_project_and_runs_none_of_its_programs(project: &Project) {
    project.write(".gitattributes", "* diff=broken\n");
    for setting in ["core.fsmonitor", "diff.external", "diff.broken.textconv"] {
        project.git(&["config", setting, "false"]);
    }
    assert_analyzes(project, "repo=.");
    assert_has(project.call_error(&["git-analyzer", "history", "repo=missing"]), "no folder missing");
}

fn clones_a_url(project: &Project) {
    let bare = project.outside("bare").display().to_string();
    project.git(&["clone", "--bare", ".", &bare]);
    project.git(&["-C", &bare, "update-server-info"]);
    fs::remove_dir_all(project.root.join(".git")).unwrap();

    let script = fs::read_to_string(repo("tests/fixtures/git-server.cjs")).unwrap();
    let mut server =
        Peer::spawn(Command::new("docker").args(["run", "-i", "--rm", "node:24-alpine", "node", "-e", &script]));
    let ready = server.wait_for(|_| true);
    let container = ready["hostname"].as_str().unwrap();
    docker(&["cp", &bare, &format!("{container}:/repo")]);
    let address = docker(&["inspect", "-f", "{{.NetworkSettings.Networks.bridge.IPAddress}}", container]);
    let url = format!("url=http://{address}:{}", ready["port"]);

    assert_analyzes(project, &url);
    assert_has(project.call_error(&["git-analyzer", "history", &format!("{url}/missing")]), "not found");
    for url in ["url=ext::true", "url=--help", "url=/workspace"] {
        assert_has(project.call_error(&["git-analyzer", "history", url]), "must start with http");
    }
}
