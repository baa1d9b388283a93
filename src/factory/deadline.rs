//! The time that a build may take, so that an index or a registry that never answers cannot hold smith for ever.

use std::{sync::Arc, time::Duration};

use crate::{
    error::{Kind, Result},
    host::Host,
    progress::Progress,
    spec::Span,
    task::in_own_task,
};

/// Enough to download and compile large packages on a slow line.
const DEFAULT: Span = Span(Duration::from_secs(30 * 60));

/// Dropping `work` closes its connection to the engine, which then stops building or pulling.
pub async fn within<T>(host: &Host, work: impl Future<Output = Result<T>>) -> Result<T> {
    stopped_after(limit(host)?, work).await
}

/// For what other requests need too. It goes on if this one is cancelled, so that the next need not begin again.
pub async fn outlasting<T: Send + 'static, Work: Future<Output = Result<T>> + Send + 'static>(
    host: &Host,
    progress: &Progress,
    work: impl FnOnce(Progress) -> Work,
) -> Result<T> {
    let listener = Arc::new(progress.clone());
    in_own_task(stopped_after(limit(host)?, work(Progress::weak(&listener)))).await
}

fn limit(host: &Host) -> Result<Span> {
    let limit = host.config.build_timeout.clone().map_or(Ok(DEFAULT), Span::try_from);
    limit.map_err(|problem| Kind::Usage.error(problem).hint("correct SMITH_BUILD_TIMEOUT or `build_timeout`"))
}

async fn stopped_after<T>(limit: Span, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(limit.0, work).await.map_err(|cause| {
        Kind::Build
            .error(format!("the build was stopped after {}", String::from(limit)))
            .hint("check that the package index and the registry answer; a build that needs longer needs SMITH_BUILD_TIMEOUT, such as 2h")
            .caused_by(cause)
    })?
}
