//! The replies of smith's own HTTP server.

use std::convert::Infallible;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::{
    Response, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue},
};

pub type Reply = Response<BoxBody<Bytes, Infallible>>;

pub fn reply(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()).boxed());
    *reply.status_mut() = status;
    reply.headers_mut().extend(
        [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-store")]
            .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    reply
}
