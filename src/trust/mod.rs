//! What the user has allowed, and the secrets that they have stored. Both live outside every project.

mod decide;
mod grants;
mod keychain;
mod login;
mod secrets;
#[cfg(test)]
mod tests;

pub use decide::{Allowed, Ask, Authorized, Consent, Decision, Grant, Halt, Purpose, Scope, decide};
pub use grants::Grants;
pub use login::{Login, Registration};
pub use secrets::{Change, Secrets};
