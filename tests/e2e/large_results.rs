//! No large result is lost, none floods a model, and a long call is never silent.

use std::process::Command;

use crate::support::*;

/// Each tool gives lines that count up to `n`, which `seq` gives too.
const COUNTERS: &str = r#"
name: NAME
description: x
permissions: { secrets: [{ name: TOKEN, optional: true }] }
tools:
  - name: command
    description: x
    inputs: &inputs [{ name: n, type: integer, default: 1 }]
    handler: { command: { argv: [seq, "{{n}}"] } }
  - name: failing
    description: x
    inputs: *inputs
    handler: { command: { argv: [sh, -c, 'echo warning >&2; seq "$1"; echo "$TOKEN"; test "$1" = 1', sh, "{{n}}"] } }
  - { name: text, description: x, inputs: *inputs }
  - { name: rows, description: x, inputs: *inputs, outputs: [{ name: rows, type: array, required: true }] }
  - { name: image, description: x, inputs: *inputs }
tests: [{ tool: command, expect: 1 }, { tool: failing, expect: 1 }, { tool: text, expect: 1 }, { tool: rows, expect: { rows: [1] } }, { tool: image, expect_contains: caption }]
"#;
const IN_NODE: &str = r#"handler:
  node: |
    export const rows = ({ n }) => Array.from({ length: n }, (_, index) => index + 1);
    export const text = (args) => rows(args).join("\n") + "\n";
    export const image = (args, ctx) => ["caption", ctx.image(Buffer.from(text(args)))];
"#;
const IN_PYTHON: &str = r#"handler:
  python: |
    def rows(args): return list(range(1, args["n"] + 1))
    def text(args): return "".join(f"{row}\n" for row in rows(args))
    def image(args, ctx): return ["caption", ctx.image(text(args).encode())]
"#;

fn counters(name: &str, handler: &str) -> Project {
    let project = Project::new().with_env("TOKEN", "the-secret-token");
    project.create(&(COUNTERS.replace("NAME", name) + handler), &["--grant"], 0);
    project
}

