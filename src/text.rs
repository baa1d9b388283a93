//! Small operations on text that many modules share.

use std::borrow::Cow;

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::error::{Kind, Result};

/// An imported API may have a thousand operations.
const MAX_SUGGESTED: usize = 50;

/// A SHA-256 in hex. Each part is preceded by its length, so that parts cannot run into each other.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}

/// Compiles a pattern that is written in smith's own code.
pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is part of the binary")
}

/// 256 random bits, in hex.
pub fn random_token() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Kind::Unexpected.error(format!("the system gives no random numbers: {cause}")))?;
    Ok(bytes.map(|byte| format!("{byte:02x}")).concat())
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&word, &candidate.to_lowercase());
    let best = candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.filter(|candidate| likeness(candidate) > 0.75)
}

/// A hint for an unknown name: the nearest known one, or else a list of them.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => format!("use one of: {}", some_of(known.into_iter(), MAX_SUGGESTED)),
    }
}

/// `wanted`, or else the first of `wanted_2`, `wanted_3` and so on that is not taken.
pub fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}_{number}"));
    [wanted.to_owned()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// The first few of a list, as in `a, b and 3 more`.
pub fn some_of<'a>(mut all: impl Iterator<Item = &'a str>, most: usize) -> String {
    let named = all.by_ref().take(most).collect::<Vec<_>>().join(", ");
    match all.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Writes each character that could hide or reorder what a person reads as `<U+202E>`. Tabs stay, and line breaks do not.
pub fn visible(text: &str) -> String {
    escape(text, |c| (c.is_control() && c != '\t') || is_invisible(c))
}

/// Writes each character that `is_unwanted` picks as `<U+001B>`.
pub fn escape(text: &str, is_unwanted: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unwanted(c) { shown.push_str(&format!("<U+{:04X}>", u32::from(c))) } else { shown.push(c) }
    }
    shown
}

/// Unicode's default ignorable code points, among them every bidirectional control, and its line separators.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f | 0x2028..=0x202e
            | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfffb | 0x1bca0..=0x1bca3
            | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff
    )
}

/// At most the first `limit` characters, with a mark if there were more.
pub fn head(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// At most the last `count` lines.
pub fn tail(text: &str, count: usize) -> &str {
    let text = text.trim_end();
    text.rmatch_indices('\n').nth(count.saturating_sub(1)).map_or(text, |(at, _)| &text[at + 1..])
}

/// Quotes a word for a POSIX shell, where it needs it.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && consists_of(word, "_-./:=,@+") {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

pub fn shell_line<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> String {
    words.into_iter().map(|word| shell_word(word.as_ref()).into_owned()).collect::<Vec<_>>().join(" ")
}

/// Whether `text` has only ASCII letters, digits and the characters of `others`.
pub fn consists_of(text: &str, others: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// Whether `text` begins with an ASCII letter or digit, and goes on with those and the characters of `others`.
pub fn is_word(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && consists_of(text, others)
}

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
