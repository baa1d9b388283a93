use super::{
    catalog::{Tool, with_built_in},
    labelled::{Catalog, requests, tools},
    *,
};
use crate::{store::Entry, task::in_parallel};

const METHODS: [SearchMethod; 2] = [SearchMethod::Hybrid, SearchMethod::Words];

/// In percent: of the requests with an answer, those that have it first and those that found it confidently; of all,
/// those that got a wrong one.
fn first_found_and_wrong(set: &str, method: SearchMethod) -> [f64; 3] {
    let (catalog, requests) = (Catalog::new(tools(set), method), requests(set));
    let outcomes = in_parallel(&requests, |request| {
        let hits = catalog.search(&request.text);
        let place = hits.iter().position(|hit| request.is_answered_by(&hit.name, hit.tool.as_deref()));
        (place, hits.first().is_some_and(|hit| hit.confident))
    });
    let answerable = requests.iter().filter(|request| request.has_answer()).count();
    let percent = |of: usize, holds: fn(&&(Option<usize>, bool)) -> bool| {
        100.0 * outcomes.iter().filter(holds).count() as f64 / of as f64
    };
    let first = percent(answerable, |(place, _)| *place == Some(0));
    let among_three = percent(answerable, |(place, _)| place.is_some_and(|place| place < 3));
    let found = percent(answerable, |&&(place, is_confident)| is_confident && place == Some(0));
    let wrong = percent(requests.len(), |&&(place, is_confident)| is_confident && place != Some(0));
    println!("{set}, {method:?}: first {first:.0}, among three {among_three:.0}, found {found:.0}, wrong {wrong:.1}");
    [first, found, wrong]
}

fn choice(catalog: &Catalog, request: &str) -> String {
    catalog.search(request).into_iter().find(|hit| hit.confident).map_or("-".into(), |hit| hit.name)
}

fn tool(name: &str, description: &str) -> Tool {
    Tool { entry: Entry { name: name.into(), description: description.into(), ..Entry::default() }, ..Tool::default() }
}

/// No weight is fitted to these sets.
#[test]
fn unseen_requests_do_no_worse_than_the_manual_says() {
    let table = [
        ("unseen", SearchMethod::Hybrid, 94.7, 77.0),
        ("unseen-project", SearchMethod::Hybrid, 96.2, 77.0),
        ("unseen-clinic", SearchMethod::Hybrid, 84.0, 50.0),
        ("unseen", SearchMethod::Words, 92.0, 67.5),
        ("unseen-project", SearchMethod::Words, 87.5, 47.0),
        ("unseen-clinic", SearchMethod::Words, 64.0, 21.0),
    ];
    let rates = table.map(|(set, method, first, found)| (first_found_and_wrong(set, method), [first, found]));
    let holds =
        |&([first, found, wrong], least): &([f64; 3], [f64; 2])| first >= least[0] && found >= least[1] && wrong <= 2.0;
    assert!(rates.iter().all(holds), "{rates:?}");
}

/// In percent, how many of a set of requests without an answer get a confident hit. No weight is fitted to these sets.
fn sure_of_near_misses(set: &str, project: &str, method: SearchMethod) -> f64 {
    let (catalog, requests) = (Catalog::new(tools(project), method), requests(set));
    let choices = in_parallel(&requests, |request| choice(&catalog, &request.text));
    let percent = 100.0 * choices.iter().filter(|choice| *choice != "-").count() as f64 / choices.len() as f64;
    println!("{set}, {method:?}: confident {percent:.1}");
    percent
}

#[test]
fn a_built_in_tool_is_not_chosen_for_sharing_a_subject() {
    let rates = METHODS.map(|method| sure_of_near_misses("near-builtin", "unseen", method));
    assert!(rates.iter().all(|&rate| rate <= 1.0), "{rates:?}");
}

#[test]
fn a_projects_own_tool_is_chosen_for_sharing_a_subject_no_more_than_the_manual_says() {
    for (set, project) in [("near-project", "unseen-project"), ("near-clinic", "unseen-clinic")] {
        let [hybrid, words] = METHODS.map(|method| sure_of_near_misses(set, project, method));
        assert!(hybrid <= 30.0 && words <= 21.0, "{set}: {hybrid}, {words}");
    }
}

#[test]
fn create_seldom_takes_a_projects_own_tool_for_sharing_a_subject() {
    for method in METHODS {
        for (set, project) in [("near-project", "unseen-project"), ("near-clinic", "unseen-clinic")] {
            let (catalog, requests) = (Catalog::new(tools(project), method), requests(set));
            let taken =
                in_parallel(&requests, |request| catalog.search(&request.text).iter().any(|hit| hit.is_decisive));
            let count = taken.into_iter().filter(|is_taken| *is_taken).count();
            println!("{set}, {method:?}: taken {count} of {}", requests.len());
            assert!(count <= 1, "{set}, {method:?}: {count}");
        }
        let hits = Catalog::new(tools("unseen-project"), method).search("back up the dev database");
        assert!(hits.iter().all(|hit| !hit.is_decisive), "{hits:?}");
        let catalog = Catalog::new(vec![tool("word-count", "Counts the words in a text")], method);
        assert!(["counting words", "count the words in a text"].iter().all(|text| catalog.search(text)[0].is_decisive));
    }
}

#[test]
fn noise_is_left_out() {
    for catalog in METHODS.map(|method| Catalog::new(Vec::new(), method)) {
        for request in ["dim the bedroom lamps", "convert pounds to yen", "restart a kubernetes pod"] {
            assert_eq!(catalog.search(request), [], "{request}");
        }
        assert_eq!(catalog.search("convert HTML to Markdown").len(), 1, "the others are far behind");
    }
}

