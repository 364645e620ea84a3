//! Checks the commands' help, and keeps the manual's flag reference in step with it.

use std::{env, fs};

use clap::{Arg, Args, Command};
use folkways_core::setting;

use super::command_line;
use super::common::Job;
use super::flags::{ConsolidateFlags, CrawlFlags, FilterFlags, setting_name};
use super::html::HtmlFlag;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/flags.md");
const INTRODUCTION: &str = "# Flags

This page is generated from the command. `folkways COMMAND --help` adds examples, and says what each value means.
";

/// Every command, under the words that call it.
fn commands() -> Vec<(String, Command)> {
    fn tree(words: String, command: &Command) -> Vec<(String, Command)> {
        let inner = command.get_subcommands().flat_map(|inner| tree(format!("{words} {}", inner.get_name()), inner));
        [(words.clone(), command.clone())].into_iter().chain(inner).collect()
    }
    tree("folkways".into(), &command_line())
}

/// The flags that several commands have, under their headings. Each flag is in one group only.
fn shared_groups() -> Vec<(&'static str, Vec<Arg>)> {
    fn arguments<T: Args>() -> Vec<Arg> {
        T::augment_args(Command::new("group")).get_arguments().cloned().collect()
    }
    let filter = arguments::<FilterFlags>();
    let without_filter = |mut all: Vec<Arg>| {
        all.retain(|argument| !filter.contains(argument));
        all
    };
    vec![
        ("Model", arguments::<Job>()),
        ("Crawling", arguments::<CrawlFlags>()),
        ("Consolidation", arguments::<ConsolidateFlags>()),
        ("Filter", filter.clone()),
        ("Report", arguments::<HtmlFlag>()),
        ("Writing", without_filter(arguments::<super::dialogue::flags::DialogueFlags>())),
        ("Conversation", arguments::<super::norms::flags::ContextFlags>()),
        ("Questions", without_filter(arguments::<super::audit::question_flags::QuestionFlags>())),
    ]
}

fn list_item(argument: &Arg) -> String {
    let choices = Vec::from_iter(argument.get_possible_values().iter().map(|value| value.get_name().to_owned()));
    let value = match argument.get_value_names() {
        _ if !argument.get_action().takes_values() => String::new(),
        _ if argument.is_require_equals_set() => "[=false]".into(),
        _ if !choices.is_empty() => {
            format!(" {}{}", choices.join("|"), if argument.get_value_delimiter().is_some() { ",…" } else { "" })
        }
        names => format!(" {}", names.unwrap()[0]),
    };
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let long = argument.get_long().map(|long| format!("--{long}")).unwrap_or_default();
    let mut item = format!("- `{}`: {}", format!("{short}{long}{value}").trim(), argument.get_help().unwrap());
    item.extend(argument.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
    item.extend(argument.get_env().map(|name| format!(" [env: {}]", name.display())));
    item + "\n"
}

fn reference() -> String {
    let (groups, commands) = (shared_groups(), commands());
    let list = |arguments: &[Arg]| String::from_iter(arguments.iter().map(list_item));
    let mut page = format!("{INTRODUCTION}\n## Shared flags\n\n### Every command\n\n");
    page.extend(commands[0].1.get_arguments().map(list_item));
    page.extend(groups.iter().map(|(heading, arguments)| format!("\n### {heading}\n\n{}", list(arguments))));
    page += "\n## Commands\n";
    for (words, command) in &commands[1..] {
        let (mut own, mut links) = (Vec::from_iter(command.get_arguments().cloned()), Vec::new());
        if own.is_empty() && command.has_subcommands() {
            continue;
        }
        for (heading, shared) in &groups {
            if shared.iter().all(|flag| own.iter().any(|own| own.get_long() == flag.get_long())) {
                // A flag whose help this command words otherwise is listed again, unless it means the same.
                own.retain(|own| {
                    own.get_id() != "dry_run" && shared.iter().all(|flag| list_item(flag) != list_item(own))
                });
                let name = heading.to_lowercase();
                links.push(format!("[{name}](#{name})"));
            }
        }
        page += &format!("\n### {}\n\n{}.", words.trim_start_matches("folkways "), command.get_about().unwrap());
        page.extend((!links.is_empty()).then(|| format!(" Shared: {}.", links.join(", "))));
        page += if own.is_empty() { "\n" } else { "\n\n" };
        page += &list(&own);
    }
    page
}

#[test]
fn the_flag_reference_is_up_to_date() {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(REFERENCE, reference()).unwrap();
    }
    let page = fs::read_to_string(REFERENCE).unwrap().replace("\r\n", "\n");
    assert!(page == reference(), "docs/flags.md is stale. Run this test with UPDATE_DOCS=1");
}

#[test]
fn each_setting_that_a_message_names_is_shown_as_a_flag() {
    let keys = setting::NAMED.iter().map(|setting| setting_name(setting.key()));
    assert_eq!(Vec::from_iter(keys.filter(|name| !name.starts_with("--"))), [""; 0]);
    assert_eq!(setting_name(setting::MAX_COST.key()), "--max-cost");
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
