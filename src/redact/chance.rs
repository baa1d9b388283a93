//! Tells a secret that ordinary data may equal, such as `postgres`, from one that it cannot.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::regex;

/// Nothing shorter is unmistakable.
pub const MIN_LENGTH: usize = 8;

/// A word, a number, or a stretch of other signs.
static RUN: LazyLock<Regex> = LazyLock::new(|| regex("[A-Z]?[a-z]+|[A-Z]+|[0-9]+|[^A-Za-z0-9]+"));
/// An email address, a path, or a URL with no password. People store these as secrets, and data holds them too.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|(?:/|[a-z]+://)[^@+=]*)$"));
/// The credential after a scheme such as `Bearer`, or a line of a key.
static PART: LazyLock<Regex> = LazyLock::new(|| regex(r"(?mR)\A[A-Za-z]+ ([^ \r\n]+)\z|^([A-Za-z0-9+/=]{24,})$"));

/// Gives the secret and those of its parts that are a credential by themselves, as far as no data has them by chance.
pub fn unmistakable_parts(secret: &str) -> impl Iterator<Item = &str> {
    let secret = secret.trim();
    let parts = PART.captures_iter(secret).map(|found| found.extract::<1>().1[0]);
    [secret].into_iter().chain(parts).filter(|part| is_unmistakable(part))
}

/// Gives what a server may send back alone of `Bearer token`, `user:password` or `key:anything`.
pub fn credential_in(value: &str) -> Option<&str> {
    let (first, last) = value.split_once([' ', ':'])?;
    // Beside a real password the first part names an account, which replies have as data.
    if is_unmistakable(last) {
        return Some(last);
    }
    (is_token(first) && is_unmistakable(first)).then_some(first)
}

pub fn is_unmistakable(value: &str) -> bool {
    if ADDRESS.is_match(value) {
        // A webhook's URL is a credential, and has a token as one of its steps.
        return value.split(['/', '.', '@', ':', '?']).any(is_token);
    }
    let runs = RUN.find_iter(value).count();
    match value.chars().count() {
        ..MIN_LENGTH => false,
        MIN_LENGTH..12 => is_random(value),
        12..16 => is_random(value) || (runs >= 3 && has_letters_and_digits(value)),
        16..21 => runs >= 2,
        21.. => true,
    }
}

fn is_token(value: &str) -> bool {
    value.len() >= 16 && is_random(value)
}

/// Whether its letters, digits and case change as they do in a generated value, and not in a name with a number.
fn is_random(value: &str) -> bool {
    let is_of_letters_or_digits = |run: &regex::Match| run.as_str().starts_with(|c: char| c.is_ascii_alphanumeric());
    RUN.find_iter(value).filter(is_of_letters_or_digits).count() >= 5
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

fn has_letters_and_digits(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_alphabetic()) && value.matches(|c: char| c.is_ascii_digit()).count() >= 2
}
