//! Finds an operation from a request, by its words and by its meaning, in this process.

mod candidate;
mod catalog;
mod evidence;
mod experience;
#[cfg(test)]
mod fit;
mod fitness;
#[cfg(test)]
mod labelled;
mod query;
mod rank;
#[cfg(test)]
mod regression;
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
pub use similar::Similar;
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

#[derive(Clone)]
pub struct Request {
    pub text: String,
    /// If more of the catalog's texts have no vector yet, words answer in place of waiting for them.
    pub max_new_texts: usize,
}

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
            model: None,
            stamps: None,
            groups: Vec::new(),
            vectors: Vectors::default(),
        }
    }

    /// Among the project's tools and the built-in ones that it does not shadow.
    pub fn search(&mut self, request: &Request, is_offered: Filter, progress: &Progress) -> Result<Found> {
        self.read_catalog()?;
        let obstacle = self.prepare_model(request.max_new_texts, progress).err();
        let model = self.model.as_ref().filter(|_| obstacle.is_none());
        let semantics = model.map(|model| Semantics { model, vectors: &self.vectors });
        Ok(Found {
            tools: rank::hits(&Query::read(&request.text, &self.groups, semantics)?, &self.groups, is_offered)?,
            ranked_by: if model.is_some() { SearchMethod::Hybrid } else { SearchMethod::Words },
            note: obstacle.map(|error| format!("this search went by words alone, since {}", error.in_one_line())),
        })
    }

    fn read_catalog(&mut self) -> Result<()> {
        let project = &self.project;
        let stamps = Some([project.index().path(), project.records().folder.clone(), project.path("tools")].map(stamp));
        if self.stamps != stamps {
            (self.groups, self.stamps) = (groups(catalog::read(project)?), stamps);
        }
        Ok(())
    }

    /// Loads the model, and gives every text of the catalog its vector.
    fn prepare_model(&mut self, max_new_texts: usize, progress: &Progress) -> Result<()> {
        let Some(files) = &self.model_files else { return Ok(()) };
        let passages = || self.groups.iter().flat_map(Group::candidates).flat_map(Candidate::passages);
        let path = self.project.state.join("search-vectors");
        if !self.vectors.missing(passages()).is_empty() {
            self.vectors.load(&path, passages());
        }
        let missing = self.vectors.missing(passages());
        if missing.len() > max_new_texts {
            return Err(Kind::NotFound.error("the catalog is still being indexed").hint("search again in a minute"));
        }
        let model = match &mut self.model {
            Some(model) => model,
            unloaded => unloaded.insert(Model::load(files)?),
        };
        if missing.is_empty() { Ok(()) } else { self.vectors.add(&missing, model, &path, progress) }
    }
}

impl From<&str> for Request {
    fn from(text: &str) -> Self {
        Self { text: text.into(), max_new_texts: usize::MAX }
    }
}

fn groups(tools: Vec<catalog::Tool>) -> Vec<Group> {
    let mut vocabulary = Vocabulary::default();
    tools.into_iter().map(|tool| Group::new(tool, &mut vocabulary)).collect()
}
