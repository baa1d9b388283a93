//! A run that has ended, with all that it takes to make a tool of it.

use serde::{Deserialize, Serialize};

use super::{Recording, Scrubber};
use crate::{
    error::{Kind, Result},
    exec::{Arguments, Code, Run, Work},
    store::Runs,
    text,
};

#[derive(Serialize, Deserialize)]
pub struct PastRun {
    pub id: String,
    /// The MCP client that has made it.
    pub owner: Option<String>,
    pub ending: Ending,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Failed,
    /// Its code holds a credential, so nothing of it is kept.
    WithCredential,
    Succeeded(Box<Success>),
}

#[derive(Serialize, Deserialize)]
pub struct Success {
    pub run: Run,
    /// What its command has read from stdin.
    pub stdin: String,
    pub seconds: u64,
    pub recording: Recording,
}

impl PastRun {
    /// It counts as failed until it has ended otherwise.
    pub fn new(id: String, owner: Option<String>) -> Self {
        Self { id, owner, ending: Ending::Failed }
    }

    /// Data loses its credentials. Code is never changed, so it is left out if it has one.
    pub fn end_with(&mut self, mut success: Success, scrubber: &Scrubber) {
        let Success { run, stdin, recording, .. } = &mut success;
        if recording.has_failed() {
            return;
        }
        if let Work::Code(Code { arguments: Arguments::Named(named), .. }) = &mut run.work {
            *named = scrubber.arguments(std::mem::take(named));
        }
        let mut code = run.texts();
        if run.reads_code_from_stdin() {
            code.push(stdin.clone());
        } else {
            *stdin = scrubber.text(stdin);
        }
        let has_credential = scrubber.finds_credential_in(&code.join("\n"));
        self.ending = if has_credential { Ending::WithCredential } else { Ending::Succeeded(success.into()) };
    }

    /// Gives the run with this ID, or for `last` the newest. With an `owner`, only that client's runs count.
    pub fn find(runs: &Runs, wanted: &str, owner: Option<&str>) -> Result<Self> {
        let ids = if wanted == "last" { runs.past_ids() } else { vec![wanted.into()] };
        for id in ids {
            let found = runs.past::<Self>(&id)?;
            if let Some(found) = found.filter(|found| owner.is_none() || found.owner.as_deref() == owner) {
                return Ok(found);
            }
        }
        let whose = if owner.is_some() { "this client" } else { "this project" };
        let which = if wanted == "last" { String::new() } else { format!(" `{}`", text::head(wanted, 80)) };
        let error = Kind::NotFound.error(format!("{whose} has no run{which} to keep"));
        Err(error.hint("run the code first; the last 100 runs can be kept for a week"))
    }
}
