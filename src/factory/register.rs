//! Makes a verified image the project's tool.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Draft, Factory, Grant, Order};
use crate::{
    catalog::{Entry, Record, Shelf},
    error::Result,
    progress::Progress,
    sandbox::{Access, run_line},
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Created,
    Reused,
}

/// The answer to `create`.
#[derive(Serialize)]
pub struct Created {
    pub name: String,
    pub version: String,
    pub image: String,
    /// Where a pulled tool came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    pub spec: String,
    pub status: Status,
    pub approved: bool,
    /// The command to type, while it is not approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approve: Option<String>,
    /// Set if an earlier, approved revision goes on serving until this one is approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pending: bool,
    pub permissions: Access,
    pub run: String,
    pub tools: Vec<Value>,
    /// A whole JSON-RPC request.
    pub example: Value,
    pub tests: Tally,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

#[derive(Serialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

impl Factory {
    pub(super) fn check_unedited(&self, draft: &Draft, order: Order) -> Result<()> {
        if order.force || !draft.is_rendered { Ok(()) } else { draft.implementation.check_unedited(&draft.plan) }
    }

    /// Each step changes nothing if it has been done, so a killed run is finished by the next.
    pub(super) async fn register(
        &self,
        draft: &Draft,
        record: Record,
        status: Status,
        order: Order,
        progress: &Progress,
    ) -> Result<Created> {
        let (engine, project, grants) = (self.engine().await?, &self.project, self.project.grants(&self.host));
        let (name, image_id) = (draft.name(), record.verified.image_id());
        let mut image = project.own_image(name, &record.hash);
        // Tagging waits for the engine's disk, and looking does not.
        if status == Status::Created || engine.image_id(&image).await?.as_deref() != Some(image_id) {
            engine.tag(image_id, &image).await?;
        }
        if status == Status::Created {
            self.drop_draft_tag(draft).await;
        }

        let was_allowed = grants.allow(name, &record.hash, &draft.access)?;
        let approved = was_allowed || order.grant.is_some();
        let current = project.record(name)?;
        let pending = !approved
            && current.as_ref().is_some_and(|current| self.standing(current).is_ok_and(|(_, approved)| approved));
        if pending {
            project.shelve(Shelf::Pending, &draft.written, None)?;
        } else {
            let _lock = project.lock().await?;
            let mut batch = project.batch();
            if draft.is_rendered {
                draft.implementation.stage(&mut batch, &draft.plan, &draft.written)?;
            }
            let backups = project.stage_source(
                &mut batch,
                &draft.written,
                current.as_ref().map(|current| current.fingerprint.as_str()),
            )?;
            project.stage_record(&mut batch, &record)?;
            match order.grant {
                Some(Grant::AnyRevision) => grants.give(&mut batch, name, None, &draft.access)?,
                Some(Grant::ThisRevision) if !was_allowed => {
                    grants.give(&mut batch, name, Some(&record.hash), &draft.access)?
                }
                _ => {}
            }
            let adopted = if draft.written.spec.handlers().next().is_none() { project.entry(name)? } else { None };
            project.stage_entry(&mut batch, name, Some(&self.entry(draft, adopted.as_ref())))?;
            // Confirming the approved revision must not throw away another that waits.
            if status == Status::Created || order.grant.is_some() || project.is_pending_in_place(name)? {
                project.stage_clearing_shelves(&mut batch, name);
            }
            batch.commit()?;
            backups.iter().for_each(|folder| {
                progress.note(&format!("the earlier, unregistered text of {name} is kept in {}", folder.display()))
            });

            let holder = engine.image_id(&record.public_image()).await?;
            if holder.as_deref() == Some(image_id) {
                image = record.public_image();
            } else if order.from_shell || holder.is_none() {
                image = record.public_image();
                engine.tag(image_id, &image).await?;
            }
        }

        Ok(Created {
            name: name.into(),
            digest: draft.profile.pulled.clone(),
            spec: project.label(&project.spec_path(name)),
            status,
            approved,
            approve: (!approved).then(|| format!("smith approve {name}")),
            pending,
            permissions: draft.access.clone(),
            run: run_line(&image, &draft.access, &self.host, &project.root),
            image,
            tools: record.verified.tools().to_vec(),
            example: json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": record.example }),
            tests: Tally { passed: record.verified.tests().len(), failed: 0 },
            version: record.version,
            instructions: record.instructions,
        })
    }

    /// MCPSmith wrote its entries by hand, and they may say more than their specs, so those keep their words.
    pub(super) fn entry(&self, draft: &Draft, existing: Option<&Entry>) -> Entry {
        let (name, spec) = (draft.name(), &draft.source.spec);
        let (version, image) = (
            spec.version.clone(),
            draft.profile.pulled.clone().unwrap_or_else(|| format!("aiwg-mcp/{name}:{}", spec.version)),
        );
        if let Some(existing) = existing
            .filter(|existing| draft.written.spec.handlers().next().is_none() && !existing.description.is_empty())
        {
            return Entry { version, image, ..existing.clone() };
        }
        Entry {
            name: name.into(),
            version,
            description: spec.description.trim().into(),
            spec_path: format!("tools/{}", self.project.spec_path(name).file_name().unwrap_or_default().display()),
            implementation: format!("implementations/{name}/"),
            image,
            status: if spec.tests.is_empty() { "protocol-only" } else { "available" }.into(),
            tags: spec.tags.clone(),
            capabilities: spec.capabilities.clone(),
        }
    }
}
