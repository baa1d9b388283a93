//! Which options of `smith serve` a client's entry gets.

use crate::{runner::kept::ADVISED_RESULT_BYTES, text::shell_line};

const MAX_RESULT: &str = "--max-result";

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
        if !words.iter().any(|word| word.split('=').next() == Some(MAX_RESULT)) {
            words.extend([MAX_RESULT.into(), ADVISED_RESULT_BYTES.to_string()]);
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
        let earlier = "--read-only --deny=a/* --max-result 40000";
        for (earlier, given, expected, dropped) in [
            ("", "", "--max-result 40000", &[][..]),
            ("--all", "", "--all --max-result 40000", &[]),
            (earlier, "", earlier, &[]),
            (earlier, "--deny a/*", "--deny a/* --max-result 40000", &["--read-only"]),
            (
                earlier,
                "--read-only --max-result=2000",
                "--read-only --max-result=2000",
                &["--deny 'a/*'", "--max-result 40000"],
            ),
        ] {
            let options = Options::choose(&words(earlier), &words(given));
            assert_eq!(options.words, words(expected));
            assert_eq!(options.dropped, dropped);
        }
    }
}
