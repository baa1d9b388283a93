//! How inputs reach a command's arguments and an HTTP request: always as data.

use crate::support::*;

#[test]
fn a_value_never_reaches_a_shell_or_becomes_an_option() {
    let project = Project::new();
    let spec = r#"
name: arguments
description: Prints its arguments
inputs: [{ name: early }, { name: joined }, { name: late }, { name: flag, type: boolean }, { name: list, type: array, items: string }]
handler:
  command:
    argv: [printf, "[%s]", "{{early}}", "--x={{joined}}", { if: flag, args: [-f, 1.10] }, { each: list, args: [-g, "{{item}}"] }, '\{{late}}', --, "{{late}}"]
tests: [{ expect: "[{{late}}][--]" }]
"#;
    project.create(spec, &[], 0);
    let printed = project.call(&[
        "arguments",
        "early=$(id); `id` {{late}}",
        "joined=-j",
        "flag=true",
        "list=a b",
        "list=*",
        "late=->",
    ]);
    assert_eq!(printed, "[$(id); `id` {{late}}][--x=-j][-f][1.10][-g][a b][-g][*][{{late}}][--][->]");
    for option in ["early=--help", "list=-x"] {
        assert_has(project.call_error(&["arguments", option]), "could be read as an option");
    }
}

#[test]
fn a_value_is_encoded_for_its_place_and_credentials_stay_with_their_site() {
    let (project, api, other) = (Project::new().with_env("KEY", "the-api-key"), Local::api(), Local::api());
    let spec = format!(
        r#"
name: encoded
description: x
inputs: [{{ name: id, required: true }}, {{ name: to }}, {{ name: note }}]
env: {{ API: "http://localhost:{0}" }}
permissions: {{ network: ["{{{{env.API}}}}", "localhost:{1}"], secrets: [KEY] }}
handler:
  http: {{ url: "{{{{env.API}}}}/{{{{id}}}}", query: {{ to: "{{{{to}}}}" }}, headers: {{ x-key: "{{{{env.KEY}}}}", x-note: "{{{{note}}}}" }} }}
tests: [{{ env: {{ API: "{{{{mock}}}}" }}, mock: {{ GET /a: {{ status: 204 }} }}, input: {{ id: a }}, expect: {{ status: 204 }} }}]"#,
        api.port, other.port
    );
    project.create(&spec, &["--grant"], 0);
    let sent = |args: &[&str]| project.data(&[&["encoded"], args].concat());
    assert_eq!(sent(&["id=../a?b#c", "to=x&y=z"])["url"], "/..%2Fa%3Fb%23c?to=x%26y%3Dz");
    assert_has(project.call_error(&["encoded", "id=.."]), "cannot be");
    assert_has(project.call_error(&["encoded", "id=a", "note=x\r\nevil: 1"]), "line breaks");

    assert_eq!(sent(&["id=redirect", "to=/here"])["headers"]["x-key"], "the-api-key");
    assert_eq!(
        sent(&["id=redirect", &format!("to=http://localhost:{}/", other.port)])["headers"]["x-key"],
        Value::Null
    );
}
