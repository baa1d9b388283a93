//! Passes the requests for prompts and resources on to the wrapped server that has them.

#![expect(deprecated, reason = "smith speaks the older era with its containers, which subscribes by request")]

use std::sync::Arc;

use rmcp::model::{
    ClientRequest, CompleteRequest, CompleteRequestParams, CompleteResult, GetPromptRequest, GetPromptRequestParams,
    GetPromptResult, ReadResourceRequest, ReadResourceRequestParams, ReadResourceResult, Reference, ResourceContents,
    ServerResult, SubscribeRequest, SubscribeRequestParams, UnsubscribeRequest, UnsubscribeRequestParams,
};

use super::{Gateway, live::Subscription};
use crate::{
    error::{Error, Kind, Result},
    session::{CallControl, Instance},
};

/// Who asks, as in a call.
#[derive(Clone)]
pub struct Asker {
    /// A name for the journal.
    pub client: String,
    pub control: CallControl,
}

impl Gateway {
    pub(super) async fn read_resource(&self, address: &str, asker: Asker) -> Result<ReadResourceResult> {
        let snapshot = self.snapshot();
        let (name, uri) = snapshot.resources.route(&self.policy, address)?;
        let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
        let ServerResult::ReadResourceResult(mut result) = self.forward(name, request.into(), &asker).await? else {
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

    pub(super) async fn get_prompt(&self, asked: &GetPromptRequestParams, asker: Asker) -> Result<GetPromptResult> {
        let snapshot = self.snapshot();
        let (name, prompt) = snapshot.route_prompt(&asked.name)?;
        let mut params = GetPromptRequestParams::new(prompt);
        params.arguments.clone_from(&asked.arguments);
        let request = GetPromptRequest::new(params);
        let ServerResult::GetPromptResult(mut result) = self.forward(name, request.into(), &asker).await? else {
            return Err(misshapen(name));
        };
        result.messages.iter_mut().for_each(|message| snapshot.resources.readdress(name, &mut message.content));
        Ok(result)
    }

    pub(super) async fn complete(&self, mut params: CompleteRequestParams, asker: Asker) -> Result<CompleteResult> {
        let (snapshot, reference) = (self.snapshot(), params.r#ref.clone());
        let (name, own) = match &reference {
            Reference::Prompt(prompt) => {
                let (name, own) = snapshot.route_prompt(&prompt.name)?;
                (name, Reference::for_prompt(own))
            }
            Reference::Resource(template) => {
                let (name, own) = snapshot.resources.route(&self.policy, &template.uri)?;
                (name, Reference::for_resource(own))
            }
            _ => return Ok(CompleteResult::default()),
        };
        (params.r#ref, params.meta) = (own, None);
        // The gateway offers completion for all of its servers, so one that has none completes nothing.
        match self.forward(name, CompleteRequest::new(params).into(), &asker).await {
            Ok(ServerResult::CompleteResult(result)) => Ok(result),
            Err(error) if !is_method_not_found(&error) => Err(error),
            _ => Ok(CompleteResult::default()),
        }
    }

    /// Likewise, a server that has no subscriptions only never announces an update.
    pub(super) async fn subscribe(&self, address: &str, asker: &Asker) -> Result<Arc<Subscription>> {
        let snapshot = self.snapshot();
        let (name, uri) = snapshot.resources.route(&self.policy, address)?;
        match self.forward(name, subscription_to(uri), asker).await {
            Err(error) if !is_method_not_found(&error) => Err(error),
            _ => Ok(self.live.subscribe(Subscription { name: name.into(), uri: uri.into() })),
        }
    }

    /// The server is told only if no other client follows the resource.
    pub(super) async fn unsubscribe(&self, subscription: Arc<Subscription>, asker: &Asker) {
        let Some(Subscription { name, uri }) = Arc::into_inner(subscription) else { return };
        if self.pool.is_running(&name) && !self.live.subscribed(&name).contains(&uri) {
            let request = UnsubscribeRequest::new(UnsubscribeRequestParams::new(uri));
            let _ = self.forward(&name, request.into(), asker).await;
        }
    }

    /// Gives a new container the subscriptions that clients made to an earlier one.
    pub(super) async fn resubscribe(&self, name: &str, instance: &Instance) {
        for uri in self.live.subscribed(name) {
            let _ = instance.request("gateway", subscription_to(&uri), &CallControl::default()).await;
        }
    }

    async fn forward(&self, name: &str, request: ClientRequest, asker: &Asker) -> Result<ServerResult> {
        let instance = self.instance(&self.snapshot(), name, &asker.control).await?;
        instance.request(&asker.client, request, &asker.control).await
    }
}

fn subscription_to(uri: &str) -> ClientRequest {
    SubscribeRequest::new(SubscribeRequestParams::new(uri)).into()
}

fn is_method_not_found(error: &Error) -> bool {
    super::refusal_in(error).is_some_and(|refusal| refusal.code == rmcp::model::ErrorCode::METHOD_NOT_FOUND)
}

fn misshapen(name: &str) -> Error {
    Kind::Unexpected.error(format!("the answer of {name} is not what the protocol prescribes"))
}
