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
    project.write("app.py", "import importlib.metadata as m\nprint(*sorted(f'{d.name}={d.version}' for d in m.distributions(path=[__import__('site').getsitepackages()[0]])), m.version('app'))");
    let spec = "name: from-uv\ndescription: x\nhandler: { command: { argv: [python3, -m, app] } }
include: [{ project: pyproject.toml }, { project: app.py }]\ntests: [{ expect_contains: '0.7' }]
docker:\n  dependencies_from: { project: uv.lock, groups: [test], extras: [web] }\n  setup: ['pip install --no-deps .']";
    assert_has(&project.create(spec, &[], 7)["error"]["asks"], "the setup command `pip install --no-deps .`");
    project.json(&["approve", "from-uv", "--yes"], 0);
    assert_eq!(project.call(&["from-uv"]), "idna=3.4 iniconfig=1.1.1 python-dateutil=2.8.2 six=1.15.0 0.7\n");

    project.write("uv.lock", project.read("uv.lock").replace("1.15.0", "1.16.0"));
    assert_has(&project.json(&["sync", "--check"], 1)["error"]["changes"], "uv.lock has changed");
    // The lock's checksums are still those of the other version, as they would be for another index's package.
    assert_has(
        &project.json(&["create", "from-uv", "--grant"], 4)["error"]["message"],
        "uv cannot install what uv.lock",
    );
}

/// Imports the project's one task, and gives what that prints.
fn result_of_task(project: &Project, file: &str) -> String {
    project.json(&["import", "commands", file, "--name", "task", "--force"], 0);
    assert_eq!(project.json(&["create", "task", "--grant"], 0)["permissions"].get("outside"), None);
    project.call(&["task"])
}

#[test]
fn each_installer_of_node_locks_a_workspace_and_then_keeps_to_the_projects_lock() {
    for (manager, lock, own) in [
        ("npm@10.9.2", "package-lock.json", "*"),
        ("pnpm@12.31.0", "pnpm-lock.yaml", "workspace:*"),
        ("yarn@1.22.22", "yarn.lock", "*"),
        ("yarn@4.19.0", "yarn.lock", "workspace:*"),
    ] {
        let project = Project::new();
        let scripts = json!({ "show": "node -p \"require('own')\"" });
        let package = json!({ "private": true, "packageManager": manager, "workspaces": ["own"], "scripts": scripts, "dependencies": { "own": own } });
        project.write("package.json", package.to_string());
        if lock == "pnpm-lock.yaml" {
            project.write("pnpm-workspace.yaml", "packages: [own]");
        }
        project.write(".yarnrc.yml", "yarnPath: missing.cjs");
        project.write("own/index.js", "module.exports = 'ms ' + require('ms/package.json').version");
        let ask_for = |range: &str| {
            project.write(
                "own/package.json",
                json!({ "name": "own", "version": "1.0.0", "dependencies": { "ms": range } }).to_string(),
            )
        };
        ask_for("<=2.0.0");
        assert_has(result_of_task(&project, "package.json"), "ms 2.0.0");

        // The range allows newer versions now, and only a lock holds them back.
        let own_lock = format!("{MCPSMITH}/implementations/task/{lock}");
        let widened = project.read(&own_lock).replace("<=2.0.0", "^2.0.0");
        assert!(!widened.contains("https://"), "{widened}");
        project.write(&own_lock, &widened);
        ask_for("^2.0.0");
        assert_has(result_of_task(&project, "package.json"), "ms 2.0.0");
        let moved = project.json(&["update", "task", "ms", "--grant"], 0)["moved"].take();
        assert_eq!(moved, json!([{ "package": "ms", "from": "2.0.0", "to": "2.1.3" }]), "{manager}");

        project.write(lock, widened);
        assert_has(result_of_task(&project, "package.json"), "ms 2.0.0");
        assert_has(project.json(&["update", "task"], 2), &format!("the pins of the project's {lock}"));
        ask_for("^2.1.0");
        assert_has(project.json(&["create", "task", "--grant"], 4), &format!("cannot install what {lock}"));
    }
}

#[test]
fn npm_has_the_projects_settings() {
    let project = Project::new();
    let dependencies = json!({ "ajv": "6.12.6", "ajv-keywords": "5.1.0" });
    let package = json!({ "scripts": { "show": "node -p \"require('ajv/package.json').version\"" }, "dependencies": dependencies });
    project.write("package.json", package.to_string());
    project.write(".npmrc", "legacy-peer-deps=true\n");
    assert_has(result_of_task(&project, "package.json"), "6.12.6");
    project.write("package-lock.json", project.read(format!("{MCPSMITH}/implementations/task/package-lock.json")));
    assert_has(result_of_task(&project, "package.json"), "6.12.6");
}

