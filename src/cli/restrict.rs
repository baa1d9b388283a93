//! The options of `smith approve` that store and lift restrictions.

use super::{
    Terminal,
    terminal::{Tty, Unreachable},
};
use crate::{
    context::Context,
    error::{Kind, Result},
    ops::restrict::{Wishes, beyond_reach},
    restriction::{Level, Restriction, Restrictions},
};

#[derive(clap::Args)]
#[group(requires = "name")]
pub struct Options {
    /// Ask before each call of this operation, or with `writes` of any that does more than read
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    ask: Vec<String>,
    /// Refuse each call of this operation, or of `writes`
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    deny: Vec<String>,
    /// Lift what --ask or --deny has stored. With `writes`, no operation asks any more
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    allow: Vec<String>,
}

impl Options {
    /// `None` if none of them is given.
    pub fn wishes<'a>(&'a self, name: &'a str) -> Option<Wishes<'a>> {
        let lists = [(&self.allow, Level::Allow), (&self.ask, Level::Ask), (&self.deny, Level::Deny)];
        let levels = lists.into_iter().flat_map(|(list, level)| list.iter().map(move |one| (one.as_str(), level)));
        Some(Wishes { name, levels: levels.collect() }).filter(|wishes| !wishes.levels.is_empty())
    }
}

/// To restrict needs no question. To lift does, unless `yes` has answered it.
pub async fn store(
    wishes: &Wishes<'_>,
    cx: &Context,
    terminal: &Terminal,
    tty: &Result<Tty, Unreachable>,
    yes: bool,
) -> Result<()> {
    let eased = wishes.eased(cx)?;
    if !eased.is_empty() && !yes {
        let refusal = |reason: &dyn std::fmt::Display| {
            // An agent reads this hint, so it does not name `--yes`.
            let error = Kind::NeedsApproval.error(format!("no restriction of {} was changed: {reason}", wishes.name));
            error.hint("only the user lifts one, in a terminal of their own")
        };
        let now: Vec<_> = eased.iter().map(Restriction::describe).collect();
        let question = format!("{}\n\nLift that? [y/N] ", now.join("\n"));
        let tty = tty.as_ref().map_err(|reason| refusal(reason))?;
        let answer = terminal.pausing(|| tty.read_line(&question)).unwrap_or_default();
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            return Err(refusal(&"the answer was no"));
        }
    }
    if wishes.store(cx).await? {
        terminal
            .progress
            .note(&format!("{} was stopped, since a service cannot be held to a restriction", wishes.name));
    }
    Ok(())
}

/// Gives the restrictions on the tool `name`, or on all, and the lines that tell of them.
pub fn in_force(cx: &Context, name: Option<&str>) -> Result<(Vec<Restriction>, Vec<String>)> {
    let restrictions = Restrictions::load(&cx.project)?;
    let chosen: Vec<_> =
        restrictions.in_force().filter(|one| name.is_none_or(|name| one.name == name)).cloned().collect();
    let mut lines: Vec<_> = chosen.iter().map(Restriction::describe).collect();
    let open = if chosen.iter().any(|one| !one.endpoints.is_empty()) { beyond_reach(cx)? } else { Vec::new() };
    if !open.is_empty() {
        lines.push(format!(
            "These have an open network, and could reach such a host by its address: {}.",
            open.join(", ")
        ));
    }
    Ok((chosen, lines))
}
