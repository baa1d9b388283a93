//! Fits `weights.json` to the tuning requests, by maximum likelihood. `scripts/fit-search` runs it.

use super::{
    candidate::Group,
    evidence::{Comparison, Signal},
    labelled::{Catalog, Request, in_repository, requests, tools},
    query::Query,
    rank::{SMALL_CATALOG, by_closeness, comparisons},
    weights::{Fitted, Questions, Weights, shares},
};
use crate::{host::SearchMethod, task::in_parallel};

const PROJECTS: [&str; 6] =
    ["tuning-terse", "tuning-data-team", "tuning-ops-team", "tuning-utilities", "tuning-directory", "tuning-servers"];
/// Keeps a weight finite even if its signal is never wrong.
const RIDGE: f64 = 0.02;
const MAX_STEPS: usize = 200;

/// Options, each with its signals and whether it is right. At least one is.
type Choice = Vec<(Vec<Signal>, bool)>;

#[test]
#[ignore = "it is no test: scripts/fit-search runs it"]
fn write_weights() {
    let fitted = Fitted { hybrid: fit_both(SearchMethod::Hybrid), words: fit_both(SearchMethod::Words) };
    std::fs::write(in_repository("src/search/weights.json"), format!("{:#}\n", serde_json::json!(fitted))).unwrap();
}

fn fit_both(method: SearchMethod) -> Questions {
    let built_in = requests("tuning");
    let mut sets = vec![(Catalog::new(Vec::new(), method), built_in.clone())];
    for (place, project) in PROJECTS.into_iter().enumerate() {
        // A project's people ask for the built-in tools too.
        let some = built_in.iter().filter(|request| request.has_answer()).skip(place).step_by(25).cloned();
        sets.push((Catalog::new(tools(project), method), requests(project).into_iter().chain(some).collect()));
    }
    let cases: Vec<_> = sets.iter().flat_map(|(catalog, all)| all.iter().map(move |one| (catalog, one))).collect();
    let cases = in_parallel(&cases, |&(catalog, request)| (catalog, request, catalog.query(&request.text)));

    let answerable: Vec<_> = cases.iter().filter(|(_, request, _)| request.has_answer()).collect();
    let closeness = fit(in_parallel(&answerable, |(catalog, request, query)| among_all(catalog, request, query)));
    let first_or_none = |(catalog, request, query): &&(&Catalog, &Request, Query)| {
        let first = by_closeness(query, &catalog.groups, &closeness).remove(0);
        let is_right = request.is_answered_by(&first.comparison.group.name, first.candidate.operation.as_deref());
        let signals = first.comparison.fitness(first.share).unwrap();
        vec![(signals.iter().map(|&(name, _)| (name, 0.0)).collect(), !is_right), (signals, is_right)]
    };
    // Scores are fitted for small catalogs, as most projects have. A large one asks more of a confident hit.
    let in_small: Vec<_> = cases.iter().filter(|(catalog, ..)| is_small(catalog)).collect();
    Questions { fitness: fit(in_parallel(&in_small, first_or_none)), closeness }
}

fn is_small(catalog: &Catalog) -> bool {
    catalog.groups.iter().filter(|group| !group.is_shipped).flat_map(Group::candidates).count() <= SMALL_CATALOG
}

fn among_all(catalog: &Catalog, request: &Request, query: &Query) -> Choice {
    let option = |comparison: Comparison| {
        let is_right = request.is_answered_by(&comparison.group.name, comparison.candidate.operation.as_deref());
        (comparison.closeness(), is_right)
    };
    comparisons(query, &catalog.groups).map(option).collect()
}

/// Multinomial logistic regression, by Newton's method.
fn fit(choices: Vec<Choice>) -> Weights {
    let mut weights = Weights(choices[0][0].0.iter().map(|&(name, _)| (name.into(), 0.0)).collect());
    for _ in 0..MAX_STEPS {
        let count = weights.0.len();
        let mut equations = vec![vec![0.0; count + 1]; count];
        for (row, weight) in weights.0.values().enumerate() {
            (equations[row][row], equations[row][count]) = (RIDGE, -RIDGE * weight);
        }
        choices.iter().for_each(|choice| add_derivatives(&mut equations, choice, &weights));
        let step = solve(equations);
        // Far from the best weights, a whole step overshoots.
        let length = step.iter().map(|change| change * change).sum::<f64>().sqrt();
        weights.0.values_mut().zip(step).for_each(|(weight, change)| *weight += change * f64::min(1.0, 3.0 / length));
        if length < 0.003 {
            weights.0.values_mut().for_each(|weight| *weight = (*weight * 100.0).round() / 100.0);
            return weights;
        }
    }
    panic!("the fit did not converge");
}

/// Adds the signals' covariance to the matrix, and the gradient of the log-likelihood to the last column.
fn add_derivatives(equations: &mut [Vec<f64>], choice: &Choice, weights: &Weights) {
    let chances = shares(&choice.iter().map(|(signals, _)| weights.log_odds(signals)).collect::<Vec<_>>());
    let options = || choice.iter().zip(&chances).filter(|((_, is_right), chance)| *is_right || **chance > 1e-6);
    let of_right: f64 = options().filter(|((_, is_right), _)| *is_right).map(|(_, chance)| chance).sum();
    let mean = |at: usize| options().map(|((signals, _), chance)| chance * signals[at].1).sum();
    let means: Vec<f64> = (0..equations.len()).map(mean).collect();
    for ((signals, is_right), chance) in options() {
        let deviations: Vec<_> = signals.iter().zip(&means).map(|((_, strength), mean)| strength - mean).collect();
        for (row, deviation) in equations.iter_mut().zip(&deviations) {
            row.iter_mut().zip(&deviations).for_each(|(cell, other)| *cell += chance * deviation * other);
            row[means.len()] += f64::from(*is_right) * chance / of_right * deviation;
        }
    }
}

/// Gauss-Jordan elimination. The matrix is positive definite, so no pivot is zero.
fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    for at in 0..rows.len() {
        let pivot: Vec<_> = rows[at].iter().map(|cell| cell / rows[at][at]).collect();
        for row in &mut rows {
            let factor = row[at];
            row.iter_mut().zip(&pivot).for_each(|(cell, pivot)| *cell -= factor * pivot);
        }
        rows[at] = pivot;
    }
    rows.iter().map(|row| row[rows.len()]).collect()
}
