//! How often the worker or the wrapped server in a container has lost its state.
//!
//! A supervisor cannot tell smith's clients apart. So smith asks it for this count, and gives the notices itself.

use std::sync::atomic::{AtomicU64, Ordering};

use rmcp::model::CallToolResult;

use super::notice;

/// In the `_meta` of a request it asks for the count, and in that of a result it holds it.
pub(super) const KEY: &str = "smith/restarts";

#[derive(Default)]
pub(super) struct Restarts {
    reported: AtomicU64,
    /// The supervisor of an earlier smith has no count, and adds its notice to one result after each loss.
    noticed: AtomicU64,
}

impl Restarts {
    pub fn take_from(&self, result: &mut CallToolResult) {
        if let Some(count) = result.meta.as_mut().and_then(|meta| meta.remove(KEY)) {
            self.reported.fetch_max(count.as_u64().unwrap_or(0), Ordering::Relaxed);
            result.meta.take_if(|meta| meta.is_empty());
        }
        if notice::remove(result, notice::STATE_LOST) {
            self.noticed.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn count(&self) -> u64 {
        self.reported.load(Ordering::Relaxed).saturating_add(self.noticed.load(Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use rmcp::model::CallToolResult;
    use serde_json::{Value, json};

    use super::{Restarts, notice};

    #[test]
    fn the_count_comes_from_a_new_or_an_old_supervisor_and_leaves_the_result() {
        let plain = CallToolResult::structured(json!({ "a": 1 }));
        let reporting = |count: Value| {
            let mut result = plain.clone();
            result.meta.get_or_insert_default().insert(super::KEY.into(), count);
            result
        };
        let mut noticing = plain.clone();
        notice::add(&mut noticing, notice::STATE_LOST, notice::Form::Text);

        let restarts = Restarts::default();
        let results = [plain.clone(), reporting(2.into()), reporting(1.into()), reporting("many".into()), noticing];
        let counts = results.map(|mut result| {
            restarts.take_from(&mut result);
            assert_eq!(result, plain);
            restarts.count()
        });
        assert_eq!(counts, [0, 2, 2, 2, 3]);
    }
}
