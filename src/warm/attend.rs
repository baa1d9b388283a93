//! The gateway's side of one command.

use std::{io, pin::pin};

use rmcp::model::JsonObject;
use tokio_util::sync::CancellationToken;

use super::{Reply, Request, Wire, asked::Asked, echo::Echo, exec};
use crate::{
    engine::Engine,
    error::Result,
    outcome::Outcome,
    progress::Progress,
    restriction::{Confirmer, Questions},
    runner::{Call, Runner, standby},
    session::CallControl,
};

/// How a command went away.
pub enum Left {
    Served,
    AskingToStop,
}

/// Makes a shell's call, whether `runner` is the command's own or the gateway's.
pub async fn call(
    runner: &Runner,
    name: &str,
    operation: &str,
    arguments: JsonObject,
    control: CallControl,
) -> Result<Outcome> {
    let call = Call { client: "shell", name, operation: Some(operation), arguments, inline_bytes: Some(0), control };
    Ok(runner.call(call).await?)
}

pub async fn attend(runner: Runner, mut wire: Wire) -> io::Result<Left> {
    let for_shell = |variables| runner.for_caller(runner.cx.with_variables(variables));
    match wire.receive().await? {
        Request::Open { name, first_word, variables, may_start, keeps_state } => {
            let runner = for_shell(variables);
            // What is wrong with the tool, the command finds out and tells as it does without a gateway.
            if may_start || runner.is_warm(&name, keeps_state).await {
                attend_call(&runner, &name, first_word.as_deref(), wire).await?;
            } else {
                wire.send(&Reply::Cold).await?;
            }
        }
        Request::Exec { run, variables, outputs } => {
            wire.send(&Reply::Heard).await?;
            Box::pin(exec::attend(&for_shell(variables), &run, outputs, wire)).await?;
        }
        // If it does not start, its first call tries again and tells the cause.
        Request::StartAhead { name, variables } => _ = Box::pin(standby::start(&for_shell(variables), &name)).await,
        Request::Release(name) => runner.release(name.as_deref()).await,
        _ => return Ok(Left::AskingToStop),
    }
    Ok(Left::Served)
}

async fn attend_call(runner: &Runner, name: &str, first_word: Option<&str>, mut wire: Wire) -> io::Result<()> {
    if let Some(warning) = runner.cx.engine().await.ok().and_then(Engine::warning) {
        wire.send(&Reply::Warning(warning)).await?;
    }
    let (echo, listener) = Echo::open();
    let (confirmer, questions) = Confirmer::open();
    let control = CallControl { confirmer, awaits_stderr: true, ..CallControl::default() };
    let mut command = Command { wire, echo, questions, cancel: control.cancel.clone() };
    let opened = command.during(runner.open(name, first_word, &listener, &control, &Progress::silent())).await;
    command.wire.send(&opened.map_or_else(Reply::Failed, Reply::Ready)).await?;

    if let Request::Call { tool, arguments } = command.wire.receive().await? {
        match command.during(call(runner, name, &tool, arguments, control)).await {
            Ok(outcome) => command.wire.send_outcome(outcome).await?,
            Err(error) => command.wire.send(&Reply::Failed(error)).await?,
        }
    }
    Ok(())
}

struct Command {
    wire: Wire,
    echo: Echo,
    questions: Questions,
    cancel: CancellationToken,
}

impl Command {
    /// Passes the tool's stderr and smith's questions on while `work` runs, and cancels it if the command goes away.
    /// The work goes on even while the command reads nothing.
    async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let asked = Asked::default();
        let ended = CancellationToken::new();
        let follow = async {
            let mut has_ended = pin!(ended.cancelled());
            loop {
                let is_last = tokio::select! {
                    biased;
                    () = &mut has_ended => true,
                    request = self.wire.receive() => {
                        let Ok(Request::Answer(answer)) = request else { return self.cancel.cancel() };
                        asked.answer(answer);
                        false
                    }
                    Some(question) = self.questions.recv() => {
                        let _ = self.wire.send(&asked.add(question)).await;
                        false
                    }
                    () = self.echo.until_written() => false,
                };
                if let Some(lines) = self.echo.take() {
                    let _ = self.wire.send(&Reply::Stderr(lines)).await;
                }
                if is_last {
                    return;
                }
            }
        };
        let work = async {
            let _ending = ended.drop_guard_ref();
            work.await
        };
        tokio::join!(work, follow).0
    }
}
