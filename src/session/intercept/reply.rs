//! Takes secrets out of a reply, and puts their stand-ins there, so that a link which held one still works.

use std::{io, pin::Pin, sync::Arc};

use async_compression::tokio::bufread::{GzipDecoder, ZlibDecoder};
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    HeaderMap, Method, Response, StatusCode,
    body::{Body as _, Frame, Incoming},
    header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderName, HeaderValue, TRANSFER_ENCODING},
};
use regex::bytes::Regex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::io::StreamReader;

use super::Refusal;
use crate::{redact, sandbox::BoundSecret};

const CHUNK_BYTES: usize = 64 << 10;
/// A shorter part of a value, such as a user's name, is likely to be in replies as data.
const MIN_PASSWORD_LENGTH: usize = 8;
const MIN_KEY_LENGTH: usize = 16;

pub type Body = UnsyncBoxBody<Bytes, io::Error>;

/// One mask for each secret.
pub struct Masks(Vec<Mask>);

struct Mask {
    secret: Regex,
    /// In bytes.
    longest_match: usize,
    stand_in: String,
}

/// Masks a stream. It keeps what each mask has not decided on yet.
pub(super) struct Masking {
    masks: Arc<Masks>,
    held: Vec<Vec<u8>>,
}

impl Masks {
    pub fn new(secrets: &[BoundSecret]) -> Arc<Self> {
        let masks = secrets.iter().filter_map(|BoundSecret { value, stand_in, .. }| {
            // The name of a header, or of a host in a link, may come back in another case.
            let pattern = format!("(?i){}", redact::pattern(&secret_parts(value))?);
            let longest_match = regex_syntax::parse(&pattern).ok().and_then(|parsed| parsed.properties().maximum_len());
            let longest_match = longest_match.unwrap_or(usize::MAX);
            Some(Mask { secret: redact::compile(&pattern), longest_match, stand_in: stand_in.clone() })
        });
        let mut masks: Vec<_> = masks.collect();
        // One secret may hold another.
        masks.sort_by_key(|mask| std::cmp::Reverse(mask.longest_match));
        Arc::new(Self(masks))
    }

    fn apply(self: &Arc<Self>, whole: &[u8]) -> Vec<u8> {
        Masking::new(self).push(whole, true)
    }
}

/// The value, and what a server may give back alone of `Bearer token`, `user:password` or `key:anything`.
fn secret_parts(value: &str) -> Vec<&str> {
    let (first, last) = value.split_once([' ', ':']).unwrap_or_default();
    let key = Some(first).filter(|first| first.len() >= MIN_KEY_LENGTH && !first.contains('@'));
    let password = Some(last).filter(|last| last.len() >= MIN_PASSWORD_LENGTH);
    [Some(value), key, password].into_iter().flatten().collect()
}

impl Masking {
    pub fn new(masks: &Arc<Masks>) -> Self {
        Self { masks: Arc::clone(masks), held: vec![Vec::new(); masks.0.len()] }
    }

    /// Returns what can be passed on by now.
    pub fn push(&mut self, chunk: &[u8], is_last: bool) -> Vec<u8> {
        self.masks.0.iter().zip(&mut self.held).fold(chunk.into(), |chunk, (mask, held)| {
            held.extend(chunk);
            mask.drain(held, is_last)
        })
    }
}

impl Mask {
    /// The end of `held` stays, since a secret may begin there. It stays whatever it says: if only a true beginning
    /// did, a tool could have guesses echoed and learn the value a character at a time. No bound secret has a control
    /// character, so a line, and with it an event of a stream, goes on at once.
    fn drain(&self, held: &mut Vec<u8>, is_last: bool) -> Vec<u8> {
        let undecided = held.iter().rev().take(self.longest_match).take_while(|byte| !byte.is_ascii_control());
        let decided = held.len() - if is_last { 0 } else { undecided.count() };
        let (mut masked, mut done) = (Vec::with_capacity(decided), 0);
        for found in self.secret.find_iter(held).take_while(|found| found.start() < decided) {
            masked.extend(&held[done..found.start()]);
            masked.extend(self.stand_in.as_bytes());
            done = found.end();
        }
        masked.extend(held.drain(..decided.max(done)).skip(done));
        masked
    }
}

/// Only the status, the headers and the body are passed on. A reason phrase or a trailer could hold a secret too.
pub(super) fn rewrite(
    reply: Response<Incoming>,
    method: &Method,
    masks: &Arc<Masks>,
) -> Result<Response<Body>, Refusal> {
    let (head, body) = reply.into_parts();
    let mut headers = masked_headers(&head.headers, masks);
    let body = if *method == Method::HEAD || body.is_end_stream() {
        Body::default()
    } else {
        let content = decoded(body, &headers)?;
        for header in [CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING] {
            headers.remove(header);
        }
        StreamBody::new(masked_stream(content, Masking::new(masks)).map_ok(Frame::data)).boxed_unsync()
    };
    let mut reply = Response::new(body);
    (*reply.status_mut(), *reply.headers_mut()) = (head.status, headers);
    Ok(reply)
}

pub fn of_smith(status: StatusCode, text: String) -> Response<Body> {
    let mut reply = Response::new(Full::from(text + "\n").map_err(io::Error::other).boxed_unsync());
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    *reply.status_mut() = status;
    reply
}

fn masked_headers(headers: &HeaderMap, masks: &Arc<Masks>) -> HeaderMap {
    let masked = headers.iter().filter_map(|(name, value)| {
        let name = HeaderName::from_bytes(&masks.apply(name.as_ref())).ok()?;
        Some((name, HeaderValue::from_bytes(&masks.apply(value.as_bytes())).ok()?))
    });
    masked.collect()
}

/// smith asks for no compression, and some servers compress all the same.
fn decoded(body: Incoming, headers: &HeaderMap) -> Result<Pin<Box<dyn AsyncRead + Send>>, Refusal> {
    let values = headers.get_all(CONTENT_ENCODING).iter().chain(headers.get_all(TRANSFER_ENCODING));
    let listed =
        values.map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase()).collect::<Vec<_>>().join(",");
    let codings = listed.split(',').map(str::trim).filter(|coding| !["", "identity", "chunked"].contains(coding));
    let content = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    match codings.collect::<Vec<_>>()[..] {
        [] => Ok(Box::pin(content)),
        ["gzip" | "x-gzip"] => {
            let mut decoder = GzipDecoder::new(content);
            decoder.multiple_members(true);
            Ok(Box::pin(decoder))
        }
        ["deflate"] => Ok(Box::pin(ZlibDecoder::new(content))),
        ref others => {
            let reason = format!(
                "the reply is encoded as {}, in which smith cannot look for a secret; without `hosts` it would pass",
                others.join(", ")
            );
            Err(Refusal(StatusCode::BAD_GATEWAY, reason))
        }
    }
}

fn masked_stream(content: Pin<Box<dyn AsyncRead + Send>>, masking: Masking) -> impl Stream<Item = io::Result<Bytes>> {
    futures::stream::try_unfold(Some((content, masking)), |state| async {
        let Some((mut content, mut masking)) = state else { return Ok(None) };
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let is_last = content.read_buf(&mut chunk).await? == 0;
        let masked = masking.push(&chunk, is_last);
        Ok(Some((masked.into(), (!is_last).then_some((content, masking)))))
    })
}
