//! The runner's decisions, with no engine.

mod calls;
mod policy;
mod pool;

use super::Policy;

pub fn policy(allow: &[&str], deny: &[&str], read_only: bool) -> Policy {
    let owned = |patterns: &[&str]| patterns.iter().map(|&pattern| pattern.into()).collect();
    let (allow, deny) = (owned(allow), owned(deny));
    Policy { read_only, allow, deny, ..Policy::default() }
}
