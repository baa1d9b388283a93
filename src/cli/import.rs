use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Report, Terminal,
    new::check_name,
    output::{bullets, list_tools, plain, summary},
};
use crate::{
    context::Context,
    error::{Kind, Result},
    factory::Job,
    import::{Asks, Imported, commands, config, openapi, package, parse_mount, script, url},
    spec::{Ecosystem, is_variable_name},
    trust::Secrets,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    from: Origin,
    /// The tool's name [default: from the document, the package, the URL or the script]
    #[arg(long, global = true)]
    name: Option<String>,
    /// Replace a spec of that name
    #[arg(long, global = true)]
    force: bool,
}

#[derive(clap::Subcommand)]
enum Origin {
    /// An OpenAPI 3 or Swagger 2.0 document, in JSON or YAML
    Openapi {
        file: PathBuf,
        /// Import the operations with this tag
        #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
        tags: Vec<String>,
        /// Import the operation with this id
        #[arg(long = "operation", value_name = "ID", value_delimiter = ',')]
        operations: Vec<String>,
        /// Use this in place of the document's server
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
        /// Add a credential that the document omits
        #[arg(long, value_name = "bearer|basic|header:NAME")]
        auth: Vec<openapi::Scheme>,
        /// A folder to upload files from
        #[arg(long = "mount", value_name = "SOURCE:TARGET", value_parser = parse_mount)]
        mounts: Vec<Value>,
    },
    /// An MCP server from npm
    Npm(Package),
    /// An MCP server from PyPI
    Pypi(Package),
    /// An MCP server at a URL, such as one inside a running program
    Url {
        url: String,
        /// The secret that holds its bearer token
        #[arg(long, value_name = "NAME")]
        secret: Option<String>,
    },
    /// Each server of an MCP client's config, such as .mcp.json
    Config { file: PathBuf },
    /// A shell, Python, Node or TypeScript script of the project, which stays where it is
    Script {
        path: PathBuf,
        /// A dependency group of the nearest manifest that it needs
        #[arg(long = "group", value_name = "NAME")]
        groups: Vec<String>,
        /// An extra of the nearest manifest that it needs
        #[arg(long = "extra", value_name = "NAME")]
        extras: Vec<String>,
        #[command(flatten)]
        asks: Asks,
    },
    /// The scripts of a package.json or a pyproject.toml, or the targets of a Makefile or a justfile
    Commands {
        /// [default: the one in the current folder]
        file: Option<PathBuf>,
        /// Import only this task
        #[arg(long, value_name = "TASK", value_delimiter = ',')]
        only: Vec<String>,
        /// Let the tasks change the project, as a formatter does
        #[arg(long)]
        write: bool,
    },
}

#[derive(clap::Args)]
struct Package {
    package: String,
    #[command(flatten)]
    asks: Asks,
    /// The server's own arguments
    #[arg(last = true)]
    args: Vec<String>,
}

