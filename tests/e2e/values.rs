//! A value arrives as it was sent, through every kind of handler.

use std::process::Command;

use crate::support::*;

const VALUES: usize = 200;

fn digits(random: &mut Seeded, most: u64) -> String {
    (0..=random.below(most)).map(|_| random.below(10).to_string()).collect()
}

fn any_number(random: &mut Seeded) -> String {
    let sign = ["", "-"][random.below(2) as usize];
    let whole = format!("{}{}", 1 + random.below(9), digits(random, 45));
    match random.below(5) {
        0 => format!("{sign}{}", (1_u128 << [53, 63, 64, 127][random.below(4) as usize]) + random.below(3) as u128 - 1),
        1 => format!("{sign}{whole}"),
        2 => format!("{sign}{}.{}", random.below(2000), digits(random, 25)),
        3 => format!("{sign}{whole}.{}00", digits(random, 3)),
        _ => format!("{sign}{}.{}e{}", 1 + random.below(9), digits(random, 20), random.below(900) as i64 - 450),
    }
}

fn any_text(random: &mut Seeded) -> String {
    let parts = [
        "__proto__",
        "toJSON",
        "{{value}}",
        ": 1.50",
        "12345678901234567890",
        "\"",
        "\\",
        "\n",
        "\0",
        "\u{feff}",
        "\u{2028}\u{2029}",
        "é😀",
    ];
    (0..random.below(3)).map(|_| parts[random.below(parts.len() as u64) as usize]).collect()
}

fn any_json(random: &mut Seeded, depth: u64) -> Value {
    match random.below(5 + depth.min(2)) {
        0 => json!([null, true, false])[random.below(3) as usize].clone(),
        1 => any_text(random).into(),
        2..=4 => serde_json::from_str(&any_number(random)).unwrap(),
        5 => (0..random.below(4)).map(|_| any_json(random, depth - 1)).collect(),
        _ => (0..random.below(4)).map(|_| (any_text(random), any_json(random, depth - 1))).collect(),
    }
}

/// Seeded arguments, and what the tool `mirror` of a spec in `fixtures/values` returns for each through the gateway.
fn mirrored(project: &Project, spec: &str) -> (Vec<Value>, Vec<Value>) {
    let name = project.json(&["create", spec, "--grant"], 0)["name"].take();
    let (mut gateway, mut random) = (project.serve(&[]), Seeded(44));
    let mut arguments = || json!({ "value": [any_json(&mut random, 4), any_json(&mut random, 4)] });
    let sent: Vec<_> = (0..VALUES).map(|_| arguments()).collect();
    let returned = sent.iter().map(|arguments| {
        let mut result = gateway.call("smith_call", json!({ "name": name, "tool": "mirror", "arguments": arguments }));
        assert_ne!(result["isError"], true, "{arguments} gave {result}");
        result["structuredContent"].take()
    });
    (sent.clone(), returned.collect())
}

fn fixture(name: &str) -> String {
    repo(&format!("tests/fixtures/values/{name}"))
}

/// Numbers are equal here only if their digits are.
fn assert_mirrors(project: &Project, spec: &str) {
    let (sent, returned) = mirrored(project, spec);
    sent.iter().zip(&returned).for_each(|(sent, returned)| assert_eq!(returned, sent));
}

#[test]
fn any_json_passes_through_python() {
    assert_mirrors(&Project::new(), &fixture("python.yaml"));
}

#[test]
fn any_json_passes_through_an_existing_server() {
    assert_mirrors(&Project::new(), &fixture("server.yaml"));
}

#[test]
fn any_json_passes_through_an_api() {
    let (project, api) = (Project::new(), Local::api());
    project.write("http.yaml", project.read(fixture("http.yaml")).replace("PORT", &api.port.to_string()));
    assert_mirrors(&project, "http.yaml");
}

#[test]
fn any_json_passes_through_a_command_and_a_test_tells_near_numbers_apart() {
    let project = Project::new();
    assert_mirrors(&project, &fixture("command.yaml"));
    let printed = project.call(&["exact-command", "print", "id=1234567890123456789", "stamp=1700000000.000100"]);
    assert_eq!(printed, "id=1234567890123456789 stamp=1700000000.000100\n");

    let near =
        "  - { tool: mirror, input: { value: [1234567890123456789] }, expect: { value: [1234567890123456788] } }";
    let failure = project.create(&(project.read(fixture("command.yaml")) + near), &[], 5);
    assert_eq!(failure["error"]["actual"], json!({ "value": [1234567890123456789_u64] }));
}

/// JavaScript has no `1.50`, so Python's decimals judge whether the values are the same.
#[test]
fn any_json_passes_through_node() {
    let compare = "import decimal, json, sys
all_sent, all_returned = json.load(sys.stdin, parse_float=decimal.Decimal)
assert len(all_sent) == len(all_returned)
for sent, returned in zip(all_sent, all_returned):
    assert sent == returned, (sent, returned)";
    let both = json!(mirrored(&Project::new(), &fixture("node.yaml")));
    run(Command::new("python3").args(["-c", compare]), both.to_string()).expect(0);
}
