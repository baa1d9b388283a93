//! A project's own installer and interpreter. `tests/full/dependencies.rs` has the other installers.

use crate::support::*;

/// The range allows 2.1.3, so only the lock can be why 2.0.0 is installed.
const PNPM_LOCK: &str = "lockfileVersion: '9.0'
settings: { autoInstallPeers: true, excludeLinksFromLockfile: false }
catalogs: { default: { ms: { specifier: ^2.0.0, version: 2.0.0 } } }
importers:
  .: { devDependencies: { time: { specifier: 'workspace:*', version: 'link:packages/time' } } }
  packages/time: { dependencies: { ms: { specifier: 'catalog:', version: 2.0.0 } } }
packages:
  ms@2.0.0:
    resolution: { integrity: sha512-Tpp60P6IUJDTuOq/5Z8cdskzJujfwqfOTkrwIwj7IRISpnkJnT6SyJ4PCPnGMoFjC9ddhal5KVIYtAt97ix05A== }
snapshots: { ms@2.0.0: {} }
";

#[test]
fn a_pnpm_workspace_gets_its_lock_and_its_current_code_and_no_hook_or_credential() {
    let project = Project::new();
    let scripts = json!({ "show": "tell-time", "postinstall": "exit 1" });
    let package =
        json!({ "packageManager": "pnpm@10.6.3", "scripts": scripts, "devDependencies": { "time": "workspace:*" } });
    project.write("package.json", package.to_string());
    project.write("pnpm-workspace.yaml", "packages: [packages/*]\ncatalog: { ms: ^2.0.0 }");
    project.write("pnpm-lock.yaml", PNPM_LOCK);
    project.write(".pnpmfile.cjs", "throw new Error('the hook has run')");
    project.write(".npmrc", "//registry.test/:_authToken=LEAK\nauto-install-peers=true\n");
    let member = json!({ "name": "time", "bin": { "tell-time": "cli.js" }, "dependencies": { "ms": "catalog:" } });
    project.write("packages/time/package.json", member.to_string());
    let code = |word| format!("#!/usr/bin/env node\nconsole.log('{word}', require('ms/package.json').version)");
    exec("chmod", &["+x", project.write("packages/time/cli.js", code("first")).to_str().unwrap()]);
    project.write("packages/time/node_modules/ms/package.json", r#"{ "version": "the machine's own" }"#);

    project.json(&["import", "commands", "--name", "timely"], 0);
    let created = project.json(&["create", "timely", "--grant"], 0);
    assert_eq!(created["permissions"].get("outside"), None);
    std::fs::remove_file(project.root.join(".pnpmfile.cjs")).unwrap();
    assert_has(project.call(&["timely"]), "first 2.0.0");
    project.write("packages/time/cli.js", code("second"));
    assert_has(project.call(&["timely"]), "second 2.0.0");
    assert_eq!(project.shell("grep -rlE 'LEAK|TEVBS|xFQU|MRUFL' .aiwg ../state").stdout, "");

    project.write("packages/time/package.json", member.to_string().replace("catalog:", "^2.1.0"));
    let refusal = project.json(&["create", "timely", "--grant"], 4);
    assert_eq!(refusal["error"]["message"], "pnpm cannot install what pnpm-lock.yaml asks for");
}

#[test]
fn a_script_runs_on_the_python_that_it_asks_for() {
    let project = Project::new();
    let block = "# /// script\n# requires-python = \"==3.11.*\"\n# dependencies = []\n# ///\n";
    project.write("version.py", format!("{block}import sys\nprint(sys.version_info[:2])"));
    project.json(&["import", "script", "version.py"], 0);
    assert_eq!(project.json(&["create", "version"], 0)["approved"], true);
    assert_eq!(project.call(&["version"]), "(3, 11)\n");
}

#[test]
fn a_package_with_no_dependencies_runs_as_a_module() {
    let project = Project::new();
    project.write("shop/__init__.py", "NAME = 'the shop'");
    project.write("shop/__main__.py", "from . import NAME\nprint(NAME)");
    project.json(&["import", "script", "shop/__main__.py"], 0);
    project.json(&["create", "shop"], 0);
    assert_eq!(project.call(&["shop"]), "the shop\n");
}

#[test]
fn pip_checks_the_hashes_of_a_requirements_file() {
    let project = Project::new();
    project.write("requirements.txt", format!("six==1.15.0 \\\n  --hash=sha256:{}\n", "0".repeat(64)));
    let spec = python_spec("hashed", "1", "docker: { dependencies_from: requirements.txt }");
    let error = project.create(&spec, &[], 4)["error"].take();
    assert_eq!(error["message"], "pip cannot install what requirements.txt asks for");
    assert_has(&error["log"], "DO NOT MATCH THE HASHES");
}

#[test]
fn pins_move_only_when_they_are_updated_or_no_longer_fit() {
    let project = Project::new();
    let spec = |dependencies| python_spec("pinned", "1", &format!("docker: {{ dependencies: {dependencies} }}"));
    let lock = format!("{MCPSMITH}/implementations/pinned/requirements.txt");
    project.create(&spec("[six==1.15.0]"), &[], 0);
    project.create(&spec("['six<=1.16.0', 'idna<=3.4']"), &[], 0);
    assert_eq!(project.read(&lock), "idna==3.4\nsix==1.15.0\n");

    assert_has(project.json(&["update", "pinned", "sics"], 2), "has no pin for `sics`");
    let updated = project.json(&["update", "pinned", "six"], 0);
    assert_eq!(updated["moved"], json!([{ "package": "six", "from": "1.15.0", "to": "1.16.0" }]));
    assert_eq!(project.read(&lock), "idna==3.4\nsix==1.16.0\n");
    project.create(&spec("['six<1.16', idna]"), &[], 0);
    assert_eq!(project.read(&lock), "idna==3.4\nsix==1.15.0\n");
}

#[test]
fn a_lock_outlives_a_failure_and_is_committed_where_git_ignores_such_files() {
    let project = Project::new();
    project.write(".gitignore", "package-lock.json\n");
    project.commit();
    let spec = node_spec("kept", "1", "docker: { dependencies: ['is-number@7.0.0'] }");
    project.create(&spec.replace("expect_contains: pong", "expect: 2"), &[], 5);
    project.write("kept.yaml", spec);
    assert!(!project.smith(&["create", "kept.yaml"]).expect(0).stderr.contains("Locking"));

    project.commit();
    assert_has(project.git(&["ls-files", ".aiwg"]), "implementations/kept/package-lock.json");
    project.git(&["rm", "-q", "--cached", "*/package-lock.json"]);
    project.shell("sed -i.old /package-lock/d .aiwg/smiths/.gitignore").expect(0);
    assert_has(project.json(&["sync", "--check"], 1), "git ignores its lock");
}

fn python_spec(name: &str, value: &str, more: &str) -> String {
    let handler = format!("handler: {{ python: 'def handle(args): return {value}' }}");
    format!("name: {name}\ndescription: x\n{handler}\ntests: [{{ expect_exit_code: 0 }}]\n{more}")
}
