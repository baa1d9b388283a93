//! Starting, attaching to and removing containers.

use std::{collections::HashMap, pin::Pin, time::Duration};

use bollard::{
    container::LogOutput,
    errors::Error as Failure,
    models::{
        ContainerCreateBody, ContainerSummaryStateEnum as State, DeviceRequest, HostConfig, HostConfigLogConfig, Mount,
        MountType,
    },
    query_parameters::{
        AttachContainerOptions, CreateContainerOptions, ListContainersOptions, RemoveContainerOptions,
        RemoveVolumeOptions, WaitContainerOptions,
    },
};
use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared},
    stream::BoxStream,
};
use rustix::process::{Pid, test_kill_process};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::{Engine, is_conflict, timer, unless_missing};
use crate::{
    error::Result,
    sandbox::{DATA_FOLDER, Settings},
};

/// The smith process that a container lives and dies with, as `host name:process id`.
const OWNER_LABEL: &str = "dev.smith.owner";
pub const PROJECT_LABEL: &str = "dev.smith.project";
pub const TOOL_LABEL: &str = "dev.smith.tool";

/// Threads count as processes, and a Node worker has about ten.
const BASE_PROCESSES: i64 = 128;
const PROCESSES_PER_CALL: i64 = 32;
/// The scheduler's period, in microseconds.
const CPU_PERIOD: i64 = 100_000;
/// How long to wait for a removal that the engine has begun.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Container {
    pub id: String,
    pub stdin: Pin<Box<dyn AsyncWrite + Send>>,
    /// Ends when the container does, or the connection.
    pub output: BoxStream<'static, Output>,
    /// The exit status, if the engine could tell.
    pub exit: Shared<BoxFuture<'static, Option<i64>>>,
}

/// Raw bytes: a frame may end in the middle of a character.
pub enum Output {
    Stdout(Bytes),
    Stderr(Bytes),
}

pub struct Finished {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub struct Listed {
    pub id: String,
    pub labels: HashMap<String, String>,
    has_exited: bool,
}

impl Engine {
    /// Starts a container that the engine removes when it exits. Its stdin closes when smith ends, however that happens.
    pub async fn start(&self, settings: &Settings) -> Result<Container> {
        let id = self.create(None, owned_by_this_process(self.describe(settings))).await?;
        let started = self.attach_and_start(&id).await;
        if started.is_err() {
            self.remove(&id).await;
        }
        started.map_err(self.failed("start the container"))
    }

