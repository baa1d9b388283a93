//! `mcp-definition.yaml`: what this host can do.

pub mod trial;

use std::{net::TcpListener, ops::RangeInclusive, path::Path};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    engine::Engine,
    error::Result,
    files,
    spec::DEFAULT_BASES,
    yaml::{self, Document},
};

pub const DEFAULT_NETWORK: &str = "aiwg-mcp-network";
/// The keys that a definition lacks if an earlier smith wrote it.
const LATER_KEYS: [&str; 3] = ["docker.rootless", "docker.selinux", "docker.enforces."];
const FIRST_PORT: u16 = 9100;
const PORT_COUNT: u16 = 100;

/// The definition as it was stored. Its network name, ports and base images are the user's to choose,
/// so probing starts from it, and keeps any key that smith does not know.
#[derive(Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Definition {
    values: Value,
    /// As it was stored, for its comments.
    #[serde(skip)]
    text: String,
}

#[derive(Serialize)]
pub struct Change {
    pub key: String,
    pub was: Value,
    pub now: Value,
}

impl Change {
    /// Whether the host differs, and it is not only that smith now records more about it.
    pub fn is_drift(&self) -> bool {
        !(self.was.is_null() && LATER_KEYS.iter().any(|key| self.key.starts_with(key)))
    }
}

impl Definition {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(content) = files::read(path)? else { return Ok(None) };
        let document = Document::parse(&path.display().to_string(), &content)?;
        let stored = document.decode::<Option<serde_json::Map<String, Value>>>()?;
        let stored = Value::from(stored.unwrap_or_default());
        match stored["version"].as_str() {
            Some(version) if !version.starts_with("1.") => Err(files::too_new(path, version)),
            _ => Ok(Some(Self { values: stored, text: document.text })),
        }
    }

    pub fn to_yaml(&self) -> String {
        yaml::updated(&self.text, &self.values)
    }

    pub fn network(&self) -> &str {
        self.values["network"]["name"].as_str().unwrap_or(DEFAULT_NETWORK)
    }

    /// The stored range, or else the first hundred from 9100 that has a free port.
    pub fn ports(&self) -> RangeInclusive<u16> {
        let stored = |key: &str| u16::try_from(self.values["ports"][key].as_u64()?).ok();
        let hundred = |start: u16| start..=start + (PORT_COUNT - 1);
        if let (Some(start), Some(end)) = (stored("range_start"), stored("range_end")) {
            return start..=end;
        }
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let mut starts = (FIRST_PORT..20_000).step_by(PORT_COUNT.into());
        hundred(starts.find(|&start| hundred(start).any(is_free)).unwrap_or(FIRST_PORT))
    }

    /// This definition with every fact probed again.
    pub async fn probe(&self, engine: Option<&Engine>) -> Result<Self> {
        let (cli, node) = tokio::join!(version_of("docker"), version_of("node"));
        let (mut has_network, mut has_gpu_runtime) = (false, false);
        if let Some(engine) = engine {
            has_network = engine.has_network(self.network()).await?;
            has_gpu_runtime = engine.capabilities().has_gpu_runtime;
        }
        let mut bases: serde_json::Map<_, _> =
            DEFAULT_BASES.iter().map(|(key, image)| ((*key).to_owned(), json!({ "image": image }))).collect();
        bases.extend(self.values["base_images"].as_object().cloned().unwrap_or_default());
        for base in bases.values_mut() {
            let Some(image) = base["image"].as_str() else { continue };
            base["cached"] = match engine {
                Some(engine) => engine.native_image(image).await?.is_some().into(),
                None => false.into(),
            };
        }
        let supervisor: Value =
            serde_json::from_str(include_str!("../../templates/runtime/package.json")).unwrap_or_default();

        let mut probed = json!({
            "version": "1.0.0",
            "docker": {
                "available": engine.is_some() || cli.is_some(),
                "version": engine.map(|engine| engine.about.facts.version.clone()).or(cli),
                "daemon_running": engine.is_some(),
                "gpu_runtime": has_gpu_runtime,
            },
            "node": { "available": node.is_some(), "version": node },
            "mcp": {
                "sdk_version": supervisor["dependencies"]["@modelcontextprotocol/server"],
                "spec_version": rmcp::model::ProtocolVersion::V_2026_07_28,
                "transports": ["stdio", "http"],
            },
            "base_images": bases,
            "network": { "name": self.network(), "exists": has_network },
            "ports": { "range_start": self.ports().start(), "range_end": self.ports().end() },
        });
        if let Some(can) = engine.map(Engine::capabilities) {
            let facts = json!({ "rootless": can.is_rootless, "selinux": can.passthrough.has_selinux, "enforces": can.enforces });
            overlay(&mut probed["docker"], facts);
        }
        let mut merged = self.clone();
        overlay(&mut merged.values, probed);
        Ok(merged)
    }

    pub fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        differences("", &earlier.values, &self.values)
    }
}

fn differences(key: &str, was: &Value, now: &Value) -> Vec<Change> {
    let Value::Object(fields) = now else {
        return Vec::from_iter((was != now).then(|| Change { key: key.into(), was: was.clone(), now: now.clone() }));
    };
    let of_field = |(name, now)| differences(format!("{key}.{name}").trim_start_matches('.'), &was[name], now);
    fields.iter().flat_map(of_field).collect()
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value))
        }
        (base, top) => *base = top,
    }
}

/// The first number in what `program --version` prints.
async fn version_of(program: &str) -> Option<String> {
    let output = tokio::process::Command::new(program).arg("--version").output().await;
    let output = output.ok().filter(|output| output.status.success())?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut words = printed.split([' ', ',', '\n']).map(|word| word.trim_start_matches('v'));
    words.find(|word| word.starts_with(|c: char| c.is_ascii_digit())).map(Into::into)
}
