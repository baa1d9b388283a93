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
