//! What a wrapped server has stored under its name: its volumes and its logins.
//!
//! Both are copied first. The old ones go only once the new name is registered.

use std::collections::BTreeSet;

use super::{names::Names, plan::Plan};
use crate::{
    context::Context,
    error::{Kind, Result},
    progress::Progress,
    revision::Draft,
    sandbox::data_volumes,
    store::VolumeOwners,
    trust::{Login, Secrets},
};

/// Each pair has the old name and the new.
pub struct Stored {
    volumes: Vec<(String, String)>,
    /// A login is for one URL, and an earlier revision may have another.
    logins: BTreeSet<(String, String)>,
}

impl Stored {
    pub async fn find(cx: &Context, plan: &Plan<'_>) -> Result<Self> {
        let Names { old, new, .. } = plan.names;
        let engine = cx.engine().await?;
        let data_id = cx.project.data_id();
        let mut volumes = Vec::new();
        for (from, to) in data_volumes(&data_id, old).into_iter().zip(data_volumes(&data_id, new)) {
            if engine.volume_has_files(&to).await? {
                let error = Kind::Usage.error(format!("the name {new} is taken by the data of an earlier tool"));
                return Err(error.hint(format!("choose another name, or delete the volume {to}")));
            }
            if engine.volume_has_files(&from).await? {
                volumes.push((from, to));
            }
        }
        let secret = |draft: &Draft| Login::of(&draft.profile, &cx.host, &cx.project).map(|login| login.secret);
        let logins: BTreeSet<_> =
            plan.own.changes().filter_map(|change| secret(&change.before).zip(secret(&change.after))).collect();
        if let Some((from, _)) = logins.iter().find(|(from, _)| cx.host.var(from).is_some()) {
            let error = Kind::Usage.error(format!("the login of {old} comes from the variable {from}"));
            return Err(error.hint(format!("unset it, and run `smith login {new}` after the rename")));
        }
        Ok(Self { volumes, logins })
    }

    /// The checks of a server at a URL need its login.
    pub async fn copy_logins(&self, cx: &Context, progress: &Progress) -> Result<()> {
        for (from, to) in &self.logins {
            copy_secret(cx, from, to, progress).await?;
        }
        Ok(())
    }

    pub async fn copy_volumes(&self, cx: &Context) -> Result<()> {
        for (from, to) in &self.volumes {
            VolumeOwners::of(&cx.host).forget(to);
            cx.engine().await?.copy_volume(from, to).await?;
        }
        Ok(())
    }

    /// A login goes back, since the checks may have used up the refresh token of the old one.
    pub async fn take_back(&self, cx: &Context, progress: &Progress) -> Result<()> {
        for (from, to) in &self.logins {
            copy_secret(cx, to, from, progress).await?;
            Secrets::set(&cx.host, to, None, progress).await?;
        }
        for (_, to) in &self.volumes {
            cx.engine().await?.remove_volume(to).await?;
        }
        Ok(())
    }

    pub async fn remove_old_logins(&self, cx: &Context, progress: &Progress) -> Result<()> {
        for (from, _) in &self.logins {
            Secrets::set(&cx.host, from, None, progress).await?;
        }
        Ok(())
    }
}

async fn copy_secret(cx: &Context, from: &str, to: &str, progress: &Progress) -> Result<()> {
    let Some(value) = Secrets::load(&cx.host)?.value(&cx.host, from, progress).await? else { return Ok(()) };
    Secrets::set(&cx.host, to, Some(value), progress).await.map(drop)
}
