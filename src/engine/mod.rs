//! The only code that knows bollard.

mod background;
mod bases;
mod build;
mod capabilities;
mod config;
mod containers;
mod credentials;
mod diagnosis;
mod facts;
mod guards;
mod images;
mod layer;
mod locate;
mod networks;
mod oci;
mod owner;
mod pause;
mod platform;
mod preflight;
mod product;
mod proxy;
mod registry;
mod run;
mod ssh;
mod volumes;

use std::{
    io::ErrorKind,
    path::PathBuf,
    sync::{Arc, Once},
    time::{Duration, Instant},
};

pub use background::Address;
use bollard::{API_DEFAULT_VERSION, Docker, errors::Error as Failure};
pub use build::{BuildSettings, archive};
use capabilities::Capabilities;
pub use containers::{Container, Exit, Output, PROJECT_LABEL, TOOL_LABEL};
use diagnosis::{Circumstances, Symptom};
pub use facts::Facts;
use futures::{TryFuture, TryFutureExt};
pub use guards::Gap;
pub use images::{Image, Inspected};
pub use layer::Layer;
pub use locate::candidates;
use locate::{Endpoint, Transport};
pub use platform::Platform;
use product::Product;
pub use registry::Published;
use tokio::{net::UnixStream, time::sleep};

use crate::{
    error::{Error, Kind, Result},
    host::Host,
    sandbox::Passthrough,
    timer::Timer,
};

/// How long a request may take to begin its reply, in seconds.
const REQUEST_TIMEOUT: u64 = 300;
const LISTING_RETRY: Duration = Duration::from_millis(100);
const LISTING_TIMEOUT: Duration = Duration::from_secs(60);
const HOW_TO_GET_ONE: &str =
    "install and start Docker (https://docs.docker.com/get-docker/), Podman or Colima, or set DOCKER_HOST";

#[derive(Clone)]
pub struct Engine {
    docker: Docker,
    pub about: Arc<About>,
}

pub struct About {
    pub address: String,
    pub facts: Facts,
    /// Whether its containers run on this machine, and so can mount its files.
    pub is_local: bool,
    /// The docker CLI's `config.json`, for registry credentials and proxies.
    cli_config: PathBuf,
    circumstances: Circumstances,
    has_warned_of_proxy: Once,
    _tunnel: Option<ssh::Tunnel>,
}

impl Engine {
    /// Connects to the engine that the user named, or else to the first usual one that answers.
    pub async fn connect(host: &Host) -> Result<Self> {
        let mut first_failure = None;
        for endpoint in locate::candidates(host)? {
            match Self::connect_to(&endpoint, host).await {
                Ok(engine) => return Ok(engine),
                Err(error) => _ = first_failure.get_or_insert((endpoint, error)),
            }
        }
        let Some((endpoint, error)) = first_failure else { return Err(none_found(host)) };
        Err(diagnose_silence(&endpoint, host).await.map(|found| found.caused_by(error.clone())).unwrap_or(error))
    }

