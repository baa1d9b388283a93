//! smith turns a small YAML spec into a tested, sandboxed MCP server.
//!
//! Its stable interface is the command line, so the library exports only [`run`].
//! To read the code, start at `factory`, which makes a tool, and at `runner`, which calls one.

mod builtin;
mod changed;
mod cli;
mod clients;
mod context;
mod credentials;
mod deploy;
mod egress;
mod embedding;
mod engine;
mod error;
mod exec;
mod factory;
mod files;
mod gateway;
mod git;
mod host;
mod import;
mod json;
mod mounts;
mod notice;
mod ops;
mod outcome;
mod page;
mod probe;
mod progress;
mod protocol;
mod recording;
mod redact;
mod render;
mod restriction;
mod revision;
mod runner;
mod sandbox;
mod search;
mod session;
mod spec;
mod stderr;
mod store;
mod task;
mod text;
mod timer;
mod tool_state;
mod trust;
mod undo;
mod verify;
mod warm;
mod web;
mod yaml;

pub use cli::run;
