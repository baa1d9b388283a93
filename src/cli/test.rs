use serde_json::json;

use super::{Report, Terminal, create::find_source};
use crate::{
    error::Result,
    factory::{self, Job},
};

#[derive(clap::Args)]
pub struct Args {
    /// A tool's name or a spec file [default: every tool of the catalog]
    name: Option<String>,
}

/// One tool's failure does not stop the others. The first is the command's error, and names the rest.
pub async fn run(args: Args, job: &Job<'_>, terminal: &Terminal) -> Result<Report> {
    let cx = job.cx;
    let names = match args.name {
        Some(name) => vec![name],
        None => cx.project.index().entries()?.into_iter().map(|entry| entry.name).collect(),
    };
    let (mut tools, mut lines, mut errors, mut passed) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for name in names {
        let tested = async {
            let source = find_source(&name, cx)?.ok_or_else(|| cx.project.unknown(&name))?;
            Ok(factory::test(job, &source.into(), None, async |record| Ok(record)).await?)
        };
        match tested.await {
            Ok(record) => {
                let (checks, tests) = (&record.verified.checks, &record.verified.tests);
                passed += tests.len();
                lines.push(format!("{}\n  ok  protocol: {}", record.name(), checks.join(", ")));
                lines.extend(tests.iter().map(|test| format!("  ok  {test}")));
                tools.push(json!({ "name": record.name(), "checks": checks, "tests": { "passed": tests.len(), "failed": 0, "names": tests } }));
            }
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() {
        lines.push(format!("{passed} passed, 0 failed"));
        let json = json!({ "tools": tools, "tests": { "passed": passed, "failed": 0 } });
        return Ok(Report::new(json, lines.join("\n")));
    }
    Err(terminal.first_of(errors))
}
