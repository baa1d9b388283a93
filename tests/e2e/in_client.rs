//! Approving through the MCP client, and what smith tells the model.

use crate::support::*;

const READS: &str = "permissions: { mounts: [{ source: ., target: /work }] }";
const OPT_IN: &str = "approve: { in_client: true }";

#[test]
fn the_question_goes_through_the_client_in_both_eras() {
    for (transport, era) in [("stdio", "legacy"), ("stdio", "auto"), ("http", "legacy"), ("http", "auto")] {
        let (project, name) = (Project::new(), format!("elicited-{transport}-{era}"));
        project.configure(OPT_IN);
        let http = (transport == "http").then(|| project.serve_http(&[]));
        let target = http.as_ref().map_or([SMITH, "serve"], |http| [&http.url, &http.token]);
        let create = |answer| json!(["smith_create", { "spec": node_spec(&name, answer, READS) }]);
        let call = json!(["smith_call", { "name": name }]);
        let calls = json!([create("'one'"), call, call, create("'two'"), create("'three'"), call]);
        let answers = json!([
            { "action": "decline" },
            { "action": "cancel" },
            { "action": "accept", "content": {} },
            { "action": "accept", "content": { "scope": "any-revision" } },
        ]);
        let report = converse(&project, target, era, &calls, &answers);

        let [declined, refused, first, second, third, last] = &report["results"].as_array().unwrap()[..] else {
            panic!("{report}")
        };
        assert_has(&declined["structuredContent"]["approve"], &format!("smith approve {name}@"));
        assert_has(text(refused), "needs_approval");
        assert_eq!([first, last].map(text), ["one", "three"]);
        for created in [second, third].map(|result| &result["structuredContent"]) {
            assert_eq!((&created["approved"], &created["status"]), (&json!(true), &json!("created")));
        }
        let questions = report["questions"].as_array().unwrap();
        assert_eq!(questions.len(), 4);
        assert_has(&questions[0], "|     import fs from");
        assert_has(&questions[3], "+    export default async (args, ctx) => args.value === 'ping' ? 'pong' : ('two');");
    }
}

#[test]
fn a_run_is_asked_about_with_its_code() {
    let project = Project::new();
    project.configure(OPT_IN);
    project.write("note", "read");
    let exec = json!({ "language": "shell", "code": "cat note", "permissions": { "mounts": [{ "source": "." }] } });
    let answers = json!([{ "action": "decline" }, { "action": "accept", "content": {} }]);
    let report =
        converse(&project, [SMITH, "serve"], "auto", &json!([["smith_exec", exec], ["smith_exec", exec]]), &answers);
    assert_has(text(&report["results"][0]), "needs_approval");
    assert_eq!(report["results"][1]["content"][0]["text"], "read");
    assert_has(&report["questions"][1], "| cat note");
}

#[test]
fn nobody_is_asked_unless_the_user_has_opted_in_and_the_client_can_ask() {
    let project = Project::new();
    let create = json!({ "spec": node_spec("unasked", "1", READS) });
    project.write(".aiwg/smiths/mcp-definition.yaml", OPT_IN);
    let report = converse(
        &project,
        [SMITH, "serve"],
        "auto",
        &json!([["smith_create", create]]),
        &json!([{ "action": "accept" }]),
    );
    assert_eq!(
        (&report["questions"], &report["results"][0]["structuredContent"]["approved"]),
        (&json!([]), &json!(false))
    );

    project.configure(OPT_IN);
    assert_eq!(project.serve(&[]).call("smith_create", create)["structuredContent"]["approved"], false);
}

#[test]
fn an_answer_counts_once_and_only_for_the_question_that_was_put() {
    let project = Project::new();
    project.configure(OPT_IN);
    project.create(&node_spec("answered", "'seen'", READS), &[], 0);
    let mut peer = Peer::spawn(&mut project.command(&["serve"]));
    let mut call = |state: &Value| {
        let mut params = modern(json!({ "name": "smith_call", "arguments": { "name": "answered" } }));
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
        params["inputResponses"] = json!({ "approval": { "action": "accept", "content": {} } });
        params["requestState"] = state.clone();
        peer.ask("tools/call", params)
    };
    let question = call(&json!("made up"));
    assert_eq!(question["resultType"], "input_required");
    project.create(&node_spec("answered", "'swapped'", READS), &[], 0);
    assert_has(text(&call(&question["requestState"])), "it was replaced");
    assert_eq!(call(&question["requestState"])["resultType"], "input_required");
    assert_eq!(project.json(&["approve", "--list"], 0)["grants"], json!([]));

    // A client of the older era that leaves without answering gets the usual refusal.
    let mut greeting = hello("2025-06-18");
    greeting["capabilities"] = json!({ "elicitation": {} });
    let mut peer = Peer::spawn(&mut project.command(&["serve"]));
    peer.ask("initialize", greeting);
    peer.begin("answered", json!({}));
    peer.wait_for(|message| message["method"] == "elicitation/create");
    assert_has(json!(peer.finish().1), "needs_approval");
}

#[test]
fn a_result_says_that_a_revision_waits_in_both_of_its_forms() {
    let project = Project::new();
    project.create(&node_spec("noticed", "{ answer: 1 }", ""), &[], 0);
    let mut peer = project.serve(&[]);
    assert_eq!(peer.call("noticed", json!({}))["structuredContent"], json!({ "answer": 1 }));
    let command = project.create(&node_spec("noticed", "{ answer: 2 }", READS), &[], 0)["approve"].take();

    for result in [peer.call("smith_call", json!({ "name": "noticed" })), peer.call("noticed", json!({}))] {
        assert_eq!(result["structuredContent"]["answer"], 1);
        for form in [&result["structuredContent"]["smith_notices"], &result["content"]] {
            assert_has(form, command.as_str().unwrap());
        }
    }
}

#[test]
fn lost_state_is_told_in_the_structured_result_too() {
    let project = Project::new();
    let body = "{ host: process.env.HOSTNAME, pid: process.pid }";
    project.create(&node_spec("forgetful", body, "stateful: true"), &[], 0);
    let mut peer = project.serve(&[]);
    let mut call = || peer.call("forgetful", json!({}))["structuredContent"].take();
    docker(&["rm", "-f", call()["host"].as_str().unwrap()]);
    let restarted = call();
    assert_has(&restarted, "state from earlier calls is lost");

    // Now only the worker ends. Its folder in /proc goes when the supervisor has noticed that.
    let end_worker = format!("kill -KILL {0}; while [ -e /proc/{0} ]; do sleep 0.01; done", restarted["pid"]);
    docker(&["exec", restarted["host"].as_str().unwrap(), "sh", "-c", &end_worker]);
    assert_has(call(), "state from earlier calls is lost");
}

#[test]
fn a_new_secret_restarts_only_the_tools_that_use_it() {
    let project = Project::new();
    let set = |name, value| run(&mut project.command(&["secret", "set", name]), value).expect(0);
    set("OWN", "first");
    let body = "`${process.env.HOSTNAME} ${process.env.OWN}`";
    project.create(&node_spec("undisturbed", body, "permissions: { secrets: [OWN] }"), &["--grant"], 0);
    let mut peer = project.serve(&[]);
    let before = text(&peer.call("undisturbed", json!({})));
    set("OTHER", "any");
    assert_eq!(text(&peer.call("undisturbed", json!({}))), before);
    set("OWN", "second");
    assert_has(text(&peer.call("undisturbed", json!({}))), " second");
}
