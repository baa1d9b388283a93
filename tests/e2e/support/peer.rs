//! Raw JSON-RPC with a server on stdio, so that tests see exactly what it writes.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{Receiver, channel},
};

use super::{PATIENCE, Value, json};

pub struct Peer {
    pub child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    /// Messages that have arrived and that nobody has asked for yet.
    pub unread: Vec<Value>,
    last_id: u64,
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub fn hello(version: &str) -> Value {
    json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": { "name": "e2e", "version": "1" } })
}

/// `params` with the envelope of the stateless protocol.
pub fn modern(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "e2e", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

/// On a slow machine a heartbeat, which has a message, may come first.
pub fn is_handlers_progress(message: &Value) -> bool {
    message["method"] == "notifications/progress" && message["params"].get("message").is_none()
}

impl Peer {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (stdout, (sender, lines)) = (child.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { stdin: child.stdin.take(), child, lines, unread: Vec::new(), last_id: 0 }
    }

    /// Plain `docker run`, with `options` before the image.
    pub fn docker(image: &str, options: &[&str]) -> Self {
        Self::spawn(Command::new("docker").args(["run", "-i", "--rm"]).args(options).arg(image))
    }

    /// The same, but with the supervisor on the installed `node`, if one is named.
    pub fn docker_on(node: Option<&str>, image: &str, options: &[&str]) -> Self {
        let Some(node) = node else { return Self::docker(image, options) };
        let mount = format!("{}/:/node:ro", super::installed(node));
        let run = ["run", "-i", "--rm", "-v", &mount, "--entrypoint", "/node/bin/node"];
        Self::spawn(Command::new("docker").args(run).args(options).args([image, "/smith/launch.cjs"]))
    }

    pub fn write(&mut self, line: impl ToString) {
        self.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(request(self.last_id, method, params));
        self.last_id
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    #[track_caller]
    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(position) = self.unread.iter().position(&wanted) {
                return self.unread.remove(position);
            }
            let line =
                self.lines.recv_timeout(PATIENCE).unwrap_or_else(|cause| panic!("{cause}; unread: {:?}", self.unread));
            self.unread.push(parse(&line));
        }
    }

    #[track_caller]
    pub fn result(&mut self, id: u64) -> Value {
        let mut reply = self.wait_for(|message| message["id"] == id && message["method"].is_null());
        assert!(reply["result"].is_object(), "{reply}");
        reply["result"].take()
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.result(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        self.result(id)
    }

    /// Closes stdin, and returns the exit code with every unread message.
    pub fn finish(mut self) -> (i32, Vec<Value>) {
        self.stdin = None;
        while let Ok(line) = self.lines.recv_timeout(PATIENCE) {
            self.unread.push(parse(&line));
        }
        super::eventually("the server exits", || self.child.try_wait().unwrap().is_some());
        (self.child.wait().unwrap().code().unwrap_or(-1), std::mem::take(&mut self.unread))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
fn parse(line: &str) -> Value {
    let message: Value =
        serde_json::from_str(line).unwrap_or_else(|_| panic!("stdout holds more than JSON-RPC: {line:.200}"));
    assert_eq!(message["jsonrpc"], "2.0", "{line:.200}");
    message
}
