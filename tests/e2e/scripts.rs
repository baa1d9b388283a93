//! `smith import script`.

use crate::support::*;

/// Imports and creates it, and returns its listing.
fn wrap(project: &Project, path: &str, options: &[&str]) -> Value {
    let name = project.json(&[&["import", "script", path], options].concat(), 0)["name"].take();
    let created = project.json(&["create", name.as_str().unwrap(), "--grant"], 0);
    let specs = project.root.join(MCPSMITH).join("tools").read_dir().unwrap();
    assert!(specs.flatten().all(|file| file.path().extension().is_some_and(|extension| extension == "yaml")));
    created["tools"][0].clone()
}

#[test]
fn a_python_script_gets_its_declared_dependencies_and_its_neighbours() {
    let project = Project::new();
    project.write("requirements.txt", "six==1.16.0\n");
    project.write("bin/helpers/__init__.py", "from shout import shout\n");
    project.write("bin/shout.py", "shout = str.upper\n");
    project.write("bin/unrelated.py", "");
    let script = "import argparse, sys, six\nfrom helpers import shout
parser = argparse.ArgumentParser(description='Shouts its input.')\nparser.add_argument('--end')
end = parser.parse_args().end\nprint(shout(sys.stdin.read()) + end, six.__version__)\n";
    project.write("bin/by_manifest.py", script);
    project.write(
        "bin/by-header",
        format!("#!/usr/bin/env -S uv run\n# /// script\n# dependencies = ['six==1.15.0']\n# ///\n{script}"),
    );

    for (path, name, version) in
        [("bin/by_manifest.py", "by-manifest", "1.16.0"), ("bin/by-header", "by-header", "1.15.0")]
    {
        let listing = wrap(&project, path, &[]);
        assert_eq!(listing["description"], "Shouts its input.");
        assert_has(&listing["inputSchema"]["properties"]["args"]["description"], "--end END");
        assert_eq!(project.call(&[name, "args=--end", "args=; $(id)", "stdin=hi"]), format!("HI; $(id) {version}\n"));
        let spec = project.read(format!("{MCPSMITH}/tools/{name}.yaml"));
        assert!(spec.contains("expect_contains: 'usage: by") && !spec.contains("unrelated"), "{spec}");
    }
}

#[test]
fn a_python_script_imports_the_projects_own_package_or_runs_as_part_of_it() {
    let project = Project::new();
    project.write(
        "pyproject.toml",
        "project = { name = 'shop', dependencies = [] }\ndependency-groups.tools = ['six==1.15.0']",
    );
    project.write("src/shop/__init__.py", "NAME = 'the shop'\n");
    project.write("src/shop/__main__.py", "from . import NAME\nprint('inside', NAME)\n");
    project.write("scripts/beside.py", "import shop, six\nprint('beside', shop.NAME, six.__version__)\n");
    wrap(&project, "scripts/beside.py", &["--group", "tools"]);
    wrap(&project, "src/shop/__main__.py", &[]);
    assert_eq!([project.call(&["beside"]), project.call(&["shop"])], ["beside the shop 1.15.0\n", "inside the shop\n"]);
}