/// The ID in an answer's text, as a model finds it.
fn id_in(answer: &Value) -> String {
    text(answer)
        .split_once(r#"smith_read {"id":""#)
        .unwrap_or_else(|| panic!("{answer:.300}"))
        .1
        .split('"')
        .next()
        .unwrap()
        .into()
}

#[test]
fn call_saves_all_of_a_result_from_every_kind_of_handler() {
    let (lines, limits) = (seq(1_600_000), "limits: { timeout: 5m }");
    for (name, handler) in [("saved-node", IN_NODE), ("saved-python", IN_PYTHON)] {
        let project = counters(name, &format!("{handler}{limits}"));
        let saved = |tool: &str, code| {
            let ran = project.smith(&["call", name, tool, "n=1600000", "--output", "saved"]).expect(code);
            (project.read("saved"), ran.stdout)
        };
        assert!(saved("text", 0) == (lines.clone(), String::new()));
        assert!(saved("image", 0) == (lines.clone(), "caption\n".into()));
        assert!(saved("rows", 0).0 == format!("{{\"rows\":[{}]}}", lines.trim_end().replace('\n', ",")));
        if handler == IN_NODE {
            assert!(saved("command", 0).0 == lines);
            assert!(
                saved("failing", 1) == (format!("{lines}[redacted]\n"), "`sh` exited with status 1:\nwarning\n".into())
            );
        }
    }
}

#[test]
fn call_prints_all_of_a_result_with_no_option() {
    let project = counters("printed", IN_NODE);
    let lines = seq(300_000);
    for flags in [&[][..], &["--warm"]] {
        for tool in ["command", "text"] {
            assert!(project.smith(&[&["call", "printed", tool, "n=300000"], flags].concat()).expect(0).stdout == lines);
        }
    }
    let screen = project.at_terminal("call printed command n=300000", "").expect(0).stdout;
    assert!(screen.replace("\r\n", "\n").contains(&lines));
    assert!(project.call(&["printed", "command", "n=300000"]) == lines);
    let rows = project.json(&["call", "printed", "rows", "n=300000"], 0)["structuredContent"]["rows"].take();
    assert!(rows == json!(Vec::from_iter(1..=300_000)));
    let failed = project.smith(&["call", "printed", "failing", "n=300000"]).expect(1).stdout;
    assert!(failed == format!("{lines}[redacted]\n`sh` exited with status 1:\nwarning\n"));
}

#[test]
fn a_download_over_the_limit_is_saved_as_its_bytes_or_as_utf_8() {
    let (project, server) = (Project::new(), Local::start("large.cjs", &[]));
    let spec = format!(
        "name: saved-http\ndescription: x\ninputs: [{{ name: type, default: a }}]\nenv: {{ API: 'http://localhost:{}' }}
handler: {{ http: {{ url: '{{{{env.API}}}}/', query: {{ type: '{{{{type}}}}' }} }} }}\npermissions: {{ network: ['{{{{env.API}}}}'] }}
tests: [{{ env: {{ API: '{{{{mock}}}}' }}, mock: {{ GET /: {{ text: a }} }}, expect: a }}]",
        server.port
    );
    project.create(&spec, &["--grant"], 0);
    for (media_type, expected) in
        [("application/zip", vec![0xe8; 3 << 20]), ("text/plain; charset=latin1", "è".repeat(3 << 20).into())]
    {
        project.json(&["call", "saved-http", &format!("type={media_type}"), "--output", "saved"], 0);
        assert!(std::fs::read(project.root.join("saved")).unwrap() == expected, "{media_type}");
        let piped = project.command(&["call", "saved-http", &format!("type={media_type}")]).output().unwrap();
        assert!(piped.stdout.strip_suffix(b"\n").unwrap_or(&piped.stdout) == expected, "{media_type}");
    }
}

#[test]
fn a_short_binary_result_goes_to_a_pipe_as_its_bytes_and_never_to_a_terminal() {
    let project = Project::new();
    project.create(&node_spec("pictured", "ctx.image(Buffer.from([0xe8, 0]))", ""), &[], 0);
    assert_eq!(project.command(&["call", "pictured"]).output().unwrap().stdout, [0xe8, 0]);
    assert_has(project.at_terminal("call pictured", "").stdout, "[image/png, 2 bytes: save it with --output FILE]");
}

#[test]
fn the_gateway_answers_with_the_head_the_tail_and_a_handle() {
    let project = counters("kept", IN_NODE);
    let (mut by_default, mut limited) = (project.serve(&[]), project.serve(&["--max-result", "40000"]));
    assert!(text(&by_default.call("command", json!({ "n": 100_000 }))) == seq(100_000));
    assert_eq!(text(&limited.call("command", json!({ "n": 7000 }))), seq(7000));

    for (peer, n, max_bytes) in [(&mut by_default, 750_000, 1 << 20), (&mut limited, 30_000, 40_000)] {
        for tool in ["command", "text"] {
            let answer = peer.call(tool, json!({ "n": n }));
            assert!(answer.to_string().len() <= max_bytes && answer["isError"] != true);
            assert!(text(&answer).starts_with("1\n2\n") && text(&answer).ends_with(&format!("\n{n}\n")));
            let found = peer.call("smith_read", json!({ "id": id_in(&answer), "grep": "^23456$" }));
            assert_eq!(found["content"][0]["text"], format!("{}: 23456\n", seq(23_455).len()));
        }
    }

    let answer =
        limited.call("smith_call", json!({ "name": "kept", "tool": "failing", "arguments": { "n": 200_000 } }));
    assert_eq!(
        (&answer["isError"], &answer["content"][1]["text"]),
        (&json!(true), &json!("`sh` exited with status 1:\nwarning"))
    );
    let (id, mut whole) = (id_in(&answer), String::new());
    loop {
        let page = limited.call("smith_read", json!({ "id": id, "offset": whole.len() }));
        assert!(page.to_string().len() <= 40_000);
        whole += page["content"][0]["text"].as_str().unwrap();
        if text(&page).ends_with("That is the end.]") {
            break;
        }
    }
    assert!(whole == seq(200_000) + "[redacted]\n");
    assert_eq!(Project::new().serve(&[]).refusal("smith_read", json!({ "id": id }))["kind"], "not_found");

    let answer = limited.call("image", json!({ "n": 30_000 }));
    assert!(text(&answer).starts_with("caption\n[image/png"));
    let image = limited.call("smith_read", json!({ "id": id_in(&answer) }));
    assert!(image["content"][0] == by_default.call("image", json!({ "n": 30_000 }))["content"][1]);
}

#[test]
fn the_official_client_takes_a_kept_result_of_a_tool_with_outputs() {
    let project = counters("kept-typed", IN_NODE);
    let gateway = project.serve_http(&["--max-result", "2000"]);
    let calls = json!([["rows", { "n": 5000 }], ["smith_call", { "name": "kept-typed", "tool": "rows", "arguments": { "n": 5000 } }]]);
    let client = [&repo("tests/clients/converse.mjs"), "legacy", &calls.to_string(), &gateway.url, &gateway.token];
    let results = run(Command::new("node").args(client), "").expect(0).json()["results"].take();
    assert!(results.as_array().unwrap().iter().all(|result| result["isError"] != true), "{results}");
    assert!(text(&results[1]).ends_with("4999,5000]}"));

    let calls = json!([["rows", { "n": 300_000 }], ["rows", { "n": 2 }]]);
    for command in [&["serve"][..], &["serve", "--max-result", "2000"]] {
        let results = project.strict_client(command, &calls)["results"].take();
        let kept = &results[0]["structuredContent"]["smith_kept"];
        assert!(results[0]["isError"] != true && kept["id"] == id_in(&results[0]) && kept["text"] == text(&results[0]));
        assert_eq!(results[1]["structuredContent"], json!({ "rows": [1, 2] }));
    }
}

#[test]
fn a_silent_call_sends_rising_progress_until_it_ends() {
    let project = Project::new();
    project.create(&node_spec("silent", "new Promise(() => {})", "limits: { timeout: 5m }"), &[], 0);
    let mut peers = [project.serve(&[]), project.supervisor("silent").start(&[])];
    let ids = peers
        .each_mut()
        .map(|peer| peer.send("tools/call", json!({ "name": "silent", "_meta": { "progressToken": 7 } })));
    for (peer, id) in peers.iter_mut().zip(ids) {
        let beats = [(); 2]
            .map(|()| peer.wait_for(|message| message["params"]["progressToken"] == 7)["params"]["progress"].as_f64());
        assert!(beats[0] < beats[1], "{beats:?}");
        peer.notify("notifications/cancelled", json!({ "requestId": id }));
    }
}

#[test]
fn answers_to_an_agent_are_short() {
    let project = Project::new();
    let mut peer = project.serve(&[]);
    let throws = node_spec("brief", "1", "")
        .replace("'pong'", "(console.error('a-' + 'clue'), (() => { throw new Error('the-' + 'cause') })())");
    let failure = peer.refusal("smith_create", json!({ "spec": throws })).to_string();
    assert_eq!(["the-cause", "a-clue"].map(|evidence| failure.matches(evidence).count()), [1, 1], "{failure}");

    let long = "name: brief\ndescription: x\nhandler: { command: { argv: [sh, -c, 'seq 9000; exit 1'] } }\ntests: [{ expect: 1 }]";
    let failure = peer.refusal("smith_create", json!({ "spec": long }));
    assert!(
        failure["actual"].as_str().unwrap().ends_with("8999\n9000") && failure.to_string().len() < 4000,
        "{failure}"
    );

    let hits =
        peer.call("smith_find", json!({ "query": "extract the text of a pdf file" }))["structuredContent"]["tools"]
            .take();
    assert!(
        hits[0]["name"] == "pdf-text" && hits.as_array().unwrap().iter().all(|hit| hit["score"].as_f64() > Some(0.0)),
        "{hits}"
    );
    assert!(text(&peer.call("smith_find", json!({}))).len() < 10_000);
}

#[test]
fn each_binary_part_of_a_result_is_saved() {
    let project = Project::new();
    let pages = "['a', 'b'].map((letter) => ctx.image(Buffer.alloc(Number(args.value), letter), 'image/png'))";
    project.create(&node_spec("paging", pages, ""), &[], 0);
    for size in [3, 2 << 20] {
        project.json(&["call", "paging", &format!("value={size}"), "--output", "page.png"], 0);
        assert!([project.read("page.png"), project.read("page-2.png")] == ["a", "b"].map(|letter| letter.repeat(size)));
    }
}
