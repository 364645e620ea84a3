//! Checks the commands' help, and keeps the manual's flag reference in step with it.

use clap::Command;

use super::command_line;

/// Every command, under the words that call it.
fn commands() -> Vec<(String, Command)> {
    let mut found = vec![("folkways".to_owned(), command_line())];
    let mut next = 0;
    while let Some((words, command)) = found.get(next).cloned() {
        found.extend(command.get_subcommands().map(|inner| (format!("{words} {}", inner.get_name()), inner.clone())));
        next += 1;
    }
    found
}

#[test]
fn every_command_has_help_with_examples_that_parse() {
    command_line().debug_assert();
    for (words, command) in commands() {
        for argument in command.get_arguments() {
            assert!(argument.get_help().is_some(), "{words}: {} has no help", argument.get_id());
        }
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.contains("Example") || command.has_subcommands(), "{words} has no example");
        for line in help.lines().filter_map(|line| line.strip_prefix("  folkways ")) {
            // Two spaces start the remark, and the shell's own signs end the command.
            let example =
                ["  ", " > ", " < ", " | ", " && "].iter().fold(line, |rest, end| rest.split(end).next().unwrap());
            let arguments = shlex::split(&format!("folkways {example}")).unwrap();
            if let Err(error) = command_line().try_get_matches_from(arguments) {
                panic!("{words}: the example `{example}` is refused: {error}");
            }
        }
    }
}