#[test]
fn shell_node_and_typescript_scripts_run_in_place() {
    let project = Project::new();
    project.write("data.txt", "a\nb\n");
    project.write("scripts/lib/count.sh", "count() { wc --lines < \"$1\"; }\n");
    let shell = "#!/usr/bin/env bash\n# Counts lines.\nsource \"$(dirname \"$0\")/lib/count.sh\"\n[[ $1 == --help ]] && date +%N || count \"$1\"\n";
    project.write("scripts/count lines.sh", shell);
    assert_eq!(wrap(&project, "scripts/count lines.sh", &["--mount", ".:/workspace"])["description"], "Counts lines.");
    assert_eq!(project.call(&["count-lines", "args=data.txt"]), "2\n");

    project.write("scripts/common.js", "console.log(require('./lib/twice')(process.argv[2]));");
    project.write("scripts/lib/twice.js", "module.exports = (text) => text + text;");
    wrap(&project, "scripts/common.js", &["--name", "wrapped-js"]);
    assert_eq!(project.call(&["wrapped-js", "args=-e"]), "-e-e\n");

    project.write("web/package.json", r#"{ "type": "module", "devDependencies": { "is-number": "7.0.0" } }"#);
    project.write(
        "web/tools/usage.ts",
        "export const usage: string = 'Usage: numeric VALUE\\n\\nTells numbers from text.';",
    );
    let typed = "import isNumber from 'is-number';\nimport { usage } from './usage.js';\nconst value: string = process.argv[2];\nconsole.log(value === '--help' ? usage : isNumber(value));";
    project.write("web/tools/numeric.ts", typed);
    assert_eq!(wrap(&project, "web/tools/numeric.ts", &[])["description"], "Tells numbers from text.");
    assert_eq!(project.call(&["numeric", "--args", r#"{ "args": ["1e3"] }"#]), "true\n");
}

#[test]
fn a_script_that_finds_the_repository_from_its_own_path_runs_in_place_and_only_as_tested() {
    let project = Project::new();
    project.write("docs/a.md", "");
    project.write("package.json", r#"{ "dependencies": { "ms": "2.0.0" } }"#);
    let script = "import ms from 'ms';\nimport { readdirSync } from 'node:fs';
console.log(ms(1000), ...readdirSync(new URL('..', import.meta.url)).filter((name) => name === 'docs'));";
    project.write("scripts/pages.mjs", script);
    assert_has(&project.json(&["import", "script", "scripts/pages.mjs"], 0)["notes"], "from its own path");
    wrap(&project, "scripts/pages.mjs", &["--mount", ".:/workspace", "--force"]);
    assert_eq!(project.call(&["pages"]), "1s docs\n");

    project.write("scripts/pages.mjs", "console.log('never shown to the user')");
    assert_has(&project.json(&["call", "pages"], 7)["error"]["message"], "to run as it has been edited");
    // With no smith to look first, the image itself refuses.
    let mount = format!("{}:/workspace", project.root.display());
    let mut lone =
        Peer::docker(project.json(&["show", "pages"], 0)["image"].as_str().unwrap(), &["-u", "0", "-v", &mount]);
    assert_has(text(&lone.call("pages", json!({}))), "/workspace/scripts/pages.mjs is not the file that was tested");
    assert_has(&project.json(&["sync", "--check"], 1)["error"]["changes"], "scripts/pages.mjs has changed");
}

#[test]
fn a_shell_script_has_its_programs_and_its_streams_by_name() {
    let project = Project::new();
    project.write("keys.sh", "echo reading > /dev/stderr\njq -r 'keys[]' < /dev/stdin > /dev/stdout\n");
    wrap(&project, "keys.sh", &[]);
    let called = project.smith(&["call", "keys", r#"stdin={"a":1}"#]).expect(0);
    assert_eq!(called.stdout, "a\n");
}

#[test]
fn a_script_that_cannot_be_wrapped_says_why() {
    let project = Project::new();
    project.write("a.rb", "puts 1");
    project.write("windows.sh", "echo a\r\n");
    project.write(project.outside("far.sh"), "echo a");
    let refusals = [
        ("a.rb", "no shell, Python"),
        ("windows.sh", "line ends"),
        ("../far.sh", "not inside"),
        ("none.sh", "no file"),
    ];
    for (path, complaint) in refusals {
        assert_has(&project.json(&["import", "script", path], 2)["error"]["message"], complaint);
    }

    project.write("pyproject.toml", "tool.poetry.dependencies.six = '1'");
    project.write("poetic.py", "print('usage: poetic')");
    assert_has(&project.json(&["import", "script", "poetic.py"], 2)["error"]["hint"], "`poetry lock`");
    project.write("strict.sh", "#!/bin/bash -e\nfalse\necho all is well\n");
    assert_has(&project.json(&["import", "script", "strict.sh"], 0)["notes"], "exited with status 1");

    let marker = project.outside("ran-on-the-host");
    project
        .write("no-help.sh", format!("touch {} 2>/dev/null\necho 'unknown option' >&2\nexit 64\n", marker.display()));
    assert_has(&project.json(&["import", "script", "no-help.sh"], 0)["notes"], "status 64:\\nunknown option");
    assert!(!marker.exists());
    assert_eq!(project.json(&["list"], 0)["tools"], json!([]));
    assert_eq!(docker(&["images", "-q", "smith-cache/draft/no-help"]), "");
}
