//! `remove` and `prune` leave nothing behind, smith cleans up by itself, and one damaged tool harms no other.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::support::*;

fn tags_of(name: &str) -> Vec<String> {
    images_with(&format!("/{name}:"))
}

/// Images outlive a test, so an earlier run may have left tags under a fixed name.
fn unused(name: &str) -> String {
    format!("{name}-{}", std::process::id())
}

fn state_of(project: &Project) -> PathBuf {
    project.outside("state/smith/projects").read_dir().unwrap().next().unwrap().unwrap().path()
}

/// Makes all that is below `path` look so old.
fn make_older(path: &Path, days: u64) {
    for entry in walkdir::WalkDir::new(path)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file() || entry.file_type().is_dir())
    {
        fs::File::open(entry.path())
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_hours(24 * days))
            .unwrap();
    }
}

#[test]
fn a_build_starts_a_clean_up_that_takes_only_images_which_nothing_keeps() {
    let project = Project::new();
    let name = &unused("revised");
    let create = |answer: &str, more: &str| {
        project.create(&node_spec(name, &format!("'{name} {answer}'"), more), &[], 0);
        project.json(&["show", name], 0)["image_id"].as_str().unwrap().to_owned()
    };
    let running = create("running", "");
    let mut peer = Peer::spawn(&mut project.command(&["run", name]));
    peer.call(name, json!({}));
    let dropped = create("dropped", "");
    let earlier = create("earlier", "");

    // As if many revisions had come since the first two.
    let history = state_of(&project).join(format!("history/{name}.json"));
    let mut entries: Value = serde_json::from_str(&project.read(&history)).unwrap();
    entries["revisions"].as_array_mut().unwrap().drain(..2);
    project.write(history, entries.to_string());
    project.write(project.outside("state/smith/upkeep"), ".".repeat(19));
    let registered = create("registered", "");
    eventually("the dropped revision's image is gone", || image_id(&dropped).is_none());

    // Once more, to have seen its end.
    create("waiting", "permissions: { network: [example.com] }");
    assert_eq!(project.json(&["prune", "--routine"], 0)["images"], json!([]));
    assert!([running, earlier, registered].iter().all(|image| image_id(image).is_some()));
    assert_eq!(peer.ask("tools/list", json!({}))["tools"][0]["name"], **name);
    peer.finish();
}

#[test]
fn a_deleted_project_loses_its_results_after_a_day_and_its_images_after_a_month() {
    let mut project = Project::new();
    let name = &unused("deleted");
    project.create(&node_spec(name, "1", ""), &[], 0);
    let state = state_of(&project);
    let result = project.write(state.join("results/0123456789abcdef"), "large");
    let log = project.write(state.join("journal.jsonl"), "long");
    let other = project.outside("other");
    fs::create_dir(&other).unwrap();
    fs::remove_dir_all(std::mem::replace(&mut project.root, other)).unwrap();

    make_older(&project.outside("state/smith/projects"), 2);
    project.json(&["prune", "--routine"], 0);
    assert_eq!(json!([result.exists(), log.exists(), tags_of(name).len()]), json!([false, true, 2]));

    // The shared cache is swapped for one that this test may age.
    fs::remove_file(project.outside(IMAGE_CACHE)).unwrap();
    let described = |id: &str| project.write(project.outside(&format!("{IMAGE_CACHE}/{id}.json")), "{}");
    let of_present = described(image_id("node:24-alpine").unwrap().trim_start_matches("sha256:"));
    let of_removed = described("removed");
    make_older(&project.outside("state"), 31);
    project.json(&["list"], 0);
    eventually("the clean-up has come to its last step", || !of_removed.exists());
    assert_eq!(json!([of_present.exists(), log.exists(), tags_of(name).len()]), json!([true, false, 0]));
    assert!(state.join(format!("history/{name}.json")).exists());
}

#[test]
fn a_background_gateway_ends_with_its_project() {
    let mut project = Project::new();
    let name = &unused("orphaned");
    project.create(&node_spec(name, "1", ""), &[], 0);
    project.call(&["--warm", name]);
    let sockets = state_of(&project).join("warm");
    assert_eq!(sockets.read_dir().unwrap().count(), 1);

    let moved = project.outside("moved");
    fs::rename(std::mem::replace(&mut project.root, moved), &project.root).unwrap();
    eventually("it has ended", || sockets.read_dir().unwrap().count() == 0 && containers_of(name).is_empty());
}

