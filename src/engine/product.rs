//! Which product an engine is. Each starts, shares files and reaches this machine in a way of its own.

use std::path::Path;

use bollard::models::SystemInfo;
use serde::{Deserialize, Serialize};

use crate::host::Host;

/// An MCP client may start smith with a PATH that lacks these.
const USUAL_PROGRAM_FOLDERS: [&str; 5] =
    ["/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin", "/opt/podman/bin"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum Product {
    Docker,
    #[display("rootless Docker")]
    RootlessDocker,
    #[display("the Docker snap")]
    Snap,
    #[display("Docker Desktop")]
    DockerDesktop,
    #[display("Colima")]
    Colima {
        profile: String,
    },
    Podman,
    #[display("Podman")]
    RootlessPodman,
    #[display("Podman's machine")]
    PodmanMachine,
    /// Such as OrbStack or Rancher Desktop.
    #[display("the engine's virtual machine")]
    OtherVm,
    /// It is on another machine, or outside the container that smith runs in, or nothing is known about it.
    #[display("the engine")]
    Unknown,
}

impl Product {
    /// Tells it by where it keeps its socket, which is all that is known about one that does not answer.
    pub fn at(socket: &Path) -> Self {
        let steps: Vec<_> = socket.iter().filter_map(|step| step.to_str()).collect();
        match steps[..] {
            [.., ".colima" | "colima", profile, "docker.sock"] => Self::Colima { profile: profile.into() },
            [.., ".docker", "run" | "desktop", "docker.sock"] => Self::DockerDesktop,
            [.., "podman", "machine", _] | [.., "podman", "machine", _, _] => Self::PodmanMachine,
            [.., "podman", name] if name.ends_with("-api.sock") => Self::PodmanMachine,
            [.., "run", "podman", "podman.sock"] => Self::Podman,
            [.., "podman", "podman.sock"] => Self::RootlessPodman,
            [.., "run", "user", _, "docker.sock"] => Self::RootlessDocker,
            ["/", "run", "docker.sock"] | [.., "var", "run", "docker.sock"] => Self::Docker,
            _ => Self::Unknown,
        }
    }

    /// Tells one that answers. `socket` is absent for a remote one, and `linux_host` names this machine if it is Linux.
    pub fn of(info: &SystemInfo, is_podman: bool, socket: Option<&Path>, linux_host: Option<&str>) -> Self {
        let system = info.operating_system.as_deref().unwrap_or_default();
        // A snap sees the system that it was built on, whichever the machine has.
        if system.starts_with("Ubuntu Core") {
            return Self::Snap;
        }
        let Some(by_socket) = socket.map(Self::at) else { return Self::Unknown };
        let is_rootless = info.security_options.iter().flatten().any(|option| option.contains("name=rootless"));
        match (by_socket, linux_host) {
            _ if system == "Docker Desktop" => Self::DockerDesktop,
            (in_vm @ (Self::Colima { .. } | Self::PodmanMachine), _) => in_vm,
            (_, None) if is_podman => Self::PodmanMachine,
            (_, None) => Self::OtherVm,
            (_, here) if here != info.name.as_deref() => Self::Unknown,
            _ if is_podman && is_rootless => Self::RootlessPodman,
            _ if is_podman => Self::Podman,
            _ if is_rootless => Self::RootlessDocker,
            _ => Self::Docker,
        }
    }

    /// Gives those that this machine has, running or not.
    pub fn installed(host: &Host) -> Vec<Self> {
        let folders = host.var("PATH").unwrap_or_default().split(':').chain(USUAL_PROGRAM_FOLDERS);
        let has_program = |name: &str| folders.clone().any(|folder| Path::new(folder).join(name).is_file());
        let exists = |path: &str| Path::new(path).exists();
        let podman = match host.uid {
            _ if !cfg!(target_os = "linux") => Self::PodmanMachine,
            0 => Self::Podman,
            _ => Self::RootlessPodman,
        };
        let all = [
            (Self::DockerDesktop, exists("/Applications/Docker.app") || exists("/opt/docker-desktop")),
            (Self::RootlessDocker, host.xdg("XDG_CONFIG_HOME", ".config").join("systemd/user/docker.service").exists()),
            (Self::Docker, has_program("dockerd")),
            (Self::Snap, exists("/snap/docker/current")),
            (Self::Colima { profile: "default".into() }, has_program("colima")),
            (podman, has_program("podman")),
        ];
        all.into_iter().filter_map(|(product, is_installed)| is_installed.then_some(product)).collect()
    }

    /// Whether it runs on this machine's own kernel, unconfined.
    pub fn is_native(&self) -> bool {
        matches!(self, Self::Docker | Self::RootlessDocker | Self::Podman | Self::RootlessPodman)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::{Product::*, *};

    #[test]
    fn a_socket_tells_its_product() {
        for (socket, expected) in [
            ("/run/docker.sock", Docker),
            ("/private/var/run/docker.sock", Docker),
            ("/run/user/1000/docker.sock", RootlessDocker),
            ("/Users/me/.docker/run/docker.sock", DockerDesktop),
            ("/home/me/.docker/desktop/docker.sock", DockerDesktop),
            ("/Users/me/.colima/work/docker.sock", Colima { profile: "work".into() }),
            ("/run/podman/podman.sock", Podman),
            ("/run/user/1000/podman/podman.sock", RootlessPodman),
            ("/Users/me/.local/share/containers/podman/machine/qemu/podman.sock", PodmanMachine),
            ("/var/folders/a/T/podman/podman-machine-default-api.sock", PodmanMachine),
            ("/Users/me/.orbstack/run/docker.sock", Unknown),
        ] {
            assert_eq!(Product::at(socket.as_ref()), expected, "{socket}");
        }
    }

    #[test]
    fn only_an_unconfined_engine_on_this_linux_machine_is_native() {
        let usual = Some("/run/docker.sock");
        let colima = Some("/home/me/.colima/default/docker.sock");
        for (info, is_podman, socket, linux_host, expected) in [
            (json!({ "Name": "box" }), false, usual, Some("box"), Docker),
            (json!({ "Name": "box", "SecurityOptions": ["name=rootless"] }), false, usual, Some("box"), RootlessDocker),
            (json!({ "Name": "box" }), true, usual, Some("box"), Podman),
            (json!({ "Name": "box", "OperatingSystem": "Ubuntu Core 24" }), false, usual, Some("box"), Snap),
            (json!({ "OperatingSystem": "Docker Desktop" }), false, usual, Some("box"), DockerDesktop),
            (json!({ "Name": "colima" }), false, colima, Some("box"), Colima { profile: "default".into() }),
            (json!({ "Name": "localhost" }), true, usual, None, PodmanMachine),
            (json!({ "Name": "orbstack" }), false, usual, None, OtherVm),
            (json!({ "Name": "box" }), false, usual, Some("dev-container"), Unknown),
            (json!({ "Name": "box" }), false, None, Some("box"), Unknown),
        ] {
            let product = Product::of(&from_value(info.clone()).unwrap(), is_podman, socket.map(Path::new), linux_host);
            assert_eq!(product, expected, "{info}");
        }
    }
}
