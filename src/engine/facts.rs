//! What an engine says about itself. Podman takes as long to say it as to run several containers, so it is remembered.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use bollard::{API_DEFAULT_VERSION, Docker, errors::Error as Failure};
use serde::{Deserialize, Serialize};

use super::{
    capabilities::{Capabilities, Machine},
    locate::Endpoint,
    product::Product,
};
use crate::{files, host::Host, text, timer::Timer};

/// An engine that takes longer than this to tell its version counts as absent.
pub const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
/// An engine that systemd starts on demand can be upgraded behind a socket that stays the same.
const MAX_AGE_SECONDS: i64 = 3600;
const FOLDER: &str = "engines";
const PODMAN_INFO: &str = "/v4.0.0/libpod/info";

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub version: String,
    pub is_podman: bool,
    pub product: Product,
    /// Whether a path means the same to it as to smith, for certain.
    pub has_our_files: bool,
    /// That of its machine, such as `amd64` or `arm64`.
    pub architecture: String,
    api: (usize, usize),
    pub capabilities: Capabilities,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    run: Option<String>,
    asked_at: i64,
    facts: Facts,
}

impl Facts {
    /// Fails unless the engine answers now.
    pub(super) async fn of(docker: &Docker, endpoint: &Endpoint, host: &Host) -> Result<Self, Failure> {
        let (run, now) = (run_of(endpoint), jiff::Timestamp::now().as_second());
        if let Some(known) = load(endpoint, host)
            && run.is_some()
            && known.run == run
            && (0..MAX_AGE_SECONDS).contains(&now.saturating_sub(known.asked_at))
        {
            match known.facts.client(docker).with_timeout(VERSION_TIMEOUT).ping().await {
                // It no longer speaks that version of the API.
                Err(Failure::DockerResponseServerError { .. }) => {}
                answer => return answer.map(|_| known.facts),
            }
        }
        let remembered = Remembered { run, asked_at: now, facts: Self::ask(docker, endpoint, host).await? };
        let _ = files::write_private(&path(endpoint, host), files::stored(&remembered));
        Ok(remembered.facts)
    }

    /// What the engine said last, however long ago.
    pub(super) fn last_known(endpoint: &Endpoint, host: &Host) -> Option<Self> {
        load(endpoint, host).map(|known| known.facts)
    }

    /// Makes the next connection ask again.
    pub fn forget(host: &Host) {
        let _ = std::fs::remove_dir_all(host.state_dir.join(FOLDER));
    }

    /// bollard leaves the version out of its paths, which would mean whatever the engine's newest is.
    pub(super) fn client(&self, docker: &Docker) -> Docker {
        let (major, minor) = self.api;
        with_paths(docker, move |path| format!("/v{major}.{minor}{path}"))
    }

    async fn ask(docker: &Docker, endpoint: &Endpoint, host: &Host) -> Result<Self, Failure> {
        let _timer = Timer::start("engine: ask for its version and capabilities");
        let version = docker.clone().with_timeout(VERSION_TIMEOUT).version().await?;
        let is_podman = version.components.iter().flatten().any(|component| component.name.contains("Podman"));
        let machine = |info: &_| if endpoint.is_local() { Machine::local(info, host) } else { Machine::default() };
        let (capabilities, info) = if is_podman {
            // A ping is the one call of bollard's that gives the reply as it came.
            let own_api = with_paths(docker, |_| PODMAN_INFO.into());
            let (info, own) = tokio::try_join!(docker.info(), own_api.ping())?;
            (Capabilities::of_podman(&info, &serde_json::from_str(&own)?, &machine(&info)), info)
        } else {
            let info = docker.info().await?;
            (Capabilities::of_docker(&info, &machine(&info)), info)
        };
        let api = common_api(version.api_version.as_deref(), version.min_api_version.as_deref());
        let system = rustix::system::uname();
        let linux_host = system.nodename().to_str().ok().filter(|_| cfg!(target_os = "linux"));
        let product = Product::of(&info, is_podman, endpoint.socket().as_deref(), linux_host);
        // A container may have its machine's name and the engine's socket, but it lacks the engine's data folder.
        let has_our_files = product.is_native() && info.docker_root_dir.is_some_and(|data| Path::new(&data).exists());
        Ok(Self {
            version: version.version.unwrap_or_default(),
            is_podman,
            product,
            has_our_files,
            architecture: version.arch.unwrap_or_default(),
            api,
            capabilities,
        })
    }
}

/// Changes when a local engine restarts or is replaced. Where systemd keeps Docker's socket, its pid file still changes.
fn run_of(endpoint: &Endpoint) -> Option<String> {
    let socket = endpoint.socket().filter(|socket| socket.exists())?;
    let stamps = [socket.with_extension("pid"), socket]
        .map(|file| file.metadata().ok().map(|found| (found.ino(), found.ctime(), found.ctime_nsec())));
    Some(format!("{stamps:?}"))
}

/// A file that cannot be read is only missed.
fn load(endpoint: &Endpoint, host: &Host) -> Option<Remembered> {
    files::load(&path(endpoint, host)).ok()?
}

fn path(endpoint: &Endpoint, host: &Host) -> PathBuf {
    host.state_dir.join(FOLDER).join(format!("{:.24}.json", text::digest([&endpoint.url])))
}

/// The newest API version that both sides know. An engine that has dropped all of ours gets its oldest.
fn common_api(newest: Option<&str>, oldest: Option<&str>) -> (usize, usize) {
    let parse = |version: &str| {
        version.split_once('.').and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)))
    };
    let ours = (API_DEFAULT_VERSION.major_version, API_DEFAULT_VERSION.minor_version);
    newest.and_then(parse).unwrap_or(ours).min(ours).max(oldest.and_then(parse).unwrap_or_default())
}

fn with_paths(docker: &Docker, rewrite: impl Fn(&str) -> String + Send + Sync + 'static) -> Docker {
    docker.clone().with_request_modifier(move |mut request| {
        let mut parts = request.uri().clone().into_parts();
        parts.path_and_query = parts.path_and_query.and_then(|path| rewrite(path.as_str()).parse().ok());
        if let Ok(uri) = hyper::Uri::from_parts(parts) {
            *request.uri_mut() = uri;
        }
        request
    })
}

#[cfg(test)]
mod tests {
    use super::common_api;

    #[test]
    fn the_api_version_suits_old_and_new_engines() {
        assert_eq!(common_api(Some("1.41"), Some("1.12")), (1, 41));
        assert_eq!(common_api(Some("1.52"), Some("1.44")), (1, 52));
        assert_eq!(common_api(Some("1.99"), Some("1.90")), (1, 90));
    }
}
