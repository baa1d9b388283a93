//! Ten thousand mixed calls from sixteen clients through one gateway.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use crate::support::*;

const CLIENTS: u64 = 16;
const CALLS_EACH: u64 = 625;

const SPEC: &str = r#"
name: soak
description: Answers, or fails as it is told
inputs: [{ name: mark, required: true }, { name: fate, default: answer }]
limits: { timeout: TIMEOUT, memory: 384MiB, concurrency: 4 }
handler:
  node: |
    export default async ({ mark, fate }, ctx) => {
      if (fate === "throw") throw new Error(mark);
      if (fate === "crash") process.exit(9);
      if (fate === "stall") await new Promise(() => ctx.progress(1));
      for (const hoard = []; fate === "hoard"; ) hoard.push(Buffer.alloc(1 << 25, 1));
      return mark;
    };
tests: [{ input: { mark: m }, expect: m }]
"#;

/// The JSON-RPC replies in an HTTP response, which is plain JSON or an event stream.
fn replies(response: &str) -> Vec<Value> {
    let messages =
        response.lines().filter_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data: ")).ok());
    messages.filter(|message| message.get("id").is_some()).collect()
}

/// Makes its share of calls in one session, and checks that each that it did not cancel gets exactly its own reply.
fn client(http: &Http, number: u64, calls: std::ops::Range<u64>) {
    let (_, greeting) = http.post(&[], &request(0, "initialize", hello("2025-11-25")).to_string());
    let session =
        [("mcp-session-id", greeting.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap())];
    let notify = |method: &str, params: Value| {
        http.post(&session, &json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string())
    };
    notify("notifications/initialized", json!({}));

    let mut seeded = Seeded(number * 1000 + calls.start);
    for id in calls {
        // Every client uses the same ids, so a reply that strayed would be seen by its mark.
        let mark = format!("client {number}, call {id}");
        let (tool, fate, expected) = match seeded.below(1000) {
            0..2 => ("soak-hungry", "hoard", "limits.memory"),
            2..4 => ("soak-hasty", "stall", "timed out"),
            4..9 => ("soak", "crash", "status 9"),
            9..14 => ("soak", "stall", ""),
            14..64 => ("soak", "throw", mark.as_str()),
            _ => ("soak", "answer", mark.as_str()),
        };
        let call = request(
            id,
            "tools/call",
            json!({ "name": tool, "arguments": { "mark": mark, "fate": fate }, "_meta": { "progressToken": id } }),
        )
        .to_string();
        if expected.is_empty() {
            let _stream = http.post_until(&session, &call, r#""progress":1"#);
            notify("notifications/cancelled", json!({ "requestId": id }));
            continue;
        }
        let [reply] = &replies(&http.post(&session, &call).1)[..] else {
            panic!("{mark} did not get exactly one reply")
        };
        let said = text(&reply["result"]);
        assert!(
            reply["id"] == id && if expected == mark { said == mark } else { said.contains(expected) },
            "{mark}, {fate}: {reply}"
        );
    }
}

impl Http {
    /// Like [`Http::post`], but returns the open connection as soon as `wanted` has come on it.
    fn post_until(&self, headers: &[(&str, &str)], body: &str, wanted: &str) -> TcpStream {
        let (bearer, mut stream) = (format!("Bearer {}", self.token), TcpStream::connect(&self.address).unwrap());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
            .write_all(
                compose(&self.address, "/mcp", &[headers, &[("authorization", &bearer)]].concat(), body).as_bytes(),
            )
            .unwrap();
        assert!(BufReader::new(&stream).lines().any(|line| line.unwrap().contains(wanted)));
        stream
    }
}

#[test]
fn every_call_gets_exactly_its_own_reply_and_memory_stays_flat() {
    let project = Project::new();
    // Memory is the container's, so the tool that exhausts it runs one call at a time.
    for (name, timeout, concurrency) in [("soak", "2m", "4"), ("soak-hasty", "2s", "4"), ("soak-hungry", "2m", "1")] {
        let spec = SPEC
            .replace("name: soak", &format!("name: {name}"))
            .replace("concurrency: 4", &format!("concurrency: {concurrency}"));
        project.create(&spec.replace("TIMEOUT", timeout), &[], 0);
    }
    let http = project.serve_http(&[]);
    let resident_after = |calls: std::ops::Range<u64>| {
        std::thread::scope(|scope| {
            for number in 0..CLIENTS {
                let (http, calls) = (&http, calls.clone());
                scope.spawn(move || client(http, number, calls));
            }
        });
        exec("ps", &["-o", "rss=", "-p", &http.child.id().to_string()]).parse::<u64>().unwrap()
    };
    let (warm, end) = (resident_after(1..126), resident_after(126..CALLS_EACH + 1));
    assert!(end < warm + 8 * 1024, "resident memory grew from {warm} to {end} KiB");

    drop(http);
    eventually("no container is left", || {
        ["soak", "soak-hasty", "soak-hungry"].iter().all(|name| containers_of(name).is_empty())
    });
}
