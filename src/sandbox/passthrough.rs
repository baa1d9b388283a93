//! How an engine passes its machine's files and GPUs into a container.

use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use super::{Mount, Settings};
use crate::host::Host;

/// The default is Docker's way, as root on Linux.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passthrough {
    /// Whether the user's files belong to root inside a container.
    pub user_is_root: bool,
    pub has_selinux: bool,
    pub gpus: GpuRequest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GpuRequest {
    /// As `docker run --gpus` asks.
    #[default]
    Count,
    /// By their names in the Container Device Interface.
    Cdi,
}

/// The kind of device that NVIDIA's toolkit declares.
pub const CDI_GPU: &str = "nvidia.com/gpu";
pub const WITHOUT_SELINUX: &str = "label=disable";

impl Passthrough {
    /// The user that a tool runs as: whoever owns its mount, so that it can read it and new files keep that owner.
    pub fn user_for(&self, mounts: &[Mount], host: &Host) -> (u32, u32) {
        let mount = mounts.iter().find(|mount| mount.write).or(mounts.first());
        match mount.and_then(|mount| mount.source.metadata().ok()) {
            _ if self.user_is_root => (0, 0),
            Some(owner) if owner.uid() != 0 => (owner.uid(), owner.gid()),
            _ => (host.uid, host.gid),
        }
    }

    /// SELinux denies a container the machine's files and GPUs. The only other cure is to relabel the user's files,
    /// which would outlast the tool and could lock other programs out of them.
    pub fn is_blocked_by_selinux(&self, settings: &Settings) -> bool {
        self.has_selinux && (settings.gpus.is_some() || !settings.binds.is_empty())
    }
}

/// The CDI names of `gpus`, which is a count or `all`.
pub fn cdi_devices(gpus: &str) -> Vec<String> {
    match gpus.parse::<u16>() {
        Ok(count) => (0..count).map(|index| format!("{CDI_GPU}={index}")).collect(),
        Err(_) => vec![format!("{CDI_GPU}={gpus}")],
    }
}
