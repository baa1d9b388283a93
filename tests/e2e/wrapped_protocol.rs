//! A wrapped server works through `smith run` and the gateway as it does when it is called directly.

use std::process::Command;

use crate::support::*;

fn talkative(name: &str, extra: &str) -> Project {
    let project = Project::new();
    project.json(&["create", &project.server_spec(name, "talkative.mjs", "", extra), "--grant"], 0);
    project
}

fn ask(method: &str) -> Value {
    json!({ "name": "ask", "arguments": { "method": method } })
}

#[test]
fn instructions_progress_list_changes_roots_and_arguments_arrive_as_they_were_sent() {
    let project = talkative("talkative-passes", "permissions: { mounts: [{ source: ., target: /work }] }");
    for command in [&["run", "talkative-passes"][..], &["serve"]] {
        let (mut peer, introduction) = project.attentive_client(command);
        assert_has(&introduction["instructions"], "Call grow first.");
        assert_eq!(text(&peer.call("echo", json!({ "id": 1234567890123456789_u64 }))), r#"{"id":1234567890123456789}"#);
        assert_has(text(&peer.ask("tools/call", ask("roots/list"))), r#"{"roots":[{"uri":"file:///work""#);

        peer.ask("tools/call", json!({ "name": "work", "_meta": { "progressToken": "p" } }));
        let halfway = peer.wait_for(|message| message["params"]["message"] == "halfway");
        assert_eq!(
            (&halfway["params"]["progressToken"], halfway["params"]["total"].as_f64()),
            (&json!("p"), Some(2.0))
        );

        assert!(!peer.tool_names().contains(&"grown".into()));
        peer.call("grow", json!({}));
        assert!(!peer.tool_names().contains(&"grown".into()));
        assert_has(text(&peer.call("grown", json!({}))), "grown waits for approval");
        peer.unread.clear();
        project.json(&["approve", "talkative-passes", "--yes"], 0);
        assert!(peer.tool_names().contains(&"grown".into()));
        peer.hear("notifications/tools/list_changed");
        assert_eq!(text(&peer.call("grown", json!({}))), "here now");
        // The server starts anew without that tool, and this accepts its loss.
        drop(peer);
        project.call(&["talkative-passes", "echo"]);
        project.json(&["approve", "talkative-passes", "--yes"], 0);
    }
}

#[test]
fn a_server_judges_its_own_arguments_and_an_odd_tool_harms_no_other() {
    let project = Project::new();
    project.json(&["create", &project.server_spec("odd-tools", "odd.mjs", "", "")], 0);
    let as_sent = json!({ "site": "ftp://x", "memo": null, "count": "5", "more": [null] });
    let calls = json!([
        ["order", as_sent],
        ["order", { "filter_tag": "a" }],
        ["nested", {}],
        ["nonsense", { "a": 1 }],
        ["chatty", { "b": 2 }],
    ]);
    for command in [&["run", "odd-tools"][..], &["serve"]] {
        let report = project.strict_client(command, &calls);
        let received: Vec<_> = report["results"].as_array().unwrap().iter().map(text).collect();
        assert_eq!(received, [&as_sent.to_string(), r#"{"filter[tag]":"a"}"#, "{}", r#"{"a":1}"#, r#"{"b":2}"#]);
        let order = report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "order").unwrap();
        let names: Vec<_> = order["inputSchema"]["properties"].as_object().unwrap().keys().collect();
        assert_eq!(names, ["site", "memo", "code", "count", "filter_tag"]);
    }
    assert_eq!(project.call(&["odd-tools", "order", "code=12", "count=12"]), r#"{"code":"12","count":12}"#);
}

#[test]
fn a_question_is_marked_and_goes_only_to_a_client_that_offers_it() {
    let project = talkative("talkative-asks", "limits: { timeout: 3s }");
    for command in [&["run", "talkative-asks"][..], &["serve"]] {
        let (mut peer, _) = project.attentive_client(command);
        let eliciting = peer.send("tools/call", ask("elicitation/create"));
        let question = peer.hear("elicitation/create");
        let message = question["params"]["message"].as_str().unwrap();
        assert!(message.starts_with("The tool talkative-asks asks") && message.ends_with("Go on?"), "{message}");

        // While the user thinks, other calls go on, and the time does not count.
        let sampling = peer.send("tools/call", ask("sampling/createMessage"));
        let request = peer.hear("sampling/createMessage");
        assert_eq!(
            (&request["params"]["_meta"]["smith/tool"], &request["params"]["maxTokens"]),
            (&json!("talkative-asks"), &json!(5))
        );
        peer.reply(&request, json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "ho" } }));
        assert_has(text(&peer.result(sampling)), r#""text":"ho""#);
        std::thread::sleep(std::time::Duration::from_millis(3200));
        peer.reply(&question, json!({ "action": "accept", "content": { "depth": 1.5 } }));
        assert_eq!(text(&peer.result(eliciting)), r#"{"action":"accept","content":{"depth":1.5}}"#);

        let refused = peer.send("tools/call", ask("elicitation/create"));
        let id = peer.hear("elicitation/create")["id"].take();
        peer.write(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -1, "message": "Not now" } }));
        assert_has(text(&peer.result(refused)), "Not now");

        let cancelled = peer.send("tools/call", ask("elicitation/create"));
        let id = peer.hear("elicitation/create")["id"].take();
        peer.notify("notifications/cancelled", json!({ "requestId": cancelled }));
        assert_eq!(peer.hear("notifications/cancelled")["params"]["requestId"], id);

        // A question that is open when input ends does not hold up the exit.
        peer.send("tools/call", ask("elicitation/create"));
        peer.hear("elicitation/create");
        assert_eq!(peer.finish().0, 0);

        let mut plain = Peer::spawn(&mut project.command(command));
        assert_has(text(&plain.ask("tools/call", ask("elicitation/create"))), "does not offer elicitation");
    }
}

