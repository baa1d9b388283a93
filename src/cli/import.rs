use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Report, Terminal, new::check_name, output::list_tools};
use crate::{
    context::Context,
    error::Result,
    import::{Imported, openapi, package, script},
    spec::Ecosystem,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    from: Origin,
    /// The tool's name [default: from the document, the package or the script]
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

#[derive(clap::Args)]
struct Asks {
    /// A folder that it asks for, read-only unless it ends in :rw
    #[arg(long = "mount", value_name = "SOURCE:TARGET[:rw]", value_parser = parse_mount)]
    mounts: Vec<Value>,
    /// A host that it asks to reach, or `open`
    #[arg(long, value_name = "HOST")]
    network: Vec<String>,
    /// A secret that it asks for
    #[arg(long = "secret", value_name = "NAME")]
    secrets: Vec<String>,
}

impl Asks {
    fn permissions(self) -> Value {
        json!({ "network": self.network, "mounts": self.mounts, "secrets": self.secrets })
    }
}

fn parse_mount(mount: &str) -> Result<Value, &'static str> {
    let (places, write) =
        mount.strip_suffix(":rw").map_or((mount.trim_end_matches(":ro"), false), |places| (places, true));
    let (source, target) = places.rsplit_once(':').ok_or("write such as .:/workspace")?;
    Ok(json!({ "source": source, "target": target, "write": write }))
}

pub async fn run(Args { from, name, force }: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    name.as_deref().map_or(Ok(()), check_name)?;
    let from_registry = |ecosystem, Package { package, asks, args }| {
        package::import(
            package::Request { ecosystem, package, name: name.clone(), args, permissions: asks.permissions() },
            cx,
            &terminal.progress,
        )
    };
    let Imported { source, notes } = match from {
        Origin::Openapi { file, tags, operations, base_url, auth, mounts } => {
            openapi::import(&file, &openapi::Options { name: name.clone(), base_url, tags, operations, auth, mounts })?
        }
        Origin::Npm(package) => from_registry(Ecosystem::Npm, package).await?,
        Origin::Pypi(package) => from_registry(Ecosystem::Pypi, package).await?,
        Origin::Script { path, groups, extras, asks } => {
            let request =
                script::Request { file: path, name: name.clone(), groups, extras, permissions: asks.permissions() };
            script::import(request, cx, &terminal.progress).await?
        }
    };

    let name = &source.spec.name;
    let spec = cx.project.label(&cx.project.specs().add(name, &source.document.text, force).await?);
    notes.iter().for_each(|note| terminal.progress.note(note));
    let tools: Vec<_> = source.spec.tools().iter().map(|tool| tool.name).collect();
    let listed = if tools.is_empty() { String::new() } else { format!(", with {}", list_tools(tools.iter().copied())) };
    Ok(Report::new(
        json!({ "name": name, "spec": spec, "tools": tools, "notes": notes }),
        format!("wrote {spec}{listed}\nReview it, then: smith create {name}"),
    ))
}
