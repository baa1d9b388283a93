//! Which files of a git repository can make git run code. Nothing here does I/O.

use std::path::Path;

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Hook,
    Config,
    /// A `.git` that is a file. It and the next two send git to another folder for its hooks.
    GitFile,
    CommonDirOfWorktree,
    CommonDir,
}

impl Role {
    /// `None` for a file that runs nothing, whatever it holds.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match Vec::from_iter(steps_from_git(path).iter().map(String::as_str))[..] {
            [.., "hooks", name] if is_hook(name) => Self::Hook,
            [.., "config" | "config.worktree"] => Self::Config,
            [.., ".git"] => Self::GitFile,
            [.., "worktrees", _, "commondir"] => Self::CommonDirOfWorktree,
            [.., "commondir"] => Self::CommonDir,
            _ => return None,
        })
    }

    /// Whether it sends git only to where smith looks too, as the files that git itself writes do.
    pub fn is_usual(self, text: &[u8]) -> bool {
        match self {
            Self::GitFile => leads_into_git(text),
            Self::CommonDirOfWorktree => text.trim_ascii() == b"../..",
            Self::Hook | Self::Config | Self::CommonDir => false,
        }
    }
}

/// Whether it is a `.git` or lies in one.
pub fn is_inside(path: &Path) -> bool {
    path.iter().any(|step| step.eq_ignore_ascii_case(".git"))
}

/// Whether it is in a folder that is large, or in which the user chooses the names. git runs nothing from those.
pub fn is_data(path: &Path) -> bool {
    let steps = steps_from_git(path);
    // Deeper down, one of these names alone may be that of a submodule.
    matches!(steps.get(1).map(String::as_str), Some("objects" | "refs" | "logs"))
        || steps.windows(2).any(|pair| pair[0] == "refs" && matches!(&*pair[1], "heads" | "remotes" | "tags"))
}

/// A submodule may be called `hooks`, and its `index` or `packed-refs` is no hook. Nor is `pre-commit.sample`.
fn is_hook(name: &str) -> bool {
    (name.contains('-') || name == "update") && name != "packed-refs" && !name.contains('.')
}

fn leads_into_git(git_file: &[u8]) -> bool {
    let target = git_file.trim_ascii().strip_prefix(b"gitdir: ").and_then(|target| target.to_path().ok());
    target.is_some_and(|target| is_inside(target) && !is_data(target) && !steps_from_git(target).contains(&"..".into()))
}

/// The first `.git` and the steps after it, in lower case, since on macOS the case makes no difference.
fn steps_from_git(path: &Path) -> Vec<String> {
    let steps = path.iter().skip_while(|step| !step.eq_ignore_ascii_case(".git"));
    steps.map(|step| step.to_string_lossy().to_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{Role, is_data};

    #[test]
    fn each_hook_of_githooks_is_found_and_no_branch_or_submodule_is_taken_for_one() {
        let is_found = |path: &str| Role::of(Path::new(path)) == Some(Role::Hook) && !is_data(Path::new(path));
        let hooks = "applypatch-msg pre-commit commit-msg update proc-receive reference-transaction p4-changelist";
        for folder in ["a/.git/hooks", ".GIT/Hooks", ".git/modules/logs/hooks", ".git/modules/a/objects/hooks"] {
            hooks.split(' ').for_each(|hook| assert!(is_found(&format!("{folder}/{hook}")), "{folder}/{hook}"));
        }
        for harmless in [
            "src/hooks/use-thing",
            ".git/hooks/pre-commit.sample",
            ".git/logs/refs/heads/hooks/a-fix",
            ".git/modules/a/refs/heads/hooks/a-fix",
            ".git/modules/hooks/index",
            ".git/modules/hooks/packed-refs",
        ] {
            assert!(!is_found(harmless), "{harmless}");
        }
    }

    #[test]
    fn only_the_files_that_git_writes_may_send_it_to_another_folder() {
        for (path, text, is_usual) in [
            (".git/worktrees/a/commondir", "../..\n", true),
            (".git/worktrees/a/commondir", "../../..\n", false),
            ("a/b/.git/commondir", "../..\n", false),
            ("worktrees/.git/commondir", "../..\n", false),
            ("a/.git", "gitdir: ../.git/modules/logs\n", true),
            ("a/.git", "gitdir: ../.git/../store\n", false),
            ("a/.git", "gitdir: ../.git/objects/store\n", false),
        ] {
            assert_eq!(Role::of(Path::new(path)).unwrap().is_usual(text.as_bytes()), is_usual, "{path}: {text}");
        }
    }
}