#[test]
fn what_was_learned_about_a_built_in_tool_is_not_held_against_its_namesake() {
    let own = tool("html-to-markdown", "Checks the links of Markdown files");
    for catalog in METHODS.map(|method| Catalog::new(vec![own.clone()], method)) {
        assert_eq!(choice(&catalog, "check Markdown links"), "html-to-markdown");
    }
}

#[test]
fn a_near_miss_is_listed_and_refused() {
    let table = [
        ("check Markdown links", "html-to-markdown"),
        ("markdown to pdf", "pdf-text"),
        ("convert Markdown to HTML", "html-to-markdown"),
        ("md2html", "html-to-markdown"),
        ("convert XML to JSON", "file-converter"),
        ("from-client", "json-fetcher"),
        ("merge two PDF files", "pdf-text"),
        ("inspect a MongoDB database", "db-inspector"),
    ];
    for catalog in METHODS.map(|method| Catalog::new(Vec::new(), method)) {
        for (request, near) in table {
            let hits = catalog.search(request);
            assert!(hits.iter().any(|hit| hit.name == near) && !hits[0].confident, "{request}: {hits:?}");
        }
    }
}

#[test]
fn a_projects_own_tool_is_found_by_its_description_alone() {
    let own =
        [tool("word-count", "Counts the words in a text"), tool("weather", "Gets the weather forecast for a city")];
    let [hybrid, words] = METHODS.map(|method| Catalog::new(own.to_vec(), method));
    let requests =
        ["counting words", "tomorrow's weather forecast in Oslo", "count the lines in a text", "population of a city"];
    for catalog in [&hybrid, &words] {
        assert_eq!(requests.map(|request| choice(catalog, request)), ["word-count", "weather", "-", "-"]);
    }
    assert_eq!([&hybrid, &words].map(|catalog| choice(catalog, "will it rain tomorrow")), ["weather", "-"]);
}

#[test]
fn being_an_mcp_server_is_no_likeness() {
    let requests = [
        "MCP server for keeping memories in a knowledge graph",
        "A Model Context Protocol (MCP) server that books flights",
        "I need a weather mcp-server",
    ];
    for description in ["The MCP server at http://127.0.0.1:7811", "A Model Context Protocol server to dim lamps"] {
        for catalog in METHODS.map(|method| Catalog::new(vec![tool("lamp", description)], method)) {
            for request in requests {
                assert!(Similar::among(catalog.search(request)).is_none(), "{description}: {request}");
            }
            let hit = catalog.search("the lamp MCP server").remove(0);
            assert_eq!((&*hit.name, &*hit.description), ("lamp", description));
        }
    }
}

#[test]
fn creating_a_built_in_tool_changes_no_score() {
    let some = with_built_in(Vec::new()).unwrap().into_iter().step_by(2).collect();
    let [before, after] = [Vec::new(), some].map(|own| Catalog::new(own, SearchMethod::Hybrid));
    for text in requests("unseen").iter().step_by(10).map(|request| &request.text) {
        let scores = |catalog: &Catalog| -> Vec<_> {
            catalog.search(text).into_iter().map(|hit| (hit.name, hit.tool, hit.score, hit.confident)).collect()
        };
        assert_eq!(scores(&before), scores(&after), "{text}");
    }
}

#[test]
fn neither_of_two_alike_is_confident_and_nor_is_one_among_many() {
    let twins = ["zone-a", "zone-b"].map(|name| tool(name, "Converts timestamps between time zones"));
    let request = "convert timestamps between time zones";
    for method in METHODS {
        let choices = [&twins[1..], &twins].map(|own| choice(&Catalog::new(own.to_vec(), method), request));
        assert_eq!(choices, ["zone-b", "-"]);
    }
    let others = (0..300).map(|number| tool(&format!("t{number}"), "Does its job"));
    let catalogs = [twins[..1].to_vec(), others.chain(twins[..1].to_vec()).collect()];
    let choices = catalogs.map(|own| choice(&Catalog::new(own, SearchMethod::Words), "convert time zones in a table"));
    assert_eq!(choices, ["zone-a", "-"]);
}

/// A line of `duplicates.tsv` has the new tool's name before its description.
#[test]
fn most_duplicates_are_noted() {
    let catalog = Catalog::new([tools("tuning-utilities"), tools("tuning-ops-team")].concat(), SearchMethod::Hybrid);
    let noted = in_parallel(&requests("duplicates"), |request| {
        let similar = Similar::among(catalog.search(request.text.split_once('\t').unwrap().1))?;
        Some(request.answer == similar.name)
    });
    let [right, wrong] = [true, false].map(|kind| noted.iter().filter(|noted| **noted == Some(kind)).count());
    println!("of 40 duplicates, {right} are noted; of all 80 tools, {wrong} get a wrong note");
    assert!(right >= 25 && wrong <= 10);
}

#[test]
fn any_text_gives_scores_between_zero_and_one() {
    for catalog in METHODS.map(|method| Catalog::new(vec![tool("a", ""), tool("b", "…\0")], method)) {
        for request in [String::new(), "the".into(), "a".into(), "İß→".into(), "json ".repeat(100_000)] {
            assert!(catalog.search(&request).iter().all(|hit| (0.01..=1.0).contains(&hit.score)));
        }
        assert!(["", " ???"].iter().all(|blank| catalog.search(blank).is_empty()));
    }
}
