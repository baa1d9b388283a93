//! What the user has switched off, in each client's own way. If two settings disagree, off wins.

use globset::Glob;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::read::{self, Settings};
use crate::{
    json::items,
    spec::{host_name, server_url},
    text,
};

/// Keys of a server's entry, each with the value that it has when the server is off.
const SWITCHES: [(&str, bool); 3] = [("disabled", true), ("enabled", false), ("isActive", false)];
/// Keys of an entry that list the only tools to use. Copilot's is `tools`, in which `*` means all.
const ALLOWING_KEYS: [&str; 4] = ["enabled_tools", "enabledTools", "includeTools", "tools"];
const DENYING_KEYS: [&str; 3] = ["disabled_tools", "disabledTools", "excludeTools"];

/// Lists of the servers that are off, in the settings of Gemini CLI and of Claude Code.
const OFF_LISTS: [&str; 4] = ["/mcp/excluded", "/excludeMCPServers", "/disabledMcpServers", "/disabledMcpjsonServers"];
/// Gemini CLI's lists of the only servers that are on. An empty one allows all.
const ON_LISTS: [&str; 2] = ["/mcp/allowed", "/allowMCPServers"];
/// Gemini CLI's lists of the tools that are off, whichever server has them.
const OFF_TOOL_LISTS: [&str; 2] = ["/tools/exclude", "/excludeTools"];

/// The tools of a server that are on, as a spec writes them.
#[derive(Debug, Default, PartialEq)]
pub struct Tools {
    pub allow: Option<Vec<String>>,
    pub deny: Vec<String>,
}

/// Why a server is not imported.
type Off = String;

/// Whether the key of an entry is one that this module reads.
pub fn is_switch(key: &str) -> bool {
    SWITCHES.iter().any(|(switch, _)| *switch == key) || ALLOWING_KEYS.contains(&key) || DENYING_KEYS.contains(&key)
}

/// The tools that are on, of the server that a config has as `entry` under `name`.
pub(super) fn tools_of(name: &str, entry: &Value, all: &[Settings]) -> Result<Tools, Off> {
    let mut tools = Tools::default();
    tools.follow_entry(entry)?;
    for Settings { file, content } in all {
        tools.follow_settings(name, entry, content).map_err(|off| format!("{off}, in {}", file.display()))?;
    }
    // Claude Code adds these lists up.
    let allowed: Vec<_> = all.iter().filter_map(|settings| settings.content["allowedMcpServers"].as_array()).collect();
    if !allowed.is_empty() && !allowed.into_iter().flatten().any(|rule| is_named_by(rule, name, entry)) {
        return Err("it is disabled, since `allowedMcpServers` leaves it out".into());
    }
    Ok(tools)
}

impl Tools {
    pub fn write_into(&self, spec: &mut Value) {
        spec["handler"]["server"]["allow_tools"] = json!(self.allow);
        spec["handler"]["server"]["deny_tools"] = json!(self.deny);
    }

    pub fn switch_off(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names {
            if !self.deny.contains(&name) {
                self.deny.push(name);
            }
        }
    }

    fn keep_only(&mut self, names: Vec<String>) {
        self.allow.get_or_insert_with(|| names.clone()).retain(|name| names.contains(name));
    }

    fn check_any_is_on(&self) -> Result<(), Off> {
        if self.allow.as_ref().is_some_and(Vec::is_empty) || self.deny.iter().any(|pattern| pattern == "*") {
            return Err("all of its tools are disabled".into());
        }
        Ok(())
    }

    fn follow_entry(&mut self, entry: &Value) -> Result<(), Off> {
        for (key, off) in SWITCHES {
            if setting(entry, &format!("/{key}"))? == Some(off) {
                return Err("it is disabled".into());
            }
        }
        for key in ALLOWING_KEYS {
            // Codex has a table of approval settings under `tools`.
            if key == "tools" && (entry[key].is_object() || entry[key] == "*") {
                continue;
            }
            let Some(names) = setting::<Vec<String>>(entry, &format!("/{key}"))? else { continue };
            if key != "tools" || !names.iter().any(|name| name == "*") {
                self.keep_only(names.iter().map(|name| without_arguments(name)).collect());
            }
        }
        for key in DENYING_KEYS {
            self.switch_off(list(entry, &format!("/{key}"))?.iter().map(|name| without_arguments(name)));
        }
        self.check_any_is_on()
    }

