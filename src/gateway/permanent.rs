//! The tools that are always there: find, create, call and read.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, PoisonError},
};

use rmcp::model::{CallToolResult, JsonObject, Tool};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{ADVISED_RESULT_BYTES, Answer, Call, Gateway, large, reporting::reporting_to, snapshot::declared};
use crate::{
    error::{Kind, Result},
    factory::{self, Created, Options, Status},
    files::Tree,
    ops::built_in::{self, Upgraded},
    progress::Progress,
    redact::Redactor,
    revision::{Draft, Submission},
    search::{Similar, source_for},
    session::{CallControl, Standby, notice, while_in_flight},
    spec::{Fixture, Folder, Source, relative_path},
    task::off_thread,
    trust::Consent,
    yaml::{self, Or},
};

pub const NAMES: [&str; 4] = ["smith_find", "smith_create", "smith_call", "smith_read"];

static LISTINGS: LazyLock<Vec<Tool>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("permanent.yaml")).expect("it is part of the binary"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CreateArguments {
    spec: Option<Or<String, JsonObject>>,
    name: Option<String>,
    files: Option<Or<String, Files>>,
}

/// By path, text or base64.
type Files = BTreeMap<String, Or<String, Fixture>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CallArguments {
    name: String,
    tool: Option<String>,
    arguments: Option<Or<String, JsonObject>>,
}

impl Gateway {
    pub(super) fn permanent_tools(&self) -> impl Iterator<Item = Tool> {
        LISTINGS.iter().filter(|tool| tool.name != "smith_create" || self.policy.may_create).cloned()
    }

    /// `None` if `name` is not one of them.
    pub(super) async fn call_permanent(
        self: &Arc<Self>,
        name: &str,
        arguments: &mut JsonObject,
        client: &str,
        control: &CallControl,
        is_just_approved: bool,
    ) -> Option<Result<Answer>> {
        Some(match name {
            "smith_find" => {
                async { self.find(read(arguments)?, reporting_to(control, Arc::default())).await }.await.map(Into::into)
            }
            "smith_create" => async { self.create(read(arguments)?, client, control, is_just_approved).await }.await,
            "smith_call" => {
                async { self.call_by_name(read(arguments)?, client, control.clone()).await }.await.map(Into::into)
            }
            "smith_read" => async { self.read_result(read(arguments)?, control.clone()).await }.await.map(Into::into),
            _ => return None,
        })
    }

    async fn read_result(&self, arguments: large::ReadArguments, control: CallControl) -> Result<CallToolResult> {
        let (results, max_bytes) = (self.cx.project.results(), self.policy.max_result.unwrap_or(ADVISED_RESULT_BYTES));
        off_thread(move || large::read(&results, arguments, max_bytes, &control.cancel)).await
    }

    pub(super) async fn call_by_name(
        &self,
        CallArguments { name, tool, arguments }: CallArguments,
        client: &str,
        control: CallControl,
    ) -> Result<CallToolResult> {
        let (tool, arguments) = (tool.as_deref().filter(|tool| !tool.is_empty()), object("arguments", arguments)?);
        self.call(Call { client, name: &name, tool, arguments, control, waiting_notice: notice::Form::Text }).await
    }

    async fn create(
        self: &Arc<Self>,
        arguments: CreateArguments,
        client: &str,
        control: &CallControl,
        is_just_approved: bool,
    ) -> Result<Answer> {
        if !self.policy.may_create {
            return Err(Kind::Usage
                .error("this gateway does not create tools")
                .hint("only the user can change that, in the options of `smith serve`"));
        }
        let notes = Arc::default();
        let progress = reporting_to(control, Arc::clone(&notes));
        let source = self.source(arguments, &progress).await?;
        let Upgraded { submission, consent } = built_in::upgraded_if_unedited(&self.cx, source, &progress)?;
        let name = &submission.source.spec.name;
        self.policy.check_any(name, &declared(&submission.source.spec))?;

        let journal = self.cx.project.journal();
        let mut call = journal.begin_call(client, name, "smith_create");
        let search = |request| Arc::clone(self).search(request, Progress::silent());
        let build = async |control: CallControl| {
            let progress = reporting_to(&control, Arc::clone(&notes));
            control.unless_cancelled(Box::pin(self.create_and_start(&submission, consent, &progress))).await
        };
        let no_secrets = Redactor::default();
        let (similar, created) = tokio::join!(
            Similar::to(&submission.source.spec, &self.cx.project, search),
            while_in_flight(&mut call, control, &no_secrets, build)
        );
        call.end(created.as_ref().err().map(ToString::to_string), control.cancel.is_cancelled());

        let mut created = created?.noting(similar, &progress);
        // The same request has built it, before the question.
        if is_just_approved {
            created.status = Status::Created;
        }
        let mut result = CallToolResult::structured(json!(created));
        for note in notes.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            notice::add(&mut result, note, notice::Form::Resource);
        }
        Ok(Answer { ask: created.ask, ..result.into() })
    }

    /// A new tool is about to be called, so its container starts while its tests run in another.
    async fn create_and_start(
        self: &Arc<Self>,
        submission: &Submission,
        consent: Option<Consent>,
        progress: &Progress,
    ) -> Result<Created> {
        let (launcher, mut standby) = (self.cx.launcher().await, None);
        let on_built = |draft: &Draft, image_id: &str| {
            let launcher = launcher.as_ref().ok().filter(|_| self.pool.has_room());
            standby = launcher.and_then(|launcher| Standby::start(launcher, draft, image_id));
        };
        let created =
            factory::create_observed(&self.cx, submission, consent, Options::default(), progress, on_built).await;
        // Announces the change now, without waiting for the next poll.
        let (gateway, snapshot, name) = (Arc::clone(self), self.snapshot(), submission.source.spec.name.clone());
        if created.is_ok() && standby.is_some() {
            tokio::spawn(async move {
                gateway.instance_from(standby, &snapshot, &name, &CallControl::default()).await.map(drop)
            });
        }
        created
    }

    /// A spec that arrives as text finds its files only among those that arrive with it.
    /// What it names in the project stays unread, unless it is the very spec that the project has.
    async fn source(self: &Arc<Self>, arguments: CreateArguments, progress: &Progress) -> Result<Source> {
        let CreateArguments { spec, name, files } = arguments;
        let files = object("files", files)?.into_iter().map(|(path, content)| {
            let content = match content {
                Or::Short(text) => Some(String::into_bytes(text)),
                Or::Long(Fixture::Base64(encoded)) => Fixture::decode(&encoded),
                Or::Long(Fixture::File(_) | Fixture::Project(_)) => None,
            };
            let refused = || {
                Kind::Usage
                    .error(format!("the file {path:?} cannot be used"))
                    .hint(r#"give a relative path, and text or {"base64": …}"#)
            };
            relative_path(&path).zip(content).ok_or_else(refused)
        });
        let mut files = files.collect::<Result<Tree>>()?;

        let spec = spec.map(|spec| match spec {
            Or::Short(text) => text,
            Or::Long(object) => yaml::to_string(&object.into()),
        });
        let text = match (spec.filter(|text| !text.trim().is_empty()), name) {
            (Some(text), _) => text,
            (None, Some(name)) => {
                let mut known = match self.cx.project.specs().get_or_builtin(&name)? {
                    Some(known) => known,
                    None => {
                        let found = Arc::clone(self).search(name.as_str().into(), progress.clone()).await?;
                        source_for(&self.cx.project, &name, found, progress)?
                    }
                };
                if files.is_empty() {
                    return Ok(known);
                }
                known.files.append(&mut files);
                files = known.files;
                known.document.text.clone()
            }
            (None, None) => {
                return Err(Kind::Usage
                    .error("there is nothing to create")
                    .hint("give `spec` as YAML text, or the `name` of a catalog tool"));
            }
        };
        let sent = Source::parse("spec", text.as_bytes(), &Folder::Memory(files))?;
        let own = sent.project.is_none().then(|| self.cx.project.specs().get(&sent.spec.name).ok()?).flatten();
        let is_the_same = |own: &Source| Source { project: None, ..own.clone() }.fingerprint() == sent.fingerprint();
        Ok(own.filter(is_the_same).unwrap_or(sent))
    }
}

fn read<T: DeserializeOwned>(arguments: &mut JsonObject) -> Result<T> {
    T::deserialize(Value::Object(std::mem::take(arguments))).map_err(|cause| {
        Kind::Usage.error(format!("invalid arguments: {cause}")).hint("see the tool's input schema").caused_by(cause)
    })
}

/// Some clients send an object as its JSON text.
fn object<T: DeserializeOwned + Default>(key: &str, given: Option<Or<String, T>>) -> Result<T> {
    match given {
        None => Ok(T::default()),
        Some(Or::Long(object)) => Ok(object),
        Some(Or::Short(text)) => serde_json::from_str(&text).map_err(|cause| {
            Kind::Usage.error(format!("`{key}` is not an object: {cause}")).hint("send a JSON object").caused_by(cause)
        }),
    }
}
