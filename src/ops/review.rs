//! What the user reads before approving. The terminal, `show --diff`, the page and the MCP client all get this.

use std::fmt;

use serde::Serialize;

use crate::{
    context::Context,
    error::{Kind, Result},
    exec::RUN_NAME,
    factory::data,
    mounts,
    restriction::{Level, Operations, Restrictions},
    revision::{Code, Draft, Revision},
    sandbox::{Access, Mount},
    store::Record,
    text::{self, visible},
    trust::{Grant, Secrets},
};

const MAX_NAMES: usize = 12;

/// Characters that could hide or reorder its text are escaped in every field.
#[derive(Serialize)]
pub struct Review {
    pub asks: Asks,
    facts: Vec<String>,
    /// A sentence that introduces the code, and then its lines.
    code: String,
    /// The one of `facts` that says which operations will ask after a yes, if any may.
    #[serde(skip)]
    pub questions: Option<String>,
}

/// What a revision asks for, as one sentence for each permission.
#[derive(Serialize)]
pub struct Asks {
    label: String,
    /// Those that the last approved revision had too.
    old: Vec<String>,
    new: Vec<String>,
}

/// The last revision of a tool that the user said yes to.
#[derive(Default)]
struct Baseline {
    permissions: Access,
    /// `None` if its code cannot serve for a diff.
    draft: Option<Draft>,
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.asks)?;
        self.facts.iter().try_for_each(|fact| writeln!(f, "{fact}"))?;
        write!(f, "\n{}", self.code.trim_end_matches('\n'))
    }
}

impl fmt::Display for Asks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.old.is_empty() && self.new.is_empty() {
            return write!(f, "{} asks for nothing.", self.label);
        }
        write!(f, "{} asks to:", self.label)?;
        self.old.iter().try_for_each(|sentence| write!(f, "\n  - {sentence}"))?;
        self.new.iter().try_for_each(|sentence| write!(f, "\n  - (new) {sentence}"))
    }
}

/// The code is looked up by the revision's ID, so it is that revision's, whatever has been submitted since.
pub fn of(cx: &Context, revision: &Revision) -> Result<Review> {
    if revision.name == RUN_NAME {
        return of_run(cx, revision);
    }
    let (baseline, draft) = (baseline(cx, &revision.name)?, find(cx, revision)?);
    let mut facts = vec![tests(cx, revision)?];
    if let Some(pulled) = revision.origin.pulled() {
        facts.push(format!("What runs is the image {}, which need not hold the code below.", pulled.image));
    }
    if !revision.access.project_files.is_empty() {
        facts
            .push("The project's files that it names are not shown: smith reads them only once it is approved.".into());
    }
    facts.extend(hidden(cx, &revision.access.mounts)?);
    facts.extend(unset_secrets(cx, &revision.access)?);

    let questions = new_questions(cx, revision, draft.as_ref())?.as_deref().map(visible);
    facts.extend(questions.clone().into_iter().chain(restrictions(cx, revision)?));

    let asks = asks(revision, &baseline.permissions);
    let Some(draft) = draft else {
        let code = "Its code cannot be shown: it has been replaced, and smith has no copy.".into();
        return Ok(Review { asks, facts: all_visible(&facts), code, questions });
    };
    let code = Code::of(&draft);
    if data::may_take_over(cx, &draft) {
        facts.push("It takes over any data that revisions without permissions have stored, unreviewed.".into());
    }
    facts.extend(draft.note().map(|note| note + "."));
    facts.extend(code.binary_files().map(|path| format!("{path} is not text, and cannot be shown.")));
    let code = match baseline.draft {
        None => format!("Its code:\n{}", code.whole()),
        Some(approved) if approved.revision.id == revision.id => {
            format!("Its code, which is approved already:\n{}", code.whole())
        }
        Some(approved) => {
            let changes = code.changes_since(&Code::of(&approved));
            let changes = if changes.is_empty() { "(no file differs)" } else { &changes };
            format!("Changes since the approved revision {}:\n{changes}", approved.revision.id)
        }
    };
    Ok(Review { asks, facts: all_visible(&facts), code: code + &drift(cx, revision).unwrap_or_default(), questions })
}

fn of_run(cx: &Context, revision: &Revision) -> Result<Review> {
    let gone = || Kind::NotFound.error("the run no longer waits for approval").hint("run it again");
    let run = cx.project.runs().waiting(Some(&revision.id))?.ok_or_else(gone)?.run;
    let mut facts = vec!["It is a run: it has no tests, and registers nothing.".into()];
    facts.extend(
        (!run.packages.is_empty()).then(|| format!("It has the packages {}.", run.packages.describe().join(", "))),
    );
    facts.extend(hidden(cx, &revision.access.mounts)?);
    facts.extend(unset_secrets(cx, &revision.access)?);
    facts.extend(restrictions(cx, revision)?);
    let opening = if run.shows_its_code() {
        "Its code"
    } else {
        "smith cannot show what it runs, so a yes allows any code, with these permissions"
    };
    let code = format!("{opening}:\n{}", Code::of_texts(run.listing()).whole());
    Ok(Review { asks: asks(revision, &Access::default()), facts: all_visible(&facts), code, questions: None })
}

