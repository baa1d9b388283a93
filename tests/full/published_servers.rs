//! Servers from npm and PyPI become tools.

use crate::{promises::assert_portable, support::*};

#[test]
fn an_npm_server_is_pinned_sandboxed_and_called() {
    let project = Project::new();
    project.write("docs/note.txt", "from the host");
    let import = ["import", "npm", "@modelcontextprotocol/server-filesystem", "--mount", "docs:/docs", "--", "/docs"];
    project.smith(&import).expect(0);
    assert_has(
        project.read(format!("{MCPSMITH}/tools/server-filesystem.yaml")),
        "npm: '@modelcontextprotocol/server-filesystem@20",
    );
    assert_portable(&project.json(&["create", "server-filesystem", "--grant"], 0)["tools"]);
    assert_eq!(project.json(&["list"], 0)["tools"][0]["status"], "protocol-only");
    assert_eq!(project.call(&["server-filesystem", "read_text_file", "path=/docs/note.txt"]), "from the host");
    assert_has(project.call_error(&["server-filesystem", "write_file", "path=/docs/new", "content=x"]), "read-only");
    assert_has(&project.json(&["import", "npm", "is-number@999"], 4)["error"]["log"], "999");
}

#[test]
fn a_pypi_server_gets_the_promises_of_the_supervisor() {
    let project = Project::new();
    project.json(&["import", "pypi", "mcp-server-time", "--name", "clock"], 0);
    assert_has(project.read(format!("{MCPSMITH}/tools/clock.yaml")), "pypi: mcp-server-time==");
    let created = project.json(&["create", "clock"], 0);

    // A bare call with stdin closed at once, which the Python SDK would refuse.
    let mut peer = Peer::docker(created["image"].as_str().unwrap(), &[]);
    peer.begin("get_current_time", json!({ "timezone": "Asia/Tokyo" }));
    let (code, replies) = peer.finish();
    assert_eq!(code, 0);
    assert_has(text(&replies[0]["result"]), "+09:00");
}

/// A server as a newcomer gets it: imported, and then changed only as smith's messages say.
struct Imported {
    project: Project,
    name: String,
}

impl Imported {
    fn new(project: Project, import: &str) -> Self {
        let words: Vec<_> = ["--json", "import"].into_iter().chain(import.split(' ')).collect();
        let name = project.smith(&words).expect(0).json()["name"].as_str().unwrap().into();
        Self { project, name }
    }

    #[track_caller]
    fn create(&self, code: i32) -> Value {
        self.project.json(&["create", &self.name, "--grant"], code)
    }

    /// Adds to the spec each `key: value` and each option that `message` has in backticks, and the `options` in its text.
    fn follow(&self, message: &str, options: &[&str]) {
        let path = format!("{MCPSMITH}/tools/{}.yaml", self.name);
        let mut spec: Value = serde_yaml::from_str(&self.project.read(&path)).unwrap();
        let mut args = spec["handler"]["server"]["args"].as_array().cloned().unwrap_or_default();
        options.iter().for_each(|option| assert_has(message, option));
        for quoted in message.split('`').skip(1).step_by(2).chain(options.iter().copied()) {
            if quoted.starts_with("--") {
                args.push(quoted.into());
            } else if quoted.ends_with('}') {
                let keys: serde_json::Map<_, _> = serde_yaml::from_str(quoted).unwrap();
                spec.as_object_mut().unwrap().extend(keys);
            }
        }
        spec["handler"]["server"]["args"] = args.into();
        self.project.write(path, spec.to_string());
    }

    #[track_caller]
    fn mend_start(&self, key: &str) {
        let error = self.create(5)["error"].take();
        assert_eq!(error["key"], key, "{error}");
        self.follow(error["hint"].as_str().unwrap(), &[]);
        self.create(0);
    }

    /// Follows the error of a call, and returns the text of the same call after that.
    #[track_caller]
    fn mend_call(&self, call: &[&str], options: &[&str]) -> String {
        let call = [&[self.name.as_str()], call].concat();
        self.follow(&self.project.call_error(&call), options);
        self.create(0);
        self.project.call(&call)
    }
}

