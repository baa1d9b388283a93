//! Checks that start engines of their own, and so need root. `scripts/test --full` runs them when it is root.

#[allow(dead_code, unused_imports, reason = "these tests need only part of it")]
#[path = "../e2e/support/mod.rs"]
mod support;

mod daemon;
mod gpus;
mod neighbours;
mod outages;
mod podman;
mod provided;
mod remote;
mod rootless;
mod runs;