    /// Runs a container to its end.
    pub async fn run(&self, settings: &Settings, input: &[u8]) -> Result<Finished> {
        let Container { mut stdin, mut output, exit, .. } = self.start(settings).await?;
        // It may exit before it has read everything, and its output then says why.
        let _ = stdin.write_all(input).await.and(stdin.shutdown().await);
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        while let Some(frame) = output.next().await {
            match frame {
                Output::Stdout(bytes) => stdout.extend(bytes),
                Output::Stderr(bytes) => stderr.extend(bytes),
            }
        }
        Ok(Finished { succeeded: exit.await == Some(0), stdout, stderr: String::from_utf8_lossy(&stderr).into() })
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

    /// Removes a volume, and first the containers that use it.
    pub async fn remove_volume(&self, name: &str) -> Result<()> {
        self.remove_all(&self.list(&[("volume", name)], true).await?).await;
        let removed = self.docker.remove_volume(name, None::<RemoveVolumeOptions>).await;
        unless_missing(removed).map(drop).map_err(self.failed("remove a volume"))
    }

    /// The containers with a label, given as `key` or `key=value`.
    pub async fn containers(&self, label: &str, include_stopped: bool) -> Result<Vec<Listed>> {
        self.list(&[("label", label)], include_stopped).await
    }

    /// Removes smith's containers of `image` that have exited. The engine does so too, but only a moment after the exit.
    pub(super) async fn remove_exited(&self, image: &str) -> Result<()> {
        let mut containers = self.list(&[("label", OWNER_LABEL), ("ancestor", image)], true).await?;
        containers.retain(|container| container.has_exited);
        self.remove_all(&containers).await;
        Ok(())
    }

    /// Removes the containers whose owner on this machine has died, and counts them.
    pub async fn sweep(&self) -> Result<usize> {
        let here = format!("{}:", host_name());
        let owner = |container: &Listed| {
            Pid::from_raw(container.labels.get(OWNER_LABEL)?.strip_prefix(&here)?.parse::<i32>().ok()?.max(0))
        };
        let mut orphans = self.containers(OWNER_LABEL, true).await?;
        orphans.retain(|container| {
            owner(container).is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
        });
        Ok(self.remove_all(&orphans).await)
    }

    pub(super) async fn create(&self, name: Option<String>, body: ContainerCreateBody) -> Result<String> {
        let _timer = timer("create a container");
        let options = CreateContainerOptions { name, ..Default::default() };
        Ok(self.docker.create_container(Some(options), body).await.map_err(self.failed("create the container"))?.id)
    }

    async fn list(&self, filters: &[(&str, &str)], include_stopped: bool) -> Result<Vec<Listed>> {
        let _timer = timer(&format!("list containers with {filters:?}"));
        let filters = Some(filters.iter().map(|&(key, value)| (key.into(), vec![value.into()])).collect());
        let options = ListContainersOptions { all: include_stopped, filters, ..Default::default() };
        let found = self.docker.list_containers(Some(options)).await.map_err(self.failed("list containers"))?;
        let listed = found.into_iter().filter_map(|container| {
            let has_exited = matches!(container.state, Some(State::EXITED | State::REMOVING | State::DEAD));
            Some(Listed { id: container.id?, labels: container.labels?, has_exited })
        });
        Ok(listed.collect())
    }

    async fn attach_and_start(&self, id: &str) -> Result<Container, Failure> {
        let _timer = timer(&format!("start the container {id:.12}"));
        // Asked first, because a container that has been removed has no status left to ask for.
        let mut waiting =
            self.docker.wait_container(id, Some(WaitContainerOptions { condition: "next-exit".into() })).boxed();
        let exit = tokio::spawn(async move {
            match waiting.next().await? {
                Ok(ended) => Some(ended.status_code),
                Err(Failure::DockerContainerWaitError { code, .. }) => Some(code),
                Err(_) => None,
            }
        });
        let options =
            AttachContainerOptions { stream: true, stdin: true, stdout: true, stderr: true, ..Default::default() };
        let attached = self.docker.attach_container(id, Some(options)).await?;
        self.docker.start_container(id, None).await?;

        let output = futures::stream::unfold(attached.output, |mut frames| async {
            let frame = match frames.next().await?.ok()? {
                LogOutput::StdErr { message } => Output::Stderr(message),
                other => Output::Stdout(other.into_bytes()),
            };
            Some((frame, frames))
        });
        let exit = exit.map(|status| status.ok().flatten()).boxed().shared();
        Ok(Container { id: id.into(), stdin: attached.input, output: output.boxed(), exit })
    }

    pub(super) fn describe(&self, settings: &Settings) -> ContainerCreateBody {
        let Settings { limits, user: (uid, gid), .. } = settings;
        let memory = limits.memory.0 as i64;
        // Podman takes no owner for a tmpfs.
        let owner = if self.about.is_podman { String::new() } else { format!(",uid={uid},gid={gid}") };
        let scratch = settings
            .scratch
            .iter()
            .map(|path| (path.clone(), format!("rw,exec,nosuid,nodev,mode=1777,size={}{owner}", memory / 4)));
        let mounts = settings.binds.iter().map(|bind| Mount {
            typ: Some(if bind.source.is_some() { MountType::BIND } else { MountType::TMPFS }),
            source: bind.source.as_ref().map(|source| source.display().to_string()),
            target: Some(bind.target.clone()),
            read_only: Some(!bind.write),
            ..Default::default()
        });
        let volume = settings.volume.iter().map(|volume| Mount {
            typ: Some(MountType::VOLUME),
            source: Some(volume.name.clone()),
            target: Some(DATA_FOLDER.into()),
            read_only: Some(!volume.write),
            ..Default::default()
        });
        let gpus = settings.gpus.iter().map(|gpus| DeviceRequest {
            count: Some(gpus.parse().unwrap_or(-1)),
            capabilities: Some(vec![vec!["gpu".into()]]),
            ..Default::default()
        });
        // The relay listens on the ports that it stands in for, 443 among them.
        let is_relayed = ["none", "bridge"].contains(&settings.network.as_str());
        let low_ports = is_relayed.then(|| [("net.ipv4.ip_unprivileged_port_start".into(), "0".into())].into());

        let host_config = HostConfig {
            auto_remove: Some(true),
            init: Some(true),
            readonly_rootfs: Some(!settings.writable_root),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            network_mode: Some(settings.network.clone()),
            extra_hosts: Some(settings.hosts.iter().map(|(name, address)| format!("{name}:{address}")).collect()),
            sysctls: low_ports,
            tmpfs: Some(scratch.collect()),
            mounts: Some(mounts.chain(volume).collect()),
            memory: Some(memory),
            memory_swap: Some(memory),
            // A quota, unlike a count of CPUs, may exceed what the machine has.
            cpu_period: Some(CPU_PERIOD),
            cpu_quota: Some((limits.cpus * CPU_PERIOD as f64) as i64),
            pids_limit: Some(BASE_PROCESSES + PROCESSES_PER_CALL * i64::from(limits.concurrency)),
            device_requests: Some(gpus.collect()),
            // Arguments and results are not for the engine's log.
            log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
            ..Default::default()
        };
        ContainerCreateBody {
            image: Some(settings.image.clone()),
            entrypoint: settings.command.clone(),
            env: Some(settings.env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            user: Some(format!("{uid}:{gid}")),
            labels: Some(settings.labels.clone().into_iter().collect()),
            open_stdin: Some(true),
            stdin_once: Some(true),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            host_config: Some(host_config),
            ..Default::default()
        }
    }
}

fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

pub(super) fn owned_by_this_process(mut body: ContainerCreateBody) -> ContainerCreateBody {
    body.labels.get_or_insert_default().insert(OWNER_LABEL.into(), format!("{}:{}", host_name(), std::process::id()));
    body
}
