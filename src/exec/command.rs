//! The command line of a run, and where its code is.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::code::MAX_CODE_BYTES;
use crate::{
    error::{Kind, Result},
    files::real_path,
    spec::Repository,
    text,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub words: Vec<String>,
    /// Its working directory, which is in the project.
    pub folder: String,
    /// The file that it runs, if that is one of the project's and can be shown.
    pub script: Option<Script>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    /// From the project's root.
    pub path: String,
    pub text: String,
}

/// Where a command line has its code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CodePlace {
    /// In the words before this one, which is the code's first argument.
    Before(usize),
    /// In the file that this word names.
    File(usize),
    /// On stdin. This word is the code's first argument.
    Stdin(usize),
    /// smith does not know the program, or one of its options.
    Unknown,
}

impl Command {
    pub fn new(words: Vec<String>, folder: &Path, project_root: &Path, repository: &Repository) -> Result<Self> {
        let read_script = |word: &String| {
            let path = real_path(&folder.join(word)).strip_prefix(project_root).ok()?.to_str()?.to_owned();
            let content = repository.read(&path, &mut (MAX_CODE_BYTES as u64)).ok()??;
            Some(Script { path, text: String::from_utf8(content).ok()? })
        };
        let script = if let CodePlace::File(at) = CodePlace::of(&words) { read_script(&words[at]) } else { None };
        let unreadable = || Kind::Usage.error(format!("{} is not UTF-8", folder.display())).hint("rename the folder");
        Ok(Self { words, folder: folder.to_str().ok_or_else(unreadable)?.into(), script })
    }

    pub(super) fn reads_code_from_stdin(&self) -> bool {
        matches!(CodePlace::of(&self.words), CodePlace::Stdin(_))
    }

    pub(super) fn shows_its_code(&self) -> bool {
        matches!(CodePlace::of(&self.words), CodePlace::Before(_)) || self.script.is_some()
    }

    pub(super) fn listing(&self) -> Vec<(String, String)> {
        let line = (format!("the command in {}", self.folder), text::shell_line(&self.words));
        [line].into_iter().chain(self.script.clone().map(|Script { path, text }| (path, text))).collect()
    }
}

impl CodePlace {
    pub fn of(words: &[String]) -> Self {
        let Some(program) = words.first() else { return Self::Unknown };
        let name = program.rsplit('/').next().unwrap_or(program);
        let language = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_systems = !program.contains('/') || program.starts_with("/usr/") || program.starts_with("/bin/");
        match language {
            _ if !is_systems => Self::File(0),
            "python" => Self::after_letters(words, "BEIOSbqsu", 1),
            // The word after a shell's code is the name that the code goes by.
            "sh" | "bash" | "dash" => Self::after_letters(words, "efuvx", 2),
            "node" => Self::of_node(words),
            _ => Self::Unknown,
        }
    }

    /// For a program whose options are letters. The `harmless` ones take no value and bring no code.
    /// `taken` is how many words follow `-c` before the arguments do.
    fn after_letters(words: &[String], harmless: &str, taken: usize) -> Self {
        for (at, word) in words.iter().enumerate().skip(1) {
            let Some(letters) = word.strip_prefix('-') else { return Self::File(at) };
            let has_code = words.get(at + 1).is_some_and(|code| !code.starts_with(['-', '+']));
            match letters.trim_start_matches(|letter| harmless.contains(letter)) {
                // To a shell, a lone dash only ends the options.
                "" if letters.is_empty() && taken == 1 => return Self::Stdin(at + 1),
                "" => {}
                "c" if has_code => return Self::Before(at + 1 + taken),
                "s" => return Self::Stdin(at + 1),
                _ => return Self::Unknown,
            }
        }
        Self::Stdin(words.len())
    }

    fn of_node(words: &[String]) -> Self {
        for (at, word) in words.iter().enumerate().skip(1) {
            // Node goes on reading options after the code, and one of those may bring more.
            let has_more_options = words.get(at + 2).is_some_and(|next| next.starts_with('-') && next != "--");
            match word.as_str() {
                "-e" | "--eval" | "-p" | "--print" if at + 1 < words.len() && !has_more_options => {
                    return Self::Before(at + 2);
                }
                "-" => return Self::Stdin(at + 1),
                "--no-warnings" | "--input-type=module" | "--input-type=commonjs" => {}
                option if option.starts_with('-') => return Self::Unknown,
                _ => return Self::File(at),
            }
        }
        Self::Stdin(words.len())
    }
}
