//! The built binary against a real engine, one module per behaviour. Run them with `scripts/test`.

mod support;

mod bad_input;
mod builtins;
mod commands;
mod engine;
mod factory;
mod handlers;
mod imports;
mod jobs;
mod network;
mod promises;
mod requests;
mod sandbox;
mod trust;
