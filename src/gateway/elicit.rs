//! Puts smith's questions to the user through the MCP client, if the user's config allows that.
//!
//! In the older era the gateway sends a request and waits. In the newer it returns the question, and the client
//! repeats its call with the answer. The question stays here meanwhile, so a client can only answer what it was asked.

use indexmap::IndexMap;
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        ElicitRequest, ElicitResult, ElicitationAction, InputRequest, InputRequiredResult, InputResponses, JsonObject,
        ProtocolVersion,
    },
    service::RequestContext,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::asking;
use crate::{
    context::Context,
    ops::review,
    restriction::Action,
    text,
    trust::{Ask, Consent, Scope},
};

/// A longer question is left to the terminal. It is never cut, since the user would approve what they did not see.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
const MAX_OPEN_QUESTIONS: usize = 64;
/// The name of the one input request.
const INPUT_KEY: &str = "approval";

pub enum Topic {
    Approval(Box<Ask>),
    Confirmation(Box<Action>),
}

/// The questions that clients of the newer era have been given, each under a random `requestState`.
#[derive(Default)]
pub struct OpenQuestions(Mutex<IndexMap<String, Topic>>);

pub fn can_ask(cx: &Context, client: &RequestContext<RoleServer>) -> bool {
    let elicitation = || client.client_capabilities()?.elicitation;
    cx.host.config.approve.in_client && elicitation().is_some_and(|modes| modes.supports_form())
}

pub fn repeats_its_call(client: &RequestContext<RoleServer>) -> bool {
    client.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

/// `None` if `message` is too long.
pub fn form(message: &str, fields: JsonObject) -> Option<ElicitRequest> {
    let schema = json!({ "type": "object", "properties": fields });
    let params =
        (message.len() <= MAX_MESSAGE_BYTES).then(|| json!({ "message": message, "requestedSchema": schema }))?;
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

/// Sends `request`, and waits for the answer.
pub async fn put_to(client: &RequestContext<RoleServer>, request: &ElicitRequest) -> Option<ElicitResult> {
    serde_json::from_value(asking::put_to(client, json!(request)).await?.ok()?).ok()
}

/// Gives the answer that a repeated call brings.
pub fn result_in(responses: Option<&InputResponses>) -> Option<ElicitResult> {
    ElicitResult::deserialize(responses?.get(INPUT_KEY)?).ok()
}

pub fn approval_request(cx: &Context, ask: &Ask) -> Option<ElicitRequest> {
    let review = review::of(cx, &ask.revision).ok()?;
    let scopes = ask.scopes();
    let scope = json!({
        "type": "string",
        "title": "Allow it for",
        "enum": scopes,
        "enumNames": scopes.iter().map(|scope| scope.describe(&ask.revision.name)).collect::<Vec<_>>(),
        "default": Scope::ThisRevision,
    });
    let mut fields = JsonObject::from_iter([("scope".into(), scope)]);
    if review.questions.is_some() {
        let title = "Ask before each call of a destructive operation";
        fields.insert("ask".into(), json!({ "type": "boolean", "title": title, "default": true }));
    }
    form(&format!("{review}\n\nAllow it?"), fields)
}

/// Gives the consent, if `answer` says yes.
pub fn consent_in(answer: &ElicitResult, ask: Ask) -> Option<Consent> {
    let content = answer.content.as_ref().unwrap_or(&Value::Null);
    let scope = match &content["scope"] {
        Value::Null => Scope::ThisRevision,
        chosen => Scope::deserialize(chosen).ok()?,
    };
    (answer.action == ElicitationAction::Accept && ask.scopes().contains(&scope))
        .then(|| ask.consent_after_review(scope, content["ask"] != false))
}

impl OpenQuestions {
    /// Gives the result that carries `request` to the client.
    pub fn open(&self, topic: Topic, request: ElicitRequest) -> Option<InputRequiredResult> {
        let state = text::random_token().ok()?;
        let mut open = self.0.lock();
        if open.len() == MAX_OPEN_QUESTIONS {
            open.shift_remove_index(0);
        }
        open.insert(state.clone(), topic);
        Some(InputRequiredResult::new(
            Some([(INPUT_KEY.into(), InputRequest::Elicitation(request))].into()),
            Some(state),
        ))
    }

    /// Takes the question that a repeated call answers. Each can be answered once.
    pub fn close(&self, state: Option<&str>) -> Option<Topic> {
        self.0.lock().shift_remove(state?)
    }
}
