//! One running tool with its MCP client, for tests and for calls alike.

mod callees;
mod chain;
mod client;
mod http;
mod in_flight;
mod input;
mod instance;
mod launcher;
mod overflow;
mod pause;
mod process;
mod redaction;
mod returned;
mod services;
mod shortcut;
mod tape;
mod transport;
mod wrapped;

pub use callees::{Callees, Dispatch, NestedCall};
pub use chain::Chain;
pub use client::{CallControl, Session, failure, refusal_in};
pub use http::until_healthy;
pub use in_flight::while_in_flight;
pub use instance::{Container, Instance, Launch};
pub use launcher::{Launcher, Runnable};
pub use process::{Hooks, Process};
pub use returned::Returned;
pub use tape::{AnsweredCall, Tape};
pub use wrapped::{Announcement, OnAnnouncement, Wrapped};
