//! As much grammar as a search needs: the leading verbs, their object, whether it is a question, and which way a conversion goes.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::vocabulary::{Role, Term, Vocabulary, plain, words};
use crate::text;

/// A longer text is cut, which bounds the work.
const MAX_CHARS: usize = 1500;

static MCP_SERVER: LazyLock<Regex> =
    LazyLock::new(|| text::regex(r"(?i-u)\b(?:mcp|model context protocol(?: \(mcp\))?)[ -]servers?\b"));
/// "How do I" and "is there" ask for a tool that does something, and not for a fact.
static ASKS_FOR_A_TOOL: LazyLock<Regex> =
    LazyLock::new(|| text::regex(r"(?-u)^(?:how (?:do|can|to)|is there|(?:what|which) (?:can|will|tool))\b"));
const QUESTION_WORDS: &str = "what which who whom whose when where why how is are was were do does did has have any";

/// Every tool is an MCP server, so two texts that say so are no more alike for it.
pub fn without_mcp_server(text: &str) -> Cow<'_, str> {
    MCP_SERVER.replace_all(text, "")
}

#[derive(Default)]
pub struct Sentence {
    /// In lower case.
    pub words: Vec<(String, Term)>,
    /// All but the fillers.
    pub terms: Vec<Term>,
    pub is_question: bool,
    /// The first word, unless it is a filler or vague. It is often a verb that the lexicon lacks.
    pub opening: Option<Term>,
    /// The first term, if it is a verb that asks for more than a look.
    pub order: Option<Term>,
    /// Only from the first two terms that are not vague. Further on, a word like "build" or "release" is likely a noun.
    pub verbs: Vec<Term>,
    /// What a leading verb acts on: "password" in "generate a random password for me".
    pub object: Option<Term>,
    /// What a conversion starts from and ends in. Both are empty unless both have a term.
    pub sources: Vec<Term>,
    pub targets: Vec<Term>,
}

impl Sentence {
    pub fn read(text: &str, vocabulary: &mut Vocabulary) -> Self {
        let text = plain(&text::head(text, MAX_CHARS));
        let words: Vec<_> = words(&text).map(|word| (word.to_owned(), vocabulary.term(word))).collect();
        let opens_a_question = words.first().is_some_and(|(first, _)| QUESTION_WORDS.split(' ').any(|it| it == first));
        let (sources, targets) = conversion(&words).unwrap_or_default();
        let mut sentence = Self {
            is_question: opens_a_question && !ASKS_FOR_A_TOOL.is_match(text.trim_start()),
            opening: words
                .first()
                .map(|(_, term)| *term)
                .filter(|term| !matches!(term.role, Role::Filler | Role::Vague)),
            sources,
            targets,
            ..Self::default()
        };
        for (place, (word, term)) in words.iter().enumerate().filter(|(_, (_, term))| term.role != Role::Filler) {
            // An article gives an unknown verb away, as in "obliterate the table".
            let has_object = term.role == Role::Thing && words.get(place + 1).is_some_and(|(next, _)| is_article(next));
            let is_early = sentence.terms.iter().filter(|term| term.role != Role::Vague).nth(1).is_none();
            // "I saved" tells the story. It is not what is asked for.
            if (term.role == Role::Action && is_early && !word.ends_with("ed")) || (has_object && place == 0) {
                sentence.verbs.push(*term);
            }
            if sentence.terms.is_empty() && !sentence.is_question && (has_object || term.role == Role::Action) {
                sentence.order = Some(*term);
            }
            sentence.terms.push(*term);
        }
        let has_a_verb = |first: &Term| first.role == Role::Vague || sentence.verbs.first() == Some(first);
        let object = sentence.terms.first().filter(|first| has_a_verb(first)).and_then(|_| object(&words));
        Self { words, object, ..sentence }
    }
}

/// The last word of the first phrase after the first term.
fn object(words: &[(String, Term)]) -> Option<Term> {
    let after = words.iter().map(|(_, term)| *term).skip_while(|term| term.role == Role::Filler).skip(1);
    let phrase = after.skip_while(|term| matches!(term.role, Role::Filler | Role::Vague));
    phrase.take_while(|term| term.role != Role::Filler).filter(|term| term.role != Role::Vague).last()
}

/// The sources and the targets, around the first "to" or "from" that has a subject on each side.
fn conversion(words: &[(String, Term)]) -> Option<(Vec<Term>, Vec<Term>)> {
    let subjects = |words: &[(String, Term)]| {
        let subjects: Vec<_> = words.iter().map(|(_, term)| *term).filter(Term::is_subject).collect();
        (!subjects.is_empty()).then_some(subjects)
    };
    words.iter().enumerate().find_map(|(place, (word, _))| {
        let (before, after) = words.split_at(place);
        match &**word {
            "to" | "into" | "as" => subjects(before).zip(subjects(after)),
            "from" | "out" => subjects(after).zip(subjects(before)),
            _ => None,
        }
    })
}

fn is_article(word: &str) -> bool {
    matches!(word, "the" | "a" | "an" | "our" | "my" | "this" | "these" | "each" | "every")
}
