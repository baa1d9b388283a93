//! A mount shows a tool no credential that the user has not named.

use std::{fs, os::unix::fs::symlink};

use crate::support::*;

const READS: &str = "permissions: { mounts: [{ source: ., target: /work }] }";
const WRITES: &str = "permissions: { mounts: [{ source: ., target: /work, write: true }] }";
/// Prints each line of the mount that has the mark, with its file.
const LOOT: &str = "grep -rs LEAK . | grep -v '^./.aiwg' | sort";
const STATE_LOST: &str = "The tool restarted, and the state from earlier calls is lost.";
const REMOTE: &str = "https://ada:LEAK@git.test/app.git";

fn shell_spec(name: &str, extra: &str) -> String {
    let body = "(await import('node:child_process')).execSync(`(${args.value}) 2>&1; true`).toString().trim()";
    node_spec(name, body, extra)
}

fn shell(peer: &mut Peer, name: &str, script: &str) -> String {
    text(&peer.call(name, json!({ "value": script })))
}

fn plant(project: &Project, paths: &[&str]) {
    paths.iter().for_each(|path| drop(project.write(path, "TOKEN=LEAK\n")));
}

/// As `sed -i`, git and most editors save a file.
fn replace(project: &Project, path: &str, content: &str) {
    fs::rename(project.write(project.outside("new"), content), project.root.join(path)).unwrap();
}

#[test]
fn credentials_can_be_neither_read_nor_changed_and_the_rest_stays() {
    let project = Project::new();
    let certificate = "-----BEGIN CERTIFICATE-----\nSHOWN\n";
    let shown = [".env.example", ".env.test", "certs/server.pem", "node_modules/a/.npmrc", "src/credentials.py"];
    shown.iter().for_each(|path| drop(project.write(path, certificate)));
    project.write(".gitignore", ".env\nnode_modules\n");
    project.commit();
    project.git(&["remote", "add", "origin", REMOTE]);
    project.git(&["config", "include.path", "more"]);
    project.git(&["update-ref", "-m", &format!("pull {REMOTE}: Fast-forward"), "refs/heads/pulled", "HEAD"]);
    project.write(".git/more", "[http]\nextraHeader = Authorization: LEAK\n");
    let hidden = [".env", "a/b/.env.local", "deploy.pem", ".npmrc", ".aws/config", "infra/terraform.tfstate", "values"];
    plant(&project, &hidden);
    symlink("../values", project.root.join("a/.env")).unwrap();
    plant(&project, &["lib/.netrc"]);
    project.git(&["-C", "lib", "init", "-q"]);
    project.git(&["-C", "lib", "add", ".netrc"]);
    project.git(&["-C", "lib", "remote", "add", "origin", REMOTE]);

    // A pre-approval asks no question, so the default alone must be safe.
    project.configure("approve: { mounts: [{ source: ., write: true }] }");
    project.create(&shell_spec("reader", WRITES), &[], 0);
    let mut peer = project.serve(&[]);
    let mut shell = |script: &str| shell(&mut peer, "reader", script);
    assert_eq!(shell(LOOT), "");
    assert_eq!(shell(&format!("grep -l SHOWN {}", shown.join(" "))), shown.join("\n"));
    assert_eq!(shell(". ./.env && echo started"), "started");
    project.write("seen", shell("cat .git/config"));
    assert_eq!(project.git(&["config", "--file", "seen", "remote.origin.url"]), "https://git.test/app.git");

    for path in hidden {
        shell(&format!("echo x > {path}; rm -f {path}; mv {path} moved; ln {path} linked"));
        assert_eq!(project.read(path), "TOKEN=LEAK\n", "{path}");
    }
    // In an installed package they would be shown.
    assert_has(
        shell("mv infra node_modules/; mv a/b a/node_modules; mv lib/.git lib/store; echo made > a/new"),
        "busy",
    );
    assert_eq!(project.read("a/new"), "made\n");
    assert_eq!(project.call(&["reader", &format!("value={LOOT}")]), "");
}

