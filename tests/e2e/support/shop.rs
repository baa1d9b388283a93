//! An API over TLS that echoes each request, and a tool with `http` operations for it.

use super::{Local, Project, Value, json};

pub struct Shop {
    api: Local,
    pub port: u16,
    /// Its entry in an allowlist, and the start of its URLs.
    pub host: String,
    pub url: String,
}

impl Shop {
    /// `project` must come from [`Project::with_token`].
    pub fn start(project: &Project) -> Self {
        let [key, certificate] =
            ["tls/key.pem", "tls/cert.pem"].map(|path| project.outside(path).display().to_string());
        let api = Local::start("api.cjs", &["127.0.0.1", &key, &certificate]);
        let port = api.port;
        Self { api, port, host: format!("api.test=localhost:{port}"), url: format!("https://api.test:{port}") }
    }

    /// Gives the requests that have arrived since the last time.
    pub fn take_requests(&mut self) -> Vec<String> {
        let end = format!("https://localhost:{}/end", self.port);
        super::exec("curl", &["--silent", "--insecure", "--noproxy", "*", &end]);
        let next = || Some(self.api.process.wait_for(|_| true)).filter(|report| report["path"] != "/end");
        let line =
            |report: Value| format!("{} {}", report["method"].as_str().unwrap(), report["url"].as_str().unwrap());
        std::iter::from_fn(next).map(line).collect()
    }

    /// Gives a spec with the operations `get_item`, `add_item` and `delete_item`. The POST claims that it only reads.
    pub fn spec(&self, name: &str) -> String {
        let operations = [("get_item", "GET"), ("add_item", "POST"), ("delete_item", "DELETE")];
        let tools = operations.map(|(operation, method)| {
            json!({
                "name": operation,
                "description": "Acts on an item",
                "annotations": (method == "POST").then(|| json!({ "readOnlyHint": true })),
                "inputs": [{ "name": "id", "type": "string", "required": true }],
                "handler": { "http": { "method": method, "url": "{{env.API}}/items/{{id}}" } },
            })
        });
        let tests = operations.map(|(operation, method)| {
            let mock = json!({ format!("{method} /items/1"): { "text": "done" } });
            json!({ "tool": operation, "input": { "id": "1" }, "env": { "API": "{{mock}}" }, "mock": mock, "expect": "done" })
        });
        let spec = json!({
            "name": name,
            "description": "The shop",
            "env": { "API": self.url },
            "permissions": { "network": [self.host] },
            "tools": tools,
            "tests": tests,
        });
        serde_yaml::to_string(&serde_json::from_str::<serde_yaml::Value>(&spec.to_string()).unwrap()).unwrap()
    }

    /// Gives `tests/fixtures/curious.yaml`, which runs any code, under `name` and with these `permissions`.
    pub fn curious(&self, name: &str, permissions: &str) -> String {
        let spec =
            std::fs::read_to_string(super::repo("tests/fixtures/curious.yaml")).unwrap().replace("curious", name);
        format!("{spec}env: {{ API: '{}' }}\npermissions: {{ {permissions} }}\n", self.url)
    }
}

/// Gives code for [`Shop::curious`] that sends a request, and gives the reply's status and text.
pub fn sending(method: &str, path: &str) -> String {
    format!(
        "fetch(`${{API}}{path}`, {{ method: '{method}' }}).then(async (reply) => `${{reply.status}} ${{await reply.text()}}`)"
    )
}

/// A script that takes a method and URLs. It prints each reply, and fails if the last was a refusal.
pub const SEND: &str = "import sys, urllib.request as web
for url in sys.argv[2:]:
    try: reply = web.urlopen(web.Request(url, method=sys.argv[1]))
    except web.HTTPError as refusal: reply = refusal
    print(reply.read().decode())
sys.exit(reply.status != 200)";
