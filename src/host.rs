//! This machine's settings. The environment is read once, here, and passed in everywhere else.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    error::{Kind, OnPath, Result},
    files,
    yaml::{Document, List, Or},
};

const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
/// The variables that bear on how any tool runs, whether smith reads them or a library does. Those in [`Config`] aside.
const SETTINGS: [&str; 10] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "DOCKER_HOST",
    "DOCKER_TLS",
    "DOCKER_TLS_VERIFY",
    "SSH_AUTH_SOCK",
    "DBUS_SESSION_BUS_ADDRESS",
    "ALL_PROXY",
    "all_proxy",
];
/// More of them, which hold a path that may be relative.
const PATH_SETTINGS: [&str; 4] = ["DOCKER_CONFIG", "DOCKER_CERT_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"];

#[derive(Clone, Default)]
pub struct Host {
    variables: BTreeMap<String, String>,
    pub working_dir: PathBuf,
    pub home: PathBuf,
    pub config_dir: PathBuf,
    /// Grants, secrets and records. They are outside every project, so that a repository cannot forge them.
    pub state_dir: PathBuf,
    pub config: Config,
    pub uid: u32,
    pub gid: u32,
}

/// `config.yaml`. Each `SMITH_*` variable overrides the key of its name.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: u32,
    pub build_network: Option<String>,
    pub build_timeout: Option<String>,
    pub ca_file: Option<String>,
    pub npm_registry: Option<String>,
    pub pip_index_url: Option<String>,
    pub search: SearchMethod,
    pub model_dir: Option<String>,
    pub secret_store: SecretStore,
    /// How long the background gateway waits for another call.
    pub warm_idle: Option<String>,
    /// By tool, values that replace the `env` of its spec.
    pub env: HashMap<String, IndexMap<String, String>>,
    pub approve: Approve,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchMethod {
    /// By words and by meaning.
    #[default]
    Hybrid,
    Words,
}

/// Where a new secret is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretStore {
    /// Or the file, where there is no keychain.
    #[default]
    Keychain,
    File,
}

/// Pre-approvals, which any tool may have without a grant of its own, and where the user may be asked for more.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approve {
    /// Lets the gateway ask through the MCP client. No flag or variable sets it, since a project's files can hold those.
    pub in_client: bool,
    pub network: List<Or<String, PreApprovedHost>>,
    pub mounts: Vec<PreApprovedMount>,
    pub secrets: Vec<String>,
}

/// A host with rules, as a spec has it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PreApprovedHost {
    host: String,
    allow: List<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PreApprovedMount {
    pub source: String,
    #[serde(default)]
    pub write: bool,
}

impl Host {
    pub fn from_environment() -> Result<Self> {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            // A client may leave its reference to a variable that is unset as `smith connect` wrote it.
            .filter(|(name, value)| !value.is_empty() && *value != format!("${{env:{name}}}"));
        let mut host = Self {
            variables: variables.collect(),
            working_dir: std::env::current_dir().on("read", Path::new("the working directory"))?,
            home: std::env::home_dir().unwrap_or_else(|| "/".into()),
            uid: rustix::process::getuid().as_raw(),
            gid: rustix::process::getgid().as_raw(),
            ..Self::default()
        };
        host.config_dir = host.xdg("XDG_CONFIG_HOME", ".config").join("smith");
        host.state_dir = host.xdg("XDG_STATE_HOME", ".local/state").join("smith");
        host.config = host.read_config()?;
        Ok(host)
    }

    /// A variable's value. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The same machine and settings, as a command with other variables has it.
    pub fn with_variables(&self, variables: BTreeMap<String, String>) -> Self {
        Self { variables, ..self.clone() }
    }

    /// The variables, in a form that means the same in any working directory.
    pub fn portable_variables(&self) -> BTreeMap<String, String> {
        self.variables.clone().into_iter().chain(self.path_settings()).collect()
    }

    /// All but secrets that the environment has to say about running a tool. Commands that agree in it can share one.
    pub fn settings(&self) -> impl Serialize {
        let Config { build_network, npm_registry, pip_index_url, secret_store, warm_idle, .. } = &self.config;
        let logins: Vec<_> = self.variables.iter().filter(|(name, _)| name.starts_with("SMITH_LOGIN_")).collect();
        let variables = (SETTINGS.map(|name| self.var(name)), self.path_settings(), self.proxy_variables(), logins);
        (variables, build_network, npm_registry, pip_index_url, secret_store, warm_idle)
    }

    fn path_settings(&self) -> Vec<(String, String)> {
        let ca_file = self.config.ca_file.as_ref().map(|path| ("SMITH_CA_FILE", self.locate(&self.working_dir, path)));
        let others = PATH_SETTINGS.iter().filter_map(|&name| Some((name, self.working_dir.join(self.var(name)?))));
        others.chain(ca_file).map(|(name, path)| (name.into(), path.to_string_lossy().into())).collect()
    }