/// Says which of its operations will ask after a yes, unless none will.
fn new_questions(cx: &Context, revision: &Revision, draft: Option<&Draft>) -> Result<Option<String>> {
    if revision.access.docker_network.is_some() || revision.access.is_empty() {
        return Ok(None);
    }
    let drifted = cx.project.drifts().get(&revision.name, &revision.id).map(|drift| drift.current);
    let (profile, listings) = match (draft, tested(cx, revision)?) {
        (Some(draft), _) if !draft.profile.program.is_wrapped() => {
            (draft.profile.clone(), draft.source.spec.listings())
        }
        (_, Some(record)) => (record.profile, drifted.unwrap_or(record.verified.tools)),
        _ => return Ok(Some("Each operation that its server marks as destructive will ask before it runs.".into())),
    };
    let operations = Operations { profile: &profile, listings: &listings, host: &cx.host };
    let names = text::some_of(operations.unguarded(&Restrictions::load(&cx.project)?).into_iter(), MAX_NAMES);
    Ok((!names.is_empty()).then(|| format!("These are destructive, and will ask before each call: {names}.")))
}

/// Says which restrictions will hold for it whatever it is granted, and which cannot.
fn restrictions(cx: &Context, Revision { name, access, .. }: &Revision) -> Result<Vec<String>> {
    let restrictions = Restrictions::load(&cx.project)?;
    let mut facts = Vec::new();
    for (level, opening) in [(Level::Deny, "These stay denied"), (Level::Ask, "These go on asking")] {
        let own = restrictions.in_force().filter(|one| one.name == *name && one.level == level);
        let names = text::some_of(own.map(|one| one.operation.as_str()), MAX_NAMES);
        facts.extend((!names.is_empty()).then(|| format!("{opening}: {names}.")));
    }
    if access.bypasses_relay() && restrictions.in_force().any(|one| !one.endpoints.is_empty()) {
        facts.push(
            "It can reach hosts without passing through smith, and so get round your restrictions on requests.".into(),
        );
    }
    Ok(facts)
}

fn unset_secrets(cx: &Context, access: &Access) -> Result<Vec<String>> {
    let secrets = Secrets::load(&cx.host)?;
    let unset = access.secrets.iter().filter(|name| secrets.version(&cx.host, name).is_none());
    Ok(unset.map(|name| format!("The secret {name} is not set: `smith secret set {name}` stores it.")).collect())
}

/// One sentence for each mounted folder.
fn hidden(cx: &Context, mounts: &[Mount]) -> Result<Vec<String>> {
    let describe = |(mount, names): (&Mount, Vec<String>)| {
        let also = if mount.hide.is_empty() { String::new() } else { format!(", and {}", mount.hide.join(", ")) };
        let now = match text::some_of(names.iter().map(String::as_str), MAX_NAMES) {
            none if none.is_empty() => "there are none now".into(),
            some => format!("now {some}"),
        };
        format!("Hidden in {}: credential files that git does not track{also}; {now}.", mount.source.display())
    };
    let each = mounts.iter().zip(mounts::hidden_now(mounts, &cx.host, &cx.project)?);
    Ok(each.filter(|(mount, _)| mount.source.is_dir() && !mount.reveal.contains(&mount.source)).map(describe).collect())
}

fn drift(cx: &Context, revision: &Revision) -> Option<String> {
    let drift = cx.project.drifts().get(&revision.name, &revision.id)?;
    let changes = Code::of_tools(&drift.current).changes_since(&Code::of_tools(&drift.approved));
    Some(format!("\nThe server's tools differ from those that were approved:\n{changes}"))
}

fn asks(revision: &Revision, approved: &Access) -> Asks {
    let (old, new) = revision.access.split(approved);
    Asks { label: revision.label(), old: all_visible(&old.describe()), new: all_visible(&new.describe()) }
}

fn all_visible(sentences: &[String]) -> Vec<String> {
    sentences.iter().map(|sentence| visible(sentence)).collect()
}

/// Gives its record, if it has been built and tested.
fn tested(cx: &Context, Revision { name, id, .. }: &Revision) -> Result<Option<Record>> {
    let records = [
        cx.project.waiting().get(name)?.and_then(|waiting| waiting.record),
        cx.project.records().get_unless_damaged(name)?,
    ];
    Ok(records.into_iter().flatten().find(|record| record.revision_id() == id))
}

fn tests(cx: &Context, revision: &Revision) -> Result<String> {
    Ok(match tested(cx, revision)?.map(|record| record.verified.tests) {
        None => "Its tests run once it is approved, and it is registered only if they pass.".into(),
        Some(tests) if tests.is_empty() => "It passed the protocol checks, and has no tests.".into(),
        Some(tests) => format!("{} passed: {}", text::count(tests.len(), "test"), text::head(&tests.join(", "), 400)),
    })
}

fn find(cx: &Context, Revision { name, id, .. }: &Revision) -> Result<Option<Draft>> {
    let current = [cx.submitted(name), cx.draft_in_project(name).ok().flatten()];
    let found = current.into_iter().flatten().find(|draft| draft.revision.id == *id);
    found.map_or_else(|| kept(cx, name, id), |draft| Ok(Some(draft)))
}

fn kept(cx: &Context, name: &str, id: &str) -> Result<Option<Draft>> {
    cx.project.history().get(name, id)?.map(|kept| cx.draft(&kept.submission()?)).transpose()
}

/// A revision that ran without a question is no baseline: a diff against it would hide code that the user never saw.
fn baseline(cx: &Context, name: &str) -> Result<Baseline> {
    let (grants, registered) = (cx.grants().of_tool(name)?, cx.project.records().get_unless_damaged(name)?);
    let is_registered = |grant: &&Grant| {
        registered.as_ref().is_some_and(|record| grant.revision.as_deref() == Some(record.revision_id()))
    };
    let Some(grant) = grants.iter().rfind(is_registered).or(grants.last()) else { return Ok(Baseline::default()) };
    // What was approved of a pulled tool is its image, and not the code in its spec.
    let id = grant.revision.as_ref().filter(|_| grant.permissions.image.is_none());
    let draft = id.map(|id| kept(cx, name, id)).transpose()?.flatten();
    Ok(Baseline { permissions: grant.permissions.clone(), draft })
}
