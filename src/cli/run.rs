use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{Report, Terminal, call::ready, output::say};
use crate::{
    error::{Kind, Result},
    factory::{Factory, Runnable},
    session::Process,
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
}

/// Passes lines through untouched, so that the client talks to the tool itself.
pub async fn run(args: Args, factory: &Factory, terminal: &Terminal) -> Result<Report> {
    let Runnable { record, access } = ready(&args.name, factory, terminal).await?;
    let launcher = factory.launcher().await?;
    let sandbox = launcher.granted(record.verified.image_id(), &record.profile, &access).await?;
    let needs_smith = !sandbox.doors.is_empty();
    let (process, mut replies) = Process::start(&launcher, sandbox, needs_smith, Some(Arc::new(say))).await?;

    let inward = async {
        let mut requests = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Ok(Some(request)) = requests.next_segment().await {
            process.input().send(request);
        }
        process.end_input();
        std::future::pending().await
    };
    let outward = async {
        let mut stdout = tokio::io::stdout();
        while let Some(mut reply) = replies.recv().await {
            reply.push(b'\n');
            stdout.write_all(&reply).await?;
            stdout.flush().await?;
        }
        std::io::Result::Ok(())
    };
    let delivered = tokio::select! { delivered = outward => delivered, never = inward => never };
    if delivered.is_err() {
        process.kill().await;
        return Ok(Report::default());
    }
    match process.exit_status().await {
        Some(0) => Ok(Report::default()),
        Some(status) => Err(Kind::Unexpected
            .error(format!("{} exited with status {status}", args.name))
            .hint("its stderr is above")),
        None => Err(Kind::NoEngine.error("the connection to the engine was lost").hint("start the engine again")),
    }
}
