//! The grant that `smith connect` offers once, so that an agent's first runs need no question.

use serde_json::json;

use crate::{
    cli::{Terminal, output::bullets, terminal::is_yes},
    context::Context,
    error::Result,
    exec::{RUN_NAME, RunPermissions},
    files,
    ops::approve,
    revision::Revision,
    trust::{Ask, Scope},
};

/// Gives a note if the user has said yes.
pub async fn offer_grant(cx: &Context, terminal: &Terminal) -> Result<Option<String>> {
    let Context { host, project, .. } = cx;
    let mark = project.state.join("grant-offered");
    let Some(tty) = terminal.interactive().filter(|_| !mark.exists()) else { return Ok(None) };
    let permissions =
        RunPermissions::parse(json!({ "mounts": [{ "source": "." }, { "source": "out", "write": true }] }))?;
    // A folder such as /tmp cannot be given to a run.
    let Ok(profile) = permissions.profile(host, &project.root) else { return Ok(None) };
    let revision = Revision::new("connect", &profile, host, &project.root)?;
    // A link from git must not turn `out` into something else.
    let is_plain = revision.access.mounts.last().is_some_and(|out| out.source == project.root.join("out"));
    if !is_plain || cx.grants().decide(&revision, None)?.is_authorized() {
        return Ok(None);
    }

    let asks = bullets(revision.access.describe(), 2);
    let question = format!(
        "This project's tools and runs, with any code, could do this without asking:\n{asks}\nCredential files stay hidden, and there is no network.\nAllow it? [y/N] "
    );
    let answer = terminal.pausing(|| tty.read_line(&question)).unwrap_or_default();
    files::write_private(&mark, "")?;
    if !is_yes(&answer) {
        return Ok(None);
    }
    approve::grant(cx, &Ask::about(&revision).consent(Scope::AnyTool)).await?;
    Ok(Some(format!("that is allowed until `smith revoke {RUN_NAME}`")))
}
