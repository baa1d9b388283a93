//! `smith run`: passes lines through, so that the client talks to the tool itself.

mod restricted;
mod server;

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
    sync::Arc,
};

use futures::{StreamExt, channel::mpsc};
use restricted::unambiguous;
use serde_json::json;
use server::{Client, End, Server};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Report, Terminal, output::say};
use crate::{
    error::{Error, Kind, Result},
    protocol::Envelope,
    runner::Runner,
    session::failure,
    tool_state::ToolState,
};

/// A new container is sent these again, since the client has set up its session with them.
const SESSION_METHODS: [&str; 5] =
    ["initialize", "notifications/initialized", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];

#[derive(clap::Args)]
pub struct Args {
    name: String,
}

pub async fn run(Args { name }: Args, runner: &Runner, terminal: &Terminal) -> Result<Report> {
    let name = &name;
    let client =
        &Client { stdout: tokio::io::stdout().into(), state: RefCell::default(), confirmed: Default::default() };
    let (started, servers) = mpsc::unbounded();
    let start = async move |number| {
        let runnable = runner.ready(name, &terminal.progress).await?;
        terminal.clear();
        ToolState::read(&runner.cx, name)
            .newer_notice(&runner.cx, name)
            .inspect(|notice| terminal.progress.note(notice));
        let restrictions = runner.terms_in_use(name).map(|(_, restrictions)| restrictions).unwrap_or_default();
        let terms = (runnable.record.verified.image_id.clone(), restrictions);
        let mounts = runnable.authorized.access().mounts.clone();
        let (_, launch) = runner.launch(runnable, Arc::new(say)).await?;
        let (profile, process, replies) = launch.attach().await?;
        let server = Rc::new(Server::new(profile, process, mounts, terms, number));
        let _ = started.unbounded_send((Rc::clone(&server), replies));
        Ok(server)
    };
    let inward = async {
        pass_requests(runner, client, start).await?;
        std::future::pending().await
    };
    let outward = async {
        let mut ends = servers
            .map(|(server, replies)| async move { (server.pass_replies(replies, client).await, server) })
            .buffer_unordered(usize::MAX);
        while let Some((end, server)) = ends.next().await {
            match end {
                End::Expected => {}
                End::ClientGone | End::Exited(Some(0)) => break,
                End::Exited(Some(status)) => {
                    let error = Kind::Unexpected.error(format!("{} exited with status {status}", server.name()));
                    return Err(error.hint("its stderr is above"));
                }
                End::Exited(None) => {
                    let error = Kind::NoEngine.error("the connection to the engine was lost");
                    return Err(error.hint("start the engine again"));
                }
            }
        }
        Ok(Report::default())
    };
    tokio::select! {
        biased;
        failed = inward => failed,
        ended = outward => ended,
    }
}

/// Sends stdin to the tool until it ends. A request gets a new container if the mounts need one,
/// and a call does if the tool has changed.
async fn pass_requests(runner: &Runner, client: &Client, start: impl AsyncFn(u64) -> Result<Rc<Server>>) -> Result<()> {
    let mut server = start(1).await?;
    let mut finishing: Vec<Weak<Server>> = Vec::new();
    let mut session: Vec<Vec<u8>> = Vec::new();
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = if runner.is_restricted(server.name()) { unambiguous(&line) } else { Ok(line) };
        let line = match line {
            Ok(line) => line,
            Err(cause) => {
                let error =
                    json!({ "code": -32700, "message": format!("Each line must be one JSON-RPC message: {cause}") });
                let _ = client.write(json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string().into()).await;
                continue;
            }
        };
        let envelope = Envelope::of(&line);
        let method = envelope.as_ref().and_then(|envelope| envelope.method.as_deref());
        let is_call = method == Some("tools/call");
        if envelope.as_ref().is_some_and(|envelope| !envelope.is_request()) {
            // A cancellation or an answer may be for a call that an earlier container is finishing.
            finishing.iter().filter_map(Weak::upgrade).for_each(|old| old.pass(line.clone(), envelope.as_ref()));
        } else if !server.can_take_request().await || (is_call && !server.is_current(runner)) {
            let next = match start(server.number + 1).await {
                Ok(next) => next,
                Err(error) if is_call => {
                    refuse(client, envelope, error).await;
                    continue;
                }
                Err(error) => return Err(error),
            };
            server.end_input();
            finishing.push(Rc::downgrade(&server));
            server = next;
            session.iter().for_each(|line| server.replay(line));
        }
        if method.is_some_and(|method| SESSION_METHODS.contains(&method)) {
            session.push(line.clone());
        }
        if !is_call {
            server.pass(line, envelope.as_ref());
        } else if let Err(error) = server.call(line, envelope.as_ref(), runner, client).await {
            refuse(client, envelope, error).await;
        }
    }
    server.end_input();
    Ok(())
}

async fn refuse(client: &Client, call: Option<Envelope>, error: Error) {
    let reply = json!({ "jsonrpc": "2.0", "id": call.and_then(|call| call.id), "result": failure(error) });
    let _ = client.write(reply.to_string().into()).await;
}
