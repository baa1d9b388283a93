//! The built binary against a real engine, one module per behaviour. Run them with `scripts/test`.

mod support;

mod bad_input;
mod builtins;
mod commands;
mod engine;
mod factory;
mod handlers;
mod jobs;
mod promises;
mod sandbox;
mod trust;
