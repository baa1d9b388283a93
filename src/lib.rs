//! smith turns a small YAML spec into a tested, sandboxed MCP server.
//!
//! Its stable interface is the command line, so the library exports only [`run`].
//! To read the code, start at `factory`, which is the whole path of a tool.

mod catalog;
mod cli;
mod clients;
mod deploy;
mod engine;
mod error;
mod factory;
mod files;
mod gateway;
mod host;
mod import;
mod probe;
mod progress;
mod render;
mod sandbox;
mod session;
mod spec;
mod text;
mod trust;
mod verify;
mod yaml;

pub use cli::run;
