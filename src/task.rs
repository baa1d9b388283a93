//! smith has one thread, so work that takes long is done on others, or in another process.

use std::{io, os::fd::BorrowedFd, panic::resume_unwind, path::Path, process::Stdio, thread};

use rustix::{
    io::{FdFlags, fcntl_setfd},
    process::{Resource, Rlimit, getrlimit, setrlimit},
};
use tokio::{process::Command, task::JoinHandle};

use crate::error::{Kind, Result};

/// The most that macOS allows a process.
const OPEN_FILES: u64 = 10_240;

/// The work starts at once, and goes on even if its result is never awaited.
pub fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    result_of(tokio::task::spawn_blocking(work))
}

/// The same for work that mostly waits.
pub fn in_own_task<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    result_of(tokio::spawn(work))
}

async fn result_of<T>(task: JoinHandle<Result<T>>) -> Result<T> {
    task.await.map_err(|cause| Kind::Unexpected.error("the work was interrupted").hint("try again").caused_by(cause))?
}

/// `work` for each item, on all cores, with the results in the items' order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = thread::available_parallelism().map_or(1, Into::into);
    thread::scope(|scope| {
        let parts = items.chunks(items.len().div_ceil(cores).max(1));
        let threads: Vec<_> = parts.map(|part| scope.spawn(|| part.iter().map(&work).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

/// smith itself, as a process that may outlive this one.
pub fn own_program(args: &[&str]) -> io::Result<Command> {
    keep_descriptors_from_children();
    let mut command = Command::new(std::env::current_exe()?);
    // In a group of its own, it outlives a signal to smith's whole group.
    command.args(args).current_dir("/").process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(command)
}

/// smith's own are closed in a child anyway. These are the ones that it has inherited, as from `3>&1`.
pub fn keep_descriptors_from_children() {
    let entries = Path::new("/dev/fd").read_dir().into_iter().flatten().flatten();
    for number in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&number| number > 2) {
        // SAFETY: it is borrowed only to set a flag, which all of smith's own have. If it has been closed, that fails.
        let _ = fcntl_setfd(unsafe { BorrowedFd::borrow_raw(number) }, FdFlags::CLOEXEC);
    }
}

/// A Mac starts a program with a limit of 256, and one tool may have that many connections.
pub fn allow_more_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(OPEN_FILES).min(OPEN_FILES);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(wanted)), maximum });
}
