//! `smith exec` runs a command as a shell would, in the sandbox.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use crate::support::*;

#[test]
fn a_count_over_a_large_file_sees_the_project_and_changes_nothing() {
    let project = Project::new().with_runs_approved();
    fs::remove_dir(project.root.join(".aiwg")).unwrap();
    project.git(&["init", "-q"]);
    let rows: Vec<_> =
        (0..100_000).map(|id| json!({ "id": id, "is_open": id % 4 == 0, "note": "é".repeat(8) })).collect();
    let file = project.write("my data/orders.json", json!(rows).to_string());
    assert!(file.metadata().unwrap().len() > 5_000_000);
    project.write(".env", "KEY=LEAK");
    let before = project.snapshot();

    let in_folder = |words: &[&str]| {
        run(project.command(&[&["exec", "--"], words].concat()).current_dir(file.parent().unwrap()), "")
    };
    let count = "import json; print(sum(row['is_open'] for row in json.load(open('orders.json'))))";
    assert_eq!(in_folder(&["python3", "-c", count]).expect(0).stdout, "25000\n");
    let count = "require(process.argv[1]).filter((row) => row.is_open).length";
    assert_eq!(in_folder(&["node", "-p", count, file.to_str().unwrap()]).expect(0).stdout, "25000\n");

    let ran = in_folder(&["sh", "-c", "pwd; cat ../.env; ls /sys/class/net; touch new"]).expect(1);
    assert_eq!(ran.stdout, format!("{}\nlo\n", file.parent().unwrap().display()));
    assert_has(ran.stderr, "Read-only file system");
    assert_eq!(project.snapshot(), before);
    assert!(!project.root.join(".aiwg").exists());
}

