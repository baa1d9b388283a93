//! What some tests need, and a machine with only Rust and an engine may lack.

use std::{
    env,
    fs::OpenOptions,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::{Local, installed, postgres};

#[derive(Clone, Copy)]
pub enum Need {
    BuildKit,
    Chromium,
    DockerCli,
    Keyring,
    Linux,
    /// An engine in a virtual machine has a loopback of its own, and a bridge that this machine cannot reach.
    LocalEngine,
    Postgres,
    PythonClient,
    Registry,
}

/// Whether the test must do without `need`, in which case `scripts/test` names it as not run.
/// The test fails instead where nobody would be told, and where all tests must run.
#[track_caller]
pub fn lacks(need: Need) -> bool {
    if need.is_met() {
        return false;
    }
    let Some(list) = env::var_os("SMITH_TEST_NOT_RUN") else { panic!("this test needs {}", need.name()) };
    let line = format!("{} needs {}\n", std::thread::current().name().unwrap(), need.name());
    OpenOptions::new().append(true).open(list).unwrap().write_all(line.as_bytes()).unwrap();
    true
}

impl Need {
    fn name(self) -> &'static str {
        match self {
            Self::BuildKit => "Docker's buildx",
            Self::Chromium => "Chromium",
            Self::DockerCli => "Docker's own command",
            Self::Keyring => "a keyring (dbus-daemon, gnome-keyring-daemon and secret-tool)",
            Self::Linux => "Linux",
            Self::LocalEngine => "an engine on this machine's own network",
            Self::Postgres => "PostgreSQL",
            Self::PythonClient => "Python 3.11, for the official client",
            Self::Registry => "a registry server (docker-registry and htpasswd)",
        }
    }

    fn is_met(self) -> bool {
        let has_all = |programs: &[&str]| programs.iter().all(|program| on_path(program).is_some());
        match self {
            Self::BuildKit => buildkit_cli().is_some(),
            Self::Chromium => chromium().is_some(),
            Self::DockerCli => is_dockers("docker"),
            Self::Keyring => Self::Linux.is_met() && has_all(&["dbus-daemon", "gnome-keyring-daemon", "secret-tool"]),
            Self::Linux => cfg!(target_os = "linux"),
            Self::LocalEngine => Self::Linux.is_met() && *ENGINE_REACHES_LOOPBACK,
            Self::Postgres => has_all(&["psql"]) && postgres::locate("initdb").is_some(),
            Self::PythonClient => output(&installed("venv/bin/python"), &["-c", FIND_CLIENT]).is_some(),
            Self::Registry => has_all(&["docker-registry", "htpasswd"]) && Self::LocalEngine.is_met(),
        }
    }
}

const FIND_CLIENT: &str = "from importlib.util import find_spec; assert find_spec('mcp')";

static ENGINE_REACHES_LOOPBACK: LazyLock<bool> = LazyLock::new(|| {
    let api = Local::api();
    let fetch = format!("fetch('http://127.0.0.1:{}/posts/1')", api.port);
    output("docker", &["run", "--rm", "--network=host", "node:24-alpine", "node", "-e", &fetch]).is_some()
});

/// The shell comes first. It draws no window around a page, and so takes far less time for each.
pub fn chromium() -> Option<PathBuf> {
    let on_a_mac = ["Chromium", "Google Chrome"].map(|app| format!("/Applications/{app}.app/Contents/MacOS/{app}"));
    let usual = ["chromium-headless-shell", "chromium", "google-chrome"].into_iter().find_map(on_path);
    usual.or_else(|| on_a_mac.into_iter().map(PathBuf::from).find(|path| path.exists()))
}

/// A current CLI needs the buildx plugin for BuildKit. Debian's older one has it built in.
pub fn buildkit_cli() -> Option<&'static str> {
    let builds = |cli| {
        let mut help = Command::new(cli);
        help.args(["build", "--help"]).env("DOCKER_BUILDKIT", "1").output().is_ok_and(|ran| ran.status.success())
    };
    ["docker", "/usr/bin/docker"].into_iter().find(|cli| is_dockers(cli) && builds(*cli))
}

/// Podman under that name says `docker`, in lower case.
fn is_dockers(cli: &str) -> bool {
    output(cli, &["--version"]).is_some_and(|version| version.starts_with("Docker"))
}

pub(super) fn on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&program)).find(|path| path.exists())
}

/// The stdout of a program, if it is there and succeeds.
fn output(program: &str, args: &[&str]) -> Option<String> {
    let ran = Command::new(program).args(args).output().ok()?;
    ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).into_owned())
}
