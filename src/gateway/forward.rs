//! Passes the requests for prompts and resources on to the wrapped server that has them.

#![expect(deprecated, reason = "smith speaks the older era with its containers, which subscribes by request")]

use std::sync::Arc;

use rmcp::model::{
    ClientRequest, CompleteRequest, CompleteRequestParams, CompleteResult, ErrorCode, GetPromptRequest,
    GetPromptRequestParams, GetPromptResult, ReadResourceRequest, ReadResourceRequestParams, ReadResourceResult,
    Reference, ResourceContents, ServerResult, UnsubscribeRequest, UnsubscribeRequestParams,
};

use super::{Gateway, client::Asker};
use crate::{
    error::{Kind, Result},
    runner::Subscription,
    session::refusal_in,
    trust::Halt,
};

pub async fn read_resource(gateway: &Gateway, address: &str, asker: Asker) -> Result<ReadResourceResult, Halt> {
    let snapshot = gateway.snapshot();
    let (name, uri) = snapshot.resources.route(&gateway.runner.policy, address)?;
    let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
    let ServerResult::ReadResourceResult(mut result) = forward(gateway, name, request.into(), &asker).await? else {
        return Err(misshapen(name));
    };
    for contents in &mut result.contents {
        if let ResourceContents::TextResourceContents { uri: own, .. }
        | ResourceContents::BlobResourceContents { uri: own, .. } = contents
        {
            *own = if own == uri { address.into() } else { snapshot.resources.address(name, own) };
        }
    }
    Ok(result)
}

pub async fn get_prompt(
    gateway: &Gateway,
    asked: &GetPromptRequestParams,
    asker: Asker,
) -> Result<GetPromptResult, Halt> {
    let snapshot = gateway.snapshot();
    let (name, prompt) = snapshot.route_prompt(&asked.name)?;
    let mut params = GetPromptRequestParams::new(prompt);
    params.arguments.clone_from(&asked.arguments);
    let request = GetPromptRequest::new(params);
    let ServerResult::GetPromptResult(mut result) = forward(gateway, name, request.into(), &asker).await? else {
        return Err(misshapen(name));
    };
    result.messages.iter_mut().for_each(|message| snapshot.resources.readdress(name, &mut message.content));
    Ok(result)
}

pub async fn complete(
    gateway: &Gateway,
    mut params: CompleteRequestParams,
    asker: Asker,
) -> Result<CompleteResult, Halt> {
    let snapshot = gateway.snapshot();
    let reference = params.r#ref.clone();
    let (name, own) = match &reference {
        Reference::Prompt(prompt) => {
            let (name, own) = snapshot.route_prompt(&prompt.name)?;
            (name, Reference::for_prompt(own))
        }
        Reference::Resource(template) => {
            let (name, own) = snapshot.resources.route(&gateway.runner.policy, &template.uri)?;
            (name, Reference::for_resource(own))
        }
        _ => return Ok(CompleteResult::default()),
    };
    params.r#ref = own;
    params.meta = None;
    // The gateway offers completion for all of its servers, so one that has none completes nothing.
    match forward(gateway, name, CompleteRequest::new(params).into(), &asker).await {
        Ok(ServerResult::CompleteResult(result)) => Ok(result),
        Err(error) if !is_method_not_found(&error) => Err(error),
        _ => Ok(CompleteResult::default()),
    }
}

/// Likewise, a server that has no subscriptions only never announces an update.
pub async fn subscribe(gateway: &Gateway, address: &str, asker: &Asker) -> Result<Arc<Subscription>, Halt> {
    let snapshot = gateway.snapshot();
    let (name, uri) = snapshot.resources.route(&gateway.runner.policy, address)?;
    match forward(gateway, name, Subscription::request_for(uri), asker).await {
        Err(error) if !is_method_not_found(&error) => Err(error),
        _ => Ok(gateway.runner.live.subscribe(Subscription { name: name.into(), uri: uri.into() })),
    }
}

/// The server is told only if no other client follows the resource.
pub async fn unsubscribe(gateway: &Gateway, subscription: Arc<Subscription>, asker: &Asker) {
    let Some(Subscription { name, uri }) = Arc::into_inner(subscription) else { return };
    if gateway.runner.is_running(&name) && !gateway.runner.live.subscribed(&name).contains(&uri) {
        let request = UnsubscribeRequest::new(UnsubscribeRequestParams::new(uri));
        let _ = forward(gateway, &name, request.into(), asker).await;
    }
}

async fn forward(gateway: &Gateway, name: &str, request: ClientRequest, asker: &Asker) -> Result<ServerResult, Halt> {
    gateway.runner.request(&asker.client, name, request, &asker.control).await
}

fn is_method_not_found(halt: &Halt) -> bool {
    matches!(halt, Halt::Failed(error) if refusal_in(error).is_some_and(|refusal| refusal.code == ErrorCode::METHOD_NOT_FOUND))
}

fn misshapen(name: &str) -> Halt {
    Kind::Unexpected.error(format!("the answer of {name} is not what the protocol prescribes")).into()
}
