//! Passes a reply on as it came, less its secrets. One that is cut stays cut.

use std::{
    io,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future, stream};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    HeaderMap, Response, StatusCode, Version,
    body::{Body as _, Frame, Incoming},
    ext::ReasonPhrase,
    header::{CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HeaderName, HeaderValue, TRAILER, TRANSFER_ENCODING},
    http::response::Parts,
};

use super::{
    body::{Chunks, Content, Filter, MAX_HELD_BYTES},
    coding::Coding,
    ending::{Ending, EndingSlot},
    failure::Refusal,
    mask::Masks,
};

/// How long a reply is held so that it can keep its `Content-Length`. A client's own timeout runs meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);

pub type Body = UnsyncBoxBody<Bytes, io::Error>;

/// The tool's side of one exchange.
pub struct Recipient<'a> {
    /// A client of HTTP/1.0 does not.
    pub takes_chunks: bool,
    pub ending: &'a EndingSlot,
}

/// What follows a body's data.
enum Tail {
    Trailers(HeaderMap),
    /// The body ends with its connection, and that was not closed properly.
    Abrupt(io::Error),
}

pub(super) async fn rewrite(
    reply: Response<Incoming>,
    masks: &Arc<Masks>,
    recipient: Recipient<'_>,
) -> Result<Response<Body>, Refusal> {
    let (mut head, body) = reply.into_parts();
    mask_head(&mut head, masks);
    if body.is_end_stream() {
        // hyper keeps the `Content-Length` of a 304 only beside a body whose own length it does not know.
        return Ok(Response::from_parts(head, StreamBody::new(stream::empty()).boxed_unsync()));
    }
    // With no secret to look for, a packed body passes as it is.
    let codings = if masks.is_empty() { Vec::new() } else { Coding::declared(&head.headers)? };
    let filter = Filter { masks: Arc::clone(masks), codings };
    let length = body.size_hint().exact();
    let ends_with_connection = length.is_none() && !head.headers.contains_key(TRANSFER_ENCODING);
    let tail = Arc::new(OnceLock::new());
    let chunks = data_of(body, ends_with_connection, Arc::clone(&tail));

    if masks.is_empty() && length.is_some() {
        let ending_of = |failure: Option<io::Error>| failure.map(|cause| Ending::Cut { cause, is_chunked: false });
        return Ok(Response::from_parts(head, streamed(chunks, ending_of, Arc::clone(recipient.ending))));
    }
    let content = match length {
        Some(_) if !recipient.takes_chunks => filter.hold(chunks, Duration::MAX).await,
        Some(length) if length <= MAX_HELD_BYTES as u64 => filter.hold(chunks, PATIENCE).await,
        _ => Content::Streamed(filter.stream(chunks)),
    };
    let chunks = match content {
        Content::Whole(body) => {
            head.headers.insert(CONTENT_LENGTH, body.len().into());
            return Ok(Response::from_parts(head, whole(body)));
        }
        Content::Streamed(_) if length.is_some() && !recipient.takes_chunks => return Err(needs_chunks()),
        Content::Streamed(chunks) => chunks,
    };

    // Clients differ on whether a plain body that ends abruptly is whole, so each gets that end to judge for itself.
    let is_chunked = recipient.takes_chunks && !(ends_with_connection && filter.codings.is_empty());
    let has_trailers = is_chunked && head.headers.contains_key(TRAILER);
    head.version = if is_chunked { Version::HTTP_11 } else { Version::HTTP_10 };
    head.headers.remove(CONTENT_LENGTH);
    if has_trailers {
        head.headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    let ending_of = move |failure: Option<io::Error>| match (failure, tail.get()) {
        (Some(cause), _) => Some(Ending::Cut { cause, is_chunked }),
        (None, Some(Tail::Abrupt(cause))) if !is_chunked => {
            Some(Ending::Cut { cause: io::Error::other(cause.to_string()), is_chunked })
        }
        (None, Some(Tail::Trailers(trailers))) if has_trailers => {
            Some(Ending::Trailers(masked_headers(trailers, &filter.masks)))
        }
        (None, _) => None,
    };
    Ok(Response::from_parts(head, streamed(chunks, ending_of, Arc::clone(recipient.ending))))
}

pub fn of_smith(status: StatusCode, reason: &str) -> Response<Body> {
    let mut reply = Response::new(whole(format!("smith: {reason}\n").into()));
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    *reply.status_mut() = status;
    reply
}

fn needs_chunks() -> Refusal {
    let reason = format!(
        "the reply is cut or over {} MiB, and in HTTP/1.0 smith could not show where it ends; use HTTP/1.1",
        MAX_HELD_BYTES >> 20
    );
    Refusal(StatusCode::BAD_GATEWAY, reason)
}

fn mask_head(head: &mut Parts, masks: &Arc<Masks>) {
    head.headers = masked_headers(&head.headers, masks);
    let reason = head.extensions.remove::<ReasonPhrase>();
    if let Some(Ok(reason)) = reason.map(|reason| ReasonPhrase::try_from(masks.apply(reason.as_bytes()))) {
        head.extensions.insert(reason);
    }
}

fn masked_headers(headers: &HeaderMap, masks: &Arc<Masks>) -> HeaderMap {
    let masked = headers.iter().filter_map(|(name, value)| {
        let name = HeaderName::from_bytes(&masks.apply(name.as_ref())).ok()?;
        Some((name, HeaderValue::from_bytes(&masks.apply(value.as_bytes())).ok()?))
    });
    masked.collect()
}

fn data_of(body: Incoming, ends_with_connection: bool, tail: Arc<OnceLock<Tail>>) -> Chunks {
    let data = BodyStream::new(body.map_err(io::Error::other)).filter_map(move |frame| {
        let last = match frame.map(Frame::into_data) {
            Ok(Ok(data)) => return future::ready(Some(Ok(data))),
            Ok(Err(other)) => Tail::Trailers(other.into_trailers().unwrap_or_default()),
            Err(cause) if ends_with_connection => Tail::Abrupt(cause),
            Err(cause) => return future::ready(Some(Err(cause))),
        };
        tail.get_or_init(|| last);
        future::ready(None)
    });
    data.boxed()
}

pub fn whole(body: Bytes) -> Body {
    Full::new(body).map_err(io::Error::other).boxed_unsync()
}

/// `ending_of` gets the failure that has ended the chunks, if any. Where it gives `None`, hyper ends the body.
fn streamed(
    chunks: Chunks,
    ending_of: impl FnOnce(Option<io::Error>) -> Option<Ending> + Send + 'static,
    slot: EndingSlot,
) -> Body {
    let frames = stream::unfold((chunks, ending_of, slot), |(mut chunks, ending_of, slot)| async move {
        let failure = match chunks.try_next().await {
            Ok(Some(chunk)) => return Some((Ok(Frame::data(chunk)), (chunks, ending_of, slot))),
            Ok(None) => None,
            Err(cause) => Some(cause),
        };
        let ending = ending_of(failure)?;
        slot.get_or_init(|| ending);
        future::pending().await
    });
    StreamBody::new(frames).boxed_unsync()
}
