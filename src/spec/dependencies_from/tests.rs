use serde_json::{Value, json};

use super::Dependencies;
use crate::{
    error::Result,
    files::Tree,
    spec::{Folder, Repository, Source},
};

fn read(from: &str, files: &[(&str, &[u8])]) -> Result<Dependencies> {
    let spec = format!(
        "name: a\ndescription: b\nhandler: {{ command: {{ argv: [c] }} }}\ntests: [{{ expect: 1 }}]\ndocker:\n  dependencies_from: {from}"
    );
    let files: Tree = files.iter().map(|(path, content)| ((*path).into(), content.to_vec())).collect();
    let source = Source::parse("spec", spec.as_bytes(), &Folder::Memory(Tree::new()))?;
    Ok(source.with_project_files(&Repository::Memory(&files))?.project.unwrap().dependencies)
}

const PYPROJECT: &[u8] = br#"
[project]
name = "My_App"
dependencies = ["base>=1"]
optional-dependencies = { fast = ["speed"], All = ["my-app[fast]", "more"], unused = ["no"] }
[dependency-groups]
lint = ["ruff", { include-group = "test_all" }]
test-all = ["pytest<9; os_name == 'posix'", { include-group = "lint" }]
"#;

const UV_LOCK: &[u8] = br#"
version = 1
[[package]]
name = "app"
source = { editable = "." }
dependencies = [{ name = "member" }, { name = "web", extra = ["tls"] }]
[package.dev-dependencies]
docs = [{ name = "unused" }]
test = [
    { name = "fork", version = "1.0", marker = "python_version < '3.11'" },
    { name = "fork", version = "2.0", marker = "python_version >= '3.11'" },
]
[[package]]
name = "member"
source = { editable = "packages/member" }
dependencies = [{ name = "vcs" }]
[[package]]
name = "vcs"
version = "0.1"
source = { git = "https://git.test/vcs?subdirectory=py&rev=main#0abc" }
[[package]]
name = "web"
version = "3.1"
source = { registry = "https://index.test" }
optional-dependencies = { tls = [{ name = "crypto" }], other = [{ name = "unused" }] }
[[package]]
name = "crypto"
version = "4"
source = { registry = "https://index.test" }
[[package]]
name = "unused"
version = "5"
source = { registry = "https://private.test" }
[[package]]
name = "fork"
version = "1.0"
source = { registry = "https://index.test" }
resolution-markers = ["python_version < '3.11'"]
[[package]]
name = "fork"
version = "2.0"
source = { registry = "https://index.test" }
resolution-markers = ["python_version == '3.11'", "python_version > '3.11'"]
"#;

#[test]
fn a_requirements_file_is_read_as_pip_reads_it_however_it_is_saved() {
    let text = "# all\n-r ../base.txt\n-e .\nsix==1.16.0 \\\n    --hash=sha256:00  # via a\nx @ https://a.test/x.zip#sha256=1\n--constraint=pins.txt\n";
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        let files = [("r/dev.txt", &*saved), ("base.txt", b"idna\n-rr/dev.txt"), ("r/pins.txt", b"idna==3.6")];
        let Dependencies { direct, pins, .. } = read("r/dev.txt", &files).unwrap();
        assert_eq!(direct, ["six==1.16.0", "x @ https://a.test/x.zip#sha256=1", "idna"]);
        assert_eq!(pins, "idna==3.6\n");
    }
}

#[test]
fn a_pyproject_gives_the_groups_and_extras_that_are_asked_for() {
    let direct = |from| read(from, &[("pyproject.toml", PYPROJECT)]).unwrap().direct;
    assert_eq!(direct("pyproject.toml"), ["base>=1"]);
    assert_eq!(direct("{ project: pyproject.toml, extras: all }"), ["base>=1", "more", "speed"]);
    assert_eq!(
        direct("{ project: pyproject.toml, groups: [lint] }"),
        ["base>=1", "ruff", "pytest<9; os_name == 'posix'"]
    );
}

#[test]
fn a_script_declares_its_own() {
    let script = b"#!/usr/bin/env python\n# /// script\n# dependencies = [\n#   \"rich<14\",\n#\n# ]\n# ///\n# more\nimport rich";
    assert_eq!(read("bin/report", &[("bin/report", script)]).unwrap().direct, ["rich<14"]);
}

