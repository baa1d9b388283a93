//! Commands that run at once.

use crate::support::*;

fn create_at_once(project: &Project, spec: impl Fn(usize) -> String + Sync) -> Vec<Value> {
    std::thread::scope(|scope| {
        let spec = &spec;
        let running: Vec<_> = (0..16).map(|index| scope.spawn(move || project.create(&spec(index), &[], 0))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn sixteen_creates_of_one_tool_share_one_build() {
    let project = Project::new();
    let created = create_at_once(&project, |_| node_spec("crowded", "'one'", ""));
    assert_eq!(created.iter().filter(|created| created["status"] == "created").count(), 1);
    assert_eq!(project.call(&["crowded"]), "one");
}

#[test]
fn sixteen_creates_of_different_tools_all_register() {
    let project = Project::new();
    create_at_once(&project, |index| node_spec(&format!("crowd-{index}"), &format!("'{index}'"), ""));
    project.json(&["sync", "--check"], 0);
    let mut gateway = project.serve(&[]);
    let calls: Vec<_> = (0..16).map(|index| gateway.begin(&format!("crowd-{index}"), json!({}))).collect();
    for (index, id) in calls.into_iter().enumerate() {
        assert_eq!(text(&gateway.result(id)), index.to_string());
    }
}
