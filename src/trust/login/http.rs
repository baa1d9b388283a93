//! The requests of a login, over smith's own client, which knows the user's proxy and `ca_file`.

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use ureq::{
    AsSendBody, Body,
    http::{self, Request, Response, StatusCode, header},
};
use url::Url;

use crate::{
    error::{Error, Kind, Result},
    host::Host,
    spec::is_loopback,
    text, web,
};

const MAX_BODY_BYTES: u64 = 1 << 20;
const MAX_REDIRECTS: usize = 10;
const MAX_SHOWN_CHARS: usize = 300;
const TIMEOUT: Duration = Duration::from_secs(30);
const UNREACHABLE: &str = "check the URL, and that the server and its authorisation server are running";

#[derive(Clone)]
pub struct Http(ureq::Agent);

/// An error as OAuth words it.
#[derive(Debug, Deserialize)]
pub struct Refusal {
    pub error: String,
    pub error_description: Option<String>,
}

impl Http {
    pub fn new(host: &Host) -> Result<Self> {
        let config = web::client_config(host)?.http_status_as_error(false).max_redirects(0);
        Ok(Self(config.timeout_global(Some(TIMEOUT)).build().new_agent()))
    }

    /// Follows redirects only within the origin, since that is what vouches for a document.
    pub fn get(&self, url: &Url) -> Result<Response<Body>> {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let reply = self.send(Request::get(url.as_str()).body(()))?;
            let location = reply.headers().get(header::LOCATION).filter(|_| reply.status().is_redirection());
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                Some(next) if next.origin() == url.origin() => url = next,
                _ => return Ok(reply),
            }
        }
        Err(failure("it redirects without end").hint(UNREACHABLE))
    }

    /// Gives `None` if there is no such document. An outage is an error, so that it never looks like that.
    pub fn document<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<T>> {
        let reply = self.get(url)?;
        match reply.status() {
            StatusCode::OK => Ok(serde_json::from_slice(&body_of(reply)?).ok()),
            status if status.is_server_error() || matches!(status.as_u16(), 408 | 425 | 429) => {
                Err(failure(format!("a request for its metadata was answered with {status}")).hint(UNREACHABLE))
            }
            _ => Ok(None),
        }
    }

    /// Posts to an endpoint of the authorisation server, and follows no redirect.
    pub fn post<T: DeserializeOwned>(&self, request: http::Result<Request<String>>) -> Result<Result<T, Refusal>> {
        let reply = self.send(request)?;
        let status = reply.status();
        let body = body_of(reply)?;
        if let Some(answer) = serde_json::from_slice(&body).ok().filter(|_| status.is_success()) {
            return Ok(Ok(answer));
        }
        // The body is not shown, since it may hold a token.
        let unreadable = |_| failure(format!("its authorisation server answered with {status}, and not as OAuth does"));
        serde_json::from_slice(&body).map(Err).map_err(unreadable)
    }

    pub fn send(&self, request: http::Result<Request<impl AsSendBody>>) -> Result<Response<Body>> {
        let request = request.map_err(|cause| unreachable(cause.into()))?;
        let is_local = request.uri().host().is_some_and(is_loopback);
        let proxy = self.0.config().proxy().filter(|_| !is_local).cloned();
        self.0.run(self.0.configure_request(request).proxy(proxy).build()).map_err(unreachable)
    }
}

impl Refusal {
    pub fn of(&self, what: &str) -> Error {
        let description = self.error_description.as_ref().map(|description| format!(": {description}"));
        let reason = format!("{}{}", self.error, description.unwrap_or_default());
        Kind::Usage.error(format!("{what} was refused: {}", shown(&reason)))
    }
}

pub fn failure(message: impl Into<String>) -> Error {
    Kind::Unexpected.error(message)
}

/// Makes a server's text fit for a message.
pub fn shown(text: &str) -> String {
    text::visible(&text::head(text, MAX_SHOWN_CHARS))
}

fn body_of(reply: Response<Body>) -> Result<Vec<u8>> {
    reply.into_body().into_with_config().limit(MAX_BODY_BYTES).read_to_vec().map_err(unreachable)
}

fn unreachable(cause: ureq::Error) -> Error {
    failure(cause.to_string()).hint(UNREACHABLE).caused_by(cause)
}
