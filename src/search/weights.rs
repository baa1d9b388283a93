//! How much each signal counts, in natural logarithms of odds. `scripts/fit-search` writes `weights.txt`.
//!
//! A line of that file is a section's name, a colon, and `signal=weight` pairs. A search parses only those it needs.

use std::{borrow::Cow, collections::HashMap, sync::LazyLock};

static SECTIONS: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| include_str!("weights.txt").lines().filter_map(|line| line.split_once(": ")).collect());

/// A name, and how strongly it holds.
pub type Signal = (Cow<'static, str>, f64);

/// Signals, with the section of the file that has their weights.
pub struct Section {
    pub name: String,
    pub signals: Vec<Signal>,
}

pub struct Weights<'a>(pub HashMap<&'a str, f64>);

impl Section {
    pub fn log_odds(&self) -> f64 {
        Weights::fitted(&self.name).log_odds(&self.signals)
    }
}

impl Weights<'_> {
    pub fn fitted(section: &str) -> Self {
        let pairs = SECTIONS.get(section).into_iter().flat_map(|line| line.split(' '));
        let pairs = pairs.filter_map(|pair| pair.split_once('='));
        Self(pairs.map(|(name, weight)| (name, weight.parse().expect("it is part of the binary"))).collect())
    }

    /// Zero for a signal that the fit never met, such as a new word.
    pub fn of(&self, signal: &str) -> f64 {
        self.0.get(signal).copied().unwrap_or_default()
    }

    pub fn log_odds(&self, signals: &[Signal]) -> f64 {
        signals.iter().map(|(name, strength)| self.of(name) * strength).sum()
    }
}

pub fn named(signals: impl IntoIterator<Item = (&'static str, f64)>) -> Vec<Signal> {
    signals.into_iter().map(|(name, strength)| (name.into(), strength)).collect()
}

/// Each one's part of the sum of their odds.
pub fn shares(log_odds: &[f64]) -> Vec<f64> {
    let highest = log_odds.iter().copied().fold(f64::MIN, f64::max);
    let odds: Vec<_> = log_odds.iter().map(|log_odds| (log_odds - highest).exp()).collect();
    let total: f64 = odds.iter().sum();
    odds.iter().map(|odds| odds / total).collect()
}
