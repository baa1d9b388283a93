//! How much each signal counts, in natural logarithms of odds. `scripts/fit-search` writes `weights.json`.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::evidence::Signal;

pub static FITTED: LazyLock<Fitted> =
    LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("it is part of the binary"));

#[derive(Serialize, Deserialize)]
pub struct Fitted {
    pub hybrid: Questions,
    pub words: Questions,
}

#[derive(Serialize, Deserialize)]
pub struct Questions {
    pub closeness: Weights,
    pub fitness: Weights,
}

/// In the order of the signals.
#[derive(Serialize, Deserialize)]
pub struct Weights(pub IndexMap<String, f64>);

impl Weights {
    pub fn log_odds(&self, signals: &[Signal]) -> f64 {
        debug_assert!(self.0.keys().eq(signals.iter().map(|(name, _)| name)), "run scripts/fit-search");
        self.0.values().zip(signals).map(|(weight, (_, strength))| weight * strength).sum()
    }
}

/// Each one's part of the sum of their odds.
pub fn shares(log_odds: &[f64]) -> Vec<f64> {
    let highest = log_odds.iter().copied().fold(f64::MIN, f64::max);
    let odds: Vec<_> = log_odds.iter().map(|log_odds| (log_odds - highest).exp()).collect();
    let total: f64 = odds.iter().sum();
    odds.iter().map(|odds| odds / total).collect()
}
