//! From a spec to a registered image, and back to it next time.

use std::process::Command;

use crate::support::*;

fn mcpsmith_spec(url: &str) -> String {
    format!(
        r#"
name: json-fetcher
version: "1.0.0"
description: "JSON from the web"
author: someone
mcp: {{ tool_name: "fetch-json", title: "Fetcher", description: "Gets JSON" }}
inputs:
  - {{ name: url, type: string, required: true }}
  - {{ name: headers, type: object, required: false }}
outputs: [{{ name: data, type: json }}]
docker: {{ base_image: "node:20-alpine", transport: stdio, dependencies: [node-fetch] }}
tests: [{{ name: "Gets a post", input: {{ url: "{url}/posts/1" }}, expect_contains: "userId" }}]
"#
    )
}

#[test]
fn the_built_in_fetcher_works_from_every_side() {
    let (project, api) = (Project::new(), BridgeApi::start());
    project.smith(&["mcpdef"]).expect(0);
    let created = project.json(&["create", "json-fetcher"], 0);
    assert_eq!(created["image"], "aiwg-mcp/json-fetcher:1.0.0");
    assert_eq!(
        (&created["status"], &created["approved"], &created["tests"]),
        (&json!("created"), &json!(false), &json!({ "passed": 4, "failed": 0 }))
    );

    let arguments = json!({ "url": format!("{}/posts/1", api.url) });
    let one_liner = |image: &str| {
        let line = request(1, "tools/call", json!({ "name": "fetch-json", "arguments": arguments }));
        text(
            &run(Command::new("docker").args(["run", "-i", "--rm", image]), format!("{line}\n")).expect(0).json()["result"],
        )
    };
    let expected = r#"{"data":{"userId":1,"title":"héllo"}}"#;
    assert_eq!(one_liner("aiwg-mcp/json-fetcher:1.0.0"), expected);

    let folder = project.root.join(MCPSMITH).join("implementations/json-fetcher");
    let network = std::env::var("SMITH_BUILD_NETWORK").unwrap_or("default".into());
    let with_buildkit = (!lacks(Need::BuildKit)).then(|| (buildkit_cli().unwrap(), "1"));
    for (cli, buildkit) in [("docker", "0")].into_iter().chain(with_buildkit) {
        let mut build = plain_build(cli, "smith-test/plain-build");
        build.args(["--network", &network]).arg(&folder);
        run(build.env("DOCKER_BUILDKIT", buildkit), "").expect(0);
        assert_eq!(one_liner("smith-test/plain-build"), expected);
    }

    let client = [
        &repo("tests/clients/call.py"),
        "fetch-json",
        &arguments.to_string(),
        "docker",
        "run",
        "-i",
        "--rm",
        "aiwg-mcp/json-fetcher:1.0.0",
    ];
    if !lacks(Need::PythonClient) {
        assert_eq!(exec(&installed("venv/bin/python"), &client), format!("fetch-json\n{expected}"));
    }

    // A spec in MCPSmith's style has no handler, and its tests are live.
    let _turn = NODE_20.lock();
    project.write("old.yaml", mcpsmith_spec(&api.url));
    assert_has(
        project.smith(&["check", "old.yaml"]).expect(0).stderr,
        "takes the handler and permissions of the built-in tool",
    );
    assert_eq!(project.json(&["create", "old.yaml"], 7)["error"]["kind"], "needs_approval");
    assert_eq!(project.json(&["create", "old.yaml", "--grant"], 0)["approved"], true);
    assert_has(project.read(folder.join("package-lock.json")), "node_modules/node-fetch");
    assert_eq!(project.call(&["json-fetcher", "--args", &arguments.to_string()]), expected);
    assert_eq!(project.json(&["create", "json-fetcher"], 0)["status"], "reused");
}

#[test]
fn an_unchanged_tool_is_reused_without_a_container_however_it_is_saved() {
    let project = Project::new();
    let plain = "name: same\nversion: '1.10'\ndescription: Twice\nenv: { A: '1.0', B: '1.0' }\nhandler:\n  node: |\n    export default () => 'hi';\ntests: [{ expect_contains: hi }]\n";
    assert_eq!(project.create(plain, &[], 0)["image"], "aiwg-mcp/same:1.10");
    eventually("the test's container is gone", || containers_of("same").is_empty());
    let now = || docker(&["info", "-f", "{{.SystemTime}}"]);
    let since = now();

    let as_json = serde_yaml::from_str::<Value>(plain).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into_bytes(),
        format!("---\n# A comment\n{}", plain.replace("'1.10'", "1.10 # unquoted")).into(),
        plain.replace("A: '1.0', B: '1.0'", "A: &one 1.0, <<: { B: *one }").into(),
        format!("{as_json:#}").replace("  \"", "\t\"").into(),
        format!("```yaml\n{plain}```\n").into(),
        utf16,
    ];
    for variant in variants {
        project.write("variant.yaml", variant);
        assert_eq!(project.json(&["create", "variant.yaml", "--cold"], 0)["status"], "reused");
    }
    assert_eq!(docker(&["events", "--since", &since, "--until", &now(), "--filter", "label=dev.smith.tool=same"]), "");
}

