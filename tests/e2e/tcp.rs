//! Tests that stand in for a TCP service.

use crate::support::*;

#[test]
fn smtplib_sends_mail_with_no_grant_and_no_server() {
    let spec = r#"
name: tcp-mailer
description: x
inputs: [{ name: port, type: integer }, { name: to, type: array }]
handler:
  python: |
    import smtplib, ssl
    from email.message import EmailMessage
    def handle(args, ctx):
        for to in args["to"]:
            message = EmailMessage()
            message["From"], message["To"], message["Subject"] = "me@example.com", to, "Hello"
            message.set_content("First line\n.\nQUIT\n" + "More of it\n" * 20000 + "Last line\n")
            trust = ssl.create_default_context()
            if args["port"] == 465:
                server = smtplib.SMTP_SSL("smtp.example.com", 465, context=trust)
            else:
                server = smtplib.SMTP("smtp.example.com", 587)
                server.starttls(context=trust)
            with server:
                server.login("me", "pw")
                server.send_message(message)
        return "sent"
permissions: { network: ["smtp.example.com:587", "smtp.example.com:465"] }
tests:
  - input: { port: 587, to: [ada@example.com, bob@example.com] }
    tcp:
      smtp.example.com:587:
        - { reply: 220 ready, times: 2 }
        - { request: EHLO, reply: [250-hello, 250-STARTTLS, 250 AUTH PLAIN] }
        - { request: STARTTLS, reply: 220 go on }
        - { request: AUTH PLAIN AG1lAHB3, reply: 235 ok }
        - { request: "MAIL FROM:<me@example.com>", reply: 250 ok }
        - { request: RCPT TO, reply: 250 ok }
        - { request: DATA, reply: 354 go on }
        - { until: "\r\n.\r\n", contains: ["To: ada@example.com", Last line], reply: 250 queued, times: 1 }
        - { until: "\r\n.\r\n", contains: "To: bob@example.com", reply: 250 queued, times: 1 }
        - { request: QUIT, reply: 221 bye, close: true }
    expect: sent
  - input: { port: 465, to: [ada@example.com] }
    tcp:
      smtp.example.com:465:
        - { reply: 220 ready, tls: true }
        - { request: EHLO, reply: [250-hello, 250 AUTH PLAIN] }
        - { request: AUTH, reply: 535 wrong password }
        - { request: QUIT, reply: 221 bye }
    expect_error: wrong password
"#;
    let project = Project::new();
    let created = project.create(spec, &[], 0);
    assert_eq!((&created["tests"]["passed"], &created["approved"]), (&json!(2), &json!(false)));

    let error = project.create(&spec.replace("Last line]", "Final line]"), &[], 5)["error"].take();
    assert_has(&error["message"], "smtp.example.com:587 got a request that no entry fits");
    assert_has(&error["expected"], "Final line");
    assert_has(&error["actual"], "Subject: Hello");
}

/// Sends `value` in pieces to Redis, and gives the replies in hex once they have `bytes`. It reconnects as real clients do.
const CLIENT: &str = r#"
name: tcp-client
description: x
inputs: [{ name: value, type: array }, { name: bytes, type: integer }]
handler:
  node: |
    import { connect } from "node:net";
    import { setTimeout as sleep } from "node:timers/promises";
    export default async ({ value, bytes }) => {
      for (;;) {
        const socket = connect(6379, "localhost").setNoDelay().on("error", () => {});
        for (const piece of value) await sleep(10, socket.write(piece, "latin1"));
        if (!bytes) return "sent";
        let got = Buffer.alloc(0);
        try {
          for await (const chunk of socket) {
            if ((got = Buffer.concat([got, chunk])).length >= bytes) return got.toString("hex");
          }
        } catch {}
      }
    };
permissions: { network: ["localhost:6379"] }
limits: { timeout: 10m }
tests:
"#;

#[test]
fn redis_commands_are_answered_in_pieces_and_pipelined() {
    let tests = r#"
  - input:
      value: ["*3\r\n$6\r\nCLIENT\r\n$7\r\nSETINFO\r\n$1\r\na\r\n*3\r\n$6\r\nCLIENT\r\n$7\r\nSETINFO\r\n$1\r\nb\r\n*2\r", "\n$3\r\nGET\r\n$4\r\nlo", "go\r\n"]
      bytes: 18
    tcp:
      localhost:6379:
        - { request: CLIENT SETINFO, reply: +OK }
        - { request: GET logo, reply: [$2, { base64: /wA= }, ""] }
    expect: 2b4f4b0d0a2b4f4b0d0a24320d0aff000d0a
  - input: { value: ["\0", "\xff"], bytes: 1 }
    tcp: { "localhost:6379": { request: { base64: AP8= }, reply: { base64: /g== } } }
    expect: fe
"#;
    assert_eq!(Project::new().create(&format!("{CLIENT}{tests}"), &[], 0)["tests"]["passed"], 2);
}

#[test]
fn what_is_unexpected_fails_the_test_long_before_its_timeout() {
    let tests = r#"
  - { input: { value: ["DEL a\r\n"], bytes: 1 }, tcp: &get { "localhost:6379": { request: GET a, reply: $-1 } }, expect: x }
  - { input: { value: [], bytes: 1 }, tcp: *get, expect: x }
  - { input: { value: ["GET a"] }, tcp: *get, expect: sent }
  - { input: { value: [] }, tcp: *get, expect: sent }
  - { input: { value: ["GET a\r\n", "FLUSHALL\r\n"] }, tcp: *get, expect: sent }
"#;
    let began = std::time::Instant::now();
    let failures = Project::new().create(&format!("{CLIENT}{tests}"), &[], 5)["error"]["failures"].take();
    assert!(began.elapsed().as_secs() < 300);
    let expected = [
        ("localhost:6379 got a request that no entry fits", "DEL a"),
        ("heard nothing for 5 s", "no request"),
        ("a request with no end", "GET a"),
        ("never got what an entry waits for", "no request"),
        ("no entry fits", "FLUSHALL"),
    ];
    for (index, (problem, actual)) in expected.into_iter().enumerate() {
        assert_has(&failures[index]["problem"], problem);
        assert_has(&failures[index]["expected"], "GET a");
        assert_eq!(failures[index]["actual"], actual);
    }
}
