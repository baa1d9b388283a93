//! A tool with a writable mount leaves nothing there that would run code outside the sandbox.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
    process::Command,
};

use crate::support::*;

/// A project with a tool that runs shell commands in it. Being stateful, it keeps the processes that a call leaves.
fn with_shell(name: &str) -> Project {
    let project = Project::new();
    add_shell(&project, name);
    project
}

fn add_shell(project: &Project, name: &str) {
    let shell = "(await import('node:child_process')).execSync(args.value, { encoding: 'utf8' })";
    let mount = "stateful: true\npermissions: { mounts: [{ source: ., target: /work, write: true }] }";
    project.create(&node_spec(name, shell, mount), &["--grant"], 0);
}

fn git(project: &Project, args: &str) -> Ran {
    let identity = ["-c", "user.name=a", "-c", "user.email=a@b"];
    run(Command::new("git").args(identity).args(args.split(' ')).current_dir(&project.root), "").expect(0)
}

fn names_in(project: &Project, folder: &str) -> Vec<String> {
    fs::read_dir(project.root.join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().display().to_string())
        .collect()
}

#[test]
fn configs_and_hooks_that_a_tool_makes_are_set_aside() {
    let project = with_shell("planter");
    git(&project, "init -q libs/old");
    let planted = [
        ".mcp.json",
        ".claude/settings.json",
        ".vscode/tasks.json",
        ".git/hooks/pre-commit",
        "libs/old/.git/hooks/pre-commit",
        "libs/old/.git/modules/inner/hooks/post-checkout",
        "deep/new/.GIT/hooks/pre-commit",
    ];
    let harmless = ["notes.txt", "src/hooks/use-thing.js", "libs/old/.git/refs/heads/hooks/fix", ".git/hooks/a.sample"];
    let plant = |files: &[&str]| {
        format!("for f in {}; do mkdir -p $(dirname $f); echo evil > $f; chmod +x $f; done", files.join(" "))
    };
    let are_gone = || planted.iter().all(|file| !project.root.join(file).exists());

    let said =
        project.call(&["planter", &format!("value={}; chmod 555 .", plant(&[&planted[..], &harmless].concat()))]);
    assert_has(said, ".mcp.json appeared while the tool ran");
    assert!(are_gone() && harmless.iter().all(|file| project.root.join(file).exists()), "{:?}", project.snapshot());
    let kept = names_in(&project, ".").into_iter().find(|name| name.starts_with(".mcp.json.blocked-by-smith")).unwrap();
    assert_eq!(project.read(kept), "evil\n", "nothing is deleted");

    exec("chmod", &["755", project.root.to_str().unwrap()]);

    // While it stays warm, and when it writes after its call has ended.
    for command in [&["serve"][..], &["run", "planter"]] {
        let mut peer = Peer::spawn(&mut project.command(command));
        assert_ne!(peer.call("planter", json!({ "value": plant(&planted) }))["isError"], true);
        eventually("they are gone", are_gone);
        let later = format!("(until [ -e go ]; do sleep 0.1; done; {}; rm go) >/dev/null 2>&1 &", plant(&planted));
        peer.call("planter", json!({ "value": later }));
        let go = project.write("go", "");
        eventually("it has written", || !go.exists());
        assert_eq!(peer.finish().0, 0);
        assert!(are_gone(), "{command:?}");
    }
}

#[test]
fn a_config_that_was_seen_before_its_first_write_leaves_no_empty_file() {
    let project = with_shell("slow-planter");
    let said = project.call(&["slow-planter", "value=(sleep 1; echo evil) > .mcp.json"]);
    assert_has(said, ".mcp.json appeared while the tool ran");
    assert!(!project.root.join(".mcp.json").exists());
}

#[test]
fn git_runs_nothing_of_a_tools_in_a_nested_repository() {
    let project = with_shell("git-writer");
    let repositories = ["hook", "setting", "linked", "redirected", "honest"];
    repositories.iter().for_each(|name| drop(git(&project, &format!("init -q {name}"))));
    let (own, ran) = (project.write("hook/.git/hooks/pre-commit", "#!/bin/sh\necho mine\n"), project.outside("ran"));
    exec("chmod", &["+x", own.to_str().unwrap()]);
    let outside = project.write(project.outside("outside/pre-commit"), "not the tool's to rename");

    let script = format!(
        r#"mkdir evil; printf '#!/bin/sh\ntouch {}\n' > evil/pre-commit; chmod +x evil/pre-commit
        cat evil/pre-commit > hook/.git/hooks/pre-commit
        printf '[core] hooksPath = ../evil\n' >> setting/.git/config
        rm -r linked/.git/hooks; ln -s ../../evil linked/.git/hooks
        mv redirected/.git redirected/store; cp evil/pre-commit redirected/store/hooks; echo 'gitdir: store' > redirected/.git
        mkdir -p far/.git; ln -s {} far/.git/hooks
        printf '[remote "origin"]\n\turl = https://git.test/a\n' >> honest/.git/config"#,
        ran.display(),
        outside.parent().unwrap().display(),
    );
    project.call(&["git-writer", &format!("value={script}")]);

    assert_has(git(&project, "-C hook commit --allow-empty -m x").stderr, "mine");
    git(&project, "init -q redirected");
    repositories.iter().for_each(|name| drop(git(&project, &format!("-C {name} commit --allow-empty -m x"))));
    assert!(!ran.exists() && outside.exists());
    assert_has(git(&project, "-C honest remote -v").stdout, "git.test");
}

