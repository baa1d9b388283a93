//! `smith confirm`, and the same question at the terminal of a call that waits for the answer.

use std::convert::Infallible;

use serde_json::json;

use super::{
    Report, Terminal,
    terminal::{Tty, is_yes},
};
use crate::{
    context::Context,
    error::{Error, Result},
    restriction::{Action, Answer, Confirmations, Prompt, Question, Questions},
    task::off_thread,
};

#[derive(clap::Args)]
pub struct Args {
    /// As the refused call gave it. Without one, the calls that wait are listed
    id: Option<String>,
    /// Say yes in advance, where there is no terminal. An agent leaves confirmation to the user
    #[arg(long, requires = "id")]
    yes: bool,
}

pub fn run(Args { id, yes }: Args, cx: &Context) -> Result<Report> {
    let confirmations = Confirmations::of(&cx.project);
    let Some(id) = id else { return Ok(list(&confirmations.all_waiting())) };
    let action = confirmations.waiting(&id)?;
    let mut shown = format!("{action}\n");
    if !yes {
        let tty = Tty::find().map_err(|reason| {
            // An agent reads this hint, so it does not name `--yes`.
            let hint = format!("the user runs `{}` in a terminal of their own", action.command());
            Error { message: format!("{} was not confirmed: {reason}", action.title()), ..action.unconfirmed() }
                .hint(hint)
        })?;
        if ask_on(&tty, &Prompt { text: std::mem::take(&mut shown), more: None }) == Answer::No {
            confirmations.dismiss(&action)?;
            return Err(action.declined());
        }
    }
    confirmations.confirm(&action)?;
    let text = format!("{shown}confirmed {}: repeated within ten minutes, it goes ahead once", action.title());
    Ok(Report::new(json!({ "id": id, "confirmed": action }), text))
}

fn list(waiting: &[Action]) -> Report {
    let lines: Vec<_> = waiting.iter().map(|action| format!("{}  {}", action.id(), action.title())).collect();
    let all: Vec<_> = waiting.iter().map(|action| json!({ "id": action.id(), "action": action })).collect();
    let text = if lines.is_empty() { "No call waits for confirmation.".into() } else { lines.join("\n") };
    Report::new(json!({ "waiting": all }), text)
}

/// Puts each of `questions` to the user, if one is at the terminal.
pub async fn answer_all(mut questions: Questions, terminal: &Terminal) -> Infallible {
    while let Some(Question { prompt, answer }) = questions.recv().await {
        if let Some(given) = ask(terminal, prompt).await {
            let _ = answer.send(given);
        }
    }
    std::future::pending().await
}

/// `None` if nobody is at the terminal. The call's other work goes on meanwhile.
pub async fn ask(terminal: &Terminal, prompt: Prompt) -> Option<Answer> {
    let tty = terminal.interactive()?;
    terminal.clear();
    off_thread(move || Ok(ask_on(&tty, &prompt))).await.ok()
}

fn ask_on(tty: &Tty, prompt: &Prompt) -> Answer {
    // A question that could not be shown, or an answer that could not be read, is no yes.
    answer_in(&tty.read_line(&wording(prompt)).unwrap_or_default(), prompt)
}

pub fn wording(Prompt { text, more }: &Prompt) -> String {
    let choices =
        more.as_ref().map(|more| format!("  y  allows it once\n  a  allows {more} for the rest of this call\n"));
    format!("{}\n\n{}Go ahead? [y/N] ", text.trim_end(), choices.unwrap_or_default())
}

pub fn answer_in(line: &str, prompt: &Prompt) -> Answer {
    if prompt.more.is_some() && line.trim().eq_ignore_ascii_case("a") {
        return Answer::RestOfCall;
    }
    if is_yes(line) { Answer::Once } else { Answer::No }
}
