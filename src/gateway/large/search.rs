//! A search for a regular expression that stops when it is cancelled or has had its time.
//!
//! The regex crate cannot be interrupted, and a costly pattern takes it minutes on one long line. So it gets only the
//! lines that it is sure to finish at once. On the others, its automaton is run here, a byte at a time.

use std::time::{Duration, Instant};

use regex::bytes::Regex;
use regex_automata::{
    MatchKind,
    nfa::thompson::{NFA, State},
    util::{prefilter::Prefilter, syntax},
};
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Kind, Result},
    text,
};

/// A step takes one byte through one state of the automaton. This many take some milliseconds.
const STEPS_BETWEEN_CHECKS: usize = 1 << 22;

pub struct Search<'a> {
    regex: Regex,
    automaton: NFA,
    /// Finds the text that every match begins with, if there is such a text.
    beginnings: Option<Prefilter>,
    cancel: &'a CancellationToken,
    deadline: Instant,
    unchecked_steps: usize,
}

impl<'a> Search<'a> {
    pub fn new(pattern: &str, time: Duration, cancel: &'a CancellationToken) -> Result<Self> {
        let compile = || -> Result<_, Box<dyn std::error::Error>> {
            let regex = Regex::new(pattern)?;
            let parsed = syntax::parse_with(pattern, &syntax::Config::new().utf8(false))?;
            let automaton = NFA::compiler().configure(NFA::config().utf8(false)).build_from_hir(&parsed)?;
            let beginnings = Prefilter::from_hir_prefix(MatchKind::All, &parsed);
            Ok(Self { regex, automaton, beginnings, cancel, deadline: Instant::now() + time, unchecked_steps: 0 })
        };
        compile().map_err(|cause| {
            let problem = format!("`grep` is not a regular expression: {}", text::tail(&cause.to_string(), 1));
            Kind::Usage.error(problem).hint("put a backslash before a bracket that stands for itself")
        })
    }

    /// Where a match in `line` starts, at `from` or later. No other such match has ended by then.
    pub fn find(&mut self, line: &[u8], from: usize) -> Result<Option<usize>> {
        let most_steps = (line.len() + 1 - from).saturating_mul(self.automaton.states().len());
        if most_steps > STEPS_BETWEEN_CHECKS {
            return self.find_in_steps(line, from);
        }
        self.count(most_steps)?;
        Ok(self.regex.find_at(line, from).map(|found| found.start()))
    }

    fn find_in_steps(&mut self, line: &[u8], mut at: usize) -> Result<Option<usize>> {
        let mut visited_at = vec![None; self.automaton.states().len()];
        // Each attempt has its state and its start. The one that started first is on top.
        let mut attempts = Vec::new();
        let mut advanced = Vec::new();
        while at <= line.len() {
            if let Some(beginnings) = self.beginnings.as_ref().filter(|_| advanced.is_empty()) {
                let Some(beginning) = beginnings.find(line, (at..line.len()).into()) else { break };
                at = beginning.start;
            }
            attempts.push((self.automaton.start_anchored(), at));
            attempts.extend(advanced.drain(..).rev());
            while let Some((state, start)) = attempts.pop() {
                self.count(1)?;
                if visited_at[state].replace(at) == Some(at) {
                    continue;
                }
                let to = |state| (state, start);
                match self.automaton.state(state) {
                    State::Match { .. } => return Ok(Some(start)),
                    State::ByteRange { trans } => advanced.extend(trans.matches(line, at).then(|| to(trans.next))),
                    State::Sparse(ranges) => advanced.extend(ranges.matches(line, at).map(to)),
                    State::Dense(table) => advanced.extend(table.matches(line, at).map(to)),
                    State::Look { look, next } => {
                        attempts.extend(self.automaton.look_matcher().matches(*look, line, at).then(|| to(*next)));
                    }
                    State::Union { alternates } => attempts.extend(alternates.iter().copied().map(to)),
                    State::BinaryUnion { alt1, alt2 } => attempts.extend([to(*alt1), to(*alt2)]),
                    State::Capture { next, .. } => attempts.push(to(*next)),
                    State::Fail => {}
                }
            }
            at += 1;
        }
        Ok(None)
    }

    /// Fails if the search must stop.
    fn count(&mut self, steps: usize) -> Result<()> {
        self.unchecked_steps += steps;
        if self.unchecked_steps < STEPS_BETWEEN_CHECKS {
            return Ok(());
        }
        self.unchecked_steps = 0;
        if self.cancel.is_cancelled() {
            return Err(Kind::Unexpected.error("the search was cancelled"));
        }
        if Instant::now() < self.deadline {
            return Ok(());
        }
        let hint = "search for plain words, or for a pattern with no long repeat such as {500}";
        Err(Kind::Usage.error("`grep` takes too long on this result, and was stopped").hint(hint))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    /// Tens of billions of steps, since each `a` starts an attempt that lasts for 5,000 bytes.
    fn costly_search(time: Duration, cancel: &CancellationToken, line_bytes: usize) -> String {
        let mut search = Search::new("a[ab]{5000}[^ab]", time, cancel).unwrap();
        let text = "ab".repeat(4 << 20);
        text.as_bytes().chunks(line_bytes).find_map(|line| search.find(line, 0).err()).unwrap().message
    }

    #[test]
    fn a_costly_search_stops_at_its_deadline_in_one_line_or_in_many() {
        for line_bytes in [usize::MAX, 100] {
            assert!(costly_search(Duration::ZERO, &CancellationToken::new(), line_bytes).contains("takes too long"));
        }
    }

    #[test]
    fn a_costly_search_stops_when_it_is_cancelled() {
        let cancel = CancellationToken::new();
        std::thread::scope(|scope| {
            let searching = scope.spawn(|| costly_search(Duration::from_secs(3600), &cancel, usize::MAX));
            cancel.cancel();
            assert_eq!(searching.join().unwrap(), "the search was cancelled");
        });
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_steps_find_what_the_regex_crate_finds(
            parts in prop::collection::vec(select(vec!["a", "b", "é", "(ab|b|c)", "a*", ".", r"\b", "^", "$", "[^a]+", "(?i:É)", "|"]), 1..5),
            line in "[abcé ]{0,12}",
            from in 0..3usize,
        ) {
            let cancel = CancellationToken::new();
            let mut search = Search::new(&parts.concat(), Duration::from_secs(3600), &cancel).unwrap();
            let from = from.min(line.len());
            let first = search.regex.find_at(line.as_bytes(), from);
            let found = search.find_in_steps(line.as_bytes(), from).unwrap();
            prop_assert_eq!(found.is_some(), first.is_some());
            if let Some((found, first)) = found.zip(first) {
                prop_assert!((first.start()..=first.end()).contains(&found));
                prop_assert_eq!(search.regex.find_at(line.as_bytes(), found).map(|again| again.start()), Some(found));
            }
        }
    }
}
