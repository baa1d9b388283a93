//! As much grammar as a search needs: the leading verbs, their object, and which way a conversion goes.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::vocabulary::{Role, Term, Vocabulary, plain, words};
use crate::text;

/// A longer text is cut, which bounds the work.
const MAX_CHARS: usize = 1500;

static MCP_SERVER: LazyLock<Regex> =
    LazyLock::new(|| text::regex(r"(?i-u)\b(?:mcp|model context protocol(?: \(mcp\))?)[ -]servers?\b"));

/// Every tool is an MCP server, so two texts that say so are no more alike for it.
pub fn without_mcp_server(text: &str) -> Cow<'_, str> {
    MCP_SERVER.replace_all(text, "")
}

#[derive(Default)]
pub struct Sentence {
    /// All but the fillers.
    pub terms: Vec<Term>,
    /// The first word, unless it is a filler or vague. It is often a verb that the lexicon lacks.
    pub opening: Option<Term>,
    /// Only from the first two terms that are not vague. Further on, a word like "build" or "release" is likely a noun.
    pub verbs: Vec<Term>,
    /// What a leading verb acts on: "password" in "generate a random password for me".
    pub object: Option<Term>,
    /// The formats before and after "to", "into" or "as". Both are empty unless the second has one.
    pub sources: Vec<Term>,
    pub targets: Vec<Term>,
}

impl Sentence {
    pub fn read(text: &str, vocabulary: &mut Vocabulary) -> Self {
        let text = plain(&text::head(text, MAX_CHARS));
        let mut words = words(&text).enumerate().peekable();
        let (mut sentence, mut has_turned, mut is_object) = (Self::default(), false, false);
        while let Some((place, word)) = words.next() {
            let term = vocabulary.term(word);
            if place == 0 && !matches!(term.role, Role::Filler | Role::Vague) {
                sentence.opening = Some(term);
            }
            let is_early = sentence.terms.iter().filter(|term| term.role != Role::Vague).nth(1).is_none();
            match term.role {
                Role::Filler => {
                    has_turned |= matches!(word, "to" | "into" | "as") && !sentence.terms.is_empty();
                    is_object &= sentence.object.is_none();
                    continue;
                }
                Role::Format if has_turned => sentence.targets.push(term),
                Role::Format => sentence.sources.push(term),
                // "I saved" tells the story. It is not what is asked for.
                Role::Action if is_early && !word.ends_with("ed") => sentence.verbs.push(term),
                // An article gives an unknown verb away, as in "obliterate the table".
                Role::Thing if place == 0 && words.peek().is_some_and(|(_, next)| is_article(next)) => {
                    sentence.verbs.push(term);
                }
                _ => {}
            }
            if is_object && term.role != Role::Vague {
                sentence.object = Some(term);
            }
            is_object |= sentence.terms.is_empty() && (term.role == Role::Vague || !sentence.verbs.is_empty());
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
