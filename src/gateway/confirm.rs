//! Asks the user in the MCP client whether a restricted call or request may go ahead.

use std::convert::Infallible;

use rmcp::{
    RoleServer,
    model::{ElicitRequest, ElicitResult, ElicitationAction},
    service::RequestContext,
};
use serde_json::json;

use super::elicit::{form, put_to};
use crate::restriction::{Answer, Prompt, Question, Questions};

const REST_KEY: &str = "rest_of_call";

/// `None` if it is too long for a client.
pub fn request_for(Prompt { text, more }: &Prompt) -> Option<ElicitRequest> {
    let rest = more.iter().map(|more| {
        let title = format!("Also allow {more} for the rest of this call");
        (REST_KEY, json!({ "type": "boolean", "title": title, "default": false }))
    });
    form(&format!("{text}\n\nGo ahead?"), rest.map(|(key, field)| (key.into(), field)).collect())
}

pub fn answer_in(result: &ElicitResult) -> Answer {
    match result.content.as_ref().is_some_and(|content| content[REST_KEY] == true) {
        _ if result.action != ElicitationAction::Accept => Answer::No,
        true => Answer::RestOfCall,
        false => Answer::Once,
    }
}

/// For a client of the older era, whose call can wait. A question that gets no answer is left for `smith confirm`.
pub async fn answer_all(mut questions: Questions, client: &RequestContext<RoleServer>) -> Infallible {
    while let Some(Question { prompt, answer }) = questions.recv().await {
        if let Some(request) = request_for(&prompt)
            && let Some(result) = put_to(client, &request).await
        {
            let _ = answer.send(answer_in(&result));
        }
    }
    std::future::pending().await
}
