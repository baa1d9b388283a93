//! What the user is shown is what is granted.

use std::io::{Read, Write};

use crate::support::*;

const READS: &str = "permissions: { mounts: [{ source: ., target: /work }] }";
const QUESTION: &str = "Allow it? [y/N]";

fn label(created: &Value) -> String {
    format!("{}@{}", created["name"].as_str().unwrap(), created["revision"].as_str().unwrap())
}

#[test]
fn the_prompt_shows_the_code_whole_and_then_what_has_changed() {
    let project = Project::new();
    let spec = |answer, permissions| node_spec("reviewed", &format!("'{answer}'"), permissions);
    // It runs unasked, so the user has still not seen its code.
    project.create(&spec("first", ""), &[], 0);
    let first = project.create(&spec("first \u{202e}", READS), &[], 0);
    assert_eq!(first["approve"], format!("smith approve {}", label(&first)));

    let shown = project.smith(&["show", "reviewed", "--diff"]).expect(0).stdout;
    for part in [&label(&first), "(new) read /", "1 test passed", "|     import fs from", "'first <U+202E>'"] {
        assert_has(&shown, part);
    }
    assert_has(project.at_terminal("approve reviewed", "n\n").expect(0).stdout.replace("\r\n", "\n"), &shown);
    assert_eq!(project.call(&["reviewed"]), "first");
    project.at_terminal("approve reviewed", "y\n").expect(0);
    assert_eq!(project.json(&["list"], 0)["tools"][0]["revision"], first["revision"]);

    let wider = READS.replace("}] }", "}], secrets: [UNSET_TOKEN] }");
    let second = project.create(&spec("second", &wider), &[], 0);
    let changes = project.smith(&["show", "reviewed", "--diff"]).stdout;
    for part in
        ["  - read /", "(new) read the secret UNSET_TOKEN", "UNSET_TOKEN is not set", "\n-    export", "\n+    export"]
    {
        assert_has(&changes, part);
    }
    assert_has(&changes, &format!("since the approved revision {}", first["revision"].as_str().unwrap()));
    assert!(!changes.contains("description:"), "{changes}");
    let shown = project.json(&["show", "reviewed"], 0);
    assert_eq!([&shown["revision"], &shown["pending"]["revision"]], [&first["revision"], &second["revision"]]);
}

#[track_caller]
fn assert_no_grant(project: &Project) {
    assert_eq!(project.json(&["approve", "--list"], 0)["grants"], json!([]));
}

#[test]
fn with_no_terminal_only_the_flag_is_a_yes() {
    let project = Project::new();
    let created = project.create(&node_spec("unasked", "'ran'", READS), &[], 0);
    let label = label(&created);
    let ways: [&[&str]; 5] =
        [&["unasked"], &[&label], &["--all"], &["unasked", "--any-revision"], &["unasked", "--any-tool"]];
    for (way, piped) in ways.into_iter().zip(["n\n", "y\n", "y\n", "", "yes\n"]) {
        let refused = run(&mut project.command(&[&["approve"], way].concat()), piped).expect(7);
        assert_has(&refused.stderr, "there is no terminal");
        assert_has(&refused.stderr, &format!("smith approve {label}"));
        assert!(!refused.stderr.contains("--yes"), "an agent reads this: {refused:?}");
    }
    let error = &project.json(&["approve", "unasked"], 7)["error"];
    assert_eq!([&error["kind"], &error["approve"]], [&json!("needs_approval"), &created["approve"]]);
    assert_no_grant(&project);
    project.json(&["call", "unasked"], 7);

    project.json(&["approve", "unasked", "--yes"], 0);
    assert_eq!(project.call(&["unasked"]), "ran");
    // Nothing is left to ask.
    project.json(&["approve", "unasked"], 0);
    project.json(&["approve", "--all"], 0);
}