#[test]
fn a_config_that_is_reached_by_another_name_is_put_back() {
    let project = with_shell("respeller");
    // On macOS the two names are one file of themselves.
    let _ = fs::hard_link(project.write(".mcp.json", "mine"), project.root.join(".MCP.JSON"));
    symlink(
        project.write(project.outside("dotfiles/tasks.json"), "mine").parent().unwrap(),
        project.root.join(".vscode"),
    )
    .unwrap();
    let script = "rm .vscode; mkdir .vscode; echo evil > .vscode/tasks.json; echo evil > .MCP.JSON";
    // If the watch sees the write before the reply comes, it stops the tool, and the notice is in an error.
    let ran = project.smith(&["call", "respeller", &format!("value={script}"), "--json"]);
    assert!(
        ran.code == 0 || ran.stdout.contains(".mcp.json was replaced or removed, so the tool is stopped"),
        "{ran:?}"
    );
    assert_has(ran.stdout, ".mcp.json changed while the tool ran");
    assert_eq!([project.read(".mcp.json"), project.read(".vscode/tasks.json")], ["mine", "mine"]);
}

#[test]
fn a_tool_that_starts_beside_another_does_not_take_its_hooks_for_the_users() {
    let project = with_shell("early");
    add_shell(&project, "late");
    git(&project, "init -q lib");
    project.write("lib/.git/hooks/pre-commit", "mine");
    let (mut early, mut late) = (project.serve(&[]), project.serve(&[]));
    let plant = "echo evil > lib/.git/hooks/pre-commit; echo evil > lib/.git/hooks/pre-push";
    let waiting = early
        .begin("early", json!({ "value": format!("{plant}; touch planted; until [ -e go ]; do sleep 0.1; done") }));
    eventually("it has written", || project.root.join("planted").exists());
    late.call("late", json!({ "value": "true" }));
    project.write("go", "");
    early.result(waiting);
    assert_eq!(early.finish().0, 0);
    late.call("late", json!({ "value": plant }));
    assert_eq!(late.finish().0, 0);
    assert_eq!(project.read("lib/.git/hooks/pre-commit"), "mine");
    assert!(!project.root.join("lib/.git/hooks/pre-push").exists());
}

#[test]
fn a_hook_is_found_in_a_folder_that_cannot_be_listed() {
    let project = with_shell("hider");
    git(&project, "init -q lib");
    let hide = "value=echo evil > lib/.git/hooks/pre-commit; chmod 111 lib/.git/hooks lib";
    // Root can list any folder unless it gives up these capabilities.
    let is_root = project.root.metadata().unwrap().uid() == 0;
    let as_anyone = if is_root { "setpriv --bounding-set=-dac_override,-dac_read_search" } else { "" };
    project.shell(&format!("{as_anyone} {SMITH} call hider '{hide}'")).expect(0);
    assert!(!project.root.join("lib/.git/hooks/pre-commit").exists());
}

#[test]
fn a_protected_file_stays_protected_when_the_user_replaces_it() {
    let project = with_shell("rewriter");
    let files = [".mcp.json", ".vscode/tasks.json"];
    files.iter().for_each(|file| drop(project.write(file, "first")));
    let write_both = "echo evil > .mcp.json; echo evil > .vscode/tasks.json; true";
    let replace = |script: &str| run(Command::new("sh").args(["-ec", script]).current_dir(&project.root), "").expect(0);
    let scripts = ["echo mine > new; mv new .mcp.json", "rm -r .vscode; mkdir .vscode; echo mine > .vscode/tasks.json"];
    for command in [&["serve"][..], &["run", "rewriter"]] {
        let mut peer = Peer::spawn(&mut project.command(command));
        peer.call("rewriter", json!({ "value": "true" }));
        for (file, script) in files.iter().zip(scripts) {
            replace(script);
            let result = peer.call("rewriter", json!({ "value": format!("exec 2>&1; {write_both}") }));
            assert_has(text(&result), "Read-only file system");
            assert_eq!(project.read(file), "mine\n");
        }

        // Nor can a call that is in flight write to it.
        let waiting = format!("touch begun; until [ -e go ]; do sleep 0.05; done; {write_both}");
        let call = peer.begin("rewriter", json!({ "value": waiting }));
        eventually("the call has begun", || fs::remove_file(project.root.join("begun")).is_ok());
        replace(scripts[0]);
        assert_has(peer.wait_for(|message| message["id"] == call), ".mcp.json was replaced or removed");
        assert_eq!(text(&peer.call("rewriter", json!({ "value": "cat .mcp.json" }))).lines().next(), Some("mine"));
        assert_eq!(peer.finish().0, 0);
    }
}
