//! Puts stand-ins in the place of secrets, so that a link which held one still works.

use std::sync::Arc;

use regex::bytes::Regex;

use crate::{redact, sandbox::BoundSecret};

/// One mask for each secret.
pub struct Masks(Vec<Mask>);

struct Mask {
    secret: Regex,
    /// In bytes.
    longest_match: usize,
    stand_in: String,
}

/// Masks a stream. It keeps what each mask has not decided on yet.
pub(super) struct Masking {
    masks: Arc<Masks>,
    held: Vec<Vec<u8>>,
    pub has_found: bool,
}

impl Masks {
    pub fn new(secrets: &[BoundSecret]) -> Arc<Self> {
        let masks = secrets.iter().filter_map(|BoundSecret { value, stand_in, .. }| {
            // The name of a header, or of a host in a link, may come back in another case.
            let pattern = format!("(?i){}", redact::pattern_for_replies(value)?);
            let longest_match = regex_syntax::parse(&pattern).ok().and_then(|parsed| parsed.properties().maximum_len());
            let longest_match = longest_match.unwrap_or(usize::MAX);
            Some(Mask { secret: redact::compile(&pattern), longest_match, stand_in: stand_in.clone() })
        });
        let mut masks: Vec<_> = masks.collect();
        // One secret may hold another.
        masks.sort_by_key(|mask| std::cmp::Reverse(mask.longest_match));
        Arc::new(Self(masks))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(self: &Arc<Self>, whole: &[u8]) -> Vec<u8> {
        Masking::new(self).push(whole, true)
    }

    pub fn finds(&self, whole: &[u8]) -> bool {
        self.0.iter().any(|mask| mask.secret.is_match(whole))
    }
}

impl Masking {
    pub fn new(masks: &Arc<Masks>) -> Self {
        Self { masks: Arc::clone(masks), held: vec![Vec::new(); masks.0.len()], has_found: false }
    }

    /// Returns what can be passed on by now.
    pub fn push(&mut self, chunk: &[u8], is_last: bool) -> Vec<u8> {
        self.masks.0.iter().zip(&mut self.held).fold(chunk.into(), |chunk, (mask, held)| {
            held.extend(chunk);
            mask.drain(held, is_last, &mut self.has_found)
        })
    }
}

impl Mask {
    /// The end of `held` stays, since a secret may begin there. It stays whatever it says: if only a true beginning
    /// did, a tool could have guesses echoed and learn the value a character at a time. No bound secret has a control
    /// character, so a line, and with it an event of a stream, goes on at once.
    fn drain(&self, held: &mut Vec<u8>, is_last: bool, has_found: &mut bool) -> Vec<u8> {
        let undecided = held.iter().rev().take(self.longest_match).take_while(|byte| !byte.is_ascii_control());
        let decided = held.len() - if is_last { 0 } else { undecided.count() };
        let (mut masked, mut done) = (Vec::with_capacity(decided), 0);
        for found in self.secret.find_iter(held).take_while(|found| found.start() < decided) {
            masked.extend(&held[done..found.start()]);
            masked.extend(self.stand_in.as_bytes());
            done = found.end();
            *has_found = true;
        }
        masked.extend(held.drain(..decided.max(done)).skip(done));
        masked
    }
}
