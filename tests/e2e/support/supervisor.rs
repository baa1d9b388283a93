//! A created tool's supervisor as a plain Node process, which starts in a third of a container's time.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, OnceLock},
};

use super::{MCPSMITH, Peer, Project, exec, installed, repo, run};

/// The supervisor finds a worker's descendants in `/proc` and kills them, so it must see no process but its own.
const OWN_PROCESSES: [&str; 5] = ["--map-current-user", "--pid", "--kill-child", "--mount-proc", "--"];

static MAY_UNSHARE: LazyLock<bool> = LazyLock::new(|| {
    Command::new("unshare").args(OWN_PROCESSES).arg("true").output().is_ok_and(|ran| ran.status.success())
});

pub struct Supervisor {
    image: String,
    tool_folder: PathBuf,
    /// `None` where a user may not make namespaces. A container then has to do.
    launcher: Option<&'static PathBuf>,
}

impl Project {
    /// The supervisor of the tool `name`, which has been created. It outlasts the project.
    pub fn supervisor(&self, name: &str) -> Supervisor {
        let rendered = self.root.join(MCPSMITH).join("implementations").join(name);
        let tool_folder = copy_into(&format!("tools/{name}"), &rendered.join("tool"));
        let image = format!("smith-test/supervised:{name}");
        exec("docker", &["tag", &format!("aiwg-mcp/{name}:1.0.0"), &image]);
        static LAUNCHER: OnceLock<PathBuf> = OnceLock::new();
        let launcher = MAY_UNSHARE.then(|| LAUNCHER.get_or_init(|| bundle(&rendered)));
        Supervisor { image, tool_folder, launcher }
    }
}

impl Supervisor {
    pub fn image(&self) -> &str {
        &self.image
    }

    pub fn needs_a_container(&self) -> bool {
        self.launcher.is_none()
    }

    /// Starts it with the `variables`, each as `NAME=VALUE`.
    pub fn start(&self, variables: &[&str]) -> Peer {
        let Some(launcher) = self.launcher else {
            let options = variables.iter().flat_map(|variable| ["-e", variable]);
            return Peer::docker(&self.image, &Vec::from_iter(options));
        };
        let path = format!("{}:{}", installed("venv/bin"), std::env::var("PATH").unwrap());
        let mut command = Command::new("unshare");
        command.env_clear().env("PATH", path).env("SMITH_TOOL_DIR", &self.tool_folder);
        command.envs(variables.iter().filter_map(|variable| variable.split_once('=')));
        Peer::spawn(command.args(OWN_PROCESSES).arg("node").arg(launcher))
    }
}

/// Bundles the supervisor in `rendered` as its Dockerfile does, and gives the script that starts it.
fn bundle(rendered: &Path) -> PathBuf {
    let folder = copy_into("bundle", rendered);
    symlink(repo("node_modules"), folder.join("node_modules")).unwrap();
    // The script runs the supervisor too.
    run(Command::new("unshare").args(OWN_PROCESSES).args(["node", "runtime/bundle.mjs"]).current_dir(&folder), "")
        .expect(0);
    folder.join("dist/launch.cjs")
}

/// Gives the copy of `folder`, which replaces that of an earlier run.
fn copy_into(place: &str, folder: &Path) -> PathBuf {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("supervisor").join(place);
    let _ = fs::remove_dir_all(&copy);
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    run(Command::new("cp").arg("-r").arg(folder).arg(&copy), "").expect(0);
    copy
}
