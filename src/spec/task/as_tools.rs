//! Each task becomes a tool with a `command` handler.

use serde::Deserialize;
use serde_json::json;

use super::Task;
use crate::{
    spec::{Field, Handler, MAX_NAME_LENGTH, Spec, handler::Command, relative_path, tool::Declared},
    text,
    yaml::Fault,
};

impl Spec {
    pub(in crate::spec) fn with_tasks_as_tools(mut self) -> Result<Self, Fault> {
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
