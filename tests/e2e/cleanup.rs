//! `remove` and `prune` leave nothing behind, and one damaged tool harms no other.

use std::fs;

use crate::support::*;

fn tags_of(name: &str) -> Vec<String> {
    let all = docker(&["images", "--format", "{{.Repository}}:{{.Tag}}"]);
    all.lines().filter(|tag| tag.contains(&format!("/{name}:"))).map(Into::into).collect()
}

#[test]
fn a_moved_projects_images_are_reclaimed() {
    let mut project = Project::new();
    for name in ["moved-kept", "moved-pruned", "moved-removed"] {
        project.create(&node_spec(name, "1", ""), &[], 0);
    }
    let moved = project.outside("elsewhere");
    fs::rename(std::mem::replace(&mut project.root, moved), &project.root).unwrap();
    project.json(&["remove", "moved-removed"], 0);
    assert_eq!((tags_of("moved-removed").len(), tags_of("moved-pruned").len()), (0, 2));

    let rebuilt = project.json(&["create", "moved-kept"], 0);
    project.json(&["prune"], 0);
    assert_eq!((tags_of("moved-pruned").len(), tags_of("moved-kept").len()), (0, 2));
    assert!(tags_of("moved-kept").contains(&rebuilt["image"].as_str().unwrap().into()));
}

#[test]
fn remove_takes_drafts_and_a_public_tag_that_was_left_behind() {
    let project = Project::new();
    project.create(&node_spec("left-over", "1", "").replace("expect_contains: pong", "expect: no"), &[], 5);
    project.json(&["remove", "left-over"], 0);
    project.json(&["show", "left-over"], 6);

    project.create(&node_spec("left-over", "1", ""), &[], 0);
    let own = tags_of("left-over").into_iter().find(|tag| !tag.ends_with(":1.0.0")).unwrap();
    docker(&["rmi", &own]);
    let created = project.serve(&[]).call("smith_create", json!({ "spec": node_spec("left-over", "2", "") }));
    // As a `create` leaves it that is killed during its tests.
    let image = created["structuredContent"]["image"].as_str().unwrap();
    docker(&["tag", image, &image.replace("aiwg-mcp/", "smith-cache/draft/")]);
    assert_eq!(tags_of("left-over").len(), 3);
    project.json(&["remove", "left-over"], 0);
    assert_eq!(tags_of("left-over"), [""; 0]);
}

#[test]
fn a_truncated_record_marks_only_its_tool_until_sync_replaces_it() {
    let project = Project::new();
    for name in ["record-cut", "record-whole"] {
        project.create(&node_spec(name, "'answer'", ""), &[], 0);
    }
    let state = project.outside("state/smith/projects").read_dir().unwrap().next().unwrap().unwrap().path();
    let record = state.join("tools/record-cut.json");
    project.write(&record, &project.read(&record)[..200]);

    let tools = project.json(&["list"], 0)["tools"].take();
    assert_eq!([&tools[0]["status"], &tools[1]["status"]], ["damaged", "available"]);
    assert_has(&tools[0]["error"]["hint"], "smith create record-cut");
    assert_eq!(project.json(&["sync", "--check"], 1)["error"]["changes"][0]["name"], "record-cut");
    project.json(&["prune"], 0);
    assert_eq!(tags_of("record-cut").len(), 2);
    project.json(&["sync"], 0);
    assert_eq!(project.call(&["record-cut"]), "answer");
}
