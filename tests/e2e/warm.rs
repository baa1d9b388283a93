//! The background gateway behind `smith call`.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
};

use crate::support::*;

/// Counts its calls, and so tells one container from another.
const COUNT: &str = "String(globalThis.count = (globalThis.count ?? 0) + 1)";
const WHERE: &str = "process.env.HOSTNAME";

const ALIKE: &str = r#"
name: alike
description: x
tools:
  - name: echo
    description: x
    inputs:
      - { name: text, type: string }
      - { name: count, type: integer }
      - { name: tags, type: array, items: { type: string } }
      - { name: file, type: binary }
  - { name: fail, description: x, inputs: [{ name: not, type: boolean }] }
  - { name: talk, description: x }
  - { name: large, description: x, inputs: [{ name: image, type: boolean }] }
handler:
  python: |
    def echo(args): return {key: repr(value) for key, value in args.items()} | {"count": args.get("count")}
    def fail(args):
        if not args: raise ValueError("it broke")
        return "fine"
    def talk(args, ctx):
        ctx.log("to stderr")
        return "to stdout"
    def large(args, ctx):
        text = "".join(f"{row}\n" for row in range(400_000))
        return ["caption", ctx.image(text.encode())] if args.get("image") else text
tests: [{ tool: echo, input: { count: 1 }, expect: { count: 1 } }, { tool: fail, input: { not: true }, expect: fine }, { tool: talk, expect: to stdout }, { tool: large, expect_contains: "12" }]
"#;

/// The trimmed stdout of a warm call that must succeed, from a shell that also has `variables`.
#[track_caller]
fn warm(project: &Project, name: &str, variables: &[(&str, &str)]) -> String {
    run(project.command(&["call", "--warm", name]).envs(variables.iter().copied()), "").expect(0).stdout.trim().into()
}

fn sockets(project: &Project) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(project.outside("")).into_iter().flatten().map(walkdir::DirEntry::into_path);
    all.filter(|path| path.parent().is_some_and(|folder| folder.ends_with("warm"))).collect()
}

