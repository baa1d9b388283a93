//! Starts containers in the way that tools are started, so that what would fail a tool fails here first.

use std::time::Duration;

use crate::{
    error::{Kind, Result},
    files,
    sandbox::{Profile, Program, Sandbox},
    session::{Hooks, Launcher, Process},
    spec::{Limits, Mount},
    yaml::List,
};

const TARGET: &str = "/workspace";
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Tried {
    /// A remote engine is not expected to have the project.
    Sealed,
    SealedAndMounted,
}

/// Runs a container of `image` that has no permissions, and then one that mounts the project.
pub async fn run(launcher: &Launcher<'_>, image: &str) -> Result<Tried> {
    execute(launcher, launcher.sealed(image, &profile()), &["true"], "run a sealed container").await?;
    if !launcher.engine.about.is_local {
        return Ok(Tried::Sealed);
    }
    mount_project(launcher, image).await.map(|()| Tried::SealedAndMounted)
}

/// Lists the project in a container of `image`, which has it read-only and with its credentials hidden.
async fn mount_project(launcher: &Launcher<'_>, image: &str) -> Result<()> {
    let Launcher { engine, host, project, .. } = *launcher;
    let mut profile = profile();
    let mount = Mount {
        source: ".".into(),
        target: TARGET.into(),
        write: false,
        hide: List::default(),
        reveal: List::default(),
    };
    profile.permissions.mounts.push(mount);
    let access = profile.access(host, &project.root)?;
    let mut sandbox = launcher.sealed(image, &profile);
    sandbox.open(&access, host, &project.root)?;
    sandbox.settings.user = engine.capabilities().passthrough.user_for(&access.mounts, host);
    let has_listed_any = execute(launcher, sandbox, &["ls", "-A", TARGET], "read the project in a container").await?;
    if !has_listed_any && files::children(&project.root).next().is_some() {
        return Err(engine.cannot_see(&project.root));
    }
    Ok(())
}

/// Gives whether `command` printed anything.
async fn execute(launcher: &Launcher<'_>, mut sandbox: Sandbox, command: &[&str], action: &str) -> Result<bool> {
    sandbox.settings.command = Some(command.iter().map(|&word| word.into()).collect());
    let (process, mut lines) = Process::start(launcher, sandbox, true, Hooks::default()).await?;
    let mut has_printed = false;
    let reading = async {
        while lines.recv().await.is_some() {
            has_printed = true;
        }
    };
    if let ((), Some(0)) = tokio::join!(reading, process.exit_within(TIMEOUT)) {
        return Ok(has_printed);
    }
    let stderr = process.stderr();
    let unexplained = || Kind::Unexpected.error(format!("cannot {action}")).hint("the engine's own log may say more");
    Err(launcher.engine.diagnose_output(&stderr).unwrap_or_else(unexplained).with("stderr", stderr))
}

fn profile() -> Profile {
    Profile {
        name: "smith-mcpdef".into(),
        permissions: Default::default(),
        env: Default::default(),
        limits: Limits::default(),
        stateful: false,
        program: Program::HandWritten,
        http_port: None,
        outside: Vec::new(),
        pulled: None,
        requests: Default::default(),
    }
}
