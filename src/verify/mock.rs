//! The HTTP server that stands in for the network. It lives in smith, and is reached through the relay.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    Request, Response,
    body::Incoming,
    header::{CONTENT_TYPE, HOST},
    http::request::Parts,
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use indexmap::IndexMap;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use rmcp::model::JsonObject;
use serde_json::{Value, json};
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;

use super::expect::Mismatch;
use crate::{
    json::is_subset,
    sandbox::{Destination, Sandbox},
    spec::{Case, Fixture, MockKey, MockRoute, Origin, placeholder},
};

const PORT: u16 = 18080;
pub const URL: &str = "http://127.0.0.1:18080";
const MAX_BODY_BYTES: usize = 16 << 20;

#[derive(Clone, Default)]
pub struct Mock(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    routes: IndexMap<String, MockRoute>,
    /// How many each route has had.
    requests: HashMap<String, usize>,
    wrong_request: Option<Mismatch>,
    unknown_request: Option<String>,
    /// Why a handshake has failed.
    broken_tls: Option<String>,
}

impl Mock {
    /// Takes on a test's routes, and forgets the last test's requests.
    pub fn serve(&self, case: &Case) {
        *self.0.lock() = State { routes: case.mock.clone(), ..State::default() };
    }

    /// The names under which one of the `cases` has a route over TLS.
    pub fn tls_names(cases: &[Case]) -> impl Iterator<Item = String> {
        keys_of(cases).filter_map(|key| key.origin).filter(|origin| origin.is_tls).map(|origin| origin.name)
    }

    /// Has `sandbox` reach it at `{{mock}}`, and under the name of each host that one of the `cases` has a route for.
    pub fn stand_in(&self, sandbox: &mut Sandbox, cases: &[Case], acceptor: Option<&TlsAcceptor>) {
        if keys_of(cases).next().is_some() {
            sandbox.add_forward("localhost", PORT, self.destination(None, None));
        }
        for Origin { is_tls, name, port } in keys_of(cases).filter_map(|key| key.origin) {
            let scheme = if is_tls { "https" } else { "http" };
            sandbox.add_forward(&name, port, self.destination(Some(scheme), acceptor.filter(|_| is_tls).cloned()));
        }
    }

    /// `scheme` is `None` at `{{mock}}`.
    fn destination(&self, scheme: Option<&'static str>, acceptor: Option<TlsAcceptor>) -> Destination {
        let mock = self.clone();
        Destination::Local(Arc::new(move |connection| {
            let (mock, acceptor) = (mock.clone(), acceptor.clone());
            tokio::spawn(async move {
                let connection = match acceptor {
                    Some(acceptor) => {
                        let accepted = acceptor.accept(connection).await;
                        Either::Left(
                            accepted.inspect_err(|cause| mock.0.lock().broken_tls = Some(cause.to_string())).ok()?,
                        )
                    }
                    None => Either::Right(connection),
                };
                let service = service_fn(move |request| mock.clone().answer(scheme, request));
                http1::Builder::new().serve_connection(TokioIo::new(connection), service).await.ok()
            });
        }))
    }

    /// A wrong request is a failure in itself, and the likely cause of any in the `result`.
    pub(super) fn judge(&self, case: &Case, result: Option<Mismatch>) -> Option<Mismatch> {
        let mut state = self.0.lock();
        let routes: Vec<_> = case.mock.keys().collect();
        let is_owed_a_request = case.expects_success()
            && case.mock.values().any(|route| route.request.is_some())
            && state.requests.is_empty();
        if let Some(cause) = state.broken_tls.take().filter(|_| state.requests.is_empty() && result.is_some()) {
            return Some(Mismatch::new("TLS with the mock broke off", "a client that trusts $SSL_CERT_FILE", cause));
        }
        match (state.wrong_request.take(), state.unknown_request.take(), result) {
            (Some(wrong), _, _) => Some(wrong),
            (_, Some(unknown), result) if result.is_some() || is_owed_a_request => {
                Some(Mismatch::new("the mock has no route for the request", routes, unknown))
            }
            (_, _, None) if is_owed_a_request => Some(Mismatch::new("the mock got no request", routes, Value::Null)),
            (_, _, result) => result,
        }
    }

