//! The `project/` folder: what the project's installer reads, and the script that runs it.

use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use super::{Requirements, Wanted};
use crate::{
    files::{self, Tree},
    spec::{Ecosystem, Installer, Source, Spec, Toolchain, WORKING_COPY},
    text::{self, shell_line, shell_word},
};

static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/installers");
/// It defines `lock` and `install`.
pub const INSTALLER_SCRIPT: &str = "project/installer.sh";
/// Where an image has the installer and the packages.
const FOLDER: &str = "/smith/toolchain";
const INCLUDED_FILES: &str = "/app/tool/src";

pub struct Installation<'a> {
    spec: &'a Spec,
    toolchain: &'a Toolchain,
    /// The dependencies that the spec adds.
    more: Vec<String>,
}

impl<'a> Installation<'a> {
    /// Gives `None` if the project has nothing to install.
    pub fn of(source: &'a Source, toolchain: &'a Toolchain) -> Option<Self> {
        let has_work = !toolchain.files.is_empty() || !toolchain.dependencies.is_empty();
        has_work.then(|| Self { spec: &source.spec, toolchain, more: source.spec.dependencies() })
    }

    /// Gives `None` where the project's lock says it all, since a second one would only be thousands of lines to commit.
    pub fn requirements(&self, image: &str) -> Option<Requirements> {
        let Toolchain { installer, files, options, inputs, dependencies, constraints, root, .. } = self.toolchain;
        let lock_file = self.own_lock()?;
        let ecosystem = self.spec.ecosystem();
        if *installer == Installer::Pip {
            let options = (!options.is_empty()).then(|| options.join(" "));
            let lines: Vec<_> = options.iter().chain(dependencies).chain(&self.more).map(String::as_str).collect();
            return Some(Requirements::listed(ecosystem, lines.join("\n"), constraints.clone(), image));
        }
        let choices = json!([options, inputs, self.more, (ecosystem == Ecosystem::Pypi).then_some(image)]).to_string();
        let requirements = Requirements {
            ecosystem,
            lock_file,
            image: image.into(),
            wanted: Wanted::ByInstaller(self.files()),
            digest: text::digest(files::parts(files).chain([choices.as_bytes()])),
            extend_a_lock: false,
        };
        Some(match files.get(&format!("{root}{lock_file}")) {
            Some(projects_lock) => requirements.extending(projects_lock),
            None => requirements,
        })
    }

    pub fn files(&self) -> Tree {
        let Toolchain { files, own_packages, .. } = self.toolchain;
        let mut folder: Tree =
            files.iter().map(|(path, content)| (format!("project/files/{path}"), content.clone())).collect();
        // A setup command may install the project's package itself.
        let own = own_packages.iter().filter(|_| self.spec.docker.setup.is_empty());
        let own = own.flat_map(|package| package.files(self.code(), &format!("{FOLDER}/venv/bin/python")));
        folder.extend(own.map(|(path, content)| (format!("project/own/{path}"), content)));
        folder.insert("project/more.txt".into(), (self.more.join("\n") + "\n").into());
        folder.insert(INSTALLER_SCRIPT.into(), self.script().into());
        folder
    }

    pub fn for_template(&self) -> Value {
        // At a call, an installer only runs programs. It must not try to install them again.
        let mut env = match self.spec.ecosystem() {
            Ecosystem::Npm => {
                vec![format!("PATH={FOLDER}/installer/bin:$PATH"), "npm_config_update_notifier=false".into()]
            }
            Ecosystem::Pypi => vec![
                format!("PATH={FOLDER}/venv/bin:$PATH:{FOLDER}/installer/bin"),
                format!("VIRTUAL_ENV={FOLDER}/venv UV_PROJECT_ENVIRONMENT={FOLDER}/venv UV_NO_SYNC=1"),
            ],
        };
        env.extend(match self.toolchain.installer {
            Installer::Pnpm => Some("pnpm_config_verify_deps_before_run=false pnpm_config_pm_on_fail=ignore".into()),
            Installer::Yarn => Some("YARN_NODE_LINKER=node-modules YARN_IGNORE_PATH=1 YARN_ENABLE_TELEMETRY=0".into()),
            _ => None,
        });
        json!({ "own_lock": self.own_lock(), "env": env })
    }

    fn own_lock(&self) -> Option<&'static str> {
        (self.toolchain.lock.is_none() || !self.more.is_empty()).then(|| self.toolchain.installer.own_lock_file())
    }

    /// Where the project's own packages are found: in its current code for a task, and else among the included files.
    fn code(&self) -> &'static str {
        if self.spec.tasks.is_empty() { INCLUDED_FILES } else { WORKING_COPY }
    }

    fn script(&self) -> String {
        let Toolchain { installer, programs, options, inputs, folder, root, lock, indexes, .. } = self.toolchain;
        let flag = |is_set: bool| if is_set { "yes" } else { "" }.to_owned();
        let variables = [
            ("programs", programs.join(" ")),
            ("options", shell_line(options)),
            ("inputs", shell_line(inputs)),
            ("indexes", indexes.join(" ")),
            ("folder", folder.clone()),
            ("root", root.clone()),
            ("code", self.code().into()),
            ("own_lock", installer.own_lock_file().into()),
            ("has_lock", flag(lock.is_some())),
            ("runs_scripts", flag(self.spec.docker.install_scripts)),
        ];
        let parts: &[&str] = match installer {
            Installer::Npm => &["node.sh", "npm.sh"],
            Installer::Pnpm => &["node.sh", "pnpm.sh"],
            Installer::YarnClassic => &["node.sh", "yarn-classic.sh"],
            Installer::Yarn => &["node.sh", "yarn.sh"],
            Installer::Pip => &["python.sh", "pip.sh"],
            Installer::Uv => &["python.sh", "uv.sh"],
            Installer::Poetry => &["python.sh", "uv.sh", "poetry.sh"],
        };
        let mut script = format!("set -e\n: \"${{toolchain:={FOLDER}}}\"\n");
        script.extend(variables.iter().map(|(name, value)| format!("{name}={}\n", shell_word(value))));
        script.extend(parts.iter().filter_map(|part| SCRIPTS.get_file(part)?.contents_utf8()));
        script
    }
}
