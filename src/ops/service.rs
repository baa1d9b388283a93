//! Tools that serve HTTP in the background.

use std::{net::TcpListener, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{approve, built_in, ready};
use crate::{
    context::Context,
    engine::{Address, Engine},
    error::{Kind, Result},
    files::{self, Lock},
    mounts::View,
    probe::{DEFAULT_NETWORK, Definition},
    progress::Progress,
    restriction::Restrictions,
    revision::Revision,
    sandbox::{Bind, Network, Sandbox, Settings},
    session::{Runnable, until_healthy},
    store::Record,
    text,
    trust::Consent,
};

/// Its value is the project and the tool.
const SERVICE_LABEL: &str = "dev.smith.service";
const START_TIMEOUT: Duration = Duration::from_secs(60);
const PORT_ATTEMPTS: usize = 8;
const CA_PATH: &str = "/smith-ca.pem";

/// Kept after a stop, so that a client's config still fits at the next start.
#[derive(Serialize, Deserialize)]
pub struct Service {
    pub port: u16,
    pub token: String,
    pub network: String,
    /// Tells whether the running container is still what would be started.
    digest: String,
}

/// The consent of `--grant` to a build that must come first. It goes to no revision but `id` and the registered one.
pub fn consent_to_build(cx: &Context, name: &str, id: Option<&str>) -> Result<Option<Consent>> {
    let registered = cx.project.records().get(name)?;
    let is_meant = |consent: &Consent| {
        id.into_iter().chain(registered.as_ref().map(Record::revision_id)).all(|id| id == consent.revision().id)
    };
    // A spec that cannot be read matters only if there is a build, which then reports it.
    let consent = ready::to_build(cx, name).and_then(|(submission, _)| approve::consent_in_advance(cx, &submission));
    Ok(consent.ok().flatten().filter(is_meant))
}

/// What `record` asks for when it is started. On a Docker network it reaches any host, and the containers beside it.
/// It must be the revision `id`, if the user named one.
pub fn revision(cx: &Context, record: &Record, id: Option<&str>) -> Result<Revision> {
    let name = record.name();
    if let Some(id) = id.filter(|id| *id != record.revision_id()) {
        return Err(Kind::NotFound
            .error(format!("the registered revision of {name} is not `{id}`, so it was neither granted nor started"))
            .hint(format!("`smith start {name}` asks about the registered one")));
    }
    record.http_port()?;
    built_in::refuse_if_wrong(cx, name, Some(record))?;
    let mut revision = cx.revision_of(record)?;
    if !revision.access.sockets.is_empty() {
        let error = Kind::Usage.error(format!("{name} uses a socket, which needs a running smith"));
        return Err(error.hint("use `smith serve --http`"));
    }
    if let Some(restriction) = Restrictions::load(&cx.project)?.in_force().find(|one| one.name == name) {
        let error = Kind::Usage.error(format!("{} is restricted, which needs a running smith", restriction.label()));
        let lift = restriction.lift_command();
        return Err(error.hint(format!("use `smith serve --http`, or the user lifts that with `{lift}`")));
    }
    // The definition may come from git, so even a tool with an open network asks before it joins another than smith's own.
    let network = definition(cx)?.network().to_owned();
    // No smith stays to relay its requests, so it gets the values of its bound secrets, and must ask to see them.
    let had_bindings = !std::mem::take(&mut revision.access.bindings).is_empty();
    // Nor does one stay to watch its mounts.
    revision.access.mounts.iter_mut().for_each(|mount| mount.unwatched = mount.source.is_dir());
    let gets_more = had_bindings || revision.access.mounts.iter().any(|mount| mount.unwatched);
    if revision.access.network != Network::Open || network != DEFAULT_NETWORK || gets_more {
        revision.access.docker_network = Some(network);
    }
    Ok(revision)
}

/// Starts a tool whose [`revision`] is authorized, or leaves it running if nothing about it has changed.
pub async fn start(cx: &Context, runnable: &Runnable, port: Option<u16>, progress: &Progress) -> Result<Service> {
    let (name, inner_port, definition) = (runnable.record.name(), runnable.record.http_port()?, definition(cx)?);
    let _lock = Lock::exclusive(&cx.host.state_dir.join("locks/services")).await?;
    let (engine, last) = (cx.engine().await?, last_started(cx, name)?);
    let known_token = cx.host.var("SMITH_TOKEN").map(Into::into).or(last.as_ref().map(|last| last.token.clone()));
    let token = known_token.map_or_else(text::random_token, Ok)?;
    let settings = settings(cx, runnable, &token, progress).await?;
    if runnable.authorized.access().network != Network::Open {
        progress.note(&format!("on {}, {name} can reach any host, which is more than its spec asks", settings.network));
    }

    let digest = text::digest([format!("{settings:?}")]);
    // Only a new container hides the files that have been replaced meanwhile.
    let may_stay = runnable.authorized.access().mounts.iter().all(|mount| !mount.unwatched);
    let last_port = last.as_ref().map(|last| last.port);
    if let Some(last) = last.filter(|last| last.digest == digest && port.is_none_or(|port| port == last.port))
        && may_stay
        && is_running(cx, name).await?
    {
        return Ok(last);
    }
    let range = definition.ports();
    let candidates: Vec<_> = match port {
        Some(port) => vec![port],
        None => last_port.filter(|port| range.contains(port)).into_iter().chain(range).collect(),
    };
    let published = engine.published_ports().await?;
    let mut usable = candidates.into_iter().filter(|port| match published.get(port) {
        // This tool's own container is about to give it up.
        Some(holder) => holder.get(SERVICE_LABEL) == settings.labels.get(SERVICE_LABEL),
        None => TcpListener::bind(("127.0.0.1", *port)).is_ok(),
    });
    let host_port = usable.next().ok_or_else(|| {
        Kind::Usage.error("the port, or every port of the definition's range, is taken").hint("choose a free --port")
    })?;

    progress.step("Starting");
    stop(cx, name).await?;
    engine.ensure_network(&settings.network).await?;
    let container_name = &format!("smith-{}-{name}", cx.project.id);
    let address = Address { container_name, alias: name, port: inner_port, host_port };
    let host_port = start_on_a_free_port(engine, &settings, address, usable).await?;
    let healthy = until_healthy(|| tokio::net::TcpStream::connect(("127.0.0.1", host_port)));
    // A remote engine's port is on its own loopback, out of reach from here.
    if engine.about.is_local && tokio::time::timeout(START_TIMEOUT, healthy).await.is_err() {
        stop(cx, name).await?;
        let error = Kind::Unexpected.error(format!("{name} did not become healthy"));
        return Err(error.hint(format!("`smith test {name}` shows its stderr")));
    }
    let service = Service { port: host_port, token, network: settings.network, digest };
    files::write_private(&path(cx, name), files::stored(&service)).map(|()| service)
}

/// Returns the port that it got. Another program may take a port just before the engine does, and the engine's refusal
/// has no code that says so. Any refusal therefore moves on to one of `other_ports`, a few times.
async fn start_on_a_free_port(
    engine: &Engine,
    settings: &Settings,
    mut address: Address<'_>,
    other_ports: impl Iterator<Item = u16>,
) -> Result<u16> {
    let mut other_ports = other_ports.take(PORT_ATTEMPTS - 1);
    while let Err(error) = engine.start_in_background(settings, &address).await {
        log::debug!("cannot start on port {}: {error}", address.host_port);
        address.host_port = other_ports.next().filter(|_| error.kind != Kind::NoEngine).ok_or(error)?;
    }
    Ok(address.host_port)
}

async fn settings(cx: &Context, runnable: &Runnable, token: &str, progress: &Progress) -> Result<Settings> {
    let (Runnable { record, authorized }, launcher) = (runnable, cx.launcher().await?.telling(progress));
    let Sandbox { mut settings, mounts, .. } = launcher.for_use(runnable).await?;
    View::open(&mounts, &mut settings, &cx.host, &cx.project).await?;
    settings.network = authorized.access().docker_network.as_deref().unwrap_or(DEFAULT_NETWORK).into();
    settings.labels.insert(SERVICE_LABEL.into(), format!("{}/{}", cx.project.id, record.name()));
    settings.env.shift_remove("SMITH_SETUP");
    settings.env.insert("SMITH_TOKEN".into(), token.into());
    if let Some(ca) = cx.host.ca()?.filter(|_| launcher.engine.about.is_local) {
        let path = cx.project.state.join("services/ca.pem");
        files::write(&path, ca)?;
        settings.binds.push(Bind { source: path, target: CA_PATH.into(), write: false });
        settings.env.insert("SMITH_CA_FILE".into(), CA_PATH.into());
    }
    Ok(settings)
}

pub async fn is_running(cx: &Context, name: &str) -> Result<bool> {
    Ok(!cx.engine().await?.containers(&label(cx, name), false).await?.is_empty())
}

/// Tells whether it was running.
pub async fn stop(cx: &Context, name: &str) -> Result<bool> {
    let engine = cx.engine().await?;
    Ok(engine.remove_all(&engine.containers(&label(cx, name), true).await?).await > 0)
}

pub fn last_started(cx: &Context, name: &str) -> Result<Option<Service>> {
    files::load(&path(cx, name))
}

pub(super) fn path(cx: &Context, name: &str) -> PathBuf {
    cx.project.state.join(format!("services/{name}.json"))
}

fn label(cx: &Context, name: &str) -> String {
    format!("{SERVICE_LABEL}={}/{name}", cx.project.id)
}

fn definition(cx: &Context) -> Result<Definition> {
    Ok(Definition::read(&cx.project.definition_path())?.unwrap_or_default())
}
