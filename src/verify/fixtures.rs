//! Starts the container that a test runs in: sealed with fixtures, or live with the real permissions.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use rmcp::{ServiceError, model::JsonObject};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{
    Subject,
    calls::Calls,
    expect::Mismatch,
    mock::{self, Mock},
    tcp::Tcp,
};
use crate::{
    egress::Authority,
    error::{Kind, Result},
    sandbox::{Destination, Sandbox},
    session::{Callees, Hooks, Launcher, Session, Wrapped},
    spec::{Case, Fixture, placeholder, relative_path},
    text,
    trust::{Halt, Purpose},
    yaml::Or,
};

/// stderr travels apart from stdout, so its last lines can arrive after a result, and later on a busy machine.
/// Only a failure and an import wait for them.
const STDERR_LAG: Duration = Duration::from_millis(250);

pub struct TestContainer<'a> {
    pub session: Session,
    mock: Mock,
    tcp: Tcp,
    calls: Calls,
    case: &'a Case,
    /// Whether it was killed in the middle of a call, because its test had failed.
    pub is_stopped: bool,
}

impl<'a> TestContainer<'a> {
    pub async fn start(launcher: &Launcher<'_>, subject: &Subject<'_>, case: &'a Case) -> Result<Self, Halt> {
        let mock = Mock::default();
        mock.serve(case);
        let tcp = Tcp::of(case);
        let profile = &subject.draft.profile;
        let is_live = subject.draft.source.spec.is_live(case);
        let mut sandbox = if is_live {
            let authorized = subject.decision.clone().require(Purpose::LiveTests)?;
            launcher.granted(subject.image_id, profile, &authorized).await?
        } else {
            let mut sandbox = launcher.sealed(subject.image_id, profile);
            sandbox.stand_in_for(&subject.draft.revision.access.mounts, &launcher.project.root);
            stand_in_for_hosts(&mut sandbox, &mock, &tcp, case, &subject.draft.source.spec.tests)?;
            stand_in(&mut sandbox, subject, case);
            sandbox
        };
        let env = case.env.iter().map(|(name, value)| {
            (name.clone(), placeholder::fill(value, |name| (name == "mock").then_some(mock::URL)))
        });
        sandbox.settings.env.extend(env);
        if profile.http_port.is_some() {
            sandbox.settings.env.insert("SMITH_TOKEN".into(), text::random_token()?);
        }
        let login = launcher.login(profile).filter(|_| is_live);
        let calls = Calls::default();
        calls.serve(case);
        let dispatch = if is_live { subject.dispatch } else { &calls.dispatch() };
        let hooks = Hooks {
            wrapped: profile.program.is_wrapped().then(|| Wrapped::under_test(login)),
            callees: Callees::of(profile, &subject.draft.revision.access, dispatch, None)
                .map(|callees| callees.called_by("test", subject.confirmer)),
            ..Hooks::default()
        };
        let session = Session::open(launcher, sandbox, hooks, Kind::Test).await?;
        Ok(Self { session, mock, tcp, calls, case, is_stopped: false })
    }

    /// Readies this container for `next`, unless its fixtures need another.
    pub fn reuse_for(&mut self, next: &'a Case, subject: &Subject) -> bool {
        let last = self.case;
        // A new mock alone needs no new container, unless the tool could tell the difference.
        let remembers =
            subject.draft.profile.stateful || subject.draft.revision.access.mounts.iter().any(|mount| mount.write);
        let spec = &subject.draft.source.spec;
        let same = spec.is_live(last) == spec.is_live(next)
            && (&last.files, &last.env, &last.sockets, &last.sql) == (&next.files, &next.env, &next.sockets, &next.sql);
        // A connection that outlived its test would be in the middle of that test's conversation.
        let shares_no_connection = std::ptr::eq(last, next) || (last.tcp.is_empty() && next.tcp.is_empty());
        let fits =
            same && shares_no_connection && ((&last.mock, &last.calls) == (&next.mock, &next.calls) || !remembers);
        if fits {
            self.case = next;
            self.mock.serve(next);
            self.calls.serve(next);
        }
        fits
    }

