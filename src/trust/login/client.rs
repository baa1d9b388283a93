//! smith as the client of an authorisation server: its registration (RFC 7591), and its requests for tokens.

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ureq::http::{self, Request, header};
use url::form_urlencoded::{Serializer, byte_serialize};

use super::{
    discovery::Discovered,
    http::{Http, Refusal, failure},
    metadata::{ServerMetadata, lists},
};
use crate::error::Result;

/// An OAuth client, which smith or the user has registered.
#[derive(Deserialize)]
pub struct Registration {
    pub client_id: String,
    pub client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    token_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
}

impl Registration {
    pub(super) fn create(http: &Http, server: &ServerMetadata, redirect_uri: &str, scopes: &[String]) -> Result<Self> {
        let endpoint = server.registration_endpoint.as_ref();
        let endpoint = endpoint.ok_or_else(|| failure("its authorisation server does not register clients"))?;
        let mut client = json!({
            "client_name": "smith",
            "application_type": "native",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        });
        if !scopes.is_empty() {
            client["scope"] = scopes.join(" ").into();
        }
        let answer = http.post(post(endpoint, "application/json").body(client.to_string()))?;
        let Self { client_id, client_secret } = answer.map_err(|refusal| refusal.of("smith's registration"))?;
        // Some servers give a public client an empty secret.
        Ok(Self { client_id, client_secret: client_secret.filter(|secret| !secret.is_empty()) })
    }

    pub(super) fn redeem(
        &self,
        http: &Http,
        found: &Discovered,
        grant: &[(&str, &str)],
    ) -> Result<Result<Tokens, Refusal>> {
        http.post(self.token_request(found, grant))
    }

    fn token_request(&self, found: &Discovered, grant: &[(&str, &str)]) -> http::Result<Request<String>> {
        let mut request = post(&found.server.token_endpoint, "application/x-www-form-urlencoded");
        let mut form = Serializer::new(String::new());
        form.extend_pairs(grant).append_pair("resource", &found.resource);
        let methods = found.server.token_endpoint_auth_methods_supported.as_deref();
        let takes_basic = lists(methods, "client_secret_basic") || !lists(methods, "client_secret_post");
        if let Some(secret) = self.client_secret.as_ref().filter(|_| takes_basic) {
            let encoded = [&self.client_id, secret].map(|part| String::from_iter(byte_serialize(part.as_bytes())));
            request =
                request.header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(encoded.join(":"))));
        } else {
            form.append_pair("client_id", &self.client_id);
            form.extend_pairs(self.client_secret.iter().map(|secret| ("client_secret", secret)));
        }
        request.body(form.finish())
    }
}

fn post(endpoint: &str, content_type: &str) -> http::request::Builder {
    Request::post(endpoint).header(header::CONTENT_TYPE, content_type).header(header::ACCEPT, "application/json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_proves_itself_in_one_way_that_the_server_takes() {
        let basic = format!("Basic {}", BASE64_STANDARD.encode("my+app:a%3Ab"));
        for (secret, methods, authorization, rest) in [
            (None, "", None, "&client_id=my+app"),
            (Some("a:b"), "", Some(&*basic), ""),
            (Some("a:b"), "client_secret_post client_secret_basic", Some(&*basic), ""),
            (Some("a:b"), "client_secret_post", None, "&client_id=my+app&client_secret=a%3Ab"),
        ] {
            let mut found = Discovered { resource: "r".into(), ..Discovered::default() };
            found.server.token_endpoint = "https://a.test/token".into();
            found.server.token_endpoint_auth_methods_supported = Some(methods.split(' ').map(Into::into).collect());
            let client = Registration { client_id: "my app".into(), client_secret: secret.map(Into::into) };
            let request = client.token_request(&found, &[("code", "c")]).unwrap();
            assert_eq!(request.headers().get("authorization").map(|value| value.to_str().unwrap()), authorization);
            assert_eq!(*request.body(), format!("code=c&resource=r{rest}"));
        }
    }
}
