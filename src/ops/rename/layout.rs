//! Which of the project's files a rename moves, and which it writes.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::plan::{Change, Plan};
use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Batch},
    revision::{Draft, Origin},
    spec::{Folder, Source},
    store::{DERIVED, Implementation, Project},
    yaml::Document,
};

pub struct Layout {
    /// In order. A folder is moved whole, so that it keeps its modes and the files that no spec names.
    moves: Vec<(PathBuf, PathBuf)>,
    writes: BTreeMap<PathBuf, Vec<u8>>,
}

/// The moves that have been made. They are undone unless they are kept.
struct Moved<'a>(&'a [(PathBuf, PathBuf)]);

impl Layout {
    pub fn of(project: &Project, plan: &Plan) -> Result<Self> {
        let mut layout = Self { moves: moves(project, plan)?, writes: BTreeMap::new() };
        for tool in plan.tools() {
            layout.add_spec(project, &tool.in_project)?;
        }
        for Change { before, after } in plan.callers.iter().map(|caller| &caller.in_project) {
            let files = places(project, &before.written).zip(places(project, &after.written));
            let changed = files.filter(|(before, after)| before != after);
            layout.writes.extend(changed.map(|(_, (path, content))| (path, content.clone())));
        }
        layout.check_unshared(project, plan)?;
        Ok(layout)
    }

    fn add_spec(&mut self, project: &Project, Change { before, after }: &Change) -> Result<()> {
        let text = &after.written.document.text;
        if *text == before.written.document.text {
            return Ok(());
        }
        let old = project.specs().path(before.name());
        let has_returns = files::read(&old)?.is_some_and(|found| found.windows(2).any(|pair| pair == b"\r\n"));
        let content = if has_returns { text.replace('\n', "\r\n") } else { text.clone() };
        let path = old.with_file_name(after.name()).with_extension(old.extension().unwrap_or_default());
        self.writes.insert(path, content.into());
        Ok(())
    }

    /// A tool that shares a file would lose it, or become a revision that nobody has approved.
    fn check_unshared(&self, project: &Project, plan: &Plan) -> Result<()> {
        for name in project.specs().names() {
            let Ok(Some(source)) = project.specs().get(&name) else { continue };
            let is_own = name == plan.names.old;
            let is_caller = plan.callers.iter().any(|caller| caller.in_project.before.name() == name);
            let is_moved = |path: &Path| self.moves.iter().any(|(from, _)| path.starts_with(from));
            let is_affected =
                |path: &PathBuf| (!is_own && is_moved(path)) || (!is_caller && self.writes.contains_key(path));
            if let Some(path) = places(project, &source).map(|(path, _)| path).find(is_affected) {
                let error = Kind::Usage.error(format!("{name} uses {}, which would change", project.label(&path)));
                return Err(error.hint(format!("give {name} a copy of its own")));
            }
        }
        Ok(())
    }

    /// Makes the moves, and commits `batch` with the rest.
    pub fn commit(&self, project: &Project, plan: &Plan, mut batch: Batch) -> Result<()> {
        let to_render = to_render(project, plan)?;
        self.back_up_moved(project, plan.names.old, &mut batch)?;
        let mut moved = Moved(&[]);
        for (done, (from, to)) in self.moves.iter().enumerate() {
            files::create_parent(to, 0o777)?;
            fs::rename(from, to).on("move", from)?;
            moved.0 = &self.moves[..=done];
        }
        check_files_are_found(project, &plan.own.in_project.after.written)?;
        self.write(project, plan, &to_render, batch)?;
        moved.keep();
        Ok(())
    }

    fn write(&self, project: &Project, plan: &Plan, to_render: &[&Draft], mut batch: Batch) -> Result<()> {
        let is_lean = project.gitignore().is_lean()?;
        for (path, content) in &self.writes {
            batch.replace(path, Some(content))?;
        }
        for draft in to_render {
            Implementation::open(project, draft.name())?.stage_rendered(&mut batch, draft, is_lean)?;
        }
        if is_lean {
            project.gitignore().stage(&mut batch, Some(&plan.own.in_project.after))?;
        }
        project.index().stage_renamed(&mut batch, plan.names.old, plan.names.new)?;
        batch.commit()
    }

