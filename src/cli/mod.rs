//! Arguments and printing, a file per command. Nothing else prints.

mod approve;
mod arguments;
mod ask;
mod call;
mod check;
mod confirm;
mod connect;
mod create;
mod deploy;
mod exec;
mod global;
mod help;
mod import;
mod keep;
mod left;
mod list;
mod login;
mod logs;
mod mcpdef;
mod new;
mod output;
mod output_file;
mod overflowed;
mod registry;
mod remove;
mod rename;
mod restrict;
mod revoke;
mod rollback;
mod run;
mod search;
mod secret;
mod serve;
mod service;
mod show;
mod status;
mod stderr;
mod sync;
mod terminal;
mod test;
mod undo;
mod update;
mod verbose;
mod warm;

use std::{ffi::OsString, process::ExitCode, sync::Arc};

use clap::{CommandFactory, Parser, Subcommand};
use global::Global;
use output::Report;
use serde_json::json;
use terminal::Terminal;

use crate::{
    context::Context,
    error::{Kind, Result},
    host::Host,
    ops::upgrade::upgrade,
    restriction::Confirmer,
    runner::{Policy, Runner},
    spec::Spec,
    store::{Project, keep_up},
    task::allow_more_open_files,
};

const AFTER_HELP: &str = "\
Start with:  smith exec -- python3 script.py, then smith keep NAME --description TEXT
             smith new my-tool && smith create my-tool
             smith connect claude-code, to let an agent run code and make tools

Exit codes:  0 done, 1 tool error or drift, 2 bad usage or spec, 3 no engine,
             4 build failed, 5 tests failed, 6 not found, 7 needs approval";

/// Turns a small YAML spec into a tested, sandboxed MCP server.
#[derive(Parser)]
#[command(name = "smith", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

// Defining every command's options would take a tenth of a call's time.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a command once in the sandbox, with the project read-only and no network
    Exec(exec::Args),
    /// Turn a run into a tool, whose test is that run
    Keep(keep::Args),
    /// Put back the files that changed during a call or a run
    Undo(undo::Args),
    /// Write a starter spec that already passes its tests
    New(new::Args),
    /// Validate specs, without Docker
    Check(check::Args),
    /// Build, test and register a tool, or reuse it if nothing has changed
    Create(create::Args),
    /// Write a spec for a script, the project's commands, an API description, an MCP server or a client's config
    Import(import::Args),
    /// Run a tool's tests again
    Test(test::Args),
    /// Move a tool's pinned dependencies to newer versions
    Update(update::Args),
    /// Call a tool in its sandbox
    Call(call::Args),
    /// Serve one tool on stdio, in its sandbox
    Run(run::Args),
    /// Serve all of the project's tools as one MCP server, the gateway
    Serve(serve::Args),
    /// Add `smith serve` to an MCP client's config, or write a skill that teaches the command line
    Connect(connect::Args),
    /// Show the gateways, running tools and recent requests
    Status,
    /// Show who called what, and tools' stderr
    Logs(logs::Args),
    /// Find an operation of the project's or the built-in tools by what it does
    Search(search::Args),
    /// List the project's tools
    List(list::Args),
    /// Show a tool's operations, permissions and state
    Show(show::Args),
    /// Review what a tool asks for and its code, and grant or restrict it
    Approve(approve::Args),
    /// Let one call that is restricted go ahead
    Confirm(confirm::Args),
    /// Take a tool's grants back, and stop its containers
    Revoke { name: String },
    /// Return a tool to the previous revision that passed
    Rollback(rollback::Args),
    /// Store the values of secrets
    Secret(secret::Args),
    /// Log in to a server at a URL that uses OAuth
    Login(login::Args),
    /// Build and test whatever is missing or stale, as after a clone
    Sync(sync::Args),
    /// Push a tool's image, with its spec and tests, to a registry
    Push(registry::PushArgs),
    /// Pull a pushed tool, test it and register it
    Pull(registry::PullArgs),
    /// Serve one tool over HTTP in the background
    Start(service::StartArgs),
    /// Stop what `start` started, or the tools that wait for further calls
    Stop {
        #[arg(required_unless_present = "warm")]
        name: Option<String>,
        /// Stop the project's background gateway and its tools
        #[arg(long, conflicts_with = "name")]
        warm: bool,
    },
    /// Print Kubernetes manifests for a pushed tool
    Deploy(deploy::Args),
    /// Give a tool another name, with its files, history, grants, data and callers
    Rename(rename::Args),
    /// Unregister a tool and remove its images
    Remove(remove::Args),
    /// Remove smith's orphaned containers and unused images
    Prune(remove::PruneArgs),
    /// Record what this machine and its engine can do, in mcp-definition.yaml
    Mcpdef(mcpdef::Args),
    /// Print the JSON Schema of a spec
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the `smith` command line. The first argument is the program's name.
pub fn run(args: Vec<OsString>) -> ExitCode {
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(misuse) if misuse.use_stderr() && args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json") => {
            let message = misuse.to_string();
            let message = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let error = Kind::Usage.error(message).hint("`smith --help` lists the commands and their options");
            return output::finish(Err(error), true);
        }
        Err(misuse) if misuse.use_stderr() && args.get(1).is_some_and(|command| command == "exec") => {
            output::sign_own_lines();
            output::say(misuse.to_string().trim_end());
            return Kind::Usage.exit_code().into();
        }
        Err(misuse) => {
            // Parsed again, so that a command which prints no help spends no time on it.
            let misuse = help::grouped(Cli::command()).try_get_matches_from(&args).err().unwrap_or(misuse);
            let _ = misuse.print();
            return ExitCode::from(misuse.exit_code() as u8);
        }
    };
    let json = cli.global.json;
    if matches!(cli.command, Command::Serve(_) | Command::Run(_)) {
        stderr::never_wait();
    }
    if matches!(cli.command, Command::Exec(_)) {
        output::sign_own_lines();
    }
    verbose::enable(cli.global.verbose);
    allow_more_open_files();
    // One thread is enough for work that is all waiting, and it answers sooner.
    let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(dispatch(cli));
            // A read of stdin cannot be interrupted, so it is not waited for.
            runtime.shutdown_background();
            outcome
        }
        Err(cause) => Err(Kind::Unexpected
            .error(format!("cannot start: {cause}"))
            .hint("check the limit on open files")
            .caused_by(cause)),
    };
    let code = output::finish(outcome, json);
    stderr::flush();
    code
}

