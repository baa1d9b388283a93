//! Where a tool stands on this machine. Every face shows this, and the runner acts on it.

use std::{sync::Arc, time::SystemTime};

use serde::Serialize;
use serde_json::Value;

use crate::{
    context::Context,
    error::{Error, Kind, Result},
    revision::{Draft, Revision},
    sandbox::{Profile, unseen_writes},
    spec::Spec,
    store::{Changes, Record},
    trust::Decision,
};

pub enum ToolState {
    /// smith has its spec, and the project has not created it.
    BuiltIn(Result<Box<Draft>>),
    /// This machine has not built the project's spec, as after a clone.
    NotBuilt(Result<Box<Draft>>),
    /// It is registered as the project's files have it, though it may lack its grant.
    Current(Registered),
    /// The project's files have been edited since it was registered, and the next call builds them.
    Edited(Registered, Result<Box<Draft>>),
    /// The project's files differ, and no call builds them: it is rolled back, or they only name another pulled image.
    Held(Registered, Result<Box<Draft>>),
    /// What this machine stores about it cannot be read.
    Damaged(Error),
}

/// The revision that this machine has built and tested.
pub struct Registered {
    pub record: Box<Record>,
    pub revision: Revision,
    pub decision: Decision,
    /// How its server's tools differed from the approved ones when it last ran.
    pub drift: Option<Changes>,
}

/// A revision that waits for the user's approval.
pub struct Waiting {
    pub revision: Revision,
    pub reason: WaitsBecause,
    /// `None` for the registered revision.
    pub spec: Option<Arc<Spec>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaitsBecause {
    /// It was submitted, and is not the registered revision.
    Submitted,
    /// It is registered, and its calls are refused.
    Registered,
    /// It is what the project's files say now, and the tool's calls are refused.
    Edited,
    NotBuilt,
    /// It is approved, and its server now lists other tools.
    ToolsChanged,
}

impl Registered {
    pub fn read(cx: &Context, name: &str) -> Result<Option<Self>> {
        let Some(record) = cx.project.records().get(name)? else { return Ok(None) };
        let revision = cx.revision_of(&record)?;
        let decision = cx.grants().decide(&revision, None)?;
        let drift = record.verified.offer.as_ref().and_then(|_| cx.project.drifts().get(name, &revision.id));
        Ok(Some(Self { record: record.into(), revision, decision, drift: drift.and_then(|drift| drift.changes()) }))
    }
}

impl ToolState {
    /// For a tool of the project, or a name that may be one.
    pub fn read(cx: &Context, name: &str) -> Self {
        let in_project = cx.draft_in_project(name).transpose().map(|draft| draft.map(Box::new));
        match Registered::read(cx, name) {
            Ok(Some(registered)) => Self::of(registered, in_project).unless_edit_is_mounted(cx, name),
            Ok(None) => Self::NotBuilt(in_project.unwrap_or_else(|| Err(cx.project.unknown(name)))),
            Err(error) => Self::Damaged(error),
        }
    }

    /// Gives the same for a list of many tools, and reads no spec again whose files have not changed.
    pub fn read_cached(cx: &Context, name: &str) -> Self {
        if cx.project.unedited().contains(name)
            && let Ok(Some(registered)) = Registered::read(cx, name)
        {
            return Self::Current(registered);
        }
        let began = SystemTime::now();
        let state = Self::read(cx, name);
        if let Self::Current(_) = state {
            cx.project.unedited().insert(name, began);
        }
        state
    }

    /// `in_project` is what the project's files say, unless it has no spec.
    fn of(registered: Registered, in_project: Option<Result<Box<Draft>>>) -> Self {
        match in_project {
            None => Self::Current(registered),
            Some(Ok(draft)) if draft.revision.id == registered.revision.id => Self::Current(registered),
            Some(edit) if registered.record.is_pinned => Self::Held(registered, edit),
            Some(Ok(draft))
                if draft.profile.pulled.is_some() && draft.written.fingerprint() == registered.record.fingerprint =>
            {
                Self::Held(registered, Ok(draft))
            }
            Some(edit) => Self::Edited(registered, edit),
        }
    }

    /// A rollback returns to the copies in an image, and cannot keep a command from running the project's own files.
    fn unless_edit_is_mounted(self, cx: &Context, name: &str) -> Self {
        let is_mounted = matches!(&self, Self::Held(_, Ok(edit)) if edit.source.may_run_mounted_files());
        match (is_mounted.then(|| self.changed_file(cx)).flatten(), self) {
            (Some(path), Self::Held(registered, _)) => {
                let error =
                    Kind::Usage.error(format!("{name} is rolled back, and would run {path} as it has been edited"));
                Self::Edited(registered, Err(error.hint(format!("restore that file, or run `smith create {name}`"))))
            }
            (_, state) => state,
        }
    }

    pub fn registered(&self) -> Option<&Registered> {
        match self {
            Self::Current(registered) | Self::Edited(registered, _) | Self::Held(registered, _) => Some(registered),
            Self::BuiltIn(_) | Self::NotBuilt(_) | Self::Damaged(_) => None,
        }
    }

    /// Gives the registered revision, if that is the one which a call gets.
    pub fn in_use(&self) -> Option<&Registered> {
        self.registered().filter(|_| !matches!(self, Self::Edited(..)))
    }

