//! Tools that call other tools.

use crate::support::*;

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repo(&format!("tests/fixtures/chain/{name}.yaml"))).unwrap()
}

/// A tool that runs `value` as code. `extra` is more YAML.
fn evaluator(name: &str, extra: &str) -> String {
    node_spec(name, "eval(`(async () => ${args.value})()`)", extra)
}

fn calling(tools: &str) -> String {
    format!("permissions: {{ tools: [{tools}] }}")
}

/// The code with which an [`evaluator`] has each of `names` call the next, and the last run `code`.
fn through(names: &[&str], code: &str) -> String {
    names.iter().rev().fold(code.into(), |code, name| format!("ctx.call('{name}', {})", json!({ "value": code })))
}

fn calls_in_log(project: &Project) -> Vec<String> {
    let lines = project.json(&["logs", "-n", "5000"], 0)["lines"].take();
    let calls = lines.as_array().unwrap().iter().filter(|line| line["event"] == "call");
    calls.map(|line| ["client", "name", "outcome"].map(|key| line[key].as_str().unwrap()).join(" | ")).collect()
}

#[test]
fn a_tool_chains_three_others_over_200_items_in_one_call() {
    let project = Project::new().with_token();
    let api = project.guarded_api();
    project.configure(&format!("env: {{ notify: {{ API: 'https://localhost:{}' }} }}", api.port));
    let cents = |id: u64| 9_007_199_254_740_993 + id;
    project.write("data/customers.csv", (0..200).map(|id| format!("name{id},{}\n", cents(id))).collect::<String>());
    // Its tests pass before the tools that it calls exist.
    assert_eq!(project.create(&fixture("remind"), &[], 0)["tests"]["passed"], 2);
    for name in ["customer", "words", "notify"] {
        project.create(&fixture(name), &["--grant"], 0);
    }

    let asks = project.json(&["call", "remind", "count=1"], 7)["error"]["asks"].take();
    let reads = format!("call customer, which can read {}", project.root.join("data").display());
    assert_eq!((asks.as_array().unwrap().len(), &asks[0]), (2, &json!(reads)), "words needs no grant: {asks}");
    assert_has(&asks[1], "call notify, which can connect to localhost:");
    project.json(&["approve", "remind", "--yes"], 0);

    let mut gateway = project.serve(&[]);
    let expected: Vec<_> = (0..200).map(|id| format!("NAME{id} owes {}", cents(id))).collect();
    assert_eq!(gateway.call("remind", json!({ "count": 200 }))["structuredContent"], json!({ "sent": expected }));
    let calls = calls_in_log(&project);
    for name in ["customer", "words", "notify"] {
        assert_eq!(calls.iter().filter(|call| **call == format!("e2e → remind | {name} | ok")).count(), 200, "{name}");
    }
    let own = docker(&[
        "inspect",
        "-f",
        "{{.HostConfig.NetworkMode}} {{range .Mounts}}{{.Destination}}{{end}} {{.Config.Env}}",
        &containers_of("remind")[0],
    ]);
    assert!(own.replace("/smith/shortcut", "").starts_with("none  ") && !own.contains("TOKEN"), "{own}");

    let failed = gateway.call("remind", json!({ "count": 201 }));
    assert_eq!((&failed["isError"], text(&failed)), (&json!(true), "customer: there is no customer 200".into()));
    assert!(api.process.finish().1.iter().all(|request| request["hasToken"] == true));
}