#[test]
fn a_file_that_appears_or_is_replaced_while_the_tool_is_warm_is_hidden_from_the_next_call() {
    let project = Project::new();
    project.write(".env.test", "TOKEN=shared\n");
    project.commit();
    project.write("src/cert.pem", "-----BEGIN CERTIFICATE-----\n");
    project.create(&shell_spec("warm-reader", &format!("stateful: true\n{READS}")), &["--grant"], 0);
    let changes: [&dyn Fn(); 7] = [
        &|| plant(&project, &[".env"]),
        &|| replace(&project, ".env", "TOKEN=LEAK\n"),
        &|| plant(&project, &["new/deep/folder/id_rsa"]),
        &|| {
            plant(&project, &["../moved/.netrc"]);
            fs::rename(project.outside("moved"), project.root.join("src/moved")).unwrap();
        },
        &|| drop(project.git(&["remote", "add", "origin", REMOTE])),
        &|| drop(project.write("src/cert.pem", "-----BEGIN PRIVATE KEY----- LEAK")),
        &|| {
            project.git(&["rm", "-q", "--cached", ".env.test"]);
            plant(&project, &[".env.test"]);
        },
    ];
    let mut peer = project.serve(&[]);
    let container = shell(&mut peer, "warm-reader", "hostname");
    project.write("src/ordinary.txt", "new");
    project.git(&["config", "user.name", "Ada"]);
    assert_eq!(shell(&mut peer, "warm-reader", "hostname"), container, "an ordinary change costs no restart");
    for (number, change) in changes.iter().enumerate() {
        change();
        assert_eq!(shell(&mut peer, "warm-reader", LOOT), format!("\n[{STATE_LOST}]"), "change {number}");
    }
    project.git(&["add", "-f", ".env.test"]);
    assert_has(shell(&mut peer, "warm-reader", LOOT), ".env.test");
    assert_has(project.smith(&["logs", "warm-reader"]).stdout, "id_rsa has changed what is hidden");
}

#[test]
fn run_and_a_warm_shell_call_hide_a_new_file_too() {
    let project = Project::new();
    project.create(&shell_spec("passed", &format!("limits: {{ concurrency: 2 }}\n{READS}")), &["--grant"], 0);
    let mut peer = Peer::spawn(&mut project.command(&["run", "passed"]));
    peer.ask("initialize", hello("2025-11-25"));
    peer.notify("notifications/initialized", json!({}));
    let warm = || project.call(&["passed", "--warm", &format!("value={LOOT}; echo end")]);
    assert_eq!(warm(), "end");
    let slow = peer.begin("passed", json!({ "value": "until [ -e go ]; do sleep 0.05; done; echo finished" }));
    peer.ask("ping", json!({}));

    for change in ["appears", "is replaced"] {
        replace(&project, ".env", &format!("LEAK: it {change}"));
        assert_eq!(shell(&mut peer, "passed", LOOT), "");
        assert_eq!(warm(), "end");
    }
    project.write("go", "");
    assert_eq!(text(&peer.result(slow)), "finished", "a call in flight ends in the old container");
    let (status, unread) = peer.finish();
    assert_eq!((status, unread.iter().filter(|message| !message["id"].is_null()).count()), (0, 0), "{unread:?}");
    project.json(&["stop", "--warm"], 0);
}

#[test]
fn a_file_is_hidden_among_more_events_than_the_watch_can_hold() {
    let project = Project::new();
    project.create(&shell_spec("flooded", READS), &["--grant"], 0);
    let mut peer = project.serve(&[]);
    assert_eq!(shell(&mut peer, "flooded", "echo warm"), "warm");
    // A stopped smith reads no events, so the kernel's queue of 16,384 overflows.
    signal(peer.child.id(), "STOP");
    let busy = ["a", "b"].map(|name| project.root.join(name));
    (0..20_000).for_each(|round| fs::write(&busy[round % 2], "x").unwrap());
    plant(&project, &["late/.env"]);
    signal(peer.child.id(), "CONT");
    assert_eq!(shell(&mut peer, "flooded", LOOT), "");
}