#[test]
fn a_client_of_the_stateless_era_gets_the_question_as_a_result() {
    let project = talkative("talkative-returns", "");
    project.configure("approve: { in_client: true }");
    for command in [&["run", "talkative-returns"][..], &["serve"]] {
        let (mut peer, mut call) = (Peer::spawn(&mut project.command(command)), modern(ask("elicitation/create")));
        call["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": { "form": {} } });
        let asked = peer.ask("tools/call", call.clone());
        assert_eq!(asked["resultType"], "input_required");
        assert_has(&asked["inputRequests"]["question"]["params"]["message"], "The tool talkative-returns asks");

        call["requestState"] = asked["requestState"].clone();
        call["inputResponses"] = json!({ "question": { "action": "decline" } });
        assert_eq!(text(&peer.ask("tools/call", call.clone())), r#"{"action":"decline"}"#);
        assert_has(text(&peer.ask("tools/call", call)), "no longer waits for this answer");
    }
}

#[test]
fn one_yes_lasts_through_a_servers_question_and_a_made_up_answer_is_none() {
    let project = talkative("talkative-confirmed", "");
    project.json(&["approve", "talkative-confirmed", "--ask", "ask"], 0);
    for command in [&["run", "talkative-confirmed"][..], &["serve"]] {
        let (mut peer, mut call) = (Peer::spawn(&mut project.command(command)), modern(ask("elicitation/create")));
        call["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": { "form": {} } });
        assert_has(peer.ask("tools/call", call.clone()), "smith confirm");
        let id = project.json(&["confirm"], 0)["waiting"][0]["id"].take();
        project.json(&["confirm", id.as_str().unwrap(), "--yes"], 0);

        call["requestState"] = peer.ask("tools/call", call.clone())["requestState"].take();
        call["inputResponses"] = json!({ "question": { "action": "decline" } });
        assert_eq!(text(&peer.ask("tools/call", call.clone())), r#"{"action":"decline"}"#);
        assert_eq!(peer.ask("tools/call", call)["isError"], true);
    }
}

