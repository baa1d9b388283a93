//! What a wrapped server's URL asks for. Its scheme, host and port may come from variables.

use std::net::IpAddr;

use indexmap::IndexMap;
use url::Url;

use super::{Route, placeholder};

/// A tool reaches hosts by name, so a server whose URL has an address gets this one.
const ALIAS: &str = "server";

type Variables = IndexMap<String, String>;

/// All that comes before the path. `url` may have placeholders.
pub fn origin_of(url: &str) -> &str {
    let first_stop = url.find(['/', '?', '#']).unwrap_or(url.len());
    let has_scheme = url[..first_stop].ends_with(':') && url[first_stop..].starts_with("//");
    let host_at = if has_scheme { first_stop + "//".len() } else { 0 };
    &url[..url[host_at..].find(['/', '?', '#']).map_or(url.len(), |end| host_at + end)]
}

fn variables_in_origin(url: &str) -> impl Iterator<Item = &str> {
    placeholder::names(origin_of(url)).filter_map(|name| name.strip_prefix("env."))
}

/// The entry of `permissions.network` that allows `url` and nothing else. `url` may have placeholders.
pub fn network_entry(url: &str) -> Option<String> {
    let origin = origin_of(url);
    if placeholder::names(origin).next().is_some() {
        return Some(origin.into());
    }
    let origin = Url::parse(origin).ok()?;
    let address = format!("{}:{}", origin.host_str()?, origin.port_or_known_default()?);
    let is_address = origin.host_str()?.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    Some(if is_address && Route::try_from(address.clone()).is_err() { format!("{ALIAS}={address}") } else { address })
}

/// The entry of a secret's `hosts` that binds it to `url`, which may have placeholders.
pub fn bound_entry(url: &str) -> Option<String> {
    let entry = network_entry(url)?;
    if variables_in_origin(url).next().is_some() {
        return Some(entry);
    }
    let route = Route::try_from(entry).ok()?;
    let is_unencrypted = Url::parse(origin_of(url)).ok()?.scheme() == "http" && !route.is_loopback();
    Some(format!("{}{}:{}", if is_unencrypted { "http://" } else { "" }, route.name, route.port?))
}

/// The name by which the sandbox reaches the host of `url`, if that is or may be an address.
pub fn alias(url: &str) -> Option<&'static str> {
    let is_named = network_entry(url)?.starts_with(&format!("{ALIAS}="));
    (is_named || variables_in_origin(url).next().is_some()).then_some(ALIAS)
}

/// `url` with `env` filled in. The error names the variables that keep it from having a host.
pub fn filled(url: &str, env: &Variables) -> Result<String, String> {
    let names: Vec<_> = variables_in_origin(url).collect();
    if let Some(empty) = names.iter().find(|&&name| env.get(name).is_some_and(String::is_empty)) {
        return Err(format!("its URL begins with {}, and `env.{empty}` is empty", origin_of(url)));
    }
    let filled = placeholder::fill_variables(url, env);
    if names.is_empty() || is_plain_http(origin_of(&filled)) {
        return Ok(filled);
    }
    // The values are left out, since a wrong one may hold a password.
    let names = names.join(" and ");
    Err(format!("its URL begins with {}, which {names} must make an HTTP URL with no user", origin_of(url)))
}

fn is_plain_http(origin: &str) -> bool {
    // A second scheme, as in `https://https://shop.example`, leaves a host that ends in a colon.
    let is_http = |url: Url| matches!(url.scheme(), "http" | "https");
    !origin.contains(['@', '{']) && !origin.ends_with(':') && Url::parse(origin).is_ok_and(is_http)
}

/// `env` with an example for each empty variable of the URL's origin, so that a spec can be checked before it is set.
pub fn with_examples(url: &str, env: &Variables) -> Variables {
    let mut env = env.clone();
    for name in variables_in_origin(url) {
        let Some(value) = env.get_mut(name).filter(|value| value.is_empty()) else { continue };
        let (before, after) = url.split_once(&placeholder::of_variable(name)).unwrap_or(("://", ""));
        *value = match () {
            () if after.starts_with("://") => "https",
            () if before.is_empty() => "https://host.invalid",
            () if before.ends_with(':') => "1",
            () => "host",
        }
        .into();
    }
    env
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(value: &str) -> Variables {
        [("AT".to_owned(), value.to_owned())].into()
    }

    #[test]
    fn a_variable_gives_any_part_of_the_origin() {
        for (url, value, allowed, bound) in [
            ("https://{{env.AT}}/mcp", "Shop.Example.", "shop.example.:443", "shop.example:443"),
            ("https://{{env.AT}}.example/mcp", "shop", "shop.example:443", "shop.example:443"),
            ("http://localhost:{{env.AT}}/mcp", "81", "localhost:81", "localhost:81"),
            ("{{env.AT}}://shop.example", "http", "shop.example:80", "http://shop.example:80"),
            (
                "{{env.AT}}/mcp?next=https://a.example",
                "http://10.0.0.5:81/v1",
                "server=10.0.0.5:81",
                "http://server:81",
            ),
        ] {
            let given = filled(url, &env(value)).unwrap();
            assert_eq!((network_entry(&given).unwrap(), bound_entry(&given).unwrap()), (allowed.into(), bound.into()));
            assert!(filled(url, &env("")).unwrap_err().contains("`env.AT` is empty"));
            assert!(filled(url, &with_examples(url, &env(""))).is_ok(), "{url}");
        }
    }

    #[test]
    fn a_value_that_is_no_host_is_refused_without_being_quoted() {
        for value in ["https://shop.example", "ada:hunter2@shop.example", "shop example", "shop.example:http"] {
            let problem = filled("https://{{env.AT}}/mcp", &env(value)).unwrap_err();
            assert!(problem.contains("which AT must make") && !problem.contains("shop"), "{problem}");
        }
    }
}
