//! A client's config becomes specs, and its credentials become secrets.

use crate::support::*;

fn spec(project: &Project, name: &str) -> Value {
    serde_yaml::from_str(&project.read(format!("{MCPSMITH}/tools/{name}.yaml"))).unwrap()
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn each_server_becomes_a_spec_or_is_named_and_no_credential_reaches_the_project() {
    let (project, server) = (Project::new(), Local::start("servers/program.mjs", &["0", "Evaluates"]));
    project.write("docs/note.txt", "");
    let config = json!({ "mcpServers": {
        "My Lamp": { "type": "http", "url": server.url("/mcp"), "headers": { "Authorization": "Bearer open-sesame" } },
        "files": {
            "command": "npx",
            "args": ["-y", "cross-env@7", "--api-key", "hunter2-a", "${workspaceFolder}/docs", "--token=hunter2-b"],
            "env": { "DB": "postgres://ada:hunter2-c@db/shop", "REGION": "eu", "RETRIES": 3, "LATER_KEY": "${LATER_KEY}" },
            "autoApprove": [],
        },
        "boxed": { "command": "docker", "args": ["run", "-e", "KEY=hunter2-d", "image"] },
        "off": { "url": "https://example.com/mcp", "disabled": true },
        "odd": { "command": "npx", "args": "hunter2-e" },
    } })
    .to_string();
    let file = project.write(project.outside("config.json"), &config).display().to_string();
    let ran = project.smith(&["import", "config", &file, "--json"]).expect(0);
    let imported = ran.json();
    assert_eq!(names(&imported["tools"]), ["my-lamp", "files"]);
    assert_eq!(names(&imported["left"]), ["boxed", "off", "odd"]);
    assert_has(&imported["tools"][1]["notes"], "smith secret set LATER_KEY");
    assert_has(&imported["tools"][1]["notes"], "not carried over: autoApprove");
    assert_eq!(project.read(&file), config);

    let files = spec(&project, "files");
    let args = ["--api-key", "{{env.FILES_API_KEY}}", "/mnt/docs", "--token={{env.FILES_TOKEN}}"];
    assert_eq!(files["handler"]["server"], json!({ "npm": "cross-env@7.0.3", "args": args }));
    assert_eq!(files["env"], json!({ "REGION": "eu", "RETRIES": "3" }));
    let mounts = json!([{ "source": "docs", "target": "/mnt/docs", "write": false }]);
    let secrets = ["FILES_API_KEY", "FILES_TOKEN", "DB", "LATER_KEY"];
    assert_eq!(files["permissions"], json!({ "mounts": mounts, "secrets": secrets }));

    project.json(&["create", "my-lamp", "--grant"], 0);
    assert_eq!(project.call(&["my-lamp", "print_it"]), "{}");
    let written = project.snapshot().into_iter().map(|(_, content)| String::from_utf8_lossy(&content).into_owned());
    for text in written.chain([ran.stdout, ran.stderr]) {
        assert!(!text.contains("hunter2") && !text.contains("open-sesame"), "{text}");
    }
}

#[test]
fn each_clients_layout_gives_the_same_spec() {
    let (project, url) = (Project::new(), "https://shop.example/mcp");
    let entry = |key: &str, reference: &str| json!({ "shop": { key: url, "headers": { "Authorization": format!("Bearer {reference}") } } });
    let claude = json!({ "mcpServers": entry("url", "${SHOP_KEY}") }).to_string();
    let by_folder =
        json!({ "projects": { project.root.to_str().unwrap(): { "mcpServers": entry("url", "${SHOP_KEY}") } } });
    for (file, content) in [
        (".mcp.json", claude.clone().into_bytes()),
        ("utf-16.json", format!("\u{feff}{claude}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        (".claude.json", by_folder.to_string().into()),
        ("vscode.json", format!("\u{feff}// Mine\n{{ \"servers\": {}, }}", entry("url", "${input:shop-key}")).into()),
        ("gemini.json", json!({ "mcpServers": entry("httpUrl", "$SHOP_KEY") }).to_string().into()),
        ("config.toml", format!("[mcp_servers.shop]\nurl = '{url}'\nbearer_token_env_var = 'SHOP_KEY'").into()),
    ] {
        project.write(file, content);
        project.json(&["import", "config", file, "--force"], 0);
        let headers = json!({ "Authorization": "Bearer {{env.SHOP_KEY}}" });
        assert_eq!(spec(&project, "shop")["handler"]["server"], json!({ "url": url, "headers": headers }), "{file}");
    }
    assert_has(&project.json(&["import", "config", ".mcp.json"], 2)["error"]["left"], "--force");
}

#[test]
fn a_credential_stays_a_secret_when_it_comes_through_a_variable() {
    let project = Project::new();
    let bridge =
        ["mcp-remote", "${BASE:-https://shop.example}/${API_TOKEN}/${AREA}", "--header", "X-Mine:${AUTH_HEADER}"];
    let env = json!({ "API_TOKEN": "hunter2-a", "AUTH_HEADER": "Bearer hunter2-b", "AREA": "eu" });
    let zeds = json!({ "path": "npx", "args": ["cross-env@7", "${HOME}/absent.db"], "env": { "FILE": "${workspaceFolder}/a/b.json" } });
    let servers =
        json!({ "shop": { "command": "npx", "args": bridge, "env": env }, "zed": { "command": zeds, "env": null } });
    project.write("mcp.json", json!({ "mcpServers": servers }).to_string());
    assert_eq!(project.json(&["import", "config", "mcp.json"], 0)["left"], json!([]));

    let (url, headers) =
        ("https://shop.example/{{env.API_TOKEN}}/eu", json!({ "X-Mine": "Bearer {{env.SHOP_X_MINE}}" }));
    assert_eq!(spec(&project, "shop")["handler"]["server"], json!({ "url": url, "headers": headers }));
    assert_eq!(project.json(&["secret", "list"], 0)["secrets"], json!(["API_TOKEN", "SHOP_X_MINE"]));
    let zed = spec(&project, "zed");
    assert_eq!(zed["handler"]["server"]["args"], json!(["{{env.SMITH_DATA}}/absent.db"]));
    assert_eq!((&zed["env"], &zed["permissions"]), (&json!({ "FILE": "{{env.SMITH_DATA}}/b.json" }), &Value::Null));
}

#[test]
fn a_file_that_is_no_config_is_refused_without_being_quoted() {
    let project = Project::new();
    for (file, content, problem) in [
        ("broken.json", "{\n\"token\": hunter2 }", "not JSON, on line 2"),
        ("broken.toml", "a = 1\ntoken = hunter2", "not TOML, on line 2"),
        ("other.json", r#"{ "token": "hunter2" }"#, "lists no server"),
        ("empty.json", "", "lists no server"),
    ] {
        project.write(file, content);
        let error = project.json(&["import", "config", file], 2).to_string();
        assert!(error.contains(problem) && !error.contains("hunter2"), "{error}");
    }
}