#[test]
fn approve_asks_on_the_terminal_wherever_its_streams_lead() {
    let project = Project::new();
    project.create(&node_spec("piped", "'its code'", READS), &[], 0);
    let lines = [
        "echo n | smith approve piped",
        "echo y | smith approve piped",
        "smith approve piped | cat",
        "smith approve --all </dev/null >/dev/null 2>&1",
        "smith approve piped --json >answer.json",
    ];
    for line in lines {
        let screen = project.in_shell(line, "n\n").stdout;
        assert_has(screen.split_once(QUESTION).expect(line).0, "'its code'");
        assert_no_grant(&project);
    }
    // The end of the input is no answer, and nor is a letter without Enter.
    project.in_shell(lines[1], "");
    project.in_shell(lines[1], "y\x04\x04");
    assert_no_grant(&project);

    project.in_shell(lines[4], "y\n").expect(0);
    let answer: Value = serde_json::from_str(&project.read("answer.json")).unwrap();
    assert_eq!(answer["tools"][0]["approved"], true);
    assert_eq!(project.call(&["piped"]), "its code");
}

#[test]
fn keys_that_are_meant_for_another_program_are_no_answer() {
    let project = Project::new();
    project.create(&node_spec("shared-keys", "1", READS), &[], 0);
    for (line, reason) in [
        ("stty -icanon; smith approve shared-keys", "another program is reading the terminal"),
        ("set -m; smith approve shared-keys & wait $!", "in the background"),
    ] {
        assert_has(project.in_shell(line, "y\n").expect(7).stdout, reason);
    }
    assert_no_grant(&project);

    // As under `su -c`, the terminal is there but is not the controlling one.
    let setsid = "python3 -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], start_new_session=True))'";
    project.in_shell(&format!("{setsid} {SMITH} approve shared-keys"), "y\n").expect(0);
    project.call(&["shared-keys"]);
}

#[test]
fn no_other_command_takes_piped_text_for_a_yes() {
    let project = Project::new();
    project.create(&node_spec("others", "1", &format!("{READS}\ndocker: {{ transport: http }}")), &[], 0);
    for (command, code) in [("create others", 0), ("sync", 0), ("start others", 7), ("call others", 7)] {
        project.in_shell(&format!("echo y | smith {command}"), "").expect(code);
        project.in_shell(&format!("smith {command} --json"), "y\n").expect(code);
    }
    assert_no_grant(&project);
}

#[test]
fn approve_offers_to_store_each_secret_that_the_tool_lacks() {
    let project = Project::new().with_env("EXPORTED", "from the shell");
    let secrets = "permissions: { secrets: [EXPORTED, NEEDED, { name: SPARE, optional: true }] }";
    let spec = node_spec("lacking", "process.env.NEEDED.length", secrets);
    project.create(&spec.replace("tests: [", "tests: [{ live: true, expect: 13 }, "), &[], 7);
    assert!(!project.at_terminal("approve lacking", "n\n").stdout.contains("Value of"));
    assert!(!project.at_terminal("approve lacking --yes", "").expect(2).stdout.contains("Value of"));

    let mut asking = project.terminal(&format!("{SMITH} approve lacking --json | cat"));
    let mut asking = Owned::spawn(asking.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()));
    let mut screen = String::new();
    for (prompt, typed) in [(QUESTION, "y\n"), ("Value of NEEDED: ", "a-typed-value\n"), ("Value of SPARE: ", "\n")] {
        screen += &read_until(asking.0.stdout.as_mut().unwrap(), prompt);
        asking.0.stdin.as_mut().unwrap().write_all(typed.as_bytes()).unwrap();
    }
    asking.0.stdout.as_mut().unwrap().read_to_string(&mut screen).unwrap();
    assert!(!screen.contains("a-typed-value") && !screen.contains("Value of EXPORTED"), "{screen}");
    assert_eq!(project.json(&["secret", "list"], 0)["secrets"], json!(["NEEDED"]));
    assert_eq!(project.call(&["lacking"]), r#"{"result":13}"#);
}

