//! `{ project: … }`: files that stay where they live.

use std::{os::unix::fs::symlink, process::Command};

use crate::support::*;

const LISTS_FILES: &str = "fs.readdirSync(process.env.SMITH_FILES, { recursive: true }).filter((path) => /\\.(txt|md)$/.test(path)).sort().join(' ')";

fn reader(name: &str, path: &str, extra: &str) -> String {
    let body = format!("fs.readFileSync(process.env.SMITH_FILES + '/{path}', 'utf8')");
    node_spec(name, &body, &format!("include: [{{ project: {path} }}]\n{extra}"))
}

#[test]
fn a_handler_and_a_fixture_are_read_in_place_and_an_edit_makes_the_tool_stale() {
    let project = Project::new();
    let handler = "from sizes import size\ndef handle(args): return f'one {size(\"a.bin\")}'\n";
    project.write("scripts/report.py", handler);
    project.write("scripts/sizes.py", "from os.path import getsize as size\n");
    project.write("a.bin", [0, 255, 0]);
    let spec = "name: in-place\ndescription: x\nhandler: { python: { project: scripts/report.py } }\ninclude: [{ project: scripts/*.py }]
permissions: { mounts: [{ source: ., target: /w }] }\ntests: [{ files: { a.bin: { project: a.bin } }, expect_contains: ' 3' }]";
    project.create(spec, &["--grant"], 0);
    assert_eq!(project.call(&["in-place"]), "one 3");
    assert_eq!(project.root.join(MCPSMITH).join("tools").read_dir().unwrap().count(), 1);

    project.write("scripts/report.py", handler.replace("one", "two"));
    assert_eq!(project.json(&["show", "in-place"], 0)["stale"], true);
    project.json(&["sync", "--check"], 1);
    assert_eq!(project.json(&["create", "in-place"], 0)["pending"], true);
    assert_has(project.smith(&["show", "in-place", "--diff"]).stdout, "+++ project/scripts/report.py");
    project.json(&["approve", "in-place", "--yes"], 0);
    assert_eq!(project.call(&["in-place"]), "two 3");

    assert_has(project.smith(&["rollback", "in-place"]).expect(0).stderr, "left as they are");
    assert_eq!(project.call(&["in-place"]), "one 3");
    assert_has(project.read("scripts/report.py"), "two");
}

#[test]
fn folders_and_globs_leave_out_what_git_ignores() {
    let project = Project::new();
    for path in
        ["a.md", "docs/b.md", "data/c.txt", "data/deep/d.txt", "data/local.txt", "dist/e.txt", "x/[id].txt", "x/i.txt"]
    {
        project.write(path, "");
    }
    project.write(".gitignore", "local.txt\ndist/\n[z-a]\n");
    project.commit();
    let include =
        "include: [{ project: '*.md' }, { project: 'data/**/*.txt' }, { project: dist }, { project: 'x/[id].txt' }]";
    project.create(&node_spec("globbed", LISTS_FILES, include), &[], 0);
    assert_eq!(project.call(&["globbed"]), "a.md data/c.txt data/deep/d.txt dist/e.txt x/[id].txt");
    project.write("new.md", "");
    assert_eq!(project.json(&["show", "globbed"], 0)["stale"], true);

    project.create(&node_spec("globbed", "1", "include: [{ project: . }]"), &[], 0);
    assert_eq!(project.json(&["create", "globbed"], 0)["status"], "reused");
}

