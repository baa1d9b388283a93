//! Starts a tool that is about to be called.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Runner;
use crate::{
    error::{Error, Kind, Result},
    factory::{self, Created},
    progress::Progress,
    revision::{Draft, Submission},
    sandbox::Program,
    session::Launch,
    tool_state::Registered,
    trust::{Consent, Halt, Secrets},
};

/// Whether the tool `name` can start ahead of a call: it needs no build, and does nothing outside its container until then.
pub fn may_start(runner: &Runner, name: &str) -> bool {
    let Ok(known) = runner.known(name) else { return false };
    let Some(Registered { record, revision, .. }) = known.state.in_use() else { return false };
    let secrets = Secrets::load(&runner.cx.host).unwrap_or_default();
    // Nobody would know what the keychain's dialog was for.
    let may_ask = revision.access.secrets.iter().any(|name| secrets.is_in_keychain(&runner.cx.host, name));
    // Only handlers can wait for the first call before they load.
    known.key.is_some() && record.profile.program == Program::Handlers && !may_ask && !runner.keeps_state(name)
}

/// Starts it if it [`may_start`], and if no other tool would have to stop.
pub async fn start(runner: &Runner, name: &str) -> Result<(), Halt> {
    if !may_start(runner, name) || !runner.pool.has_room() {
        return Ok(());
    }
    let known = runner.known(name)?;
    let prepare = async {
        let runnable = runner.build(&known, &Progress::silent()).await?;
        let (key, launch) = runner.launch(runnable, runner.live.echo(&known.slot)).await?;
        Ok((key, Box::pin(runner.connect(name, launch.ahead_of_calls()))))
    };
    runner.pool.get(&known.slot, known.usable_key(), &CancellationToken::new(), prepare).await.map(drop)
}

/// Makes a tool, whose container starts while its tests run in another.
pub async fn create(
    runner: &Runner,
    submission: &Submission,
    consent: Option<Consent>,
    progress: &Progress,
) -> Result<Created, Halt> {
    let mut standby = None;
    let on_built = |draft: &Draft, image_id: &str| {
        if runner.pool.has_room() && is_harmless_to_start(draft) {
            let runner = runner.clone();
            let profile = draft.profile.clone();
            let image_id = image_id.to_owned();
            standby = Some(tokio::spawn(async move {
                let echo = runner.live.echo(&profile.name);
                let launch = Launch::sealed(runner.cx.launcher().await?, &image_id, profile);
                launch.echoing_to(echo).connect().await.map(|instance| (image_id, instance))
            }));
        }
    };
    let created = factory::create_observed(&runner.job(progress), submission, consent, on_built).await?;

    // If the container is dropped, its stdin closes and it exits.
    let known = runner.known(&created.name)?;
    if let Some((standby, key)) = standby.zip(known.key.clone()) {
        let pool = Arc::clone(&runner.pool);
        runner.start_polling();
        tokio::spawn(async move {
            let registered = known.state.registered().map(|registered| &registered.record.verified.image_id);
            let start = async {
                let started = standby.await.ok().transpose()?.filter(|(image_id, _)| Some(image_id) == registered);
                started
                    .map(|(_, instance)| instance)
                    .ok_or_else(|| Kind::Unexpected.error("another image was registered"))
            };
            let prepare = async { Ok::<_, Error>((key.clone(), start)) };
            pool.get(&known.slot, Some(&key), &CancellationToken::new(), prepare).await.map(drop)
        });
    }
    Ok(created)
}

/// It must be as sealed in use as in its tests. A stateful tool would also hold a place among the running ones for ever.
fn is_harmless_to_start(Draft { profile, revision, .. }: &Draft) -> bool {
    let asks_for_nothing = revision.access.is_empty() && profile.permissions.tools.is_empty();
    asks_for_nothing && profile.program == Program::Handlers && !profile.stateful
}
