//! Looks into volumes, copies them and changes their owner, each in a short-lived container of an official image.

use bollard::{
    models::{Mount, MountType},
    query_parameters::RemoveVolumeOptions,
};

use super::{Engine, config::container_config};
use crate::{
    error::{Kind, Result},
    progress::Progress,
    sandbox::Settings,
};

/// What root needs in order to read the files of any user, and to give them to another.
const CAPABILITIES: [&str; 3] = ["CHOWN", "DAC_OVERRIDE", "FOWNER"];

impl Engine {
    /// False if there is no such volume.
    pub async fn volume_has_files(&self, name: &str) -> Result<bool> {
        let script = "find /volumes/0 ! -type d | head -n 1";
        Ok(self.has_volume(name).await? && !self.run_on(&[name], script).await?.is_empty())
    }

    pub async fn give_volume_to(&self, name: &str, (uid, gid): (u32, u32)) -> Result<()> {
        if self.has_volume(name).await? {
            self.run_on(&[name], &format!("chown -hR {uid}:{gid} /volumes/0")).await?;
        }
        Ok(())
    }

    /// Removes the containers that use `from` first, so that the copy is of one moment.
    pub async fn copy_volume(&self, from: &str, to: &str) -> Result<()> {
        self.remove_users_of(from).await?;
        let copied = self.run_on(&[from, to], "cp -a /volumes/0/. /volumes/1").await;
        if copied.is_err() {
            // Half a copy would pass for the data.
            self.remove_volume(to).await?;
        }
        copied.map(drop)
    }

    /// Removes a volume, and first the containers that use it.
    pub async fn remove_volume(&self, name: &str) -> Result<()> {
        self.remove_users_of(name).await?;
        self.find("remove a volume", self.docker.remove_volume(name, None::<RemoveVolumeOptions>)).await.map(drop)
    }

    async fn remove_users_of(&self, name: &str) -> Result<()> {
        self.remove_all(&self.list(&[("volume", name)]).await?).await;
        Ok(())
    }

    async fn has_volume(&self, name: &str) -> Result<bool> {
        Ok(self.find("inspect a volume", self.docker.inspect_volume(name)).await?.is_some())
    }

    /// Runs `script` as root, with `volumes` at `/volumes/0` and so on, and gives its stdout.
    async fn run_on(&self, volumes: &[&str], script: &str) -> Result<Vec<u8>> {
        let settings = Settings {
            image: self.any_default_base(&Progress::silent()).await?,
            command: Some(["sh", "-c", script].map(Into::into).into()),
            network: "none".into(),
            ..Settings::default()
        };
        let mounts = volumes.iter().enumerate().map(|(number, name)| Mount {
            typ: Some(MountType::VOLUME),
            source: Some((*name).into()),
            target: Some(format!("/volumes/{number}")),
            ..Default::default()
        });
        let mut config = container_config(&settings, &self.about.facts);
        let host_config = config.host_config.get_or_insert_default();
        host_config.mounts = Some(mounts.collect());
        host_config.cap_add = Some(CAPABILITIES.map(Into::into).into());
        let finished = self.run_config(config, &[]).await?;
        if finished.succeeded {
            return Ok(finished.stdout);
        }
        let error = Kind::Unexpected.error(format!("the engine cannot work on the volume {}", volumes.join(" and ")));
        Err(error.hint("its data is unchanged; check that the engine's disk has room").with("stderr", finished.stderr))
    }
}
