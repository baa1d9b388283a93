//! Finds where a tool's protocol checks run: sealed if they can, and live for a server that needs its permissions to start.

use std::sync::LazyLock;

use super::{Subject, fixtures::TestContainer, protocol};
use crate::{
    error::{Error, Result},
    protocol::ServerFailure,
    session::Launcher,
    spec::Case,
    store::TestReport,
    trust::{Ask, Halt, Purpose},
};

static SEALED: LazyLock<Case> = LazyLock::new(Case::default);
static LIVE: LazyLock<Case> = LazyLock::new(|| Case { live: true, ..Case::default() });

/// The container comes with the report, since the first test can often use it too.
type Checked<'a> = (TestContainer<'a>, TestReport);

pub async fn checked<'a>(launcher: &Launcher<'_>, subject: &Subject<'a>) -> Result<Checked<'a>, Halt> {
    let spec = &subject.draft.source.spec;
    let first = spec.tests.iter().enumerate().find(|(index, _)| subject.runs(*index)).map(|(_, case)| case);
    if spec.url().is_some() {
        return check(launcher, subject, first.filter(|case| spec.is_live(case)).unwrap_or(&LIVE)).await;
    }
    let first = first.unwrap_or(&SEALED);
    let sealed = match check(launcher, subject, first).await {
        Err(Halt::Failed(error)) if !first.live && permissions_may_mend(&error, subject) => error,
        outcome => return outcome,
    };
    if let Some(ask) = subject.decision.clone().ask() {
        return Err(Ask { purpose: Purpose::LiveStart, failure_without: Some(sealed.message), ..ask }.into());
    }
    check(launcher, subject, &LIVE).await
}

fn permissions_may_mend(error: &Error, subject: &Subject) -> bool {
    let is_about_the_image = |key: &String| key.starts_with("docker.") || key.starts_with("handler.");
    subject.draft.profile.permissions != Default::default()
        && error
            .cause_of_type()
            .is_some_and(|failure: &ServerFailure| !failure.key.as_ref().is_some_and(is_about_the_image))
}

async fn check<'a>(launcher: &Launcher<'_>, subject: &Subject<'_>, case: &'a Case) -> Result<Checked<'a>, Halt> {
    let container = TestContainer::start(launcher, subject, case).await?;
    match protocol::check(&container.session, subject).await {
        Ok(report) => Ok((container, report)),
        Err(error) => {
            let stderr = container.stderr().await;
            container.session.process.kill().await;
            Err(error.with("stderr", stderr).into())
        }
    }
}