#[test]
fn a_makefile_runs_in_a_uv_workspace_with_its_overrides_and_its_python() {
    let project = Project::new();
    let root = "project = { name = 'app', version = '1', requires-python = '>=3.9', dependencies = ['member'] }
        tool.uv = { workspace.members = ['packages/*'], sources.member.workspace = true, override-dependencies = ['six==1.15.0'] }";
    project.write("pyproject.toml", root);
    project.write(
        "packages/member/pyproject.toml",
        "project = { name = 'member', version = '2', dependencies = ['six>=1.16'] }",
    );
    project.write("packages/member/src/member.py", "import six, sys\nprint(six.__version__, sys.version_info[1])");
    project.write(".python-version", "3.11\n");
    project.write(
        "Makefile",
        "show:\n\t@rm -rf build && mkdir build && uv run python -m member | tee build/out\nship:\n\tcargo build\n",
    );
    assert_eq!(result_of_task(&project, "Makefile"), "1.15.0 11\n");

    let docker = json!({ "dependencies": ["uv==0.13.15"], "setup": ["uv lock"] });
    lock_with(&project, &["**/pyproject.toml"], docker, "uv.lock");
    assert_eq!(result_of_task(&project, "Makefile"), "1.15.0 11\n");
    assert_eq!(project.read("build/out"), "1.15.0 11\n");
    project.write("pyproject.toml", root.replace("['member']", "['member', 'idna']"));
    assert_has(project.json(&["create", "task", "--grant"], 4), "uv cannot install what uv.lock");
}

#[test]
fn a_justfile_runs_on_poetrys_lock_and_on_a_node_projects() {
    let project = Project::new();
    let pyproject =
        "[tool.poetry]\nname = 'app'\nversion = '1'\n[tool.poetry.dependencies]\npython = '^3.10'\nsix = '*'
        [tool.poetry.group.test.dependencies]\nidna = '3.4'";
    project.write("pyproject.toml", pyproject);
    let pin = "sed -i.wide \"s/six = '.'/six = '1.15.0'/\" pyproject.toml; poetry lock; mv pyproject.toml.wide pyproject.toml; poetry lock";
    lock_with(
        &project,
        &["pyproject.toml"],
        json!({ "dependencies": ["poetry==2.5.4"], "setup": [pin] }),
        "poetry.lock",
    );
    project.write(
        "justfile",
        "@show:\n  poetry run python -c 'import six, idna; print(six.__version__, idna.__version__)'\n",
    );
    assert_eq!(result_of_task(&project, "justfile"), "1.15.0 3.4\n");

    project.write("web/package.json", r#"{ "dependencies": { "ms": "2.0.0" } }"#);
    project.write("web/justfile", "@show:\n  node -p 'require(\"ms\")(\"1s\")'\n");
    assert_eq!(result_of_task(&project, "web/justfile"), "1000\n");
}

#[test]
fn a_spec_adds_to_a_hashed_requirements_file_and_a_scripts_lock_is_honoured() {
    let project = Project::new();
    project.write("requirements.in", "six==1.15.0");
    let script = "# /// script\n# dependencies = ['six']\n# ///\nimport six\nprint(six.__version__)";
    project.write("show.py", script);
    let with_uv = |setup: &str| json!({ "dependencies": ["uv==0.13.15"], "setup": [setup] });
    lock_with(
        &project,
        &["requirements.in"],
        with_uv("uv pip compile --generate-hashes requirements.in -o requirements.txt"),
        "requirements.txt",
    );
    lock_with(&project, &["show.py"], with_uv("uv lock --script show.py -P six==1.14.0"), "show.py.lock");
    for (docker, version) in [
        ("{ dependencies_from: requirements.txt }", "1.15.0"),
        ("{ dependencies_from: requirements.txt, dependencies: [python-dateutil] }", "1.15.0"),
        ("{ dependencies_from: show.py }", "1.14.0"),
        ("{ dependencies_from: show.py, dependencies: [python-dateutil] }", "1.14.0"),
    ] {
        let spec = "name: shows\ndescription: x\nhandler: { command: { argv: [python3, show.py] } }\ninclude: [{ project: show.py }]";
        project.create(&format!("{spec}\ndocker: {docker}\ntests: [{{ expect_contains: {version} }}]"), &[], 0);
    }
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
