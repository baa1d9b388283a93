//! The ways out of a container that has no network: the relay, its connections, rules, bound secrets and recordings.

mod authority;
mod calls;
mod dial;
mod exchange;
mod gate;
mod intercept;
mod live_gate;
mod names;
mod opening;
mod public;
mod record;
mod relay;
mod target;
mod termination;
mod traffic;
mod way_out;

pub use authority::Authority;
pub use calls::OpenCall;
pub use dial::Connection;
pub use exchange::Exchange;
pub use public::is_public;
pub use relay::Relay;
pub use traffic::{MAX_TRAFFIC_BYTES, Traffic};
pub use way_out::Egress;
