//! One visit to the authorisation server: what the browser asks for, and the checks of the answer that it brings back.

use std::collections::HashMap;

use base64::prelude::*;
use indexmap::IndexSet;
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use super::{
    client::Registration,
    discovery::Discovered,
    http::{Http, Refusal, failure, shown},
    metadata::{ServerMetadata, lists},
    stored::Stored,
};
use crate::{
    error::{Kind, Result},
    text,
};

const OFFLINE_ACCESS: &str = "offline_access";

/// A login that waits for the user's browser.
pub struct Authorization {
    /// Where the user says yes.
    pub page: String,
    /// The answer to this request repeats it.
    pub state: String,
    verifier: String,
    redirect_uri: String,
    scopes: Vec<String>,
    client: Registration,
    found: Discovered,
}

impl Authorization {
    pub(super) fn new(
        found: Discovered,
        client: Registration,
        redirect_uri: String,
        scopes: Vec<String>,
    ) -> Result<Self> {
        let state = text::random_token()?;
        let verifier = text::random_token()?;
        let mut page = Url::parse(&found.server.authorization_endpoint).map_err(|cause| failure(cause.to_string()))?;
        page.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &client.client_id)
            .append_pair("redirect_uri", &redirect_uri)
            .append_pair("state", &state)
            .append_pair("code_challenge", &code_challenge(&verifier))
            .append_pair("code_challenge_method", "S256")
            .append_pair("resource", &found.resource)
            .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
        Ok(Self { page: page.into(), state, verifier, redirect_uri, scopes, client, found })
    }

    /// Exchanges the code in `query`, with which the browser was sent back.
    pub(super) fn redeem(self, http: &Http, query: &str) -> Result<Stored> {
        let code = code_in(query, &self.found.server)?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", &self.redirect_uri),
        ];
        let tokens = self.client.redeem(http, &self.found, &grant)?.map_err(|refusal| refusal.of("the code"))?;
        Ok(Stored::new(self.client, tokens, self.scopes, &self.found.server))
    }
}

/// A login keeps the scopes that it `holds`, or one operation's would push out another's.
/// Those that the user has `chosen` take the place only of the list in the server's metadata.
pub fn scopes_to_ask(found: &Discovered, holds: &[String], chosen: &[String]) -> Vec<String> {
    let required = found.required_scope.iter().filter(|scope| !scope.trim().is_empty());
    let mut wanted: Vec<_> = required.chain(chosen).collect();
    if wanted.is_empty() {
        wanted.extend(&found.usual_scopes);
    }
    let mut scopes: IndexSet<_> = holds.iter().chain(wanted).flat_map(|scope| scope.split_whitespace()).collect();
    // It asks for a refresh token. Alone, it would displace the server's default scopes.
    if !scopes.is_empty() && lists(found.server.scopes_supported.as_deref(), OFFLINE_ACCESS) {
        scopes.insert(OFFLINE_ACCESS);
    }
    scopes.into_iter().map(Into::into).collect()
}

/// The specification would also refuse a server that lists no methods, but large providers that have PKCE list none.
pub fn check_pkce(server: &ServerMetadata) -> Result<()> {
    match server.code_challenge_methods_supported.as_deref() {
        None if server.issuer.is_some() => log::warn!("the authorisation server does not say that it checks PKCE"),
        Some(methods) if !lists(Some(methods), "S256") => {
            return Err(failure("its authorisation server lacks PKCE with S256, which MCP requires")
                .hint("if the server takes a token, import it again with --secret NAME"));
        }
        _ => {}
    }
    Ok(())
}

fn code_challenge(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

/// Nothing of an answer is used or shown, not even its error, until its issuer is the right one (RFC 9207).
fn code_in(query: &str, server: &ServerMetadata) -> Result<String> {
    let mut answer: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let is_genuine = match answer.get("iss") {
        Some(issuer) => Some(issuer) == server.issuer.as_ref(),
        None => server.authorization_response_iss_parameter_supported != Some(true),
    };
    if !is_genuine {
        return Err(failure(format!("the browser's answer does not name {} as its issuer", shown(server.identity()))));
    }
    if let Some(error) = answer.remove("error") {
        return Err(Refusal { error, error_description: answer.remove("error_description") }.of("the login"));
    }
    answer.remove("code").ok_or_else(|| Kind::Usage.error("the browser came back without a code"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(Into::into).collect()
    }

    #[test]
    fn the_challenge_is_that_of_rfc_7636() {
        let challenge = code_challenge("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
        assert_eq!(challenge, "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    }

    #[test]
    fn pkce_must_not_be_ruled_out() {
        for (methods, expected) in [(Some("plain S256"), true), (None, true), (Some("plain"), false)] {
            let server = ServerMetadata { code_challenge_methods_supported: methods.map(words), ..Default::default() };
            assert_eq!(check_pkce(&server).is_ok(), expected, "{methods:?}");
        }
    }

    #[test]
    fn scopes_accumulate() {
        for (required, usual, offered, holds, chosen, expected) in [
            ("", "", "offline_access", "", "", ""),
            ("", "read write", "read offline_access", "", "", "read write offline_access"),
            ("read", "read write", "", "", "", "read"),
            ("", "read write", "", "", "read", "read"),
            ("read", "", "", "", "write", "read write"),
            ("", "read", "", "read write", "admin", "read write admin"),
            ("read", "", "", "write read", "", "write read"),
        ] {
            let server = ServerMetadata { scopes_supported: Some(words(offered)), ..Default::default() };
            let required_scope = Some(required.into());
            let found = Discovered { server, required_scope, usual_scopes: words(usual), ..Default::default() };
            assert_eq!(scopes_to_ask(&found, &words(holds), &words(chosen)), words(expected));
        }
    }

    #[test]
    fn an_answer_counts_only_with_the_right_issuer() {
        let foreign = Err("the browser's answer does not name https://a.test as its issuer");
        for (promises_iss, query, expected) in [
            (true, "code=c&iss=https%3A%2F%2Fa.test", Ok("c")),
            (true, "code=c", foreign),
            (false, "code=c", Ok("c")),
            (false, "code=c&iss=https://a.test/", foreign),
            (false, "error=no&error_description=call+us&iss=https://b.test", foreign),
            (true, "error=no&error_description=call+us", foreign),
            (false, "error=no&error_description=a%0Ab", Err("the login was refused: no: a<U+000A>b")),
            (false, "", Err("the browser came back without a code")),
        ] {
            let server = ServerMetadata {
                issuer: Some("https://a.test".into()),
                authorization_response_iss_parameter_supported: Some(promises_iss),
                ..Default::default()
            };
            assert_eq!(code_in(query, &server).as_deref().map_err(|error| &*error.message), expected, "{query}");
        }
    }
}
