//! A result of the very limit passes through a tool with little memory, and a byte more is refused.

use crate::support::*;

const LIMIT: u64 = 256 << 20;

#[test]
fn a_result_is_saved_up_to_256_mib_and_kept_up_to_there() {
    let project = Project::new();
    let spec = r#"
name: largest
description: x
inputs: [{ name: bytes, type: integer, default: 1 }]
handler: { command: { argv: [sh, -c, 'yes 0123456789 | head -c "$1"', sh, "{{bytes}}"] } }
limits: { timeout: 10m, memory: 128MiB }
tests: [{ expect: 0 }]"#;
    project.create(spec, &[], 0);
    project.json(&["call", "largest", &format!("bytes={LIMIT}"), "--output", "saved"], 0);
    exec("sh", &["-c", &format!("yes 0123456789 | head -c {LIMIT} | cmp - {}/saved", project.root.display())]);

    let refused = project.json(&["call", "largest", &format!("bytes={}", LIMIT + 1), "--output", "other"], 1);
    assert_has(&refused["error"]["message"], "limit of 256 MiB");
    assert!(!project.root.join("other").exists());

    let answer = project.serve(&["--max-result", "1000"]).call("largest", json!({ "bytes": u32::MAX }));
    assert_eq!(answer["_meta"]["smith/kept"]["bytes"], LIMIT);
    assert_has(text(&answer), "only its first 256 MiB were kept");
    assert!(answer.to_string().len() <= 1000);
}
