//! The operations that the user has denied, or wants to be asked about. No grant outweighs them.

mod action;
mod call;
mod confirmations;
mod confirmer;
mod entry;
mod operations;
mod stored;
#[cfg(test)]
mod tests;

pub use action::{Action, Deed};
pub use call::{Confirmed, IntendedCall, Occasion};
pub use confirmations::{Confirmations, Unconfirmed};
pub use confirmer::{Answer, Confirmer, Prompt, Question, Questions};
pub use entry::{Level, Restriction, WRITES};
pub use operations::{Operations, only_reads};
pub use stored::Restrictions;
