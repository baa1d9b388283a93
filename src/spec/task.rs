//! `tasks`: the project's own commands. Each becomes a tool with a `command` handler.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Field, Handler, MAX_NAME_LENGTH, Source, Spec, handler::Command, relative_path, tool::Declared};
use crate::{
    text::{self, regex},
    yaml::{self, Fault, Scalar},
};

/// Where a task runs. The supervisor keeps a copy of the project there, with the image's packages in it.
pub const WORKING_COPY: &str = "/tmp/workspace";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The program and its arguments. The caller's `args` follow them.
    #[schemars(with = "Vec<Scalar>")]
    run: Vec<String>,
    description: Option<String>,
    /// The project's folder in which it runs.
    folder: Option<String>,
}

impl Spec {
    pub(super) fn with_tasks_as_tools(mut self) -> Result<Self, Fault> {
        if self.tasks.is_empty() {
            return Ok(self);
        }
        if self.has_handler() || !self.tools.is_empty() {
            return Err(Fault::at("tasks", "a spec with tasks has no `handler` or `tools`", "split it into two specs"));
        }
        if self.permissions().project_target().is_none() {
            let hint = "add `permissions: { mounts: [{ source: ., target: /workspace }] }`";
            return Err(Fault::at("tasks", "a task runs in the project, which is not mounted", hint));
        }
        self.tools = self.tasks.iter().map(|(name, task)| task.as_tool(name)).collect::<Result<_, _>>()?;
        // They share one copy of the project, so they take turns.
        self.limits.concurrency = 1;
        Ok(self)
    }
}

impl Task {
    fn as_tool(&self, name: &str) -> Result<Declared, Fault> {
        let at = format!("tasks.{name}");
        if name.is_empty() || name.len() > MAX_NAME_LENGTH || !text::consists_of(name, "_-") {
            let hint = format!("use up to {MAX_NAME_LENGTH} letters, digits, `-` and `_`");
            return Err(Fault::at(at, "some clients refuse this name", hint));
        }
        if self.run.is_empty() {
            return Err(Fault::at(at, "`run` names no program", "write such as `run: [make, test]`"));
        }
        let outside =
            || Fault::at(format!("{at}.folder"), "it is not a folder below the project's root", "write such as `web`");
        let folder =
            self.folder.as_deref().map_or(Ok(String::new()), |folder| relative_path(folder).ok_or_else(outside))?;
        let args =
            json!({ "name": "args", "type": "array", "items": { "type": "string" }, "description": "More arguments" });
        Ok(Declared {
            name: name.into(),
            title: None,
            description: self.description.clone().unwrap_or_else(|| format!("Runs `{}`", text::shell_line(&self.run))),
            inputs: Field::deserialize(args).into_iter().collect(),
            outputs: Vec::new(),
            annotations: None,
            handler: Some(Handler::Command(Command::of_task(&self.run, folder))),
        })
    }
}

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
