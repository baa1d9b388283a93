//! A published MCP server, pinned to the version that its registry gives today.

use serde_json::{Value, json};

use super::{Asks, Imported, spec_name, summary};
use crate::{
    context::Context,
    error::{Error, Kind, Result},
    factory::locks,
    json::{as_text, items},
    progress::Progress,
    spec::Ecosystem,
};

const NPM_VIEW: &str = r#"npm view --json -- "$(cat wanted)" name version description"#;

pub struct Request {
    pub ecosystem: Ecosystem,
    /// A name, perhaps with a version or a range.
    pub package: String,
    pub name: Option<String>,
    pub args: Vec<String>,
    pub asks: Asks,
}

pub async fn import(request: Request, cx: &Context, progress: &Progress) -> Result<Imported> {
    let Request { ecosystem, package, name, args, asks } = request;
    if !ecosystem.is_well_formed(&package) || ecosystem.is_from_url(&package) {
        let error = Kind::Usage.error(format!("`{package}` is not a package in the registry"));
        return Err(error.hint("give its name, perhaps with a version"));
    }
    let mut spec = spec(name.as_deref(), ecosystem, &package, &args);
    pin(&mut spec, ecosystem, &package, cx, progress).await?;
    let (permissions, mut notes) = asks.permissions();
    spec["permissions"] = permissions;
    let note = "it has no tests, so it will be registered as protocol-only; it gets no network, files or secrets beyond `permissions`";
    notes.insert(0, note.into());
    Imported::new(spec, notes, "correct the options")
}

pub(super) fn spec(name: Option<&str>, ecosystem: Ecosystem, requirement: &str, args: &[String]) -> Value {
    let (package, _) = ecosystem.split(requirement);
    json!({
        "name": name.map_or_else(|| spec_name(package.rsplit('/').next().unwrap_or(package)), Into::into),
        "version": null,
        "description": format!("The MCP server {package}"),
        "handler": { "server": { as_text(&json!(ecosystem)): requirement, "args": args } },
    })
}

/// Puts today's version of `package` into `spec`, with its description.
pub(super) async fn pin(
    spec: &mut Value,
    ecosystem: Ecosystem,
    package: &str,
    cx: &Context,
    progress: &Progress,
) -> Result<()> {
    progress.step(&format!("Looking up {package}"));
    let image = spec["docker"]["base_image"].as_str().unwrap_or(ecosystem.default_base()).to_owned();
    let found = look_up(ecosystem, package, &image, cx, progress).await.map_err(|error| match error.kind {
        Kind::Build => Error { message: format!("cannot look up {package}"), ..error.clone() }.caused_by(error),
        _ => error,
    })?;
    let Some((name, version)) = found["name"].as_str().zip(found["version"].as_str()) else {
        let error = Kind::NotFound.error(format!("the registry has no package that matches {package}"));
        return Err(error.hint("check the name and the version"));
    };
    let extras = ecosystem.split(package).1.split_inclusive(']').next().filter(|extras| extras.starts_with('['));
    spec["handler"]["server"][as_text(&json!(ecosystem))] = match ecosystem {
        Ecosystem::Npm => format!("{name}@{version}"),
        Ecosystem::Pypi => format!("{name}{}=={version}", extras.unwrap_or_default()),
    }
    .into();
    spec["version"] = version.replace(['+', '!'], "-").into();
    if let Some(description) = summary(found.get("summary").unwrap_or(&found["description"])) {
        spec["description"] = description.into();
    }
    Ok(())
}

async fn look_up(ecosystem: Ecosystem, package: &str, image: &str, cx: &Context, progress: &Progress) -> Result<Value> {
    if ecosystem == Ecosystem::Pypi {
        let report = locks::pip_report(cx, image, package, "", false, progress).await?;
        let wanted = items(&report["install"]).find(|item| item["requested"] == true);
        return Ok(wanted.map(|item| item["metadata"].clone()).unwrap_or_default());
    }
    let view = locks::resolve(cx, image, NPM_VIEW, [("wanted".into(), package.into())].into(), progress).await?;
    Ok(match serde_json::from_slice(&view).unwrap_or_default() {
        // A range lists every version that fits.
        Value::Array(versions) => versions.into_iter().max_by_key(version_numbers).unwrap_or_default(),
        only => only,
    })
}

fn version_numbers(release: &Value) -> Vec<u64> {
    release["version"].as_str().unwrap_or_default().split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}
