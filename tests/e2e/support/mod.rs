//! A project in a temporary folder, with a state folder of its own.

mod certificates;
mod company;
mod gateway;
mod git;
mod guarded;
mod leftovers;
mod needs;
mod peer;
mod postgres;
mod registry;
mod runs;
mod seeded;
mod servers;
mod shop;
mod supervisor;
mod wrapped;

use std::{
    fs,
    io::Write,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

pub use certificates::*;
pub use company::Company;
pub use gateway::*;
pub use guarded::*;
pub use needs::*;
pub use peer::*;
pub use postgres::Postgres;
pub use registry::Registry;
pub use seeded::Seeded;
pub use serde_json::{Value, json};
pub use servers::*;
pub use shop::*;
pub use supervisor::Supervisor;
use tempfile::TempDir;

pub const SMITH: &str = env!("CARGO_BIN_EXE_smith");
pub const MCPSMITH: &str = ".aiwg/smiths/mcpsmith";
/// From the folder that holds the project.
pub const ENGINE_FACTS: &str = "state/smith/engines";
/// From the same folder.
pub const IMAGE_CACHE: &str = "state/smith/cache/images";
/// How long a test waits for something that must happen. It measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Held by the tests that use `node:20-alpine`, since one of them removes it.
pub static NODE_20: std::sync::Mutex<()> = std::sync::Mutex::new(());

pub struct Project {
    home: TempDir,
    pub root: PathBuf,
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        leftovers::sweep_at_start_and_end();
        // A Mac's temporary folder is behind a link, and smith names real paths.
        let home = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        let root = home.path().join("project");
        fs::create_dir_all(root.join(".aiwg")).unwrap();
        // Otherwise each test would save a base image and ask the engine about itself, and several would build one runtime.
        for folder in [IMAGE_CACHE, ENGINE_FACTS, "state/smith/locks/runtimes"] {
            share(&home.path().join(folder));
        }
        Self { home, root, env: Vec::new() }
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn with_model(self) -> Self {
        self.with_env("SMITH_MODEL_DIR", &installed("model"))
    }

    /// A path beside the project.
    pub fn outside(&self, path: &str) -> PathBuf {
        self.root.with_file_name(path)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(SMITH);
        self.with_own_settings(command.args(args));
        if args.contains(&"approve") || args.contains(&"confirm") {
            // It would ask on the terminal of whoever runs the tests. Other commands stay within reach of their Ctrl-C.
            // SAFETY: the closure makes one system call, and allocates nothing.
            unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        }
        command
    }

    /// Makes any smith that `command` starts work in this project.
    pub fn with_own_settings<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command
            .current_dir(&self.root)
            .env("XDG_STATE_HOME", self.home.path().join("state"))
            .env("XDG_CONFIG_HOME", self.home.path().join("config"))
            // The keychain of whoever runs the tests is left alone.
            .env("SMITH_SECRET_STORE", "file")
            // Without a model, and with no download of one, unless a test asks for it.
            .env("HF_HOME", self.home.path().join("huggingface"))
            .env("HF_HUB_OFFLINE", "1")
            .envs(["SMITH_MODEL_DIR", "SMITH_SEARCH", "HF_HUB_CACHE", "HF_TOKEN"].map(|name| (name, "")))
            .envs(self.env.clone())
    }

    pub fn smith(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args), "")
    }

    /// Runs at a terminal, where `typed` is typed. The whole screen is in `stdout`.
    pub fn at_terminal(&self, args: &str, typed: &str) -> Ran {
        run(&mut self.terminal(&format!("{SMITH} {args}")), typed)
    }

    /// Runs a shell `line` at a terminal, in which `smith` is the program under test.
    pub fn in_shell(&self, line: &str, typed: &str) -> Ran {
        run(&mut self.terminal(&with_smith(line)), typed)
    }

    /// The same with no terminal.
    pub fn shell(&self, line: &str) -> Ran {
        run(self.with_own_settings(Command::new("sh").args(["-c", &with_smith(line)])), "")
    }

    /// A shell `line` on a pseudo-terminal.
    pub fn terminal(&self, line: &str) -> Command {
        let mut python = Command::new(installed("venv/bin/python"));
        python.args(["-IS", &repo("tests/fixtures/terminal.py"), line]).env("TERM", "xterm");
        self.with_own_settings(&mut python);
        python
    }

    /// Runs with `--json`, expects the exit code, and returns the one value on stdout.
    #[track_caller]
    pub fn json(&self, args: &[&str], code: i32) -> Value {
        self.smith(&[args, &["--json"]].concat()).expect(code).json()
    }

    /// Leaves nothing running, since most tools are next used through a gateway or not at all.
    #[track_caller]
    pub fn create(&self, spec: &str, flags: &[&str], code: i32) -> Value {
        run(&mut self.command(&[&["create", "-", "--json", "--cold"], flags].concat()), spec).expect(code).json()
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub fn call(&self, args: &[&str]) -> String {
        text(&self.json(&[&["call"], args].concat(), 0))
    }

    /// The text of a call that the tool must refuse.
    #[track_caller]
    pub fn call_error(&self, args: &[&str]) -> String {
        let result = self.json(&[&["call"], args].concat(), 1);
        assert_eq!(result["isError"], true, "{result}");
        text(&result)
    }

    /// The structured result of a call that must succeed.
    #[track_caller]
    pub fn data(&self, args: &[&str]) -> Value {
        self.json(&[&["call"], args].concat(), 0)["structuredContent"].take()
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn configure(&self, yaml: &str) {
        self.write(self.outside("config/smith/config.yaml"), yaml);
    }

    /// Every file of the project, to tell whether a command changed any.
    pub fn snapshot(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let files = walkdir::WalkDir::new(&self.root)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
    }
}

/// Makes `folder` the same for all tests, as it is for all of a user's projects.
fn share(folder: &Path) {
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder.file_name().unwrap());
    for needed in [&shared, folder.parent().unwrap()] {
        fs::create_dir_all(needed).unwrap();
    }
    std::os::unix::fs::symlink(shared, folder).unwrap();
}

