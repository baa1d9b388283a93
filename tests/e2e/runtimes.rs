//! The images that most tools share. `scripts/test` runs these first, or several tests would each build the same one.

use crate::support::*;

#[test]
fn a_new_tool_is_one_layer_on_the_shared_runtime_and_needs_no_network() {
    let project = Project::new();
    project.create(&node_spec("layer-one", "1", ""), &[], 0);
    let offline = Project::new().with_env("SMITH_BUILD_NETWORK", "none");
    offline.create(&node_spec("layer-two", "2", ""), &[], 0);
    let layers = |name: &str| {
        serde_json::from_str::<Vec<String>>(&docker(&[
            "inspect",
            "-f",
            "{{json .RootFS.Layers}}",
            &format!("aiwg-mcp/{name}:1.0.0"),
        ]))
        .unwrap()
    };
    let (one, two) = (layers("layer-one"), layers("layer-two"));
    assert_eq!(one.split_last().unwrap().1, two.split_last().unwrap().1);
    assert_ne!(one.last(), two.last());
}

#[test]
fn the_snapshot_holds_the_sdk_and_is_read_by_its_own_node_whatever_the_path() {
    let (project, image) = (Project::new(), "aiwg-mcp/has-snapshot:1.0.0");
    project.create(&node_spec("has-snapshot", "1", ""), &[], 0);
    let mut peer = Peer::docker(image, &["--network=none", "-e", "PATH=/elsewhere"]);
    assert_eq!(text(&peer.call("has-snapshot", json!({ "value": "ping" }))), "pong");

    // Without the SDK there, the supervisor would load its own copy, and only be slower.
    let node = ["run", "--rm", "--network=none", "--entrypoint=node", image];
    let script = ["--snapshot-blob=/smith/snapshot", "-p", "typeof smithSdk.Server"];
    assert_eq!(docker(&[&node[..], &script].concat()), "function");
}

#[test]
fn pythons_standard_library_is_compiled_in_the_image() {
    let spec = "name: has-bytecode\ndescription: x\ntests: [{ expect: compiled }]\nhandler:\n  python: |\n    import csv, os\n    \
                def handle(args): return 'compiled' if os.path.exists(csv.__cached__) else 'source only'";
    Project::new().create(spec, &[], 0);
    let in_base = docker(&[
        "run",
        "--rm",
        "python:3.13-slim",
        "python3",
        "-B",
        "-c",
        "import csv, os; print(os.path.exists(csv.__cached__))",
    ]);
    assert_eq!(in_base, "False");
}
