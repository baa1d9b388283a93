//! `file-converter` keeps a value, or refuses it by name.

use std::fs;

use crate::support::*;

#[test]
fn it_converts_exactly_or_says_why_not() {
    let project = Project::new();
    project.json(&["create", "file-converter", "--grant"], 0);
    keeps_each_value_or_names_it(&project);
    decodes_and_finds_the_header(&project);
    goes_round_every_format(&project);
}

fn keeps_each_value_or_names_it(project: &Project) {
    let mut gateway = project.serve(&[]);
    let mut convert = |text: &Value, from: &Value, to: &Value| {
        gateway.call("file-converter", json!({ "text": text, "from": from, "to": to }))
    };
    let cases = fs::read_to_string(repo("tests/fixtures/conversions.yaml")).unwrap();
    let mut failures = Vec::new();
    for case in serde_yaml::from_str::<Vec<Value>>(&cases).unwrap() {
        let result = convert(&case["text"], &case["from"], &case["to"]);
        let holds = match case["error"].as_str() {
            Some(words) => result["isError"] == true && text(&result).contains(words),
            None => result["structuredContent"]["text"] == case["result"],
        };
        if !holds {
            failures.push(format!("{case}\n  gave {}", text(&result)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    // Another reader of YAML must find the same text in each of these.
    let pieces =
        ["NO", "0", "8", ".", "e", "-", "+", "_", ":", " ", "\n", "\r", "\u{85}", "\u{a0}", "'", "#", "~", "<<", "é"];
    let mut random = Seeded(1);
    let mut word = || (0..4).take(random.below(5) as usize).map(|_| pieces[random.below(19) as usize]).collect();
    let words: Vec<String> = (0..3000).map(|_| word()).collect();
    let result = convert(&json!(json!(words).to_string()), &json!("json"), &json!("yaml"));
    let yaml = result["structuredContent"]["text"].as_str().unwrap();
    assert_eq!(serde_yaml::from_str::<Value>(yaml).unwrap(), json!(words));
}

fn decodes_and_finds_the_header(project: &Project) {
    let csv = "Prices;\n;\nname;price\nMüller café;£1.250,50\n";
    let latin: Vec<u8> = csv.chars().map(|letter| letter as u8).collect();
    let utf16_without_mark = csv.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let convert = ["file-converter", "path=t.csv", "to=csv"];
    for content in [csv.into(), utf16_without_mark, latin] {
        project.write("t.csv", content);
        let result = project.data(&convert);
        assert_eq!(result["text"], "name,price\nMüller café,\"£1.250,50\"\n");
    }
    project.write("t.csv", b"town\n\xcc\xe8\xf0\n");
    assert_has(project.call_error(&convert), "set `encoding`");
    assert_eq!(project.data(&[&convert[..], &["encoding=cp1251"]].concat())["text"], "town\nМир\n");
    assert_has(project.call_error(&[&convert[..], &["encoding=utf-8"]].concat()), "Set `encoding`");
}

fn goes_round_every_format(project: &Project) {
    project.write(
        "0.csv",
        "\u{feff}zip\ttown\r\n\r\n01089\tKöln\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let mut path = "0.csv".to_owned();
    for format in ["yaml", "toml", "json", "csv"] {
        let converted = project.data(&["file-converter", &format!("path={path}"), &format!("to={format}")]);
        path = format!("1.{format}");
        project.write(&path, converted["text"].as_str().unwrap());
    }
    assert_eq!(project.read(path), "zip,town\n01089,Köln\n");
    assert_has(project.call_error(&["file-converter", "text={", "from=json", "to=yaml"]), "not valid JSON");
}
