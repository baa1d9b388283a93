//! From what the engine or the system said to its cause, and the command that cures it.

use std::{io::ErrorKind, path::Path};

use super::product::Product;
use crate::{
    error::{Error, Kind},
    text,
};

/// How Docker, Docker Desktop and Podman refuse a mount whose source they lack. No code marks it.
const LACKS_SOURCE: [&str; 4] =
    ["bind source path does not exist", "mounts denied", "making volume mountpoint", "statfs /"];
/// How runc, an older runc and crun report that a container's first program could not be started.
const NOT_STARTED: [&str; 3] = ["exec /", "exec user process caused", "exec container process"];

pub enum Symptom<'a> {
    /// What the system said to a connection to the engine's socket, and the products that it has.
    Unreachable { said: ErrorKind, installed: &'a [Product] },
    /// Why the engine refused a container that mounts `sources`, all of which exist here.
    Refused { said: &'a str, sources: &'a [&'a Path] },
    /// What a container or a build printed before it failed.
    Printed(&'a str),
}

pub struct Circumstances {
    pub product: Product,
    /// Whether smith itself runs in a container, such as a dev container.
    pub is_in_container: bool,
}

impl Circumstances {
    pub fn here(product: Product) -> Self {
        Self { product, is_in_container: ["/.dockerenv", "/run/.containerenv"].iter().any(|at| Path::new(at).exists()) }
    }

    /// Gives the cause as the message and the cure as the hint, or `None` if there is nothing to add to what was said.
    pub fn diagnose(&self, symptom: Symptom) -> Option<Error> {
        match symptom {
            Symptom::Unreachable { said: ErrorKind::PermissionDenied, installed } => self.denied(installed),
            Symptom::Unreachable { said: ErrorKind::NotFound | ErrorKind::ConnectionRefused, installed } => {
                self.stopped(installed)
            }
            Symptom::Unreachable { .. } => None,
            Symptom::Refused { said, sources } => {
                let is_about_a_source = LACKS_SOURCE.iter().any(|phrase| said.to_lowercase().contains(phrase));
                let named = sources.iter().filter(|source| said.contains(&*source.to_string_lossy()));
                let source = named.max_by_key(|source| source.as_os_str().len())?;
                is_about_a_source.then(|| self.unseen(source))
            }
            Symptom::Printed(output) => output.lines().find_map(|line| self.not_started(&line.to_lowercase())),
        }
    }

    fn denied(&self, installed: &[Product]) -> Option<Error> {
        let fix = match self.product {
            Product::Docker if self.is_in_container => "start this container with `--group-add` and the socket's group",
            // The snap makes no group, and looks for one only when it starts.
            Product::Docker if installed.contains(&Product::Snap) => {
                "run `sudo groupadd -f docker && sudo usermod -aG docker $USER && sudo snap restart docker`, and log in again"
            }
            Product::Docker => "run `sudo usermod -aG docker $USER`, and log in again",
            Product::Podman => "start a Podman of your own with `systemctl --user enable --now podman.socket`",
            _ => return None,
        };
        Some(Kind::NoEngine.error("this user may not open its socket").hint(fix))
    }

    fn stopped(&self, installed: &[Product]) -> Option<Error> {
        // Any product may put its socket in Docker's usual place.
        let suspects = if self.product == Product::Docker { installed } else { std::slice::from_ref(&self.product) };
        let (causes, commands): (Vec<_>, Vec<_>) = suspects.iter().filter_map(how_to_start).unzip();
        let fix = format!("run `{}`", commands.join("` or `"));
        (!causes.is_empty()).then(|| Kind::NoEngine.error(causes.join(", and ")).hint(fix))
    }

    /// Gives the error for a `source` that the engine lacks, or in whose place it has something else.
    pub fn unseen(&self, source: &Path) -> Error {
        let path = source.to_string_lossy();
        let fix = match &self.product {
            Product::DockerDesktop | Product::Docker | Product::Podman | Product::Unknown if self.is_in_container => {
                "smith runs in a container: give the folder the same path there as on the engine's machine".into()
            }
            Product::Colima { profile } => format!(
                "run `colima stop{0} && colima start{0} --edit`, and list it and your home folder under `mounts`, \
                 each with `writable: true`",
                profile_option(profile)
            ),
            Product::DockerDesktop => "add it under Settings > Resources > File sharing in Docker Desktop".into(),
            Product::PodmanMachine => format!(
                "move it into your home folder, or make a machine that shares it: \
                 `podman machine stop && podman machine init --now -v \"$HOME:$HOME\" -v {} shared`",
                text::shell_word(&format!("{path}:{path}"))
            ),
            Product::Snap if ["/media", "/run/media", "/mnt"].iter().any(|media| source.starts_with(media)) => {
                "run `sudo snap connect docker:removable-media`".into()
            }
            Product::Snap => "move it into your home folder, to which the snap is confined".into(),
            _ => "share it with the engine's machine under the same path, or move it into your home folder".into(),
        };
        Kind::Usage.error(format!("cannot mount {path}: it is not shared with {}", self.product)).hint(fix)
    }

    fn not_started(&self, line: &str) -> Option<Error> {
        if !NOT_STARTED.iter().any(|phrase| line.contains(phrase)) {
            return None;
        }
        if line.contains("exec format error") {
            let error = Kind::Build.error("the image is for another architecture, which the engine does not emulate");
            return Some(error.hint("choose a base image that exists for the engine's own, or turn on its emulation"));
        }
        // Without that option a tool could become root through a setuid program, so smith does not leave it out.
        (self.product == Product::Snap && line.contains("operation not permitted")).then(|| {
            Kind::NoEngine
                .error("the Docker snap cannot start a container with `no-new-privileges`, which the sandbox needs")
                .hint("use Ubuntu's package in its place: `sudo snap disable docker && sudo apt install docker.io`")
        })
    }
}

/// Gives what is off, and the command that turns it on.
fn how_to_start(product: &Product) -> Option<(String, String)> {
    let command = match product {
        Product::Docker => "sudo systemctl start docker".into(),
        Product::RootlessDocker => "systemctl --user start docker".into(),
        Product::Snap => "sudo snap start docker".into(),
        Product::DockerDesktop => "docker desktop start".into(),
        Product::Colima { profile } => format!("colima start{}", profile_option(profile)),
        Product::Podman => "sudo systemctl enable --now podman.socket".into(),
        Product::RootlessPodman => "systemctl --user enable --now podman.socket".into(),
        Product::PodmanMachine => "podman machine start".into(),
        Product::OtherVm | Product::Unknown => return None,
    };
    let cause = match product {
        Product::Podman | Product::RootlessPodman => "Podman's socket is off".into(),
        _ => format!("{product} is not running"),
    };
    Some((cause, command))
}

fn profile_option(profile: &str) -> String {
    if profile == "default" { String::new() } else { format!(" -p {}", text::shell_word(profile)) }
}

#[cfg(test)]
mod tests {
    use ErrorKind::{ConnectionRefused, NotFound, PermissionDenied, TimedOut};

    use super::{Product::*, *};

    fn colima(profile: &str) -> Product {
        Colima { profile: profile.into() }
    }

    #[track_caller]
    fn check(product: Product, symptom: Symptom, expected: Option<&str>) {
        let found = Circumstances { product, is_in_container: false }.diagnose(symptom);
        match (found.map(|error| error.in_one_line()), expected) {
            (Some(found), Some(expected)) => assert!(found.contains(expected), "{found}\nlacks {expected}"),
            (found, expected) => assert_eq!(found.as_deref(), expected),
        }
    }

    #[test]
    fn an_engine_that_is_installed_is_started_or_opened_and_never_installed_again() {
        for (product, said, installed, expected) in [
            (Docker, PermissionDenied, vec![Docker], Some("may not open its socket; run `sudo usermod -aG docker")),
            (Docker, PermissionDenied, vec![Snap], Some("sudo snap restart docker")),
            (Podman, PermissionDenied, vec![], Some("`systemctl --user enable --now podman.socket`")),
            (Docker, NotFound, vec![RootlessPodman], Some("socket is off; run `systemctl --user enable --now podman")),
            (Docker, NotFound, vec![PodmanMachine], Some("`podman machine start`")),
            (Docker, NotFound, vec![DockerDesktop, colima("default")], Some("desktop start` or `colima start`")),
            (Docker, ConnectionRefused, vec![Docker], Some("Docker is not running; run `sudo systemctl start docker`")),
            (colima("work"), ConnectionRefused, vec![DockerDesktop], Some("run `colima start -p work`")),
            (Docker, NotFound, vec![], None),
            (Docker, TimedOut, vec![Docker], None),
            (Unknown, NotFound, vec![Docker], None),
        ] {
            check(product, Symptom::Unreachable { said, installed: &installed }, expected);
        }
    }

    #[test]
    fn a_folder_that_is_not_shared_is_named_with_the_way_to_share_it() {
        let sources = ["/mnt/a", "/mnt/a b", "/opt/c"].map(Path::new);
        let lacks = |path| format!("invalid mount config for type \"bind\": bind source path does not exist: {path}");
        for (product, said, expected) in [
            (colima("default"), lacks("/mnt/a b"), Some("/mnt/a b: it is not shared with Colima; run `colima stop &&")),
            (Snap, lacks("/mnt/a"), Some("sudo snap connect docker:removable-media")),
            (Snap, lacks("/opt/c"), Some("your home folder")),
            (DockerDesktop, lacks("/host_mnt/opt/c"), Some("File sharing")),
            (DockerDesktop, "Mounts denied: \nThe path /opt/c is not shared".into(), Some("File sharing")),
            (PodmanMachine, "statfs /mnt/a b: no such file or directory".into(), Some("-v '/mnt/a b:/mnt/a b'")),
            (PodmanMachine, "making volume mountpoint for volume /opt/c: mkdir".into(), Some("machine init")),
            (Docker, "error mounting \"/opt/c\": no space left on device".into(), None),
        ] {
            check(product, Symptom::Refused { said: &said, sources: &sources }, expected);
        }
        let in_container = Circumstances { product: DockerDesktop, is_in_container: true };
        let error = in_container.unseen(sources[0]);
        assert!(error.in_one_line().contains("smith runs in a container"));
    }

    #[test]
    fn a_first_program_that_cannot_start_is_blamed_on_the_snap_or_the_architecture() {
        let older = "standard_init_linux.go:211: exec user process caused \"operation not permitted\"";
        for (product, output, expected) in [
            (Snap, "exec /sbin/docker-init: operation not permitted", Some("sudo apt install docker.io")),
            (Snap, older, Some("no-new-privileges")),
            (Snap, "chown: /a: Operation not permitted", None),
            (Docker, "exec /sbin/docker-init: operation not permitted", None),
            (Docker, "Step 2/9 : RUN true\nexec /bin/sh: exec format error", Some("another architecture")),
        ] {
            check(product, Symptom::Printed(output), expected);
        }
    }
}
