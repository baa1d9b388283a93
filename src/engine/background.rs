//! Containers that outlive smith.

use bollard::models::{EndpointSettings, NetworkingConfig, PortBinding, RestartPolicy, RestartPolicyNameEnum};

use super::{Engine, config::container_config};
use crate::{error::Result, sandbox::Settings};

/// Where a background container can be reached.
pub struct Address<'a> {
    pub container_name: &'a str,
    /// Its name for the other containers of its network.
    pub alias: &'a str,
    pub port: u16,
    /// On the loopback of the engine's machine.
    pub host_port: u16,
}

impl Engine {
    /// Starts a container that the engine keeps running, and returns its ID. It has no owner, so no sweep takes it.
    pub async fn start_in_background(&self, settings: &Settings, address: &Address<'_>) -> Result<String> {
        self.checked(settings, self.start_detached(settings, address)).await
    }

    async fn start_detached(&self, settings: &Settings, address: &Address<'_>) -> Result<String> {
        self.warning().inspect(|warning| Self::warn_once(warning));
        let (mut body, port) = (container_config(settings, &self.about.facts), format!("{}/tcp", address.port));
        (body.open_stdin, body.stdin_once, body.attach_stdin, body.attach_stdout, body.attach_stderr) =
            Default::default();
        body.exposed_ports = Some(vec![port.clone()]);
        let endpoint = EndpointSettings { aliases: Some(vec![address.alias.into()]), ..Default::default() };
        body.networking_config =
            Some(NetworkingConfig { endpoints_config: Some([(settings.network.clone(), endpoint)].into()) });
        let host_config = body.host_config.get_or_insert_default();
        let binding = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: Some(address.host_port.to_string()) };
        host_config.port_bindings = Some([(port, Some(vec![binding]))].into());
        host_config.auto_remove = Some(false);
        host_config.restart_policy =
            Some(RestartPolicy { name: Some(RestartPolicyNameEnum::UNLESS_STOPPED), maximum_retry_count: None });

        let id = self.create(Some(address.container_name.into()), body).await?;
        if let Err(error) = self.request("start the container", self.docker.start_container(&id, None)).await {
            self.remove(&id).await;
            return Err(error);
        }
        Ok(id)
    }
}
