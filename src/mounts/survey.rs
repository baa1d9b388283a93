//! Finds what one mount must hide. It enters no folder through a link.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, FileType},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use ignore::gitignore::Gitignore;

use crate::{
    credentials::{Credentials, GitFile, Share},
    error::{Kind, Result},
    files::{Identity, real_path},
    host::Host,
    sandbox::Mount,
    spec::hide_rules,
    store::Project,
};

/// These hold no files of the user's, and change all the time. `/dev` may hold some, in `/dev/shm`.
const KERNEL_FOLDERS: [&str; 2] = ["/proc", "/sys"];
/// These are large, and git keeps no URLs in them.
const GIT_DATA: [&str; 3] = [".git/objects", ".git/refs", ".git/lfs"];

/// By real path.
pub type Findings = BTreeMap<PathBuf, Hidden>;

#[derive(PartialEq)]
pub struct Hidden {
    pub cover: Cover,
    pub identity: Identity,
}

/// What the tool finds in place of a hidden file or folder.
#[derive(PartialEq)]
pub enum Cover {
    EmptyFile,
    EmptyFolder,
    Text(Vec<u8>),
}

enum Step {
    Show,
    Enter,
    Hide(Cover),
}

pub struct Survey {
    pub mount: Mount,
    hide: Gitignore,
    pub credentials: Credentials,
    home: PathBuf,
    /// smith's own state and config.
    private: [PathBuf; 2],
    /// The paths that another mount lies over.
    shadowed: Vec<PathBuf>,
    /// The files that a git config includes.
    included: BTreeSet<PathBuf>,
    /// The links whose names stand for credentials. No event names them when their targets change.
    pub links: BTreeSet<PathBuf>,
    /// The paths whose fate depends on git's index.
    pub trackable: BTreeSet<PathBuf>,
}

impl Survey {
    pub fn of_each(mounts: &[Mount], host: &Host, project: &Project) -> Result<Vec<Self>> {
        let of_one = |mount: &Mount| {
            let others = mounts.iter().filter(|other| other.target != mount.target);
            let inside = others.filter_map(|other| Path::new(&other.target).strip_prefix(&mount.target).ok());
            let hide = hide_rules(&mount.hide).map_err(|problem| Kind::Spec.error(problem).hint("correct `hide`"))?;
            Ok(Self {
                mount: mount.clone(),
                hide,
                credentials: project.credentials(),
                home: host.home.clone(),
                private: project.private.clone(),
                shadowed: inside.map(|path| mount.source.join(path)).collect(),
                included: BTreeSet::new(),
                links: BTreeSet::new(),
                trackable: BTreeSet::new(),
            })
        };
        mounts.iter().map(of_one).collect()
    }

    /// Gives what is to be hidden at `paths` and below. `before_listing` gets each level of folders before it is read.
    pub fn look_at(
        &mut self,
        paths: impl IntoIterator<Item = PathBuf>,
        before_listing: &mut impl FnMut(&mut Vec<PathBuf>),
    ) -> Findings {
        let mut findings = Findings::new();
        let mut folders = BTreeSet::new();
        for path in paths {
            let Ok(found) = path.symlink_metadata() else { continue };
            if path.starts_with(&self.mount.source) && !path.ancestors().any(|above| folders.contains(above)) {
                folders.extend(self.visit(path, found.file_type(), &mut findings));
            }
        }
        let mut level = Vec::from_iter(folders);
        while !level.is_empty() {
            before_listing(&mut level);
            level = level.into_iter().flat_map(|folder| self.list(folder, &mut findings)).collect();
        }
        findings
    }

    /// Visits what is in `folder`, and gives the folders to enter next.
    fn list(&mut self, folder: PathBuf, findings: &mut Findings) -> Vec<PathBuf> {
        let entries = match fs::read_dir(&folder) {
            Ok(entries) => entries.flatten(),
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Vec::new(),
            // A tool can open a file by its name in a folder that smith cannot list.
            Err(_) => {
                add(findings, folder, Cover::EmptyFolder);
                return Vec::new();
            }
        };
        entries.filter_map(|entry| self.visit(entry.path(), entry.file_type().ok()?, findings)).collect()
    }

    /// Gives `path` back if it is a folder to enter.
    fn visit(&mut self, path: PathBuf, kind: FileType, findings: &mut Findings) -> Option<PathBuf> {
        if kind.is_symlink() {
            self.visit_link(path, findings);
            return None;
        }
        match self.judge(&path, &path, kind.is_dir(), findings) {
            Step::Enter => return Some(path),
            Step::Hide(cover) => add(findings, path, cover),
            Step::Show => {}
        }
        None
    }

