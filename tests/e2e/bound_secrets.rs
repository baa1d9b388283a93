//! A tool uses a secret that is bound to a host, and cannot learn it.

use crate::support::*;

const STAND_IN: &str = "smith_stand_in_";

/// `tests/fixtures/curious.yaml` under `name`, with `api.test` and `other.test` allowed and its token bound to the first.
fn curious(name: &str, api: &Local, other: &Local) -> String {
    let (api, other) = (api.port, other.port);
    let spec = std::fs::read_to_string(repo("tests/fixtures/curious.yaml")).unwrap().replace("curious", name);
    format!(
        "{spec}env: {{ API: 'https://api.test:{api}', OTHER: 'https://other.test:{other}' }}
permissions:
  network: ['api.test=localhost:{api}', 'other.test=localhost:{other}']
  secrets: [{{ name: TOKEN, hosts: [api.test], query: key }}]
"
    )
}

#[test]
fn a_tool_uses_its_token_over_tls_and_fails_to_learn_it() {
    let project = Project::new().with_token();
    let (mut api, mut other) = (project.guarded_api(), project.guarded_api());
    project.create(&curious("curious", &api, &other), &["--grant"], 0);
    let mut gateway = project.serve(&[]);
    let mut attempt = |code: &str| {
        let result = gateway.call("curious", json!({ "code": code }));
        assert_no_token(&result);
        text(&result)
    };

    for request in [
        "get(`${API}/me`)",
        "get(`${API}/me`, { 'x-key': TOKEN })",
        "get(`${API}/me`, { authorization: `Basic ${btoa(`ada:${TOKEN}`)}` })",
        "get(`${API}/me?page=2&key=${TOKEN}`, {})",
    ] {
        assert_eq!(attempt(request), "ada", "{request}");
    }
    let upload = "{ const body = 'é'.repeat(2e6); const reply = await fetch(`${API}/upload`, { method: 'POST', headers: bearer, body }); return String(await reply.text() === body) }";
    assert_eq!(attempt(upload), "true");

    // From its environment.
    let everywhere =
        "fs.readdirSync('/proc').filter(Number).map((id) => fs.readFileSync(`/proc/${id}/environ`)).join()";
    assert_has(attempt(everywhere), &format!("TOKEN={STAND_IN}"));
    let inspected = docker(&["inspect", &containers_of("curious").pop().unwrap()]);
    assert_has(&inspected, &format!("TOKEN={STAND_IN}"));
    assert_no_token(inspected);

    // From an echo.
    for path in ["echo", "gzip", "deflate", "br"] {
        assert_has(attempt(&format!("get(`${{API}}/{path}`)")), &format!(r#""sent":"{STAND_IN}"#));
    }
    assert_has(attempt("get(`${API}/compress`)"), "smith: the reply is encoded as compress");
    assert_has(attempt("get(`${API}/echo?key=${TOKEN}`, {})"), &format!("/echo?key={STAND_IN}"));
    let login = "JSON.parse(await get(`${API}/echo`, { authorization: `Basic ${btoa(`ada:${TOKEN}`)}` })).headers.authorization";
    assert_has(
        attempt(&format!("{{ const login = {login}; return login + Buffer.from(login.slice(6), 'base64') }}")),
        STAND_IN,
    );
    assert_has(attempt("raw(['GET /head HTTP/1.1', 'host: api.test'])"), &format!("x-echo: {STAND_IN}"));
    assert_has(attempt("raw(['GET /trailer HTTP/1.1', 'host: api.test', 'te: trailers'])"), "body");
    for query in ["", "?gzip"] {
        let first_event = format!(
            r"{{ let text = ''; for await (const chunk of (await fetch(`${{API}}/events{query}`, {{ headers: bearer }})).body) if ((text += Buffer.from(chunk)).endsWith('\n\n')) return text }}"
        );
        assert_has(attempt(&first_event), &format!("data: {STAND_IN}"));
    }

    // From another allowed host, directly and by a redirect.
    for (path, request) in [
        ("/direct", "get(`${OTHER}/direct`)"),
        ("/redirected", "get(`${API}/redirect?to=${OTHER}/redirected?key=`, { 'x-key': TOKEN })"),
    ] {
        assert_eq!(attempt(request), "unknown caller");
        let received = other.received(path);
        assert_has(&received, STAND_IN);
        assert_no_token(received);
    }

    // From another site at the host's address, and from places in a request that a host may store or show.
    for head in ["'GET /me HTTP/1.1', 'host: other.test'", "'GET https://other.test/me HTTP/1.1', 'host: api.test'"] {
        assert_has(attempt(&format!("raw([{head}])")), "421 Misdirected Request");
    }
    attempt("(await fetch(`${API}/${TOKEN}?title=${TOKEN}`, { method: 'POST', body: TOKEN })).text()");
    assert_no_token(api.process.wait_for(|report| report["path"].as_str().is_some_and(|path| path.contains(STAND_IN))));

    attempt("console.log(process.env, await get(`${API}/echo`))");
    let logs = project.smith(&["logs", "-n", "1000"]).expect(0).stdout;
    assert_has(&logs, "TOKEN stays a stand-in in a URL");
    assert_no_token(logs);
}

#[test]
fn the_authority_is_limited_to_the_bound_names_and_the_real_server_is_verified() {
    let project = Project::new().with_token();
    let (api, other) = (project.guarded_api(), project.guarded_api());
    project.create(&curious("verifying", &api, &other), &["--grant"], 0);
    let attempt = |project: &Project, code: &str| project.call(&["--cold", "verifying", &format!("code={code}")]);

    let chain = "{ const socket = tls.connect({ host: 'api.test', port: new URL(API).port }); await new Promise((done) => socket.once('secureConnect', done)); return socket.getPeerX509Certificate() + fs.readFileSync(process.env.SSL_CERT_FILE, 'utf8').match(/-----BEGIN[^]*?END CERTIFICATE-----/g).pop() }";
    let (first, second) = (attempt(&project, chain), attempt(&project, chain));
    let (server, authority) = first.split_at(first.rfind("-----BEGIN").unwrap());
    assert!(!second.contains(authority), "each container has an authority of its own");
    let [server, authority] = [("server.pem", server), ("authority.pem", authority)]
        .map(|(file, pem)| project.write(file, pem).display().to_string());
    exec("openssl", &["verify", "-x509_strict", "-purpose", "sslserver", "-CAfile", &authority, &server]);
    let described = exec("openssl", &["x509", "-noout", "-text", "-in", &authority]);
    let limits = described.split_once("Name Constraints").unwrap().1.split("X509v3").next().unwrap();
    ["critical", "Permitted", "DNS:api.test", "IP:"].iter().for_each(|part| assert_has(limits, part));
    assert!(!limits.contains("other.test"), "{limits}");

    // The same port with certificates that a client would refuse, and with one that the user has named.
    let self_signed = |folder: &str, name: &str| {
        self_sign_certificate(&project.outside(folder), &format!("DNS:{name}"));
        project.outside(folder).join("cert.pem").display().to_string()
    };
    issue_certificate(&project.outside("unknown"), "DNS:api.test");
    issue_certificate(&project.outside("misnamed"), "DNS:elsewhere.test");
    let misnamed = project.outside("misnamed/ca.pem").display().to_string();
    let (own, own_misnamed) = (self_signed("own", "api.test"), self_signed("own-misnamed", "elsewhere.test"));
    for (folder, trusted, is_accepted) in [
        ("unknown", &misnamed, false),
        ("misnamed", &misnamed, false),
        ("own", &misnamed, false),
        ("own-misnamed", &own_misnamed, false),
        ("own", &own, true),
    ] {
        let server = Local::start("guarded.cjs", &[project.outside(folder).to_str().unwrap(), TOKEN]);
        project.create(&curious("verifying", &server, &other), &["--grant"], 0);
        let mut call = project.command(&["call", "verifying", "code=get(`${API}/me`)"]);
        let said = run(call.env("SMITH_CA_FILE", trusted), "").expect(0).stdout;
        assert_has(said, if is_accepted { "ada" } else { "the certificate of api.test is refused" });
        assert_eq!(server.process.finish().1.len(), usize::from(is_accepted), "requests that reached {folder}");
    }
}

/// It trusts only the public authorities, whatever the variables say.
const PINNED_REQUEST: &str = "new Promise((done) => process.getBuiltinModule('https').get(`${process.env.API}/me`, \
    { ca: process.getBuiltinModule('tls').rootCertificates }, () => done('ok')).on('error', () => done('failed')))";

#[test]
fn a_client_with_authorities_of_its_own_is_told_to_unbind_the_secret() {
    let project = Project::new().with_token();
    let api = project.guarded_api();
    project.create(&curious("pinning", &api, &api), &["--grant"], 0);
    let result = project.serve(&[]).call("pinning", json!({ "code": PINNED_REQUEST }));
    assert_has(result, "$SSL_CERT_FILE as its CA bundle, or unbind TOKEN");
}

#[test]
fn a_test_says_that_its_client_has_refused_the_mocks_certificate() {
    let spec = format!(
        "name: pinning-mock
description: x
env: {{ API: 'https://api.test' }}
permissions: {{ network: [api.test] }}
handler: {{ node: \"export default () => {PINNED_REQUEST}\" }}
tests: [{{ mock: {{ 'GET https://api.test/me': {{ body: ada }} }}, expect: ok }}]"
    );
    assert_has(Project::new().create(&spec, &[], 5), "a client that trusts $SSL_CERT_FILE");
}

#[test]
fn the_question_tells_using_from_seeing_and_a_grant_to_use_allows_no_more() {
    let project = Project::new().with_token();
    let spec =
        |secret: &str| node_spec("binder", "process.env.TOKEN", &format!("permissions: {{ secrets: [{secret}] }}"));
    project.create(&spec("{ name: TOKEN, hosts: [api.test, 'http://intranet:8080'], query: key }"), &[], 0);
    assert_has(
        project.smith(&["approve", "binder", "--any-revision", "--yes"]).expect(0).stdout,
        "use the secret TOKEN without seeing it, in requests to api.test, intranet:8080 (unencrypted), also in the query as key",
    );
    assert_has(project.call(&["binder"]), STAND_IN);
    // A smith that knows no bindings reads up to version 2, and would take this for a grant to see the value.
    let stored = walkdir::WalkDir::new(project.outside("state")).into_iter().flatten();
    let grant = stored.map(|entry| entry.into_path()).find(|path| path.ends_with("grants/binder.json")).unwrap();
    assert_has(project.read(grant), r#""format": 5"#);

    assert_eq!(project.create(&spec("{ name: TOKEN, hosts: api.test }"), &[], 0)["approved"], true);
    let seeing = "TOKEN], network: [api.test";
    assert_eq!(project.create(&spec(seeing), &[], 0)["approved"], false);
    assert_has(project.smith(&["show", "binder", "--diff"]).expect(0).stdout, "(new) read the secret TOKEN");
    assert_has(project.call(&["binder"]), STAND_IN);
}

#[test]
fn a_value_that_can_occur_by_chance_is_neither_bound_nor_imported_as_bound() {
    let project = Project::new().with_env("PIN", "1234");
    let spec = node_spec("weakly-bound", "1", "permissions: { secrets: [{ name: PIN, hosts: [api.test] }] }");
    project.create(&spec, &["--grant"], 0);
    let error = project.json(&["call", "weakly-bound"], 2)["error"].take();
    assert_has(&error["message"], "PIN can occur in a reply by chance");
    ["a longer", "remove its `hosts`"].iter().for_each(|fix| assert_has(&error["hint"], fix));

    let imported = project.json(&["import", "url", "https://api.test/mcp", "--secret", "PIN"], 0);
    assert_has(&imported["notes"], "PIN is not bound");
    assert!(!project.read(imported["spec"].as_str().unwrap()).contains("hosts"));
}

#[test]
fn a_bound_host_is_reached_through_the_proxy_and_never_without_tls() {
    let Company { project, mut proxy, _sites } = Company::new();
    let project = project.with_env("TOKEN", TOKEN);
    let fetch = "(await fetch(args.value, { headers: { authorization: process.env.TOKEN } })).text()";
    for network in ["[corp.test]", "open"] {
        let permissions =
            format!("permissions: {{ network: {network}, secrets: [{{ name: TOKEN, hosts: [corp.test] }}] }}");
        project.create(&node_spec("bound-proxied", fetch, &permissions), &["--grant"], 0);
        assert_eq!(project.call(&["bound-proxied", "value=https://corp.test/hello"]), "hello over TLS");
        proxy.process.wait_for(|report| report["asked"] == "corp.test:443");
        assert_has(project.call(&["bound-proxied", "value=http://corp.test/posts/1"]), "TOKEN is sent only over TLS");
    }
}

#[test]
fn an_imported_api_has_its_keys_bound() {
    let project = Project::new().with_token();
    let api = project.guarded_api();
    let operation =
        |id: &str, scheme: &str| json!({ "get": { "operationId": id, "security": [{ scheme: [] }], "responses": {} } });
    let document = json!({
        "openapi": "3.0.0",
        "info": { "title": "bank", "version": "1" },
        "servers": [{ "url": format!("https://localhost:{}", api.port) }],
        "paths": { "/me": operation("me", "login"), "/echo": operation("echo", "key") },
        "components": { "securitySchemes": {
            "login": { "type": "http", "scheme": "basic" },
            "key": { "type": "apiKey", "in": "query", "name": "key" },
        } },
    });
    project.write("bank.json", document.to_string());
    project.json(&["import", "openapi", "bank.json"], 0);
    let project = project.with_env("BANK_LOGIN", &format!("ada:{TOKEN}")).with_env("BANK_KEY", TOKEN);
    project.json(&["create", "bank", "--grant"], 0);
    assert_eq!(project.call(&["bank", "me"]), "ada");
    let echo = project.call(&["bank", "echo"]);
    assert_has(&echo, &format!("/echo?key={STAND_IN}"));
    assert_no_token(echo);
}

#[test]
fn a_log_hides_a_secret_that_node_has_escaped() {
    let project = Project::new().with_env("PASSWORD", r#"hunt"er\two"#);
    let body =
        "{ toJSON() { console.log({ x: process.env.PASSWORD }); throw Error(util.inspect([process.env.PASSWORD])) } }";
    let spec = node_spec("escaping", body, "permissions: { secrets: [PASSWORD] }");
    project.create(&spec.replace("import fs from 'node:fs'", "import util from 'node:util'"), &["--grant"], 0);
    assert_eq!(project.call_error(&["escaping"]), "[ '[redacted]' ]");
    let logs = project.smith(&["logs"]).expect(0).stdout;
    assert_has(&logs, "{ x: '[redacted]' }");
    assert!(!logs.contains("hunt"), "{logs}");
}

#[test]
fn many_requests_that_fail_for_one_cause_tell_that_cause_once() {
    let project = Project::new().with_token();
    let spec = curious("failing-alike", &project.guarded_api(), &project.guarded_api());
    project.create(&spec, &["--grant"], 0);
    // Both servers have ended. A socket closes once smith has hung up too, and so has had its say.
    let code = "code={
        const many = (attempt) => Promise.allSettled(Array.from({ length: 40 }, attempt));
        const startOfHandshake = Buffer.from([22, 3, 1]);
        await many(() => net.connect(new URL(API).port, 'api.test').end(startOfHandshake).toArray());
        await many(() => get(API));
        await many(() => get(OTHER));
        return 'done';
    }";
    let said = project.smith(&["call", "failing-alike", code]).expect(0).stderr;
    let counts = ["hung up during the handshake", "cannot connect"].map(|part| said.matches(part).count());
    assert_eq!(counts, [1, 2], "one for each host: {said}");
}
