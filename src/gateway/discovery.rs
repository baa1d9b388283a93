//! How `smith status` finds the gateways that are running.

use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    files::{self, Presence},
    store::Project,
    text,
};

#[derive(Serialize, Deserialize)]
pub struct GatewayInfo {
    pub pid: u32,
    pub since: String,
    /// `None` for a gateway on stdio or in the background.
    pub http: Option<Endpoint>,
    /// Whether a command has started it, to keep a shell's containers.
    #[serde(default)]
    pub is_background: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    /// Such as `http://127.0.0.1:9100`.
    pub origin: String,
    pub token: String,
}

impl Endpoint {
    pub fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub fn page(&self) -> String {
        let token: String = url::form_urlencoded::byte_serialize(self.token.as_bytes()).collect();
        format!("{}/?token={token}", self.origin)
    }

    pub fn claude_command(&self, name: &str) -> String {
        let header = format!("Authorization: Bearer {}", self.token);
        text::shell_line(["claude", "mcp", "add", "--transport", "http", name, &self.url(), "--header", &header])
    }
}

impl GatewayInfo {
    /// This process, as a gateway on stdio.
    pub fn own() -> Self {
        let since = format!("{:.0}", jiff::Timestamp::now());
        Self { pid: std::process::id(), since, http: None, is_background: false }
    }
}

/// The gateway is listed for as long as what this gives lives.
pub fn announce(project: &Project, info: GatewayInfo) -> Result<Presence> {
    let path = project.state.join(format!("gateways/{}.json", info.pid));
    files::write_private(&path, files::stored(&info))?;
    Presence::at(path)
}

pub fn running(project: &Project) -> Vec<GatewayInfo> {
    let paths = files::children(&project.state.join("gateways"));
    paths.filter(|path| Presence::is_at(path)).filter_map(|path| files::load(&path).ok()?).collect()
}