#[test]
fn no_folder_glob_or_name_takes_a_credential_or_what_any_rule_of_git_ignores() {
    let project = Project::new();
    project.write(".gitignore", "*.local\n*.log\n");
    let taken = ["run.sh", "tracked.log", "test.pem", ".env.example"];
    for folder in ["scripts", "tool"] {
        taken.iter().for_each(|name| drop(project.write(format!("{folder}/{name}"), name)));
    }
    project.commit();
    project.git(&["add", "-f", "scripts/tracked.log", "tool/tracked.log"]);
    project.write(".git/info/exclude", "*.excluded\n");
    project.write(project.outside("config/git/ignore"), "*.global\n");
    for folder in ["scripts", "tool"] {
        for name in [".env", "prod.env", "deep/id_ed25519", "a.local", "a.excluded", "a.global"] {
            project.write(format!("{folder}/{name}"), "LEAK");
        }
        symlink(".env", project.root.join(folder).join("settings")).unwrap();
    }
    let body = "fs.readdirSync(process.env.SMITH_FILES, { recursive: true }).filter((path) => path.includes('/')).sort().join(' ')";
    let create = |include: &str, code| {
        project.write("packer.yaml", node_spec("packer", body, &format!("include: {include}")));
        project.json(&["create", "packer.yaml"], code)
    };
    let expected = "scripts/.env.example scripts/run.sh scripts/test.pem scripts/tracked.log \
        tool/.env.example tool/run.sh tool/test.pem tool/tracked.log";
    for include in ["[{ project: scripts }, tool]", "[{ project: 'scripts/**' }, tool]"] {
        create(include, 0);
        assert_eq!(project.call(&["packer"]), expected);
        assert_eq!(project.json(&["show", "packer"], 0)["stale"], false, "the stored copy is the same revision");
    }
    let stored = [project.root.join(".aiwg"), project.outside("state")];
    let mut search = Command::new("grep");
    assert_eq!(run(search.args(["-rlE", "LEAK|TEVBSw"]).args(stored), "").stdout, "");

    // A repository's own setting replaces the global file.
    project.git(&["config", "core.excludesFile", project.write(project.outside("rules"), "a.*\n").to_str().unwrap()]);
    project.write("scripts/a.more", "LEAK");
    project.write(".gitignore", "*.log\n.aiwg/**\n");
    assert_eq!(project.json(&["show", "packer"], 0)["stale"], false);
    for include in ["[{ project: scripts/.env }]", "[tool/prod.env]", "[{ project: scripts/settings }]"] {
        assert_has(create(include, 2), "is a credential file");
    }
    project.write("scripts/main.js", "console.log(require('./credentials.json'), require('./data.json'));");
    ["credentials", "data"].iter().for_each(|name| drop(project.write(format!("scripts/{name}.json"), "{}")));
    project.smith(&["import", "script", "scripts/main.js"]).expect(0);
    let imported = project.read(format!("{MCPSMITH}/tools/main.yaml"));
    assert!(imported.contains("data.json") && !imported.contains("project: scripts/credentials.json"), "{imported}");
}

#[test]
fn no_path_leads_outside_the_project() {
    let project = Project::new();
    let config = project.root.join("config");
    let project = project.with_env("XDG_CONFIG_HOME", config.to_str().unwrap());
    let secret = project.write(project.outside("private/key.txt"), "hidden");
    project.write("config/smith/config.yaml", "{}");
    project.write("links/own.txt", "");
    symlink(&secret, project.root.join("links/key.txt")).unwrap();
    symlink(secret.parent().unwrap(), project.root.join("folder")).unwrap();
    let refusals = [
        ("../private/key.txt", "outside the project"),
        (secret.to_str().unwrap(), "outside the project"),
        ("links/key.txt", "leads outside"),
        ("links/*.txt", "leads outside"),
        ("links", "leads outside"),
        ("folder/*", "leads outside"),
        ("{../private,none}/*", "no file of the project matches"),
        ("config/**", "smith's grants"),
        ("links/[", "unclosed"),
    ];
    for (path, complaint) in refusals {
        let error = project.create(&node_spec("escapes", "1", &format!("include: [{{ project: '{path}' }}]")), &[], 2)
            ["error"]
            .take();
        assert_has(&error["message"], complaint);
        assert_eq!(error["line"], 9);
    }
}

#[test]
fn a_spec_from_a_client_learns_nothing_of_the_project_before_its_grant() {
    let project = Project::new();
    let (mut peer, arguments) = (project.serve(&[]), json!({ "spec": reader("from-client", "key.txt", "") }));
    let while_missing = peer.refusal("smith_create", arguments.clone());
    project.write("key.txt", "the content");
    assert_eq!(peer.refusal("smith_create", arguments.clone()), while_missing);
    assert_eq!(while_missing["kind"], "needs_approval");
    assert_has(&while_missing["asks"], "/project/key.txt");
    assert!(!peer.call("smith_find", json!({ "name": "from-client" })).to_string().contains("the content"));
    assert_eq!(peer.refusal("smith_create", json!({ "name": "from-client" }))["kind"], "not_found");

    let approve: Vec<_> = while_missing["approve"].as_str().unwrap().split(' ').skip(1).chain(["--yes"]).collect();
    assert_has(project.smith(&approve).expect(0).stdout, "key.txt");
    assert_eq!(peer.call("smith_create", arguments)["structuredContent"]["status"], "reused");
    assert_eq!(text(&peer.call("from-client", json!({}))), "the content");
    project.write("other.txt", "other");
    let other = json!({ "spec": reader("from-client", "other.txt", "") });
    assert_eq!(peer.refusal("smith_create", other.clone())["kind"], "needs_approval");

    project.create(&node_spec("reads-project", "1", "permissions: { mounts: [{ source: ., target: /w }] }"), &[], 0);
    project.json(&["approve", "reads-project", "--any-tool", "--yes"], 0);
    assert_eq!(peer.call("smith_create", other)["structuredContent"]["approved"], true);
    assert_eq!(text(&peer.call("from-client", json!({}))), "other");
    assert_eq!(project.json(&["show", "from-client"], 0).get("pending"), None);
    let with_network = reader("from-client", "other.txt", "permissions: { network: open }");
    assert_eq!(peer.refusal("smith_create", json!({ "spec": with_network }))["kind"], "needs_approval");
}

