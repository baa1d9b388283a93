//! Looks at how a connection of an unknown protocol opens, and gets inside its TLS where that may carry HTTP/1.

use std::{collections::HashSet, io};

use parking_lot::Mutex;
use rustls::server::Acceptor;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{
    dial::{Connection, Dialer},
    target::Target,
    termination::Termination,
};
use crate::{spec::Route, stderr::Stderr};

/// Both ends of a connection, with nothing taken from either.
pub struct Opened {
    pub client: BufReader<Connection>,
    pub server: BufReader<Connection>,
    /// Whether TLS lies outside both.
    pub is_tls: bool,
}

/// The names whose clients have refused smith's certificate. Their TLS stays closed from then on.
#[derive(Default)]
pub struct Sealed(Mutex<HashSet<String>>);

impl Opened {
    pub fn new(client: Connection, server: Connection, is_tls: bool) -> Self {
        Self { client: BufReader::new(client), server: BufReader::new(server), is_tls }
    }

    /// Gives the client's first bytes. There are none in a protocol where the server speaks first.
    pub async fn opening(&mut self) -> io::Result<&[u8]> {
        tokio::select! {
            opening = self.client.fill_buf() => opening,
            _ = self.server.fill_buf() => Ok(&[]),
        }
    }

    /// TLS is opened only if smith trusts the host, and the client trusts smith.
    pub async fn inside_tls(
        mut self,
        target: &Target,
        routes: &[Route],
        tls: &Termination,
        sealed: &Sealed,
        dialer: &Dialer,
        stderr: &Stderr,
    ) -> io::Result<Self> {
        let names = target.names_among(routes);
        let name = name_in_hello(self.opening().await?, names.first().unwrap_or(&""));
        let Some(name) = name.filter(|name| names.contains(&name.as_str()) && !sealed.0.lock().contains(name)) else {
            return Ok(self);
        };
        let Ok(server) = tls.connect(self.server, &name).await else {
            // The client may trust a host that smith does not. Only a handshake has been sent so far.
            return Ok(Self { server: BufReader::new(dialer.dial(&target.destination()).await?), ..self });
        };
        let client = tls.accept(self.client, &names).await.inspect_err(|_| {
            sealed.0.lock().insert(name.clone());
            stderr.tell_once(format!(
                "its client broke off TLS with {name}, and may ignore $SSL_CERT_FILE; try again, and smith reads nothing there"
            ));
        })?;
        Ok(Self::new(client, server, true))
    }
}

/// Whether `opening` can be the start of a request, in any version of HTTP.
pub fn may_be_http(opening: &[u8]) -> bool {
    let start = opening.split_inclusive(|&byte| byte == b'\n').find(|line| !line.trim_ascii().is_empty());
    start.is_some_and(|line| match line.ends_with(b"\n") {
        true => bstr::ByteSlice::contains_str(&line.to_ascii_uppercase()[..], "HTTP/"),
        false => httparse::Request::new(&mut []).parse(line).is_ok(),
    })
}

/// Gives the server's name, if `opening` begins TLS for a client that may speak HTTP/1. Some clients send none.
fn name_in_hello(mut opening: &[u8], usual: &str) -> Option<String> {
    let mut acceptor = Acceptor::default();
    while !opening.is_empty() {
        acceptor.read_tls(&mut opening).ok()?;
    }
    let accepted = acceptor.accept().ok()??;
    let hello = accepted.client_hello();
    let speaks_http = hello.alpn().is_none_or(|mut protocols| protocols.any(|protocol| protocol == b"http/1.1"));
    speaks_http.then(|| hello.server_name().unwrap_or(usual).into())
}

#[cfg(test)]
mod tests {
    use super::may_be_http;

    #[test]
    fn a_request_is_told_from_the_opening_of_a_database() {
        for http in ["DELETE /a HTTP/1.1\r\n", "\r\npost /a http/1.0\n", "PRI * HTTP/2.0\r\n", "P", "PUT /a"] {
            assert!(may_be_http(http.as_bytes()), "{http}");
        }
        for other in ["", "\0\0\0\x08\x04", "*1\r\n$4\r\nPING\r\n", "PING\r\n", "get key\r\n", "\x16\x03\x01"] {
            assert!(!may_be_http(other.as_bytes()), "{other}");
        }
    }
}
