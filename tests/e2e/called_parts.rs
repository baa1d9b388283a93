//! Images, audio and files that come from `ctx.call`.

use base64::prelude::*;

use crate::support::*;

/// A tool that runs `value` as code. `extra` is more YAML.
fn evaluator(name: &str, extra: &str) -> String {
    node_spec(name, "eval(`(async () => ${args.value})()`)", extra)
}

/// The code with which an [`evaluator`] has `callee` run `code`.
fn call_of(callee: &str, code: &str) -> String {
    format!("ctx.call('{callee}', {})", json!({ "value": code }))
}

const IMAGE: &str = "ctx.image(Buffer.from([0, 255, 10]), 'image/gif')";
const FILE: &str = "ctx.resource('file:///a.pdf', Buffer.from([254, 0]), 'application/pdf')";

#[test]
fn parts_reach_the_client_as_the_callee_gave_them_through_node_python_and_a_run() {
    let project = Project::new();
    project.create(&evaluator("painter", ""), &[], 0);
    project.create(&evaluator("framer", "permissions: { tools: [painter] }\nlimits: { output: 5MiB }"), &[], 0);
    let python = r#"
name: py-framer
description: x
inputs: [{ name: value }, { name: as_hex, type: boolean }]
handler:
  python: |
    def handle(args, ctx):
        got = ctx.call("painter", {"value": args["value"]})
        return ["all:", [got, got], got.bytes.hex()] if args.get("as_hex") else got
permissions: { tools: [painter] }
tests:
  - input: { value: x }
    calls: { painter: { content: { mime: audio/wav, base64: AP8K } } }
    expect_content: { type: audio, mime: audio/wav }
  - input: { value: x }
    calls: { painter: { json: { n: 1 }, content: [{ text: Sales }, { mime: application/pdf, base64: AP8K }] } }
    expect: { n: 1 }
    expect_contains: Sales
    expect_content: { type: resource, mime: application/pdf }
"#;
    project.create(python, &[], 0);
    let mut gateway = project.serve(&[]);
    let image = json!({ "type": "image", "data": "AP8K", "mimeType": "image/gif" });
    let several = format!("['before', {IMAGE}, 'between', ctx.audio(Buffer.from([1])), {FILE}]");
    for (code, count) in [(IMAGE, 1), (FILE, 1), (&several, 5)] {
        let direct = gateway.call("painter", json!({ "value": code }))["content"].take();
        assert_eq!(direct.as_array().unwrap().len(), count, "{direct}");
        assert_eq!(gateway.call("framer", json!({ "value": call_of("painter", code) }))["content"], direct);
        assert_eq!(gateway.call("py-framer", json!({ "value": code }))["content"], direct);
    }

    let words = |text: &str| json!({ "type": "text", "text": text });
    let twice = json!([words("all:"), image, image, words("00ff0a")]);
    let code = format!(
        "{{ const got = await {}; return ['all:', [got, got], got.bytes.toString('hex')] }}",
        call_of("painter", IMAGE)
    );
    assert_eq!(gateway.call("framer", json!({ "value": code }))["content"], twice);
    assert_eq!(gateway.call("py-framer", json!({ "value": IMAGE, "as_hex": true }))["content"], twice);

    let of_size =
        |bytes: usize| json!({ "value": call_of("painter", &format!("ctx.image(Buffer.alloc({bytes}, 254))")) });
    let largest = gateway.call("framer", of_size(4 << 20));
    assert!(
        largest["content"][0]["data"] == BASE64_STANDARD.encode(vec![254; 4 << 20]),
        "{:.300}",
        largest.to_string()
    );
    assert_has(text(&gateway.call("framer", of_size((4 << 20) + 1))), "its result is over the 4 MiB");

    for (name, code) in [("kept-picture", IMAGE), ("kept-file", FILE)] {
        let direct = gateway.call("painter", json!({ "value": code }))["content"][0].take();
        let code = format!("export default async (args, ctx) => {}", call_of("painter", code));
        let ran = gateway.call("smith_exec", json!({ "language": "node", "code": code }));
        assert_eq!(ran["content"][0], direct);
        let kept = gateway.call("smith_create", json!({ "run": "last", "name": name, "description": "x" }));
        assert_eq!(kept["structuredContent"]["tests"]["passed"], 1, "{kept}");
        assert_eq!(project.spec(name)["tests"][0]["expect_content"]["type"], direct["type"]);
    }
    let recorded = project.spec("kept-picture")["tests"][0]["calls"]["painter"][0]["content"].take();
    assert_eq!(recorded, json!([{ "type": "image", "mime": "image/gif", "base64": "AP8K" }]));
}

#[test]
fn a_structured_result_beside_an_image_is_kept() {
    let spec = r#"
name: both-kinds
description: x
inputs: [{ name: twice, type: boolean }]
handler:
  node: |
    export default async ({ twice }, ctx) => {
      const got = await ctx.call("chart");
      return twice ? [`last: ${got.at(-1).total}`, got, await ctx.call("chart")] : got;
    };
permissions: { tools: [chart] }
tests:
  - calls: &chart { chart: { json: { total: 9007199254740993 }, content: { mime: image/png, base64: AP8K } } }
    expect: { total: 9007199254740993 }
    expect_content: { type: image, mime: image/png }
  - input: { twice: true }
    calls: *chart
    expect: "last: 9007199254740993\n{\"total\":9007199254740993}\n{\"total\":9007199254740993}"
"#;
    assert_eq!(Project::new().create(spec, &[], 0)["tests"]["passed"], 2);
}
