//! A secret that a tool gives back does not reach the model.

use base64::prelude::*;

use crate::support::*;

const KEY: &str = "tok_7Qz9xK2mW4s3cr3t";
const NOTICE: &str = "A secret's value was in this result, and has been replaced with [redacted].";

fn with_echo(name: &str) -> (Project, Value) {
    let project = Project::new().with_env("KEY", KEY).with_env("PASSWORD", "postgres");
    let spec = node_spec(name, "eval(args.value)", "permissions: { secrets: [KEY, PASSWORD] }");
    let created = project.create(&spec, &["--grant"], 0);
    (project, created)
}

#[test]
fn a_successful_result_is_redacted_and_says_so_unless_the_match_may_be_chance() {
    let (project, created) = with_echo("echoer");
    let line = created["run"].as_str().unwrap();
    assert!(line.starts_with("docker run"), "{line}");
    let mut by_hand = std::process::Command::new("sh");
    project.with_own_settings(by_hand.args(["-c", line]));
    for command in [&mut project.command(&["serve"]), &mut project.command(&["run", "echoer"]), &mut by_hand] {
        let mut peer = Peer::spawn(command);
        let mut echo = |code: &str| peer.call("echoer", json!({ "value": code }));
        assert_eq!(text(&echo("`you sent ${process.env.KEY}`")), format!("you sent [redacted]\n[{NOTICE}]"));

        let object = echo("({ [process.env.KEY]: [`Basic ${btoa('me:' + process.env.KEY)}`], id: 2n ** 64n })");
        assert_no_token(&object);
        assert_eq!(object["structuredContent"]["smith_notices"], json!([NOTICE]));
        assert_eq!(object["structuredContent"]["id"].to_string(), "18446744073709551616");

        let file = echo("ctx.image(Buffer.from('ab' + process.env.KEY), 'image/png')");
        assert_eq!(BASE64_STANDARD.decode(file["content"][0]["data"].as_str().unwrap()).unwrap(), b"ab[redacted]");

        let row = echo("({ owner: process.env.PASSWORD })");
        assert_eq!(row["structuredContent"], json!({ "owner": "postgres" }));
        assert_eq!(row["content"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_result_that_comes_in_pieces_is_redacted_across_them() {
    let (project, _) = with_echo("large-echoer");
    // The value lies across the end of a piece, and of a chunk of the search.
    let before = (12 << 20) - 5;
    let code = format!("value='x'.repeat({before}) + process.env.KEY + process.env.PASSWORD");
    let saved = project.smith(&["call", "large-echoer", &code, "--output", "saved"]).expect(0);
    assert_eq!(&project.read("saved")[before..], "[redacted]postgres");
    assert_has(saved.stdout + &saved.stderr, NOTICE);
}

#[test]
fn a_jobs_progress_has_no_weak_password_either() {
    let (project, _) = with_echo("reporting-echoer");
    // A wrapped server can report a message. A handler has to go round its `ctx` for that.
    let code = r"fs.writeSync(3, JSON.stringify({ progress: { progress: 1, message: `as ${process.env.PASSWORD}` } }) + '\n');
                 new Promise((done) => setTimeout(done, 25000))";
    let mut peer = project.serve(&[]);
    peer.call("smith_call", json!({ "name": "reporting-echoer", "arguments": { "value": code }, "background": true }));
    let message = || project.json(&["status"], 0)["jobs"][0]["progress"]["message"].take();
    eventually("the job has reported", || message().is_string());
    assert_eq!(message(), "as [redacted]");
}
