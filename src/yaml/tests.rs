//! The expected values are those of the YAML 1.2 specification, and those that format version 1 gave.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Document, rewrite};

fn parse(text: &str) -> Document {
    Document::parse("test", text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

fn value(text: &str) -> Value {
    parse(text).decode().unwrap()
}

#[test]
fn a_scalar_is_read_as_written_where_text_is_wanted() {
    let texts: BTreeMap<String, String> = parse("{ a: 1.10, b: 0x10, c: True, d: 1e3, 007: +1 }").decode().unwrap();
    assert_eq!(json!(texts), json!({ "a": "1.10", "b": "0x10", "c": "True", "d": "1e3", "007": "+1" }));
    assert_eq!(value("['1.10', 007, 0x10, .inf, ~, '']"), json!(["1.10", "007", "0x10", ".inf", null, ""]));
}

#[test]
fn a_number_keeps_its_digits_when_it_is_read_and_written() {
    let numbers = value(
        "[1.10, +1, -.50, 5., 1E3, 123456789012345678901234567890123456789012, 0.1234567890123456789012, '1.10']",
    );
    let digits =
        r#"[1.10,1,-0.50,5.0,1e+3,123456789012345678901234567890123456789012,0.1234567890123456789012,"1.10"]"#;
    assert_eq!(numbers.to_string(), digits);
    assert_eq!(value(&super::to_string(&numbers)).to_string(), digits);
}

#[test]
fn what_serde_yaml_would_refuse_or_misread_keeps_its_meaning() {
    let long_key = "k".repeat(2000);
    let cases = [
        ("a: [?x, :y]", json!({ "a": ["?x", ":y"] })),
        ("a: { b:, c: 1 }", json!({ "a": { "b": null, "c": 1 } })),
        ("a:\n-\tb\n", json!({ "a": ["b"] })),
        ("a: |\n \tcode\n", json!({ "a": "\tcode\n" })),
        ("a: |\n  code", json!({ "a": "code\n" })),
        ("a: |\n  x\u{2028}y\u{85}z\n", json!({ "a": "x\u{2028}y\u{85}z\n" })),
        ("a: 'bell\u{7}'", json!({ "a": "bell\u{7}" })),
        ("[&a 1, &a 2, &b 3, *a]", json!([1, 2, 3, 2])),
        ("a: &x.y [1]\nb: *x.y\n", json!({ "a": [1], "b": [1] })),
        ("[!!str 1, !!int '2', !own 3, !own { a: }]", json!(["1", "2", 3, { "a": null }])),
        ("---\n---\na: 1\n---\n", json!({ "a": 1 })),
        ("# only a comment", Value::Null),
        (r#"{"a": "\ud83d\ude00"}"#, json!({ "a": "😀" })),
        (&format!("{{ {long_key}: 1 }}"), json!({ &long_key: 1 })),
    ];
    for (text, expected) in cases {
        assert_eq!(value(text), expected, "{text:?}");
    }
}

#[test]
fn aliases_may_repeat_a_value_many_thousand_times() {
    let levels =
        (1..5).map(|level| format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 10].join(",")));
    assert_eq!(value(&format!("a0: &a0 x\n{}", levels.collect::<String>()))["a4"][9][9][9][9], "x");
}

#[test]
fn what_only_serde_yaml_accepts_is_read() {
    let text = "a:\n  b: 'one\ntwo'\n  c: [\n1]\n";
    assert!(rewrite::is_needed(text).is_err());
    assert_eq!(value(text), json!({ "a": { "b": "one two", "c": [1] } }));
    assert_eq!(parse(text).line_of("a.c"), 4);
    assert_eq!(Document::parse("test", format!("{text}a: 2").as_bytes()).unwrap_err().evidence["line"], 6);
}

#[test]
fn lines_are_the_same_whether_or_not_the_text_is_rewritten() {
    let text =
        "# é\nname: x\ncode: |\n  one\n  two\n\nlist:\n  - 1\n  - { a: b }\n  - c:\n      d: 1.5\n  - {}\n  - []\n";
    for text in [text.to_owned(), text.replace("name: x", "name: &anchor x")] {
        let lines = ["name", "code", "list", "list.0", "list.1", "list.2.c.d", "list.3", "list.4"]
            .map(|path| parse(&text).line_of(path));
        assert_eq!(lines, [2, 3, 7, 8, 9, 11, 12, 13]);
    }
}
