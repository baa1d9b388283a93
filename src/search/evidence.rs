//! How a candidate compares with a request, and the signals that tell which candidate is the closest.

use super::{
    candidate::{Candidate, Group},
    query::Query,
    vocabulary::{Role, Term},
    weights::{Signal, named},
};

/// A long request is mostly background, so it is also judged by the few of its words that fit best.
pub const KEY_WORDS: usize = 3;

pub struct Comparison<'a> {
    pub query: &'a Query<'a>,
    pub group: &'a Group,
    pub candidate: &'a Candidate,
}

impl Comparison<'_> {
    /// Is it closer to the request than the other candidates are?
    pub fn closeness(&self) -> Vec<Signal> {
        let Self { query, group, candidate } = self;
        let name = &candidate.name_terms;
        let mut signals = vec![
            ("bm25", query.bm25(candidate)),
            ("lacks_a_format", (self.lacking(Role::Format) > 0).into()),
            // This tells `issues_create` from `issues_create_comment`.
            ("whole_name", (!name.is_empty() && name.iter().all(|term| query.sentence.terms.contains(term))).into()),
            ("capabilities", (candidate.parts.len() as f64).ln()),
            // The built-in tools say far more about themselves than others do, and would win too often by that.
            ("built_in", group.is_shipped.into()),
        ];
        signals.extend(match &query.meaning {
            Some((meaning, semantics)) => [
                ("closest_passage", self.closest_passage()),
                ("key_words", self.key_words()),
                ("whole_tool", semantics.vectors.similarity(&group.tool.whole, &meaning.whole)),
            ],
            None => [
                ("shared_terms", (self.shared_terms().count() as f64).ln_1p()),
                ("coverage", self.coverage()),
                ("operation", (!name.is_empty()).into()),
            ],
        });
        named(signals)
    }

    pub fn closest_passage(&self) -> f64 {
        let Some((meaning, semantics)) = &self.query.meaning else { return 0.0 };
        let similarity = |passage| semantics.vectors.similarity(passage, &meaning.whole);
        self.candidate.passages().map(similarity).fold(0.0, f64::max)
    }

    pub fn shared_terms(&self) -> impl Iterator<Item = &Term> {
        self.query.terms.iter().map(|(term, _)| term).filter(|term| self.mentions(term))
    }

    fn key_words(&self) -> f64 {
        let Some((meaning, semantics)) = &self.query.meaning else { return 0.0 };
        let fits = meaning.words.iter().map(|(_, word)| semantics.vectors.similarity(&self.candidate.whole, word));
        let mut fits: Vec<_> = fits.collect();
        fits.sort_by(|a, b| b.total_cmp(a));
        mean(&fits[..fits.len().min(KEY_WORDS)])
    }

    /// From 0 to 1, how much of the request it mentions, with rare terms counting more.
    pub fn coverage(&self) -> f64 {
        let all: f64 = self.query.terms.iter().map(|(_, rarity)| rarity).sum();
        self.query.terms.iter().filter(|(term, _)| self.mentions(term)).map(|(_, rarity)| rarity / all).sum()
    }

    /// An operation need not repeat what its tool says.
    pub fn mentions(&self, term: &Term) -> bool {
        self.candidate.has(term) || self.group.tool.has(term)
    }

    /// How many of the request's terms with this `role` it does not mention.
    pub fn lacking(&self, role: Role) -> usize {
        self.query.terms.iter().filter(|(term, _)| term.role == role && !self.mentions(term)).count()
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}
