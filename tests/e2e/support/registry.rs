//! Debian's `docker-registry` on loopback, with a password.

use std::{
    net::TcpStream,
    process::{Command, Stdio},
};

use super::{Owned, Project, eventually, exec, free_port, json};

pub struct Registry {
    pub address: String,
    _server: Owned,
}

impl Registry {
    /// Keeps its files beside `project`.
    pub fn start(project: &Project) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let passwords =
            project.write(project.outside("registry/passwords"), exec("htpasswd", &["-Bbn", "team", "registry-pass"]));
        let config = json!({
            "version": 0.1,
            "storage": { "filesystem": { "rootdirectory": project.outside("registry/data") } },
            "http": { "addr": address },
            "auth": { "htpasswd": { "realm": "test", "path": passwords } },
        });
        let config = project.write(project.outside("registry/config.yml"), config.to_string());
        let server = Owned::spawn(
            Command::new("docker-registry").arg("serve").arg(config).stdout(Stdio::null()).stderr(Stdio::null()),
        );
        eventually("the registry listens", || TcpStream::connect(&address).is_ok());
        Self { address, _server: server }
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
