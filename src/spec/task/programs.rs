//! The programs that a task needs in its image.

use serde_json::Value;

use super::Task;
use crate::{
    spec::{Source, relative_path},
    text::{self, regex},
    yaml,
};

impl Source {
    /// Gives each task with the programs that its image must have, or with the reason why it cannot resolve.
    pub fn programs_of_tasks(&self) -> Vec<(&str, Result<Vec<String>, String>)> {
        let of_task = |Task { run, folder, .. }: &Task| {
            let mut programs = programs_of(&text::shell_word(&run[0]));
            let manifest = relative_path(&format!("./{}/package.json", folder.as_deref().unwrap_or_default()));
            let content = manifest.as_ref().and_then(|path| self.project_files().files.get(path));
            if let (["npm" | "pnpm" | "yarn", "run", name, ..], Some(content)) =
                (&Vec::from_iter(run.iter().map(String::as_str))[..], content)
            {
                let package: Value =
                    serde_json::from_str(&yaml::decode_text(content).unwrap_or_default()).unwrap_or_default();
                let missing = || format!("{} has no script `{name}`", manifest.clone().unwrap_or_default());
                programs.extend(programs_of(package["scripts"][name].as_str().ok_or_else(missing)?));
            }
            Ok(programs)
        };
        self.spec.tasks.iter().map(|(name, task)| (name.as_str(), of_task(task))).collect()
    }
}

/// Gives the programs that a shell is sure to look for in its `PATH` when it runs `line`.
/// It reads no further than a part that may hide, skip or provide the next program.
pub fn programs_of(line: &str) -> Vec<String> {
    let unclear = regex(r#"["'`$(){}|;#\\]|^\s*(cd|export|source|\.|command|type|which|test|\[)\s|PATH="#);
    let mut programs = Vec::new();
    for command in line.split("&&").filter(|_| !line.contains("||")) {
        let program = command.split_whitespace().find(|word| !word.contains('='));
        let is_plain_start =
            command.split_whitespace().take_while(|word| Some(*word) != program).all(|word| !unclear.is_match(word));
        programs.extend(program.filter(|word| is_plain_start && text::is_word(word, "._-")).map(String::from));
        if unclear.is_match(command) {
            break;
        }
    }
    programs
}

#[cfg(test)]
mod tests {
    use super::programs_of;

    #[test]
    fn only_a_program_that_is_sure_to_be_needed_counts() {
        for (line, expected) in [
            ("xo && npm run build && ava", &["xo", "npm", "ava"][..]),
            ("DEBUG=1 ava --timeout=2m", &["ava"]),
            ("node -e \"a && b\" && c", &["node"]),
            ("A=\"x y\" z", &[]),
            ("cd docs && vite", &["cd"]),
            ("./scripts/check.sh", &[]),
            ("husky || true", &[]),
            ("PATH=bin:$PATH own", &[]),
        ] {
            assert_eq!(programs_of(line), expected, "{line}");
        }
    }
}
