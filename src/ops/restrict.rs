//! Stores and lifts the restrictions on one tool's operations.

use indexmap::IndexSet;
use serde_json::Value;

use super::service;
use crate::{
    context::Context,
    error::{Kind, Result},
    restriction::{Level, Operations, Restriction, Restrictions, WRITES},
    sandbox::{Access, Profile},
    text,
    tool_state::ToolState,
};

/// What the user has said about the operations of one tool.
pub struct Wishes<'a> {
    pub name: &'a str,
    pub levels: Vec<(&'a str, Level)>,
}

impl Wishes<'_> {
    /// Refuses a name that matches nothing, since that would restrict nothing without a sign.
    /// Gives `false` if that cannot be known until its server has been started.
    pub fn check_names(&self, cx: &Context) -> Result<bool> {
        let Self { name, levels } = self;
        let stored = Restrictions::load(&cx.project)?;
        let revisions = revisions_of(cx, name);
        let known: IndexSet<_> =
            revisions.iter().flat_map(|(_, listings)| listings).filter_map(|one| one["name"].as_str()).collect();
        let mut are_known = true;
        for (place, &(operation, level)) in levels.iter().enumerate() {
            if levels[..place].iter().any(|earlier| earlier.0 == operation && earlier.1 != level) {
                let error =
                    Kind::Usage.error(format!("`{operation}` is given more than one of --allow, --ask and --deny"));
                return Err(error.hint("choose one"));
            }
            if level == Level::Allow && stored.get(name, operation).is_some() {
                continue;
            }
            if revisions.is_empty() {
                return Err(cx.project.unknown(name));
            }
            if operation == WRITES || known.contains(operation) {
                continue;
            }
            are_known = false;
            if !known.is_empty() {
                let error = Kind::Usage.error(format!("{name} has no operation `{}`", text::head(operation, 80)));
                return Err(error.hint(text::suggest(operation, known.iter().copied().chain([WRITES]))));
            }
        }
        Ok(are_known)
    }

    /// Says what it would lift or ease. To allow an operation in advance counts, since no approval will then make it ask.
    pub fn eased(&self, cx: &Context) -> Result<Vec<String>> {
        let before = Restrictions::load(&cx.project)?;
        let after = self.applied_to(cx, before.clone());
        let eased = after.all().iter().filter_map(|new| match before.get(&new.name, &new.operation) {
            Some(old) => (new.level < old.level).then(|| old.describe()),
            None => (new.level == Level::Allow)
                .then(|| format!("{} asks first once approved, if it is destructive", new.label())),
        });
        Ok(eased.collect())
    }

    /// Call it only once the user has agreed to what is [`Self::eased`]. Tells whether a service had to be stopped.
    pub async fn store(&self, cx: &Context) -> Result<bool> {
        let stored = change(cx, |restrictions| *restrictions = self.applied_to(cx, restrictions.clone())).await?;
        // No smith stays with a service to hold it to them.
        let was_started = stored.has_any_on(self.name) && service::last_started(cx, self.name)?.is_some();
        if was_started { service::stop(cx, self.name).await } else { Ok(false) }
    }

    /// For names that were stored before they could be checked.
    pub async fn drop_unknown(&self, cx: &Context) -> Result<()> {
        let Err(error) = self.check_names(cx) else { return Ok(()) };
        let is_unknown = |&&(operation, level): &&(&str, Level)| {
            Wishes { name: self.name, levels: vec![(operation, level)] }.check_names(cx).is_err()
        };
        let unknown: Vec<_> = self.levels.iter().filter(is_unknown).collect();
        change(cx, |restrictions| {
            unknown.iter().for_each(|(operation, _)| _ = restrictions.remove(self.name, operation))
        })
        .await?;
        Err(error)
    }

    fn applied_to(&self, cx: &Context, mut restrictions: Restrictions) -> Restrictions {
        let name = self.name;
        if self.levels.contains(&(WRITES, Level::Allow)) {
            let asks = restrictions.in_force().filter(|one| one.name == name && one.level == Level::Ask);
            for lifted in Vec::from_iter(asks.cloned()) {
                restrictions.set(Restriction { level: Level::Allow, ..lifted });
            }
        }
        let revisions = revisions_of(cx, name);
        for &(operation, level) in &self.levels {
            restrictions.set(Restriction {
                name: name.into(),
                operation: operation.into(),
                level,
                endpoints: Vec::new(),
            });
            for (profile, listings) in &revisions {
                restrictions.set(Operations { profile, listings, host: &cx.host }.restriction(operation, level));
            }
        }
        restrictions
    }
}

/// Gives those that can reach a host without passing through smith, and so get round a restriction on requests.
pub fn beyond_reach(cx: &Context) -> Result<Vec<String>> {
    let grants = cx.grants().all()?.into_iter();
    let open = grants.filter(|grant| grant.permissions.bypasses_relay());
    let mut names: Vec<_> = open.map(|grant| grant.name).collect();
    let is_pre_approved = cx.grants().pre_approvals().iter().any(Access::bypasses_relay);
    names.extend(is_pre_approved.then(|| "what config.yaml pre-approves".into()));
    names.sort();
    names.dedup();
    Ok(names)
}

async fn change(cx: &Context, edit: impl FnOnce(&mut Restrictions)) -> Result<Restrictions> {
    let project = &cx.project;
    let _lock = project.lock_state().await?;
    let mut restrictions = Restrictions::load(project)?;
    edit(&mut restrictions);
    let mut batch = project.batch();
    restrictions.stage(project, &mut batch)?;
    batch.commit().map(|()| restrictions)
}

/// Gives the profile and the listings of the registered revision, the project's, and the one that waits.
fn revisions_of(cx: &Context, name: &str) -> Vec<(Profile, Vec<Value>)> {
    let registered = ToolState::read(cx, name).registered().map(|registered| *registered.record.clone());
    let tested = cx.project.waiting().get(name).ok().flatten().and_then(|waiting| waiting.record);
    let mut records: Vec<_> = registered.into_iter().chain(tested).collect();
    for record in &mut records {
        let drift = cx.project.drifts().get(name, record.revision_id());
        record.verified.tools.extend(drift.into_iter().flat_map(|drift| drift.current));
    }
    let drafts = cx.draft_in_project(name).ok().flatten().into_iter().chain(cx.submitted(name));
    let of_drafts = drafts.map(|draft| (draft.profile, draft.source.spec.listings()));
    records.into_iter().map(|record| (record.profile, record.verified.tools)).chain(of_drafts).collect()
}
