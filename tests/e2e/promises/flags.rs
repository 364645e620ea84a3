//! Commands, flags, their values and their variables.

use std::collections::BTreeSet;

use clap::Command;

/// Every command, under the words that call it.
fn commands() -> Vec<(String, Command)> {
    let mut found = vec![("folkways".to_owned(), folkways::unstable::command_line())];
    let mut next = 0;
    while let Some((words, command)) = found.get(next).cloned() {
        found.extend(command.get_subcommands().map(|inner| (format!("{words} {}", inner.get_name()), inner.clone())));
        next += 1;
    }
    found
}

#[test]
fn every_flag_is_kept() {
    let mut lines = BTreeSet::new();
    for (words, command) in commands() {
        for (position, argument) in (1..).zip(command.get_positionals()) {
            let needed = if argument.is_required_set() { "" } else { "?" };
            lines.insert(format!("{words} ${position}{needed}"));
        }
        for flag in command.get_arguments() {
            let Some(long) = flag.get_long() else { continue };
            let takes_value =
                flag.get_action().takes_values() && flag.get_num_args().is_none_or(|n| n.min_values() > 0);
            let value = if takes_value { " VALUE" } else { "" };
            let names = flag.get_all_aliases().into_iter().flatten().chain([long]).map(|name| format!("--{name}"));
            let names = names.chain(flag.get_short().map(|short| format!("-{short}")));
            lines.extend(names.map(|name| format!("{words} {name}{value}")));
            let choices = flag.get_possible_values().into_iter().filter(|_| takes_value);
            lines.extend(choices.map(|choice| format!("{words} --{long} {}", choice.get_name())));
            lines.extend(flag.get_env().map(|variable| format!("{words} --{long} ${}", variable.display())));
        }
        lines.insert(words);
    }
    super::hold("flags.txt", lines);
}

#[test]
fn every_command_has_help_with_examples_that_parse() {
    folkways::unstable::command_line().debug_assert();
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
            if let Err(error) = folkways::unstable::command_line().try_get_matches_from(arguments) {
                panic!("{words}: the example `{example}` is refused: {error}");
            }
        }
    }
}
