//! The network that background containers share.

use std::time::Duration;

use bollard::models::NetworkCreateRequest;

use super::Engine;
use crate::error::{Kind, Result};

/// The longest wait before each further attempt, in milliseconds.
const BACKOFF: [u32; 5] = [250, 500, 1000, 2000, 4000];

impl Engine {
    /// Fails if several networks have the name.
    pub async fn has_network(&self, name: &str) -> Result<bool> {
        Ok(self.find("inspect a network", self.docker.inspect_network(name, None)).await?.is_some())
    }

    /// Another user of the engine may create it at the same moment, so a refusal is tried again after a random wait.
    pub async fn ensure_network(&self, name: &str) -> Result<()> {
        for longest in BACKOFF {
            match self.find_or_create_network(name).await {
                Err(error) if error.kind != Kind::NoEngine => log::debug!("trying again after: {error}"),
                outcome => return outcome,
            }
            let wait = getrandom::u32().unwrap_or_default() % longest;
            tokio::time::sleep(Duration::from_millis(wait.into())).await;
        }
        self.find_or_create_network(name).await
    }

    async fn find_or_create_network(&self, name: &str) -> Result<()> {
        if self.has_network(name).await? {
            return Ok(());
        }
        let request = NetworkCreateRequest { name: name.into(), ..Default::default() };
        let created = self.request("create a network", self.docker.create_network(request)).await?;
        // Docker before version 25 accepts a second network of the same name, and then no container can join either.
        if let Err(error) = self.has_network(name).await {
            let _ = self.docker.remove_network(&created.id).await;
            return Err(error);
        }
        Ok(())
    }
}
