//! Finds a tool from a request in words, offline.
//!
//! Ranking asks which tool shares most with the request. Confidence asks the opposite: what does the request
//! want that the tool never mentions? A wrong tool is worse than none, so a match needs both.

mod terms;

use std::collections::HashMap;

use serde::Serialize;
use terms::{Role, Term, Vocabulary};

use super::{Entry, Project, builtin};
use crate::error::Result;

/// The share of a request's weight that a match must cover, if the request has a word of its name or tags, and if it has none.
const MIN_COVERAGE: f64 = 0.5;
const MIN_COVERAGE_OF_PROSE: f64 = 0.65;
/// How far a match must be ahead of any other tool that also qualifies.
const MIN_LEAD: f64 = 1.1;
/// How much a term counts by where a tool has it. Its name and tags say what it is about.
const NAME: f64 = 3.0;
const TAG: f64 = 2.0;
const PROSE: f64 = 1.0;

#[derive(Serialize)]
pub struct Hit {
    pub name: String,
    pub description: String,
    pub builtin: bool,
    pub score: f64,
    /// True for at most the first hit: it is safe to use without looking further.
    pub confident: bool,
}

struct Indexed<'a> {
    entry: &'a Entry,
    is_builtin: bool,
    weights: HashMap<usize, f64>,
    phrases: Vec<Vec<Term>>,
}

impl Project {
    /// The project's tools and the built-in ones that it does not shadow, best first.
    pub fn search(&self, request: &str) -> Result<Vec<Hit>> {
        let own = self.entries()?;
        let builtins =
            builtin::entries()?.into_iter().filter(|builtin| own.iter().all(|entry| entry.name != builtin.name));
        Ok(rank(request, &own, &builtins.collect::<Vec<_>>()))
    }
}

fn rank(request: &str, own: &[Entry], builtins: &[Entry]) -> Vec<Hit> {
    let mut vocabulary = Vocabulary::default();
    let mut wanted = vocabulary.terms(request);
    let mut seen = std::collections::HashSet::new();
    wanted.retain(|term| seen.insert(term.id));
    let entries = own.iter().map(|entry| (entry, false)).chain(builtins.iter().map(|entry| (entry, true)));
    let tools: Vec<_> = entries.map(|(entry, is_builtin)| Indexed::new(entry, is_builtin, &mut vocabulary)).collect();

    let mut holders = vec![0.0; vocabulary.len()];
    tools.iter().flat_map(|tool| tool.weights.keys()).for_each(|&id| holders[id] += 1.0);
    let rarity = |term: &Term| (1.0 + tools.len() as f64 / f64::max(holders[term.id], 1.0)).ln();

    let score = |tool: &Indexed| {
        let shared =
            wanted.iter().filter_map(|term| Some(tool.weights.get(&term.id)?.sqrt() * rarity(term) * importance(term)));
        shared.sum::<f64>() * (1.0 + tool.best_phrase(&wanted))
    };
    let mut ranked: Vec<_> = tools
        .iter()
        .map(|tool| (tool, score(tool)))
        .filter(|(_, score)| *score > 0.0)
        .map(|(tool, score)| (tool, score, tool.qualifies(&wanted)))
        .collect();
    ranked.sort_by(|a, b| b.2.cmp(&a.2).then(b.1.total_cmp(&a.1)));

    let is_clear = match &ranked[..] {
        [(first, best, true), (second, next, true), ..] => {
            *best >= next * MIN_LEAD || (!first.is_builtin && second.is_builtin)
        }
        [(.., qualifies), ..] => *qualifies,
        [] => false,
    };
    let hits = ranked.into_iter().enumerate().map(|(place, (tool, score, _))| Hit {
        name: tool.entry.name.clone(),
        description: tool.entry.description.clone(),
        builtin: tool.is_builtin,
        score: (score * 100.0).round() / 100.0,
        confident: place == 0 && is_clear,
    });
    hits.collect()
}

fn importance(term: &Term) -> f64 {
    match term.role {
        Role::Format | Role::System => 1.5,
        Role::Action | Role::Thing => 1.0,
        Role::Vague | Role::Filler => 0.2,
    }
}

impl<'a> Indexed<'a> {
    fn new(entry: &'a Entry, is_builtin: bool, vocabulary: &mut Vocabulary) -> Self {
        let prose = entry.capabilities.iter().chain([&entry.description]).map(|text| (text, PROSE));
        let (mut weights, mut phrases) = (HashMap::new(), Vec::new());
        // In rising order of weight, so that each term keeps its highest.
        for (text, weight) in prose.chain(entry.tags.iter().map(|tag| (tag, TAG))).chain([(&entry.name, NAME)]) {
            let terms = vocabulary.terms(text);
            weights.extend(terms.iter().map(|term| (term.id, weight)));
            phrases.extend((weight != TAG).then_some(terms));
        }
        Self { entry, is_builtin, weights, phrases }
    }

    fn has(&self, term: &Term) -> bool {
        self.weights.contains_key(&term.id)
    }

    /// From 0 to 1, how nearly one of the tool's phrases says the same as the request.
    fn best_phrase(&self, wanted: &[Term]) -> f64 {
        let weigh = |terms: &mut dyn Iterator<Item = &Term>| terms.map(importance).sum::<f64>();
        let likeness = |phrase: &Vec<Term>| {
            let shared = weigh(&mut wanted.iter().filter(|term| phrase.iter().any(|own| own.id == term.id)));
            2.0 * shared / weigh(&mut phrase.iter().chain(wanted))
        };
        self.phrases.iter().map(likeness).fold(0.0, f64::max)
    }

