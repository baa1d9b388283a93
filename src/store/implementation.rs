//! `implementations/<name>/`: what smith rendered, or what someone wrote by hand.

use std::{collections::BTreeSet, path::PathBuf};

use walkdir::WalkDir;

use super::{
    Project,
    stamps::{Pins, STAMP, STAMP_FILES, Stamps, checksum},
};
use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Batch, Tree, unix_lines},
    render::{BuildPlan, OVERRIDABLE, Requirements},
    revision::{Build, Draft, LockFile, Origin, Pulled},
    spec::{OWN_LOCK_FILES, Source, is_image_name, is_spec_name, placeholder},
};

/// The top-level names of all that smith renders, apart from the lock file.
/// They depend on smith's version, so git ignores them: teammates would otherwise rewrite each other's files.
pub const DERIVED: [&str; 7] = ["Dockerfile", "index.mjs", "package.json", "project", "runtime", "tool", STAMP];

pub struct Implementation<'a> {
    project: &'a Project,
    folder: PathBuf,
    pub stamps: Stamps,
}

impl<'a> Implementation<'a> {
    pub fn open(project: &'a Project, name: &str) -> Result<Self> {
        let folder = project.path(&format!("implementations/{name}"));
        // The folder may come from git, and writing or reading through a link would reach outside the project.
        if let Some(link) = walk(&folder).find(|entry| entry.path_is_symlink()) {
            let error = Kind::Spec.error(format!("{} is a link", project.label(link.path())));
            return Err(error.hint("replace it with a copy"));
        }
        Ok(Self { stamps: Stamps::read(&folder)?, project, folder })
    }

