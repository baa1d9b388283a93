//! A script of the project as a tool. The spec names the script, and nothing is copied.

mod file;
mod help;
mod language;
mod neighbours;
pub(super) mod packages;
mod python;

use std::path::{Path, PathBuf};

pub(super) use file::Script;
use help::Help;
pub(super) use language::Language;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Asks, Imported, read_text, spec_name};
use crate::{
    error::{Kind, Result},
    factory::{self, Job},
    spec::{Ecosystem, Interpreter, Permissions, Repository, placeholder::literal, script_metadata},
    text::regex,
};

const HINT: &str = "correct that file or the options, or write the spec by hand";
/// How scripts find their own folder, and from there the repository.
const OWN_LOCATION: &str = r#"[^.\w]__file__|__dirname|__filename|import\.meta\.(dirname|filename|url)|BASH_SOURCE|(dirname|realpath|readlink)[^\n]*\$\{?0|\$\{0%"#;

pub struct Request {
    pub file: PathBuf,
    pub name: Option<String>,
    /// Of its manifest.
    pub groups: Vec<String>,
    pub extras: Vec<String>,
    pub asks: Asks,
}

pub async fn import(request: Request, job: &Job<'_>) -> Result<Imported> {
    let cx = job.cx;
    let script = Script::read(&request.file, cx)?;
    let (mut spec, mut notes) = script.spec(&request, &cx.project.repository())?;
    let read = |spec: &Value| {
        let source = cx.project.specs().with_project_files(Imported::new(spec.clone(), Vec::new(), HINT)?.source)?;
        source.toolchain().map(drop).map(|()| source)
    };
    let source = read(&spec)?;
    // Twice, because a test can expect only what does not change between runs.
    notes.extend(match factory::try_last_test(job, &source.into()).await {
        Err(error) if error.kind == Kind::NeedsApproval => Some(format!("`--help` was not run, since {error}")),
        tried => tried.map(|(results, stderr)| Help { results, stderr })?.complete(&mut spec, &script.text),
    });
    Imported::new(spec, notes, HINT)
}

/// What a script needs in its image.
pub(super) struct Needs {
    /// Itself, and the project's files that it loads.
    pub files: Vec<String>,
    pub docker: Value,
    pub python: python::Layout,
    code: String,
}

impl Script {
    /// `groups` and `extras` are those of its manifest.
    pub(super) fn needs(&self, groups: &[String], extras: &[String], repository: &Repository) -> Result<Needs> {
        let has_own = self.language == Language::Python && script_metadata(&self.text).is_some();
        let manifest =
            if has_own { Some(self.path.clone()) } else { self.nearest(self.language.manifests(), repository) };
        let python = python::Layout::of(self, manifest.as_deref(), repository);
        let mut files = neighbours::with_imports(self, &python, repository);
        let code: Vec<_> = files.iter().filter_map(|file| read_text(repository, file)).collect();
        let code = code.join("\n");
        // It says whether `.js` means CommonJS.
        let package = self.nearest(&["package.json"], repository).filter(|_| self.language == Language::Node);
        // A Node project's own scripts count on its development dependencies too.
        let package_text = package.as_ref().and_then(|path| read_text(repository, path));
        let has_dev = package_text.is_some_and(|text| text.contains("\"devDependencies\""));
        let groups = if has_dev { &["dev".into()][..] } else { groups };
        files.extend(package);

        let mut docker = self.language.docker(packages::needed_by(&code, self.language));
        // With a manifest, the version files are read at every build.
        if let Some(interpreter) = self.language.interpreter().filter(|_| manifest.is_none()) {
            let text =
                self.nearest(interpreter.version_files(), repository).and_then(|path| read_text(repository, &path));
            let usual = (interpreter == Interpreter::Python && docker["packages"] != json!([]))
                .then(|| Ecosystem::Pypi.default_base().into());
            docker["base_image"] = json!(text.and_then(|text| interpreter.of_version_file(&text)).or(usual));
        }
        docker["dependencies_from"] = match (manifest, groups.is_empty() && extras.is_empty()) {
            (manifest, true) => json!(manifest),
            (Some(manifest), false) => json!({ "project": manifest, "groups": groups, "extras": extras }),
            (None, false) => {
                let error =
                    Kind::Usage.error(format!("{} has no manifest to take a group or an extra from", self.path));
                return Err(error.hint("leave out --group and --extra"));
            }
        };
        Ok(Needs { files, docker, python, code })
    }

    /// With a test that `--help` succeeds, and with notes for the user.
    fn spec(&self, request: &Request, repository: &Repository) -> Result<(Value, Vec<String>)> {
        let Needs { files, docker, python, code } = self.needs(&request.groups, &request.extras, repository)?;
        let finds_itself = regex(OWN_LOCATION).is_match(&code);
        let (permissions, about_secrets) = request.asks.permissions();
        let mount = Permissions::deserialize(&permissions).ok().and_then(|asked| asked.project_target());
        let note = match (&mount, finds_itself) {
            (None, true) => Some(
                "it finds files from its own path, and will find none of the project's without --mount .:/workspace",
            ),
            (None, false) => Some("it cannot see the project; if it must, import it with --mount .:/workspace"),
            (Some(_), _) => None,
        };
        let folder = mount.filter(|_| finds_itself).unwrap_or_else(|| "{{env.SMITH_FILES}}".into());
        let search_path = python.search_path(&folder, &files).filter(|_| self.language == Language::Python);
        let stem = Path::new(&self.path).file_stem().unwrap_or_default().to_string_lossy();
        let title = python.module.as_deref().filter(|_| stem == "__main__").unwrap_or(&stem);
        let spec = json!({
            "name": request.name.clone().unwrap_or_else(|| spec_name(title)),
            "description": help::from_comment(&self.text).unwrap_or_else(|| format!("Runs {}", self.path)),
            "inputs": [
                { "name": "args", "type": "array", "items": { "type": "string" }, "description": "The script's arguments" },
                { "name": "stdin", "type": "string", "description": "Its standard input" },
            ],
            "handler": { "command": { "argv": self.argv(&folder, &python), "stdin": "{{stdin}}" } },
            "include": Value::from_iter(files.iter().map(|path| json!({ "project": path }))),
            "env": { "PYTHONPATH": search_path },
            "docker": docker,
            "permissions": permissions,
            "tests": [{ "name": "answers --help", "input": { "args": ["--help"] }, "expect_exit_code": 0 }],
        });
        Ok((spec, note.map(Into::into).into_iter().chain(about_secrets).collect()))
    }

    /// After `--`, the caller's arguments may be options.
    fn argv(&self, folder: &str, python: &python::Layout) -> Vec<Value> {
        let mut words: Vec<_> = self.language.command_line(&self.text).into_iter().map(literal).collect();
        match &python.module {
            Some(module) => {
                words = [vec!["env".into(), "--".into()], words, vec!["-m".into(), literal(module)]].concat()
            }
            None => words.extend(["--".into(), format!("{folder}/{}", literal(&self.path))]),
        }
        words.into_iter().map(Value::from).chain([json!({ "each": "args", "args": ["{{item}}"] })]).collect()
    }
}
