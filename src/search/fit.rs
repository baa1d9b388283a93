//! Fits `weights.txt` to the tuning requests, by maximum likelihood. `scripts/fit-search` runs it.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::{
    candidate::Group,
    evidence::Comparison,
    experience::{Counts, count_sections, counted_words},
    labelled::{Catalog, Request, in_repository, requests, tools},
    query::Query,
    rank::{Ranked, by_closeness, comparisons},
    regression,
    weights::{Section, Weights},
};
use crate::{host::SearchMethod, task::in_parallel};

/// The projects of `requests/` that both questions are fitted to.
const PROJECTS: [&str; 6] = ["terse", "data-team", "ops-team", "utilities", "directory", "servers"];
/// These were written around each tool's near misses, so they teach only whether the closest tool fits.
const NEAR_PROJECTS: [&str; 13] = [
    "near", "hotel", "school", "fleet", "office", "property", "studio", "backend", "farm", "games", "bank", "media",
    "devices",
];
/// The most tools and operations of its own that a small catalog has.
const SMALL_CATALOG: usize = 25;

/// The numbers of `weights.txt`, by section and by signal.
type Table = BTreeMap<String, BTreeMap<String, f64>>;
/// Options, each with its signals and whether it is right.
type Choice = Vec<(Vec<Section>, bool)>;
type Set = (Catalog, Vec<Request>);
type Case<'a> = (&'a Catalog, &'a Request, Query<'a>);

#[test]
#[ignore = "it is no test: scripts/fit-search runs it"]
fn write_weights() {
    let tables = in_parallel(&[SearchMethod::Hybrid, SearchMethod::Words], |&method| fit_method(method));
    let lines = tables.into_iter().flatten().map(|(section, weights)| {
        let pairs = weights.iter().filter(|(_, weight)| **weight != 0.0);
        format!("{section}:{}\n", pairs.map(|(name, weight)| format!(" {name}={weight}")).collect::<Vec<_>>().concat())
    });
    std::fs::write(in_repository("src/search/weights.txt"), lines.collect::<String>()).unwrap();
}

fn fit_method(method: SearchMethod) -> Table {
    let set = |name| (Catalog::new(tools(&format!("tuning-{name}")), method), requests(&format!("tuning-{name}")));
    let built_in = (Catalog::new(Vec::new(), method), requests("tuning"));
    let (mut projects, near_projects) = (PROJECTS.map(set), NEAR_PROJECTS.map(set));
    for (place, (_, own)) in projects.iter_mut().enumerate() {
        // A project's people ask for the built-in tools too.
        own.extend(built_in.1.iter().filter(|request| request.has_answer()).skip(place).step_by(25).cloned());
    }
    let (usual, near) = (cases([&built_in].into_iter().chain(&projects)), cases(near_projects.iter()));

    let answerable: Vec<_> = usual.iter().filter(|(_, request, _)| request.has_answer()).collect();
    let closeness = fit(in_parallel(&answerable, |case| among_all(case)));
    let weights = Weights(closeness.values().flatten().map(|(name, weight)| (&**name, *weight)).collect());
    let fitness = fit_fitness(usual.iter().chain(&near), &weights);
    closeness.into_iter().chain(fitness).collect()
}

fn cases<'a>(sets: impl Iterator<Item = &'a Set>) -> Vec<Case<'a>> {
    let cases: Vec<_> = sets.flat_map(|(catalog, all)| all.iter().map(move |one| (catalog, one))).collect();
    in_parallel(&cases, |&(catalog, request)| (catalog, request, catalog.query(&request.text)))
}

