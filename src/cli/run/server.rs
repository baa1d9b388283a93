//! One container behind `smith run`, and the requests that it has yet to answer.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    io,
    sync::Arc,
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncWriteExt, Stdout},
    sync::{Mutex, mpsc},
};

use super::restricted::ConfirmedCalls;
use crate::{
    egress::OpenCall,
    error::Result,
    notice::{self, Form, Notice},
    progress::Progress,
    protocol::{Envelope, Report},
    restriction::{Confirmer, Restriction},
    runner::{ClientKey, Generation, Runner, StateUsers},
    sandbox::{Mount, Profile},
    session::{CallControl, Process},
    undo::{Keeper, Subject},
};

/// Begins the ID of a request that smith repeats, whose reply the client has had already.
const REPLAYED: &str = "smith-replayed-";

/// There is only one.
const CLIENT: ClientKey = ClientKey::Session(0);

pub struct Client {
    pub stdout: Mutex<Stdout>,
    pub state: RefCell<StateUsers>,
    pub confirmed: ConfirmedCalls,
}

pub struct Server {
    profile: Profile,
    process: Process,
    mounts: Vec<Mount>,
    /// Its image, and the restrictions on its requests.
    terms: (String, Vec<Restriction>),
    /// Its place among the containers of this command, from 1.
    pub number: u64,
    restarts: Cell<u64>,
    /// By ID, the requests. `None` stands for one that is no call.
    unanswered: RefCell<HashMap<Value, Option<Call>>>,
    has_input_ended: Cell<bool>,
}

struct Call {
    open: Arc<OpenCall>,
    keeper: Keeper,
}

pub enum End {
    /// It has finished its input, or another container is to take its place.
    Expected,
    ClientGone,
    /// There is no status if the engine was lost.
    Exited(Option<i64>),
}

impl Server {
    pub fn new(
        profile: Profile,
        process: Process,
        mounts: Vec<Mount>,
        terms: (String, Vec<Restriction>),
        number: u64,
    ) -> Self {
        Self {
            profile,
            process,
            mounts,
            terms,
            number,
            restarts: 0.into(),
            unanswered: RefCell::default(),
            has_input_ended: false.into(),
        }
    }

    pub fn name(&self) -> &str {
        &self.profile.name
    }

    pub async fn can_take_request(&self) -> bool {
        self.process.input().until_room().await;
        self.process.catch_up().await;
        self.process.can_take_requests()
    }

    /// Whether it is still what a call of its tool would get.
    pub fn is_current(&self, runner: &Runner) -> bool {
        runner.terms_in_use(self.name()).as_ref() == Some(&self.terms)
    }

    /// Sends a line that is not a call.
    pub fn pass(&self, line: Vec<u8>, envelope: Option<&Envelope>) {
        match envelope {
            // A cancelled call gets no reply, and its yes must not outlast it.
            Some(Envelope { method: Some(method), .. }) if method == "notifications/cancelled" => {
                let cancelled = self.unanswered.borrow_mut().remove(&param_of(&line, "requestId"));
                cancelled.flatten().into_iter().for_each(|call| call.keeper.cancel());
            }
            Some(Envelope { id: Some(id), method: Some(_), .. }) => {
                self.unanswered.borrow_mut().insert(id.clone(), None);
            }
            _ => {}
        }
        self.process.input().send(line);
    }

    /// Sends a call, unless a restriction refuses it.
    pub async fn call(
        &self,
        line: Vec<u8>,
        envelope: Option<&Envelope>,
        runner: &Runner,
        client: &Client,
    ) -> Result<()> {
        let name = self.name();
        let confirmed =
            if runner.is_restricted(name) { client.confirmed.admit(runner, name, &line).await? } else { None };
        if let Some(id) = envelope.and_then(|envelope| envelope.id.clone()) {
            let subject = || Subject::call(name, param_of(&line, "name").as_str().unwrap_or(name));
            let keeper = runner.keep_undo(&self.mounts, subject, &CallControl::default(), &Progress::silent()).await?;
            if self.remembers() {
                client.state.borrow_mut().add(&CLIENT, self.generation());
            }
            let open = self.process.begin_call(confirmed, Confirmer::default());
            self.unanswered.borrow_mut().insert(id, Some(Call { open, keeper }));
        }
        self.process.input().send(line);
        Ok(())
    }

