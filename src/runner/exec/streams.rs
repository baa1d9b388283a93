//! Carries a command's standard streams between its container and `smith exec`, less the secrets in its output.

use std::pin::pin;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{
    exec::MAX_CODE_BYTES,
    notice::Notice,
    outcome::Outcome,
    protocol::{FromCommand, Outputs, Stream, ToCommand},
    recording::MAX_TEXT_BYTES,
    redact::{MAX_MATCH_BYTES, Redactor},
    session::Process,
    stderr::OnStderr,
    trust::Halt,
};

/// Neither end sends more than the other has asked for, so the channels stay short.
pub struct Streams {
    pub outputs: Outputs,
    pub to_command: mpsc::UnboundedReceiver<ToCommand>,
    pub from_command: mpsc::UnboundedSender<FromCommand>,
    /// Hears smith's own lines about the container.
    pub on_stderr: OnStderr,
}

/// The start of what has passed, which is what a test is made of.
#[derive(Default)]
pub struct Transcript {
    pub stdin: Vec<u8>,
    /// It counts as input once the command has begun to read it.
    offered: Vec<u8>,
    stdout: Vec<u8>,
}

/// One stream of output. Its last line is held until it is whole, since a secret may span two chunks.
struct Lines<'a> {
    stream: Stream,
    redactor: &'a Redactor,
    held: Vec<u8>,
    has_redacted: bool,
}

impl Streams {
    pub(super) async fn carry_during(
        mut self,
        process: &Process,
        transcript: &mut Transcript,
        call: impl Future<Output = Result<Outcome, Halt>>,
    ) -> Result<Outcome, Halt> {
        let redactor = process.redactor();
        let mut lines = [Stream::Stdout, Stream::Stderr].map(|stream| Lines::new(stream, redactor));
        let mut events = process.follow_command();
        let mut call = pin!(call);
        let mut has_begun = false;
        let ended = loop {
            tokio::select! {
                biased;
                Some(event) = self.to_command.recv(), if has_begun => {
                    transcript.note_sent(&event);
                    process.tell_command(event);
                }
                Some(event) = events.recv() => {
                    has_begun = true;
                    self.pass_on(without_secrets(event, &mut lines), transcript);
                }
                ended = &mut call => break ended,
            }
        };
        while let Ok(event) = events.try_recv() {
            self.pass_on(without_secrets(event, &mut lines), transcript);
        }
        for rest in lines.iter_mut().filter(|rest| !rest.held.is_empty()) {
            self.pass_on(FromCommand::Output(rest.stream, rest.take(0)), transcript);
        }
        let mut outcome = ended?;
        outcome.notices.extend(lines.iter().any(|one| one.has_redacted).then_some(Notice::Redacted));
        Ok(outcome)
    }

    fn pass_on(&self, event: FromCommand, transcript: &mut Transcript) {
        transcript.note_received(&event);
        let _ = self.from_command.send(event);
    }
}

/// An output that is held back still goes on as an empty one, since each is answered with room for the next.
fn without_secrets(event: FromCommand, lines: &mut [Lines; 2]) -> FromCommand {
    let FromCommand::Output(stream, chunk) = event else { return event };
    FromCommand::Output(stream, lines[stream as usize].push(chunk))
}

/// It keeps one byte more than `limit`, which shows that there was more.
fn keep_start(start: &mut Vec<u8>, chunk: &[u8], limit: usize) {
    start.extend(&chunk[..chunk.len().min(limit + 1 - start.len())]);
}

impl Transcript {
    fn note_sent(&mut self, event: &ToCommand) {
        match event {
            ToCommand::Input(chunk) => keep_start(&mut self.stdin, chunk, MAX_CODE_BYTES),
            ToCommand::Offer(chunk) => self.offered.clone_from(chunk),
            _ => {}
        }
    }

    fn note_received(&mut self, event: &FromCommand) {
        match event {
            FromCommand::WantsInput => self.stdin.append(&mut self.offered),
            FromCommand::Output(Stream::Stdout, chunk) => keep_start(&mut self.stdout, chunk, MAX_TEXT_BYTES),
            FromCommand::Output(Stream::Stderr, _) => {}
        }
    }

    /// Gives the input as a test can hold it, or else why none can.
    pub fn stdin(&self) -> Result<String, String> {
        let text = String::from_utf8(self.stdin.clone()).ok().filter(|text| text.len() <= MAX_CODE_BYTES);
        text.ok_or_else(|| format!("its stdin was over {} KiB, or not text", MAX_CODE_BYTES >> 10))
    }

    /// Gives the result that a tool would have had, which for a command is its output.
    pub fn result_of(&self, Outcome { result, .. }: &Outcome) -> Value {
        let mut result = json!(result);
        if !self.stdout.is_empty() {
            result["content"] = json!([{ "type": "text", "text": String::from_utf8_lossy(&self.stdout) }]);
        }
        result
    }
}

impl<'a> Lines<'a> {
    fn new(stream: Stream, redactor: &'a Redactor) -> Self {
        Self { stream, redactor, held: Vec::new(), has_redacted: false }
    }

    /// Gives what can be passed on by now, which may be nothing.
    fn push(&mut self, chunk: Vec<u8>) -> Vec<u8> {
        if self.redactor.is_empty() {
            return chunk;
        }
        self.held.extend(chunk);
        let last_line = self.held.iter().rev().take_while(|byte| !matches!(byte, b'\n' | b'\r'));
        let undecided = last_line.take(MAX_MATCH_BYTES).count();
        self.take(undecided)
    }

    /// Gives all but the last `undecided` bytes. Those lose their whole secrets too, so that none is cut in two.
    fn take(&mut self, undecided: usize) -> Vec<u8> {
        let clean = match self.stream {
            Stream::Stdout => self.redactor.redact_data(&self.held),
            Stream::Stderr => self.redactor.redact_log(&self.held),
        };
        self.has_redacted |= *clean != self.held;
        let mut clean = clean.into_owned();
        self.held = clean.split_off(clean.len().saturating_sub(undecided));
        clean
    }
}

#[cfg(test)]
mod tests {
    use super::{Lines, MAX_MATCH_BYTES, Redactor, Stream};

    #[test]
    fn a_secret_is_redacted_wherever_the_chunks_divide_it() {
        let secret = "aB3xK9mQ-7Zt2";
        let redactor = Redactor::new(&[secret.into()]);
        for before in ["line\n".into(), "x".repeat(MAX_MATCH_BYTES + 3)] {
            for at in 0..secret.len() {
                let mut lines = Lines::new(Stream::Stdout, &redactor);
                let first = lines.push(format!("{before}{}", &secret[..at]).into());
                let passed = [first, lines.push(format!("{}\nend", &secret[at..]).into()), lines.take(0)].concat();
                assert!(passed == format!("{before}[redacted]\nend").into_bytes(), "divided at {at}");
            }
        }
    }
}
