//! An engine over `ssh://`, as a local socket. Like the docker CLI, it runs `docker system dial-stdio` on the far side.

use std::{
    fs::{File, Permissions},
    io,
    os::{fd::OwnedFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use tokio::{net::UnixListener, process::Command};
use url::Url;

use crate::text;

pub struct Tunnel(TempDir);

impl Tunnel {
    pub fn open(url: &Url) -> io::Result<Self> {
        // Under /tmp, because a socket's path may be only about a hundred bytes.
        let private = Permissions::from_mode(0o700);
        let tunnel = Self(tempfile::Builder::new().prefix("smith-ssh-").permissions(private).tempdir_in("/tmp")?);
        let (listener, log) = (UnixListener::bind(tunnel.socket())?, File::create(tunnel.log())?);
        let arguments = arguments(url, tunnel.0.path());
        tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                // The connection itself is ssh's stdin and stdout, so closing one half of it is passed on.
                let connection = connection.into_std()?;
                connection.set_nonblocking(false)?;
                let (stdin, stdout) = (OwnedFd::from(connection.try_clone()?), OwnedFd::from(connection));
                if let Err(cause) =
                    Command::new("ssh").args(&arguments).stdin(stdin).stdout(stdout).stderr(log.try_clone()?).spawn()
                {
                    io::Write::write_all(&mut &log, format!("cannot run ssh: {cause}\n").as_bytes())?;
                }
            }
            io::Result::Ok(())
        });
        Ok(tunnel)
    }

    pub fn socket(&self) -> PathBuf {
        self.0.path().join("engine")
    }

    /// What ssh said last, which explains a failure better than a closed connection does.
    pub fn last_error(&self) -> Option<String> {
        let log = std::fs::read_to_string(self.log()).ok()?;
        Some(text::tail(&log, 2).to_owned()).filter(|said| !said.is_empty())
    }

    fn log(&self) -> PathBuf {
        self.0.path().join("log")
    }
}

/// Every request is a connection, so they share one login, which ends soon after the last.
fn arguments(url: &Url, folder: &Path) -> Vec<String> {
    let control = format!("ControlPath={}/control", folder.display());
    let options = ["ControlMaster=auto", "ControlPersist=5", &control, "ConnectTimeout=10"]
        .into_iter()
        .flat_map(|option| ["-o", option]);
    let mut arguments: Vec<String> = options.chain(["-T"]).map(Into::into).collect();
    arguments.extend(url.port().into_iter().flat_map(|port| ["-p".into(), port.to_string()]));
    arguments.extend(
        Some(url.username()).filter(|user| !user.is_empty()).into_iter().flat_map(|user| ["-l".into(), user.into()]),
    );
    let socket = Some(url.path()).filter(|path| path.len() > 1).map(|path| format!("--host=unix://{path}"));
    let remote =
        text::shell_line(["docker".to_owned()].into_iter().chain(socket).chain(["system".into(), "dial-stdio".into()]));
    arguments.extend(["--".into(), url.host_str().unwrap_or_default().trim_matches(['[', ']']).into(), remote]);
    arguments
}