#[test]
fn a_pulled_tool_brings_its_authors_files_and_leaves_the_projects_alone() {
    if lacks(Need::Registry) {
        return;
    }
    let author = Project::new();
    let registry = Registry::shared();
    let (author, user) = (registry.sign_in(author), registry.sign_in(Project::new()));
    author.write("notes.txt", "the author's");
    author.create(&reader("carried", "notes.txt", ""), &[], 0);
    let digest = author.json(&["push", "carried", &registry.address], 0)["digest"].take();

    user.write("notes.txt", "the user's");
    user.json(&["pull", digest.as_str().unwrap()], 0);
    user.json(&["sync", "--check"], 0);
    assert_eq!((user.call(&["carried"]), user.read("notes.txt")), ("the author's".into(), "the user's".into()));
    let spec = format!("{MCPSMITH}/tools/carried.yaml");
    for edit in ["tags: [edited]\n", "capabilities: [edited again]\n"] {
        user.write(&spec, user.read(&spec) + edit);
        user.json(&["create", "carried"], 0);
    }
    user.json(&["rollback", "carried"], 0);
    user.json(&["sync"], 0);
    assert_eq!(user.call(&["carried"]), "the author's");

    user.create(&reader("carried", "notes.txt", "tags: [own]"), &[], 0);
    user.json(&["sync", "--check"], 0);
    assert_eq!(user.call(&["carried"]), "the user's");
}

#[test]
fn a_command_finds_its_included_files_and_takes_pip_dependencies() {
    let project = Project::new();
    project.write("version.py", "#!/usr/bin/env python3\nimport six\nprint(six.__version__)\n");
    let tool = |name: &str, argv: &str| {
        format!("  - {{ name: {name}, description: x, handler: {{ command: {{ argv: {argv} }} }} }}\n")
    };
    let ways = [
        ("relative", "[python3, version.py]"),
        ("by-path", "[version.py]"),
        ("by-variable", "[python3, '{{env.SMITH_FILES}}/version.py']"),
    ];
    let spec = format!(
        "name: finds-files\ndescription: x\ninclude: [version.py]\ndocker: {{ dependencies: [six==1.15.0] }}\ntools:\n{}tests:\n{}",
        ways.map(|(name, argv)| tool(name, argv)).concat(),
        ways.map(|(name, _)| format!("  - {{ tool: {name}, expect_contains: 1.15.0 }}\n")).concat(),
    );
    assert_eq!(project.create(&spec, &[], 0)["tests"]["passed"], 3);
    let rendered = project.root.join(MCPSMITH).join("implementations/finds-files/tool/src/version.py");
    run(Command::new("test").arg("-x").arg(rendered), "").expect(0);

    let in_mount = project.create(&format!("{spec}permissions: {{ mounts: [{{ source: ., target: /w }}] }}"), &[], 5);
    assert_eq!(in_mount["error"]["tests"], json!({ "passed": 2, "failed": 1 }));
    assert_has(&in_mount["error"]["actual"], "{{env.SMITH_FILES}}/version.py");
}

#[test]
fn a_writable_mount_works_inside_a_read_only_one() {
    let project = Project::new();
    let spec = "name: nested-mount\ndescription: x
handler: { command: { argv: [sh, -c, 'cp in.txt out/copy.txt && cat out/copy.txt && ! touch here && echo sealed'] } }
permissions: { mounts: [{ source: ., target: /workspace }, { source: out, target: /workspace/out, write: true }] }
tests: [{ files: { in.txt: fixture }, expect_contains: fixturesealed }]";
    project.create(spec, &["--grant"], 0);
    project.write("in.txt", "real");
    assert_eq!(project.call(&["nested-mount"]), "realsealed\n");
    assert_eq!(project.read("out/copy.txt"), "real");

    project.create(&spec.replace("/workspace/out", "/workspace/new").replace("out/", "new/"), &["--grant"], 0);
    assert_has(&project.json(&["call", "nested-mount"], 2)["error"]["hint"], "/project/new");
}

#[test]
fn a_revision_that_holds_a_credential_is_neither_shown_nor_returned_to() {
    let project = Project::new();
    project.write("scripts/run.sh", "true");
    project.write("scripts/.env", "TOKEN=LEAK");
    project.commit();
    let spec = node_spec("leaked", "1", "include: [{ project: scripts }]\npermissions: { network: open }");
    project.create(&spec, &["--grant"], 0);
    project.git(&["rm", "-q", "--cached", "scripts/.env"]);
    project.json(&["create", "leaked"], 0);
    let review = project.smith(&["show", "leaked", "--diff"]).expect(0).stdout;
    assert!(review.contains("scripts/.env") && !review.contains("LEAK"), "{review}");
    project.json(&["approve", "leaked", "--yes"], 0);
    assert_has(project.json(&["rollback", "leaked"], 2), "holds the credential file scripts/.env");
}
