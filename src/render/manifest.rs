//! The `tool/` folder: the handler's code, and the manifest that tells the supervisor about it.
//! A spec's names and descriptions appear only here, and only as JSON.

use std::{collections::HashSet, path::Path};

use serde_json::{Value, json};

use crate::{
    files::Tree,
    json::without_nulls,
    spec::{Code, Field, FileRef, Handler, Source, Spec, Tool, relative_path, server_url},
    yaml::Or,
};

const TYPESCRIPT_EXTENSIONS: [&str; 2] = [".ts", ".mts"];
const SQL_HANDLER: &str = include_str!("../../templates/handlers/sql.py");

pub fn tool_folder(source: &Source) -> Tree {
    let Source { spec, files, .. } = source;
    let (mut folder, mut modules) = (included_files(source), Tree::new());
    let tools = spec.tools();
    let tools = tools.iter().map(|tool| {
        let handler = match tool.handler {
            Some(Handler::Node(code) | Handler::Python(code)) => module(code, tool, files, &mut modules),
            Some(Handler::Command(command)) => with_kind("command", json!(command)),
            Some(Handler::Http(http)) => with_kind("http", json!(http)),
            Some(Handler::Sql(sql)) => {
                // Python reads JSON's strings and lists as they are.
                let inputs = Value::from_iter(tool.inputs.iter().map(Field::name));
                let arguments = format!("{}, {}, {inputs}", json!(sql.database), json!(sql.query));
                let code = format!("{SQL_HANDLER}\n\nhandle = handler_for({arguments})\n");
                module(&Or::Short(code), tool, files, &mut modules)
            }
            Some(Handler::Server(_)) | None => Value::Null,
        };
        Value::from_iter([("listing", tool.listing()), ("handler", handler)])
    });
    let tools: Value = tools.collect();
    folder.append(&mut modules);
    let runs_node = spec.handlers().any(|(_, handler)| matches!(handler, Handler::Node(_)))
        || spec.runs(|program| program == "node");
    let has_typescript =
        runs_node && folder.keys().any(|path| TYPESCRIPT_EXTENSIONS.iter().any(|end| path.ends_with(end)));
    let permissions = spec.permissions();
    let mounts: Vec<_> = permissions.mounts.iter().map(|mount| &mount.target).collect();
    let mut manifest = json!({
        "name": spec.name,
        "version": spec.version,
        "instructions": spec.instructions,
        "stateful": spec.stateful,
        "mounts": (!mounts.is_empty()).then_some(mounts),
        "inPlace": source.in_place_mount().map(|mount| json!({ "mount": mount, "files": source.project_files().in_image })),
        "taskMount": permissions.project_target().filter(|_| !spec.tasks.is_empty()),
        "httpPort": spec.http_port(),
        "env": spec.env,
        "secrets": permissions.secrets().collect::<Vec<_>>(),
        "limits": {
            "timeoutMs": spec.limits.timeout.0.as_millis() as u64,
            "outputBytes": spec.limits.output.0,
            "concurrency": spec.limits.concurrency,
        },
        "typescript": has_typescript.then_some(true),
        "tools": null,
        "server": server(spec),
    });
    // `json!` would copy them.
    manifest["tools"] = tools;
    folder.insert("tool/manifest.json".into(), format!("{:#}\n", without_nulls(manifest)).into());
    folder.insert("tool/package.json".into(), "{ \"type\": \"module\" }\n".into());
    folder
}

/// What `include` names, and the modules that lie in the project.
fn included_files(source: &Source) -> Tree {
    let (roots, project): (HashSet<_>, _) = (source.spec.own_includes().collect(), source.project_files());
    let is_root = |path: &Path| roots.contains(path.to_str().unwrap_or_default());
    let own = source.files.iter().filter(|(path, _)| Path::new(path).ancestors().any(is_root));
    let of_project = project.files.iter().filter(|(path, _)| project.in_image.contains(*path));
    let mut folder: Tree =
        own.chain(of_project).map(|(path, content)| (format!("tool/src/{path}"), content.clone())).collect();
    // Beside a spec, `.js` always means an ES module. In the project it may mean CommonJS, and must here too.
    let is_js = |path: &String| path.ends_with(".js");
    if project.in_image.iter().any(is_js) && !source.files.keys().any(is_js) {
        folder.entry("tool/src/package.json".into()).or_insert_with(|| "{}\n".into());
    }
    folder
}

/// Puts a module into `folder`, and says which of its functions serves `tool`.
fn module(code: &Code, tool: &Tool, files: &Tree, folder: &mut Tree) -> Value {
    let (kind, extension, usual_export) = match tool.handler {
        Some(Handler::Python(_) | Handler::Sql(_)) => ("python", "py", "handle"),
        _ => ("node", "mjs", "default"),
    };
    let file = match code {
        Or::Short(_) if tool.shares_handler || tool.at.is_empty() => format!("handler.inline.{extension}"),
        Or::Short(_) => format!("{}.handler.inline.{extension}", tool.name),
        Or::Long(named) => relative_path(named.path()).unwrap_or_default(),
    };
    let content = match code {
        Or::Short(inline) => Some(inline.as_bytes()),
        Or::Long(FileRef::File(_)) => files.get(&file).map(Vec::as_slice),
        Or::Long(FileRef::Project(_)) => None,
    };
    if let Some(content) = content {
        folder.entry(format!("tool/src/{file}")).or_insert_with(|| content.into());
    }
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
    let mut handler = if let Some(url) = &server.url {
        json!({ "kind": "server", "url": url, "headers": server.headers, "alias": server_url::alias(url) })
    } else if !server.command.is_empty() {
        let mut words = [server.command.clone(), server.args.clone()].concat();
        if let Some(at) = server.script_position() {
            words[at] = format!("{{{{env.SMITH_FILES}}}}/{}", relative_path(&words[at])?);
        }
        json!({ "kind": "server", "registry": spec.ecosystem(), "args": words })
    } else {
        let ecosystem = spec.ecosystem();
        let dependencies = spec.dependencies();
        let (package, _) = ecosystem.split(dependencies.first()?);
        json!({ "kind": "server", "registry": ecosystem, "package": package, "bin": server.bin, "args": server.args })
    };
    if let Some(allowed) = &server.allow_tools {
        handler["allowTools"] = json!(allowed);
    }
    if !server.deny_tools.is_empty() {
        handler["denyTools"] = json!(server.deny_tools);
    }
    Some(handler)
}
