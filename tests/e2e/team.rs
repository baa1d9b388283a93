//! What a commit holds, and how it clones and merges.

use std::{fs, process::Command};

use crate::support::*;

const IGNORE_FILE: &str = ".aiwg/smiths/.gitignore";
const LOCKED: &str = "docker: { dependencies: ['is-number@7.0.0'] }";

fn tracked(project: &Project) -> Vec<String> {
    project.git(&["ls-files"]).lines().map(|path| path.replace(&format!("{MCPSMITH}/"), "")).collect()
}

fn names(project: &Project) -> Vec<Value> {
    project.json(&["list"], 0)["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
}

#[test]
fn a_commit_holds_what_a_person_wrote_and_a_clone_gets_the_rest() {
    let origin = Project::new();
    origin.json(&["new", "lean-small"], 0);
    origin.json(&["create", "lean-small"], 0);
    origin.commit();
    let lines: usize = origin.git(&["ls-files"]).lines().map(|path| origin.read(path).lines().count()).sum();
    assert!(lines <= 80, "{lines}");
    origin.create(&node_spec("lean-locked", "1", LOCKED), &[], 0);
    origin.commit();
    let expected = [
        IGNORE_FILE,
        "catalog.yaml",
        "implementations/lean-locked/.smith-lock.json",
        "implementations/lean-locked/package-lock.json",
        "implementations/lean-small/.smith-lock.json",
        "tools/lean-locked.yaml",
        "tools/lean-small.yaml",
    ];
    assert_eq!(tracked(&origin), expected);

    let clone = origin.git_clone(&[]);
    let without_engine = run(clone.command(&["sync", "--check"]).env("DOCKER_HOST", "unix:///nowhere"), "");
    assert_has(without_engine.expect(0).stdout, "2 tools in order");
    assert!(!clone.smith(&["sync"]).expect(0).stderr.contains("Locking"));
    let contents = |project: &Project| {
        project
            .snapshot()
            .into_iter()
            .filter_map(|(path, content)| {
                Some((path.strip_prefix(project.root.join(MCPSMITH).join("implementations")).ok()?.to_owned(), content))
            })
            .collect::<Vec<_>>()
    };
    assert!(contents(&clone) == contents(&origin) && contents(&clone).len() > 60);

    // Another version of smith renders another supervisor.
    let stamp = format!("{MCPSMITH}/implementations/lean-small/.smith.json");
    clone.write(&stamp, clone.read(&stamp).replace("runtime/pool.mjs", "runtime/older.mjs"));
    fs::remove_file(clone.root.join(format!("{MCPSMITH}/implementations/lean-small/runtime/pool.mjs"))).unwrap();
    clone.json(&["sync", "--check"], 1);
    clone.json(&["sync"], 0);
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_project_that_tracks_rendered_files_goes_on_so_until_it_is_made_lean() {
    let project = Project::new();
    project.create(&node_spec("tracked-a", "1", LOCKED), &[], 0);
    fs::remove_file(project.root.join(IGNORE_FILE)).unwrap();
    project.json(&["sync"], 0);
    project.create(&node_spec("tracked-b", "1", ""), &[], 0);
    project.commit();
    let files = tracked(&project);
    assert!(files.contains(&"implementations/tracked-b/runtime/pool.mjs".into()), "{files:?}");
    assert!(files.iter().all(|path| path != IGNORE_FILE && !path.ends_with(".smith-lock.json")), "{files:?}");
    project.git_clone(&[]).json(&["sync", "--check"], 0);

    let dockerfile = format!("{MCPSMITH}/implementations/tracked-b/Dockerfile");
    project.write(&dockerfile, project.read(&dockerfile) + "# mine\n");
    assert_eq!(project.json(&["sync", "--lean"], 2)["error"]["file"], dockerfile);
    assert_eq!(project.git(&["status", "--porcelain"]), format!("M {dockerfile}"));
    project.git(&["checkout", "-q", "."]);
    let open_branch = project.git_clone(&[]);
    open_branch.create(&node_spec("tracked-c", "1", ""), &[], 0);
    open_branch.commit();

    let revisions = project.json(&["list"], 0);
    project.json(&["sync", "--lean"], 0);
    project.commit();
    let rendered: Vec<_> = tracked(&project).into_iter().filter(|path| path.starts_with("implementations/")).collect();
    let kept = ["tracked-a/.smith-lock.json", "tracked-a/package-lock.json", "tracked-b/.smith-lock.json"];
    assert_eq!(rendered, kept.map(|path| format!("implementations/{path}")));
    assert_has(project.read(format!("{MCPSMITH}/implementations/tracked-a/Dockerfile")), "FROM");
    assert_eq!(project.json(&["list"], 0), revisions);
    let clone = project.git_clone(&[]);
    clone.json(&["sync", "--check"], 0);
    clone.create(&node_spec("tracked-a", "1", ""), &[], 0);
    assert_has(
        clone.git(&["status", "--porcelain"]),
        &format!("D {MCPSMITH}/implementations/tracked-a/package-lock.json"),
    );

    project.create(&node_spec("tracked-d", "1", ""), &[], 0);
    project.commit();
    run(&mut project.git_command(&["pull", "--no-rebase", open_branch.root.to_str().unwrap()]), "").expect(1);
    project.json(&["sync"], 0);
    assert_eq!(names(&project), ["tracked-a", "tracked-b", "tracked-c", "tracked-d"]);
}

#[test]
fn a_hand_written_implementation_is_committed_in_a_lean_project() {
    let project = Project::new();
    project.create(&node_spec("lean-beside", "1", ""), &[], 0);
    project.create(&node_spec("lean-by-hand", "1", ""), &[], 0);
    project.write(".gitignore", "node_modules\n");
    project.commit();
    let teammate = project.git_clone(&[]);
    teammate.json(&["sync"], 0);
    project.json(&["remove", "lean-by-hand", "--purge"], 0);
    let folder = format!("{MCPSMITH}/implementations/lean-by-hand");
    project.write(
        format!("{folder}/Dockerfile"),
        "FROM node:24-alpine\nCOPY index.mjs /\nCMD [\"node\", \"/index.mjs\"]\n",
    );
    project.write(
        format!("{folder}/index.mjs"),
        fs::read_to_string(repo("tests/fixtures/hand-written.mjs")).unwrap().replace("by-hand", "lean-by-hand"),
    );
    project.write(format!("{folder}/node_modules/a.js"), "");
    let lean = project.read(IGNORE_FILE);
    let spec = "name: lean-by-hand\ndescription: x\ninputs: [{ name: text, required: true }]\ntests: [{ input: { text: a }, expect_contains: A }]";
    project.create(spec, &["--grant"], 0);

    // As if MCPSmith had made it.
    project.write(IGNORE_FILE, lean);
    assert_has(&project.json(&["sync", "--check"], 1)["error"]["changes"], "git ignores");
    project.json(&["sync"], 0);
    project.commit();
    let by_hand: Vec<_> = tracked(&project).into_iter().filter(|path| path.contains("lean-by-hand/")).collect();
    assert_eq!(by_hand, ["implementations/lean-by-hand/Dockerfile", "implementations/lean-by-hand/index.mjs"]);

    // What was rendered for the tool before is still there, since git ignores it.
    teammate.git(&["pull", "-q"]);
    teammate.json(&["sync", "--grant"], 0);
    assert_eq!(teammate.call(&["lean-by-hand", "text=a"]), "A");
    assert_eq!(teammate.git(&["status", "--porcelain"]), "");
}

#[test]
fn two_branches_that_each_add_a_tool_merge() {
    let project = Project::new();
    for name in ["merge-a", "merge-b", "merge-c"] {
        project.create(&node_spec(name, "1", ""), &[], 0);
    }
    project.commit();
    project.git(&["branch", "theirs"]);
    project.create(&node_spec("merge-ours", "1", ""), &[], 0);
    project.commit();
    project.git(&["checkout", "-q", "theirs"]);
    project.json(&["remove", "merge-b"], 0);
    project.create(&node_spec("merge-theirs", "'theirs'", ""), &[], 0);
    project.commit();
    assert!(tracked(&project).iter().all(|path| !path.contains("merge-ours")));
    project.git(&["checkout", "-q", "-"]);

    let catalog = format!("{MCPSMITH}/catalog.yaml");
    let merge = |style: &str| {
        project.git(&["reset", "-q", "--hard"]);
        run(&mut project.git_command(&["-c", &format!("merge.conflictStyle={style}"), "merge", "theirs"]), "")
            .expect(1);
        assert_eq!(project.git(&["diff", "--name-only", "--diff-filter=U"]), catalog);
    };
    let mend = || {
        project.json(&["sync"], 0);
        assert_eq!(names(&project), ["merge-a", "merge-c", "merge-ours", "merge-theirs"]);
        project.json(&["sync", "--check"], 0);
    };
    for style in ["merge", "diff3"] {
        merge(style);
        let error = project.json(&["list"], 2)["error"].take();
        assert_has(&error["message"], "merge conflict");
        assert_has(&error["hint"], "smith sync");
        mend();
    }

    merge("merge");
    project.git(&["checkout", "--theirs", &catalog]);
    let lacking = json!([{ "name": "merge-ours", "description": "the catalog lacks it" }]);
    assert_eq!(project.json(&["sync", "--check"], 1)["error"]["changes"], lacking);
    mend();
    assert_eq!(project.call(&["merge-theirs"]), "theirs");
}

/// As js-yaml reads it, which is what MCPSmith's validators are given. A date becomes `{ date }`.
fn as_mcpsmith_reads(project: &Project, path: &str) -> Value {
    let script = "const read = require('js-yaml').load(fs.readFileSync(0, 'utf8'));
        JSON.stringify(read, function (key, value) { return this[key] instanceof Date ? { date: value } : value })";
    run(Command::new("node").current_dir(repo("")).args(["-p", script]), project.read(path)).expect(0).json()
}

#[test]
fn mcpsmith_accepts_the_definition_and_the_catalog_and_comments_stay() {
    let (project, path) = (Project::new(), ".aiwg/smiths/mcp-definition.yaml");
    project.json(&["mcpdef"], 0);
    assert_eq!(as_mcpsmith_reads(&project, path)["mcp"]["spec_version"], "2026-07-28");
    let stored = "# By hand.\ndocker: { available: true, version: \"20.0.0\" } # Ours.\nmcp:\n  spec_version: \"2025-11-25\" # Pinned.\n  transports: [stdio]\n";
    project.write(path, stored);
    project.json(&["mcpdef", "--update"], 0);
    project.json(&["mcpdef", "--verify-only"], 0);
    assert!(project.read(path).starts_with("# By hand.\ndocker: { available: true, version: \""));
    assert_has(project.read(path), "} # Ours.\nmcp:\n  spec_version: \"2026-07-28\" # Pinned.\n");
    assert_eq!(as_mcpsmith_reads(&project, path)["ports"]["range_end"].as_u64().map(|port| port % 100), Some(99));

    let catalog = format!("{MCPSMITH}/catalog.yaml");
    for earlier in ["", "# Begun by an earlier smith.\nversion: \"1.0.0\"\ntools: []\n"] {
        project.write(&catalog, earlier);
        project.create(&node_spec("validated", "1", ""), &[], 0);
        let read = as_mcpsmith_reads(&project, &catalog);
        assert_eq!(read["last_updated"].as_str().map(str::len), Some("2026-01-01".len()));
        assert_eq!((&read["running_containers"], &read["tools"][0]["status"]), (&json!([]), &json!("available")));
        assert!(project.read(&catalog).starts_with(earlier.split('\n').next().unwrap()));
    }
}
