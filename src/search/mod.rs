//! Finds an operation from a request, by its words and by its meaning, in this process.

mod candidate;
mod catalog;
mod evidence;
#[cfg(test)]
mod fit;
#[cfg(test)]
mod labelled;
mod query;
mod rank;
mod request;
mod sentence;
mod similar;
#[cfg(test)]
mod tests;
mod vectors;
mod vocabulary;
mod weights;

use candidate::{Candidate, Group};
use query::{Query, Semantics};
pub use rank::{Filter, Hit};
pub use request::source_for;
use serde::Serialize;
pub use similar::{Similar, similar_to};
use vectors::Vectors;
use vocabulary::Vocabulary;

use crate::{
    embedding::{Model, ModelFiles},
    error::{Kind, Result},
    files::{Stamp, stamp},
    host::{Host, SearchMethod},
    progress::Progress,
    store::Project,
};

#[derive(Serialize)]
pub struct Found {
    /// Best first.
    pub tools: Vec<Hit>,
    pub ranked_by: SearchMethod,
    /// Why it went by words alone, unless the user chose that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// It reads nothing before its first search, and then keeps what it has read for the next.
pub struct Searcher {
    project: Project,
    /// `None` if the user has turned the model off.
    model_files: Option<ModelFiles>,
    /// If more texts than this have no vector yet, it goes by words in place of waiting for them.
    max_new_texts: usize,
    model: Option<Model>,
    /// The state of the files that `groups` was read from.
    stamps: Option<[Stamp; 3]>,
    groups: Vec<Group>,
    vectors: Vectors,
}

impl Searcher {
    pub fn new(host: &Host, project: &Project) -> Self {
        Self {
            project: project.clone(),
            model_files: (host.config.search == SearchMethod::Hybrid).then(|| ModelFiles::of(host)),
            max_new_texts: usize::MAX,
            model: None,
            stamps: None,
            groups: Vec::new(),
            vectors: Vectors::default(),
        }
    }

    pub fn indexing_at_most(self, max_new_texts: usize) -> Self {
        Self { max_new_texts, ..self }
    }

    /// Among the project's tools and the built-in ones that it does not shadow.
    pub fn search(&mut self, request: &str, is_offered: Filter, progress: &Progress) -> Result<Found> {
        self.read_catalog()?;
        let obstacle = self.prepare_model(progress).err();
        let model = self.model.as_ref().filter(|_| obstacle.is_none());
        let semantics = model.map(|model| Semantics { model, vectors: &self.vectors });
        Ok(Found {
            tools: rank::hits(&Query::read(request, &self.groups, semantics)?, &self.groups, is_offered)?,
            ranked_by: if model.is_some() { SearchMethod::Hybrid } else { SearchMethod::Words },
            note: obstacle.map(|error| {
                format!("this search went by words alone, since {error}; {}", error.hint.as_deref().unwrap_or_default())
            }),
        })
    }

    fn read_catalog(&mut self) -> Result<()> {
        let project = &self.project;
        let stamps = Some([project.index().path(), project.records().folder(), project.path("tools")].map(stamp));
        if self.stamps != stamps {
            (self.groups, self.stamps) = (groups(catalog::read(project)?), stamps);
        }
        Ok(())
    }

    /// Loads the model, and gives every text of the catalog its vector.
    fn prepare_model(&mut self, progress: &Progress) -> Result<()> {
        let Some(files) = &self.model_files else { return Ok(()) };
        let model = match &mut self.model {
            Some(model) => model,
            unloaded => unloaded.insert(Model::load(files)?),
        };
        let passages = || self.groups.iter().flat_map(Group::candidates).flat_map(Candidate::passages);
        if self.vectors.missing(passages()).is_empty() {
            return Ok(());
        }
        let path = self.project.state.join("search-vectors");
        self.vectors.load(&path, passages());
        let missing = self.vectors.missing(passages());
        if missing.len() > self.max_new_texts {
            return Err(Kind::NotFound.error("the catalog is still being indexed").hint("search again in a minute"));
        }
        self.vectors.add(&missing, model, &path, progress)
    }
}

fn groups(tools: Vec<catalog::Tool>) -> Vec<Group> {
    let mut vocabulary = Vocabulary::default();
    tools.into_iter().map(|tool| Group::new(tool, &mut vocabulary)).collect()
}
