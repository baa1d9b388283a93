//! A project: where its files and its state are, and how they are changed.

use std::path::{Path, PathBuf};

use crate::{
    credentials::Credentials,
    error::{Kind, Result},
    files::{Backup, Batch, Lock, real_path},
    host::Host,
    progress::Progress,
    spec::Repository,
    text,
};

pub const SMITHS: &str = ".aiwg/smiths";
const MCPSMITH: &str = ".aiwg/smiths/mcpsmith";

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// Tells this project's images, containers and state from another's.
    pub id: String,
    /// This project's part of the machine's state.
    pub state: PathBuf,
    /// smith's state and settings, which may lie inside a project such as a home folder.
    pub private: [PathBuf; 2],
}

impl Project {
    /// `chosen`, else the nearest `.aiwg/`, else the git root, else the working directory.
    pub fn find(host: &Host, chosen: Option<&Path>) -> Result<Self> {
        let nearest = |marker: &str| host.working_dir.ancestors().find(|folder| folder.join(marker).exists());
        let root = chosen.or_else(|| nearest(".aiwg")).or_else(|| nearest(".git")).unwrap_or(&host.working_dir);
        let root = root.canonicalize().ok().filter(|root| root.is_dir()).ok_or_else(|| {
            let error = Kind::Usage.error(format!("the project {} is not a folder", root.display()));
            error.hint("create it, or correct --project")
        })?;
        let private = [&host.state_dir, &host.config_dir].map(|folder| real_path(folder));
        Ok(Self::new(root, &host.state_dir.join("projects"), private))
    }

    /// The project of this machine that has the real path `root`.
    pub(super) fn at(&self, root: PathBuf) -> Self {
        Self::new(root, self.state.parent().unwrap_or(&self.state), self.private.clone())
    }

    fn new(root: PathBuf, states: &Path, private: [PathBuf; 2]) -> Self {
        let id = text::digest([root.as_os_str().as_encoded_bytes()])[..12].to_owned();
        Self { state: states.join(&id), root, id, private }
    }

    /// The project's files, as a spec may read them.
    pub fn repository(&self) -> Repository<'_> {
        Repository::Disk { root: &self.root, private: &self.private, credentials: self.credentials().into() }
    }

    pub fn credentials(&self) -> Credentials {
        Credentials::of(&self.root, Some(&self.state))
    }

    /// A path below `.aiwg/smiths/mcpsmith/`.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(MCPSMITH).join(relative)
    }

    pub fn definition_path(&self) -> PathBuf {
        self.root.join(SMITHS).join("mcp-definition.yaml")
    }

    /// A path as it is shown: from the project's root, if it is inside.
    pub fn label(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    /// For changes to the project's files. The caller holds [`Self::lock`].
    pub fn batch(&self) -> Batch {
        Batch::confined_to(self.root.join(MCPSMITH))
    }

    /// Likewise, for changes that may replace or delete what a person wrote.
    pub fn batch_with_backup(&self, progress: &Progress) -> Result<Batch> {
        Ok(self.batch().backed_up_in(self.backup(progress)?))
    }

    /// Held while the project's files are written.
    pub async fn lock(&self) -> Result<[Lock; 2]> {
        Ok([Lock::folder(&self.root.join(MCPSMITH)).await?, self.lock_state().await?])
    }

    /// The part of [`Self::lock`] that covers its grants. It adds no folder to the project.
    pub async fn lock_state(&self) -> Result<Lock> {
        Lock::exclusive(&self.state.join("state.lock")).await
    }

    /// Held for the whole making of one tool, so that concurrent requests for it share one build.
    pub async fn lock_tool(&self, name: &str, progress: &Progress) -> Result<Lock> {
        let path = self.state.join("locks").join(name);
        progress.waiting_for(&format!("another request that is making {name}"), Lock::exclusive(&path)).await
    }

    /// For the files that one change replaces or deletes. `progress` hears where their copies are.
    pub fn backup(&self, progress: &Progress) -> Result<Backup> {
        Backup::new(&self.backups(), &self.root, progress)
    }

    /// All projects share the folder, so that the copies of one that is gone expire too.
    pub fn backups(&self) -> PathBuf {
        let [state_dir, _] = &self.private;
        state_dir.join("backups")
    }

    /// A path in `images/`, all of which git ignores.
    pub(super) fn ignored_path(&self, file: &str) -> PathBuf {
        self.path("images").join(file)
    }

    pub(super) fn stage_ignored(&self, batch: &mut Batch, file: &str, content: String) -> Result<()> {
        batch.write_derived(&self.ignored_path(".gitignore"), "*\n")?;
        batch.write_derived(&self.ignored_path(file), content)
    }
}
