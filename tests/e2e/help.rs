//! `smith --help` groups the commands by job, and docs/commands.md follows it.

use crate::support::*;

/// Each heading of the help, with the name and description of each command under it.
fn groups(help: &str) -> Vec<(&str, Vec<(&str, &str)>)> {
    let paragraphs = help.split("\n\n").skip(2).take_while(|paragraph| !paragraph.starts_with("Options:"));
    let groups = paragraphs.map(|paragraph| {
        let (heading, lines) = paragraph.split_once(":\n").unwrap();
        let commands = lines.lines().map(|line| line.trim().split_once(' ').unwrap());
        (heading, commands.map(|(name, about)| (name, about.trim())).collect())
    });
    groups.collect()
}

#[test]
fn every_command_is_in_exactly_one_group_with_its_own_description() {
    let project = Project::new();
    let help = project.smith(&["--help"]).expect(0).stdout;
    let mut grouped: Vec<_> = groups(&help).into_iter().flat_map(|(_, commands)| commands).collect();

    // Completions come from clap's definitions, and know nothing of the groups.
    let completions = project.smith(&["completions", "fish"]).expect(0).stdout.replace('\\', "");
    let offers = completions.lines().filter_map(|line| line.split_once("_needs_command\" -f -a \""));
    let mut defined: Vec<_> =
        offers.map(|(_, offer)| offer.strip_suffix('\'').unwrap().split_once("\" -d '").unwrap()).collect();
    assert!(defined.len() > 30, "{defined:?}");
    grouped.sort();
    defined.sort();
    assert_eq!(grouped, defined);

    for (name, about) in defined {
        assert!(project.smith(&["help", name]).expect(0).stdout.starts_with(about), "{name}");
    }
}

#[test]
fn each_way_of_asking_gives_the_same_help() {
    let project = Project::new();
    let help = project.smith(&["--help"]).expect(0).stdout;
    for part in ["Make a tool:\n  new ", "Options:\n      --project <DIR>", "--version", "Exit codes:"] {
        assert_has(&help, part);
    }
    assert_has(&help, "  Run a command once in the sandbox");
    assert_eq!(project.smith(&["-h"]).expect(0).stdout, help);
    assert_eq!(project.smith(&["help"]).expect(0).stdout, help);
    assert_eq!(project.smith(&[]).expect(2).stderr, help);
    assert_has(project.smith(&["secret", "--help"]).expect(0).stdout, "Commands:\n  set ");
}

#[test]
fn the_manual_has_the_commands_in_the_same_groups() {
    let help = Project::new().smith(&["--help"]).expect(0).stdout;
    let manual = std::fs::read_to_string(repo("docs/commands.md")).unwrap();
    let mut sections = manual.split("\n## ").skip(1);
    for (heading, commands) in groups(&help) {
        let (title, table) = sections.next().unwrap().split_once('\n').unwrap();
        let rows = table.lines().filter_map(|row| row.strip_prefix("| `"));
        let mut listed: Vec<_> = rows.map(|row| row.split([' ', '`']).next().unwrap()).collect();
        listed.dedup();
        assert_eq!((title, listed), (heading, commands.iter().map(|(name, _)| *name).collect()));
    }
}
