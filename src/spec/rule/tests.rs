//! No spelling of a request passes a rule that should stop it, as servers of several kinds would route it.

use hyper::Request;
use percent_encoding::percent_decode_str;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use url::Url;

use super::{RequestLine, Rule};

fn rule(written: &str) -> Rule {
    Rule::try_from(written.to_owned()).unwrap()
}

fn line(method: &str, target: &str, headers: &[(&str, &str)]) -> Option<RequestLine> {
    let request = Request::builder().method(method).uri(target);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    Some(RequestLine::of(&request.body(()).ok()?.into_parts().0))
}

fn passes(written: &str, request: &str) -> bool {
    let (method, target) = request.split_once(' ').unwrap();
    Rule::first_unmet(&[rule(written)], &line(method, target, &[]).unwrap()).is_none()
}

#[test]
fn a_rule_allows_what_it_names_however_that_is_encoded() {
    for (written, request, expected) in [
        ("GET /repos/**", "GET /repos", true),
        ("GET /repos/**", "GET /%72epos/a/b/?page=2", true),
        ("GET /repos/**", "GET /repos/a%2Fb;v=1//c%3F", true),
        ("GET /repos/**", "GET /repository", false),
        ("GET /repos/**", "GET /Repos/a", false),
        ("GET /repos/**", "HEAD /repos/a", false),
        ("GET /repos/**", "get /repos/a", false),
        ("post /repos/*/*/issues", "POST /repos/a/b/issues", true),
        ("POST /repos/*/*/issues", "POST /repos/a/b/c/issues", false),
        ("POST /repos/*/*/issues", "POST /repos/a//issues", false),
        ("GET /projects/*/issues", "GET /projects/a%2Fb/issues", false),
        ("GET /projects/*%2f*/issues", "GET /projects/a%2Fb/issues", true),
        ("GET /*.json", "GET /a.b.json", true),
        ("GET /*.json", "GET /secret;.json", false),
        ("GET /a%2A", "GET /ab", false),
        ("GET /é", "GET /%C3%A9", true),
        ("* /a/**/z", "PURGE /a/b/z/c/z", true),
        ("read", "OPTIONS *", true),
        ("read", "GET /@scope%2fname/100%25ab", true),
        ("read", "POST /", false),
        ("read", "GET /a?_method=delete", false),
        ("read /a/*", "HEAD /a/b", true),
    ] {
        assert_eq!(passes(written, request), expected, "{written}: {request}");
    }
}

#[test]
fn a_rule_covers_only_narrower_ones() {
    for (wide, narrow) in [
        ("* /**", "read"),
        ("read", "HEAD /a"),
        ("GET /a/**", "GET /a/*/b/**"),
        ("GET /a/*", "GET /a/b*"),
        ("GET /**/b", "GET /a/**/b"),
    ] {
        assert!(rule(wide).covers(&rule(narrow)) && !rule(narrow).covers(&rule(wide)), "{wide}: {narrow}");
        assert_eq!(rule(wide).to_string(), wide);
    }
    assert!(!rule("GET /a/*").covers(&rule("GET /a/**")));
    assert!(!rule("GET /a/*").covers(&rule("GET /a/*%2F*")));
}

