//! Repeats a request for as long as it ends with a question that the client answers.
//!
//! A wrapped server's question and smith's own, in `elicit`, share no state, so an answer to a server grants nothing.

use std::pin::pin;

use rmcp::{
    ErrorData, RoleServer,
    model::{ElicitRequest, InputRequiredResult, InputResponses},
    service::RequestContext,
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Gateway,
    asking::put_to,
    client::Asker,
    confirm,
    elicit::{self, Topic, can_ask, repeats_its_call},
};
use crate::{
    context::Context,
    error::Error,
    protocol::{Answer, Asked, Question},
    restriction::{self, Confirmations, Confirmer, Prompt},
    text,
    trust::Consent,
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
    /// Present if the user has said no to the call, which then ends with this.
    pub refusal: Option<Error>,
    /// Whether the user has been asked for an approval in the course of this request.
    pub was_asked: bool,
}

/// How far a round has come.
pub enum Step<T> {
    Done(T),
    /// With the answer for a user who is not asked, or does not say yes.
    NeedsUser(Topic, T),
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
    let mut may_ask = can_ask(cx, client);
    let mut was_asked = false;
    let mut consent = None;
    let mut refusal = None;
    match (gateway.questions.close(state), elicit::result_in(responses)) {
        (None, _) => {}
        (Some(Topic::Approval(ask)), result) => {
            was_asked = true;
            consent = result.and_then(|result| elicit::consent_in(&result, *ask));
            may_ask &= consent.is_some();
        }
        (Some(Topic::Confirmation(action)), result) => {
            let is_yes = result.is_some_and(|result| confirm::answer_in(&result) != restriction::Answer::No);
            let confirmations = Confirmations::of(&cx.project);
            let stored = if is_yes { confirmations.confirm(&action) } else { confirmations.dismiss(&action) };
            refusal = stored.err().or((!is_yes).then(|| action.declined()));
        }
    }
    let (confirmer, questions) = Confirmer::open();
    let mut answering = pin!(confirm::answer_all(questions, client));
    if may_ask && !repeats_its_call(client) {
        asker.control.confirmer = confirmer;
    }
    let mut answer = state.and_then(|state| state.strip_prefix(STATE_PREFIX)).map(|state| Answer {
        state: state.into(),
        result: responses.and_then(|responses| responses.get(INPUT_KEY)).cloned(),
        error: None,
    });
    loop {
        asker.control.caller.get_or_insert_default().answer = answer.take();
        let step = tokio::select! {
            step = attempt(Round { asker: asker.clone(), consent: consent.take(), refusal: refusal.take(), was_asked }) => step?,
            never = &mut answering => match never {},
        };
        match step {
            Step::Done(done) => return Ok(done),
            Step::NeedsUser(topic, unanswered) => {
                let Some(request) = may_ask.then(|| request_for(cx, &topic)).flatten() else { return Ok(unanswered) };
                if repeats_its_call(client) {
                    return Ok(gateway.questions.open(topic, request).map_or(unanswered, Into::into));
                }
                // A call that waits for confirmation has had its chance to ask.
                let Topic::Approval(ask) = topic else { return Ok(unanswered) };
                was_asked = true;
                consent = elicit::put_to(client, &request).await.and_then(|result| elicit::consent_in(&result, *ask));
                if consent.is_none() {
                    return Ok(unanswered);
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

fn request_for(cx: &Context, topic: &Topic) -> Option<ElicitRequest> {
    match topic {
        Topic::Approval(ask) => elicit::approval_request(cx, ask),
        Topic::Confirmation(action) => confirm::request_for(&Prompt { text: action.to_string(), more: None }),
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
