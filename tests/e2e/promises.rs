//! The eight promises of a rendered server, for each kind of handler. Those that need no container have none.

use std::sync::{LazyLock, Mutex};

use crate::support::*;

struct Server {
    supervisor: Supervisor,
    /// Whether its handlers ask `fixtures/api.cjs`.
    has_api: bool,
}

impl Server {
    fn build(kind: &str) -> Self {
        let load = |name: &str| {
            serde_yaml::from_str::<Value>(
                &std::fs::read_to_string(repo(&format!("tests/fixtures/promises/{name}.yaml"))).unwrap(),
            )
            .unwrap()
        };
        let (mut spec, own) = (load("common"), load(kind));
        spec["name"] = format!("promises-{kind}").into();
        spec["handler"] = own["handler"].clone();
        spec["env"] = own["env"].clone();
        // That Node needs a whole glibc.
        spec["docker"]["base_image"] = json!(crate::OTHER_NODE.filter(|_| kind != "python").map(|_| "node:24-slim"));
        for tool in spec["tools"].as_array_mut().unwrap() {
            tool["handler"] = own["handlers"][tool["name"].as_str().unwrap()].clone();
        }
        for test in spec["tests"].as_array_mut().unwrap() {
            test.as_object_mut().unwrap().extend(own["fixtures"].as_object().cloned().unwrap_or_default());
        }
        let project = Project::new();
        project.create(&spec.to_string(), &[], 0);
        Self { supervisor: project.supervisor(&format!("promises-{kind}")), has_api: kind == "http" }
    }

    fn run(&self) -> Peer {
        static API: LazyLock<Mutex<Local>> = LazyLock::new(|| Local::api().into());
        if crate::OTHER_NODE.is_some() || self.supervisor.needs_a_container() {
            return self.in_container(&[]);
        }
        let api = self.has_api.then(|| format!("API=http://127.0.0.1:{}", API.lock().unwrap().port));
        self.supervisor.start(api.as_deref().as_slice())
    }

    /// Under plain `docker run`.
    fn in_container(&self, options: &[&str]) -> Peer {
        static API: LazyLock<BridgeApi> = LazyLock::new(BridgeApi::start);
        let api = format!("API={}", if self.has_api { &API.url } else { "" });
        Peer::docker_on(crate::OTHER_NODE, self.supervisor.image(), &[&["-e", &api], options].concat())
    }

    /// A running container with a name, for `docker` to act on.
    fn named(&self, purpose: &str) -> (Peer, String) {
        let name = format!(
            "smith-test-{}-{purpose}-{}",
            self.supervisor.image().rsplit(':').next().unwrap(),
            std::process::id()
        );
        let mut peer = self.in_container(&["--name", &name]);
        peer.ask("ping", json!({}));
        (peer, name)
    }
}

fn answers_every_opening(server: &Server) {
    let echo = json!({ "name": "echo", "arguments": { "text": "hi" } });
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        assert_eq!(server.run().ask("initialize", hello(version))["protocolVersion"], version);
    }
    assert_eq!(server.run().ask("tools/call", echo.clone())["structuredContent"]["text"], "hi");

    let stateless = server.run().ask("tools/call", modern(echo.clone()));
    assert_eq!((&stateless["resultType"], &stateless["structuredContent"]["text"]), (&json!("complete"), &json!("hi")));

    let mut probing = server.run();
    assert_has(&probing.ask("server/discover", modern(json!({})))["supportedVersions"], "2026-07-28");
    assert_eq!(probing.ask("initialize", hello("2025-11-25"))["protocolVersion"], "2025-11-25");
    assert_eq!(probing.ask("tools/call", echo)["structuredContent"]["text"], "hi");
}

fn finishes_its_calls_at_end_of_input(server: &Server) {
    let mut peer = server.run();
    let ids: Vec<_> = (0..20).map(|_| peer.begin("slow", json!({ "ms": 300 }))).collect();
    let (code, mut replies) = peer.finish();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(code, 0);
    assert_eq!(
        replies.iter().map(|reply| (reply["id"].as_u64().unwrap(), text(&reply["result"]))).collect::<Vec<_>>(),
        ids.into_iter().map(|id| (id, "done".to_owned())).collect::<Vec<_>>()
    );
}

fn exits_on_sigterm_as_pid_one(server: &Server) {
    let (mut peer, name) = server.named("stop");
    peer.begin("spin", json!({ "really": true }));
    docker(&["stop", "--time", "2", &name]);
    // The engine's SIGKILL after two seconds would give 137.
    assert_eq!(peer.finish().0, 0);
}

