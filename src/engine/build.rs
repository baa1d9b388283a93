//! Building an image from a tree of files.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::LazyLock,
};

use bollard::{
    errors::Error as Failure,
    query_parameters::{BuildImageOptions, BuilderVersion},
};
use futures::StreamExt;
use regex::bytes::Regex;
use tar::EntryType;

use super::{Engine, Platform, timer};
use crate::{
    error::{Error, Kind, Result},
    files::{Tree, is_program},
    progress::Progress,
    redact::Redactor,
    text,
};

/// Enough of a build's log to hold the error that ended it.
const LOG_TAIL_LINES: usize = 40;
/// With this, `step` in `setup.sh` names what a build does next.
const STEP_PREFIX: &str = "smith step: ";
/// 2000-01-01. A ZIP file, such as a wheel that `docker.setup` builds, holds no time before 1980.
const FIXED_TIME: u64 = 946_684_800;

static BUILDKIT_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    let option = r"(--\S+[\s\\]+)*--(mount|network|security|device|link|chmod|parents|exclude|checksum|keep-git-dir)\b";
    let (heredoc, variable) = (r#".*<<-?["']?\w+["']?(\s|$)"#, r"\$\{?(BUILD|TARGET)(PLATFORM|OS|ARCH|VARIANT)\b");
    Regex::new(&format!(r"(?im)^\s*(RUN|COPY|ADD)[\s\\]+({option}|{heredoc})|^[^#\n]*{variable}"))
        .expect("it is part of the binary")
});

/// How this machine reaches package registries.
#[derive(Default)]
pub struct BuildSettings {
    pub network: Option<String>,
    /// Passed as the engine's predefined build arguments, which it keeps out of an image's history.
    pub proxies: Vec<(String, String)>,
    /// Added to a context, for the stages that download.
    pub files: Tree,
    pub passwords: Vec<String>,
    pub labels: HashMap<String, String>,
    /// Without one, the image is for the engine's own.
    pub platform: Option<Platform>,
}

