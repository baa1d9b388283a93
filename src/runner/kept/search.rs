//! A search for a regular expression that stops when it is cancelled or has had its time.
//!
//! The regex crate cannot be interrupted, and a costly pattern takes it minutes on one long line. So a line that it
//! might not finish at once goes to its fastest engine alone, which gives up where it would be slow.

use std::time::Instant;

use regex::bytes::Regex;
use regex_automata::{Input, hybrid, nfa::thompson, util::syntax};
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Kind, Result},
    text,
};

/// At worst, each byte of a line goes through each state of the pattern. So many steps take under a second.
const MAX_STEPS: usize = 1 << 26;

pub struct Search<'a> {
    regex: Regex,
    fastest: hybrid::regex::Regex,
    deadline: Instant,
    cancel: &'a CancellationToken,
}

impl<'a> Search<'a> {
    pub fn new(pattern: &str, deadline: Instant, cancel: &'a CancellationToken) -> Result<Self> {
        let invalid = |cause: String| {
            let problem = format!("`grep` is not a regular expression: {}", text::tail(&cause, 1));
            Kind::Usage.error(problem).hint("put a backslash before a bracket that stands for itself")
        };
        let regex = Regex::new(pattern).map_err(|cause| invalid(cause.to_string()))?;
        let giving_up = hybrid::dfa::Config::new().minimum_cache_clear_count(Some(3)).unicode_word_boundary(true);
        let mut builder = hybrid::regex::Builder::new();
        builder.syntax(syntax::Config::new().utf8(false)).thompson(thompson::Config::new().utf8(false));
        let fastest = builder.dfa(giving_up.skip_cache_capacity_check(true)).build(pattern);
        Ok(Self { regex, fastest: fastest.map_err(|cause| invalid(cause.to_string()))?, deadline, cancel })
    }

    /// Where the first match in `line` starts, at `from` or later.
    pub fn find(&self, line: &[u8], from: usize) -> Result<Option<usize>> {
        let too_slow = || {
            let hint = r"search for plain words, or without `\b` and long repeats such as {500}";
            Kind::Usage.error("`grep` takes too long on this result, and was stopped").hint(hint)
        };
        if self.cancel.is_cancelled() {
            return Err(Kind::Unexpected.error("the search was cancelled"));
        }
        if Instant::now() >= self.deadline {
            return Err(too_slow());
        }
        if (line.len() - from).saturating_mul(self.fastest.forward().get_nfa().states().len()) <= MAX_STEPS {
            return Ok(self.regex.find_at(line, from).map(|found| found.start()));
        }
        let found = self.fastest.try_search(&mut self.fastest.create_cache(), &Input::new(line).range(from..));
        Ok(found.map_err(|_| too_slow())?.map(|found| found.start()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const COSTLY: &str = "a[ab]{500}[^ab]";

    fn find(pattern: &str, line: &str, time: Duration, cancel: &CancellationToken) -> Result<Option<usize>, String> {
        let search = Search::new(pattern, Instant::now() + time, cancel).unwrap();
        search.find(line.as_bytes(), 0).map_err(|error| error.message)
    }

    #[test]
    fn a_search_goes_no_further_after_its_deadline_or_its_cancellation() {
        let cancel = CancellationToken::new();
        assert_eq!(find("b", "ab", Duration::from_hours(1), &cancel), Ok(Some(1)));
        assert!(find("b", "ab", Duration::ZERO, &cancel).unwrap_err().contains("takes too long"));
        cancel.cancel();
        assert_eq!(find("b", "ab", Duration::from_hours(1), &cancel).unwrap_err(), "the search was cancelled");
    }

    #[test]
    fn on_one_huge_line_only_a_costly_pattern_is_given_up() {
        let counting: String = (0..400_000).map(|number| format!("{number:020b}")).collect();
        let line = counting.replace('0', "a").replace('1', "b") + "é end";
        let find = |pattern| find(pattern, &line, Duration::from_hours(1), &CancellationToken::new());
        assert!(find(COSTLY).unwrap_err().contains("takes too long"));
        assert_eq!(find(r"é\s+\w{3}$"), Ok(Some(8_000_000)));
    }
}
