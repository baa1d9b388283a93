//! `smith connect` changes its own entry and nothing else.

use std::process::Command;

use crate::support::*;

const JSONC: &str = "\u{feff}{\r\n\t// Ours\r\n\t\"KEY\": { \"other\": {\"command\": \"x\", \"args\": []}, },\r\n\t\"theme\": 1.50\r\n}";
const TOML: &str = "# Ours\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = \"x\" # why\nargs = []\n";

fn at_home() -> Project {
    let project = Project::new();
    let home = project.outside("home");
    project.with_env("HOME", home.to_str().unwrap()).with_env("CODEX_HOME", "")
}

#[test]
fn connect_then_remove_restores_each_config_byte_for_byte() {
    let project = at_home();
    let clients = [
        ("claude-code", ".mcp.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("vscode", ".vscode/mcp.json", "servers"),
        ("claude-desktop", "../config/Claude/claude_desktop_config.json", "mcpServers"),
        ("gemini", "../home/.gemini/settings.json", "mcpServers"),
        ("codex", "../home/.codex/config.toml", ""),
    ];
    for (client, file, key) in clients {
        assert_has(project.smith(&["connect", client, "--print"]).expect(0).stdout, "serve");
        project.json(&["connect", client], 0);
        project.json(&["connect", client, "--remove"], 0);
        assert!(!project.root.join(file).exists() && project.snapshot().is_empty(), "{client}");

        let original = if client == "codex" { TOML.into() } else { JSONC.replace("KEY", key) };
        project.write(file, &original);
        project.json(&["connect", client], 0);
        assert_eq!(project.json(&["connect", client], 0)["changed"], json!([]));
        let connected = project.read(file);
        assert!(
            connected.contains("Ours") && connected.contains("other") && connected.contains("serve\""),
            "{connected}"
        );
        assert_eq!(
            connected.contains(project.root.to_str().unwrap()),
            file.starts_with(".."),
            "a committed file holds no host path"
        );
        project.json(&["connect", client, "--remove"], 0);
        assert_eq!(project.read(file), original);

        // An edit made while it was connected survives.
        project.json(&["connect", client], 0);
        project.write(file, project.read(file).replace("Ours", "Edited"));
        project.json(&["connect", client, "--remove"], 0);
        assert!(project.read(file).contains("Edited") && !project.read(file).contains("smith"));

        project.write(file, "{ not = [valid");
        assert_has(&project.json(&["connect", client], 2)["error"]["hint"], "has not been changed");
        assert_eq!(project.read(file), "{ not = [valid");
        std::fs::remove_file(project.root.join(file)).unwrap();
    }
}

#[test]
fn a_desktop_client_finds_smith_and_the_project_from_the_root_with_no_environment() {
    let project = at_home();
    project.create(&node_spec("from-desktop", "'found'", ""), &[], 0);
    let entry = &project.json(&["connect", "claude-desktop", "--print"], 0)["entry"];
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = Command::new(word(&entry["command"]));
    command.args(entry["args"].as_array().unwrap().iter().map(word)).current_dir("/").env_clear();
    command.envs(entry["env"].as_object().unwrap().iter().map(|(name, value)| (name, word(value))));
    assert_eq!(text(&Peer::spawn(&mut command).call("from-desktop", json!({}))), "found");
}

#[test]
fn claude_code_gets_the_subagent_and_the_command_and_keeps_edits_to_them() {
    let project = at_home();
    project.json(&["connect", "claude-code"], 0);
    assert_eq!(
        serde_json::from_str::<Value>(&project.read(".mcp.json")).unwrap()["mcpServers"]["smith"],
        json!({ "type": "stdio", "command": "smith", "args": ["serve", "--max-result", "40000"] })
    );
    assert_has(project.read(".claude/agents/mcpsmith.md"), "mcp__smith__smith_create");
    assert_has(project.read(".claude/commands/smith-mcpdef.md"), "smith mcpdef $ARGUMENTS");
    project.write(".claude/agents/mcpsmith.md", "mine");
    project.json(&["connect", "claude-code", "--remove"], 0);
    assert_eq!(project.snapshot(), [(project.root.join(".claude/agents/mcpsmith.md"), b"mine".to_vec())]);
}

#[test]
fn the_guard_adds_its_rules_beside_the_users_and_takes_only_those_out() {
    let (project, file) = (at_home(), ".claude/settings.local.json");
    let rules = |list: &str| serde_json::from_str::<Value>(&project.read(file)).unwrap()["permissions"][list].take();
    let printed = project.json(&["connect", "claude-code", "--guard", "--print"], 0)["guard"]["settings"].take();
    project.json(&["connect", "claude-code", "--guard"], 0);
    assert_eq!(json!({ "permissions": { "ask": rules("ask"), "deny": rules("deny") } }), printed);
    assert_has(rules("deny"), &format!("Read(/{}/**)", project.outside("state/smith").display()));
    project.json(&["connect", "claude-code", "--remove"], 0);
    assert_eq!(project.snapshot(), []);

    let original = r#"{"permissions": {"allow": ["Bash(ls)"], "deny": ["Read(.env)"]}}"#;
    project.write(file, original);
    project.json(&["connect", "claude-code", "--guard"], 0);
    for again in [&["--guard"][..], &[]] {
        assert_eq!(project.json(&[&["connect", "claude-code"], again].concat(), 0)["changed"], json!([]));
    }
    project.json(&["connect", "claude-code", "--guard", "--remove"], 0);
    assert_eq!(project.read(file), original);

    // Claude Code adds to this file whenever the user allows something for good.
    project.json(&["connect", "claude-code", "--guard"], 0);
    project.write(file, project.read(file).replace("Bash(ls)", "Bash(pwd)"));
    project.json(&["connect", "claude-code", "--remove"], 0);
    assert_eq!(["allow", "ask", "deny"].map(rules), [json!(["Bash(pwd)"]), json!([]), json!(["Read(.env)"])]);

    project.write(file, r#"{ "permissions": { "ask": "Bash" } }"#);
    assert_has(&project.json(&["connect", "claude-code", "--guard"], 2)["error"]["message"], "is not a list");
    assert!(!project.root.join(".mcp.json").exists());
    project.json(&["connect", "cursor", "--guard"], 2);
}
