//! The options of `smith approve` that store and lift restrictions.

use super::{
    Terminal,
    terminal::{Tty, Unreachable, is_yes},
};
use crate::{
    context::Context,
    error::{Kind, Result},
    ops::restrict::{Wishes, beyond_reach},
    restriction::{Level, Restriction, Restrictions, WRITES},
    tool_state::ToolState,
};

#[derive(clap::Args)]
#[group(conflicts_with_all = ["all", "list"])]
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
        let question = format!("{}\n\nLift that? [y/N] ", eased.join("\n"));
        let tty = tty.as_ref().map_err(|reason| refusal(reason))?;
        let answer = terminal.pausing(|| tty.read_line(&question)).unwrap_or_default();
        if !is_yes(&answer) {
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

/// Gives the restrictions on the tool `name`, or on all, and the lines that tell of them and of what has been lifted.
pub fn in_force(cx: &Context, name: Option<&str>) -> Result<(Vec<Restriction>, Vec<String>)> {
    let restrictions = Restrictions::load(&cx.project)?;
    let chosen: Vec<_> = restrictions.all().iter().filter(|one| name.is_none_or(|name| one.name == name)).collect();
    let mut lines = Vec::new();
    for restriction in &chosen {
        // Lifting one operation makes no exception to a restriction on all writes.
        let Restriction { name, operation, level, .. } = restriction;
        let on_writes = restrictions.get(name, WRITES).filter(|on_writes| on_writes.level > *level);
        lines.push(match on_writes {
            Some(_) => format!("{} counts among the writes of {name}, unless it only reads", restriction.label()),
            None => restriction.describe(),
        });
        let way = (operation == WRITES && *level != Level::Allow).then(|| ToolState::read(cx, name).unseen_writes());
        lines.extend(way.flatten().map(|way| format!("  - smith has to trust its annotations, since it {way}")));
    }
    let chosen: Vec<_> = chosen.into_iter().filter(|one| one.level != Level::Allow).cloned().collect();
    let open = if chosen.iter().any(|one| !one.endpoints.is_empty()) { beyond_reach(cx)? } else { Vec::new() };
    if !open.is_empty() {
        lines.push(format!(
            "These have an open network, and could reach such a host by its address: {}.",
            open.join(", ")
        ));
    }
    Ok((chosen, lines))
}
