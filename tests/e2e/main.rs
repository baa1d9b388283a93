//! The built binary against a real engine, one module per behaviour. Run them with `scripts/test`.

mod support;

mod approval;
mod bad_input;
mod bound_secrets;
mod build_cache;
mod cleanup;
mod commands;
mod connect;
mod engine;
mod factory;
mod gateway;
mod gateway_http;
mod handlers;
mod help;
mod history;
mod import_config;
mod imports;
mod in_client;
mod keychain;
mod large_results;
mod layout;
mod limits;
mod login;
mod neighbours;
mod network;
mod openapi;
mod page;
mod project_files;
mod promises;
mod protected;
mod registry;
mod replies;
mod requests;
mod sandbox;
mod scripts;
mod search;
mod search_model;
mod service;
mod speed;
mod stalled_builds;
mod sync;
mod team;
mod tool_calls;
mod trust;
mod typescript;
mod unread;
mod upgrade;
mod values;
mod warm;
mod workspace;
mod wrapped_protocol;
mod wrapped_start;
mod wrapped_urls;

/// The folder of another Node for the promises to run on. Here they use the image's own.
const OTHER_NODE: Option<&str> = None;
