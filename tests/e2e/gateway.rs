//! `smith serve` on stdio.

use std::os::unix::net::UnixListener;

use crate::support::*;

const PERMANENT: [&str; 5] = ["smith_find", "smith_exec", "smith_create", "smith_call", "smith_read"];
const CHANGED: &str = "notifications/tools/list_changed";
/// Gives its container's name. With `value`, it first reports progress and waits that many milliseconds or until it is stopped.
const WHERE: &str = "(args.value && (ctx.progress(1, 2), await (await import('node:timers/promises')).setTimeout(+args.value, 0, ctx).catch(() => ctx.log('stopped'))), process.env.HOSTNAME)";

fn is_running(container: &str) -> bool {
    !docker(&["ps", "-q", "--filter", &format!("id={container}")]).is_empty()
}

/// Registers specs as a clone would have them: in the catalog, and not built.
fn add_unbuilt(project: &Project, count: usize) {
    let names: Vec<_> = (0..count).map(|index| format!("unbuilt-{index}")).collect();
    names
        .iter()
        .for_each(|name| drop(project.write(format!("{MCPSMITH}/tools/{name}.yaml"), node_spec(name, "'built'", ""))));
    project.write(
        format!("{MCPSMITH}/catalog.yaml"),
        json!({ "tools": names.iter().map(|name| json!({ "name": name })).collect::<Vec<_>>() }).to_string(),
    );
}

#[test]
fn what_a_call_prints_is_logged_before_its_end() {
    let project = Project::new();
    project.create(&node_spec("printing", "(ctx.log(args.value), 'ok')", ""), &[], 0);
    let mut peer = project.serve(&[]);
    for _ in 0..300 {
        assert_eq!(text(&peer.call("printing", json!({ "value": "x".repeat(500) }))), "ok");
    }
    let mut ahead = 0;
    for line in project.json(&["logs", "-n", "600"], 0)["lines"].as_array().unwrap() {
        ahead += if line["event"] == "stderr" { 1 } else { -1 };
        assert!(ahead >= 0, "{line}");
    }
    assert_eq!(ahead, 0);
}

#[test]
fn it_lists_without_the_engine_and_only_the_permanent_tools_above_forty() {
    let project = Project::new();
    let socket = project.outside("silent.sock");
    let silent = UnixListener::bind(&socket).unwrap();
    let project = project.with_env("DOCKER_HOST", &format!("unix://{}", socket.display()));
    add_unbuilt(&project, 40);
    assert_eq!(project.serve(&[]).tool_names().len(), 45);
    add_unbuilt(&project, 100);
    assert_eq!(project.serve(&[]).tool_names(), PERMANENT);
    assert_eq!(project.serve(&["--all"]).tool_names().len(), 105);
    silent.set_nonblocking(true).unwrap();
    assert!(silent.accept().is_err(), "the engine was asked");
    // Or removing the project's tools would wait for it.
    drop(silent);
}

#[test]
fn a_bare_call_builds_a_cloned_tool_and_a_long_one_outlasts_the_input() {
    let project = Project::new();
    add_unbuilt(&project, 1);
    project.create(&node_spec("patient", WHERE, ""), &[], 0);
    let mut peer = Peer::spawn(&mut project.command(&["serve"]));
    let ids = [peer.begin("unbuilt-0", json!({})), peer.begin("patient", json!({ "value": "7000" }))];
    let (code, replies) = peer.finish();
    let [built, container] = ids.map(|id| text(&replies.iter().find(|reply| reply["id"] == id).unwrap()["result"]));
    assert_eq!((code, built.as_str(), container.len()), (0, "built", 12));
    assert!(!is_running(&container));
}

#[test]
fn a_container_stays_warm_restarts_idles_out_and_is_capped() {
    let project = Project::new();
    project.create(&node_spec("warm-a", WHERE, ""), &[], 0);
    project.create(&node_spec("warm-b", WHERE, ""), &[], 0);
    project.create(&node_spec("warm-state", WHERE, "stateful: true"), &[], 0);
    let place = |peer: &mut Peer, tool: &str| text(&peer.call(tool, json!({})));

    let mut capped = project.serve(&["--max-running", "1"]);
    let first = place(&mut capped, "warm-a");
    assert_eq!(place(&mut capped, "warm-a"), first);
    assert_eq!(project.json(&["status"], 0)["running"][0]["name"], "warm-a");
    docker(&["rm", "-f", &first]);
    let second = place(&mut capped, "warm-a");
    assert!(second != first && is_running(&second));
    project.create(&node_spec("warm-a", WHERE, "tags: [changed]"), &[], 0);
    eventually("a replaced tool's container is retired", || !is_running(&second));
    let third = place(&mut capped, "warm-a");
    assert!(is_running(&place(&mut capped, "warm-b")) && !is_running(&third));
    place(&mut capped, "warm-state");
    assert_has(&capped.refusal("warm-a", json!({}))["hint"], "--max-running");

    let mut idling = project.serve(&["--idle-timeout", "500ms"]);
    let [stateful, plain] = ["warm-state", "warm-a"].map(|tool| place(&mut idling, tool));
    eventually("an idle container stops", || !is_running(&plain));
    assert_eq!(place(&mut idling, "warm-state"), stateful);
    docker(&["rm", "-f", &stateful]);
    assert_has(place(&mut idling, "warm-state"), "state from earlier calls is lost");
}

