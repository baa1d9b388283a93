//! The gateway's page, in a browser. The cases are in `tests/page/`, and leave their screenshots in `target/page/`.

use std::process::Command;

use crate::support::*;

fn passes_in_a_browser(file: &str) {
    if lacks(Need::Chromium) {
        return;
    }
    let project = Project::new().with_env("KEY", "a-secret-value");
    // A port of its own, so that no other test's gateway takes it during a restart.
    let port = free_port();
    let ports = format!("ports: {{ range_start: {port}, range_end: {} }}", port.saturating_add(20));
    project.write(".aiwg/smiths/mcp-definition.yaml", ports);
    let mut node = Command::new("node");
    node.args(["--test", &repo(&format!("tests/page/{file}.test.mjs"))]);
    project.with_own_settings(&mut node).env("SMITH", SMITH).env("SCREENSHOTS", repo("target/page"));
    let ran = run(node.env("CHROMIUM", chromium().unwrap()), "");
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_person_reviews_revisions_and_calls() {
    passes_in_a_browser("review");
}

#[test]
fn the_form_sends_what_was_typed_and_shows_what_came_back() {
    passes_in_a_browser("form");
}

#[test]
fn no_value_schema_or_removal_of_a_tool_breaks_it() {
    passes_in_a_browser("odd");
}

#[test]
fn it_takes_a_token_outlasts_an_outage_and_fits_a_phone() {
    passes_in_a_browser("access");
}
