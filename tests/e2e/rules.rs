//! Rules by method and path, wildcard hosts, and what a tool is told of a host that it may not reach.

use crate::support::*;

#[test]
fn only_the_requests_that_a_rule_names_reach_the_host() {
    let project = Project::new().with_token();
    let mut shop = Shop::start(&project);
    let network = format!("network: [{{ host: '{}', allow: ['GET /repos/**', 'POST /repos/*/*/issues'] }}]", shop.host);
    project.create(&shop.curious("ruled", &network), &["--grant"], 0);
    let mut gateway = project.serve(&[]);
    let mut attempt = |code: &str| gateway.call("ruled", json!({ "code": code }));

    for (method, path) in [("GET", "/repos/a%2Fb?page=2"), ("POST", "/repos/ada/shop/issues")] {
        assert!(text(&attempt(&sending(method, path))).starts_with("200 "));
    }
    let refusal = format!(
        "DELETE {}/repos/ada/shop is refused: no rule allows it; add \"DELETE /repos/ada/shop\" to `allow` of {}",
        shop.url, shop.host
    );
    // The handler drops the reply, and the result still tells of the refusal.
    let quiet = attempt(&format!("{}.then(() => 'fine')", sending("DELETE", "/repos/ada/shop?key=hush")));
    assert_eq!(quiet["content"][0]["text"], "fine");
    assert_has(quiet["content"][1]["resource"]["text"].as_str().unwrap(), &refusal);
    let logs = project.smith(&["logs"]).expect(0).stdout;
    assert!(logs.contains(&refusal) && !logs.contains("hush"), "{logs}");

    for (head, cause) in [
        ("'GET /repos/../user HTTP/1.1'", "`..` segment"),
        ("'GET /repos/%2e%2e%2fuser HTTP/1.1'", "`..` segment"),
        ("'POST /repos/a/b%2Fc/issues HTTP/1.1'", "no rule allows it"),
        ("'get /repos/a HTTP/1.1'", "upper case"),
        ("'GET /repos/a HTTP/1.1', 'x-http-method-override: DELETE'", "GET as DELETE"),
        ("'GET /repos/a HTTP/1.1', 'x-original-url: /user'", "names another path"),
        ("'GET https://other.test/repos/a HTTP/1.1'", "Host names something else"),
        ("'CONNECT api.test:443 HTTP/1.1'", "Host names something else"),
        ("'PING'", "only HTTP/1 can be spoken"),
    ] {
        assert_has(attempt(&format!("raw([{head}, 'host: api.test'])")), cause);
    }
    // A second request hides behind the first, and where two headers disagree on the length of a body.
    let hidden = "'DELETE /repos/a HTTP/1.1', 'host: api.test'";
    assert_has(attempt(&format!("raw(['GET /repos/1 HTTP/1.1', 'host: api.test', '', {hidden}])")), "403 Forbidden");
    let lengths = "'content-length: 200', 'transfer-encoding: chunked', '', '0', ''";
    attempt(&format!("raw(['POST /repos/a/b/issues HTTP/1.1', 'host: api.test', {lengths}, {hidden}])"));
    let mut arrived = shop.take_requests();
    arrived.retain(|request| request != "POST /repos/a/b/issues");
    assert_eq!(arrived, ["GET /repos/a%2Fb?page=2", "POST /repos/ada/shop/issues", "GET /repos/1"]);
}

#[test]
fn the_review_shows_the_rules_and_a_narrower_set_asks_for_no_more() {
    let project = Project::new();
    let spec = |allow: &str| {
        let secrets = "secrets: [{ name: KEY, hosts: [api.test], optional: true }]";
        node_spec(
            "narrowed",
            "1",
            &format!("permissions: {{ network: [{{ host: api.test, allow: {allow} }}], {secrets} }}"),
        )
    };
    project.create(&spec("[read, POST /items/**]"), &[], 0);
    let review = project.smith(&["show", "narrowed", "--diff"]).expect(0).stdout;
    assert_has(
        &review,
        "send api.test (ports 80 and 443) only these requests: read (GET, HEAD and OPTIONS), POST /items/**",
    );
    assert!(!review.contains("connect to"), "{review}");
    project.json(&["approve", "narrowed", "--any-revision", "--yes"], 0);
    assert_eq!(project.create(&spec("[GET /items/*, POST /items/*/notes]"), &[], 0)["approved"], true);
    assert_eq!(project.create(&spec("[read, POST /users]"), &[], 0)["approved"], false);
    assert_has(&project.create(&spec("[GET items]"), &[], 2)["error"]["message"], "does not begin with `/`");
}

#[test]
fn a_run_takes_rules_and_the_tool_that_is_kept_gets_those_that_it_used() {
    let project = Project::new().with_token();
    let mut shop = Shop::start(&project);
    project.configure(&format!("approve: {{ mounts: [{{ source: . }}], network: ['{}'] }}", shop.host));
    let send = |network: &str, method: &str| {
        let url = format!("{}/items/17/notes", shop.url);
        project.exec(&["--network", network, "python3", "-c", SEND, method, &url])
    };
    let rule = format!("GET {}/items/**", shop.host);
    send(&rule, "GET").expect(0);
    let refused = send(&rule, "POST").expect(1).stderr;
    assert_eq!(refused.matches(&format!("--network 'POST {}/items/17/notes'", shop.host)).count(), 1, "{refused}");

    send(&shop.host, "POST").expect(0);
    project.json(&["keep", "noting", "--description", "Adds a note"], 0);
    let network = &project.spec("noting")["permissions"]["network"];
    assert_eq!(*network, json!([{ "host": shop.host, "allow": ["POST /items/*/notes"] }]));
    project.call(&["noting", "argument=POST", &format!("url={}/items/18/notes", shop.url)]);
    assert_has(
        project.call_error(&["noting", "argument=POST", &format!("url={}/users", shop.url)]),
        "add \"POST /users\"",
    );
    assert_eq!(shop.take_requests(), ["GET /items/17/notes", "POST /items/17/notes", "POST /items/18/notes"]);
}

