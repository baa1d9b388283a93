//! The official clients each find no tool, create one, fail, repair it and call it, on one connection.

use std::process::Command;

use crate::support::*;

fn converse(program: &str, script: &str, language: &str) {
    for (transport, era) in [("stdio", "legacy"), ("stdio", "auto"), ("http", "legacy"), ("http", "auto")] {
        let (project, name) = (Project::new(), format!("haiku-{language}-{transport}-{era}"));
        let spec = |expected| {
            node_spec(&name, "{ syllables: 17 }", "")
                .replace("pong }]", &format!("pong }}, {{ expect: {{ syllables: {expected} }} }}]"))
        };
        let calls = json!([
            ["smith_find", { "query": "count the syllables of a haiku" }],
            ["smith_find", {}],
            ["smith_create", { "spec": spec(16) }],
            ["smith_find", { "name": name }],
            ["smith_create", { "spec": spec(17) }],
            ["smith_call", { "name": name }],
            [name, {}],
        ]);
        let http = (transport == "http").then(|| project.serve_http(&[]));
        let target = http.as_ref().map_or([SMITH, "serve"], |http| [&http.url, &http.token]);
        let mut client = Command::new(program);
        client.args([&repo(script), era, &calls.to_string()]).args(target);
        let report = run(project.with_own_settings(&mut client), "").expect(0).json();

        let [search, reference, failed, found, created, by_call, direct] = &report["results"].as_array().unwrap()[..]
        else {
            panic!("{report}")
        };
        assert_has(text(search), "None clearly matches");
        assert_has(text(reference), "## Handlers");
        assert_has(text(failed), r#""expected":{"syllables":16},"actual":{"syllables":17}"#);
        assert_eq!(
            (&failed["isError"], &found["structuredContent"]["failed_draft"]["spec_text"]),
            (&json!(true), &json!(spec(16)))
        );
        assert_eq!(created["structuredContent"]["status"], "created");
        assert_eq!([by_call, direct].map(|result| &result["structuredContent"]["syllables"]), [17, 17]);
        assert_eq!(report["tools"][5], name);
        assert_has(&report["progress"], "Testing");
        assert_eq!(report["version"], if era == "auto" { "2026-07-28" } else { "2025-11-25" });
    }
}

#[test]
fn the_python_client() {
    converse(&installed("venv/bin/python"), "tests/clients/converse.py", "py");
}

#[test]
fn the_typescript_client() {
    converse("node", "tests/clients/converse.mjs", "ts");
}
