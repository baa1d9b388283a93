//! Expands a spec's short forms before anything reads it, so that they give the same revision as the long ones.

use serde_json::{Value, json};

use crate::{
    text,
    yaml::{Fault, Node, Shape},
};

/// Where `permissions.project` mounts the project, as do the specs that smith writes.
pub const WORKSPACE: &str = "/workspace";

pub fn expand(spec: &mut Node) -> Result<(), Fault> {
    expand_fields(spec, "")?;
    if let Some(Shape::List(tools)) = spec.child_mut("tools").map(|tools| &mut tools.shape) {
        for (index, tool) in tools.iter_mut().enumerate() {
            expand_fields(tool, &format!("tools.{index}."))?;
        }
    }
    spec.child_mut("permissions").map_or(Ok(()), expand_project)
}

/// Tells whether `permissions.project` asks to write.
pub fn project_is_writable(access: Option<&str>) -> Result<bool, Fault> {
    match access {
        Some("read") => Ok(false),
        Some("write") => Ok(true),
        _ => Err(Fault::at("permissions.project", "expected `read` or `write`", "write one of those")),
    }
}

/// Gives the JSON Schema of a spec with the short forms too.
pub fn allowed_in(mut schema: Value) -> Value {
    let by_name = json!({
        "description": "By name, a type or a field. It is required unless its type ends with `?`, or it has a default.",
        "type": "object",
        "additionalProperties": { "type": ["string", "object"] },
    });
    for place in
        ["/properties/inputs", "/properties/outputs", "/$defs/Tool/properties/inputs", "/$defs/Tool/properties/outputs"]
    {
        schema.pointer_mut(place).into_iter().for_each(|list| *list = json!({ "anyOf": [list.take(), by_name] }));
    }
    let description = format!("Mounts the project at {WORKSPACE}, as the first mount.");
    schema["$defs"]["Permissions"]["properties"]["project"] =
        json!({ "description": description, "enum": ["read", "write"] });
    schema
}

/// Turns each map from names to fields into a list.
fn expand_fields(tool: &mut Node, at: &str) -> Result<(), Fault> {
    for key in ["inputs", "outputs"] {
        let Some(fields) = tool.child_mut(key) else { continue };
        let is_json_schema = fields.child("type").is_some_and(|(_, kind)| kind.text() == Some("object"))
            && fields.child("properties").is_some_and(|(_, properties)| properties.text().is_none());
        if is_json_schema {
            let hint = r#"give only the fields, as in `{ path: string, limit: "integer?" }`"#;
            return Err(Fault::at(format!("{at}{key}"), "this is a whole JSON Schema", hint));
        }
        let Shape::Map(entries) = &mut fields.shape else { continue };
        let named = entries.drain(..).map(|(name, (line, field))| {
            let fault = |problem: &str| {
                let hint = r#"write such as `string`, `"integer?"` or `{ type: array, items: string, default: [] }`"#;
                Fault::at(format!("{at}{key}.{name}"), problem, hint).with_line(line)
            };
            named_field(&name, line, field).map_err(fault)
        });
        fields.shape = Shape::List(named.collect::<Result<_, _>>()?);
    }
    Ok(())
}

/// It is required unless its type ends with `?`, it has a default, or it says otherwise.
fn named_field(name: &str, line: usize, field: Node) -> Result<Node, &'static str> {
    let mut field = match field.shape {
        Shape::Map(_) => Node { line, ..field },
        Shape::Scalar { .. } if !field.is_null() => Node::map(line, [("type", field)]),
        _ => return Err("expected a type or a field"),
    };
    if name.ends_with('?') {
        return Err("the `?` belongs after the type");
    }
    if field.child("name").is_some() {
        return Err("its key is its name, so it takes no `name`");
    }
    let kind = field.child("type").and_then(|(_, kind)| kind.text()).unwrap_or_default().to_owned();
    let plain_kind = kind.trim_end_matches('?');
    if !plain_kind.chars().all(char::is_alphabetic) {
        return Err("a type is one word, and `items` or a `default` need a whole field");
    }
    let may_be_absent = plain_kind != kind || field.child("default").is_some();
    match field.child("required").map(|(_, required)| matches!(required.shape, Shape::List(_))) {
        Some(true) if !may_be_absent => {
            return Err("it cannot be required beside a list in `required`, so give each of those `required: true`");
        }
        Some(false) if plain_kind != kind => return Err("it has both `?` and `required`"),
        None if !may_be_absent => field.insert("required", Node::yes(line)),
        _ => {}
    }
    if plain_kind != kind {
        field.insert("type", Node::string(line, plain_kind));
    }
    field.insert("name", Node::string(line, name));
    Ok(field)
}

