//! Takes what ended projects have made off the engine, and nothing else.
//!
//! Many images go at once, which costs a sixth of removing each with smith. They do not all wait for the end of the run,
//! since the containerd store reads through its images for every container that it starts.

use std::{
    collections::BTreeMap,
    ffi::c_int,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, Once},
};

const PROJECTS_AT_ONCE: usize = 25;

unsafe extern "C" {
    safe fn atexit(function: extern "C" fn()) -> c_int;
}

/// Sweeps up after a run that was killed, and has this run sweep when it ends. Only the first call does anything.
pub fn sweep_at_start_and_end() {
    extern "C" fn at_end() {
        sweep_if_at_least(1);
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        fs::create_dir_all(ledger()).unwrap();
        sweep_if_at_least(1);
        atexit(at_end);
    });
}

/// Leaves the projects with these IDs to a later sweep of the usual engine.
pub fn sweep_later(ids: &[String]) {
    ids.iter().for_each(|id| fs::write(ledger().join(id), "").unwrap());
    sweep_if_at_least(PROJECTS_AT_ONCE);
}

/// Removes the containers, volumes and images of these projects from the engine at `host`, or else from the usual one.
/// Gives `None` if that engine cannot list them, as happens while someone removes an image.
pub fn sweep(ids: &[String], host: Option<&str>) -> Option<()> {
    if ids.is_empty() {
        return Some(());
    }
    let docker = |args: &[&str]| {
        let ran = Command::new("docker").envs(host.map(|host| ("DOCKER_HOST", host))).args(args).output().ok()?;
        ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).into_owned())
    };
    let remove = |command: &[&str], names: Vec<&str>| {
        if !names.is_empty() {
            docker(&[command, &names].concat());
        }
    };
    let is_theirs = |text: &str| ids.iter().any(|id| text.contains(id));

    let containers = docker(&["ps", "-a", "--format", r#"{{.ID}} {{.Label "dev.smith.project"}}"#])?;
    remove(&["rm", "-f"], containers.lines().filter(|line| is_theirs(line)).map(|line| &line[..12]).collect());
    let volumes = docker(&["volume", "ls", "-q"])?;
    remove(&["volume", "rm"], volumes.lines().filter(|name| is_theirs(name)).collect());

    let of_smith = ["-f", "reference=aiwg-mcp/*", "-f", "reference=smith-cache/draft/*"];
    let listed = docker(&[&["images", "--format", "{{.ID}} {{.Repository}}:{{.Tag}}"], &of_smith[..]].concat())?;
    let mut images = BTreeMap::<_, Vec<_>>::new();
    for (image, name) in listed.lines().filter_map(|line| line.split_once(' ')) {
        images.entry(image).or_default().push(name);
    }
    remove(&["rmi"], images.into_values().flat_map(|names| names_that_go(names, is_theirs)).collect());
    Some(())
}

/// Equal tools share an image, so its public name goes only with the last project that has it.
fn names_that_go(names: Vec<&str>, is_theirs: impl Fn(&str) -> bool) -> Vec<&str> {
    let (theirs, others): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| is_theirs(name));
    if theirs.is_empty() || others.iter().any(|name| names_a_project(name)) {
        return theirs;
    }
    [others, theirs].concat()
}

/// As `aiwg-mcp/NAME:PROJECT-HASH` does.
fn names_a_project(name: &str) -> bool {
    let tag = name.rsplit(':').next().unwrap_or_default();
    tag.split('-').map(str::len).eq([12, 12])
}

fn sweep_if_at_least(count: usize) {
    static SWEEPING: Mutex<()> = Mutex::new(());
    let Ok(_turn) = SWEEPING.try_lock() else { return };
    let entries = fs::read_dir(ledger()).into_iter().flatten().flatten();
    let ids: Vec<_> = entries.map(|entry| entry.file_name().display().to_string()).collect();
    if ids.len() >= count && sweep(&ids, None).is_some() {
        ids.iter().for_each(|id| drop(fs::remove_file(ledger().join(id))));
    }
}

/// Holds an empty file for each project that has ended and is not swept yet. Each engine has its own.
fn ledger() -> PathBuf {
    let engine = std::env::var("DOCKER_HOST").unwrap_or_default().replace('/', "-");
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("ended-projects").join(format!("on-{engine}"))
}
