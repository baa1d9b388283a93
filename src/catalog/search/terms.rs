//! Text to terms: split, stemmed, and with synonyms folded together.

use std::{collections::HashMap, sync::LazyLock};

use rust_stemmers::{Algorithm, Stemmer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Filler,
    Vague,
    Action,
    Format,
    System,
    Thing,
}

/// What means one thing in several words, or in none.
const PHRASES: [(&str, &str); 22] = [
    ("->", " to "),
    ("comma delimited", "csv"),
    ("comma-delimited", "csv"),
    ("[].", " jq "),
    ("version control", "git"),
    ("source control", "git"),
    ("how many", "count"),
    ("json lines", "jsonl"),
    (".db", " sqlite db"),
    ("who ", "author "),
    ("→", " to "),
    ("comma-separated", "csv"),
    ("comma separated", "csv"),
    ("tab-separated", "csv"),
    ("checked in", "committed"),
    ("word doc", "docx doc"),
    ("to word", "to docx"),
    ("json schema", "jsonschema"),
    ("pull request", "github"),
    ("read-only", "readonly"),
    (".[", " jq "),
    ("[] |", " jq "),
];

/// By stem, the stem that stands for it and its synonyms, and their role.
static LEXICON: LazyLock<HashMap<String, (String, Role)>> = LazyLock::new(|| {
    let lines = include_str!("lexicon.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(": "));
    let mut lexicon = HashMap::new();
    for (kind, groups) in lines {
        let role = match kind {
            "filler" => Role::Filler,
            "vague" => Role::Vague,
            "action" => Role::Action,
            "format" => Role::Format,
            "system" => Role::System,
            _ => Role::Thing,
        };
        for group in groups.split(' ') {
            let stems: Vec<_> = group.split('=').map(stem).collect();
            lexicon.extend(stems.iter().map(|word| (word.clone(), (stems[0].clone(), role))));
        }
    }
    lexicon
});

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into()
}

/// A term is a small number, so that a large catalog is compared without comparing strings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub id: usize,
    pub role: Role,
    /// Whether "to" or "into" stands before it, as before the target of a conversion.
    pub is_target: bool,
    /// Whether a filler word, such as "in" or "the", stands before it.
    pub starts_phrase: bool,
}

/// Remembers each word, since a catalog repeats few words many times and stemming is the slow part.
#[derive(Default)]
pub struct Vocabulary {
    words: HashMap<String, (usize, Role)>,
    stems: HashMap<String, usize>,
}

impl Vocabulary {
    pub fn len(&self) -> usize {
        self.stems.len()
    }

    pub fn terms(&mut self, text: &str) -> Vec<Term> {
        let text = PHRASES.iter().fold(text.to_lowercase(), |text, (phrase, word)| {
            if text.contains(phrase) { text.replace(phrase, word) } else { text }
        });
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.contains(char::is_alphabetic));
        let (mut terms, mut is_target, mut starts_phrase) = (Vec::new(), false, false);
        for word in words.flat_map(unglued) {
            let (id, mut role) = self.look_up(word);
            // "I saved" and "we're moving" tell the story. They are not what is asked for.
            if role == Role::Action && (word.ends_with("ed") || (word.ends_with("ing") && starts_phrase)) {
                role = Role::Thing;
            }
            if role != Role::Filler {
                terms.push(Term { id, role, is_target, starts_phrase });
            }
            starts_phrase = role == Role::Filler;
            is_target =
                matches!(word, "to" | "into" | "as") || (is_target && matches!(role, Role::Filler | Role::Vague));
        }
        terms
    }

    fn look_up(&mut self, word: &str) -> (usize, Role) {
        if let Some(&known) = self.words.get(word) {
            return known;
        }
        let stem = stem(word);
        // The stemmer leaves the plural of "pdf" alone.
        let known = LEXICON.get(&stem).or_else(|| LEXICON.get(word.strip_suffix('s')?));
        let (stem, role) = known.cloned().unwrap_or((stem, Role::Thing));
        let next = self.stems.len();
        let found = (*self.stems.entry(stem).or_insert(next), role);
        self.words.insert(word.into(), found);
        found
    }
}

/// Splits `html2md` and `pdftotext`.
fn unglued(word: &str) -> Vec<&str> {
    let is_format = |part: &str| LEXICON.get(part).is_some_and(|(_, role)| *role == Role::Format);
    let halves = ["2", "to"]
        .into_iter()
        .filter_map(|glue| word.split_once(glue))
        .find(|(from, to)| to.len() > 1 && is_format(from));
    halves.map_or_else(|| vec![word], |(from, to)| vec![from, "to", to])
}
