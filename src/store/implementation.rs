//! `implementations/<name>/`: what smith rendered, or what someone wrote by hand.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use walkdir::WalkDir;

use super::Project;
use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Batch, Tree},
    render::{BuildPlan, OVERRIDABLE, Requirements},
    revision::{Build, Draft, LockFile, Origin, Pulled},
    spec::{Ecosystem, Source, is_image_name, is_spec_name, placeholder, relative_path},
    text,
};

const STAMP: &str = ".smith.json";
/// Beside a stamp while files are being replaced, so that a crash in between does not look like an edit.
const NEXT_STAMP: &str = ".smith.next.json";
/// Committed in a lean project, where it also shows that the tool is registered.
const PINS: &str = ".smith-lock.json";
/// The top-level names of all that smith renders, apart from the lock file.
pub const DERIVED: [&str; 7] = ["Dockerfile", "index.mjs", "package.json", "project", "runtime", "tool", STAMP];

pub struct Implementation<'a> {
    project: &'a Project,
    folder: PathBuf,
    /// Empty if smith has rendered nothing here.
    stamps: Vec<Stamp>,
    pins: Pins,
}

/// In a lean project, `locked` and `pulled` are empty here, and stand in [`PINS`].
#[derive(Serialize, Deserialize)]
struct Stamp {
    locked: Option<String>,
    files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pulled: Option<(Pulled, String)>,
}

/// What a clone needs that the spec and the lock file do not say. It does not depend on smith's version.
#[derive(Default, Deserialize)]
struct Pins {
    /// The requirements that the lock file was made for.
    locked: Option<String>,
    /// The image that stands in for a build, and the fingerprint of the spec that came in it.
    pulled: Option<(Pulled, String)>,
}

impl<'a> Implementation<'a> {
    pub fn open(project: &'a Project, name: &str) -> Result<Self> {
        let folder = project.path(&format!("implementations/{name}"));
        // The folder may come from git, and writing or reading through a link would reach outside the project.
        if let Some(link) = walk(&folder).find(|entry| entry.path_is_symlink()) {
            return Err(Kind::Spec
                .error(format!("{} is a link", project.label(link.path())))
                .hint("replace it with a copy"));
        }
        let stamps = [STAMP, NEXT_STAMP].iter().filter_map(|file| files::load(&folder.join(file)).transpose());
        let stamps: Vec<Stamp> = stamps.collect::<Result<_>>()?;
        let in_stamp = stamps.last().map(|stamp| Pins { locked: stamp.locked.clone(), pulled: stamp.pulled.clone() });
        let (own, in_stamp) =
            (files::load::<Pins>(&folder.join(PINS))?.unwrap_or_default(), in_stamp.unwrap_or_default());
        // An earlier smith writes only the stamp, even in a lean project.
        let pins = Pins { locked: own.locked.or(in_stamp.locked), pulled: own.pulled.or(in_stamp.pulled) };
        Ok(Self { stamps, pins, project, folder })
    }

    /// Of every folder, registered or not.
    pub fn names(project: &Project) -> impl Iterator<Item = String> + use<> {
        let folders = project.path("implementations").read_dir().into_iter().flatten().flatten();
        let names = folders.filter_map(|folder| folder.file_name().into_string().ok());
        names.filter(|name| is_spec_name(name)).collect::<BTreeSet<_>>().into_iter()
    }

    pub fn is_rendered(project: &Project, name: &str) -> bool {
        [PINS, STAMP, NEXT_STAMP].iter().any(|file| project.path(&format!("implementations/{name}/{file}")).exists())
    }

    /// Whether the committed files show a rendered tool. In a lean project a stamp may be left from another branch.
    pub fn is_registered(project: &Project, name: &str) -> Result<bool> {
        let has = |file| project.path(&format!("implementations/{name}/{file}")).exists();
        Ok(has(PINS) || (has(STAMP) && !project.gitignore().is_lean()?))
    }

    /// False in a fresh clone of a lean project.
    pub fn has_derived_files(&self) -> bool {
        !self.stamps.is_empty()
    }

    /// How the project's files say that `source` is built.
    pub fn build_of(&self, source: &Source) -> Result<Build> {
        if let Some((pulled, _)) = self.pulled_with(source) {
            return Ok(Origin::Pulled(pulled.clone()).into());
        }
        if !source.spec.has_handler() && self.stamps.is_empty() && self.folder.join("Dockerfile").exists() {
            return Ok(Build { files: self.files()?, ..Origin::HandWritten.into() });
        }
        Ok(Build { files: self.templates()?, ..Origin::Rendered.into() })
    }

