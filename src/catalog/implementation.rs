//! `implementations/<name>/`: what smith rendered, or what someone wrote by hand.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Project;
use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Batch, Tree},
    render::{BuildPlan, Requirements},
    spec::{Pulled, Source, is_image_name, relative_path},
    text,
};

const STAMP: &str = ".smith.json";
/// Beside a stamp while files are being replaced, so that a crash in between does not look like an edit.
const NEXT_STAMP: &str = ".smith.next.json";

pub struct Implementation {
    folder: PathBuf,
    label: String,
    /// Empty if smith has rendered nothing here.
    stamps: Vec<Stamp>,
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    /// The requirements that the lock file was made for.
    locked: Option<String>,
    files: BTreeMap<String, String>,
    /// The image that stands in for a build, and the fingerprint of the spec that came in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pulled: Option<(Pulled, String)>,
}

impl Project {
    pub fn implementation(&self, name: &str) -> Result<Implementation> {
        let folder = self.path(&format!("implementations/{name}"));
        // The folder may come from git, and writing or reading through a link would reach outside the project.
        if let Some(link) = walk(&folder).find(|entry| entry.path_is_symlink()) {
            return Err(Kind::Spec
                .error(format!("{} is a link", self.label(link.path())))
                .hint("replace it with a copy"));
        }
        let stamps = [STAMP, NEXT_STAMP].iter().filter_map(|file| files::load(&folder.join(file)).transpose());
        Ok(Implementation { stamps: stamps.collect::<Result<_>>()?, label: self.label(&folder), folder })
    }
}

impl Implementation {
    /// Its files, if a person wrote them.
    pub fn hand_written(&self) -> Result<Option<Tree>> {
        if !self.stamps.is_empty() || !self.folder.join("Dockerfile").exists() {
            return Ok(None);
        }
        let files = walk(&self.folder).filter(|entry| entry.file_type().is_file()).map(|entry| {
            let path = entry.path();
            Ok((
                path.strip_prefix(&self.folder).unwrap_or(path).display().to_string(),
                std::fs::read(path).on("read", path)?,
            ))
        });
        files.collect::<Result<_>>().map(Some)
    }

    pub fn last_pulled(&self) -> Option<&Pulled> {
        self.stamps.last()?.pulled.as_ref().map(|(pulled, _)| pulled)
    }

    /// The image that `source` came in. Once its spec is edited, a pulled tool is built here like any other.
    pub fn pulled(&self, source: &Source) -> Option<Pulled> {
        let (pulled, fingerprint) = self.stamps.last()?.pulled.as_ref()?;
        (*fingerprint == source.fingerprint() && is_image_name(&pulled.image) && pulled.image.contains('@'))
            .then(|| pulled.clone())
    }

    /// Whether the folder has every file of `plan` as it is planned.
    pub fn holds(&self, plan: &BuildPlan) -> Result<bool> {
        let is_there = |(path, content): (&String, &Vec<u8>)| {
            Ok(files::read(&self.folder.join(path))?.is_some_and(|found| checksum(&found) == checksum(content)))
        };
        plan.files.iter().map(is_there).try_fold(true, |all, one: Result<bool>| Ok(all && one?))
    }

    /// The lock file, and whether it was made for these requirements.
    pub fn lock(&self, requirements: &Requirements) -> Result<Option<(Vec<u8>, bool)>> {
        let is_current = matches!(&self.stamps[..], [only] if only.locked == Some(requirements.digest()));
        Ok(files::read(&self.folder.join(requirements.ecosystem.lock_file()))?
            .map(|lock| (unix_lines(lock), is_current)))
    }

    /// Refuses a plan that would overwrite what a person wrote. A lock file is theirs to edit.
    pub fn check_unedited(&self, plan: &BuildPlan) -> Result<()> {
        for (path, content) in plan.files.iter().filter(|(path, _)| !is_lock(plan, path)) {
            if files::read(&self.folder.join(path))?
                .is_some_and(|found| found != *content && !self.was_rendered(path, &found))
            {
                let file = format!("{}/{path}", self.label);
                let error = Kind::Usage.error(format!("{file} was edited by hand, and would be overwritten"));
                return Err(error
                    .hint("move the change into the spec or a project template, or add --force to discard it")
                    .with("file", file));
            }
        }
        Ok(())
    }

    pub fn stage(&self, batch: &mut Batch, plan: &BuildPlan, written: &Source) -> Result<()> {
        let stamp = files::stored(&Stamp {
            pulled: written.pulled.clone().map(|pulled| (pulled, written.fingerprint())),
            locked: plan.requirements.as_ref().map(Requirements::digest),
            files: plan.files.iter().map(|(path, content)| (path.clone(), checksum(content))).collect(),
        });
        if files::read(&self.folder.join(STAMP))?.map(unix_lines).as_deref() != Some(stamp.as_bytes()) {
            batch.write_derived(&self.folder.join(NEXT_STAMP), &stamp)?;
        }
        for (path, content) in plan
            .files
            .iter()
            .map(|(path, content)| (path.as_str(), content.as_slice()))
            .chain([(STAMP, stamp.as_bytes())])
        {
            let path = self.folder.join(path);
            if files::read(&path)?.is_none_or(|found| unix_lines(found) != content) {
                batch.write_derived(&path, content)?;
            }
        }
        self.stage_removal(batch, |path| !plan.files.contains_key(path))?;
        batch.remove(self.folder.join(NEXT_STAMP));
        Ok(())
    }

    /// Removes what smith rendered and nobody has changed.
    pub fn remove(&self, mut batch: Batch) -> Result<()> {
        self.stage_removal(&mut batch, |_| true)?;
        [STAMP, NEXT_STAMP].iter().for_each(|file| batch.remove(self.folder.join(file)));
        batch.commit()?;
        for entry in WalkDir::new(&self.folder).contents_first(true).into_iter().flatten() {
            // Only an empty folder goes.
            let _ = std::fs::remove_dir(entry.path());
        }
        Ok(())
    }

    fn stage_removal(&self, batch: &mut Batch, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
        let rendered = self.stamps.iter().flat_map(|stamp| stamp.files.keys()).filter_map(|path| relative_path(path));
        for path in rendered.filter(|path| is_unwanted(path)) {
            if files::read(&self.folder.join(&path))?.is_some_and(|found| self.was_rendered(&path, &found)) {
                batch.remove(self.folder.join(path));
            }
        }
        Ok(())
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
fn unix_lines(content: Vec<u8>) -> Vec<u8> {
    String::from_utf8(content)
        .map_or_else(std::string::FromUtf8Error::into_bytes, |text| text.replace("\r\n", "\n").into())
}
