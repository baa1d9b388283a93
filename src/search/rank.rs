//! From a request and the candidates to hits.

use std::ops::Not;

use serde::Serialize;

use super::{
    candidate::{Candidate, Group},
    evidence::Comparison,
    experience::{Counts, count_sections},
    query::Query,
    vocabulary::{Role, Term},
    weights::{Section, Weights, shares},
};
use crate::error::Result;

/// In a small catalog, the least score of a likely hit, in percent.
const LIKELY: f64 = 68.0;
const LIKELY_BY_WORDS: f64 = 76.0;
/// Many tools overlap more than their descriptions show, so the least score rises with their number, up to this.
const LIKELY_AMONG_MANY: f64 = 97.0;
/// With no more rivals than this, it does not rise.
const FEW_RIVALS: f64 = 35.0;
/// Requests that only share the subject of a project's own tool hardly ever reach this score.
const BEYOND_DOUBT: f64 = 99.0;
/// The highest chance of a tool that does the same to something else. It is a little short of likely.
const ANOTHER_OBJECT: f64 = 0.66;
/// So many are listed however far behind they are, if they are related to the request and none is likely.
const NEAR_MISSES: usize = 3;
/// Any other hit needs this share of the odds of being the closest.
const CONTENDER: f64 = 0.03;
/// A contender with this chance is listed on any sign that it is related to the request.
const POSSIBLE: f64 = 0.01;
/// Unrelated texts are seldom more similar than this.
const FAINTLY_RELATED: f64 = 0.15;
/// Texts on different subjects are seldom more similar than this.
const SAME_SUBJECT: f64 = 0.4;
/// This similarity counts beside a shared word.
const RELATED: f64 = 0.25;
/// Without the model, the shared words must be this part of the request.
const RELATED_BY_WORDS: f64 = 0.25;

#[derive(Debug, PartialEq, Serialize)]
pub struct Hit {
    pub name: String,
    /// The operation. `None` if the tool's operations are not known here.
    pub tool: Option<String>,
    pub description: String,
    /// Whether it is a built-in tool that the project has yet to create.
    pub builtin: bool,
    /// The estimated chance that this is the one.
    pub score: f64,
    /// Whether it is probably the one, which a reader of its description can confirm. True for at most the first hit.
    #[serde(skip_serializing_if = "Not::not")]
    pub likely: bool,
    /// Whether it is so likely that smith may act on it unread, as `create` does for a request.
    pub confident: bool,
}

/// Whether a tool's operation may be listed.
pub type Filter<'a> = &'a dyn Fn(&str, Option<&str>) -> bool;

pub struct Ranked<'a> {
    /// The operation that its hit will name.
    pub candidate: &'a Candidate,
    /// The evidence for it. This is about its whole tool if the request is closer to that than to any operation.
    pub comparison: Comparison<'a>,
    pub share: f64,
}

/// Best first. A tool that is not offered still competes, so that leaving it out cannot make a wrong one likely.
pub fn hits(query: &Query, groups: &[Group], is_offered: Filter) -> Result<Vec<Hit>> {
    let ranked = by_closeness(query, groups, &Weights::fitted(&query.closeness_section()));
    let Some(first) = ranked.first().filter(|_| !query.is_blank) else { return Ok(Vec::new()) };
    // The others are not examined, and keep their proportions to the first.
    let scale = chance_to_fit(first)?.min(highest_chance(first)) / first.share;
    let likely = least_likely_score(query, groups, first.comparison.group);

    let mut hits: Vec<Hit> = Vec::new();
    for Ranked { candidate, comparison, share } in &ranked {
        let (group, percent) = (comparison.group, (share * scale * 100.0).round());
        let has_enough = hits.len() >= NEAR_MISSES || hits.first().is_some_and(|hit| hit.likely);
        if has_enough && *share < CONTENDER {
            break;
        }
        if is_worth_listing(comparison, *share, share * scale)
            && is_offered(&group.name, candidate.operation.as_deref())
        {
            hits.push(Hit {
                name: group.name.clone(),
                tool: candidate.operation.clone(),
                description: candidate.description.clone(),
                builtin: !group.is_registered,
                score: percent.max(1.0) / 100.0,
                likely: percent >= likely,
                confident: percent >= likely && leaves_no_doubt(comparison, percent),
            });
        }
    }
    Ok(hits)
}

pub fn comparisons<'a>(query: &'a Query, groups: &'a [Group]) -> impl Iterator<Item = Comparison<'a>> {
    groups.iter().flat_map(move |group| group.candidates().map(move |candidate| Comparison { query, group, candidate }))
}

