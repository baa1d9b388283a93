use serde_json::{Value, json};

use super::{Report, Terminal, create::find_source, output::bullets};
use crate::{
    context::Context,
    error::{Kind, Result},
    ops::callers::{Broken, Callable, REMEDY},
    text,
};

#[derive(clap::Args)]
pub struct Args {
    /// A tool's name, a spec file, or `-` [default: every spec of the project]
    spec: Option<String>,
}

pub fn run(args: &Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let (mut specs, mut lines) = (Vec::new(), Vec::new());
    let mut broken = Vec::new();
    for what in args.spec.clone().map_or_else(|| cx.project.specs().names(), |one| vec![one]) {
        let source = find_source(&what, cx)?.ok_or_else(|| cx.project.unknown(&what))?;
        let draft = cx.draft(&source.into())?;
        draft.note().inspect(|note| terminal.progress.note(note));
        let (spec, asks) = (&draft.source.spec, draft.revision.access.describe());
        let tools = spec.listings();
        let contents =
            if spec.server().is_some() { "an existing server".into() } else { text::count(tools.len(), "tool") };
        let tests = text::count(spec.tests.len(), "test");
        lines.push(format!("ok {} {} ({contents}, {tests})", spec.name, spec.version));
        lines.extend((!asks.is_empty()).then(|| format!("  It asks to:\n{}", bullets(asks, 4))));
        // The tools are moved, since `json!` would copy them.
        let mut checked =
            json!({ "name": spec.name, "version": spec.version, "tools": null, "permissions": draft.revision.access });
        checked["tools"] = tools.into();
        let named = &draft.profile.permissions.tools;
        // Only a caller needs the catalog, so any other spec can be checked while that is damaged.
        if !named.is_empty() {
            let callable = Callable::read(cx)?;
            let caller = Broken { name: spec.name.clone(), missing: callable.missing_of(named) };
            match (caller.missing.is_empty(), callable.contains(&spec.name)) {
                (true, _) => {}
                (false, true) => broken.push(caller),
                (false, false) => {
                    terminal.progress.note(&caller.describe());
                    checked["missing"] = json!(caller.missing);
                }
            }
        }
        specs.push(checked);
    }
    if !broken.is_empty() {
        let problems: Vec<_> = broken.iter().map(Broken::describe).collect();
        return Err(Kind::Spec.error(problems.join("; ")).hint(REMEDY).with("callers", broken));
    }
    let text = if lines.is_empty() {
        "The project has no specs. `smith new NAME` writes one.".into()
    } else {
        lines.join("\n")
    };
    Ok(Report::new(Value::from_iter([("ok", Value::from(true)), ("specs", specs.into())]), text))
}
