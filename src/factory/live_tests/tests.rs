use std::path::Path;

use serde_json::json;

use super::*;
use crate::{
    files::Tree,
    host::Host,
    revision::{Build, LockFile},
    spec::{Folder, Source},
};

const SPEC: &str = "name: mail
description: Sends
inputs:
  - { name: description, type: string }
  - { name: to, properties: { title: string, description: string }, default: { description: a } }
  - { name: list, items: { anyOf: [{ type: string }, { type: object, additionalProperties: { type: number } }] } }
handler: { node: { file: a.mjs } }
env: { description: one }
permissions: { network: [a.test] }
tests:
  - { name: sealed, expect: 0 }
  - { name: first, live: true, input: { description: x }, expect: 1 }
  - { name: second, live: true, expect: 2 }
";
const BOTH: [usize; 2] = [1, 2];

fn draft_of(spec: &str, module: &str, build: Build) -> Draft {
    let files = Folder::Memory(Tree::from([("a.mjs".into(), module.into())]));
    let source = Source::parse("spec", spec.as_bytes(), &files).unwrap();
    Draft::new(source, build, &Host::default(), Path::new("/project")).unwrap()
}

fn draft(spec: &str) -> Draft {
    draft_of(spec, "", Build::default())
}

/// `SPEC` with `old` replaced, or else with `new` at its end.
fn edited(old: &str, new: &str) -> Draft {
    assert!(SPEC.contains(old), "{old}");
    draft(&if old.is_empty() { format!("{SPEC}{new}") } else { SPEC.replace(old, new) })
}

fn report(tests: &[&str], skipped: &[&str]) -> TestReport {
    let report = json!({ "image_id": "", "tools": [], "checks": [], "tests": tests, "skipped": skipped });
    serde_json::from_value(report).unwrap()
}

fn earlier<'a>(draft: &'a Draft, report: &'a TestReport) -> Earlier<'a> {
    Earlier { draft, report, is_of_other_smith: false, has_new_base: false }
}

/// What `create` leaves out of `after`, when `before` has passed all its tests.
fn left_out(before: &Draft, after: &Draft) -> Vec<usize> {
    let report = report(&["sealed", "first", "second"], &[]);
    LiveTests::decide(Reason::Submitted, after, Some(&earlier(before, &report))).left_out
}

#[test]
fn what_only_describes_a_tool_runs_no_live_test_again() {
    for (old, new) in [
        ("Sends", "Sends mail # a comment"),
        ("", "version: 2.0.0\ninstructions: a\ntags: [a]\ncapabilities: [a]\nauthor: a"),
        ("", "mcp: { title: a, description: a }\nannotations: { title: a }"),
        ("name: description,", "name: description, description: a, title: a, examples: [a],"),
        ("title: string", "title: { type: string, description: a }"),
        ("{ type: string }", "{ type: string, description: a }"),
        ("{ type: number }", "{ type: number, description: a }"),
        ("name: first", "name: renamed"),
        ("expect: 0", "expect: 5"),
    ] {
        assert_eq!(left_out(&draft(SPEC), &edited(old, new)), BOTH, "{new}");
    }
    let several = "name: a\ndescription: a\ntools: [{ name: a, description: One, outputs: [{ name: n }] }]
handler: { node: x }\ntests: [{ name: first, live: true, expect: 1 }]";
    let described = several.replace("One", "Two, title: a").replace("name: n", "name: n, description: a");
    assert_eq!(left_out(&draft(several), &draft(&described)), [0]);
}

