//! The page's own files. They tell nothing about the project, so a browser gets them before it has shown the token.

use hyper::{
    StatusCode,
    header::{CONTENT_SECURITY_POLICY, HeaderValue, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS},
};
use include_dir::{Dir, include_dir};

use crate::web::{Reply, reply};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/page/web");

/// Only these files may run or load, whatever a tool's description or result holds.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// The file at a request's `path`, if there is one.
pub fn get(path: &str) -> Option<Reply> {
    let name = if path == "/" { "index.html" } else { path.strip_prefix("/page/")? };
    let media_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    let mut reply = reply(StatusCode::OK, media_type, FILES.get_file(name)?.contents());
    reply.headers_mut().extend(
        [(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer"), (X_CONTENT_TYPE_OPTIONS, "nosniff")]
            .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    Some(reply)
}
