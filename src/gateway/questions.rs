//! Puts a wrapped server's question to the client whose request led to it.
//!
//! The answer goes to that server and nowhere else. smith's own question, in `elicit`, shares no state with this.

use rmcp::{
    ErrorData, RoleServer, ServiceError,
    model::{CustomRequest, InputRequiredResult, InputResponses, ServerRequest},
    service::{PeerRequestOptions, RequestContext},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Gateway,
    elicit::{ANSWER_TIMEOUT, repeats_its_call},
};
use crate::{
    session::{Answer, CallControl, Question, Request},
    text,
};

const INPUT_KEY: &str = "question";
/// Begins the `requestState` of a tool's question.
const STATE_PREFIX: &str = "tool:";

/// How far one attempt at a request has come.
pub enum Step<T> {
    Done(T),
    Asks(Question),
}

/// The answer that a client of the stateless era sends when it repeats its request.
pub fn answer_in(state: Option<&str>, responses: Option<&InputResponses>) -> Option<Answer> {
    let state = state?.strip_prefix(STATE_PREFIX)?.into();
    Some(Answer { state, result: responses.and_then(|responses| responses.get(INPUT_KEY)).cloned(), error: None })
}

impl Gateway {
    /// Makes attempts until one is done, or until a question has to be returned to the client.
    pub(super) async fn with_questions<T, Attempt>(
        &self,
        client: &RequestContext<RoleServer>,
        mut control: CallControl,
        attempt: impl Fn(CallControl) -> Attempt,
    ) -> Result<T, ErrorData>
    where
        T: From<InputRequiredResult>,
        Attempt: Future<Output = Result<Step<T>, ErrorData>>,
    {
        loop {
            let Question { name, state, request } = match attempt(control.clone()).await? {
                Step::Done(done) => return Ok(done),
                Step::Asks(question) => question,
            };
            self.live.note_question(&name);
            let request = marked(request, &name);
            let answer = if repeats_its_call(client) {
                match serde_json::from_value(request) {
                    Ok(request) => {
                        let requests = [(INPUT_KEY.into(), request)].into();
                        return Ok(
                            InputRequiredResult::new(Some(requests), Some(format!("{STATE_PREFIX}{state}"))).into()
                        );
                    }
                    Err(cause) => Some(Err(ErrorData::invalid_params(cause.to_string(), None))),
                }
            } else {
                put_to(client, request).await
            };
            if answer.is_none() {
                // The server must still learn that the request is over, so that attempt cannot be a cancelled one.
                control.cancel = CancellationToken::new();
            }
            let (result, error) = (answer.clone().and_then(Result::ok), answer.and_then(Result::err));
            control.caller.get_or_insert_default().answer =
                Some(Answer { state, result, error: error.map(|error| json!(error)) });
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
pub(super) fn marked(mut request: Request, name: &str) -> Value {
    let params = match &mut request {
        Request::Elicitation(params) => {
            let lines = params.get("message").and_then(Value::as_str).unwrap_or_default().lines();
            let quoted: String = lines.map(|line| format!("\n> {}", text::visible(line))).collect();
            let opening = format!("The tool {name} asks this. Your answer goes to it, and grants nothing in smith.");
            params.insert("message".into(), format!("{opening}\n{quoted}").into());
            params
        }
        Request::Sampling(params) => {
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
