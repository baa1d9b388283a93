//! `.aiwg/smiths/.gitignore`, which keeps what smith derives out of git. A project that has it is called lean.

use std::{collections::BTreeSet, path::PathBuf};

use super::{DERIVED, Implementation, Index, Project, project::SMITHS};
use crate::{
    error::Result,
    files::{self, Batch},
    git::WorkTree,
    revision::{Draft, Origin},
};

const HEADING: &str = "\
# What smith derives, which `smith sync` restores. Delete this file to commit that too.
# `smith sync` adds a line with `!` for each hand-written file that has such a name.
/mcp-definition.yaml
";
const IMPLEMENTATIONS: &str = "/mcpsmith/implementations";

pub struct Gitignore<'a>(pub(super) &'a Project);

impl Gitignore<'_> {
    pub fn is_lean(&self) -> Result<bool> {
        Ok(self.text()?.contains(&format!("{IMPLEMENTATIONS}/*/")))
    }

    /// Whether the project is lean once `draft` is registered. One that has rendered tools already stays as it is.
    pub fn is_lean_with(&self, draft: &Draft) -> Result<bool> {
        if self.is_lean()? || draft.build.origin == Origin::HandWritten {
            return self.is_lean();
        }
        // Rendered files that are in no catalog were left by another branch.
        for name in Implementation::names(self.0).filter(|name| Implementation::is_rendered(self.0, name)) {
            if Index(self.0).contains(&name)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes the project lean, with the exceptions that it needs once `draft` is registered. Other lines stay.
    pub fn stage(&self, batch: &mut Batch, draft: Option<&Draft>) -> Result<()> {
        let (old, was_lean) = (self.text()?, self.is_lean()?);
        let mut exceptions: BTreeSet<_> = draft.into_iter().flat_map(exceptions_of_draft).collect();
        exceptions.extend(draft.and_then(|draft| self.exception_for_lock(draft, &old)));
        // Looking at every folder would slow each `create` in a large catalog.
        if !was_lean || draft.is_none() {
            exceptions.extend(self.exceptions_of_folders(draft.map(Draft::name)));
        }
        let is_exception = |line: &&str| line.starts_with(&format!("!{IMPLEMENTATIONS}/"));
        let is_outdated = |line: &&str| {
            let name = line.split('/').nth(3);
            is_exception(line) && draft.is_some_and(|draft| Some(draft.name()) == name) && !exceptions.contains(*line)
        };
        let mut lines: Vec<_> = old.lines().filter(|line| !is_outdated(line)).map(str::to_owned).collect();
        if !was_lean {
            lines.extend(
                HEADING.lines().map(Into::into).chain(DERIVED.map(|file| format!("{IMPLEMENTATIONS}/*/{file}"))),
            );
        }
        lines.extend(exceptions.into_iter().filter(|exception| old.lines().all(|line| line != exception)));
        if lines.iter().eq(old.lines()) { Ok(()) } else { batch.write(&self.path(), lines.join("\n") + "\n") }
    }

    /// Lets git commit the lock of `draft` in a project that is not lean.
    pub fn stage_lock_exception(&self, batch: &mut Batch, draft: &Draft) -> Result<()> {
        let old = self.text()?;
        match self.exception_for_lock(draft, &old).filter(|exception| old.lines().all(|line| line != exception)) {
            Some(exception) => {
                batch.write(&self.path(), old.lines().chain([&*exception, ""]).collect::<Vec<_>>().join("\n"))
            }
            None => Ok(()),
        }
    }

    /// Whether git would leave the lock or a hand-written file of `draft` out of a commit.
    pub fn hides(&self, draft: &Draft) -> Result<bool> {
        let text = self.text()?;
        let mut needed = if self.is_lean()? { exceptions_of_draft(draft) } else { Vec::new() };
        needed.extend(self.exception_for_lock(draft, &text));
        Ok(needed.iter().any(|exception| text.lines().all(|line| line != exception)))
    }

    /// Many repositories ignore every `package-lock.json`. One that ignores the tool's whole folder means to.
    fn exception_for_lock(&self, draft: &Draft, text: &str) -> Option<String> {
        let file = draft.plan.requirements.as_ref()?.lock_file;
        let exception = format!("!{IMPLEMENTATIONS}/{}/{file}", draft.name());
        let work_tree = WorkTree::around(&self.0.root);
        let is_ignored = |file| work_tree.ignores(&self.0.path(&format!("implementations/{}/{file}", draft.name())));
        (text.lines().any(|line| line == exception) || (is_ignored(file) && !is_ignored("any-file")))
            .then_some(exception)
    }

    fn exceptions_of_folders(&self, except: Option<&str>) -> Vec<String> {
        let has = |name: &str, file: &str| self.0.path(&format!("implementations/{name}/{file}")).exists();
        Implementation::names(self.0)
            .filter(|name| Some(name.as_str()) != except && !Implementation::is_rendered(self.0, name))
            .flat_map(|name| exceptions_of(&name, |file| has(&name, file)))
            .collect()
    }

    fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&files::read(&self.path())?.unwrap_or_default()).into())
    }

    fn path(&self) -> PathBuf {
        self.0.root.join(SMITHS).join(".gitignore")
    }
}

fn exceptions_of_draft(draft: &Draft) -> Vec<String> {
    let has = |file: &str| draft.build.files.keys().any(|path| path.split('/').next() == Some(file));
    exceptions_of(draft.name(), |file| draft.build.origin == Origin::HandWritten && has(file))
}

/// Each names one file. A wider pattern would also undo the project's other rules, such as that for `node_modules`.
fn exceptions_of(name: &str, has: impl Fn(&str) -> bool) -> Vec<String> {
    DERIVED.into_iter().filter(|file| has(file)).map(|file| format!("!{IMPLEMENTATIONS}/{name}/{file}")).collect()
}
