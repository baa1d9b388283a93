//! Starts `smith prune` now and then, in a process of its own, so that nobody has to remember it or wait for it.

use std::{
    fs::File,
    io::{self, Write},
    process::Stdio,
    time::{Duration, SystemTime},
};

use crate::{files, host::Host, task};

const MAX_REPLACED_IMAGES: u64 = 20;
const MAX_QUIET_TIME: Duration = Duration::from_secs(24 * 3600);

/// Counts the image that a build `has_replaced`, and starts a clean-up if one is due. A failure only puts that off.
pub fn keep_up(host: &Host, has_replaced: bool) {
    let _ = try_keep_up(host, has_replaced).inspect_err(|cause| log::debug!("no clean-up starts: {cause}"));
}

fn try_keep_up(host: &Host, has_replaced: bool) -> io::Result<()> {
    // It has a byte for each image that has been replaced since the last clean-up.
    let path = host.state_dir.join("upkeep");
    let mut tally = File::options().create(true).append(true).open(&path)?;
    let is_overdue = files::age(&path).is_some_and(|age| age > MAX_QUIET_TIME);
    if has_replaced {
        tally.write_all(b".")?;
    }
    if !is_overdue && tally.metadata()?.len() < MAX_REPLACED_IMAGES {
        return Ok(());
    }
    tally.set_len(0)?;
    tally.set_modified(SystemTime::now())?;
    let mut prune = task::own_program(&["prune", "--routine"])?;
    prune.envs(host.portable_variables()).stdin(Stdio::null()).spawn().map(drop)
}
