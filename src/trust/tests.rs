use serde_json::{Value, json};

use super::{Allowed, Ask, Grant, Scope, decide};
use crate::{
    revision::{Origin, Revision},
    sandbox::Access,
};

/// `label` is `NAME@ID`.
fn revision(label: &str, access: &Value) -> Revision {
    let (name, id) = label.split_once('@').unwrap();
    Revision { name: name.into(), id: id.into(), origin: Origin::Rendered, access: as_access(access) }
}

fn as_access(access: &Value) -> Access {
    serde_json::from_value(access.clone()).unwrap()
}

/// What is stored when the user says yes to `a@1`.
fn granted(scope: Scope, access: &Value) -> Vec<Grant> {
    Ask::about(&revision("a@1", access)).consent(scope).grants()
}

fn allows(grants: Vec<Grant>, label: &str, access: &Value) -> bool {
    decide(&revision(label, access), &Allowed { grants, pre_approvals: Vec::new() }).is_authorized()
}

fn mount(source: &str, write: bool) -> Value {
    json!({ "mounts": [{ "source": source, "target": "/w", "write": write }] })
}

fn calls(tool: &str, access: Value) -> Value {
    json!({ "tools": [{ "tool": tool, "access": access }] })
}

fn only_for_one_tool() -> [Value; 6] {
    [
        calls("b", mount("/p", false)),
        json!({ "sockets": [{ "source": ["/run/a"], "target": "/run/a/b", "purpose": null }] }),
        json!({ "gpus": "1" }),
        json!({ "outside": ["a hand-written Dockerfile"] }),
        json!({ "image": "example.com/a@sha256:0" }),
        json!({ "docker_network": "shared" }),
    ]
}

#[test]
fn without_a_grant_only_what_asks_for_nothing_runs() {
    assert!(allows(Vec::new(), "a@1", &json!({})));
    let ordinary = [json!({ "network": "open" }), json!({ "secrets": ["A"] }), mount("/p", false)];
    for asked in ordinary.iter().chain(&only_for_one_tool()) {
        assert!(!allows(Vec::new(), "a@1", asked), "{asked}");
        assert!(allows(granted(Scope::ThisRevision, asked), "a@1", asked), "{asked}");
    }
}

#[test]
fn each_scope_reaches_as_far_as_its_name_says() {
    let table = [
        (Scope::ThisRevision, [true, false, false, false]),
        (Scope::AnyRevision, [true, true, false, false]),
        (Scope::AnyTool, [true, true, true, true]),
    ];
    let reads = mount("/p", false);
    for (scope, expected) in table {
        let found = ["a@1", "a@2", "b@1", "b@2"].map(|label| allows(granted(scope, &reads), label, &reads));
        assert_eq!(found, expected, "{scope:?}");
    }
}

#[test]
fn a_grant_covers_what_asks_for_no_more() {
    let hosts = |hosts: &[&str]| json!({ "network": hosts });
    let bound = |route: &str, unencrypted: bool, query: &[&str]| {
        let binding = json!({ "hosts": [{ "route": route, "unencrypted": unencrypted }], "query": query });
        json!({ "secrets": ["A"], "bindings": { "A": binding } })
    };
    let open = |mut access: Value| {
        access["network"] = "open".into();
        access
    };
    let (sees, uses) = (json!({ "secrets": ["A"] }), bound("a.test", false, &[]));
    let table = [
        (sees.clone(), uses.clone(), true),
        (uses.clone(), sees.clone(), false),
        (bound("a.test", true, &["key"]), bound("a.test:443", false, &[]), true),
        (uses.clone(), bound("b.test", false, &[]), false),
        (uses.clone(), bound("b.test=a.test", false, &[]), false),
        (uses.clone(), bound("a.test", true, &[]), false),
        (uses, bound("a.test", false, &["title"]), false),
        (open(sees), open(bound("localhost:5432", false, &[])), false),
        (mount("/p", false), mount("/p/docs", false), true),
        (mount("/p", true), mount("/p", false), true),
        (mount("/p", false), mount("/p", true), false),
        (mount("/p", false), mount("/private", false), false),
        (mount("/p/docs", false), mount("/p", false), false),
        (hosts(&["a.test", "b.test"]), hosts(&["b.test:443"]), true),
        (hosts(&["a.test"]), hosts(&["a.test:22"]), false),
        (hosts(&["a.test"]), hosts(&["a.test=b.test"]), false),
        (hosts(&["a.test"]), json!({ "network": "open" }), false),
        (json!({ "network": "open" }), hosts(&["localhost:5432"]), false),
        (json!({ "secrets": ["A", "B"] }), json!({ "secrets": ["B"] }), true),
        (json!({ "secrets": ["A"] }), json!({ "secrets": ["A", "B"] }), false),
        (json!({ "gpus": "1" }), json!({ "gpus": "all" }), false),
        (calls("b/read", mount("/p", false)), calls("b", mount("/p", false)), false),
        (calls("b", mount("/p", false)), calls("c", mount("/p", false)), false),
        (calls("b", mount("/p", false)), calls("b", mount("/p", true)), false),
        (json!({ "image": "a@sha256:0" }), json!({ "image": "a@sha256:1" }), false),
        (json!({ "docker_network": "ours" }), json!({ "docker_network": "host" }), false),
    ];
    for (allowed, asked, expected) in table {
        for scope in [Scope::ThisRevision, Scope::AnyRevision, Scope::AnyTool] {
            assert_eq!(allows(granted(scope, &allowed), "a@1", &asked), expected, "{scope:?} {allowed} {asked}");
        }
    }
}