#[test]
fn it_prints_and_exits_as_a_cold_call_does() {
    let project = Project::new();
    project.create(ALIKE, &[], 0);
    project.write("below/input.bin", [0, 255]);
    let saved = project.root.join("below/saved");
    let compare = |args: &[&str], code| {
        let [cold, warm] = [&["call", "--cold"][..], &["call"]].map(|call| {
            let mut command = project.command(&[call, args].concat());
            let Ran { stdout, stderr, .. } = run(command.current_dir(saved.parent().unwrap()), "piped").expect(code);
            let file = fs::read(&saved).ok().inspect(|_| fs::remove_file(&saved).unwrap());
            (stdout, stderr, file)
        });
        assert!(cold == warm, "{args:?}\n{:.2000}\n{:.2000}", format!("{cold:?}"), format!("{warm:?}"));
        warm
    };
    let calls: [(&[&str], i32); 13] = [
        (&["alike", "echo", "text=007", "count=9007199254740993", "tags=a", "tags=1"], 0),
        (&["alike", "echo", "--args", r#"{"count": 18446744073709551617}"#, "file=@input.bin"], 0),
        (&["alike", "echo", "file=@/dev/stdin"], 0),
        (&["alike", "echo", "file=@missing"], 2),
        (&["alike", "echo", "count=many"], 1),
        (&["alike", "echo", "--args", "["], 2),
        (&["alike", "ehco"], 6),
        (&["alike"], 2),
        (&["alkie"], 6),
        (&["alike", "large"], 0),
        (&["alike", "large", "image=true", "--output", "saved"], 0),
        (&["alike", "echo", "--output", "no/such/folder"], 1),
        (&["alike", "fail"], 1),
    ];
    assert_eq!(compare(&["alike", "talk"], 0), ("to stdout\n".into(), "to stderr\n".into(), None));
    let whole = exec("seq", &["0", "399999"]) + "\n";
    assert!(compare(&["alike", "large", "--output", "saved"], 0).2 == Some(whole.into()));
    let spec =
        project.write(format!("{MCPSMITH}/tools/alike.yaml"), format!("{ALIKE}permissions: {{ secrets: [KEY] }}"));
    assert_has(compare(&["alike", "echo"], 7).1, "alike needs approval to run as it has been edited");
    project.write(spec, ALIKE);
    for (args, code) in calls {
        compare(&[args, &["--json"]].concat(), code);
    }
}

#[test]
fn create_leaves_a_stateless_tool_ready_and_cold_leaves_nothing() {
    let project = Project::new();
    let spec = |name| project.write(format!("{name}.yaml"), node_spec(name, WHERE, "")).display().to_string();
    project.smith(&["create", &spec("left-cold"), "--cold"]).expect(0);
    assert_ne!(project.call(&["--cold", "left-cold"]), project.call(&["--cold", "left-cold"]));
    assert_eq!((project.background_gateways(), &project.json(&["status"], 0)["running"]), (vec![], &json!([])));

    project.smith(&["create", &spec("left-ready")]).expect(0);
    eventually("it runs", || project.json(&["status"], 0)["running"] != json!([]));
    let [container] = &containers_of("left-ready")[..] else { panic!("not one") };
    assert_eq!([&project.call(&["left-ready"]), &project.call(&["left-ready"])], [container, container]);
    assert_ne!(&project.call(&["--cold", "left-ready"]), container);

    project.json(&["remove", "left-ready"], 0);
    assert_eq!((containers_of("left-ready"), images_with("/left-ready:")), (vec![], vec![]));
}

#[test]
fn a_tool_that_is_left_ready_uses_no_permission_before_it_is_called() {
    let project = Project::new();
    let body = "'ok'); if (fs.existsSync('/out/real')) (fs.writeFileSync('/out/loaded', '')";
    let mount = "permissions: { mounts: [{ source: out, target: /out, write: true }] }";
    project.write("out/real", "");
    project.write("eager.yaml", node_spec("eager", body, mount));
    project.smith(&["create", "eager.yaml", "--grant"]).expect(0);
    let paused = ["ps", "-q", "-f", "label=dev.smith.tool=eager", "-f", "status=paused"];
    eventually("it waits", || !docker(&paused).is_empty());
    assert_eq!(docker(&["top", &docker(&paused)]).matches("worker").count(), 0);
    assert!(!project.root.join("out/loaded").exists());
    assert_has(project.smith(&["call", "eager"]).expect(0).stderr, "out/loaded");
}

#[test]
fn only_a_call_with_warm_finds_or_leaves_state() {
    let project = Project::new();
    project.write("tally.yaml", node_spec("tally", COUNT, "stateful: true"));
    project.smith(&["create", "tally.yaml"]).expect(0);
    let through = node_spec("through-tally", "ctx.call('tally', {})", "permissions: { tools: [tally] }");
    project.create(&through, &["--grant"], 0);
    let plain_calls = || ["tally", "through-tally"].map(|name| project.call(&[name]));
    assert_eq!((plain_calls(), project.background_gateways()), (["1", "1"].map(String::from), vec![]));
    assert_eq!(["tally", "through-tally"].map(|name| warm(&project, name, &[])), ["1", "2"]);
    assert_eq!(plain_calls(), ["1", "1"]);
    assert_eq!(warm(&project, "tally", &[]), "3");
}

#[test]
fn a_call_is_cold_where_no_gateway_can_listen() {
    let project = Project::new();
    project.create(&node_spec("unheard", "'ok'", ""), &[], 0);
    let state = project.outside("state/smith/projects").read_dir().unwrap().next().unwrap().unwrap().path();
    fs::write(state.join("warm"), "").unwrap();
    assert_eq!(project.call(&["unheard"]), "ok");
    assert_has(project.smith(&["call", "--warm", "unheard"]).expect(1).stderr, "warm");
}

#[test]
fn what_a_handler_read_as_it_loaded_is_never_stale() {
    let project = Project::new();
    let read = "(globalThis.rate ??= fs.readFileSync('/data/rate', 'utf8'))";
    // smith cannot tell this write from an edit that the user makes during the call.
    let edit = "args.value && fs.writeFileSync('/data/rate', args.value)";
    let body = format!("({read}, {edit}, [globalThis.rate, {COUNT}, {WHERE}].join())");
    let mount = "permissions: { mounts: [{ source: data, target: /data, write: true }] }";
    project.write("data/rate", "19");
    project.create(&node_spec("rated", &body, mount), &["--grant"], 0);
    let first = project.call(&["rated"]);
    let container = first.strip_prefix("19,1,").unwrap();
    assert_eq!(project.call(&["rated"]), format!("19,2,{container}"));
    project.write("data/rate", "21");
    assert_eq!(project.call(&["rated"]), format!("21,1,{container}"));
    assert_eq!(project.call(&["rated", "value=23"]), format!("21,2,{container}"));
    assert_eq!(project.call(&["rated"]), format!("23,1,{container}"));
}

#[test]
fn a_call_shows_all_that_it_wrote_to_stderr() {
    let project = Project::new();
    let body = "(process.stderr.write('line\\n'.repeat(100_000) + 'left open'), 'ok')";
    project.create(&node_spec("last-words", body, ""), &[], 0);
    let handler =
        "import sys\ndef handle(args):\n    sys.stderr.write('line\\n' * 100_000 + 'left open')\n    return 'ok'";
    let spec = json!({ "name": "last-words-py", "description": "x", "handler": { "python": handler }, "tests": [{ "expect": "ok" }] });
    project.create(&spec.to_string(), &[], 0);
    for name in ["last-words", "last-words-py"].repeat(5) {
        let stderr = project.smith(&["call", name]).expect(0).stderr;
        assert!(stderr == "line\n".repeat(100_000) + "left open\n", "{name}: {} bytes", stderr.len());
    }
    assert!(!project.smith(&["logs"]).stdout.contains("smith/mark"));
}

#[test]
fn first_calls_at_once_share_one_gateway_that_holds_nothing_of_theirs_and_can_be_stopped() {
    let project = Project::new();
    let long = project.outside(&"long".repeat(30));
    let project = project.with_env("XDG_STATE_HOME", long.to_str().unwrap());
    project.create(&node_spec("shared-count", COUNT, "stateful: true"), &[], 0);
    // The shell waits for every writer of the pipe, whichever descriptor that has it as.
    let line = format!("echo $(for _ in 1 2 3 4 5 6; do {SMITH} call --warm shared-count 3>&1 & done | sort)");
    let mut shell = Command::new("sh");
    project.with_own_settings(shell.args(["-c", &line]));
    let calling = std::thread::spawn(move || run(&mut shell, ""));
    eventually("the shell has ended", || calling.is_finished());
    let ran = calling.join().unwrap().expect(0);
    assert_eq!(ran.stdout, "1 2 3 4 5 6\n");
    assert_has(ran.stderr, "shared-count starts now, with no state from earlier calls");

    let ([gateway], [socket]) = (&project.background_gateways()[..], &sockets(&project)[..]) else { panic!("not one") };
    let modes = [socket, socket.parent().unwrap()].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o700]);
    if !lacks(Need::Linux) {
        assert_eq!(fs::read_link(format!("/proc/{gateway}/cwd")).unwrap(), PathBuf::from("/"));
    }
    let pid = rustix::process::Pid::from_raw(*gateway as i32);
    assert_eq!(rustix::process::getsid(pid).ok(), pid);

    signal(*gateway, "KILL");
    eventually("its container ends with it", || containers_of("shared-count").is_empty());
    assert_eq!([(); 2].map(|()| warm(&project, "shared-count", &[])), ["1", "2"]);

    assert_eq!(project.json(&["stop", "--warm"], 0), json!({ "stopped": 1 }));
    assert_eq!((project.background_gateways(), sockets(&project)), (vec![], vec![]));
    assert_eq!(project.json(&["status"], 0)["running"], json!([]));
    assert_eq!(project.json(&["stop", "--warm"], 0), json!({ "stopped": 0 }));
}

