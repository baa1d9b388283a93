//! What a smith of format version 1 stored opens whole, and needs no new approval.

use std::fs;

use sha2::{Digest, Sha256};

use crate::support::*;

const PULLED: [&str; 2] = ["old-pulled", "old-pulled-plain"];

/// Gives `project` the files and the state of the stored project `which`. Its images are gone, so each is built again.
fn restore(project: Project, which: &str, image_of: impl Fn(&str) -> String) -> Project {
    let (home, unpacked) = (project.root.parent().unwrap(), project.outside("unpacked"));
    fs::create_dir(&unpacked).unwrap();
    exec("tar", &["-xJf", &repo("tests/fixtures/format-1/stored.tar.xz"), "-C", unpacked.to_str().unwrap()]);

    // Format 1 names a project's state after the digest of its path, which is preceded by its length.
    let root = project.root.to_str().unwrap();
    let id =
        format!("{:x}", Sha256::new().chain_update((root.len() as u64).to_le_bytes()).chain_update(root).finalize());
    let places = [
        (which.to_owned(), project.root.clone()),
        (format!("state/{which}"), project.outside(&format!("state/smith/projects/{}", &id[..12]))),
        ("state/smith".into(), project.outside("state/smith")),
    ];
    for (from, to) in places.map(|(from, to)| (unpacked.join(from), to)) {
        for file in walkdir::WalkDir::new(&from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let text = fs::read_to_string(file.path()).unwrap().replace("@HOME@", home.to_str().unwrap());
            let text = PULLED.iter().fold(text, |text, name| text.replace(&format!("@IMAGE:{name}@"), &image_of(name)));
            project.write(to.join(file.path().strip_prefix(&from).unwrap()), text);
        }
    }
    project
}

fn statuses(project: &Project) -> Value {
    let listed = project.json(&["list"], 0);
    let tools = listed["tools"].as_array().unwrap().iter();
    tools.map(|tool| (tool["name"].as_str().unwrap(), tool["status"].clone())).collect()
}

fn as_stored() -> Value {
    json!({
        "by-hand": "available",
        "old-any": "available",
        "old-edited": "available",
        "old-locked": "available",
        "old-plain": "available",
        "old-pulled": "available",
        "old-pulled-plain": "available",
        "old-secret": "available",
        "old-service": "available",
        "old-unapproved": "needs-approval",
        "old-waiting": "available",
    })
}

fn in_no_registry(name: &str) -> String {
    format!("127.0.0.1:1/{name}@sha256:{}", "0".repeat(64))
}

#[test]
fn everything_opens_without_an_engine_and_the_projects_files_stay_as_they_are() {
    let project = restore(Project::new().with_env("DOCKER_HOST", "unix:///nowhere"), "project", in_no_registry);
    let before = project.snapshot();
    assert_eq!(statuses(&project), as_stored());
    assert_eq!(project.json(&["secret", "list"], 0)["secrets"], json!(["OLD_TOKEN"]));
    assert_has(project.smith(&["logs"]).stdout, "shell called old-plain/old-plain");
    assert_has(&project.json(&["show", "old-waiting"], 0)["pending"]["spec_text"], "'waiting'");
    for name in as_stored().as_object().unwrap().keys() {
        let shown = project.json(&["show", name], 0);
        assert_eq!((&shown["stale"], &shown["tests"]["passed"]), (&json!(name == "old-edited"), &json!(1)), "{name}");
    }
    assert!(project.snapshot() == before);
}

#[test]
fn a_tool_from_a_projects_template_keeps_its_grant() {
    let project = restore(Project::new(), "templated", in_no_registry);
    assert_eq!(project.call(&["old-templated"]), "templated");
}
