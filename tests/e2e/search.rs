//! A request in words gives the right operation, or none. The error rates are measured beside the ranking itself.

use crate::support::*;

#[test]
fn a_request_in_words_builds_the_matching_tool_once() {
    let project = Project::new();
    assert_eq!(project.json(&["search", "converting", "html", "pages"], 0)["tools"][0]["name"], "html-to-markdown");
    let statuses = ["turn this HTML into Markdown", "convert html to markdown"].map(|request| {
        let created = project.json(&["create", request], 0);
        assert_eq!(created["name"], "html-to-markdown");
        created["status"].clone()
    });
    assert_eq!(statuses, ["created", "reused"]);
}

#[test]
fn with_no_clear_match_there_are_near_misses_and_a_starter() {
    let project = Project::new();
    let error = &project.json(&["create", "convert Markdown to HTML"], 6)["error"];
    assert_eq!(error["near_misses"][0]["name"], "html-to-markdown");
    run(&mut project.command(&["check", "-"]), error["starter"].as_str().unwrap()).expect(0);
    assert!(project.snapshot().is_empty());
}

#[test]
fn a_tool_that_only_shares_the_subject_is_not_built() {
    for project in [Project::new(), Project::new().with_model()] {
        let error = &project.json(&["create", "check Markdown links"], 6)["error"];
        assert_eq!(error["near_misses"][0]["name"], "html-to-markdown");
        assert!(project.snapshot().is_empty());
    }
}

fn find(peer: &mut Peer, arguments: Value) -> Value {
    let mut result = peer.call("smith_find", arguments);
    assert_ne!(result["isError"], true, "{result}");
    result["structuredContent"].take()
}

#[test]
fn a_paraphrase_of_an_own_tool_is_offered_in_full_and_not_acted_on() {
    let project = Project::new().with_model();
    let spec = node_spec("city-weather", "1", "").replace("type: string", "type: string, default: Oslo");
    project.create(&spec.replace("A tool for the tests", "Gets the weather forecast for a city"), &[], 0);
    let [own_words, paraphrase] = ["weather forecast for a city", "will it rain tomorrow"];

    assert_eq!(project.json(&["create", own_words], 0)["name"], "city-weather");
    assert_eq!(project.json(&["create", paraphrase], 6)["error"]["near_misses"][0]["name"], "city-weather");
    let mut peer = project.serve(&[]);
    for (request, fit, next) in [(own_words, "match", "first matches"), (paraphrase, "likely", "If its description")] {
        assert_has(run(&mut project.command(&["search", request]), "").expect(0).stdout, &format!(" {fit} "));
        let found = find(&mut peer, json!({ "query": request }));
        let hit = &found["tools"][0];
        assert_eq!([&hit["likely"], &hit["confident"]], [true, fit == "match"]);
        assert_eq!(hit["inputs"], json!({ "value": r#"string? = "Oslo""# }));
        assert_has(&found["next"], next);
    }
}

#[test]
fn a_wrapped_servers_operations_are_found_shown_and_paged() {
    let project = Project::new().with_model();
    let mut peer = project.serve(&["--max-result", "4000"]);
    let bolt = json!({ "query": "bolt the entrance" });
    assert_ne!(find(&mut peer, bolt.clone())["tools"][0]["name"], "home");

    // Another process adds it, and no word of the request is in its description.
    project.json(&["create", &repo("tests/fixtures/search/home.yaml")], 0);
    let mut found = find(&mut peer, bolt);
    let inputs = found["tools"][0].as_object_mut().unwrap().shift_remove("inputs");
    assert_eq!(inputs, Some(json!({ "lockDoor_input": "string?" })));
    let hit = &found["tools"][0];
    assert_eq!([&found["ranked_by"], &hit["name"], &hit["tool"]], ["hybrid", "home", "lockDoor"]);
    assert_eq!(&project.json(&["search", "bolt the entrance"], 0)["tools"][0], hit);

    let one = find(&mut peer, json!({ "name": "home", "tool": "lockDoor" }));
    assert_eq!(one["tools"].as_array().unwrap().len(), 1);
    assert_eq!(one["tools"][0]["inputSchema"]["properties"], json!({ "lockDoor_input": { "type": "string" } }));
    assert_has(&peer.refusal("smith_find", json!({ "name": "home", "tool": "lockdor" }))["hint"], "`lockDoor`?");
    assert_has(&peer.refusal("smith_find", json!({ "name": "home", "tool": "?" }))["hint"], "and 153 more");
    assert_has(&peer.refusal("smith_find", json!({ "tool": "lockDoor" }))["message"], "`name`");

    let first = find(&mut peer, json!({ "name": "home" }));
    let (mut page, mut names) = (first.clone(), Vec::new());
    loop {
        assert!(page.to_string().len() < 2000, "{page}");
        names.extend(page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()));
        let Some(offset) = page["next_offset"].as_u64() else { break };
        page = find(&mut peer, json!({ "name": "home", "offset": offset }));
    }
    assert_eq!((names.len(), &names[0], &names[202]), (203, &json!("lockDoor"), &json!("relay199")));
    assert_eq!(first["status"], "protocol-only");
    let id = first["next"].as_str().unwrap().split('"').nth(3).unwrap();
    assert_has(text(&peer.call("smith_read", json!({ "id": id, "grep": "spec_text" }))), "name: home");

    let warmer = json!({ "query": "set the temperature of the bedroom" });
    assert_eq!(find(&mut peer, warmer.clone())["tools"][0]["tool"], "setThermostat");
    for options in [&["--read-only"][..], &["--deny", "home/set*"]] {
        let mut narrowed = project.serve(options);
        let hit = find(&mut narrowed, warmer.clone())["tools"][0].take();
        assert_eq!((&hit["tool"], &hit["confident"]), (&json!("readThermostat"), &json!(false)));
        assert_eq!(hit["likely"], Value::Null);
        assert_has(narrowed.refusal("smith_find", json!({ "name": "home", "tool": "setThermostat" })), "refused");
    }
}

#[test]
fn a_new_spec_is_told_of_a_tool_that_does_the_same() {
    let project = Project::new().with_model();
    let spec = |name, description| node_spec(name, "1", "").replace("A tool for the tests", description);
    assert_eq!(project.create(&spec("same-uuid", "Generates a random UUID"), &[], 0)["similar"], Value::Null);

    let again = spec("same-guid", "Makes a new globally unique identifier");
    let created = run(&mut project.command(&["create", "-", "--json"]), &again).expect(0);
    assert_eq!(created.json()["similar"]["name"], "same-uuid");
    assert_has(created.stderr, r#"note: same-uuid seems to do the same ("Generates a random UUID")"#);
    assert_eq!(project.create(&again, &[], 0)["similar"], Value::Null, "it is no longer new");

    let mut peer = project.serve(&[]);
    let other = peer.call("smith_create", json!({ "spec": spec("same-weather", "Gets a city's weather forecast") }));
    assert_eq!(other["structuredContent"]["similar"], Value::Null);
    let twin = peer.call("smith_create", json!({ "spec": spec("same-rain", "Tells tomorrow's weather in a town") }));
    assert_eq!(twin["structuredContent"]["similar"]["name"], "same-weather");

    let hidden = project
        .serve(&["--deny", "same-weather,same-rain"])
        .call("smith_create", json!({ "spec": spec("same-sky", "Gets a city's weather forecast") }));
    assert!(
        hidden["structuredContent"]["status"] == "created" && !hidden.to_string().contains("same-weather"),
        "{hidden}"
    );
}