    pub fn config_file(&self) -> PathBuf {
        self.config_dir.join("config.yaml")
    }

    pub fn xdg(&self, variable: &str, default: &str) -> PathBuf {
        self.var(variable)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .unwrap_or_else(|| self.home.join(default))
    }

    /// `path` from `base`, with `~` as the home folder.
    pub fn locate(&self, base: &Path, path: &str) -> PathBuf {
        Path::new(path).strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest))
    }

    /// The certificates that builds and tools trust beside the public ones.
    pub fn ca(&self) -> Result<Option<String>> {
        let Some(path) = &self.config.ca_file else { return Ok(None) };
        let content = files::read(&self.locate(&self.working_dir, path))?.unwrap_or_default();
        // Whatever else the file holds, a private key perhaps, stays on this machine.
        let certificates: String = String::from_utf8_lossy(&content)
            .split_inclusive("-----END CERTIFICATE-----")
            .filter_map(|part| Some(format!("{}\n", &part[part.find("-----BEGIN CERTIFICATE-----")?..])))
            .collect();
        if certificates.is_empty() {
            let error = Kind::Usage.error(format!("SMITH_CA_FILE is {path}, which is missing or holds no certificate"));
            return Err(error.hint("name a PEM file; `openssl x509 -inform der` converts a binary one"));
        }
        Ok(Some(certificates))
    }

    /// Gives a proxy variable in either spelling. As for curl, an HTTP proxy in `ALL_PROXY` serves a scheme that has none.
    pub fn proxy(&self, name: &str) -> Option<&str> {
        let either = |name: &str| self.var(name).or_else(|| self.var(&name.to_lowercase()));
        either(name).or_else(|| either("ALL_PROXY").filter(|url| name != "NO_PROXY" && !url.starts_with("socks")))
    }

    pub fn proxy_variables(&self) -> Vec<(String, String)> {
        proxy_variables(PROXY_VARIABLES.iter().filter_map(|&name| Some((name, self.proxy(name)?))))
    }

    /// The passwords inside proxy and index URLs, to be kept out of logs.
    pub fn passwords(&self) -> Vec<String> {
        let proxies = self.proxy_variables();
        let indexes = [&self.config.npm_registry, &self.config.pip_index_url].into_iter().flatten();
        passwords_in(proxies.iter().map(|(_, url)| url).chain(indexes)).collect()
    }

    fn read_config(&self) -> Result<Config> {
        let path = self.config_file();
        let mut config = match files::read(&path)? {
            Some(content) => Document::parse(&path.display().to_string(), &content)?.decode::<Option<Config>>()?,
            None => None,
        }
        .unwrap_or_default();
        if config.version > 1 {
            return Err(files::too_new(&path, config.version));
        }
        let var = |name| self.var(name).map(str::to_owned);
        config.build_network = var("SMITH_BUILD_NETWORK").or(config.build_network);
        config.build_timeout = var("SMITH_BUILD_TIMEOUT").or(config.build_timeout);
        config.ca_file = var("SMITH_CA_FILE").or(config.ca_file);
        config.npm_registry = var("SMITH_NPM_REGISTRY")
            .or(config.npm_registry)
            .or_else(|| var("NPM_CONFIG_REGISTRY").or_else(|| var("npm_config_registry")));
        config.pip_index_url = var("SMITH_PIP_INDEX_URL").or(config.pip_index_url).or_else(|| var("PIP_INDEX_URL"));
        config.model_dir = var("SMITH_MODEL_DIR").or(config.model_dir);
        config.warm_idle = var("SMITH_WARM_IDLE").or(config.warm_idle);
        config.search = self.choice("SMITH_SEARCH", "`hybrid` or `words`")?.unwrap_or(config.search);
        config.secret_store = self.choice("SMITH_SECRET_STORE", "`keychain` or `file`")?.unwrap_or(config.secret_store);
        Ok(config)
    }

    fn choice<T: DeserializeOwned>(&self, variable: &str, choices: &str) -> Result<Option<T>> {
        let Some(word) = self.var(variable) else { return Ok(None) };
        serde_json::from_value(word.into()).map_err(|cause| {
            Kind::Usage.error(format!("{variable} is {word:?}")).hint(format!("use {choices}")).caused_by(cause)
        })
    }
}

/// Gives each variable in both spellings and each proxy with its scheme, since programs disagree on what they read.
pub fn proxy_variables<'a>(set: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<(String, String)> {
    let spell = |(name, value): (&str, &str)| {
        let scheme = if name == "NO_PROXY" || value.contains("://") { "" } else { "http://" };
        [name.to_owned(), name.to_lowercase()].map(|name| (name, format!("{scheme}{value}")))
    };
    set.flat_map(spell).collect()
}

pub fn passwords_in<'a>(urls: impl Iterator<Item = &'a String>) -> impl Iterator<Item = String> {
    urls.filter_map(|url| Some(url::Url::parse(url).ok()?.password()?.to_owned()))
}