    fn is_about(&self, term: &Term) -> bool {
        !matches!(term.role, Role::Action | Role::Vague)
            && self.weights.get(&term.id).is_some_and(|weight| *weight >= TAG)
    }

    fn qualifies(&self, wanted: &[Term]) -> bool {
        let telling: Vec<_> = wanted.iter().filter(|term| term.role != Role::Vague).collect();
        let shared = telling.iter().filter(|term| self.has(term)).count();
        let is_anchored = telling.iter().any(|term| self.is_about(term));
        let names_its_format = telling.iter().any(|term| term.role == Role::Format && self.is_about(term));
        let has_evidence = shared >= if is_anchored || shared == telling.len() { 2 } else { 3 }
            || names_its_format
            || (is_anchored && telling.len() <= 2 && telling.iter().all(|term| self.has(term) || !term.is_target));
        let needed = if is_anchored { MIN_COVERAGE } else { MIN_COVERAGE_OF_PROSE };
        let lacks_a_format = telling.iter().any(|term| term.role == Role::Format && !self.has(term));
        has_evidence
            && !lacks_a_format
            && self.does_what_is_asked(wanted, names_its_format)
            && !self.goes_the_other_way(wanted)
            && self.coverage(wanted) >= needed
    }

    /// Looks at the leading verb and its object. Further on, a word like "build" or "release" is likely a noun.
    fn does_what_is_asked(&self, wanted: &[Term], names_its_format: bool) -> bool {
        let Some(place) = wanted.iter().take(2).position(|term| term.role == Role::Action) else { return true };
        let mut object = wanted[place + 1..]
            .iter()
            .filter(|term| term.role != Role::Vague)
            .enumerate()
            .take_while(|(index, term)| *index == 0 || !term.starts_phrase)
            .peekable();
        let is_known = object.peek().is_none() || object.any(|(_, term)| self.has(term));
        // "Count the lines of a text" is not for a tool that counts its words. With a format to go by, the object is mere detail.
        wanted.iter().take(2).all(|term| term.role != Role::Action || self.has(term))
            && (is_known
                || names_its_format
                || wanted.iter().filter(|term| self.is_about(term)).count() >= 2
                || wanted.iter().filter(|term| self.has(term) && term.role != Role::Vague).count() >= 3)
    }

    /// An unknown word is mostly incidental detail, unless it leads the request, is a conversion's target, or names another system.
    fn coverage(&self, wanted: &[Term]) -> f64 {
        let leads_with_action = wanted.first().is_some_and(|term| term.role == Role::Action);
        let covered: f64 = wanted.iter().filter(|term| self.has(term)).map(importance).sum();
        let missed =
            wanted.iter().enumerate().filter(|(_, term)| !self.has(term)).map(|(place, term)| match term.role {
                Role::Vague => 0.0,
                Role::System => 1.2,
                _ if (place == 0 && !term.starts_phrase) || (term.is_target && leads_with_action) => 1.0,
                Role::Action => 0.6,
                _ => 0.2,
            });
        covered / (covered + missed.sum::<f64>())
    }

    /// Whether the request converts to a format that the tool only ever converts from.
    fn goes_the_other_way(&self, wanted: &[Term]) -> bool {
        let sides = |terms: &[Term], is_target: bool| -> Vec<usize> {
            let turn = terms.iter().position(|term| term.is_target).unwrap_or(terms.len());
            let side = if is_target { &terms[turn..] } else { &terms[..turn] };
            side.iter().filter(|term| term.role == Role::Format && turn < terms.len()).map(|term| term.id).collect()
        };
        let of_tool = |is_target| self.phrases.iter().flat_map(|phrase| sides(phrase, is_target)).collect::<Vec<_>>();
        let (sources, targets) = (of_tool(false), of_tool(true));
        wanted.first().is_some_and(|first| !first.is_target)
            && sides(wanted, true).iter().take(1).any(|id| sources.contains(id) && !targets.contains(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(request: &str, own: &[Entry], builtins: &[Entry]) -> String {
        rank(request, own, builtins).into_iter().find(|hit| hit.confident).map_or("-".into(), |hit| hit.name)
    }

    /// Each line is the right tool, or `-` for none, then a request. The requests are model-written and model-labelled.
    #[test]
    fn most_requests_are_found_and_almost_none_is_answered_wrongly() {
        let builtins = builtin::entries().unwrap();
        let cases: Vec<_> = include_str!("requests.tsv").lines().filter_map(|line| line.split_once('\t')).collect();
        let (mut found, mut wrong) = (0, 0);
        for (expected, request) in &cases {
            match choice(request, &[], &builtins) {
                chosen if chosen == *expected => found += usize::from(chosen != "-"),
                chosen => {
                    wrong += usize::from(chosen != "-");
                    println!("{request}: {chosen}, not {expected}");
                }
            }
        }
        let answerable = cases.iter().filter(|(expected, _)| *expected != "-").count();
        println!("found {found} of {answerable}; wrong {wrong} of {}", cases.len());
        assert!(found * 100 >= answerable * 85 && wrong * 100 <= cases.len() * 3);
    }

    #[test]
    fn a_projects_own_tool_is_found_by_its_description_alone() {
        let entry = |name: &str, description: &str| Entry {
            name: name.into(),
            description: description.into(),
            ..Entry::default()
        };
        let own = [
            entry("word-count", "Counts the words in a text"),
            entry("weather", "Gets the weather forecast for a city"),
        ];
        let builtins = builtin::entries().unwrap();
        let chosen = [
            "counting words",
            "tomorrow's weather forecast in Oslo",
            "count the lines in a text",
            "population of a city",
        ]
        .map(|request| choice(request, &own, &builtins));
        assert_eq!(chosen, ["word-count", "weather", "-", "-"]);
    }
}
