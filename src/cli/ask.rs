//! smith's question at a terminal.

use super::{Terminal, output::say};
use crate::{
    context::Context,
    error::Result,
    factory::{self, Created, Options},
    ops::review,
    revision::Submission,
    trust::{Ask, Consent, Scope},
};

/// After more lines than this, what is asked may have scrolled off the screen.
const SCREEN_LINES: usize = 20;
const KEYS: [(Scope, &str); 3] = [(Scope::ThisRevision, "y"), (Scope::AnyRevision, "r"), (Scope::AnyTool, "t")];

/// Shows the review, and reads the answer. With nobody to ask, the answer is no.
/// A `chosen` scope comes from a flag, and is what yes then means.
pub fn ask(cx: &Context, terminal: &Terminal, ask: Ask, chosen: Option<Scope>) -> Result<Option<Consent>> {
    if !terminal.can_ask {
        return Ok(None);
    }
    let review = review::of(cx, &ask.revision)?;
    let choices = match chosen {
        Some(scope) => vec![(scope, "y")],
        None => KEYS.into_iter().filter(|(scope, _)| ask.scopes().contains(scope)).collect(),
    };
    terminal.clear();
    let text = review.to_string();
    say(&format!("{text}\n"));
    if text.lines().count() > SCREEN_LINES {
        say(&format!("{}\n", review.asks));
    }
    for (scope, key) in &choices {
        say(&format!("  {key}  allows it for {}", scope.describe(&ask.revision.name)));
    }
    let answer = terminal.read_answer("Allow it? [y/N] ");
    let answer = if answer == "yes" { "y" } else { &answer };
    Ok(choices.into_iter().find(|(_, key)| *key == answer).map(|(scope, _)| ask.consent(scope)))
}

/// Creates a tool, and asks as often as it needs approval: again, if its lock asks for more.
pub async fn create(
    cx: &Context,
    terminal: &Terminal,
    submission: &Submission,
    consent: Option<Consent>,
    options: Options,
) -> Result<Created> {
    let mut first_status = None;
    let attempt = async |consent| {
        let created = factory::create(cx, submission, consent, options, &terminal.progress).await?;
        Ok(Created { status: *first_status.get_or_insert(created.status), ..created })
    };
    repeat_with_consent(cx, terminal, consent, attempt, |created| created.ask.clone()).await
}

/// Runs `attempt` again each time that it ends with a question and the user says yes.
/// The question is its error's cause, or what `question_in` finds in its result.
pub async fn repeat_with_consent<T>(
    cx: &Context,
    terminal: &Terminal,
    mut consent: Option<Consent>,
    mut attempt: impl AsyncFnMut(Option<Consent>) -> Result<T>,
    question_in: impl Fn(&T) -> Option<Ask>,
) -> Result<T> {
    loop {
        let outcome = attempt(consent).await;
        let question = outcome.as_ref().map_or_else(|error| error.cause_of_type().cloned(), &question_in);
        consent = question.map(|question| ask(cx, terminal, question, None)).transpose()?.flatten();
        if consent.is_none() {
            return outcome;
        }
    }
}
