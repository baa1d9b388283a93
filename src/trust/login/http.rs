//! Carries the SDK's OAuth requests over smith's own client, which knows the user's `ca_file`.

use rmcp::transport::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRedirectPolicy, OAuthHttpRequest};
use ureq::http::Response;

use crate::{error::Result, host::Host, web};

const MAX_BODY_BYTES: u64 = 1 << 20;
const MAX_REDIRECTS: u32 = 10;

pub struct Client(ureq::Agent);

impl Client {
    pub fn new(host: &Host) -> Result<Self> {
        Ok(Self(web::client_config(host)?.http_status_as_error(false).build().new_agent()))
    }
}

impl OAuthHttpClient for Client {
    fn execute(
        &self,
        OAuthHttpRequest { request, redirect_policy, timeout, .. }: OAuthHttpRequest,
    ) -> OAuthHttpClientFuture<'_> {
        let agent = self.0.clone();
        let exchange = move || {
            let is_loopback = request.uri().host().is_some_and(web::is_loopback);
            let request = agent
                .configure_request(request)
                .max_redirects(if redirect_policy == OAuthHttpRedirectPolicy::Follow { MAX_REDIRECTS } else { 0 })
                .proxy(agent.config().proxy().filter(|_| !is_loopback).cloned())
                .timeout_global(timeout);
            let (head, body) = agent.run(request.build())?.into_parts();
            body.into_with_config().limit(MAX_BODY_BYTES).read_to_vec().map(|body| Response::from_parts(head, body))
        };
        Box::pin(async { Ok(tokio::task::spawn_blocking(exchange).await??) })
    }
}
