//! `smith serve`, on stdio and on HTTP.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use super::{PATIENCE, Peer, Project, Value, hello, json};

impl Project {
    /// A gateway on stdio that has shaken hands.
    pub fn serve(&self, options: &[&str]) -> Peer {
        let mut peer = Peer::spawn(&mut self.command(&[&["serve"], options].concat()));
        peer.ask("initialize", hello("2025-11-25"));
        peer.notify("notifications/initialized", json!({}));
        peer
    }

    /// The processes of those that `call --warm` has started.
    pub fn background_gateways(&self) -> Vec<u64> {
        let status = self.json(&["status"], 0);
        let all = status["gateways"].as_array().unwrap().iter();
        all.filter(|gateway| gateway["transport"] == "socket").map(|gateway| gateway["pid"].as_u64().unwrap()).collect()
    }

    pub fn serve_http(&self, options: &[&str]) -> Http {
        let mut child = self
            .command(&[&["serve", "--http", "--json"], options].concat())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().expect(&line).to_owned();
        let status = self.json(&["status"], 0);
        let ours = status["gateways"].as_array().unwrap().iter().find(|gateway| gateway["pid"] == child.id()).unwrap();
        let token = ours["token"].as_str().unwrap().to_owned();
        Http { address: url.split('/').nth(2).unwrap().into(), url, token, child }
    }
}

impl Peer {
    pub fn tool_names(&mut self) -> Vec<String> {
        self.ask("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().into())
            .collect()
    }

    /// The `error` of a call that the gateway itself must refuse.
    #[track_caller]
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        serde_json::from_str::<Value>(&super::text(&result)).unwrap_or_else(|_| panic!("{result}"))["error"].take()
    }
}

pub struct Http {
    pub child: Child,
    pub address: String,
    pub url: String,
    pub token: String,
}

impl Http {
    /// A POST to `/mcp` with the token. `headers` replace the usual ones of their names.
    pub fn post(&self, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let bearer = format!("Bearer {}", self.token);
        post(&self.address, "/mcp", &[headers, &[("authorization", &bearer)]].concat(), body)
    }

    /// The JSON of one of the page's routes.
    pub fn get(&self, path: &str) -> Value {
        let head = format!("host: localhost\r\nauthorization: Bearer {}\r\nconnection: close", self.token);
        let (_, reply) = exchange(&self.address, &format!("GET {path} HTTP/1.1\r\n{head}\r\n\r\n"));
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).expect(&reply)
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The status, and the whole reply as text.
pub fn post(address: &str, path: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
    exchange(address, &compose(address, path, headers, body))
}

/// Of headers with one name, the first is sent.
pub fn compose(address: &str, path: &str, headers: &[(&str, &str)], body: &str) -> String {
    let length = body.len().to_string();
    let usual = [
        ("host", address),
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
        ("content-length", &length),
        ("connection", "close"),
    ];
    let headers: std::collections::BTreeMap<_, _> = headers.iter().chain(&usual).rev().copied().collect();
    let head: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    format!("POST {path} HTTP/1.1\r\n{head}\r\n{body}")
}

pub fn exchange(address: &str, request: &str) -> (u16, String) {
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    // A server that refuses early may reset the connection, after its reply.
    let _ = stream.write_all(request.as_bytes());
    let _ = stream.read_to_string(&mut reply);
    (reply.get(9..12).and_then(|status| status.parse().ok()).unwrap_or_default(), reply)
}

/// The official TypeScript client makes `calls`, and gives `answers` in turn to the questions that it gets.
pub fn converse(project: &Project, target: [&str; 2], era: &str, calls: &Value, answers: &Value) -> Value {
    let mut client = std::process::Command::new("node");
    client
        .args([&super::repo("tests/clients/converse.mjs"), era, &calls.to_string()])
        .args(target)
        .arg(answers.to_string());
    super::run(project.with_own_settings(&mut client), "").expect(0).json()
}
