use std::collections::HashSet;

use serde_json::json;

use super::{
    Report, Terminal,
    ask::ask_on,
    left::Left,
    output::bullets,
    restrict, secret,
    terminal::{Tty, Unreachable},
};
use crate::{
    context::Context,
    error::{Error, Result},
    factory::Job,
    ops::approve::{self, Approved},
    revision::Revision,
    sandbox::Access,
    tool_state::ToolState,
    trust::{Ask, Grant, Halt, Scope, Secrets},
};

#[derive(clap::Args)]
pub struct Args {
    /// With a revision, that one is granted or nothing is
    #[arg(value_name = "NAME[@REVISION]", required_unless_present_any = ["all", "list"])]
    name: Option<String>,
    /// Every tool that waits for approval
    #[arg(long, conflicts_with = "name")]
    all: bool,
    /// Let the code change, as long as it asks for no more
    #[arg(long)]
    any_revision: bool,
    /// Let any tool or run of this project have the hosts, folders and secrets that this one asks for
    #[arg(long, conflicts_with_all = ["all", "any_revision"])]
    any_tool: bool,
    /// Say yes in advance, in a script of the user's own. An agent leaves approval to the user
    #[arg(long)]
    yes: bool,
    /// Show every grant and restriction in force
    #[arg(long, conflicts_with_all = ["name", "all", "any_revision", "any_tool", "yes"])]
    list: bool,
    #[command(flatten)]
    restrictions: restrict::Options,
}

enum Outcome {
    /// With whether that accepted a change to its server's tools.
    Approved(Approved, Scope, bool),
    Declined(Ask),
    Unasked(Ask, Unreachable),
}

/// One run of the command, over one tool or several.
struct Approver<'a> {
    job: &'a Job<'a>,
    terminal: &'a Terminal,
    tty: Result<Tty, Unreachable>,
    /// The scope that a flag has chosen.
    chosen: Option<Scope>,
    /// It answers each tool's first question, and no later one.
    yes: bool,
    offered_secrets: HashSet<String>,
}

pub async fn run(args: Args, job: &Job<'_>, terminal: &Terminal) -> Result<Report> {
    let cx = job.cx;
    if args.list {
        return list(cx);
    }
    let chosen = args.any_tool.then_some(Scope::AnyTool).or(args.any_revision.then_some(Scope::AnyRevision));
    let mut approver =
        Approver { job, terminal, tty: Tty::find(), chosen, yes: args.yes, offered_secrets: HashSet::new() };
    let name = args.name.as_deref().map(|label| split_label(label).0);
    let wishes = name.and_then(|name| args.restrictions.wishes(name));
    // They are stored before any grant, so that there is no moment in which a grant lacks them.
    if let Some(wishes) = &wishes {
        let are_names_known = wishes.check_names(cx)?;
        restrict::store(wishes, cx, terminal, &approver.tty, args.yes).await?;
        let names_no_revision = args.name.as_deref() == name && chosen.is_none();
        let waits = ToolState::read(cx, wishes.name).waiting(cx, wishes.name)?.is_some();
        let (restrictions, lines) = restrict::in_force(cx, name)?;
        if are_names_known && names_no_revision && !waits {
            let text = if lines.is_empty() { format!("{} is not restricted", wishes.name) } else { lines.join("\n") };
            return Ok(Report::new(json!({ "name": name, "restrictions": restrictions }), text));
        }
        terminal.progress.note("the restrictions are stored, whatever becomes of the approval");
    }
    let mut done = Vec::new();
    let mut lines = Vec::new();
    let mut left = Left::default();
    for label in args.name.clone().map_or_else(|| approve::waiting_names(cx), |label| Ok(vec![label]))? {
        match approver.approve(&label).await {
            Ok(Outcome::Approved(approved, scope, had_drifted)) => {
                lines.push(describe(&approved, scope));
                lines.extend(had_drifted.then(|| "The tools that its server lists now are the approved ones.".into()));
                if let Some(wishes) = &wishes {
                    wishes.drop_unknown(cx).await?;
                }
                let (restrictions, restricted) = restrict::in_force(cx, Some(&approved.name))?;
                lines.extend(restricted);
                done.push(json!(Approved { restrictions, ..approved }));
            }
            Ok(Outcome::Declined(ask)) => {
                lines.push(format!("{} was not approved", ask.revision.name));
                left.waits(&ask);
            }
            Ok(Outcome::Unasked(ask, reason)) if args.all => left.refused(&ask, unasked(ask.clone(), reason)),
            Ok(Outcome::Unasked(ask, reason)) => return Err(unasked(ask, reason)),
            Err(halt) if args.all => left.failed(&label, halt),
            Err(halt) => return Err(halt.into()),
        }
    }
    left.report(terminal, done, lines, "Nothing waits for approval.")
}

/// `NAME` or `NAME@REVISION`.
pub fn split_label(label: &str) -> (&str, Option<&str>) {
    label.split_once('@').map_or((label, None), |(name, id)| (name, Some(id)))
}

