//! `smith --help`, with the commands grouped by job.

use std::fmt::Write;

use clap::Command;

/// docs/commands.md has the same groups.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Run code once", &["exec", "keep", "undo"]),
    ("Make a tool", &["new", "import", "check", "create", "test", "update", "schema"]),
    ("Find and call tools", &["search", "list", "show", "call"]),
    ("Serve tools to an agent", &["connect", "serve", "run", "status", "logs"]),
    ("Decide what a tool may do", &["approve", "confirm", "revoke", "rollback", "secret", "login"]),
    ("Share and deploy", &["sync", "push", "pull", "start", "stop", "deploy"]),
    ("Set up and clean up", &["mcpdef", "completions", "rename", "remove", "prune", "help"]),
];

/// clap lists all commands under one heading, so this writes that part of the help from its definitions.
pub fn grouped(cli: Command) -> Command {
    // `help` is a command only once clap has built the definitions.
    let mut built = cli.clone();
    built.build();
    let (heading, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let width = built.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();

    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, names) in GROUPS {
        let _ = writeln!(template, "\n{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|name| built.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(template, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    cli.help_template(template)
}
