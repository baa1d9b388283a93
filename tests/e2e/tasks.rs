//! `smith import commands`, and the tasks that it writes.

use crate::support::*;

fn node_project() -> Project {
    let project = Project::new();
    let scripts = json!({
        "build": "rm -r dist 2>/dev/null; mkdir dist && node src/say.js > dist/said.txt",
        "test:unit": "node src/say.js",
        "sh": "sh -c",
        "release": "no-such-program --all",
        "prepare": "exit 1",
    });
    let package = json!({ "type": "module", "scripts": scripts, "devDependencies": { "ms": "2.0.0" } });
    project.write("package.json", package.to_string());
    project.write("src/say.js", "import ms from 'ms'; console.log(ms('1s'), ...process.argv.slice(2))");
    project.write(".gitignore", "dist/\nnode_modules/\ndata/\n");
    project.commit();
    project.write("data/large.txt", "kept");
    project
}

fn shell(project: &Project, name: &str, line: &str, code: i32) -> String {
    text(&project.json(&["call", "--warm", name, "sh", &format!("args={line}")], code))
}

#[test]
fn a_packages_scripts_run_on_the_current_code_and_write_only_their_output() {
    let project = node_project();
    project.write("node_modules/ms/index.js", "throw new Error('this is the copy of the machine')");
    let imported = project.json(&["import", "commands", "--name", "dev"], 0);
    assert_eq!(imported["tools"], json!(["build", "test-unit", "sh"]));
    assert_has(&imported["notes"], "release is left out: `no-such-program` is not installed");
    project.json(&["create", "dev"], 0);
    let review = project.smith(&["show", "dev", "--diff"]).expect(0).stdout;
    assert!(review.lines().count() <= 60 && review.contains("project/package.json"), "{review}");
    project.json(&["approve", "dev", "--yes"], 0);
    let listed = project.json(&["list"], 0)["tools"][0].take();
    assert_eq!(listed["status"], "protocol-only");

    assert_has(project.call(&["dev", "test-unit", "args=--all", "args=$(id); a"]), "1000 --all $(id); a\n");
    project.write("src/say.js", project.read("src/say.js").replace("1s", "2s"));
    project.call(&["dev", "build"]);
    project.write("dist/stale.txt", "");
    project.call(&["dev", "build"]);
    assert_eq!(project.shell("ls dist && cat dist/*").stdout, "said.txt\n2000\n");
    assert_eq!(project.json(&["list"], 0)["tools"][0], listed);

    let caches = "mkdir -p node_modules/.cache/a .pytest_cache && touch .eslintcache .pytest_cache/b t && rm t";
    assert_has(shell(&project, "dev", &format!("{caches} && cat data/large.txt"), 0), "kept");
    assert_has(shell(&project, "dev", r"printf '\033[31m1\033[0m failed'; exit 1", 1), "\n1 failed");
    assert_has(shell(&project, "dev", "echo 1 > src/say.js; touch new.txt", 1), "new.txt, src/say.js: read-only");
    assert_has(shell(&project, "dev", "rm -r src", 1), "src/say.js: read-only");
    shell(&project, "dev", "echo 1 > node_modules/ms/index.js", 1);
    shell(&project, "dev", "rm node_modules/ms", 0);
    assert_has(project.call(&["dev", "test-unit"]), "2000");
    assert_eq!(project.git(&["status", "--short", "--", ".", ":!.aiwg"]), "M src/say.js");

    project.write("package.json", project.read("package.json").replace("test:unit", "unit"));
    assert_has(project.json(&["create", "dev"], 5), "package.json has no script `test:unit`");
}

#[test]
fn with_write_a_task_changes_the_project_and_loses_no_edit_of_the_users() {
    let project = node_project();
    assert_has(project.json(&["import", "commands", "--only", "tset"], 2), "has no task `tset`");
    project.json(&["import", "commands", "package.json", "--only", "sh", "--write", "--name", "fix"], 0);
    project.json(&["create", "fix", "--grant"], 0);
    shell(&project, "fix", "mv src lib && echo new > lib/new.txt && mv data moved && touch .eslintcache", 0);
    let listing = project.shell("find . -type f ! -path './.git/*' ! -path './.aiwg/*' | sort").stdout;
    assert_eq!(listing, "./.gitignore\n./lib/new.txt\n./lib/say.js\n./moved/large.txt\n./package.json\n");

    // The task stands in for the user, through the mount itself.
    let both = "echo task > lib/new.txt && echo user > /workspace/lib/new.txt";
    assert_has(shell(&project, "fix", both, 1), "lib/new.txt: edited by someone else");
    assert_eq!(project.read("lib/new.txt"), "user\n");
    shell(&project, "fix", "rm .git", 1);
    project.git(&["log"]);
}

