//! What a tool may use, in units that people write.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::{
    json,
    yaml::{Fault, Scalar},
};

const MIB: u64 = 1 << 20;
/// The supervisor and one worker need about this much.
const MIN_MEMORY: u64 = 48 * MIB;
/// TypeScript clients drop a message of 10 MiB, and base64 adds a third.
const MAX_OUTPUT: u64 = 10 * MIB;
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
/// Each concurrent call is a process, and the sandbox counts processes and their threads.
const MAX_CONCURRENCY: u32 = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// For one call: `500ms`, `30s`, `5m`.
    #[schemars(with = "Scalar")]
    pub timeout: Span,
    /// For the whole container: `512MiB`, `2GiB`.
    #[schemars(with = "Scalar")]
    pub memory: Size,
    #[serde(deserialize_with = "read_cpus")]
    pub cpus: f64,
    /// For one result.
    #[schemars(with = "Scalar")]
    pub output: Size,
    /// Calls that run at once. Further ones wait.
    pub concurrency: u32,
}

/// Inside a flattened struct, serde cannot read one of serde_json's exact numbers as an `f64`.
fn read_cpus<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let text = json::as_text(&Value::deserialize(deserializer)?);
    text.parse().map_err(|_| de::Error::invalid_type(de::Unexpected::Str(&text), &"a number"))
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Span(Duration::from_secs(30)),
            memory: Size(512 * MIB),
            cpus: 1.0,
            output: Size(MIB),
            concurrency: 8,
        }
    }
}

impl Limits {
    pub(super) fn validate(&self) -> Result<(), Fault> {
        let ranges = [
            ("timeout", (Duration::from_millis(1)..=MAX_TIMEOUT).contains(&self.timeout.0), "from 1ms to 24h"),
            ("memory", (MIN_MEMORY..=MIB << 20).contains(&self.memory.0), "from 48MiB to 1024GiB"),
            ("cpus", (0.01..=1024.0).contains(&self.cpus), "from 0.01 to 1024"),
            ("output", (1..=MAX_OUTPUT).contains(&self.output.0), "up to 10MiB"),
            ("concurrency", (1..=MAX_CONCURRENCY).contains(&self.concurrency), "from 1 to 64"),
        ];
        let Some((key, _, range)) = ranges.into_iter().find(|(_, fits, _)| !fits) else { return Ok(()) };
        let message = format!("{} is out of range", serde_json::json!(self)[key]);
        Err(Fault::at(format!("limits.{key}"), message, format!("choose a value {range}")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Size(pub u64);

/// A number followed by one of `units`, each given by its spellings, as a count of the smallest unit.
fn measure(text: &str, units: &[(&[&str], u64)]) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(spellings, _)| spellings.contains(&unit.to_lowercase().as_str()))?;
    number.trim().parse().ok().filter(|number| *number >= 0.0).map(|number: f64| (number * *factor as f64) as u64)
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let millis = measure(&text, &[(&["ms"], 1), (&["s", ""], 1000), (&["m", "min"], 60_000), (&["h"], 3_600_000)]);
        millis
            .map(|millis| Self(Duration::from_millis(millis)))
            .ok_or_else(|| format!("`{text}` is not a duration such as 500ms, 30s or 5m"))
    }
}

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let units: [(&[&str], u64); 7] = [
            (&["b", ""], 1),
            (&["kib", "ki", "k"], 1 << 10),
            (&["mib", "mi", "m"], 1 << 20),
            (&["gib", "gi", "g"], 1 << 30),
            (&["kb"], 1000),
            (&["mb"], 1_000_000),
            (&["gb"], 1_000_000_000),
        ];
        measure(&text, &units).map(Self).ok_or_else(|| format!("`{text}` is not a size such as 64KiB, 512MiB or 2GiB"))
    }
}

impl From<Span> for String {
    fn from(Span(duration): Span) -> Self {
        if duration.subsec_millis() == 0 {
            format!("{}s", duration.as_secs())
        } else {
            format!("{}ms", duration.as_millis())
        }
    }
}

impl From<Size> for String {
    fn from(Size(bytes): Size) -> Self {
        if bytes % MIB == 0 { format!("{}MiB", bytes / MIB) } else { format!("{bytes}B") }
    }
}
