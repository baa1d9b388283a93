//! The patterns of `--allow` and `--deny`.

pub fn covers(pattern: &str, name: &str, part: &str) -> bool {
    [name, part, &format!("{name}/{part}")].iter().any(|text| matches(pattern, text))
}

/// `*` stands for any run of characters.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(first)
        .is_some_and(|text| (0..=text.len()).filter_map(|start| text.get(start..)).any(|tail| matches(rest, tail)))
}