#[test]
fn hide_hides_more_and_only_a_grant_that_names_it_reveals() {
    let project = Project::new();
    plant(&project, &["notes.db", "data/private/a"]);
    project.commit();
    plant(&project, &[".env", "api/.env", "data/public"]);
    project.configure("approve: { mounts: [{ source: . }] }");
    let spec = |keys: &str| shell_spec("chooser", &format!("permissions: {{ mounts: [{{ target: /work, {keys} }}] }}"));
    let loot = || project.call(&["chooser", &format!("value={LOOT} | cut -d: -f1")]);

    project.create(&spec("source: ., hide: ['*.db', data/private/**]"), &[], 0);
    assert_eq!(loot(), "./data/public");

    let revealing = spec("source: ., hide: ['*.db', data], reveal: [api/.env]");
    project.create(&shell_spec("broad", WRITES), &[], 0);
    project.json(&["approve", "broad", "--any-tool", "--yes"], 0);
    assert_eq!(project.create(&revealing, &[], 0)["approved"], false);
    let root = project.root.display();
    let review = project.at_terminal("approve chooser", "y\n").expect(0).stdout.replace("\r\n", "");
    assert_has(&review, &format!("read {root}/api/.env, which smith would otherwise hide"));
    assert_has(&review, "and *.db, data; now .env, data/, notes.db.");
    assert_eq!(loot(), "./api/.env");

    project.create(&spec("source: ., hide: ['*.db', data], reveal: [data/private]"), &["--grant"], 0);
    assert_eq!(loot(), "./data/private/a");

    for keys in ["source: ., reveal: [.env]", "source: .env", "source: api, reveal: [.env]"] {
        assert_eq!(project.create(&spec(keys), &[], 0)["approved"], false, "{keys}");
    }
    for (keys, complaint) in [
        ("hide: ['[a']", "mounts.0.hide"),
        ("hide: [/work/notes.db]", "write `./notes.db`"),
        (&format!("hide: [{root}/notes.db]"), "would hide nothing"),
        ("reveal: ['*.pem']", "name each file"),
        ("reveal: [api]", "name each file"),
    ] {
        assert_has(project.create(&spec(&format!("source: ., {keys}")), &[], 2), complaint);
    }
}

#[test]
fn an_upload_of_a_hidden_file_is_refused_by_name() {
    let (project, mut api) = (Project::new(), Local::api());
    plant(&project, &[".env"]);
    plant(&project, &[".aws/config"]);
    project.write("empty.txt", "");
    let spec = format!(
        "name: uploader\ndescription: x\ninputs: [{{ name: file, type: binary }}]
env: {{ API: 'http://localhost:{port}' }}
handler: {{ http: {{ method: POST, url: '{{{{env.API}}}}/posts', body: '{{{{file}}}}' }} }}
permissions: {{ network: ['localhost:{port}'], mounts: [{{ source: ., target: /work }}] }}
tests: [{{ input: {{ file: AA== }}, env: {{ API: '{{{{mock}}}}' }}, mock: {{ POST /posts: {{ text: sent }} }}, expect_contains: sent }}]",
        port = api.port
    );
    project.create(&spec, &["--grant"], 0);
    let arguments = |path: &str| json!({ "file": path }).to_string();
    for path in ["@.env", "/work/.env", "@.aws/config"] {
        assert_has(project.call_error(&["uploader", "--args", &arguments(path)]), &format!("{} is hidden", &path[1..]));
    }
    assert_has(project.json(&["call", "uploader", "file=@.env"], 2), ".env is a credential file");
    project.call(&["uploader", "--args", &arguments("@empty.txt")]);
    assert_eq!(api.received("/posts")["method"], "POST");
}

#[test]
fn start_hides_what_is_there_and_asks_before_it_leaves_a_mount_unwatched() {
    let project = Project::new();
    plant(&project, &[".env"]);
    let spec = shell_spec(
        "left",
        "docker: { transport: http }\npermissions: { network: open, mounts: [{ source: ., target: /w }] }",
    );
    project.create(&spec, &["--grant"], 0);
    assert_has(&project.json(&["start", "left"], 7)["error"]["asks"], "that is made or replaced");
    for arguments in [&["start", "left", "--grant"][..], &["start", "left"]] {
        let started = project.json(arguments, 0);
        let bearer = format!("Bearer {}", started["token"].as_str().unwrap());
        let call = request(1, "tools/call", json!({ "name": "left", "arguments": { "value": "wc -c .env" } }));
        let address = format!("127.0.0.1:{}", started["port"]);
        assert_has(post(&address, "/mcp", &[("authorization", &bearer)], &call.to_string()).1, "\"0 .env");
        replace(&project, ".env", "TOKEN=LEAK");
    }
    project.json(&["stop", "left"], 0);
}
