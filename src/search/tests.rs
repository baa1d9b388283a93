use super::{
    catalog::{Tool, with_built_in},
    labelled::{Catalog, requests, tools},
    *,
};
use crate::{store::Entry, task::in_parallel};

const METHODS: [SearchMethod; 2] = [SearchMethod::Hybrid, SearchMethod::Words];

/// In percent. The first three are of the requests that have an answer, and say how the right tool came out.
#[derive(Debug)]
struct Rates {
    first: f64,
    likely: f64,
    confident: f64,
    /// Of all requests, those that got a confident hit that is wrong.
    wrong: f64,
    /// The same for a likely hit.
    wrongly_likely: f64,
}

/// Puts the requests of `set` to the tools of `project`. No weight is fitted to the sets that are measured here.
fn measure(set: &str, project: &str, method: SearchMethod) -> Rates {
    let (catalog, requests) = (Catalog::new(tools(project), method), requests(set));
    let outcomes = in_parallel(&requests, |request| {
        let hits = catalog.search(&request.text);
        let place = hits.iter().position(|hit| request.is_answered_by(&hit.name, hit.tool.as_deref()));
        (place, hits.iter().any(|hit| hit.likely), hits.iter().any(|hit| hit.confident))
    });
    let answerable = requests.iter().filter(|request| request.has_answer()).count().max(1);
    let percent = |of: usize, holds: fn(Option<usize>, bool, bool) -> bool| {
        let count = outcomes.iter().filter(|&&(place, is_likely, is_confident)| holds(place, is_likely, is_confident));
        100.0 * count.count() as f64 / of as f64
    };
    let rates = Rates {
        first: percent(answerable, |place, _, _| place == Some(0)),
        likely: percent(answerable, |place, is_likely, _| is_likely && place == Some(0)),
        confident: percent(answerable, |place, _, is_confident| is_confident && place == Some(0)),
        wrong: percent(requests.len(), |place, _, is_confident| is_confident && place != Some(0)),
        wrongly_likely: percent(requests.len(), |place, is_likely, _| is_likely && place != Some(0)),
    };
    let among_three = percent(answerable, |place, _, _| place.is_some_and(|place| place < 3));
    println!("{set}, {method:?}: {rates:.1?}, among three {among_three:.1}");
    rates
}

fn choice(catalog: &Catalog, request: &str) -> String {
    catalog.search(request).into_iter().find(|hit| hit.likely).map_or("-".into(), |hit| hit.name)
}

fn tool(name: &str, description: &str) -> Tool {
    Tool { entry: Entry { name: name.into(), description: description.into(), ..Entry::default() }, ..Tool::default() }
}

#[test]
fn unseen_requests_do_no_worse_than_the_manual_says() {
    let table = [
        ("unseen", SearchMethod::Hybrid, [94.7, 77.0, 77.0]),
        ("unseen-project", SearchMethod::Hybrid, [96.2, 77.0, 28.0]),
        ("unseen-clinic", SearchMethod::Hybrid, [84.0, 50.0, 12.0]),
        ("unseen-newsroom", SearchMethod::Hybrid, [94.0, 80.0, 35.0]),
        ("unseen", SearchMethod::Words, [92.0, 67.5, 67.5]),
        ("unseen-project", SearchMethod::Words, [87.5, 47.0, 17.0]),
        ("unseen-clinic", SearchMethod::Words, [64.0, 21.0, 9.0]),
        ("unseen-newsroom", SearchMethod::Words, [87.0, 56.0, 22.0]),
    ];
    for (set, method, [first, likely, confident]) in table {
        let rates = measure(set, set, method);
        let holds = rates.first >= first && rates.likely >= likely && rates.confident >= confident;
        assert!(holds && rates.wrong <= 1.0 && rates.wrongly_likely <= 2.0, "{set}, {method:?}: {rates:?}");
    }
}

#[test]
fn search_is_not_confident_of_a_tool_for_sharing_a_subject() {
    // The last figures are how often a hit may be likely, by each method.
    let sets = [
        ("near-builtin", "unseen", [1.0, 1.0]),
        ("near-project", "unseen-project", [30.0, 21.0]),
        ("near-clinic", "unseen-clinic", [30.0, 21.0]),
        ("near-newsroom", "unseen-newsroom", [15.0, 8.0]),
    ];
    for (set, project, most_likely) in sets {
        for (method, most_likely) in METHODS.into_iter().zip(most_likely) {
            let rates = measure(set, project, method);
            // Two sets have just under a hundred requests, and rounding allows them one.
            assert!(rates.wrong.round() <= 1.0 && rates.wrongly_likely <= most_likely, "{set}, {method:?}: {rates:?}");
        }
    }
    for method in METHODS {
        let hits = Catalog::new(tools("unseen-project"), method).search("back up the dev database");
        assert!(hits.iter().all(|hit| !hit.confident), "{hits:?}");
    }
}

#[test]
fn a_projects_own_tool_is_confident_in_its_own_words_and_likely_in_others() {
    let own = tool("weather", "Gets the weather forecast for a city");
    let catalog = Catalog::new(vec![own], SearchMethod::Hybrid);
    let verdicts = ["weather forecasts", "will it rain tomorrow"].map(|request| {
        let hit = catalog.search(request).remove(0);
        (hit.likely, hit.confident)
    });
    assert_eq!(verdicts, [(true, true), (true, false)]);
    for catalog in METHODS.map(|method| Catalog::new(vec![tool("word-count", "Counts the words in a text")], method)) {
        assert!(["counting words", "count the words in a text"].iter().all(|text| catalog.search(text)[0].confident));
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
            assert!(hits.iter().any(|hit| hit.name == near) && !hits[0].likely, "{request}: {hits:?}");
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
fn neither_of_two_alike_is_likely_and_nor_is_one_among_many() {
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
