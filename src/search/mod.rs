//! Finds a tool from a request in words, offline.
//!
//! The tools compete with each other and with the answer "none", so a weak match and a near tie both lack confidence.

mod evidence;
mod profile;
mod request;
mod sentence;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::collections::HashMap;

use profile::Profile;
pub use request::source_for;
use sentence::Sentence;
use serde::Serialize;
use vocabulary::{Term, Vocabulary};

use crate::{
    error::Result,
    store::{Entry, Project},
};

/// Above one half, so that only one tool can reach it.
const CONFIDENT: f64 = 0.55;

#[derive(Serialize)]
pub struct Hit {
    pub name: String,
    pub description: String,
    pub builtin: bool,
    /// The estimated chance that this is the tool.
    pub score: f64,
    /// True for at most the first hit: it is safe to use without looking further.
    pub confident: bool,
}

/// The project's tools and the built-in ones that it does not shadow, best first.
pub fn search(project: &Project, request: &str) -> Result<Vec<Hit>> {
    let own = project.index().entries()?;
    let mut builtins = Entry::built_in();
    builtins.retain(|builtin| own.iter().all(|entry| entry.name != builtin.name));
    Ok(rank(request, &own, &builtins))
}

fn rank(request: &str, own: &[Entry], builtins: &[Entry]) -> Vec<Hit> {
    let mut vocabulary = Vocabulary::default();
    let request = Sentence::read(request, &mut vocabulary);
    let entries = own.iter().map(|entry| (entry, false)).chain(builtins.iter().map(|entry| (entry, true)));
    let tools: Vec<_> = entries.map(|(entry, is_builtin)| Profile::new(entry, is_builtin, &mut vocabulary)).collect();
    let rarities: HashMap<_, _> = request.terms.iter().map(|term| (term.id, rarity(term, &tools))).collect();

    let odds_of = |tool| Some((tool, evidence::log_odds(&request, tool, |term| rarities[&term.id])?.exp()));
    let mut ranked: Vec<_> = tools.iter().filter_map(odds_of).collect();
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let odds_of_none = 1.0;
    let total = odds_of_none + ranked.iter().map(|(_, odds)| odds).sum::<f64>();
    let hits = ranked.into_iter().map(|(tool, odds)| Hit {
        name: tool.entry.name.clone(),
        description: tool.entry.description.clone(),
        builtin: tool.is_builtin,
        score: (odds / total * 100.0).round() / 100.0,
        confident: odds / total >= CONFIDENT,
    });
    hits.take_while(|hit| hit.score > 0.0).collect()
}

fn rarity(term: &Term, tools: &[Profile]) -> f64 {
    let holders = tools.iter().filter(|tool| tool.mentions(term)).count().max(1);
    1.0 - (holders as f64).ln() / (tools.len() as f64).ln_1p()
}
