//! What a request is compared with: a whole tool, or one of its operations.

use heck::ToSnakeCase;

use super::{
    catalog::{Operation, Tool},
    sentence::{Sentence, without_mcp_server},
    vectors::Passage,
    vocabulary::{Term, Vocabulary},
};
use crate::{builtin, text};

/// The rest of a description tends to be about arguments and limits.
const MAX_DESCRIPTION_CHARS: usize = 400;

/// A tool with several operations is a candidate, and so is each of them. A tool with one is a single candidate.
pub struct Group {
    pub name: String,
    pub is_registered: bool,
    /// Whether it has the name of a built-in tool. Creating one leaves this true, and so changes no score.
    pub is_shipped: bool,
    /// Whether it also says the same of itself, so that what was learned about the built-in tool holds for it.
    pub is_original: bool,
    pub tool: Candidate,
    pub operations: Vec<Candidate>,
}

pub struct Candidate {
    pub operation: Option<String>,
    /// The terms of that name, if it is one of several operations.
    pub name_terms: Vec<Term>,
    pub description: String,
    /// The description, capabilities and tags, without the name.
    pub prose: String,
    /// The name and the prose.
    pub whole: Passage,
    /// The name with the first sentence, and each capability.
    pub parts: Vec<Passage>,
    /// Sorted, and with repeats.
    pub terms: Vec<Term>,
    pub title: Sentence,
    /// The description.
    pub purpose: Sentence,
    /// The tags and each capability.
    others: Vec<Sentence>,
}

impl Group {
    pub fn new(Tool { entry, mut operations, is_registered, is_original }: Tool, vocabulary: &mut Vocabulary) -> Self {
        let (name, mut capabilities) = (as_words(&entry.name), entry.capabilities);
        let (mut title, only) = (name.clone(), if operations.len() == 1 { operations.pop() } else { None });
        if let Some(only) = &only {
            if as_words(&only.name) != name {
                title = format!("{name} {}", as_words(&only.name));
            }
            capabilities.extend(Some(shortened(&only.description)).filter(|own| *own != shortened(&entry.description)));
        }
        let tool = Candidate::new(&title, &entry.description, &capabilities, &entry.tags, vocabulary);
        let operations = operations.into_iter().map(|Operation { name: operation, description }| {
            let words = as_words(&operation);
            let candidate = Candidate::new(&format!("{name} {words}"), &description, &[], &[], vocabulary);
            Candidate { operation: Some(operation), name_terms: Sentence::read(&words, vocabulary).terms, ..candidate }
        });
        Self {
            is_shipped: builtin::names().any(|name| name == entry.name),
            name: entry.name,
            is_registered,
            is_original,
            tool: Candidate { operation: only.map(|only| only.name), ..tool },
            operations: operations.collect(),
        }
    }

    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        [&self.tool].into_iter().chain(&self.operations)
    }
}

impl Candidate {
    fn new(title: &str, description: &str, capabilities: &[String], tags: &[String], words: &mut Vocabulary) -> Self {
        let (description, tags) = (shortened(description), tags.join(", "));
        let (title, purpose) = (&*without_mcp_server(title), without_mcp_server(&description));
        let prose = [&*purpose, &capabilities.join(". "), &tags].join(" ").trim().to_owned();
        let lead = format!("{title}: {}", first_sentence(&purpose));

        let whole = Passage::new(format!("{title}: {prose}"));
        let (title, purpose) = (Sentence::read(title, words), Sentence::read(&purpose, words));
        let others: Vec<_> = [&tags].into_iter().chain(capabilities).map(|text| Sentence::read(text, words)).collect();
        let sentences = [&title, &purpose].into_iter().chain(&others);
        let mut terms: Vec<_> = sentences.flat_map(|sentence| &sentence.terms).copied().collect();
        terms.sort();
        Self {
            operation: None,
            name_terms: Vec::new(),
            whole,
            parts: [lead].into_iter().chain(capabilities.iter().cloned()).map(Passage::new).collect(),
            title,
            purpose,
            others,
            description,
            prose,
            terms,
        }
    }

    pub fn passages(&self) -> impl Iterator<Item = &Passage> {
        [&self.whole].into_iter().chain(&self.parts)
    }

    pub fn sentences(&self) -> impl Iterator<Item = &Sentence> {
        [&self.title, &self.purpose].into_iter().chain(&self.others)
    }

    pub fn count(&self, term: &Term) -> usize {
        self.terms.partition_point(|own| own <= term) - self.terms.partition_point(|own| own < term)
    }

    pub fn has(&self, term: &Term) -> bool {
        self.terms.binary_search(term).is_ok()
    }
}

/// `CreateMessage` and `create-message` both become `create message`.
fn as_words(name: &str) -> String {
    name.to_snake_case().replace('_', " ")
}

fn shortened(description: &str) -> String {
    text::head(description.trim(), MAX_DESCRIPTION_CHARS).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn first_sentence(text: &str) -> &str {
    [". ", "! ", "? "].iter().filter_map(|end| text.find(end)).min().map_or(text, |end| &text[..=end])
}
