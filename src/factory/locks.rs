//! Pins dependencies, by running the package manager in a container. The host needs neither Node nor Python.

use serde_json::Value;

use super::{
    deadline,
    image::{self, build_settings},
    pins,
};
use crate::{
    context::Context,
    engine::archive,
    error::{Kind, Result},
    files::Tree,
    json,
    progress::Progress,
    redact::Redactor,
    render::{INSTALLER_SCRIPT, Requirements, Wanted},
    revision::{Draft, LockFile},
    sandbox::{Settings, TOOL_USER},
    spec::{Ecosystem, Limits, forget_yarn_registries},
    store::Implementation,
    text,
};

const SETUP: &str = include_str!("../../templates/runtime/setup.sh");
const NPM_LOCK: &str = "npm install --package-lock-only --ignore-scripts";
const NPM_UPDATE: &str = "npm update --package-lock-only --ignore-scripts";
const PIP_REPORT: &str = "python3 -m pip install --dry-run --ignore-installed --progress-bar off \
    --report report.json -r requirements.in -c constraints.txt";
/// Resolving a large tree takes far more than running a tool does.
const RESOLVER_MEMORY: u64 = 2 << 30;

/// Which pins may move, besides those that no longer fit.
#[derive(Clone, Copy)]
pub enum Moving<'a> {
    All,
    Only(&'a [String]),
}

/// Keeps the versions that the tool had.
pub(super) async fn lock(
    cx: &Context,
    draft: &Draft,
    requirements: &Requirements,
    progress: &Progress,
) -> Result<LockFile> {
    let project = &cx.project;
    let own = Implementation::open(project, draft.name())?.lock(requirements)?;
    let of_failure = project.failed().get(draft.name()).ok().flatten().and_then(|failed| failed.lock);
    let fitting = of_failure.clone().filter(|lock| lock.made_for == requirements.digest());
    // With a run's lock, its runtime serves as it is.
    if let Some(lock) = fitting.or_else(|| project.runs().lock(&requirements.digest()).filter(|_| own.is_none())) {
        return Ok(lock);
    }
    let is_of_pip = |lock: &LockFile| requirements.ecosystem == Ecosystem::Pypi && lock.content.contains("==");
    let old = own.or(of_failure.filter(is_of_pip));
    lock_from(cx, draft, requirements, old.as_ref(), Moving::Only(&[]), progress).await
}

/// Starts from the versions of the `old` lock.
pub async fn lock_from(
    cx: &Context,
    draft: &Draft,
    requirements: &Requirements,
    old: Option<&LockFile>,
    moving: Moving<'_>,
    progress: &Progress,
) -> Result<LockFile> {
    progress.step("Locking dependencies");
    let (old, moving) = match moving {
        Moving::All => (None, &[][..]),
        Moving::Only(packages) => (old.filter(|old| requirements.may_start_from(&old.made_for)), packages),
    };
    let Requirements { image, lock_file, .. } = requirements;
    let mut files = Tree::from_iter(old.map(|old| ((*lock_file).into(), old.content.clone().into())));
    let old_pins = old.map_or("", |old| &old.content);
    let content = match &requirements.wanted {
        Wanted::Listed { text, constraints } if requirements.ecosystem == Ecosystem::Pypi => {
            let from_source = draft.source.spec.docker.install_scripts;
            let mut kept = pins::without(old_pins, moving);
            loop {
                match pip_report(cx, image, text, &format!("{constraints}{kept}"), from_source, progress).await {
                    Ok(report) => break pins::of_report(&report),
                    Err(error) => {
                        kept = pins::without_conflicts(
                            &kept,
                            &json::as_text(&error.evidence.get("log").cloned().unwrap_or_default()),
                        )
                        .ok_or(error)?
                    }
                }
            }
        }
        Wanted::Listed { text, .. } => {
            files.insert("package.json".into(), text.clone().into());
            let update =
                if moving.is_empty() { "true".into() } else { format!("{NPM_UPDATE} {}", text::shell_line(moving)) };
            let command = format!("{NPM_LOCK} >&2 && {update} >&2 && cat {lock_file}");
            String::from_utf8_lossy(&resolve(cx, image, &command, files, progress).await?).into()
        }
        Wanted::ByInstaller(of_project) => {
            files.extend(of_project.clone());
            let moving = text::shell_word(&moving.join(" ")).into_owned();
            let command = format!("toolchain=/tmp/toolchain moving={moving} && . {INSTALLER_SCRIPT} && lock");
            let content = String::from_utf8_lossy(&resolve(cx, image, &command, files, progress).await?).into_owned();
            forget_yarn_registries(&content, &draft.source.toolchain()?.indexes)
        }
    };
    let is_respelled = requirements.ecosystem == Ecosystem::Pypi && old.is_some() && pins::are_same(old_pins, &content);
    Ok(LockFile::new(requirements, if is_respelled { old_pins } else { &content }.as_bytes()))
}

/// What pip would install. Without `from_source`, finding that out runs none of the packages' code.
pub async fn pip_report(
    cx: &Context,
    image: &str,
    requirements: &str,
    constraints: &str,
    from_source: bool,
    progress: &Progress,
) -> Result<Value> {
    let command =
        format!("{PIP_REPORT}{} >&2 && cat report.json", if from_source { "" } else { " --only-binary :all:" });
    let files = [("requirements.in", requirements), ("constraints.txt", constraints)];
    let report =
        resolve(cx, image, &command, files.map(|(file, text)| (file.into(), text.into())).into(), progress).await?;
    serde_json::from_slice(&report).map_err(|cause| {
        let error = Kind::Build.error(format!("pip's report cannot be read: {cause}"));
        error.hint("use a base image with pip 23 or later").caused_by(cause)
    })
}

/// Runs a fixed shell `command` beside `files`, with this machine's way to the registries, and returns its stdout.
pub async fn resolve(
    cx: &Context,
    image: &str,
    command: &str,
    mut files: Tree,
    progress: &Progress,
) -> Result<Vec<u8>> {
    let (launcher, build) = (cx.launcher().await?, build_settings(cx).await?);
    files.extend(build.files);
    files.insert("setup.sh".into(), SETUP.into());
    let mut limits = Limits { cpus: 2.0, ..Limits::default() };
    limits.memory.0 = RESOLVER_MEMORY;
    let settings = Settings {
        image: image::ensure_base(cx, image, progress).await?.id,
        command: Some(vec![
            "sh".into(),
            "-c".into(),
            format!("mkdir /tmp/tool && cd /tmp/tool && tar -xmf - && . ./setup.sh && {command}"),
        ]),
        env: build.proxies.into_iter().chain([("HOME".into(), "/tmp".into())]).collect(),
        user: TOOL_USER,
        writable_root: true,
        network: build.network.unwrap_or_else(|| "bridge".into()),
        limits,
        ..Settings::default()
    };
    let finished = deadline::within(&cx.host, launcher.engine.run(&settings, &archive(&files)?)).await?;
    if finished.succeeded {
        return Ok(finished.stdout);
    }
    let hint = "check the names and versions; a package with no wheel needs `install_scripts: true`; behind a proxy, see HTTPS_PROXY, SMITH_CA_FILE and SMITH_BUILD_NETWORK";
    let error = Kind::Build.error("the dependencies cannot be resolved");
    Err(error.hint(hint).with("log", Redactor::new(&build.passwords).redact(text::tail(&finished.stderr, 30))))
}