#[test]
fn what_is_no_rule_is_refused_with_its_cause() {
    for (written, cause) in [
        ("GET", "needs a method and a path"),
        ("/repos/**", "needs a method and a path"),
        ("GET,POST /a", "one method"),
        ("write /a", "name each method"),
        ("GET repos", "begin with `/`"),
        ("GET /a?b=1", "query"),
        ("GET /a/{id}", "`*` stands for"),
        ("GET /a**", "whole segments"),
        ("GET /a/../b", "`..`"),
    ] {
        let refusal = Rule::try_from(written.to_owned()).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

/// Each is one thing that some proxy or server does to a path. WHATWG's parser resolves dots and backslashes.
const STAGES: [fn(&str) -> String; 6] = [
    |path| percent_decode_str(path).decode_utf8_lossy().into(),
    |path| Url::parse(&format!("http://host{path}")).map_or(path.into(), |url| url.path().into()),
    |path| path.split('/').map(|step| step.split(';').next().unwrap()).collect::<Vec<_>>().join("/"),
    |path| path.split('/').filter(|step| !step.is_empty()).flat_map(|step| ["/", step]).collect(),
    |path| path.split('/').map(|step| step.trim_end_matches(' ')).collect::<Vec<_>>().join("/"),
    |path| path.split('\0').next().unwrap().into(),
];

/// Gives the segments that the router sees behind every chain of up to four stages.
fn routed(path: &str) -> Vec<Vec<String>> {
    let mut paths = vec![path.to_owned()];
    for _ in 0..4 {
        paths.extend(paths.clone().iter().flat_map(|path| STAGES.map(|stage| stage(path))));
        paths.sort();
        paths.dedup();
    }
    let decoded = |step| percent_decode_str(step).decode_utf8_lossy().into_owned();
    paths.iter().map(|path| path.split('/').skip(1).map(decoded).collect()).collect()
}

const NOISE: [&str; 30] = [
    "/",
    "/",
    "//",
    "/./",
    "/../",
    "/x/../",
    "/%2e%2E/",
    "/.%2e/",
    "/..;/",
    "/..%20/",
    "%2f",
    "%2F..%2F",
    "%252f",
    "/%252e%252e/",
    "\\",
    "%5c..%5c",
    ";a=1",
    "%3Ba",
    "%3f",
    "%23",
    "%00",
    "%0a",
    "%09",
    "%20",
    ".",
    "%c0%af",
    "%",
    "/x",
    "/admin",
    "?/..",
];

/// Spells a path near `segments`: with other cases and escapes, and with noise between the segments.
fn spellings(segments: &'static [&'static str]) -> impl Strategy<Value = String> {
    let noise = || prop_oneof![3 => Just(""), 2 => prop::sample::select(&NOISE[..])];
    let step = (noise(), 0..8_u8, any::<bool>());
    (prop::collection::vec(step, segments.len()), noise()).prop_map(|(steps, tail)| {
        let spelt = segments.iter().zip(steps).map(|(segment, (noise, change, has_slash))| {
            let (first, rest) = segment.split_at(1);
            let segment = match change {
                0 => segment.to_uppercase(),
                1 => format!("%{:02x}{rest}", first.as_bytes()[0]),
                2 => format!("%25{:02x}{rest}", first.as_bytes()[0]),
                _ => (*segment).into(),
            };
            format!("{noise}{}{segment}", if has_slash || noise.is_empty() { "/" } else { "" })
        });
        format!("/{}{tail}", spelt.collect::<String>().strip_prefix('/').unwrap_or("x"))
    })
}

/// The method of the request line, a header, a query, and the methods that a server may then act on.
const METHODS: [(&str, Option<&str>, &str, [&str; 2]); 12] = [
    ("POST", None, "", ["POST", "POST"]),
    ("POST", None, "", ["POST", "POST"]),
    ("POST", None, "?x=1", ["POST", "POST"]),
    ("DELETE", None, "", ["DELETE", "DELETE"]),
    ("delete", None, "", ["DELETE", "DELETE"]),
    ("DeLeTe", None, "", ["DELETE", "DELETE"]),
    ("POST", Some("X-HTTP-Method-Override"), "", ["POST", "DELETE"]),
    ("POST", Some("x_http_method"), "", ["POST", "DELETE"]),
    ("GET", Some("X-Method-Override"), "", ["GET", "DELETE"]),
    ("POST", None, "?_method=delete", ["POST", "DELETE"]),
    ("POST", None, "?a=1&%5Fmethod=DELETE", ["POST", "DELETE"]),
    ("POST", None, "?a=1;.method=Delete", ["POST", "DELETE"]),
];

/// `judge` gets the request, the methods and the routes that it may stand for, and tells whether the rule let it pass.
fn try_spellings(segments: &'static [&'static str], judge: impl Fn(&RequestLine, [&str; 2], &[Vec<String>]) -> bool) {
    let config = Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let verdicts = std::cell::RefCell::new([0, 0]);
    let requests = (spellings(segments), prop::sample::select(&METHODS[..]));
    let tried = TestRunner::new(config).run(&requests, |(path, (method, header, query, meant))| {
        let headers = Vec::from_iter(header.map(|name| (name, "delete")));
        let path = path.split('?').next().unwrap();
        if let Some(request) = line(method, &format!("{path}{query}"), &headers) {
            verdicts.borrow_mut()[usize::from(judge(&request, meant, &routed(path)))] += 1;
        }
        Ok(())
    });
    tried.unwrap();
    assert!(verdicts.borrow().iter().all(|&count| count > 50), "{verdicts:?} were stopped and passed");
}

#[test]
fn no_spelling_that_a_rule_allows_is_routed_elsewhere() {
    try_spellings(&["repos", "ada", "issues"], |request, methods, routes| {
        let has_passed = Rule::first_unmet(&[rule("POST /repos/*/issues")], request).is_none();
        let is_meant = |route: &Vec<String>| route.len() == 3 && route[0] == "repos" && route[2] == "issues";
        assert!(!has_passed || (methods == ["POST"; 2] && routes.iter().all(is_meant)), "{routes:?}");
        has_passed
    });
    try_spellings(&["repos", "ada", "admin"], |request, methods, routes| {
        let has_passed = Rule::first_unmet(&[rule("POST /repos/**")], request).is_none();
        assert!(
            !has_passed || (methods == ["POST"; 2] && routes.iter().all(|route| route[0] == "repos")),
            "{routes:?}"
        );
        has_passed
    });
}

#[test]
fn no_spelling_that_is_routed_to_a_restricted_endpoint_escapes_it() {
    try_spellings(&["items", "7", "purge"], |request, methods, routes| {
        let has_passed = !rule("DELETE /items/*/purge").may_match(request);
        let is_it = |route: &Vec<String>| {
            route.len() == 3 && route[0].eq_ignore_ascii_case("items") && route[2].eq_ignore_ascii_case("purge")
        };
        assert!(!(has_passed && methods.contains(&"DELETE") && routes.iter().any(is_it)), "{routes:?}");
        has_passed
    });
}
