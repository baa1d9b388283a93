//! Follows docs/walkthrough.md and the README's example as a reader would, so that neither can go stale.
//!
//! A fenced block is one of these:
//! - `console`: commands after `$ `, each with the screen that it leaves.
//! - `text`: calls of the gateway after `→ `, each with fields of its answer after `← `.
//! - A file, if its first line is `# NAME`. In a call, the string `<NAME>` stands for its text.
//!
//! In what a page shows, `…` stands for any text, and an ID for the one that this run has in its place.

use std::{
    collections::HashMap,
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::{Command, Stdio},
};

use regex::Regex;

use crate::support::*;

const WALKTHROUGH: &str = "docs/walkthrough.md";
/// The port of the pages' API. A test takes a free one instead.
const PORT: &str = "8642";
const SECRET: &str = "open-sesame-4711";
const QUESTION: &str = "[y/N] ";
const ID: &str = "[0-9a-f]{32}";

struct Reader {
    gateway: Option<Peer>,
    background: Vec<Stray>,
    project: Project,
    port: String,
    /// This run's ID for each that the page has shown.
    ids: HashMap<String, String>,
    /// Everything that smith has printed or answered.
    from_smith: String,
}

impl Reader {
    fn new() -> Self {
        let path = format!("{}:{}", Path::new(SMITH).parent().unwrap().display(), std::env::var("PATH").unwrap());
        Self {
            gateway: None,
            background: Vec::new(),
            project: Project::new().with_model().with_env("PATH", &path),
            port: free_port().to_string(),
            ids: HashMap::new(),
            from_smith: String::new(),
        }
    }

    /// The language and the text of each fenced block.
    fn blocks(&self, page: &str) -> Vec<(String, String)> {
        let page = std::fs::read_to_string(repo(page)).unwrap().replace(PORT, &self.port);
        let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        blocks.map(|(language, text)| (language.into(), text.into())).collect()
    }

    fn follow(&mut self, (language, text): &(String, String)) {
        let steps =
            |mark: &str| Vec::from_iter(format!("\n{text}").split(&format!("\n{mark} ")).skip(1).map(String::from));
        match language.as_str() {
            "console" => steps("$").iter().for_each(|step| self.run_command(step)),
            "text" => steps("→").iter().for_each(|step| self.call_gateway(step)),
            _ => {
                let name = text.lines().next().unwrap().strip_prefix("# ");
                self.project.write(name.unwrap_or_else(|| panic!("this block names no file:\n{text}")), text);
            }
        }
    }

    fn run_command(&mut self, step: &str) {
        let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
        let line = self.with_own_ids(line);
        if let Some(server) = line.strip_suffix(" &") {
            let mut shell = Command::new("sh");
            self.project.with_own_settings(shell.args(["-c", &format!("exec {server}")]));
            self.background.push(Stray(shell.spawn().unwrap()));
            return eventually("the API listens", || TcpStream::connect(format!("127.0.0.1:{}", self.port)).is_ok());
        }
        let answer = shown.split_once(QUESTION).and_then(|(_, rest)| rest.lines().next());
        let (succeeded, screen) = at_terminal(&mut self.project.terminal(&line), answer.unwrap_or_default());
        self.assert_shown(shown.trim_end(), screen.trim_end());
        assert_eq!(succeeded, !shown.starts_with("error:"), "{line}\n{screen}");
        if line.contains("smith ") {
            self.from_smith += &screen;
        }
    }

    fn call_gateway(&mut self, step: &str) {
        let (call, shown) = step.split_once("\n← ").unwrap();
        let (tool, arguments) = call.split_once(' ').unwrap();
        let mut arguments: Value = serde_json::from_str(arguments).unwrap();
        for value in arguments.as_object_mut().unwrap().values_mut() {
            if let Some(file) = value.as_str().and_then(|text| text.strip_prefix('<')?.strip_suffix('>')) {
                *value = self.project.read(file).into();
            }
        }
        let answer =
            text(&self.gateway.get_or_insert_with(|| start_as_configured(&self.project)).call(tool, arguments));
        self.assert_fields(&serde_json::from_str(shown).unwrap(), &serde_json::from_str(&answer).expect(&answer));
        self.from_smith += &answer;
    }

