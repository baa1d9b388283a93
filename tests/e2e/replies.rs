//! What the caller of an `http` handler gets of a reply.

use crate::support::*;

const SPEC: &str = r#"
name: replies
description: Asks for a canned reply
inputs: [{ name: reply, type: object, required: true }]
env: { API: "http://localhost:PORT" }
permissions: { network: ["{{env.API}}"], secrets: [KEY] }
limits: { output: 200B }
handler:
  http:
    url: "{{env.API}}/canned"
    query: { reply: "{{reply}}" }
    encoding: { query: { reply: { style: form } } }
    reply_headers: [ETag]
tests:
  - env: &mocked { API: "{{mock}}" }
    input: { reply: {} }
    mock: { GET /canned: { base64: AP8=, headers: { location: /there } } }
    expect_content: { type: resource, mime: application/octet-stream }
    expect_contains: "location: /there"
  - env: *mocked
    input: { reply: {} }
    mock: { GET /canned: { text: plain, headers: { link: "<a>; rel=next" } } }
    expect: plain
"#;

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_reply_arrives_in_its_charset_or_as_bytes_with_the_headers_that_lead_on() {
    let (project, api) = (Project::new().with_env("KEY", "the-api-key"), Local::api());
    project.create(&SPEC.replace("PORT", &api.port.to_string()), &["--grant"], 0);
    let mut server = Peer::spawn(&mut project.command(&["run", "replies"]));
    let mut ask = |reply: Value| server.call("replies", json!({ "reply": reply }));

    let texts: [(&str, &[u8], &str); 7] = [
        ("text/plain; charset=utf8mb4", "é".as_bytes(), "é"),
        ("text/plain; charset=iso-8859-1", b"cr\xe8me", "crème"),
        ("text/csv;Charset=\"Windows-1252\"", b"\x80 5", "€ 5"),
        ("text/plain; charset=shift_jis", b"\x93\xfa\x96\x7b", "日本"),
        ("text/plain; charset=utf-16", b"\xfe\xff\0h\0i", "hi"),
        ("application/json; charset=iso-8859-1", b"{\"a\":\"\xe8\"}", r#"{"a":"è"}"#),
        ("application/json", b"\xef\xbb\xbf{\"id\": 1234567890123456789}", r#"{"id":1234567890123456789}"#),
    ];
    for (media_type, bytes, expected) in texts {
        assert_eq!(text(&ask(json!({ "content-type": media_type, "hex": hex(bytes) }))), expected, "{media_type}");
    }
    let failed =
        ask(json!({ "status": 429, "content-type": "text/plain; charset=latin1", "hex": "e8", "retry-after": 9 }));
    assert_has(text(&failed), "429 Too Many Requests:\nè");
    assert_eq!(failed["content"][1]["resource"]["text"], "retry-after: 9");
    // As UTF-8 it is half as long, and would seem to be whole.
    assert_has(
        text(&ask(json!({ "content-type": "text/plain; charset=utf-16le", "hex": "6100".repeat(150) }))),
        "[cut:",
    );

    for (media_type, bytes, base64) in
        [("application/zip", "50e8", "UOg="), ("application/x-tar", "6100", "YQA="), ("text/plain", "e8", "6A==")]
    {
        let resource = &ask(json!({ "content-type": media_type, "hex": bytes }))["content"][0]["resource"];
        assert_eq!((&resource["mimeType"], &resource["blob"]), (&json!(media_type), &json!(base64)));
    }

    let page = json!({ "hex": hex("[1]"), "link": "</?key=the-api-key>; rel=next", "x-total-count": 7, "etag": "v1", "set-cookie": "a=b" });
    let listed = ask(page.clone());
    let headers = json!({ "etag": "v1", "link": "</?key=[redacted]>; rel=next", "x-total-count": "7" });
    assert_eq!(listed["structuredContent"], json!({ "result": [1], "smith_headers": headers }));
    assert_eq!(text(&listed), r#"{"result":[1]}"#);
    let created = ask(json!({ "status": 201, "location": "/parcels/7" }));
    assert_eq!(created["structuredContent"], json!({ "status": 201, "smith_headers": { "location": "/parcels/7" } }));

    let in_shell = project.smith(&["call", "replies", &format!("reply={page}")]).expect(0);
    assert_eq!(in_shell.stdout, "{\"result\":[1]}\n");
    assert_has(in_shell.stderr, "x-total-count: 7");
    project.smith(&["call", "replies", r#"reply={"hex": "ff0a", "link": "x"}"#, "--output", "saved"]).expect(0);
    assert_eq!(std::fs::read(project.root.join("saved")).unwrap(), b"\xff\n");
}
