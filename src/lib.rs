//! smith turns a small YAML spec into a tested, sandboxed MCP server.
//!
//! Its stable interface is the command line, so the library exports only [`run`].
//! To read the code, start at `factory`, which is the whole path of a tool.

mod builtin;
mod cli;
mod clients;
mod context;
mod credentials;
mod deploy;
mod embedding;
mod engine;
mod error;
mod factory;
mod files;
mod gateway;
mod git;
mod host;
mod import;
mod json;
mod mounts;
mod ops;
mod probe;
mod progress;
mod redact;
mod render;
mod revision;
mod sandbox;
mod search;
mod session;
mod spec;
mod store;
mod task;
mod text;
mod timer;
mod trust;
mod verify;
mod web;
mod yaml;

pub use cli::run;