    fn back_up_moved(&self, project: &Project, old: &str, batch: &mut Batch) -> Result<()> {
        let implementation = project.path(&format!("implementations/{old}"));
        let rendered = DERIVED.map(|name| implementation.join(name));
        let is_rendered = Implementation::is_rendered(project, old);
        let may_be_written = |entry: &walkdir::DirEntry| {
            let is_smiths = is_rendered && rendered.iter().any(|path| path == entry.path());
            !is_smiths && entry.file_name() != "node_modules" && entry.file_name() != ".git"
        };
        let entries =
            self.moves.iter().flat_map(|(from, _)| WalkDir::new(from).into_iter().filter_entry(may_be_written));
        entries.flatten().try_for_each(|entry| batch.back_up(entry.path()))
    }
}

impl Moved<'_> {
    fn keep(mut self) {
        self.0 = &[];
    }
}

impl Drop for Moved<'_> {
    fn drop(&mut self) {
        for (from, to) in self.0.iter().rev() {
            // The failure in hand matters more, and the backup has the files.
            let _ = fs::rename(to, from);
            // Only an empty folder goes, which would otherwise keep the name taken.
            let _ = to.parent().map(fs::remove_dir);
        }
    }
}

fn moves(project: &Project, Plan { names, own, .. }: &Plan) -> Result<Vec<(PathBuf, PathBuf)>> {
    let tools = project.path("tools");
    let source = &own.in_project.before.written;
    let folders = [&tools, &project.path("implementations")].map(|all| (all.join(names.old), all.join(names.new)));
    let mut moves = Vec::from(folders);
    for path in source.files.keys() {
        let renamed = names.file(&source.spec, path);
        let is_nested = tools.join(names.old).join(path).exists();
        let is_loose = !path.contains('/') && Path::new(path).file_stem() == Some(names.old.as_ref());
        let nested = tools.join(names.new);
        match (is_nested, renamed == *path) {
            (true, false) => moves.push((nested.join(path), nested.join(renamed))),
            (false, false) if is_loose => moves.push((tools.join(path), tools.join(renamed))),
            (false, true) if is_loose => moves.push((tools.join(path), nested.join(path))),
            _ => {}
        }
    }
    if let Some((_, to)) = moves.iter().find(|(_, to)| to.symlink_metadata().is_ok()) {
        let error = Kind::Usage.error(format!("the name {} is taken by {}", names.new, project.label(to)));
        return Err(error.hint("move that away, or choose another name"));
    }
    moves.retain(|(from, _)| from.exists() || from.starts_with(tools.join(names.new)));
    Ok(moves)
}

/// Gives each file that `source` names, where it lies, with its content.
fn places<'s>(project: &'s Project, source: &'s Source) -> impl Iterator<Item = (PathBuf, &'s Vec<u8>)> {
    let own = source.files.iter().map(|(path, content)| {
        let nested = project.path(&format!("tools/{}/{path}", source.spec.name));
        (if nested.exists() { nested } else { project.path(&format!("tools/{path}")) }, content)
    });
    own.chain(source.project_files().files.iter().map(|(path, content)| (project.root.join(path), content)))
}

/// A folder that was edited or out of date stays so, and the next build deals with it as it would have.
fn to_render<'p>(project: &Project, plan: &'p Plan) -> Result<Vec<&'p Draft>> {
    let mut drafts = Vec::new();
    for Change { before, after } in plan.tools().map(|tool| &tool.in_project) {
        if before.build.origin == Origin::Rendered
            && before.unlocked().is_none()
            && Implementation::open(project, before.name())?.holds(&before.plan)?
        {
            drafts.push(after);
        }
    }
    Ok(drafts)
}

/// The moved files must give the very revision that was tested and granted.
fn check_files_are_found(project: &Project, renamed: &Source) -> Result<()> {
    let Document { label, text, .. } = &*renamed.document;
    let found = Source::parse(label, text.as_bytes(), &Folder::Disk(project.path("tools")))?;
    if project.specs().with_project_files(found)?.fingerprint() == renamed.fingerprint() {
        return Ok(());
    }
    let error = Kind::Usage.error(format!("{label} would name other files under the new name"));
    Err(error.hint("keep its files in the folder that has its name"))
}
