//! The editor tool against a real Emacs, through the gateway.

use std::process::{Command, Stdio};

use crate::support::*;

#[test]
fn an_agent_redefines_a_function_runs_it_and_reads_the_buffer() {
    let project = Project::new();
    let runtime = project.outside("runtime");
    std::fs::create_dir(&runtime).unwrap();
    let project = project.with_env("XDG_RUNTIME_DIR", runtime.to_str().unwrap()).with_env("EMACS_SOCKET_NAME", "");
    let mut daemon = Command::new("emacs");
    daemon.args(["-Q", "--fg-daemon"]).envs([("XDG_RUNTIME_DIR", &runtime), ("HOME", &runtime)]).env("LC_ALL", "C");
    let _emacs = Owned::spawn(daemon.stderr(Stdio::null()));
    eventually("Emacs listens", || runtime.join("emacs/server").exists());

    assert_has(
        project.smith(&["create", "editor"]).expect(0).stdout,
        "can run code on this machine, as you and outside the sandbox",
    );
    project.json(&["approve", "editor", "--yes"], 0);
    let mut peer = project.serve(&[]);
    let mut ask = |tool: &str, arguments: Value| {
        let result = peer.call(tool, arguments);
        result.get("structuredContent").cloned().unwrap_or_else(|| text(&result).into())
    };
    let greet = |body: &str| json!({ "code": format!("(defun my-greet () \"Greets warmly.\" (interactive) {body})") });

    ask("eval", greet("(error \"Not yet\")"));
    assert_eq!(ask("eval", json!({ "code": "(my-greet)" })), "Not yet");
    ask(
        "eval",
        greet(
            r#"(with-current-buffer (get-buffer-create "out") (insert "one\n" (propertize "twö & 😀" 'face 'bold) "\nthree\n")) (message "greeted")"#,
        ),
    );
    assert_eq!(ask("eval", json!({ "code": "(my-greet) (+ 1 2)" })), json!({ "value": "3", "messages": ["greeted"] }));

    let read = ask("buffer_text", json!({ "buffer": "out", "start_line": 2, "end_line": 2, "faces": true }));
    assert_eq!((&read["text"], &read["modified"], &read["lines"]), (&json!("twö & 😀\n"), &json!(true), &json!(3)));
    assert_eq!(read["faces"], json!([{ "start": 5, "end": 12, "face": "bold" }]));
    assert_has(
        ask("list_buffers", json!({})),
        r#"{"name":"out","file":null,"mode":"fundamental-mode","modified":true}"#,
    );
    assert_eq!(ask("messages", json!({ "lines": 1 }))["messages"], json!(["greeted"]));
    assert_eq!(ask("describe", json!({ "name": "my-greet" }))["documentation"], "Greets warmly.");
    assert_eq!(ask("apropos", json!({ "query": "greets warmly" }))["matches"][0]["name"], "my-greet");

    assert_eq!(ask("eval", json!({ "code": "(make-string 5000 ?x)" }))["value"].as_str().unwrap().len(), 5002);
    assert_has(ask("buffer_text", json!({ "buffer": "\") (kill-emacs) (\"" })), "There is no buffer");
    assert_has(ask("eval", json!({ "code": "(read-string \"Name? \")" })), "interaction");

    let mut read_only = project.serve(&["--read-only"]);
    assert_has(&read_only.refusal("eval", json!({ "code": "1" }))["message"], "read-only");
    assert_has(text(&read_only.call("buffer_text", json!({ "buffer": "out" }))), "three");
}
