//! A tool's network permission as a NetworkPolicy, which knows addresses and ports but no names.

use std::{collections::BTreeMap, net::IpAddr};

use serde_json::{Value, json};

use crate::spec::Route;

pub fn spec(selector: &Value, port: u16, is_open: bool, routes: &[Route], notes: &mut Vec<String>) -> Value {
    let ports =
        |ports: Vec<u16>| ports.into_iter().map(|port| json!({ "protocol": "TCP", "port": port })).collect::<Value>();
    let (mut egress, mut needs_dns) = (Vec::new(), false);
    for route in routes {
        match route.host.parse::<IpAddr>() {
            Ok(address) if !address.is_loopback() => {
                let cidr = format!("{address}/{}", if address.is_ipv4() { 32 } else { 128 });
                egress.push(json!({ "to": [{ "ipBlock": { "cidr": cidr } }], "ports": ports(route.ports()) }));
            }
            Err(_) if route.host != "localhost" => {
                notes.push(format!("Wider than its permissions: a NetworkPolicy cannot name {route}, so its ports are open to every host, and so is port 53 for DNS."));
                notes.extend((route.name != route.host).then(|| {
                    format!("Create a Service named {} of type ExternalName for {}.", route.name, route.host)
                }));
                egress.push(json!({ "ports": ports(route.ports()) }));
                needs_dns = true;
            }
            _ => notes.push(format!("{route} is the pod itself in a cluster, not your machine.")),
        }
    }
    egress.dedup();
    if needs_dns {
        // It names no peer. NodeLocal DNSCache is on the node's network, where no selector finds it, and each cluster
        // chooses its address.
        egress.push(json!({ "ports": [{ "protocol": "UDP", "port": 53 }, { "protocol": "TCP", "port": 53 }] }));
    }
    egress.extend(is_open.then(|| json!({})));
    notes.push(
        "Pods of its namespace may connect. The NetworkPolicy holds only if the cluster's network plugin enforces it."
            .into(),
    );
    json!({
        "podSelector": { "matchLabels": selector },
        "policyTypes": ["Ingress", "Egress"],
        "ingress": [{ "from": [{ "podSelector": {} }], "ports": ports(vec![port]) }],
        "egress": egress,
    })
}

/// The names that a spec has given to addresses.
pub fn host_aliases(routes: &[Route]) -> Vec<Value> {
    let mut by_address = BTreeMap::<_, Vec<_>>::new();
    for route in routes.iter().filter(|route| route.name != route.host && route.host.parse::<IpAddr>().is_ok()) {
        by_address.entry(&route.host).or_default().push(&route.name);
    }
    by_address.into_iter().map(|(address, names)| json!({ "ip": address, "hostnames": names })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn egress_for(route: &str) -> Value {
        spec(&json!({}), 8080, false, &[route.to_owned().try_into().unwrap()], &mut Vec::new())["egress"].take()
    }

    #[test]
    fn only_a_name_opens_dns_and_then_to_any_resolver() {
        let https = json!([{ "protocol": "TCP", "port": 443 }]);
        let dns = json!([{ "protocol": "UDP", "port": 53 }, { "protocol": "TCP", "port": 53 }]);
        assert_eq!(egress_for("api.test:443"), json!([{ "ports": https }, { "ports": dns }]));
        let address = json!([{ "ipBlock": { "cidr": "192.0.2.1/32" } }]);
        assert_eq!(egress_for("db=192.0.2.1:443"), json!([{ "to": address, "ports": https }]));
    }
}
