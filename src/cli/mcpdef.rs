use std::path::PathBuf;

use serde_json::json;

use super::{Report, Terminal, output::say};
use crate::{
    context::Context,
    engine::{Engine, Facts, Gap},
    error::{Kind, Result},
    files::{Batch, Lock},
    probe::{
        Definition,
        trial::{self, Tried},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// List what has changed, write nothing, and exit 1 if anything has
    #[arg(long, conflicts_with_all = ["update", "create_network"])]
    verify_only: bool,
    /// Refresh the stored definition, and list what changed
    #[arg(long)]
    update: bool,
    /// Create the definition's Docker network
    #[arg(long)]
    create_network: bool,
    /// Use this file in place of .aiwg/smiths/mcp-definition.yaml
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(args: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let path = args.output.map_or_else(|| cx.project.definition_path(), |file| cx.host.working_dir.join(file));
    let label = cx.project.label(&path);
    let stored = Definition::read(&path)?;
    if args.verify_only && stored.is_none() {
        return Err(Kind::Drift.error(format!("there is no definition at {label}")).hint("run `smith mcpdef`"));
    }
    let stored = stored.unwrap_or_default();
    Facts::forget(&cx.host);
    if args.create_network {
        cx.engine().await?.ensure_network(stored.network()).await?;
    }
    let engine = cx.engine().await.inspect_err(|error| say(&format!("note: {}", error.in_one_line())));
    let engine = engine.ok();
    // A pull changes what there is to record, so it comes first.
    let image = match engine.filter(|_| !args.verify_only) {
        Some(engine) => Some(engine.any_default_base(&terminal.progress).await),
        None => None,
    };
    let probed = stored.probe(engine).await?;
    let mut changes = probed.changes_since(&stored);
    changes.retain(|change| change.is_drift() || !args.verify_only);
    let gaps = engine.map(Engine::gaps).unwrap_or_default();
    for Gap { title, fix, .. } in &gaps {
        say(&format!("warning: the engine cannot enforce {title}; {fix}"));
    }

    let mut text = match (args.verify_only, changes.is_empty()) {
        (true, false) => {
            let error = Kind::Drift.error(format!("{label} no longer describes this host"));
            return Err(error.hint("run `smith mcpdef --update`").with("changes", changes));
        }
        (true, true) => format!("{label} is up to date"),
        (false, true) => {
            format!("{}\n{label} is up to date", if args.update { String::new() } else { probed.to_yaml() })
                .trim_start()
                .into()
        }
        (false, false) => {
            let _lock = Lock::folder(path.parent().unwrap_or(&path)).await?;
            let mut batch = cx.project.batch_with_backup(&terminal.progress)?;
            batch.replace(&path, Some(probed.to_yaml().as_bytes()))?;
            batch.commit()?;
            let listed = changes.iter().map(|change| format!("{}: {} -> {}\n", change.key, change.was, change.now));
            format!("{}\nwrote {label}", if args.update { listed.collect() } else { probed.to_yaml() })
        }
    };
    let mut json = json!(probed);
    json["path"] = label.into();
    json["changes"] = json!(changes);
    json["unenforced"] = json!(gaps);
    if let Some(image) = image {
        let tried = trial::run(&cx.launcher().await?, &image?).await?;
        text += match tried {
            Tried::SealedAndMounted => "\nran a sealed container, and mounted the project",
            Tried::Sealed => "\nran a sealed container; the engine is remote, so no tool can mount the project",
        };
        json["trial"] = json!({ "sealed": true, "mounted": tried == Tried::SealedAndMounted });
    }
    Ok(Report::new(json, text))
}

/// Makes the definition if the project has none.
pub async fn ensure(cx: &Context) -> Result<()> {
    let path = cx.project.definition_path();
    if path.exists() {
        return Ok(());
    }
    let probed = Definition::default().probe(cx.engine().await.ok()).await?;
    let _lock = Lock::folder(path.parent().unwrap_or(&path)).await?;
    let mut batch = Batch::default();
    batch.write(&path, probed.to_yaml())?;
    batch.commit()
}