#[test]
fn a_read_only_gateway_goes_by_the_method_and_says_what_it_cannot_see() {
    let project = Project::new().with_token();
    let mut shop = Shop::start(&project);
    let database = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    std::thread::spawn(move || std::io::Write::write_all(&mut database.accept().unwrap().0, b"ready"));
    project.create(&shop.spec("reading-shop"), &["--grant"], 0);
    let claims = shop.curious("claims", &format!("network: ['{}', 'localhost:{port}']", shop.host));
    project.create(&(claims + "annotations: { readOnlyHint: true }"), &["--grant"], 0);

    let mut gateway = project.serve(&["--read-only"]);
    let mut offered = gateway.tool_names();
    offered.retain(|name| !name.starts_with("smith_"));
    assert_eq!(offered, ["claims", "get_item"]);
    assert_has(&gateway.refusal("add_item", json!({ "id": "1" }))["message"], "read-only");
    gateway.call("get_item", json!({ "id": "1" }));
    let mut attempt = |code: &str| text(&gateway.call("claims", json!({ "code": code })));
    assert_has(attempt(&sending("POST", "/items/2")), "403 smith: POST");
    assert_has(attempt("raw(['PUT /items/2 HTTP/1.1', 'host: api.test'])"), "this gateway is read-only");
    assert_has(attempt(&sending("GET", "/items/3")), "200");
    assert_eq!(attempt(&format!("String(Buffer.concat(await net.connect({port}, 'localhost').toArray()))")), "ready");
    assert_eq!(shop.take_requests(), ["GET /items/1", "GET /items/3"]);

    let said = project.smith(&["serve", "--read-only"]).stderr;
    assert_has(
        &said,
        &format!("of claims, which may speak another protocol than HTTP to {}, localhost:{port}", shop.host),
    );
    assert!(!said.contains("reading-shop"), "{said}");
}

#[test]
fn a_wildcard_reaches_the_public_names_below_it() {
    let Company { project, mut proxy, _sites } = Company::new();
    // The names exist only behind the proxy, and no name server is to be asked for them.
    let project = project.with_env("RES_OPTIONS", "attempts:0");
    let code = "(await fetch(args.value)).text()";
    let network = "['*.corp.test', '*.app.localhost', { host: '*.docs.test', allow: GET /hello }]";
    project.create(&node_spec("wild", code, &format!("permissions: {{ network: {network} }}")), &["--grant"], 0);
    for host in ["eu.corp.test", "en.docs.test"] {
        assert_eq!(project.call(&["wild", &format!("value=https://{host}/hello")]), "hello over TLS");
        proxy.process.wait_for(|report| report["asked"] == format!("{host}:443"));
    }
    assert_has(project.call(&["wild", "value=http://a.b.corp.test/posts/1"]), "userId");
    assert_has(project.call(&["wild", "value=https://en.docs.test/other"]), "to `allow` of *.docs.test");
    assert_has(project.call_error(&["wild", "value=https://corp.test/hello"]), "corp.test is not an allowed host");
    assert_has(
        project.call_error(&["wild", "value=http://my.app.localhost/"]),
        "my.app.localhost has a private address",
    );
}

#[test]
fn each_kind_of_handler_is_told_the_host_that_it_lacks() {
    let project = Project::new().with_runs_approved();
    let spec = r#"
name: unlisted
description: x
tools:
  - { name: http, description: x, inputs: &host [{ name: host, required: true }], handler: { http: { url: "http://{{host}}/" } } }
  - name: python
    description: x
    inputs: *host
    handler: { python: "from urllib.request import urlopen\ndef handle(args): return urlopen('http://' + args['host']).read().decode()" }
  - { name: command, description: x, inputs: *host, handler: { command: { argv: [getent, hosts, "{{host}}"] } } }
tests:
  - { tool: http, input: { host: localhost }, mock: &mock { GET http://localhost/: { text: hi } }, expect: hi }
  - { tool: python, input: { host: localhost }, mock: *mock, expect: hi }
  - { tool: command, input: { host: localhost }, expect_contains: localhost }
permissions: { network: [localhost] }"#;
    project.create(spec, &["--grant"], 0);
    for operation in ["http", "python", "command"] {
        let refusal = project.call_error(&["unlisted", operation, "host=Elsewhere.test"]);
        assert_has(refusal, "elsewhere.test is not an allowed host; add it to `permissions.network`");
    }
    let refusal = project.call_error(&["unlisted", "python", "host=localhost:5432"]);
    ["localhost:5432", "permissions.network"].iter().for_each(|part| assert_has(&refusal, part));
    let ran = project.exec(&["--json", "python3", "-c", SEND, "GET", "https://elsewhere.test"]).expect(1).json();
    assert_has(&ran["refused"][0], "give `smith exec` --network elsewhere.test");
}
