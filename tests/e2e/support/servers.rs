//! Servers that tests start for themselves.

use super::{Peer, docker, repo};

/// `tests/fixtures/api.cjs` in a container on the default bridge, where plain `docker run` can reach it.
/// It ends with its stdin, and so with the tests.
pub struct BridgeApi {
    _process: std::sync::Mutex<Peer>,
    pub url: String,
}

impl BridgeApi {
    pub fn start() -> Self {
        let script = std::fs::read_to_string(repo("tests/fixtures/api.cjs")).unwrap();
        let mut process = Peer::spawn(std::process::Command::new("docker").args([
            "run",
            "-i",
            "--rm",
            "node:24-alpine",
            "node",
            "-e",
            &script,
            "0.0.0.0",
        ]));
        let ready = process.wait_for(|_| true);
        let address = docker(&[
            "inspect",
            "-f",
            "{{.NetworkSettings.Networks.bridge.IPAddress}}",
            ready["hostname"].as_str().unwrap(),
        ]);
        Self { url: format!("http://{address}:{}", ready["port"]), _process: process.into() }
    }
}

/// A Node script from `tests/fixtures/` that listens on this machine's loopback and prints its port.
pub struct Local {
    pub process: Peer,
    pub port: u16,
}

impl Local {
    pub fn start(script: &str, args: &[&str]) -> Self {
        let mut process =
            Peer::spawn(std::process::Command::new("node").arg(repo(&format!("tests/fixtures/{script}"))).args(args));
        Self { port: process.wait_for(|_| true)["port"].as_u64().unwrap() as u16, process }
    }

    pub fn api() -> Self {
        Self::start("api.cjs", &["127.0.0.1"])
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
