use serde_json::{Value, json};

use super::{Installer, Toolchain, locked_addresses};
use crate::{
    error::Result,
    files::Tree,
    spec::{Folder, Repository, Source},
};

type Files<'a> = &'a [(&'a str, &'a str)];

fn source(from: &str, files: Tree) -> Result<Source> {
    let spec = format!(
        "name: a\ndescription: b\nhandler: {{ command: {{ argv: [c] }} }}\ntests: [{{ expect: 1 }}]\ndocker:\n  dependencies_from: {from}"
    );
    Source::parse("spec", spec.as_bytes(), &Folder::Memory(Tree::new()))?
        .with_project_files(&Repository::Memory(&files))
}

fn read(from: &str, files: Files) -> Result<Toolchain> {
    source(from, files.iter().map(|(path, text)| ((*path).into(), text.as_bytes().into())).collect())?
        .toolchain()
        .cloned()
}

fn given(toolchain: &Toolchain, path: &str) -> String {
    String::from_utf8_lossy(&toolchain.files[path]).into()
}

#[test]
fn the_installer_is_the_one_whose_lock_lies_beside_the_manifest() {
    let pnpm = r#"{ "packageManager": "pnpm@9.1.0+sha512.00" }"#;
    let table: [(Files, _, &[&str]); 7] = [
        (&[("package.json", "{}")], Installer::Npm, &[]),
        (&[("package.json", pnpm)], Installer::Pnpm, &["pnpm@9.1.0"]),
        (&[("package.json", pnpm), ("pnpm-lock.yaml", ""), ("yarn.lock", "")], Installer::Pnpm, &["pnpm@9.1.0"]),
        (&[("package.json", "{}"), ("pnpm-lock.yaml", "lockfileVersion: '6.0'")], Installer::Pnpm, &["pnpm@8.15.9"]),
        (&[("package.json", "{}"), ("yarn.lock", "# yarn lockfile v1")], Installer::YarnClassic, &["yarn@1.22.22"]),
        (
            &[("package.json", "{}"), ("yarn.lock", "__metadata:\n  version: 6\n")],
            Installer::Yarn,
            &["@yarnpkg/cli-dist@3.8.7"],
        ),
        (&[("pyproject.toml", "tool.uv.required-version = '>=0.5'"), ("uv.lock", "")], Installer::Uv, &["uv>=0.5"]),
    ];
    for (files, installer, programs) in table {
        let toolchain = read(files[0].0, files).unwrap();
        assert_eq!((toolchain.installer, json!(toolchain.programs)), (installer, json!(programs)), "{files:?}");
    }
}

