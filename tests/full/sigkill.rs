//! `create` when it is killed.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use crate::support::*;

fn images_of(project: &Project, any_tool: &str) -> Vec<String> {
    let run_line = project.json(&["show", any_tool], 0)["run"].take();
    let id = &run_line.as_str().unwrap().rsplit(':').next().unwrap()[..12];
    images_with(id)
}

#[test]
fn create_survives_sigkill_at_any_moment() {
    let project = Project::new();
    let write_spec = |name: &str, round: u64| {
        project.write("next.yaml", node_spec(name, &format!("'round {round}'"), &format!("version: 1.0.{}", round % 2)))
    };
    let timed = |round| {
        write_spec("killed-0", round);
        let started = Instant::now();
        project.json(&["create", "next.yaml"], 0);
        started.elapsed()
    };
    timed(100);
    let (whole, mut seeded) = (timed(101), Seeded(7));

    for round in 0..50 {
        let name = format!("killed-{}", round % 3);
        write_spec(&name, round);
        let mut child =
            project.command(&["create", "next.yaml"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        if round % 2 == 0 {
            std::thread::sleep(whole * seeded.below(1000) as u32 / 1000);
        } else {
            // Registering takes a few milliseconds, which a moment chosen by the clock would hardly ever hit.
            let staged = project.root.join(format!("{MCPSMITH}/implementations/{name}/..smith.next.json.smith-tmp"));
            let _ = std::fs::remove_file(&staged);
            while !staged.exists() && child.try_wait().unwrap().is_none() {
                std::thread::sleep(Duration::from_micros(200));
            }
            std::thread::sleep(Duration::from_micros(seeded.below(8000)));
        }
        child.kill().unwrap();
        child.wait().unwrap();

        if project.json(&["list"], 0)["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == name) {
            assert_has(project.call(&[&name]), "round ");
        }
    }

    for name in ["killed-0", "killed-1", "killed-2"] {
        write_spec(name, 99);
        project.json(&["create", "next.yaml"], 0);
        assert_eq!(project.call(&[name]), "round 99");
        project.json(&["stop", "--warm"], 0);
        eventually("no container is left", || containers_of(name).is_empty());
    }
    project.json(&["sync", "--check"], 0);
    project.json(&["prune"], 0);
    assert_eq!(images_of(&project, "killed-0").len(), 3);
    assert_eq!(
        project.snapshot().iter().find(|(path, _)| path.to_string_lossy().ends_with("-tmp")).map(|(path, _)| path),
        None
    );
}
