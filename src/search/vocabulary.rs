//! Words to terms: stemmed, with synonyms folded together, and each with its role in a request.

use std::{collections::HashMap, sync::LazyLock};

use rust_stemmers::{Algorithm, Stemmer};

/// `lexicon.txt` says what each means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Filler,
    Vague,
    Action,
    Format,
    System,
    Thing,
}

/// A small number stands for the word, so that a large catalog is compared without comparing strings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub id: usize,
    pub role: Role,
}

impl Term {
    pub fn importance(&self) -> f64 {
        match self.role {
            Role::Format | Role::System => 1.5,
            Role::Action | Role::Thing => 1.0,
            Role::Vague | Role::Filler => 0.3,
        }
    }
}

#[derive(Default)]
struct Lexicon {
    /// By stem, the stem that stands for it and its synonyms, and their role.
    stems: HashMap<String, (String, Role)>,
    idioms: Vec<(&'static str, &'static str)>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut lexicon = Lexicon::default();
    for (kind, entries) in include_str!("lexicon.txt").lines().filter_map(|line| line.split_once(": ")) {
        let role = match kind {
            "filler" => Role::Filler,
            "vague" => Role::Vague,
            "action" => Role::Action,
            "format" => Role::Format,
            "system" => Role::System,
            "thing" => Role::Thing,
            "idiom" => {
                lexicon.idioms.extend(entries.split(", ").filter_map(|idiom| idiom.split_once('=')));
                continue;
            }
            _ => continue,
        };
        for synonyms in entries.split(' ') {
            let stems: Vec<_> = synonyms.split('=').map(stem).collect();
            lexicon.stems.extend(stems.iter().map(|word| (word.clone(), (stems[0].clone(), role))));
        }
    }
    lexicon
});

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into()
}

/// In lower case, with each idiom replaced by what it means.
pub fn plain(text: &str) -> String {
    LEXICON.idioms.iter().fold(text.to_lowercase(), |text, (idiom, meaning)| {
        if text.contains(idiom) { text.replace(idiom, &format!(" {meaning} ")) } else { text }
    })
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.contains(char::is_alphabetic)).flat_map(unglued)
}

/// Splits `html2md` and `pdftotext`.
fn unglued(word: &str) -> impl Iterator<Item = &str> {
    let is_format = |part: &str| LEXICON.stems.get(part).is_some_and(|(_, role)| *role == Role::Format);
    let mut halves = ["2", "to"].into_iter().filter_map(|glue| word.split_once(glue));
    let parts = match halves.find(|(from, to)| to.len() > 1 && is_format(from)) {
        Some((from, to)) => [from, "to", to],
        None => [word, "", ""],
    };
    parts.into_iter().filter(|part| !part.is_empty())
}

/// Remembers each word, since a catalog repeats few words many times and stemming is the slow part.
#[derive(Default)]
pub struct Vocabulary {
    words: HashMap<String, Term>,
    ids: HashMap<String, usize>,
}

impl Vocabulary {
    pub fn term(&mut self, word: &str) -> Term {
        if let Some(&known) = self.words.get(word) {
            return known;
        }
        let stem = stem(word);
        // The stemmer leaves the plural of "pdf" alone.
        let known = LEXICON.stems.get(&stem).or_else(|| LEXICON.stems.get(word.strip_suffix('s')?));
        let (stem, role) = known.cloned().unwrap_or((stem, Role::Thing));
        let next = self.ids.len();
        let term = Term { id: *self.ids.entry(stem).or_insert(next), role };
        self.words.insert(word.into(), term);
        term
    }
}