#[test]
fn a_package_of_a_workspace_is_installed_from_its_root() {
    let files = [
        ("web/package.json", r#"{ "workspaces": ["packages/*", "!packages/old"], "engines": { "node": "22" } }"#),
        ("web/yarn.lock", ""),
        (
            "web/packages/a/package.json",
            r#"{ "scripts": { "install": "x" }, "dependencies": { "b": "file:../../../b" } }"#,
        ),
        ("web/packages/old/package.json", "{}"),
        ("b/package.json", "{}"),
    ];
    let toolchain = read("web/packages/a/package.json", &files).unwrap();
    let paths = ["b/package.json", "web/package.json", "web/packages/a/package.json", "web/yarn.lock"];
    assert_eq!(Vec::from_iter(toolchain.files.keys()), paths);
    assert_eq!(json!([toolchain.root, toolchain.image]), json!(["web/", "node:22-slim"]));
    assert!(!given(&toolchain, paths[2]).contains("scripts"));
    assert_eq!(read("web/packages/old/package.json", &files).unwrap().root, "web/packages/old/");
}

#[test]
fn settings_arrive_without_credentials_and_hooks_and_an_index_is_asked_for() {
    let npmrc = "legacy-peer-deps = true\n//a.test/:_authToken=LEAK\n_auth=LEAK\ngit=./LEAK\n@s:registry=https://me:LEAK@a.test/\n";
    let yarnrc = "yarnPath: LEAK.cjs\nplugins: [LEAK]\nnpmAuthToken: LEAK\nnpmScopes: { s: { npmRegistryServer: 'https://b.test', npmAuthToken: LEAK } }";
    let of_node = [
        ("package.json", "{}"),
        (".npmrc", npmrc),
        (".yarnrc.yml", yarnrc),
        ("pnpm-workspace.yaml", "pnpmfile: LEAK"),
        (".yarnrc", "force true yarn-path LEAK"),
    ];
    let pyproject = "[tool.uv]\nno-binary-package = ['LEAK']\noverride-dependencies = ['a<2']\nindex = [{ url = 'https://LEAK@c.test' }]";
    let table: [(Files, _, &[&str]); 3] = [
        (&of_node, "legacy-peer-deps = true", &["https://a.test/", "https://b.test"]),
        (&[("pyproject.toml", pyproject), ("uv.toml", "pip.python = './LEAK'")], "a<2", &["https://c.test"]),
        (
            &[("r.txt", "-i https://me:LEAK@d.test\nsix==1 --hash=sha256:00")],
            "six==1 --hash=sha256:00",
            &["https://d.test"],
        ),
    ];
    for (files, kept, indexes) in table {
        let toolchain = read(files[0].0, files).unwrap();
        let all: String =
            toolchain.files.keys().map(|path| given(&toolchain, path)).chain(toolchain.options.clone()).collect();
        assert!(all.contains(kept) && !all.contains("LEAK"), "{all}");
        assert_eq!(toolchain.indexes, indexes);
    }
}

#[test]
fn every_address_in_a_lock_is_found_and_no_registry_is_one() {
    let npm = json!({ "packages": {
        "node_modules/a": { "version": "1.2.0", "resolved": "https://registry.test/a/-/a-1.2.0.tgz", "integrity": "sha512-a" },
        "node_modules/own": { "resolved": "packages/own", "link": true },
        "node_modules/b": { "resolved": "FOUND:1", "funding": "https://a.test" },
    } });
    let pnpm = "packages:\n  a@1: { resolution: { integrity: x }, deprecated: 'https://a.test' }
  own: { resolution: { directory: own, type: directory } }\n  b: { resolution: { repo: 'FOUND:1', type: git } }";
    let classic = "a@1:\n  resolved \"https://registry.test/@s/a/-/a-1.tgz#00\"\nb@1:\n  resolved \"FOUND:1\"\n";
    let yarn = "__metadata: { version: 8 }\na: { resolution: 'a@npm:1.0.0' }\nown: { resolution: 'own@workspace:.' }
t: { resolution: 't@patch:t@npm%3A5.0.0#optional!builtin<compat/t>' }\nb: { resolution: '@s/b@FOUND:1' }";
    let uv =
        "package = [{ source.registry = 'https://a.test' }, { source.editable = '.' }, { source.git = 'FOUND:1' }]";
    let poetry = "package = [{ source = { type = 'legacy', url = 'https://a.test' } }, { source = { type = 'git', url = 'FOUND:1' } }]";
    for (name, lock) in [
        ("package-lock.json", &*npm.to_string()),
        ("pnpm-lock.yaml", pnpm),
        ("yarn.lock", classic),
        ("yarn.lock", yarn),
        ("uv.lock", uv),
        ("poetry.lock", poetry),
    ] {
        let toolchain = read(name, &[(name, lock), ("package.json", "{}"), ("pyproject.toml", "")]).unwrap();
        assert_eq!(toolchain.locked_addresses, ["FOUND:1"], "{lock}");
    }
    let outside = "packages: { a: { resolution: { directory: ../../build } } }";
    assert_eq!(locked_addresses("pnpm-lock.yaml", outside), ["file:../../build"]);
}

#[test]
fn a_dependency_from_a_url_is_found_wherever_a_manifest_may_name_one() {
    let package = json!({
        "dependencies": { "a": "catalog:", "b": "workspace:*", "c": "npm:d@1", "e": "owner/e" },
        "pnpm": { "overrides": { "f": "https://a.test/f.tgz" } },
    });
    let files = [("package.json", &*package.to_string()), ("pnpm-workspace.yaml", "catalog: { a: 'github:owner/a' }")];
    assert_eq!(
        read("package.json", &files).unwrap().dependencies,
        ["a@github:owner/a", "e@owner/e", "f@https://a.test/f.tgz"]
    );
    let pyproject =
        "dependency-groups.dev = ['a @ https://a.test/a.zip', 'c']\ntool.uv.sources.b = [{ git = 'https://a.test/b' }]";
    let found = read("pyproject.toml", &[("pyproject.toml", pyproject)]).unwrap().dependencies;
    assert_eq!(found, ["a @ https://a.test/a.zip", "b @ https://a.test/b"]);
}

#[test]
fn a_requirements_file_is_read_as_pip_reads_it_however_it_is_saved() {
    let text = "# all\n-r ../base.txt\n-e .\nsix==1.16.0 \\\n    --hash=sha256:00  # via a\nx @ https://a.test/x.zip#sha256=1\n--constraint=pins.txt\n";
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        let files =
            [("r/dev.txt", saved), ("base.txt", "idna\n-rr/dev.txt".into()), ("r/pins.txt", "idna==3.6".into())];
        let source = source("r/dev.txt", files.map(|(path, content)| (path.into(), content)).into()).unwrap();
        let toolchain = source.toolchain().unwrap();
        assert_eq!(
            given(toolchain, "requirements.txt"),
            "six==1.16.0 --hash=sha256:00\nx @ https://a.test/x.zip#sha256=1\nidna\n"
        );
        assert_eq!(toolchain.constraints, "idna==3.6\n");
    }
}

