//! What a server asks of a request that has no token, in `WWW-Authenticate` (RFC 9110, section 11.6.1).

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// A parameter with a quoted or a bare value, or else a word alone, which is the scheme of the next challenge.
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| text::regex(r#"([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?"#));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| text::regex(r"\\(.)"));

#[derive(Debug, Default, PartialEq)]
pub struct Challenge {
    pub resource_metadata: Option<String>,
    pub scope: Option<String>,
}

impl Challenge {
    /// Reads the parameters of `Bearer`, among the challenges in `header`.
    pub fn parse(header: &str) -> Self {
        let mut challenge = Self::default();
        let mut is_bearer = true;
        for item in ITEM.captures_iter(header) {
            let name = item[1].to_ascii_lowercase();
            let value = item.get(2).or(item.get(3)).map(|value| ESCAPE.replace_all(value.as_str(), "$1").into());
            match (name.as_str(), value) {
                (scheme, None) => is_bearer = scheme == "bearer",
                ("scope", value) if is_bearer => challenge.scope = value,
                // The metadata is the same for every scheme.
                ("resource_metadata", value) => challenge.resource_metadata = value,
                _ => {}
            }
        }
        challenge
    }
}

#[cfg(test)]
mod tests {
    use super::Challenge;

    #[test]
    fn only_the_bearer_challenges_own_parameters_count() {
        for (header, resource_metadata, scope) in [
            (r#"Bearer resource_metadata="https://a/m?x=1,2", scope="a b""#, Some("https://a/m?x=1,2"), Some("a b")),
            ("bearer Scope = read,resource_metadata=https://a/m", Some("https://a/m"), Some("read")),
            (r#"Bearer error_description="no \"scope=all\", sorry", scope="a\:b""#, None, Some("a:b")),
            (r#"Negotiate YQ==, Bearer scope="mine", DPoP scope="other""#, None, Some("mine")),
            (r#"Bearer old_scope="a""#, None, None),
            ("", None, None),
        ] {
            let found = Challenge::parse(header);
            assert_eq!((found.resource_metadata.as_deref(), found.scope.as_deref()), (resource_metadata, scope));
        }
    }
}
