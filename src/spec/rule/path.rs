//! The path of a request or of a rule, and the ways in which a server may read it.
//!
//! Servers disagree on what `%2F`, `;` and `//` mean. So a path is allowed only if each reading of it is,
//! and it is restricted if any reading is.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// No path may hold a control character, so these two are free to stand for something.
const WILDCARD: char = '\0';
const ENCODED_SLASH: char = '\u{1}';
/// A whole segment that stands for any number of them.
const ANY_SEGMENTS: &str = "\0\0";

const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'*').add(b'?').add(b'`').add(b'{').add(b'}');

/// What some servers do to a path before they route it. Each combination of these is a reading.
const LIBERTIES: [fn(&str) -> String; 4] = [split_at_encoded_slashes, cut_at_query, drop_parameters, merge_slashes];

/// It is decoded. Only that of a rule has wildcards.
#[derive(Clone, Debug, PartialEq)]
pub struct UrlPath(String);

/// Why servers would disagree on a path by more than its readings cover.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
pub enum Ambiguity {
    #[display("its path does not begin with `/`")]
    Relative,
    #[display("its path has a `.` or `..` segment")]
    DotSegment,
    #[display("its path has a backslash or a control character")]
    Character,
    #[display("its path has a `%` that is broken or encoded twice")]
    Escape,
    #[display("its path is not UTF-8")]
    Encoding,
    #[display("one of its headers names another path")]
    Overridden,
}

impl UrlPath {
    pub fn any() -> Self {
        Self(format!("/{ANY_SEGMENTS}"))
    }

    pub fn of_request(sent: &str) -> Result<Self, Ambiguity> {
        Self::checked(decoded(sent)?)
    }

    pub fn of_rule(written: &str) -> Result<Self, Ambiguity> {
        let pieces = written.split('*').map(decoded).collect::<Result<Vec<_>, _>>()?;
        Self::checked(pieces.join(&WILDCARD.to_string()))
    }

    fn checked(path: String) -> Result<Self, Ambiguity> {
        // Windows drops the spaces and dots that end a name, and Tomcat what follows a `;`.
        let is_dots = |piece: &str| piece.contains('.') && piece.chars().all(|c| matches!(c, '.' | ' '));
        let mut segments = path.split(['/', ENCODED_SLASH]);
        if segments.any(|segment| segment.split([';', '?', '#']).next().is_some_and(is_dots)) {
            return Err(Ambiguity::DotSegment);
        }
        if path.starts_with('/') { Ok(Self(path)) } else { Err(Ambiguity::Relative) }
    }

    /// Gives the pattern that has a wildcard in place of each segment for which `varies` holds.
    pub fn generalised(&self, varies: impl Fn(&str) -> bool) -> Self {
        let wildcard = WILDCARD.to_string();
        let general = |segment: &str| {
            let parts = segment.split(ENCODED_SLASH).map(|part| if varies(part) { &wildcard } else { part });
            parts.collect::<Vec<_>>().join(&ENCODED_SLASH.to_string())
        };
        Self(self.0.split('/').map(general).collect::<Vec<_>>().join("/"))
    }

    /// Whether every reading of `other` fits this pattern. `other` may be a pattern too.
    pub fn covers(&self, other: &Self) -> bool {
        fits(&self.0, &other.0)
            && (other.has_one_reading() || self.readings_with(other).all(|(own, other)| fits(&own, &other)))
    }

    /// Whether a server may take `other` for a path that fits this pattern.
    pub fn may_match(&self, other: &Self) -> bool {
        self.readings_with(other).any(|(own, other)| {
            let own = loosely(&own);
            let other = loosely(&other);
            // Rails and others take `/purge.json` for `/purge`.
            let without_format = other.rsplit_once('.').filter(|(_, format)| !format.contains('/'));
            fits(&own, &other) || without_format.is_some_and(|(bare, _)| fits(&own, bare))
        })
    }

    fn has_one_reading(&self) -> bool {
        !self.0.contains([ENCODED_SLASH, '?', '#', ';']) && !self.0.contains("//") && !self.0.ends_with('/')
    }

