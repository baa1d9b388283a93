//! Pausing containers.
//!
//! A container ends when its stdin closes, but a paused one cannot notice that. So a second process, the reaper, waits
//! for this one to end, however that happens, and then removes its containers.

use std::{io, path::Path, process::Stdio};

use parking_lot::Mutex;
use tokio::process::Child;

use super::{
    Engine, is_conflict, is_missing,
    owner::{OWNER_LABEL, Owner},
    timer,
};
use crate::{
    error::{OnPath, Result},
    task,
};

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
    let mut reaper = REAPER.lock();
    if reaper.as_mut().is_some_and(|reaper| matches!(reaper.try_wait(), Ok(None))) {
        return Ok(());
    }
    let mut command = task::own_program(&["prune", "--after", &Owner::this_process().to_string()])?;
    *reaper = Some(command.env("DOCKER_HOST", engine_address).stdin(Stdio::piped()).spawn()?);
    Ok(())
}
