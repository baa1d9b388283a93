use std::{fmt::Write, io, path::Path};

use super::{
    Report, Terminal, ask,
    output::{bullets, list_tools, plain},
    warm,
};
use crate::{
    context::Context,
    error::{Kind, OnPath, Result},
    factory::{Created, Job, Status},
    ops::{
        approve::consent_in_advance,
        built_in::{self, Upgraded},
    },
    progress::Progress,
    runner::Runner,
    search::{Searcher, Similar, source_for},
    spec::{Folder, Source},
    task::off_thread,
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
    /// Replace the project's copy of a built-in tool with smith's own, even if it was edited
    #[arg(long)]
    upgrade: bool,
    /// Leave nothing running. Otherwise the tool waits in the background for its first call
    #[arg(long)]
    cold: bool,
}

pub async fn run(args: Args, runner: &Runner, terminal: &Terminal) -> Result<Report> {
    let cx = &*runner.cx;
    let by_request = || {
        let request = args.what.as_str().into();
        let found = Searcher::new(&cx.host, &cx.project).search(&request, &|_, _| true, &terminal.progress)?;
        source_for(&cx.project, &args.what, found, &terminal.progress)
    };
    let Upgraded { submission, consent: carried_over } = if args.upgrade {
        built_in::upgraded(cx, &args.what)?
    } else {
        let source = find_source(&args.what, cx)?.map_or_else(by_request, Ok)?;
        built_in::upgraded_if_unedited(cx, source, &terminal.progress)?
    };
    let consent = if args.grant { consent_in_advance(cx, &submission)? } else { carried_over };
    let search = |request| {
        let mut searcher = Searcher::new(&cx.host, &cx.project);
        off_thread(move || searcher.search(&request, &|_, _| true, &Progress::silent()))
    };
    let job = Job { force: args.force, ..runner.job(&terminal.progress) };
    let similar = Similar::to(&submission.source.spec, &cx.project, search);
    let (similar, created) = tokio::join!(similar, ask::create(&job, terminal, &submission, consent));
    let created = Created { similar, ..created? };
    created.similar.iter().for_each(|similar| similar.tell(&terminal.progress));
    super::mcpdef::ensure(cx).await?;
    if !args.cold {
        warm::start_ahead(runner, &created.name).await;
    }
    Ok(Report::new(&created, describe(&created)))
}

/// The spec that an argument names: stdin, a file, or a tool of the project or of smith.
pub fn find_source(what: &str, cx: &Context) -> Result<Option<Source>> {
    let path = Path::new(what);
    if what == "-" {
        let content = Source::read(io::stdin()).on("read", Path::new("stdin"))?;
        let source = Source::parse("stdin", &content, &Folder::Disk(cx.host.working_dir.clone()))?;
        return cx.project.specs().with_project_files(source).map(Some);
    }
    let has_extension = [".yaml", ".yml"].iter().any(|extension| what.to_lowercase().ends_with(extension));
    let looks_like_a_path = has_extension || (!what.contains(' ') && (what.contains('/') || what.ends_with(".json")));
    if !looks_like_a_path && let Some(source) = cx.project.specs().get_or_builtin(what)? {
        return Ok(Some(source));
    }
    if path.exists() && !path.is_dir() {
        return cx.project.specs().with_project_files(Source::from_file(path, what)?).map(Some);
    }
    if looks_like_a_path {
        let error = Kind::Usage.error(format!("there is no spec file {what}"));
        return Err(error.hint("check the path; `smith new NAME` writes a spec to start from"));
    }
    Ok(None)
}

pub fn describe(created: &Created) -> String {
    let verb = if created.status == Status::Reused { "reused" } else { "created" };
    describe_as(&format!("{verb} {}", created.name), created)
}

pub fn describe_as(opening: &str, created: &Created) -> String {
    let Created { version, image, spec, run, example, .. } = created;
    let tests = match created.tests.passed {
        0 => "protocol-only, since it has no tests".into(),
        passed => format!("{} passed", text::count(passed, "test")),
    };
    let tools: Vec<_> = created.tools.iter().map(|tool| plain(&tool["name"])).collect();
    let mut text = format!(
        "{opening} {version} ({tests})\n  image    {image}\n  spec     {spec}\n  tools    {}\n  run      {run}\n",
        list_tools(tools.iter().map(String::as_str))
    );
    let _ = writeln!(text, "  example  echo {} | {run}", text::shell_word(&example.to_string()));
    for test in &created.tests.passed_earlier {
        let _ = writeln!(text, "  live     `{}` passed earlier, and was not run again", text::visible(test));
    }
    created.digest.iter().for_each(|digest| text += &format!("  pulled   {digest}\n"));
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
