//! `smith_exec` runs a client's code once, and `smith_create` keeps it.

use crate::support::*;

/// What the code has given, without the line that names the run.
fn output(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

fn handler(body: &str) -> Value {
    json!({ "language": "node", "code": format!("export default async (args, ctx) => {body}") })
}

/// `reader` has a grant, and `waiting` lacks one.
fn with_tools() -> Project {
    let project = Project::new();
    let mount = "permissions: { mounts: [{ source: ., target: /workspace }] }";
    project.write("a.txt", "alpha");
    project.write("b.txt", "beta");
    let reader = node_spec(
        "reader",
        "{ text: fs.readFileSync(args.value, 'utf8') }",
        &format!("{mount}\nannotations: {{ readOnlyHint: true }}"),
    );
    project.create(&reader, &["--grant"], 0);
    project.create(&node_spec("waiting", "1", mount), &[], 0);
    project
}

#[test]
fn a_script_gives_its_output_and_a_handler_its_value() {
    let project = Project::new();
    project.write("data.txt", "of the project");
    let mut gateway = project.serve(&[]);
    let mut exec = |language: &str, code: &str, arguments: Value| {
        gateway.call("smith_exec", json!({ "language": language, "code": code, "arguments": arguments }))
    };
    assert_eq!(
        output(&exec("python", "import os; x = os.environ['n']; print(f'{{{x}}}')", json!({ "n": 5 }))),
        "{5}\n"
    );
    assert_eq!(output(&exec("shell", "echo \"$1|$2\"; ls -A /tmp", json!(["a b", "-v"]))), "a b|-v\n");
    assert_eq!(
        output(&exec("node", "import os from 'node:os'; console.log(await os.userInfo().username)", json!({}))),
        "smith\n"
    );
    let doubled = exec("python", "def handle(args, ctx):\n    return {'n': args['n'] * 2}", json!({ "n": 1u64 << 60 }));
    assert_eq!(doubled["structuredContent"], json!({ "n": 1u64 << 61 }));
    let failed = exec("python", "print('so far'); open('data.txt')", json!({}));
    assert_eq!(failed["isError"], true);
    assert_has(output(&failed), "`python3` exited with status 1");
    assert_has(output(&failed), "so far");

    let reading =
        json!({ "language": "shell", "code": "pwd; cat data.txt", "permissions": { "mounts": [{ "source": "." }] } });
    let refusal = gateway.refusal("smith_exec", reading.clone());
    project
        .smith(&["approve", refusal["approve"].as_str().unwrap().trim_start_matches("smith approve "), "--yes"])
        .expect(0);
    assert_eq!(output(&gateway.call("smith_exec", reading)), format!("{}\nof the project", project.root.display()));

    let cancelled = gateway.begin("smith_exec", json!({ "language": "shell", "code": "sleep 99" }));
    eventually("the run begins", || project.smith(&["logs"]).stdout.contains("sleep 99"));
    gateway.notify("notifications/cancelled", json!({ "requestId": cancelled }));
    eventually("the run ends", || project.smith(&["logs"]).stdout.contains("ms, cancelled"));
    let with_package = json!({ "language": "node", "code": "console.log(require('is-number')(5))", "dependencies": ["is-number@7.0.0"] });
    assert_eq!(output(&gateway.call("smith_exec", with_package)), "true\n");
}

#[test]
fn a_run_that_asks_for_nothing_calls_what_its_caller_could_and_is_kept_by_that_caller_alone() {
    let project = with_tools();
    let mut gateway = project.serve(&[]);
    assert_has(output(&gateway.call("smith_exec", handler("ctx.call('waiting')"))), "needs approval");
    assert_has(gateway.refusal("smith_create", json!({ "run": "last", "name": "both", "description": "x" })), "failed");

    let mut looping = handler(
        "({ all: (await Promise.all(args.files.map((value) => ctx.call('reader', { value })))).map((one) => one.text) })",
    );
    looping["arguments"] = json!({ "files": ["a.txt", "b.txt"] });
    let result = gateway.call("smith_exec", looping.clone());
    assert_eq!(result["structuredContent"], json!({ "all": ["alpha", "beta"] }));

    let keep = json!({ "run": result["_meta"]["smith/run"], "name": "both", "description": "Reads files" });
    assert_eq!(project.serve(&[]).refusal("smith_create", keep.clone())["kind"], "not_found");
    let created = gateway.call("smith_create", keep)["structuredContent"].take();
    assert_eq!((&created["tests"]["passed"], &created["approved"]), (&json!(1), &json!(false)));
    let spec = project.spec("both");
    assert_eq!(spec["permissions"], json!({ "tools": ["reader"] }));
    assert_eq!(spec["inputs"], json!([{ "name": "files", "type": "array", "required": true }]));
    assert_eq!(spec["handler"]["node"], looping["code"]);
    assert_eq!(spec["tests"][0]["expect"], result["structuredContent"]);
    assert_eq!(project.smith(&["logs", "reader"]).stdout.matches("called reader").count(), 2);

    // With a permission of its own it names its callees, and a grant to any tool does not cover those.
    project.configure("approve: { network: [a.test] }");
    let mut gateway = project.serve(&[]);
    looping["permissions"] = json!({ "network": ["a.test"] });
    assert_has(output(&gateway.call("smith_exec", looping.clone())), "permissions.tools");
    looping["permissions"]["tools"] = json!(["reader"]);
    assert_has(&gateway.refusal("smith_exec", looping)["asks"], "call reader, which can read");
}

#[test]
fn the_options_of_serve_hold_for_runs() {
    let project = with_tools();
    project.configure("approve: { mounts: [{ source: ., write: true }], network: [a.test] }");
    let read = || handler("ctx.call('reader', { value: 'a.txt' })");
    let write = || json!({ "language": "shell", "code": "touch made", "permissions": { "mounts": [{ "source": ".", "write": true }] } });

    for options in [&["--no-create"][..], &["--deny", "smith_exec"]] {
        let mut gateway = project.serve(options);
        assert!(!gateway.tool_names().contains(&"smith_exec".into()));
        assert_has(gateway.refusal("smith_exec", read()), "runs no code");
    }
    let mut gateway = project.serve(&["--read-only"]);
    assert_eq!(gateway.call("smith_exec", read())["structuredContent"]["text"], "alpha");
    assert_has(output(&gateway.call("smith_exec", handler("ctx.call('waiting')"))), "read-only");
    assert_has(output(&gateway.call("smith_exec", write())), "Read-only file system");
    let sending = json!({ "language": "shell", "code": "true", "permissions": { "network": ["a.test"] } });
    assert_has(gateway.refusal("smith_exec", sending), "read-only");

    let mut gateway = project.serve(&["--allow", "waiting"]);
    assert_has(output(&gateway.call("smith_exec", read())), "allow and deny lists");
    assert_has(gateway.refusal("smith_exec", write()), "allow list");
    assert!(!project.root.join("made").exists());
    let mut gateway = project.serve(&["--allow", "smith_exec,reader", "--deny", "reader"]);
    assert_has(output(&gateway.call("smith_exec", read())), "allow and deny lists");
    gateway.call("smith_exec", write());
    assert!(project.root.join("made").exists());
}
