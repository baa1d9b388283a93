//! What the tuning requests taught about each built-in tool: the words and meanings of those that it answers, and of
//! those that only came close. A description cannot say as much, since it does not list what a tool cannot do.

use std::collections::BTreeSet;

use super::{
    evidence::{Comparison, mean},
    sentence::Sentence,
    vocabulary::{Role, common_form, stem},
    weights::{Section, Signal, named},
};
use crate::embedding::Vector;

/// Of the tuning requests that were closest to a tool, how many with this word it answered, and how many it did not.
pub type Counts<'a> = &'a dyn Fn(&str) -> [f64; 2];

/// The sections that hold a tool's [`Counts`].
pub fn count_sections(Comparison { query, group, .. }: &Comparison) -> [String; 2] {
    ["answered", "missed"].map(|outcome| format!("{} {} {outcome}", query.method(), group.name))
}

/// The words that are counted, with synonyms as one.
pub fn counted_words(sentence: &Sentence) -> BTreeSet<String> {
    let words = sentence.words.iter().filter(|(_, term)| term.role != Role::Filler);
    words.map(|(word, term)| common_form(word, term)).collect()
}

/// A word that no request for this tool has had before is likely to name another job.
pub fn familiarity(comparison: &Comparison, counts: Counts) -> Vec<Signal> {
    let (mut leanings, mut are_strange, mut only_missed) = (Vec::new(), Vec::new(), false);
    for (word, term) in comparison.query.sentence.words.iter().filter(|(_, term)| term.role != Role::Filler) {
        let [answered, missed] = counts(&common_form(word, term));
        let is_strange = answered == 0.0 && !comparison.mentions(term);
        leanings.push(((answered + 0.5) / (missed + 0.5)).ln());
        are_strange.push(f64::from(is_strange));
        only_missed |= is_strange && missed > 0.0;
    }
    let strange: f64 = are_strange.iter().sum();
    named([
        ("a_strange_word", strange.min(1.0)),
        ("strange_words", strange.ln_1p()),
        ("strange_part", mean(&are_strange)),
        ("strange_first_word", are_strange.first().copied().unwrap_or_default()),
        ("a_word_of_misses", only_missed.into()),
        ("worst_word", leanings.iter().copied().reduce(f64::min).unwrap_or_default()),
        ("mean_word", mean(&leanings)),
    ])
}

/// The request's words and meaning, which have weights of their own for each tool.
pub fn of_the_tool(Comparison { query, group, .. }: &Comparison) -> Vec<Section> {
    let tool = format!("{} {}", query.method(), group.name);
    let stems: BTreeSet<_> = query.sentence.words.iter().map(|(word, _)| stem(word)).collect();
    let words = [("stems", stems), ("terms", counted_words(&query.sentence))].map(|(kind, words)| {
        // In a long request, each word says less.
        let strength = (words.len() as f64).powf(-0.25);
        let signals = words.into_iter().map(|word| (word.into(), strength)).collect();
        Section { name: format!("{tool} {kind}"), signals }
    });
    let meaning = query.meaning.iter().map(|(meaning, _)| by_dimension(format!("{tool} meaning"), &meaning.whole));
    meaning.chain(words).chain([Section { name: format!("{tool} prior"), signals: named([("prior", 1.0)]) }]).collect()
}

pub fn by_dimension(name: String, vector: &Vector) -> Section {
    let signals = vector.iter().enumerate().map(|(dimension, &value)| (dimension.to_string().into(), value.into()));
    Section { name, signals: signals.collect() }
}