#[test]
fn a_lost_image_is_rebuilt_and_a_shared_tag_does_not_mix_projects() {
    let (ours, theirs) = (Project::new(), Project::new());
    ours.create(&node_spec("shared-tag", "'ours'", ""), &[], 0);
    theirs.create(&node_spec("shared-tag", "'theirs'", ""), &[], 0);
    assert_eq!([&ours, &theirs].map(|project| project.call(&["--cold", "shared-tag"])), ["ours", "theirs"]);

    remove_image(ours.json(&["show", "shared-tag"], 0)["image_id"].as_str().unwrap());
    assert_eq!(ours.call(&["shared-tag"]), "ours");
}

#[test]
fn an_edited_rendered_file_is_kept_until_forced() {
    let project = Project::new();
    project.create(&node_spec("edited", "1", ""), &[], 0);
    let file = format!("{MCPSMITH}/implementations/edited/index.mjs");
    let edited = project.read(&file) + "// mine\n";
    project.write(&file, &edited);

    assert_eq!(project.create(&node_spec("edited", "2", ""), &[], 2)["error"]["file"], file);
    assert_eq!(project.read(&file), edited);
    project.create(&node_spec("edited", "2", ""), &["--force"], 0);
    assert!(!project.read(&file).contains("mine"));
}

#[test]
fn a_project_template_overrides_after_a_grant_and_a_failed_build_changes_nothing() {
    let project = Project::new();
    let template = std::fs::read_to_string(repo("templates/Dockerfile.template")).unwrap();
    let spec = node_spec("templated", "process.env.GREETING", "");
    project.write(
        format!("{MCPSMITH}/templates/Dockerfile.template"),
        format!("{template}ENV GREETING=hello-{{{{ name }}}}\n"),
    );
    assert_has(&project.create(&spec, &[], 7)["error"]["asks"], "Dockerfile.template");
    project.json(&["approve", "templated", "--yes"], 0);
    assert_eq!(project.call(&["templated"]), "hello-templated");

    project.write(
        format!("{MCPSMITH}/templates/Dockerfile.template"),
        format!("{template}RUN echo the-$((6*7))-evidence && false\n"),
    );
    let (before, image) = (project.snapshot(), image_id("aiwg-mcp/templated:1.0.0"));
    assert_has(&project.create(&spec, &["--grant"], 4)["error"]["log"], "the-42-evidence");
    assert!(project.snapshot() == before);
    assert_eq!(image_id("aiwg-mcp/templated:1.0.0"), image);
}

#[test]
fn handler_files_of_the_same_name_do_not_collide() {
    let project = Project::new();
    for name in ["files-a", "files-b"] {
        let spec = format!(
            "name: {name}\ndescription: x\nhandler: {{ node: {{ file: handler.mjs }} }}\ninclude: [lib]\ntests: [{{ expect_contains: {name} }}]"
        );
        project.write(format!("{name}/handler.mjs"), "export { default } from './lib/answer.js';");
        project.write(format!("{name}/lib/answer.js"), format!("export default () => '{name}';"));
        project.json(&["create", project.write(format!("{name}/spec.yaml"), spec).to_str().unwrap()], 0);
        std::fs::remove_dir_all(project.root.join(name)).unwrap();
    }
    assert_eq!(
        ["files-a", "files-b"].map(|name| project.json(&["create", name], 0)["status"].take()),
        ["reused", "reused"]
    );

    // A file that the registered tool does not use is kept before a new revision takes its place.
    project.write(format!("{MCPSMITH}/tools/files-a/notes.md"), "my notes");
    project.write("notes.md", "other notes");
    let replaced =
        run(&mut project.command(&["create", "-"]), node_spec("files-a", "1", "include: [notes.md]")).expect(0);
    assert_eq!(replaced.copy_of(&format!("{MCPSMITH}/tools/files-a/notes.md")), "my notes");
}

#[test]
fn a_description_is_only_ever_data() {
    let project = Project::new();
    let description = "\"'`${process.exit(3)}` {{ name }} {% x %} */\nRUN false\n- name: other";
    let mut spec: Value = serde_yaml::from_str(&node_spec("quoting", "1", "")).unwrap();
    spec["description"] = description.into();
    assert_eq!(project.create(&spec.to_string(), &[], 0)["tools"][0]["description"], description);
    let listed = project.json(&["list"], 0);
    assert_eq!(
        (listed["tools"].as_array().unwrap().len(), &listed["tools"][0]["description"]),
        (1, &json!(description))
    );
}

#[test]
fn the_catalog_keeps_comments_and_unknown_keys() {
    let project = Project::new();
    let catalog = format!("{MCPSMITH}/catalog.yaml");
    let before = "# Ours\nversion: \"1.0.0\"\ntools:\n- name: aaa # first\n  owner: ops\n\n# The last\n- name: zzz\nupdated: never\n";
    project.write(&catalog, before);
    project.create(&node_spec("middle", "1", ""), &[], 0);
    let names: Vec<_> =
        project.json(&["list"], 0)["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect();
    assert_eq!(names, ["aaa", "middle", "zzz"]);
    project.json(&["remove", "middle"], 0);
    assert_eq!(project.read(&catalog), before);
}