#[test]
fn a_moved_projects_images_are_reclaimed() {
    let mut project = Project::new();
    let [kept, pruned, removed] = &["moved-kept", "moved-pruned", "moved-removed"].map(unused);
    for name in [kept, pruned, removed] {
        project.create(&node_spec(name, "1", ""), &[], 0);
    }
    let moved = project.outside("elsewhere");
    fs::rename(std::mem::replace(&mut project.root, moved), &project.root).unwrap();
    project.json(&["remove", removed], 0);
    assert_eq!((tags_of(removed).len(), tags_of(pruned).len()), (0, 2));

    let rebuilt = project.json(&["create", kept], 0);
    project.json(&["prune"], 0);
    assert_eq!((tags_of(pruned).len(), tags_of(kept).len()), (0, 2));
    assert!(tags_of(kept).contains(&rebuilt["image"].as_str().unwrap().into()));
}

#[test]
fn remove_takes_drafts_and_a_public_tag_that_was_left_behind() {
    let (project, name) = (Project::new(), &unused("left-over"));
    project.create(&node_spec(name, "1", "").replace("expect_contains: pong", "expect: no"), &[], 5);
    project.json(&["remove", name], 0);
    project.json(&["show", name], 6);

    project.create(&node_spec(name, "1", ""), &[], 0);
    let own = tags_of(name).into_iter().find(|tag| !tag.ends_with(":1.0.0")).unwrap();
    docker(&["rmi", &own]);
    project.serve(&[]).call("smith_create", json!({ "spec": node_spec(name, "2", "") }));
    // As a `create` leaves it that is killed during its tests.
    let image = &tags_of(name).into_iter().find(|tag| !tag.ends_with(":1.0.0")).unwrap();
    docker(&["tag", image, &image.replace("aiwg-mcp/", "smith-cache/draft/")]);
    assert_eq!(tags_of(name).len(), 3);
    eventually("the gateway's container has ended", || containers_of(name).is_empty());
    project.json(&["remove", name], 0);
    assert_eq!(tags_of(name), [""; 0]);
}

#[test]
fn a_truncated_record_marks_only_its_tool_until_sync_replaces_it() {
    let project = Project::new();
    let cut = &unused("record-cut");
    for name in [cut, "record-whole"] {
        project.create(&node_spec(name, "'answer'", ""), &[], 0);
    }
    let record = state_of(&project).join(format!("tools/{cut}.json"));
    project.write(&record, &project.read(&record)[..200]);

    let tools = project.json(&["list"], 0)["tools"].take();
    assert_eq!([&tools[0]["status"], &tools[1]["status"]], ["damaged", "available"]);
    assert_has(&tools[0]["error"]["hint"], &format!("smith create {cut}"));
    assert_eq!(project.json(&["sync", "--check"], 1)["error"]["changes"][0]["name"], *cut);
    project.json(&["prune"], 0);
    assert_eq!(tags_of(cut).len(), 2);
    project.json(&["sync"], 0);
    assert_eq!(project.call(&[cut]), "answer");
}

#[test]
fn two_projects_run_their_own_tool_of_one_name_and_the_last_keeps_the_public_tag() {
    let first = Project::new();
    let second = first.outside("second").display().to_string();
    std::fs::create_dir(&second).unwrap();
    let line = first.create(&node_spec("who", "'first'", ""), &[], 0)["run"].take();
    first.create(&node_spec("who", "'second'", ""), &["--project", &second], 0);
    let mut printed = Peer::spawn(std::process::Command::new("sh").args(["-c", line.as_str().unwrap()]));
    assert_eq!(text(&printed.call("who", json!({}))), "first");
    printed.finish();

    first.json(&["remove", "who", "--project", &second], 0);
    let mut public = Peer::docker(first.json(&["list"], 0)["tools"][0]["image"].as_str().unwrap(), &[]);
    assert_eq!(text(&public.call("who", json!({}))), "first");
    public.finish();
}

#[test]
fn a_create_removes_the_files_that_a_killed_one_had_staged() {
    let (project, spec) = (Project::new(), node_spec("staged", "1", ""));
    project.create(&spec, &[], 0);
    let clean = project.snapshot();
    for staged in
        ["tools/.staged.yaml", "implementations/staged/tool/.manifest.json", "implementations/staged/tool/.gone"]
    {
        project.write(format!("{MCPSMITH}/{staged}.smith-tmp"), "half");
    }
    project.create(&spec, &[], 0);
    let left = project.snapshot().into_iter().filter(|file| !clean.contains(file));
    assert_eq!(Vec::from_iter(left), []);
}
