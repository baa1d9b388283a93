//! Each line of a request set is the right tool, or `-` for none, then a request. All are model-written and model-labelled.

use super::*;

fn choice(request: &str, own: &[Entry], builtins: &[Entry]) -> String {
    rank(request, own, builtins).into_iter().find(|hit| hit.confident).map_or("-".into(), |hit| hit.name)
}

/// In percent: the answerable requests that got their tool, and all requests that got a wrong one.
fn found_and_wrong(set: &str, own: &[Entry]) -> (f64, f64) {
    let builtins = Entry::built_in();
    let (mut all, mut answerable, mut found, mut shown, mut wrong) = (0, 0, 0, 0, 0);
    for (right, request) in set.lines().map(|line| line.split_once('\t').unwrap()) {
        let hits = rank(request, own, &builtins);
        all += 1;
        answerable += i32::from(right != "-");
        found += i32::from(hits.iter().any(|hit| hit.confident && hit.name == right));
        shown += i32::from(hits.iter().take(3).any(|hit| hit.name == right));
        wrong += i32::from(hits.iter().any(|hit| hit.confident && hit.name != right));
    }
    println!("of {answerable}, found {found} and in the first three {shown}; of {all}, wrong {wrong}");
    (100.0 * f64::from(found) / f64::from(answerable), 100.0 * f64::from(wrong) / f64::from(all))
}

fn entry(name: &str, description: &str) -> Entry {
    Entry { name: name.into(), description: description.into(), ..Entry::default() }
}

#[test]
fn most_requests_are_found_and_almost_none_is_answered_wrongly() {
    let (found, wrong) = found_and_wrong(include_str!("requests/tuning.tsv"), &[]);
    assert!(found >= 85.0 && wrong <= 3.0);
}

/// These sets measure the search, so nothing may be tuned on them.
#[test]
fn unseen_requests_do_no_worse_than_the_manual_says() {
    let (found, wrong) = found_and_wrong(include_str!("requests/unseen.tsv"), &[]);
    let own: Vec<Entry> = serde_yaml::from_str(include_str!("requests/unseen-project.yaml")).unwrap();
    let (own_found, own_wrong) = found_and_wrong(include_str!("requests/unseen-project.tsv"), &own);
    assert!(found >= 82.0 && wrong <= 3.0);
    assert!(own_found >= 52.0 && own_wrong <= 3.0);
}

#[test]
fn a_projects_own_tool_is_found_by_its_description_alone() {
    let own =
        [entry("word-count", "Counts the words in a text"), entry("weather", "Gets the weather forecast for a city")];
    let builtins = Entry::built_in();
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
    let (own, builtins) = ([entry("a", "")], Entry::built_in());
    for request in [String::new(), "the".into(), "İß→".into(), "json ".repeat(100_000)] {
        assert!(rank(&request, &own, &builtins).iter().all(|hit| (0.0..=1.0).contains(&hit.score)));
    }
}
