//! A git config or a reflog without its credentials, so that git works in a mount that hides them.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::files::read_untrusted;

/// No more is read of a config or a log.
pub const MAX_TEXT_BYTES: u64 = 256 << 20;

/// A pattern, and what takes its place.
type Rule = (Regex, &'static str);

static IN_URLS: LazyLock<[Rule; 2]> = LazyLock::new(|| {
    [
        // An ssh URL needs its user, which is no secret.
        (compile(r#"(ssh://[^/\s":@]*):[^/\s"]*@"#), "$1@"),
        (compile(r#"((?:https?|ftps?|socks\w*)://)[^/\s"]*@"#), "$1"),
    ]
});
static IN_SETTINGS: LazyLock<[Rule; 3]> = LazyLock::new(|| {
    // A setting may follow its section's header on one line, and may be commented out.
    let before_name = r#"^(\s*\[(?:"(?:\\.|[^"])*"|[^\]"])*\])?[\s#;]*"#;
    let names = r"[\w-]*(?:pass|pwd|token|secret|header|proxy|cookie|jwt|(?:api|access|private)-?key)[\w-]*|auth|key";
    let values = r"authorization:|bearer |(?:password|token|secret|key)\w*=";
    [
        (compile(r#"(://[^\s"?]*)\?[^\s"]*"#), "$1"),
        (compile(&format!(r"{before_name}(?:{names})\s*=.*")), "$1"),
        (compile(&format!(r"{before_name}(?:helper\s*=.*[!=]|[\w-]+\s*=.*(?:{values})).*")), "$1"),
    ]
});
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| compile(r#"(?:^|\])\s*path\s*=\s*"?([^;#"]*)"#));

pub enum GitFile {
    /// Its lines. A setting that is continued on the next line is joined.
    Config(Vec<Vec<u8>>),
    /// A reflog holds the URL that `git pull` was given.
    Log(Vec<u8>),
}

impl GitFile {
    pub fn config(path: &Path) -> Self {
        Self::parse_config(&read_untrusted(path, MAX_TEXT_BYTES).unwrap_or_default())
    }

    pub(super) fn parse_config(text: &[u8]) -> Self {
        let mut lines: Vec<Vec<u8>> = Vec::new();
        let mut is_continued = false;
        for line in text.lines() {
            let mut whole = lines.pop_if(|_| is_continued).unwrap_or_default();
            let backslashes = line.iter().rev().take_while(|byte| **byte == b'\\').count();
            is_continued = backslashes % 2 == 1;
            whole.extend(&line[..line.len() - usize::from(is_continued)]);
            lines.push(whole);
        }
        Self::Config(lines)
    }

    /// Gives the rest of its text, or `None` if it holds no credentials.
    pub fn without_credentials(&self) -> Option<Vec<u8>> {
        match self {
            Self::Log(text) => Some(apply(&*IN_URLS, text)).filter(|clean| clean != text),
            Self::Config(lines) => {
                let clean: Vec<_> = lines.iter().map(|line| apply(&*IN_SETTINGS, &apply(&*IN_URLS, line))).collect();
                (clean != *lines).then(|| [bstr::join("\n", clean), b"\n".into()].concat())
            }
        }
    }

    /// The files that it includes, as it names them.
    pub fn includes(&self) -> Vec<PathBuf> {
        let Self::Config(lines) = self else { return Vec::new() };
        let path_in =
            |line: &Vec<u8>| Some(INCLUDE.captures(line)?.get(1)?.as_bytes().trim_ascii().to_path().ok()?.into());
        lines.iter().filter_map(path_in).collect()
    }
}

fn apply(rules: &[Rule], text: &[u8]) -> Vec<u8> {
    rules.iter().fold(text.into(), |text, (pattern, with)| pattern.replace_all(&text, with.as_bytes()).into())
}

/// The pattern ignores case, and matches bytes that need not be UTF-8.
pub fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("it is part of the binary")
}
