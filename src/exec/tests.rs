use std::path::Path;

use serde_json::{Value, json};

use super::{
    command::{CodePlace, CodePlace::*},
    *,
};
use crate::spec::Ecosystem;

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(Into::into).collect()
}

fn code(language: Language, text: &str, arguments: Value) -> Code {
    let arguments = match arguments {
        Value::Object(named) => Arguments::Named(named),
        listed => Arguments::Listed(serde_json::from_value(listed).unwrap()),
    };
    Code::new(language, text.into(), arguments).unwrap()
}

#[test]
fn code_counts_as_shown_only_where_its_place_is_certain() {
    for (line, place) in [
        ("python3 -c X a", Before(3)),
        ("/usr/bin/python3.13 -u -Bc X", Before(4)),
        ("sh -ec X name a", Before(4)),
        ("node --input-type=module -e X -- -a", Before(4)),
        ("python3 -u x.py -c", File(2)),
        ("sh - x.sh", File(2)),
        ("./python3 -c X", File(0)),
        ("python3 - a", Stdin(2)),
        ("python3", Stdin(1)),
        ("sh -s a", Stdin(2)),
        ("node -", Stdin(2)),
        ("python3 -i -c X", Unknown),
        ("python3 -m pkg", Unknown),
        ("python3 -c", Unknown),
        ("sh -c -s X", Unknown),
        ("node -e X -r ./more.js", Unknown),
        ("env python3 -", Unknown),
    ] {
        assert_eq!(CodePlace::of(&words(line)), place, "{line}");
    }
}

#[test]
fn a_definition_in_a_string_or_one_that_the_script_calls_makes_no_handler() {
    use Language::{Node, Python};
    for (language, text, is_handler) in [
        (Node, "export default () => 1", true),
        (Node, "const re = /'/; // it's\nconst f = () => 1; export { f as default };", true),
        (Node, "import a from 'a'; export default a", true),
        (Node, "fs.writeFileSync('a.js', `\nexport default ${1};\n`)", false),
        (Node, "/*\nexport default 1 */ s.replace(/export default/, '')", false),
        (Python, "import os\n\nasync def handle(args, ctx):\n    return 'handle(1)'", true),
        (Python, "print('''\ndef handle(args):\n''')", false),
        (Python, "def handle(line):\n    print(line)\nfor line in 'ab':\n    handle(line)", false),
        (Python, "class A:\n    def handle(self): pass", false),
    ] {
        assert_eq!(code(language, text, json!({})).is_handler(), is_handler, "{text}");
    }
}

#[test]
fn the_arguments_of_code_become_inputs_and_the_code_stays() {
    let script =
        Outline::of_code(&code(Language::Python, r#"f"{{{x}}}""#, json!(["--max-rows", "5", "-v", "a", "--to=b"])));
    let argv =
        json!(["python3", "-c", r#"f"\{{{x}}}""#, "--max-rows", "{{max_rows}}", "-v", "{{argument}}", "--to={{to}}"]);
    assert_eq!(script.handler["command"]["argv"], argv);
    assert_eq!(json!(script.input), json!({ "max_rows": "5", "argument": "a", "to": "b" }));
    script.bare_source(None).unwrap();

    let shell = Outline::of_code(&code(Language::Shell, "echo $n", json!({ "n": 2, "all": [1.5], "none": null })));
    let argv = json!(["env", "n={{n}}", "all={{all}}", "none={{none}}", "sh", "-c", "echo $n"]);
    assert_eq!(shell.handler["command"]["argv"], argv);
    assert_eq!(shell.inputs[0], json!({ "name": "n", "type": "integer", "required": true }));
    shell.bare_source(None).unwrap();
}

#[test]
fn of_another_program_only_paths_and_urls_become_inputs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = root.join("src").display().to_string();
    let line = format!("awk -f {{print}} {folder}/lib.rs exec https://a.test/ /etc");
    let outline = Outline::of_command(&Command { words: words(&line), folder, script: None }, "data", root);
    let argv =
        json!(["env", "-C", "/workspace/src", "awk", "-f", "{print}", "{{file}}", "{{folder}}", "{{url}}", "/etc"]);
    assert_eq!(outline.handler["command"], json!({ "argv": argv, "stdin": "{{stdin}}" }));
    assert_eq!(outline.input["file"], "lib.rs");
}

#[test]
fn flags_give_the_project_first_and_each_folder_once() {
    let mounts = |write: &[&str]| {
        let flags = Flags { write: write.iter().map(Into::into).collect(), ..Flags::default() };
        let permissions = RunPermissions::of_flags(&flags, Path::new("/srv/p/sub"), Path::new("/srv/p")).unwrap();
        let mounts = permissions.of_tool(Path::new("/srv/p")).mounts.into_iter();
        mounts.map(|mount| format!("{} {} {}", mount.source, mount.target, mount.write)).collect::<Vec<_>>()
    };
    assert_eq!(mounts(&[]), [". /workspace false"]);
    assert_eq!(mounts(&["out/a", "out", "out"]), [". /workspace false", "sub/out /workspace/sub/out true"]);
    assert_eq!(mounts(&["/opt/x", "out", "/srv/p"]), [". /workspace true", "/opt/x /opt/x true"]);
}

#[test]
fn a_package_comes_from_its_prefix_or_else_from_the_usual_index() {
    let packages = Packages::parse(&words("pandas>=2 npm:@a/b@1 apt:jq pypi:rich"), Ecosystem::Pypi).unwrap();
    assert_eq!(packages.describe(), ["pypi:pandas>=2", "pypi:rich", "npm:@a/b@1", "apt:jq"]);
    for wrong in ["apt:jq;id", "npm:", "--index-url=x", "a b", "brew:jq"] {
        assert!(Packages::parse(&[wrong.into()], Ecosystem::Pypi).is_err(), "{wrong}");
    }
}

#[test]
fn a_version_is_refused_if_the_project_has_another_that_node_would_load() {
    let there = |name: &str| (name == "@a/b").then(|| "3.10.1".to_owned());
    let is_refused =
        |written: &str| Packages::parse(&[written.into()], Ecosystem::Npm).unwrap().refuse_shadowed(there).is_err();
    assert_eq!(["@a/b", "@a/b@3", "@a/b@^3.10", "@a/b@3.10.1", "c@1"].map(is_refused), [false; 5]);
    assert_eq!(["@a/b@2", "@a/b@3.1", "@a/b@3.10.2", "@a/b@latest"].map(is_refused), [true; 4]);
}
