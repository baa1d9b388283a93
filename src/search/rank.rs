//! From a request and the candidates to hits.

use serde::Serialize;

use super::{
    candidate::{Candidate, Group},
    evidence::Comparison,
    query::Query,
    weights::{FITTED, Weights, shares},
};
use crate::error::Result;

/// In a small catalog, the least score of a confident hit, in percent.
const CONFIDENT: f64 = 68.0;
const CONFIDENT_BY_WORDS: f64 = 76.0;
/// Many tools overlap more than their descriptions show, so the least score rises with their number, up to this.
const CONFIDENT_AMONG_MANY: f64 = 97.0;
pub const SMALL_CATALOG: usize = 25;
/// So many are listed however unlikely they are, if they have anything to do with the request.
const ALWAYS_LISTED: usize = 3;
/// Unrelated texts are seldom more similar than this.
const RELATED: f64 = 0.15;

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
    /// True for at most the first hit: it is safe to use without looking further.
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

/// Best first. A tool that is not offered still competes, so that leaving it out cannot make a wrong one confident.
pub fn hits(query: &Query, groups: &[Group], is_offered: Filter) -> Result<Vec<Hit>> {
    let (weights, confident) =
        if query.meaning.is_some() { (&FITTED.hybrid, CONFIDENT) } else { (&FITTED.words, CONFIDENT_BY_WORDS) };
    let ranked = by_closeness(query, groups, &weights.closeness);
    let Some(first) = ranked.first().filter(|_| !query.is_blank) else { return Ok(Vec::new()) };
    let fitness = weights.fitness.log_odds(&first.comparison.fitness(first.share)?);
    // The others are not examined, and keep their proportions to the first.
    let scale = shares(&[fitness, 0.0])[0].min(highest_chance(first)) / first.share;
    let confident = raised_for_rivals(confident, groups, first.comparison.group);

    let mut hits = Vec::new();
    for Ranked { candidate, comparison, share } in &ranked {
        let (group, percent) = (comparison.group, (share * scale * 100.0).round());
        if hits.len() >= ALWAYS_LISTED && percent < 1.0 {
            break;
        }
        let is_related = comparison.shared_terms() > 0 || comparison.closest_passage() >= RELATED;
        if is_related && is_offered(&group.name, candidate.operation.as_deref()) {
            hits.push(Hit {
                name: group.name.clone(),
                tool: candidate.operation.clone(),
                description: candidate.description.clone(),
                builtin: !group.is_registered,
                score: percent.max(1.0) / 100.0,
                confident: percent >= confident,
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

fn highest_chance(Ranked { comparison, share, .. }: &Ranked) -> f64 {
    match comparison.query.terms[..] {
        // One word that a tool mentions in passing may as well be the name of a tool that does not exist.
        [(term, _)] if comparison.candidate.count(&term) == 1 => share / 2.0,
        // The model tells even two tools with one description apart, by their names. So a narrow lead counts for less.
        _ if comparison.query.meaning.is_some() => share.powi(2),
        _ => *share,
    }
}

/// The rivals are the project's own tools, and the operations of the hit's tool unless that is built in.
fn raised_for_rivals(confident: f64, groups: &[Group], hit: &Group) -> f64 {
    let operations = if hit.is_shipped { 0 } else { hit.operations.len() };
    let rivals = groups.iter().filter(|group| !group.is_shipped).count() + operations;
    (100.0 - (100.0 - confident) * SMALL_CATALOG as f64 / rivals as f64).clamp(confident, CONFIDENT_AMONG_MANY)
}
