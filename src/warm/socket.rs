//! Where a project's background gateways listen. It is in smith's state, which no other user and no tool can enter.

use std::{
    env,
    fs::{self, Permissions},
    io,
    os::unix::{
        fs::PermissionsExt,
        net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
};

use serde_json::json;

use super::Wire;
use crate::{
    engine,
    error::{OnPath, Result},
    files::{self, Lock},
    host::Host,
    store::Project,
    text,
};

/// On macOS. Linux takes four more.
const MAX_ADDRESS_BYTES: usize = 103;

pub struct Socket {
    pub path: PathBuf,
}

impl Socket {
    /// That of the gateway which has `host`'s settings and runs this very `program`.
    pub fn of(host: &Host, project: &Project, program: &Path) -> Result<Self> {
        let engines = engine::candidates(host).into_iter().flatten().map(|endpoint| endpoint.url).collect::<Vec<_>>();
        let settings = json!([host.settings(), host.uid, host.gid, engines, files::stamp(program.into())]).to_string();
        let config = files::read(&host.config_file())?.unwrap_or_default();
        let digest = text::digest([settings.as_bytes(), &config, program.as_os_str().as_encoded_bytes()]);
        Ok(Self { path: folder(project).join(&digest[..24]) })
    }

    pub fn all(project: &Project) -> impl Iterator<Item = Self> {
        files::children(&folder(project)).map(|path| Self { path })
    }

    /// It fails if no gateway listens.
    pub fn connect(&self) -> io::Result<Wire> {
        let stream = self.by_short_address(|address| UnixStream::connect(address))?;
        stream.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(stream).map(Wire::new)
    }

    /// If no gateway listens, `start` gets the listener for a new one. The connection waits there until that is up.
    pub async fn connect_or_start(&self, start: impl FnOnce(UnixListener) -> Result<()>) -> Result<Wire> {
        let (path, folder) = (&self.path, self.folder());
        files::create_parent(path, 0o700)?;
        let _lock = Lock::folder(folder).await?;
        if let Ok(wire) = self.connect() {
            return Ok(wire);
        }
        // That of a gateway which was killed.
        files::remove(path)?;
        fs::set_permissions(folder, Permissions::from_mode(0o700)).on("protect", folder)?;
        let listener = self.by_short_address(|address| UnixListener::bind(address)).on("listen on", path)?;
        fs::set_permissions(path, Permissions::from_mode(0o600)).on("protect", path)?;
        let wire = self.connect().on("connect to", path)?;
        start(listener).map(|()| wire)
    }

    /// A path that is too long for an address is used from within its folder.
    fn by_short_address<T>(&self, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        if self.path.as_os_str().len() <= MAX_ADDRESS_BYTES {
            return act(&self.path);
        }
        let working_dir = env::current_dir()?;
        env::set_current_dir(self.folder())?;
        let outcome = act(Path::new(self.path.file_name().unwrap_or_default()));
        env::set_current_dir(working_dir).and(outcome)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

fn folder(project: &Project) -> PathBuf {
    project.state.join("warm")
}
