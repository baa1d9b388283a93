//! Bounds what is kept: drops old records and listings, and then the contents that nothing names.

use std::{collections::BTreeSet, fs, path::PathBuf, time::Duration};

use super::{
    listing::Listing,
    record::Record,
    running::Running,
    shelf::{self, Shelf},
    state::{BlobId, Time, now},
};
use crate::{error::Result, files};

const LIFETIME: Duration = Duration::from_hours(7 * 24);
const MAX_RECORDS: usize = 100;
const MAX_LISTINGS: usize = 20;
/// Of the versions that the records name. The newest record stays whatever its size.
const MAX_BYTES: u64 = 512 << 20;
/// Each call that changes a file adds a record and a pack, which is two files.
const MAX_NEW_FILES: usize = 100;
/// Of the packs that are newer than the last tidying.
const MAX_NEW_BYTES: u64 = 256 << 20;
/// Its time is that of the last tidying.
const MARK: &str = "tidied";

/// Whether enough has been added since the last time. If so, the next caller is told no.
pub fn take_turn(shelf: &Shelf) -> bool {
    let mark = shelf.folder.join(MARK);
    let last = mark.metadata().and_then(|found| found.modified()).ok();
    let packs = shelf.objects().pack_files().into_iter().chain(files::children(&shelf.records_folder()));
    let new: Vec<_> =
        packs.filter_map(|path| path.metadata().ok()).filter(|found| found.modified().ok() > last).collect();
    let is_due = new.len() > MAX_NEW_FILES || new.iter().map(fs::Metadata::len).sum::<u64>() > MAX_NEW_BYTES;
    is_due && fs::write(mark, "\n").is_ok()
}

/// Calls go on meanwhile. They wait only while the last few blobs are copied.
pub fn tidy(shelf: &Shelf) -> Result<()> {
    let Ok(_only) = shelf.lock("tidy", |file| Ok(file.try_lock()?)) else { return Ok(()) };
    let records = shelf.records()?;

    let is_old = |path: &PathBuf| files::age(path).is_some_and(|age| age > LIFETIME);
    for record in &records[count_staying(&records, now())..] {
        files::remove(&shelf.records_folder().join(&record.id))?;
    }
    for path in files::children(&shelf.listings()).chain(files::children(&shelf.records_folder())).filter(is_old) {
        files::remove(&path)?;
    }
    let mut listings: Vec<_> = shelf::stored_in(&shelf.listings()).collect();
    listings.sort_by_cached_key(|path| files::age(path));
    listings.iter().skip(MAX_LISTINGS).try_for_each(|path| files::remove(path))?;
    let is_left_over = |folder: &PathBuf| files::children(folder).all(|path| is_old(&path)) && is_old(folder);
    files::children(&shelf.running()).filter(is_left_over).for_each(|folder| _ = fs::remove_dir_all(folder));

    let objects = shelf.objects();
    let named = named_blobs(shelf)?;
    let present = objects.present(&named)?;
    if present != named {
        shelf.forget_listings();
    }
    let first = objects.pack(&present)?;
    let _alone = shelf.lock("objects", fs::File::lock)?;
    let second = objects.pack(&(&named_blobs(shelf)? - &named))?;
    let is_new = |path: &PathBuf| first.iter().chain(&second).any(|hash| path.to_string_lossy().contains(hash));
    objects.pack_files().iter().filter(|path| !is_new(path)).try_for_each(|path| files::remove(path))?;
    files::write_private(&shelf.folder.join(MARK), "\n")
}

/// `records` are the newest first.
fn count_staying(records: &[Record], now: Time) -> usize {
    let mut bytes = 0;
    let stays = |(newer_count, record): &(usize, &Record)| {
        let states = record.changes.iter().flat_map(|change| change.states());
        bytes += states.filter(|state| state.blob().is_some()).map(|state| state.stamp.size).sum::<u64>();
        now - record.ended <= LIFETIME.as_nanos() as Time && (bytes <= MAX_BYTES || *newer_count == 0)
    };
    records.iter().take(MAX_RECORDS).enumerate().take_while(stays).count()
}

fn named_blobs(shelf: &Shelf) -> Result<BTreeSet<BlobId>> {
    let mut blobs = BTreeSet::new();
    let running = Running::all(shelf);
    let starts = running.iter().flat_map(|one| one.call.areas.iter().map(|area| one.start_path(area)));
    for path in shelf::stored_in(&shelf.listings()).chain(starts) {
        let Some(listing) = shelf::load::<Listing>(&path)? else { continue };
        listing.top.each(&mut |node| blobs.extend(node.state.blob()));
    }
    for change in shelf.records()?.iter().flat_map(|record| &record.changes) {
        blobs.extend(change.states().filter_map(|state| state.blob()));
    }
    Ok(blobs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::undo::{
        listing::Change,
        state::{Content, Stamp, State},
    };

    fn record(size: u64) -> Record {
        let stamp = Stamp { size, ..Stamp::default() };
        let before = Some(State { content: Content::File([0; 20]), mode: 0, owner: (0, 0), stamp });
        let changes = vec![Change { path: "/a".into(), before, after: None, is_late: false }];
        Record { id: String::new(), title: String::new(), started: 0, ended: 0, undoes: None, changes }
    }

    #[test]
    fn records_are_bounded_by_count_and_by_size_and_the_newest_stays() {
        let staying = |sizes: &[u64]| count_staying(&Vec::from_iter(sizes.iter().copied().map(record)), 0);
        assert_eq!(staying(&[1; 150]), MAX_RECORDS);
        assert_eq!(staying(&[1, MAX_BYTES - 1, 1, 0]), 2);
        assert_eq!(staying(&[2 * MAX_BYTES, 0]), 1);
    }

    #[test]
    fn one_caller_is_told_to_tidy_once_enough_has_been_added() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = Shelf { folder: folder.path().into() };
        shelf.create().unwrap();
        let add = |number: usize| fs::write(shelf.records_folder().join(number.to_string()), "").unwrap();
        (0..MAX_NEW_FILES).for_each(add);
        assert!(!take_turn(&shelf));
        add(MAX_NEW_FILES);
        assert_eq!([take_turn(&shelf), take_turn(&shelf)], [true, false]);
    }
}