fn fit_fitness<'a>(cases: impl Iterator<Item = &'a Case<'a>>, closeness: &Weights) -> Table {
    let (mut firsts, mut seen) = (Vec::new(), IndexSet::new());
    // Scores are fitted for small catalogs, as most projects have. A large one asks more of a likely hit.
    for (catalog, request, query) in cases.filter(|(catalog, ..)| is_small(catalog)) {
        let first = by_closeness(query, &catalog.groups, closeness).remove(0);
        let group = first.comparison.group;
        let is_right = request.is_answered_by(&group.name, first.candidate.operation.as_deref());
        // A request that came twice would make its own words seem familiar.
        if seen.insert((&group.name, &request.text)) {
            firsts.push((first, is_right));
        }
    }
    let (built_in, own): (Vec<_>, Vec<_>) = firsts.iter().partition(|(first, _)| first.comparison.group.is_original);
    let counts = count_words(&built_in);
    let mut table = fit(in_parallel(&built_in, |(first, is_right)| with_counts(first, *is_right, &counts)));
    // The built-in tools' requests teach about any tool too, but all of them would outvote the projects'.
    let any: Vec<_> = own.into_iter().chain(built_in.into_iter().step_by(3)).collect();
    table.extend(fit(in_parallel(&any, |(first, is_right)| first_or_none(first, *is_right, None))));
    table.extend(counts);
    table
}

fn is_small(catalog: &Catalog) -> bool {
    catalog.groups.iter().filter(|group| !group.is_shipped).flat_map(Group::candidates).count() <= SMALL_CATALOG
}

fn among_all((catalog, request, query): &Case) -> Choice {
    let option = |comparison: Comparison| {
        let is_right = request.is_answered_by(&comparison.group.name, comparison.candidate.operation.as_deref());
        (vec![Section { name: query.closeness_section(), signals: comparison.closeness() }], is_right)
    };
    comparisons(query, &catalog.groups).map(option).collect()
}

fn count_words(firsts: &[&(Ranked, bool)]) -> Table {
    let mut counts = Table::new();
    for (Ranked { comparison, .. }, is_right) in firsts {
        let [answered, missed] = count_sections(comparison);
        let section = counts.entry(if *is_right { answered } else { missed }).or_default();
        counted_words(&comparison.query.sentence).into_iter().for_each(|word| *section.entry(word).or_default() += 1.0);
    }
    counts
}

fn with_counts(first: &Ranked, is_right: bool, counts: &Table) -> Choice {
    let [answered, missed] = count_sections(&first.comparison);
    let count = |section: &str, word: &str| counts.get(section).and_then(|all| all.get(word)).copied().unwrap_or(0.0);
    // A new request is not among those that were counted, so this one is taken out.
    let of_others =
        |word: &str| [count(&answered, word) - f64::from(is_right), count(&missed, word) - f64::from(!is_right)];
    first_or_none(first, is_right, Some(&of_others))
}

fn first_or_none(Ranked { comparison, share, .. }: &Ranked, is_right: bool, counts: Option<Counts>) -> Choice {
    vec![(Vec::new(), !is_right), (comparison.fitness(*share, counts).unwrap(), is_right)]
}

fn fit(choices: Vec<Choice>) -> Table {
    let mut names = IndexSet::new();
    let mut numbered = |(sections, is_right): (Vec<Section>, bool)| {
        let mut places = Vec::new();
        for Section { name: section, signals } in sections {
            let signals = signals.into_iter().filter(|(_, strength)| *strength != 0.0);
            places.extend(signals.map(|(name, strength)| (names.insert_full((section.clone(), name)).0, strength)));
        }
        (places, is_right)
    };
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.into_iter().map(&mut numbered).collect()).collect();
    let ridges: Vec<_> = names.iter().map(|(section, _)| ridge(section)).collect();
    let mut table = Table::new();
    for ((section, name), weight) in names.into_iter().zip(regression::fit(&choices, &ridges)) {
        table.entry(section).or_default().insert(name.into(), (weight * 100.0).round() / 100.0);
    }
    table
}

/// The more weights a section has for each request, the more they are held back. Cross-validation chose these.
fn ridge(section: &str) -> f64 {
    match section.rsplit(' ').next() {
        Some("closeness") => 0.02,
        Some("meaning") => 0.2,
        Some("unexplained") => 0.5,
        Some("stems" | "terms" | "prior") => 0.7,
        _ => 0.1,
    }
}
