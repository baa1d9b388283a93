//! The smalltalk tool, through the gateway.

use crate::support::*;

fn call(gateway: &mut Peer, tool: &str, arguments: Value) -> Value {
    gateway.call("smith_call", json!({ "name": "smalltalk", "tool": tool, "arguments": arguments }))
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
