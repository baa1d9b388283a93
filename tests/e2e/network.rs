//! Allowlists, and company proxies, CAs and indexes. Each "blocked" stands beside an "allowed".

use std::{
    io::{Read, Write},
    net::TcpListener,
    process::Command,
};

use crate::support::*;

const FETCH: &str = "(await fetch(args.value)).text()";

#[test]
fn an_allowlist_opens_its_hosts_and_ports_and_nothing_else() {
    let (project, allowed, other, on_bridge) = (Project::new(), Local::api(), Local::api(), BridgeApi::start());
    let bridge = on_bridge.url.trim_start_matches("http://");
    let spec = |hosts: &str| {
        let extra = format!("docker: {{ dependencies: [node-fetch@3] }}\npermissions: {{ network: [{hosts}] }}");
        node_spec("allowlisted", "(await (await import('node-fetch')).default(args.value)).text()", &extra)
    };
    let (port, other_port) = (allowed.port, other.port);
    let urls = [
        format!("http://localhost:{port}"),
        format!("http://127.0.0.1:{port}"),
        format!("http://localhost:{other_port}"),
        format!("http://box:{}", bridge.split_once(':').unwrap().1),
        on_bridge.url.clone(),
    ];
    let reached = |hosts: &str| {
        project.create(&spec(hosts), &["--grant"], 0);
        let mut peer = Peer::spawn(&mut project.command(&["run", "allowlisted"]));
        urls.each_ref()
            .map(|url| text(&peer.call("allowlisted", json!({ "value": format!("{url}/posts/1") }))).contains("userId"))
    };
    assert_eq!(reached(&format!("'localhost:{port}'")), [true, true, false, false, false]);
    assert_eq!(reached(&format!("'localhost:{other_port}', 'box={bridge}'")), [false, false, true, true, false]);
    assert_eq!(reached("open"), [false, false, false, false, true]);
}

#[test]
fn the_relay_carries_raw_tcp_in_bulk_and_outlasts_the_end_of_input() {
    // It speaks first, as a database does, and echoes until the client is done.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let (mut stream, mut received) = (listener.accept().unwrap().0, Vec::new());
        stream.write_all(b"hello").unwrap();
        stream.read_to_end(&mut received).unwrap();
        stream.write_all(&received).unwrap();
    });
    let project = Project::new();
    let spec = format!(
        r#"
name: raw-tcp
description: x
inputs: [{{ name: size, type: integer }}]
permissions: {{ network: ["db=localhost:{port}"] }}
handler:
  python: |
    import os, socket
    def handle(args):
        if "size" not in args: return "idle"
        data, db = os.urandom(args["size"]), socket.create_connection(("db", {port}))
        greeting = db.recv(5).decode()
        db.sendall(data)
        db.shutdown(socket.SHUT_WR)
        return f"{{greeting}} {{db.makefile('rb').read() == data}}"
tests: [{{ expect: idle }}]"#
    );
    project.create(&spec, &["--grant"], 0);
    let call = request(1, "tools/call", json!({ "name": "raw-tcp", "arguments": { "size": 5_000_000 } }));
    assert_eq!(
        text(&run(&mut project.command(&["run", "raw-tcp"]), call.to_string()).expect(0).json()["result"]),
        "hello True"
    );
}

/// `corp.test` exists only behind a proxy with a password, and only a private CA vouches for it.
struct Company {
    project: Project,
    proxy: Local,
    _sites: [Local; 2],
}

impl Company {
    const PASSWORD: &str = "pr0xy-pass";

    fn new() -> Self {
        let project = Project::new();
        // The plain runtime is built first, since the proxy is out of reach of builds on a bridge.
        project.create(&node_spec("company-warm-up", "1", ""), &[], 0);

        let folder = project.outside("corp");
        issue_certificate(&folder, "DNS:corp.test");
        let sites = [Local::api(), Local::start("index.cjs", &[folder.to_str().unwrap()])];
        let proxy =
            Local::start("proxy.cjs", &[Self::PASSWORD, &sites[0].port.to_string(), &sites[1].port.to_string()]);
        let url = format!("http://user:{}@127.0.0.1:{}", Self::PASSWORD, proxy.port);
        let project = project
            .with_env("HTTPS_PROXY", &url)
            .with_env("HTTP_PROXY", &url)
            .with_env("SMITH_CA_FILE", folder.join("ca.pem").to_str().unwrap());
        Self { project, proxy, _sites: sites }
    }
}

#[test]
fn calls_use_the_proxy_and_trust_the_private_ca() {
    let Company { project, mut proxy, _sites } = Company::new();
    for network in ["[corp.test]", "open"] {
        project.create(
            &node_spec("proxied", FETCH, &format!("permissions: {{ network: {network} }}")),
            &["--grant"],
            0,
        );
        assert_eq!(project.call(&["proxied", "value=https://corp.test/hello"]), "hello over TLS");
        proxy.process.wait_for(|report| report["asked"] == "corp.test:443");
        assert_has(project.call(&["proxied", "value=http://corp.test/posts/1"]), "userId");
        let untrusted =
            run(project.command(&["call", "proxied", "value=https://corp.test/hello"]).env_remove("SMITH_CA_FILE"), "");
        assert_has(untrusted.expect(1).stdout, "certificate");
    }
}

#[test]
fn builds_use_the_proxy_the_index_and_the_ca_and_keep_none_of_them() {
    let Company { project, proxy: _proxy, _sites } = Company::new();
    let project = project.with_env("SMITH_BUILD_NETWORK", "host").with_env("SMITH_NPM_REGISTRY", "https://corp.test/");
    let project = project.with_env("SMITH_PIP_INDEX_URL", "https://me:index-pass@corp.test/simple");
    // A new range each time, so that no earlier run's image can stand in for the download.
    let newer = 2 + std::process::id();
    let specs = [
        ("in-house-node", format!("in-house@<{newer}"), "node: export { default } from './answer.mjs'"),
        (
            "in-house-python",
            format!("in-house<{newer}"),
            "python: \"import in_house\\ndef handle(args): return in_house.WORDS\"",
        ),
    ];
    project.write("answer.mjs", "import words from 'in-house'; export default () => words;");
    for (name, dependency, handler) in specs {
        let spec = format!(
            "name: {name}\ndescription: x\ninclude: [answer.mjs]\ndocker: {{ dependencies: ['{dependency}'] }}\nhandler:\n  {handler}\ntests: [{{ expect: from our index }}]"
        );
        let untrusted = run(project.command(&["create", "-"]).env_remove("SMITH_CA_FILE"), &spec).expect(4);
        assert!(
            untrusted.stderr.to_lowercase().contains("certificate") && !untrusted.stderr.contains("-pass"),
            "{}",
            untrusted.stderr
        );
        project.create(&spec, &[], 0);
        run(
            Command::new("sh")
                .args(["-c", &format!("docker save aiwg-mcp/{name}:1.0.0 | grep -c -e pr0xy-pass -e index-pass")]),
            "",
        )
        .expect(1);
    }
    assert!(project.snapshot().iter().all(|(_, content)| !String::from_utf8_lossy(content).contains("corp.test")));
}
