//! A client that stops reading stops neither its calls nor smith's exit.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
};

use crate::support::*;

/// Writes `value` lines of 1 KB to stderr, and answers with 200 KB, which is more than a pipe holds.
/// With `mark`, it leaves a file instead.
const LOUD: &str = "args.value === 'mark' ? fs.writeFileSync('/out/mark', '') ?? 'marked' \
    : (Array.from({ length: +args.value }, () => ctx.log('e'.repeat(1000))), 'x'.repeat(200_000))";

fn loud(name: &str) -> Project {
    let project = Project::new();
    let mount = "permissions: { mounts: [{ source: out, target: /out, write: true }] }";
    project.create(&node_spec(name, LOUD, mount), &["--grant"], 0);
    project
}

/// With pipes that nobody reads.
fn spawn(project: &Project, args: &[&str]) -> Stray {
    Stray(project.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

fn send(child: &mut Child, id: u64, name: &str, value: &str) {
    let call = request(id, "tools/call", json!({ "name": name, "arguments": { "value": value } }));
    writeln!(child.stdin.as_mut().unwrap(), "{call}").unwrap();
}

/// Waits until a reply has begun, and leaves all but its start unread.
fn until_it_answers(child: &mut Child) {
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
}

fn terminate(child: &mut Child) -> Option<i32> {
    signal(child.id(), "TERM");
    eventually("it exits", || child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

#[test]
fn with_a_reply_unread_a_server_goes_on_and_exits_on_sigterm() {
    let project = loud("unread-reply");
    for (args, code) in [(&["serve"][..], Some(0)), (&["run", "unread-reply"], None)] {
        let Stray(child) = &mut spawn(&project, args);
        send(child, 1, "unread-reply", "0");
        until_it_answers(child);
        send(child, 2, "unread-reply", "mark");
        eventually("the next call is made", || std::fs::remove_file(project.root.join("out/mark")).is_ok());
        assert_eq!(terminate(child), code);
        eventually("its container is gone", || containers_of("unread-reply").is_empty());
    }
}

#[test]
fn replies_that_are_read_late_are_whole_and_a_closed_pipe_ends_the_gateway() {
    let project = loud("read-late");
    let Stray(child) = &mut spawn(&project, &["serve"]);
    (1..=5).for_each(|id| send(child, id, "read-late", "0"));
    child.stdin = None;
    eventually("all are answered", || project.json(&["status"], 0)["requests"].as_array().unwrap().len() == 5);
    let replies = BufReader::new(child.stdout.take().unwrap()).lines();
    let lengths = replies.map(|line| text(&serde_json::from_str::<Value>(&line.unwrap()).unwrap()["result"]).len());
    assert_eq!((lengths.collect::<Vec<_>>(), child.wait().unwrap().code()), (vec![200_000; 5], Some(0)));

    let Stray(child) = &mut spawn(&project, &["serve"]);
    child.stdout = None;
    send(child, 1, "read-late", "0");
    eventually("it exits with its input still open", || child.try_wait().unwrap().is_some());
}

#[test]
fn with_stderr_unread_a_server_goes_on_and_exits() {
    let project = loud("unread-stderr");
    // `run` passes the tool's lines on, and the gateway writes one of its own for each call.
    for (args, calls, value) in [(&["run", "unread-stderr"][..], 1, "300"), (&["serve", "--verbose"], 20, "ping")] {
        // The pipe is filled first, which would otherwise take the gateway thousands of calls.
        let (_unread, stderr) = std::io::pipe().unwrap();
        let mut filler = stderr.try_clone().unwrap();
        std::thread::spawn(move || filler.write_all(&[b'\n'; 1 << 20]));
        let mut command = project.command(args);
        let Stray(child) =
            &mut Stray(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn().unwrap());
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let replies = std::thread::spawn(|| stdout.lines().count());
        (1..=calls).for_each(|id| send(child, id, "unread-stderr", value));
        child.stdin = None;
        eventually("it exits", || child.try_wait().unwrap().is_some());
        assert_eq!((replies.join().unwrap() as u64, child.wait().unwrap().code()), (calls, Some(0)));
    }
}

#[test]
fn a_warm_call_that_reads_nothing_holds_up_no_other() {
    let project = loud("unread-socket");
    // It stops reading its socket once its own stderr is full.
    let Stray(stuck) = &mut spawn(&project, &["call", "--warm", "unread-socket", "value=1000"]);
    eventually("its call has ended", || project.json(&["status"], 0)["requests"].as_array().unwrap().len() == 1);
    assert_eq!(project.call(&["--warm", "unread-socket", "value=ping"]), "pong");
    assert!(stuck.try_wait().unwrap().is_none());
    signal(project.background_gateways()[0], "TERM");
    eventually("the gateway exits", || project.background_gateways().is_empty());
}
