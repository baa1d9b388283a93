//! Tools that serve HTTP in the background.

use std::{net::TcpListener, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Factory, Order, Runnable, approval::needs_approval};
use crate::{
    engine::Address,
    error::{Kind, Result},
    files::{self, Batch, Lock},
    probe::Definition,
    progress::Progress,
    sandbox::{Access, Bind, Network},
    session::until_healthy,
    text,
};

/// Its value is the project and the tool.
const SERVICE_LABEL: &str = "dev.smith.service";
const START_TIMEOUT: Duration = Duration::from_secs(60);
const CA_PATH: &str = "/smith-ca.pem";

/// Kept after a stop, so that a client's config still fits at the next start.
#[derive(Serialize, Deserialize)]
pub struct Service {
    pub port: u16,
    pub token: String,
    pub network: String,
    /// Tells whether the running container is still what would be started.
    digest: String,
}

impl Factory {
    /// Starts a tool, or leaves it running if nothing about it has changed.
    pub async fn start(&self, name: &str, port: Option<u16>, order: Order, progress: &Progress) -> Result<Service> {
        // The grant is for the registered revision, which is the one that was shown. It never reaches one that waits.
        let registered = self.project.record(name)?;
        if let Some(record) = registered.as_ref().filter(|_| order.grant.is_some()) {
            let mut batch = Batch::default();
            self.project.grants(&self.host).give(&mut batch, name, Some(&record.hash), &self.standing(record)?.0)?;
            batch.commit()?;
        }
        let to_build = Order { grant: order.grant.filter(|_| registered.is_none()), ..order };
        let Runnable { record, access } = self.runnable(name, to_build, progress).await?;
        let inner_port = record.http_port()?;
        if !access.sockets.is_empty() {
            return Err(Kind::Usage
                .error(format!("{name} uses a socket, which needs a running smith"))
                .hint("use `smith serve --http`"));
        }
        let definition = Definition::read(&self.project.definition_path())?.unwrap_or_default();
        let wider = Access { network: Network::Open, ..access.clone() };
        let _lock = Lock::exclusive(&self.host.state_dir.join("locks/services")).await?;
        if wider != access {
            self.consent_to_network(name, &record.hash, &wider, order)?;
            progress.note(&format!(
                "on {}, {name} can reach any host, which is more than its spec asks",
                definition.network()
            ));
        }

        let launcher = self.launcher().await?;
        let mut settings = launcher.granted(record.verified.image_id(), &record.profile, &wider).await?.settings;
        let last = files::load::<Service>(&self.service_path(name))?;
        let token = self
            .host
            .var("SMITH_TOKEN")
            .map(Into::into)
            .or(last.as_ref().map(|last| last.token.clone()))
            .map_or_else(text::random_token, Ok)?;
        settings.network = definition.network().into();
        settings.labels.insert(SERVICE_LABEL.into(), format!("{}/{name}", self.project.id));
        settings.env.shift_remove("SMITH_SETUP");
        settings.env.insert("SMITH_TOKEN".into(), token.clone());
        if let Some(ca) = self.host.ca()?.filter(|_| launcher.engine.about.is_local) {
            let path = self.project.state.join("services/ca.pem");
            files::write(&path, ca)?;
            settings.binds.push(Bind { source: Some(path), target: CA_PATH.into(), write: false });
            settings.env.insert("SMITH_CA_FILE".into(), CA_PATH.into());
        }

        let digest = text::digest([format!("{settings:?}")]);
        let last_port = last.as_ref().map(|last| last.port);
        if let Some(last) = last.filter(|last| last.digest == digest && port.is_none_or(|port| port == last.port))
            && !launcher.engine.containers(&self.service_label(name), false).await?.is_empty()
        {
            return Ok(last);
        }
        self.stop(name).await?;
        let candidates: Vec<_> = port.map_or_else(
            || {
                last_port
                    .into_iter()
                    .filter(|port| definition.ports().contains(port))
                    .chain(definition.ports())
                    .collect()
            },
            |port| vec![port],
        );
        let host_port = candidates.into_iter().find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let host_port = host_port.ok_or_else(|| {
            Kind::Usage
                .error("the port, or every port of the definition's range, is taken")
                .hint("choose a free --port")
        })?;

        progress.step("Starting");
        launcher.engine.ensure_network(definition.network()).await?;
        let address = Address {
            container_name: &format!("smith-{}-{name}", self.project.id),
            alias: name,
            port: inner_port,
            host_port,
        };
        launcher.engine.start_in_background(&settings, &address).await?;
        // A remote engine's port is on its own loopback, out of reach from here.
        if launcher.engine.about.is_local
            && tokio::time::timeout(
                START_TIMEOUT,
                until_healthy(|| tokio::net::TcpStream::connect(("127.0.0.1", host_port))),
            )
            .await
            .is_err()
        {
            self.stop(name).await?;
            return Err(Kind::Unexpected
                .error(format!("{name} did not become healthy"))
                .hint(format!("`smith test {name}` shows its stderr")));
        }
        let service = Service { port: host_port, token, network: settings.network, digest };
        files::write_private(&self.service_path(name), files::stored(&service)).map(|()| service)
    }

    /// Tells whether it was running.
    pub async fn stop(&self, name: &str) -> Result<bool> {
        let engine = self.engine().await?;
        let containers = engine.containers(&self.service_label(name), true).await?;
        futures::future::join_all(containers.iter().map(|container| engine.remove(&container.id))).await;
        Ok(!containers.is_empty())
    }

    /// A grant of its own, so that allowing this does not widen the tool anywhere else.
    fn consent_to_network(&self, name: &str, hash: &str, wider: &Access, order: Order) -> Result<()> {
        let (grants, key) = (self.project.grants(&self.host), service_grant(name));
        if order.grant.is_some() {
            let mut batch = Batch::default();
            grants.give(&mut batch, &key, Some(hash), wider)?;
            return batch.commit();
        }
        let refusal =
            || needs_approval(name, "join a Docker network, where it can reach more hosts than its spec asks", wider);
        grants
            .allow(&key, hash, wider)?
            .then_some(())
            .ok_or_else(|| refusal().hint(format!("the user grants it with `smith start {name} --grant`")))
    }

    fn service_label(&self, name: &str) -> String {
        format!("{SERVICE_LABEL}={}/{name}", self.project.id)
    }

    pub(super) fn service_path(&self, name: &str) -> PathBuf {
        self.project.state.join(format!("services/{name}.json"))
    }
}

pub(super) fn service_grant(name: &str) -> String {
    format!("{name}.service")
}
