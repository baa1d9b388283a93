//! The `docker run` line that people can paste.

use std::path::Path;

use super::{Access, DATA_FOLDER, Network, mounts, user_for};
use crate::{host::Host, text};

/// It carries the tool's mounts, its data `volume` and the names of its secrets. It cannot carry an allowlist.
pub fn run_line(image: &str, access: &Access, volume: Option<String>, host: &Host, project_root: &Path) -> String {
    let mut words: Vec<String> = ["docker", "run", "-i", "--rm"].map(Into::into).into();
    let mut option = |name: &str, value: String| words.extend([name.to_owned(), value]);

    if access.network == Network::None && !access.is_empty() && !access.is_only_an_image() {
        option("--network", "none".into());
    }
    if !access.mounts.is_empty() || !access.sockets.is_empty() {
        let (uid, gid) = if access.mounts.is_empty() { (host.uid, host.gid) } else { user_for(&access.mounts, host) };
        option("--user", format!("{uid}:{gid}"));
    }
    // A source that does not exist yet still belongs on the line.
    let plain = || {
        access
            .mounts
            .iter()
            .map(|mount| mounts::Bind {
                source: Some(mount.source.clone()),
                target: mount.target.clone(),
                write: mount.write,
            })
            .collect()
    };
    let sockets = access.sockets.iter().filter_map(|socket| {
        let source = socket.source.iter().find(|path| path.exists()).or(socket.source.first())?;
        Some(mounts::Bind { source: Some(source.clone()), target: socket.target.clone(), write: true })
    });
    for bind in mounts::binds(&access.mounts, host, project_root).unwrap_or_else(|_| plain()).into_iter().chain(sockets)
    {
        let mode = if bind.write { "" } else { ":ro" };
        match bind.source.map(|source| source.display().to_string()) {
            None => option("--tmpfs", format!("{}{mode}", bind.target)),
            Some(source) if source.contains(':') => {
                option(
                    "--mount",
                    format!(
                        "type=bind,\"source={}\",target={},readonly={}",
                        source.replace('"', "\"\""),
                        bind.target,
                        !bind.write
                    ),
                );
            }
            Some(source) => option("-v", format!("{source}:{}{mode}", bind.target)),
        }
    }
    if let Some(volume) = volume {
        option("-v", format!("{volume}:{DATA_FOLDER}"));
    }
    for secret in &access.secrets {
        option("-e", secret.clone());
    }
    if let Some(gpus) = &access.gpus {
        option("--gpus", gpus.clone());
    }
    words.push(image.into());
    text::shell_line(words)
}