    fn follow_settings(&mut self, name: &str, entry: &Value, settings: &Value) -> Result<(), Off> {
        let has_name = |names: &[String]| names.iter().any(|listed| listed.trim().eq_ignore_ascii_case(name.trim()));
        for place in OFF_LISTS {
            if has_name(&list(settings, place)?) {
                return Err(format!("it is disabled by {}", label(place)));
            }
        }
        for place in ON_LISTS {
            let allowed = list(settings, place)?;
            if !allowed.is_empty() && !has_name(&allowed) {
                return Err(format!("it is disabled, since {} leaves it out", label(place)));
            }
        }
        let denied: Vec<Value> = setting(settings, "/deniedMcpServers")?.unwrap_or_default();
        if denied.iter().any(|rule| is_named_by(rule, name, entry)) {
            return Err("it is disabled by `deniedMcpServers`".into());
        }
        // This is what `gemini mcp disable` writes, in a file of its own.
        if settings[name.trim().to_lowercase()]["enabled"] == false && is_enablement(settings) {
            return Err("it is disabled".into());
        }
        for place in OFF_TOOL_LISTS {
            self.switch_off(list(settings, place)?.iter().filter_map(|rule| geminis_tool(rule, name)));
        }
        self.switch_off(list(settings, "/permissions/deny")?.iter().filter_map(|rule| claudes_tool(rule, name)));
        self.follow_zeds_profile(name, &settings["agent"])?;
        // Codex lays a project's entry over the user's, key by key.
        read::entries_named(name, settings).try_for_each(|other| self.follow_entry(other))?;
        self.check_any_is_on()
    }

    fn follow_zeds_profile(&mut self, name: &str, agent: &Value) -> Result<(), Off> {
        let profile = &agent["profiles"][agent["default_profile"].as_str().unwrap_or("write")];
        let tools: Map<String, Value> = setting(&profile["context_servers"][name], "/tools")?.unwrap_or_default();
        let set_to =
            |state: bool| tools.iter().filter(move |(_, is_on)| **is_on == state).map(|(tool, _)| tool.clone());
        if profile["enable_all_context_servers"] == false {
            self.keep_only(set_to(true).collect());
        } else {
            self.switch_off(set_to(false));
        }
        Ok(())
    }
}

/// A switch that cannot be read may mean off, so it is never passed over.
fn setting<T: DeserializeOwned>(within: &Value, place: &str) -> Result<Option<T>, Off> {
    let given = within.pointer(place).unwrap_or(&Value::Null);
    serde::Deserialize::deserialize(given)
        .map_err(|_| format!("smith cannot tell what is disabled, since {} is not written as clients do", label(place)))
}

fn list(within: &Value, place: &str) -> Result<Vec<String>, Off> {
    Ok(setting(within, place)?.unwrap_or_default())
}

fn label(place: &str) -> String {
    format!("`{}`", place.trim_start_matches('/').replace('/', "."))
}

/// Whether it holds nothing but `{ SERVER: { enabled } }`. Other settings have such an object for other things.
fn is_enablement(settings: &Value) -> bool {
    settings.as_object().is_some_and(|all| all.values().all(|state| state["enabled"].is_boolean()))
}

/// Gemini CLI takes `tool(anything)` for `tool`.
fn without_arguments(name: &str) -> String {
    name.split('(').next().unwrap_or(name).into()
}

