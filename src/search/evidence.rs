//! The signals that speak for and against a candidate. `weights.json` says how much each counts.
//!
//! Two questions are asked apart, because they need different signals. Sharing a request's subject makes a tool the
//! closest one, and says little about whether it does the job: "pause a DAG" is closest to a tool that reruns one.

use super::{
    candidate::{Candidate, Group},
    query::{Meaning, Query},
    vocabulary::{Role, Term},
};
use crate::{embedding::similarity, error::Result};

/// A long request is mostly background, so it is also judged by the few of its words that fit best.
const KEY_WORDS: usize = 3;

pub type Signal = (&'static str, f64);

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
            ("lacks_a_format", self.lacks(Role::Format)),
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
                ("shared_terms", (self.shared_terms() as f64).ln_1p()),
                ("coverage", self.coverage()),
                ("operation", (!name.is_empty()).into()),
            ],
        });
        signals
    }

    /// Given that it is the closest, by its `share` of the first question's odds: does it do what is asked?
    pub fn fitness(&self, share: f64) -> Result<Vec<Signal>> {
        let Self { query, group, candidate } = self;
        let (sentence, share) = (&query.sentence, share.min(0.999));
        let missing_verbs: Vec<_> = sentence.verbs.iter().filter(|verb| !candidate.has(verb)).collect();
        let lacks_the_verb = !missing_verbs.is_empty();
        let lacks_the_object = f64::from(sentence.object.is_some_and(|object| !self.mentions(&object)));
        let mut signals = vec![
            ("prior", 1.0),
            ("share", share.ln()),
            ("lead", (share / (1.0 - share)).ln()),
            ("capabilities", (candidate.parts.len() as f64).ln()),
            ("shared_terms", (self.shared_terms() as f64).ln_1p()),
            ("shares_a_term", (self.shared_terms() > 0).into()),
            ("lacks_a_format", self.lacks(Role::Format)),
            ("lacks_a_system", self.lacks(Role::System)),
            ("other_direction", self.goes_the_other_way().into()),
            ("has_no_opening", sentence.opening.is_none().into()),
            ("lacks_the_opening", sentence.opening.is_some_and(|opening| !candidate.has(&opening)).into()),
            ("lacks_the_verb", lacks_the_verb.into()),
            ("its_tool_has_the_verb", (lacks_the_verb && missing_verbs.iter().all(|verb| group.tool.has(verb))).into()),
            ("lacks_the_object", lacks_the_object),
            // The longer a request is, the likelier its object is mere detail.
            ("lacks_the_object_per_term", lacks_the_object / sentence.terms.len().max(1) as f64),
        ];
        let Some((request, semantics)) = &query.meaning else {
            signals.push(("coverage", self.coverage()));
            return Ok(signals);
        };

        // What the candidate lacks may be there in other words, so each word is compared with the other side's nearest.
        let prose = Meaning::read(&candidate.prose, semantics.model)?;
        let asked = |is_wanted: &dyn Fn(&Term) -> bool| nearness(request, &prose, is_wanted);
        let (all_asked, offered) = (asked(&|_| true), nearness(&prose, request, &|_| true));
        signals.extend([
            ("closest_passage", self.closest_passage()),
            ("prose", similarity(&request.whole, &prose.whole)),
            ("near_missing_verb", lowest(&asked(&|term| missing_verbs.contains(&term)))),
            ("near_missing_word", asked(&|term| !self.mentions(term)).into_iter().reduce(f64::max).unwrap_or(0.5)),
            ("near_first_word", all_asked.first().copied().unwrap_or_default()),
            ("near_first_words", lowest(&all_asked[..all_asked.len().min(KEY_WORDS)])),
            ("near_all_words", mean(&all_asked)),
            ("near_own_first_word", offered.first().copied().unwrap_or_default()),
            ("near_all_own_words", mean(&offered)),
        ]);
        Ok(signals)
    }

    pub fn closest_passage(&self) -> f64 {
        let Some((meaning, semantics)) = &self.query.meaning else { return 0.0 };
        let similarity = |passage| semantics.vectors.similarity(passage, &meaning.whole);
        self.candidate.passages().map(similarity).fold(0.0, f64::max)
    }

    pub fn shared_terms(&self) -> usize {
        self.query.terms.iter().filter(|(term, _)| self.mentions(term)).count()
    }

    fn key_words(&self) -> f64 {
        let Some((meaning, semantics)) = &self.query.meaning else { return 0.0 };
        let fits = meaning.words.iter().map(|(_, word)| semantics.vectors.similarity(&self.candidate.whole, word));
        let mut fits: Vec<_> = fits.collect();
        fits.sort_by(|a, b| b.total_cmp(a));
        mean(&fits[..fits.len().min(KEY_WORDS)])
    }

    /// From 0 to 1, how much of the request it mentions, with rare terms counting more.
    fn coverage(&self) -> f64 {
        let all: f64 = self.query.terms.iter().map(|(_, rarity)| rarity).sum();
        self.query.terms.iter().filter(|(term, _)| self.mentions(term)).map(|(_, rarity)| rarity / all).sum()
    }

    /// An operation need not repeat what its tool says.
    fn mentions(&self, term: &Term) -> bool {
        self.candidate.has(term) || self.group.tool.has(term)
    }

    fn lacks(&self, role: Role) -> f64 {
        self.query.terms.iter().any(|(term, _)| term.role == role && !self.mentions(term)).into()
    }

    /// Whether the request converts to a format that the candidate only ever converts from.
    fn goes_the_other_way(&self) -> bool {
        let sentence = &self.query.sentence;
        // Without either, as in "I need to read HTML", the "to" is no conversion.
        let converts = !sentence.sources.is_empty() || !sentence.verbs.is_empty();
        converts && sentence.targets.first().is_some_and(|target| self.candidate.only_sources.contains(target))
    }
}

/// For each wanted word of `text`, its similarity to the nearest word of `other`.
fn nearness(text: &Meaning, other: &Meaning, is_wanted: &dyn Fn(&Term) -> bool) -> Vec<f64> {
    let nearest = |word| other.words.iter().map(|(_, other)| similarity(word, other)).fold(0.0, f64::max);
    text.words.iter().filter(|(term, _)| is_wanted(term)).map(|(_, word)| nearest(word)).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

fn lowest(values: &[f64]) -> f64 {
    values.iter().copied().reduce(f64::min).unwrap_or_default()
}
