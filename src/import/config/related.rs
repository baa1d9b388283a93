//! The other files in which a config's client keeps what the user has switched off.

use std::path::{Path, PathBuf};

use crate::{files::real_path, host::Host};

pub struct Related {
    /// The project that the config is for.
    pub folder: PathBuf,
    /// They need not exist.
    pub files: Vec<PathBuf>,
}

/// The config's name and folder tell its client. `config` is absolute.
pub fn to(config: &Path, host: &Host, project: &Path) -> Related {
    let parent = real_path(config.parent().unwrap_or(config));
    let name = config.file_name().unwrap_or_default().to_string_lossy();
    let codex_home = host.xdg("CODEX_HOME", ".codex");
    let files = match &*name {
        ".mcp.json" => return Related { files: of_claude_code(host, &parent), folder: parent },
        ".claude.json" => of_claude_code(host, project),
        "settings.json" if parent.ends_with(".gemini") => {
            let own = host.xdg("GEMINI_CLI_HOME", "").join(".gemini");
            let switches = [&own, &parent].map(|folder| folder.join("mcp-server-enablement.json"));
            [own.join("settings.json"), project.join(".gemini/settings.json")].into_iter().chain(switches).collect()
        }
        "config.toml" if parent.ends_with(".codex") || parent == real_path(&codex_home) => {
            vec![codex_home.join("config.toml"), project.join(".codex/config.toml")]
        }
        _ => Vec::new(),
    };
    Related { folder: project.into(), files }
}

fn of_claude_code(host: &Host, folder: &Path) -> Vec<PathBuf> {
    vec![
        host.xdg("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
        host.xdg("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"),
        folder.join(".claude/settings.json"),
        folder.join(".claude/settings.local.json"),
    ]
}
