use super::Report;
use crate::{context::Context, error::Result, ops::revoke::revoke, text, trust::Scope};

pub async fn run(name: &str, cx: &Context) -> Result<Report> {
    let revoked = revoke(cx, name).await?;
    let mut lines = vec![match revoked.grants.len() {
        0 => format!("{name} had no grant"),
        count => format!("revoked {} of {name}", text::count(count, "grant")),
    }];
    if revoked.grants.iter().any(|grant| grant.scope == Scope::AnyTool) {
        lines.push("The grant to any tool of this project is gone too.".into());
    }
    if !revoked.others.is_empty() {
        lines.push(format!("These need approval again as well: {}", revoked.others.join(", ")));
    }
    lines.push(match revoked.stopped {
        Some(count) => format!("stopped {}", text::count(count, "container")),
        None => "No engine answers, so no container was stopped. Run this again once it does.".into(),
    });
    if revoked.approved {
        lines.push("It can still run: it asks for nothing, or for no more than config.yaml pre-approves.".into());
    }
    Ok(Report::new(revoked, lines.join("\n")))
}
