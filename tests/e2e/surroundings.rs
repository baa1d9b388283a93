//! A tool has a shell's surroundings, and the same ones in its tests.

use std::os::unix::fs::chown;

use crate::support::*;

#[test]
fn a_tool_has_a_locale_a_name_and_the_projects_own_paths() {
    let project = Project::new();
    let root = project.root.display();
    project.write("a.txt", "é");
    project.write(".env", "KEY=LEAK");
    project.write("out/old", "");
    // Root can give the project to a user whom no image knows, as on a Mac. Anyone else is such a user, or the image's own.
    if rustix::process::getuid().is_root() {
        chown(project.root.join("out"), Some(501), Some(20)).unwrap();
    }
    let script = r#"echo $(whoami) $(python3 -c 'import getpass, pwd, os; print(getpass.getuser(), pwd.getpwuid(os.getuid()).pw_dir)') $(wc -m <"$1/a.txt") \
        $(cat "$1/.env" 2>/dev/null) $(touch "$1/new" 2>/dev/null || echo read-only) $(touch "$1/out/new" && echo written)"#;
    let expected = "smith smith /tmp 1 read-only written";
    let spec = json!({
        "name": "surroundings",
        "description": "Looks around",
        "inputs": [{ "name": "root", "type": "string" }],
        "handler": { "command": { "argv": ["sh", "-c", script, "sh", "{{root}}"] } },
        "docker": { "base_image": "python:3.13-slim" },
        "permissions": { "mounts": [{ "source": ".", "target": "/workspace" }, { "source": "out", "target": "/out", "write": true }] },
        "tests": [{ "input": { "root": root.to_string() }, "files": { "a.txt": "é" }, "expect_contains": expected }],
    });
    project.create(&spec.to_string(), &["--grant"], 0);
    assert_eq!(project.call(&["surroundings", &format!("root={root}")]).trim(), expected);
    assert!(project.root.join("out/new").exists());
}

#[test]
fn a_package_that_needs_glibc_is_answered_with_the_base_that_has_it() {
    // These are the words of musl's loader.
    let failure = "Error loading shared library ld-linux-x86-64.so.2: No such file or directory";
    let spec =
        node_spec("native", &format!("Promise.reject(new Error('{failure}'))"), "").replace("value: ping", "value: x");
    assert_has(&Project::new().create(&spec, &[], 5)["error"]["actual"], "docker.base_image: node:24-slim");
}
