//! smith has one thread, so work that takes long is done on others.

use std::{panic::resume_unwind, thread};

use crate::error::{Kind, Result};

/// The work starts at once, and goes on even if its result is never awaited.
pub fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let interrupted = |cause| Kind::Unexpected.error("the work was interrupted").hint("try again").caused_by(cause);
    let working = tokio::task::spawn_blocking(work);
    async move { working.await.map_err(interrupted)? }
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
