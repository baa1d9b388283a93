//! Registry credentials from the docker CLI's config and helpers. bollard reads none itself.

use bollard::auth::DockerCredentials;
use docker_credential::DockerCredential;

use super::Engine;

/// The key under which `docker login` files Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

/// Docker reads a name's first step as a registry only if it looks like a host.
pub fn registry_of(image: &str) -> Option<&str> {
    image.split_once('/').map(|(first, _)| first).filter(|first| first.contains(['.', ':']) || *first == "localhost")
}

impl Engine {
    /// A missing or failing helper gives none, since a public image needs none.
    pub(super) async fn credentials(&self, image: &str) -> Option<DockerCredentials> {
        let config = std::fs::File::open(&self.about.cli_config).ok()?;
        let registry = registry_of(image).filter(|&registry| registry != "docker.io").unwrap_or(DOCKER_HUB).to_owned();
        let anonymous = DockerCredentials { serveraddress: Some(registry.clone()), ..Default::default() };
        let asking =
            tokio::task::spawn_blocking(move || docker_credential::get_credential_from_reader(config, &registry));
        Some(match asking.await.ok()?.ok()? {
            DockerCredential::IdentityToken(token) => DockerCredentials { identitytoken: Some(token), ..anonymous },
            DockerCredential::UsernamePassword(user, password) => {
                DockerCredentials { username: Some(user), password: Some(password), ..anonymous }
            }
        })
    }
}
