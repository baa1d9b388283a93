//! Sends a question to a client of the older era, and waits for the answer.

use rmcp::{
    ErrorData, RoleServer, ServiceError,
    model::{CustomRequest, ServerRequest},
    service::{OriginatingRequestId, PeerRequestOptions, RequestContext},
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::so_far::SoFar;
use crate::runner::ANSWER_TIMEOUT;

/// `None` if the client cancels its own request, or does not answer in time. The question is then withdrawn.
pub async fn put_to(client: &RequestContext<RoleServer>, mut request: Value) -> Option<Result<Value, ErrorData>> {
    let deadline = Instant::now() + ANSWER_TIMEOUT;
    // As JSON, since the SDK's types would drop what they do not know.
    let mut request = CustomRequest::new(request["method"].as_str()?.to_owned(), Some(request["params"].take()));
    let so_far = SoFar::of(client);
    let _asking = so_far.map(|so_far| so_far.asking());
    if let Some(so_far) = so_far.filter(|so_far| so_far.is_answered() && needs_an_open_request(client)) {
        let reader = client.ct.run_until_cancelled(timeout_at(deadline, so_far.until_read())).await?.ok()??;
        request.extensions.insert(OriginatingRequestId(reader));
    }
    let sending =
        client.peer.send_cancellable_request(ServerRequest::CustomRequest(request), PeerRequestOptions::no_options());
    let mut sent = sending.await.ok()?;
    match client.ct.run_until_cancelled(timeout_at(deadline, &mut sent.rx)).await {
        Some(Ok(Ok(Ok(result)))) => Some(Ok(json!(result))),
        Some(Ok(Ok(Err(ServiceError::McpError(error))))) => Some(Err(error)),
        _ => sent.cancel(None).await.ok().and(None),
    }
}

/// On HTTP, a client need have no other stream than those of its requests. One that polls a task leaves none open.
fn needs_an_open_request(client: &RequestContext<RoleServer>) -> bool {
    let polls = client.client_capabilities().is_some_and(|offered| offered.supports_tasks());
    client.extensions.get::<hyper::http::request::Parts>().is_some() && !polls
}