    /// Makes the call of a sealed test, and ends it if a fixture fails the test first.
    pub async fn call(&mut self, subject: &Subject<'_>, tool: &str, input: JsonObject) -> Result<Value, ServiceError> {
        if let Some(outcome) = self.tcp.attend(subject.call(&self.session, tool, input, None)).await {
            return outcome;
        }
        self.session.process.kill().await;
        self.is_stopped = true;
        Err(ServiceError::TransportClosed)
    }

    /// What a fixture has found wrong comes before what is wrong in the `result`, since it is the likely cause.
    pub(super) fn judge(&self, result: Option<Mismatch>) -> Option<Mismatch> {
        self.calls.unanswered().or(self.tcp.judge(self.case, self.mock.judge(self.case, result)))
    }

    pub async fn stderr(&self) -> String {
        tokio::time::sleep(STDERR_LAG).await;
        self.session.process.stderr()
    }
}

/// The mock serves all `cases`, so that they can share the container. A sandbox trusts one authority, so both use it.
fn stand_in_for_hosts(sandbox: &mut Sandbox, mock: &Mock, tcp: &Tcp, case: &Case, cases: &[Case]) -> Result<()> {
    let names: Vec<_> = Mock::tls_names(cases).chain(Tcp::tls_names(case)).collect();
    let names: BTreeSet<_> = names.iter().map(String::as_str).collect();
    let authority = (!names.is_empty()).then(|| Authority::new(&names, "one test")).transpose()?;
    let acceptor = authority.as_ref().map(|authority| authority.server(&Vec::from_iter(names))).transpose()?;
    sandbox.ca = authority.as_ref().map(Authority::pem);
    // The first to take a port keeps it, and another test's mock may name the same one.
    acceptor.iter().for_each(|acceptor| tcp.stand_in(sandbox, acceptor));
    mock.stand_in(sandbox, cases, acceptor.as_ref());
    Ok(())
}

/// Adds the test's files, and what stands in for secrets and sockets.
fn stand_in(sandbox: &mut Sandbox, subject: &Subject, case: &Case) {
    let source = &subject.draft.source;
    if let Some(mount) = source.in_place_mount() {
        let project = source.project_files();
        sandbox
            .files
            .extend(project.in_image.iter().map(|path| (format!("{mount}/{path}"), project.files[path].clone())));
    }
    if let Some(mount) = source.spec.permissions().project_target().filter(|_| !source.spec.tasks.is_empty()) {
        let of_project = source.project_files().files.iter();
        sandbox.files.extend(of_project.map(|(path, content)| (format!("{mount}/{path}"), content.clone())));
    }
    sandbox.settings.env.extend(case.sql.clone().map(|statements| ("SMITH_TEST_SQL".into(), statements)));
    sandbox.files.extend(case.files.iter().filter_map(|(path, content)| {
        let content = match content {
            Or::Short(text) => text.clone().into_bytes(),
            Or::Long(Fixture::File(name)) => source.files.get(&relative_path(name)?)?.clone(),
            Or::Long(Fixture::Project(name)) => source.project_files().files.get(&relative_path(name)?)?.clone(),
            Or::Long(Fixture::Base64(encoded)) => Fixture::decode(encoded)?,
        };
        Some((source.spec.written_permissions().place_of(path)?, content))
    }));

    let required = subject.draft.profile.secrets().filter(|secret| !secret.optional);
    sandbox.settings.env.extend(required.map(|secret| (secret.name, "placeholder-for-tests".into())));

    for (target, reply) in case.sockets.clone() {
        let answer = move |connection| {
            let reply = reply.clone();
            tokio::spawn(async move {
                let mut connection = BufReader::new(connection);
                connection.read_until(b'\n', &mut Vec::new()).await?;
                connection.write_all(reply.as_bytes()).await
            });
        };
        sandbox.add_socket(&target, Destination::Local(Arc::new(answer)));
    }
}
