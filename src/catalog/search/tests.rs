//! Each line of a request set is the right tool, or `-` for none, then a request. All are model-written and model-labelled.

use super::*;

fn choice(request: &str, own: &[Entry], builtins: &[Entry]) -> String {
    rank(request, own, builtins).into_iter().find(|hit| hit.confident).map_or("-".into(), |hit| hit.name)
}

/// In percent: the answerable requests that got their tool, and all requests that got a wrong one.
fn found_and_wrong(set: &str, own: &[Entry]) -> (f64, f64) {
    let builtins = builtin::entries().unwrap();
    let cases = set.lines().map(|line| line.split_once('\t').unwrap());
    let outcomes: Vec<_> = cases.map(|(right, request)| (right, choice(request, own, &builtins))).collect();
    let answerable = outcomes.iter().filter(|(right, _)| *right != "-").count();
    let found = outcomes.iter().filter(|(right, chosen)| chosen != "-" && chosen == right).count();
    let wrong = outcomes.iter().filter(|(right, chosen)| chosen != "-" && chosen != right).count();
    println!("found {found} of {answerable}; wrong {wrong} of {}", outcomes.len());
    (100.0 * found as f64 / answerable as f64, 100.0 * wrong as f64 / outcomes.len() as f64)
}

fn entry(name: &str, description: &str) -> Entry {
    Entry { name: name.into(), description: description.into(), ..Entry::default() }
}

#[test]
fn most_requests_are_found_and_almost_none_is_answered_wrongly() {
    let (found, wrong) = found_and_wrong(include_str!("requests/tuning.tsv"), &[]);
    assert!(found >= 85.0 && wrong <= 3.0);
}

#[test]
fn a_projects_own_tool_is_found_by_its_description_alone() {
    let own =
        [entry("word-count", "Counts the words in a text"), entry("weather", "Gets the weather forecast for a city")];
    let builtins = builtin::entries().unwrap();
    let requests =
        ["counting words", "tomorrow's weather forecast in Oslo", "count the lines in a text", "population of a city"];
    assert_eq!(requests.map(|request| choice(request, &own, &builtins)), ["word-count", "weather", "-", "-"]);
}

#[test]
fn a_tie_goes_to_the_projects_tool_and_between_two_of_those_to_none() {
    let twins = ["zone-a", "zone-b"].map(|name| entry(name, "Converts timestamps between time zones"));
    let request = "convert timestamps between time zones";
    assert_eq!(choice(request, &twins[1..], &twins[..1]), "zone-b");
    assert_eq!(choice(request, &twins, &[]), "-");
}

#[test]
fn any_text_gives_scores_between_zero_and_one() {
    let (own, builtins) = ([entry("a", "")], builtin::entries().unwrap());
    for request in [String::new(), "the".into(), "İß→".into(), "json ".repeat(100_000)] {
        assert!(rank(&request, &own, &builtins).iter().all(|hit| (0.0..=1.0).contains(&hit.score)));
    }
}