#[test]
fn server_everything_offers_all_that_it_does_when_called_directly() {
    let server = Imported::new(Project::new(), "npm @modelcontextprotocol/server-everything@2026.8.31");
    server.create(0);
    for command in [&["run", "server-everything"][..], &["serve"]] {
        let (mut peer, _) = server.project.attentive_client(command);
        let long = json!({ "duration": 33, "steps": 11 });
        let tools = peer.tool_names();
        for asking in ["get-roots-list", "trigger-elicitation-request", "trigger-sampling-request"] {
            assert!(tools.contains(&asking.into()), "{tools:?}");
        }
        assert_eq!(peer.listed("prompts/list", "prompts", "name").len(), 4);
        let uris = peer.listed("resources/list", "resources", "uri");
        assert_eq!(uris.len(), 7);
        assert_has(&peer.ask("resources/read", json!({ "uri": uris[0] }))["contents"][0]["text"], "Everything");

        let sampling = peer.begin("trigger-sampling-request", json!({ "prompt": "Rhyme" }));
        let request = peer.hear("sampling/createMessage");
        peer.reply(
            &request,
            json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "Time" } }),
        );
        assert_has(text(&peer.result(sampling)), "Time");
        assert_has(text(&peer.call("trigger-long-running-operation", long)), "completed");
    }
}

#[test]
fn server_memory_keeps_its_graph_from_one_container_to_the_next() {
    let server = Imported::new(Project::new(), "npm @modelcontextprotocol/server-memory@2026.8.31");
    server.create(0);
    server.mend_call(&["create_entities", r#"entities={"name":"Ada","entityType":"person","observations":[]}"#], &[]);
    assert_has(server.project.call(&["server-memory", "read_graph"]), "Ada");
}

#[test]
fn server_sequential_thinking_keeps_its_history_or_says_that_it_is_lost() {
    let server = Imported::new(Project::new(), "npm @modelcontextprotocol/server-sequential-thinking@2026.8.31");
    server.create(0);
    let mut peer = server.project.serve(&["--idle-timeout", "3s"]);
    let thought = json!({ "thought": "So", "thoughtNumber": 1, "totalThoughts": 3, "nextThoughtNeeded": true });
    let mut think = || peer.call("sequentialthinking", thought.clone())["structuredContent"].take();
    assert_eq!([think(), think()].map(|result| result["thoughtHistoryLength"].clone()), [1, 2]);
    eventually("it is stopped", || containers_of(&server.name).is_empty());
    assert_has(&think()["smith_notices"], "state from earlier calls is lost");
}

#[test]
fn mcp_server_git_is_checked_with_its_repository() {
    let project = Project::new();
    let repository = project.write("repo/new.txt", "").with_file_name("");
    exec("git", &["init", "-q", repository.to_str().unwrap()]);
    let server = Imported::new(project, "pypi mcp-server-git==2026.10.19 --mount repo:/repo -- --repository /repo");
    server.mend_start("docker.packages");
    assert_has(server.project.call(&["mcp-server-git", "git_status", "repo_path=/repo"]), "new.txt");
}

#[test]
fn mcp_server_sqlite_gets_an_older_sdk_and_keeps_its_database() {
    let server = Imported::new(Project::new(), "pypi mcp-server-sqlite==2025.4.25");
    server.mend_start("docker.dependencies");
    server.project.call(&["mcp-server-sqlite", "create_table", "query=CREATE TABLE plums (n)"]);
    assert_has(server.project.call(&["mcp-server-sqlite", "list_tables"]), "plums");
}

#[test]
fn mcp_server_fetch_reads_a_page_once_its_host_is_allowed() {
    let (server, page) = (Imported::new(Project::new(), "pypi mcp-server-fetch"), Local::api());
    server.create(0);
    assert_has(
        server.mend_call(&["fetch", &format!("url={}", page.url("/plums"))], &["--allow-private-ips"]),
        "/plums",
    );
}

#[test]
fn playwright_opens_a_page_in_debians_chromium() {
    let page = Local::api();
    let server =
        Imported::new(Project::new(), &format!("npm @playwright/mcp@0.0.86 --network localhost:{}", page.port));
    server.create(0);
    let url = page.url("/plums");
    assert_has(server.mend_call(&["browser_navigate", &format!("url={url}")], &[]), &url);
    let mut peer = server.project.serve(&[]);
    peer.call("browser_navigate", json!({ "url": url }));
    assert_has(
        text(&peer.call("browser_evaluate", json!({ "function": "() => document.body.innerText" }))),
        "user-agent",
    );
}