/// A hit names an operation, so the share of a tool with several goes to the closest of them.
pub fn by_closeness<'a>(query: &'a Query, groups: &'a [Group], weights: &Weights) -> Vec<Ranked<'a>> {
    let log_odds: Vec<_> = comparisons(query, groups).map(|it| weights.log_odds(&it.closeness())).collect();
    let all = comparisons(query, groups).zip(shares(&log_odds));
    let mut all = all.map(|(comparison, share)| Ranked { candidate: comparison.candidate, comparison, share });
    let by_share = |a: &Ranked, b: &Ranked| b.share.total_cmp(&a.share);
    let mut ranked = Vec::new();
    while let Some(tool) = all.next() {
        let mut operations: Vec<_> = all.by_ref().take(tool.comparison.group.operations.len()).collect();
        match operations.iter_mut().min_by(|a, b| by_share(a, b)) {
            None => ranked.push(tool),
            Some(closest) if closest.share >= tool.share => closest.share += tool.share,
            Some(closest) => {
                *closest = Ranked { candidate: closest.candidate, share: closest.share + tool.share, ..tool }
            }
        }
        ranked.append(&mut operations);
    }
    ranked.sort_by(by_share);
    ranked
}

fn chance_to_fit(Ranked { comparison, share, .. }: &Ranked) -> Result<f64> {
    let counts = count_sections(comparison).map(|section| Weights::fitted(&section));
    let counts: Counts = &|word| counts.each_ref().map(|counts| counts.of(word));
    let sections = comparison.fitness(*share, comparison.group.is_original.then_some(counts))?;
    let log_odds: f64 = sections.iter().map(Section::log_odds).sum();
    Ok(shares(&[log_odds - caution(comparison), 0.0])[0])
}

/// Search has learned what each built-in tool does not do. Of any other it knows only the description, so a word of the
/// request that it lacks may name another job on the same subject.
fn leaves_no_doubt(comparison: &Comparison, percent: f64) -> bool {
    let has_every_word = comparison.shared_terms().count() == comparison.query.terms.len();
    comparison.group.is_original || has_every_word || percent >= BEYOND_DOUBT
}

/// What is taken off the fitted log-odds: as much as leaves the `unseen` requests likely as often as their test asks.
/// It is negative for a project's own tools, which only their descriptions speak for and would else be missed.
fn caution(Comparison { query, group, .. }: &Comparison) -> f64 {
    match (group.is_original, query.meaning.is_some()) {
        (true, true) => 1.6,
        (true, false) => 1.3,
        (false, true) => -1.55,
        (false, false) => -1.4,
    }
}

/// Whether a reader could want it: it may be right, or it is a near miss on the request's subject.
fn is_worth_listing(comparison: &Comparison, share: f64, chance: f64) -> bool {
    let similarity = comparison.closest_passage();
    if chance >= POSSIBLE && share >= CONTENDER {
        return comparison.shared_terms().next().is_some() || similarity >= FAINTLY_RELATED;
    }
    // A verb such as "convert" goes with any subject.
    let shares_a_subject = comparison.shared_terms().any(Term::is_subject);
    let shares_a_format = comparison.shared_terms().any(|term| term.role == Role::Format);
    let is_close = match comparison.query.meaning {
        Some(_) => similarity >= RELATED,
        None => comparison.coverage() >= RELATED_BY_WORDS,
    };
    similarity >= SAME_SUBJECT || (shares_a_subject && is_close) || shares_a_format
}

fn highest_chance(Ranked { comparison, share, .. }: &Ranked) -> f64 {
    match comparison.query.terms[..] {
        // One word that a tool mentions in passing may as well be the name of a tool that does not exist.
        [(term, _)] if comparison.candidate.count(&term) == 1 => share / 2.0,
        // The model finds two objects of one verb alike, so the fit cannot tell them from two words for one object.
        _ if !comparison.group.is_original && comparison.has_another_object() => share * ANOTHER_OBJECT,
        // The model tells even two tools with one description apart, by their names. So a narrow lead counts for less.
        _ if comparison.query.meaning.is_some() => share.powi(2),
        _ => *share,
    }
}

/// The rivals are the project's own tools, and the operations of the hit's tool unless that is built in.
fn least_likely_score(query: &Query, groups: &[Group], hit: &Group) -> f64 {
    let least = if query.meaning.is_some() { LIKELY } else { LIKELY_BY_WORDS };
    let operations = if hit.is_shipped { 0 } else { hit.operations.len() };
    let rivals = groups.iter().filter(|group| !group.is_shipped).count() + operations;
    (100.0 - (100.0 - least) * FEW_RIVALS / rivals as f64).clamp(least, LIKELY_AMONG_MANY)
}
