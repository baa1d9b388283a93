//! The contents of files, as blobs in a bare repository of smith's own. It has no trees and no history.
//!
//! git gets bytes on stdin and never sees a work tree, so no filter, attribute or hook applies.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use sha1::{Digest, Sha1};

use super::state::BlobId;
use crate::{
    error::{Error, Kind, OnPath, Result},
    files, text,
};

/// It compresses lightly, and looks for no deltas between unrelated files.
const CONFIG: &str = "[core]\nbare = true\ncompression = 1\n[fastimport]\nunpackLimit = 0\n[pack]\nwindow = 0\n";

pub struct Objects {
    pub folder: PathBuf,
}

/// Adds blobs. git starts with the first, and they can be read once it has finished.
pub struct Writer<'a> {
    objects: &'a Objects,
    import: Option<Running>,
}

pub struct Reader {
    git: Running,
    output: BufReader<ChildStdout>,
}

struct Running {
    child: Child,
    input: Option<BufWriter<ChildStdin>>,
    complaints: fs::File,
}

pub fn id_of(content: &[u8]) -> BlobId {
    Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize().into()
}

impl Objects {
    /// `git init` would read the user's templates and defaults.
    pub fn create(&self) -> Result<()> {
        if self.folder.join("HEAD").exists() {
            return Ok(());
        }
        for folder in [self.folder.join("objects/pack"), self.folder.join("refs")] {
            fs::create_dir_all(&folder).on("create", &folder)?;
        }
        files::write_private(&self.folder.join("config"), CONFIG)?;
        files::write_private(&self.folder.join("HEAD"), "ref: refs/heads/none\n")
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { objects: self, import: None }
    }

    pub fn reader(&self) -> Result<Reader> {
        let mut git = self.start(&["cat-file", "--batch"])?;
        let output = git.child.stdout.take().ok_or_else(|| Kind::Unexpected.error("git has no output"))?;
        Ok(Reader { git, output: BufReader::new(output) })
    }

    /// The files of all packs, and what a killed git has left.
    pub fn pack_files(&self) -> Vec<PathBuf> {
        files::children(&self.folder.join("objects/pack")).collect()
    }

    /// Gives those of `blobs` that it has.
    pub fn present(&self, blobs: &BTreeSet<BlobId>) -> Result<BTreeSet<BlobId>> {
        let all = self.start(&["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"])?.finish()?;
        let all: HashSet<_> = all.split_inclusive('\n').collect();
        Ok(blobs.iter().filter(|id| all.contains(&*line_of(id))).copied().collect())
    }

    /// Copies `blobs` into a new pack, and gives the hash that is in the names of its files.
    pub fn pack(&self, blobs: &BTreeSet<BlobId>) -> Result<Option<String>> {
        if blobs.is_empty() {
            return Ok(None);
        }
        let mut git = self.start(&["pack-objects", "-q", "objects/pack/pack"])?;
        git.send(&[blobs.iter().map(line_of).collect::<String>().as_bytes()])?;
        Ok(Some(git.finish()?.trim().into()))
    }

    fn start(&self, words: &[&str]) -> Result<Running> {
        // A pipe could fill while smith writes to git.
        let complaints = tempfile::tempfile_in(&self.folder).on("write in", &self.folder)?;
        let stderr = complaints.try_clone().on("write in", &self.folder)?;
        let mut git = Command::new("git");
        // With no home and none of git's variables, only the store's own config is read.
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_DIR", ".").current_dir(&self.folder);
        // glibc would otherwise give memory back after each blob, and ask for it again.
        git.env("MALLOC_TOP_PAD_", "1048576");
        let started = git.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn();
        let mut child = started.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Kind::Usage.error("git is not installed").hint("install it"),
            _ => Error::io("run", Path::new("git"), cause),
        })?;
        Ok(Running {
            input: child.stdin.take().map(|input| BufWriter::with_capacity(1 << 16, input)),
            child,
            complaints,
        })
    }
}

impl Writer<'_> {
    pub fn add(&mut self, content: &[u8]) -> Result<()> {
        let import = match &mut self.import {
            Some(import) => import,
            none => none.insert(self.objects.start(&["fast-import", "--quiet", "--depth=0"])?),
        };
        import.send(&[format!("blob\ndata {}\n", content.len()).as_bytes(), content])
    }

    pub fn finish(mut self) -> Result<()> {
        if self.import.is_some() {
            // A pack is named after its content, and git fails if another is writing one of that name.
            self.add(text::random_token()?.as_bytes())?;
        }
        self.import.map_or(Ok(()), |mut import| import.finish().map(drop))
    }
}

impl Reader {
    /// Gives `None` unless the store has that very content.
    pub fn get(&mut self, id: &BlobId) -> Option<Vec<u8>> {
        self.git.send(&[line_of(id).as_bytes()]).ok()?;
        self.git.input.as_mut()?.flush().ok()?;
        let mut header = String::new();
        self.output.read_line(&mut header).ok()?;
        let size: u64 = header.trim_end().rsplit(' ').next()?.parse().ok()?;
        let mut content = Vec::new();
        self.output.by_ref().take(size + 1).read_to_end(&mut content).ok()?;
        content.pop();
        Some(content).filter(|content| id_of(content) == *id)
    }
}

impl Running {
    fn send(&mut self, parts: &[&[u8]]) -> Result<()> {
        let sent = self.input.as_mut().map(|input| parts.iter().try_for_each(|part| input.write_all(part)));
        let Some(Err(cause)) = sent else { return Ok(()) };
        self.finish()?;
        Err(Error::io("write to", Path::new("git"), cause))
    }

    /// Gives what git has printed.
    fn finish(&mut self) -> Result<String> {
        self.input = None;

        let printed = self.child.stdout.take().and_then(|stdout| io::read_to_string(stdout).ok()).unwrap_or_default();
        if self.child.wait().on("wait for", Path::new("git"))?.success() {
            return Ok(printed);
        }
        let complaint =
            self.complaints.rewind().and_then(|()| io::read_to_string(&self.complaints)).unwrap_or_default();
        let cause = text::head(complaint.lines().next().unwrap_or("it was stopped"), 200);
        Err(Kind::Unexpected.error(format!("git cannot keep the files: {cause}")).hint("check the free disk space"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.input = None;
        let _ = self.child.wait();
    }
}

fn line_of(id: &BlobId) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).chain(["\n".into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_calls_can_add_the_same_content_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let objects = Objects { folder: folder.path().into() };
        objects.create().unwrap();
        let add = || {
            let mut writer = objects.writer();
            writer.add(b"same").and_then(|()| writer.finish())
        };
        add().unwrap();
        // This is the store while the first git is about to move its pack in.
        objects.pack_files().iter().for_each(|path| fs::rename(path, path.with_extension("keep")).unwrap());
        add().unwrap();
        assert_eq!(objects.reader().unwrap().get(&id_of(b"same")).unwrap(), b"same");
    }
}