/// The project becomes the first mount, which is where a handler runs.
fn expand_project(permissions: &mut Node) -> Result<(), Fault> {
    let Some((line, access)) = permissions.child("project") else { return refuse_near_project(permissions) };
    let is_writable = project_is_writable(access.text())?;
    let mut mount = Node::map(line, [("source", Node::string(line, ".")), ("target", Node::string(line, WORKSPACE))]);
    if is_writable {
        mount.insert("write", Node::yes(line));
    }
    permissions.remove("project");
    match permissions.child_mut("mounts").filter(|mounts| !mounts.is_null()) {
        Some(Node { shape: Shape::List(mounts), .. }) => mounts.insert(0, mount),
        // Decoding tells what is wrong with it.
        Some(_) => {}
        None => permissions.insert("mounts", Node { line, shape: Shape::List(vec![mount]) }),
    }
    Ok(())
}

/// Decoding would choose only among the keys of the long form.
fn refuse_near_project(permissions: &Node) -> Result<(), Fault> {
    let Shape::Map(entries) = &permissions.shape else { return Ok(()) };
    let Some(key) = entries.keys().find(|key| text::nearest(key, ["project"]).is_some()) else { return Ok(()) };
    Err(Fault::at(format!("permissions.{key}"), format!("unknown key `{key}`"), "did you mean `project`?"))
}

#[cfg(test)]
mod tests {
    use crate::{
        error::Result,
        spec::{Folder, Source},
    };

    fn parse(keys: &str) -> Result<Source> {
        let text = format!("name: a\ndescription: b\n{keys}\ntests: [{{ expect_exit_code: 0 }}]");
        Source::parse("spec", text.as_bytes(), &Folder::Memory(Default::default()))
    }

    #[test]
    fn a_short_form_has_the_fingerprint_of_its_long_form() {
        let project = "{ source: ., target: /workspace }";
        let pairs = [
            (
                r#"inputs: { path: string, limit: "integer?", 7: text }"#,
                "inputs: [{ name: path, type: string, required: true }, { name: limit, type: integer }, { name: 7, type: text, required: true }]".into(),
            ),
            (
                "inputs:\n  a: { description: c }\n  b: { type: integer, default: 1 }\n  c: { type: number?, minimum: 0 }",
                "inputs: [{ name: a, description: c, required: true }, { name: b, type: integer, default: 1 }, { name: c, type: number, minimum: 0 }]".into(),
            ),
            (
                "tools: [{ name: c, description: d, inputs: {}, outputs: { type: string, name: string } }]",
                "tools: [{ name: c, description: d, inputs: [], outputs: [{ name: type, type: string, required: true }, { name: name, type: string, required: true }] }]".into(),
            ),
            ("permissions: { project: read }", format!("permissions: {{ mounts: [{project}] }}")),
            (
                "permissions: { project: write }",
                "permissions: { mounts: [{ source: ., target: /workspace, write: true }] }".into(),
            ),
            (
                "permissions: { mounts: [{ source: out, target: /out }], project: read }",
                format!("permissions: {{ mounts: [{project}, {{ source: out, target: /out }}] }}"),
            ),
        ];
        for (short, long) in pairs {
            assert_eq!(parse(short).unwrap().fingerprint(), parse(&long).unwrap().fingerprint(), "{short}");
        }
    }

    #[test]
    fn a_slip_is_named_with_its_line() {
        let table = [
            ("inputs:\n  a: string\n  b: strnig", "spec:5: inputs.1.type: `strnig` is not known here"),
            ("inputs:\n  a: string\n  b:", "spec:5: inputs.b: expected a type or a field"),
            ("inputs: { a?: string }", "spec:3: inputs.a?: the `?` belongs after the type"),
            ("inputs: { a: { name: b } }", "spec:3: inputs.a: its key is its name, so it takes no `name`"),
            ("inputs: { a: { type: text?, required: true } }", "spec:3: inputs.a: it has both `?` and `required`"),
            ("inputs: { type: object, properties: { a: text } }", "spec:3: inputs: this is a whole JSON Schema"),
            ("inputs: { a: 'string[]' }", "spec:3: inputs.a: a type is one word"),
            ("inputs: { a: { properties: { b: text }, required: [b] } }", "spec:3: inputs.a: it cannot be required"),
            (
                "permissions: { projet: read }",
                "spec:3: permissions.projet: unknown key `projet`; did you mean `project`?",
            ),
            ("permissions:\n  project: true", "spec:4: permissions.project: expected `read` or `write`"),
        ];
        for (keys, message) in table {
            let error = parse(keys).unwrap_err().in_one_line();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