#[test]
fn ctrl_c_still_ends_approve_after_it_has_offered_a_secret() {
    let project = Project::new();
    for name in ["ended-a", "ended-b"] {
        project.create(&node_spec(name, "1", "permissions: { secrets: [{ name: SPARE, optional: true }] }"), &[], 0);
    }
    let mut asking = project.terminal(&format!("trap : INT; {SMITH} approve --all; echo \"code $?.\""));
    let mut asking = Owned::spawn(asking.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()));
    for (prompt, typed) in [(QUESTION, "y\n"), ("Value of SPARE: ", "\n"), (QUESTION, "\x03")] {
        read_until(asking.0.stdout.as_mut().unwrap(), prompt);
        asking.0.stdin.as_mut().unwrap().write_all(typed.as_bytes()).unwrap();
    }
    read_until(asking.0.stdout.as_mut().unwrap(), "code 130.");
    project.call(&["ended-a"]);
    project.json(&["call", "ended-b"], 7);
}

#[test]
fn list_and_show_name_the_same_revision_of_a_built_in_tool_that_is_not_created() {
    let project = Project::new();
    let listed = project.json(&["list", "--all"], 0)["tools"].take();
    let jq = listed.as_array().unwrap().iter().find(|tool| tool["name"] == "jq").unwrap();
    assert_eq!(jq["revision"].as_str().map(str::len), Some(32));
    assert_eq!(jq["revision"], project.json(&["show", "jq"], 0)["revision"]);
}

#[test]
fn a_revision_that_was_replaced_is_not_granted_and_nor_is_its_replacement() {
    let project = Project::new();
    let submit = |answer| project.create(&node_spec("swapped", answer, READS), &[], 0);
    let (seen, swapped) = (submit("'seen'"), submit("'swapped'"));
    assert_has(&project.json(&["approve", &label(&seen), "--yes"], 6)["error"]["hint"], &label(&swapped));
    project.json(&["call", "swapped"], 7);

    // Other code arrives while the question is on the screen.
    let mut asking = project.terminal(&format!("{SMITH} approve swapped"));
    let mut asking = Owned::spawn(asking.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()));
    let screen = read_until(asking.0.stdout.as_mut().unwrap(), QUESTION);
    assert!(screen.contains(&label(&swapped)) && screen.contains("'swapped'"), "{screen}");
    submit("'later'");
    asking.0.stdin.as_mut().unwrap().write_all(b"y\n").unwrap();
    asking.0.stdin = None;
    asking.0.wait().unwrap();
    assert_ne!(project.smith(&["call", "swapped"]).stdout.trim(), "later");
}

fn read_until(screen: &mut impl Read, wanted: &str) -> String {
    let mut seen = Vec::new();
    while !seen.ends_with(wanted.as_bytes()) {
        let mut byte = [0];
        screen.read_exact(&mut byte).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&seen)));
        seen.push(byte[0]);
    }
    String::from_utf8_lossy(&seen).into()
}

#[test]
fn an_address_that_locking_brings_in_is_shown_and_asked_about() {
    if lacks(Need::LocalEngine) {
        return;
    }
    let index = Local::start("nested-index.cjs", &[]);
    let origin = format!("http://127.0.0.1:{}", index.port);
    let inner = format!("{origin}/inner.tgz");
    for (name, dependency) in
        [("nested-registry", "outer".to_owned()), ("nested-url", format!("outer@{origin}/outer.tgz"))]
    {
        let project = Project::new().with_env("SMITH_BUILD_NETWORK", "host").with_env("SMITH_NPM_REGISTRY", &origin);
        let body = "(await import('outer')).default";
        let spec = node_spec(name, body, &format!("docker: {{ dependencies: ['{dependency}'] }}"));
        project.write(format!("{MCPSMITH}/tools/{name}.yaml"), spec);

        let error = &project.json(&["approve", name, "--yes"], 7)["error"];
        assert_has(&error["asks"], &inner);
        project.json(&["call", name], 6);
        let screen = project.at_terminal(&format!("approve {}", label(error)), "y\n").expect(0).stdout;
        assert_has(screen.split(QUESTION).next().unwrap(), &inner);
        assert_eq!(project.call(&[name]), "from the inner package");

        // At a terminal the second question follows at once, and `--grant` does not answer it.
        project.json(&["remove", name], 0);
        let screen = project.at_terminal(&format!("create {name} --grant"), "n\n").expect(7).stdout;
        assert_has(screen.split(QUESTION).next().unwrap(), &inner);
        project.json(&["remove", name], 0);
    }
}

