//! A script as it lies in the project, and the files around it.

use std::path::Path;

use super::Language;
use crate::{
    context::Context,
    error::{Kind, Result},
    import::{project_path, read_text},
    spec::{MAX_FILES_BYTES, Repository, beside},
};

pub struct Script {
    /// From the project's root.
    pub path: String,
    pub text: String,
    pub language: Language,
}

impl Script {
    pub fn read(file: &Path, cx: &Context) -> Result<Self> {
        let refuse = |message: String, hint: &str| Kind::Usage.error(message).hint(hint);
        let path = project_path(file, cx)?;
        let content = cx.project.repository().read(&path, &mut { MAX_FILES_BYTES });
        let content = content.and_then(|found| found.ok_or_else(|| format!("there is no file {}", file.display())));
        let content = content.map_err(|message| refuse(message, "check the path"))?;
        let text = String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').to_owned();
        let language = Language::of(&path, &text).ok_or_else(|| {
            let hint = "give it a `#!` line or its usual extension; for another language, start from `smith new NAME --handler command`";
            refuse(format!("{path} is no shell, Python, Node or TypeScript script"), hint)
        })?;
        if matches!(language, Language::Shell(_)) && text.contains("\r\n") {
            let message = format!("{path} has Windows line ends, which a shell misreads");
            return Err(refuse(message, "save it with LF line ends"));
        }
        Ok(Self { path, text, language })
    }

    /// The first of `names` in the script's folder, or else in the nearest folder above that has one.
    pub fn nearest(&self, names: &[&str], repository: &Repository) -> Option<String> {
        let upwards = (0..self.path.split('/').count()).map(|levels| "../".repeat(levels));
        let mut paths =
            upwards.flat_map(|up| names.iter().filter_map(move |name| beside(&self.path, &format!("{up}{name}"))));
        paths.find(|path| read_text(repository, path).is_some_and(|text| declares_dependencies(path, &text)))
    }
}

/// A `pyproject.toml` may hold nothing but the settings of linters.
fn declares_dependencies(path: &str, text: &str) -> bool {
    !path.ends_with("pyproject.toml") || text.contains("dependencies") || text.contains("requires-python")
}
