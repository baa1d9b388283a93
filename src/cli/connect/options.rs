//! Which options of `smith serve` a client's entry gets.

use crate::{gateway::jobs::ADVISED_PATIENCE, runner::kept::ADVISED_RESULT_BYTES, spec::Span, text::shell_line};

#[derive(Debug, PartialEq)]
pub struct Options {
    pub words: Vec<String>,
    /// Each earlier option that goes, with its value.
    pub dropped: Vec<String>,
}

impl Options {
    /// Those that are `given` replace the `earlier` ones, which stay if none is given.
    pub fn choose(earlier: &[String], given: &[String]) -> Self {
        let mut words = if given.is_empty() { earlier } else { given }.to_vec();
        let advised =
            [("--max-result", ADVISED_RESULT_BYTES.to_string()), ("--answer-within", Span(ADVISED_PATIENCE).into())];
        for (option, value) in advised {
            if !words.iter().any(|word| word.split('=').next() == Some(option)) {
                words.extend([option.into(), value]);
            }
        }
        let staying = with_values(&words);
        let dropped = with_values(earlier).into_iter().filter(|option| !staying.contains(option)).collect();
        Self { words, dropped }
    }

    /// Whether they are what a first connection gets when none is given.
    pub fn are_default(&self) -> bool {
        self.words == Self::choose(&[], &[]).words
    }
}

/// Each option with its value, spelt alike for `--deny x` and `--deny=x`.
fn with_values(words: &[String]) -> Vec<String> {
    let options = words.chunk_by(|_, next| !next.starts_with('-'));
    options.map(|option| shell_line(option[0].splitn(2, '=').chain(option[1..].iter().map(String::as_str)))).collect()
}

#[cfg(test)]
mod tests {
    use super::Options;

    #[test]
    fn options_stay_unless_others_are_given() {
        let words = |line: &str| Vec::from_iter(line.split_whitespace().map(String::from));
        let earlier = "--read-only --deny=a/* --max-result 40000 --answer-within 50s";
        for (earlier, given, expected, dropped) in [
            ("", "", "--max-result 40000 --answer-within 50s", &[][..]),
            ("--all --max-result 9000", "", "--all --max-result 9000 --answer-within 50s", &[]),
            (earlier, "", earlier, &[]),
            (earlier, "--deny a/*", "--deny a/* --max-result 40000 --answer-within 50s", &["--read-only"]),
            (
                earlier,
                "--read-only --answer-within=5m",
                "--read-only --answer-within=5m --max-result 40000",
                &["--deny 'a/*'", "--answer-within 50s"],
            ),
        ] {
            let options = Options::choose(&words(earlier), &words(given));
            assert_eq!(options.words, words(expected));
            assert_eq!(options.dropped, dropped);
        }
    }
}
