//! The only code that knows bollard.

mod background;
mod build;
mod containers;
mod credentials;
mod images;
mod locate;
mod networks;
mod registry;
mod ssh;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub use background::Address;
use bollard::{API_DEFAULT_VERSION, Docker, errors::Error as Failure};
pub use build::{BuildSettings, archive};
pub use containers::{Container, Output, PROJECT_LABEL, TOOL_LABEL};
use locate::{Endpoint, Transport};

use crate::{
    error::{Error, Kind, Result},
    host::Host,
    timer::Timer,
};

/// An engine that takes longer than this to tell its version counts as absent.
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
/// How long any other request may take to begin its reply, in seconds.
const REQUEST_TIMEOUT: u64 = 300;
const HOW_TO_GET_ONE: &str =
    "install and start Docker (https://docs.docker.com/get-docker/), Podman or Colima, or set DOCKER_HOST";

#[derive(Clone)]
pub struct Engine {
    docker: Docker,
    pub about: Arc<About>,
}

pub struct About {
    pub address: String,
    pub version: String,
    pub is_podman: bool,
    /// Whether its containers run on this machine, and so can mount its files.
    pub is_local: bool,
    /// The docker CLI's `config.json`, for registry credentials.
    cli_config: PathBuf,
    _tunnel: Option<ssh::Tunnel>,
}

/// What takes the engine a moment to find out.
pub struct Capabilities {
    pub is_rootless: bool,
    pub has_gpu_runtime: bool,
}

impl Engine {
    /// Connects to the engine that the user named, or else to the first usual one that answers.
    pub async fn connect(host: &Host) -> Result<Self> {
        let mut failure = Kind::NoEngine.error("no Docker engine was found").hint(HOW_TO_GET_ONE);
        for endpoint in locate::candidates(host)? {
            match Self::connect_to(&endpoint, host).await {
                Ok(engine) => return Ok(engine),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    async fn connect_to(endpoint: &Endpoint, host: &Host) -> Result<Self> {
        let _timer = timer(&format!("connect to {}", endpoint.url));
        let mut tunnel = None;
        let docker = match &endpoint.transport {
            Transport::Ssh(url) => {
                let socket = tunnel
                    .insert(
                        ssh::Tunnel::open(url)
                            .map_err(|cause| unreachable(endpoint, &cause.to_string()).caused_by(cause))?,
                    )
                    .socket();
                Docker::connect_with_unix(&socket.to_string_lossy(), REQUEST_TIMEOUT, API_DEFAULT_VERSION)
            }
            Transport::Unix(path) => Docker::connect_with_unix(path, REQUEST_TIMEOUT, API_DEFAULT_VERSION),
            Transport::Tcp(address) => Docker::connect_with_http(address, REQUEST_TIMEOUT, API_DEFAULT_VERSION),
            Transport::Tls(address, folder) => {
                let [key, cert, ca] = ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
                Docker::connect_with_ssl(address, &key, &cert, &ca, REQUEST_TIMEOUT, API_DEFAULT_VERSION)
            }
        };
        let docker = docker.map_err(|cause| unreachable(endpoint, &describe(&cause)).caused_by(cause))?;
        let version = docker.clone().with_timeout(VERSION_TIMEOUT).version().await;
        let version = version.map_err(|cause| {
            let reason = tunnel.as_ref().and_then(ssh::Tunnel::last_error).unwrap_or_else(|| describe(&cause));
            unreachable(endpoint, &reason).caused_by(cause)
        })?;
        let about = About {
            address: endpoint.url.clone(),
            version: version.version.unwrap_or_default(),
            is_podman: version.components.into_iter().flatten().any(|component| component.name.contains("Podman")),
            is_local: endpoint.is_local(),
            cli_config: locate::cli_folder(host).join("config.json"),
            _tunnel: tunnel,
        };
        let api = common_api(version.api_version.as_deref(), version.min_api_version.as_deref());
        Ok(Self { docker: with_api_version(docker, api), about: Arc::new(about) })
    }

    pub async fn check_alive(&self) -> Result<()> {
        let _timer = timer("ping");
        self.docker.clone().with_timeout(VERSION_TIMEOUT).ping().await.map(drop).map_err(self.failed("answer"))
    }

    pub async fn capabilities(&self) -> Result<Capabilities> {
        let _timer = timer("info");
        let info = self.docker.info().await.map_err(self.failed("describe itself"))?;
        Ok(Capabilities {
            is_rootless: info.security_options.iter().flatten().any(|option| option.contains("name=rootless")),
            has_gpu_runtime: info.runtimes.iter().flatten().any(|(name, _)| name.contains("nvidia")),
        })
    }

    /// Tells an engine that refused from one that has gone away.
    fn failed(&self, action: &str) -> impl Fn(Failure) -> Error + use<> {
        let (address, action) = (self.about.address.clone(), action.to_owned());
        move |cause| {
            let error = match &cause {
                Failure::DockerResponseServerError { message, .. } | Failure::DockerStreamError { error: message } => {
                    Kind::Unexpected
                        .error(format!("the engine cannot {action}: {}", message.trim()))
                        .hint("the engine's own log may say more")
                }
                cause => Kind::NoEngine
                    .error(format!("the Docker engine at {address} stopped answering: {}", describe(cause)))
                    .hint("start it again, then repeat the command"),
            };
            error.caused_by(cause)
        }
    }
}

/// Held for the length of a call to the engine.
fn timer(call: &str) -> Timer {
    Timer::start(format!("engine: {call}"))
}

fn unreachable(endpoint: &Endpoint, reason: &str) -> Error {
    let origin = endpoint.named_by.as_ref().map(|origin| format!(" (from {origin})")).unwrap_or_default();
    let hint = endpoint.named_by.as_ref().map_or(HOW_TO_GET_ONE.into(), |origin| {
        format!("start that engine and check your access to it, or change {origin}")
    });
    Kind::NoEngine.error(format!("the Docker engine at {}{origin} does not answer: {reason}", endpoint.url)).hint(hint)
}

/// The newest API version that both sides know. An engine that has dropped all of ours gets its oldest.
fn common_api(newest: Option<&str>, oldest: Option<&str>) -> (usize, usize) {
    let parse = |version: &str| {
        version.split_once('.').and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)))
    };
    let ours = (API_DEFAULT_VERSION.major_version, API_DEFAULT_VERSION.minor_version);
    newest.and_then(parse).unwrap_or(ours).min(ours).max(oldest.and_then(parse).unwrap_or_default())
}

/// bollard leaves the version out of its paths, which would mean whatever the engine's newest is.
fn with_api_version(docker: Docker, (major, minor): (usize, usize)) -> Docker {
    docker.with_request_modifier(move |mut request| {
        let mut parts = request.uri().clone().into_parts();
        parts.path_and_query = parts.path_and_query.and_then(|path| format!("/v{major}.{minor}{path}").parse().ok());
        if let Ok(uri) = hyper::Uri::from_parts(parts) {
            *request.uri_mut() = uri;
        }
        request
    })
}

fn is_conflict(failure: &Failure) -> bool {
    matches!(failure, Failure::DockerResponseServerError { status_code: 409, .. })
}

fn unless_missing<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match result {
        Err(Failure::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
        result => result.map(Some),
    }
}

/// The innermost cause, since the layers around it say only "error in the client".
fn describe(failure: &Failure) -> String {
    std::iter::successors(Some(failure as &dyn std::error::Error), |cause| cause.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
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
