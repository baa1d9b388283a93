//! Which state of a tool each client has used, so that each is told once when that is lost.

use std::collections::HashMap;

use crate::{notice::Notice, sandbox::Profile, session::CallControl, text};

/// Nothing says when a client without a session has gone, so beyond this the one that called longest ago is forgotten.
const MAX_CLIENTS: usize = 4096;
const MAX_NAME_LENGTH: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ClientKey {
    Session(u64),
    /// Clients without a session count as one if they have the same name.
    Name(String),
}

/// One stretch of a tool's state, from a start to the next loss. A later one is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Generation {
    /// The container's place among those of its tool.
    pub container: u64,
    /// How often the worker or the wrapped server in that container has lost its state.
    pub restarts: u64,
}

/// What ended, and took the state with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Container,
    Process,
}

#[derive(Default)]
pub struct StateUsers {
    users: HashMap<ClientKey, User>,
    calls: u64,
}

struct User {
    generation: Generation,
    last_call: u64,
}

impl Loss {
    pub fn notice(self, tool: &Profile) -> Notice {
        let is_undeclared = tool.program.is_wrapped() && !tool.stateful;
        if is_undeclared && self == Self::Container { Notice::MemoryLost } else { Notice::StateLost }
    }
}

impl ClientKey {
    pub fn of(name: &str, control: &CallControl) -> Self {
        control.session.map_or_else(|| Self::Name(text::head(name, MAX_NAME_LENGTH).to_string()), Self::Session)
    }
}

impl StateUsers {
    /// For the start of a call, since one that is cancelled or never answered may have changed the state too.
    pub fn add(&mut self, client: &ClientKey, generation: Generation) {
        self.calls += 1;
        self.users.entry(client.clone()).or_insert(User { generation, last_call: 0 }).last_call = self.calls;
        if self.users.len() > MAX_CLIENTS {
            let oldest = self.users.values().map(|user| user.last_call).min();
            self.users.retain(|_, user| Some(user.last_call) != oldest);
        }
    }

    /// For a result that `client` will read. `remembers` is whether the `current` generation holds state at all.
    pub fn take_loss(&mut self, client: &ClientKey, current: Generation, remembers: bool) -> Option<Loss> {
        let used = self.users.get(client).map(|user| user.generation);
        // A call to a container that has been replaced may end after one to its successor.
        if used.is_some_and(|used| used >= current) {
            return None;
        }
        self.users.remove(client);
        if remembers {
            self.add(client, current);
        }
        used.map(|used| if used.container == current.container { Loss::Process } else { Loss::Container })
    }
}

#[cfg(test)]
mod tests {
    use super::{ClientKey, ClientKey::Session, Generation, Loss, MAX_CLIENTS, StateUsers};

    fn at(container: u64, restarts: u64) -> Generation {
        Generation { container, restarts }
    }

    fn call(users: &mut StateUsers, client: &ClientKey, generation: Generation) -> Option<Loss> {
        users.add(client, generation);
        users.take_loss(client, generation, true)
    }

    #[test]
    fn each_user_of_a_lost_state_is_told_once_and_a_new_client_is_not() {
        let (mut users, a, b) = (StateUsers::default(), Session(1), ClientKey::Name("page".into()));
        let calls = [
            (&a, at(1, 0), None),
            (&b, at(1, 0), None),
            (&a, at(1, 1), Some(Loss::Process)),
            (&a, at(1, 1), None),
            (&Session(2), at(1, 1), None),
            (&b, at(1, 3), Some(Loss::Process)),
            (&b, at(2, 0), Some(Loss::Container)),
            (&a, at(2, 0), Some(Loss::Container)),
            (&a, at(1, 3), None),
            (&a, at(2, 0), None),
        ];
        for (step, (client, generation, expected)) in calls.into_iter().enumerate() {
            assert_eq!(call(&mut users, client, generation), expected, "step {step}");
        }
    }

    #[test]
    fn a_call_without_a_result_counts_as_use_and_does_not_take_the_notice() {
        let mut users = StateUsers::default();
        users.add(&Session(1), at(1, 0));
        users.add(&Session(1), at(1, 1));
        assert_eq!(call(&mut users, &Session(1), at(1, 1)), Some(Loss::Process));
    }

    #[test]
    fn a_tool_that_no_longer_holds_state_has_none_to_lose() {
        let mut users = StateUsers::default();
        users.add(&Session(1), at(1, 0));
        let losses = [2, 3].map(|container| users.take_loss(&Session(1), at(container, 0), false));
        assert_eq!(losses, [Some(Loss::Container), None]);
    }

    #[test]
    fn the_client_that_called_longest_ago_makes_room() {
        let mut users = StateUsers::default();
        for id in (0..MAX_CLIENTS as u64).chain([0, u64::MAX]) {
            users.add(&Session(id), at(1, 0));
        }
        assert_eq!([0, 2, 1].map(|id| call(&mut users, &Session(id), at(2, 0)).is_some()), [true, true, false]);
    }
}
