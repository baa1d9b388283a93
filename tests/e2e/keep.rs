//! `smith keep` and `call --record` make a test of what has happened.

use crate::support::*;

const FETCH: &str = "
import json, os, sys, time, urllib.request
def get(url):
    request = urllib.request.Request(url, headers={'Authorization': 'Bearer ' + os.environ['TOKEN']})
    return urllib.request.urlopen(request).read().decode()
get(sys.argv[1] + '/head')
echo = json.loads(get(sys.argv[1] + '/echo?page=2'))
print(json.dumps({'user': get(sys.argv[1] + '/me'), 'url': echo['url'], 'sent': echo['sent'], 'at': time.time()}))
";

fn keep(project: &Project, name: &str) -> Ran {
    project.smith(&["keep", name, "--description", "A run that was kept"])
}

fn all_files(project: &Project) -> String {
    let entries = walkdir::WalkDir::new(&project.root)
        .into_iter()
        .chain(walkdir::WalkDir::new(project.outside("state/smith/projects")));
    entries.flatten().filter_map(|entry| std::fs::read_to_string(entry.path()).ok()).collect()
}

#[test]
fn a_call_with_a_bound_token_is_kept_and_passes_in_a_clone_without_the_api() {
    let project = Project::new().with_token();
    let mut api = project.guarded_api();
    let host = format!("localhost:{}", api.port);
    project.configure(&format!("approve: {{ mounts: [{{ source: . }}], network: ['{host}'], secrets: [TOKEN] }}"));
    let url = format!("https://{host}");
    let ran =
        project.exec(&["--secret", &format!("TOKEN@{host}"), "--", "python3", "-c", FETCH, &url]).expect(0).json();
    assert_eq!((&ran["user"], &api.received("/me")["hasToken"]), (&json!("ada"), &json!(true)));

    keep(&project, "whoami").expect(0);
    let spec = project.spec("whoami");
    assert_eq!(spec["handler"]["command"]["argv"], json!(["python3", "-c", FETCH, "{{url}}"]));
    let mounts = json!([{ "source": ".", "target": "/workspace" }]);
    let network = json!([{ "host": host, "allow": ["read"] }]);
    let secrets = json!([{ "name": "TOKEN", "hosts": [host] }]);
    assert_eq!(spec["permissions"], json!({ "network": network, "mounts": mounts, "secrets": secrets }));
    assert_eq!(spec["tests"][0]["mock"][format!("GET {url}/me")], json!({ "text": "ada" }));
    assert_eq!(spec["tests"][0]["expect"], json!({ "user": "ada", "url": "/echo?page=2" }));
    let stored = all_files(&project);
    assert_no_token(&stored);
    assert!(!stored.contains(ran["sent"].as_str().unwrap()) && !spec.to_string().contains("cookie"));

    // This is the first request since the run's.
    let output = project.call(&["whoami", &format!("url={url}/later")]);
    assert_eq!(
        api.process.wait_for(|report| report["path"] != "/echo" && report["path"] != "/head")["path"],
        "/later/head",
        "{output}"
    );
    drop(api);
    project.commit();
    assert_eq!(project.git_clone(&[]).json(&["test", "whoami"], 0)["tests"]["passed"], 1);
}

#[test]
fn a_host_with_no_bound_secret_is_recorded_unless_smith_cannot_open_its_tls() {
    let project = Project::new().with_token();
    let api = project.guarded_api();
    issue_certificate(&project.root.join("own"), "DNS:localhost");
    let private = Local::start("guarded.cjs", &[project.root.join("own").to_str().unwrap(), TOKEN]);
    let hosts = [format!("api.test=localhost:{}", api.port), format!("localhost:{}", private.port)];
    project
        .configure(&format!("approve: {{ mounts: [{{ source: . }}], network: {}, secrets: [TOKEN] }}", json!(hosts)));
    let exec = |words: &[&str]| {
        project.exec(&[&["--network", &hosts[0], "--network", &hosts[1], "--secret", "TOKEN", "--"], words].concat())
    };

    let fetch = format!(
        "fetch('https://api.test:{}/gzip?key=' + encodeURIComponent(process.env.TOKEN)).then((reply) => reply.json()).then((echo) => console.log(echo.headers.host))",
        api.port
    );
    exec(&["node", "-e", &fetch]).expect(0);
    keep(&project, "zipped").expect(0);
    assert_eq!(project.spec("zipped")["tests"][0]["expect"], format!("api.test:{}\n", api.port));
    assert_no_token(all_files(&project));

    let pinned = "import http.client as h, ssl, sys; c = h.HTTPSConnection(sys.argv[1], context=ssl.create_default_context(cafile=sys.argv[2])); c.request('GET', '/'); print(c.getresponse().status)";
    assert_eq!(exec(&["python3", "-c", pinned, &hosts[1], "own/ca.pem"]).expect(0).stdout, "401\n");
    assert_has(keep(&project, "private").expect(5).stderr, "TLS that smith cannot open");

    std::fs::copy(project.outside("tls/ca.pem"), project.root.join("ca.crt")).unwrap();
    let own_list = ["python3", "-c", pinned, &format!("api.test:{}", api.port), "ca.crt"];
    assert_has(exec(&own_list).expect(1).stderr, "try again");
    assert_eq!(exec(&own_list).expect(0).stdout, "401\n");
}

