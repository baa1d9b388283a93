//! The settings of a git config that name a program, a folder of hooks or another config. Nothing here does I/O.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

/// It matches a setting after its section's header. A line that is continued counts, whatever it holds.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let keys = "askpass|browser|clean|cmd|command|driver|editor|external|fsmonitor|helper|pager|path|process|program|proxy|receivepack|smudge|textconv|uploadpack";
    compile(&format!(r"({keys})\s*=|=[\s\x22]*(!|ext::)|\[pager[^\]]*\].*=|\\\r?\n"))
});
/// These helpers come with git or GitHub's client, and a truth value is no program, so a tool cannot have chosen their code.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let helpers = r"cache( --timeout[= ]\d+)?|store|osxkeychain|manager|libsecret|wincred|!gh auth git-credential";
    compile(&format!(r"^(helper\s*=\s*({helpers})?|(quotepath|fsmonitor)\s*=\s*(true|false))$"))
});
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let header = r#"[^\S\n]*\[(?:"(?:\\.|[^"\\\n])*"|[^\]"\n])*\]"#;
    compile(&format!(r"((?:\xEF\xBB\xBF)?(?:{header})*)((?:\\\r?\n|[^\n])*)(?:\n|$)"))
});

/// One line, with those that continue it.
struct Line<'a> {
    /// The header that begins the line, if any.
    header: &'a [u8],
    section: &'a [u8],
    setting: &'a [u8],
}

/// Gives `now` without the commands that `before` lacks, and with those that they replaced. `None` if it has no such one.
pub fn without_new_commands(before: &[u8], now: &[u8]) -> Option<Vec<u8>> {
    let before: Vec<_> = lines(before).into_iter().filter(Line::is_command).collect();
    let now = lines(now);
    let is_new = |line: &Line| line.is_command() && !before.iter().any(|old| old.is_same(line));
    let new: Vec<_> = now.iter().filter(|line| is_new(line)).collect();
    if new.is_empty() {
        return None;
    }
    let is_replaced =
        |old: &&Line| !now.iter().any(|line| line.is_same(old)) && new.iter().any(|line| line.key() == old.key());
    let kept = now.iter().filter_map(|line| match is_new(line) {
        false => Some([line.header, line.setting, b"\n"].concat()),
        true => (!line.header.is_empty()).then(|| [line.header, b"\n"].concat()),
    });
    let restored = before.iter().filter(is_replaced).map(|old| [old.section, b"\n", old.setting, b"\n"].concat());
    Some(kept.chain(restored).flatten().collect())
}

fn lines(text: &[u8]) -> Vec<Line<'_>> {
    let mut section = &b""[..];
    let lines = LINE.captures_iter(text).filter(|found| !found[0].is_empty()).map(|found| {
        let (_, [header, setting]) = found.extract();
        if !header.is_empty() {
            section = header.trim_ascii();
        }
        Line { header, section, setting }
    });
    lines.collect()
}

impl Line<'_> {
    fn is_command(&self) -> bool {
        COMMAND.is_match(&[self.section, self.setting].concat()) && !HARMLESS.is_match(self.setting.trim_ascii())
    }

    fn is_same(&self, other: &Self) -> bool {
        self.section == other.section && self.setting.trim_ascii() == other.setting.trim_ascii()
    }

    fn key(&self) -> Vec<u8> {
        let name = self.setting.split_str("=").next().unwrap_or_default();
        [self.section, name.trim_ascii()].concat().to_ascii_lowercase()
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("it is part of the binary")
}

#[cfg(test)]
mod tests {
    use std::{fs, process::Command};

    use super::without_new_commands;

    const BEFORE: &str =
        "[core]\n\tbare = false\n\teditor = vim\n[submodule \"a]\"]\n\tpath = lib\n[alias]\n\tup = !git \\\n pull\n";

    fn settings_as_git_reads_them(config: &[u8]) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, config).unwrap();
        let listed = Command::new("git").args(["config", "--list", "--file"]).arg(file.path()).output().unwrap();
        assert!(listed.status.success(), "{}", String::from_utf8_lossy(config));
        let mut settings: Vec<_> = String::from_utf8(listed.stdout).unwrap().lines().map(String::from).collect();
        settings.sort();
        settings
    }

    #[test]
    fn a_new_command_goes_and_every_other_setting_stays() {
        let harmless = "[remote \"origin\"]\n\turl = https://git.test/a\n[credential]\n\thelper = store\n[core]\n\tquotePath = false\n";
        let wanted = settings_as_git_reads_them(format!("{BEFORE}{harmless}").as_bytes());
        for changed in [
            format!("{BEFORE}[core]\n\tfsmonitor = evil\n"),
            format!("{BEFORE}[user][core] hooksPath = ../evil\n"),
            format!("{BEFORE}[include]\n\tpath = lib\n"),
            format!("{BEFORE}[pager]\n\tlog = evil\r\n"),
            format!("{BEFORE}[credential]\n\thelper = store; evil\n"),
            format!("\u{feff}[pager]\nlog = evil\n{BEFORE}"),
            BEFORE.replace("vim", "evil"),
            BEFORE.replace("pull", "pull; evil"),
            BEFORE.replace("[core]\n", "[core] pager = evil\n"),
        ] {
            let mended = without_new_commands(BEFORE.as_bytes(), format!("{changed}{harmless}").as_bytes());
            let mended = mended.unwrap_or_else(|| panic!("nothing is found in {changed}"));
            assert_eq!(settings_as_git_reads_them(&mended), wanted, "{changed}");
            assert_eq!(without_new_commands(BEFORE.as_bytes(), &mended), None, "{changed}");
        }
    }

    #[test]
    fn a_command_may_be_removed_or_moved() {
        for now in ["", "[core]\neditor = vim", "[core] editor = vim\r\n"] {
            assert_eq!(without_new_commands(BEFORE.as_bytes(), now.as_bytes()), None, "{now}");
        }
    }
}
