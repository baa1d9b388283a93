//! Existing MCP servers for a project to wrap, and a client that can be asked.

use std::sync::LazyLock;

use super::{Local, MCPSMITH, Peer, Project, Value, hello, json, repo};

const LOCK_FILES: [&str; 2] = ["package-lock.json", ".smith-lock.json"];

/// What smith writes into [`LOCK_FILES`] for a server from `tests/fixtures/servers/`. With them, no other test runs npm.
static LOCKS: LazyLock<[String; 2]> = LazyLock::new(|| {
    let project = Project::new();
    project.json(&["create", &project.unlocked_server_spec("first-locked", "talkative.mjs", "", "")], 0);
    LOCK_FILES.map(|file| project.read(format!("{MCPSMITH}/implementations/first-locked/{file}")))
});

impl Local {
    /// The reference server, with sessions.
    pub fn reference(port: u16) -> Self {
        Self::start("servers/sessions.mjs", &[&port.to_string()])
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }
}

impl Project {
    /// Imports the server at `url`, and creates it with a grant.
    #[track_caller]
    pub fn wrap_url(&self, name: &str, url: &str) -> Value {
        self.json(&["import", "url", url, "--name", name], 0);
        self.json(&["create", name, "--grant"], 0)
    }

    /// Writes the spec of a server from `tests/fixtures/servers/`, and returns its path. `extra` is more YAML.
    pub fn server_spec(&self, name: &str, script: &str, args: &str, extra: &str) -> String {
        let folder = self.root.join(MCPSMITH).join("implementations").join(name);
        if !folder.exists() {
            for (file, content) in LOCK_FILES.iter().zip(&*LOCKS) {
                self.write(folder.join(file), content.replace("first-locked", name));
            }
        }
        self.unlocked_server_spec(name, script, args, extra)
    }

    fn unlocked_server_spec(&self, name: &str, script: &str, args: &str, extra: &str) -> String {
        for file in [script, "stdio.mjs"] {
            self.write(file, self.read(repo(&format!("tests/fixtures/servers/{file}"))));
        }
        // cross-env only starts the program that it is given.
        let server = format!("{{ npm: cross-env@7.0.3, args: [node, /app/tool/src/{script}, {args}] }}");
        let spec = format!(
            "name: {name}\ndescription: A server\ninclude: [{script}, stdio.mjs]\nhandler: {{ server: {server} }}\n{extra}\n"
        );
        self.write(format!("{name}.yaml"), spec).display().to_string()
    }

    /// The `tools` and the `results` that `clients/strict.mjs` gets for `calls` from smith's `command`.
    #[track_caller]
    pub fn strict_client(&self, command: &[&str], calls: &Value) -> Value {
        let mut client = std::process::Command::new("node");
        client.args([&repo("tests/clients/strict.mjs"), &calls.to_string(), super::SMITH]).args(command);
        super::run(self.with_own_settings(&mut client), "").expect(0).json()
    }

    /// A client of the older era that offers elicitation and sampling, and the answer to its handshake.
    pub fn attentive_client(&self, command: &[&str]) -> (Peer, Value) {
        let (mut peer, mut hello) = (Peer::spawn(&mut self.command(command)), hello("2025-11-25"));
        hello["capabilities"] = json!({ "elicitation": {}, "sampling": {} });
        let introduction = peer.ask("initialize", hello);
        peer.notify("notifications/initialized", json!({}));
        (peer, introduction)
    }
}

impl Peer {
    /// Waits for a request or notification of the server's.
    #[track_caller]
    pub fn hear(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == method)
    }

    pub fn reply(&mut self, request: &Value, result: Value) {
        self.write(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
    }

    /// The `error` of a request that must fail.
    #[track_caller]
    pub fn error(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut reply = self.wait_for(|message| message["id"] == id && message["method"].is_null());
        assert!(reply["error"].is_object(), "{reply}");
        reply["error"].take()
    }

    /// The `key` of each item of a list.
    #[track_caller]
    pub fn listed(&mut self, method: &str, list: &str, key: &str) -> Vec<String> {
        let result = self.ask(method, json!({}));
        result[list].as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().into()).collect()
    }
}