#[test]
fn it_ends_when_idle_and_a_call_that_meets_its_end_is_made_once() {
    let project = Project::new().with_env("SMITH_WARM_IDLE", "0s");
    project.create(&node_spec("idling", "new Promise((done) => setTimeout(done, +args.value, 'ok'))", ""), &[], 0);
    // A call keeps it alive. The others come as it ends, or just before or after.
    assert_eq!(project.call(&["--warm", "idling", "value=1000"]), "ok");
    for pause in 0..12 {
        std::thread::sleep(std::time::Duration::from_millis(pause * 25));
        assert_eq!(warm(&project, "idling", &[]), "ok");
    }
    assert_eq!(project.smith(&["logs"]).stdout.matches("shell called idling").count(), 13);
    eventually("it ends", || project.background_gateways().is_empty() && containers_of("idling").is_empty());
    assert_eq!(sockets(&project), Vec::<PathBuf>::new());

    let mistyped = project.with_env("SMITH_WARM_IDLE", "soon");
    assert_has(&mistyped.json(&["call", "--warm", "idling"], 2)["error"]["hint"], "SMITH_WARM_IDLE");
}

#[test]
fn each_shell_gets_its_own_secrets_also_through_another_tool() {
    let project = Project::new().with_env("KEY", "for-the-tests");
    let body = format!("[[...process.env.KEY].reverse().join(''), {COUNT}].join()");
    project.create(&node_spec("keyed", &body, "stateful: true\npermissions: { secrets: [KEY] }"), &["--grant"], 0);
    let through = node_spec("through-keyed", "ctx.call('keyed', {})", "permissions: { tools: [keyed] }");
    project.create(&through, &["--grant"], 0);
    project.create(&node_spec("keyless", COUNT, "stateful: true"), &[], 0);

    let (first, second, none) = ([("KEY", "value-1")], [("KEY", "value-2")], [("KEY", "")]);
    assert_eq!(warm(&project, "keyed", &first), "1-eulav,1");
    assert_eq!(warm(&project, "through-keyed", &second), "2-eulav,1");
    assert_eq!(warm(&project, "through-keyed", &first), "1-eulav,2");
    assert_eq!(warm(&project, "keyed", &[second[0], ("OLDPWD", "/elsewhere"), ("PATH", "/bin")]), "2-eulav,2");
    assert_eq!([first, second, none].map(|shell| warm(&project, "keyless", &shell)), ["1", "2", "3"]);

    let refused = run(project.command(&["call", "--warm", "keyed", "--json"]).envs(none), "").expect(2);
    assert_eq!(refused.json()["error"]["kind"], "missing_secret");
    for (value, answer) in [("stored-1", "1-derots,1"), ("stored-2", "2-derots,1")] {
        run(&mut project.command(&["secret", "set", "KEY"]), value).expect(0);
        assert_eq!(warm(&project, "keyed", &none), answer);
    }
    assert_eq!(warm(&project, "keyed", &first), "1-eulav,3");
    let [gateway] = project.background_gateways()[..] else { panic!("not one") };
    assert!(!exec("ps", &["-ww", "-o", "args=", "-p", &gateway.to_string()]).contains("value-"));
}

