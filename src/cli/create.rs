use std::{fmt::Write, io, path::Path};

use super::{
    Report, Terminal,
    output::{bullets, plain},
};
use crate::{
    error::{Kind, OnPath, Result},
    factory::{Created, Factory, Grant, Order, Status},
    sandbox::Network,
    spec::{Folder, Source},
    text,
};

#[derive(clap::Args)]
pub struct Args {
    /// A tool's name, a spec file, `-` for a spec on stdin, or a request in words
    #[arg(value_name = "NAME|FILE|-|REQUEST")]
    what: String,
    /// Grant what the spec asks for
    #[arg(long)]
    grant: bool,
    /// Overwrite rendered files that were edited by hand
    #[arg(long)]
    force: bool,
}

pub async fn run(args: Args, factory: &Factory, terminal: &Terminal) -> Result<Report> {
    let source = find_source(&args.what, factory)?
        .map_or_else(|| factory.source_for(&args.what, |_| true, &terminal.progress), Ok)?;
    let order = Order { grant: args.grant.then_some(Grant::ThisRevision), force: args.force, ..Order::SHELL };

    let mut outcome = factory.create(&source, order, &terminal.progress).await;
    let asks = match &outcome {
        Ok(created) if !created.approved => Some(created.permissions.describe()),
        Err(error) => error.asks(),
        _ => None,
    };
    if asks.is_some_and(|asks| terminal.grants(&source.spec.name, asks)) {
        let first = outcome.map(|created| created.status).ok();
        let granted =
            factory.create(&source, Order { grant: Some(Grant::ThisRevision), ..order }, &terminal.progress).await;
        outcome = granted.map(|created| Created { status: first.unwrap_or(created.status), ..created });
    }
    let created = outcome?;
    super::mcpdef::ensure(factory).await?;
    Ok(Report::new(&created, describe(&created)))
}

/// The spec that an argument names: stdin, a file, or a tool of the project or of smith.
pub fn find_source(what: &str, factory: &Factory) -> Result<Option<Source>> {
    let path = Path::new(what);
    if what == "-" {
        let content = Source::read(io::stdin()).on("read", Path::new("stdin"))?;
        return Source::parse("stdin", &content, &Folder::Disk(factory.host.working_dir.clone())).map(Some);
    }
    let has_extension = [".yaml", ".yml"].iter().any(|extension| what.to_lowercase().ends_with(extension));
    let looks_like_a_path = has_extension || (!what.contains(' ') && (what.contains('/') || what.ends_with(".json")));
    if !looks_like_a_path && let Some(source) = factory.project.source_or_builtin(what)? {
        return Ok(Some(source));
    }
    if path.exists() && !path.is_dir() {
        return Source::from_file(path, what).map(Some);
    }
    if looks_like_a_path {
        return Err(Kind::Usage
            .error(format!("there is no spec file {what}"))
            .hint("check the path; `smith new NAME` writes a spec to start from"));
    }
    Ok(None)
}

pub fn describe(created: &Created) -> String {
    let Created { name, version, image, spec, run, example, .. } = created;
    let verb = if created.status == Status::Reused { "reused" } else { "created" };
    let tests = match created.tests.passed {
        0 => "protocol-only, since it has no tests".into(),
        passed => format!("{} passed", text::count(passed, "test")),
    };
    let tools: Vec<_> = created.tools.iter().map(|tool| plain(&tool["name"])).collect();
    let mut text = format!(
        "{verb} {name} {version} ({tests})\n  image    {image}\n  spec     {spec}\n  tools    {}\n  run      {run}\n",
        tools.join(", ")
    );
    let _ = writeln!(text, "  example  echo {} | {run}", text::shell_word(&example.to_string()));
    created.digest.iter().for_each(|digest| text += &format!("  pulled   {digest}\n"));
    if matches!(created.permissions.network, Network::Hosts(_)) {
        let _ = writeln!(
            text,
            "  note     only `smith run {name}` enforces its allowlist and reaches this machine's localhost"
        );
    }
    let asks = bullets(created.permissions.describe(), 2);
    let _ = match &created.approve {
        Some(command) if created.pending => {
            write!(text, "\nThe approved revision stays in use. This one asks to:\n{asks}\nTo allow that: {command}")
        }
        Some(command) => write!(text, "\nsmith will not run it yet. It asks to:\n{asks}\nTo allow that: {command}"),
        None if asks.is_empty() => Ok(()),
        None => write!(text, "\nIt is allowed to:\n{asks}"),
    };
    text
}
