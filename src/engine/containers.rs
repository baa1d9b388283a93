//! Starting, attaching to and removing containers.

use std::{collections::HashMap, pin::Pin, time::Duration};

use bollard::{
    container::LogOutput,
    errors::Error as Failure,
    models::{ContainerCreateBody, ContainerSummaryStateEnum as State},
    query_parameters::{
        AttachContainerOptions, CreateContainerOptions, ListContainersOptions, RemoveContainerOptions,
        WaitContainerOptions,
    },
};
use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared, select_ok},
    stream::BoxStream,
};
use tokio::io::AsyncWrite;

use super::{
    Engine,
    config::container_config,
    is_conflict,
    owner::{OWNER_LABEL, Owner, Stage},
    steady_list, timer,
};
use crate::{error::Result, sandbox::Settings};

pub const PROJECT_LABEL: &str = "dev.smith.project";
pub const TOOL_LABEL: &str = "dev.smith.tool";

/// How long to wait for a removal that the engine has begun.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Container {
    pub id: String,
    pub stdin: Pin<Box<dyn AsyncWrite + Send>>,
    /// Ends when the container does, or the connection.
    pub output: BoxStream<'static, Output>,
    pub exit: Exit,
}

/// Gives the exit status, if the engine could tell.
pub type Exit = Shared<BoxFuture<'static, Option<i64>>>;

/// Raw bytes: a frame may end in the middle of a character.
pub enum Output {
    Stdout(Bytes),
    Stderr(Bytes),
}

pub struct Listed {
    pub id: String,
    pub labels: HashMap<String, String>,
    /// Those of the engine's machine that it holds.
    pub ports: Vec<u16>,
    stage: Stage,
}

impl Engine {
    /// Starts a container that the engine removes when it exits. Its stdin closes when smith ends, however that happens.
    pub async fn start(&self, settings: &Settings) -> Result<Container> {
        self.checked(settings, self.start_config(container_config(settings, &self.about.facts))).await
    }

    pub(super) async fn start_config(&self, config: ContainerCreateBody) -> Result<Container> {
        self.warning().inspect(|warning| Self::warn_once(warning));
        let id = self.create(None, owned_by_this_process(config)).await?;
        let started = self.attach_and_start(&id).await;
        if started.is_err() {
            self.remove(&id).await;
        }
        started.map_err(self.failed("start the container"))
    }

    /// Kills and removes a container. A failure means that it is gone, or left for [`Self::sweep`].
    pub async fn remove(&self, id: &str) {
        let _timer = timer(&format!("remove the container {id:.12}"));
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        let removed = self.docker.remove_container(id, Some(options)).await;
        // A conflict means that it is being removed already.
        if removed.is_err_and(|cause| is_conflict(&cause)) {
            let mut gone = self.docker.wait_container(id, Some(WaitContainerOptions { condition: "removed".into() }));
            let _ = tokio::time::timeout(REMOVAL_TIMEOUT, gone.next()).await;
        }
    }

    /// Returns their count.
    pub async fn remove_all(&self, containers: &[Listed]) -> usize {
        futures::future::join_all(containers.iter().map(|container| self.remove(&container.id))).await.len()
    }

    /// The containers with a label, given as `key` or `key=value`.
    pub async fn containers(&self, label: &str, include_stopped: bool) -> Result<Vec<Listed>> {
        let mut found = self.list(&[("label", label)]).await?;
        found.retain(|container| include_stopped || container.stage == Stage::Running);
        Ok(found)
    }

    /// The running container that holds each port of the engine's machine, by its labels.
    pub async fn published_ports(&self) -> Result<HashMap<u16, HashMap<String, String>>> {
        let all = self.list(&[]).await?;
        let running = all.iter().filter(|container| container.stage == Stage::Running);
        Ok(running.flat_map(|holder| holder.ports.iter().map(|&port| (port, holder.labels.clone()))).collect())
    }

    /// Removes smith's containers of `image` that have exited. The engine does so too, but only a moment after the exit.
    pub(super) async fn remove_exited(&self, image: &str) -> Result<()> {
        let mut containers = self.list(&[("label", OWNER_LABEL), ("ancestor", image)]).await?;
        containers.retain(|container| container.stage == Stage::Exited);
        self.remove_all(&containers).await;
        Ok(())
    }

