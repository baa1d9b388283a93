//! The way from a build to the user's proxy.

use serde_json::Value;
use url::Url;

use super::{BuildSettings, Engine, locate::read_json, product::Product};
use crate::{
    host::{self, Host},
    spec::is_loopback,
};

/// The keys of `proxies` in the docker CLI's config, and the variable that each stands for.
const CONFIG_KEYS: [(&str, &str); 5] = [
    ("httpProxy", "HTTP_PROXY"),
    ("httpsProxy", "HTTPS_PROXY"),
    ("noProxy", "NO_PROXY"),
    ("ftpProxy", "FTP_PROXY"),
    ("allProxy", "ALL_PROXY"),
];
const ON_HOST_NETWORK: &str = "the proxy is on this machine's loopback, so the build shares this machine's network; \
                               SMITH_BUILD_NETWORK chooses another";
const LEFT_OUT: &str = "the build cannot reach a proxy on this machine's loopback, and goes without it; \
                        name one that it can reach under `proxies` in ~/.docker/config.json";

type Variables = Vec<(String, String)>;

/// How a container reaches this machine's loopback.
#[derive(Clone, Copy)]
enum Loopback {
    OnHostNetwork,
    ByName(&'static str),
    Unreachable,
}

#[derive(Debug, PartialEq)]
struct Route<'a> {
    network: Option<&'a str>,
    proxies: Variables,
    warning: Option<&'static str>,
}

impl Engine {
    /// Gives the network and the proxies with which a build on this engine reaches package registries.
    pub fn build_settings(&self, host: &Host) -> BuildSettings {
        // The docker CLI, too, goes on without a config that it cannot read.
        let config = read_json(self.about.cli_config.clone()).unwrap_or_default();
        let configured = configured_for(&self.about.address, &config);
        let passwords = host::passwords_in(configured.iter().map(|(_, url)| url)).chain(host.passwords()).collect();
        let loopback = if self.about.is_local { loopback_of(&self.about.facts.product) } else { Loopback::Unreachable };
        let Route { network, proxies, warning } =
            route(host.proxy_variables(), configured, host.config.build_network.as_deref(), loopback);
        if let Some(warning) = warning {
            self.about.has_warned_of_proxy.call_once(|| log::warn!("{warning}"));
        }
        BuildSettings { network: network.map(Into::into), proxies, passwords, ..BuildSettings::default() }
    }
}

/// Gives what `docker build` would pass to the engine at `address`.
fn configured_for(address: &str, config: &Value) -> Variables {
    let proxies = config["proxies"].get(address).unwrap_or(&config["proxies"]["default"]);
    let value = |key: &str| proxies[key].as_str().filter(|value| !value.is_empty());
    host::proxy_variables(CONFIG_KEYS.iter().filter_map(|&(key, name)| Some((name, value(key)?))))
}

fn loopback_of(product: &Product) -> Loopback {
    match product {
        Product::Docker | Product::Snap | Product::Podman | Product::RootlessPodman => Loopback::OnHostNetwork,
        Product::DockerDesktop | Product::Colima { .. } | Product::OtherVm => Loopback::ByName("host.docker.internal"),
        Product::PodmanMachine => Loopback::ByName("host.containers.internal"),
        // The host network of rootless Docker is a namespace of its own.
        Product::RootlessDocker | Product::Unknown => Loopback::Unreachable,
    }
}

/// The shell's proxies come before the `configured` ones, unless they are of no use in a container as they stand.
fn route(shell: Variables, configured: Variables, network: Option<&str>, loopback: Loopback) -> Route<'_> {
    let has_proxy = |variables: &Variables| variables.iter().any(|(name, _)| !name.eq_ignore_ascii_case("NO_PROXY"));
    let has_local = |variables: &Variables| variables.iter().any(|(_, value)| on_loopback(value).is_some());
    let is_shell_usable = has_proxy(&shell) && !has_local(&shell);
    let mut proxies = if has_proxy(&configured) && !is_shell_usable { configured } else { shell };
    if !has_local(&proxies) {
        return Route { network, proxies, warning: None };
    }
    match (loopback, network) {
        (Loopback::ByName(name), _) => {
            for (_, value) in &mut proxies {
                if let Some(mut url) = on_loopback(value)
                    && url.set_host(Some(name)).is_ok()
                {
                    *value = url.into();
                }
            }
            Route { network, proxies, warning: None }
        }
        (_, Some("host")) => Route { network, proxies, warning: None },
        (Loopback::OnHostNetwork, None) => Route { network: Some("host"), proxies, warning: Some(ON_HOST_NETWORK) },
        _ => {
            proxies.retain(|(_, value)| on_loopback(value).is_none());
            Route { network, proxies, warning: Some(LEFT_OUT) }
        }
    }
}

fn on_loopback(proxy: &str) -> Option<Url> {
    Url::parse(proxy).ok().filter(|url| url.host_str().is_some_and(is_loopback))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Product::*, *};

    const LOCAL: &str = "http://me:pass@127.0.0.1:7890/";
    const COMPANY: &str = "http://proxy.test:3128/";
    const BRIDGE: &str = "http://172.17.0.1:7890/";

    fn variables(proxy: Option<&str>) -> Variables {
        host::proxy_variables(proxy.map(|url| ("HTTPS_PROXY", url)).into_iter().chain([("NO_PROXY", "localhost")]))
    }

    #[test]
    fn a_build_gets_a_proxy_that_it_can_reach_or_the_user_is_told() {
        let on_desktop = Some("http://me:pass@host.docker.internal:7890/");
        let on_podman = Some("http://host.containers.internal:3128/");
        for (shell, configured, network, product, expected) in [
            (None, None, None, Docker, (None, None, None)),
            (Some(COMPANY), Some(BRIDGE), None, Docker, (None, Some(COMPANY), None)),
            (None, Some(COMPANY), None, Docker, (None, Some(COMPANY), None)),
            (Some(LOCAL), Some(BRIDGE), None, Docker, (None, Some(BRIDGE), None)),
            (Some(LOCAL), None, None, Docker, (Some("host"), Some(LOCAL), Some(ON_HOST_NETWORK))),
            (Some(LOCAL), None, Some("host"), Docker, (Some("host"), Some(LOCAL), None)),
            (Some(LOCAL), None, Some("bridge"), Docker, (Some("bridge"), None, Some(LEFT_OUT))),
            (Some(LOCAL), None, None, RootlessDocker, (None, None, Some(LEFT_OUT))),
            (None, Some(LOCAL), Some("host"), DockerDesktop, (Some("host"), on_desktop, None)),
            (Some("localhost:3128"), None, None, PodmanMachine, (None, on_podman, None)),
        ] {
            let found = route(variables(shell), variables(configured), network, loopback_of(&product));
            let (network, proxy, warning) = expected;
            assert_eq!(found, Route { network, proxies: variables(proxy), warning }, "{shell:?} on {product}");
        }
    }

    #[test]
    fn the_entry_for_the_engine_comes_before_the_default() {
        let entry = |url| json!({ "httpProxy": "", "httpsProxy": url, "noProxy": "localhost" });
        let config = json!({ "proxies": { "default": entry(COMPANY), "tcp://far:2376": entry(BRIDGE) } });
        assert_eq!(configured_for("tcp://far:2376", &config), variables(Some(BRIDGE)));
        assert_eq!(configured_for("unix:///run/docker.sock", &config), variables(Some(COMPANY)));
        assert_eq!(configured_for("unix:///run/docker.sock", &json!({ "proxies": 1 })), []);
    }
}
