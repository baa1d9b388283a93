use std::{
    fs::File,
    os::unix::fs::PermissionsExt,
    time::{Duration, SystemTime},
};

use proptest::{prelude::*, test_runner::RngSeed};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use super::{Excerpt, is_over, outline, read, shorten};
use crate::{error::Kind, store::Results};

fn store() -> (tempfile::TempDir, Results) {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("results");
    (home, Results { folder })
}

/// The first block's text of each page, from the start to the end.
fn pages(results: &Results, mut arguments: Value, max_bytes: usize) -> String {
    let mut all = String::new();
    loop {
        let offset = arguments["offset"].as_u64().unwrap_or(0);
        let excerpt = Excerpt { offset, grep: arguments["grep"].as_str().map(Into::into) };
        let id = arguments["id"].as_str().unwrap();
        let page = json!(read(results, id, excerpt, max_bytes, &Default::default()).unwrap());
        assert!(page.to_string().len() <= max_bytes);
        all += page["content"][0]["text"].as_str().unwrap();
        arguments["offset"] = page["_meta"]["smith/kept"]["next"].clone();
        if arguments["offset"].is_null() {
            return all;
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), cases: 60, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_answered_within_the_size_and_read_back_whole(unit in "[a\n\"\u{1}é€😀]{1,12}", max_bytes in 1000..4000usize, is_typed: bool) {
        let ((_home, results), text) = (store(), format!("first{}last", unit.repeat(9000 / unit.len())));
        let result = CallToolResult::success(vec![ContentBlock::text(&text), ContentBlock::text("[a notice]")]);
        let answer = json!(shorten(&results, result, None, max_bytes, is_typed).unwrap());
        assert!(json!({ "jsonrpc": "2.0", "id": u64::MAX, "result": answer }).to_string().len() <= max_bytes);
        let shown = answer["content"][0]["text"].as_str().unwrap();
        assert!(shown.starts_with("first") && shown.ends_with("last") && !shown.contains('\u{fffd}'));
        assert_eq!(&answer["content"][1]["text"], "[a notice]");
        assert_eq!(answer["structuredContent"]["smith_kept"]["text"] == format!("{shown}\n[a notice]"), is_typed);
        assert_eq!(pages(&results, json!({ "id": answer["_meta"]["smith/kept"]["id"] }), max_bytes), text);
    }
}

#[test]
fn structured_content_counts_once_and_is_kept_once() {
    let ((_home, results), value) = (store(), json!({ "rows": "x".repeat(3000) }));
    let mut result = CallToolResult::structured(value.clone());
    assert_eq!([3011, 3010].map(|max_bytes| is_over(&result, max_bytes)), [false, true]);
    let kept = |result| {
        let answer = json!(shorten(&results, result, None, 1000, false).unwrap());
        pages(&results, json!({ "id": answer["_meta"]["smith/kept"]["id"] }), 1000)
    };
    assert_eq!(kept(result.clone()), value.to_string());
    result.content = vec![ContentBlock::text("done")];
    assert_eq!(kept(result), format!("done\n{value}"));
}

#[test]
fn grep_gives_every_match_with_its_offset_even_in_one_long_line() {
    let (_home, results) = store();
    let lines: String = (0..1000).map(|number| format!("line {number:03}\r\n")).collect();
    let id = results.keep(None, lines.as_bytes()).unwrap().id;
    let expected: String = (0..100).map(|tens| format!("{}: line {tens:02}7\n", tens * 100 + 70)).collect();
    assert_eq!(pages(&results, json!({ "id": id, "grep": "7$" }), 1000), expected);

    let line: String = (0..20).map(|number| format!("{}hit{number}.", "x".repeat(5000))).collect();
    let found = pages(&results, json!({ "id": results.keep(None, line.as_bytes()).unwrap().id, "grep": "hit" }), 1000);
    assert_eq!(found.lines().count(), 20);
    for (number, entry) in found.lines().enumerate() {
        let (offset, excerpt) = entry.split_once(": ").unwrap();
        assert!(line[offset.parse().unwrap()..].starts_with(excerpt) && excerpt.contains(&format!("hit{number}.")));
    }
}

#[test]
fn kept_results_are_private_capped_and_expired() {
    let (_home, results) = store();
    let keep = |hours_ago: u64, bytes: u64| {
        let id = results.keep(None, &b"text"[..]).unwrap().id;
        let file = File::options().write(true).open(results.folder.join(&id)).unwrap();
        file.set_len(bytes).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(hours_ago * 3600)).unwrap();
        id
    };
    let ids = [keep(25, 100), keep(3, 600 << 20), keep(2, 600 << 20), keep(1, 100)];
    assert_eq!(ids.each_ref().map(|id| results.folder.join(id).exists()), [false, false, true, true]);
    let mode = |path: &str| results.folder.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(""), mode(&ids[3])], [0o700, 0o600]);
    for id in [&keep(25, 100), "../../../../etc/passwd", &format!("./{}", ids[3])] {
        assert_eq!(results.open(id).err().unwrap().kind, Kind::NotFound);
    }
}

#[test]
fn the_pages_of_an_outline_fit_and_name_each_operation_once() {
    let (_home, results) = store();
    let names: Vec<_> = (0..300).map(|number| format!("{}{number}", "\"x".repeat(number % 30))).collect();
    let tools: Value = names.iter().map(|name| json!({ "name": name, "description": "Does it" })).collect();
    let whole =
        json!({ "name": "n".repeat(64), "status": "available", "tools": tools, "spec_text": "s".repeat(50_000) });
    for max_bytes in [1000, 3000, 40_000] {
        let (mut offset, mut listed) = (Some(0), Vec::new());
        while let Some(from) = offset {
            let page = outline(&results, whole.clone(), from as usize, max_bytes).unwrap();
            let answer = CallToolResult::structured(page.clone());
            assert!(!is_over(&answer, max_bytes) && (max_bytes < 3000 || json!(answer).to_string().len() < max_bytes));
            assert_eq!((&page["tool_count"], &page["spec_text"]), (&json!(300), &Value::Null));
            listed.extend(page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()));
            offset = page["next_offset"].as_u64();
        }
        assert_eq!(listed, names);
    }
    assert_eq!(outline(&results, whole.clone(), usize::MAX, 1000).unwrap()["tools"], json!([]));
    let roomy = outline(&results, whole.clone(), 0, 90_000).unwrap();
    assert_eq!([&roomy["status"], &roomy["tools"]], [&whole["status"], &whole["tools"]]);
}
