//! What becomes of a wrapped server's data when a revision with permissions follows one without, or the reverse.
//!
//! A revision without permissions runs unreviewed, so the two kinds have a volume each. It must never read what a
//! reviewed one has stored. What it has stored itself may hold code, and so follows only after the user's yes.

use super::{Job, attempt::Attempt};
use crate::{
    context::Context,
    error::Result,
    revision::Draft,
    sandbox::{Program, data_volumes},
    store::{Record, VolumeOwners},
};

pub enum Succession {
    Nothing,
    /// The data is to be moved, which needs a yes.
    Move {
        from: String,
        to: String,
    },
    /// Each volume keeps its own, and the user is told this.
    Apart(String),
}

impl Succession {
    /// Carries it out. The old volume goes only once `register` has succeeded.
    pub(super) async fn around(&self, attempt: &Attempt<'_>, register: impl FnOnce() -> Result<()>) -> Result<()> {
        let Attempt { job: Job { cx, progress, .. }, draft, .. } = attempt;
        match self {
            Self::Nothing => register(),
            Self::Apart(note) => register().inspect(|()| progress.note(note)),
            Self::Move { from, to } => {
                let engine = cx.engine().await?;
                VolumeOwners::of(&cx.host).forget(to);
                engine.copy_volume(from, to).await?;
                register()?;
                progress.note(&format!("{} has taken over the data that it stored without permissions", draft.name()));
                engine.remove_volume(from).await
            }
        }
    }
}

/// Whether a yes to `draft` would also give it whatever revisions without permissions have stored.
pub fn may_take_over(cx: &Context, draft: &Draft) -> bool {
    draft.profile.program == Program::Package
        && !draft.revision.access.is_empty()
        && registered_has_permissions(cx, draft.name()) != Some(true)
}

pub(super) async fn succession(
    Attempt { job: Job { cx, .. }, draft, .. }: &Attempt<'_>,
    record: &Record,
) -> Result<Succession> {
    let has_permissions = !draft.revision.access.is_empty();
    if !record.keeps_data() || registered_has_permissions(cx, draft.name()) == Some(has_permissions) {
        return Ok(Succession::Nothing);
    }
    let [granted, ungranted] = data_volumes(&cx.project.data_id(), draft.name());
    let (own, other) = if has_permissions { (granted, ungranted) } else { (ungranted, granted) };
    let engine = cx.engine().await?;
    if !engine.volume_has_files(&other).await? {
        return Ok(Succession::Nothing);
    }
    if has_permissions && !engine.volume_has_files(&own).await? {
        return Ok(Succession::Move { from: other, to: own });
    }
    let (this, those) = if has_permissions { ("with", "without") } else { ("without", "with") };
    Ok(Succession::Apart(format!(
        "a revision {this} permissions does not see the data of those {those}: it uses the volume {own}, and theirs stays in {other}"
    )))
}

fn registered_has_permissions(cx: &Context, name: &str) -> Option<bool> {
    let record = cx.project.records().get(name).ok()?.filter(Record::keeps_data)?;
    Some(!cx.revision_of(&record).ok()?.access.is_empty())
}