#[test]
fn the_projects_own_package_in_a_requirements_file_brings_its_dependencies_and_its_python() {
    let pyproject = "project = { name = 'a', requires-python = '<3.12', dependencies = ['b'], optional-dependencies = { c = ['d'], e = ['f'] } }";
    let toolchain = read("r/dev.txt", &[("r/dev.txt", "g\n-e .[c]"), ("pyproject.toml", pyproject)]).unwrap();
    assert_eq!(json!([toolchain.dependencies, toolchain.image]), json!([["g", "d", "b"], "python:3.11-slim"]));
}

#[test]
fn a_version_file_outranks_a_range_except_a_scripts_own() {
    let script = "# /// script\n# requires-python = '<3.11'\n# dependencies = [\n#   \"rich<14\",\n#\n# ]\n# ///\n# more\nimport rich";
    let files =
        [("a/pyproject.toml", "project.requires-python = '>=3.9'"), (".python-version", "3.12"), ("a/report", script)];
    let image = |from| Value::from(read(from, &files).unwrap().image);
    assert_eq!([image("a/pyproject.toml"), image("a/report")], ["python:3.12-slim", "python:3.10-slim"]);
    assert_eq!(read("a/report", &files).unwrap().dependencies, ["rich<14"]);
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let package = ("package.json", "{}");
    let table: [(&str, Files, &str); 15] = [
        ("r.txt", &[("r.txt", "-r ../../etc/passwd")], "the line `-r ../../etc/passwd`"),
        ("r.txt", &[("r.txt", "-c r.txt\nx @ https://a.test/x.zip")], "the line `x @"),
        ("r.txt", &[("r.txt", "./vendor/x.whl")], "`./vendor/x.whl`"),
        ("r.txt", &[("r.txt", "--no-binary :all:")], "the line `--no-binary"),
        ("r.txt", &[("r.txt", "six==1 --hash=sha256:00 --no-binary six")], "the line `six"),
        ("{ project: r.txt, groups: dev }", &[("r.txt", "six")], "no group `dev`"),
        ("pyproject.toml", &[("pyproject.toml", "project.dynamic = ['dependencies']")], "only its build back end"),
        ("pyproject.toml", &[("pyproject.toml", ""), ("pdm.lock", "")], "no installer for pdm.lock"),
        ("pyproject.toml", &[("pyproject.toml", "tool.uv.sources.a.path = '../a'")], "from ../a"),
        ("uv.lock", &[("uv.lock", "")], "no file pyproject.toml"),
        ("package-lock.json", &[package, ("package-lock.json", r#"{ "lockfileVersion": 1 }"#)], "npm 6"),
        ("package.json", &[package, ("bun.lock", "")], "no installer for bun.lock"),
        ("package.json", &[package, ("yarn.lock", ""), ("pnpm-lock.yaml", "")], "several locks"),
        ("package.json", &[("package.json", r#"{ "packageManager": "pnpm@https://a.test" }"#)], "no installer"),
        ("package.json", &[package, (".nvmrc", "18")], ".nvmrc asks for version `18`"),
    ];
    for (from, files, complaint) in table {
        let error = read(from, files).unwrap_err();
        assert!(error.message.contains(complaint) && error.message.starts_with("spec:6:"), "{error}");
    }
}
