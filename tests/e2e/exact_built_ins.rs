//! The smaller built-in tools, created and called.

use std::fs;

use crate::support::*;

#[test]
fn jq_keeps_digits_and_needs_no_grant() {
    let project = Project::new();
    project.json(&["create", "jq"], 0);
    let json = r#"{"id":1234567890123456789,"price":12345678901234567.89,"version":3.10}"#;
    let as_object = format!(r#"{{"json": {json}, "filter": "."}}"#);
    assert_eq!(project.call(&["jq", "--args", &as_object]).trim(), json);
    let as_text = json!({ "json": json, "filter": "select(.id != 1234567890123456788).id" }).to_string();
    assert_eq!(project.call(&["jq", "--args", &as_text]).trim(), "1234567890123456789");
    assert_eq!(project.call(&["jq", r#"json={"n": [1, 2]}"#, "filter=-(.n | add)"]).trim(), "-3");
    assert_has(project.call_error(&["jq", "json={}", "filter=--help"]), "compile error");
}

#[test]
fn pdf_text_reads_a_page_range() {
    let project = Project::new();
    project.json(&["create", "pdf-text", "--grant"], 0);
    project.write("docs/a b.pdf", fs::read(repo("catalog/pdf-text/report.pdf")).unwrap());
    assert_eq!(
        project.data(&["pdf-text", "path=docs/a b.pdf", "first_page=2", "last_page=2"]),
        json!({ "page_count": 3, "pages": [{ "page": 2, "text": "Second page" }], "notes": [] })
    );
    assert_has(project.call_error(&["pdf-text", "path=missing.pdf"]), "no file missing.pdf");
}

#[test]
fn html_to_markdown_needs_no_grant() {
    let project = Project::new();
    project.json(&["create", "html-to-markdown"], 0);
    let html = "html=<html><head><title>Tab</title></head><body><h2>Café</h2><p><a href='/x'>More</a></body></html>";
    assert_eq!(project.call(&["html-to-markdown", html]), "## Café\n\n[More](/x)");
}
