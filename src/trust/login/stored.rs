//! A login as its secret holds it, and its renewal. Earlier releases read and write the same form.

use serde::{Deserialize, Serialize};

use super::{
    client::{Registration, Tokens},
    discovery::Discovered,
    http::Http,
    metadata::ServerMetadata,
};
use crate::error::Result;

/// A token is renewed this long before it expires, or halfway if it is short-lived.
const RENEWAL_MARGIN_SECONDS: u64 = 30;

#[derive(Serialize, Deserialize)]
pub struct Stored {
    credentials: Credentials,
    client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Credentials {
    client_id: String,
    token_response: Tokens,
    #[serde(default)]
    granted_scopes: Vec<String>,
    token_received_at: Option<u64>,
    issuer: Option<String>,
}

impl Stored {
    /// A server names the scopes of its tokens only if they are not those that were `asked` for.
    pub fn new(client: Registration, tokens: Tokens, asked: Vec<String>, server: &ServerMetadata) -> Self {
        let named = tokens.scope.as_ref().map(|scope| scope.split_whitespace().map(Into::into).collect());
        let credentials = Credentials {
            client_id: client.client_id,
            token_response: tokens,
            granted_scopes: named.unwrap_or(asked),
            token_received_at: Some(now()),
            issuer: Some(server.identity().into()),
        };
        Self { credentials, client_secret: client.client_secret }
    }

    pub fn access_token(&self) -> &str {
        &self.credentials.token_response.access_token
    }

    pub fn scopes(&self) -> &[String] {
        &self.credentials.granted_scopes
    }

    /// A server that had no metadata at the time of the login is known by its token endpoint.
    pub fn is_from(&self, server: &ServerMetadata) -> bool {
        let issuer = self.credentials.issuer.as_deref();
        issuer.is_some_and(|issuer| issuer == server.identity() || issuer == server.token_endpoint)
    }

    pub fn is_due(&self) -> bool {
        self.is_due_at(now())
    }

    /// Gives `None` if only a new login helps. The refresh token goes only to the server that issued it.
    pub fn renew(self, http: &Http, found: &Discovered) -> Result<Option<Self>> {
        let refresh_token = self.credentials.token_response.refresh_token.as_ref();
        let Some(refresh_token) = refresh_token.filter(|_| self.is_from(&found.server)) else { return Ok(None) };
        let client =
            Registration { client_id: self.credentials.client_id.clone(), client_secret: self.client_secret.clone() };
        match client.redeem(http, found, &[("grant_type", "refresh_token"), ("refresh_token", refresh_token)])? {
            Ok(tokens) => Ok(Some(self.with_tokens(tokens))),
            Err(refusal) if matches!(refusal.error.as_str(), "invalid_grant" | "invalid_client") => Ok(None),
            Err(refusal) => Err(refusal.of("the renewal")),
        }
    }

    /// The refresh token stays, unless the server has sent another.
    fn with_tokens(mut self, mut tokens: Tokens) -> Self {
        tokens.refresh_token = tokens.refresh_token.or(self.credentials.token_response.refresh_token);
        self.credentials.token_response = tokens;
        self.credentials.token_received_at = Some(now());
        self
    }

    fn is_due_at(&self, now: u64) -> bool {
        let Credentials { token_response, token_received_at, .. } = &self.credentials;
        token_response.expires_in.zip(*token_received_at).is_some_and(|(lifetime, received)| {
            now.saturating_sub(received) >= lifetime - RENEWAL_MARGIN_SECONDS.min(lifetime / 2)
        })
    }
}

fn now() -> u64 {
    jiff::Timestamp::now().as_second() as u64
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const WRITTEN: &str = include_str!("../../../tests/fixtures/stored-login.json");

    fn written() -> Stored {
        serde_json::from_str(WRITTEN).unwrap()
    }

    #[test]
    fn a_login_of_an_earlier_release_opens_and_is_written_as_it_was() {
        assert_eq!(json!(written()), WRITTEN.parse::<serde_json::Value>().unwrap());
    }

    #[test]
    fn a_token_is_due_shortly_before_it_expires() {
        let mut stored = written();
        let received = stored.credentials.token_received_at.unwrap();
        for (lifetime, age, expected) in [
            (Some(3600), 3569, false),
            (Some(3600), 3570, true),
            (Some(10), 4, false),
            (Some(10), 5, true),
            (None, 9999, false),
        ] {
            stored.credentials.token_response.expires_in = lifetime;
            assert_eq!(stored.is_due_at(received + age), expected, "{lifetime:?} {age}");
        }
    }

    #[test]
    fn a_renewal_without_a_refresh_token_keeps_the_old_one() {
        let tokens = serde_json::from_value(json!({ "access_token": "new", "token_type": "Bearer" })).unwrap();
        let renewed = written().with_tokens(tokens);
        assert_eq!(renewed.access_token(), "new");
        assert_eq!(
            renewed.credentials.token_response.refresh_token,
            written().credentials.token_response.refresh_token
        );
    }

    #[test]
    fn a_login_belongs_to_the_server_that_issued_it() {
        let own = written().credentials.issuer.unwrap();
        let other = "https://other.test";
        for (issuer, token_endpoint, expected) in [(&*own, other, true), (other, &own, true), (other, other, false)] {
            let server = ServerMetadata {
                issuer: Some(issuer.into()),
                token_endpoint: token_endpoint.into(),
                ..Default::default()
            };
            assert_eq!(written().is_from(&server), expected, "{issuer} {token_endpoint}");
        }
    }
}
