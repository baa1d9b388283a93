//! A string that a regular expression matches.

use std::ops::RangeInclusive;

use regex_syntax::{
    ParserBuilder,
    hir::{Class, Hir, HirKind, Look},
};

/// These stand for `^` and `$` in a sample. One that is not at an end, as in `/^a$/i`, matches nothing.
const START: char = '\u{2}';
const END: char = '\u{3}';

/// `None` unless the pattern is plain enough to mean the same to JavaScript, which is what checks it.
pub fn example(pattern: &str, length: RangeInclusive<usize>) -> Option<String> {
    let mut escaped = pattern.split(r"\\").flat_map(|part| part.split('\\').skip(1));
    let is_plain = escaped.all(|after| after.starts_with(|c| "dws.+*?^$()[]{}|/".contains(c)))
        && !["(?i", "(?P", "[:", "&&", r"\w-", r"\d-", r"\s-"].iter().any(|odd| pattern.contains(odd));
    let parsed = ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).ok().filter(|_| is_plain)?;
    [1, *length.start(), 0]
        .into_iter()
        .filter_map(|repeats| sample(&parsed, repeats as u32))
        .map(|text| text.trim_start_matches(START).trim_end_matches(END).to_owned())
        .find(|text| length.contains(&text.len()) && !text.contains([START, END]) && !text.starts_with('.'))
}

fn sample(node: &Hir, repeats: u32) -> Option<String> {
    let text = match node.kind() {
        HirKind::Empty => String::new(),
        HirKind::Look(Look::Start) => START.into(),
        HirKind::Look(Look::End) => END.into(),
        HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).ok()?,
        HirKind::Class(Class::Bytes(class)) => {
            let allows = |byte: &u8| class.iter().any(|range| (range.start()..=range.end()).contains(byte));
            char::from(b"aA1".iter().copied().chain(b'!'..=b'~').find(allows)?).into()
        }
        HirKind::Class(Class::Unicode(class)) => class.iter().next()?.start().into(),
        HirKind::Repetition(repetition) => {
            let times = repeats.min(repetition.max.unwrap_or(u32::MAX)).max(repetition.min);
            sample(&repetition.sub, repeats.min(1))?.repeat(times.min(1001) as usize)
        }
        HirKind::Capture(group) => sample(&group.sub, repeats)?,
        HirKind::Concat(parts) => parts.iter().map(|part| sample(part, repeats)).collect::<Option<_>>()?,
        HirKind::Alternation(choices) => choices.iter().find_map(|choice| sample(choice, repeats))?,
        HirKind::Look(_) => return None,
    };
    (text.len() <= 1000).then_some(text)
}
