//! OAuth for a server at a URL. The SDK does the protocol, and the tokens are kept as one secret.

mod http;

use std::sync::Arc;

use rmcp::transport::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    InMemoryCredentialStore, StoredCredentials, auth::OAuthClientConfig,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Secrets;
use crate::{
    error::{Error, Kind, Result},
    files::Lock,
    host::Host,
    sandbox::Profile,
    spec::{Secret, placeholder},
    store::Project,
    text,
};

/// A token is renewed this long before it expires, or halfway if it is short-lived.
const RENEWAL_MARGIN_SECONDS: u64 = 30;

/// The login of one tool of one project at one URL. An edit to the URL therefore cannot send its token elsewhere.
pub struct Login {
    host: Host,
    name: String,
    pub url: String,
    /// No spec can ask for a secret of this name.
    pub secret: String,
}

/// An OAuth client that the user has registered by hand.
pub struct Registration {
    pub client_id: String,
    pub client_secret: Option<String>,
}

/// A login that waits for the user's browser.
pub struct Authorization<'a> {
    login: &'a Login,
    session: AuthorizationSession,
    store: InMemoryCredentialStore,
    client_secret: Option<String>,
}

/// The value of the secret.
#[derive(Serialize, Deserialize)]
struct Stored {
    credentials: StoredCredentials,
    client_secret: Option<String>,
}

impl Login {
    /// `None` unless the tool is a server at a URL.
    pub fn of(profile: &Profile, host: &Host, project: &Project) -> Option<Self> {
        let (name, url) = (profile.name.clone(), profile.url(host)?);
        let digest = text::digest([&project.id, &name, &url]);
        let secret = format!("SMITH_LOGIN_{name}_{}", &digest[..24]).replace('-', "_").to_uppercase();
        Some(Self { host: host.clone(), name, url, secret })
    }

    /// A login sends their values to the server, so the tool must be approved before it.
    pub fn secrets_in_url(&self) -> impl Iterator<Item = &str> {
        placeholder::names(&self.url).filter_map(|name| name.strip_prefix("env."))
    }

    /// Discovers the authorisation server, and registers smith there unless the user has.
    pub async fn begin(
        &self,
        redirect_uri: &str,
        registration: Option<Registration>,
        scopes: Vec<String>,
    ) -> Result<Authorization<'_>> {
        let store = InMemoryCredentialStore::new();
        let mut manager = self.manager(&store).await?;
        let found = manager.resolve_metadata().await.map_err(|cause| self.unreachable(cause))?;
        manager.set_metadata(found.metadata);
        let scopes = if scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { scopes };