fn keeps_stdout_for_the_protocol(server: &Server) {
    let mut peer = server.run();
    let ids = [peer.begin("noisy", json!({})), peer.begin("noisy", json!({}))];
    for id in ids {
        assert_eq!(text(&peer.result(id)), "done");
    }
    assert_eq!(peer.finish(), (0, vec![]));
}

fn stops_a_call_and_spares_the_others(server: &Server) {
    let mut peer = server.run();
    let [endless, cancelled] = [(); 2].map(|()| peer.begin("spin", json!({ "really": true })));
    let bystander = peer.begin("slow", json!({ "ms": 1500 }));
    assert_eq!(peer.call("crash", json!({ "really": true }))["isError"], true);
    peer.notify("notifications/cancelled", json!({ "requestId": cancelled }));

    assert_eq!(text(&peer.result(bystander)), "done");
    assert_has(text(&peer.result(endless)), "timed out after 6s");
    assert_eq!(text(&peer.call("slow", json!({ "ms": 1 }))), "done");
    assert_eq!(peer.finish(), (0, vec![]), "a cancelled call gets no reply");
}

fn validates_arguments(server: &Server) {
    let mut peer = server.run();
    let read = peer.call("echo", json!({ "text": "7", "count": "890", "options": "{\"a\":1}" }));
    assert_eq!(read["structuredContent"], json!({ "text": "7", "count": 890, "options": { "a": 1 } }));

    let bad = [
        (json!({}), "`text` is required"),
        (json!({ "text": 7 }), "`text`"),
        (json!({ "text": "", "count": "" }), "`count`"),
        (json!({ "text": "", "count": "1.5" }), "`count`"),
        (json!({ "text": "", "count": "9007199254740993.5" }), "`count`"),
        (json!({ "text": "", "cuont": 1 }), "`cuont` is unknown"),
    ];
    for (arguments, complaint) in bad {
        let result = peer.call("echo", arguments);
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        assert_has(text(&result), complaint);
    }

    let large = "é".repeat(1_500_000);
    assert!(peer.call("echo", json!({ "text": large }))["structuredContent"]["text"] == large);
}

fn lists_a_portable_schema(server: &Server) {
    let listed = server.run().ask("tools/list", json!({}));
    assert_eq!(listed["tools"].as_array().unwrap().len(), 7);
    assert_portable(&listed["tools"]);
}

pub fn assert_portable(tools: &Value) {
    fn walk(schema: &Value) {
        assert!(schema.get("$ref").or(schema.get("$schema")).is_none(), "{schema}");
        assert!(schema["type"] != "array" || schema["items"].is_object(), "{schema}");
        assert!(schema["type"] != "json", "{schema}");
        let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
        fields.chain(schema.as_array().into_iter().flatten()).for_each(walk);
    }
    for schema in tools.as_array().unwrap().iter().map(|tool| &tool["inputSchema"]) {
        assert_eq!(schema["type"], "object");
        assert!(["anyOf", "oneOf", "allOf"].iter().all(|key| schema.get(key).is_none()), "{schema}");
        walk(schema);
    }
}

fn bounds_its_results(server: &Server) {
    let mut peer = server.run();
    let cut = text(&peer.call("text", json!({ "size": 11_000_000 })));
    let (kept, mark) = cut.split_once('\n').unwrap();
    assert!(kept == "é".repeat(2 << 20));
    assert_has(mark, "cut: the text is over limits.output");

    let refused = peer.call("image", json!({ "size": 11_000_000 }));
    assert_eq!(refused["isError"], true);
    assert_has(text(&refused), "limits.output");
    assert_eq!(peer.call("image", json!({ "size": 10 }))["content"][0]["mimeType"], "image/png");
}

fn runs_as_a_plain_user(server: &Server) {
    let (mut peer, name) = server.named("user");
    assert_eq!(peer.call("echo", json!({ "text": "hi" }))["structuredContent"]["text"], "hi");
    assert_has(docker(&["exec", &name, "grep", "Uid", "/proc/1/status"]), "1000\t1000");
}

macro_rules! for_each_kind {
    ($($kind:ident),* => $promises:tt) => { $(for_each_kind!($kind $promises);)* };
    ($kind:ident [$($promise:ident,)*]) => {
        mod $kind {
            static SERVER: super::LazyLock<super::Server> = super::LazyLock::new(|| super::Server::build(stringify!($kind)));
            $(#[test] fn $promise() { super::$promise(&SERVER) })*
        }
    };
}

for_each_kind!(node, python, command, http => [
    answers_every_opening,
    finishes_its_calls_at_end_of_input,
    exits_on_sigterm_as_pid_one,
    keeps_stdout_for_the_protocol,
    stops_a_call_and_spares_the_others,
    validates_arguments,
    lists_a_portable_schema,
    bounds_its_results,
    runs_as_a_plain_user,
]);