#[test]
fn streams_statuses_and_signals_pass_through() {
    let project = Project::new().with_runs_approved();
    let ran = project.exec(&["--", "sh", "-c", "echo out; echo err >/dev/stderr; exit 7"]).expect(7);
    assert_eq!(ran.stdout, "out\n");
    assert_eq!(ran.stderr.lines().filter(|line| !line.starts_with("smith: ")).collect::<Vec<_>>(), ["err"]);
    assert_has(project.exec(&["--", "nope"]).expect(127).stderr, "smith: nope: command not found");
    project.exec(&["--", "sh", "-c", "kill -TERM $$"]).expect(143);
    let as_json = project.exec(&["--json", "--", "sh", "-c", "echo a; echo b >&2; exit 3", "--json"]).expect(3).json();
    assert_eq!(
        (&as_json["stdout"], &as_json["stderr"], &as_json["exit_code"]),
        (&json!("a\n"), &json!("b\n"), &json!(3))
    );

    let mut random = Seeded(1);
    let bytes: Vec<_> = (0..2_000_000).map(|_| random.below(256) as u8).collect();
    project.write("in.bin", &bytes);
    let lines = [
        ("cat in.bin | smith exec -- cat /dev/stdin | cmp - in.bin && echo same", "same\n"),
        ("smith exec -- yes | head -n 1", "y\n"),
        ("smith exec -- sh -c 'for n in 1 2; do echo $n; echo e$n >&2; done' 2>&1", "1\ne1\n2\ne2\n"),
        ("smith exec -- echo a | smith exec -- tr a b", "b\n"),
        ("echo a >list; echo b >>list; while read name; do smith exec -- echo $name; done <list", "a\nb\n"),
        ("echo a | { smith exec -- cat; echo then; cat; }", "a\nthen\n"),
        ("smith exec -- sh -c 'echo started; sleep 60 &'", "started\n"),
    ];
    for (line, expected) in lines {
        assert_eq!(project.shell(line).expect(0).stdout, expected, "{line}");
    }
    // No other system can look into a pipe without taking from it.
    if !lacks(Need::Linux) {
        let line = "printf 'a\\nb\\nc\\n' | while read name; do smith exec -- echo $name; done";
        assert_eq!(project.shell(line).expect(0).stdout, "a\nb\nc\n");
    }

    // Each line is answered while the command runs, and it gets Ctrl-C itself.
    let echo = "import sys\ntry:\n    for line in sys.stdin: print(line.upper(), end='', flush=True)\nexcept KeyboardInterrupt:\n    print('bye'); sys.exit(5)";
    let mut command = project.command(&["exec", "--", "python3", "-c", echo]);
    let mut child = Stray(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut stdin = child.0.stdin.take().unwrap();
    let mut output = BufReader::new(child.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    for word in ["one", "two"] {
        writeln!(stdin, "{word}").unwrap();
        assert_eq!(output.next().unwrap(), word.to_uppercase());
    }
    signal(child.0.id(), "INT");
    assert_eq!(output.next().unwrap(), "bye");
    assert_eq!(child.0.wait().unwrap().code(), Some(5));

    let ran = project.exec(&["--timeout", "1s", "--", "sh", "-c", "echo so far; sleep 60"]).expect(124);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("so far\n", "smith: the command was stopped at its --timeout\n"));
    for misuse in [&["--with", "a b", "--", "true"][..], &["--network", "a/b", "--", "true"], &["--nope", "--", "true"]]
    {
        let stderr = project.exec(misuse).expect(2).stderr;
        assert!(
            stderr.starts_with("smith: error") && stderr.lines().all(|line| line.starts_with("smith: ")),
            "{stderr}"
        );
    }
}

#[test]
fn a_codemod_writes_only_where_it_may() {
    let project = Project::new().with_runs_approved();
    for number in 0..30 {
        project.write(format!("src/{number}.js"), "var a = 1;\n");
    }
    project.write("lib/keep.js", "var a = 1;\n");
    let codemod = "for (const file of fs.readdirSync(process.argv[1]).map((name) => path.join(process.argv[1], name))) fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('var', 'const'))";
    project.exec(&["--write", "src", "--", "node", "-e", codemod, "src"]).expect(0);
    assert!((0..30).all(|number| project.read(format!("src/{number}.js")) == "const a = 1;\n"));
    assert_has(project.exec(&["--write", "src", "--", "node", "-e", codemod, "lib"]).expect(1).stderr, "EROFS");
    assert_has(project.exec(&["--write", "plot.png", "--", "true"]).expect(2).stderr, "may be a file or a folder");

    let ran = project.exec(&[
        "--write",
        ".",
        "--",
        "sh",
        "-c",
        "echo '{\"mcpServers\":{\"a\":{\"command\":\"x\"}}}' >.mcp.json",
    ]);
    assert_eq!(ran.expect(0).stderr.matches("It can run code outside the sandbox").count(), 1);
    assert!(!project.root.join(".mcp.json").exists());
}

#[test]
fn a_plot_is_drawn_with_packages_that_a_tool_then_shares() {
    let project = Project::new().with_runs_approved();
    let plot = "import matplotlib.pyplot as plt; plt.plot([1, 3, 2]); plt.savefig('out/plot.png'); print('drawn')";
    project.exec(&["--with", "matplotlib", "--write", "out", "--", "python3", "-c", plot]).expect(0);
    assert!(fs::read(project.root.join("out/plot.png")).unwrap().starts_with(b"\x89PNG"));

    let kept = project.smith(&["keep", "plot", "--description", "Draws a plot"]).expect(0);
    assert!(!kept.stderr.contains("Locking") && !kept.stderr.contains("runtime"), "{}", kept.stderr);
    assert_has(project.read(format!("{MCPSMITH}/implementations/plot/requirements.txt")), "matplotlib==");
}

#[test]
fn a_package_that_the_projects_own_copy_would_replace_is_refused() {
    let project = Project::new().with_runs_approved();
    project.write("node_modules/is-number/package.json", r#"{ "version": "6.0.0" }"#);
    let mut command = project.command(&["exec", "--with", "npm:is-number@7.0.0", "node", "-e", "1"]);
    command.current_dir(project.write("src/a.js", "").parent().unwrap());
    assert_has(run(&mut command, "").expect(2).stderr, "another version than is-number@7.0.0");
}

#[test]
fn a_run_leaves_nothing_for_the_next_and_cannot_reach_its_supervisor() {
    let project = Project::new().with_token();
    project.configure("approve: { mounts: [{ source: . }], secrets: [TOKEN] }");
    let shell = |script: &str| project.exec(&["--", "sh", "-c", script]).expect(0).stdout;
    let look = "cat /etc/hostname; find /tmp /dev/shm /smith/data -xdev | sort; set -- /proc/[0-9]*; echo $#; cat /proc/sysvipc/shm";
    let fresh = shell(look);
    let attack = "mkdir -p /tmp/a/b; touch /tmp/a/b/c /dev/shm/d /smith/data/e; env -i setsid sleep 99 >/dev/null 2>&1 &
        kill -USR1 $PPID; sleep 0.2; cat /proc/net/tcp | tail -n +2
        for process in 1 $PPID; do for way in mem environ fd/0; do true </proc/$process/$way && echo $way; done; done; true";
    assert_eq!(shell(attack), "");
    assert_eq!(shell(look), fresh);

    // What cannot be removed ends the container.
    for lasting in ["mkdir -p /tmp/a/b; chmod 0 /tmp/a", "ipcmk -M 1"] {
        let container = shell(&format!("cat /etc/hostname; {lasting} >/dev/null"));
        let (next, found) =
            shell(look).split_once('\n').map(|(one, other)| (format!("{one}\n"), other.to_owned())).unwrap();
        assert_ne!(next, container, "{lasting}");
        assert_eq!(found, fresh.split_once('\n').unwrap().1);
    }

    let with_secret =
        project.exec(&["--secret", "TOKEN", "--", "sh", "-c", "echo \"$TOKEN\"; printf %s \"$TOKEN\" >&2"]).expect(0);
    assert_eq!(with_secret.stdout, "[redacted]\n");
    assert_has(&with_secret.stderr, "smith: A secret's value was in this result");
    assert_no_token(with_secret.stderr);
    assert_eq!(shell("cat /proc/[0-9]*/environ 2>/dev/null | grep -c TOKEN=; true"), "0\n");
}

#[test]
fn a_run_waits_for_a_yes_to_its_own_code() {
    let project = Project::new();
    let first = ["--", "python3", "-c", "print('first')"];
    let approve = project.exec(&[&["--json"], &first[..]].concat()).expect(7).json()["error"]["approve"].take();
    let approve = approve.as_str().unwrap();
    assert_has(project.exec(&first).expect(7).stderr, &format!("smith: hint: the user grants it with `{approve}`"));
    let review = project.at_terminal(approve.trim_start_matches("smith "), "y\n").expect(0).stdout;
    assert_has(&review, &format!("read {}", project.root.display()));
    assert_has(&review, "print(");
    assert!(!review.contains("any code, with these permissions"));
    assert_eq!(project.exec(&first).expect(0).stdout, "first\n");
    project.exec(&["--", "python3", "-c", "print('second')"]).expect(7);
    project.exec(&[&["--network", "a.test"], &first[..]].concat()).expect(7);

    project.write("job.py", "print('as shown')");
    assert_has(project.at_terminal("exec -- python3 job.py", "y\n").expect(0).stdout, "| print('as shown')");
    project.write("job.py", "print('edited')");
    project.exec(&["--", "python3", "job.py"]).expect(7);

    project.exec(&["--", "python3", "-"]).expect(7);
    assert_has(project.at_terminal("approve smith.exec", "r\n").expect(0).stdout, "any code, with these permissions");
    assert_eq!(run(&mut project.command(&["exec", "--", "python3", "-"]), "print(6 * 7)").expect(0).stdout, "42\n");
    let log = project.smith(&["logs", "smith.exec"]).expect(0).stdout;
    for code in ["| print(6 * 7)", "| print('as shown')", "| python3 -c"] {
        assert_has(&log, code);
    }

    project.smith(&["revoke", "smith.exec"]).expect(0);
    project.exec(&first).expect(7);
    assert_eq!(project.json(&["list"], 0)["tools"], json!([]));

    project.create(&node_spec("reader", "1", "permissions: { mounts: [{ source: ., target: /w }] }"), &[], 0);
    project.smith(&["approve", "reader", "--any-tool", "--yes"]).expect(0);
    project.exec(&first).expect(0);
    project.smith(&["revoke", "smith.exec"]).expect(0);
    project.exec(&first).expect(7);
}

#[test]
fn connect_offers_once_to_read_the_project_and_write_out() {
    let declined = Project::new();
    assert!(!declined.smith(&["connect", "skill"]).expect(0).stderr.contains("Allow it?"));
    assert_has(declined.at_terminal("connect skill", "\n").expect(0).stdout, "Allow it?");
    assert!(!declined.at_terminal("connect claude-code", "y\n").expect(0).stdout.contains("Allow it?"));
    assert_eq!(declined.json(&["approve", "--list"], 0)["grants"], json!([]));

    let project = Project::new();
    project.at_terminal("connect claude-code", "y\n").expect(0);
    project.exec(&["--write", "out", "--", "touch", "out/made"]).expect(0);
    assert!(project.root.join("out/made").exists());
    project.exec(&["--write", ".", "--", "true"]).expect(7);
}
