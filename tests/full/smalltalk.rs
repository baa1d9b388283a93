//! The smalltalk tool, through the gateway.

use std::{io::Write, net::TcpStream};

use crate::support::*;

/// A saved image is a changed file, whose report is no part of the answer.
fn call(gateway: &mut Peer, tool: &str, arguments: Value) -> Value {
    let mut result = gateway.call("smith_call", json!({ "name": "smalltalk", "tool": tool, "arguments": arguments }));
    result["content"].as_array_mut().unwrap().retain(|block| !block.to_string().contains("changed during this call"));
    result
}

#[track_caller]
fn succeeds(gateway: &mut Peer, tool: &str, arguments: Value) -> Value {
    let result = call(gateway, tool, arguments);
    assert_ne!(result["isError"], true, "{result}");
    serde_json::from_str(&text(&result)).unwrap()
}

#[track_caller]
fn fails(gateway: &mut Peer, tool: &str, arguments: Value, reason: &str) {
    let result = call(gateway, tool, arguments);
    assert_eq!(result["isError"], true, "{result}");
    assert_has(text(&result), reason);
}

#[test]
fn work_is_saved_once_its_tests_pass_and_outlives_the_gateway() {
    let project = Project::new();
    project.json(&["create", "smalltalk", "--grant"], 0);
    let mut gateway = project.serve(&[]);
    let peer = &mut gateway;
    let (suite, gate) = (json!({ "package_name": "Shapes" }), json!({ "test_package": "Shapes" }));

    for (name, superclass) in [("Square", "Object"), ("SquareTest", "TestCase")] {
        succeeds(
            peer,
            "define_class",
            json!({ "class_name": name, "superclass": superclass, "package_name": "Shapes" }),
        );
    }
    let test = "testSides self assert: Square new sides equals: 4";
    succeeds(peer, "define_method", json!({ "class_name": "SquareTest", "source": test }));
    succeeds(peer, "define_method", json!({ "class_name": "Square", "source": "sides ^ 3" }));
    let report = succeeds(peer, "run_test", suite.clone());
    assert_eq!(report["failures"], 1, "{report}");
    assert_has(&report["defects"], "Expected: 4 but was: 3");
    let before = project.snapshot();
    fails(peer, "save_image", gate.clone(), "Not saved");
    assert!(project.snapshot() == before, "a refused save writes nothing");

    let read = succeeds(peer, "get_method_source", json!({ "class_name": "Square", "method_name": "sides" }));
    let edit = |source| json!({ "class_name": "Square", "source": source, "expected_hash": read["hash"] });
    succeeds(peer, "define_method", edit("sides ^ 4"));
    fails(peer, "define_method", edit("sides ^ 5"), "has changed");

    let renamed = succeeds(peer, "rename_class", json!({ "class_name": "Square", "new_name": "Quad" }));
    assert_eq!(renamed["updated"]["items"], json!(["SquareTest>>testSides"]));

    fails(peer, "eval", json!({ "code": "[true] whileTrue: []", "timeout": 1 }), "Stopped after");
    succeeds(peer, "define_method", json!({ "class_name": "SquareTest", "source": "testLoop [true] whileTrue: []" }));
    let report = succeeds(peer, "run_test", json!({ "package_name": "Shapes", "timeout": 1 }));
    assert_eq!([&report["passed"], &report["errors"]], [1, 1], "{report}");
    succeeds(peer, "remove_method", json!({ "class_name": "SquareTest", "method_name": "testLoop" }));

    assert_eq!(succeeds(peer, "save_image", gate)["saved"], true);
    succeeds(peer, "define_method", json!({ "class_name": "Quad", "source": "sides ^ #unsaved" }));
    gateway.finish();

    let mut gateway = project.serve(&[]);
    assert_eq!(succeeds(&mut gateway, "eval", json!({ "code": "Quad new sides" })), 4);
    assert_eq!(succeeds(&mut gateway, "run_test", suite.clone())["ok"], true);
    gateway.finish();

    let mut gateway = project.serve(&["--read-only"]);
    fails(&mut gateway, "eval", json!({ "code": "3 + 4" }), "read-only");
    assert_eq!(succeeds(&mut gateway, "list_classes", suite)["items"], json!(["Quad", "SquareTest"]));
}

#[test]
fn a_save_that_would_lose_work_is_refused() {
    let project = Project::new();
    project.json(&["create", "smalltalk", "--grant"], 0);
    let [mut first, mut second] = [project.serve(&[]), project.serve(&[])];
    succeeds(&mut first, "define_class", json!({ "class_name": "First", "package_name": "Work" }));
    succeeds(&mut second, "define_class", json!({ "class_name": "Second", "package_name": "Work" }));
    succeeds(&mut first, "save_image", json!({}));
    fails(&mut second, "save_image", json!({}), "image.json has changed");
    assert_has(project.read("smalltalk/image.json"), "First");

    succeeds(&mut first, "save_image", json!({}));
    succeeds(&mut first, "eval", json!({ "code": "Point comment: 'Mine'. 1" }));
    fails(&mut first, "save_image", json!({}), "Amber's Point");
}