    /// Sends a line that an earlier container has answered.
    pub fn replay(&self, line: &[u8]) {
        let Ok(mut message) = serde_json::from_slice::<Value>(line) else { return };
        if let Some(id) = message.get_mut("id") {
            *id = format!("{REPLAYED}{id}").into();
        }
        self.process.input().send(message.to_string());
    }

    pub fn end_input(&self) {
        self.has_input_ended.set(true);
        self.process.end_input();
    }

    /// Writes its `replies` to the `client` until it ends.
    pub async fn pass_replies(&self, mut replies: mpsc::Receiver<Vec<u8>>, client: &Client) -> End {
        while let Some(line) = replies.recv().await {
            if let Some(line) = self.for_client(line, client).await
                && client.write(line).await.is_err()
            {
                self.process.kill().await;
                return End::ClientGone;
            }
        }
        let status = self.process.exit_status().await;
        if status == Some(0) && self.has_input_ended.get() {
            return End::Expected;
        }
        if self.process.sees_mounts_rightly() {
            return End::Exited(status);
        }
        let message = format!("the tool stopped before it answered; {}", self.process.stderr());
        for id in self.unanswered.take().into_keys() {
            let reply = json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32603, "message": message } });
            let _ = client.write(reply.to_string().into()).await;
        }
        End::Expected
    }

    /// Gives a line with the notices that wait, or nothing if the line is not for the client.
    async fn for_client(&self, line: Vec<u8>, client: &Client) -> Option<Vec<u8>> {
        let Some(Envelope { id: Some(id), method: None, result }) = Envelope::of(&line) else { return Some(line) };
        client.confirmed.note_reply(&id, &line);
        let request = self.unanswered.borrow_mut().remove(&id);
        if request.is_none() && id.as_str().is_some_and(|id| id.starts_with(REPLAYED)) {
            return None;
        }
        let mut notices = Vec::new();
        if let Some(Call { open, keeper }) = request.flatten() {
            let changed = keeper.finish().await;
            if result.is_some() {
                notices = [self.take_notices(client), open.take_notices(), changed].concat();
            }
        }
        // Most replies pass byte for byte.
        if notices.is_empty() && !Report::may_be_in(&line) {
            return Some(line);
        }
        let Ok(mut reply) = serde_json::from_slice(&line) else { return Some(line) };
        notice::with_result_in(&mut reply, |result| {
            let report = Report::take_from(result);
            self.restarts.set(self.restarts.get().max(report.restarts));
            notices.extend(Notice::all_in(&report).into_iter().chain(self.take_notices(client)));
            notices.sort();
            notices.dedup();
            notice::render(result, &notices, Form::Resource);
        });
        Some(reply.to_string().into())
    }

    fn take_notices(&self, client: &Client) -> Vec<Notice> {
        let loss = client.state.borrow_mut().take_loss(&CLIENT, self.generation(), self.remembers());
        loss.map(|_| Notice::StateLost).into_iter().chain(self.process.take_notices()).collect()
    }

    fn remembers(&self) -> bool {
        self.profile.stateful || self.process.remembers()
    }

    fn generation(&self) -> Generation {
        Generation { container: self.number, restarts: self.restarts.get() }
    }
}

impl Client {
    pub async fn write(&self, mut line: Vec<u8>) -> io::Result<()> {
        let mut stdout = self.stdout.lock().await;
        line.push(b'\n');
        stdout.write_all(&line).await?;
        stdout.flush().await
    }
}

fn param_of(line: &[u8], key: &str) -> Value {
    serde_json::from_slice::<Value>(line).unwrap_or_default()["params"][key].clone()
}