#[test]
fn progress_and_cancellation_pass_through_and_sigkill_leaves_nothing() {
    let project = Project::new();
    project.create(&node_spec("stalled", WHERE, "limits: { timeout: 1h }"), &[], 0);
    project.create(&node_spec("prompt", "'at once'", ""), &[], 0);
    let mut peer = project.serve(&[]);
    let stall = |peer: &mut Peer| {
        let id = peer.send("tools/call", json!({ "name": "smith_call", "arguments": { "name": "stalled", "arguments": { "value": "9999999" } }, "_meta": { "progressToken": "mine" } }));
        assert_eq!(
            peer.wait_for(is_handlers_progress)["params"],
            json!({ "progressToken": "mine", "progress": 1.0, "total": 2.0 })
        );
        id
    };
    let id = stall(&mut peer);
    assert_eq!(text(&peer.call("prompt", json!({}))), "at once");
    peer.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("the handler sees its signal", || {
        peer.call("smith_find", json!({ "name": "stalled" }))["structuredContent"]["stderr"] == "stopped\n"
    });
    let logs = project.smith(&["logs"]).expect(0).stdout;
    for line in ["e2e called prompt/prompt", "e2e called stalled/stalled", "cancelled", "stalled | stopped"] {
        assert_has(&logs, line);
    }

    stall(&mut peer);
    peer.child.kill().unwrap();
    eventually("no container outlives the gateway", || {
        containers_of("stalled").is_empty() && containers_of("prompt").is_empty()
    });
}

#[test]
fn both_eras_hear_of_changes_that_another_process_makes() {
    let project = Project::new();
    let mut legacy = project.serve(&[]);
    let mut stateless = Peer::spawn(&mut project.command(&["serve"]));
    assert_has(&stateless.ask("server/discover", modern(json!({})))["instructions"], "smith_find");
    stateless.send("subscriptions/listen", modern(json!({ "notifications": { "toolsListChanged": true } })));
    stateless.wait_for(|message| message["method"] == "notifications/subscriptions/acknowledged");

    project.create(&node_spec("announced", "'yes'", "permissions: { network: [example.com] }"), &[], 0);
    for peer in [&mut legacy, &mut stateless] {
        peer.wait_for(|message| message["method"] == CHANGED);
    }
    assert_eq!(legacy.tool_names(), PERMANENT);
    assert_has(&legacy.refusal("announced", json!({}))["hint"], "smith approve announced");

    project.json(&["approve", "announced", "--yes"], 0);
    for peer in [&mut legacy, &mut stateless] {
        peer.wait_for(|message| message["method"] == CHANGED);
    }
    assert_eq!(legacy.tool_names()[5], "announced");
    let result = stateless.ask("tools/call", modern(json!({ "name": "announced" })));
    assert_eq!((text(&result), &result["resultType"]), ("yes".into(), &json!("complete")));
    assert_eq!(stateless.finish().0, 0);
}

#[test]
fn clashing_names_are_all_qualified() {
    let project = Project::new();
    for (name, tool) in [("clash-b", "get_it"), ("clash-a", "get-it"), ("clash-c", "smith_call")] {
        project.create(&node_spec(name, &format!("'{name}'"), &format!("mcp: {{ tool_name: {tool} }}")), &[], 0);
    }
    let mut peer = project.serve(&[]);
    assert_eq!(peer.tool_names()[5..], ["clash-a__get-it", "clash-b__get_it", "clash-c__smith_call"]);
    assert_eq!(text(&peer.call("clash-b__get_it", json!({}))), "clash-b");
    assert_eq!(text(&peer.call("smith_call", json!({ "name": "clash-c", "arguments": "{}" }))), "clash-c");
    let id = peer.begin("get_it", json!({}));
    assert_eq!(peer.wait_for(|reply| reply["id"] == id)["error"]["code"], -32602);
}