impl Engine {
    /// Builds `context` and returns the image's ID. The ID comes from the build, never from `tag`,
    /// which an older image may hold.
    pub async fn build(
        &self,
        context: &Tree,
        tag: &str,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<String> {
        let _timer = timer(&format!("build {tag}"));
        // On the containerd store, the classic builder takes each step's result for one of the engine's own platform.
        let uses_buildkit = settings.platform.is_some() && !self.about.facts.is_podman;
        let options = BuildImageOptions {
            dockerfile: "Dockerfile".into(),
            t: Some(tag.into()),
            rm: true,
            labels: Some(settings.labels.iter().map(|(key, value)| (key.clone(), label_value(value))).collect()),
            platform: settings.platform.as_ref().map(ToString::to_string).unwrap_or_default(),
            version: if uses_buildkit { BuilderVersion::BuilderBuildKit } else { BuilderVersion::BuilderV1 },
            // BuildKit's progress is in a binary format. Without it, the only output is the image's ID.
            q: uses_buildkit,
            forcerm: true,
            networkmode: settings.network.clone(),
            buildargs: Some(settings.proxies.iter().cloned().collect()),
            ..Default::default()
        };
        match self.build_once(context, options.clone(), settings, progress).await {
            Err(error) if error.cause_of_type().is_some_and(lost_a_cached_image) => {
                log::debug!("building again without the cache after: {error}");
                self.build_once(context, BuildImageOptions { nocache: true, ..options }, settings, progress).await
            }
            built => built,
        }
    }

    async fn build_once(
        &self,
        context: &Tree,
        options: BuildImageOptions,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<String> {
        let prints_only_the_id = options.q;
        let body = bollard::body_full(archive(context.iter().chain(&settings.files))?.into());
        let mut events = self.docker.build_image(options, None, Some(body));
        let (mut log, mut id, passwords) = (String::new(), None, Redactor::new(&settings.passwords));
        let with_log = |error: Error, log: &str| error.with("log", passwords.redact(text::tail(log, LOG_TAIL_LINES)));
        while let Some(event) = events.next().await {
            let event = event.map_err(|cause| {
                let hint = self.diagnose_output(&log).map_or_else(|| hint(context).into(), |found| found.in_one_line());
                with_log(self.refusal("build the image", cause, &hint), &log)
            })?;
            if let Some(output) = event.stream {
                let output = output.replace("\x1b[91m", "").replace("\x1b[0m", "");
                for line in output.lines().filter(|line| !line.trim().is_empty()) {
                    let line = passwords.redact(line);
                    match line.strip_prefix(STEP_PREFIX) {
                        Some(step) => progress.step(step),
                        None => progress.detail(&line),
                    }
                }
                log += &output;
            }
            id = event.aux.and_then(|aux| aux.id).or(id);
        }
        let printed_id = Some(log.trim().to_owned()).filter(|log| prints_only_the_id && log.starts_with("sha256:"));
        id.or(printed_id).ok_or_else(|| {
            with_log(Kind::Build.error("the build ended with no image").hint("run the command again"), &log)
        })
    }
}

/// What to do about a failed build of `context`.
fn hint(context: &Tree) -> &'static str {
    if context.get("Dockerfile").is_some_and(|dockerfile| BUILDKIT_SYNTAX.is_match(dockerfile)) {
        "the Dockerfile has syntax that only BuildKit knows, and smith uses the classic builder: write it without heredocs, \
         $BUILDPLATFORM and $TARGET… variables, and options such as `RUN --mount`, `COPY --link` and `COPY --chmod`"
    } else {
        "the log shows the failing step; behind a proxy, see HTTPS_PROXY, SMITH_CA_FILE and SMITH_BUILD_NETWORK"
    }
}

/// Docker's builder fails if someone removes an image that it is reading from its cache.
/// No code marks that failure, but each of its messages names the image by its ID.
fn lost_a_cached_image(failure: &Failure) -> bool {
    let Failure::DockerStreamError { error: message } = failure else { return false };
    let is_a_failed_command = message.starts_with("The command ");
    !is_a_failed_command && message.split([' ', '"']).any(|word| word.starts_with("sha256:"))
}

/// The classic builder turns a label into a Dockerfile line in single quotes, which nothing can escape.
fn label_value(text: &str) -> String {
    text.replace('\'', "’").replace(char::is_control, " ")
}

/// A tar file with no times or owners in it, so that equal files give an equal layer.
pub fn archive<'a>(files: impl IntoIterator<Item = (&'a String, &'a Vec<u8>)>) -> Result<Vec<u8>> {
    let pack = || {
        let (mut archive, mut folders) = (tar::Builder::new(Vec::new()), HashSet::new());
        let mut append = |path: &Path, kind, mode, content: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(kind);
            header.set_size(content.len() as u64);
            header.set_mode(mode);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(FIXED_TIME);
            archive.append_data(&mut header, path, content)
        };
        for (path, content) in files {
            // Engines disagree on the mode of a folder that has no entry.
            let above = Path::new(path).ancestors().skip(1).filter(|folder| *folder != "" && folders.insert(*folder));
            for folder in Vec::from_iter(above).into_iter().rev() {
                append(folder, EntryType::Directory, 0o755, &[])?;
            }
            append(path.as_ref(), EntryType::Regular, if is_program(content) { 0o755 } else { 0o644 }, content)?;
        }
        archive.into_inner()
    };
    pack().map_err(|cause: std::io::Error| {
        let error = Kind::Build.error(format!("cannot pack the build context: {cause}"));
        error.hint("give the files plain names").caused_by(cause)
    })
}

#[cfg(test)]
mod tests {
    use super::{Failure, hint, lost_a_cached_image};

    #[test]
    fn only_a_dockerfile_with_buildkits_syntax_is_blamed_on_it() {
        let steps = [
            ("RUN --mount=type=cache,target=/root/.npm npm ci", true),
            ("run \\\n  --mount=type=secret,id=a true", true),
            ("COPY --from=a --link /a /b", true),
            ("COPY --chmod=755 a /b", true),
            ("RUN <<EOF\necho a\nEOF", true),
            ("FROM --platform=$BUILDPLATFORM node", true),
            ("RUN docker run --mount type=bind && echo $((1 << 2))", false),
            ("COPY --from=a --chown=1:1 /a /b", false),
            ("# RUN --mount=type=cache $TARGETARCH", false),
        ];
        for (step, expected) in steps {
            let context = [("Dockerfile".into(), format!("FROM node\n{step}\n").into())].into();
            assert_eq!(hint(&context).contains("BuildKit"), expected, "{step}");
        }
    }

    #[test]
    fn only_a_build_that_lost_a_cached_image_is_repeated() {
        // As Docker 20.10 words them.
        let messages = [
            ("unable to find image \"sha256:ab12\"", true),
            ("No such image: sha256:ab12", true),
            ("failed to export image: failed to set parent sha256:ab12: unknown parent image ID sha256:ab12", true),
            ("failed to get digest sha256:ab12: open imagedb/content/sha256/ab12: no such file or directory", true),
            ("The command '/bin/sh -c pip install a --hash sha256:ab12' returned a non-zero code: 1", false),
            ("manifest for node@sha256:ab12 not found", false),
            ("dockerfile parse error line 2: unknown instruction: RUM", false),
        ];
        for (message, expected) in messages {
            assert_eq!(
                lost_a_cached_image(&Failure::DockerStreamError { error: message.into() }),
                expected,
                "{message}"
            );
        }
    }
}
