//! The odds that a tool does what a request asks.
//!
//! The weights are natural logarithms of odds. They follow a logistic fit to labelled requests, such as `requests/tuning.tsv`.

use super::{
    profile::Profile,
    sentence::Sentence,
    vocabulary::{Role, Term},
};

const PRIOR: f64 = -3.8;
/// A project's tool says less about itself than a built-in one, and should win a tie.
const OWN_TOOL: f64 = 0.9;
const SHARED_TERMS: f64 = 3.1;
const LIKE_SENTENCE: f64 = 2.5;
const SAME_SUBJECT: f64 = 2.2;
const LACKS_A_FORMAT: f64 = -5.0;
const LACKS_A_SYSTEM: f64 = -2.4;
const LACKS_THE_VERB: f64 = -3.5;
const LACKS_THE_OBJECT: f64 = -2.2;
const OTHER_DIRECTION: f64 = -7.5;

/// None if they share no term. `rarity` runs from 1 for a term that one tool has toward 0 for a term that all have.
pub fn log_odds(request: &Sentence, tool: &Profile, rarity: impl Fn(&Term) -> f64) -> Option<f64> {
    let (shared, missing): (Vec<Term>, Vec<Term>) = request.terms.iter().partition(|term| tool.mentions(term));
    if shared.is_empty() {
        return None;
    }
    let lacks = |role| f64::from(missing.iter().any(|term| term.role == role));
    let subjects = shared.iter().filter(|term| term.role != Role::Action && tool.is_about(term));
    let signs = [
        (OWN_TOOL, f64::from(!tool.is_builtin)),
        (SHARED_TERMS, (shared.len() as f64).ln()),
        (LIKE_SENTENCE, highest(tool.sentences.iter().map(|sentence| likeness(request, sentence)))),
        (SAME_SUBJECT, highest(subjects.map(|term| term.importance() * rarity(term)))),
        (LACKS_A_FORMAT, lacks(Role::Format)),
        (LACKS_A_SYSTEM, lacks(Role::System)),
        (LACKS_THE_VERB, f64::from(request.verbs.iter().any(|verb| missing.contains(verb)))),
        // The longer a request is, the likelier its object is mere detail.
        (
            LACKS_THE_OBJECT,
            f64::from(request.object.is_some_and(|object| missing.contains(&object))) / request.terms.len() as f64,
        ),
        (OTHER_DIRECTION, f64::from(goes_the_other_way(request, tool))),
    ];
    Some(PRIOR + signs.iter().map(|(weight, strength)| weight * strength).sum::<f64>())
}

fn highest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

/// From 0 to 1, how nearly two sentences say the same.
fn likeness(request: &Sentence, other: &Sentence) -> f64 {
    let shared: f64 = request.terms.iter().filter(|term| other.terms.contains(term)).map(Term::importance).sum();
    let all: f64 = request.terms.iter().chain(&other.terms).map(Term::importance).sum();
    f64::min(2.0 * shared / all, 1.0)
}

/// Whether the request converts to a format that the tool only ever converts from.
fn goes_the_other_way(request: &Sentence, tool: &Profile) -> bool {
    // Without either, as in "I need to read HTML", the "to" is no conversion.
    let converts = !request.sources.is_empty() || !request.verbs.is_empty();
    request.targets.first().is_some_and(|target| {
        converts
            && tool.sentences.iter().any(|sentence| sentence.sources.contains(target))
            && !tool.sentences.iter().any(|sentence| sentence.targets.contains(target))
    })
}
