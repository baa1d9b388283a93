//! `smith serve --http`: who gets in.

use std::{
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
};

use crate::support::*;

fn bare_call() -> String {
    request(1, "tools/call", json!({ "name": "smith_find", "arguments": { "query": "pdf" } })).to_string()
}

#[test]
fn only_a_local_request_with_the_token_gets_in() {
    let project = Project::new();
    let http = project.serve_http(&[]);
    assert!(http.address.starts_with("127.0.0.1:91") && http.token.len() == 64);
    assert_has(http.post(&[("origin", "http://localhost:6274")], &bare_call()).1, "pdf-text");

    let refused = [
        (("authorization", "Bearer wrong"), 401),
        (("host", "evil.example.com"), 403),
        (("origin", "http://evil.example.com"), 403),
        (("origin", "http://localhost.evil.example.com"), 403),
        (("origin", "null"), 403),
        (("content-length", "999999999"), 413),
    ];
    for (header, status) in refused {
        assert_eq!(http.post(&[header], &bare_call()).0, status, "{header:?}");
    }
    // The body never comes, so an answer shows that it was not waited for.
    assert_eq!(post(&http.address, "/mcp", &[("content-length", "1000")], "").0, 401);
    assert_eq!(post(&http.address, &format!("/mcp?token={}", http.token), &[], &bare_call()).0, 401);
    for path in ["/", "/api/state", "/api/in-flight", "/api/review/a/b", "/page/../api/state"] {
        assert_eq!(exchange(&http.address, &format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n")).0, 401);
    }

    let held: Vec<_> = (0..128).map(|_| TcpStream::connect(&http.address).unwrap()).collect();
    assert_eq!(exchange(&http.address, "").0, 503);
    drop(held);
    eventually("there is room again", || http.post(&[], &bare_call()).0 == 200);
}

#[test]
fn the_token_the_port_and_a_client_outlast_a_restart() {
    let project = Project::new();
    let port = free_port();
    let taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
    project.write(
        ".aiwg/smiths/mcp-definition.yaml",
        format!("ports: {{ range_start: {port}, range_end: {} }}", port + 20),
    );
    assert_has(&project.json(&["serve", "--http", "--port", &port.to_string()], 2)["error"]["message"], "in use");

    let first = project.serve_http(&[]);
    let (url, token) = (first.url.clone(), first.token.clone());
    assert!(!url.contains(&port.to_string()));
    assert_eq!(project.outside("state/smith/token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(
        project.smith(&["status"]).stdout,
        &format!("claude mcp add --transport http smith {url} --header 'Authorization: Bearer {token}'"),
    );
    let (_, greeting) = first.post(&[], &request(1, "initialize", hello("2025-11-25")).to_string());
    let session = greeting.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap();
    drop((first, taken));
    assert_eq!(project.json(&["status"], 0)["gateways"], json!([]));

    let second = project.serve_http(&[]);
    assert_eq!((&second.url, &second.token), (&url, &token));
    assert_has(second.post(&[("mcp-session-id", session)], &bare_call()).1, "pdf-text");
    let without_body = |method: &str, more: &str| {
        let head = format!(
            "host: localhost\r\nauthorization: Bearer {token}\r\naccept: text/event-stream\r\nconnection: close"
        );
        exchange(&second.address, &format!("{method} /mcp HTTP/1.1\r\n{head}\r\n{more}\r\n")).0
    };
    let stale = format!("mcp-session-id: {session}\r\n");
    assert_eq!([without_body("GET", &stale), without_body("DELETE", &stale), without_body("GET", "")], [404, 404, 405]);

    let own = project.with_env("SMITH_TOKEN", "my-own");
    assert_eq!(own.serve_http(&[]).post(&[("authorization", "Bearer my-own")], &bare_call()).0, 200);
}
