//! One searcher for all of a gateway's clients, and the download of its model.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::Gateway;
use crate::{
    context::Context,
    embedding::{self, ModelFiles},
    error::Result,
    host::SearchMethod,
    progress::Progress,
    search::{Found, Request, Searcher},
    task::off_thread,
};

/// How long a search waits for another's, which may be indexing a large catalog.
const WAIT_FOR_TURN: Duration = Duration::from_secs(5);
/// How long it waits for its own indexing. Clients give up after a minute.
const WAIT_FOR_INDEX: Duration = Duration::from_secs(40);
/// Leaves the machine to a client's first requests.
const DOWNLOAD_DELAY: Duration = Duration::from_secs(1);
const DOWNLOAD_RETRY: Duration = Duration::from_secs(600);

/// If indexing takes too long, it goes on in the background, and words answer meanwhile.
pub(super) async fn search(gateway: Arc<Gateway>, request: Request, listener: Progress) -> Result<Found> {
    if let Ok(mut searcher) = timeout(WAIT_FOR_TURN, Arc::clone(&gateway.searcher).lock_owned()).await {
        let gateway = Arc::clone(&gateway);
        let request = request.clone();
        let listener = Arc::new(listener);
        let progress = Progress::weak(&listener);
        let searching = off_thread(move || search_with(&gateway, &mut searcher, &request, &progress));
        if let Ok(found) = timeout(WAIT_FOR_INDEX, searching).await {
            return found;
        }
    }
    let mut own = Searcher::new(&gateway.runner.cx.host, &gateway.runner.cx.project);
    let request = Request { max_new_texts: 0, ..request };
    off_thread(move || search_with(&gateway, &mut own, &request, &Progress::silent())).await
}

fn search_with(gateway: &Gateway, searcher: &mut Searcher, request: &Request, progress: &Progress) -> Result<Found> {
    let snapshot = gateway.snapshot();
    let policy = &gateway.runner.policy;
    let is_offered = |name: &str, tool: Option<&str>| match (snapshot.server(name), tool) {
        (Some(server), Some(tool)) => server.tools.iter().any(|own| own.name == tool && policy.offers(name, own)),
        (Some(server), None) => policy.offers_any(name, &server.tools),
        (None, tool) => policy.may_create && policy.check(name, tool.unwrap_or(name), false).is_ok(),
    };
    searcher.search(request, &is_offered, progress)
}

/// A failure is only logged. Searches then advise `smith search --fetch-model`, which shows the cause.
pub async fn download_model(cx: Arc<Context>) {
    let host = &cx.host;
    if host.config.search == SearchMethod::Words || host.config.model_dir.is_some() {
        return;
    }
    tokio::time::sleep(DOWNLOAD_DELAY).await;
    while !ModelFiles::of(host).exist()
        && let Err(error) = embedding::fetch(host, &Progress::silent()).await
    {
        log::debug!("{error}");
        tokio::time::sleep(DOWNLOAD_RETRY).await;
    }
}