#[test]
fn python_calls_from_sync_and_async_handlers_under_every_face() {
    let project = Project::new();
    project.create(&evaluator("py-callee", ""), &[], 0);
    let spec = r#"
name: py-caller
description: x
tools:
  - { name: plain, description: x, inputs: [{ name: value, type: string }] }
  - { name: together, description: x }
handler:
  python: |
    import asyncio
    def plain(args, ctx):
        try:
            return ctx.call("py-callee", args)
        except RuntimeError as error:
            return f"caught {error}"
    async def together(args, ctx):
        results = await asyncio.gather(*(ctx.call("py-callee", {"value": f"({{ n: 2n ** 64n + {n}n }})"}) for n in range(20)))
        return str(sum(result["n"] - 2**64 for result in results))
permissions: { tools: [py-callee] }
tests:
  - { tool: plain, calls: { py-callee: { text: stood in } }, expect: stood in }
  - { tool: together, live: true, expect_contains: "190" }
"#;
    project.create(spec, &[], 0);
    assert_has(project.smith(&["create", "py-caller"]).stdout, "| smith run py-caller");
    for command in ["start", "deploy"] {
        assert_has(&project.json(&[command, "py-caller"], 2)["error"]["message"], "calls other tools");
    }
    assert_eq!(project.call(&["py-caller", "plain", "value=Promise.reject(Error('no'))"]), "caught py-callee: no");
    let call = request(1, "tools/call", json!({ "name": "together", "arguments": {} }));
    assert_eq!(
        text(&run(&mut project.command(&["run", "py-caller"]), call.to_string()).expect(0).json()["result"]),
        "190"
    );
    assert!(calls_in_log(&project).contains(&"run → py-caller | py-callee | ok".into()));
    assert_has(
        text(&Peer::docker("aiwg-mcp/py-caller:1.0.0", &[]).call("plain", json!({}))),
        "works only under `smith call`",
    );
    project.json(&["stop", "--warm"], 0);
    eventually("the callee has stopped", || containers_of("py-callee").is_empty());

    let unanswered = project.create(&spec.replace("{ text: stood in }", "{ input: { value: a }, text: x }"), &[], 5);
    assert_has(&unanswered["error"]["message"], "`calls` has no reply to a call");
}

#[test]
fn a_handler_gets_a_whole_result_or_a_clear_error() {
    let project = Project::new();
    // With no times it never answers, so that a call which nobody awaits cannot end first.
    let words = fixture("words").replace("=> 'a'", "=> times === 0 ? new Promise(() => {}) : 'a'");
    project.create(&words.replace("name: words", "name: wordy"), &[], 0);
    project.create(&evaluator("answerer", &calling("wordy")), &[], 0);
    project.create(&evaluator("asker", &calling("wordy/repeat, answerer, shout")), &[], 0);
    let mut gateway = project.serve(&[]);
    let mut ask = |code: &str| text(&gateway.call("asker", json!({ "value": code })));
    for (code, expected) in [
        ("String((await ctx.call('wordy', { times: 3e6 })).length)", "3000000"),
        ("ctx.call('wordy', { times: 5e6 })", "wordy/repeat: its result is over the 4 MiB"),
        ("ctx.call('wordy', { times: 'x' })", "wordy/repeat: Invalid arguments"),
        ("ctx.call('wordy/shout', { text: 'a' })", "`wordy/shout` is not in the `permissions.tools` of asker"),
        // To a client this is the name of wordy's operation.
        ("ctx.call('shout', { text: 'a' })", "there is no tool `shout`"),
        ("ctx.call('answerer', 'text')", "ctx.call takes a name and an object"),
        (r"ctx.call('answerer', { value: '\ud800' })", "ctx.call takes a name and an object"),
        ("ctx.call('answerer', { value: 'a'.repeat(9e6) })", "over the limit of 8 MiB"),
        ("{ ctx.call('answerer', { value: 'new Promise(() => {})' }); return 'done' }", "so they were cancelled"),
    ] {
        assert_has(ask(code), expected);
    }
    // What smith adds to a result is no part of the value.
    let careless = through(&["answerer"], "{ ctx.call('wordy/repeat', { times: 0 }); return 'only this' }");
    assert_eq!(ask(&careless), "only this");
    assert_has(project.smith(&["logs"]).stdout, "smith: answerer: The handler did not await");
    let denied =
        project.serve(&["--deny", "wordy/repeat"]).call("asker", json!({ "value": "ctx.call('wordy', { times: 1 })" }));
    assert_has(text(&denied), "wordy/repeat is refused: this gateway's allow and deny lists leave it out");
}

#[test]
fn a_grant_to_call_a_tool_does_not_grow_with_that_tool() {
    let project = Project::new().with_env("A", "first-value").with_env("B", "second-value");
    let inner = |secrets: &str| evaluator("inner", &format!("permissions: {{ secrets: [{secrets}] }}"));
    project.create(&inner(""), &[], 0);
    project.create(&evaluator("middle", &calling("inner")), &[], 0);
    assert_eq!(project.create(&evaluator("outer", &calling("middle")), &[], 0)["approved"], true);
    let reading = json!({ "value": through(&["middle", "inner"], "`${process.env.A} ${process.env.B}`") });
    let mut running = Peer::spawn(&mut project.command(&["run", "outer"]));
    assert_eq!(text(&running.call("outer", reading.clone())), "undefined undefined");

    project.create(&inner("A"), &["--grant"], 0);
    assert_has(text(&running.call("outer", reading.clone())), "middle needs approval");
    project.json(&["approve", "middle", "--yes"], 0);
    assert_has(text(&running.call("outer", reading.clone())), "outer needs approval to call middle");
    assert_eq!(
        project.json(&["call", "outer"], 7)["error"]["asks"],
        json!(["call inner, which can read the secret A"])
    );
    project.json(&["approve", "outer", "--any-revision", "--yes"], 0);
    assert_eq!(project.call(&["outer", "--args", &reading.to_string()]), "first-value undefined");

    project.create(&inner("A, B"), &["--grant"], 0);
    project.json(&["call", "outer"], 7);
}

