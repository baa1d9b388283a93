//! `smith exec`. The command runs in a container of the background gateway, and this process carries its streams.

mod stdin;
mod streams;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use serde_json::json;
use streams::Sinks;

use super::{Report, Terminal, ask, output::say, warm};
use crate::{
    context::Context,
    error::{Kind, Result},
    exec::{Command, Flags, Packages, RUN_NAME, Run, RunPermissions, Work},
    files::real_path,
    import::{commands::all_dependencies_from, project_path},
    notice::{Notice, changed_in},
    ops::approve,
    protocol::FailedCommand,
    spec::{Ecosystem, Span},
    trust::Ask,
    warm::{Request, RunEnding},
};

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    permissions: Flags,
    /// A package from PyPI, or npm:PACKAGE or apt:PACKAGE
    #[arg(long, value_name = "PACKAGE")]
    with: Vec<String>,
    /// Give it the toolchain of this manifest or lock file, and run it as a task
    #[arg(long, value_name = "FILE")]
    dependencies_from: Option<PathBuf>,
    /// Stop it after this long, with status 124
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Span::try_from(text.to_owned()))]
    timeout: Option<Span>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    words: Vec<String>,
}

pub async fn run(args: Args, cx: &Context, terminal: &Terminal, as_json: bool) -> Result<Report> {
    let run = args.into_run(cx)?;
    let gateway = warm::Gateway::of(cx)?;
    let mut sinks = if as_json { Sinks::in_memory() } else { Sinks::standard() };
    let mut attempts = 0;
    let (id, failure, notices) = loop {
        let request =
            Request::Exec { run: run.clone().into(), variables: cx.host.portable_variables(), outputs: sinks.outputs };
        match streams::carry(gateway.connect_or_start(cx).await?, &request, &mut sinks, terminal).await? {
            Some(RunEnding::Ran { id, failure, notices }) => break (id, failure.unwrap_or_default(), notices),
            Some(RunEnding::NeedsApproval { revision }) => ask_for_grant(cx, terminal, &revision).await?,
            None if attempts < warm::MAX_ATTEMPTS => attempts += 1,
            None => {
                return Err(Kind::Unexpected
                    .error("the background gateway does not start")
                    .hint("`smith status` lists the gateways"));
            }
        }
    };

    let FailedCommand { status, remark } = failure;
    // A refusal has been shown as it happened.
    let (refused, others): (Vec<_>, Vec<_>) = notices.iter().partition(|notice| matches!(notice, Notice::Refused(_)));
    others.iter().map(ToString::to_string).chain(remark).for_each(|line| say(&line));
    if let Some([stdout, stderr]) = sinks.into_texts() {
        let mut report = json!({ "run": id, "exit_code": status, "stdout": stdout, "stderr": stderr });
        changed_in(&notices).inspect(|changed| report["changed"] = json!(changed));
        if !refused.is_empty() {
            report["refused"] = refused.iter().map(ToString::to_string).collect();
        }
        return Ok(Report::new(report, "").exit_code(status));
    }
    if status == INTERRUPTED && io::stderr().is_terminal() {
        end_by_interrupt();
    }
    Ok(Report::default().exit_code(status))
}

impl Args {
    fn into_run(self, cx: &Context) -> Result<Run> {
        let Context { host, project, .. } = cx;
        let mut packages = Packages::parse(&self.with, Ecosystem::Pypi)?;
        if let Some(file) = &self.dependencies_from {
            packages = packages
                .with_those_of_project(all_dependencies_from(&project_path(file, cx)?, &project.repository()))?;
        }
        let here = real_path(&host.working_dir);
        let folder = if here.starts_with(&project.root) { &here } else { &project.root };
        Ok(Run {
            packages,
            permissions: RunPermissions::of_flags(&self.permissions, &here, &project.root)?,
            work: Work::Command(Command::new(self.words, folder, &project.root, &project.repository())?),
            timeout: self.timeout,
        })
    }
}

/// Fails unless the user says yes.
async fn ask_for_grant(cx: &Context, terminal: &Terminal, revision: &str) -> Result<()> {
    let question = Ask::about(&approve::select(cx, RUN_NAME, Some(revision))?.revision);
    let consent = ask::ask(cx, terminal, question.clone())?.ok_or(question)?;
    approve::grant(cx, &consent).await
}

/// A shell stops its loop or script only if the program has died of the signal.
fn end_by_interrupt() {
    // SAFETY: both calls take plain numbers, and nothing of smith's has to run after them.
    unsafe {
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        libc::raise(libc::SIGINT);
    }
}
