//! What a tool says about itself.

use super::{
    sentence::Sentence,
    vocabulary::{Term, Vocabulary, plain, words},
};
use crate::store::Entry;

pub struct Profile<'a> {
    pub entry: &'a Entry,
    pub is_builtin: bool,
    /// The name first, then the description and each capability.
    pub sentences: Vec<Sentence>,
    tags: Vec<Term>,
}

impl<'a> Profile<'a> {
    pub fn new(entry: &'a Entry, is_builtin: bool, vocabulary: &mut Vocabulary) -> Self {
        let texts = [&entry.name, &entry.description].into_iter().chain(&entry.capabilities);
        let sentences = texts.map(|text| Sentence::read(text, vocabulary)).collect();
        let tags = words(&plain(&entry.tags.join(" "))).map(|word| vocabulary.term(word)).collect();
        Self { entry, is_builtin, sentences, tags }
    }

    /// Whether its name or its tags have the term.
    pub fn is_about(&self, term: &Term) -> bool {
        self.sentences[0].terms.contains(term) || self.tags.contains(term)
    }

    pub fn mentions(&self, term: &Term) -> bool {
        self.tags.contains(term) || self.sentences.iter().any(|sentence| sentence.terms.contains(term))
    }
}