    /// Of every folder, registered or not.
    pub fn names(project: &Project) -> impl Iterator<Item = String> + use<> {
        let folders = files::children(&project.path("implementations"));
        let names = folders.filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned()));
        names.filter(|name| is_spec_name(name)).collect::<BTreeSet<_>>().into_iter()
    }

    pub fn is_rendered(project: &Project, name: &str) -> bool {
        STAMP_FILES.iter().any(|file| project.path(&format!("implementations/{name}/{file}")).exists())
    }

    /// How the project's files say that `source` is built.
    pub fn build_of(&self, source: &Source) -> Result<Build> {
        if let Some((pulled, _)) = self.pulled_with(source) {
            return Ok(Origin::Pulled(pulled.clone()).into());
        }
        if !source.spec.has_handler() && !self.stamps.is_registered() {
            // git leaves ignored files where they are when a hand-written implementation replaces a rendered one.
            let mut files = self.files()?;
            let credentials = self.project.credentials();
            files.retain(|path, content| {
                let is_left_over = STAMP_FILES.contains(&path.as_str()) || self.stamps.was_rendered(path, content);
                !is_left_over && !credentials.are_in(&self.folder.join(path))
            });
            if files.contains_key("Dockerfile") {
                return Ok(Build { files, ..Origin::HandWritten.into() });
            }
        }
        Ok(Build { files: self.templates()?, ..Origin::Rendered.into() })
    }

    pub fn last_pulled(&self) -> Option<&Pulled> {
        self.stamps.pins.pulled.as_ref().map(|(pulled, _)| pulled)
    }

    /// The image that `source` came in. Once its spec is edited, a pulled tool is built here like any other.
    fn pulled_with(&self, source: &Source) -> Option<&(Pulled, String)> {
        self.stamps.pins.pulled.as_ref().filter(|(pulled, fingerprint)| {
            let is_same = *fingerprint == source.fingerprint() || *fingerprint == source.format_1_fingerprint();
            is_same && is_image_name(&pulled.image) && pulled.image.contains('@')
        })
    }

    fn files(&self) -> Result<Tree> {
        let mut files = Tree::new();
        for entry in walk(&self.folder).filter(|entry| entry.file_type().is_file()) {
            let inside = entry.path().strip_prefix(&self.folder).unwrap_or(entry.path());
            files.insert(inside.display().to_string(), std::fs::read(entry.path()).on("read", entry.path())?);
        }
        Ok(files)
    }

    /// The project's templates. MCPSmith's own, with their `{{UPPER_CASE}}` blanks, are for a person to fill and are passed over.
    pub fn templates(&self) -> Result<Tree> {
        let is_blank = |name: &str| name.len() > 1 && name.bytes().all(|c| c.is_ascii_uppercase() || c == b'_');
        let mut templates = Tree::new();
        for file in OVERRIDABLE.map(|file| format!("{file}.template")) {
            let Some(content) = files::read(&self.project.path(&format!("templates/{file}")))? else { continue };
            let template = String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').replace("\r\n", "\n");
            if !placeholder::names(&template).any(is_blank) {
                templates.insert(file, template.into());
            }
        }
        Ok(templates)
    }

    /// The files that smith last rendered here, as they are now.
    pub fn rendered_files(&self) -> Result<Tree> {
        let mut found = Tree::new();
        for path in self.stamps.rendered_paths() {
            found.extend(files::read(&self.folder.join(&path))?.map(|content| (path, unix_lines(content))));
        }
        Ok(found)
    }

    /// Whether the folder has every file of `plan` as it is planned.
    pub fn holds(&self, plan: &BuildPlan) -> Result<bool> {
        let is_there = |(path, content): (&String, &Vec<u8>)| {
            Ok(files::read(&self.folder.join(path))?.is_some_and(|found| checksum(&found) == checksum(content)))
        };
        plan.files.iter().map(is_there).try_fold(true, |all, one: Result<bool>| Ok(all && one?))
    }

    /// The lock file of the kind that `requirements` have, whichever requirements it was made for.
    pub fn lock(&self, requirements: &Requirements) -> Result<Option<LockFile>> {
        self.lock_named(requirements.lock_file)
    }

    pub fn lock_named(&self, file: &str) -> Result<Option<LockFile>> {
        let made_for = self.stamps.locked().unwrap_or_default();
        let content = files::read(&self.folder.join(file))?.map(unix_lines);
        Ok(content.map(|content| LockFile { made_for, content: String::from_utf8_lossy(&content).into() }))
    }

    /// Refuses a plan that would overwrite what a person wrote. A lock file is theirs to edit.
    pub fn check_unedited(&self, plan: &BuildPlan) -> Result<()> {
        for (path, content) in plan.files.iter().filter(|(path, _)| !is_lock(plan, path)) {
            if files::read(&self.folder.join(path))?
                .is_some_and(|found| found != *content && !self.stamps.was_rendered(path, &found))
            {
                let file = self.project.label(&self.folder.join(path));
                let error = Kind::Usage.error(format!("{file} was edited by hand, and would be overwritten"));
                return Err(error
                    .hint("move the change into the spec or a project template, or add --force to replace it")
                    .with("file", file));
            }
        }
        Ok(())
    }

    pub fn stage_rendered(&self, batch: &mut Batch, draft: &Draft, is_lean: bool) -> Result<()> {
        let Draft { plan, written, build, .. } = draft;
        // A fingerprint that still fits is kept in whichever form it has, so that an upgrade causes no diff.
        let fingerprint = self.pulled_with(written).map_or_else(|| written.fingerprint(), |(_, kept)| kept.clone());
        let pins = Pins {
            locked: plan.requirements.as_ref().map(Requirements::digest),
            pulled: build.origin.pulled().map(|pulled| (pulled.clone(), fingerprint)),
        };
        for (path, content) in &plan.files {
            let found = files::read(&self.folder.join(path))?;
            if found.is_some_and(|found| checksum(&found) != checksum(content) && !self.is_smiths(path, &found)) {
                batch.back_up(&self.folder.join(path))?;
            }
        }
        self.stamps.stage(batch, &plan.files, pins, is_lean)?;
        self.stage_removal(batch, |path| !plan.files.contains_key(path))
    }

    /// Makes the folder hold exactly `wanted`.
    pub fn stage_hand_written(&self, batch: &mut Batch, wanted: &Tree) -> Result<()> {
        for (path, found) in self.files()?.into_iter().filter(|(path, found)| wanted.get(path) != Some(found)) {
            let place = self.folder.join(&path);
            if !self.is_smiths(&path, &found) {
                batch.back_up(&place)?;
            }
            if !wanted.contains_key(&path) {
                batch.remove(place);
            }
        }
        wanted.iter().try_for_each(|(path, content)| batch.write(&self.folder.join(path), content))
    }

    /// Commits `batch`, in which it removes what smith rendered and nobody has changed.
    pub fn remove(&self, mut batch: Batch) -> Result<()> {
        self.stage_removal(&mut batch, |_| true)?;
        STAMP_FILES.iter().for_each(|file| batch.remove(self.folder.join(file)));
        batch.commit()?;
        for entry in WalkDir::new(&self.folder).contents_first(true).into_iter().flatten() {
            // Only an empty folder goes.
            let _ = std::fs::remove_dir(entry.path());
        }
        Ok(())
    }

    fn stage_removal(&self, batch: &mut Batch, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
        // A killed smith may have staged a file that this revision lacks.
        let staged = walk(&self.folder).filter(|entry| entry.path().extension() == Some("smith-tmp".as_ref()));
        staged.for_each(|entry| batch.remove(entry.into_path()));
        let mut unwanted = BTreeSet::new();
        for path in self.stamps.rendered_paths().filter(|path| is_unwanted(path)) {
            if files::read(&self.folder.join(&path))?.is_some_and(|found| self.stamps.was_rendered(&path, &found)) {
                unwanted.insert(path);
            }
        }
        // In a fresh clone of a lean project, no stamp names the lock file.
        if self.stamps.is_empty() && self.stamps.pins.locked.is_some() {
            unwanted.extend(lock_files().filter(|lock| is_unwanted(lock)).map(Into::into));
        }
        for path in unwanted {
            if lock_files().any(|lock| lock == path) {
                batch.back_up(&self.folder.join(&path))?;
            }
            batch.remove(self.folder.join(path));
        }
        Ok(())
    }

    /// Whether smith can make the file again. A lock holds choices, and may have been edited before it was stamped.
    fn is_smiths(&self, path: &str, content: &[u8]) -> bool {
        STAMP_FILES.contains(&path)
            || (self.stamps.was_rendered(path, content) && lock_files().all(|lock| lock != path))
    }
}

fn lock_files() -> impl Iterator<Item = &'static str> {
    OWN_LOCK_FILES.into_iter()
}

fn walk(folder: &std::path::Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let entries = WalkDir::new(folder).follow_root_links(false).into_iter();
    entries.filter_entry(|entry| entry.file_name() != "node_modules" && entry.file_name() != ".git").flatten()
}

fn is_lock(plan: &BuildPlan, path: &str) -> bool {
    plan.requirements.as_ref().is_some_and(|requirements| requirements.lock_file == path)
}
