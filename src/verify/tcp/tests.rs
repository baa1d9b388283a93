use serde_json::{Value, json};

use super::script::{Script, Unanswered};
use crate::spec::{Folder, Source};

fn script(entries: &str) -> Script {
    let spec = format!(
        "name: a\ndescription: a\nhandler: {{ node: a }}\npermissions: {{ network: 'db:1' }}
tests: [{{ expect: 1, tcp: {{ 'db:1': {entries} }} }}]"
    );
    let source = Source::parse("spec", spec.as_bytes(), &Folder::Memory(Default::default())).unwrap();
    Script::new("db:1", &source.spec.tests[0].tcp["db:1"])
}

/// Gives the replies of one connection that sends `bytes` in pieces of `size`, or else the failure.
fn converse(script: &mut Script, bytes: &[u8], size: usize) -> Result<Vec<u8>, Value> {
    let greeting = script.greet().map_err(|failure| json!(failure))?;
    let mut after = greeting.as_ref().map(|greeting| greeting.entry);
    let mut replies = greeting.map(|greeting| greeting.reply).unwrap_or_default();
    let mut unanswered = Vec::new();
    for piece in bytes.chunks(size).chain([&[][..]]) {
        unanswered.extend(piece);
        let is_all = piece.is_empty();
        while let Some(answer) =
            script.answer(Unanswered { bytes: &unanswered, after, is_all }).map_err(|failure| json!(failure))?
        {
            unanswered.drain(..answer.taken);
            replies.extend(answer.reply);
            after = Some(answer.entry);
        }
    }
    Ok(replies)
}

#[test]
fn the_replies_are_the_same_however_the_requests_are_cut() {
    let redis = "[{ request: CLIENT SETINFO, reply: +OK }, { request: GET a, reply: [$2, hi] }, { request: SET a, contains: 'y', reply: \"+OK\\n\" }]";
    let commands = b"*3\r\n$6\r\nclient\r\n$7\r\nsetinfo\r\n$1\r\nx\r\n*3\r\n$3\r\nSET\r\n$1\r\na\r\n$5\r\n\xff\r\n*y\r\n*2\r\n$3\r\nGET\r\n$1\r\na\r\nGET a\r\n";
    let mail = r#"[{ reply: 220 }, { request: DATA, reply: 354 }, { until: "\r\n.\r\n", contains: two, reply: 250 }, { request: QUIT, reply: 221 }]"#;
    let binary = "[{ request: { base64: AAr/ }, reply: { base64: /gA= } }, { request: PING, reply: PONG }]";
    let table: [(&str, &[u8], &[u8]); 4] = [
        (redis, commands, b"+OK\r\n+OK\n$2\r\nhi\r\n$2\r\nhi\r\n"),
        (mail, b"data\r\none\r\nQUIT\r\n..\r\ntwo\r\n.\r\nquit\r\n", b"220\r\n354\r\n250\r\n221\r\n"),
        (binary, b"\0\n\xffPING\n\0\n\xffPING", b"\xfe\0PONG\r\n\xfe\0PONG\r\n"),
        (r#"{ until: "\0", reply: ok }"#, b"a\nb\0c\0", b"ok\r\nok\r\n"),
    ];
    for (entries, sent, replies) in table {
        for size in 1..=sent.len() {
            let mut script = script(entries);
            assert_eq!(converse(&mut script, sent, size), Ok(replies.into()), "{entries} in pieces of {size}");
            assert_eq!(script.owed(), None);
        }
    }
}

#[test]
fn the_most_exact_entry_answers_and_equal_ones_take_turns() {
    let mut script =
        script("[{ request: GET, reply: any }, { request: GET a, reply: 1 }, { request: GET a, reply: 2 }]");
    assert_eq!(converse(&mut script, b"get a\n", 99), Ok(b"1\r\n".into()));
    assert_eq!(script.owed(), Some(json!("GET")));
    let replies = converse(&mut script, b"GET a\nGET ab\nGET A\nGET a\n", 99);
    assert_eq!(replies, Ok(b"2\r\nany\r\nany\r\n2\r\n".into()));
}

#[test]
fn a_failure_has_what_was_sent_and_what_was_expected() {
    let failure = |entries, sent: &[u8]| converse(&mut script(entries), sent, 1 << 20).unwrap_err();
    let expected =
        json!({ "problem": "db:1 got a request that no entry fits", "expected": ["GET a"], "actual": "DEL a" });
    assert_eq!(failure("{ request: GET a }", b"*2\r\n$3\r\nDEL\r\n$1\r\na\r\n"), expected);
    assert_eq!(failure("{ request: 'GET a:1' }", b"*2\r\n$3\r\nget\r\n$5\r\na:1:b\r\n")["actual"], "get a:1:b");
    assert_eq!(failure("{ request: GET KEY }", b"*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n")["actual"], "GET key");
    assert_eq!(failure("{ request: { base64: AAE= } }", b"\0\x02")["actual"], json!({ "base64": "AAI=" }));
    assert_eq!(
        failure("{ request: A, times: 2 }", b"A\nA\nA\n")["problem"],
        "db:1 got a request more often than its `times`"
    );
    assert_eq!(failure("{ request: A }", &vec![b'a'; 17 << 20])["problem"], "db:1 got a request of over 16 MiB");
    assert_eq!(failure("{ request: A }", b"*9\r\n$18446744073709551615\r\n")["expected"], json!(["A"]));

    let mut once = script("{ reply: hello, times: 1 }");
    assert!(converse(&mut once, b"", 1).is_ok());
    assert_eq!(converse(&mut once, b"", 1).unwrap_err()["actual"], 2);
}
