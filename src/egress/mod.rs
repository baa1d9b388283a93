//! The ways out of a container that has no network: the relay, the connections that it dials, bound secrets and recordings.

pub mod authority;
mod dial;
mod exchange;
mod intercept;
mod record;
mod relay;
mod termination;
mod traffic;

pub use dial::Dialer;
pub use exchange::Exchange;
pub use intercept::Interceptor;
pub use record::Recorder;
pub use relay::Relay;
pub use traffic::{MAX_TRAFFIC_BYTES, Traffic};
