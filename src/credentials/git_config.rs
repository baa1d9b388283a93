//! A git config without its credentials, so that git works in a mount that hides them.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use bstr::ByteSlice;
use regex::bytes::Regex;

/// Each pattern with what takes its place, in this order.
static CREDENTIALS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
    // A setting may follow its section's header on one line, and may be commented out.
    let before_name = r#"^(\s*\[(?:"(?:\\.|[^"])*"|[^\]"])*\])?[\s#;]*"#;
    let names = r"[\w-]*(?:pass|pwd|token|secret|header|proxy|cookie|jwt|(?:api|access|private)-?key)[\w-]*|auth|key";
    let values = r"authorization:|bearer |(?:password|token|secret|key)\w*=";
    [
        // An ssh URL needs its user, which is no secret.
        (r#"(ssh://[^/\s":@]*):[^/\s"]*@"#.into(), "$1@"),
        (r#"((?:https?|ftps?|socks\w*)://)[^/\s"]*@"#.into(), "$1"),
        (r#"(://[^\s"?]*)\?[^\s"]*"#.into(), "$1"),
        (format!(r"{before_name}(?:{names})\s*=.*"), "$1"),
        (format!(r"{before_name}(?:helper\s*=.*[!=]|[\w-]+\s*=.*(?:{values})).*"), "$1"),
    ]
    .map(|(pattern, replacement): (String, _)| (compile(&pattern), replacement))
});
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| compile(r#"(?:^|\])\s*path\s*=\s*"?([^;#"]*)"#));

pub struct GitConfig {
    /// A setting that is continued on the next line is joined.
    lines: Vec<Vec<u8>>,
}

impl GitConfig {
    pub fn read(path: &Path) -> Self {
        Self::parse(&super::read_start(path))
    }

    pub(super) fn parse(text: &[u8]) -> Self {
        let mut lines: Vec<Vec<u8>> = Vec::new();
        let mut is_continued = false;
        for line in text.lines() {
            let mut whole = lines.pop_if(|_| is_continued).unwrap_or_default();
            let backslashes = line.iter().rev().take_while(|byte| **byte == b'\\').count();
            is_continued = backslashes % 2 == 1;
            whole.extend(&line[..line.len() - usize::from(is_continued)]);
            lines.push(whole);
        }
        Self { lines }
    }

    /// Gives the rest of its text, or `None` if it holds no credentials.
    pub fn without_credentials(&self) -> Option<Vec<u8>> {
        let clean = |line: &Vec<u8>| {
            let replace =
                |line: Vec<u8>, (pattern, with): &(Regex, &str)| pattern.replace_all(&line, with.as_bytes()).into();
            CREDENTIALS.iter().fold(line.clone(), replace)
        };
        let lines: Vec<_> = self.lines.iter().map(clean).collect();
        (lines != self.lines).then(|| [bstr::join("\n", lines), b"\n".into()].concat())
    }

    /// The files that it includes, as it names them.
    pub fn includes(&self) -> impl Iterator<Item = PathBuf> {
        let path_in =
            |line: &Vec<u8>| Some(INCLUDE.captures(line)?.get(1)?.as_bytes().trim_ascii().to_path().ok()?.into());
        self.lines.iter().filter_map(path_in)
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("it is part of the binary")
}