#[test]
fn a_cancellation_stops_the_code_and_keeps_unsaved_classes() {
    let project = Project::new();
    project.json(&["create", "smalltalk", "--grant"], 0);
    // It is busy for 25 s, which is within its timeout. So only the cancellation keeps it from leaving its mark.
    let busy = |label: &str| {
        format!(
            "| end | end := Date now asMilliseconds + 25000. Transcript show: 'began ', '{label}'. \
             [Date now asMilliseconds < end] whileTrue: []. Smalltalk settings at: 'finished' put: '{label}'"
        )
    };
    let until_begun = |label: &str| {
        eventually(label, || project.smith(&["logs", "smalltalk"]).stdout.contains(&format!("began {label}")));
    };
    let check = json!({ "code": "{ Unsaved name. Smalltalk settings at: 'finished' ifAbsent: [nil] }" });
    let class = json!({ "class_name": "Unsaved", "superclass": "TestCase", "package_name": "Draft" });

    let peer = &mut project.serve(&[]);
    succeeds(peer, "define_class", class.clone());
    let waiting = format!("testWaiting self timeout: 28000. (self async: [{}]) fork", busy("async"));
    let promised = format!("testPromised self timeout: 28000. Promise new then: [{}]", busy("promise"));
    for source in [format!("testBusy {}", busy("test")), waiting, promised] {
        succeeds(peer, "define_method", json!({ "class_name": "Unsaved", "source": source }));
    }
    project.write("smalltalk/Busy.st", busy("import") + "!\n");
    let test = |name| json!({ "class_name": "Unsaved", "method_name": name, "timeout": 30 });
    let mut cancel = |label, tool, arguments| {
        let id = peer.begin("smith_call", json!({ "name": "smalltalk", "tool": tool, "arguments": arguments }));
        until_begun(label);
        peer.notify("notifications/cancelled", json!({ "requestId": id }));
        assert_eq!(text(&call(peer, "eval", check.clone())), "an Array ('Unsaved' nil)", "{label}");
    };
    cancel("eval", "eval", json!({ "code": busy("eval"), "timeout": 30 }));
    cancel("test", "run_test", test("testBusy"));
    cancel("async", "run_test", test("testWaiting"));
    cancel("promise", "run_test", test("testPromised"));
    cancel("import", "import_package", json!({ "file": "Busy.st" }));

    // A test that is cancelled while it waits has not passed.
    let idle = "testIdle Transcript show: 'began ', 'save'. self timeout: 9000";
    succeeds(peer, "define_class", json!({ "class_name": "Idle", "superclass": "TestCase", "package_name": "Draft" }));
    succeeds(peer, "define_method", json!({ "class_name": "Idle", "source": idle }));
    let save = json!({ "name": "smalltalk", "tool": "save_image", "arguments": { "test_class": "Idle" } });
    let id = peer.begin("smith_call", save);
    until_begun("save");
    peer.notify("notifications/cancelled", json!({ "requestId": id }));
    assert_eq!(text(&call(peer, "eval", check.clone())), "an Array ('Unsaved' nil)");
    assert!(!project.snapshot().iter().any(|(path, _)| path.ends_with("image.json")));

    // Nobody cancels this one, and the next call waits until its time is up.
    call(peer, "eval", json!({ "code": "Promise new then: [[true] whileTrue: []]" }));
    assert_eq!(text(&call(peer, "eval", check.clone())), "an Array ('Unsaved' nil)");

    // Reloading the page closes the connection of its call.
    let http = project.serve_http(&[]);
    let bearer = format!("Bearer {}", http.token);
    let from_page = |tool, arguments| {
        let body = json!({ "name": "smalltalk", "tool": tool, "arguments": arguments }).to_string();
        compose(&http.address, "/api/call", &[("authorization", &bearer)], &body)
    };
    assert_has(exchange(&http.address, &from_page("define_class", class)).1, "defined");
    let mut connection = TcpStream::connect(&http.address).unwrap();
    connection.write_all(from_page("eval", json!({ "code": busy("page"), "timeout": 30 })).as_bytes()).unwrap();
    until_begun("page");
    drop(connection);
    assert_has(exchange(&http.address, &from_page("eval", check)).1, "an Array ('Unsaved' nil)");
}

#[test]
fn an_error_is_said_once() {
    let project = Project::new();
    project.json(&["create", "smalltalk", "--grant"], 0);
    project.write("smalltalk/Bad.st", "3 frob!\n");
    let eval = |code| ("eval", json!({ "code": code }));
    let not_understood = "MessageNotUnderstood: 3 does not understand #frob";
    let errors = [
        (eval("3 frob"), not_understood),
        (eval("Error signal: 'boom'"), "boom"),
        (eval("Error new signal"), "Error"),
        (eval("3 ifTrue: [4]"), "NonBooleanReceiver"),
        (eval("zork := 3"), "Unknown Variable error: zork is not defined"),
        (
            ("eval", json!({ "code": "[true] whileTrue: []", "timeout": 0.5 })),
            "Stopped after 0.5 s. Classes and methods are kept",
        ),
        (
            ("define_method", json!({ "class_name": "Object", "source": "x ^ )" })),
            "Parse error on line 1 column 5 : Unexpected character )",
        ),
        (("get_class_source", json!({ "class_name": "Absent" })), "No class named Absent"),
        (
            ("import_package", json!({ "file": "Bad.st" })),
            &format!("{not_understood}. What came before this was imported: 3 frob"),
        ),
    ];
    let peer = &mut project.serve(&[]);
    for ((tool, arguments), expected) in errors {
        let result = call(peer, tool, arguments);
        assert_eq!((&result["isError"], &*text(&result)), (&json!(true), expected));
    }

    succeeds(peer, "define_class", json!({ "class_name": "Failing", "superclass": "TestCase", "package_name": "P" }));
    succeeds(peer, "define_method", json!({ "class_name": "Failing", "source": "testIt self assert: 1 equals: 2" }));
    let refusal = text(&call(peer, "save_image", json!({ "test_class": "Failing" })));
    assert_eq!(refusal.matches("Expected: 2 but was: 1").count(), 1, "{refusal}");

    let ran = project.smith(&["call", "smalltalk", "eval", "code=3 frob"]);
    assert_eq!((ran.stdout + &ran.stderr).trim(), not_understood);
}
