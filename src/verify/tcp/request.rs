//! Finds where a request ends in what a client has sent, and what it begins with.

use bstr::ByteSlice;

/// The Redis commands whose second word is no key.
const WITH_SUBCOMMANDS: &str =
    "ACL CLIENT CLUSTER COMMAND CONFIG FUNCTION INFO MEMORY OBJECT PUBSUB SCRIPT XGROUP XINFO";

pub struct Request<'a> {
    pub bytes: &'a [u8],
    /// A Redis command as a person types it, on one line.
    words: Option<Vec<u8>>,
}

enum NoCommand {
    Unfinished,
    OtherProtocol,
}

impl<'a> Request<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { bytes, words: None }
    }

    /// Gives the request that ends with `until`, or else a Redis command or a line. `None` if more must come.
    pub fn first_in(sent: &'a [u8], until: Option<&str>) -> Option<Self> {
        let through = |ending: &str| sent.find(ending).map(|start| Self::of(&sent[..start + ending.len()]));
        if let Some(ending) = until {
            return through(ending);
        }
        match redis_command(sent) {
            Ok(command) => Some(command),
            Err(NoCommand::Unfinished) => None,
            Err(NoCommand::OtherProtocol) => through("\n"),
        }
    }

    /// The form that a person reads.
    pub fn shown(&self) -> &[u8] {
        self.words.as_deref().unwrap_or(self.bytes)
    }

    pub fn begins_with(&self, words: &str) -> bool {
        self.words.as_ref().is_some_and(|command| is_command(command, words)) || begins_with(self.bytes, words)
    }

    pub fn contains(&self, text: &str) -> bool {
        [self.shown(), self.bytes].iter().any(|form| form.contains_str(text))
    }
}

/// Tells whether a Redis `command` begins with these whole `words`. Its key must match exactly, even if that is in capitals.
fn is_command(command: &[u8], words: &str) -> bool {
    let wanted: Vec<_> = words.split(' ').collect();
    let sent: Vec<_> = command.trim_end_with(|c| c == '\r' || c == '\n').split_str(" ").collect();
    let has_key = !WITH_SUBCOMMANDS.split(' ').any(|name| name.eq_ignore_ascii_case(wanted[0]));
    let fits = |(place, (wanted, sent)): (usize, (&&str, &&[u8]))| match place {
        0 => wanted.as_bytes().eq_ignore_ascii_case(sent),
        1 if has_key => wanted.as_bytes() == *sent,
        _ => is_same_word(wanted.as_bytes(), sent),
    };
    wanted.len() <= sent.len() && wanted.iter().zip(&sent).enumerate().all(fits)
}

/// Clients differ in the case of a protocol's keywords, so a word in capitals matches in any case.
fn is_same_word(wanted: &[u8], sent: &[u8]) -> bool {
    wanted == sent || (wanted.iter().all(u8::is_ascii_uppercase) && wanted.eq_ignore_ascii_case(sent))
}

fn begins_with(sent: &[u8], words: &str) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut rest = sent;
    for word in words.as_bytes().chunk_by(|one, next| is_in_word(one) && is_in_word(next)) {
        let Some((found, after)) = rest.split_at_checked(word.len()) else { return false };
        if !is_same_word(word, found) {
            return false;
        }
        rest = after;
    }
    let splits_a_word = words.as_bytes().last().is_some_and(is_in_word) && rest.first().is_some_and(is_in_word);
    !splits_a_word
}

/// A command is a list of strings, each after its length. A value may hold line breaks, so lines cannot tell its end.
fn redis_command(sent: &[u8]) -> Result<Request<'_>, NoCommand> {
    let (count, mut rest) = number_after(b'*', sent)?;
    let mut words = Vec::new();
    for _ in 0..count {
        let (length, after) = number_after(b'$', rest)?;
        let (word, after) = after.split_at_checked(length).ok_or(NoCommand::Unfinished)?;
        words.push(word);
        rest = match after.split_at_checked(2) {
            Some((b"\r\n", after)) => after,
            Some(_) => return Err(NoCommand::OtherProtocol),
            None => return Err(NoCommand::Unfinished),
        };
    }
    let line = [words.join(&b' '), b"\r\n".into()].concat();
    Ok(Request { bytes: &sent[..sent.len() - rest.len()], words: Some(line) })
}

/// Reads a line such as `*2`, and gives what follows it too.
fn number_after(mark: u8, sent: &[u8]) -> Result<(usize, &[u8]), NoCommand> {
    let (line, rest) = sent.split_once_str("\n").ok_or(NoCommand::Unfinished)?;
    let digits = line.strip_prefix(&[mark]).and_then(|line| line.strip_suffix(b"\r"));
    let number = digits.and_then(|digits| digits.to_str().ok()?.parse().ok());
    Ok((number.ok_or(NoCommand::OtherProtocol)?, rest))
}
