//! A tool's description and first test, from what its script answers to `--help`.

use serde_json::Value;

use crate::{import::summary, outcome::text_of, text};

/// It is part of the tool's listing, which a model reads at every turn.
const MAX_HELP_CHARS: usize = 1500;

/// Where the included files lie, which means nothing to a caller.
const FILES_IN_IMAGE: &str = "/app/tool/src/";

pub struct Help {
    /// Of two runs.
    pub results: [Value; 2],
    pub stderr: String,
}

impl Help {
    /// Returns a note if the spec's test still needs work.
    pub fn complete(&self, spec: &mut Value, script: &str) -> Option<String> {
        let [first, second] = self.results.each_ref().map(text_of);
        if self.results[0]["isError"] == true {
            // Many scripts answer what they do not understand with their usage, after the line with their status.
            first.split_once('\n').filter(|(_, said)| is_help(said)).inspect(|(_, usage)| describe(spec, usage));
            let failure = text::head(text::tail(&first, 12), 1000);
            return Some(format!("give its test `args` that succeed in the sandbox, as `--help` does not: {failure}"));
        }
        let is_in_own_words = script.contains("--help") && first == second && !first.trim().is_empty();
        let help = if is_help(&first) || is_in_own_words { &first } else { &self.stderr };
        if help == &self.stderr && !is_help(help) {
            // It has simply run, and nobody knows whether what it printed is right.
            spec["tests"][0]["name"] = "runs".into();
            return Some("it printed no help, so its test checks only that it runs; add what it should print".into());
        }
        let mut lines = first.lines().map(str::trim).zip(second.lines().map(str::trim));
        if let Some((line, _)) = lines.find(|(first, second)| !first.is_empty() && first == second) {
            spec["tests"][0]["expect_contains"] = stable_start(line).into();
        }
        describe(spec, help);
        None
    }
}

fn describe(spec: &mut Value, help: &str) {
    let on_one_line = help.replace(FILES_IN_IMAGE, "").split_whitespace().collect::<Vec<_>>().join(" ");
    spec["inputs"][0]["description"] = text::head(&on_one_line, MAX_HELP_CHARS).into();
    if let Some(description) = description(help) {
        spec["description"] = description.into();
    }
}

/// A usage line without its options, so that the test still passes when the script gains one.
fn stable_start(line: &str) -> String {
    let is_usage = line.to_lowercase().starts_with("usage:");
    let words = line.split(' ').take(if is_usage { 2 } else { usize::MAX });
    let words = words.take_while(|word| !word.starts_with(FILES_IN_IMAGE));
    words.collect::<Vec<_>>().join(" ").chars().take(100).collect()
}

fn is_help(printed: &str) -> bool {
    let printed = printed.to_lowercase();
    printed.contains("usage")
        || printed.contains("options:")
        || printed.lines().any(|line| line.trim_start().starts_with("--"))
}

/// The first prose that is no part of the usage or of a list of options.
fn description(help: &str) -> Option<String> {
    help.split("\n\n").find_map(|paragraph| {
        let is_usage = |line: &&str| line.trim_start().to_lowercase().starts_with("usage");
        let mut lines = paragraph.lines().peekable();
        if lines.next_if(is_usage).is_some() {
            while lines.next_if(|line| line.starts_with(' ')).is_some() {}
        }
        let is_prose =
            |line: &&str| !is_usage(line) && !line.trim_end().ends_with(':') && !line.trim_start().starts_with('-');
        summary(&lines.take_while(is_prose).collect::<Vec<_>>().join("\n").into())
    })
}

/// The first paragraph of the comment or docstring that a script begins with.
pub fn from_comment(script: &str) -> Option<String> {
    let is_for_programs = |line: &&str| line.starts_with("#!") || line.trim().is_empty();
    let start = script.lines().skip_while(is_for_programs).collect::<Vec<_>>().join("\n");
    let comment = if let Some(docstring) = start.strip_prefix("\"\"\"") {
        docstring.split("\"\"\"").next()?.to_owned()
    } else {
        let lines = start.lines().map_while(|line| line.strip_prefix("# ").or(line.strip_prefix("// ")));
        lines.take_while(|line| !line.starts_with("///")).collect::<Vec<_>>().join("\n")
    };
    let is_notice = ["Copyright", "SPDX", "-*-", "shellcheck"].iter().any(|word| comment.contains(word));
    description(comment.trim()).filter(|_| !is_notice)
}

#[cfg(test)]
mod tests {
    use super::{description, from_comment};

    #[test]
    fn the_description_is_the_prose_of_each_common_layout() {
        let layouts = [
            "usage: a.py [-h]\n            [--all]\n\nCounts the\nlines.\n\noptions:\n  -h  help\n",
            "Usage: a.py [OPTIONS]\n\n  Counts the lines.\n\nOptions:\n  --help  Show this.\n",
            "Counts the lines.\nUsage: a.sh FILE\n",
            "usage: a.sh FILE\nCounts the lines.\n  -v  more\n",
        ];
        assert_eq!(layouts.map(description), [(); 4].map(|()| Some("Counts the lines.".into())));
        assert_eq!(description("usage: a.py [-h]\n\noptions:\n  -h  help\n"), None);
    }

    #[test]
    fn a_leading_comment_describes_a_script_and_a_licence_does_not() {
        let scripts = [
            "#!/bin/sh\n# Tidies up.\nrm x",
            "\"\"\"Tidies up.\n\nMore.\"\"\"",
            "# Copyright A\n",
            "# /// script\n# ///",
        ];
        assert_eq!(scripts.map(from_comment), [Some("Tidies up.".into()), Some("Tidies up.".into()), None, None]);
    }
}
