//! Which files of a git repository can make git run code. Nothing here does I/O.

use std::{path::Path, sync::LazyLock};

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::BLOCKED;

/// Gives the part of a file's text that decides what git runs.
pub type Effect = fn(&[u8]) -> Vec<u8>;

/// The lines of a config that name a program, a folder of hooks or another config.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let keys = "askpass|browser|clean|cmd|command|driver|editor|external|fsmonitor|helper|pager|path|process|program|proxy|receivepack|smudge|textconv|uploadpack";
    Regex::new(&format!(r"(?i-u)^.*(({keys})\s*=|=[\s\x22]*(!|ext::)|\[pager|\\\r?$).*"))
        .expect("it is part of the binary")
});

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

pub fn is_hook(path: &Path) -> bool {
    let [.., folder, name] = &steps_from_git(path)[..] else { return false };
    // A submodule may be called `hooks`, and its `index` or `packed-refs` is no hook. Nor is `pre-commit.sample`.
    folder == "hooks" && (name.contains('-') || name == "update") && name != "packed-refs" && !name.contains('.')
}

/// `None` for a file whose text has no such part.
pub fn effect_of_file(path: &Path) -> Option<Effect> {
    let steps = steps_from_git(path);
    Some(match Vec::from_iter(steps.iter().map(String::as_str))[..] {
        [.., "config" | "config.worktree"] => {
            |text| bstr::join("\n", text.lines().filter(|line| COMMAND.is_match(line)))
        }
        // The rest send git to another folder for its hooks. The usual ones lead where smith looks too.
        [.., ".git"] => |text| if leads_into_git(text) { Vec::new() } else { text.into() },
        [.., "worktrees", _, "commondir"] => {
            |text| if text.trim_ascii() == b"../.." { Vec::new() } else { text.into() }
        }
        [.., "commondir"] => |text| text.into(),
        _ => return None,
    })
}

fn leads_into_git(git_file: &[u8]) -> bool {
    let target = git_file.trim_ascii().strip_prefix(b"gitdir: ").and_then(|target| target.to_path().ok());
    target.is_some_and(|target| {
        let leads_out = |step: &String| step == ".." || step.contains(BLOCKED);
        is_inside(target) && !is_data(target) && !steps_from_git(target).iter().any(leads_out)
    })
}

/// The first `.git` and the steps after it, in lower case, since on macOS the case makes no difference.
fn steps_from_git(path: &Path) -> Vec<String> {
    let steps = path.iter().skip_while(|step| !step.eq_ignore_ascii_case(".git"));
    steps.map(|step| step.to_string_lossy().to_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{effect_of_file, is_data, is_hook};

    #[test]
    fn each_hook_of_githooks_is_found_and_no_branch_or_submodule_is_taken_for_one() {
        let is_found = |path: &str| is_hook(Path::new(path)) && !is_data(Path::new(path));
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
            ("a/.git", "gitdir: ../.git/link.blocked-by-smith\n", false),
        ] {
            assert_eq!(
                effect_of_file(Path::new(path)).unwrap()(text.as_bytes()).is_empty(),
                is_usual,
                "{path}: {text}"
            );
        }
    }
}
