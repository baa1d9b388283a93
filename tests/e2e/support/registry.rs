//! Debian's `docker-registry` on loopback, with a password.

use std::{
    fs,
    net::TcpStream,
    process::Command,
    sync::{LazyLock, Mutex},
};

use super::{Peer, Project, eventually, exec, free_port, json};

/// It ends with its stdin, and so with the tests.
const SERVE: &str = r#"docker-registry serve "$1/config.yml" >&2 & read -r _; kill $!; wait; rm -r "$1""#;

pub struct Registry {
    pub address: String,
    _server: Mutex<Peer>,
}

impl Registry {
    /// All tests push to one, since the engine compresses the base image again for each new registry.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Registry> = LazyLock::new(Registry::start);
        &SHARED
    }

    fn start() -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let folder = tempfile::tempdir().unwrap().keep();
        fs::write(folder.join("passwords"), exec("htpasswd", &["-Bbn", "team", "registry-pass"])).unwrap();
        let config = json!({
            "version": 0.1,
            "storage": { "filesystem": { "rootdirectory": folder.join("data") } },
            "http": { "addr": address },
            "auth": { "htpasswd": { "realm": "test", "path": folder.join("passwords") } },
        });
        fs::write(folder.join("config.yml"), config.to_string()).unwrap();
        let server = Peer::spawn(Command::new("sh").args(["-c", SERVE, "sh"]).arg(folder));
        eventually("the registry listens", || TcpStream::connect(&address).is_ok());
        Self { address, _server: server.into() }
    }

    /// `project`, signed in as `docker login` would leave it.
    pub fn sign_in(&self, project: Project) -> Project {
        project.with_docker_config(&json!({ "auths": { &self.address: { "auth": "dGVhbTpyZWdpc3RyeS1wYXNz" } } }))
    }
}

impl Project {
    pub fn with_docker_config(self, config: &super::Value) -> Self {
        let folder = self.outside("docker");
        self.write(folder.join("config.json"), config.to_string());
        self.with_env("DOCKER_CONFIG", folder.to_str().unwrap())
    }
}
