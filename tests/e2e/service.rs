//! Tools that serve HTTP themselves.

use std::process::Command;

use crate::support::*;

const HTTP: &str = "docker: { transport: http }";

#[test]
fn start_needs_a_grant_for_the_wider_network_and_stop_leaves_nothing() {
    let (project, network) = (Project::new(), format!("smith-test-service-{}", std::process::id()));
    project.write(".aiwg/smiths/mcp-definition.yaml", format!("network: {{ name: {network} }}"));
    project.create(&node_spec("stdio-only", "1", ""), &[], 0);
    assert_has(&project.json(&["start", "stdio-only"], 2)["error"]["hint"], "transport: http");
    project.create(&node_spec("background", "process.env.SMITH_TOKEN ?? 'no token for handlers'", HTTP), &[], 0);
    assert_has(&project.json(&["test", "background"], 0)["tools"][0]["checks"], "HTTP guards");
    assert_has(&project.json(&["start", "background"], 7)["error"]["message"], "more hosts than its spec asks");

    let started = project.json(&["start", "background", "--grant"], 0);
    let (address, bearer) =
        (format!("127.0.0.1:{}", started["port"]), format!("Bearer {}", started["token"].as_str().unwrap()));
    let call = request(1, "tools/call", json!({ "name": "background" })).to_string();
    assert_has(post(&address, "/mcp", &[("authorization", &bearer)], &call).1, "no token for handlers");
    assert_eq!(post(&address, "/mcp", &[], &call).0, 401);
    assert_eq!(exchange(&address, "GET /healthz HTTP/1.0\r\n\r\n").0, 200);

    eventually("only the service is left", || containers_of("background").len() == 1);
    let container = containers_of("background");
    assert_eq!(docker(&["port", &container[0]]), format!("8080/tcp -> {address}"));
    assert_eq!(
        docker(&[
            "run",
            "--rm",
            "--network",
            &network,
            "node:24-alpine",
            "wget",
            "-qO-",
            "http://background:8080/healthz"
        ]),
        "ok"
    );
    project.json(&["prune"], 0);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken_port = taken.local_addr().unwrap().port().to_string();
    assert_has(&project.json(&["start", "background", "--port", &taken_port], 2)["error"]["message"], "is taken");
    assert_eq!((project.json(&["start", "background"], 0), containers_of("background")), (started, container));

    // An interrupted start leaves its container and no record of it. The next one may have that container's port.
    let port = free_port().to_string();
    project.json(&["start", "background", "--port", &port], 0);
    let mut state = walkdir::WalkDir::new(project.outside("state")).into_iter().flatten();
    let record = state.find(|entry| entry.path().ends_with("services/background.json")).unwrap();
    std::fs::remove_file(record.path()).unwrap();
    project.json(&["start", "background", "--port", &port], 0);

    assert_eq!(project.json(&["stop", "background"], 0)["stopped"], true);
    assert!(containers_of("background").is_empty());
    docker(&["network", "rm", &network]);
    assert_has(
        run(Command::new("docker").args(["run", "--rm", "aiwg-mcp/background:1.0.0"]), "").expect(1).stderr,
        "SMITH_TOKEN",
    );
}

#[test]
fn start_grants_only_what_it_shows_and_never_a_waiting_revision() {
    let (project, network) =
        (Project::new().with_env("TOKEN", "a secret"), format!("smith-test-shown-{}", std::process::id()));
    project.write(".aiwg/smiths/mcp-definition.yaml", format!("network: {{ name: {network} }}"));
    let approved = project.create(&node_spec("only-shown", "'approved'", HTTP), &[], 0)["revision"].take();
    let wider =
        format!("{HTTP}\npermissions: {{ mounts: [{{ source: ., target: /w, write: true }}], secrets: [TOKEN] }}");
    assert_eq!(project.create(&node_spec("only-shown", "'waiting'", &wider), &[], 0)["pending"], true);

    assert!(!project.at_terminal("start only-shown", "y\n").expect(0).stdout.contains("read and write"));
    assert_eq!(project.call(&["only-shown"]), "approved");
    project.json(&["start", "only-shown", "--grant"], 0);
    assert_eq!(project.call(&["only-shown"]), "approved");
    assert_has(&project.json(&["show", "only-shown"], 0)["pending"]["asks"], "read and write");
    project.json(&["stop", "only-shown"], 0);

    // Nor when the project's own spec waits, and the approved image has to be built again.
    let (path, edited) = (format!("{MCPSMITH}/tools/only-shown.yaml"), node_spec("only-shown", "'edited'", &wider));
    project.write(&path, &edited);
    project.json(&["create", "only-shown"], 0);
    project.json(&["stop", "--warm"], 0);
    remove_image(project.json(&["show", "only-shown"], 0)["image_id"].as_str().unwrap());
    project.json(&["start", "only-shown", "--grant"], 0);
    assert_eq!((project.json(&["show", "only-shown"], 0)["revision"].take(), project.read(&path)), (approved, edited));
    assert_has(&project.json(&["call", "only-shown"], 7)["error"]["asks"], "read and write");

    // The command that it prints holds for one revision.
    project.create(&node_spec("only-shown", "'shown'", HTTP), &[], 0);
    let command = project.json(&["start", "only-shown"], 7)["error"]["approve"].take();
    project.create(&node_spec("only-shown", "'swapped'", HTTP), &[], 0);
    project.json(&command.as_str().unwrap().split(' ').skip(1).collect::<Vec<_>>(), 6);
    assert_has(project.smith(&["rollback", "only-shown"]).expect(0).stderr, "until `smith start only-shown`");
    project.json(&["stop", "only-shown"], 0);
    docker(&["network", "rm", &network]);
}