#[test]
fn a_run_gets_the_same_toolchain() {
    let project = node_project().with_runs_approved();
    let run = |args: &[&str]| project.exec(&[&["--dependencies-from", "package.json"], args].concat());
    assert_eq!(run(&["--", "node", "src/say.js"]).expect(0).stdout, "1000\n");
    assert_has(run(&["--", "npm", "run", "build"]).expect(1).stderr, "dist/said.txt: read-only");
    run(&["--write", "dist", "--", "npm", "run", "build"]).expect(0);
    assert_eq!(project.read("dist/said.txt"), "1000\n");
}

#[test]
fn a_python_project_has_its_own_package_and_programs_with_no_build() {
    let project = Project::new();
    let pyproject = "build-system = { requires = [], build-backend = 'must_not_run', backend-path = ['.'] }
        project = { name = 'the-shop', version = '0.7', requires-python = '<3.12', dependencies = ['six==1.15.0'], scripts.shop = 'shop:main' }";
    project.write("pyproject.toml", pyproject);
    let code = "import importlib.metadata as m, six, sys\ndef main(): print(m.version('the-shop'), six.__version__, sys.version_info[1], sys.argv[1:])";
    project.write("src/shop/__init__.py", code);
    project.json(&["import", "commands", "--name", "shop"], 0);
    project.json(&["create", "shop", "--grant"], 0);
    assert_eq!(project.call(&["shop", "args=-v"]), "0.7 1.15.0 11 ['-v']\n");
    assert!(!project.root.join("src/shop/__pycache__").exists());
}

#[test]
fn a_server_of_the_project_is_imported_from_a_config() {
    let project = Project::new();
    project.write("scripts/stdio.mjs", std::fs::read(repo("tests/fixtures/servers/stdio.mjs")).unwrap());
    let server =
        "import { serve } from './stdio.mjs';\nserve({ name: 'notes', tools: { say: () => process.argv[2] } });";
    project.write("scripts/notes.mjs", server);
    let servers = json!({
        "notes": { "command": "node", "args": ["${workspaceFolder}/scripts/notes.mjs", "--loud"] },
        "elsewhere": { "command": "python3", "args": ["/opt/server.py"] },
    });
    project.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
    assert_has(&project.json(&["import", "config", ".mcp.json"], 0)["left"], "no Node or Python file of the project");
    assert_eq!(project.spec("notes")["handler"]["server"]["command"], json!(["node", "scripts/notes.mjs"]));
    project.json(&["create", "notes"], 0);
    assert_eq!(project.call(&["notes", "say"]), "--loud");
    project.write("scripts/notes.mjs", server.replace("process.argv[2]", "'edited'"));
    assert_eq!(project.call(&["notes", "say"]), "edited");
}

#[test]
fn a_fixed_query_is_a_short_spec_and_only_reads() {
    let project = Project::new();
    project.json(&["new", "orders", "--handler", "sql"], 0);
    let spec = project.read(format!("{MCPSMITH}/tools/orders.yaml"));
    assert!(spec.lines().count() <= 16, "{spec}");
    let rows = "CREATE TABLE orders (id, customer, total); INSERT INTO orders VALUES (7, 'Ada', 5)";
    let database = project.root.join("shop.db");
    exec(
        "python3",
        &[
            "-c",
            "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])",
            database.to_str().unwrap(),
            rows,
        ],
    );
    project.json(&["create", "orders", "--grant"], 0);
    assert_eq!(project.data(&["orders", "customer=Ada"]), json!({ "rows": [{ "id": 7, "total": 5 }] }));
    assert_eq!(project.data(&["orders", "customer=' OR ''='"]), json!({ "rows": [] }));

    assert_has(
        project.create(&spec.replace("SELECT id, total", "DELETE").replace(" ORDER BY id", ""), &[], 5),
        "readonly",
    );
    assert_has(project.create(&spec.replace(":customer", ":client"), &[], 2), "`client` is not an input");
    assert_has(project.create(&spec.replace(":customer", "'{{customer}}'"), &[], 2), "write `:customer`");
}
