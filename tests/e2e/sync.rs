//! `smith sync`: a clone, a CI job, and a project that MCPSmith made.

use crate::support::*;

#[test]
fn a_clone_is_built_from_its_locks_and_stays_clean() {
    let origin = Project::new();
    let locked = node_spec(
        "sync-locked",
        "JSON.parse(fs.readFileSync('/app/node_modules/is-number/package.json')).version",
        "docker: { dependencies: ['is-number@RANGE'] }",
    );
    origin.create(&locked.replace("RANGE", "6.0.0"), &[], 0);
    // The range now allows 7.0.0, and only the lock holds it back.
    origin.create(&locked.replace("RANGE", ">=6"), &[], 0);
    origin.create(
        &node_spec("sync-asks", "1", "permissions: { mounts: [{ source: ., target: /w }] }"),
        &["--grant"],
        0,
    );
    origin.commit();
    assert!(
        origin
            .snapshot()
            .iter()
            .all(|(_, content)| !String::from_utf8_lossy(content).contains(origin.root.to_str().unwrap()))
    );
    let clone = origin.git_clone(&["-c", "core.autocrlf=true"]);

    assert_eq!(clone.json(&["sync", "--check"], 0)["tools"][0]["status"], "not-built");
    let synced = clone.json(&["sync"], 0);
    assert_eq!(
        synced["tools"][0],
        json!({ "name": "sync-asks", "version": "1.0.0", "status": "created", "approved": false })
    );
    assert_eq!(clone.call(&["sync-locked"]), "6.0.0");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    assert_eq!(clone.json(&["sync"], 0)["tools"][1]["status"], "reused");

    clone.write(format!("{MCPSMITH}/tools/sync-asks.yaml"), node_spec("sync-asks", "'edited'", ""));
    let before = clone.snapshot();
    assert_eq!(clone.json(&["sync", "--check"], 1)["error"]["changes"][0]["name"], "sync-asks");
    assert!(clone.snapshot() == before);

    clone.write(format!("{MCPSMITH}/tools/sync-locked.yaml"), "name: [");
    assert_eq!(clone.json(&["sync"], 2)["error"]["name"], "sync-locked");
    assert_eq!(clone.call(&["sync-asks"]), "edited", "one failure does not stop the others");

    std::fs::remove_file(clone.root.join(format!("{MCPSMITH}/tools/sync-locked.yaml"))).unwrap();
    assert_has(&clone.json(&["sync"], 6)["error"]["hint"], "smith remove sync-locked");
}

#[test]
fn a_project_of_mcpsmith_is_adopted_with_nothing_lost() {
    let project = Project::new();
    let catalog = "# Kept by hand\nversion: \"1.0.0\"\ntools:\n  - name: by-hand\n    version: \"2.0.0\"\n    description: \"Shouts\" # loudly\n    spec_path: tools/by-hand.yaml\n    implementation: implementations/by-hand/\n    image: \"aiwg-mcp/by-hand:2.0.0\"\n    status: available\n    capabilities: [raise the voice]\n";
    let files = [
        ("catalog.yaml", catalog),
        (
            "tools/by-hand.yaml",
            "name: by-hand\nversion: 2.0.0\ndescription: x\ncreated: 2025-01-01\ninputs: [{ name: text, required: true }]\ntests: [{ input: { text: a }, expect_contains: A }]",
        ),
        (
            "implementations/by-hand/Dockerfile",
            "FROM node:24-alpine\nCOPY index.mjs /\nCMD [\"node\", \"/index.mjs\"]\n",
        ),
        (
            "implementations/by-hand/index.mjs",
            &std::fs::read_to_string(repo("tests/fixtures/hand-written.mjs")).unwrap(),
        ),
        ("templates/Dockerfile.template", "FROM {{BASE_IMAGE}}\n"),
        ("images/by-hand.json", r#"{ "built": "long ago" }"#),
    ];
    files.iter().for_each(|(path, content)| drop(project.write(format!("{MCPSMITH}/{path}"), content)));
    project.commit();

    assert_has(&project.json(&["sync"], 7)["error"]["hint"], "smith approve by-hand");
    project.json(&["approve", "--all", "--yes"], 0);
    project.json(&["sync", "--check"], 0);
    assert_eq!(project.call(&["by-hand", "text=hi"]), "HI");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(project.json(&["search", "raise", "voice"], 0)["tools"][0]["name"], "by-hand");
    assert_eq!(project.create(&node_spec("beside-it", "1", ""), &[], 0)["approved"], true);
    project.json(&["remove", "by-hand"], 0);
    assert_has(project.read(format!("{MCPSMITH}/images/by-hand.json")), "long ago");
}
