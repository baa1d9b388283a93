//! The tools that are always there: find, create, call and read.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, PoisonError},
};

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    ADVISED_RESULT_BYTES, Answer, Call, Gateway, large, notice, off_thread, reporting::reporting_to, snapshot::declared,
};
use crate::{
    error::{Kind, Result},
    factory::{self, Options, Status},
    files::Tree,
    ops::show::show,
    progress::Progress,
    revision::Submission,
    search::{Hit, search, source_for},
    session::CallControl,
    spec::{Fixture, Folder, Source, relative_path},
    store::Event,
    yaml::{self, Or},
};

pub const NAMES: [&str; 4] = ["smith_find", "smith_create", "smith_call", "smith_read"];
const REFERENCE: &str = include_str!("../../docs/spec.md");
const MAX_HITS: usize = 8;
const STDERR_LINES: usize = 30;
/// A larger file is named and not shown, to spare the model's context.
const MAX_SHOWN_FILE_BYTES: usize = 64 << 10;

static LISTINGS: LazyLock<Vec<Tool>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("permanent.yaml")).expect("it is part of the binary"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FindArguments {
    query: Option<String>,
    name: Option<String>,
}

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
        &self,
        name: &str,
        arguments: &mut JsonObject,
        client: &str,
        control: &CallControl,
        is_just_approved: bool,
    ) -> Option<Result<Answer>> {
        Some(match name {
            "smith_find" => read(arguments).and_then(|arguments| self.find(arguments)).map(Into::into),
            "smith_create" => async { self.create(read(arguments)?, client, control, is_just_approved).await }.await,
            "smith_call" => {
                async { self.call_by_name(read(arguments)?, client, control.clone()).await }.await.map(Into::into)
            }
            "smith_read" => async { self.read_result(read(arguments)?).await }.await.map(Into::into),
            _ => return None,
        })
    }

    async fn read_result(&self, arguments: large::ReadArguments) -> Result<CallToolResult> {
        let (results, max_bytes) = (self.cx.project.results(), self.policy.max_result.unwrap_or(ADVISED_RESULT_BYTES));
        off_thread(move || large::read(&results, arguments, max_bytes)).await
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

    fn find(&self, FindArguments { query, name }: FindArguments) -> Result<CallToolResult> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        match (given(name), given(query)) {
            (Some(name), _) => self.describe(&name).map(CallToolResult::structured),
            (None, Some(query)) => {
                let hits =
                    search(&self.cx.project, &query)?.into_iter().filter(|hit| self.offers_hit(hit)).take(MAX_HITS);
                let tools: Vec<_> = hits.collect();
                let next = match tools.first() {
                    Some(Hit { confident: true, builtin: true, .. }) => {
                        "The first matches. It is built in: smith_create {name} makes it callable."
                    }
                    Some(Hit { confident: true, .. }) => {
                        "The first matches. smith_find {name} shows its inputs, and smith_call calls it."
                    }
                    _ => {
                        "None clearly matches. If none fits, read the reference with smith_find {} and write a spec for smith_create."
                    }
                };
                Ok(CallToolResult::structured(json!({ "tools": tools, "next": next })))
            }
            (None, None) => Ok(CallToolResult::success(vec![ContentBlock::text(REFERENCE)])),
        }
    }

    fn offers_hit(&self, hit: &Hit) -> bool {
        match self.snapshot().server(&hit.name) {
            Some(server) => self.policy.offers_any(&hit.name, &server.tools),
            None => self.policy.may_create && self.policy.check(&hit.name, &hit.name, false).is_ok(),
        }
    }

    fn describe(&self, name: &str) -> Result<Value> {
        let project = &self.cx.project;
        let mut shown = show(&self.cx, name)?.to_json();
        let mut tools: Vec<Tool> = serde_json::from_value(shown["tools"].take()).unwrap_or_default();
        if !self.policy.offers_any(name, &tools) {
            self.policy.check(name, tools.first().map_or(name, |tool| &tool.name), false)?;
        }
        tools.retain(|tool| self.policy.offers(name, tool));
        shown["tools"] = json!(tools);

        let files = project.specs().get_or_builtin(name).ok().flatten().map(|source| source.files).unwrap_or_default();
        let as_json = |content: Vec<u8>| match (content.len(), String::from_utf8(content)) {
            (..=MAX_SHOWN_FILE_BYTES, Ok(text)) => json!(text),
            (bytes, _) => json!({ "bytes": bytes }),
        };
        shown["files"] = files.into_iter().map(|(path, content)| (path, as_json(content))).collect();
        let stderr = project.journal().recent(STDERR_LINES, |line| line.name == name && !line.is_call()).into_iter();
        shown["stderr"] = stderr
            .filter_map(|line| if let Event::Stderr { text } = line.event { Some(text + "\n") } else { None })
            .collect::<String>()
            .into();
        Ok(shown)
    }

    async fn create(
        &self,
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
        let submission = Submission::from(self.source(arguments, &progress)?);
        let (name, tools) = (&submission.source.spec.name, declared(&submission.source.spec));
        if !self.policy.offers_any(name, &tools) {
            self.policy.check(name, tools.first().map_or(name, |tool| &tool.name), false)?;
        }

        let journal = self.cx.project.journal();
        let call = journal.begin_call(client, name, "smith_create");
        let created = factory::create(&self.cx, &submission, None, Options::default(), &progress).await;
        call.end(created.as_ref().err().map(ToString::to_string), false);
        // Announces the change now, without waiting for the next poll.
        self.snapshot();

        let mut created = created?;
        // The same request has built it, before the question.
        if is_just_approved {
            created.status = Status::Created;
        }
        let mut result = CallToolResult::structured(json!(created));
        for note in notes.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            notice::add(&mut result, note, notice::Form::Resource);
        }
        Ok(Answer { result, ask: created.ask })
    }

    /// A spec that arrives as text finds its files only among those that arrive with it.
    /// What it names in the project stays unread, unless it is the very spec that the project has.
    fn source(&self, CreateArguments { spec, name, files }: CreateArguments, progress: &Progress) -> Result<Source> {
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
                let known = self.cx.project.specs().get_or_builtin(&name)?;
                let mut known = known
                    .map_or_else(|| source_for(&self.cx.project, &name, |hit| self.offers_hit(hit), progress), Ok)?;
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
