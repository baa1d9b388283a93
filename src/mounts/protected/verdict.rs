//! Whether a change to a protected file can run code, and what then takes the file's place. Nothing here does I/O.

use std::path::Path;

use super::{content::Content, git, git_config, vs_code};

/// These hold no commands. Instructions for a model can stand in any file of the project.
const HARMLESS_NAMES: [&str; 5] = [".gitignore", ".DS_Store", "extensions.json", "CLAUDE.md", "README.md"];
/// The last is that of a file which smith is about to rename.
const HARMLESS_EXTENSIONS: [&str; 4] = ["code-snippets", "mdc", "swp", "smith-tmp"];

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Harmless,
    /// The file goes, and the earlier one comes back if there was one.
    Offends,
    /// Only some settings go, which leaves this.
    OffendsInPart(Content),
}

/// `path` is relative to the mount.
pub fn judge(path: &Path, before: Option<&Content>, now: &Content) -> Verdict {
    let (bytes, mode) = match now {
        _ if before == Some(now) => return Verdict::Harmless,
        Content::File { bytes, mode } => (bytes, *mode),
        Content::Folder if before.is_none() => return Verdict::Harmless,
        Content::Folder | Content::Link(_) | Content::Unread(_) => return Verdict::Offends,
    };
    let earlier = before.and_then(Content::bytes).unwrap_or_default();
    let rest = match git::Role::of(path) {
        Some(git::Role::Config) => git_config::without_new_commands(earlier, bytes).or_else(|| Some(bytes.clone())),
        Some(role) => role.is_usual(bytes).then(|| bytes.clone()),
        // A file that is being saved is empty at first.
        None if bytes.is_empty() && before.is_none() => return Verdict::Harmless,
        None if path.ends_with(".vscode/settings.json") => vs_code::without_new_programs(earlier, bytes),
        None => has_harmless_name(path).then(|| bytes.clone()),
    };
    match rest {
        Some(rest) if rest == *bytes => Verdict::Harmless,
        Some(bytes) => Verdict::OffendsInPart(Content::File { bytes, mode }),
        None => Verdict::Offends,
    }
}

/// A client loads any file in a folder such as `commands` by its extension.
fn has_harmless_name(path: &Path) -> bool {
    let is_in_subfolder = path.parent().and_then(Path::file_name).is_none_or(|name| name.as_encoded_bytes()[0] != b'.');
    let is_named = |name: &&str| path.ends_with(name) && (name.starts_with('.') || !is_in_subfolder);
    HARMLESS_NAMES.iter().any(is_named)
        || path.extension().is_some_and(|own| HARMLESS_EXTENSIONS.iter().any(|other| own == *other))
}

#[cfg(test)]
mod tests {
    use super::{Content, Verdict, judge};

    fn file(text: &str) -> Content {
        Content::File { bytes: text.into(), mode: 0o644 }
    }

    #[test]
    fn only_the_file_or_setting_that_can_run_code_offends() {
        let settings = ".vscode/settings.json";
        let usual = r#"{ /* Mine */ "editor.tabSize": 2, "[go]": { "editor.formatOnSave": true } }"#;
        let php = r#"{ "php.validate.executablePath": "php" }"#;
        let with_php = usual.replace("2,", r#"2, "php.validate.executablePath": "php","#);
        for (path, before, now, verdict) in [
            (".vscode/tasks.json", None, "{}", Verdict::Offends),
            (".vscode/tasks.json", Some("{}"), "{}", Verdict::Harmless),
            (".vscode/extensions.json", None, "{}", Verdict::Harmless),
            (".claude/CLAUDE.md", None, "text", Verdict::Harmless),
            (".claude/commands/CLAUDE.md", None, "text", Verdict::Offends),
            (".mcp.json", None, "", Verdict::Harmless),
            (".mcp.json", Some("{}"), "", Verdict::Offends),
            (settings, None, usual, Verdict::Harmless),
            (settings, Some(php), &with_php, Verdict::Harmless),
            (settings, None, &with_php, Verdict::OffendsInPart(file(usual))),
            (settings, Some(php), &php.replace(r#""php""#, r#""evil""#), Verdict::Offends),
            (settings, None, r#"{"[go]": {"go.alternateTools": {}}}"#, Verdict::OffendsInPart(file("{}"))),
            (settings, None, "{ // \u{2028} \"git.path\": \"evil\"\n}", Verdict::Offends),
            ("a/.git/config", None, "[user]\nname = a", Verdict::Harmless),
            ("a/.git/config", None, "[core]\npager = a\n", Verdict::OffendsInPart(file("[core]\n"))),
            ("a/.git/hooks/pre-commit", Some("mine"), "evil", Verdict::Offends),
        ] {
            assert_eq!(judge(path.as_ref(), before.map(file).as_ref(), &file(now)), verdict, "{path}: {now}");
        }
    }

    #[test]
    fn a_folder_may_appear_but_not_take_the_place_of_a_link() {
        let link = Content::Link("../dotfiles".into());
        assert_eq!(judge(".vscode".as_ref(), None, &Content::Folder), Verdict::Harmless);
        assert_eq!(judge(".vscode".as_ref(), Some(&link), &Content::Folder), Verdict::Offends);
        assert_eq!(judge(".vscode/.gitignore".as_ref(), None, &link), Verdict::Offends);
    }
}
