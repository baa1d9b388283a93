//! The gateway's side of `smith exec`.

use std::{collections::HashSet, io, sync::Arc};

use tokio::sync::mpsc;

use super::{
    asked::Asked,
    wire::{Reply, Request, RunEnding, Wire},
};
use crate::{
    exec::Run,
    progress::{Event, Progress},
    protocol::{FailedCommand, Outputs},
    restriction::Confirmer,
    runner::{Exec, Ran, Runner, Streams},
    session::CallControl,
    trust::Halt,
};

/// The run is cancelled if the command goes away.
pub async fn attend(runner: &Runner, run: &Run, outputs: Outputs, wire: Wire) -> io::Result<()> {
    let (mut sending, mut receiving) = wire.split();
    let (to_command, events) = mpsc::unbounded_channel();
    let (from_command, mut output) = mpsc::unbounded_channel();
    let (teller, mut told) = mpsc::unbounded_channel();
    let progress_teller = teller.clone();
    let progress = Progress::new(move |event| match event {
        Event::Step(step) => _ = progress_teller.send(Reply::Step(step.into())),
        Event::Note(note) => _ = progress_teller.send(Reply::Stderr(note.into())),
        Event::Detail(_) | Event::Ready => {}
    });
    let on_stderr =
        Arc::new(move |lines: &str| _ = teller.send(Reply::Stderr(lines.trim_start_matches("smith: ").into())));
    let (confirmer, mut questions) = Confirmer::open();
    let asked = Asked::default();
    let control = CallControl { confirmer, ..CallControl::default() };
    let cancel = control.cancel.clone();

    let listening = async {
        loop {
            match receiving.receive().await {
                Ok(Request::Command(event)) => _ = to_command.send(event),
                Ok(Request::Answer(answer)) => asked.answer(answer),
                _ => break,
            }
        }
        cancel.cancel();
        std::future::pending().await
    };
    let streams = Some(Streams { outputs, to_command: events, from_command, on_stderr });
    let exec = Exec { client: "shell", owner: None, run, streams, inline_bytes: None, control, progress: &progress };
    let running = async {
        tokio::select! { ran = runner.exec(exec) => ran, never = listening => never }
    };
    let mut said = HashSet::new();
    // It ends once the run has dropped its streams.
    let passing_on = async {
        loop {
            let reply = tokio::select! {
                biased;
                Some(reply) = told.recv() => reply,
                event = output.recv() => if let Some(event) = event { Reply::Command(event) } else { break },
                Some(question) = questions.recv() => asked.add(question),
            };
            let is_repeated = matches!(&reply, Reply::Step(text) | Reply::Stderr(text) if !said.insert(text.clone()));
            if !is_repeated {
                let _ = sending.send(&reply).await;
            }
        }
    };
    let (mut ran, ()) = tokio::join!(running, passing_on);
    if let Ok(Ran { outcome: Ok(outcome), .. }) = &mut ran {
        outcome.notices.retain(|notice| !said.contains(&notice.to_string()));
    }
    sending.send(&reply_to(ran)).await
}

fn reply_to(ran: Result<Ran, Halt>) -> Reply {
    Reply::Ended(match ran {
        Ok(Ran { id, outcome: Ok(outcome) }) => {
            let failure = outcome.result.structured_content.and_then(|failure| serde_json::from_value(failure).ok());
            RunEnding::Ran { id, failure, notices: outcome.notices }
        }
        // The status is that of the program `timeout`.
        Ok(Ran { id, outcome: Err(notices) }) => {
            let failure =
                FailedCommand { status: 124, remark: Some("the command was stopped at its --timeout".into()) };
            RunEnding::Ran { id, failure: Some(failure), notices }
        }
        Err(Halt::NeedsApproval(ask)) => RunEnding::NeedsApproval { revision: ask.revision.id },
        Err(halt) => return Reply::Failed(halt.into()),
    })
}
