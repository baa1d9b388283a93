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
                notes.push(format!("Wider than its permissions: a NetworkPolicy cannot name {route}, so its ports are open to every host, and so is the cluster's DNS."));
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
        let system =
            json!({ "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": "kube-system" } } });
        egress.push(
            json!({ "to": [system], "ports": [{ "protocol": "UDP", "port": 53 }, { "protocol": "TCP", "port": 53 }] }),
        );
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
