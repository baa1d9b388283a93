use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Report,
    output::{indent, table},
};
use crate::{
    context::Context,
    error::{Kind, Result},
    files::real_path,
    store::Project,
    task::off_thread,
    text,
    undo::{self, Change, History, Record, Site, name_of},
};

#[derive(clap::Args)]
pub struct Args {
    /// The ID that the call reported, or its start [default: the last call that is not undone]
    id: Option<String>,
    /// Show what changed, and put nothing back
    #[arg(long, conflicts_with_all = ["list", "except", "force"])]
    diff: bool,
    /// List the calls that changed files, or with an ID the files
    #[arg(long, conflicts_with_all = ["except", "force"])]
    list: bool,
    /// Leave this file or folder as it is
    #[arg(long, value_name = "FILE")]
    except: Vec<PathBuf>,
    /// Also put back files that were edited since. The edits are kept, so the undo can be undone
    #[arg(long)]
    force: bool,
    /// Drop what has expired. smith runs this itself.
    #[arg(long, hide = true)]
    tidy: bool,
}

pub async fn run(args: Args, cx: &Context) -> Result<Report> {
    let site = Site { host: cx.host.clone(), project: cx.project.clone() };
    off_thread(move || answer(&args, site)).await
}

fn answer(args: &Args, site: Site) -> Result<Report> {
    if args.tidy {
        return undo::tidy(site).map(|()| Report::default());
    }
    let project = &site.project.clone();
    let except: Vec<_> = args.except.iter().map(|path| locate(&site.host.working_dir.join(path))).collect();
    let history = History::read(site.into(), args.id.is_none() && !args.list)?;
    if args.list && args.id.is_none() {
        return Ok(list(&history.records, project));
    }
    let record = history.find(args.id.as_deref())?;
    let mut described = describe(record, &history.records, project);
    if args.list {
        return Ok(Report::new(described, lines_of(record, project)));
    }
    if args.diff {
        let diff = history.diff(record)?;
        described["diff"] = json!(diff);
        return Ok(Report::new(described, diff));
    }
    let not_kept = record.not_kept(project);
    if not_kept.len() == record.files().len() {
        let names = text::some_of(not_kept.iter().map(String::as_str), 10);
        let error = Kind::Drift.error(format!("smith has no copy of what changed during {}: {names}", record.id));
        return Err(error.hint("`smith undo --list` shows the earlier calls"));
    }
    Ok(report(record, &history.undo(record, &except, args.force)?, &not_kept, project))
}

/// The last step stays, since it may be a link that the tool has made.
fn locate(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or_else(|| real_path(path), |(parent, name)| real_path(parent).join(name))
}

fn report(record: &Record, undo: &Record, not_kept: &[String], project: &Project) -> Report {
    let Record { id, title, .. } = record;
    let count = undo.files().len();
    let mut lines = vec![match count {
        0 => format!("nothing to put back: the files are as they were before {id} ({title})"),
        _ => format!("put back {} as before {id} ({title}):", text::count(count, "file")),
    }];
    lines.extend((count > 0).then(|| indent(&lines_of(undo, project), 2)));
    lines.extend(not_kept.iter().map(|file| format!("not put back: {file}")));
    let way_back = format!(
        "This includes any edit that someone else made while it ran. `smith undo {}` takes this back.",
        undo.id
    );
    lines.extend((count > 0).then_some(way_back));
    let own_id = Some(&undo.id).filter(|_| count > 0);
    let answer = json!({ "undone": id, "id": own_id, "files": files_of(undo, project), "not_kept": not_kept });
    Report::new(answer, lines.join("\n"))
}

fn list(records: &[Record], project: &Project) -> Report {
    let row = |record: &Record| {
        let names: Vec<_> = record.files().iter().map(|change| name_of(change.path(), project)).collect();
        let state = if record.is_undone(records) { " (undone)" } else { "" };
        let files = text::some_of(names.iter().map(String::as_str), 3);
        [record.id.clone(), time_of(record), format!("{}{state}", record.title), files]
    };
    let text = match records {
        [] => "no call has changed a file".into(),
        _ => table(["ID", "TIME", "CALL", "FILES"], records.iter().map(row)),
    };
    let described = Vec::from_iter(records.iter().map(|record| describe(record, records, project)));
    Report::new(json!({ "changes": described }), text)
}

fn describe(record: &Record, all: &[Record], project: &Project) -> Value {
    json!({
        "id": record.id,
        "time": time_of(record),
        "call": record.title,
        "undoes": record.undoes,
        "undone": record.is_undone(all),
        "files": files_of(record, project),
    })
}

fn files_of(record: &Record, project: &Project) -> Value {
    let describe = |change: &Change| {
        let not_kept = change.why_not_kept().map(|reason| reason.to_string());
        json!({ "path": project.label(change.path()), "change": kind_of(change), "not_kept": not_kept })
    };
    record.files().into_iter().map(describe).collect()
}

fn lines_of(record: &Record, project: &Project) -> String {
    let line = |change: &Change| {
        let remark = change.why_not_kept().map(|reason| format!(" (cannot be undone: {reason})")).unwrap_or_default();
        format!("{:8} {}{remark}", kind_of(change), text::visible(&project.label(change.path())))
    };
    record.files().into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn kind_of(change: &Change) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "modified",
    }
}

fn time_of(record: &Record) -> String {
    jiff::Timestamp::from_nanosecond(record.ended.into()).map(|time| format!("{time:.0}")).unwrap_or_default()
}
