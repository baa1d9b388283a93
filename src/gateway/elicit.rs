//! Puts smith's question to the user through the MCP client, if the user's config allows that.
//!
//! In the older era the gateway sends a request and waits. In the newer it returns the question, and the client
//! repeats its call with the answer. The question stays here meanwhile, so a client can only answer what it was asked.

use indexmap::IndexMap;
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        ClientResult, ElicitRequest, ElicitResult, ElicitationAction, InputRequest, InputRequiredResult,
        InputResponses, ProtocolVersion, ServerRequest,
    },
    service::RequestContext,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    context::Context,
    ops::review,
    runner::ANSWER_TIMEOUT,
    text,
    trust::{Ask, Consent, Scope},
};

/// A longer question is left to the terminal. It is never cut, since the user would approve what they did not see.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
const MAX_OPEN_QUESTIONS: usize = 64;
/// The name of the one input request.
const INPUT_KEY: &str = "approval";

pub struct Approval {
    ask: Ask,
    request: ElicitRequest,
}

/// The questions that clients of the newer era have been given, each under a random `requestState`.
#[derive(Default)]
pub struct OpenApprovals(Mutex<IndexMap<String, Approval>>);

pub fn can_ask(cx: &Context, client: &RequestContext<RoleServer>) -> bool {
    let elicitation = || client.client_capabilities()?.elicitation;
    cx.host.config.approve.in_client && elicitation().is_some_and(|modes| modes.supports_form())
}

pub fn repeats_its_call(client: &RequestContext<RoleServer>) -> bool {
    client.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

impl Approval {
    pub fn new(cx: &Context, ask: Ask) -> Option<Self> {
        let message = format!("{}\n\nAllow it?", review::of(cx, &ask.revision).ok()?);
        let scopes = ask.scopes();
        let scope = json!({
            "type": "string",
            "title": "Allow it for",
            "enum": scopes,
            "enumNames": scopes.iter().map(|scope| scope.describe(&ask.revision.name)).collect::<Vec<_>>(),
            "default": Scope::ThisRevision,
        });
        let schema = json!({ "type": "object", "properties": { "scope": scope } });
        let params =
            (message.len() <= MAX_MESSAGE_BYTES).then(|| json!({ "message": message, "requestedSchema": schema }))?;
        Some(Self { ask, request: ElicitRequest::new(serde_json::from_value(params).ok()?) })
    }

    /// Sends it, and waits for the answer.
    pub async fn put_to(&self, client: &RequestContext<RoleServer>) -> Option<Consent> {
        let asking = client.peer.send_request(ServerRequest::ElicitRequest(self.request.clone()));
        match client.ct.run_until_cancelled(tokio::time::timeout(ANSWER_TIMEOUT, asking)).await? {
            Ok(Ok(ClientResult::ElicitResult(answer))) => self.consent(&answer),
            _ => None,
        }
    }

    /// Gives the consent in a repeated call's `responses`, if they say yes.
    pub fn consent_in(&self, responses: Option<&InputResponses>) -> Option<Consent> {
        self.consent(&ElicitResult::deserialize(responses?.get(INPUT_KEY)?).ok()?)
    }

    fn consent(&self, answer: &ElicitResult) -> Option<Consent> {
        let scope = match answer.content.as_ref().map_or(&Value::Null, |content| &content["scope"]) {
            Value::Null => Scope::ThisRevision,
            chosen => Scope::deserialize(chosen).ok()?,
        };
        (answer.action == ElicitationAction::Accept && self.ask.scopes().contains(&scope))
            .then(|| self.ask.clone().consent(scope))
    }
}

impl OpenApprovals {
    /// The result that carries `question` to the client.
    pub fn open(&self, question: Approval) -> Option<InputRequiredResult> {
        let state = text::random_token().ok()?;
        let request = InputRequest::Elicitation(question.request.clone());
        let mut open = self.0.lock();
        if open.len() == MAX_OPEN_QUESTIONS {
            open.shift_remove_index(0);
        }
        open.insert(state.clone(), question);
        Some(InputRequiredResult::new(Some([(INPUT_KEY.into(), request)].into()), Some(state)))
    }

    /// Takes the question that a repeated call answers. Each can be answered once.
    pub fn close(&self, state: Option<&str>) -> Option<Approval> {
        self.0.lock().shift_remove(state?)
    }
}
