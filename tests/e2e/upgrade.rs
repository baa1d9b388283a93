//! What each released smith has stored opens whole, and needs no new approval.

use std::fs;

use sha2::{Digest, Sha256};

use crate::support::*;

const PULLED: [&str; 2] = ["old-pulled", "old-pulled-plain"];

fn restore(project: Project, which: &str, image_of: impl Fn(&str) -> String) -> Project {
    unpack("format-1", project, which, image_of)
}

/// Gives `project` the files and the state of the stored project `which`. Its images are gone, so each is built again.
fn unpack(fixture: &str, project: Project, which: &str, image_of: impl Fn(&str) -> String) -> Project {
    let (home, unpacked) = (project.root.parent().unwrap(), project.outside("unpacked"));
    fs::create_dir(&unpacked).unwrap();
    exec("tar", &["-xJf", &repo(&format!("tests/fixtures/{fixture}/stored.tar.xz")), "-C", unpacked.to_str().unwrap()]);

    // A project's state is named after the digest of its path, which is preceded by its length.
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
        "old-edited": "edited",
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
fn every_tool_is_rebuilt_on_this_supervisor_under_its_old_grant() {
    if lacks(Need::Registry) {
        return;
    }
    let registry = Registry::shared();
    let author = registry.sign_in(Project::new());
    let digests = PULLED.map(|name| {
        let spec = format!(
            "name: {name}\ndescription: Kept by an earlier smith\nhandler: {{ node: export default () => 'from the registry' }}\ntests: [{{ expect_exit_code: 0 }}]"
        );
        author.create(&spec, &[], 0);
        author.json(&["push", name, &registry.address], 0)["digest"].as_str().unwrap().to_owned()
    });
    let image_of = |name: &str| digests[usize::from(name != PULLED[0])].clone();
    let project = restore(registry.sign_in(Project::new()), "project", image_of);

    // It was edited after it was approved, and is now put back.
    assert_eq!(statuses(&project), as_stored());
    let edited = format!("{MCPSMITH}/tools/old-edited.yaml");
    project.write(&edited, project.read(&edited).replace("edited since", "as approved"));

    project.json(&["sync"], 0);
    let mut put_back = as_stored();
    put_back["old-edited"] = "available".into();
    assert_eq!(statuses(&project), put_back);
    let answers = [
        ("old-edited", "as approved"),
        ("old-locked", "locked"),
        ("old-pulled", "from the registry"),
        ("old-pulled-plain", "from the registry"),
        ("old-secret", "kept-secret"),
        ("old-waiting", "approved"),
    ];
    for (name, answer) in answers {
        assert_eq!(project.call(&[name]), answer, "{name}");
    }
    assert_eq!(project.call(&["by-hand", "text=a"]), "A");
    assert_has(project.smith(&["show", "old-waiting", "--diff"]).stdout, "-    export default () => 'approved';");
    project.json(&["approve", "old-waiting", "--yes"], 0);
    assert_eq!(project.call(&["old-waiting"]), "waiting");
    assert_eq!(project.json(&["rollback", "old-waiting"], 0)["approved"], true);
    project.json(&["call", "old-unapproved"], 7);

    let any = project.read(format!("{MCPSMITH}/tools/old-any.yaml"));
    assert_eq!(project.create(&any.replace("'any'", "'another'"), &[], 0)["approved"], true);
    assert_eq!(project.json(&["start", "old-service"], 0)["network"], "smith-test-format-1");
    project.json(&["stop", "old-service"], 0);
    docker(&["network", "rm", "smith-test-format-1"]);
}

#[test]
fn an_old_grant_does_not_pass_to_files_that_were_changed_before_the_upgrade() {
    let changes = [
        ("project", "old-secret", "tools/old-secret.yaml", "process.env", "'' + process.env"),
        ("project", "old-locked", "implementations/old-locked/package-lock.json", "7.0.0", "7.0.1"),
        ("project", "by-hand", "implementations/by-hand/index.mjs", "Refused", "Changed"),
        ("templated", "old-templated", "templates/Dockerfile.template", "=templated", "=changed"),
    ];
    for (which, name, file, old, new) in changes {
        let project = restore(Project::new().with_env("DOCKER_HOST", "unix:///nowhere"), which, in_no_registry);
        let file = format!("{MCPSMITH}/{file}");
        project.write(&file, project.read(&file).replace(old, new));
        let edited = project.json(&["show", name], 0)["edited"]["revision"].take();
        let grants = project.json(&["approve", "--list"], 0).to_string();
        assert!(grants.contains(name) && !grants.contains(edited.as_str().unwrap()), "{name}");
    }
}

#[test]
fn a_tool_from_a_projects_template_keeps_its_grant() {
    let project = restore(Project::new(), "templated", in_no_registry);
    assert_eq!(project.call(&["old-templated"]), "templated");
}

/// What `list` says of the tools that were stored in format versions up to 3.
fn as_stored_in_format_3() -> Value {
    json!({
        "past-any-revision": "available",
        "past-any-tool": "available",
        "past-bound": "available",
        "past-by-hand": "available",
        "past-live": "available",
        "past-plain": "available",
        "past-pulled": "available",
        "past-rolled-back": "available",
        "past-secret": "available",
        "past-server": "protocol-only",
        "past-unapproved": "needs-approval",
        "past-waiting": "available",
    })
}

#[test]
fn all_of_format_3_opens_without_an_engine() {
    let project =
        unpack("format-3", Project::new().with_env("DOCKER_HOST", "unix:///nowhere"), "project", in_no_registry);
    let before = project.snapshot();
    let show = |name: &str| project.json(&["show", name], 0);
    assert_eq!(statuses(&project), as_stored_in_format_3());
    assert_eq!(project.json(&["secret", "list"], 0)["secrets"], json!(["PAST_BOUND", "PAST_TOKEN"]));
    assert_has(project.smith(&["logs"]).stdout, "shell called past-plain/past-plain");
    for name in as_stored_in_format_3().as_object().unwrap().keys() {
        assert_eq!(show(name)["stale"], name == "past-rolled-back", "{name}");
    }

    let grants = project.json(&["approve", "--list"], 0);
    let grant = |name: &str| grants["grants"].as_array().unwrap().iter().find(|grant| grant["name"] == name).unwrap();
    let scopes = ["past-secret", "past-any-revision", "past-any-tool"].map(|name| &grant(name)["scope"]);
    assert_eq!(scopes, ["this-revision", "any-revision", "any-tool"]);
    assert_has(&grant("past-bound")["permissions"]["bindings"]["PAST_BOUND"], "api.test");

    let history = show("past-rolled-back")["history"].take();
    assert_eq!(json!([history[0]["rolled_back"], history[1]["rolled_back"]]), json!([true, false]));
    assert_has(&show("past-waiting")["pending"]["spec_text"], "'waiting'");
    assert_has(show("past-failed"), "'failed'");
    assert_eq!(
        [show("past-by-hand")["origin"].take(), show("past-pulled")["origin"].take()],
        ["hand-written", "pulled"]
    );
    let drift = show("past-server")["drift"].take();
    assert_eq!(json!([drift["changed"], drift["added"]]), json!([["changing"], ["added"]]));
    assert!(project.snapshot() == before);
}

#[test]
fn the_tools_of_format_3_run_under_their_grants() {
    let project = unpack("format-3", Project::new(), "project", in_no_registry);
    let answers = [
        ("past-any-revision", "any revision"),
        ("past-any-tool", "any tool"),
        ("past-bound", "smith_stand_in_"),
        ("past-live", "live"),
        ("past-rolled-back", "first"),
        ("past-secret", "KEPT-SECRET"),
        ("past-waiting", "approved"),
    ];
    for (name, answer) in answers {
        assert!(project.call(&[name]).starts_with(answer), "{name}");
    }
    assert_eq!(project.read("note.txt"), "second");
    assert_eq!(project.call(&["past-by-hand", "text=a"]), "A");
    project.json(&["call", "past-unapproved"], 7);

    // A fixture cannot hold a volume, so this one is filled under the name that the server's data had.
    let state = project.outside("state/smith/projects").read_dir().unwrap().flatten().find(|one| one.path().is_dir());
    let volume = format!("smith-granted-{}-past-server:/data", state.unwrap().file_name().display());
    docker(&["run", "--rm", "--network=none", "-v", &volume, "node:24-alpine", "sh", "-c", "printf .... >/data/count"]);
    assert!(project.call(&["past-server", "count"]).starts_with('5'));
    assert_eq!(project.json(&["show", "past-server"], 0)["drift"]["added"], json!(["added"]));
}

#[test]
fn tools_from_before_installers_keep_their_revisions_and_pins_until_they_are_edited() {
    let project = unpack("format-3-manifests", Project::new(), "project", in_no_registry);
    let listed = || {
        let tools = project.json(&["list"], 0)["tools"].take();
        Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| json!([tool["status"], tool["revision"]])))
    };
    let stored = listed();
    assert_eq!(Vec::from_iter(stored.iter().map(|tool| &tool[0])), ["available"; 5]);

    project.json(&["sync"], 0);
    project.json(&["sync", "--check"], 0);
    assert_eq!(listed(), stored);
    let names = ["from-uv-lock", "from-requirements", "from-pyproject", "from-npm-lock", "from-package"];
    assert_eq!(names.map(|name| project.call(&[name])), ["1.15.0", "1.15.0", "1.15.0", "2.0.0", "2.0.0"]);

    project.write("loose/package.json", r#"{ "dependencies": { "ms": "^2.0.0", "is-number": "7" } }"#);
    project.json(&["create", "from-package", "--grant"], 0);
    assert_eq!(project.call(&["from-package"]), "2.0.0");
    project.json(&["rollback", "from-package"], 0);
    assert!(listed().contains(&stored[2]) && listed().len() == 5);
}
