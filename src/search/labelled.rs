//! The labelled requests of `requests/`, for fitting and for tests. All are model-written and model-labelled.
//!
//! A line of `NAME.tsv` is the right answer, a tab and a request. The answer is a tool, `tool/operation`, or `-` for
//! none. `NAME.yaml` has the project's tools, if it has any. Weights are fitted only to the `tuning` sets.

use std::{fs, path::PathBuf};

use super::{
    Hit,
    candidate::{Candidate, Group},
    catalog::{Tool, with_built_in},
    groups,
    query::{Query, Semantics},
    rank,
    vectors::Vectors,
};
use crate::{embedding::tests::MODEL, host::SearchMethod, progress::Progress};

pub struct Catalog {
    pub groups: Vec<Group>,
    vectors: Option<Vectors>,
}

#[derive(Clone)]
pub struct Request {
    pub answer: String,
    pub text: String,
}

impl Catalog {
    pub fn new(own: Vec<Tool>, method: SearchMethod) -> Self {
        let own = own.into_iter().map(|tool| Tool { is_registered: true, ..tool });
        let groups = groups(with_built_in(own.collect()).unwrap());
        let vectors = (method == SearchMethod::Hybrid).then(|| {
            // The catalogs of all tests share the built-in tools' vectors.
            let (mut vectors, path) = (Vectors::default(), in_repository("target/tmp/search-vectors"));
            let passages = || groups.iter().flat_map(Group::candidates).flat_map(Candidate::passages);
            vectors.load(&path, passages());
            vectors.add(&vectors.missing(passages()), &MODEL, &path, &Progress::silent()).unwrap();
            vectors
        });
        Self { groups, vectors }
    }

    pub fn query(&self, request: &str) -> Query<'_> {
        let semantics = self.vectors.as_ref().map(|vectors| Semantics { model: &MODEL, vectors });
        Query::read(request, &self.groups, semantics).unwrap()
    }

    pub fn search(&self, request: &str) -> Vec<Hit> {
        rank::hits(&self.query(request), &self.groups, &|_, _| true).unwrap()
    }
}

impl Request {
    pub fn has_answer(&self) -> bool {
        self.answer != "-"
    }

    pub fn is_answered_by(&self, name: &str, operation: Option<&str>) -> bool {
        self.answer == name || operation.is_some_and(|operation| self.answer == format!("{name}/{operation}"))
    }
}

pub fn tools(set: &str) -> Vec<Tool> {
    let path = in_repository(&format!("src/search/requests/{set}.yaml"));
    if path.exists() { serde_yaml::from_slice(&fs::read(path).unwrap()).unwrap() } else { Vec::new() }
}

pub fn requests(set: &str) -> Vec<Request> {
    let lines = fs::read_to_string(in_repository(&format!("src/search/requests/{set}.tsv"))).unwrap();
    let pairs = lines.lines().map(|line| line.split_once('\t').unwrap());
    pairs.map(|(answer, text)| Request { answer: answer.into(), text: text.into() }).collect()
}

pub fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}
