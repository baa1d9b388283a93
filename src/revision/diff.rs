//! A revision's code as a person reads it: whole, or as its changes since another.
//!
//! Every line of code is marked at its start, so that none can pass for a line of smith's.

use std::{collections::BTreeMap, fmt::Write, path::Path, time::Duration};

use serde_json::Value;
use similar::TextDiff;

use super::{Draft, lock};
use crate::{
    credentials, json,
    spec::{Source, relative_path},
    text::{self, visible},
};

/// After this, a diff is still right but no longer the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_FOLDED_NAMES: usize = 12;
const CODE_EXTENSIONS: [&str; 7] = [".mjs", ".js", ".cjs", ".ts", ".mts", ".py", ".sh"];

/// By the name under which each is shown, with the spec first.
pub struct Code(Vec<(String, File)>);

#[derive(PartialEq)]
struct File {
    text: String,
    /// Of its bytes, which may differ where its text does not.
    digest: String,
    is_binary: bool,
    /// Whether only its changes are shown.
    is_folded: bool,
}

impl Code {
    pub fn of(draft: &Draft) -> Self {
        let (name, written, build) = (draft.name(), &draft.written, &draft.build);
        let folder =
            if draft.profile.program.is_supervised() { "templates".into() } else { format!("implementations/{name}") };
        let own = written.files.iter().map(|(path, content)| (format!("tools/{name}/{path}"), content));
        let others = build.files.iter().map(|(path, content)| (format!("{folder}/{path}"), content));
        let files = own.chain(others).map(|(path, content)| (File::new(&path, content), path));
        let lock = build.lock.iter().map(|lock| {
            let file = File { text: lock::summary(&lock.content), ..File::new("", lock.content.as_bytes()) };
            (file, "the locked dependencies".into())
        });
        let spec = (File::new("", written.document.text.as_bytes()), format!("tools/{name}.yaml"));
        let all = [spec].into_iter().chain(files).chain(project_files(written)).chain(lock);
        Self(all.map(|(file, path)| (path, file)).collect())
    }

    /// A server's tools, each as a file.
    pub fn of_tools(tools: &[Value]) -> Self {
        let file = |tool: &Value| (json::as_text(&tool["name"]), File::new("", format!("{tool:#}").as_bytes()));
        Self(tools.iter().map(file).collect())
    }

    /// Each text comes with its title.
    pub fn of_texts(texts: Vec<(String, String)>) -> Self {
        Self(texts.into_iter().map(|(title, text)| (title, File::new("", text.as_bytes()))).collect())
    }

    /// The files that cannot be shown.
    pub fn binary_files(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, file)| file.is_binary).map(|(path, _)| path.as_str())
    }

    pub fn whole(&self) -> String {
        let mut shown = String::new();
        let (folded, open): (Vec<_>, Vec<_>) = self.0.iter().partition(|(_, file)| file.is_folded);
        for (path, file) in open {
            let _ = writeln!(shown, "=== {}", visible(path));
            file.lines().iter().for_each(|line| shown.extend(["| ", &visible(line), "\n"]));
        }
        if !folded.is_empty() {
            let paths = text::some_of(folded.iter().map(|(path, _)| path.as_str()), MAX_FOLDED_NAMES);
            let _ = writeln!(shown, "=== and what its installer reads: {}", visible(&paths));
        }
        shown
    }

    /// A unified diff, which is empty if nothing has changed.
    pub fn changes_since(&self, earlier: &Self) -> String {
        let mut old_files: BTreeMap<_, _> = earlier.0.iter().map(|(path, file)| (path, file)).collect();
        let kept: Vec<_> = self.0.iter().map(|(path, file)| (path, old_files.remove(path), Some(file))).collect();
        let removed = old_files.into_iter().map(|(path, file)| (path, Some(file), None));
        let changed = kept.into_iter().chain(removed).filter(|(_, old, new)| old != new);
        changed.map(|(path, old, new)| diff(path, old, new)).collect()
    }
}

/// The project's manifests and locks are long, and are not the tool's code. What they run outside the sandbox is asked for.
fn project_files(source: &Source) -> impl Iterator<Item = (File, String)> {
    let project = source.project_files();
    let named = source.spec.docker.dependencies_from.as_ref().and_then(|from| relative_path(from.path()));
    project.files.iter().map(move |(path, content)| {
        let mut file = File::new(path, content);
        let is_for_installer = project.companions.contains(path) || named.as_ref() == Some(path);
        if is_for_installer && !project.in_image.contains(path) && !path.ends_with(".cjs") {
            file = File { text: lock::summary(&file.text), is_folded: true, ..file };
        }
        (file, format!("project/{path}"))
    })
}

impl File {
    fn new(path: &str, content: &[u8]) -> Self {
        let digest = text::digest([content]);
        // A stray byte in a comment must not be able to hide a module from its reader.
        let is_code = CODE_EXTENSIONS.iter().any(|extension| path.ends_with(extension));
        let is_binary = !is_code && content.contains(&0) && str::from_utf8(content).is_err();
        let text = if is_binary {
            format!("(binary, {} bytes, digest {})", content.len(), &digest[..16])
        } else {
            content.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
        };
        Self { text, digest, is_binary, is_folded: false }
    }

    fn lines(&self) -> Vec<&str> {
        self.text.lines().collect()
    }
}

fn diff(path: &str, old: Option<&File>, new: Option<&File>) -> String {
    let [old_name, new_name] = [old, new].map(|file| if file.is_some() { visible(path) } else { "/dev/null".into() });
    let [old_lines, new_lines] = [old, new].map(|file| file.map(File::lines).unwrap_or_default());
    let mut shown = format!("--- {old_name}\n+++ {new_name}\n");
    if new.is_none() && credentials::may_be_in(Path::new(path)) {
        return shown + "(it is left out now, and not shown, since it may hold credentials)\n";
    }
    if old_lines == new_lines {
        return shown + "(it differs only in what is not shown, such as line ends or checksums)\n";
    }
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old_lines, &new_lines);
    for hunk in diff.unified_diff().iter_hunks() {
        let _ = writeln!(shown, "{}", hunk.header());
        for change in hunk.iter_changes() {
            let _ = writeln!(shown, "{}{}", change.tag(), visible(change.value()));
        }
    }
    shown
}