#[test]
fn other_settings_or_another_smith_get_another_gateway() {
    let project = Project::new();
    project.create(&node_spec("settled", &format!("[process.env.MODE, {WHERE}].join()"), "env: { MODE: a }"), &[], 0);
    let usual = warm(&project, "settled", &[]);

    let elsewhere = |name: &str| project.outside(name).display().to_string();
    let no_engine = format!("unix://{}", elsewhere("no.sock"));
    run(project.command(&["call", "--warm", "settled"]).env("DOCKER_HOST", no_engine), "").expect(3);
    project.write(project.outside("other/smith/config.yaml"), "env: { settled: { MODE: b } }");
    assert!(warm(&project, "settled", &[("XDG_CONFIG_HOME", &elsewhere("other"))]).starts_with("b,"));
    exec("cp", &[SMITH, &elsewhere("smith")]);
    let mut copy = Command::new(elsewhere("smith"));
    let of_copy = run(project.with_own_settings(copy.args(["call", "--warm", "settled"])), "").expect(0).stdout;
    assert_ne!(of_copy.trim(), usual);
    assert_eq!(warm(&project, "settled", &[]), usual);

    project.configure("env: { settled: { MODE: c } }");
    assert!(warm(&project, "settled", &[]).starts_with("c,"));
    assert_eq!(project.json(&["stop", "--warm"], 0), json!({ "stopped": 4 }));
}