    async fn connect_to(endpoint: &Endpoint, host: &Host) -> Result<Self> {
        let _timer = timer(&format!("connect to {}", endpoint.url));
        let mut tunnel = None;
        let docker = match &endpoint.transport {
            Transport::Ssh(url) => {
                let unopened = |cause: std::io::Error| unreachable(endpoint, &cause.to_string()).caused_by(cause);
                let socket = tunnel.insert(ssh::Tunnel::open(url).map_err(unopened)?).socket();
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
        let facts = Facts::of(&docker, endpoint, host).await.map_err(|cause| {
            let reason = tunnel.as_ref().and_then(ssh::Tunnel::last_error).unwrap_or_else(|| describe(&cause));
            unreachable(endpoint, &reason).caused_by(cause)
        })?;
        let docker = facts.client(&docker);
        let about = About {
            address: endpoint.url.clone(),
            circumstances: Circumstances::here(facts.product.clone()),
            facts,
            is_local: endpoint.is_local(),
            cli_config: locate::cli_folder(host).join("config.json"),
            has_warned_of_proxy: Once::new(),
            _tunnel: tunnel,
        };
        Ok(Self { docker, about: Arc::new(about) })
    }

    /// For a command that does without the engine: what it said when it was last asked.
    pub fn last_known_passthrough(host: &Host) -> Passthrough {
        let known = locate::candidates(host).into_iter().flatten().find_map(|at| Facts::last_known(&at, host));
        known.map(|facts| facts.capabilities.passthrough).unwrap_or_default()
    }

    pub async fn check_alive(&self) -> Result<()> {
        self.request("answer", self.docker.clone().with_timeout(facts::VERSION_TIMEOUT).ping()).await.map(drop)
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.about.facts.capabilities
    }

    pub fn gaps(&self) -> Vec<Gap> {
        self.capabilities().enforces.gaps(self.capabilities().is_rootless)
    }

    /// Says what the sandbox lacks on this engine, if anything.
    pub fn warning(&self) -> Option<String> {
        let lacking: Vec<_> = self.gaps().iter().map(|gap| gap.title).collect();
        let (address, list) = (&self.about.address, lacking.join(", "));
        (!lacking.is_empty())
            .then(|| format!("the engine at {address} cannot enforce {list}; `smith mcpdef` says what to do"))
    }

    /// Shows an engine's [`Self::warning`], of which a command may hear both from the engine and from its gateway.
    pub fn warn_once(warning: &str) {
        static SHOWN: Once = Once::new();
        SHOWN.call_once(|| log::warn!("{warning}"));
    }

    /// The reply to a request, which `action` names in the log and in an error.
    async fn request<T>(&self, action: &str, reply: impl TryFuture<Ok = T, Error = Failure>) -> Result<T> {
        let _timer = timer(action);
        reply.map_err(self.failed(action)).await
    }

    /// The same, or `None` if the engine lacks what the request is about.
    async fn find<T>(&self, action: &str, reply: impl TryFuture<Ok = T, Error = Failure>) -> Result<Option<T>> {
        match self.request(action, reply).await {
            Err(error) if error.cause_of_type().is_some_and(is_missing) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Tells an engine that refused from one that has gone away.
    fn failed(&self, action: &str) -> impl Fn(Failure) -> Error + use<> {
        let (address, action) = (self.about.address.clone(), action.to_owned());
        move |cause| {
            let error = match &cause {
                Failure::DockerResponseServerError { message, .. } | Failure::DockerStreamError { error: message } => {
                    let error = Kind::Unexpected.error(format!("the engine cannot {action}: {}", message.trim()));
                    error.hint("the engine's own log may say more")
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

fn none_found(host: &Host) -> Error {
    let symptom = Symptom::Unreachable { said: ErrorKind::NotFound, installed: &Product::installed(host) };
    match Circumstances::here(Product::Docker).diagnose(symptom) {
        Some(found) => Error { message: format!("no engine answers: {found}"), ..found },
        None => Kind::NoEngine.error("no Docker engine was found").hint(HOW_TO_GET_ONE),
    }
}

/// Asks the system itself why a socket does not answer, since bollard takes one that it may not see for a missing one.
async fn diagnose_silence(endpoint: &Endpoint, host: &Host) -> Option<Error> {
    let socket = endpoint.socket()?;
    let said = UnixStream::connect(&socket).await.err()?.kind();
    let symptom = Symptom::Unreachable { said, installed: &Product::installed(host) };
    let found = Circumstances::here(Product::at(&socket)).diagnose(symptom)?;
    let otherwise = endpoint.named_by.as_ref().map(|origin| format!(", or change {origin}")).unwrap_or_default();
    Some(unreachable(endpoint, &found.message).hint(found.hint? + &otherwise))
}

fn unreachable(endpoint: &Endpoint, reason: &str) -> Error {
    let origin = endpoint.named_by.as_ref().map(|origin| format!(" (from {origin})")).unwrap_or_default();
    let hint = endpoint.named_by.as_ref().map_or(HOW_TO_GET_ONE.into(), |origin| {
        format!("start that engine and check your access to it, or change {origin}")
    });
    Kind::NoEngine.error(format!("the Docker engine at {}{origin} does not answer: {reason}", endpoint.url)).hint(hint)
}

fn is_conflict(failure: &Failure) -> bool {
    matches!(failure, Failure::DockerResponseServerError { status_code: 409, .. })
}

fn is_missing(failure: &Failure) -> bool {
    matches!(failure, Failure::DockerResponseServerError { status_code: 404, .. })
}

/// Asks again while a list fails over an item that is being removed. The containerd store fails to measure such an
/// image, and Podman gives such a container a state that bollard cannot read.
async fn steady_list<T, F: TryFuture<Ok = T, Error = Failure>>(list: impl Fn() -> F) -> Result<T, Failure> {
    let is_passing = |cause: &Failure| is_missing(cause) || matches!(cause, Failure::JsonDataError { .. });
    let started = Instant::now();
    loop {
        match TryFutureExt::into_future(list()).await {
            Err(cause) if is_passing(&cause) && started.elapsed() < LISTING_TIMEOUT => sleep(LISTING_RETRY).await,
            listed => return listed,
        }
    }
}

/// The innermost cause, since the layers around it say only "error in the client".
fn describe(failure: &Failure) -> String {
    let causes = std::iter::successors(Some(failure as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