    /// Gives the revision that a call or `create` would build, if it can be read.
    pub fn unbuilt(&self) -> Option<&Draft> {
        match self {
            Self::BuiltIn(Ok(draft)) | Self::NotBuilt(Ok(draft)) | Self::Edited(_, Ok(draft)) => Some(draft),
            _ => None,
        }
    }

    /// Gives the registered revision, or else the one that would be built.
    pub fn revision(&self) -> Option<&Revision> {
        self.registered().map(|registered| &registered.revision).or(self.unbuilt().map(|draft| &draft.revision))
    }

    /// Gives that of the revision which a call would get.
    pub fn profile(&self) -> Option<&Profile> {
        self.unbuilt().map(|draft| &draft.profile).or(self.registered().map(|registered| &registered.record.profile))
    }

    /// Says how it could write without smith seeing that, as the end of a sentence.
    pub fn unseen_writes(&self) -> Option<String> {
        unseen_writes(self.profile()?, &self.revision()?.access, self.operations().len())
    }

    /// Whether the registered revision has its grant.
    pub fn is_approved(&self) -> bool {
        self.registered().is_some_and(|registered| registered.decision.is_authorized())
    }

    /// Whether the project's files are not the registered revision.
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Edited(..) | Self::Held(..))
    }

    /// Gives the word for it in `list`, `show` and on the page.
    pub fn status(&self) -> &'static str {
        match self {
            Self::BuiltIn(_) => "built-in",
            Self::NotBuilt(_) => "not-built",
            Self::Edited(..) => "edited",
            Self::Damaged(_) => "damaged",
            Self::Current(_) | Self::Held(..) if !self.is_approved() => "needs-approval",
            Self::Current(one) | Self::Held(one, _) if one.record.verified.tests.is_empty() => "protocol-only",
            Self::Current(_) | Self::Held(..) => "available",
        }
    }

    /// Gives the operations that a call may name. Only a build tells those of a wrapped server.
    pub fn operations(&self) -> Vec<Value> {
        match self.unbuilt().filter(|draft| !draft.profile.program.is_wrapped()) {
            Some(draft) => draft.source.spec.listings(),
            None => self.registered().map(|registered| registered.record.verified.tools.clone()).unwrap_or_default(),
        }
    }

    /// Gives the operations that may be listed, which leaves out those that its server has changed.
    pub fn listed(&self) -> Vec<Value> {
        let mut tools = self.operations();
        if let Some(drift) = self.registered().and_then(|registered| registered.drift.as_ref()) {
            tools.retain(|tool| !tool["name"].as_str().is_some_and(|name| drift.affect(name)));
        }
        tools
    }

    /// Gives the newest revision of the tool `name` that waits, if any does.
    pub fn waiting(&self, cx: &Context, name: &str) -> Result<Option<Waiting>> {
        let of_draft = |draft: &Draft, reason| {
            Some(Waiting { revision: draft.revision.clone(), reason, spec: Some(draft.source.spec.clone()) })
        };
        if let Some(draft) = cx.submitted(name) {
            return Ok(of_draft(&draft, WaitsBecause::Submitted));
        }
        if let Some(draft) = self.unbuilt()
            && !cx.grants().decide(&draft.revision, None)?.is_authorized()
        {
            let is_edit = self.registered().is_some();
            return Ok(of_draft(draft, if is_edit { WaitsBecause::Edited } else { WaitsBecause::NotBuilt }));
        }
        let Some(Registered { revision, decision, drift, .. }) = self.in_use() else { return Ok(None) };
        let reason = match decision {
            Decision::Ask(_) => Some(WaitsBecause::Registered),
            Decision::Authorized(_) => drift.as_ref().map(|_| WaitsBecause::ToolsChanged),
        };
        Ok(reason.map(|reason| Waiting { revision: revision.clone(), reason, spec: None }))
    }

    /// Gives a sentence for whoever uses the registered revision of `name`, if that is not the newest.
    pub fn newer_notice(&self, cx: &Context, name: &str) -> Option<String> {
        if let Some(waiting) = cx.submitted(name) {
            let approve = waiting.revision.approve_command();
            return Some(format!(
                "a newer revision of {name} waits for the user to run `{approve}`; this is the approved one"
            ));
        }
        let which = match self {
            Self::Held(registered, _) if registered.record.is_pinned => "one that it was rolled back to,",
            Self::Edited(..) | Self::Held(..) => "last tested one",
            _ => return None,
        };
        let what = self.changed_file(cx).unwrap_or_else(|| format!("the spec of {name}"));
        Some(format!("{what} has changed; this is the {which} until `smith create {name}`"))
    }

    /// Gives a file of the project that is no longer as it was tested.
    pub fn changed_file(&self, cx: &Context) -> Option<String> {
        let (Self::Edited(registered, Ok(edit)) | Self::Held(registered, Ok(edit))) = self else { return None };
        let Revision { name, id, .. } = &registered.revision;
        let now = Some(&edit.written.project_files().files).filter(|files| !files.is_empty())?;
        let tested = cx.project.history().get(name, id).ok()??.submission().ok()?.source;
        let tested = &tested.project_files().files;
        now.keys().chain(tested.keys()).find(|path| now.get(*path) != tested.get(*path)).cloned()
    }
}
