//! `smith login`: sends the user to the authorisation server, and waits on loopback for the browser to come back.

use std::{convert::Infallible, net::Ipv4Addr, time::Duration};

use hyper::{Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, sync::mpsc};

use crate::{
    context::Context,
    error::{Kind, Result},
    revision::Revision,
    trust::{Login, Registration},
};

const PATH: &str = "/callback";
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Options {
    pub registration: Option<Registration>,
    pub scopes: Vec<String>,
    /// 0 for any that is free.
    pub port: u16,
}

/// Gives that of the revision which waits for approval, or else of the project's, with that revision.
pub fn of(cx: &Context, name: &str) -> Result<(Login, Revision)> {
    let draft = cx.submitted(name).map_or_else(|| cx.draft(&cx.project.specs().require(name)?.into()), Ok)?;
    let login = Login::of(&draft.profile, &cx.host, &cx.project).ok_or_else(|| {
        let error = Kind::Usage.error(format!("{name} is not a server at a URL, so it has no login"));
        error.hint("`smith secret set NAME` stores a credential for any other tool")
    })?;
    Ok((login, draft.revision))
}

/// `open` gets the page that the user must visit.
pub async fn log_in(login: &Login, options: Options, open: impl FnOnce(&str)) -> Result<()> {
    let listening = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await;
    let (address, listener) =
        listening.and_then(|listener| Ok((listener.local_addr()?, listener))).map_err(|cause| {
            let error = Kind::Usage.error(format!("cannot listen on port {}: {cause}", options.port));
            error.hint("choose another --port").caused_by(cause)
        })?;
    let redirect_uri = format!("http://{address}{PATH}");
    let authorization = login.begin(redirect_uri, options.registration, options.scopes).await?;
    open(&authorization.page);

    let query = tokio::time::timeout(PATIENCE, redirected(listener, &authorization.state)).await.map_err(|cause| {
        let error = Kind::Usage.error("the browser did not come back within 10 minutes");
        error.hint("run the command again").caused_by(cause)
    })?;
    login.finish(authorization, query).await
}

/// The query of the first request that has this login's `state`. Any other request cannot end the wait.
async fn redirected(listener: TcpListener, state: &str) -> String {
    let (sender, mut queries) = mpsc::unbounded_channel();
    loop {
        let stream = tokio::select! {
            Some(query) = queries.recv() => return query,
            Ok((stream, _)) = listener.accept() => stream,
        };
        let (sender, state) = (sender.clone(), state.to_owned());
        let service = service_fn(move |request: Request<Incoming>| {
            let query = request.uri().query().unwrap_or_default();
            let mut page = Response::new("smith has the answer. You can close this tab.".to_owned());
            if request.uri().path() == PATH && has_state(query, &state) {
                let _ = sender.send(query.to_owned());
            } else {
                *page.body_mut() = "This is not the login that smith waits for.".into();
                *page.status_mut() = StatusCode::BAD_REQUEST;
            }
            std::future::ready(Ok::<_, Infallible>(page))
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn has_state(query: &str, state: &str) -> bool {
    url::form_urlencoded::parse(query.as_bytes()).any(|(name, value)| name == "state" && value == state)
}
