use std::io::{self, IsTerminal};

use serde_json::json;

use super::{Report, Terminal, terminal::Tty};
use crate::{
    error::{Kind, Result},
    host::{Host, SecretStore},
    spec::is_variable_name,
    trust::{Change, Secrets},
};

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

pub async fn run(args: Args, host: &Host, terminal: &Terminal) -> Result<Report> {
    match args.action {
        Action::Set { name, value } => {
            if value.is_some() || !is_variable_name(&name) {
                let error = Kind::Usage
                    .error("give only the secret's name, such as API_TOKEN: other users can see a command line");
                return Err(error.hint("type the value at the prompt, or pipe it in"));
            }
            let value = usable(read_value(&name));
            let value = value.ok_or_else(|| {
                Kind::Usage.error("the value is empty or is not text").hint("type it at the prompt, or pipe it in")
            })?;
            let store = change(host, &name, Some(value), terminal).await?.store;
            Ok(Report::new(json!({ "name": name, "store": store }), stored(host, &name, store)))
        }
        Action::List => {
            let secrets = Secrets::load(host)?;
            Ok(Report::new(json!({ "secrets": secrets.names() }), secrets.names().join("\n")))
        }
        Action::Remove { name } if change(host, &name, None, terminal).await?.had_value => {
            Ok(Report::new(json!({ "name": name }), format!("removed {name}")))
        }
        Action::Remove { name } => {
            Err(Kind::NotFound.error(format!("there is no secret {name}")).hint("`smith secret list` shows the names"))
        }
    }
}

async fn change(host: &Host, name: &str, value: Option<String>, terminal: &Terminal) -> Result<Change> {
    let change = Secrets::set(host, name, value, &terminal.progress).await?;
    change.notes.iter().for_each(|note| terminal.progress.note(note));
    Ok(change)
}

/// Lets the user type the value of a secret that is not set, or go on without it.
pub async fn offer(tty: &Tty, terminal: &Terminal, host: &Host, name: &str) -> Result<()> {
    let value = terminal.pausing(|| {
        tty.show(&format!("The secret {name} is not set. Type it to store it, or press Enter to go on without.\n"))?;
        prompt(tty, name)
    });
    let outcome = match usable(value) {
        Some(value) => stored(host, name, change(host, name, Some(value), terminal).await?.store),
        None => format!("Nothing was stored: `smith secret set {name}` does that later."),
    };
    let _ = terminal.pausing(|| tty.show(&format!("{outcome}\n")));
    Ok(())
}

fn stored(host: &Host, name: &str, store: SecretStore) -> String {
    match store {
        SecretStore::Keychain => format!("stored {name} in the system's keychain"),
        SecretStore::File => format!("stored {name} in {}", Secrets::path(host).display()),
    }
}

fn usable(value: io::Result<String>) -> Option<String> {
    value.ok().filter(|value| !value.is_empty() && !value.contains('\0'))
}

fn read_value(name: &str) -> io::Result<String> {
    if io::stdin().is_terminal() {
        return prompt(&Tty::of_stdin()?, name);
    }
    Ok(io::read_to_string(io::stdin())?.trim_end_matches(['\r', '\n']).into())
}

fn prompt(tty: &Tty, name: &str) -> io::Result<String> {
    tty.read_hidden(&format!("Value of {name}: "))
}
