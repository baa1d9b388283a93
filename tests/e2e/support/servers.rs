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
        let mut node = std::process::Command::new("node");
        node.arg(repo(&format!("tests/fixtures/{script}"))).args(args);
        // A package index mirrors the machine's own, so it must trust what builds trust.
        if script.ends_with("index.cjs") {
            node.envs(std::env::var("SMITH_CA_FILE").map(|file| ("NODE_EXTRA_CA_CERTS", file)));
        }
        let mut process = Peer::spawn(&mut node);
        Self { port: process.wait_for(|_| true)["port"].as_u64().unwrap() as u16, process }
    }

    pub fn api() -> Self {
        Self::start("api.cjs", &["127.0.0.1"])
    }

    /// The next request for `path`, as it arrived. An echo of it has a stand-in for each bound secret.
    #[track_caller]
    pub fn received(&mut self, path: &str) -> super::Value {
        self.process.wait_for(|report| report["path"] == path)
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A server that a test started, and that ends with it.
pub struct Owned(pub std::process::Child);

impl Owned {
    pub fn spawn(command: &mut std::process::Command) -> Self {
        Self(command.spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}")))
    }

    /// Asks it to stop, and waits.
    pub fn stop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            super::exec("sh", &["-c", &format!("kill {}", self.0.id())]);
            self.0.wait().unwrap();
        }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.stop();
    }
}
