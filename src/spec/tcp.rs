//! The entries with which a test stands in for a TCP service, such as Redis or a mail server.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fixture, MockKey, MockRoute, Origin, Route};
use crate::yaml::{Fault, List, Or, Scalar};

/// A request and its reply. An entry with no `request`, `contains` or `until` greets each connection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TcpEntry {
    /// The words with which a line or a Redis command begins, or all bytes of a binary request.
    #[schemars(with = "Option<Or<Scalar, Binary>>")]
    pub request: Option<Or<String, Binary>>,
    /// Text in the request.
    #[schemars(with = "List<Scalar>")]
    pub contains: List<String>,
    /// What ends a request that is not one line. It follows the request of the entry before it.
    pub until: Option<String>,
    /// Lines, or bytes. A line that does not end in a line break gets CRLF.
    #[schemars(with = "List<Or<Scalar, Binary>>")]
    reply: List<Or<String, Binary>>,
    /// How often it must be used. Without it, once or more.
    pub times: Option<usize>,
    /// Closes the connection after the reply.
    pub close: bool,
    /// For a greeting that comes inside TLS.
    pub tls: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Binary {
    base64: String,
}

impl Binary {
    pub fn bytes(&self) -> Vec<u8> {
        Fixture::decode(&self.base64).unwrap_or_default()
    }
}

impl TcpEntry {
    pub fn is_greeting(&self) -> bool {
        self.request.is_none() && self.contains.is_empty() && self.until.is_none()
    }

    pub fn reply(&self) -> Vec<u8> {
        let bytes_of = |piece: &Or<String, Binary>| match piece {
            Or::Short(line) if line.ends_with('\n') => line.clone().into_bytes(),
            Or::Short(line) => format!("{line}\r\n").into_bytes(),
            Or::Long(binary) => binary.bytes(),
        };
        self.reply.iter().flat_map(bytes_of).collect()
    }

    fn validate(&self, at: &str, is_first: bool) -> Result<(), Fault> {
        let fault = |problem, hint| Err(Fault::at(at, problem, hint));
        let is_unreadable = |piece: &Or<String, Binary>| matches!(piece, Or::Long(binary) if binary.bytes().is_empty());
        if self.request.iter().chain(self.reply.iter()).any(is_unreadable) {
            return fault("its bytes are empty or not base64", "encode them again, with padding");
        }
        if self.is_greeting() && !is_first {
            return fault("only the first entry can be a greeting", "say what it answers, with `request:`");
        }
        if self.tls && !self.is_greeting() {
            return fault("only a greeting has `tls`", "remove it; TLS begins whenever the client begins it");
        }
        if self.until.as_deref() == Some("") {
            return fault("`until` is empty", r#"write what ends the request, such as "\r\n.\r\n""#);
        }
        if matches!(self.request, Some(Or::Long(_))) && (self.until.is_some() || !self.contains.is_empty()) {
            return fault("a request in base64 is matched whole", "remove `until` and `contains`");
        }
        if self.times == Some(0) {
            return fault("`times` is 0", "remove the entry; a request that no entry fits fails the test");
        }
        Ok(())
    }
}

/// Reads a key of `tcp`.
pub fn tcp_address(key: &str) -> Option<Origin> {
    let has_port = Route::try_from(key.to_owned()).is_ok_and(|route| route.port.is_some());
    Origin::parse("http", key).filter(|_| has_port)
}

/// `routes` is `None` if the tool may reach any host.
pub(super) fn validate(
    tcp: &IndexMap<String, List<TcpEntry>>,
    mock: &IndexMap<String, MockRoute>,
    at: &str,
    routes: Option<&[Route]>,
) -> Result<(), Fault> {
    let mut taken: Vec<_> = mock.keys().filter_map(|key| MockKey::parse(key)?.origin).collect();
    for (key, entries) in tcp {
        let at = format!("{at}.tcp.{key}");
        let Some(address) = tcp_address(key) else {
            let hint = "write the name and the port to which the tool connects, such as `localhost:6379`";
            return Err(Fault::at(at, "this is not a host with a port", hint));
        };
        if let Some(routes) = routes {
            check_reach(&address, routes, &at)?;
        }
        if taken.iter().any(|other| other.is_at(&address)) {
            return Err(Fault::at(at, "the test stands in for this host and port twice", "keep one of the two"));
        }
        if entries.is_empty() {
            return Err(Fault::at(at, "it has no entry", "add such as `- { request: PING, reply: +PONG }`"));
        }
        for (index, entry) in entries.iter().enumerate() {
            entry.validate(&format!("{at}.{index}"), index == 0)?;
        }
        taken.push(address);
    }
    Ok(())
}

/// A test must not pass with a connection that the tool would be refused.
fn check_reach(address: &Origin, routes: &[Route], at: &str) -> Result<(), Fault> {
    let reaching: Vec<_> = routes.iter().filter(|route| address.is_reached_by(route)).collect();
    if reaching.is_empty() {
        return Err(Fault::at(at, "the tool cannot reach this host and port", "add it to `permissions.network`"));
    }
    if reaching.iter().all(|route| route.rules.is_some()) {
        return Err(Fault::at(at, "a host with `allow` takes only HTTP", "use `mock`, or remove `allow`"));
    }
    Ok(())
}
