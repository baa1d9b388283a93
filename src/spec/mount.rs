//! A folder or a file of the user's that a tool asks to see.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::relative_path;
use crate::yaml::{Fault, List};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mount {
    /// Relative to the project.
    pub source: String,
    pub target: String,
    #[serde(default)]
    pub write: bool,
    /// What to hide besides credential files: globs below the source, as in a `.gitignore`.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub hide: List<String>,
    /// Hidden files to show, by their paths below the source. The user is asked about each.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub reveal: List<String>,
}

impl Mount {
    pub(super) fn validate(&self, at: &str) -> Result<(), Fault> {
        hide_rules(&self.hide).map_err(|problem| {
            Fault::at(format!("{at}.hide"), problem, "write a glob below the source, such as `*.db` or `data/private`")
        })?;
        let prefixes = [&self.target, &self.source]
            .map(|folder| format!("{}/", folder.trim_start_matches("./").trim_end_matches('/')));
        let hidden = self.hide.iter().map(|glob| ("hide", glob));
        for (key, path) in hidden.chain(self.reveal.iter().map(|path| ("reveal", path))) {
            let mut folders = prefixes.iter().filter(|prefix| *prefix != "./");
            let Some(rest) = folders.find_map(|prefix| path.strip_prefix(prefix)) else { continue };
            let message = format!("`{path}` does not start below the mount's source");
            let hint = format!("write `./{rest}`; if the source really has such a folder in it, begin with `./`");
            return Err(Fault::at(format!("{at}.{key}"), message, hint));
        }
        let is_plain =
            |path: &&String| relative_path(path).is_some() && !path.starts_with('~') && !path.contains(['*', '?']);
        self.reveal.iter().find(|path| !is_plain(path)).map_or(Ok(()), |path| {
            let message = format!("`{path}` is not the path of one file below the source");
            Err(Fault::at(format!("{at}.reveal"), message, "name each file, such as `.env` or `certs/key.pem`"))
        })
    }
}

/// Matches the paths, from the mount's source, that `globs` hide.
pub fn hide_rules(globs: &[String]) -> Result<Gitignore, String> {
    let mut rules = GitignoreBuilder::new("");
    rules.allow_unclosed_class(false);
    for glob in globs {
        let steps: Vec<_> = glob.trim().split('/').collect();
        if glob.starts_with(['!', '~']) || steps.contains(&"..") || steps.iter().all(|step| matches!(*step, "" | ".")) {
            return Err(format!("`{glob}` would hide nothing"));
        }
        // A rule takes these two as a path from the top and as a comment.
        let rule = glob.strip_prefix("./").map_or(glob.clone(), |rest| format!("/{rest}"));
        let rule = if rule.starts_with('#') { format!("\\{rule}") } else { rule };
        // One cover for a folder is cheaper than one for each file in it.
        let rule = match rule.strip_suffix("/**").filter(|folder| !folder.is_empty()) {
            Some(folder) => format!("/{}/", folder.trim_start_matches('/')),
            None => rule,
        };
        rules.add_line(None, &rule).map_err(|cause| cause.to_string())?;
    }
    rules.build().map_err(|cause| cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::hide_rules;

    #[test]
    fn a_glob_hides_what_a_gitignore_would_and_one_that_can_match_nothing_is_refused() {
        let hides =
            |glob: &str, path| hide_rules(&[glob.into()]).unwrap().matched_path_or_any_parents(path, false).is_ignore();
        for (glob, hidden, shown) in [
            ("*.db", "a/b/c.db", "a.db.txt"),
            ("data/**", "data/a/b", "src/data/a"),
            ("**/data/**", "src/data/a", "src/data"),
            ("./notes.txt", "notes.txt", "a/notes.txt"),
            ("private", "a/private/b", "private.txt"),
            ("a/*.{csv,tsv}", "a/b.tsv", "a/b/c.csv"),
            ("#1", "#1", "1"),
        ] {
            assert!(hides(glob, hidden) && !hides(glob, shown), "{glob}");
        }
        for glob in ["", ".", "!a", "../a", "~/a", "[a", "{a"] {
            assert!(hide_rules(&[glob.into()]).is_err(), "{glob}");
        }
    }
}
