//! `smith connect` changes its own entry and nothing else.

use std::process::Command;

use crate::support::*;

const JSONC: &str = "\u{feff}{\r\n\t// Ours\r\n\t\"KEY\": { \"other\": {\"command\": \"x\", \"args\": []}, },\r\n\t\"theme\": 1.50\r\n}";
const TOML: &str = "# Ours\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = \"x\" # why\nargs = []\n";
const CLAUDE_DESKTOP: &str = if cfg!(target_os = "macos") {
    "../home/Library/Application Support/Claude/claude_desktop_config.json"
} else {
    "../config/Claude/claude_desktop_config.json"
};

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
        ("claude-desktop", CLAUDE_DESKTOP, "mcpServers"),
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

const LOGIN: &str = "http://me:pr0xy-pass@127.0.0.1:9";

fn behind_a_proxy() -> Project {
    let project = at_home().with_env("HTTPS_PROXY", LOGIN).with_env("SSH_AUTH_SOCK", "/run/agent@1");
    project.with_env("PIP_INDEX_URL", "http://127.0.0.1:9/simple").with_env("SMITH_BUILD_NETWORK", "host")
}

#[test]
fn each_client_passes_variables_on_in_its_own_way_and_no_password_is_written() {
    let project = behind_a_proxy();
    let names = ["HTTPS_PROXY", "PIP_INDEX_URL", "SSH_AUTH_SOCK", "SMITH_BUILD_NETWORK"];
    let cursors = names.map(|name| format!("${{env:{name}}}"));
    let clients = [
        ("claude-code", json!([null, null, null, null])),
        ("vscode", json!([null, null, null, null])),
        ("cursor", json!(cursors)),
        ("codex", json!([null, null, null, "host"])),
        ("gemini", json!(["${HTTPS_PROXY}", "${PIP_INDEX_URL}", "${SSH_AUTH_SOCK}", "host"])),
        ("claude-desktop", json!([null, "http://127.0.0.1:9/simple", "/run/agent@1", "host"])),
    ];
    for (client, expected) in clients {
        let ran = project.smith(&["connect", client, "--json"]).expect(0);
        let (entry, file) = (ran.json()["entry"].take(), ran.json()["file"].take());
        assert_eq!(json!(names.map(|name| &entry["env"][name])), expected, "{client}");
        for name in &names[..3] {
            assert_eq!(entry["env_vars"].to_string().contains(name), client == "codex", "{client}");
        }
        assert!(!format!("{ran:?}{}", project.read(file.as_str().unwrap())).contains("pr0xy-pass"), "{client}");
        assert_eq!(ran.stderr.contains("HTTPS_PROXY holds a login"), client == "claude-desktop", "{client}");
        assert_eq!(ran.stderr.contains("trust the project"), matches!(client, "claude-code" | "gemini"), "{client}");
    }
}

#[test]
fn a_reference_that_the_client_has_not_filled_in_is_no_value() {
    let project = at_home().with_env("SMITH_SEARCH", "${env:SMITH_SEARCH}");
    project.json(&["list"], 0);
}

