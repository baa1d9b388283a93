//! What becomes of a call in a real project folder, up to where it would need the engine.

use std::{fs, path::PathBuf, time::SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::policy;
use crate::{
    context::Context,
    error::{Error, Kind},
    host::Host,
    ops::approve,
    protocol,
    runner::{
        Call, Policy, Runner,
        plan::{Plan, plan},
    },
    session::CallControl,
    store::{Drift, Project, Record, Sources},
    tool_state::ToolState,
    trust::{Ask, Halt, Scope},
};

const NAME: &str = "rate";
const SPEC: &str = "name: rate
description: Gives the rate
handler: { node: 'export default () => 19' }
tests: [{ expect_exit_code: 0 }]
";
const NETWORK: &str = "permissions: { network: [example.com] }\n";

struct Fixture {
    _folder: TempDir,
    runner: Runner,
}

impl Fixture {
    fn new(policy: Policy) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let mut host = Host::default().with_variables([("DOCKER_HOST".into(), "unix:///nowhere".into())].into());
        host.state_dir = top.join("state");
        host.config_dir = top.join("config");
        host.working_dir = top.join("project");
        fs::create_dir_all(host.working_dir.join(".aiwg")).unwrap();
        let project = Project::find(&host, None).unwrap();
        let fixture = Self { _folder: folder, runner: Runner::new(Context::new(host, project).into(), policy) };
        write(fixture.cx().project.index().path(), "tools: [{ name: rate }]");
        fixture
    }

    /// It has `spec` registered, as if that had been built and had passed.
    fn with(spec: &str, policy: Policy) -> Self {
        let fixture = Self::new(policy);
        fixture.edit(spec);
        fixture.register(|_| ());
        fixture
    }

    fn cx(&self) -> &Context {
        &self.runner.cx
    }

    fn edit(&self, spec: &str) {
        write(self.cx().project.specs().path(NAME), spec);
    }

    fn register(&self, change: impl FnOnce(&mut Record)) -> Record {
        let draft = self.cx().draft_in_project(NAME).unwrap().unwrap();
        let verified =
            json!({ "image_id": "1", "tools": draft.source.spec.listings(), "checks": [], "tests": ["one"] });
        let record = json!({
            "version": "1.0.0", "revision": draft.revision.id, "hash": draft.hash(), "fingerprint": "", "bases": {},
            "profile": draft.profile, "example": {}, "verified": verified, "protocol": protocol::VERSION,
        });
        let mut record = serde_json::from_value(record).unwrap();
        change(&mut record);
        let mut batch = self.cx().project.batch();
        self.cx().project.records().stage(&mut batch, &record).unwrap();
        batch.commit().unwrap();
        record
    }

    fn state(&self) -> ToolState {
        ToolState::read(self.cx(), NAME)
    }

    fn plan(&self) -> Plan {
        plan(NAME, &self.state(), &self.runner.policy).unwrap()
    }

    async fn halt(&self, operation: Option<&str>) -> Halt {
        let control = CallControl::default();
        let call =
            Call { client: "test", name: NAME, operation, arguments: Default::default(), inline_bytes: None, control };
        self.runner.call(call).await.err().unwrap()
    }

    async fn error(&self, operation: Option<&str>) -> Error {
        self.halt(operation).await.into()
    }
}

