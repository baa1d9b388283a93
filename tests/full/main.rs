//! Checks that take minutes, install large packages or need programs from conda-forge. Run them with `scripts/test --full`.

#[allow(dead_code, unused_imports, reason = "these tests need only part of it")]
#[path = "../e2e/support/mod.rs"]
mod support;

mod agents;
mod bound_clients;
mod concurrency;
mod conformance;
mod csv;
mod dependencies;
mod editor;
mod guard;
mod jobs;
mod kubernetes;
mod large_inputs;
mod largest_result;
mod official_clients;
mod platforms;
#[path = "../e2e/promises.rs"]
mod promises;
mod proxied_builds;
mod published_servers;
mod real_apis;
mod search;
mod sigkill;
mod smalltalk;
mod soak;
mod sql_starter;
#[path = "../e2e/typescript.rs"]
mod typescript;
mod wrapped_transports;

/// The promises and TypeScript run again here, on conda-forge's current Node.
const OTHER_NODE: Option<&str> = Some("node");
