//! `smith login`, against an authorisation server on loopback.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::support::*;

/// Runs `smith login`, and visits its page as a browser does.
fn log_in(project: &Project, options: &[&str]) -> (i32, Value) {
    let mut login = project.command(&[&["login", "guarded", "--json", "--no-browser"], options].concat());
    let mut login = login.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map_while(Result::ok);
    if let Some(page) = lines.find(|line| line.starts_with("http")) {
        assert_has(&page, "code_challenge_method=S256");
        let visit = "const page = new URL(process.argv[1]), back = page.searchParams.get('redirect_uri');
            fetch(`${back}?code=forged&state=wrong`).then(() => fetch(page)).catch(() => {})";
        exec("node", &["-e", visit, &page]);
    }
    let output = login.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn a_login_is_kept_as_a_secret_and_renewed() {
    let (project, server) = (Project::new(), Local::start("servers/sessions.mjs", &["0", "oauth"]));
    let tell_server = |path| assert_eq!(post(&format!("localhost:{}", server.port), path, &[], "").0, 200);
    project.json(&["import", "url", &server.url("/mcp"), "--name", "guarded"], 0);
    assert_has(&project.json(&["create", "guarded", "--grant"], 5)["error"]["hint"], "smith login guarded");
    assert_has(&log_in(&project, &["--scope", "everything"]).1["error"]["message"], "access_denied");

    let (code, login) = log_in(&project, &[]);
    assert_eq!((code, &project.json(&["secret", "list"], 0)["secrets"]), (0, &json!([login["secret"]])), "{login}");
    project.json(&["create", "guarded", "--grant"], 0);
    let mut peers = [project.serve(&[]), project.attentive_client(&["run", "guarded"]).0];
    // A refresh token works only once, and two processes want it at the same time.
    for _ in 0..3 {
        let calls = peers.each_mut().map(|peer| peer.begin("test_simple_text", json!({})));
        peers.iter_mut().zip(calls).for_each(|(peer, id)| assert_eq!(text(&peer.result(id)), "Some text"));
        tell_server("/expire");
    }
    assert!(!docker(&["inspect", &containers_of("guarded")[0]]).contains("access-"));

    // The token is for this tool alone.
    project.json(&["import", "url", &server.url("/mcp"), "--name", "another"], 0);
    assert_has(&project.json(&["create", "another", "--grant"], 5)["error"]["hint"], "smith login another");

    tell_server("/revoke");
    assert_has(text(&peers[0].call("test_simple_text", json!({}))), "run `smith login guarded`");
    assert_eq!(log_in(&project, &[]).0, 0);
    assert_eq!(text(&peers[0].call("test_simple_text", json!({}))), "Some text");

    project.json(&["remove", "guarded", "--purge"], 0);
    assert_eq!(project.json(&["secret", "list"], 0)["secrets"], json!([]));
}

#[test]
fn a_missing_scope_is_named_and_added_to_those_of_the_login() {
    let (project, server) = (Project::new(), Local::start("servers/sessions.mjs", &["0", "oauth"]));
    project.json(&["import", "url", &server.url("/mcp"), "--name", "guarded"], 0);
    assert_eq!(log_in(&project, &[]).0, 0);
    project.json(&["create", "guarded", "--grant"], 0);
    let mut gateway = project.serve(&[]);
    assert_has(text(&gateway.call("test_image_content", json!({}))), "`smith login guarded --scope images`");

    // The server refuses a login that lacks the first one's scope.
    assert_eq!(log_in(&project, &["--scope", "images"]).0, 0);
    assert_eq!(gateway.call("test_image_content", json!({}))["content"][0]["type"], "image");
}

#[test]
fn the_error_of_another_issuer_is_not_shown() {
    let (project, server) = (Project::new(), Local::start("servers/sessions.mjs", &["0", "oauth"]));
    project.json(&["import", "url", &server.url("/mcp"), "--name", "guarded"], 0);
    let answer = log_in(&project, &["--scope", "foreign"]).1.to_string();
    assert!(answer.contains("as its issuer") && !answer.contains("access_denied"), "{answer}");
}

#[test]
fn a_login_to_a_server_without_oauth_says_so() {
    let (project, server) = (Project::new(), Local::reference(0));
    project.json(&["import", "url", &server.url("/mcp"), "--name", "guarded"], 0);
    let (code, answer) = log_in(&project, &[]);
    assert_eq!(code, 2);
    assert_has(&answer["error"]["message"], "names no authorisation server");
}

#[test]
fn a_login_sends_a_secret_part_of_the_url_only_after_a_yes() {
    let (project, server) = (Project::new(), Local::start("servers/sessions.mjs", &["0", "oauth"]));
    project.json(&["import", "url", &server.url("/acme"), "--name", "guarded"], 0);
    run(&mut project.command(&["secret", "set", "GUARDED_PATH"]), "mcp").expect(0);
    assert_eq!(log_in(&project, &[]).0, 7);
    assert_eq!(log_in(&project, &["--grant"]).0, 0);
    project.json(&["create", "guarded"], 0);
    assert_eq!(project.call(&["guarded", "test_simple_text"]), "Some text");
}
