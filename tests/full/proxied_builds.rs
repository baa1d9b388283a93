//! Builds behind a company's proxy, with its CA and its package indexes.

use std::process::Command;

use crate::support::*;

#[test]
fn builds_use_the_proxy_the_index_and_the_ca_and_keep_none_of_them() {
    let Company { project, proxy: _proxy, _sites } = Company::new();
    let project = project.with_env("SMITH_BUILD_NETWORK", "host").with_env("SMITH_NPM_REGISTRY", "https://corp.test/");
    let project = project.with_env("SMITH_PIP_INDEX_URL", "https://me:index-pass@corp.test/simple");
    // A new range each time, so that no earlier run's image can stand in for the download.
    let newer = 2 + std::process::id();
    let specs = [
        ("in-house-node", format!("in-house@<{newer}"), "node: export { default } from './answer.mjs'"),
        (
            "in-house-python",
            format!("in-house<{newer}"),
            "python: \"import in_house\\ndef handle(args): return in_house.WORDS\"",
        ),
    ];
    project.write("answer.mjs", "import words from 'in-house'; export default () => words;");
    for (name, dependency, handler) in specs {
        let spec = format!(
            "name: {name}\ndescription: x\ninclude: [answer.mjs]\ndocker: {{ dependencies: ['{dependency}'] }}\nhandler:\n  {handler}\ntests: [{{ expect: from our index }}]"
        );
        let untrusted = run(project.command(&["create", "-"]).env_remove("SMITH_CA_FILE"), &spec).expect(4);
        assert!(
            untrusted.stderr.to_lowercase().contains("certificate") && !untrusted.stderr.contains("-pass"),
            "{}",
            untrusted.stderr
        );
        project.create(&spec, &[], 0);
        run(
            Command::new("sh")
                .args(["-c", &format!("docker save aiwg-mcp/{name}:1.0.0 | grep -c -e pr0xy-pass -e index-pass")]),
            "",
        )
        .expect(1);
    }
    assert!(project.snapshot().iter().all(|(_, content)| !String::from_utf8_lossy(content).contains("corp.test")));
}
