//! Each stated limit is a clear refusal.

use crate::support::*;

#[test]
fn an_oversized_or_explosive_file_is_refused_by_name() {
    let project = Project::new();
    let bomb: String = (1..20)
        .map(|level| format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", ")))
        .collect();
    project.write("big.bin", vec![0; 9 << 20]);
    let specs = [
        (format!("# {}", "x".repeat(33 << 20)), "limit of 32 MiB"),
        (format!("examples: {}", "[".repeat(100_000)), "recursion limit"),
        (format!("examples:\n{}x", "- ".repeat(100_000)), "nested more than 64"),
        (format!("a0: &a0 boom\n{bomb}"), "aliases expand to more than 16 MiB"),
        ("examples: &self [*self]".into(), "alias refers to the value that holds it"),
        (node_spec("asking", "1", &format!("permissions: {{ tools: [{}] }}", "a,".repeat(1001))), "1000 entries"),
        (node_spec("heavy", "1", "include: [big.bin]"), "limit of 8 MiB"),
    ];
    for (spec, complaint) in specs {
        project.write("spec.yaml", spec);
        assert_has(&project.json(&["check", "spec.yaml"], 2)["error"]["message"], complaint);
    }
    assert_has(&project.json(&["check", "/dev/zero"], 2)["error"]["message"], "limit of 32 MiB");
    assert_has(&project.json(&["import", "openapi", "/dev/zero"], 2)["error"]["message"], "limit of 128 MiB");

    let paths: Value = (0..25_001).map(|index| (format!("/{index}"), json!({ "get": {} }))).collect();
    project.write("api.json", json!({ "openapi": "3.0.0", "paths": paths }).to_string());
    assert_has(&project.json(&["import", "openapi", "api.json"], 2)["error"]["hint"], "--tag");
}

#[test]
fn a_file_of_too_many_values_is_refused_before_it_takes_the_memory() {
    if lacks(Need::Linux) {
        return;
    }
    let project = Project::new();
    let ones = |mebibytes: usize| format!("[[{}1]]", "1,".repeat(mebibytes << 19));
    project.write("ones.yaml", format!("examples: {}", ones(4)));
    project.write("ones.json", format!(r#"{{ "openapi": "3.0.0", "x": {} }}"#, ones(16)));
    project.write("package.json", format!(r#"{{ "x": {} }}"#, ones(7)));
    project.write("spec.yaml", node_spec("locked", "1", "docker: { dependencies_from: package.json }"));
    project.write("dots.toml", (0..100_000).map(|n| format!("a{n}.b.c.d.e.f.g.h = 1\n")).collect::<String>());
    project.write(".mcp.json", project.read("package.json"));
    let commands = [
        "check ones.yaml",
        "check spec.yaml",
        "import openapi ones.json",
        "import config ones.json",
        "import config dots.toml",
        "connect claude-code",
    ];
    for command in commands {
        let limited = project.shell(&format!("ulimit -d 195000 && smith {command}"));
        assert_has(limited.expect(2).stderr, "over the limit of");
    }
}

#[test]
fn the_gateway_refuses_an_oversized_message_and_goes_on() {
    let project = Project::new();
    let mut peer = project.serve(&[]);
    let id = peer.begin("smith_find", json!({ "query": "x".repeat(17 << 20) }));
    assert_has(&peer.wait_for(|reply| reply["id"] == id)["error"]["message"], "limit of 16 MiB");
    peer.write("not json");
    assert_eq!(peer.wait_for(|reply| reply.get("error").is_some())["error"]["code"], -32700);
    assert_has(text(&peer.call("smith_find", json!({ "query": "pdf" }))), "pdf-text");
}