#[test]
fn connecting_again_keeps_the_users_keys_and_drops_only_what_smith_wrote() {
    let file = CLAUDE_DESKTOP;
    let project = behind_a_proxy();
    project.json(&["connect", "claude-desktop"], 0);
    let own = format!(r#""timeout": 1.50, /* Mine */ "env": {{ "MINE": "1", "HTTPS_PROXY": "{LOGIN}","#);
    project.write(file, project.read(file).replace(r#""env": {"#, &own).replace("/simple", "/edited"));
    let project = project.with_env("SMITH_BUILD_NETWORK", "").with_env("PIP_INDEX_URL", "");
    project.smith(&["connect", "claude-desktop", "--", "--read-only"]).expect(0);
    for kept in [r#""timeout": 1.50"#, "/* Mine */", r#""MINE": "1""#, LOGIN, "/edited", "--read-only"] {
        assert_has(project.read(file), kept);
    }
    assert!(!project.read(file).contains("SMITH_BUILD_NETWORK"));

    let (project, file) = (behind_a_proxy(), "../home/.codex/config.toml");
    let own = "[mcp_servers.smith]\ncommand = 'old' # Mine\ntool_timeout_sec = 600\nenv_vars = ['TOKEN']\n\n\
        [mcp_servers.smith.env]\nMINE = '1'\n\n[mcp_servers.smith.tools.smith_call]\napproval_mode = 'approve'\n";
    project.write(file, own);
    project.json(&["connect", "codex"], 0);
    let project = project.with_env("SMITH_BUILD_NETWORK", "");
    project.json(&["connect", "codex"], 0);
    assert_has(project.read(file), "# Mine");
    let entry = toml_edit::de::from_str::<Value>(&project.read(file)).unwrap()["mcp_servers"]["smith"].take();
    assert_eq!((&entry["command"], &entry["tool_timeout_sec"]), (&json!(SMITH), &json!(600)));
    assert_eq!(entry["tools"], json!({ "smith_call": { "approval_mode": "approve" } }));
    assert_eq!((&entry["env"]["MINE"], &entry["env"]["SMITH_BUILD_NETWORK"]), (&json!("1"), &Value::Null));
    assert_eq!(entry["env_vars"][0], "TOKEN");
    assert_eq!(entry["env_vars"].to_string().matches("SSH_AUTH_SOCK").count(), 1);

    // Codex refuses an entry that has both.
    project.write(file, "[mcp_servers.smith]\nurl = 'http://127.0.0.1:9/mcp'\n");
    project.json(&["connect", "codex"], 0);
    assert!(!project.read(file).contains("url ="));
}

const SKILL: [&str; 2] = [".agents/skills/smith/SKILL.md", ".claude/skills/smith/SKILL.md"];

#[test]
fn the_skill_is_written_where_agents_look_and_an_edit_to_it_is_kept_aloud() {
    let project = at_home();
    let printed = project.smith(&["connect", "skill", "--print"]).expect(0).stdout;
    assert_eq!(project.snapshot(), []);
    assert_eq!(project.json(&["connect", "skill", "--no-guard"], 0)["changed"], json!(SKILL));
    assert_eq!(SKILL.map(|file| project.read(file)), [&*printed; 2]);
    assert_eq!(project.json(&["connect", "skill", "--no-guard"], 0)["changed"], json!([]));

    // The specification wants the folder's name, and a description of up to 1024 characters.
    let head: Value = serde_yaml::from_str(printed.split("---\n").nth(1).unwrap()).unwrap();
    assert_eq!(head["name"], "smith");
    assert!((1..=1024).contains(&head["description"].as_str().unwrap().len()));

    project.write(SKILL[1], "mine");
    for flags in [&[][..], &["--remove"]] {
        let ran = project.smith(&[&["connect", "skill"], flags].concat()).expect(0);
        assert_has(ran.stderr, &format!("{} has been edited", SKILL[1]));
    }
    assert_eq!(project.snapshot(), [(project.root.join(SKILL[1]), b"mine".to_vec())]);
    project.smith(&["connect", "skill", "--", "--read-only"]).expect(2);
}

#[test]
fn the_skills_own_examples_work() {
    let project = Project::new();
    project.json(&["connect", "skill"], 0);
    let skill = project.read(SKILL[0]);
    let blocks: Vec<_> = skill.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    let shell = |script: &str| project.shell(&format!("set -e; {script}"));
    let [search, exec, keep, call] = &blocks[..] else { panic!("the skill has four steps") };
    project.write("README.md", "one two three");
    project.write("notes.txt", "one two three four");
    assert_has(shell(search).expect(0).stdout, "No tool matches");
    assert_has(shell(exec).expect(7).stderr, "smith approve smith.exec@");
    project.json(&["approve", "smith.exec", "--any-tool", "--yes"], 0);
    assert_eq!(shell(exec).expect(0).stdout, "3 words\n");
    shell(keep).expect(0);
    assert_has(shell(search).expect(0).stdout, "word-count");
    assert_eq!(shell(call).expect(0).stdout, "3 words\n4 words\n");
    project.json(&["stop", "--warm"], 0);
}

#[test]
fn the_unedited_skill_and_subagent_of_an_earlier_release_are_replaced() {
    let project = at_home();
    for (client, file) in [("skill", SKILL[0]), ("claude-code", ".claude/agents/mcpsmith.md")] {
        let earlier = repo(&format!("tests/fixtures/earlier-client-files/{}", file.rsplit('/').next().unwrap()));
        project.write(file, std::fs::read_to_string(earlier).unwrap());
        assert_eq!(project.json(&["connect", client], 0)["kept"], json!([]));
        assert_has(project.read(file), "Keep it if it will be needed again");
    }
}

#[test]
fn the_skill_takes_the_guard_and_a_link_from_one_folder_to_the_other() {
    let project = at_home();
    std::fs::create_dir(project.root.join(".agents")).unwrap();
    std::os::unix::fs::symlink(".agents", project.root.join(".claude")).unwrap();
    let changed = project.json(&["connect", "skill"], 0)["changed"].take();
    assert_eq!(changed, json!([SKILL[0], ".agents/settings.local.json", ".agents/.gitignore"]));
    project.json(&["connect", "skill", "--remove", "--no-guard"], 0);
    assert_has(project.read(".claude/settings.local.json"), "approve");
    project.json(&["connect", "skill", "--remove", "--guard"], 0);
    assert_eq!(project.snapshot(), []);
}

#[test]
fn claude_code_gets_the_subagent_and_the_command_and_keeps_edits_to_them() {
    let project = at_home();
    project.json(&["connect", "claude-code"], 0);
    assert_eq!(
        serde_json::from_str::<Value>(&project.read(".mcp.json")).unwrap()["mcpServers"]["smith"],
        json!({ "type": "stdio", "command": "smith", "args": ["serve", "--max-result", "40000", "--answer-within", "50s"] })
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

const GUARD: &str = ".claude/settings.local.json";

#[test]
fn the_guard_comes_unasked_and_goes_with_the_last_connection_that_needs_it() {
    let project = at_home();
    let is_guarded_after = |args: &[&str]| {
        project.json(&[&["connect"], args].concat(), 0);
        project.root.join(GUARD).exists()
    };
    for (first, second) in [("claude-code", "skill"), ("skill", "claude-code")] {
        assert!(!is_guarded_after(&[first, "--no-guard"]));
        assert!(!is_guarded_after(&[first, "--print"]));
        assert!(is_guarded_after(&[first]));
        assert_has(project.read(GUARD), "Bash(*smith* approve*)");
        assert!(is_guarded_after(&[second, "--no-guard"]));
        assert!(is_guarded_after(&[first, "--remove"]));
        assert!(is_guarded_after(&[first]));
        assert!(!is_guarded_after(&[first, "--remove", "--guard"]));
        assert!(is_guarded_after(&[second]));
        assert!(!is_guarded_after(&[second, "--remove"]));
        assert_eq!(project.snapshot(), []);
    }
    assert!(!is_guarded_after(&["cursor"]));
    project.json(&["connect", "skill", "--guard", "--no-guard"], 2);

    let printed = project.smith(&["connect", "claude-code", "--print"]).expect(0);
    assert!(printed.json()["mcpServers"].is_object(), "stdout can be saved as the config");
    assert_has(printed.stderr, "Bash(*smith* approve*)");
}

/// A project whose git reads no list of ignored files from whoever runs the tests.
fn in_git() -> Project {
    let project = at_home().with_env("GIT_CONFIG_NOSYSTEM", "1");
    project.write("README", "");
    project.commit();
    project.git(&["config", "core.excludesFile", "/dev/null"]);
    project
}

/// Connects the project in `folder`, and gives what `git add` would then add there.
fn added_after_connecting(project: &Project, folder: &str) -> String {
    std::fs::create_dir_all(project.root.join(folder).join(".aiwg")).unwrap();
    project.json(&["connect", "claude-code", "--project", folder], 0);
    assert_has(project.read(format!("{folder}/{GUARD}")), "approve");
    project.git(&["-C", folder, "add", "--all", "--dry-run", "."])
}

#[test]
fn the_guards_file_stays_out_of_git_with_nothing_to_commit_for_it() {
    let project = in_git();
    project.write(".git/info/exclude", "mine\n");
    project.json(&["connect", "skill"], 0);
    project.json(&["connect", "skill", "--remove"], 0);
    assert_eq!(project.read(".git/info/exclude"), "mine\n");

    project.git(&["worktree", "add", "-q", "../linked"]);
    for folder in ["../linked", "apps/[a] b*", "."] {
        let added = added_after_connecting(&project, folder);
        assert_has(&added, ".mcp.json");
        assert!(!added.contains("settings.local") && !added.contains(".gitignore"), "{folder}: {added}");
    }
    // The worktrees share one list.
    project.json(&["connect", "claude-code", "--remove"], 0);
    project.git(&["-C", "../linked", "check-ignore", GUARD]);
}

#[test]
fn the_guards_file_stays_out_of_git_where_the_repositorys_own_list_cannot_keep_it_out() {
    let later = at_home();
    later.json(&["connect", "skill"], 0);
    later.git(&["init", "-q"]);
    assert_has(later.git(&["check-ignore", "--verbose", GUARD]), ".claude/.gitignore");

    for (list, content) in [(".gitignore", &b"!*.json\n"[..]), (".git/info/exclude", b"# caf\xe9\n")] {
        let project = in_git();
        project.write(list, content);
        let added = added_after_connecting(&project, ".");
        assert!(added.contains(".mcp.json") && !added.contains("settings.local"), "{list}: {added}");
        project.json(&["connect", "claude-code", "--remove"], 0);
        assert_eq!(std::fs::read(project.root.join(list)).unwrap(), content);
    }
}

#[test]
fn a_guards_file_that_git_tracks_is_reported_with_the_command_that_ends_that() {
    let project = in_git();
    project.write(GUARD, "{}");
    project.commit();
    assert_has(&project.json(&["connect", "skill"], 0)["notes"], &format!("`git rm --cached {GUARD}`"));
    assert_has(project.read(GUARD), "approve");
    assert_eq!(project.git(&["diff", "--cached"]), "");
    project.git(&["rm", "--cached", GUARD]);
    project.git(&["check-ignore", GUARD]);
    assert_eq!(project.json(&["connect", "skill"], 0)["notes"], json!([]));
}

#[test]
fn connecting_again_keeps_the_gateways_options_until_others_are_given() {
    let project = at_home();
    for client in ["claude-code", "cursor", "vscode", "claude-desktop", "gemini", "codex"] {
        let connect = |rest: &[&str]| project.smith(&[&["connect", client, "--json"], rest].concat()).expect(0).json();
        let first = connect(&["--", "--read-only", "--deny", "billing/*", "--max-result=2000"]);
        let again = connect(&[]);
        assert_eq!([&again["entry"], &again["changed"]], [&first["entry"], &json!([])], "{client}");
        assert_eq!(connect(&["--print"])["entry"], first["entry"], "{client}");

        let replaced = connect(&["--", "--deny", "billing/*"]);
        assert!(!project.read(replaced["file"].as_str().unwrap()).contains("--read-only"), "{client}");
        assert_has(&replaced["notes"], "no longer has these options: --read-only");
    }

    // Those that the user has written into the entry stay too.
    project.write(".mcp.json", project.read(".mcp.json").replace(r#""serve""#, r#""serve", "--max-running", 3"#));
    let args = &project.json(&["connect", "claude-code"], 0)["entry"]["args"];
    assert_eq!(
        *args,
        json!([
            "serve",
            "--max-running",
            "3",
            "--deny",
            "billing/*",
            "--max-result",
            "40000",
            "--answer-within",
            "50s"
        ])
    );
}

#[test]
fn options_that_the_gateway_would_refuse_are_not_written() {
    let project = at_home();
    project.write(format!("{MCPSMITH}/tools/shop.yaml"), node_spec("shop", "1", "mcp: { tool_name: deleteItem }"));
    let before = project.snapshot();
    for (option, problem) in [("--deny=shop/delete_item", "`shop/deleteItem`"), ("--readonly", "--readonly")] {
        assert_has(project.smith(&["connect", "claude-code", "--", option]).expect(2).stderr, problem);
    }
    assert_eq!(project.snapshot(), before);

    project.write(".mcp.json", r#"{"mcpServers": {"smith": {"command": "smith", "args": ["serve", "--readonly"]}}}"#);
    assert_has(project.smith(&["connect", "claude-code"]).expect(2).stderr, "kept from .mcp.json");
    project.json(&["connect", "claude-code", "--remove"], 0);
}
