//! `smith push` and `smith pull`, with the docker CLI's credentials.

use std::{os::unix::fs::PermissionsExt, process::Command};

use crate::support::*;

#[test]
fn a_pushed_tool_is_pulled_tested_again_and_not_granted() {
    if lacks(Need::Registry) {
        return;
    }
    let author = Project::new();
    let registry = Registry::shared();
    let (place, reference) = (format!("{}/team", registry.address), format!("{}/team/shipped:1.0.0", registry.address));
    author.write("answer.mjs", "export default () => 'shipped';");
    let spec = "name: shipped\ndescription: It's \"$HOME\"\nhandler: { node: { file: answer.mjs } }\npermissions: { network: [example.com] }\ntests: [{ expect: shipped }]";
    author.create(spec, &["--grant"], 0);
    assert_has(&author.json(&["push", "shipped", &place], 4)["error"]["hint"], "docker login");
    let author = registry.sign_in(author);
    let digest = author.json(&["push", "shipped", &place], 0)["digest"].take();
    assert_has(&digest, "/team/shipped@sha256:");

    // This one's credentials come from a helper, named in either way.
    let helpers = author.outside("bin");
    let helper = author.write(
        helpers.join("docker-credential-test"),
        "#!/bin/sh\ncat >/dev/null; echo '{\"Username\":\"team\",\"Secret\":\"registry-pass\"}'",
    );
    std::fs::set_permissions(helper, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", helpers.display(), std::env::var("PATH").unwrap());
    let with_helper = |config| Project::new().with_docker_config(&config).with_env("PATH", &path);
    Project::new().json(&["pull", &reference], 4);
    with_helper(json!({ "credsStore": "test" })).json(&["pull", &reference], 0);
    let user = with_helper(json!({ "credHelpers": { &registry.address: "test" } }));

    let pulled = user.json(&["pull", &reference], 0);
    assert_eq!(
        (&pulled["digest"], &pulled["approved"], &pulled["tests"]["passed"]),
        (&digest, &json!(false), &json!(1))
    );
    assert_eq!(user.json(&["list"], 0)["tools"][0]["image"], digest);
    assert_eq!(user.read(format!("{MCPSMITH}/tools/shipped.yaml")), spec);
    let labels = docker(&["inspect", "-f", "{{json .Config.Labels}}", &reference]);
    // The classic builder cannot write an apostrophe.
    assert_has(labels.replace('’', "'"), r#""org.opencontainers.image.description":"It's \"$HOME\"""#);
    assert_has(&labels, r#""org.opencontainers.image.version":"1.0.0""#);
    assert_has(&user.json(&["call", "shipped"], 7)["error"]["asks"], "which smith did not build");
    user.json(&["approve", "shipped", "--yes"], 0);

    // When the image is lost, it comes back by its digest.
    remove_image(&image_id(&reference).unwrap());
    assert_eq!(user.call(&["shipped"]), "shipped");
    user.json(&["sync", "--check"], 0);
    assert_has(&author.json(&["pull", &reference], 2)["error"]["hint"], "--force");

    // An image whose code has been changed under its spec does not pass.
    let forged = format!("{place}/shipped:forged");
    let dockerfile = format!(
        "FROM {}\nUSER root\nRUN sed -i s/shipped/forged/ /app/tool/src/answer.mjs\n",
        digest.as_str().unwrap()
    );
    run(plain_build("docker", &forged).arg("-"), dockerfile).expect(0);
    run(Command::new("docker").args(["push", &forged]).env("DOCKER_CONFIG", author.outside("docker")), "").expect(0);
    assert_eq!(user.json(&["pull", &forged], 5)["error"]["actual"], "forged");
    remove_image(&forged);
}

#[test]
fn a_missing_credential_helper_does_not_stop_a_public_pull() {
    let project = Project::new().with_docker_config(&json!({ "credsStore": "not-installed" }));
    assert_has(&project.json(&["pull", "node:24-alpine"], 2)["error"]["message"], "carries no spec");
}

#[test]
fn another_image_under_a_pushed_version_needs_force() {
    if lacks(Need::Registry) {
        return;
    }
    let first = Project::new();
    let registry = Registry::shared();
    let [first, second] = [first, Project::new()].map(|project| registry.sign_in(project));
    first.create(&node_spec("contested", "'first'", ""), &[], 0);
    second.create(&node_spec("contested", "'second'", ""), &[], 0);
    let push = ["push", "contested", &registry.address];
    let pulled_answer = || {
        let user = registry.sign_in(Project::new());
        user.json(&["pull", &format!("{}/contested:1.0.0", registry.address)], 0);
        user.call(&["contested"])
    };

    first.json(&push, 0);
    first.json(&push, 0);
    assert_has(&second.json(&push, 2)["error"]["hint"], "--force");
    assert_eq!(pulled_answer(), "first");
    second.json(&[&push[..], &["--force"]].concat(), 0);
    assert_eq!(pulled_answer(), "second");
}
