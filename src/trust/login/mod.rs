//! OAuth for a server at a URL, as MCP 2026-07-28 specifies it. The tokens are kept as one secret.

mod authorization;
mod challenge;
mod client;
mod discovery;
mod http;
mod metadata;
mod stored;

use authorization::{Authorization, check_pkce, scopes_to_ask};
pub use client::Registration;
use discovery::discover;
use http::{Http, failure};
use serde_json::json;
use stored::Stored;
use url::Url;

use super::Secrets;
use crate::{
    error::{Error, Kind, Result},
    files::Lock,
    host::Host,
    progress::Progress,
    sandbox::Profile,
    spec::{Secret, placeholder},
    store::Project,
    task::off_thread,
    text,
};

/// The login of one tool of one project at one URL. An edit to the URL therefore cannot send its token elsewhere.
pub struct Login {
    host: Host,
    progress: Progress,
    name: String,
    pub url: String,
    /// No spec can ask for a secret of this name.
    pub secret: String,
}

impl Login {
    /// `None` unless the tool is a server at a URL.
    pub fn of(profile: &Profile, host: &Host, project: &Project) -> Option<Self> {
        let (name, url) = (profile.name.clone(), profile.url(host)?);
        let digest = text::digest([&project.id, &name, &url]);
        let secret = format!("SMITH_LOGIN_{name}_{}", &digest[..24]).replace('-', "_").to_uppercase();
        Some(Self { host: host.clone(), progress: Progress::silent(), name, url, secret })
    }

    /// `progress` hears of a wait for the keychain.
    pub fn telling(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    /// A login sends their values to the server, so the tool must be approved before it.
    pub fn secrets_in_url(&self) -> impl Iterator<Item = &str> {
        placeholder::names(&self.url).filter_map(|name| name.strip_prefix("env."))
    }

    /// Discovers the authorisation server, and registers smith there unless the user has.
    pub async fn begin(
        &self,
        redirect_uri: String,
        registration: Option<Registration>,
        chosen_scopes: Vec<String>,
    ) -> Result<Authorization> {
        let url = self.filled_url().await?;
        // A new login is also the way out of a keychain that refuses the old one.
        let earlier = self.load().await.unwrap_or_default();
        self.exchange(move |http| {
            let found = discover(http, &url)?;
            check_pkce(&found.server)?;
            let earlier = earlier.filter(|earlier| earlier.is_from(&found.server));
            let scopes = scopes_to_ask(&found, earlier.as_ref().map_or(&[], Stored::scopes), &chosen_scopes);
            let client =
                registration.map_or_else(|| Registration::create(http, &found.server, &redirect_uri, &scopes), Ok);
            let client = client.map_err(|error| unregistered(error, found.server.issuer.is_some()))?;
            Authorization::new(found, client, redirect_uri, scopes)
        })
        .await
    }

    /// Stores the tokens for the answer in `query`, whose `state` is that of `authorization`.
    pub async fn finish(&self, authorization: Authorization, query: String) -> Result<()> {
        self.save(&self.exchange(move |http| authorization.redeem(http, &query)).await?).await
    }

    /// An access token, renewed if it is due or is the one that the server has `rejected`. `None` without a login.
    pub async fn token(&self, rejected: Option<&str>) -> Result<Option<String>> {
        let is_usable = |stored: &Stored| !stored.is_due() && Some(stored.access_token()) != rejected;
        match self.load().await? {
            Some(stored) if !is_usable(&stored) => {}
            stored => return Ok(stored.map(|stored| stored.access_token().into())),
        }
        // A refresh token may work only once, so another process must not use it at the same time.
        let path = self.host.state_dir.join("locks").join(&self.secret);
        let _lock = self.progress.waiting_for("another renewal of the login", Lock::exclusive(&path)).await?;
        match self.load().await? {
            Some(stored) if !is_usable(&stored) => Ok(Some(self.renew(stored).await?.access_token().into())),
            stored => Ok(stored.map(|stored| stored.access_token().into())),
        }
    }

    async fn renew(&self, stored: Stored) -> Result<Stored> {
        let url = self.filled_url().await?;
        let Some(renewed) = self.exchange(move |http| stored.renew(http, &discover(http, &url)?)).await? else {
            let error = Kind::MissingSecret.error(format!("the login of {} has expired", self.name));
            return Err(error.hint(format!("run `smith login {}`", self.name)));
        };
        self.save(&renewed).await?;
        Ok(renewed)
    }

    /// Makes `requests` on another thread, since they block.
    async fn exchange<T: Send + 'static>(
        &self,
        requests: impl FnOnce(&Http) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let http = Http::new(&self.host)?;
        off_thread(move || requests(&http)).await.map_err(|error| self.failed(error))
    }

    async fn filled_url(&self) -> Result<Url> {
        let values = Secrets::resolve(&self.host, self.secrets_in_url().map(Secret::required), &self.progress).await?;
        let url = placeholder::fill_variables(&self.url, &values.into_iter().collect());
        Url::parse(&url).map_err(|cause| self.failed(failure(cause.to_string()).hint("correct handler.server.url")))
    }

    /// A value that cannot be read counts as no login, which `smith login` then replaces.
    async fn load(&self) -> Result<Option<Stored>> {
        let value = Secrets::load(&self.host)?.value(&self.host, &self.secret, &self.progress).await?;
        Ok(value.and_then(|value| serde_json::from_str(&value).ok()))
    }

    async fn save(&self, stored: &Stored) -> Result<()> {
        Secrets::set(&self.host, &self.secret, Some(json!(stored).to_string()), &self.progress).await.map(drop)
    }

    fn failed(&self, error: Error) -> Error {
        let message = format!("cannot log in to {}: {error}", self.url);
        let hint = error.hint.or_else(|| Some(format!("run `smith login {}` again", self.name)));
        Error { message, hint, ..error }
    }
}

fn unregistered(error: Error, has_metadata: bool) -> Error {
    if has_metadata {
        return error.hint(
            "register an OAuth app there yourself, and give its --client-id, with a --port for its redirect URL",
        );
    }
    Kind::Usage
        .error("it names no authorisation server")
        .hint("check that it is running; if it wants a token, import it again with --secret NAME")
        .caused_by(error)
}
