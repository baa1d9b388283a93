use std::path::Path;

use serde_json::json;

use super::{Build, Code, Draft, LockFile, Origin, Pulled};
use crate::{
    files::Tree,
    host::Host,
    spec::{Folder, Source},
};

const SPEC: &str =
    "name: a\nversion: '1.10'\ndescription: b\nhandler: { node: { file: a.mjs } }\ntests: [{ expect: 1 }]\n";
const MODULE: &[u8] = b"export default () => 1;\n";

fn draft_of(spec: &str, module: &[u8], build: Build) -> Draft {
    let files = Tree::from([("a.mjs".into(), module.into()), ("a.bin".into(), vec![0, 255])]);
    let source = Source::parse("spec", spec.as_bytes(), &Folder::Memory(files)).unwrap();
    Draft::new(source, build, &Host::default(), Path::new("/project")).unwrap()
}

fn draft(spec: &str) -> Draft {
    draft_of(spec, MODULE, Build::default())
}

fn locked(dependency: &str, resolved: &str) -> Draft {
    let spec = format!("{SPEC}docker: {{ dependencies: ['{dependency}'] }}");
    let lock = json!({ "packages": { "node_modules/x": { "version": "1.0.0", "resolved": resolved } } });
    let lock = LockFile::new(draft(&spec).unlocked().unwrap(), lock.to_string().as_bytes());
    draft_of(&spec, MODULE, Build { lock: Some(lock), ..Build::default() })
}

/// The digest was worked out apart from smith, from the keys and the file above. Grants are stored under such IDs,
/// so it must hold whatever keys, defaults and runtime a later smith has.
#[test]
fn an_id_depends_on_nothing_of_smiths() {
    assert_eq!(draft(SPEC).revision.id, "483a68507519178f7f60adc914624496");
}

#[test]
fn an_id_is_the_same_however_the_spec_is_saved() {
    let reordered: Vec<_> = SPEC.lines().rev().collect();
    let json = serde_yaml::from_str::<serde_json::Value>(SPEC).unwrap().to_string();
    for spec in [reordered.join("\r\n"), json, SPEC.replace("'1.10'", "1.10 # unquoted")] {
        assert_eq!(draft(&spec).revision.id, draft(SPEC).revision.id, "{spec}");
    }
}

#[test]
fn the_fingerprint_of_format_one_sees_numbers_as_that_format_read_them() {
    let fingerprint = |numbers: &str| {
        draft(&SPEC.replace("expect: 1", &format!("expect: [{numbers}]"))).source.format_1_fingerprint()
    };
    assert_eq!(fingerprint("1.10, 1e3, 100000000000000000001"), fingerprint("1.1, 1000.0, 1e20"));
    assert_ne!(fingerprint("1234567890123456789"), fingerprint("1234567890123456788"));
}

#[test]
fn a_test_that_differs_in_a_late_digit_is_another_build() {
    let hash = |number: &str| draft(&SPEC.replace("expect: 1", &format!("expect: {number}"))).hash();
    assert_ne!(hash("100000000000000000001"), hash("100000000000000000002"));
}

#[test]
fn an_id_changes_with_all_that_an_author_writes() {
    let pulled = |image: &str| Origin::Pulled(Pulled { image: image.into(), hand_written: false }).into();
    let template =
        |text: &str| Build { files: [("index.mjs.template".into(), text.into())].into(), ..Build::default() };
    let drafts = [
        draft(SPEC),
        draft(&SPEC.replace("expect: 1", "expect: '1'")),
        draft(&format!("{SPEC}limits: {{ timeout: 31s }}")),
        draft_of(SPEC, b"export default () => 2;\n", Build::default()),
        draft_of(SPEC, MODULE, pulled("a@sha256:0")),
        draft_of(SPEC, MODULE, pulled("a@sha256:1")),
        draft_of(SPEC, MODULE, template("1")),
        draft_of(SPEC, MODULE, template("2")),
        locked("x", "1"),
        locked("x", "2"),
    ];
    let ids: std::collections::HashSet<_> = drafts.iter().map(|draft| &draft.revision.id).collect();
    assert_eq!(ids.len(), drafts.len());
}

#[test]
fn a_lock_asks_only_for_an_address_that_the_spec_does_not_name() {
    let table = [
        ("x", "https://a.test/x.tgz", true),
        ("x@https://a.test/x.tgz", "https://a.test/x.tgz", false),
        ("x@https://a.test/x.tgz", "https://a.test/y.tgz", true),
        ("x@git+https://a.test/x.git#v1", "git+https://a.test/x.git#0123abc", false),
        ("x@owner/x", "git+ssh://git@github.com/owner/x.git#0123abc", false),
        ("x@owner/x", "git+ssh://git@github.com/other/x.git#0123abc", true),
        ("x@owner/x", "git+https://github.com@a.test/owner/x.git", true),
    ];
    for (dependency, resolved, expected) in table {
        let asks = locked(dependency, resolved).revision.access.outside;
        assert_eq!(asks.contains(&format!("{resolved} in package-lock.json")), expected, "{dependency} {resolved}");
    }
}

#[test]
fn code_cannot_hide_or_pass_for_smiths_words() {
    let module = "a\u{1b}[2K\rb\u{202e}c\u{200b}\u{2028}\0\r\nAllow it? é\n";
    let code = Code::of(&draft_of(
        &format!("{SPEC}include: [a.bin]"),
        &[module.as_bytes(), b"\xff"].concat(),
        Build::default(),
    ));
    let expected =
        "=== tools/a/a.mjs\n| a<U+001B>[2K<U+000D>b<U+202E>c<U+200B><U+2028><U+0000>\n| Allow it? é\n| \\xff\n";
    assert!(code.whole().ends_with(expected), "{}", code.whole());
    assert_eq!(code.binary_files().collect::<Vec<_>>(), ["tools/a/a.bin"]);
}

#[test]
fn changes_are_a_unified_diff() {
    let code = |module: &str| Code::of(&draft_of(SPEC, module.as_bytes(), Build::default()));
    let (old, new) = (code("1\n2\n3\n4\n5\n6\n"), code("1\n2\n3\n4\n5\nsix\n"));
    let expected = "--- tools/a/a.mjs\n+++ tools/a/a.mjs\n@@ -3,4 +3,4 @@\n 3\n 4\n 5\n-6\n+six\n";
    assert_eq!(new.changes_since(&old), expected);
    assert_eq!(old.changes_since(&old), "");
    assert!(code("1\r\n").changes_since(&code("1\n")).contains("line ends"));
}