fn with_smith(line: &str) -> String {
    format!("smith() {{ {SMITH} \"$@\"; }}; {line}")
}

impl Drop for Project {
    /// Stops this project's background gateways, and has what it made taken off the engine.
    fn drop(&mut self) {
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        // A test may have moved the project or given it another state folder, and each of those has a state.
        let all = entries(self.home.path().into()).flat_map(|folder| entries(folder.join("smith/projects")));
        let states: Vec<_> = all.filter(|state| state.is_dir()).collect();
        if states.iter().any(|state| state.join("warm").exists()) {
            self.smith(&["stop", "--warm"]);
        }
        let ids: Vec<_> = states.iter().map(|state| state.file_name().unwrap().display().to_string()).collect();
        if let Some((_, host)) = self.env.iter().rfind(|(name, _)| name == "DOCKER_HOST") {
            leftovers::sweep(&ids, Some(host));
        }
        leftovers::sweep_later(&ids);
    }
}

/// A process that ends with the test, even if that fails.
pub struct Stray(pub Child);

impl Drop for Stray {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// To a process of the test's own, or with a minus to its group.
#[track_caller]
pub fn signal(process: impl ToString, name: &str) {
    exec("kill", &["-s", name, "--", &process.to_string()]);
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n--- stdout\n{:.6000}\n--- stderr\n{:.6000}", self.stdout, self.stderr);
        self
    }

    /// The copy of the project's `file` in the backup that stderr names.
    #[track_caller]
    pub fn copy_of(&self, file: &str) -> String {
        let folder = self.stderr.lines().find_map(|line| line.split_once("is kept in ")).expect(&self.stderr).1;
        fs::read_to_string(Path::new(folder).join(file)).unwrap_or_else(|cause| panic!("{file} in {folder}: {cause}"))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
    std::thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { code: output.status.code().unwrap_or(-1), stdout, stderr }
}

/// The trimmed stdout of a program that must succeed.
#[track_caller]
pub fn exec(program: &str, args: &[&str]) -> String {
    run(Command::new(program).args(args), "").expect(0).stdout.trim().into()
}

#[track_caller]
pub fn docker(args: &[&str]) -> String {
    exec("docker", args)
}

/// The names that contain `part`, among those of tools. A list of all images would be slow, and fail if another test removed one.
pub fn images_with(part: &str) -> Vec<String> {
    let pattern = format!("*{}*", part.trim_start_matches('/'));
    let filters = ["aiwg-mcp", "smith-cache/draft"].map(|place| format!("--filter=reference={place}/{pattern}"));
    let listed = docker(&["images", "--format", "{{.Repository}}:{{.Tag}}", &filters[0], &filters[1]]);
    listed.lines().filter(|name| name.contains(part)).map(Into::into).collect()
}

pub fn image_id(name: &str) -> Option<String> {
    let ran = run(Command::new("docker").args(["image", "inspect", "-f", "{{.Id}}", name]), "");
    (ran.code == 0).then(|| ran.stdout.trim().into())
}

/// Skips the cache, because Docker's builder fails if another test removes an image while it searches there.
pub fn plain_build(cli: &str, tag: &str) -> Command {
    let mut build = Command::new(cli);
    build.args(["build", "--no-cache", "-t", tag]);
    build
}

/// Waits for the image's containers first, because the engine removes one only a moment after it has exited.
#[track_caller]
pub fn remove_image(name: &str) {
    eventually("the image's containers are gone", || docker(&["ps", "-aqf", &format!("ancestor={name}")]).is_empty());
    docker(&["rmi", "-f", name]);
}

/// The IDs of a tool's containers, running or not.
pub fn containers_of(tool: &str) -> Vec<String> {
    docker(&["ps", "-aq", "--filter", &format!("label=dev.smith.tool={tool}")]).lines().map(Into::into).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "never happened: {what}");
        // Most checks start a program, which would take the processor from what they wait for.
        std::thread::sleep((started.elapsed() / 2).min(Duration::from_millis(500)));
    }
}

/// All the text of an MCP result.
pub fn text(result: &Value) -> String {
    result["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|block| block["text"].as_str())
        .collect::<Vec<_>>()
        .join("\n")
}

#[track_caller]
pub fn assert_has(haystack: impl ToString, needle: &str) {
    let haystack = haystack.to_string();
    assert!(haystack.contains(needle), "{needle:?} is not in:\n{haystack:.6000}");
}

/// What GNU's `seq` prints. A Mac's writes a million as `1e+06`.
pub fn seq(last: u32) -> String {
    (1..=last).map(|number| format!("{number}\n")).collect()
}

/// A path in this repository.
pub fn repo(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A program or folder that `scripts/test` has installed.
pub fn installed(path: &str) -> String {
    let path = repo(&format!("target/tools/{path}"));
    assert!(Path::new(&path).exists(), "{path} is missing: run the tests with scripts/test");
    path
}

/// A spec whose Node handler returns `body`, an expression over `args` and `fs`. `extra` is more YAML.
pub fn node_spec(name: &str, body: &str, extra: &str) -> String {
    format!(
        "name: {name}
description: A tool for the tests
inputs: [{{ name: value, type: string }}]
handler:
  node: |
    import fs from 'node:fs';
    export default async (args, ctx) => args.value === 'ping' ? 'pong' : ({body});
tests: [{{ input: {{ value: ping }}, expect_contains: pong }}]
{extra}
"
    )
}