    pub fn last_pulled(&self) -> Option<&Pulled> {
        self.pins.pulled.as_ref().map(|(pulled, _)| pulled)
    }

    /// The image that `source` came in. Once its spec is edited, a pulled tool is built here like any other.
    fn pulled_with(&self, source: &Source) -> Option<&(Pulled, String)> {
        self.pins.pulled.as_ref().filter(|(pulled, fingerprint)| {
            let is_same = *fingerprint == source.fingerprint() || *fingerprint == source.format_1_fingerprint();
            is_same && is_image_name(&pulled.image) && pulled.image.contains('@')
        })
    }

    fn files(&self) -> Result<Tree> {
        let files = walk(&self.folder).filter(|entry| entry.file_type().is_file()).map(|entry| {
            let path = entry.path();
            Ok((
                path.strip_prefix(&self.folder).unwrap_or(path).display().to_string(),
                std::fs::read(path).on("read", path)?,
            ))
        });
        files.collect()
    }

    /// The project's templates. MCPSmith's own, with their `{{UPPER_CASE}}` blanks, are for a person to fill and are passed over.
    fn templates(&self) -> Result<Tree> {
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
        for path in self.rendered_paths() {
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

    /// The lock file of the ecosystem of `requirements`, whichever requirements it was made for.
    pub fn lock(&self, requirements: &Requirements) -> Result<Option<LockFile>> {
        let made_for = self.pins.locked.clone().filter(|_| self.stamps.len() < 2);
        Ok(files::read(&self.folder.join(requirements.ecosystem.lock_file()))?.map(|content| LockFile {
            made_for: made_for.unwrap_or_default(),
            ..LockFile::new(requirements, &unix_lines(content))
        }))
    }

    /// Refuses a plan that would overwrite what a person wrote. A lock file is theirs to edit.
    pub fn check_unedited(&self, plan: &BuildPlan) -> Result<()> {
        for (path, content) in plan.files.iter().filter(|(path, _)| !is_lock(plan, path)) {
            if files::read(&self.folder.join(path))?
                .is_some_and(|found| found != *content && !self.was_rendered(path, &found))
            {
                let file = self.project.label(&self.folder.join(path));
                let error = Kind::Usage.error(format!("{file} was edited by hand, and would be overwritten"));
                return Err(error
                    .hint("move the change into the spec or a project template, or add --force to discard it")
                    .with("file", file));
            }
        }
        Ok(())
    }

    pub fn stage_rendered(
        &self,
        batch: &mut Batch,
        Draft { plan, written, build, .. }: &Draft,
        is_lean: bool,
    ) -> Result<()> {
        // A fingerprint that still fits is kept in whichever form it has, so that an upgrade causes no diff.
        let fingerprint = self.pulled_with(written).map_or_else(|| written.fingerprint(), |(_, kept)| kept.clone());
        let pins = Pins {
            locked: plan.requirements.as_ref().map(Requirements::digest),
            pulled: build.origin.pulled().map(|pulled| (pulled.clone(), fingerprint)),
        };
        let (pins, Pins { locked, pulled }) =
            if is_lean { (Some(self.pins_text(&pins)), Pins::default()) } else { (None, pins) };
        let stamp = files::stored(&Stamp {
            locked,
            pulled,
            files: plan.files.iter().map(|(path, content)| (path.clone(), checksum(content))).collect(),
        });
        if files::read(&self.folder.join(STAMP))?.map(unix_lines).as_deref() != Some(stamp.as_bytes()) {
            batch.write_derived(&self.folder.join(NEXT_STAMP), &stamp)?;
        }
        for (path, content) in plan
            .files
            .iter()
            .map(|(path, content)| (path.as_str(), content.as_slice()))
            .chain(pins.as_ref().map(|pins| (PINS, pins.as_bytes())))
            .chain([(STAMP, stamp.as_bytes())])
        {
            let path = self.folder.join(path);
            if files::read(&path)?.is_none_or(|found| unix_lines(found) != content) {
                batch.write_derived(&path, content)?;
            }
        }
        self.stage_removal(batch, |path| !plan.files.contains_key(path))?;
        [NEXT_STAMP]
            .into_iter()
            .chain((!is_lean).then_some(PINS))
            .for_each(|file| batch.remove(self.folder.join(file)));
        Ok(())
    }

    /// One line with the tool's name, so that git does not take one tool's file for another's, renamed.
    fn pins_text(&self, Pins { locked, pulled }: &Pins) -> String {
        let name = self.folder.file_name().map(|name| name.to_string_lossy());
        format!("{}\n", json!({ "format": 1, "name": name, "locked": locked, "pulled": pulled }))
    }

    /// Copies the pins out of the stamp, which git is about to ignore.
    pub fn stage_lean(&self, batch: &mut Batch) -> Result<()> {
        let path = self.folder.join(PINS);
        if path.exists() { Ok(()) } else { batch.write(&path, self.pins_text(&self.pins)) }
    }

    /// Makes the folder hold exactly `wanted`. Tells whether that replaces a file which neither `registered` holds
    /// nor smith rendered, and which is therefore backed up.
    pub fn stage_hand_written(&self, batch: &mut Batch, wanted: &Tree, registered: &Tree) -> Result<bool> {
        let mut has_backup = false;
        for (path, found) in self.files()?.into_iter().filter(|(path, found)| wanted.get(path) != Some(found)) {
            let is_smiths = [STAMP, NEXT_STAMP, PINS].contains(&path.as_str()) || self.was_rendered(&path, &found);
            let place = self.folder.join(&path);
            if !is_smiths && registered.get(&path) != Some(&found) {
                let relative = place.strip_prefix(self.project.path("")).unwrap_or(&place);
                batch.write_private(&self.project.backups().join(relative), found)?;
                has_backup = true;
            }
            if !wanted.contains_key(&path) {
                batch.remove(place);
            }
        }
        wanted.iter().try_for_each(|(path, content)| batch.write(&self.folder.join(path), content)).map(|()| has_backup)
    }

    /// Removes what smith rendered and nobody has changed.
    pub fn remove(&self, mut batch: Batch) -> Result<()> {
        self.stage_removal(&mut batch, |_| true)?;
        // In a fresh clone no stamp names the lock file.
        let locks = [Ecosystem::Npm, Ecosystem::Pypi].map(Ecosystem::lock_file);
        let locks = locks.into_iter().filter(|_| self.stamps.is_empty() && self.pins.locked.is_some());
        [STAMP, NEXT_STAMP, PINS].into_iter().chain(locks).for_each(|file| batch.remove(self.folder.join(file)));
        batch.commit()?;
        for entry in WalkDir::new(&self.folder).contents_first(true).into_iter().flatten() {
            // Only an empty folder goes.
            let _ = std::fs::remove_dir(entry.path());
        }
        Ok(())
    }

    fn stage_removal(&self, batch: &mut Batch, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
        for path in self.rendered_paths().filter(|path| is_unwanted(path)) {
            if files::read(&self.folder.join(&path))?.is_some_and(|found| self.was_rendered(&path, &found)) {
                batch.remove(self.folder.join(path));
            }
        }
        Ok(())
    }

    fn rendered_paths(&self) -> impl Iterator<Item = String> {
        self.stamps.iter().flat_map(|stamp| stamp.files.keys()).filter_map(|path| relative_path(path))
    }

    fn was_rendered(&self, path: &str, content: &[u8]) -> bool {
        self.stamps.iter().any(|stamp| stamp.files.get(path) == Some(&checksum(content)))
    }
}

fn walk(folder: &std::path::Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let entries = WalkDir::new(folder).follow_root_links(false).into_iter();
    entries.filter_entry(|entry| entry.file_name() != "node_modules" && entry.file_name() != ".git").flatten()
}

fn is_lock(plan: &BuildPlan, path: &str) -> bool {
    plan.requirements.as_ref().is_some_and(|requirements| requirements.ecosystem.lock_file() == path)
}

fn checksum(content: &[u8]) -> String {
    text::digest([unix_lines(content.to_vec())])[..16].into()
}

/// git may check a text file out with CRLF, which is no edit.
pub(super) fn unix_lines(content: Vec<u8>) -> Vec<u8> {
    String::from_utf8(content)
        .map_or_else(std::string::FromUtf8Error::into_bytes, |text| text.replace("\r\n", "\n").into())
}
