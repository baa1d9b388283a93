//! Copies the unread files of a listing into the store, or says why not.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{
    folder::Folder,
    listing::{Listing, Node},
    objects::{Objects, id_of},
    state::{Content, MAX_FILE_BYTES, MAX_MOUNT_BYTES, Reason, State, as_bytes, as_path},
};
use crate::{error::Result, host::Host, mounts::Sight, sandbox::Mount, store::Project, text, timer::Timer};

/// A folder or a file that a call can write.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Area {
    pub source: BString,
    /// The sources and the `hide` of the mounts that hide more than credentials in it.
    hiding: Vec<(BString, Vec<String>)>,
}

impl Area {
    /// Gives the writable mounts that lie in no other.
    pub fn all_of(mounts: &[Mount]) -> Vec<Self> {
        let mut sources: Vec<_> = mounts.iter().filter(|mount| mount.write).map(|mount| &mount.source).collect();
        sources.sort();
        sources.dedup_by(|inner, outer| inner.starts_with(outer));
        let area = |source: &PathBuf| {
            let hiding = mounts.iter().filter(|mount| !mount.hide.is_empty() && overlap(&mount.source, source));
            let hiding = hiding.map(|mount| (as_bytes(&mount.source), mount.hide.clone())).collect();
            Self { source: as_bytes(source), hiding }
        };
        sources.into_iter().map(area).collect()
    }

    pub fn source(&self) -> &Path {
        as_path(&self.source)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        overlap(self.source(), other.source())
    }

    /// Whether all that would be kept of `other` is kept of this.
    pub fn covers(&self, other: &Self) -> bool {
        other.source().starts_with(self.source()) && self.hiding.iter().all(|one| other.hiding.contains(one))
    }

    /// Areas with the same key have the same listing.
    pub fn key(&self) -> String {
        text::digest([postcard::to_stdvec(self).unwrap_or_default()])
    }

    /// A credential stays out of the store even if the tool may see it, so these mounts reveal nothing.
    fn sight(&self, host: &Host, project: &Project) -> Result<Sight> {
        let own = (self.source.clone(), Vec::new());
        let mount = |(source, hide): &(BString, Vec<String>)| Mount {
            source: as_path(source).into(),
            hide: hide.clone(),
            ..Mount::default()
        };
        Sight::new(&self.hiding.iter().chain([&own]).map(mount).collect::<Vec<_>>(), host, project)
    }
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// Gives the listing with no file unread. The store already has the contents in `earlier`.
pub fn copy_unread(
    mut listing: Listing,
    earlier: Option<&Listing>,
    area: &Area,
    objects: &Objects,
    host: &Host,
    project: &Project,
) -> Result<Listing> {
    let mut kept_bytes = 0;
    listing.top.each(&mut |node| kept_bytes += node.state.blob().map_or(0, |_| node.state.stamp.size));
    let mut links = Vec::new();
    listing.top.add_links(Path::new(""), &mut links);
    let mut files = Vec::new();
    add_unread(&mut listing.top, Path::new(""), &mut files);
    if files.is_empty() {
        return Ok(listing);
    }
    let _timer = Timer::start(format!("copy {}", text::count(files.len(), "file")));
    let mut sight = area.sight(host, project)?;
    let mut hidden: HashSet<_> = links.iter().flat_map(|link| sight.hidden_at(link)).collect();
    let folders: HashSet<_> = files.iter().flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    hidden.extend(folders.into_iter().flat_map(|folder| sight.hidden_at(folder)));
    let largest = largest_that_fits(files.iter().map(|(_, state)| state.stamp.size), kept_bytes);

    let mut writer = objects.writer();
    let mut open: Option<(&Path, Folder)> = None;
    for (path, state) in &mut files {
        let reason = match state.stamp.size {
            _ if is_hidden(path, &hidden, &mut sight) => Some(Reason::Hidden),
            size if size > MAX_FILE_BYTES => Some(Reason::TooLarge),
            size if size > largest => Some(Reason::NoRoom),
            _ => None,
        };
        let content = reason.map_or_else(|| read(path, &mut open).ok_or(Reason::Unreadable), Err);
        let id = content.as_deref().map(id_of).map_err(|reason| *reason);
        let known = earlier.and_then(|earlier| earlier.state_at(path)?.blob());
        if let Ok(content) = &content
            && id.ok() != known
        {
            writer.add(content)?;
        }
        state.content = id.map_or_else(Content::NotKept, Content::File);
    }
    writer.finish()?;
    Ok(listing)
}

fn is_hidden(path: &Path, hidden: &HashSet<PathBuf>, sight: &mut Sight) -> bool {
    (!hidden.is_empty() && path.ancestors().any(|above| hidden.contains(above))) || !sight.hidden_at(path).is_empty()
}

/// `open` is the folder of the last file, which the next is likely to share.
fn read<'a>(path: &'a Path, open: &mut Option<(&'a Path, Folder)>) -> Option<Vec<u8>> {
    let parent = path.parent()?;
    if open.as_ref().is_none_or(|(known, _)| *known != parent) {
        *open = Some((parent, Folder::open(parent).ok()?));
    }
    open.as_ref()?.1.read(path.file_name()?.as_encoded_bytes(), MAX_FILE_BYTES).ok()
}

/// Gives the size up to which all files fit beside `kept_bytes`.
fn largest_that_fits(sizes: impl Iterator<Item = u64>, kept_bytes: u64) -> u64 {
    let mut sizes: Vec<_> = sizes.filter(|size| *size <= MAX_FILE_BYTES).collect();
    sizes.sort_unstable();
    let mut total = kept_bytes;
    let first_left_out = sizes.into_iter().find(|size| {
        total += size;
        total > MAX_MOUNT_BYTES
    });
    first_left_out.map_or(MAX_FILE_BYTES, |size| size.saturating_sub(1))
}

/// Adds the unread files at `node`, which lies in `folder`. What it shares with an earlier listing has none.
fn add_unread<'a>(node: &'a mut Node, folder: &Path, files: &mut Vec<(PathBuf, &'a mut State)>) {
    if node.state.content == Content::Unread {
        files.push((folder.join(as_path(&node.name)), &mut node.state));
    } else if let Some(inside) = node.inside.as_mut().and_then(Arc::get_mut) {
        let path = folder.join(as_path(&node.name));
        inside.children.iter_mut().for_each(|child| add_unread(child, &path, files));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_files_are_kept_while_there_is_room() {
        let largest = |room| largest_that_fits([30, 10, u64::MAX, 20].into_iter(), MAX_MOUNT_BYTES - room);
        assert_eq!([60, 59, 29, 0].map(largest), [MAX_FILE_BYTES, 29, 19, 9]);
    }

    #[test]
    fn a_writable_mount_inside_another_is_listed_once() {
        let mount = |source: &str, write| Mount { source: source.into(), write, ..Mount::default() };
        let mounts = [mount("/p/a/b", true), mount("/p", false), mount("/p/ab", true), mount("/p/a", true)];
        assert_eq!(Vec::from_iter(Area::all_of(&mounts).into_iter().map(|area| area.source)), ["/p/a", "/p/ab"]);
    }
}
