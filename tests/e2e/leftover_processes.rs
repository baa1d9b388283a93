//! A command's output arrives, whatever it leaves running and however it ends.

use crate::support::*;

const SCRIPTS: &str = r#"
description: Runs one of its scripts
inputs: [{ name: script, default: none }]
tests: [{ expect: 1 }]
handler:
  command:
    argv:
      - sh
      - -c
      - |
        case "$1" in
          none) echo 1 ;;
          idle) echo started; sleep 600 & ;;
          redirected) echo started; sleep 600 >/dev/null & ;;
          logging) echo started; while :; do echo tick >&2; sleep 0.05; done & ;;
          long) sleep 600 & seq 900000 ;;
          filtered) mkfifo /tmp/pipe; sort -n </tmp/pipe & exec >/tmp/pipe; seq 20000 -1 1 ;;
          failing) echo oops; sleep 600 & exit 3 ;;
          start) mkfifo /tmp/go /tmp/done; (read -r _ </tmp/go; seq 30000 && echo alive >/tmp/done) & echo up ;;
          resume) echo >/tmp/go; cat /tmp/done ;;
          stall) echo out; echo err >&2; sleep 600 ;;
          resist) trap '' TERM; echo out; echo err >&2; sleep 600 ;;
          flood) seq 200000; sleep 600 ;;
        esac
      - sh
      - "{{script}}"
"#;

fn scripts(name: &str, extra: &str) -> Project {
    let project = Project::new();
    project.create(&format!("name: {name}{SCRIPTS}{extra}"), &[], 0);
    project
}

#[test]
fn a_command_that_leaves_a_process_answers_with_all_that_it_printed() {
    let project = scripts("leaving", "");
    let printed =
        |script: &str| project.smith(&["call", "--warm", "leaving", &format!("script={script}")]).expect(0).stdout;
    for script in ["idle", "redirected", "logging"] {
        assert_eq!(printed(script), "started\n", "{script}");
    }
    assert!(printed("long") == seq(900_000));
    // A filter prints only once the command has gone.
    assert!(printed("filtered") == seq(20_000));
    assert_has(project.call_error(&["leaving", "script=failing"]), "status 3:\noops");
}

#[test]
fn a_process_that_a_stateful_tool_keeps_can_go_on_printing() {
    let project = scripts("keeping", "stateful: true");
    let mut gateway = project.serve(&[]);
    assert_eq!(text(&gateway.call("keeping", json!({ "script": "start" }))), "up\n");
    assert_eq!(text(&gateway.call("keeping", json!({ "script": "resume" }))), "alive\n");
}

#[test]
fn a_timeout_has_what_the_command_printed() {
    let project = scripts("stalling", "limits: { timeout: 4s }");
    for script in ["script=stall", "script=resist"] {
        assert_eq!(
            project.call_error(&["stalling", script]),
            "The call timed out after 4s (limits.timeout), and had printed:\nerr\nout"
        );
    }
    let long = project.smith(&["call", "stalling", "script=flood"]).expect(1).stdout;
    assert!(long == seq(200_000) + "The call timed out after 4s (limits.timeout)\n");
}
