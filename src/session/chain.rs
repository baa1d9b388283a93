//! Who has called whom, on the way from a client to a tool.

use std::{fmt, sync::Arc};

use crate::{
    error::{Kind, Result},
    sandbox::Access,
    spec::ToolName,
};

/// Each tool of a chain keeps a container busy, and a gateway runs 16 unless it is told otherwise.
const MAX_TOOLS: usize = 8;

#[derive(Clone, Default)]
pub struct Chain {
    /// A name for the journal.
    client: String,
    callers: Vec<String>,
    /// What the last of the callers was granted, if it needs a grant.
    granted: Option<Arc<Access>>,
}

impl Chain {
    pub fn from_client(client: &str) -> Self {
        Self { client: client.into(), ..Self::default() }
    }

    pub(super) fn through(&self, caller: &str, granted: Option<Arc<Access>>) -> Self {
        let callers = [&self.callers[..], &[caller.into()]].concat();
        Self { client: self.client.clone(), callers, granted }
    }

    pub fn has_caller(&self, name: &str) -> bool {
        self.callers.iter().any(|caller| caller == name)
    }

    pub(super) fn check_next(&self, name: &str) -> Result<()> {
        let path = || format!("{} → {name}", self.callers.join(" → "));
        if self.has_caller(name) {
            let error = Kind::Usage.error(format!("the calls form a cycle: {}", path()));
            return Err(error.hint("move what these tools share into a tool that calls neither"));
        }
        if self.callers.len() >= MAX_TOOLS {
            let error = Kind::Usage.error(format!("a chain of calls has at most {MAX_TOOLS} tools: {}", path()));
            return Err(error.hint("let one tool call the others in turn"));
        }
        Ok(())
    }

    /// `tool` may have been granted more since its caller started, and now runs with `access`.
    pub fn check_grant(&self, tool: ToolName, access: &Access) -> Result<()> {
        match self.callers.last().zip(self.granted.as_ref()) {
            Some((caller, granted)) if !granted.may_call(caller, tool.clone(), access) => Err(Kind::NeedsApproval
                .error(format!("{caller} needs approval to call {tool}, which can do more than when {caller} started"))
                .hint(format!("the user grants it with `smith approve {caller}`, and starts it again"))),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.client)?;
        self.callers.iter().try_for_each(|caller| write!(f, " → {caller}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Chain;

    #[test]
    fn a_chain_has_at_most_eight_tools_and_none_twice() {
        let of = |callers: &str| {
            callers.split(' ').fold(Chain::from_client("shell"), |chain, name| chain.through(name, None))
        };
        let refusal = |callers, next| of(callers).check_next(next).err().map(|error| error.message);
        assert_eq!(refusal("a b c d e f g", "h"), None);
        assert!(refusal("a b c d e f g h", "i").unwrap().starts_with("a chain of calls has at most 8 tools"));
        assert_eq!(refusal("a b", "a").unwrap(), "the calls form a cycle: a → b → a");
        assert_eq!(refusal("a b", "shell"), None);
    }
}
