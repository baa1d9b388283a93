//! Tells a misspelt pattern from one for something that does not exist yet. Everything here is pure.

use heck::ToSnakeCase;

use super::{
    known::Known,
    pattern::{covers, matches},
};
use crate::text;

/// `None` if `pattern` matches something, or may be meant for what is still to come. Otherwise, how to mend it.
pub fn hint(pattern: &str, known: &Known) -> Option<String> {
    let parts = || known.iter().flat_map(|(name, parts)| parts.iter().map(move |part| (name, part)));
    if known.keys().any(|name| matches(pattern, name)) || parts().any(|(name, part)| covers(pattern, name, part)) {
        return None;
    }
    let qualified: Vec<_> = parts().map(|(name, part)| format!("{name}/{part}")).collect();
    // This also finds `NAME__TOOL`, under which a client sees an operation whose name clashes.
    if let Some(meant) = qualified.iter().find(|both| squashed(both) == squashed(pattern)) {
        return Some(did_you_mean(meant));
    }
    match pattern.split_once('/').filter(|(name, _)| !name.contains(':')) {
        Some((name, part)) => of_qualified(name, part, known),
        None if pattern.contains(':') => None,
        None => {
            let alone = known.keys().chain(parts().map(|(_, part)| part));
            let meant = meant_by(pattern, alone)?;
            Some(did_you_mean(meant) + &for_later(pattern, meant))
        }
    }
}

fn of_qualified(name: &str, part: &str, known: &Known) -> Option<String> {
    let tools: Vec<_> = known.iter().filter(|(tool, _)| matches(name, tool)).collect();
    if tools.is_empty() {
        let meant = meant_by(name, known.keys())?;
        return Some(did_you_mean(&format!("{meant}/{part}")) + &for_later(name, meant));
    }
    // No list holds all the URIs that a server answers.
    if part.contains(':') {
        return None;
    }
    let parts = || tools.iter().flat_map(|(_, parts)| parts.iter());
    if let Some(meant) = meant_by(part, parts()) {
        return Some(did_you_mean(&format!("{name}/{meant}")) + &for_later(part, meant));
    }
    if name.contains('*') || part.contains('*') || parts().next().is_none() {
        return None;
    }
    let listed = text::some_of(parts().map(String::as_str), 30);
    Some(format!("{name} has {listed}.{}", for_later(part, "")))
}

fn did_you_mean(meant: &str) -> String {
    format!("did you mean `{meant}`?")
}

/// A word with a wildcard is never taken for a typing error, so it can name what is close to an existing name.
fn for_later(word: &str, meant: &str) -> String {
    if word.is_empty() || word.contains('*') {
        return String::new();
    }
    let mut ways = [format!("{word}*"), format!("*{word}")].into_iter();
    let way = ways.find(|way| !matches(way, meant) && !matches_loosely(way, meant));
    way.map(|way| format!(" For one that does not exist yet, write `{way}` in place of `{word}`")).unwrap_or_default()
}

/// The name that `word` misses only by case, by separators or, unless it has a wildcard, by a typing error.
fn meant_by<'a>(word: &str, mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    if word.contains('*') {
        return names.find(|name| matches_loosely(word, name));
    }
    let word = squashed(word);
    let slips = names.filter_map(|name| Some((typing_errors(&word, &squashed(name))?, name)));
    slips.min().map(|(_, name)| name)
}

/// `None` if they are too many for a slip.
fn typing_errors(word: &str, name: &str) -> Option<usize> {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let most = match name.len() {
        // `shop2` is the name of another tool than `shop`.
        _ if letters(word) == letters(name) => 0,
        0..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    Some(strsim::damerau_levenshtein(word, name)).filter(|errors| *errors <= most)
}

fn matches_loosely(pattern: &str, name: &str) -> bool {
    // A separator beside a wildcard stands for the end of a word, so `get_*` is not meant for `getaway`.
    let in_words = |piece: &str| {
        let edge = |c: Option<char>| if c.is_some_and(|c| !c.is_alphanumeric()) { "_" } else { "" };
        format!("{}{}{}", edge(piece.chars().next()), piece.to_snake_case(), edge(piece.chars().last()))
    };
    let pattern = pattern.split('*').map(in_words).collect::<Vec<_>>().join("*");
    let needs_word_end = pattern.contains("_*") || pattern.contains("*_");
    matches(&pattern, &name.to_snake_case()) || (!needs_word_end && matches(&squashed(&pattern), &squashed(name)))
}

/// In lower case, and without separators.
fn squashed(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '*', "")
}

#[cfg(test)]
mod tests {
    use super::{Known, hint};

    fn known() -> Known {
        let tools = [("shop", &["deleteItem", "getaway", "list-all", "daily_prompt"][..]), ("unstarted", &[])];
        tools.map(|(name, parts)| (name.into(), parts.iter().map(|&part| part.into()).collect())).into()
    }

    #[test]
    fn a_slip_is_answered_with_the_name_that_was_meant() {
        for (pattern, meant) in [
            ("shop/delete_item", "`shop/deleteItem`"),
            ("shop/delteItem", "`shop/deleteItem`"),
            ("*/delete_item", "`*/deleteItem`"),
            ("shop__deleteItem", "`shop/deleteItem`"),
            ("shop:deleteItem", "`shop/deleteItem`"),
            ("delete_item", "`deleteItem`"),
            (" deleteItem", "`deleteItem`"),
            ("shpo", "`shop`"),
            ("Shop", "`shop`"),
            ("shpo/deleteItem", "`shop/deleteItem`"),
            ("shops/*", "`shop/*`"),
            ("Unstarted/note://a/*", "`unstarted/note://a/*`"),
            ("Sho*", "`shop`"),
            ("delete_*", "`deleteItem`"),
            ("shop/Delete*", "`shop/deleteItem`"),
            ("shop/*_all", "`shop/list-all`"),
            ("*deleteitem*", "`deleteItem`"),
            ("shop/refund", "shop has daily_prompt, deleteItem"),
            ("shop/", "shop has"),
        ] {
            let hint = hint(pattern, &known()).unwrap_or_default();
            assert!(hint.contains(meant), "{pattern}: {hint}");
        }
    }

    #[test]
    fn a_wildcard_is_advised_only_where_it_would_pass() {
        for (pattern, advised) in [
            ("shops", Some("shops*")),
            ("sho", Some("*sho")),
            ("shop/deleteItems", Some("deleteItems*")),
            ("shop/refund", Some("refund*")),
            ("Shop", None),
            ("delete_item", None),
            ("shop/Delete*", None),
            ("shop/", None),
        ] {
            let hint = hint(pattern, &known()).unwrap();
            assert_eq!(hint.split("write `").nth(1).and_then(|rest| rest.split('`').next()), advised, "{pattern}");
        }
    }

    #[test]
    fn what_matches_or_may_yet_come_passes() {
        let matching = ["shop", "*", "shop/*", "deleteItem", "shop/deleteItem", "*/daily_*", "unstarted"];
        let to_come = ["billing", "billing/refund", "shop2", "shops*", "*sho", "shop/refund*", "*/refund", "get_*", ""];
        let of_servers = ["unstarted/delete_item", "unstarted/*", "shop/note://a/*", "note://shop/delete_item"];
        for pattern in [&matching[..], &to_come, &of_servers].concat() {
            assert_eq!(hint(pattern, &known()), None, "{pattern}");
        }
    }
}