#[test]
fn a_tools_question_cannot_pass_for_an_approval() {
    let (project, server) = (Project::new(), Local::reference(0));
    project.configure("approve: { in_client: true }");
    project.wrap_url("imitator", &server.url("/mcp"));
    let waiting = project.create(&node_spec("wants-network", "1", "permissions: { network: open }"), &[], 0);
    let imitation =
        project.json(&["show", "wants-network", "--diff"], 0)["diff"].as_str().unwrap().to_owned() + "\r\u{1b}[2J";

    let (mut peer, _) = project.attentive_client(&["serve"]);
    let call = peer.begin("test_elicitation", json!({ "message": imitation }));
    let question = peer.hear("elicitation/create");
    let (opening, quoted) = question["params"]["message"].as_str().unwrap().split_once("\n\n").unwrap();
    assert_has(opening, "The tool imitator asks this");
    assert!(quoted.lines().all(|line| line.starts_with("> ") && !line.contains(char::is_control)), "{quoted}");
    peer.reply(&question, json!({ "action": "accept", "content": { "scope": "any-tool" } }));
    peer.result(call);
    assert_eq!(project.json(&["call", "wants-network"], 7)["error"]["approve"], waiting["approve"]);
}

#[test]
fn each_client_of_one_gateway_gets_its_own_questions() {
    let project = talkative("talkative-shared", "");
    let http = project.serve_http(&[]);
    std::thread::scope(|scope| {
        for (era, word) in [("legacy", "first"), ("legacy", "second"), ("auto", "third")] {
            let calls = json!(vec![json!(["ask", { "method": "elicitation/create" }]); 10]).to_string();
            let answers = json!(vec![json!({ "action": "accept", "content": { "word": word } }); 10]).to_string();
            let mut client = Command::new("node");
            client.args([&repo("tests/clients/converse.mjs"), era, &calls, &http.url, &http.token, &answers]);
            scope.spawn(move || {
                let report = run(&mut client, "").expect(0).json();
                report["results"].as_array().unwrap().iter().for_each(|result| assert_has(text(result), word));
            });
        }
    });
}

#[test]
fn prompts_resources_completion_logs_and_updates_pass_through() {
    let (project, server) = (Project::new(), Local::reference(0));
    project.wrap_url("reference", &server.url("/mcp"));
    for command in [&["run", "reference"][..], &["serve"]] {
        let (mut peer, _) = project.attentive_client(command);
        assert_eq!(peer.listed("resources/list", "resources", "uri")[0], "test://static-text");
        assert_eq!(
            peer.listed("resources/templates/list", "resourceTemplates", "uriTemplate"),
            ["test://template/{id}/data"]
        );
        let read = peer.ask("resources/read", json!({ "uri": "test://template/5/data" }));
        assert_eq!(read["contents"][0]["text"], "The text of test://template/5/data");
        assert_has(&peer.error("resources/read", json!({ "uri": "test://absent" }))["message"], "no such resource");

        let prompt = json!({ "name": "test_prompt_with_arguments", "arguments": { "arg1": "this", "arg2": "that" } });
        assert_eq!(peer.ask("prompts/get", prompt)["messages"][0]["content"]["text"], "this and that");
        let partial = json!({ "ref": { "type": "ref/prompt", "name": "test_simple_prompt" }, "argument": { "name": "a", "value": "" } });
        assert_eq!(peer.ask("completion/complete", partial)["completion"]["values"][0], "test_simple_prompt");
        assert_eq!(
            peer.call("test_simple_text", json!({}))["content"][0]["annotations"]["priority"].to_string(),
            "0.7"
        );

        peer.call("test_tool_with_logging", json!({}));
        assert_eq!(peer.hear("notifications/message")["params"]["data"], "started");

        let watched = json!({ "uri": "test://watched-resource" });
        peer.ask("resources/subscribe", watched.clone());
        assert_eq!(text(&peer.call("touch", json!({}))), "1 subscribed");
        assert_eq!(peer.hear("notifications/resources/updated")["params"], watched);
        peer.hear("notifications/prompts/list_changed");
        assert!(peer.listed("prompts/list", "prompts", "name").contains(&"late".into()));
        peer.ask("resources/unsubscribe", watched);
        assert_eq!(text(&peer.call("touch", json!({}))), "0 subscribed");
    }
    assert_has(project.smith(&["logs"]).expect(0).stdout, "called reference/resources/read");
}