pub async fn run(Args { from, name, force }: Args, job: &Job<'_>, terminal: &Terminal) -> Result<Report> {
    let cx = job.cx;
    name.as_deref().map_or(Ok(()), check_name)?;
    let from_registry = |ecosystem, Package { package, asks, args }| {
        package::import(package::Request { ecosystem, package, name: name.clone(), args, asks }, cx, &terminal.progress)
    };
    let imported = match from {
        Origin::Openapi { file, tags, operations, base_url, auth, mounts } => {
            openapi::import(&file, &openapi::Options { name: name.clone(), base_url, tags, operations, auth, mounts })?
        }
        Origin::Npm(package) => from_registry(Ecosystem::Npm, package).await?,
        Origin::Pypi(package) => from_registry(Ecosystem::Pypi, package).await?,
        Origin::Url { url, secret } => {
            if secret.as_ref().is_some_and(|secret| !is_variable_name(secret)) {
                let error = Kind::Usage.error("--secret takes the name of a secret, such as EDITOR_TOKEN");
                return Err(error.hint("store the token under that name with `smith secret set NAME`"));
            }
            let headers =
                secret.iter().map(|secret| ("Authorization".into(), format!("Bearer ${{{secret}}}"))).collect();
            let secrets = Secrets::load(&cx.host)?;
            let stored = |secret: &str| secrets.value_to_compare(&cx.host, secret, &terminal.progress);
            url::import(url::Request { url, name: name.clone(), headers, ..Default::default() }, &stored, &|_| None)?
        }
        Origin::Config { .. } if name.is_some() => {
            return Err(Kind::Usage.error("a config names its servers itself").hint("leave out --name"));
        }
        Origin::Config { file } => return import_config(&file, force, cx, terminal).await,
        Origin::Script { path, groups, extras, asks } => {
            let request = script::Request { file: path, name: name.clone(), groups, extras, asks };
            script::import(request, job).await?
        }
        Origin::Commands { file, only, write } => {
            commands::import(commands::Request { file, name: name.clone(), only, write }, job).await?
        }
    };

    let written = write(imported, force, cx, terminal).await?;
    notes_of(&written).for_each(|note| terminal.progress.note(&note));
    let tools: Vec<_> = written["tools"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let listed = if tools.is_empty() { String::new() } else { format!(", with {}", list_tools(tools.into_iter())) };
    let (spec, name) = (plain(&written["spec"]), plain(&written["name"]));
    Ok(Report::new(&written, format!("wrote {spec}{listed}\nReview it, then: smith create {name}")))
}

/// One server that cannot be imported does not stop the others.
async fn import_config(file: &Path, force: bool, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let (mut done, mut left, mut lines) = (Vec::<Value>::new(), Vec::new(), Vec::new());
    let config = config::Config::read(file, &cx.host, &cx.project.root)?;
    for (name, entry) in &config.servers {
        let written = async {
            let imported = config::import(name, entry, &config, cx, &terminal.progress).await?;
            // Two names of the config may give one name of a tool.
            let replaces = force && done.iter().all(|earlier| earlier["name"] != imported.source.spec.name);
            write(imported, replaces, cx, terminal).await
        };
        match written.await {
            Ok(written) => {
                lines.push(format!("wrote {}\n{}", plain(&written["spec"]), bullets(notes_of(&written), 2)));
                done.push(written);
            }
            Err(error) => {
                let description = error.in_one_line();
                left.push(json!({ "name": name, "description": description }));
            }
        }
    }
    if done.is_empty() {
        let error = Kind::Usage.error(format!("no server of {} was imported", file.display()));
        return Err(error
            .hint("`smith new NAME --handler server` starts a spec to fill in by hand")
            .with("left", left));
    }
    lines.extend((!left.is_empty()).then(|| format!("not imported:\n{}", bullets(left.iter().map(summary), 2))));
    lines.push(format!("{} is unchanged. Review each spec, then: smith create NAME", file.display()));
    Ok(Report::new(json!({ "tools": done, "left": left }), lines.join("\n")))
}

/// Writes the spec and stores the values of its secrets. Returns what `--json` says of it.
async fn write(imported: Imported, replaces: bool, cx: &Context, terminal: &Terminal) -> Result<Value> {
    let stored = Secrets::load(&cx.host)?;
    let Imported { source, mut notes, secrets, .. } =
        imported.without_weak_bindings(&|secret| stored.value_to_compare(&cx.host, secret, &terminal.progress))?;
    let name = &source.spec.name;
    let path = cx.project.specs().add(name, &source.document.text, &source.files, replaces, &terminal.progress).await?;
    let spec = cx.project.label(&path);
    for (secret, value) in secrets {
        if value.is_some() {
            notes.extend(Secrets::set(&cx.host, &secret, value, &terminal.progress).await?.notes);
            notes.push(format!("a value that may be a credential is stored as the secret {secret}"));
        } else if stored.version(&cx.host, &secret).is_none() {
            notes.push(format!("it needs the secret {secret}: run `smith secret set {secret}`"));
        }
    }
    let tools: Vec<_> = source.spec.tools().iter().map(|tool| tool.name).collect();
    Ok(json!({ "name": name, "spec": spec, "tools": tools, "notes": notes }))
}

fn notes_of(written: &Value) -> impl Iterator<Item = String> {
    written["notes"].as_array().into_iter().flatten().map(plain)
}
