//! The built binary against a real engine, one module per behaviour. Run them with `scripts/test`.

mod support;

mod bad_input;
mod builtins;
mod commands;
mod connect;
mod editor;
mod engine;
mod factory;
mod gateway;
mod gateway_http;
mod handlers;
mod imports;
mod jobs;
mod network;
mod official_clients;
mod promises;
mod requests;
mod sandbox;
mod search;
mod smalltalk;
mod trust;
mod workspace;
