use rmcp::model::CallToolResult;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{Report, Terminal, call::runnable, output::say};
use crate::{
    context::Context,
    error::{Kind, Result},
    session::{Launch, Wrapped, notice},
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
}

/// Passes lines through, so that the client talks to the tool itself.
pub async fn run(args: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let runnable = runnable(&args.name, cx, terminal).await?;
    let (process, mut replies) = Launch::prepare(cx.launcher().await?, runnable, say).await?.attach().await?;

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
            if let Some(noted) = process.wrapped().and_then(|wrapped| with_drift_notice(&reply, wrapped)) {
                reply = noted;
            }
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

/// `None` unless a notice waits and `reply` is a tool's result.
fn with_drift_notice(reply: &[u8], wrapped: &Wrapped) -> Option<Vec<u8>> {
    let mut reply: Value = wrapped.has_drift_notice().then(|| serde_json::from_slice(reply).ok())??;
    let given = reply.get_mut("result").filter(|result| result["content"].is_array())?;
    let mut result = CallToolResult::deserialize(&*given).ok()?;
    notice::add(&mut result, &wrapped.take_drift_notice()?, notice::Form::Text);
    *given = json!(result);
    Some(reply.to_string().into())
}
