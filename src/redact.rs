//! Finds secrets in text, however a program has escaped them.
//!
//! The supervisor does the same in `redact.mjs`. `tests/fixtures/redaction.json` holds the cases that both must pass.

use base64::prelude::*;
use regex::bytes::{Regex, RegexBuilder};

/// Hiding a shorter value would only garble the text around it.
const MIN_SECRET_LENGTH: usize = 4;
/// A longer secret is looked for in pieces, since JavaScript limits the size of a pattern.
const MAX_PIECE_LENGTH: usize = 2048;
const SHORT_ESCAPES: [(char, &str); 3] = [('\n', "n"), ('\r', "r"), ('\t', "t")];
const ENTITIES: [(char, &str); 5] = [('"', "quot"), ('&', "amp"), ('\'', "apos"), ('<', "lt"), ('>', "gt")];

#[derive(Clone, Default)]
pub struct Redactor(Option<Regex>);

impl Redactor {
    pub fn new(secrets: &[String]) -> Self {
        Self(pattern(secrets).as_deref().map(compile))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn redact(&self, text: &str) -> String {
        let Some(secrets) = &self.0 else { return text.into() };
        String::from_utf8_lossy(&secrets.replace_all(text.as_bytes(), &b"[redacted]"[..])).into()
    }
}

/// A regular expression for any of the secrets. `None` if all are too short to look for.
pub fn pattern<S: AsRef<str>>(secrets: &[S]) -> Option<String> {
    let long_enough = secrets.iter().map(AsRef::as_ref).filter(|secret| secret.len() >= MIN_SECRET_LENGTH);
    let forms: Vec<Vec<char>> = long_enough.flat_map(forms).map(|form| form.chars().collect()).collect();
    let mut pieces: Vec<String> =
        forms.iter().flat_map(|form| form.chunks(MAX_PIECE_LENGTH)).map(String::from_iter).collect();
    pieces.retain(|piece| piece.len() >= MIN_SECRET_LENGTH);
    // The longest comes first, since one secret may begin with another.
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    pieces.dedup();
    let patterns: Vec<String> = pieces.iter().map(|piece| piece.chars().map(spellings).collect()).collect();
    (!patterns.is_empty()).then(|| patterns.join("|"))
}

/// For what [`pattern`] gives.
pub fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).size_limit(usize::MAX).build().expect("every character of a secret is escaped")
}

/// The secret, each of its lines, since logs are redacted a line at a time, and what it becomes inside base64.
fn forms(secret: &str) -> impl Iterator<Item = String> {
    // Base64 takes three bytes at a time, so it depends on the offset. Digits shared with a neighbour are left out.
    let in_base64 = (0..3).map(|offset: usize| {
        let encoded = BASE64_STANDARD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned()
    });
    [secret].into_iter().chain(secret.lines()).map(String::from).chain(in_base64)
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
    }

    #[test]
    fn the_shared_cases_are_redacted() {
        let cases: Vec<Case> = serde_json::from_str(include_str!("../tests/fixtures/redaction.json")).unwrap();
        for Case { name, secrets, text, redacted } in cases {
            assert_eq!(Redactor::new(&secrets).redact(&text), redacted, "{name}");
        }
    }
}