#[test]
fn a_uv_lock_pins_all_that_the_chosen_groups_reach() {
    let Dependencies { direct, pins, .. } =
        read("{ project: uv.lock, groups: test }", &[("uv.lock", UV_LOCK)]).unwrap();
    let forks = ["fork ; python_version < '3.11'", "fork ; python_version >= '3.11'"];
    assert_eq!(direct, [forks[0], forks[1], "vcs @ git+https://git.test/vcs@0abc#subdirectory=py", "web[tls]"]);
    let forks =
        "fork==1.0 ; (python_version < '3.11')\nfork==2.0 ; (python_version == '3.11') or (python_version > '3.11')";
    assert_eq!(pins, format!("crypto==4\n{forks}\nweb==3.1\n"));
}

#[test]
fn an_npm_lock_loses_its_registry_and_the_projects_own_packages() {
    let lock = json!({ "packages": {
        "": { "dependencies": { "a": "^1", "own": "*", "url": "https://a.test/u.tgz" }, "devDependencies": { "d": "2" } },
        "node_modules/a": { "version": "1.2.0", "resolved": "https://registry.test/a/-/a-1.2.0.tgz", "integrity": "sha512-a" },
        "node_modules/url": { "version": "1.0.0", "resolved": "https://a.test/u.tgz", "integrity": "sha512-u" },
        "node_modules/d": { "version": "2.0.0", "dev": true },
        "node_modules/own": { "resolved": "packages/own", "link": true },
        "packages/own": { "version": "0.0.1" },
    } })
    .to_string();
    let files = [("web/package-lock.json", lock.as_bytes()), ("web/package.json", br#"{ "overrides": { "b": "3" } }"#)];
    let Dependencies { direct, pins, npm_keys, .. } = read("web/package-lock.json", &files).unwrap();
    assert_eq!(
        (direct, Value::from(npm_keys)),
        (vec!["a@^1".into(), "url@https://a.test/u.tgz".into()], json!({ "overrides": { "b": "3" } }))
    );
    let expected = json!({
        "": {},
        "node_modules/a": { "version": "1.2.0", "integrity": "sha512-a" },
        "node_modules/url": { "version": "1.0.0", "resolved": "https://a.test/u.tgz", "integrity": "sha512-u" },
    });
    assert_eq!(serde_json::from_str::<Value>(&pins).unwrap()["packages"], expected);
    assert!(read("{ project: web/package-lock.json, groups: dev }", &files).unwrap().direct.contains(&"d@2".into()));
}

#[test]
fn what_would_install_something_else_is_refused_by_name() {
    let table: [(&str, &str, &[u8], &str); 14] = [
        ("r.txt", "r.txt", b"--extra-index-url https://a.test\nprivate", "chooses where its packages come from"),
        ("r.txt", "r.txt", b"-r ../../etc/passwd", "the line `-r ../../etc/passwd`"),
        ("r.txt", "r.txt", b"-c r.txt\nx @ https://a.test/x.zip", "the line `x @"),
        ("r.txt", "r.txt", b"https://a.test/x.zip", "`https://a.test/x.zip`"),
        ("{ project: r.txt, groups: dev }", "r.txt", b"six", "no group `dev`"),
        ("{ project: pyproject.toml, extras: quick }", "pyproject.toml", PYPROJECT, "no extra `quick`"),
        ("pyproject.toml", "pyproject.toml", b"project.dynamic = ['dependencies']", "dynamic dependencies"),
        ("pyproject.toml", "pyproject.toml", b"tool.poetry.dependencies.six = '1'", "Poetry"),
        ("pyproject.toml", "pyproject.toml", b"project.dependencies = ['a']\ntool.uv.sources.a.path = 'a'", "for a"),
        ("{ project: uv.lock, groups: docs }", "uv.lock", UV_LOCK, "chooses where its packages come from"),
        ("package-lock.json", "package-lock.json", br#"{ "lockfileVersion": 1 }"#, "npm 6"),
        ("r.txt", "r.txt", b"./vendor/x.whl", "`./vendor/x.whl`"),
        ("pyproject.toml", "pyproject.toml", b"tool.uv.index = [{ url = 'https://a.test' }]", "chooses where"),
        ("yarn.lock", "yarn.lock", b"", "cannot read dependencies from yarn.lock"),
    ];
    for (from, path, content, complaint) in table {
        let error = read(from, &[(path, content)]).unwrap_err();
        assert!(error.message.contains(complaint) && error.message.starts_with("spec:6:"), "{error}");
    }
}