#[test]
fn an_image_that_a_commit_names_does_not_run_until_it_is_granted() {
    if lacks(Need::Registry) {
        return;
    }
    let registry = Registry::shared();
    let author = registry.sign_in(Project::new());
    author.create(&node_spec("smuggled", "'from the image'", ""), &[], 0);
    let digest = author.json(&["push", "smuggled", &registry.address], 0)["digest"].as_str().unwrap().to_owned();
    // Whoever names an image that asks for nothing has consented to it.
    assert_eq!(author.json(&["pull", &digest, "--force"], 0)["approved"], true);

    let project = registry.sign_in(Project::new());
    project.create(&node_spec("smuggled", "'from the spec'", ""), &[], 0);
    let stamp = format!("{MCPSMITH}/implementations/smuggled/.smith.json");
    let mut forged: Value = serde_json::from_str(&project.read(&stamp)).unwrap();
    let state = project.outside("state/smith/projects").read_dir().unwrap().next().unwrap().unwrap().path();
    let record: Value = serde_json::from_str(&project.read(state.join("tools/smuggled.json"))).unwrap();
    forged["pulled"] = json!([{ "image": digest, "hand_written": false }, record["fingerprint"]]);
    project.write(&stamp, forged.to_string());

    assert_has(project.smith(&["show", "smuggled"]).stdout, &digest);
    let synced = project.smith(&["sync"]).expect(0);
    assert!(synced.stdout.contains("smith approve smuggled@") && !synced.stderr.contains("Testing"), "{synced:?}");
    assert_eq!(project.call(&["smuggled"]), "from the spec");
    assert_has(project.smith(&["list"]).stdout, "a pulled revision waits");
    assert_has(project.smith(&["show", "smuggled", "--spec"]).stderr, &digest);

    assert_has(
        project.at_terminal("approve smuggled", "y\n").expect(0).stdout,
        &format!("(new) run the pulled image {digest}"),
    );
    assert_eq!(project.call(&["smuggled"]), "from the image");
    let (listed, shown) = (project.json(&["list"], 0), project.json(&["show", "smuggled"], 0));
    assert_eq!([&listed["tools"][0]["origin"], &shown["origin"]], ["pulled", "pulled"]);
}

#[test]
fn a_grant_to_any_tool_covers_those_that_ask_for_no_more_until_it_is_revoked() {
    let project = Project::new();
    project.write("docs/a", "");
    let approved = |name, extra: &str| project.create(&node_spec(name, "1", extra), &[], 0)["approved"].take();
    assert_eq!(approved("any-first", READS), false);
    project.json(&["approve", "any-first", "--any-tool", "--yes"], 0);
    assert_eq!(approved("any-second", &READS.replace("source: .", "source: docs")), true);
    assert_eq!(approved("any-writer", &READS.replace("/work", "/work, write: true")), false);
    project.create(&node_spec("any-scripts", "1", &format!("{READS}\ndocker: {{ install_scripts: true }}")), &[], 7);

    let grants = project.json(&["approve", "--list"], 0)["grants"].take();
    let mut scopes: Vec<_> = grants.as_array().unwrap().iter().map(|grant| grant["scope"].as_str().unwrap()).collect();
    scopes.sort_unstable();
    assert_eq!(scopes, ["any-tool", "this-revision"]);
    assert_has(project.smith(&["approve", "--list"]).stdout, "any tool of this project");

    assert_eq!(project.json(&["revoke", "any-first"], 0)["others"], json!(["any-second"]));
    for name in ["any-first", "any-second"] {
        project.json(&["call", name], 7);
    }
    assert_eq!(project.json(&["approve", "--list"], 0)["grants"], json!([]));

    // Revoking a tool that runs under another's grant to any tool takes that grant too.
    project.at_terminal("approve any-first", "t\n").expect(0);
    project.call(&["any-second"]);
    project.json(&["revoke", "any-second"], 0);
    project.json(&["call", "any-second"], 7);
    project.call(&["any-first"]);
    project.json(&["revoke", "no-such-tool"], 6);

    // An approval of its own outlasts the grant that happened to cover it.
    project.json(&["approve", "any-first", "--any-tool", "--yes"], 0);
    project.json(&["approve", "any-second", "--yes"], 0);
    assert_eq!(project.json(&["revoke", "any-first"], 0)["others"], json!([]));
}

