//! `docker.dependencies_from` and `docker.setup`. The lock files are written by npm and uv themselves.

use crate::support::*;

/// Has a package manager write `lock` beside the project's `files`. It runs as a build, which may use the registries.
fn lock_with(project: &Project, files: &[&str], docker: Value, lock: &str) {
    let spec = json!({
        "name": format!("makes-{}", lock.replace('.', "-")),
        "description": "x",
        "handler": { "command": { "argv": ["cat", lock] } },
        "include": Value::from_iter(files.iter().map(|path| json!({ "project": path }))),
        "docker": docker,
        "tests": [{ "expect_exit_code": 0 }],
    });
    let name = spec["name"].as_str().unwrap();
    project.create(&spec.to_string(), &["--grant"], 0);
    project.write(lock, project.call(&[name]));
    project.json(&["remove", name, "--purge"], 0);
}

#[test]
fn the_projects_npm_lock_is_installed_as_it_is_and_not_committed_twice() {
    let project = Project::new();
    let package = json!({
        "workspaces": ["own"],
        "dependencies": { "is-odd": "3.0.0", "own": "*" },
        "devDependencies": { "ms": "2.0.0" },
        "optionalDependencies": { "fsevents": "2.3.3" },
        "overrides": { "is-number": "4.0.0" },
    });
    project.write("own/package.json", r#"{ "name": "own", "version": "1.0.0" }"#);
    project.write("exact.json", package.to_string());
    // These ranges allow newer versions, and only the lock holds them back.
    project.write("package.json", package.to_string().replace("\"3.0.0", "\"^3.0.0").replace("\"2.0.0", "\"^2.0.0"));
    let npm = "npm install --package-lock-only --omit-lockfile-registry-resolved=false";
    let setup =
        format!("mv package.json wide.json; cp exact.json package.json; {npm}; mv wide.json package.json; {npm}");
    lock_with(&project, &["*.json", "own"], json!({ "setup": [setup] }), "package-lock.json");
    project.write(
        "report.js",
        "module.exports = () => ['is-odd', 'is-number', 'ms', 'is-even'].map(version).join(' ');
        function version(name) { try { return require(name + '/package.json').version } catch { return '-' } }",
    );
    let versions = |docker: &str| {
        let spec = "name: from-npm\ndescription: x\nhandler: { node: { project: report.js } }\ntests: [{ expect_exit_code: 0 }]";
        project.create(&format!("{spec}\ndocker: {docker}"), &[], 0);
        project.call(&["from-npm"])
    };
    assert_eq!(versions("{ dependencies_from: package-lock.json }"), "3.0.0 4.0.0 - -");
    assert_eq!(versions("{ dependencies_from: { project: package-lock.json, groups: [dev] } }"), "3.0.0 4.0.0 2.0.0 -");
    project.commit();
    assert!(!project.git(&["ls-files", ".aiwg"]).contains("package-lock.json"));
    project.git_clone(&[]).json(&["sync", "--check"], 0);
    assert_eq!(
        versions("{ dependencies_from: package-lock.json, dependencies: [is-even@1.0.0] }"),
        "3.0.0 4.0.0 - 1.0.0"
    );

    let mut moved: Value = serde_json::from_str(&project.read("package-lock.json")).unwrap();
    moved["packages"]["node_modules/is-number"]["resolved"] = "https://example.com/other.tgz".into();
    project.write("package-lock.json", moved.to_string());
    assert_has(&project.json(&["create", "from-npm"], 7)["error"]["asks"], "https://example.com/other.tgz");
}

#[test]
fn a_python_project_runs_its_own_tests_from_its_uv_lock() {
    let project = Project::new();
    let pyproject = r#"
        build-system = { requires = ["flit_core"], build-backend = "flit_core.buildapi" }
        project = { name = "app", version = "0.7", description = "An app", requires-python = ">=3.9", dependencies = ["python-dateutil"], optional-dependencies.web = ["idna"] }
        dependency-groups = { test = ["iniconfig"], docs = ["alabaster"] }
    "#;
    project.write("pyproject.toml", pyproject);
    // Older than the newest, so that only the lock can be why they are installed.
    let setup = "uv lock -P six==1.15.0 -P idna==3.4 -P iniconfig==1.1.1 -P python-dateutil==2.8.2";
    lock_with(&project, &["pyproject.toml"], json!({ "dependencies": ["uv==0.13.15"], "setup": [setup] }), "uv.lock");
    project.write("app.py", "import importlib.metadata as m\nprint(*sorted(f'{d.name}={d.version}' for d in m.distributions(path=['/app/python'])), m.version('app'))");
    let spec = "name: from-uv\ndescription: x\nhandler: { command: { argv: [python3, -m, app] } }
include: [{ project: pyproject.toml }, { project: app.py }]\ntests: [{ expect_contains: '0.7' }]
docker:\n  dependencies_from: { project: uv.lock, groups: [test], extras: [web] }\n  setup: ['pip install --no-deps .']";
    assert_has(&project.create(spec, &[], 7)["error"]["asks"], "the setup command `pip install --no-deps .`");
    project.json(&["approve", "from-uv", "--yes"], 0);
    assert_eq!(project.call(&["from-uv"]), "idna=3.4 iniconfig=1.1.1 python-dateutil=2.8.2 six=1.15.0 0.7\n");

    project.write("uv.lock", project.read("uv.lock").replace("1.15.0", "1.16.0"));
    assert_has(&project.json(&["sync", "--check"], 1)["error"]["changes"], "uv.lock has changed");
    // The lock's checksums are still those of the other version, as they would be for another index's package.
    assert_has(&project.json(&["create", "from-uv", "--grant"], 4)["error"]["message"], "the six in this machine's");
}

#[test]
fn setup_commands_run_as_they_are_written_and_a_failing_one_ends_the_build() {
    let project = Project::new();
    let written = "it's \"$HOME\" \\ <a> & é";
    let setup = json!([format!("cat > made.txt <<'END'\n{written}\nEND"), "id -u >> made.txt"]);
    let reads = "fs.readFileSync(process.env.SMITH_FILES + '/made.txt', 'utf8')";
    project.create(&node_spec("set-up", reads, &format!("docker: {{ setup: {setup} }}")), &["--grant"], 0);
    assert_eq!(project.call(&["set-up"]), format!("{written}\n0\n"));
    assert_eq!(docker(&["inspect", "-f", "{{.Config.User}}", "aiwg-mcp/set-up:1.0.0"]), "1000:1000");

    let failing = node_spec("set-up", "1", r#"docker: { setup: ["ls /no-such-folder\ntrue"] }"#);
    assert_has(&project.create(&failing, &["--grant"], 4)["error"]["log"], "No such file");
    project.write(format!("{MCPSMITH}/templates/Dockerfile.template"), "FROM {{ base_image }}\n");
    assert_has(&project.create(&failing, &["--grant"], 2)["error"]["message"], "does not run `docker.setup`");
}

#[test]
fn a_system_package_on_a_slim_base_can_verify_https() {
    // Debian's curl reads this file. The root is that of Let's Encrypt.
    let check = "test -s /etc/ssl/certs/ca-certificates.crt && ls /etc/ssl/certs";
    let spec = format!(
        "name: has-roots\ndescription: x\ndocker: {{ packages: [curl] }}\n\
         handler: {{ command: {{ argv: [sh, -c, '{check}'] }} }}\ntests: [{{ expect_contains: ISRG_Root_X1 }}]"
    );
    Project::new().create(&spec, &["--grant"], 0);
}
