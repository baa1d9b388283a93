//! A container that does one job and exits.

use bollard::models::ContainerCreateBody;
use futures::StreamExt;
use tokio::{io::AsyncWriteExt, sync::oneshot};

use super::{Container, Engine, Output, config::container_config};
use crate::{error::Result, sandbox::Settings};

pub struct Finished {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Engine {
    /// Runs a container to its end. Dropping the future kills it.
    pub async fn run(&self, settings: &Settings, input: &[u8]) -> Result<Finished> {
        self.run_config(container_config(settings, &self.about.facts), input).await
    }

    pub(super) async fn run_config(&self, config: ContainerCreateBody, input: &[u8]) -> Result<Finished> {
        let Container { id, mut stdin, mut output, exit } = self.start_config(config).await?;
        let (finish, finished) = oneshot::channel();
        let engine = self.clone();
        // If smith exits before this has run, the next sweep takes the container.
        tokio::spawn(async move {
            if finished.await.is_err() {
                engine.remove(&id).await;
            }
        });
        // It may exit before it has read everything, and its output then says why.
        let _ = stdin.write_all(input).await.and(stdin.shutdown().await);
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        while let Some(frame) = output.next().await {
            match frame {
                Output::Stdout(bytes) => stdout.extend(bytes),
                Output::Stderr(bytes) => stderr.extend(bytes),
            }
        }
        let succeeded = exit.await == Some(0);
        let _ = finish.send(());
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        match self.diagnose_output(&stderr).filter(|_| !succeeded) {
            Some(error) => Err(error),
            None => Ok(Finished { succeeded, stdout, stderr }),
        }
    }
}
