//! Handlers in TypeScript. `scripts/test --full` runs these again on a current Node, whose module hooks differ.

use crate::support::*;

const SPEC: &str = r#"
name: NAME
description: x
docker: { base_image: "node:24-slim" }
include: [{ project: lib/*.ts }]
tools:
  - name: annotated
    description: x
    handler:
      node: |
        interface Result { twice: number }
        export default (): Result => ({ twice: [21].map((n: number) => n * 2)[0]! });
  - name: only-generic
    description: x
    handler: { node: "export default () => new Set<string>(['a', 'a']).size" }
  - { name: in-file, description: x, handler: { node: { project: lib/main.ts } } }
  - { name: as-command, description: x, handler: { command: { argv: [node, lib/print.ts] } } }
tests:
  - { tool: annotated, expect: { twice: 42 } }
  - { tool: only-generic, expect: 1 }
  - { tool: in-file, expect: Blue 7 }
  - { tool: as-command, expect_contains: Blue 7 }
"#;

fn project_with(main: &str) -> Project {
    let project = Project::new();
    project.write("lib/main.ts", main);
    project.write("lib/color.ts", "export enum Color { Red, Blue }\nexport type Name = keyof typeof Color;");
    project.write("lib/box.ts", "export class Box<T> { constructor(public readonly item: T) {} }");
    project.write("lib/print.ts", "import main from './main.ts';\nconsole.log(main());");
    project
}

fn spec(name: &str) -> String {
    SPEC.replace("NAME", &format!("{name}-{}", crate::OTHER_NODE.unwrap_or("own")))
}

#[test]
fn typescript_runs_inline_from_files_and_as_a_command() {
    let imports = "import { Color, Name } from './color.js';\nimport { Box } from './box';";
    let project =
        project_with(&format!("{imports}\nexport default () => `${{Color[1] as Name}} ${{new Box(7).item}}`;"));
    let image = project.create(&spec("typed"), &[], 0)["image"].as_str().unwrap().to_owned();
    let mut peer = Peer::docker_on(crate::OTHER_NODE, &image, &["-e", "PATH=/node/bin:/usr/local/bin"]);
    let answers = ["annotated", "only-generic", "in-file", "as-command"].map(|tool| text(&peer.call(tool, json!({}))));
    assert_eq!(answers, [r#"{"twice":42}"#, r#"{"result":1}"#, "Blue 7", "Blue 7\n"]);
}

#[test]
fn comparisons_in_javascript_stay_comparisons() {
    let (project, name) = (Project::new(), format!("compares-{}", crate::OTHER_NODE.unwrap_or("own")));
    project.create(&node_spec(&name, "((x, y) => [x<y, y>(x+1)])(1, 2)", ""), &[], 0);
    assert_eq!(project.call(&[&name]), r#"{"result":[true,false]}"#);
}

#[test]
fn a_mistake_in_typescript_names_its_own_line() {
    let project = project_with("type A = 1;\nconst a: A = 1;\nexport default () => a +;");
    let error = project.create(&spec("mistyped").replace("[21]", "[21"), &[], 5)["error"].take();
    assert_has(&error["failures"][0]["actual"], "on line 2 of the handler");
    assert_has(&error["failures"][1]["actual"], "on line 3 of main.ts: export default () => a +;");
}
