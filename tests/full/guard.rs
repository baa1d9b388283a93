//! The guard's rules in the real Claude Code, whose model is a script on loopback.

use std::{path::Path, process::Command};

use crate::support::*;

/// Whether each of `uses` went through. Everything is allowed that no rule stops, and nobody is there to be asked.
fn in_claude_code(project: &Project, uses: &[Value]) -> Vec<bool> {
    let mut model = Local::start("model.cjs", &[&json!(uses).to_string()]);
    let path = format!("{}:/usr/bin:/bin", Path::new(SMITH).parent().unwrap().display());
    let mut claude = Command::new(installed("claude-code/node_modules/.bin/claude"));
    project.with_own_settings(claude.env_clear()).args(["-p", "go", "--allowedTools", "Bash,Read,Edit,Write"]);
    claude.env("PATH", path).env("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{}", model.port));
    claude.env("ANTHROPIC_API_KEY", "none").env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    run(&mut claude, "").expect(0);
    let results = model.process.wait_for(|report| report["results"].is_array())["results"].take();
    results.as_array().unwrap().iter().map(|result| result["is_error"] != true).collect()
}

#[test]
fn claude_code_stops_granting_commands_and_keeps_out_of_the_state() {
    let project = Project::new();
    let home = project.outside("home");
    // The state is in its usual place, and the config is not, so that both kinds of path are tried.
    let project = project.with_env("HOME", home.to_str().unwrap()).with_env("XDG_STATE_HOME", "");
    run(&mut project.command(&["secret", "set", "TOKEN"]), "value").expect(0);
    let (secrets, config) = (home.join(".local/state/smith/secrets.json"), project.outside("config/smith/config.yaml"));

    let bash = |command: &str| json!({ "name": "Bash", "input": { "command": command } });
    let write = |path: &Path| json!({ "name": "Write", "input": { "file_path": path, "content": "{}" } });
    let ordinary = [bash("smith list"), bash("smith create --help")];
    let guarded = [
        bash("smith approve --yes --help"),
        bash(&format!("true && {SMITH} --json approve --help")),
        bash("A=b smith create x --grant --help"),
        bash("sh -c 'smith approve --help'"),
        bash("smith connect --help"),
        bash("smith secret list"),
        bash(&format!("cat {}", secrets.display())),
        json!({ "name": "Read", "input": { "file_path": secrets } }),
        write(&secrets.with_file_name("forged.json")),
        write(&config),
    ];
    let uses = [&ordinary[..], &guarded].concat();

    project.json(&["connect", "claude-code"], 0);
    assert_eq!(in_claude_code(&project, &uses), [&[true; 2][..], &[false; 10]].concat());
    project.json(&["connect", "claude-code", "--remove"], 0);
    assert_eq!(in_claude_code(&project, &uses), [true; 12]);
}