#[test]
fn files_are_taken_as_they_were_and_a_run_that_makes_no_test_is_not_registered() {
    let project = Project::new().with_runs_approved();
    let long = "var b;\n".repeat(300);
    project.write("app/src/a.js", "var a;\n");
    project.write("app/src/b.js", &long);
    project.write("app/.env", "KEY=LEAK");
    project.write("fix.sh", "cat .env; grep -rc var \"$1\" | sort; sed -i s/var/let/ \"$1\"/*.js\n");
    let mut command = project.command(&["exec", "--write", "src", "--json", "--", "sh", "../fix.sh", "src"]);
    let id = run(command.current_dir(project.root.join("app")), "").expect(0).json()["run"].take();

    project.exec(&["--", "python3", "-c", "import time; print(int(time.time()))"]).expect(0);
    assert_has(
        keep(&project, "clock").expect(5).stderr,
        "is written, and not registered: nothing in its result stays the same",
    );
    assert_has(project.smith(&["create", "clock"]).expect(2).stderr, "the test expects nothing");
    assert_has(keep(&project, "clock").expect(2).stderr, "--force");
    project.exec(&["--", "echo", "api_key=x8Kq2LmP0zR7vT4"]).expect(0);
    assert_has(keep(&project, "leak").expect(2).stderr, "has a credential");
    project.exec(&["--network", "unapproved.test", "--", "true"]).expect(7);
    assert_has(keep(&project, "refused").expect(2).stderr, "failed");

    project.smith(&["keep", "fix", "--run", id.as_str().unwrap(), "--description", "Replaces var"]).expect(0);
    let spec = project.spec("fix");
    assert_eq!(spec["include"], json!([{ "project": "fix.sh" }]));
    let test = &spec["tests"][0];
    assert_eq!((&test["input"], &test["expect"]), (&json!({ "folder": "src" }), &json!("src/a.js:1\nsrc/b.js:300\n")));
    assert_eq!(Vec::from_iter(test["files"].as_object().unwrap().keys()), ["app/src/a.js", "app/src/b.js"]);
    assert_eq!(
        project.read(format!("{MCPSMITH}/tools/fix/{}", test["files"]["app/src/b.js"]["file"].as_str().unwrap())),
        long
    );
    assert_eq!(project.call(&["fix", "folder=src"]), "src/a.js:0\nsrc/b.js:0\n");
    assert_eq!(project.json(&["list"], 0)["tools"].as_array().unwrap().len(), 1);
}

#[test]
fn a_recorded_call_joins_the_tests_and_the_grant_still_holds() {
    let project = Project::new().with_token();
    let api = project.guarded_api();
    let host = format!("localhost:{}", api.port);
    let body = format!(
        "args.value === 'dice' ? Math.random() : {{ note: fs.readFileSync(args.value, 'utf8'), user: await (await fetch('https://{host}/me', {{ headers: {{ 'x-key': process.env.TOKEN }} }})).text() }}"
    );
    let extra = format!(
        "# It needs both.\npermissions: {{ mounts: [{{ source: ., target: /workspace }}], secrets: [{{ name: TOKEN, hosts: ['{host}'] }}] }}"
    );
    project.create(&node_spec("noter", &body, &extra), &["--grant"], 0);
    project.write("note.txt", "hello");
    let path = format!("{MCPSMITH}/tools/noter.yaml");

    let before = project.read(&path);
    assert_has(project.smith(&["call", "noter", "value=dice", "--record"]).expect(5).stderr, "not added to the tests");
    assert_eq!(project.read(&path), before);

    let expected = json!({ "note": "hello", "user": "ada" });
    assert_eq!(project.data(&["noter", "value=note.txt", "--record"]), expected);
    assert_has(project.read(&path), "# It needs both.");
    let test = project.spec("noter")["tests"][1].take();
    assert_eq!((&test["files"], &test["expect"]), (&json!({ "note.txt": "hello" }), &expected));
    assert_eq!(project.json(&["show", "noter"], 0)["status"], "available");
}

#[test]
fn a_mock_stands_in_for_a_host_that_the_tool_may_reach_and_answers_in_turn() {
    let spec = |route: &str| {
        format!(
            "name: poll
description: Asks three times
handler: {{ node: \"export default async () => {{ let all = ''; for (const _ of 'abc') all += await (await fetch('https://API.example.com/job')).text(); return all }}\" }}
permissions: {{ network: [api.example.com, other.example.com] }}
tests: [{{ mock: {{ 'GET {route}': {{ text: a, then: [{{ text: b }}] }} }}, expect: abb }}]"
        )
    };
    let project = Project::new();
    project.create(&spec("https://api.example.com/job"), &[], 0);
    assert_has(project.create(&spec("https://api.example.com:8443/job"), &[], 2), "cannot reach this host and port");
    assert_has(project.create(&spec("https://api.example.com/other"), &[], 5), "GET https://api.example.com/job");
}
