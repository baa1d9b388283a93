//! The permissions of a program that smith knows nothing about, as the user has named them.

use serde_json::{Value, json};

use crate::spec::Route;

/// A secret whose name ends so is an address, which a program must be able to read.
const ADDRESS_ENDINGS: [&str; 3] = ["_DSN", "_URI", "_URL"];

#[derive(clap::Args)]
pub struct Asks {
    /// A folder that it asks for, read-only unless it ends in :rw
    #[arg(long = "mount", value_name = "SOURCE:TARGET[:rw]", value_parser = parse_mount)]
    pub mounts: Vec<Value>,
    /// A host that it asks to reach, or `open`
    #[arg(long, value_name = "HOST")]
    pub network: Vec<String>,
    /// A secret that it asks for
    #[arg(long = "secret", value_name = "NAME")]
    pub secrets: Vec<String>,
    /// Let it read its secrets, which are otherwise bound to its HTTPS hosts
    #[arg(long)]
    pub no_bind: bool,
}

pub fn parse_mount(mount: &str) -> Result<Value, &'static str> {
    let (places, write) =
        mount.strip_suffix(":rw").map_or((mount.trim_end_matches(":ro"), false), |places| (places, true));
    let (source, target) = places.rsplit_once(':').ok_or("write such as .:/workspace")?;
    Ok(json!({ "source": source, "target": target, "write": write }))
}

impl Asks {
    /// As a spec writes them, with notes. Secrets are bound only if every host is a web server, since any other may need them.
    pub fn permissions(&self) -> (Value, Vec<String>) {
        let is_web_server = |entry: &String| {
            let route = Route::try_from(entry.clone());
            route.is_ok_and(|route| route.ports().contains(&443) && !["open", "none"].contains(&route.name.as_str()))
        };
        let can_bind = !self.no_bind && !self.network.is_empty() && self.network.iter().all(is_web_server);
        let declare = |name: &String| {
            if !can_bind || ADDRESS_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
                return (json!(name), unbound_note(name));
            }
            let note = format!(
                "{name} is bound to its hosts, and goes only into headers; if the program signs with it or sends it in another way, import again with --no-bind"
            );
            (json!({ "name": name, "hosts": self.network }), note)
        };
        let (secrets, notes): (Vec<_>, _) = self.secrets.iter().map(declare).unzip();
        (json!({ "network": self.network, "mounts": self.mounts, "secrets": secrets }), notes)
    }
}

pub fn unbound_note(name: &str) -> String {
    format!(
        "it can read {name}; if it only sends that in HTTP headers, write `{{ name: {name}, hosts: [HOST] }}` to hide it"
    )
}
