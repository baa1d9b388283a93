//! The smith process that a container lives and dies with.

use std::{fs, os::unix::fs::MetadataExt};

use rustix::process::{Pid, test_kill_process};

/// Its value is `host name:process ID:space`.
pub const OWNER_LABEL: &str = "dev.smith.owner";
/// A live owner starts or removes its container long before this.
const ABANDONED_AFTER_SECONDS: i64 = 3600;

#[derive(derive_more::Display)]
#[display("{host}:{pid}:{space}")]
pub struct Owner {
    host: String,
    pid: Pid,
    /// Where the process ID has its meaning. Dev containers share a host name, and each has process IDs of its own.
    space: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Unstarted { age_seconds: i64 },
    Running,
    Exited,
}

impl Owner {
    pub fn this_process() -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into();
        let pid = rustix::process::getpid();
        Self { host, pid, space: pid_space().unwrap_or_else(|| format!("only-{pid}")) }
    }

    /// Whether a container with this `label` is certain to be of no more use to its owner.
    pub fn may_sweep(&self, label: &str, stage: Stage) -> bool {
        let [host, pid, space] = Vec::from_iter(label.splitn(3, ':'))[..] else { return false };
        let pid = pid.parse::<i32>().ok().and_then(|pid| Pid::from_raw(pid.max(0)));
        let Some(pid) = pid.filter(|_| host == self.host) else { return false };
        if space == self.space {
            return test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
        }
        // The owner cannot be seen from here. If it has died, the container's stdin has closed, and it ends by itself.
        match stage {
            Stage::Unstarted { age_seconds } => age_seconds > ABANDONED_AFTER_SECONDS,
            Stage::Running => false,
            Stage::Exited => true,
        }
    }
}

/// This boot of the kernel, and the PID namespace in it.
fn pid_space() -> Option<String> {
    if !cfg!(target_os = "linux") {
        return Some(std::env::consts::OS.into());
    }
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{}/{}", boot.trim(), fs::metadata("/proc/self/ns/pid").ok()?.ino()))
}

#[cfg(test)]
mod tests {
    use super::{Owner, Stage};

    #[test]
    fn only_true_orphans_are_swept() {
        let me = Owner { host: "box".into(), space: "here".into(), ..Owner::this_process() };
        let (fresh, old) = (Stage::Unstarted { age_seconds: 2 }, Stage::Unstarted { age_seconds: 86_400 });
        // No system gives out a process ID this high.
        for (label, expected) in [
            (me.to_string().as_str(), [false, false, false, false]),
            ("box:2000000000:here", [true, true, true, true]),
            ("box:2000000000:elsewhere", [false, false, true, true]),
            ("boxer:2000000000:here", [false; 4]),
            ("box:-1:here", [false; 4]),
        ] {
            let swept = [fresh, Stage::Running, Stage::Exited, old].map(|stage| me.may_sweep(label, stage));
            assert_eq!(swept, expected, "{label}");
        }
    }
}
