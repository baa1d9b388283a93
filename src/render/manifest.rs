//! The `tool/` folder: the handler's code, and the manifest that tells the supervisor about it.
//! A spec's names and descriptions appear only here, and only as JSON.

use serde_json::{Value, json};

use crate::{
    files::Tree,
    spec::{Code, Handler, Spec, Tool, relative_path},
    yaml::Or,
};

pub fn tool_folder(spec: &Spec, files: &Tree) -> Tree {
    let included: Vec<_> = spec.include.iter().filter_map(|path| relative_path(path)).collect();
    let mut folder: Tree = files
        .iter()
        .filter(|(path, _)| included.iter().any(|root| std::path::Path::new(path).starts_with(root)))
        .map(|(path, content)| (format!("tool/src/{path}"), content.clone()))
        .collect();

    let tools = spec.tools();
    let tools = tools.iter().map(|tool| {
        let handler = match tool.handler {
            Some(Handler::Node(code)) => module("node", "mjs", "default", code, tool, files, &mut folder),
            Some(Handler::Python(code)) => module("python", "py", "handle", code, tool, files, &mut folder),
            Some(Handler::Command(command)) => with_kind("command", json!(command)),
            Some(Handler::Http(http)) => with_kind("http", json!(http)),
            Some(Handler::Server(_)) | None => Value::Null,
        };
        json!({ "listing": tool.listing(), "handler": handler })
    });
    let permissions = spec.permissions();
    let mounts: Vec<_> = permissions.mounts.iter().map(|mount| &mount.target).collect();
    let mut manifest = json!({
        "name": spec.name,
        "version": spec.version,
        "instructions": spec.instructions,
        "stateful": spec.stateful,
        "mounts": (!mounts.is_empty()).then_some(mounts),
        "httpPort": spec.http_port(),
        "env": spec.env,
        "secrets": permissions.secrets().collect::<Vec<_>>(),
        "limits": {
            "timeoutMs": spec.limits.timeout.0.as_millis() as u64,
            "outputBytes": spec.limits.output.0,
            "concurrency": spec.limits.concurrency,
        },
        "tools": tools.collect::<Vec<_>>(),
        "server": server(spec),
    });
    if let Some(fields) = manifest.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    folder.insert("tool/manifest.json".into(), format!("{manifest:#}\n").into());
    folder.insert("tool/package.json".into(), "{ \"type\": \"module\" }\n".into());
    folder
}

/// Puts a module into `folder`, and says which of its functions serves `tool`.
fn module(
    kind: &str,
    extension: &str,
    usual_export: &str,
    code: &Code,
    tool: &Tool,
    files: &Tree,
    folder: &mut Tree,
) -> Value {
    let (file, content) = match code {
        Or::Short(inline) => {
            let owner =
                if tool.shares_handler || tool.at.is_empty() { "handler" } else { &format!("{}.handler", tool.name) };
            (format!("{owner}.inline.{extension}"), inline.clone().into_bytes())
        }
        Or::Long(named) => {
            let file = relative_path(&named.file).unwrap_or_default();
            let content = files.get(&file).cloned().unwrap_or_default();
            (file, content)
        }
    };
    folder.insert(format!("tool/src/{file}"), content);
    let by_name = tool.name.replace('-', "_");
    let exports = if tool.shares_handler { vec![by_name.as_str()] } else { vec![usual_export, &by_name] };
    json!({ "kind": kind, "file": format!("src/{file}"), "exports": exports })
}

fn with_kind(kind: &str, mut handler: Value) -> Value {
    handler["kind"] = kind.into();
    handler
}

fn server(spec: &Spec) -> Option<Value> {
    let server = spec.server()?;
    let (ecosystem, dependencies) = (spec.ecosystem(), spec.dependencies());
    let (package, _) = ecosystem.split(dependencies.first()?);
    Some(json!({ "kind": "server", "registry": ecosystem, "package": package, "bin": server.bin, "args": server.args }))
}
