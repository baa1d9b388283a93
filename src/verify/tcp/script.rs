//! Chooses the entry that answers a request, and counts how often each has been used. Nothing here reads or waits.

use std::cmp::Reverse;

use base64::prelude::*;
use serde_json::{Value, json};

use super::request::Request;
use crate::{
    spec::TcpEntry,
    text,
    verify::expect::Mismatch,
    yaml::{List, Or},
};

const MAX_REQUEST_BYTES: usize = 16 << 20;

/// The entries of one host and port, which all its connections share.
pub struct Script {
    pub address: String,
    entries: Vec<Entry>,
    last_request: Option<Vec<u8>>,
}

struct Entry {
    written: TcpEntry,
    /// Its request, if that is in base64.
    binary: Option<Vec<u8>>,
    uses: usize,
}

pub struct Answer {
    /// The index of the entry that has given it.
    pub entry: usize,
    /// How many of the client's bytes it answers.
    pub taken: usize,
    pub reply: Vec<u8>,
    pub closes: bool,
}

/// What a connection has sent that has no answer yet.
#[derive(Clone, Copy)]
pub struct Unanswered<'a> {
    pub bytes: &'a [u8],
    /// The entry that the connection has used last.
    pub after: Option<usize>,
    /// Whether the client has ended its side, which also ends a request.
    pub is_all: bool,
}

impl Script {
    pub fn new(address: &str, entries: &List<TcpEntry>) -> Self {
        let entry = |written: &TcpEntry| {
            let binary = if let Some(Or::Long(binary)) = &written.request { Some(binary.bytes()) } else { None };
            Entry { written: written.clone(), binary, uses: 0 }
        };
        Self { address: address.into(), entries: entries.iter().map(entry).collect(), last_request: None }
    }

    pub fn greets_in_tls(&self) -> bool {
        self.entries.first().is_some_and(|first| first.written.tls)
    }

    pub fn greet(&mut self) -> Result<Option<Answer>, Box<Mismatch>> {
        let Some(greeting) = self.entries.first().filter(|first| first.written.is_greeting()) else { return Ok(None) };
        if greeting.is_spent() {
            let problem = format!("{} got more connections than the `times` of its greeting", self.address);
            return Err(Mismatch::new(problem, greeting.uses, greeting.uses + 1).into());
        }
        Ok(Some(self.answer_with(0, 0)))
    }

    /// Answers the first request in `sent`. `None` if more of it must come.
    pub fn answer(&mut self, sent: Unanswered) -> Result<Option<Answer>, Box<Mismatch>> {
        let until = self.until(sent.after);
        let Some(request) = self.first_request(sent, until) else {
            if sent.bytes.len() <= MAX_REQUEST_BYTES {
                return Ok(None);
            }
            return Err(self.refusal(&format!("a request of over {} MiB", MAX_REQUEST_BYTES >> 20), sent.bytes, until));
        };
        let fitting: Vec<_> = self.asked(until).filter(|(_, entry)| entry.fits(&request)).collect();
        // Of those that are as exact, each has its turn and the last is repeated.
        let rank =
            |(index, entry): &&(usize, &Entry)| (entry.exactness(), entry.is_owed().then_some(Reverse(*index)), *index);
        match fitting.iter().filter(|(_, entry)| !entry.is_spent()).max_by_key(rank) {
            Some(&(index, _)) => {
                self.last_request = Some(request.shown().into());
                Ok(Some(self.answer_with(index, request.bytes.len())))
            }
            None if fitting.is_empty() => Err(self.refusal("a request that no entry fits", request.shown(), until)),
            None => Err(self.refusal("a request more often than its `times`", request.shown(), until)),
        }
    }

    /// The failure of a request that never ends.
    pub fn unfinished(&self, sent: Unanswered) -> Mismatch {
        let until = self.until(sent.after);
        let ending = until
            .map_or("which needs a line break or an entry's `until`".into(), |until| format!("which needs {until:?}"));
        *self.refusal(&format!("a request with no end, {ending}"), sent.bytes, until)
    }

    /// The first entry that has not been used as often as it must be.
    pub fn owed(&self) -> Option<Value> {
        self.entries.iter().find(|entry| entry.is_owed()).map(Entry::described)
    }

    /// The last that has had an answer.
    pub fn last_request(&self) -> Option<Value> {
        self.last_request.as_deref().map(evidence)
    }

