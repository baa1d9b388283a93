//! A request, read for comparing it with candidates.

use super::{
    candidate::{Candidate, Group},
    sentence::{Sentence, without_mcp_server},
    vectors::Vectors,
    vocabulary::{Role, Term, Vocabulary},
};
use crate::{
    embedding::{Embedding, Model, Vector},
    error::Result,
};

/// BM25's usual constants.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

/// What a search by meaning needs.
#[derive(Clone, Copy)]
pub struct Semantics<'a> {
    pub model: &'a Model,
    pub vectors: &'a Vectors,
}

pub struct Query<'a> {
    /// Without a letter or a digit.
    pub is_blank: bool,
    pub sentence: Sentence,
    /// Each distinct term, with its inverse document frequency.
    pub terms: Vec<(Term, f64)>,
    mean_length: f64,
    /// `None` in a search by words.
    pub meaning: Option<(Meaning, Semantics<'a>)>,
}

/// A text as the model reads it.
pub struct Meaning {
    pub whole: Vector,
    /// All but the fillers.
    pub words: Vec<(Term, Vector)>,
}

impl<'a> Query<'a> {
    pub fn read(text: &str, groups: &[Group], semantics: Option<Semantics<'a>>) -> Result<Self> {
        let text = &without_mcp_server(text);
        let sentence = Sentence::read(text, &mut Vocabulary::default());
        let mut terms = sentence.terms.clone();
        terms.sort();
        terms.dedup();
        let candidates = || groups.iter().flat_map(Group::candidates);
        let count = candidates().count() as f64;
        let rarity = |term: &Term| {
            let holders = candidates().filter(|candidate| candidate.has(term)).count() as f64;
            ((count - holders + 0.5) / (holders + 0.5)).ln_1p()
        };
        let meaning = semantics.map(|semantics| Meaning::read(text, semantics.model)).transpose()?;
        Ok(Self {
            is_blank: !text.contains(char::is_alphanumeric),
            sentence,
            terms: terms.into_iter().map(|term| (term, rarity(&term))).collect(),
            mean_length: candidates().map(|candidate| candidate.terms.len()).sum::<usize>() as f64 / count,
            meaning: meaning.zip(semantics),
        })
    }

    /// The word that the sections of its weights begin with.
    pub fn method(&self) -> &'static str {
        if self.meaning.is_some() { "hybrid" } else { "words" }
    }

    pub fn closeness_section(&self) -> String {
        format!("{} closeness", self.method())
    }

    pub fn bm25(&self, candidate: &Candidate) -> f64 {
        let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * candidate.terms.len() as f64 / self.mean_length;
        let score = |(term, rarity): &(Term, f64)| {
            let count = candidate.count(term) as f64;
            rarity * count * (SATURATION + 1.0) / (count + SATURATION * length)
        };
        self.terms.iter().map(score).sum()
    }
}

impl Meaning {
    pub fn read(text: &str, model: &Model) -> Result<Self> {
        let (Embedding { whole, mut words }, mut vocabulary) = (model.embed(text)?, Vocabulary::default());
        words.retain(|(word, _)| word.contains(char::is_alphanumeric));
        let words = words.into_iter().map(|(word, vector)| (vocabulary.term(&word), vector));
        Ok(Self { whole, words: words.filter(|(term, _)| term.role != Role::Filler).collect() })
    }
}
