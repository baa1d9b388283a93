//! Gives a run, or a call that must be alone, a slot of the pool that no other is using.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct Slots(Arc<Mutex<HashSet<String>>>);

/// The slot's name. It is free again once this is dropped.
#[derive(derive_more::Deref)]
pub struct Taken(#[deref] String, Slots);

impl Slots {
    /// Takes a free one of this `kind`, which begins with its tool and `@`. The first is the likeliest to have a container.
    pub fn take(&self, kind: &str) -> Taken {
        let mut taken = self.0.lock();
        let name = (0..).map(|number| format!("{kind}-{number}")).find(|name| taken.insert(name.clone()));
        Taken(name.unwrap_or_default(), self.clone())
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.1.0.lock().remove(&self.0);
    }
}
