//! A socket that carries a container's input past the engine, which copies stdin twice, in pieces of 4 KiB.
//!
//! It takes one connection, which the supervisor makes before any handler loads. Where it cannot, the input stays on stdin.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
};

use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};

use crate::{engine::Engine, files, host::Host, sandbox::Bind};

/// Where the container has it.
pub const SHORTCUT: &str = "/smith/shortcut";
const NAME: &str = "socket";

pub struct Shortcut {
    listener: UnixListener,
    /// It lies in smith's state, which no other user and no tool can enter.
    folder: TempDir,
}

impl Shortcut {
    /// Gives `None` where a socket cannot be mounted, or only with less of the sandbox, as under SELinux.
    pub fn open(engine: &Engine, host: &Host) -> Option<Self> {
        let is_possible = engine.about.facts.has_our_files && !engine.capabilities().passthrough.has_selinux;
        is_possible.then(|| Self::listen(host))?.inspect_err(|cause| log::debug!("no shortcut: {cause}")).ok()
    }

    fn listen(host: &Host) -> io::Result<Self> {
        let parent = files::real_path(&host.state_dir).join("shortcuts");
        fs::create_dir_all(&parent)?;
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
        // The folder's own path may be too long for an address.
        let opened = File::open(folder.path())?;
        let listener = UnixListener::bind(format!("/proc/self/fd/{}/{NAME}", opened.as_raw_fd()))?;
        // The container may run as any user.
        fs::set_permissions(folder.path().join(NAME), Permissions::from_mode(0o666))?;
        Ok(Self { listener, folder })
    }

    pub fn bind(&self) -> Bind {
        Bind { source: self.folder.path().join(NAME), target: SHORTCUT.into(), write: false }
    }

    pub async fn accept(self) -> io::Result<UnixStream> {
        Ok(self.listener.accept().await?.0)
    }
}
