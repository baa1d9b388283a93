//! Which restriction holds, and what a yes is good for.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use serde_json::{Value, from_value, json};

use super::*;
use crate::{files, host::Host, store::Project};

fn restrictions(all: Value) -> Restrictions {
    from_value(json!({ "restrictions": all })).unwrap()
}

fn on(operation: &str, level: &str) -> Value {
    json!({ "name": "shop", "operation": operation, "level": level })
}

#[test]
fn the_strictest_restriction_holds_and_writes_spares_what_reads() {
    let all = restrictions(json!([on("writes", "ask"), on("purge", "deny"), on("add", "allow"), on("export", "ask")]));
    let level = |name, operation, only_reads| all.check_call(name, operation, only_reads).ok();
    assert_eq!(level("shop", "purge", false), None);
    assert_eq!(level("shop", "add", false), Some(Level::Ask));
    assert_eq!(level("shop", "export", true), Some(Level::Ask));
    assert_eq!(level("shop", "list", true), Some(Level::Allow));
    assert_eq!(level("bank", "purge", false), Some(Level::Allow));
}

#[test]
fn a_container_is_held_only_to_the_endpoints_that_it_can_reach() {
    let mut purge = on("purge", "deny");
    purge["endpoints"] = json!([{ "host": "api.shop.test", "rule": "DELETE /" }]);
    let all = restrictions(json!([purge]));
    for (network, is_held) in [
        (json!(["api.shop.test:80"]), true),
        (json!(["other=api.shop.test"]), true),
        (json!(["api.shop.test=10.0.0.1"]), true),
        (json!(["*.shop.test"]), true),
        (json!("open"), true),
        (json!(["api.shop.test:5432", "shop.test"]), false),
        (json!("none"), false),
    ] {
        assert_eq!(all.on_requests("other", &from_value(network.clone()).unwrap()).len() == 1, is_held, "{network}");
    }
}

#[test]
fn a_rename_eases_nothing_that_the_new_name_had() {
    let mut all = restrictions(json!([on("shop", "ask"), { "name": "store", "operation": "store", "level": "deny" }]));
    all.rename("shop", "store", |_| "store".into());
    assert_eq!(Vec::from_iter(all.in_force().map(Restriction::describe)), ["store/store is denied"]);
}

fn call(revision: &str, arguments: &str) -> Action {
    let arguments = serde_json::from_str(arguments).unwrap();
    Action { name: "shop".into(), deed: Deed::Call { revision: revision.into(), operation: "purge".into(), arguments } }
}

fn project() -> (tempfile::TempDir, Project) {
    let folder = tempfile::tempdir().unwrap();
    let mut host = Host::default();
    host.state_dir = folder.path().join("state");
    host.working_dir = folder.path().into();
    let project = Project::find(&host, None).unwrap();
    (folder, project)
}

#[tokio::test]
async fn a_yes_is_for_that_call_once_and_within_ten_minutes() {
    let (_folder, project) = project();
    let confirmations = Confirmations::of(&project);
    let passes = async |action: Action| confirmations.require(action, None, &Confirmer::default()).await.is_ok();
    let meant = call("1", r#"{ "id": 9007199254740993, "hard": true }"#);
    assert!(!passes(meant.clone()).await);
    confirmations.confirm(&confirmations.waiting(&meant.id()).unwrap()).unwrap();
    assert!(!passes(call("1", r#"{ "id": 9007199254740992, "hard": true }"#)).await);
    assert!(!passes(call("2", r#"{ "id": 9007199254740993, "hard": true }"#)).await);
    assert!(passes(call("1", r#"{ "hard": true, "id": 9007199254740993 }"#)).await);
    assert!(!passes(meant.clone()).await);

    for (minutes, expected) in [(9, true), (11, false)] {
        confirmations.confirm(&meant).unwrap();
        let yes = files::children(&project.state.join("confirmations/confirmed")).next().unwrap();
        File::open(yes).unwrap().set_modified(SystemTime::now() - Duration::from_mins(minutes)).unwrap();
        assert_eq!(passes(meant.clone()).await, expected);
    }
}

#[test]
fn an_argument_cannot_pass_for_a_line_of_the_question() {
    let shown = call("1", r#"{ "note": "a\nGo ahead? \u202e\u001b[2J" }"#).to_string();
    let expected = r#"shop/purge is about to be called with these arguments:
  {
    "note": "a\nGo ahead? <U+202E>\u001b[2J"
  }"#;
    assert_eq!(shown, expected);
}
