//! As much grammar as a search needs: the leading verbs, and which way a conversion goes.

use super::vocabulary::{Role, Term, Vocabulary, plain, words};

#[derive(Default)]
pub struct Sentence {
    /// All but the fillers.
    pub terms: Vec<Term>,
    /// Only from the first two terms. Further on, a word like "build" or "release" is likely a noun.
    pub verbs: Vec<Term>,
    /// The formats before and after "to", "into" or "as". Both are empty unless the second has one.
    pub sources: Vec<Term>,
    pub targets: Vec<Term>,
}

impl Sentence {
    pub fn read(text: &str, vocabulary: &mut Vocabulary) -> Self {
        let text = plain(text);
        let mut words = words(&text).enumerate().peekable();
        let (mut sentence, mut has_turned) = (Self::default(), false);
        while let Some((place, word)) = words.next() {
            let term = vocabulary.term(word);
            match term.role {
                Role::Filler => {
                    has_turned |= matches!(word, "to" | "into" | "as") && !sentence.terms.is_empty();
                    continue;
                }
                Role::Format if has_turned => sentence.targets.push(term),
                Role::Format => sentence.sources.push(term),
                // "I saved" tells the story. It is not what is asked for.
                Role::Action if sentence.terms.len() < 2 && !word.ends_with("ed") => sentence.verbs.push(term),
                // An article gives an unknown verb away, as in "obliterate the table".
                Role::Thing if place == 0 && words.peek().is_some_and(|(_, next)| is_article(next)) => {
                    sentence.verbs.push(term);
                }
                _ => {}
            }
            sentence.terms.push(term);
        }
        if sentence.targets.is_empty() {
            sentence.sources.clear();
        }
        sentence
    }
}

fn is_article(word: &str) -> bool {
    matches!(word, "the" | "a" | "an" | "our" | "my" | "this" | "these" | "each" | "every")
}
