//! What the user has allowed, and the secrets that they have stored. Both live outside every project.

mod grants;
mod secrets;

pub use grants::Grants;
pub use secrets::Secrets;
