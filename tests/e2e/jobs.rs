//! Calls that outlast their client's patience.

use std::process::Command;

use crate::support::*;

/// Every call that has to wait for anything becomes a job.
const HASTY: [&str; 2] = ["--answer-within", "50ms"];

/// It reports and prints, and then waits until the project has the file that it is given.
fn with_gated_tool(name: &str, extra: &str) -> Project {
    let project = Project::new();
    let body = "(ctx.progress(3, 10), console.log('a third'), await (async () => { \
                while (!fs.existsSync(args.value)) await new Promise((go) => setTimeout(go, 20)); })(), 'x'.repeat(1500) + 'done')";
    project.create(&node_spec(name, body, &format!("permissions: {{ project: read }}\n{extra}")), &["--grant"], 0);
    project
}

#[track_caller]
fn job_in(answer: &Value) -> Value {
    assert_eq!((&answer["isError"], &answer["structuredContent"]), (&json!(true), &Value::Null), "{answer}");
    let id = &answer["_meta"]["smith/job"]["id"];
    assert_has(text(answer), &format!(r#"smith_read {{"id":{id}}}"#));
    json!({ "id": id })
}

fn begin_job(peer: &mut Peer, name: &str, gate: &str) -> Value {
    job_in(&peer.call("smith_call", json!({ "name": name, "arguments": { "value": gate }, "background": true })))
}

#[track_caller]
fn until_printed(peer: &mut Peer, job: &Value, wanted: &str) -> String {
    let mut so_far = String::new();
    eventually("the job has printed", || {
        let answer = peer.call("smith_read", job.clone());
        job_in(&answer);
        so_far = text(&answer);
        so_far.contains(wanted)
    });
    so_far
}

fn result_of(peer: &mut Peer, job: &Value) -> Value {
    let mut answer = Value::Null;
    eventually("the job has ended", || {
        answer = peer.call("smith_read", job.clone());
        answer["_meta"]["smith/job"].is_null()
    });
    answer
}

fn with(job: &Value, key: &str, value: Value) -> Value {
    json!({ "id": job["id"], key: value })
}

fn impatient(project: &Project, era: &str, manner: &str, calls: &Value, answer_within: &str) -> Value {
    let mut client = Command::new("node");
    client.args([&repo("tests/clients/impatient.mjs"), era, manner, &calls.to_string(), "6000"]);
    client.args([SMITH, "serve", "--answer-within", answer_within]);
    run(project.with_own_settings(&mut client), "").expect(0).json()
}

#[test]
fn the_official_client_loses_nothing_to_its_deadline() {
    let spec = "name: outlasting
description: Takes longer than its client waits
inputs: { ms: integer }
outputs: { slept: integer }
handler:
  node: 'export default ({ ms }) => new Promise((done) => setTimeout(done, ms, { slept: ms }))'
tests: [{ input: { ms: 300 }, expect: { slept: 300 } }]";
    let calls = json!([["smith_create", { "spec": spec }], ["outlasting", { "ms": 6500 }]]);
    std::thread::scope(|scope| {
        for (era, manner) in [("legacy", "reading"), ("auto", "tasks")] {
            let calls = &calls;
            scope.spawn(move || {
                let report = impatient(&Project::new(), era, manner, calls, "200ms");
                assert_eq!(report["results"][0]["structuredContent"]["status"], "created", "{report}");
                assert_eq!(report["results"][1]["structuredContent"], json!({ "slept": 6500 }));
                let first = &report["meanwhile"][0];
                assert!(if manner == "tasks" { first["status"] == "working" } else { job_in(first).is_object() });
            });
        }
    });
}

#[test]
fn a_job_can_still_ask_the_user() {
    for (era, manner) in [("legacy", "reading"), ("auto", "reading"), ("auto", "tasks")] {
        let project = Project::new();
        project.configure("approve: { in_client: true }");
        let spec = node_spec("asks-late", "'answered'", "permissions: { project: read }");
        let calls = json!([["smith_create", { "spec": spec }]]);
        let report = impatient(&project, era, manner, &calls, "50ms");
        assert_eq!(report["results"][0]["structuredContent"]["approved"], true, "{era} {manner}: {report}");
        assert_eq!(report["questions"].as_array().unwrap().len(), 1);
        assert_ne!(report["meanwhile"], json!([]));
    }
}

#[test]
fn a_job_tells_how_far_it_is_and_its_result_outlasts_the_gateway() {
    let project = with_gated_tool("gated", "");
    let mut peer = project.serve(&[&HASTY[..], &["--max-result", "1400"]].concat());
    let params = json!({ "name": "gated", "arguments": { "value": "go" }, "_meta": { "progressToken": "late" } });
    let job = job_in(&peer.ask("tools/call", params));
    peer.unread.clear();
    assert_has(until_printed(&mut peer, &job, "\na third"), "(3 of 10)");

    let listed = project.json(&["status"], 0)["jobs"][0].take();
    assert_eq!([&listed["id"], &listed["name"], &listed["status"]], [&job["id"], &json!("gated"), &json!("running")]);
    assert_has(project.smith(&["status"]).stdout, " gated for e2e");
    assert_eq!(project.serve_http(&[]).get("/api/in-flight")["jobs"][0]["id"], job["id"]);
    assert_eq!(project.serve_http(&["--deny", "gated"]).get("/api/in-flight")["jobs"], json!([]));
    let mut other = project.serve(&HASTY);
    assert_has(&other.refusal("smith_read", with(&job, "cancel", json!(true)))["message"], "another gateway");

    // To give up waiting does not stop it.
    let waiting = peer.begin("smith_read", job.clone());
    peer.notify("notifications/cancelled", json!({ "requestId": waiting }));
    project.write("go", "");
    let result = result_of(&mut peer, &job);
    assert!(result["isError"] != true && text(&result).ends_with("xdone"), "{result}");
    assert_has(text(&peer.call("smith_read", with(&job, "grep", json!("done")))), "xdone");
    assert!(peer.finish().1.iter().all(|message| message["method"] != "notifications/progress"));
    assert_eq!(other.call("smith_read", job.clone()), result);
    assert_eq!(other.call("smith_read", with(&job, "cancel", json!(true))), result);
    assert_eq!(project.json(&["status"], 0)["jobs"][0]["status"], "succeeded");
}

#[test]
fn a_scripts_output_is_read_while_it_runs_and_has_no_secret() {
    let project = Project::new().with_env("PASSWORD", "hunter2");
    project.configure("approve: { secrets: [PASSWORD] }");
    let mut peer = project.serve(&HASTY);
    let code = "import os, time\nprint('first', os.environ['PASSWORD'])\nprint('hunt', end='')\ntime.sleep(200)";
    let exec = json!({ "language": "python", "code": code, "permissions": { "secrets": ["PASSWORD"] } });
    let job = job_in(&peer.call("smith_exec", exec));
    assert!(until_printed(&mut peer, &job, "first").ends_with("\nfirst [redacted]"));

    let keep = json!({ "run": "last", "name": "early", "description": "Too early" });
    assert_has(&peer.refusal("smith_create", keep)["message"], "still going");
    let cancel = with(&job, "cancel", json!(true));
    let stopped = result_of(&mut peer, &cancel);
    assert!(stopped["isError"] == false && text(&stopped).contains("may have had its effect"), "{stopped}");
    let later = peer.call("smith_read", job);
    assert!(later["isError"] == true && text(&later).contains("was cancelled"), "{later}");
}

#[test]
fn jobs_are_bounded_and_keep_their_timeout() {
    let project = with_gated_tool("crowded", "limits: { timeout: 3s, concurrency: 1 }");
    let mut peer = project.serve(&HASTY);
    let unknown = json!({ "name": "absent", "background": true });
    assert_eq!(peer.refusal("smith_call", unknown)["kind"], "not_found");

    let jobs: Vec<_> = (0..32).map(|_| begin_job(&mut peer, "crowded", "never")).collect();
    let mut one_more = json!({ "name": "crowded", "arguments": { "value": "never" } });
    // The first may have timed out by now, and made room.
    eventually("a late call is stopped", || {
        text(&peer.call("smith_call", one_more.clone())).contains("was stopped since 32 jobs")
    });
    one_more["background"] = true.into();
    eventually("another is refused", || {
        text(&peer.call("smith_call", one_more.clone())).contains(r#""32 jobs are running"#)
    });
    assert_has(text(&result_of(&mut peer, &jobs[0])), "timed out after 3s");
}

#[test]
fn a_job_that_ends_with_its_gateway_says_so() {
    let project = with_gated_tool("orphaned", "");
    for ending in ["KILL", "TERM", "end of input"] {
        let mut peer = project.serve(&HASTY);
        let job = begin_job(&mut peer, "orphaned", "never");
        until_printed(&mut peer, &job, "a third");
        if ending != "end of input" {
            signal(peer.child.id(), ending);
        }
        peer.finish();
        let error = project.serve(&[]).refusal("smith_read", job);
        assert_has(&error["message"], "ended with its gateway");
        assert_eq!(error["output"], "a third", "{ending}");
    }
    assert_has(project.smith(&["status"]).stdout, "ended with its gateway");
}

#[test]
fn a_task_can_be_cancelled_and_an_unknown_one_is_refused() {
    let project = with_gated_tool("tasked", "");
    let mut peer = Peer::spawn(&mut project.command(&["serve"]));
    let offering = |params| {
        let mut params = modern(params);
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
            json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
        params
    };
    let arguments = json!({ "name": "tasked", "arguments": { "value": "never" }, "background": true });
    let created = peer.ask("tools/call", offering(json!({ "name": "smith_call", "arguments": arguments })));
    assert_eq!([&created["resultType"], &created["status"]], ["task", "working"]);
    let task = offering(json!({ "taskId": created["taskId"] }));
    eventually("it has its progress", || peer.ask("tasks/get", task.clone())["statusMessage"] == "3 of 10; a third");
    peer.ask("tasks/cancel", task.clone());
    eventually("it is cancelled", || peer.ask("tasks/get", task.clone())["status"] == "cancelled");

    let id = peer.send("tasks/get", offering(json!({ "taskId": "../../secrets" })));
    assert_eq!(peer.wait_for(|message| message["id"] == id)["error"]["code"], -32602);
}

#[test]
fn the_last_run_is_the_one_that_began_last_and_a_third_says_that_it_waits() {
    let project = Project::new();
    project.configure("approve: { mounts: [{ source: . }] }");
    let mut peer = project.serve(&[&HASTY[..], &["--max-running", "2"]].concat());
    // Each waits for as long as the project has a file of its name. A test's own mount has none.
    let runs = [("slow", "slow"), ("other", "other"), ("newest", "Waiting until one of the 2 containers")];
    let [slow, other, newest] = runs.map(|(name, sign)| {
        project.write(format!("{name}.held"), "");
        let code = format!("a={name}; echo $a; while [ -e $a.held ]; do sleep 0.02; done");
        let exec = json!({ "language": "shell", "code": code, "permissions": { "project": "read" } });
        let job = job_in(&peer.call("smith_exec", exec));
        until_printed(&mut peer, &job, sign);
        job
    });
    for (name, job) in [("other", other), ("newest", newest), ("slow", slow)] {
        std::fs::remove_file(project.root.join(format!("{name}.held"))).unwrap();
        assert_eq!(result_of(&mut peer, &job)["content"][0]["text"], format!("{name}\n"));
    }
    let keep = json!({ "run": "last", "name": "latest", "description": "The last run" });
    let keeping = job_in(&peer.call("smith_create", keep));
    assert_eq!(result_of(&mut peer, &keeping)["structuredContent"]["status"], "created");
    assert_has(project.read(format!("{MCPSMITH}/tools/latest.yaml")), "a=newest");
}

#[test]
fn on_http_a_jobs_question_comes_with_smith_read() {
    let project = Project::new();
    project.configure("approve: { in_client: true }");
    let http = project.serve_http(&["--answer-within", "50ms"]);
    let mut greeting = hello("2025-11-25");
    greeting["capabilities"] = json!({ "elicitation": {} });
    let (_, reply) = http.post(&[], &request(0, "initialize", greeting).to_string());
    let session = reply.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap();
    let post = |message: Value| http.post(&[("mcp-session-id", session)], &message.to_string()).1;
    post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    let mut ids = 1..;
    let mut call = |name: &str, arguments: Value| {
        let reply = post(request(ids.next().unwrap(), "tools/call", json!({ "name": name, "arguments": arguments })));
        let events = reply.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok());
        events.collect::<Vec<Value>>()
    };
    let spec = node_spec("asks-on-http", "1", "permissions: { project: read }");
    let job = job_in(&call("smith_create", json!({ "spec": spec })).pop().unwrap()["result"]);

    let mut question = None;
    eventually("the question comes", || {
        question = call("smith_read", job.clone()).into_iter().find(|event| event["method"] == "elicitation/create");
        question.is_some()
    });
    eventually("the job says what it waits for", || {
        json!(call("smith_read", job.clone())).to_string().contains("(Waiting for the user)")
    });
    post(json!({ "jsonrpc": "2.0", "id": question.unwrap()["id"], "result": { "action": "accept" } }));
    eventually("it is approved", || {
        call("smith_read", job.clone())[0]["result"]["structuredContent"]["approved"] == true
    });
}
