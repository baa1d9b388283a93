//! Pausing containers.
//!
//! A container ends when its stdin closes, but a paused one cannot notice that. So a second process, the reaper, waits
//! for this one to end, however that happens, and then removes its containers.

use std::{
    io,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Mutex, PoisonError},
};

use super::{
    Engine, is_conflict, is_missing,
    owner::{OWNER_LABEL, Owner},
    timer,
};
use crate::error::{OnPath, Result};

static REAPER: Mutex<Option<Child>> = Mutex::new(None);

impl Engine {
    /// Tells whether it is paused, which it is not if it has ended.
    pub async fn pause(&self, id: &str) -> Result<bool> {
        let _timer = timer(&format!("pause the container {id:.12}"));
        ensure_reaper(&self.about.address).on("start", Path::new("smith's own program"))?;
        match self.docker.pause_container(id).await {
            Err(cause) if is_missing(&cause) || is_conflict(&cause) => Ok(false),
            paused => paused.map(|()| true).map_err(self.failed("pause its container")),
        }
    }

    pub async fn resume(&self, id: &str) -> Result<()> {
        self.request("resume its container", self.docker.unpause_container(id)).await
    }

    /// Removes the containers of `owner` once stdin has closed. This is all that the reaper does.
    pub async fn reap(&self, owner: &str) -> Result<()> {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
        self.remove_all(&self.containers(&format!("{OWNER_LABEL}={owner}"), true).await?).await;
        Ok(())
    }
}

fn ensure_reaper(engine_address: &str) -> io::Result<()> {
    let mut reaper = REAPER.lock().unwrap_or_else(PoisonError::into_inner);
    if reaper.as_mut().is_some_and(|reaper| matches!(reaper.try_wait(), Ok(None))) {
        return Ok(());
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["prune", "--after", &Owner::this_process().to_string()]);
    command.env("DOCKER_HOST", engine_address).current_dir("/");
    // In a group of its own, it outlives a signal to smith's whole group.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    *reaper = Some(command.spawn()?);
    Ok(())
}
