//! Operations that are denied or ask first, on every way to them, and the ways to confirm one.

use std::{
    io::{Read, Write},
    process::Stdio,
};

use crate::support::*;

const QUESTION: &str = "Go ahead? [y/N]";

/// A project that has the shop's tool under `name`, granted in advance.
fn with_shop(name: &str) -> (Project, Shop) {
    let project = Project::new().with_token();
    let shop = Shop::start(&project);
    project.create(&shop.spec(name), &["--grant"], 0);
    (project, shop)
}

/// Says yes with the command that `refusal` names.
#[track_caller]
fn confirm(project: &Project, refusal: impl ToString) -> Value {
    let refusal = refusal.to_string();
    let id = &refusal.split("smith confirm ").nth(1).unwrap_or_else(|| panic!("{refusal}"))[..16];
    project.json(&["confirm", id, "--yes"], 0)["confirmed"].take()
}

fn restricted(project: &Project) -> Vec<String> {
    let all = project.json(&["approve", "--list"], 0)["restrictions"].take();
    let words = |one: &Value| ["name", "operation", "level"].map(|key| one[key].as_str().unwrap()).join(" ");
    all.as_array().unwrap().iter().map(words).collect()
}

#[test]
fn a_denial_holds_on_every_face_and_against_other_names_and_other_code() {
    let (project, mut shop) = with_shop("denied");
    project.configure(&format!(
        "approve: {{ mounts: [{{ source: . }}], network: ['{}', 'localhost:{}'] }}",
        shop.host, shop.port
    ));
    project.create(
        &shop.curious("denied-code", &format!("network: ['{}'], tools: [denied]", shop.host)),
        &["--grant"],
        0,
    );
    let mut gateway = project.serve(&[]);
    let mut direct = Peer::spawn(&mut project.command(&["run", "denied"]));
    let code = json!({ "code": sending("DELETE", "/ITEMS//1/") });
    assert_has(text(&gateway.call("denied-code", code.clone())), "200");
    assert_eq!(shop.take_requests(), ["DELETE /ITEMS//1/"]);

    let unknown = project.json(&["approve", "denied", "--deny", "delete-item"], 2)["error"].take();
    assert_has(&unknown["hint"], "delete_item");
    project.json(&["approve", "--all", "--deny", "writes"], 2);
    let said = project.smith(&["approve", "denied", "--deny", "delete_item"]).expect(0).stdout;
    assert_has(said, &format!("DELETE /items/* at {}", shop.host));
    project.create(&shop.spec("denied").replace("The shop", "Granted anew"), &["--grant"], 0);
    project.create(&shop.spec("denied-twin").replace("_item", "_thing"), &[], 0);

    let denial = "the user has denied denied/delete_item";
    let id = json!({ "id": "1" });
    assert_has(project.smith(&["call", "denied", "delete_item", "id=1"]).expect(2).stderr, denial);
    assert_has(gateway.refusal("delete_item", id.clone()), denial);
    assert!(!gateway.tool_names().contains(&"delete_item".into()));
    assert_has(direct.refusal("delete_item", id.clone()), denial);
    direct.write(r#"{"jsonrpc":"2.0","id":99,"method":"ping","method":"tools/call","params":{"name":"delete_item"}}"#);
    assert_has(direct.result(99), denial);
    let nested =
        json!({ "language": "node", "code": "export default (_, ctx) => ctx.call('denied/delete_item', { id: '1' })" });
    assert_has(gateway.call("smith_exec", nested), denial);
    assert_has(gateway.call("delete_thing", id.clone()), denial);
    assert_has(gateway.call("denied-code", code), denial);
    let url = format!("https://localhost:{}/items/1", shop.port);
    let by_script =
        project.exec(&["--network", &format!("localhost:{}", shop.port), "python3", "-c", SEND, "DELETE", &url]);
    assert_has(by_script.stdout, denial);
    let live = shop.spec("denied") + "- { tool: delete_item, input: { id: '1' }, live: true, expect_exit_code: 0 }";
    assert_has(project.create(&live, &["--grant"], 2), denial);
    gateway.call("get_item", id);
    assert_eq!(shop.take_requests(), ["GET /items/1"]);
}

#[test]
fn a_new_denial_stops_the_requests_of_a_call_that_is_running() {
    let (project, mut shop) = with_shop("runaway");
    let networks = [format!("'{}'", shop.host), format!("{{ host: '{}', allow: '* /**' }}", shop.host)];
    let names = ["runaway-unread", "runaway-ruled"];
    for (name, network) in names.iter().zip(networks) {
        project.create(&shop.curious(name, &format!("network: [{network}]")), &["--grant"], 0);
    }
    let mut gateway = project.serve(&[]);
    let pause = "await new Promise((done) => setTimeout(done, 50))";
    let calls = names.map(|name| {
        let code =
            format!("{{ while ((await {}).startsWith('200')) {pause} }}", sending("DELETE", &format!("/items/{name}")));
        gateway.begin(name, json!({ "code": code }))
    });
    let mut arrived = String::new();
    eventually("both loops run", || {
        arrived.extend(shop.take_requests());
        names.iter().all(|name| arrived.contains(name))
    });
    project.json(&["approve", "runaway", "--deny", "delete_item"], 0);
    assert_has(gateway.result(calls[0]), "the user has restricted it during this call");
    assert_has(gateway.result(calls[1]), "the user has denied runaway/delete_item");
}

#[test]
fn a_restriction_outlasts_its_tool_and_only_the_user_lifts_it() {
    let project = Project::new();
    project.create(&node_spec("lifted", "'done'", "docker: { transport: http }"), &[], 0);
    project.json(&["approve", "lifted", "--deny", "lifted"], 0);
    assert_eq!(project.json(&["show", "lifted"], 0)["run"], "smith run lifted");
    assert_has(project.smith(&["start", "lifted", "--grant"]).expect(2).stderr, "needs a running smith");
    project.json(&["revoke", "lifted"], 0);
    project.json(&["rename", "lifted", "lifted-anew"], 0);
    project.json(&["call", "lifted-anew"], 2);
    project.json(&["remove", "lifted-anew", "--purge"], 0);

    for option in ["--allow", "--ask"] {
        project.create(&node_spec("lifted-anew", "'done'", ""), &["--grant"], 0);
        project.json(&["approve", "lifted-anew", option, "lifted-anew"], 7);
    }
    project.at_terminal("approve lifted-anew --allow lifted-anew", "n\n").expect(7);
    assert_eq!(restricted(&project), ["lifted-anew lifted-anew deny"]);
    assert_has(project.at_terminal("approve lifted-anew --allow lifted-anew", "y\n").expect(0).stdout, "Lift that?");
    assert_eq!(project.call(&["lifted-anew"]), "done");
}

#[test]
fn a_yes_lets_that_one_call_through_once() {
    let (project, mut shop) = with_shop("asking");
    project.json(&["approve", "asking", "--ask", "writes"], 0);
    let mut gateway = project.serve(&[]);
    let refusal = gateway.refusal("delete_item", json!({ "id": "7" }));
    let command = refusal["confirm"].as_str().unwrap();
    assert_eq!(refusal["kind"], "needs_approval");
    assert_eq!(project.serve_http(&[]).get("/api/state")["unconfirmed"][0]["confirm"], command);
    let words: Vec<_> = command.split(' ').skip(1).collect();
    assert_has(run(&mut project.command(&words), "y\n").expect(7).stderr, "no terminal");
    let screen = project.at_terminal(&words.join(" "), "y\n").expect(0).stdout;
    ["asking/delete_item is about to be called", "\"id\": \"7\""].iter().for_each(|part| assert_has(&screen, part));

    // Other calls in the tool's container neither use the yes nor spoil it.
    let slow = gateway.begin("get_item", json!({ "id": "slow" }));
    confirm(&project, gateway.refusal("delete_item", json!({ "id": "8" })));
    let both = ["7", "8"].map(|id| gateway.begin("delete_item", json!({ "id": id })));
    both.into_iter().chain([slow]).for_each(|call| assert!(gateway.result(call)["isError"] != true));
    let again = gateway.refusal("delete_item", json!({ "id": "7" }));
    let mut arrived = shop.take_requests();
    arrived.sort();
    assert_eq!(arrived, ["DELETE /items/7", "DELETE /items/8", "GET /items/slow"]);

    confirm(&project, again);
    let mut direct = Peer::spawn(&mut project.command(&["run", "asking"]));
    direct.call("delete_item", json!({ "id": "7" }));
    direct.refusal("add_item", json!({ "id": "7" }));
    for (call, typed, code) in
        [("call", "n\n", 7), ("call", "y\n", 0), ("call --warm", "\n", 7), ("call --warm", "y\n", 0)]
    {
        assert_has(project.at_terminal(&format!("{call} asking add_item id=9"), typed).expect(code).stdout, QUESTION);
    }
    project.json(&["stop", "--warm"], 0);
    assert_eq!(shop.take_requests(), ["DELETE /items/7", "POST /items/9", "POST /items/9"]);
}

#[test]
fn other_code_is_asked_about_the_very_request() {
    let (project, mut shop) = with_shop("bound");
    project.json(&["approve", "bound", "--ask", "add_item"], 0);
    let permissions =
        format!("network: ['{}'], secrets: [{{ name: TOKEN, hosts: [api.test], query: key }}]", shop.host);
    project.create(&shop.curious("bound-code", &permissions), &["--grant"], 0);
    let post = |body: &str| {
        let code = format!(
            "code=(await fetch(`${{API}}/items/1?key=${{TOKEN}}`, {{ method: 'POST', body: '{body}' }})).text()"
        );
        project.call(&["bound-code", &code])
    };
    let confirmed = confirm(&project, post("one"));
    assert_eq!(confirmed["request"]["line"], format!("POST {}/items/1?key=$TOKEN", shop.url));
    assert_eq!(confirmed["request"]["body"], "one");
    assert_has(post("two"), "smith confirm");
    assert_has(post("one"), r#""body":"one""#);
    assert_has(post("one"), "smith confirm");
    assert_eq!(shop.take_requests().len(), 1);
}

/// Runs a shell `line` at a terminal. Each answer is typed once its question is there and `pause` has passed.
fn answering(project: &Project, line: &str, answers: &[&str], pause: std::time::Duration) -> String {
    let mut shell = Stray(project.terminal(line).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut keys = shell.0.stdin.take().unwrap();
    let mut screen = Vec::new();
    let mut answers = answers.iter();
    for byte in std::io::BufReader::new(shell.0.stdout.take().unwrap()).bytes() {
        screen.push(byte.unwrap());
        if screen.ends_with(QUESTION.as_bytes()) {
            std::thread::sleep(pause);
            writeln!(keys, "{}", answers.next().expect("there is one question too many")).unwrap();
        }
    }
    let screen = String::from_utf8_lossy(&screen).into_owned();
    assert_eq!(answers.next(), None, "{screen}");
    screen
}

#[test]
fn a_loop_is_confirmed_for_the_rest_of_its_call_and_its_timeout_waits() {
    let (project, mut shop) = with_shop("looped");
    project.configure(&format!("approve: {{ mounts: [{{ source: . }}], network: ['{}'] }}", shop.host));
    project.json(&["approve", "looped", "--ask", "delete_item"], 0);
    let code = "(await Promise.all(['1', '2', '3'].map((id) => ctx.call('looped/delete_item', { id })))).length";
    project.create(&node_spec("looping", code, "permissions: { tools: [looped] }"), &["--grant"], 0);
    let screen = answering(&project, &format!("{SMITH} call looping"), &["y", "a"], Default::default());
    assert_has(screen, "allows looped/delete_item for the rest of this call");
    assert_eq!(shop.take_requests().len(), 3);

    project.write("send.py", SEND);
    let urls = ["1", "2", "3", "4"].map(|id| format!("{}/items/{id}", shop.url)).join(" ");
    let by_script = format!("{SMITH} exec --network {} python3 send.py DELETE {urls}", shop.host);
    assert_has(answering(&project, &by_script, &["n", "a"], Default::default()), "the user has said no to DELETE");
    assert_eq!(shop.take_requests(), ["DELETE /items/2", "DELETE /items/3", "DELETE /items/4"]);

    let hasty = shop.curious("hasty", &format!("network: ['{}']", shop.host)) + "limits: { timeout: 4s }";
    project.create(&hasty, &[], 0);
    project.write("arguments", json!({ "code": sending("DELETE", "/items/5") }).to_string());
    let line = format!("{SMITH} call hasty --args \"$(cat arguments)\"");
    assert_has(answering(&project, &line, &["y"], std::time::Duration::from_secs(4)), "200 {");
}

#[test]
fn an_approval_that_is_asked_for_makes_destructive_operations_ask() {
    let (project, shop) = with_shop("guarded");
    assert_eq!(restricted(&project), [""; 0]);
    let approve_anew = |name: &str, description: &str, typed| {
        project.create(&shop.spec(name).replace("The shop", description), &[], 0);
        project.at_terminal(&format!("approve {name}"), typed).expect(0).stdout
    };
    project.json(&["approve", "guarded", "--allow", "writes"], 7);
    assert_has(approve_anew("guarded", "Second", "y\n"), "will ask before each call: delete_item.");
    approve_anew("unguarded", "First", "f\n");
    assert!(!approve_anew("unguarded", "Second", "y\n").contains("will ask"));
    assert_eq!(restricted(&project), ["guarded delete_item ask"]);
    project.json(&["call", "guarded", "delete_item", "id=1"], 7);
    project.json(&["approve", "guarded", "--allow", "writes", "--yes"], 0);
    project.call(&["guarded", "delete_item", "id=1"]);
}

#[test]
fn the_client_asks_in_both_eras() {
    for era in ["legacy", "auto"] {
        let project = Project::new().with_token();
        let mut shop = Shop::start(&project);
        project.configure("approve: { in_client: true }");
        let name = format!("in-{era}");
        project.create(&shop.spec(&name), &[], 0);
        let delete = |id| json!(["smith_call", { "name": name, "tool": "delete_item", "arguments": { "id": id } }]);
        let code = format!(
            "export default async (_, ctx) => {{ for (const id of '34') await ctx.call('{name}/delete_item', {{ id }}) }}"
        );
        let calls = json!([delete("1"), delete("2"), ["smith_exec", { "language": "node", "code": code }]]);
        let yes = json!({ "action": "accept", "content": {} });
        let rest = json!({ "action": "accept", "content": { "rest_of_call": true } });
        let report =
            converse(&project, [SMITH, "serve"], era, &calls, &json!([yes, yes, { "action": "decline" }, rest]));

        assert_has(&report["questions"][0], "will ask before each call: delete_item");
        assert_has(report["questions"][2].as_str().unwrap(), "\"id\": \"2\"");
        assert_has(&report["results"][1], "the user has said no");
        if era == "legacy" {
            assert_eq!(shop.take_requests(), ["DELETE /items/1", "DELETE /items/3", "DELETE /items/4"]);
        } else {
            // A call of the newer era cannot wait.
            assert_has(&report["results"][2], "smith confirm");
            assert_eq!(shop.take_requests(), ["DELETE /items/1"]);
        }
    }
}