#[test]
fn grants_and_revisions_count_from_the_next_call() {
    let project = Project::new();
    let spec = |answer: &str| node_spec("guarded-warm", answer, "permissions: { network: [example.com] }");
    let refusal = |project: &Project| project.json(&["call", "--warm", "guarded-warm"], 7)["error"]["kind"].take();
    project.create(&spec("'one'"), &[], 0);
    assert_eq!((refusal(&project), project.background_gateways()), (json!("needs_approval"), vec![]));
    project.json(&["approve", "guarded-warm", "--yes"], 0);
    assert_eq!(warm(&project, "guarded-warm", &[]), "one");
    let other_state = project.outside("other-state");
    run(project.command(&["call", "--warm", "guarded-warm"]).env("XDG_STATE_HOME", other_state), "").expect(7);

    project.create(&spec("'two'"), &[], 0);
    let ran = project.smith(&["call", "--warm", "guarded-warm"]).expect(0);
    assert_eq!(ran.stdout, "one\n");
    assert_has(ran.stderr, "a newer revision of guarded-warm waits");
    project.json(&["approve", "guarded-warm", "--yes"], 0);
    assert_eq!(warm(&project, "guarded-warm", &[]), "two");

    // With no engine to ask, revoking leaves the container running.
    let no_engine = format!("unix://{}", project.outside("no.sock").display());
    run(project.command(&["revoke", "guarded-warm"]).env("DOCKER_HOST", no_engine), "").expect(0);
    assert_eq!(refusal(&project), "needs_approval");
}

#[test]
fn a_cloned_tool_is_built_in_sight_and_ctrl_c_cancels_only_the_call() {
    let project = Project::new();
    let wait = "new Promise((done) => (ctx.log('waiting'), ctx.signal.onabort = () => done(ctx.log('stopped'))))";
    let spec = node_spec("interrupted", &format!("args.value ? {wait} : {WHERE}"), "limits: { timeout: 1h }");
    project.write(format!("{MCPSMITH}/tools/interrupted.yaml"), spec);
    project.write(format!("{MCPSMITH}/catalog.yaml"), "tools: [{ name: interrupted }]");
    let logs = || project.smith(&["logs"]).stdout;

    // This call starts the gateway, and a terminal signals its whole group.
    let mut command = project.command(&["call", "--warm", "interrupted", "value=wait"]);
    // A shell that runs the tests in the background makes them ignore the signal.
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    let Stray(call) = &mut Stray(command.process_group(0).stderr(Stdio::piped()).spawn().unwrap());
    eventually("it waits", || logs().contains("interrupted | waiting"));
    let container = warm(&project, "interrupted", &[]);
    signal(format!("-{}", call.id()), "INT");
    assert_has(std::io::read_to_string(call.stderr.take().unwrap()).unwrap(), "Testing");
    eventually("it is cancelled", || logs().contains("interrupted | stopped") && logs().contains("cancelled"));
    assert_eq!(warm(&project, "interrupted", &[]), container);

    let mut command = project.command(&["call", "--warm", "interrupted", "value=wait"]);
    let Stray(call) = &mut Stray(command.stderr(Stdio::piped()).spawn().unwrap());
    eventually("it waits", || logs().matches("interrupted | waiting").count() == 2);
    signal(project.background_gateways()[0], "KILL");
    assert_has(std::io::read_to_string(call.stderr.take().unwrap()).unwrap(), "stopped before it answered");
    assert_eq!(call.wait().unwrap().code(), Some(1));
}