    fn readings_with(&self, other: &Self) -> impl Iterator<Item = (String, String)> {
        let mut readings = vec![(self.0.clone(), other.0.clone())];
        for liberty in LIBERTIES {
            let taken: Vec<_> = readings.iter().map(|(own, other)| (liberty(own), liberty(other))).collect();
            readings.extend(taken);
            readings.sort();
            readings.dedup();
        }
        readings.into_iter()
    }
}

/// As a rule writes it.
impl fmt::Display for UrlPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            WILDCARD => f.write_str("*"),
            ENCODED_SLASH => f.write_str("%2F"),
            c => utf8_percent_encode(c.encode_utf8(&mut [0; 4]), ESCAPED).fmt(f),
        })
    }
}

fn decoded(path: &str) -> Result<String, Ambiguity> {
    let segments = path.split('/').map(|segment| {
        let text = percent_decode_str(segment).decode_utf8().map_err(|_| Ambiguity::Encoding)?;
        if !segment.split('%').skip(1).all(begins_escape) || text.split('%').skip(1).any(begins_escape) {
            return Err(Ambiguity::Escape);
        }
        if text.contains(|c: char| c == '\\' || c.is_control()) {
            return Err(Ambiguity::Character);
        }
        Ok(text.replace('/', &ENCODED_SLASH.to_string()))
    });
    Ok(segments.collect::<Result<Vec<_>, _>>()?.join("/"))
}

fn begins_escape(after_percent: &str) -> bool {
    after_percent.as_bytes().first_chunk::<2>().is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
}

fn split_at_encoded_slashes(path: &str) -> String {
    path.replace(ENCODED_SLASH, "/")
}

/// A proxy that decodes a path before it passes it on makes a query of what follows `%3F`.
fn cut_at_query(path: &str) -> String {
    path.split(['?', '#']).next().unwrap_or_default().into()
}

fn drop_parameters(path: &str) -> String {
    path.split('/').map(|segment| segment.split(';').next().unwrap_or_default()).collect::<Vec<_>>().join("/")
}

fn merge_slashes(path: &str) -> String {
    path.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}

/// Many servers ignore case, and some the dots and spaces that end a segment.
fn loosely(path: &str) -> String {
    let segments = path.split('/').map(|segment| segment.trim_end_matches(['.', ' ']).to_uppercase());
    segments.collect::<Vec<_>>().join("/")
}

/// A wildcard in `path` fits only one that stands for at least as much.
fn fits(pattern: &str, path: &str) -> bool {
    let [pattern, path] = [pattern, path].map(|whole| whole.split('/').collect::<Vec<_>>());
    let segment_fits = |own: &&str, other: &&str| {
        let is_wildcard = |byte: &u8| char::from(*byte) == WILDCARD;
        *other != ANY_SEGMENTS && glob(own.as_bytes(), other.as_bytes(), is_wildcard, u8::eq)
    };
    glob(&pattern, &path, |segment| *segment == ANY_SEGMENTS, segment_fits)
}

/// Only the latest wildcard is ever given more to cover, so no pattern takes exponential time.
fn glob<T>(pattern: &[T], items: &[T], is_wildcard: impl Fn(&T) -> bool, is_like: impl Fn(&T, &T) -> bool) -> bool {
    let mut expected = 0;
    let mut found = 0;
    let mut latest_wildcard = None;
    while let Some(item) = items.get(found) {
        match (pattern.get(expected), latest_wildcard) {
            (Some(own), _) if is_wildcard(own) => {
                expected += 1;
                latest_wildcard = Some((expected, found));
            }
            (Some(own), _) if is_like(own, item) => {
                expected += 1;
                found += 1;
            }
            (_, Some((after_wildcard, covered))) => {
                expected = after_wildcard;
                found = covered + 1;
                latest_wildcard = Some((expected, found));
            }
            (_, None) => return false,
        }
    }
    pattern[expected..].iter().all(is_wildcard)
}
