use serde_json::json;

use super::{
    Report, logs,
    output::{indent, plain},
};
use crate::{
    context::Context,
    engine::{PROJECT_LABEL, TOOL_LABEL},
    error::Result,
    gateway::discovery,
    store::{JobStatus, JobSummary},
    text,
    tool_state::Registered,
};

const RECENT_CALLS: usize = 10;

pub async fn run(cx: &Context) -> Result<Report> {
    let project = &cx.project;
    let (mut gateways, mut lines) = (Vec::new(), vec![format!("Project  {}", project.root.display())]);
    for discovery::GatewayInfo { pid, since, http, is_background } in discovery::running(project) {
        let local = if is_background { "socket" } else { "stdio" };
        let mut gateway =
            json!({ "pid": pid, "since": since, "transport": if http.is_some() { "http" } else { local } });
        let address = http.as_ref().map_or(local.into(), |http| http.url());
        lines.push(format!("Gateway  {address}, process {pid}, since {since}"));
        if let Some(http) = http {
            lines.push(format!("  page     {}\n  connect  {}", http.page(), http.claude_command("smith")));
            gateway["url"] = http.url().into();
            gateway["page"] = http.page().into();
            gateway["connect"] = http.claude_command("smith").into();
            gateway["token"] = http.token.into();
        }
        gateways.push(gateway);
    }
    if gateways.is_empty() {
        let advice = "`smith serve --http` starts one, and `smith connect CLIENT` has a client start its own";
        lines.push(format!("Gateway  none; {advice}"));
    }

    let containers =
        async { cx.engine().await?.containers(&format!("{PROJECT_LABEL}={}", project.id), false).await }.await;
    let running: Vec<_> = containers
        .iter()
        .flatten()
        .map(|container| json!({ "name": container.labels.get(TOOL_LABEL), "container": container.id }))
        .collect();
    lines.push(match &containers {
        Err(error) => format!("Running  unknown: {error}"),
        Ok(_) if running.is_empty() => "Running  no tools".into(),
        Ok(_) => format!("Running  {}", Vec::from_iter(running.iter().map(|tool| plain(&tool["name"]))).join(", ")),
    });
    let mut drifted = Vec::new();
    for name in project.drifts().names() {
        if let Some(changes) = Registered::read(cx, &name).ok().flatten().and_then(|registered| registered.drift) {
            lines.push(format!("Changed  {}", changes.notice));
            drifted.push(json!({ "name": name, "drift": changes }));
        }
    }
    let jobs = project.jobs().list();
    lines.extend((!jobs.is_empty()).then(|| format!("Jobs\n{}", indent(&describe_jobs(&jobs), 2))));
    let calls = project.journal().last_calls(RECENT_CALLS, |_, _| true);
    lines.extend((!calls.is_empty()).then(|| format!("Recent requests\n{}", indent(&logs::describe(&calls), 2))));
    Ok(Report::new(
        json!({ "project": project.root.to_string_lossy(), "gateways": gateways, "running": running, "drifted": drifted, "jobs": jobs, "requests": calls }),
        lines.join("\n"),
    ))
}

fn describe_jobs(jobs: &[JobSummary]) -> String {
    let describe = |JobSummary { id, client, name, tool, status, ms, progress, .. }: &JobSummary| {
        let status = match (status, progress) {
            (JobStatus::Running, Some(progress)) => format!("running ({progress})"),
            (JobStatus::Lost, _) => "ended with its gateway".into(),
            _ => plain(&json!(status)),
        };
        let tool = if tool.is_empty() || tool == name { String::new() } else { format!("/{tool}") };
        text::visible(&format!("{id}  {name}{tool} for {client}, {} s, {status}", ms / 1000))
    };
    jobs.iter().map(describe).collect::<Vec<_>>().join("\n")
}
