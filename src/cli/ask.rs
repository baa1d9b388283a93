//! smith's question at a terminal.

use super::{
    Terminal,
    output::{bullets, say},
    terminal::Tty,
};
use crate::{
    context::Context,
    error::Result,
    factory::{self, Created, Job},
    ops::{approve, review},
    revision::{Revision, Submission},
    trust::{Ask, Consent, Decision, Halt, Scope},
};

/// After more lines than this, what is asked may have scrolled off the screen.
const SCREEN_LINES: usize = 20;
const KEYS: [(Scope, &str); 3] = [(Scope::ThisRevision, "y"), (Scope::AnyRevision, "r"), (Scope::AnyTool, "t")];
const WITHOUT_QUESTIONS: &str = "f";

/// Asks if the command is interactive. With nobody to ask, the answer is no.
pub fn ask(cx: &Context, terminal: &Terminal, ask: Ask) -> Result<Option<Consent>> {
    terminal.interactive().map_or(Ok(None), |tty| ask_on(&tty, cx, terminal, ask, None))
}

/// Shows the review, and reads the answer. A `chosen` scope comes from a flag, and is what yes then means.
pub fn ask_on(
    tty: &Tty,
    cx: &Context,
    terminal: &Terminal,
    ask: Ask,
    chosen: Option<Scope>,
) -> Result<Option<Consent>> {
    let review = review::of(cx, &ask.revision)?;
    let choices = match chosen {
        Some(scope) => vec![(scope, "y")],
        None => KEYS.into_iter().filter(|(scope, _)| ask.scopes().contains(scope)).collect(),
    };
    let text = review.to_string();
    let mut question = format!("{text}\n\n");
    if text.lines().count() > SCREEN_LINES {
        question += &format!("{}\n\n", review.asks);
        question.extend(review.questions.iter().map(|questions| format!("{questions}\n\n")));
    }
    for (scope, key) in &choices {
        question += &format!("  {key}  allows it for {}\n", scope.describe(&ask.revision.name));
    }
    if review.questions.is_some() {
        question += &format!("  {WITHOUT_QUESTIONS}  is the same as y, and its destructive operations do not ask\n");
    }
    question += "Allow it? [y/N] ";
    // A question that could not be shown, or an answer that could not be read, is no yes.
    let answer = terminal.pausing(|| tty.read_line(&question)).unwrap_or_default();
    let keeps_asking = !(review.questions.is_some() && answer.trim().eq_ignore_ascii_case(WITHOUT_QUESTIONS));
    let scope = scope_of(if keeps_asking { &answer } else { "y" }, &choices);
    Ok(scope.map(|scope| ask.consent_after_review(scope, keeps_asking)))
}

fn scope_of(answer: &str, choices: &[(Scope, &str)]) -> Option<Scope> {
    let answer = answer.trim().to_lowercase();
    let answer = if answer == "yes" { "y" } else { &answer };
    choices.iter().find(|(_, key)| *key == answer).map(|(scope, _)| *scope)
}

/// Creates a tool, and asks as often as it needs approval: again, if its lock asks for more.
pub async fn create(
    job: &Job<'_>,
    terminal: &Terminal,
    submission: &Submission,
    consent: Option<Consent>,
) -> Result<Created> {
    let mut first_status = None;
    let attempt = async |consent| {
        let created = factory::create(job, submission, consent).await?;
        Ok(Created { status: *first_status.get_or_insert(created.status), ..created })
    };
    repeat_with_consent(job.cx, terminal, consent, attempt, |created| created.ask.clone()).await
}

/// Runs `attempt` again each time that it ends with a question and the user says yes.
/// The question is why it has halted, or what `question_in` finds in its result.
pub async fn repeat_with_consent<T>(
    cx: &Context,
    terminal: &Terminal,
    mut consent: Option<Consent>,
    mut attempt: impl AsyncFnMut(Option<Consent>) -> Result<T, Halt>,
    question_in: impl Fn(&T) -> Option<Ask>,
) -> Result<T> {
    loop {
        let outcome = attempt(consent).await;
        let question = match &outcome {
            Ok(done) => question_in(done),
            Err(Halt::NeedsApproval(ask)) => Some(Ask::clone(ask)),
            Err(_) => None,
        };
        consent = question.map(|question| ask(cx, terminal, question)).transpose()?.flatten();
        if consent.is_none() {
            return Ok(outcome?);
        }
    }
}

/// Decides about a revision that needs no build first. If it lacks a grant, one is stored on a yes, or with `grant`.
pub async fn decide_with_user(cx: &Context, terminal: &Terminal, revision: &Revision, grant: bool) -> Result<Decision> {
    if let Some(question) = cx.grants().decide(revision, None)?.ask() {
        let consent = if grant { Some(question.consent(Scope::ThisRevision)) } else { ask(cx, terminal, question)? };
        if let Some(consent) = consent {
            approve::grant(cx, &consent).await?;
            say(&format!("approved {} to:\n{}", revision.label(), bullets(revision.access.describe(), 2)));
        }
    }
    cx.grants().decide(revision, None)
}

#[cfg(test)]
mod tests {
    use super::{KEYS, Scope, scope_of};

    #[test]
    fn only_an_offered_key_is_a_yes() {
        assert_eq!(scope_of(" YES ", &KEYS), Some(Scope::ThisRevision));
        assert_eq!(scope_of("r", &KEYS), Some(Scope::AnyRevision));
        for answer in ["", "n", "ye", "y n", "yes, but", "t"] {
            assert_eq!(scope_of(answer, &KEYS[..2]), None, "{answer}");
        }
    }
}
