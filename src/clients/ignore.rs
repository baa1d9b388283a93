//! Keeps a file out of git, where it can without a change that would be committed.

use std::path::{Path, PathBuf};

use super::{Edits, file::text};
use crate::{error::Result, git};

const MARK: &str = "# smith's guard names folders of this machine.";

/// A line in one of git's lists of ignored files.
struct Rule {
    list: PathBuf,
    pattern: String,
}

/// Has git ignore `file`, which is a real path, unless it does so already.
pub fn add(edits: &mut Edits, file: &Path) -> Result<()> {
    let check = |option| git(file, &["check-ignore", "--no-index", option, "--", &file.to_string_lossy()]).is_some();
    if check("--quiet") {
        return Ok(());
    }
    // With this option a `!` rule counts too. Only the nearest `.gitignore` is sure to outrank one.
    let is_brought_back = check("--verbose");
    let rule = Rule::in_repository(file).filter(|_| !is_brought_back).unwrap_or_else(|| Rule::beside(file));
    edits.rewrite(&rule.list, |list| with_lines(list, &rule.lines()))
}

/// Takes out what [`add`] wrote for a `file` that is gone.
pub fn remove(edits: &mut Edits, file: &Path) -> Result<()> {
    // All worktrees share the repository's list, and another may still need the line.
    let worktrees = git(file, &["worktree", "list", "--porcelain"]).unwrap_or_default();
    let is_shared = worktrees.lines().filter(|line| line.starts_with("worktree ")).count() > 1;
    let own = Rule::in_repository(file).filter(|_| !is_shared);
    let beside = Some(Rule::beside(file)).filter(|rule| !is_tracked(&rule.list) && text(&rule.list).is_ok());
    own.into_iter().chain(beside).try_for_each(|rule| edits.rewrite(&rule.list, |list| list.replace(&rule.lines(), "")))
}

/// Ignoring a file does nothing while git tracks it.
pub fn is_tracked(file: &Path) -> bool {
    git(file, &["--literal-pathspecs", "ls-files", "--error-unmatch", "--", &file.to_string_lossy()]).is_some()
}

/// `path` in the syntax of gitignore, where it stands only for itself.
pub fn escaped(path: &Path) -> String {
    let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
    "\\*?[]".chars().fold(path.to_string_lossy().into(), escape)
}

impl Rule {
    /// The rule for the repository's `info/exclude`, which is never committed. `None` if that list cannot take it.
    fn in_repository(file: &Path) -> Option<Self> {
        let top = git(file, &["rev-parse", "--show-toplevel"])?;
        let list = folder_of(file)?.join(git(file, &["rev-parse", "--git-path", "info/exclude"])?);
        let pattern = escaped(file.strip_prefix(top).ok()?);
        (!pattern.contains('\n') && text(&list).is_ok()).then_some(Self { list, pattern })
    }

    /// The rule for the `.gitignore` of the file's folder, which also holds for a repository that is made later.
    fn beside(file: &Path) -> Self {
        let name = file.file_name().unwrap_or_default();
        Self { list: file.with_file_name(".gitignore"), pattern: escaped(name.as_ref()) }
    }

    fn lines(&self) -> String {
        format!("{MARK}\n/{}\n", self.pattern)
    }
}

fn with_lines(list: &str, lines: &str) -> String {
    if list.contains(lines) {
        return list.into();
    }
    let line_end = if list.is_empty() || list.ends_with('\n') { "" } else { "\n" };
    format!("{list}{line_end}{lines}")
}

/// The nearest folder above `file` that exists.
fn folder_of(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).find(|folder| folder.is_dir())
}

/// What git prints in the repository of `file`, if it succeeds.
fn git(file: &Path, args: &[&str]) -> Option<String> {
    let printed = git::printed_by(git::command(folder_of(file)?).args(args))?;
    Some(String::from_utf8(printed).ok()?.trim_end_matches('\n').into())
}
