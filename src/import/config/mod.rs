//! The servers of an MCP client's config.

mod command;
mod local;
mod paths;
mod read;
mod related;
mod settings;
mod switches;

use command::Launch;
pub use read::Config;
use read::Entry;
use serde_json::{Value, json};
use settings::Settings;
pub use switches::Tools;

use super::{Imported, credentials::Credentials, package, spec_name, url};
use crate::{
    context::Context,
    error::{Kind, Result},
    progress::Progress,
    trust::Secrets,
};

/// Keys that need no counterpart in a spec.
const WITHOUT_EFFECT: [&str; 5] = ["type", "transport", "description", "name", "source"];

/// The spec for the server that `config` has as `given` under `name`.
pub async fn import(name: &str, given: &Value, config: &Config, cx: &Context, progress: &Progress) -> Result<Imported> {
    let left_out = |reason: String| Kind::Usage.error(reason);
    let mut tools = switches::tools_of(name, given, &config.settings).map_err(left_out)?;
    let entry = Entry::read(given).ok_or_else(|| left_out("its entry is not laid out as clients do".into()))?;
    let name = spec_name(name);
    let secrets = Secrets::load(&cx.host)?;
    // No literal that is stored is empty, so such a name counts as holding another value.
    let stored = |secret: &str| {
        if config.inherited.contains(secret) {
            Some(String::new())
        } else {
            secrets.value_to_compare(&cx.host, secret, progress)
        }
    };
    let launch = match (&entry.url, &entry.command) {
        (Some(url), _) => Launch::Bridge { url: url.clone(), headers: entry.headers(), ignored: Vec::new() },
        (None, Some(command)) => command::read(command, entry.args()).map_err(left_out)?,
        (None, None) => return Err(left_out("it has neither a command nor a URL".into())),
    };
    let mut imported = match launch {
        Launch::Bridge { url, headers, ignored } => {
            tools.switch_off(ignored);
            let outside = |variable: &str| config.default_of_input(variable).or(cx.host.var(variable).map(Into::into));
            let request = url::Request { url, name: Some(name), headers, variables: entry.env(), tools };
            url::import(request, &stored, &outside)?
        }
        Launch::Package(package) => {
            let credentials = Credentials::new(&name, entry.env(), &stored);
            let mut settings = Settings::new(credentials, &cx.host, &cx.project.root);
            let mut spec = package::spec(Some(&name), package.ecosystem, &package.requirement, &[]);
            spec["handler"]["server"]["bin"] = json!(package.bin);
            spec["docker"] = json!({ "base_image": package.image, "dependencies": package.dependencies });
            settings.add_to(&mut spec, &package.args, entry.env());
            tools.write_into(&mut spec);
            let pinned = package::pin(&mut spec, package.ecosystem, &package.requirement, cx, progress).await;
            let unpinned =
                pinned.err().map(|error| format!("{error}, so the spec names the package as the config does"));
            settings.notes.extend(unpinned);
            settings.into_imported(spec)?
        }
        Launch::Local(local) => {
            let credentials = Credentials::new(&name, entry.env(), &stored);
            let mut settings = Settings::new(credentials, &cx.host, &cx.project.root);
            let mut spec = local.spec(&name, entry.others.get("cwd").and_then(Value::as_str), cx)?;
            settings.add_to(&mut spec, &local.args, entry.env());
            tools.write_into(&mut spec);
            settings.into_imported(spec)?
        }
    };
    let is_unused = |key: &&str| !WITHOUT_EFFECT.contains(key) && !switches::is_switch(key);
    let unused: Vec<_> = entry.others.keys().map(String::as_str).filter(is_unused).collect();
    if !unused.is_empty() {
        imported.notes.push(format!("these keys are not carried over: {}", unused.join(", ")));
    }
    Ok(imported)
}