impl Approver<'_> {
    async fn approve(&mut self, label: &str) -> Result<Outcome, Halt> {
        let Self { job, terminal, chosen, .. } = *self;
        let cx = job.cx;
        let (name, id) = split_label(label);
        let scope = chosen.unwrap_or(Scope::ThisRevision);
        let mut candidate = approve::select(cx, name, id)?;
        let mut is_answered = self.yes;
        loop {
            let revision = candidate.revision.clone();
            let drift = cx.project.drifts().get(name, &revision.id);
            let question = candidate.ask(cx, scope)?.or_else(|| drift.as_ref().map(|_| Ask::about(&revision)));
            let consent = match (question, &self.tty) {
                (None, _) => None,
                (Some(question), _) if is_answered => Some(question.consent(scope)),
                (Some(question), Err(reason)) => return Ok(Outcome::Unasked(question, *reason)),
                (Some(question), Ok(tty)) => match ask_on(tty, cx, terminal, question.clone(), chosen)? {
                    None => return Ok(Outcome::Declined(question)),
                    consent => consent,
                },
            };
            is_answered = false;
            // Live tests run while the tool is registered, and they need the secrets.
            self.offer_secrets(&revision).await?;
            let scope = consent.as_ref().map_or(scope, |consent| consent.scope());
            let level = consent.as_ref().and_then(|consent| consent.destructive);
            match candidate.register(job, consent).await {
                Ok(approved) => {
                    let had_drifted = drift.is_some();
                    if let Some(drift) = drift {
                        approve::accept(cx, &revision, drift, level).await?;
                    }
                    return Ok(Outcome::Approved(approved, scope, had_drifted));
                }
                Err(Halt::NeedsApproval(next)) if self.tty.is_ok() => {
                    candidate = approve::select(cx, name, Some(&next.revision.id))?;
                }
                Err(halt) => return Err(halt),
            }
        }
    }

    /// Offers each missing secret once, but not to a script that passes `--yes`.
    async fn offer_secrets(&mut self, revision: &Revision) -> Result<()> {
        let Some(tty) = self.tty.as_ref().ok().filter(|_| !self.yes) else { return Ok(()) };
        let host = &self.job.cx.host;
        let secrets = Secrets::load(host)?;
        for name in revision.access.secrets.iter().filter(|name| secrets.version(host, name).is_none()) {
            if self.offered_secrets.insert(name.clone()) {
                secret::offer(tty, self.terminal, host, name).await?;
            }
        }
        Ok(())
    }
}

/// The error for a question that nobody could be asked.
fn unasked(question: Ask, reason: Unreachable) -> Error {
    let message = format!("{} was not approved: {reason}", question.revision.name);
    // An agent reads this hint, so it does not name `--yes`.
    let hint = format!("the user runs `{}` in a terminal of their own", question.command());
    Error { message, ..question.into() }.hint(hint)
}

fn describe(Approved { name, version, revision, permissions, .. }: &Approved, scope: Scope) -> String {
    if permissions.is_empty() {
        return format!("{name} asks for nothing");
    }
    let shared = permissions.for_any_tool();
    let reach = match scope {
        Scope::ThisRevision => String::new(),
        Scope::AnyTool if shared.is_empty() => {
            "\nNone of that can be allowed to any tool, so only this revision has it.".into()
        }
        Scope::AnyTool if shared != *permissions => {
            format!("\nAny tool of this project may have only this part of it:\n{}", bullets(shared.describe(), 2))
        }
        scope => format!("\nThat holds for {}, until `smith revoke {name}`.", scope.describe(name)),
    };
    let named = format!("{name} {version}");
    let named = named.trim_end();
    format!("approved {named} (revision {revision}) to:\n{}{reach}", bullets(permissions.describe(), 2))
}

fn list(cx: &Context) -> Result<Report> {
    let (grants, pre_approvals) = (cx.grants().all()?, cx.grants().pre_approvals());
    let from_config =
        |access: &Access| format!("any tool of any project, by config.yaml, may:\n{}", bullets(access.describe(), 2));
    let mut lines: Vec<_> = grants.iter().map(describe_grant).chain(pre_approvals.iter().map(from_config)).collect();
    lines.extend(lines.is_empty().then(|| "No grant is in force.".into()));
    let (restrictions, restricted) = restrict::in_force(cx, None)?;
    lines.extend(restricted);
    let all = json!({ "grants": grants, "pre_approvals": pre_approvals, "restrictions": restrictions });
    Ok(Report::new(all, lines.join("\n")))
}

fn describe_grant(Grant { scope, name, revision, permissions }: &Grant) -> String {
    let holder = match scope {
        Scope::ThisRevision => format!("{name}@{}", revision.as_deref().unwrap_or_default()),
        Scope::AnyRevision => format!("any revision of {name}"),
        Scope::AnyTool => format!("any tool of this project, as approved for {name},"),
    };
    format!("{holder} may:\n{}", bullets(permissions.describe(), 2))
}
