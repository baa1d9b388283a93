//! All that is known about one tool without the engine.

use serde::Serialize;
use serde_json::Value;

use super::list::Identity;
use crate::{
    builtin,
    context::Context,
    error::{Error, Result},
    revision::Draft,
    sandbox::Access,
    store::{Changes, HistoryEntry, Offer, Record},
    tool_state::ToolState,
};

/// A face leaves out what does not apply.
#[derive(Serialize)]
pub struct Shown {
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    pub status: &'static str,
    /// The registered revision, or else the one that would be built.
    #[serde(flatten)]
    pub identity: Option<Identity>,
    pub approved: bool,
    /// The command that approves it, if it is registered and needs that.
    pub approve: Option<String>,
    pub permissions: Access,
    pub asks: Vec<String>,
    pub instructions: Option<String>,
    pub tools: Vec<Value>,
    /// A wrapped server's.
    pub prompts: Option<Vec<Value>>,
    pub resources: Option<Vec<Value>>,
    pub resource_templates: Option<Vec<Value>>,
    /// How its tools differed from the approved ones when it last ran.
    pub drift: Option<Changes>,
    pub spec: Option<String>,
    pub spec_text: Option<String>,
    pub spec_error: Option<Error>,
    /// What the project's files say, if that is not the registered revision.
    pub edited: Option<Identity>,
    pub pending: Option<Pending>,
    pub failed_draft: Option<FailedDraft>,
    #[serde(flatten)]
    pub built: Option<Built>,
}

#[derive(Serialize)]
pub struct Pending {
    #[serde(flatten)]
    pub identity: Identity,
    pub approve: String,
    pub asks: Vec<String>,
    pub spec_text: String,
}

#[derive(Serialize)]
pub struct FailedDraft {
    pub spec_text: String,
    pub error: Option<Error>,
}

#[derive(Serialize)]
pub struct Built {
    pub image: String,
    pub image_id: String,
    pub run: String,
    pub example: Value,
    pub tests: Tests,
    pub stale: bool,
    /// Oldest first.
    pub history: Vec<HistoryEntry>,
}

#[derive(Serialize)]
pub struct Tests {
    pub passed: usize,
    pub failed: usize,
    pub names: Vec<String>,
    /// The live tests among those, which were not run again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_earlier: Vec<String>,
    /// The live tests that a call's build has left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
}

pub fn show(cx: &Context, name: &str) -> Result<Shown> {
    let project = &cx.project;
    let waiting = cx.submitted(name);
    let failed = project.failed().get(name)?;
    let mut own = project.specs().get(name);
    let mut state = if project.index().contains(name)? {
        ToolState::read(cx, name)
    } else {
        ToolState::NotBuilt(project.specs().require(name).and_then(|source| cx.draft(&source.into())).map(Box::new))
    };
    if matches!(own, Ok(None))
        && state.registered().is_none()
        && waiting.is_none()
        && let Some(source) = builtin::source(name)?
    {
        own = Ok(Some(source.clone()));
        state = ToolState::BuiltIn(cx.draft(&source.into()).map(Box::new));
    }
    let spec_error = own.clone().err();
    let source = own.ok().flatten();
    let edit = match &state {
        ToolState::Damaged(error) => return Err(error.clone()),
        // A spec that cannot be read is still shown if something else is known of its tool.
        ToolState::NotBuilt(Err(error)) | ToolState::BuiltIn(Err(error))
            if source.is_some() || (waiting.is_none() && failed.is_none()) =>
        {
            return Err(error.clone());
        }
        ToolState::Edited(_, edit) | ToolState::Held(_, edit) => edit.as_ref().ok(),
        _ => None,
    };

    let registered = state.registered();
    let record = registered.map(|registered| &*registered.record);
    let revision = state.revision().or(waiting.as_ref().map(|draft| &draft.revision));
    let access = revision.map(|revision| revision.access.clone()).unwrap_or_default();
    let is_approved = state.is_approved() || access.is_empty();
    let spec = source.as_ref().or(waiting.as_ref().map(|draft| &draft.written)).map(|source| &source.spec);
    let declared = || spec.map(|spec| spec.listings()).unwrap_or_default();
    let spec_path = project.specs().path(name);
    let offer = record.and_then(|record| record.verified.offer.as_ref());
    let listed = |list: fn(&Offer) -> &Vec<Value>| offer.map(list).filter(|items| !items.is_empty()).cloned();
    let recorded_instructions = offer.and(record).and_then(|record| record.instructions.clone());
    Ok(Shown {
        prompts: listed(|offer| &offer.prompts),
        resources: listed(|offer| &offer.resources),
        resource_templates: listed(|offer| &offer.resource_templates),
        drift: registered.and_then(|registered| registered.drift.clone()),
        name: name.into(),
        version: record.map(|record| &record.version).or(spec.map(|spec| &spec.version)).cloned(),
        description: spec.map(|spec| spec.description.trim().into()),
        status: state.status(),
        identity: revision.map(Into::into),
        approved: is_approved,
        approve: revision.filter(|_| registered.is_some() && !is_approved).map(|revision| revision.approve_command()),
        asks: access.describe(),
        instructions: recorded_instructions.or_else(|| spec?.instructions.clone()),
        tools: if state.revision().is_some() { state.listed() } else { declared() },
        spec: spec_path.exists().then(|| project.label(&spec_path)),
        spec_text: source.as_ref().map(|source| source.document.text.clone()),
        spec_error,
        edited: edit.map(|draft| (&draft.revision).into()),
        pending: waiting.as_ref().map(pending),
        failed_draft: failed.map(|failed| FailedDraft {
            spec_text: failed.source.spec,
            error: failed.error.map(Error::without_repeats),
        }),
        built: record.map(|record| built(cx, record.clone(), &access, is_approved, state.is_stale())).transpose()?,
        permissions: access,
    })
}

fn pending(Draft { revision, written, .. }: &Draft) -> Pending {
    Pending {
        identity: revision.into(),
        approve: revision.approve_command(),
        asks: revision.access.describe(),
        spec_text: written.document.text.clone(),
    }
}

fn built(cx: &Context, record: Record, access: &Access, is_approved: bool, stale: bool) -> Result<Built> {
    Ok(Built {
        image: record.public_image(),
        run: cx.run_line(&record, access, is_approved),
        example: record.example_request(),
        stale,
        history: cx.project.history().entries(record.name())?,
        image_id: record.verified.image_id,
        tests: Tests {
            passed: record.verified.tests.len(),
            failed: 0,
            names: record.verified.tests,
            passed_earlier: record.verified.passed_earlier,
            skipped: record.verified.skipped,
        },
    })
}
