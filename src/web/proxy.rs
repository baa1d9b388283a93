//! The proxy for smith's own requests. ureq would take `ALL_PROXY` first, and one proxy for every scheme.

use ureq::Proxy;

use crate::host::Host;

/// Gives the proxy that curl would use for URLs of `scheme`. It warns of one that it has to pass over.
pub fn proxy(host: &Host, scheme: &str) -> Option<Proxy> {
    let variable = format!("{}_PROXY", scheme.to_uppercase());
    let named = host.proxy(&variable).or_else(|| host.proxy("ALL_PROXY"))?;
    let proxy = with_exceptions(named, host.proxy("NO_PROXY").unwrap_or_default());
    if proxy.is_none() {
        log::warn!(
            "smith connects directly, since it cannot read the URL of the proxy; correct {variable} or ALL_PROXY"
        );
    }
    proxy
}

fn with_exceptions(url: &str, no_proxy: &str) -> Option<Proxy> {
    let parsed = Proxy::new(url).ok()?;
    let mut builder = Proxy::builder(parsed.protocol()).host(parsed.host()).port(parsed.port());
    if let Some(user) = parsed.username() {
        builder = builder.username(user).password(parsed.password().unwrap_or_default());
    }
    // For curl a name stands for its subdomains too, with or without a dot before it.
    for name in no_proxy.split([',', ' ']).map(|name| name.trim_matches('.')).filter(|name| !name.is_empty()) {
        builder = builder.no_proxy(name).no_proxy(&format!(".{name}"));
    }
    builder.build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(variables: &[(&str, &str)], url: &str) -> Option<String> {
        let host = Host::default().with_variables(variables.iter().map(|&(k, v)| (k.into(), v.into())).collect());
        let url: ureq::http::Uri = url.parse().unwrap();
        proxy(&host, url.scheme_str()?).filter(|proxy| !proxy.is_no_proxy(&url)).map(|proxy| proxy.host().into())
    }

    #[test]
    fn the_proxy_of_the_scheme_comes_before_the_one_for_all() {
        let socks = ("all_proxy", "socks5://socks:1080");
        let (all, secure) = (("ALL_PROXY", "all:1"), ("https_proxy", "http://secure:1"));
        for (variables, url, expected) in [
            (vec![socks, secure], "https://a.test", Some("secure")),
            (vec![all, secure], "https://a.test", Some("secure")),
            (vec![all, secure], "http://a.test", Some("all")),
            (vec![("HTTP_PROXY", "http://plain:1")], "https://a.test", None),
            (vec![socks], "https://a.test", Some("socks")),
            (vec![secure, ("no_proxy", "b.test, a.test")], "https://www.a.test", None),
            (vec![secure, ("no_proxy", ".a.test")], "https://a.test", None),
            (vec![secure, ("no_proxy", "a.test")], "https://data.test", Some("secure")),
        ] {
            assert_eq!(chosen(&variables, url).as_deref(), expected, "{variables:?} {url}");
        }
    }
}
