//! The everyday commands, as a person sees them.

use crate::support::*;

#[test]
fn a_tool_from_new_to_remove() {
    let project = Project::new();
    let steps: [(&[&str], i32); 14] = [
        (&["list"], 0),
        (&["new", "tour"], 0),
        (&["new", "tour"], 2),
        (&["check"], 0),
        (&["call", "tour"], 6),
        (&["create", "tour"], 0),
        (&["create", "tour"], 0),
        (&["call", "tour", "text=a b"], 0),
        (&["call", "tour", "txet=a"], 1),
        (&["test"], 0),
        (&["list"], 0),
        (&["show", "tour"], 0),
        (&["remove", "tour"], 0),
        (&["call", "tour"], 6),
    ];
    let transcript = steps.map(|(args, code)| {
        let ran = project.smith(args).expect(code);
        // A first build has more steps to report than a later one.
        format!("$ smith {}\n{}{}", args.join(" "), ran.stdout, if code == 0 { "" } else { &ran.stderr })
    });
    insta::with_settings!({ filters => vec![(project.root.to_str().unwrap(), "PROJECT"), ("[0-9a-f]{12}-[0-9a-f]{12}", "OWN-TAG")] }, {
        insta::assert_snapshot!(transcript.join("\n"));
    });
    assert_eq!(image_id("aiwg-mcp/tour:1.0.0"), None);
    assert!(!project.root.join(MCPSMITH).join("implementations/tour").exists());
    assert!(project.root.join(".aiwg/smiths/mcp-definition.yaml").exists());
}

#[test]
fn the_project_is_found_from_below_or_named() {
    let project = Project::new();
    let below = project.write("a/b/file", "");
    run(project.command(&["new", "found"]).current_dir(below.parent().unwrap()), "").expect(0);
    run(project.command(&["check", "found", "--project", project.root.to_str().unwrap()]).current_dir("/"), "")
        .expect(0);
    assert!(project.root.join(MCPSMITH).join("tools/found.yaml").exists());
}

#[test]
fn schema_and_completions_need_no_engine() {
    let project = Project::new().with_env("DOCKER_HOST", "unix:///nowhere");
    assert_eq!(project.json(&["schema"], 0)["required"], json!(["name", "description"]));
    for shell in ["bash", "zsh", "fish"] {
        assert_has(project.smith(&["completions", shell]).expect(0).stdout, "mcpdef");
    }
}

#[test]
fn prune_takes_only_replaced_images_of_this_project() {
    let (project, other) = (Project::new(), Project::new());
    let id = |project: &Project| project.json(&["show", "pruned"], 0)["image_id"].as_str().unwrap().to_owned();
    other.create(&node_spec("pruned", "'other'", ""), &[], 0);
    project.create(&node_spec("pruned", "'old'", ""), &[], 0);
    let old = id(&project);
    project.create(&node_spec("pruned", "'kept by the user'", ""), &[], 0);
    docker(&["tag", &id(&project), "smith-test/users-own"]);
    project.create(&node_spec("pruned", "'new'", ""), &[], 0);

    assert_eq!(project.json(&["prune"], 0)["images"].as_array().unwrap().len(), 2);
    assert_eq!(image_id(&old), None);
    assert!(
        [&id(&project), &id(&other), "smith-test/users-own", "node:24-alpine"]
            .iter()
            .all(|image| image_id(image).is_some())
    );
    remove_image("smith-test/users-own");
}

#[test]
fn remove_takes_an_image_whose_container_has_just_exited() {
    let project = Project::new();
    project.create(&node_spec("just-exited", &std::process::id().to_string(), ""), &[], 0);
    let image = project.json(&["show", "just-exited"], 0)["image_id"].as_str().unwrap().to_owned();
    // Enough folders that their removal lasts while smith runs, and few enough that it ends within smith's wait.
    let litter = "mkdir /litter && cd /litter && seq 3000 | xargs mkdir";
    let as_smiths = ["run", "-d", "--rm", "-u", "0", "--label", "dev.smith.owner=elsewhere:1", "--entrypoint", "sh"];
    let container = docker(&[&as_smiths[..], &[&image, "-c", litter]].concat());
    eventually("it has exited", || docker(&["ps", "-qf", &format!("id={container}")]).is_empty());

    project.json(&["remove", "just-exited"], 0);
    assert_eq!(image_id(&image), None);
}

#[test]
fn mcpdef_probes_verifies_and_keeps_the_users_choices() {
    let project = Project::new();
    let (path, network) = (".aiwg/smiths/mcp-definition.yaml", format!("smith-test-{}", std::process::id()));
    project.json(&["mcpdef", "--verify-only"], 1);
    let probed = project.json(&["mcpdef"], 0);
    assert_eq!(probed["docker"]["version"], docker(&["version", "-f", "{{.Server.Version}}"]));
    assert_eq!(format!("v{}", probed["node"]["version"].as_str().unwrap()), exec("node", &["--version"]));
    assert_eq!(probed["base_images"]["node_alpine"], json!({ "image": "node:24-alpine", "cached": true }));

    project
        .write(path, project.read(path).replace("aiwg-mcp-network", &network).replace("9199", "9150") + "team: ours\n");
    assert_eq!(
        project.json(&["mcpdef", "--update", "--create-network"], 0)["network"],
        json!({ "name": network, "exists": true })
    );
    project.json(&["mcpdef", "--verify-only"], 0);
    docker(&["network", "rm", &network]);
    let before = project.read(path);
    assert_eq!(
        project.json(&["mcpdef", "--verify-only"], 1)["error"]["changes"],
        json!([{ "key": "network.exists", "was": true, "now": false }])
    );
    assert_eq!(project.read(path), before);
    assert!(before.contains("team: ours") && before.contains("9150"));

    let without_engine = Project::new().with_env("DOCKER_HOST", "unix:///nowhere");
    without_engine.json(&["mcpdef", "--output", "elsewhere.yaml"], 0);
    assert_has(without_engine.read("elsewhere.yaml"), "daemon_running: false");
}

#[test]
fn a_terminal_shows_progress_and_asks_for_the_grant() {
    let project = Project::new();
    project.write("asks.yaml", node_spec("asked", "1", "permissions: { network: [example.com] }"));
    let screen = project.at_terminal("create asks.yaml", "y\n").expect(0).stdout;
    for shown in ["Testing", "connect to example.com", "Allow it? [y/N]", "created asked"] {
        assert_has(&screen, shown);
    }
    assert_eq!(project.json(&["show", "asked"], 0)["approved"], true);
}
