//! A build on an engine whose other users remove images at the same time.

use std::{process::Command, thread};

use crate::support::*;

#[test]
fn a_build_survives_the_removal_of_a_step_that_it_took_from_the_cache() {
    let marker = format!("contested-{}", std::process::id());
    let shared_stage = format!("FROM node:24-alpine AS shared\nENV SHARED={marker}\n");
    run(plain_build("docker", &marker).arg("-"), &shared_stage).expect(0);

    // The first stage comes from the cache and the third uses it. The second waits until the test lets it go on.
    let dockerfile = format!(
        "{shared_stage}\
         FROM node:24-alpine\nLABEL held={marker}\nRUN for _ in $(seq 1200); do [ -e /go ] || sleep 0.1; done\n\
         FROM shared\nCOPY index.mjs /\nCMD [\"node\", \"/index.mjs\"]\n"
    );
    let (project, folder) = (Project::new(), format!("{MCPSMITH}/implementations/by-hand"));
    project.write(format!("{folder}/Dockerfile"), dockerfile);
    project.write(format!("{folder}/index.mjs"), std::fs::read(repo("tests/fixtures/hand-written.mjs")).unwrap());
    let spec = "name: by-hand\nversion: 4.0.0\ndescription: x\ninputs: [{ name: text, required: true }]\ntests: [{ input: { text: a }, expect_contains: A }]";

    thread::scope(|scope| {
        let creating = scope.spawn(|| project.create(spec, &["--grant"], 0));
        let held = || docker(&["ps", "-qf", &format!("label=held={marker}")]);
        eventually("the build is held", || !held().is_empty());
        let shared_image = image_id(&marker).unwrap();
        remove_image(&marker);
        assert_eq!(image_id(&shared_image), None);
        eventually("the build has ended", || {
            // Each try of the build waits in a new container. Between them this command fails.
            run(Command::new("docker").args(["exec", &held(), "touch", "/go"]), "");
            creating.is_finished()
        });
    });
    assert_eq!(project.call(&["by-hand", "text=b"]), "B");
}
