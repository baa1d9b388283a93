//! `smith sync --lean`: takes what smith derives out of a project that has tracked it so far.

use tokio::process::Command;

use crate::{
    context::Context,
    error::{Kind, OnPath, Result},
    git::{self, WorkTree},
    store::{DERIVED, Implementation, Project},
};

/// The files stay on disk. Without `force` an edited one is refused, since the edit would leave git with it.
pub async fn make_lean(cx: &Context, force: bool) -> Result<()> {
    let project = &cx.project;
    let (_lock, mut batch) = (project.lock().await?, project.batch());
    let rendered: Vec<_> =
        Implementation::names(project).filter(|name| Implementation::is_rendered(project, name)).collect();
    for name in &rendered {
        if project.index().contains(name)? {
            let implementation = Implementation::open(project, name)?;
            if let Some(draft) = cx.draft_in_project(name)?.filter(|_| !force) {
                implementation.check_unedited(&draft.plan)?;
            }
            implementation.stamps.stage_lean(&mut batch)?;
        }
    }
    project.gitignore().stage(&mut batch, None)?;
    batch.commit()?;

    let is_in_git = WorkTree::around(&project.root).top().is_some();
    let derived = rendered.iter().flat_map(|name| DERIVED.map(|file| format!("implementations/{name}/{file}")));
    if is_in_git && !rendered.is_empty() { untrack(project, derived).await } else { Ok(()) }
}

/// Ignoring a file does nothing while git tracks it.
async fn untrack(project: &Project, paths: impl Iterator<Item = String>) -> Result<()> {
    let mut git = Command::from(git::command(&project.path("")));
    git.args(["rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--"]).args(paths);
    let output = git.output().await.on("run", "git".as_ref())?;
    if output.status.success() {
        return Ok(());
    }
    Err(Kind::Unexpected
        .error("git cannot stop tracking the rendered files")
        .hint("mend what git says, and run `smith sync --lean` again")
        .with("stderr", String::from_utf8_lossy(&output.stderr).trim_end()))
}