#[test]
fn neither_a_grant_to_any_tool_nor_a_pre_approval_reaches_outside_the_sandbox() {
    for asked in only_for_one_tool() {
        let forged = Grant { scope: Scope::AnyTool, name: "a".into(), revision: None, permissions: as_access(&asked) };
        let grants = [granted(Scope::AnyTool, &asked), vec![forged]].concat();
        let allowed = Allowed { grants, pre_approvals: vec![as_access(&asked)] };
        assert!(!decide(&revision("b@1", &asked), &allowed).is_authorized(), "{asked}");
        assert_eq!(Ask::about(&revision("a@1", &asked)).scopes(), [Scope::ThisRevision, Scope::AnyRevision]);
    }
}

#[test]
fn a_mount_asks_for_more_if_it_hides_less() {
    let mount = |source: &str, more: Value| {
        let mut mount = json!({ "source": source, "target": "/w", "write": false });
        mount.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        serde_json::from_value::<Access>(json!({ "mounts": [mount] })).unwrap()
    };
    let plain = mount("/p", json!({}));
    let hiding = mount("/p", json!({ "hide": ["data/a"] }));
    assert!(plain.covers(&hiding) && !hiding.covers(&plain));
    assert!(!hiding.covers(&mount("/p/data", json!({ "hide": ["data/a"] }))));
    for more in [json!({ "reveal": ["/p/.env"] }), json!({ "unwatched": true })] {
        let wider = mount("/p", more);
        assert!(wider.covers(&plain) && !plain.covers(&wider) && !wider.for_any_tool().covers(&wider));
    }
}

#[test]
fn grants_do_not_add_up() {
    let (secret, network) = (json!({ "secrets": ["A"] }), json!({ "network": "open" }));
    let grants = [granted(Scope::AnyTool, &secret), granted(Scope::AnyTool, &network)].concat();
    assert!(!allows(grants, "a@1", &json!({ "secrets": ["A"], "network": "open" })));
}

#[test]
fn a_consent_follows_its_revision_through_locking_unless_the_lock_asks_for_more() {
    let (shown, more) = (json!({ "outside": ["x"] }), json!({ "outside": ["x", "y"] }));
    for (locked, expected) in [(&shown, true), (&more, false)] {
        let consent = Ask::about(&revision("a@1", &shown)).consent(Scope::ThisRevision);
        assert_eq!(allows(consent.following(&revision("a@2", locked)).grants(), "a@2", locked), expected);
    }
}

#[test]
fn only_a_mount_of_the_whole_project_covers_reading_its_files() {
    let reads = |path: &str| json!({ "project_files": [{ "root": "/p", "path": path }] });
    let table = [
        (mount("/p", false), true),
        (mount("/", false), true),
        (mount("/p/docs", true), false),
        (reads("docs/*.md"), true),
        (reads("docs/a.md"), false),
        (json!({}), false),
    ];
    for (allowed, expected) in table {
        assert_eq!(allows(granted(Scope::AnyTool, &allowed), "b@1", &reads("docs/*.md")), expected, "{allowed}");
    }
}
