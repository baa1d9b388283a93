use std::io::{self, IsTerminal, Write};

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    signal::unix::{SignalKind, signal},
};

use super::{Report, output::say};
use crate::{
    error::{Kind, Result},
    host::{Host, SecretStore},
    spec::is_variable_name,
    trust::{Change, Secrets},
};

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Store a value from stdin, or from a hidden prompt
    Set {
        name: String,
        /// Caught here so that clap does not print it back.
        #[arg(hide = true)]
        value: Option<String>,
    },
    /// List the names, never the values
    List,
    /// Forget a value
    #[command(alias = "rm")]
    Remove { name: String },
}

pub async fn run(args: Args, host: &Host) -> Result<Report> {
    match args.action {
        Action::Set { name, value } => {
            if value.is_some() || !is_variable_name(&name) {
                let error = Kind::Usage
                    .error("give only the secret's name, such as API_TOKEN: other users can see a command line");
                return Err(error.hint("type the value at the prompt, or pipe it in"));
            }
            let Some(value) = read_value(&name).await.transpose() else {
                say("\nNothing was stored.");
                return Ok(Report::default().exit_code(INTERRUPTED));
            };
            let value = value.ok().filter(|value| !value.is_empty() && !value.contains('\0'));
            let value = value.ok_or_else(|| {
                Kind::Usage.error("the value is empty or is not text").hint("type it at the prompt, or pipe it in")
            })?;
            let store = change(host, &name, Some(value)).await?.store;
            let place = match store {
                SecretStore::Keychain => "the system's keychain".into(),
                SecretStore::File => Secrets::path(host).display().to_string(),
            };
            Ok(Report::new(json!({ "name": name, "store": store }), format!("stored {name} in {place}")))
        }
        Action::List => {
            let secrets = Secrets::load(host)?;
            Ok(Report::new(json!({ "secrets": secrets.names() }), secrets.names().join("\n")))
        }
        Action::Remove { name } if change(host, &name, None).await?.had_value => {
            Ok(Report::new(json!({ "name": name }), format!("removed {name}")))
        }
        Action::Remove { name } => {
            Err(Kind::NotFound.error(format!("there is no secret {name}")).hint("`smith secret list` shows the names"))
        }
    }
}

async fn change(host: &Host, name: &str, value: Option<String>) -> Result<Change> {
    let change = Secrets::set(host, name, value).await?;
    change.notes.iter().for_each(|note| say(&format!("note: {note}")));
    Ok(change)
}

/// `None` if the prompt is interrupted.
async fn read_value(name: &str) -> io::Result<Option<String>> {
    let value = if io::stdin().is_terminal() { prompt(name).await? } else { Some(io::read_to_string(io::stdin())?) };
    Ok(value.map(|value| value.trim_end_matches(['\r', '\n']).into()))
}

/// Signals are caught, since one that ended smith here would leave the terminal without its echo.
async fn prompt(name: &str) -> io::Result<Option<String>> {
    let mut signals = [signal(SignalKind::interrupt())?, signal(SignalKind::quit())?, signal(SignalKind::terminate())?];
    let usual = tcgetattr(io::stdin())?;
    let mut hidden = usual.clone();
    hidden.local_modes = (hidden.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
    let _ = write!(io::stderr(), "Value of {name}: ");

    let (mut stdin, mut value) = (BufReader::new(tokio::io::stdin()), String::new());
    let read = tokio::select! {
        read = stdin.read_line(&mut value) => Some(read),
        _ = futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))) => None,
    };
    tcsetattr(io::stdin(), OptionalActions::Now, &usual)?;
    Ok(read.transpose()?.map(|_| value))
}
