//! Words to terms: stemmed, with the synonyms of `lexicon.txt` folded together, and each with its role in a request.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::LazyLock,
};

use rust_stemmers::{Algorithm, Stemmer};

/// `lexicon.txt` says what each means. A word that is not there is a thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Filler,
    Vague,
    Action,
    Format,
    System,
    Thing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// A hash of the stem, so that a large catalog is compared without comparing strings.
    id: u64,
    pub role: Role,
}

impl Term {
    fn new(stem: &str, role: Role) -> Self {
        Self { id: BuildHasherDefault::<DefaultHasher>::default().hash_one(stem), role }
    }

    /// Whether it can be what a request is about.
    pub fn is_subject(&self) -> bool {
        matches!(self.role, Role::Format | Role::System | Role::Thing)
    }
}

#[derive(Default)]
struct Lexicon {
    by_stem: HashMap<String, Term>,
    first_synonyms: HashMap<Term, String>,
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
            "idiom" => {
                lexicon.idioms.extend(entries.split(", ").filter_map(|idiom| idiom.split_once('=')));
                continue;
            }
            _ => continue,
        };
        for synonyms in entries.split(' ') {
            let stems: Vec<_> = synonyms.split('=').map(stem).collect();
            let term = Term::new(&stems[0], role);
            lexicon.first_synonyms.insert(term, stems[0].clone());
            lexicon.by_stem.extend(stems.into_iter().map(|stem| (stem, term)));
        }
    }
    lexicon
});

pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into()
}

/// The same text for all words of one term.
pub fn common_form(word: &str, term: &Term) -> String {
    LEXICON.first_synonyms.get(term).cloned().unwrap_or_else(|| stem(word))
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
    let is_format = |part: &str| LEXICON.by_stem.get(part).is_some_and(|term| term.role == Role::Format);
    let mut halves = ["2", "to"].into_iter().filter_map(|glue| word.split_once(glue));
    let parts = match halves.find(|(from, to)| to.len() > 1 && is_format(from)) {
        Some((from, to)) => [from, "to", to],
        None => [word, "", ""],
    };
    parts.into_iter().filter(|part| !part.is_empty())
}

/// Remembers each word, since a catalog repeats few words many times and stemming is the slow part.
#[derive(Default)]
pub struct Vocabulary(HashMap<String, Term>);

impl Vocabulary {
    pub fn term(&mut self, word: &str) -> Term {
        if let Some(&known) = self.0.get(word) {
            return known;
        }
        let stem = stem(word);
        // The stemmer leaves the plural of "pdf" alone.
        let known = LEXICON.by_stem.get(&stem).or_else(|| LEXICON.by_stem.get(word.strip_suffix('s')?));
        let term = known.copied().unwrap_or_else(|| Term::new(&stem, Role::Thing));
        self.0.insert(word.into(), term);
        term
    }
}