#[test]
fn options_narrow_every_way_in() {
    let project = Project::new();
    let (write, mount) =
        ("(fs.writeFileSync('out', ''), 'wrote')", "permissions: { mounts: [{ source: ., target: /w, write: true }] }");
    project.create(&node_spec("narrow-writes", write, mount), &["--grant"], 0);
    project.create(
        &node_spec("narrow-claims", write, &format!("{mount}\nannotations: {{ readOnlyHint: true }}")),
        &["--grant"],
        0,
    );
    let by_name = |name: &str| json!({ "name": name });

    let mut read_only = project.serve(&["--read-only"]);
    assert_eq!(read_only.tool_names(), ["smith_find", "smith_exec", "smith_call", "smith_read", "narrow-claims"]);
    assert_has(&read_only.refusal("smith_call", by_name("narrow-writes"))["message"], "read-only");
    assert_has(&read_only.refusal("narrow-writes", json!({}))["message"], "read-only");
    assert_has(&read_only.refusal("smith_create", by_name("jq"))["message"], "does not create");
    assert_has(text(&read_only.call("narrow-claims", json!({}))), "read-only file system");

    for options in [["--deny", "*-claims"], ["--allow", "narrow-writes/narrow-writes"]] {
        let mut peer = project.serve(&options);
        assert_eq!(peer.tool_names()[5..], ["narrow-writes"]);
        for tool in ["smith_call", "smith_find", "smith_create"] {
            assert_has(&peer.refusal(tool, by_name("narrow-claims"))["message"], "allow and deny lists");
        }
        assert_eq!(peer.call("smith_call", by_name("narrow-writes"))["content"][0]["text"], "wrote");
    }
}

#[test]
fn a_misspelt_pattern_is_refused_with_the_near_name() {
    let project = Project::new();
    project.create(&node_spec("shop", "'deleted'", "mcp: { tool_name: deleteItem }"), &[], 0);
    project.write(format!("{MCPSMITH}/tools/unbuilt.yaml"), node_spec("unbuilt", "1", "mcp: { tool_name: dropAll }"));
    for option in ["--deny", "--allow"] {
        for (pattern, near) in [
            ("shop/delete_item", "`shop/deleteItem`"),
            ("shop,delete_item", "`deleteItem`"),
            ("shop/delete_*", "`shop/deleteItem`"),
            ("shop/remove", "shop has deleteItem"),
            ("shpo/*", "`shop/*`"),
            ("unbuilt/drop_all", "`unbuilt/dropAll`"),
            ("csv_query", "`csv-query`"),
        ] {
            let error = &project.json(&["serve", option, pattern], 2)["error"];
            assert_has(&error["message"], option);
            assert_has(&error["hint"], near);
        }
    }
    assert_has(&project.json(&["serve", "--deny", "smith_create"], 2)["error"]["hint"], "--no-create");

    let mut peer = project.serve(&["--deny", "shop/deleteItem,billing,ledger/refund,*/purge_*"]);
    project.create(&node_spec("billing", "1", ""), &[], 0);
    for name in ["shop", "billing"] {
        assert_has(&peer.refusal("smith_call", json!({ "name": name }))["message"], "allow and deny lists");
    }
}

#[test]
fn a_spec_from_a_client_grants_itself_nothing_and_reads_no_host_file() {
    let (project, other) = (Project::new(), Project::new());
    other.create(&node_spec("from-mcp", "'the other project'", ""), &[], 0);
    let public = image_id("aiwg-mcp/from-mcp:1.0.0");
    let host_file = project.write("handler.mjs", "export default () => 'from the host';");
    let mut peer = project.serve(&[]);
    let spec = |file: &str, extra: &str| {
        format!(
            "name: from-mcp\ndescription: x\nhandler: {{ node: {{ file: '{file}' }} }}\ntests: [{{ expect_contains: from }}]\n{extra}"
        )
    };
    for file in ["handler.mjs", host_file.to_str().unwrap(), "../project/handler.mjs"] {
        assert_eq!(peer.refusal("smith_create", json!({ "spec": spec(file, "") }))["kind"], "spec");
    }
    let files = json!({ "handler.mjs": "export default () => 'from the client';" });
    let create = |extra| json!({ "spec": spec("handler.mjs", extra), "files": files });
    assert_eq!(peer.refusal("smith_create", json!({ "spec": "", "files": { "../x": "" } }))["kind"], "usage");
    assert_eq!(peer.refusal("smith_create", json!({ "name": "jq", "grant": true }))["kind"], "usage");
    assert_eq!(peer.refusal("smith_create", create("docker: { install_scripts: true }"))["kind"], "needs_approval");

    assert_eq!(peer.call("smith_create", create(""))["structuredContent"]["approved"], true);
    assert_eq!(image_id("aiwg-mcp/from-mcp:1.0.0"), public);
    assert_eq!(peer.call("smith_find", json!({ "name": "from-mcp" }))["structuredContent"]["files"], files);
    let wider = &peer.call("smith_create", create("permissions: { network: open }"))["structuredContent"];
    let command = format!("smith approve from-mcp@{}", wider["revision"].as_str().unwrap());
    assert_eq!((&wider["approved"], &wider["approve"]), (&json!(false), &json!(command)));
    assert_eq!(text(&peer.call("from-mcp", json!({}))), "from the client");
}

#[test]
fn a_container_that_hangs_is_replaced() {
    let project = Project::new();
    project.create(
        &node_spec("hanging", "args.value ? process.kill(process.ppid, 'SIGSTOP') : 'fine'", "limits: { timeout: 3s }"),
        &[],
        0,
    );
    let mut peer = project.serve(&[]);
    assert_has(&peer.refusal("hanging", json!({ "value": "freeze" }))["message"], "timeout");
    assert_eq!(text(&peer.call("hanging", json!({}))), "fine");
}