        let Registration { client_id, client_secret } = if let Some(registration) = registration {
            registration
        } else {
            let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
            let registered = manager.register_client("smith", redirect_uri, &scopes).await;
            let config = registered.map_err(|cause| self.unregistered(cause, found.source.is_discovered()))?;
            Registration { client_id: config.client_id, client_secret: config.client_secret }
        };
        let mut request =
            AuthorizationRequest::new(redirect_uri).with_scopes(scopes).with_preregistered_client(client_id);
        request.client_secret.clone_from(&client_secret);
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, cause)| self.failed(cause))?;
        Ok(Authorization { login: self, session, store, client_secret })
    }

    /// An access token, renewed if it is due or is the one that the server has `rejected`. `None` without a login.
    pub async fn token(&self, rejected: Option<&str>) -> Result<Option<String>> {
        let is_usable = |stored: &Stored| !stored.is_due() && stored.access_token().as_deref() != rejected;
        match self.load().await? {
            Some(stored) if !is_usable(&stored) => {}
            stored => return Ok(stored.and_then(|stored| stored.access_token())),
        }
        // A refresh token may work only once, so another process must not use it at the same time.
        let _lock = Lock::exclusive(&self.host.state_dir.join("locks").join(&self.secret)).await?;
        match self.load().await? {
            Some(stored) if !is_usable(&stored) => Ok(self.renew(stored).await?.access_token()),
            stored => Ok(stored.and_then(|stored| stored.access_token())),
        }
    }

    async fn renew(&self, Stored { credentials, client_secret }: Stored) -> Result<Stored> {
        let (store, mut config) =
            (InMemoryCredentialStore::new(), OAuthClientConfig::new(&credentials.client_id, &self.url));
        config.client_secret.clone_from(&client_secret);
        let mut manager = self.manager(&store).await?;
        let renewal = async {
            store.save(credentials).await?;
            // This also makes sure that the refresh token goes only to the server that issued it.
            if !manager.initialize_from_store().await? {
                return Err(AuthError::AuthorizationRequired);
            }
            manager.configure_client(config)?;
            manager.refresh_token().await
        };
        renewal.await.map_err(|cause| match cause {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => Kind::MissingSecret
                .error(format!("the login of {} has expired", self.name))
                .hint(format!("run `smith login {}`", self.name))
                .caused_by(cause),
            cause => self.unreachable(cause),
        })?;
        self.save(&store, client_secret).await
    }

    async fn manager(&self, store: &InMemoryCredentialStore) -> Result<AuthorizationManager> {
        let client = Arc::new(http::Client::new(&self.host)?);
        let values = Secrets::resolve(&self.host, self.secrets_in_url().map(Secret::required)).await?;
        let url = placeholder::fill_variables(&self.url, &values.into_iter().collect());
        let manager = AuthorizationManager::new_with_oauth_http_client(&url, client).await;
        let mut manager = manager.map_err(|cause| self.failed(cause))?;
        manager.set_credential_store(store.clone());
        Ok(manager)
    }

    /// A value that cannot be read counts as no login, which `smith login` then replaces.
    async fn load(&self) -> Result<Option<Stored>> {
        let value = Secrets::load(&self.host)?.value(&self.host, &self.secret).await?;
        Ok(value.and_then(|value| serde_json::from_str(&value).ok()))
    }

    async fn save(&self, store: &InMemoryCredentialStore, client_secret: Option<String>) -> Result<Stored> {
        let credentials = store.load().await.and_then(|found| found.ok_or(AuthError::AuthorizationRequired));
        let stored = Stored { credentials: credentials.map_err(|cause| self.failed(cause))?, client_secret };
        Secrets::set(&self.host, &self.secret, Some(json!(stored).to_string())).await.map(|_| stored)
    }

    fn failed(&self, cause: AuthError) -> Error {
        let error = Kind::Unexpected.error(format!("cannot log in to {}: {cause}", self.url));
        error.hint(format!("run `smith login {}` again", self.name)).caused_by(cause)
    }

    fn unregistered(&self, cause: AuthError, names_authorization_server: bool) -> Error {
        if names_authorization_server {
            let hint =
                "register an OAuth app there yourself, and give its --client-id, with a --port for its redirect URL";
            return self.failed(cause).hint(hint);
        }
        let error = Kind::Usage.error(format!("{} names no authorisation server", self.url));
        error.hint("check that it is running; if it wants a token, import it again with --secret NAME").caused_by(cause)
    }

    fn unreachable(&self, cause: AuthError) -> Error {
        self.failed(cause).hint("check the URL, and that the server and its authorisation server are running")
    }
}

impl Authorization<'_> {
    /// The page on which the user says yes.
    pub fn page(&self) -> &str {
        self.session.get_authorization_url()
    }

    /// Exchanges the code in the URL that the browser was sent back to, and stores the tokens.
    pub async fn finish(self, redirected_to: &str) -> Result<()> {
        self.session.handle_callback_url(redirected_to).await.map_err(|cause| self.login.failed(cause))?;
        self.login.save(&self.store, self.client_secret).await.map(drop)
    }
}

impl Stored {
    fn access_token(&self) -> Option<String> {
        json!(self.credentials.token_response)["access_token"].as_str().map(Into::into)
    }

    fn is_due(&self) -> bool {
        let lifetime = json!(self.credentials.token_response)["expires_in"].as_u64();
        let now = jiff::Timestamp::now().as_second() as u64;
        lifetime.zip(self.credentials.token_received_at).is_some_and(|(lifetime, received)| {
            now.saturating_sub(received) + RENEWAL_MARGIN_SECONDS.min(lifetime / 2) >= lifetime
        })
    }
}