async fn dispatch(cli: Cli) -> Result<Report> {
    let host = Host::from_environment()?;
    let project = Project::find(&host, cli.global.project.as_deref())?;
    let cx = Arc::new(Context::new(host, project));
    upgrade(&cx).await;
    keep_up(&cx.host, false);
    let policy = match &cli.command {
        Command::Serve(args) => args.policy(&cx)?,
        command => {
            Policy { is_lasting: matches!(command, Command::Run(_)), moves_public_tag: true, ..Policy::default() }
        }
    };
    let terminal = Terminal::new(cli.global.json);
    let (confirmer, questions) = Confirmer::open();
    // The stdin of a lasting one is its client's.
    let confirmer = if policy.is_lasting { Confirmer::default() } else { confirmer };
    let runner = Runner::new(cx, policy).asking(confirmer);
    let report = tokio::select! {
        report = run_command(cli, &runner, &terminal) => report,
        never = confirm::answer_all(questions, &terminal) => match never {},
    };
    drop(terminal);
    runner.shut_down().await;
    report
}

async fn run_command(cli: Cli, runner: &Runner, terminal: &Terminal) -> Result<Report> {
    let cx = &*runner.cx;
    let job = &runner.job(&terminal.progress);
    match cli.command {
        Command::Exec(args) => exec::run(args, cx, terminal, cli.global.json).await,
        Command::Keep(args) => keep::run(args, job, terminal).await,
        Command::Undo(args) => undo::run(args, cx).await,
        Command::New(args) => new::run(args, cx, terminal).await,
        Command::Check(args) => check::run(&args, cx, terminal),
        Command::Create(args) => create::run(args, runner, terminal).await,
        Command::Import(args) => import::run(args, job, terminal).await,
        Command::Test(args) => test::run(args, job, terminal).await,
        Command::Update(args) => update::run(args, job, terminal).await,
        Command::Call(args) => call::run(args, runner, terminal, cli.global.json).await,
        Command::Run(args) => run::run(args, runner, terminal).await,
        Command::Serve(args) => serve::run(args, runner, cli.global.json).await,
        Command::Connect(args) => connect::run(args, cx, terminal).await,
        Command::Status => status::run(cx).await,
        Command::Logs(args) => Ok(logs::run(&args, cx)),
        Command::Search(args) => search::run(&args, cx, terminal).await,
        Command::List(args) => list::run(&args, cx, cli.global.json),
        Command::Show(args) => show::run(&args, cx, terminal),
        Command::Approve(args) => approve::run(args, job, terminal).await,
        Command::Confirm(args) => confirm::run(args, cx),
        Command::Revoke { name } => revoke::run(&name, cx).await,
        Command::Rollback(args) => rollback::run(args, job).await,
        Command::Secret(args) => secret::run(args, &cx.host, terminal).await,
        Command::Login(args) => login::run(args, cx, terminal).await,
        Command::Sync(args) => sync::run(args, job, terminal).await,
        Command::Push(args) => registry::push(args, job).await,
        Command::Pull(args) => registry::pull(args, job, terminal).await,
        Command::Start(args) => service::start(args, job, terminal).await,
        Command::Stop { name: Some(name), .. } => service::stop(&name, cx).await,
        Command::Stop { name: None, .. } => warm::stop(cx).await,
        Command::Deploy(args) => deploy::run(args, cx),
        Command::Rename(args) => rename::run(args, job).await,
        Command::Remove(args) => remove::run(args, cx, terminal).await,
        Command::Prune(args) => remove::prune(args, cx, terminal).await,
        Command::Mcpdef(args) => mcpdef::run(args, cx, terminal).await,
        Command::Schema => Ok(Report::new(Spec::json_schema(), format!("{:#}", Spec::json_schema()))),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "smith", &mut script);
            let script = String::from_utf8_lossy(&script);
            Ok(Report::new(json!({ "script": script }), script))
        }
    }
}