    /// Removes the containers whose owner on this machine has died, and counts them.
    pub async fn sweep(&self) -> Result<usize> {
        let me = Owner::this_process();
        let mut orphans = self.containers(OWNER_LABEL, true).await?;
        orphans.retain(|found| found.labels.get(OWNER_LABEL).is_some_and(|owner| me.may_sweep(owner, found.stage)));
        Ok(self.remove_all(&orphans).await)
    }

    pub(super) async fn create(&self, name: Option<String>, body: ContainerCreateBody) -> Result<String> {
        let options = CreateContainerOptions { name, ..Default::default() };
        Ok(self.request("create a container", self.docker.create_container(Some(options), body)).await?.id)
    }

    pub(super) async fn list(&self, filters: &[(&str, &str)]) -> Result<Vec<Listed>> {
        let filters = Some(filters.iter().map(|&(key, value)| (key.into(), vec![value.into()])).collect());
        // Podman would otherwise leave out a paused one.
        let options = ListContainersOptions { all: true, filters, ..Default::default() };
        let listing = steady_list(|| self.docker.list_containers(Some(options.clone())));
        let found = self.request("list containers", listing).await?;
        let now = jiff::Timestamp::now().as_second();
        let listed = found.into_iter().filter_map(|container| {
            let stage = match (container.state, container.created) {
                (Some(State::EXITED | State::REMOVING | State::DEAD), _) => Stage::Exited,
                (Some(State::CREATED), Some(at)) => Stage::Unstarted { age_seconds: now.saturating_sub(at) },
                _ => Stage::Running,
            };
            let ports = container.ports.into_iter().flatten().filter_map(|port| port.public_port).collect();
            Some(Listed { id: container.id?, labels: container.labels.unwrap_or_default(), ports, stage })
        });
        Ok(listed.collect())
    }

    async fn attach_and_start(&self, id: &str) -> Result<Container, Failure> {
        let _timer = timer(&format!("start the container {id:.12}"));
        // Asked first, because a container that has been removed has no status left to ask for.
        let mut exits = vec![self.exit_status(id, "next-exit")];
        let options =
            AttachContainerOptions { stream: true, stdin: true, stdout: true, stderr: true, ..Default::default() };
        let attached = self.docker.attach_container(id, Some(options)).await?;
        self.docker.start_container(id, None).await?;
        // Podman may look for the next exit only four times a second. This it notices at once.
        exits.extend(self.about.facts.is_podman.then(|| self.exit_status(id, "not-running")));

        let output = futures::stream::unfold(attached.output, |mut frames| async {
            let frame = match frames.next().await?.ok()? {
                LogOutput::StdErr { message } => Output::Stderr(message),
                other => Output::Stdout(other.into_bytes()),
            };
            Some((frame, frames))
        });
        let exit = select_ok(exits).map(|first| first.ok().map(|(status, _)| status)).boxed().shared();
        Ok(Container { id: id.into(), stdin: attached.input, output: output.boxed(), exit })
    }

    /// Asks at once, and gives the status when the container meets `condition`, if the engine can tell it.
    fn exit_status(&self, id: &str, condition: &str) -> BoxFuture<'static, Result<i64, ()>> {
        let mut waiting =
            self.docker.wait_container(id, Some(WaitContainerOptions { condition: condition.into() })).boxed();
        let status = tokio::spawn(async move {
            match waiting.next().await? {
                Ok(ended) => {
                    let problem = ended.error.and_then(|error| error.message).unwrap_or_default();
                    (ended.status_code >= 0 && problem.is_empty()).then_some(ended.status_code)
                }
                Err(Failure::DockerContainerWaitError { code, .. }) => Some(code),
                Err(_) => None,
            }
        });
        status.map(|status| status.ok().flatten().ok_or(())).boxed()
    }
}

pub(super) fn owned_by_this_process(mut body: ContainerCreateBody) -> ContainerCreateBody {
    body.labels.get_or_insert_default().insert(OWNER_LABEL.into(), Owner::this_process().to_string());
    body
}