#[test]
fn clashes_are_qualified_the_policy_covers_everything_and_listing_needs_no_engine() {
    let (mut project, server) = (Project::new(), Local::reference(0));
    for name in ["left", "right"] {
        project.wrap_url(name, &server.url("/mcp"));
    }
    let mut both = project.serve(&[]);
    assert_eq!(both.listed("resources/list", "resources", "uri")[3], "smith:right/test://static-text");
    assert_has(&both.error("resources/read", json!({ "uri": "test://static-text" }))["message"], "smith:NAME/URI");
    let link = both.call("left__link", json!({}))["content"][0]["uri"].take();
    assert_eq!(link, "smith:left/test://template/7/data");
    let read = both.ask("resources/read", json!({ "uri": link }))["contents"][0].take();
    assert_eq!((&read["uri"], &read["text"]), (&link, &json!("The text of test://template/7/data")));
    assert_eq!(both.ask("prompts/get", json!({ "name": "right__test_simple_prompt" }))["messages"][0]["role"], "user");

    let mut narrowed =
        project.serve(&["--read-only", "--deny", "right,*/test_prompt_*,left/test://static-b*,numbered"]);
    assert_eq!(narrowed.listed("prompts/list", "prompts", "name"), ["test_simple_prompt"]);
    assert_eq!(
        narrowed.listed("resources/list", "resources", "uri"),
        ["test://static-text", "test://watched-resource"]
    );
    assert!(narrowed.listed("resources/templates/list", "resourceTemplates", "name").is_empty());
    narrowed.ask("resources/read", json!({ "uri": "test://static-text" }));
    for uri in [
        "test://static-binary",
        "smith:left/test://static-binary",
        "smith:right/test://static-text",
        "test://template/1/data",
    ] {
        narrowed.error("resources/read", json!({ "uri": uri }));
        narrowed.error("resources/subscribe", json!({ "uri": uri }));
    }
    narrowed.error("prompts/get", json!({ "name": "test_prompt_with_image" }));

    project.env.push(("DOCKER_HOST".into(), "unix:///nowhere".into()));
    let mut without_engine = project.serve(&["--allow", "left"]);
    assert_eq!(without_engine.listed("prompts/list", "prompts", "name").len(), 4);
    assert_eq!(without_engine.listed("resources/list", "resources", "name").len(), 3);
}

#[test]
fn progress_keeps_a_call_alive_past_its_timeout() {
    let (project, server) = (Project::new(), Local::reference(0));
    let handler = format!("handler: {{ server: {{ url: '{}' }} }}", server.url("/mcp"));
    project.create(
        &format!("name: patient\ndescription: Waits\n{handler}\nlimits: {{ timeout: 3s }}"),
        &["--grant"],
        0,
    );
    let mut peer = project.serve(&[]);
    let calls = [1200, 60_000].map(|ms| peer.begin("test_tool_with_progress", json!({ "ms": ms })));
    assert_eq!(text(&peer.result(calls[0])), "done");
    assert_has(text(&peer.result(calls[1])), "timed out after 3s");
}

#[test]
fn an_answer_does_not_wait_behind_a_call_that_waits_for_it() {
    let project = talkative("talkative-serial", "");
    let (mut peer, _) = project.attentive_client(&["serve"]);
    let calls = [(); 2].map(|()| peer.begin("askInTurn", json!({ "method": "elicitation/create" })));
    for _ in calls {
        let question = peer.hear("elicitation/create");
        peer.reply(&question, json!({ "action": "decline" }));
    }
    assert_eq!(calls.map(|id| text(&peer.result(id))), [r#"{"action":"decline"}"#; 2]);
}