#[test]
fn start_asks_before_it_joins_a_network_that_the_definition_newly_names() {
    let (project, network) = (Project::new(), format!("smith-test-joined-{}", std::process::id()));
    let define = |name: &str| project.write(".aiwg/smiths/mcp-definition.yaml", format!("network: {{ name: {name} }}"));
    define(&network);
    for (name, permissions) in [("joins-sealed", ""), ("joins-open", "permissions: { network: open }")] {
        project.create(&node_spec(name, "1", &format!("{HTTP}\n{permissions}")), &["--grant"], 0);
        assert_has(
            project.at_terminal(&format!("start {name}"), "y\n").expect(0).stdout,
            &format!("join the Docker network {network}"),
        );
    }
    define("smith-test-another");
    for name in ["joins-sealed", "joins-open"] {
        assert_has(&project.json(&["start", name], 7)["error"]["asks"], "smith-test-another");
        assert_eq!(project.json(&["revoke", name], 0)["stopped"], 1);
    }
    docker(&["network", "rm", &network]);
}

/// Four projects on one network. Each has a state folder of its own, as another user has, so no lock of smith's orders them.
fn users_of(network: &str) -> [Project; 4] {
    [(); 4].map(|()| {
        let project = Project::new();
        project.write(".aiwg/smiths/mcp-definition.yaml", format!("network: {{ name: {network} }}"));
        project
    })
}

fn all_at_once(projects: &[Project; 4], args: &[&str]) -> [Ran; 4] {
    std::thread::scope(|scope| {
        projects.each_ref().map(|project| scope.spawn(|| project.smith(args))).map(|thread| thread.join().unwrap())
    })
}

#[test]
fn users_who_create_the_network_at_once_leave_one() {
    let network = format!("smith-test-contested-{}", std::process::id());
    for _ in 0..3 {
        let ran = all_at_once(&users_of(&network), &["mcpdef", "--create-network"]);
        let left = docker(&["network", "ls", "-q", "-f", &format!("name={network}")]);
        assert_eq!(left.lines().count(), 1, "{ran:?}");
        docker(&["network", "rm", &network]);
    }
}

#[test]
fn users_who_start_tools_at_once_get_a_port_each() {
    let network = format!("smith-test-crowded-{}", std::process::id());
    docker(&["network", "create", &network]);
    let projects = users_of(&network);
    for project in &projects {
        project.create(&node_spec("port-seeker", "1", HTTP), &[], 0);
    }
    let started =
        all_at_once(&projects, &["start", "port-seeker", "--grant", "--json"]).map(|ran| ran.expect(0).json());

    // Each accepts only its own token, so the status shows whose port it is.
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string();
    for service in started {
        let (address, bearer) =
            (format!("127.0.0.1:{}", service["port"]), format!("Bearer {}", service["token"].as_str().unwrap()));
        assert_eq!(post(&address, "/mcp", &[("authorization", &bearer)], &notification).0, 202);
    }
    projects.iter().for_each(|project| drop(project.json(&["stop", "port-seeker"], 0)));
    docker(&["network", "rm", &network]);
}

#[test]
fn two_replicas_behind_a_round_robin_proxy_serve_a_client() {
    let project = Project::new();
    project.create(&node_spec("replicated", "process.env.HOSTNAME", HTTP), &[], 0);
    let replicas = [free_port(), free_port()].map(|port| {
        let mut replica = Command::new("docker");
        replica.args([
            "run",
            "--rm",
            "-e",
            "SMITH_TOKEN=shared",
            "-p",
            &format!("127.0.0.1:{port}:8080"),
            "aiwg-mcp/replicated:1.0.0",
        ]);
        let replica = Owned::spawn(replica.stderr(std::process::Stdio::null()));
        let address = format!("127.0.0.1:{port}");
        eventually("it is healthy", || {
            std::net::TcpStream::connect(&address).is_ok()
                && exchange(&address, "GET /healthz HTTP/1.0\r\n\r\n").0 == 200
        });
        (port.to_string(), replica)
    });
    let proxy = Local::start("forward.cjs", &["unused", &replicas[0].0, &replicas[1].0]);
    let calls = json!(vec![("replicated", json!({})); 4]).to_string();
    for era in ["auto", "legacy"] {
        let report = run(
            Command::new("node").args([
                &repo("tests/clients/converse.mjs"),
                era,
                &calls,
                &format!("http://127.0.0.1:{}/mcp", proxy.port),
                "shared",
            ]),
            "",
        );
        let served_by: std::collections::HashSet<_> =
            report.expect(0).json()["results"].as_array().unwrap().iter().map(text).collect();
        assert_eq!(served_by.len(), 2, "{served_by:?}");
    }
}

#[test]
fn gpus_need_a_runtime() {
    let project = Project::new();
    let created = project.create(&node_spec("graphic", "'ran'", "permissions: { gpus: all }"), &["--grant"], 0);
    let has_runtime = project.json(&["mcpdef"], 0)["docker"]["gpu_runtime"] == true;
    let by_hand = run(std::process::Command::new("sh").args(["-c", created["run"].as_str().unwrap()]), "");
    assert_eq!(has_runtime, by_hand.code == 0, "{by_hand:?}");
    let (code, said) = if has_runtime { (0, "ran") } else { (2, "has no GPU runtime") };
    assert_has(project.json(&["call", "graphic"], code), said);
}