#[test]
fn cancellation_and_deadlines_pass_down_and_cycles_and_a_full_pool_are_errors() {
    let project = Project::new();
    project.create(&evaluator("last", &calling("first")), &[], 0);
    project.create(&evaluator("second", &format!("{}\nlimits: {{ timeout: 10m }}", calling("last"))), &[], 0);
    project.create(&evaluator("first", &format!("{}\nlimits: {{ timeout: 10m }}", calling("second"))), &[], 0);
    project.create(&evaluator("hasty", &format!("{}\nlimits: {{ timeout: 3s }}", calling("second"))), &[], 0);
    let mut gateway = project.serve(&[]);
    let cycle = json!({ "value": through(&["second", "last", "first"], "1") });
    assert_has(text(&gateway.call("first", cycle)), "the calls form a cycle: first → second → last → first");

    let stuck =
        json!({ "value": through(&["second", "last"], "{ console.log('is stuck'); await new Promise(() => {}) }") });
    let is_logged = |call: &str| calls_in_log(&project).iter().any(|logged| logged == call);
    let id = gateway.begin("first", stuck.clone());
    eventually("the last has begun", || project.smith(&["logs"]).stdout.contains("is stuck"));
    gateway.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("the last is cancelled", || is_logged("e2e → first → second | last | cancelled"));
    assert_has(text(&gateway.call("hasty", stuck.clone())), "timed out after 3s");
    eventually("the deadline has reached it", || is_logged("e2e → hasty | second | cancelled"));
    let mut direct = Peer::spawn(&mut project.command(&["run", "hasty"]));
    assert_has(text(&direct.call("hasty", stuck)), "timed out after 3s");
    eventually("it has under `run` too", || is_logged("run → hasty | second | cancelled"));

    let crowded =
        project.serve(&["--max-running", "2"]).call("first", json!({ "value": through(&["second", "last"], "1") }));
    assert_has(text(&crowded), "all 2 containers that may run at once wait for other tools");
}

#[test]
fn two_stateful_tools_cannot_come_to_wait_for_each_other() {
    let project = Project::new();
    let stateful = |name, tools| evaluator(name, &format!("{}\nstateful: true", calling(tools)));
    project.create(&stateful("ping", "pong"), &[], 0);
    project.create(&stateful("pong", ""), &[], 0);
    let call = ["ping", &format!("value={}", through(&["pong"], "'answered'"))];
    assert_eq!(project.call(&call), "answered");
    project.create(&stateful("pong", "ping"), &[], 0);
    assert_has(project.call_error(&call), "ping and pong are stateful and can call each other");
}

#[test]
fn after_a_clone_the_callees_that_the_policy_allows_are_built_with_their_caller() {
    let project = Project::new();
    project.create(&evaluator("cloned-denied", ""), &[], 0);
    project.create(&evaluator("cloned-unused", ""), &[], 0);
    project.create(&evaluator("cloned-callee", &calling("cloned-caller")), &[], 0);
    let caller = evaluator("cloned-caller", &calling("cloned-callee, cloned-denied, cloned-unused"));
    // This test calls a tool that names the one under test, whose build holds its lock.
    let live = json!({ "input": { "value": through(&["cloned-callee"], "'hi'") }, "live": true, "expect": "hi" });
    project.create(&caller.replace("tests: [", &format!("tests: [{live}, ")), &[], 0);
    std::fs::remove_dir_all(project.outside("state")).unwrap();

    let result = project.serve(&["--deny", "cloned-denied"]).call("cloned-caller", json!({ "value": "'ran'" }));
    assert_eq!(text(&result), "ran");
    let is_built = |name| project.json(&["show", name], 0)["image_id"].is_string();
    assert_eq!([is_built("cloned-unused"), is_built("cloned-denied")], [true, false]);
}
