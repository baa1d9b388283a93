//! A socket in place of a container's stdin and stdout, which the engine passes through two processes, in small pieces.
//!
//! It takes one connection, which the supervisor makes before any handler loads. Where it cannot, both stay in use.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    task::Poll,
};

use bytes::BytesMut;
use futures::{
    FutureExt, Stream, StreamExt,
    stream::{self, BoxStream},
};
use rustix::net::{Shutdown, shutdown};
use tempfile::TempDir;
use tokio::{
    io::AsyncReadExt,
    net::{UnixListener, UnixStream, unix::OwnedReadHalf},
};
use tokio_util::sync::CancellationToken;

use super::input::Input;
use crate::{
    engine::{Engine, Output},
    files,
    host::Host,
    sandbox::Bind,
};

/// Where the container has it.
pub const SHORTCUT: &str = "/smith/shortcut";
const NAME: &str = "socket";
const READ_BYTES: usize = 32 << 10;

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

    /// Once the supervisor has connected, `input` goes through the socket, and what comes back joins the engine's `output`.
    pub fn join(self, input: Input, output: BoxStream<'static, Output>) -> BoxStream<'static, Output> {
        let ended = CancellationToken::new();
        let end = ended.clone();
        let from_engine = output.chain(stream::poll_fn(move |_| {
            end.cancel();
            Poll::Ready(None)
        }));
        let from_socket = async move {
            let (reader, writer) = ended.run_until_cancelled(self.accept()).await?.ok()?.into_split();
            input.switch_to(writer);
            Some(read(reader, ended))
        };
        stream::select(from_engine, from_socket.map(stream::iter).flatten_stream().flatten()).boxed()
    }

    async fn accept(self) -> io::Result<UnixStream> {
        Ok(self.listener.accept().await?.0)
    }
}

/// A container outlives a lost connection to the engine. So after `ended`, this gives only what had been sent by then.
fn read(reader: OwnedReadHalf, ended: CancellationToken) -> impl Stream<Item = Output> {
    stream::unfold((reader, ended), async |(mut reader, ended)| {
        let mut bytes = BytesMut::with_capacity(READ_BYTES);
        if ended.run_until_cancelled(reader.read_buf(&mut bytes)).await.is_none() {
            shutdown(reader.as_ref(), Shutdown::Read).ok()?;
            reader.read_buf(&mut bytes).await.ok()?;
        }
        (!bytes.is_empty()).then(|| (Output::Stdout(bytes.freeze()), (reader, ended)))
    })
}