fn write(path: PathBuf, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[test]
fn a_tool_has_one_status_from_its_spec_to_its_edit() {
    let fixture = Fixture::new(Policy::default());
    fixture.edit(SPEC);
    assert_eq!((fixture.state().status(), fixture.plan()), ("not-built", Plan::Registered));
    fixture.register(|_| ());
    assert_eq!((fixture.state().status(), fixture.plan()), ("available", Plan::Registered));
    fixture.edit(&format!("# A comment is no edit.\n{SPEC}"));
    assert_eq!(fixture.state().status(), "available");
    fixture.edit(&SPEC.replace("19", "21"));
    assert_eq!((fixture.state().status(), fixture.plan()), ("edited", Plan::BuildEdit));
    fixture.register(|record| record.verified.tests.clear());
    assert_eq!(fixture.state().status(), "protocol-only");
    write(fixture.cx().project.records().folder.join("rate.json"), "{");
    assert_eq!(fixture.state().status(), "damaged");
}

#[test]
fn a_rollback_stays_in_use_whatever_the_files_say() {
    let fixture = Fixture::with(SPEC, Policy::default());
    fixture.register(|record| record.is_pinned = true);
    for edit in [&SPEC.replace("19", "21"), "not a spec"] {
        fixture.edit(edit);
        assert_eq!((fixture.state().status(), fixture.plan()), ("available", Plan::Registered));
        assert!(fixture.state().newer_notice(fixture.cx(), NAME).unwrap().contains("rolled back"));
    }
}

#[tokio::test]
async fn a_call_without_a_grant_is_a_question_and_a_yes_ends_it() {
    let fixture = Fixture::with(&format!("{SPEC}{NETWORK}"), Policy::default());
    assert_eq!(fixture.state().status(), "needs-approval");
    let Halt::NeedsApproval(ask) = fixture.halt(None).await else { panic!("it does not ask") };
    approve::grant(fixture.cx(), &ask.consent(Scope::ThisRevision)).await.unwrap();
    assert_eq!(fixture.error(None).await.kind, Kind::NoEngine);
}

#[tokio::test]
async fn an_edit_that_needs_a_grant_is_a_question_about_that_edit() {
    let fixture = Fixture::with(SPEC, Policy::default());
    let registered = fixture.state().revision().unwrap().id.clone();
    fixture.edit(&format!("{SPEC}{NETWORK}"));
    let Halt::NeedsApproval(ask) = fixture.halt(None).await else { panic!("it does not ask") };
    assert_eq!(ask.revision, fixture.state().unbuilt().unwrap().revision);
    assert_eq!(fixture.state().waiting(fixture.cx(), NAME).unwrap().unwrap().revision, ask.revision);
    assert_eq!(approve::waiting_names(fixture.cx()).unwrap(), [NAME]);
    assert_eq!(fixture.state().revision().unwrap().id, registered);
}

#[tokio::test]
async fn a_grant_to_one_revision_does_not_cover_its_edit_and_one_to_any_does() {
    for (scope, kind) in [(Scope::ThisRevision, Kind::NeedsApproval), (Scope::AnyRevision, Kind::NoEngine)] {
        let fixture = Fixture::with(&format!("{SPEC}{NETWORK}"), Policy::default());
        approve::grant(fixture.cx(), &Ask::about(fixture.state().revision().unwrap()).consent(scope)).await.unwrap();
        fixture.edit(&format!("{SPEC}{NETWORK}").replace("19", "21"));
        assert_eq!(fixture.error(None).await.kind, kind);
    }
}

#[tokio::test]
async fn an_edit_leaves_a_submitted_revision_waiting() {
    let fixture = Fixture::with(SPEC, Policy::default());
    let cx = fixture.cx();
    fixture.edit(&format!("{SPEC}{NETWORK}"));
    let mut submitted = cx.project.specs().require(NAME).unwrap();
    submitted.path = None;
    let submitted = submitted.into();
    let draft = cx.draft(&submitted).unwrap();
    cx.project.waiting().put(&submitted, &draft, None).unwrap();

    fixture.edit(&format!("{SPEC}{NETWORK}").replace("19", "21"));
    assert_eq!(fixture.error(None).await.kind, Kind::NeedsApproval);
    assert_eq!(cx.submitted(NAME).unwrap().revision, draft.revision);
}

#[tokio::test]
async fn an_edit_is_refused_where_nothing_is_created_and_when_it_cannot_be_read() {
    let narrowed = Fixture::with(SPEC, Policy { may_create: false, ..Policy::default() });
    narrowed.edit(&SPEC.replace("19", "21"));
    assert!(narrowed.error(None).await.hint.unwrap().contains("`smith create rate`"));

    let broken = Fixture::with(SPEC, Policy::default());
    broken.edit(&format!("{SPEC}limitz: 1"));
    assert_eq!(broken.error(None).await.kind, Kind::Spec);
}

#[tokio::test]
async fn what_the_policy_refuses_is_not_built_and_goes_into_the_journal() {
    let fixture = Fixture::with(SPEC, policy(&[], &[NAME], false));
    fixture.edit(&SPEC.replace("19", "21"));
    let refusal = fixture.error(None).await.message;
    assert!(refusal.starts_with("rate/rate is refused"), "{refusal}");
    assert!(json!(fixture.cx().project.journal().last_calls(1, |_, _| true)).to_string().contains(&refusal));
}

#[test]
fn only_the_tools_of_a_server_that_are_as_approved_are_listed() {
    let tool = |name: &str, description: &str| json!({ "name": name, "description": description, "inputSchema": {} });
    let approved = vec![tool("same", ""), tool("changed", "Reads"), tool("gone", "")];
    let fixture = Fixture::with(SPEC, Policy::default());
    let record = fixture.register(|record| {
        record.verified.tools = approved;
        record.verified.offer = Some(Default::default());
    });
    let current = vec![tool("same", ""), tool("changed", "Deletes"), tool("delete_all", "")];
    fixture.cx().project.drifts().put(&Drift::between(&record, current)).unwrap();
    assert_eq!(Value::from(fixture.state().listed()), json!([tool("same", "")]));
}

#[test]
fn a_change_to_any_file_of_a_revision_is_seen_without_reading_it() {
    let includes = "include: [own.txt, folder, { project: one.txt }, { project: 'src/**/*.py' }]\n";
    let own = |path: &str| format!(".aiwg/smiths/mcpsmith/{path}");
    let files = [
        own("tools/own.txt"),
        own("tools/rate/folder/a.txt"),
        "one.txt".into(),
        "src/a.py".into(),
        "src/b/c.md".into(),
    ];
    let new_files = [own("tools/rate/folder/b.txt"), own("templates/Dockerfile.template"), "src/b/d.py".into()];
    for changed in files[..4].iter().chain(&new_files).chain([&own("tools/rate.yaml")]) {
        let fixture = Fixture::new(Policy::default());
        let root = &fixture.cx().project.root;
        files.iter().for_each(|file| write(root.join(file), "19"));
        fixture.edit(&format!("{SPEC}{includes}"));
        let as_read = || Sources::of(&fixture.cx().project, NAME, &[], SystemTime::now());
        let sources = std::iter::repeat_with(as_read).flatten().next().unwrap();

        write(root.join("src/b/c.md"), "no part of it");
        assert!(sources.are_unchanged());
        write(root.join(changed), "21");
        assert!(!sources.are_unchanged(), "{changed}");
    }
}

#[test]
fn a_file_that_was_written_while_it_was_read_is_read_again() {
    let began = SystemTime::now();
    let fixture = Fixture::with(SPEC, Policy::default());
    assert!(Sources::of(&fixture.cx().project, NAME, &[], began).is_none());
}

#[test]
fn a_list_that_skips_unchanged_specs_still_sees_each_change() {
    let changes: [(_, fn(&Fixture)); 4] = [
        ("edited", |fixture| fixture.edit(&SPEC.replace("19", "21"))),
        ("edited", |fixture| write(fixture.cx().project.path("templates/Dockerfile.template"), "FROM scratch")),
        ("edited", |fixture| drop(fixture.register(|record| record.revision = Some("other".into())))),
        ("damaged", |fixture| write(fixture.cx().project.records().path(NAME), "{")),
    ];
    for (expected, change) in changes {
        let fixture = Fixture::with(SPEC, Policy::default());
        let status = || ToolState::read_cached(fixture.cx(), NAME).status();
        // A file that was written a moment ago is not trusted yet.
        while !fixture.cx().project.unedited().contains(NAME) {
            assert_eq!(status(), "available");
        }
        assert_eq!(status(), "available");
        change(&fixture);
        assert_eq!([status(), status()], [expected; 2]);
    }
}
