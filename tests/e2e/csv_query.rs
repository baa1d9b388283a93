//! `csv-query` gives the true answer, or an error that names the option.

use std::{fmt::Write, fs};

use crate::support::*;

#[test]
fn each_file_is_read_rightly_or_refused() {
    let project = Project::new();
    project.json(&["create", "csv-query", "--grant"], 0);
    let mut gateway = project.serve(&[]);
    let mut failures = String::new();
    for name in ["numbers", "dates", "layouts", "queries"] {
        let cases = fs::read_to_string(repo(&format!("tests/fixtures/csv/{name}.yaml"))).unwrap();
        for case in serde_yaml::from_str::<Vec<Value>>(&cases).unwrap() {
            project.write("t.csv", content(&case));
            let mut arguments = case["with"].clone();
            arguments["paths"] = json!(["t.csv"]);
            arguments["sql"] = case["sql"].clone();
            let result = gateway.call("csv-query", arguments);
            let says = |words: &Value| text(&result).contains(words.as_str().unwrap_or_default());
            let holds = match case["error"].as_array() {
                Some(words) => result["isError"] == true && words.iter().all(says),
                None => has_rows(&result, &case["rows"]) && says(&case["note"]),
            };
            if !holds {
                writeln!(failures, "{case}\n  gave {}", text(&result)).unwrap();
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
    joins_files_as_spreadsheets_save_them(&project);
}

fn joins_files_as_spreadsheets_save_them(project: &Project) {
    project.write("data/all-towns.csv", b"zip;town\r\n01067;K\xf6ln\r\n;\r\n");
    project.write("orders.csv", "\u{feff}zip,total\n01067,9\n\n01067,10\n");
    let sql = "sql=SELECT zip, town, max(total) FROM orders JOIN all_towns USING (zip)";
    let result = project.data(&["csv-query", "paths=orders.csv", "paths=data/all-towns.csv", sql]);
    assert_eq!(result["rows"], json!([["01067", "Köln", 10]]));
}

fn content(case: &Value) -> Vec<u8> {
    let csv = case["csv"].as_str().unwrap();
    if case["latin1"] == true { csv.chars().map(|letter| letter as u8).collect() } else { csv.into() }
}

/// JSON does not tell 2 from 2.0.
fn has_rows(result: &Value, rows: &Value) -> bool {
    let spell = |rows: &Value| rows.to_string().replace(".0,", ",").replace(".0]", "]");
    spell(&result["structuredContent"]["rows"]) == spell(rows)
}