    fn assert_fields(&mut self, shown: &Value, actual: &Value) {
        match (shown, actual) {
            (Value::Object(fields), _) => {
                fields.iter().for_each(|(key, field)| self.assert_fields(field, &actual[key]))
            }
            (Value::String(shown), Value::String(actual)) => self.assert_shown(shown, actual),
            _ => assert_eq!(shown, actual, "the page shows the left"),
        }
    }

    fn assert_shown(&mut self, shown: &str, actual: &str) {
        let id = Regex::new(ID).unwrap();
        let pattern = id.replace_all(&regex::escape(shown), format!("({ID})")).replace('…', ".*");
        let found = Regex::new(&format!("(?s)^{pattern}$")).unwrap().captures(actual);
        let found = found.unwrap_or_else(|| panic!("--- the page shows\n{shown}\n--- a reader gets\n{actual}"));
        for (theirs, ours) in id.find_iter(shown).zip(found.iter().skip(1).flatten()) {
            let known = self.ids.entry(theirs.as_str().into()).or_insert_with(|| ours.as_str().into());
            assert_eq!(known, ours.as_str(), "the page has one ID for these two");
        }
    }

    fn with_own_ids(&self, line: &str) -> String {
        self.ids.iter().fold(line.into(), |line, (theirs, ours)| line.replace(theirs, ours))
    }

    #[track_caller]
    fn assert_only_the_api_got_the_secret(&self) {
        assert_has(self.project.read("shop.log"), &format!("200 Bearer {SECRET}"));
        assert_has(&self.from_smith, "smith_stand_in_");
        assert!(!self.from_smith.contains(SECRET), "{}", self.from_smith);
    }
}

/// Starts the gateway as Claude Code would, from the entry that `smith connect` wrote.
fn start_as_configured(project: &Project) -> Peer {
    let config: Value = serde_json::from_str(&project.read(".mcp.json")).unwrap();
    let entry = &config["mcpServers"]["smith"];
    let mut command = Command::new(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    let mut gateway = Peer::spawn(project.with_own_settings(&mut command));
    gateway.ask("initialize", hello("2025-11-25"));
    gateway.notify("notifications/initialized", json!({}));
    gateway
}

/// Types `answer` when the question appears. Gives whether the command succeeded, and what stays on the screen.
fn at_terminal(command: &mut Command, answer: &str) -> (bool, String) {
    let mut process = Stray(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let (mut keys, mut output) = (process.0.stdin.take().unwrap(), process.0.stdout.take().unwrap());
    let (mut written, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = output.read(&mut chunk) {
        written.extend(&chunk[..count]);
        if written.ends_with(QUESTION.as_bytes()) {
            writeln!(keys, "{answer}").unwrap();
        }
    }
    // The spinner erases its line, and colours take no room.
    let unseen = Regex::new(r"[^\n]*\x1b\[2K|\x1b\[[0-9;]*m|\r").unwrap();
    (process.0.wait().unwrap().success(), unseen.replace_all(&String::from_utf8_lossy(&written), "").into())
}

#[test]
fn the_walkthrough_leads_from_connecting_a_client_to_an_approved_tool_with_a_bound_secret() {
    let mut reader = Reader::new();
    reader.blocks(WALKTHROUGH).iter().for_each(|block| reader.follow(block));
    assert!(reader.gateway.is_some(), "the page makes no call of the gateway");
    reader.assert_only_the_api_got_the_secret();
}

#[test]
fn the_readmes_example_is_what_smith_prints() {
    let mut reader = Reader::new();
    // It uses the walk-through's API, which that page's first two blocks start.
    reader.blocks(WALKTHROUGH)[..2].iter().for_each(|block| reader.follow(block));
    // The `sh` blocks install smith and run these tests.
    reader.blocks("README.md").iter().filter(|(language, _)| language != "sh").for_each(|block| reader.follow(block));
    reader.assert_only_the_api_got_the_secret();
}
