//! Allowlists, and a company's proxy and CA. Each "blocked" stands beside an "allowed".

use std::{
    io::{Read, Write},
    net::TcpListener,
};

use crate::support::*;

const FETCH: &str = "(await fetch(args.value)).text()";

#[test]
fn a_download_is_whole_with_or_without_the_shortcut_which_a_handler_cannot_use() {
    if lacks(Need::LocalEngine) {
        return;
    }
    let (project, server) = (Project::new(), Local::start("large.cjs", &[]));
    let download =
        format!("Buffer.from(await (await fetch('http://localhost:{}/?type=a/b')).arrayBuffer())", server.port);
    let connect =
        "new Promise((done) => process.getBuiltinModule('net').connect('/smith/shortcut', done).on('error', done))";
    let body = format!("[{download}.equals(Buffer.alloc(3 << 20, 0xe8)), (await {connect})?.code].join()");
    let extra = format!("permissions: {{ network: ['localhost:{}'] }}", server.port);
    project.create(&node_spec("downloading", &body, &extra), &["--grant"], 0);
    let has_selinux = docker(&["info", "-f", "{{json .}}"]).contains("name=selinux");
    assert_eq!(project.call(&["--cold", "downloading"]), if has_selinux { "true,ENOENT" } else { "true,ECONNREFUSED" });

    let folder = project.outside("state/smith/shortcuts");
    let _ = std::fs::remove_dir(&folder);
    project.write(folder, "");
    assert_eq!(project.call(&["--cold", "downloading"]), "true,ENOENT");
}

#[test]
fn an_allowlist_opens_its_hosts_and_ports_and_nothing_else() {
    if lacks(Need::LocalEngine) {
        return;
    }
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
fn case_and_a_final_dot_make_no_other_host() {
    let project = Project::new().with_token();
    let api = project.guarded_api();
    let port = api.port;
    let spec = |allowed: &str, bound: &str| {
        let code = "(await fetch(args.value, { headers: { 'x-key': process.env.TOKEN } })).text()";
        let secret = format!("{{ name: TOKEN, hosts: ['{bound}'] }}");
        node_spec("dotted", code, &format!("permissions: {{ network: ['{allowed}:{port}'], secrets: [{secret}] }}"))
    };
    for (allowed, bound) in [("API.test.=LocalHost.", "api.test"), ("api.test=localhost", "HTTPS://Api.Test.")] {
        project.create(&spec(allowed, bound), &["--grant"], 0);
        for host in ["api.test", "api.test.", "API.TEST."] {
            assert_eq!(project.call(&["dotted", &format!("value=https://{host}:{port}/me")]), "ada", "{host}");
        }
    }

    let plain = Local::api();
    let extra = format!("permissions: {{ network: ['localhost:{}'] }}", plain.port);
    project.create(&node_spec("dotted-local", FETCH, &extra), &["--grant"], 0);
    assert_has(project.call(&["dotted-local", &format!("value=http://localhost.:{}/posts/1", plain.port)]), "userId");
}

#[test]
fn a_reply_that_is_reset_does_not_pass_for_whole() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = format!("localhost:{}", listener.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for (mut stream, is_reset) in listener.incoming().flatten().zip([false, true]) {
            // To close a connection whose request is still unread resets it.
            let mut request = [0; 4096];
            let _ = if is_reset { stream.peek(&mut request) } else { stream.read(&mut request) };
            stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nrow 1").unwrap();
        }
    });
    let project = Project::new();
    // Node itself takes a reset for an end if it comes together with the last data.
    let spec = format!(
        "name: resetting
description: x
inputs: [{{ name: url }}]
handler:
  python: |
    from urllib.request import urlopen
    def handle(args):
        return urlopen(args['url']).read().decode() if args else 'none'
permissions: {{ network: ['{host}'] }}
tests: [{{ expect: none }}]"
    );
    project.create(&spec, &["--grant"], 0);
    let call = ["resetting", &format!("url=http://{host}")];
    assert_eq!(project.call(&call), "row 1");
    assert_has(project.call_error(&call), "reset");
}