fn matches(pattern: &str, text: &str) -> bool {
    pattern == text || Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

/// For an item of Claude Code's `allowedMcpServers` or `deniedMcpServers`.
fn is_named_by(rule: &Value, name: &str, entry: &Value) -> bool {
    let words = [&entry["command"]].into_iter().chain(items(&entry["args"]));
    // A pattern with no path means every path.
    let has_url = |(pattern, url): (&str, &str)| {
        let [pattern, url] = [pattern, url].map(with_plain_host);
        matches(&pattern, &url) || matches(&format!("{pattern}/*"), &url)
    };
    rule["serverName"] == name
        || rule["serverUrl"].as_str().zip(entry["url"].as_str()).is_some_and(has_url)
        || rule["serverCommand"].as_array().is_some_and(|command| command.iter().eq(words))
}

/// A URL, or a pattern for one, with its host in the spelling by which hosts are compared.
fn with_plain_host(url: &str) -> String {
    let origin = server_url::origin_of(url);
    origin.split(':').map(host_name).collect::<Vec<_>>().join(":") + &url[origin.len()..]
}

/// A server's name as clients write it inside the name of a tool.
fn in_tool_name(server: &str) -> String {
    server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// The tools of `server` that a rule such as `mcp__server__tool`, `mcp__server` or `mcp__*` means.
fn claudes_tool(rule: &str, server: &str) -> Option<String> {
    let rule = if rule == "*" { rule } else { rule.strip_prefix("mcp__").filter(|rule| !rule.contains('('))? };
    let server = in_tool_name(server);
    if let Some(tool) = rule.strip_prefix(&format!("{server}__")) {
        return Some(tool.into());
    }
    let (servers, tool) = rule.split_once("__").unwrap_or((rule, "*"));
    matches(servers, &server).then(|| tool.into())
}

/// The tools of `server` that a rule such as `tool`, `server__tool` or `mcp_server_tool` means.
fn geminis_tool(rule: &str, server: &str) -> Option<String> {
    let server = in_tool_name(server);
    let prefixes = [format!("{server}__"), format!("mcp_{server}_"), "mcp_*_".into()];
    let tool = match prefixes.iter().find_map(|prefix| rule.strip_prefix(prefix)) {
        Some(tool) => tool,
        None if rule == "mcp_*" => "*",
        None if rule.contains("__") => return None,
        None => rule,
    };
    // A rule with arguments is for the shell, and may quote a command.
    text::consists_of(tool, "_-.*").then(|| tool.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is on of the server `My Shop`, as `[allow, deny]`, or else the reason why it is off.
    fn state(entry: &Value, settings: &Value) -> Value {
        let settings = [Settings { file: "settings.json".into(), content: settings.clone() }];
        tools_of("My Shop", entry, &settings).map_or_else(Value::from, |tools| json!([tools.allow, tools.deny]))
    }

    #[test]
    fn a_server_is_off_in_each_clients_way() {
        for entry in [
            json!({ "disabled": true }),
            json!({ "enabled": false }),
            json!({ "isActive": false }),
            json!({ "enabled_tools": [] }),
            json!({ "includeTools": [] }),
            json!({ "tools": [] }),
            json!({ "disabledTools": ["*"] }),
            json!({ "disabled": "yes" }),
            json!({ "disabled_tools": "wipe" }),
        ] {
            assert!(state(&entry, &json!({})).as_str().is_some_and(|off| off.contains("disabled")), "{entry}");
        }
        let entry = json!({ "url": "https://shop.example/mcp", "command": "npx", "args": ["shop"] });
        for settings in [
            json!({ "mcp": { "excluded": ["my shop"] } }),
            json!({ "mcp": { "excluded": "My Shop" } }),
            json!({ "mcp": { "allowed": ["other"] } }),
            json!({ "mcp": { "allowed": ["My Shop"], "excluded": ["My Shop"] } }),
            json!({ "excludeMCPServers": ["My Shop"] }),
            json!({ "allowMCPServers": ["other"] }),
            json!({ "my shop": { "enabled": false } }),
            json!({ "disabledMcpServers": ["My Shop"] }),
            json!({ "disabledMcpjsonServers": ["My Shop"] }),
            json!({ "deniedMcpServers": [{ "serverName": "My Shop" }] }),
            json!({ "deniedMcpServers": [{ "serverUrl": "https://*.example/*" }] }),
            json!({ "deniedMcpServers": [{ "serverCommand": ["npx", "shop"] }] }),
            json!({ "allowedMcpServers": [] }),
            json!({ "permissions": { "deny": ["mcp__My_Shop"] } }),
            json!({ "permissions": { "deny": ["mcp__My_Shop__*"] } }),
            json!({ "permissions": { "deny": ["mcp__*"] } }),
            json!({ "mcp_servers": { "My Shop": { "enabled": false } } }),
            json!({ "agent": { "profiles": { "write": { "enable_all_context_servers": false } } } }),
        ] {
            assert!(state(&entry, &settings).as_str().is_some_and(|off| off.contains("disabled")), "{settings}");
        }
    }

    #[test]
    fn what_is_said_of_other_servers_leaves_it_on() {
        let entry = json!({ "disabled": false, "enabled": true, "tools": ["*"], "disabledTools": [], "args": [] });
        for settings in [
            json!(null),
            json!({ "mcp": { "allowed": [], "excluded": ["shop"] } }),
            json!({ "mcp": { "allowed": ["my shop"] }, "my shop": { "enabled": false } }),
            json!({ "allowedMcpServers": [{ "serverName": "My Shop" }], "deniedMcpServers": [{ "serverName": "x" }] }),
            json!({ "permissions": { "deny": ["Bash(curl:*)", "Write", "mcp__My", "mcp__other__wipe"] } }),
            json!({ "tools": { "exclude": ["other__wipe", "run_shell_command(rm -rf)"] } }),
        ] {
            assert_eq!(state(&entry, &settings), json!([null, []]), "{settings}");
        }
    }

    #[test]
    fn tools_are_off_in_each_clients_way() {
        let denied = json!([null, ["wipe"]]);
        let allowed = json!([["look"], []]);
        for (entry, expected) in [
            (json!({ "disabled_tools": ["wipe"], "tools": { "look": { "approval_mode": "auto" } } }), &denied),
            (json!({ "disabledTools": ["wipe"] }), &denied),
            (json!({ "excludeTools": ["wipe"] }), &denied),
            (json!({ "enabled_tools": ["look"] }), &allowed),
            (json!({ "includeTools": ["look(all)"] }), &allowed),
            (json!({ "tools": ["look"] }), &allowed),
            (json!({ "includeTools": ["look", "wipe"], "enabledTools": ["look"] }), &allowed),
        ] {
            assert_eq!(&state(&entry, &json!({})), expected, "{entry}");
        }
        let zeds = |all: bool| {
            let servers = json!({ "My Shop": { "tools": { "look": true, "wipe": false } } });
            let profile = json!({ "enable_all_context_servers": all, "context_servers": servers });
            json!({ "agent": { "default_profile": "mine", "profiles": { "mine": profile } } })
        };
        for (settings, expected) in [
            (json!({ "permissions": { "deny": ["mcp__My_Shop__wipe", "mcp__*__wipe"] } }), &denied),
            (json!({ "tools": { "exclude": ["My_Shop__wipe", "mcp_My_Shop_wipe"] } }), &denied),
            (json!({ "excludeTools": ["wipe"] }), &denied),
            (zeds(true), &denied),
            (zeds(false), &allowed),
        ] {
            assert_eq!(&state(&json!({}), &settings), expected, "{settings}");
        }
    }
}
