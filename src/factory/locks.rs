//! Pins dependencies, by running the package manager in a container. The host needs neither Node nor Python.

use serde_json::Value;

use super::{deadline, image::build_settings};
use crate::{
    context::Context,
    engine::archive,
    error::{Kind, Result},
    files::Tree,
    json,
    progress::Progress,
    redact::Redactor,
    render::Requirements,
    revision::{Draft, LockFile},
    sandbox::{Settings, TOOL_USER},
    spec::{Dependencies, Ecosystem, Limits},
    store::Implementation,
    text,
};

const SETUP: &str = include_str!("../../templates/runtime/setup.sh");
const NPM_LOCK: &str = "npm install --package-lock-only --ignore-scripts >&2 && cat package-lock.json";
const PIP_REPORT: &str =
    "python3 -m pip install --quiet --dry-run --ignore-installed --report - -r requirements.in -c constraints.txt";
/// Resolving a large tree takes far more than running a tool does.
const RESOLVER_MEMORY: u64 = 2 << 30;

pub(super) async fn lock(
    cx: &Context,
    draft: &Draft,
    requirements: &Requirements,
    progress: &Progress,
) -> Result<LockFile> {
    // With a run's lock, its runtime serves as it is. A tool that has a lock keeps the versions of that one.
    let own = Implementation::open(&cx.project, draft.name())?.lock(requirements)?.map(|lock| lock.content);
    if let Some(lock) = cx.project.runs().lock(&requirements.digest()).filter(|_| own.is_none()) {
        return Ok(lock);
    }
    progress.step("Locking dependencies");
    let content = match requirements.ecosystem {
        Ecosystem::Npm => {
            // Starting from the project's lock, or else the old one, keeps the versions that still fit.
            let old = Some(requirements.pins.clone()).filter(|pins| !pins.is_empty()).or(own);
            let old = old.map(|lock| ("package-lock.json".into(), lock.into()));
            let files = old.into_iter().chain([("package.json".into(), requirements.text.clone().into())]);
            resolve(cx, &requirements.image, NPM_LOCK, files.collect(), progress).await?
        }
        Ecosystem::Pypi => {
            let report = pip_report(cx, requirements, draft.source.spec.docker.install_scripts, progress).await?;
            check_against_project(&report, &draft.source.project_files().dependencies)?;
            pins(&report).into()
        }
    };
    Ok(LockFile::new(requirements, &content))
}

/// What pip would install. Without `from_source`, finding that out runs none of the packages' code.
pub async fn pip_report(
    cx: &Context,
    requirements: &Requirements,
    from_source: bool,
    progress: &Progress,
) -> Result<Value> {
    let command = format!("{PIP_REPORT}{}", if from_source { "" } else { " --only-binary :all:" });
    let files = [("requirements.in", &requirements.text), ("constraints.txt", &requirements.pins)];
    let files = files.map(|(file, text)| (file.into(), text.clone().into()));
    let report = resolve(cx, &requirements.image, &command, files.into(), progress).await?;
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
    let (launcher, build) = (cx.launcher().await?, build_settings(&cx.host)?);
    files.extend(build.files);
    files.insert("setup.sh".into(), SETUP.into());
    let mut limits = Limits { cpus: 2.0, ..Limits::default() };
    limits.memory.0 = RESOLVER_MEMORY;
    let settings = Settings {
        image: launcher.engine.ensure_image(image, progress).await?,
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

/// The project may have locked a package from another index, where the same name and version are other code.
fn check_against_project(report: &Value, locked: &Dependencies) -> Result<()> {
    for package in report["install"].as_array().into_iter().flatten() {
        let (name, archive) = (json::as_text(&package["metadata"]["name"]), &package["download_info"]["archive_info"]);
        let sha256 = archive["hashes"]["sha256"].as_str().or_else(|| archive["hash"].as_str()?.strip_prefix("sha256="));
        if sha256.is_some_and(|sha256| !locked.allows(&name, sha256)) {
            return Err(Kind::Build
                .error(format!("the {name} in this machine's package index is not the one that the project has locked"))
                .hint("set `pip_index_url` in smith's config.yaml to the project's index, or run `uv lock` again"));
        }
    }
    Ok(())
}

/// Versions only: a wheel's hash would tie the lock to one architecture.
fn pins(report: &Value) -> String {
    let pins = report["install"].as_array().into_iter().flatten().map(|package| {
        let field = |pointer: &str| package.pointer(pointer).and_then(Value::as_str);
        let [name, version, url] = ["/metadata/name", "/metadata/version", "/download_info/url"]
            .map(|pointer| field(pointer).unwrap_or_default());
        let is_direct = package["is_direct"] == true;
        match (is_direct, field("/download_info/vcs_info/vcs"), field("/download_info/vcs_info/commit_id")) {
            (true, Some(vcs), Some(commit)) => format!("{name} @ {vcs}+{url}@{commit}\n"),
            (true, ..) => format!("{name} @ {url}\n"),
            _ => format!("{}=={version}\n", name.to_lowercase()),
        }
    });
    pins.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
