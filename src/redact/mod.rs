//! Finds secrets in text, however a program has escaped them.
//!
//! The supervisor does the same in `redact.mjs`. `tests/fixtures/redaction.json` holds the cases that both must pass.

mod chance;

use std::borrow::Cow;

use base64::prelude::*;
use regex::bytes::{Regex, RegexBuilder};

/// Hiding a shorter value would only garble the text around it.
const MIN_SECRET_LENGTH: usize = 4;
/// A longer secret is looked for in pieces, since JavaScript limits the size of a pattern.
const MAX_PIECE_LENGTH: usize = 2048;
/// No escaped piece is longer, so a search in chunks misses nothing if they overlap by this.
pub const MAX_MATCH_BYTES: usize = MAX_PIECE_LENGTH * 32;
const SHORT_ESCAPES: [(char, &str); 3] = [('\n', "n"), ('\r', "r"), ('\t', "t")];
const ENTITIES: [(char, &str); 5] = [('"', "quot"), ('&', "amp"), ('\'', "apos"), ('<', "lt"), ('>', "gt")];

#[derive(Clone, Default)]
pub struct Redactor {
    any: Option<Regex>,
    /// Finds only what cannot be there by chance.
    unmistakable: Option<Regex>,
}

impl Redactor {
    pub fn new(secrets: &[String]) -> Self {
        let values = secrets.iter().flat_map(|secret| chance::unmistakable_parts(secret));
        let unmistakable = pattern_of(values.flat_map(forms), chance::MIN_LENGTH);
        let long_enough = secrets.iter().filter(|secret| secret.len() >= MIN_SECRET_LENGTH);
        // Logs are redacted a line at a time.
        let with_lines = long_enough.flat_map(|secret| forms(secret).chain(secret.lines().map(String::from)));
        let any = pattern_of(with_lines, MIN_SECRET_LENGTH);
        Self { any: any.as_deref().map(compile), unmistakable: unmistakable.as_deref().map(compile) }
    }

    pub fn is_empty(&self) -> bool {
        self.any.is_none()
    }

    /// For errors and logs, where a garbled word costs little.
    pub fn redact(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact_log(text.as_bytes())).into()
    }

    /// The same for bytes, which need not be text.
    pub fn redact_log<'a>(&self, log: &'a [u8]) -> Cow<'a, [u8]> {
        replace(self.any.as_ref(), log)
    }

    /// For a result, whose data must not change because it happens to equal a weak password.
    pub fn redact_data<'a>(&self, data: &'a [u8]) -> Cow<'a, [u8]> {
        replace(self.unmistakable.as_ref(), data)
    }

    /// Whether [`Self::redact_data`] would change `data`.
    pub fn finds_in_data(&self, data: &[u8]) -> bool {
        self.unmistakable.as_ref().is_some_and(|secrets| secrets.is_match(data))
    }
}

fn replace<'a>(secrets: Option<&Regex>, text: &'a [u8]) -> Cow<'a, [u8]> {
    secrets.map_or(text.into(), |secrets| secrets.replace_all(text, &b"[redacted]"[..]))
}

/// A regular expression for a bound secret, as a reply may hold it. `None` if data could hold it by chance.
pub fn pattern_for_replies(secret: &str) -> Option<String> {
    let parts = chance::unmistakable_parts(secret).chain(chance::credential_in(secret));
    pattern_of(parts.flat_map(forms), chance::MIN_LENGTH)
}

/// Whether `secret` can be told from the data of a reply, which binding it to a host needs.
pub fn can_be_bound(secret: &str) -> bool {
    chance::is_unmistakable(secret.trim())
}

/// Gives a regular expression for any of `forms`. `None` if all are too short to look for.
fn pattern_of(forms: impl Iterator<Item = String>, min_length: usize) -> Option<String> {
    let forms: Vec<Vec<char>> = forms.map(|form| form.chars().collect()).collect();
    let mut pieces: Vec<String> =
        forms.iter().flat_map(|form| form.chunks(MAX_PIECE_LENGTH)).map(String::from_iter).collect();
    pieces.retain(|piece| piece.len() >= min_length);
    // The longest comes first, since one secret may begin with another.
    pieces.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
    pieces.dedup();
    let patterns: Vec<String> = pieces.iter().map(|piece| piece.chars().map(spellings).collect()).collect();
    (!patterns.is_empty()).then(|| patterns.join("|"))
}

/// For a pattern of this module.
pub fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).size_limit(usize::MAX).build().expect("every character of a secret is escaped")
}

/// The secret, and what it becomes inside base64.
fn forms(secret: &str) -> impl Iterator<Item = String> {
    // Base64 takes three bytes at a time, so it depends on the offset. Digits shared with a neighbour are left out.
    let in_base64 = (0..3).map(|offset: usize| {
        let encoded = BASE64_STANDARD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned()
    });
    [secret.to_owned()].into_iter().chain(in_base64)
}

/// How URLs, HTML and string literals write one character. A literal may be nested in another, which doubles its backslashes.
fn spellings(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.into();
    }
    let (code, backslashes) = (u32::from(c), r"\\{1,4}");
    let mut escapes = vec![
        c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("{backslashes}u{unit:04x}")).collect(),
        format!("{backslashes}x{code:02x}|&#0?{code};|&#x{code:x};"),
    ];
    let name_in = |table: &[(char, &'static str)]| table.iter().find(|(named, _)| *named == c).map(|(_, name)| *name);
    escapes.extend(name_in(&SHORT_ESCAPES).map(|letter| format!("{backslashes}{letter}")));
    escapes.extend(name_in(&ENTITIES).map(|name| format!("&{name};")));
    escapes.extend((c == ' ').then(|| r"\+".into()));
    format!(r"(?:(?i-u:{})|\\{{0,3}}\x{{{code:x}}})", escapes.join("|"))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::Redactor;

    #[derive(Deserialize)]
    struct Case {
        name: String,
        secrets: Vec<String>,
        text: String,
        redacted: String,
        /// What a successful result gives, if that is something else.
        in_result: Option<String>,
    }

    #[test]
    fn the_shared_cases_are_redacted() {
        let cases: Vec<Case> = serde_json::from_str(include_str!("../../tests/fixtures/redaction.json")).unwrap();
        for Case { name, secrets, text, redacted, in_result } in cases {
            let redactor = Redactor::new(&secrets);
            assert_eq!(redactor.redact(&text), redacted, "{name}");
            let result = String::from_utf8(redactor.redact_data(text.as_bytes()).into()).unwrap();
            assert_eq!(result, in_result.unwrap_or(redacted), "{name}");
        }
    }
}
