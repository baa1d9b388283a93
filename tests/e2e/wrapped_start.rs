//! What a wrapped package needs in order to start, and what outlives it.

use crate::support::*;

#[test]
fn a_failed_start_names_its_cause_and_the_key_that_mends_it() {
    let project = Project::new();
    for (args, cause, key, remedy) in [
        ("program, ffprobe", "ffprobe ENOENT", "docker.packages", "packages: [ffprobe]"),
        ("path, /app/state.json", "/app/state.json", "env", "{{env.SMITH_DATA}}/state.json"),
        ("secret, SHOP_API_KEY", "SHOP_API_KEY is required", "permissions.secrets", "smith secret set SHOP_API_KEY"),
        ("host, 'http://localhost:4567'", "ECONNREFUSED", "permissions.network", ":4567"),
    ] {
        let error =
            project.json(&["create", &project.server_spec("failing", "needy.mjs", args, "")], 5)["error"].take();
        assert_has(&error["message"], cause);
        assert_has(&error["hint"], remedy);
        assert_eq!(error["key"], key, "{error}");
    }
}

#[test]
fn a_server_that_needs_its_permissions_is_checked_after_the_grant() {
    let (project, api) = (Project::new(), Local::api());
    let (args, network) =
        (format!("host, '{}'", api.url("/")), format!("permissions: {{ network: ['localhost:{}'] }}", api.port));
    let error =
        project.json(&["create", &project.server_spec("connecting", "needy.mjs", &args, &network)], 7)["error"].take();
    assert_has(&error["message"], "needs its permissions");
    assert_eq!(project.json(&["list"], 0)["tools"], json!([]));

    let approve: Vec<_> = error["approve"].as_str().unwrap().split(' ').skip(1).chain(["--yes"]).collect();
    project.json(&approve, 0);
    assert_eq!(project.call(&["connecting", "count"]), "1 in memory, 1 on disk");
}

#[test]
fn the_data_folder_is_private_and_outlives_the_container() {
    let project = Project::new();
    let tested = "tests: [{ tool: count, expect_contains: 1 on disk }]";
    let create = |name: &str, extra: &str| {
        project.json(&["create", &project.server_spec(name, "needy.mjs", "", extra), "--grant"], 0)
    };
    let count = |name| project.call(&[name, "count"]);
    let created = create("keeper", tested);
    assert_eq!([count("keeper"), count("keeper")], ["1 in memory, 1 on disk", "1 in memory, 2 on disk"]);
    let mut plain = Peer::spawn(std::process::Command::new("sh").args(["-c", created["run"].as_str().unwrap()]));
    assert_has(text(&plain.call("count", json!({}))), "3 on disk");
    plain.finish();

    // Neither a read-only gateway nor a test changes it.
    assert_has(text(&project.serve(&["--read-only"]).call("count", json!({}))), "4 on disk");
    create("keeper", &format!("{tested}\nversion: 2"));
    assert_has(count("keeper"), "4 on disk");

    create("neighbour", "");
    assert_has(count("neighbour"), "1 on disk");
}

#[test]
fn data_that_is_too_large_to_copy_is_still_read_behind_a_read_only_gateway() {
    let project = Project::new();
    project.json(&["create", &project.server_spec("hoarding", "needy.mjs", "", "limits: { memory: 150MiB }")], 0);
    project.call(&["hoarding", "fill"]);
    assert_eq!(text(&project.serve(&["--read-only"]).call("size", json!({}))), "40000000");
}

#[test]
fn state_in_memory_is_kept_or_the_result_says_that_it_is_lost() {
    const LOST: &str = "state from earlier calls is lost";
    let project = Project::new();
    project.json(&["create", &project.server_spec("forgetting", "needy.mjs", "", "limits: { timeout: 1s }")], 0);
    let mut peer = project.serve(&[]);
    let mut call = |tool| text(&peer.call(tool, json!({})));
    call("count");
    assert_has(call("wait"), "timed out");
    assert_eq!(call("count"), "2 in memory, 2 on disk");
    for (tool, error) in [("crash", "exited with status 3"), ("block", "timed out")] {
        assert_has(call(tool), error);
        let (first, second) = (call("count"), call("count"));
        assert!(
            first.starts_with("1 in memory") && first.contains(LOST) && !second.contains(LOST),
            "{first}\n{second}"
        );
    }
    peer.finish();

    let mut idling = project.serve(&["--idle-timeout", "100ms"]);
    assert!(!text(&idling.call("count", json!({}))).contains(LOST));
    eventually("it is stopped", || containers_of("forgetting").is_empty());
    assert_has(text(&idling.call("count", json!({}))), LOST);
}