    async fn answer(
        self,
        scheme: Option<&str>,
        request: Request<Incoming>,
    ) -> hyper::http::Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let mut state = self.0.lock();
        let host = head.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let origin = scheme.and_then(|scheme| Origin::parse(scheme, host));
        // A route that names a query is more exact than one that does not.
        let found = state
            .routes
            .iter()
            .filter(|(route, _)| matches(route, origin.as_ref(), &head))
            .max_by_key(|(route, _)| route.len());
        let Some((key, route)) = found.map(|(key, route)| (key.clone(), route.clone())) else {
            let place = scheme.map(|scheme| format!("{scheme}://{host}")).unwrap_or_default();
            let asked = format!("{} {place}{}", head.method, head.uri);
            let reply = Response::builder().status(404).body(format!("the mock has no route {asked}").into());
            state.unknown_request.get_or_insert(asked);
            return reply;
        };
        let count = state.requests.entry(key).or_default();
        *count += 1;
        let route = route.replies().take(*count).last().unwrap_or(&route).clone();
        state.wrong_request = state.wrong_request.take().or_else(|| judge_request(&route, &head, &body));

        let mut reply = Response::builder().status(route.status.unwrap_or(200));
        if !route.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            let usual = match route {
                MockRoute { base64: Some(_), .. } => "application/octet-stream",
                MockRoute { json: Some(_), .. } => "application/json",
                _ => "text/plain; charset=utf-8",
            };
            reply = reply.header(CONTENT_TYPE, usual);
        }
        let fill = |text: &str| placeholder::fill(text, |name| (name == "mock").then_some(URL));
        let reply = route.headers.iter().fold(reply, |reply, (name, value)| reply.header(name, fill(value)));
        let text = fill(&route.json.map(|json| json.to_string()).or(route.text).unwrap_or_default());
        reply.body(route.base64.as_deref().and_then(Fixture::decode).unwrap_or(text.into()).into())
    }
}

fn keys_of(cases: &[Case]) -> impl Iterator<Item = MockKey<'_>> {
    cases.iter().flat_map(|case| case.mock.keys()).filter_map(|key| MockKey::parse(key))
}

fn query_of(query: &str) -> BTreeMap<String, Vec<String>> {
    url::form_urlencoded::parse(query.as_bytes()).fold(BTreeMap::new(), |mut all, (key, value)| {
        all.entry(key.into()).or_insert_with(Vec::new).push(value.into());
        all
    })
}

fn matches(route: &str, origin: Option<&Origin>, request: &Parts) -> bool {
    let Some(MockKey { method, target, .. }) = MockKey::parse(route).filter(|key| key.origin.as_ref() == origin) else {
        return false;
    };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let decoded = |path: &str| Vec::from_iter(path.split('/').map(|step| Vec::from_iter(percent_decode_str(step))));
    request.method == method
        && decoded(path) == decoded(request.uri.path())
        && is_subset(&json!(query_of(query)), &json!(query_of(request.uri.query().unwrap_or_default())))
}

fn judge_request(route: &MockRoute, head: &Parts, body: &[u8]) -> Option<Mismatch> {
    let wanted = route.request.as_ref()?;
    let differs = |part: &str, expected: Value, actual: Value| {
        let problem = format!("the request {} {} has the wrong {part}", head.method, head.uri.path());
        (!is_subset(&expected, &actual)).then(|| Mismatch::new(problem, expected, actual))
    };
    let headers: JsonObject = head
        .headers
        .iter()
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let wanted_headers: JsonObject =
        wanted.headers.iter().map(|(name, value)| (name.to_lowercase(), value.as_str().into())).collect();
    let text = String::from_utf8_lossy(body);
    let json = || serde_json::from_slice(body).unwrap_or_else(|_| json!(text));

    differs("headers", wanted_headers.into(), headers.into())
        .or_else(|| differs("query", json!(wanted.query), json!(query_of(head.uri.query().unwrap_or_default()))))
        .or_else(|| differs("body", wanted.json.clone()?, json()))
        .or_else(|| match wanted.body.clone()? {
            Value::String(part) if text.contains(&part) => None,
            part @ Value::String(_) => differs("body", part, json!(text)),
            subset => differs("body", subset, json()),
        })
}

/// A test's input with `url` in place of `{{mock}}`.
pub fn with_mock_url(input: &JsonObject, url: &str) -> JsonObject {
    let filled = placeholder::fill(&json!(input).to_string(), |name| (name == "mock").then_some(url));
    serde_json::from_str(&filled).unwrap_or_else(|_| input.clone())
}