#[test]
fn what_a_call_can_notice_runs_them_all() {
    let before = draft(SPEC);
    for (old, new) in [
        ("name: description, type: string", "name: description, type: json"),
        ("title: string, ", ""),
        ("description: string", "description: json"),
        ("{ description: a }", "{ description: b }"),
        ("description: one", "description: two"),
        ("a.test", "b.test"),
        ("", "annotations: { readOnlyHint: true }"),
        ("", "outputs: [{ name: n }]"),
        ("", "mcp: { tool_name: other }"),
        ("", "limits: { timeout: 1s }"),
        ("", "docker: { packages: [git] }"),
    ] {
        assert!(left_out(&before, &edited(old, new)).is_empty(), "{new}");
    }
    assert!(left_out(&before, &draft_of(SPEC, "// Other code.", Build::default())).is_empty());

    let spec = format!("{SPEC}docker: {{ dependencies: [x] }}");
    let locked = |version: &str| {
        let lock = json!({ "packages": { "node_modules/x": { "version": version } } }).to_string();
        let lock = LockFile::new(draft(&spec).unlocked().unwrap(), lock.as_bytes());
        draft_of(&spec, "", Build { lock: Some(lock), ..Build::default() })
    };
    assert_eq!(left_out(&locked("1.0.0"), &locked("1.0.0")), BOTH);
    assert!(left_out(&locked("1.0.0"), &locked("1.0.1")).is_empty());
}

#[test]
fn a_changed_or_new_test_runs_alone_unless_the_tool_is_stateful() {
    let before = draft(SPEC);
    assert_eq!(left_out(&before, &edited("description: x", "description: y")), [2]);
    assert_eq!(left_out(&before, &edited("expect: 0", "live: true, expect: 0")), BOTH);
    assert_eq!(left_out(&before, &edited("", "  - { live: true, expect: 2 }")), BOTH);
    let stateful = format!("{SPEC}stateful: true");
    assert_eq!(left_out(&draft(&stateful), &draft(&stateful.replace("Sends", "Posts"))), BOTH);
    assert!(left_out(&draft(&stateful), &draft(&stateful.replace("expect: 2", "expect: 3"))).is_empty());
}

#[test]
fn a_test_that_has_not_passed_runs_when_somebody_asks_and_is_never_credited() {
    let (same, described, changed) = (draft(SPEC), edited("Sends", "Posts"), edited("a.test", "b.test"));
    let half = report(&["sealed", "first"], &["second"]);
    let plain = earlier(&same, &half);
    let rebased = Earlier { has_new_base: true, ..plain };
    let upgraded = Earlier { is_of_other_smith: true, ..rebased };
    let table: [(_, _, _, &[usize], &[usize]); 12] = [
        (Reason::Submitted, &same, None, &[], &[]),
        (Reason::Submitted, &same, Some(&plain), &[1], &[1]),
        (Reason::Submitted, &described, Some(&plain), &[1], &[1]),
        (Reason::Rollback, &described, Some(&plain), &[1], &[1]),
        (Reason::Rollback, &changed, Some(&plain), &[], &[]),
        (Reason::Edit, &described, Some(&plain), &BOTH, &[1]),
        (Reason::Edit, &changed, Some(&plain), &BOTH, &[]),
        (Reason::Rebuild, &same, Some(&rebased), &BOTH, &[1]),
        (Reason::Submitted, &same, Some(&rebased), &[], &[]),
        (Reason::Submitted, &described, Some(&rebased), &[], &[]),
        (Reason::Submitted, &same, Some(&upgraded), &[1], &[1]),
        (Reason::Submitted, &changed, Some(&upgraded), &[], &[]),
    ];
    for (row, (reason, draft, earlier, left_out, passed_earlier)) in table.into_iter().enumerate() {
        let decided = LiveTests::decide(reason, draft, earlier);
        assert_eq!((decided.left_out(), &decided.passed_earlier[..]), (left_out, passed_earlier), "row {row}");
    }

    let mut built = report(&["sealed"], &["first", "second"]);
    LiveTests::decide(Reason::Edit, &described, Some(&plain)).credit(&described, &mut built);
    assert_eq!(
        json!([built.tests, built.passed_earlier, built.skipped]),
        json!([["sealed", "first"], ["first"], ["second"]])
    );
}