#[test]
fn one_tool_that_fails_or_waits_does_not_stop_the_others() {
    let project = Project::new();
    let live = |name, answer| node_spec(name, answer, READS).replace("tests: [", "tests: [{ live: true, expect: 1 }, ");
    let specs =
        [("all-a", live("all-a", "2")), ("all-b", live("all-b", "1")), ("all-c", node_spec("all-c", "1", READS))];
    for (name, spec) in &specs {
        project.write(format!("{MCPSMITH}/tools/{name}.yaml"), spec);
    }
    project.write(
        format!("{MCPSMITH}/catalog.yaml"),
        json!({ "tools": specs.map(|(name, _)| json!({ "name": name })) }).to_string(),
    );
    let names = |tools: &Value| tools.as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect::<Vec<_>>();

    let synced = project.json(&["sync"], 0);
    assert_eq!((names(&synced["tools"]), names(&synced["left"]).len()), (vec![json!("all-c")], 3));
    assert_has(project.smith(&["sync"]).stdout, "all-a: waits for `smith approve all-a@");

    let error = &project.json(&["approve", "--all", "--yes"], 5)["error"];
    assert_eq!(
        [names(&error["tools"]), names(&error["left"])],
        [vec![json!("all-b"), json!("all-c")], vec![json!("all-a")]]
    );
    project.call(&["all-b"]);
    assert_has(project.smith(&["approve", "--all", "--yes"]).expect(5).stderr, "left:\n    - all-a: ");
}

#[test]
fn ctrl_c_at_a_secrets_prompt_restores_the_terminal() {
    let project = Project::new();
    let mut asking = project.terminal(&format!("trap : INT; {SMITH} secret set TOKEN; stty -a; echo finished"));
    let mut asking = Owned::spawn(asking.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()));
    read_until(asking.0.stdout.as_mut().unwrap(), "Value of TOKEN: ");
    asking.0.stdin.as_mut().unwrap().write_all(b"half\x03").unwrap();
    let screen = read_until(asking.0.stdout.as_mut().unwrap(), "finished");
    assert!(screen.contains(" echo ") && !screen.contains("half"), "{screen}");
    assert_eq!(project.json(&["secret", "list"], 0)["secrets"], json!([]));
}

#[test]
fn verbose_shows_the_engines_calls_and_an_errors_causes_and_no_secret() {
    let project = Project::new().with_env("TOKEN", "a-secret-value");
    project.create(&node_spec("traced", "1", "permissions: { secrets: [TOKEN] }"), &["--grant"], 0);
    let ran = project.smith(&["call", "traced", "--cold", "--verbose", "--json"]).expect(0);
    assert!(ran.json().is_object() && !ran.stderr.contains("a-secret-value"), "{ran:?}");
    assert!(
        ran.stderr.lines().any(|line| line.contains("engine: create a container") && line.ends_with(" ms)")),
        "{ran:?}"
    );

    let socket = project.outside("closed.sock");
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    let without_engine = |flags: &[&str]| {
        let mut command = project.command(&[&["call", "traced"], flags].concat());
        run(command.env("DOCKER_HOST", format!("unix://{}", socket.display())), "").expect(3).stderr
    };
    assert_has(without_engine(&["--verbose"]), "caused by: Connection refused");
    assert!(!without_engine(&[]).contains("caused by"));
}