    fn first_request<'a>(&self, sent: Unanswered<'a>, until: Option<&str>) -> Option<Request<'a>> {
        let Unanswered { bytes, is_all, .. } = sent;
        let binaries = || self.asked(until).filter_map(|(_, entry)| entry.binary.as_deref());
        if let Some(length) = binaries().filter(|whole| bytes.starts_with(whole)).map(<[u8]>::len).max() {
            return Some(Request::of(&bytes[..length]));
        }
        if bytes.is_empty() || (!is_all && binaries().any(|whole| whole.starts_with(bytes))) {
            return None;
        }
        // With no entry for text, a line break would end nothing.
        if self.asked(until).all(|(_, entry)| entry.binary.is_some()) {
            return Some(Request::of(bytes));
        }
        Request::first_in(bytes, until).or(is_all.then(|| Request::of(bytes)))
    }

    /// What ends the request that follows the entry `after`. The first entry follows the last.
    /// Neighbours with the same `until` are choices for one request, as are the bodies of two mails.
    fn until(&self, after: Option<usize>) -> Option<&str> {
        let later = &self.entries[after.map_or(0, |index| index + 1)..];
        let in_turn = later.iter().chain(&self.entries).filter(|entry| !entry.written.is_greeting());
        let mut endings = in_turn.map(|entry| entry.written.until.as_deref());
        match after.and_then(|index| self.entries[index].written.until.as_deref()) {
            None => endings.next().flatten(),
            // The other choices for the request that has just been answered are passed over.
            used => endings.find(|ending| *ending != used).unwrap_or(used),
        }
    }

    /// The entries for a request that ends with `until`, with their indexes.
    fn asked(&self, until: Option<&str>) -> impl Iterator<Item = (usize, &Entry)> {
        let entries = self.entries.iter().enumerate();
        entries.filter(move |(_, Entry { written, .. })| !written.is_greeting() && written.until.as_deref() == until)
    }

    fn answer_with(&mut self, index: usize, taken: usize) -> Answer {
        let Entry { written, uses, .. } = &mut self.entries[index];
        *uses += 1;
        Answer { entry: index, taken, reply: written.reply(), closes: written.close }
    }

    fn refusal(&self, what: &str, sent: &[u8], until: Option<&str>) -> Box<Mismatch> {
        let expected: Vec<_> = self.asked(until).map(|(_, entry)| entry.described()).collect();
        Mismatch::new(format!("{} got {what}", self.address), expected, evidence(sent)).into()
    }
}

impl Entry {
    fn fits(&self, request: &Request) -> bool {
        let begins_rightly = match &self.written.request {
            Some(Or::Short(words)) => request.begins_with(words),
            Some(Or::Long(_)) => self.binary.as_deref() == Some(request.bytes),
            None => true,
        };
        begins_rightly && self.written.contains.iter().all(|text| request.contains(text))
    }

    fn exactness(&self) -> usize {
        let of_request = match &self.written.request {
            Some(Or::Short(words)) => words.len(),
            _ => self.binary.as_ref().map_or(0, Vec::len),
        };
        of_request + self.written.contains.iter().map(String::len).sum::<usize>()
    }

    fn is_owed(&self) -> bool {
        self.uses < self.written.times.unwrap_or(1)
    }

    fn is_spent(&self) -> bool {
        Some(self.uses) == self.written.times
    }

    /// What it waits for, in the spec's own keys.
    fn described(&self) -> Value {
        let TcpEntry { request, contains, until, times, .. } = &self.written;
        let contains = (!contains.is_empty()).then_some(contains);
        match (request, contains, until, times) {
            (None, None, None, None) => "a connection".into(),
            (None, None, None, Some(times)) => text::count(*times, "connection").into(),
            (Some(request), None, None, None) => json!(request),
            _ => crate::json::without_nulls(
                json!({ "request": request, "contains": contains, "until": until, "times": times }),
            ),
        }
    }
}

/// Gives `sent` in a form that can be copied into an entry.
fn evidence(sent: &[u8]) -> Value {
    let is_text = |text: &&str| !text.contains(|c: char| c.is_control() && !c.is_whitespace());
    match str::from_utf8(sent).ok().filter(is_text) {
        Some(text) => text.strip_suffix("\r\n").unwrap_or(text).into(),
        None => json!({ "base64": BASE64_STANDARD.encode(sent) }),
    }
}