#[test]
fn a_mounted_folder_that_is_made_anew_is_mounted_anew() {
    let project = Project::new();
    let body = format!("[fs.readdirSync('/out'), {COUNT}].join()");
    let extra = "stateful: true\npermissions: { mounts: [{ source: out, target: /out, write: true }] }";
    project.create(&node_spec("remounted", &body, extra), &["--grant"], 0);
    assert_eq!(warm(&project, "remounted", &[]), ",1");
    project.write("out/old", "");
    assert_eq!(warm(&project, "remounted", &[]), "old,2");
    fs::remove_dir_all(project.root.join("out")).unwrap();
    project.write("out/new", "");
    assert_eq!(warm(&project, "remounted", &[]), "new,1");
}

#[test]
fn a_mounted_link_that_leads_elsewhere_needs_a_new_grant() {
    let project = Project::new();
    let link_to = |folder: &str| project.shell(&format!("mkdir {folder} && ln -sfn {folder} data")).expect(0);
    link_to("first");
    project.create(
        &node_spec("relinked", "'ok'", "permissions: { mounts: [{ source: data, target: /data }] }"),
        &["--grant"],
        0,
    );
    assert_eq!([(); 2].map(|()| project.call(&["relinked"])), ["ok", "ok"]);
    link_to("second");
    project.json(&["call", "relinked"], 7);
}

#[test]
fn an_edit_to_any_file_of_a_tool_is_noticed_by_the_next_call() {
    let project = Project::new();
    let [own, below] = ["own.txt", "edited/folder/a.txt"].map(|file| format!("{MCPSMITH}/tools/{file}"));
    let spec = format!("{MCPSMITH}/tools/edited.yaml");
    let files = [own.as_str(), &below, "data/b.txt"];
    files.iter().for_each(|file| drop(project.write(file, "text")));
    project.write(
        &spec,
        node_spec(
            "edited",
            "'ok'",
            "include: [own.txt, folder, { project: data/b.txt }]\npermissions: { network: [example.com] }",
        ),
    );
    project.json(&["create", "edited", "--grant"], 0);
    let notes = || project.smith(&["call", "--warm", "edited"]).expect(0).stderr;
    let refusal = || project.smith(&["call", "--warm", "edited"]).expect(7).stderr;
    assert_eq!([notes(), notes()], ["", ""]);
    for file in files.into_iter().chain([spec.as_str()]) {
        let before = project.read(file);
        project.write(file, format!("{before}\ntags: [new]"));
        assert_has(refusal(), "needs approval to run as it has been edited");
        project.write(file, before);
        assert_eq!(notes(), "", "{file}");
    }
    project.write(below.replace("a.txt", "new.txt"), "");
    assert_has(refusal(), "needs approval to run as it has been edited");
}

#[test]
fn a_wrapped_server_is_called_by_a_new_tool_once_that_is_approved() {
    let project = Project::new();
    project.json(&["create", &project.server_spec("warm-talkative", "talkative.mjs", "", ""), "--grant"], 0);
    let call = |tool| project.smith(&["call", "--warm", "warm-talkative", tool]);
    call("grown").expect(6);
    call("grow").expect(0);
    assert_has(call("grown").expect(7).stderr, "grown waits for approval");
    project.json(&["approve", "warm-talkative", "--yes"], 0);
    assert_eq!(call("grown").expect(0).stdout, "here now\n");
}
