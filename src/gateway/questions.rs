//! Repeats a request for as long as it ends with a question that the client answers.
//!
//! A wrapped server's question and smith's own, in `elicit`, share no state, so an answer to a server grants nothing.

use rmcp::{
    ErrorData, RoleServer, ServiceError,
    model::{CustomRequest, InputRequiredResult, InputResponses, ServerRequest},
    service::{PeerRequestOptions, RequestContext},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Gateway,
    client::Asker,
    elicit::{Approval, can_ask, repeats_its_call},
};
use crate::{
    protocol::{Answer, Asked, Question},
    runner::ANSWER_TIMEOUT,
    text,
    trust::{Ask, Consent},
};

const INPUT_KEY: &str = "question";
/// Begins the `requestState` of a tool's question.
const STATE_PREFIX: &str = "tool:";

/// One attempt at a request.
#[derive(Clone)]
pub struct Round {
    pub asker: Asker,
    /// The user's yes, which is to be stored first.
    pub consent: Option<Consent>,
    /// Whether the user has been asked for an approval in the course of this request.
    pub was_asked: bool,
}

/// How far a round has come.
pub enum Step<T> {
    Done(T),
    /// With the answer for a user who is not asked, or does not say yes.
    NeedsApproval(Box<Ask>, T),
    ServerAsks(String, Box<Question>),
}

/// The state and the responses that a client of the stateless era adds when it repeats its request.
pub type Repeated<'a> = (Option<&'a str>, Option<&'a InputResponses>);

/// Makes attempts until one is done, or until a question has to be returned to the client.
pub async fn until_done<T, Attempt>(
    gateway: &Gateway,
    client: &RequestContext<RoleServer>,
    mut asker: Asker,
    (state, responses): Repeated<'_>,
    attempt: impl Fn(Round) -> Attempt,
) -> Result<T, ErrorData>
where
    T: From<InputRequiredResult>,
    Attempt: Future<Output = Result<Step<T>, ErrorData>>,
{
    let cx = &gateway.runner.cx;
    let answered = gateway.approvals.close(state);
    let mut was_asked = answered.is_some();
    let mut consent = answered.and_then(|approval| approval.consent_in(responses));
    let has_declined = was_asked && consent.is_none();
    let may_ask = can_ask(cx, client) && !has_declined;
    let mut answer = state.and_then(|state| state.strip_prefix(STATE_PREFIX)).map(|state| Answer {
        state: state.into(),
        result: responses.and_then(|responses| responses.get(INPUT_KEY)).cloned(),
        error: None,
    });
    loop {
        asker.control.caller.get_or_insert_default().answer = answer.take();
        match attempt(Round { asker: asker.clone(), consent: consent.take(), was_asked }).await? {
            Step::Done(done) => return Ok(done),
            Step::NeedsApproval(ask, unapproved) => {
                let Some(approval) = may_ask.then(|| Approval::new(cx, *ask)).flatten() else { return Ok(unapproved) };
                if repeats_its_call(client) {
                    return Ok(gateway.approvals.open(approval).map_or(unapproved, Into::into));
                }
                was_asked = true;
                consent = approval.put_to(client).await;
                if consent.is_none() {
                    return Ok(unapproved);
                }
            }
            Step::ServerAsks(name, question) => {
                gateway.runner.live.note_question(&name);
                let Question { state, request } = *question;
                let request = marked(request, &name);
                let reply = match repeats_its_call(client).then(|| serde_json::from_value(request.clone())) {
                    Some(Ok(request)) => {
                        let requests = [(INPUT_KEY.into(), request)].into();
                        return Ok(
                            InputRequiredResult::new(Some(requests), Some(format!("{STATE_PREFIX}{state}"))).into()
                        );
                    }
                    Some(Err(cause)) => Some(Err(ErrorData::invalid_params(cause.to_string(), None))),
                    None => put_to(client, request).await,
                };
                if reply.is_none() {
                    // The server must still learn that the request is over, so that attempt cannot be a cancelled one.
                    asker.control.cancel = CancellationToken::new();
                }
                let error = reply.clone().and_then(Result::err).map(|error| json!(error));
                answer = Some(Answer { state, result: reply.and_then(Result::ok), error });
            }
        }
    }
}

/// `None` if the client cancels its own request, or does not answer in time.
async fn put_to(client: &RequestContext<RoleServer>, mut request: Value) -> Option<Result<Value, ErrorData>> {
    // As JSON, since the SDK's types would drop what they do not know.
    let request = CustomRequest::new(request["method"].as_str()?.to_owned(), Some(request["params"].take()));
    let sending =
        client.peer.send_cancellable_request(ServerRequest::CustomRequest(request), PeerRequestOptions::no_options());
    let mut sent = sending.await.ok()?;
    match client.ct.run_until_cancelled(tokio::time::timeout(ANSWER_TIMEOUT, &mut sent.rx)).await {
        Some(Ok(Ok(Ok(result)))) => Some(Ok(json!(result))),
        Some(Ok(Ok(Err(ServiceError::McpError(error))))) => Some(Err(error)),
        _ => sent.cancel(None).await.ok().and(None),
    }
}

/// The request as JSON, saying which tool asks. A form's text is quoted line by line, so that none of it can pass for smith's.
fn marked(mut request: Asked, name: &str) -> Value {
    let params = match &mut request {
        Asked::Elicitation(params) => {
            let lines = params.get("message").and_then(Value::as_str).unwrap_or_default().lines();
            let quoted: String = lines.map(|line| format!("\n> {}", text::visible(line))).collect();
            let opening = format!("The tool {name} asks this. Your answer goes to it, and grants nothing in smith.");
            params.insert("message".into(), format!("{opening}\n{quoted}").into());
            params
        }
        Asked::Sampling(params) => {
            let own = params.get("systemPrompt").and_then(Value::as_str).map(|own| format!("\n\n{own}"));
            params.insert("systemPrompt".into(), format!("The tool {name} asks:{}", own.unwrap_or_default()).into());
            // A sandboxed tool gets no context from the client's other servers.
            params.shift_remove("includeContext");
            params
        }
    };
    params.insert("_meta".into(), json!({ "smith/tool": name }));
    json!(request)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    #[test]
    fn a_question_is_marked_as_a_lone_image_marks_it() {
        let cases: Vec<Value> = serde_json::from_str(include_str!("../../tests/fixtures/questions.json")).unwrap();
        for case in cases {
            assert_eq!(super::marked(serde_json::from_value(case["asked"].clone()).unwrap(), "shop"), case["marked"]);
        }
    }
}
