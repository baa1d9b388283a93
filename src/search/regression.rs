//! Multinomial logistic regression with a ridge, for signals of which most are absent.

use std::collections::VecDeque;

use super::weights::shares;

const MAX_STEPS: usize = 2000;
/// How many of its last steps L-BFGS remembers.
const MEMORY: usize = 20;

/// Options, each with its signals, by their places among the weights, and whether it is right. At least one is.
pub type Choice = Vec<(Vec<(usize, f64)>, bool)>;

/// The likeliest weights, by L-BFGS. Each is drawn towards zero by its own ridge.
pub fn fit(choices: &[Choice], ridges: &[f64]) -> Vec<f64> {
    // Common and rare signals need steps of very different lengths.
    let mut stiffness = ridges.to_vec();
    for choice in choices {
        let signals = choice.iter().flat_map(|(signals, _)| signals);
        signals.for_each(|&(at, strength)| stiffness[at] += 0.2 * strength * strength / choice.len() as f64);
    }
    let mut weights = vec![0.0; ridges.len()];
    let (mut loss, mut slope) = loss_and_slope(choices, ridges, &weights);
    let mut history = VecDeque::new();
    for _ in 0..MAX_STEPS {
        let mut step = direction(&slope, &stiffness, &history);
        if -dot(&step, &slope) < 1e-4 {
            return weights;
        }
        let (next, (next_loss, next_slope)) = loop {
            let next = plus(&weights, 1.0, &step);
            let there = loss_and_slope(choices, ridges, &next);
            if there.0 <= loss {
                break (next, there);
            }
            step.iter_mut().for_each(|change| *change /= 2.0);
        };
        let bend = plus(&next_slope, -1.0, &slope);
        if dot(&step, &bend) > 0.0 {
            history.push_front((step, bend));
            history.truncate(MEMORY);
        }
        (weights, loss, slope) = (next, next_loss, next_slope);
    }
    panic!("the fit did not converge");
}

/// Newton's step, with the curvature estimated from earlier steps and how each changed the slope.
fn direction(slope: &[f64], stiffness: &[f64], history: &VecDeque<(Vec<f64>, Vec<f64>)>) -> Vec<f64> {
    let mut direction: Vec<_> = slope.iter().map(|slope| -slope).collect();
    let mut parts = Vec::new();
    for (step, bend) in history {
        let part = dot(step, &direction) / dot(step, bend);
        direction = plus(&direction, -part, bend);
        parts.push(part);
    }
    let eased = |values: &[f64]| -> Vec<_> { values.iter().zip(stiffness).map(|(value, by)| value / by).collect() };
    let scale = history.front().map_or(0.1, |(step, bend)| dot(step, bend) / dot(bend, &eased(bend)));
    direction = eased(&direction).iter().map(|value| value * scale).collect();
    for ((step, bend), part) in history.iter().zip(parts).rev() {
        direction = plus(&direction, part - dot(bend, &direction) / dot(step, bend), step);
    }
    direction
}

/// The negative logarithm of the likelihood, with the ridge, and its gradient.
fn loss_and_slope(choices: &[Choice], ridges: &[f64], weights: &[f64]) -> (f64, Vec<f64>) {
    let mut slope: Vec<_> = weights.iter().zip(ridges).map(|(weight, ridge)| weight * ridge).collect();
    let mut loss = dot(&slope, weights) / 2.0;
    for choice in choices {
        let log_odds = choice.iter().map(|(signals, _)| signals.iter().map(|&(at, by)| weights[at] * by).sum());
        let chances = shares(&log_odds.collect::<Vec<_>>());
        let options = || choice.iter().zip(&chances).filter(|((_, is_right), chance)| *is_right || **chance > 1e-9);
        let of_right: f64 = options().filter(|((_, is_right), _)| *is_right).map(|(_, chance)| chance).sum();
        loss -= of_right.ln();
        for ((signals, is_right), chance) in options() {
            let error = chance - f64::from(*is_right) * chance / of_right;
            signals.iter().for_each(|&(at, strength)| slope[at] += error * strength);
        }
    }
    (loss, slope)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn plus(a: &[f64], times: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + times * b).collect()
}

#[test]
fn a_signal_that_is_right_three_times_in_four_has_odds_of_three() {
    let choices = [true, true, true, false].map(|is_right| vec![(vec![(0, 1.0)], is_right), (Vec::new(), !is_right)]);
    assert!((fit(&choices, &[1e-6])[0].exp() - 3.0).abs() < 0.1);
}
