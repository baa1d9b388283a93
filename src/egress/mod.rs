//! The ways out of a container that has no network: the relay, the connections that it dials, and bound secrets.

mod dial;
mod intercept;
mod relay;

pub use dial::Dialer;
pub use intercept::Interceptor;
pub use relay::Relay;
