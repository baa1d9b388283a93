use std::{fs, os::unix::fs::symlink};

use hyper::HeaderMap;
use serde_json::{Value, json};

use super::*;
use crate::{host::Host, redact::Redactor, sandbox::Mount, store::Project};

fn exchange(url: &str, headers: &[(&'static str, &str)], body: &str) -> Exchange {
    let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    let url = url.parse().unwrap();
    Exchange { method: "GET".into(), url, request_headers: HeaderMap::new(), status: 200, headers, body: body.into() }
}

#[test]
fn what_looks_like_a_credential_goes_and_ordinary_data_stays() {
    let scrubber = Scrubber::new(Redactor::new(&["hunter2".into()]));
    let github = format!("ghp_{}", "a1B2".repeat(9));
    let credentials = json!({
        "access_token": "LEAK", "clientSecret": "LEAK", "credentials": { "user": ["LEAK"] }, "key": "LEAK0123456789abcdef",
        "note": format!("use {github}"), "jwt_like": "eyJhbGciOiJI.eyJzdWIiOiIx.LEAK", "db": "postgres://ada:LEAK@db/x",
        "url": "https://a.test/f?part=1&X-Amz-Signature=LEAK", "xml": "<password>LEAK</password>", "word": "a hunter2",
        "nested": "{\"api_key\": \"LEAK\"}", "header": "Authorization: Bearer LEAK", "opaque": "LEAKQz7bXw4Tn9KpLm2Vc8RdYs3Hf",
    });
    let clean = scrubber.json(credentials).to_string();
    assert!(!clean.contains("LEAK") && !clean.contains("ghp_") && !clean.contains("hunter2"), "{clean}");

    let data = json!({
        "key": "PROJ-12", "author": "ada", "total_tokens": 12, "sha": "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "id": "123e4567-e89b-12d3-a456-426614174000", "url": "https://a.test/?page=2", "title": "task-management: a token gesture",
    });
    assert_eq!(scrubber.json(data.clone()), data);
}

#[test]
fn code_holds_a_credential_only_where_it_has_the_value() {
    let finds = |code| Scrubber::default().finds_credential_in(code);
    assert!(finds("curl -H 'Authorization: Bearer x8Kq2-LmP0zR7vT4' a.test") && finds("api_key = 'x8Kq2LmP0zR7vT4'"));
    assert!(!finds("token = os.environ['TOKEN']") && !finds("headers: { authorization: `Bearer ${process.env.T}` }"));
}

#[test]
fn a_route_has_its_replies_in_order_and_no_credential() {
    let json_type = ("content-type", "application/json; charset=utf-8");
    let exchanges = [
        exchange(
            "https://a.test/job?id=1&api_key=k",
            &[json_type, ("set-cookie", "s=x8Kq2LmP0zR7; Path=/")],
            r#"{"by":"x8Kq2LmP0zR7"}"#,
        ),
        exchange("https://a.test/job?id=1&api_key=k", &[("x-total-count", "2"), ("date", "today")], "done"),
        exchange("https://a.test/job?id=1", &[("x-total-count", "2")], "done"),
    ];
    let routes = mock::routes(&exchanges, &Scrubber::default().knowing_headers_of(&exchanges));
    let replies =
        json!({ "json": { "by": "[redacted]" }, "then": [{ "headers": { "x-total-count": "2" }, "text": "done" }] });
    assert_eq!(json!(routes), json!({ "GET https://a.test/job?id=1": replies }));
}

#[test]
fn only_what_stays_the_same_is_expected() {
    let expected = |texts: [&str; 2]| {
        let results = texts.map(|text| json!({ "content": [{ "type": "text", "text": text }] }));
        Value::from(expectation(&results, &["2027-01-01".into()]))
    };
    assert_eq!(expected(["3\n", "3\n"]), json!({ "expect": 3 }));
    assert_eq!(expected(["a\nb\n", "a\nb\n"]), json!({ "expect": "a\nb\n" }));
    assert_eq!(expected(["---\n2 rows\ntook 1 s", "---\n2 rows\ntook 2 s"]), json!({ "expect_contains": ["2 rows"] }));
    let [one, other] = [1, 2].map(|n| {
        json!({ "at": n, "day": "2027-01-01", "rows": [{ "id": 7, "ms": n }], "mixed": [1, n], "t": "[redacted]" })
            .to_string()
    });
    assert_eq!(expected([&one, &other]), json!({ "expect": { "rows": [{ "id": 7 }] } }));
    for nothing in
        [["0.1", "0.2"], ["", ""], ["\n", "\n"], [r#"{"a":{"b":1}}"#, r#"{"a":{"b":2}}"#], ["on 2027-01-01"; 2]]
    {
        assert_eq!(expected(nothing), json!({}), "{nothing:?}");
    }
}

#[test]
fn a_named_file_is_taken_only_if_it_is_small_and_shown() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for path in
        ["a b.csv", "unnamed.txt", "src/x.js", "src/prod.env", ".env", "private/y.txt", ".aws/notes", "sub/z.txt"]
    {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), "x").unwrap();
    }
    fs::write(root.join("large.json"), vec![b' '; 100_000]).unwrap();
    symlink(".env", root.join("link")).unwrap();
    let mut host = Host::default();
    host.state_dir = root.join("state");
    host.config_dir = root.join("config");
    let project = Project::find(&host, Some(&root)).unwrap();
    let mount = Mount { source: root, target: "/w".into(), hide: vec!["private".into()], ..Mount::default() };
    let code = r#"open("../a b.csv").split("."); glob('../src/*.js'); cat z.txt /w/.env ../link /w/private/y.txt ../.aws/notes ../large.json /etc/hosts"#;
    let files = named_files(&[code.into()], "/w/sub", &[mount], &host, &project).unwrap();
    assert_eq!(Vec::from_iter(files.keys()), ["a b.csv", "src/x.js", "sub/z.txt"]);
}

#[test]
fn a_called_tools_file_is_recorded_unless_it_holds_a_credential() {
    use base64::prelude::*;

    use crate::session::{AnsweredCall, Returned};

    let replies_with = |bytes: &[u8]| {
        let file = json!({ "type": "resource", "resource": { "uri": "a:b", "blob": BASE64_STANDARD.encode(bytes) } });
        let answer = Ok(Returned { value: Some(json!({ "token": "LEAK" })), parts: vec![file] });
        let call = AnsweredCall { tool: "export".to_owned().into(), arguments: Map::new(), answer };
        calls::replies(vec![call], &Scrubber::default())
    };
    let content = json!([{ "type": "resource", "uri": "a:b", "base64": "/wA=" }]);
    let expected = json!([{ "input": {}, "json": { "token": "[redacted]" }, "content": content }]);
    assert_eq!(replies_with(b"\xff\0").unwrap()["export"], expected);
    let refusal = replies_with(b"\xff api_key = x8Kq2LmP0zR7vT4").unwrap_err();
    assert_eq!(refusal, "the result of export has a file that holds a credential");
}
