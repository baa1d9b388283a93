use std::{
    io::{self, IsTerminal},
    process::{Command, Stdio},
};

use serde_json::json;

use super::{Report, Terminal, ask::decide_with_user, output::say};
use crate::{
    context::Context,
    error::Result,
    ops::login::{self, Options},
    spec::Secret,
    trust::{Purpose, Registration, Secrets},
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// A scope to ask for, beside those that the login has [default: those that the server names]
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// The ID of an OAuth app of your own, for a server that does not register clients itself
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The name of the secret that holds that app's client secret
    #[arg(long, value_name = "NAME", requires = "client_id")]
    client_secret: Option<String>,
    /// The port of the redirect URL, http://127.0.0.1:PORT/callback [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the page's address
    #[arg(long)]
    no_browser: bool,
    /// Grant what the tool asks for, which a login needs if a part of the URL is a secret
    #[arg(long)]
    grant: bool,
}

pub async fn run(args: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let name = &args.name;
    let (login, revision) = login::of(cx, name)?;
    let login = login.telling(&terminal.progress);
    if login.secrets_in_url().next().is_some() {
        let hint = format!("its URL holds a secret, so the user runs `smith login {name}` at a terminal");
        decide_with_user(cx, terminal, &revision, args.grant)
            .await?
            .require(Purpose::Run)
            .map_err(|halt| halt.to_error().hint(hint))?;
    }
    let wanted = args.client_secret.iter().map(|name| Secret::required(name));
    let client_secret = Secrets::resolve(&cx.host, wanted, &terminal.progress).await?.pop().map(|(_, value)| value);
    let registration = args.client_id.map(|client_id| Registration { client_id, client_secret });

    let usual = io::stderr().is_terminal().then_some(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    let browser = cx.host.var("BROWSER").or(usual).filter(|_| !args.no_browser);
    let open = |page: &str| {
        terminal.pausing(|| say(&format!("To let {name} use {}, open this page:\n{page}", login.url)));
        terminal.progress.step("Waiting for the browser");
        // The address has been printed, so a browser that does not start is no failure.
        if let Some(browser) = browser {
            let _ = Command::new(browser)
                .arg(page)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
    };
    login::log_in(&login, Options { registration, scopes: args.scopes, port: args.port.unwrap_or(0) }, open).await?;
    let text =
        format!("logged in: {name} can use {}\nTo forget the login: smith secret remove {}", login.url, login.secret);
    Ok(Report::new(json!({ "name": name, "url": login.url, "secret": login.secret }), text))
}
