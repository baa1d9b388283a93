//! Turns a request that must ask into the action that the user is shown.

use bstr::ByteSlice;
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::{StatusCode, body::Incoming};

use super::failure::Refusal;
use crate::{redact::Redactor, restriction::Deed, sandbox::BoundSecret, text};

/// A body is held until the user has answered.
const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_SHOWN_BYTES: usize = 64 << 10;

pub async fn whole_body(body: Incoming, shown: &str) -> Result<Bytes, Refusal> {
    let collected = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|_| {
        let limit = MAX_BODY_BYTES >> 20;
        Refusal(StatusCode::FORBIDDEN, format!("{shown} needs confirmation, and its body is cut or over {limit} MiB"))
    })?;
    Ok(collected.to_bytes())
}

/// Each container has other stand-ins, so they are replaced by names, and a request that is repeated is the same.
pub fn deed(line: &str, body: &[u8], secrets: &[BoundSecret], redactor: &Redactor) -> Deed {
    let named = |bytes: &[u8]| {
        secrets
            .iter()
            .fold(bytes.to_vec(), |bytes, secret| bytes.replace(&secret.stand_in, format!("${}", secret.name)))
    };
    let line = named(line.as_bytes());
    let body = named(body);
    let shown = match body.to_str() {
        Ok(text) if text.len() <= MAX_SHOWN_BYTES => redactor.redact(text),
        _ => format!("[a body of {} bytes, which is too long to show or is not text]", body.len()),
    };
    Deed::Request { line: redactor.redact(&line.to_str_lossy()), body: shown, digest: text::digest([line, body]) }
}
