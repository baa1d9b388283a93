//! A server that the project itself holds, which a client starts with `node`, `python`, `uv run` or the like.

use serde_json::{Value, json};

use super::paths::Mounts;
use crate::{
    context::Context,
    error::{Kind, Result},
    import::{harmless, script::Script},
    spec::{Ecosystem, placeholder::literal, python_image},
    text,
};

/// Options of an interpreter or of `uv run` that change nothing about what runs.
const HARMLESS: &str = "-u -B -q --quiet --frozen --locked --no-sync --no-dev --script --no-project --native-tls -- \
    --no-warnings --enable-source-maps --experimental-strip-types";

#[derive(Debug, Default, PartialEq)]
pub struct Local {
    /// A path, or with `is_module` a dotted name.
    target: String,
    is_module: bool,
    /// The folder that it starts in, if its command names one.
    folder: Option<String>,
    image: Option<String>,
    dependencies: Vec<String>,
    groups: Vec<String>,
    extras: Vec<String>,
    pub args: Vec<String>,
}

/// Reads the `words` after `program`. The error quotes only names, since any other word may be a credential.
pub fn read(program: &str, words: &[&str]) -> Result<Local, String> {
    let mut local = Local::default();
    let mut words = words.iter().copied();
    let has_launcher = matches!(program, "uv" | "poetry");
    local.target = loop {
        let word = words.next().ok_or_else(|| format!("its `{program}` command names no file"))?;
        let (option, attached) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let mut value = || attached.or_else(|| words.next()).map(String::from);
        match option {
            "mcp" | "fastmcp" if has_launcher => {
                return Err(format!(
                    "it starts its file with `{option} run`; start it with `python`, and import again"
                ));
            }
            "run" | "python" | "python3" if has_launcher => {}
            _ if !word.starts_with('-') => break word.into(),
            _ if HARMLESS.split(' ').any(|harmless| harmless == word) => {}
            "-m" | "--module" => local.is_module = true,
            "--directory" | "-C" if has_launcher => local.folder = value(),
            "--project" if has_launcher => drop(value()),
            "--with" if has_launcher => local.dependencies.extend(value()),
            "--group" if has_launcher => local.groups.extend(value()),
            "--extra" if has_launcher => local.extras.extend(value()),
            "-p" | "--python" if has_launcher => local.image = Some(image_for(value().as_deref())?),
            _ if harmless::is_option(option) => return Err(format!("smith has nothing like its option `{option}`")),
            _ => return Err("smith has nothing like one of the options before its file".into()),
        }
    };
    let pypi = Ecosystem::Pypi;
    if local.dependencies.iter().any(|one| !pypi.is_well_formed(one) || pypi.is_from_url(one)) {
        return Err("one of its packages is a path or a URL, and not a name in the registry".into());
    }
    Ok(Local { args: words.map(Into::into).collect(), ..local })
}

/// Gives the image for the value of `--python`.
pub fn image_for(request: Option<&str>) -> Result<String, String> {
    request.and_then(python_image).ok_or_else(|| "its `--python` names no version that an official image has".into())
}

impl Local {
    /// `cwd` is the folder that the config gives it.
    pub fn spec(&self, name: &str, cwd: Option<&str>, cx: &Context) -> Result<Value> {
        let (script, module) = self.find(cwd, cx).ok_or_else(|| {
            let error = Kind::Usage.error("what it runs is no Node or Python file of the project");
            error.hint("move the server into the project, or import the config of the project that holds it")
        })?;
        let repository = cx.project.repository();
        let mut needs = script.needs(&self.groups, &self.extras, &repository)?;
        let interpreter = script.language.command_line(&script.text).into_iter().map(literal);
        let module = module.or(needs.python.module.clone());
        let target = module.as_ref().map_or(vec![script.path.clone()], |module| vec!["-m".into(), module.clone()]);
        // A module is found on the search path, from the folder above its outermost package.
        let search_path = match &module {
            Some(module) => {
                let start = script.path.rfind(&module.replace('.', "/")).unwrap_or_default();
                let package = format!("{}{}", &script.path[..start], module.split('.').next().unwrap_or_default());
                needs.files.extend(
                    (!needs.files.contains(&package) && script.path != format!("{package}.py")).then_some(package),
                );
                Some(format!("{{{{env.SMITH_FILES}}}}/{}", &script.path[..start]))
            }
            None => {
                needs.python.search_path("{{env.SMITH_FILES}}", &needs.files).filter(|_| script.path.ends_with(".py"))
            }
        };
        if let Some(image) = &self.image {
            needs.docker["base_image"] = image.as_str().into();
        }
        needs.docker["dependencies"] = json!(self.dependencies);
        let included = needs.files.iter().filter(|path| module.is_some() || **path != script.path);
        Ok(json!({
            "name": name,
            "description": format!("The MCP server in {}", script.path),
            "handler": { "server": { "command": Vec::from_iter(interpreter.chain(target)) } },
            "include": Value::from_iter(included.map(|path| json!({ "project": path }))),
            "env": { "PYTHONPATH": search_path },
            "docker": needs.docker,
        }))
    }

    /// Gives its file, and its name if it runs as a module.
    fn find(&self, cwd: Option<&str>, cx: &Context) -> Option<(Script, Option<String>)> {
        let places = Mounts::new(&cx.host, &cx.project.root);
        let locate = |from: std::path::PathBuf, path: &str| {
            places.locate(path).filter(|_| !path.starts_with('.')).unwrap_or_else(|| from.join(path))
        };
        let folder = cwd.into_iter().chain(self.folder.as_deref()).fold(cx.project.root.clone(), locate);
        if !self.is_module {
            let script = Script::read(&locate(folder, &self.target), cx).ok();
            return script.filter(|script| script.language.interpreter().is_some()).map(|script| (script, None));
        }
        let stem = Some(self.target.replace('.', "/")).filter(|_| text::is_word(&self.target, "._"))?;
        let files =
            ["", "src/"].into_iter().flat_map(|root| [format!("{root}{stem}.py"), format!("{root}{stem}/__main__.py")]);
        files
            .filter_map(|file| Script::read(&folder.join(file), cx).ok())
            .next()
            .map(|script| (script, Some(self.target.clone())))
    }
}
