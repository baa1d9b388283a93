//! Settings in the engine's own terms.

use bollard::models::{ContainerCreateBody, DeviceRequest, HostConfig, HostConfigLogConfig, Mount, MountType};

use super::Facts;
use crate::sandbox::{DATA_FOLDER, GpuRequest, Settings, WITHOUT_SELINUX, cdi_devices};

/// Threads count as processes, and a Node worker has about ten.
const BASE_PROCESSES: i64 = 128;
const PROCESSES_PER_CALL: i64 = 32;
/// The scheduler's period, in microseconds.
const CPU_PERIOD: i64 = 100_000;

pub fn container_config(settings: &Settings, facts: &Facts) -> ContainerCreateBody {
    let Settings { limits, user: (uid, gid), .. } = settings;
    let (enforces, passthrough) = (facts.capabilities.enforces, facts.capabilities.passthrough);
    let memory = limits.memory.0 as i64;
    // Podman takes no owner for a tmpfs.
    let owner = if facts.is_podman { String::new() } else { format!(",uid={uid},gid={gid}") };
    let scratch = settings
        .scratch
        .iter()
        .map(|path| (path.clone(), format!("rw,exec,nosuid,nodev,mode=1777,size={}{owner}", memory / 4)));
    let mounts = settings.binds.iter().map(|bind| Mount {
        typ: Some(MountType::BIND),
        source: Some(bind.source.display().to_string()),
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
    let gpus = settings.gpus.iter().map(|gpus| match passthrough.gpus {
        GpuRequest::Count => DeviceRequest {
            count: Some(gpus.parse().unwrap_or(-1)),
            capabilities: Some(vec![vec!["gpu".into()]]),
            ..Default::default()
        },
        GpuRequest::Cdi => {
            DeviceRequest { driver: Some("cdi".into()), device_ids: Some(cdi_devices(gpus)), ..Default::default() }
        }
    });
    let mut security = vec!["no-new-privileges".into()];
    security.extend(passthrough.is_blocked_by_selinux(settings).then(|| WITHOUT_SELINUX.into()));
    // Docker passes over a limit that it cannot set, and Podman then refuses to start.
    let limit = |is_enforced: bool, value: i64| (is_enforced || !facts.is_podman).then_some(value);
    // The relay listens on the ports that it stands in for, 443 among them.
    let is_relayed = ["none", "bridge"].contains(&settings.network.as_str());
    let low_ports = is_relayed.then(|| [("net.ipv4.ip_unprivileged_port_start".into(), "0".into())].into());
    // The supervisor answers lookups. Podman takes no such setting with no network, and leaves the image's own file.
    let own_resolver = |value: &str| (settings.network == "none" && !facts.is_podman).then(|| vec![value.into()]);

    // A test runner starts a worker for each CPU.
    let calls = i64::from(limits.concurrency).max(2 * limits.cpus as i64);

    let host_config = HostConfig {
        auto_remove: Some(true),
        init: Some(!settings.has_own_init),
        readonly_rootfs: Some(!settings.writable_root),
        cap_drop: Some(vec!["ALL".into()]),
        security_opt: Some(security),
        network_mode: Some(settings.network.clone()),
        extra_hosts: Some(settings.hosts.iter().map(|(name, address)| format!("{name}:{address}")).collect()),
        dns: own_resolver("127.0.0.1"),
        dns_search: own_resolver("."),
        sysctls: low_ports,
        tmpfs: Some(scratch.collect()),
        mounts: Some(mounts.chain(volume).collect()),
        memory: limit(enforces.memory, memory),
        memory_swap: limit(enforces.swap, memory),
        // A quota, unlike a count of CPUs, may exceed what the machine has.
        cpu_period: limit(enforces.cpu, CPU_PERIOD),
        cpu_quota: limit(enforces.cpu, (limits.cpus * CPU_PERIOD as f64) as i64),
        pids_limit: limit(enforces.processes, BASE_PROCESSES + PROCESSES_PER_CALL * calls),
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::sandbox::Bind;

    /// On an engine that has SELinux and CDI, and no CPU controller.
    fn host_config(settings: &Settings, is_podman: bool) -> Value {
        let capabilities = json!({
            "is_rootless": true,
            "enforces": { "memory": true, "swap": true, "cpu": false, "processes": true, "seccomp": true },
            "passthrough": { "user_is_root": true, "has_selinux": true, "gpus": "cdi" },
            "has_gpu_runtime": true,
        });
        let facts = json!({
            "version": "5.8.2", "is_podman": is_podman, "product": "unknown", "architecture": "amd64", "api": [1, 44],
            "has_our_files": false, "capabilities": capabilities,
        });
        json!(container_config(settings, &from_value(facts).unwrap()).host_config)
    }

    #[test]
    fn podman_is_not_asked_for_a_limit_that_it_cannot_set() {
        let asked = |is_podman| {
            let config = host_config(&Settings::default(), is_podman);
            ["Memory", "MemorySwap", "PidsLimit", "CpuQuota", "CpuPeriod"].map(|key| config[key].is_number())
        };
        assert_eq!(asked(true), [true, true, true, false, false]);
        assert_eq!(asked(false), [true; 5]);
    }

    #[test]
    fn selinux_confines_every_tool_that_has_no_files_or_gpus_of_the_machine() {
        let bind = Bind { source: "/home/me".into(), target: "/work".into(), write: false };
        let mounted = host_config(&Settings { binds: vec![bind], ..Settings::default() }, true);
        let graphic = host_config(&Settings { gpus: Some("2".into()), ..Settings::default() }, true);
        assert_eq!(host_config(&Settings::default(), true)["SecurityOpt"], json!(["no-new-privileges"]));
        for config in [&mounted, &graphic] {
            assert_eq!(config["SecurityOpt"], json!(["no-new-privileges", "label=disable"]));
        }
        let devices = ["nvidia.com/gpu=0", "nvidia.com/gpu=1"];
        assert_eq!(graphic["DeviceRequests"], json!([{ "Driver": "cdi", "DeviceIDs": devices }]));
    }
}
