//! Snapshots of plans, and seeded properties of parsing and rendering.

use std::sync::LazyLock;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{BuildPlan, Overrides, render};
use crate::{
    builtin,
    error::Result,
    files::Tree,
    spec::{Folder, Source},
};

fn plan(spec: &[u8]) -> Result<BuildPlan> {
    let source = Source::parse("spec", spec, &Folder::Memory(Tree::new()))?;
    render(&source, &Overrides::new(), &Default::default())
}

fn spec_with(words: &str) -> Value {
    json!({
        "name": "tool",
        "description": format!("a{words}b"),
        "inputs": [{ "name": "x", "description": words, "default": words }],
        "env": { "X": words.replace('\0', "") },
        "handler": { "node": "export default () => 1" },
        "tests": [{ "expect": 1 }],
    })
}

#[test]
fn every_built_in_tool_has_a_snapshot_of_its_plan() {
    let plans = builtin::names().map(|name| {
        let source = builtin::source(name).unwrap().unwrap();
        let plan = render(&source, &Overrides::new(), &Default::default()).unwrap();
        let own: Vec<_> = plan.files.keys().filter(|path| path.starts_with("tool/src/")).collect();
        let dockerfile = String::from_utf8_lossy(&plan.files["Dockerfile"]);
        let (_, after_supervisor) = dockerfile.split_once("bundle.mjs --snapshot\n\n").unwrap();
        format!(
            "## {name}\nbases: {:?}\nlocks: {:?}\nfiles: {own:?}\n{after_supervisor}",
            plan.bases,
            source.spec.dependencies()
        )
    });
    insta::assert_snapshot!(plans.collect::<Vec<_>>().join("\n"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let word =
        prop_oneof![".{0,8}", "(\\{\\{|\\}\\}|env\\.|x|/|\\.\\.|@|:|=|é|-|0){0,5}", "string|array|object|open|1s"];
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        word.prop_map(Value::from)
    ];
    let key = "name|type|items|properties|enum|default|argv|url|if|each|args|file|project|source|target|run|query|x";
    leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..3).prop_map(Value::from_iter)
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 500, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_gives_a_plan_or_an_error_with_a_hint(edits in prop::collection::vec((any::<prop::sample::Index>(), 0..6usize, "[-:&*\\[\\]{}|>'\"#!\n\t é0]{0,3}"), 1..4)) {
        let mut text = include_bytes!("../../catalog/json-fetcher.yaml").to_vec();
        for (place, removed, inserted) in edits {
            let start = place.index(text.len());
            text.splice(start..text.len().min(start + removed), inserted.into_bytes());
        }
        if let Err(error) = plan(&text) {
            prop_assert!(error.hint.is_some() && error.evidence["line"].as_u64().is_some_and(|line| line > 0), "{error:?}");
        }
    }

    #[test]
    fn any_value_under_any_key_gives_a_plan_or_an_error_with_a_hint(
        path in "name|version|inputs|outputs|tools|tasks|include|env|handler/(node|command|http|sql|server)|docker/(dependencies|dependencies_from|setup|packages|base_image)|permissions/(network|mounts|sockets|secrets|gpus)|limits/(timeout|memory|cpus)",
        value in any_json(),
    ) {
        let (mut spec, (key, inner)) = (spec_with(""), path.split_once('/').unwrap_or((&path, "")));
        spec[key] = if inner.is_empty() { value } else { json!({ inner: value }) };
        if let Err(error) = plan(spec.to_string().as_bytes()) {
            prop_assert!(error.hint.is_some() && error.evidence.contains_key("line"), "{error:?}");
        }
    }

    #[test]
    fn any_text_arrives_whole_and_only_in_the_manifest(words in "(\\PC|[\n\t\r\\\\\"'`$]|\\{\\{|%\\}){0,30}") {
        static PLAIN: LazyLock<BuildPlan> = LazyLock::new(|| plan(spec_with("").to_string().as_bytes()).unwrap());
        let spec = spec_with(&words);
        let as_json = plan(spec.to_string().as_bytes()).unwrap();
        prop_assert!(as_json.files == plan(crate::yaml::to_string(&spec).as_bytes()).unwrap().files);
        prop_assert!(as_json.files.iter().all(|(path, content)| path == "tool/manifest.json" || *content == PLAIN.files[path]));
        let manifest: Value = serde_json::from_slice(&as_json.files["tool/manifest.json"]).unwrap();
        prop_assert_eq!(&manifest["tools"][0]["listing"]["inputSchema"]["properties"]["x"]["default"], &words);
    }
}

#[test]
fn a_borrowed_node_gets_the_libraries_that_it_links_against() {
    let images = [
        ("node:24-slim", vec![]),
        ("node:24-alpine", vec!["libstdc++"]),
        ("node:25.1-slim", vec!["libatomic1"]),
        ("node:26-alpine", vec!["libstdc++", "libatomic"]),
        ("node:current-slim", vec!["libatomic1"]),
    ];
    for (image, expected) in images {
        assert_eq!(Vec::from_iter(super::libraries_for(image)), expected, "{image}");
    }
}

#[test]
fn the_supervisor_starts_from_a_snapshot_only_if_its_node_is_sure_to_read_it() {
    let cases = [
        (json!({}), true),
        (json!({ "base_image": "node:26-slim" }), true),
        (json!({ "base_image": "python:3.12-slim" }), true),
        (json!({ "base_image": "node:22-alpine" }), false),
        (json!({ "base_image": "node:jod" }), false),
        (json!({ "base_image": "example.com/with-nvm" }), false),
        (json!({ "setup": ["n 22"] }), false),
    ];
    for (docker, expected) in cases {
        let mut spec = spec_with("");
        spec["docker"] = docker.clone();
        let plan = plan(spec.to_string().as_bytes()).unwrap();
        let dockerfile = String::from_utf8_lossy(&plan.files["Dockerfile"]);
        let uses = ["bundle.mjs --snapshot\n", "--snapshot-blob="].map(|part| dockerfile.contains(part));
        assert_eq!(uses, [expected; 2], "{docker}");
    }
}