    /// A link cannot be covered, so a link that is named as a credential hides its target.
    fn visit_link(&mut self, link: PathBuf, findings: &mut Findings) {
        let real = real_path(&link);
        let is_folder = real.is_dir();
        if !self.is_hidden_by_name(&link, &real, is_folder) {
            return;
        }
        if real.starts_with(&self.mount.source)
            && let Step::Hide(cover) = self.judge(&link, &real, is_folder, findings)
        {
            add(findings, real, cover);
        }
        self.links.insert(link);
    }

    /// Decides about the file at `real`, which was found under the name `path`.
    fn judge(&mut self, path: &Path, real: &Path, is_folder: bool, findings: &mut Findings) -> Step {
        if self.shadowed.iter().any(|covered| real.starts_with(covered)) {
            return Step::Show;
        }
        if let Some(private) = self.private.iter().find(|private| real.starts_with(private)) {
            return if real == private { Step::Hide(Cover::EmptyFolder) } else { Step::Show };
        }
        if self.is_revealed(real) {
            return if is_folder { Step::Enter } else { Step::Show };
        }
        if is_folder {
            return self.judge_folder(path, real);
        }
        if self.is_hidden_by_spec(path, false) {
            return Step::Hide(Cover::EmptyFile);
        }
        let cover = match self.credentials.share_of(path, real) {
            Share::Whole => Some(Cover::EmptyFile),
            Share::OfGit(file) => self.clean(&file, real, findings),
            Share::None if self.included.contains(real) => self.clean(&GitFile::config(real), real, findings),
            Share::None => None,
        };
        cover.filter(|_| !self.is_tracked(path, real)).map_or(Step::Show, Step::Hide)
    }

    /// A folder is covered as a whole unless something in it stays visible.
    fn judge_folder(&mut self, path: &Path, real: &Path) -> Step {
        let is_hidden =
            self.is_hidden_by_spec(path, true) || (self.credentials.fill_folder(path) && !self.is_tracked(path, real));
        if is_hidden && !self.mount.reveal.iter().chain(&self.shadowed).any(|shown| shown.starts_with(real)) {
            return Step::Hide(Cover::EmptyFolder);
        }
        let is_of_kernel = KERNEL_FOLDERS.iter().any(|folder| real.starts_with(folder));
        let has_no_credentials = self.credentials.is_package_folder(path)
            || path.ancestors().any(|above| GIT_DATA.iter().any(|data| above.ends_with(data)));
        if is_of_kernel || (has_no_credentials && self.hide.is_empty()) { Step::Show } else { Step::Enter }
    }

    /// Also visits the files that a config includes.
    fn clean(&mut self, file: &GitFile, real: &Path, findings: &mut Findings) -> Option<Cover> {
        for named in file.includes() {
            let path =
                named.strip_prefix("~").map_or_else(|_| real.with_file_name(&named), |rest| self.home.join(rest));
            let path = real_path(&path);
            if path.starts_with(&self.mount.source) && self.included.insert(path.clone()) && path.is_file() {
                findings.extend(self.look_at([path], &mut Vec::clear));
            }
        }
        file.without_credentials().map(Cover::Text)
    }

    fn is_tracked(&mut self, path: &Path, real: &Path) -> bool {
        self.trackable.insert(path.into());
        self.credentials.is_tracked(real)
    }

    fn is_hidden_by_name(&self, path: &Path, real: &Path, is_folder: bool) -> bool {
        let is_of_file = || !matches!(self.credentials.share_of(path, real), Share::None);
        self.is_hidden_by_spec(path, is_folder)
            || if is_folder { self.credentials.fill_folder(path) } else { is_of_file() }
    }

    fn is_hidden_by_spec(&self, path: &Path, is_folder: bool) -> bool {
        if self.hide.is_empty() {
            return false;
        }
        let Ok(inside) = path.strip_prefix(&self.mount.source) else { return false };
        let is_lifted = |shown: &PathBuf| *shown != self.mount.source && path.starts_with(shown);
        !inside.as_os_str().is_empty()
            && self.hide.matched_path_or_any_parents(inside, is_folder).is_ignore()
            && !self.mount.reveal.iter().any(is_lifted)
    }

    /// To reveal an ordinary folder shows none of the credentials in it, since the user was not told of those.
    fn is_revealed(&self, real: &Path) -> bool {
        let is_in_credential_folder = |shown: &Path| {
            real.starts_with(shown)
                && self.credentials.fill_folder(shown)
                && !self.is_hidden_by_spec(real, real.is_dir())
        };
        self.mount.reveal.iter().any(|shown| real == shown || is_in_credential_folder(shown))
    }
}

fn add(findings: &mut Findings, real: PathBuf, cover: Cover) {
    findings.extend(Identity::of(&real).map(|identity| (real, Hidden { cover, identity })));
}
