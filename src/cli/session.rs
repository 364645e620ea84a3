//! Runs commands inside another program, which takes their output and their progress. The Python package is one.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use clap::{Arg, Parser};
use folkways_core::Control;
use folkways_core::setting::Setting;
use folkways_pipeline::dataset::Searcher;

use super::args::Cli;
use super::{Exit, command_line, conclude};

thread_local! {
    static CALL: RefCell<Option<Call>> = const { RefCell::new(None) };
}

/// One command, with what it takes beside its arguments, and what it has written.
#[derive(Default)]
pub struct Call {
    pub control: Control,
    /// What `search` looks for.
    pub texts: Vec<String>,
    /// What an earlier `search` left open.
    pub searcher: Option<OpenSearcher>,
    pub output: Vec<u8>,
    /// The lines of standard error.
    pub remarks: Vec<String>,
}

pub struct OpenSearcher {
    /// The dataset's aliases, the settings file and the given aliases, each with the time of its last change.
    pub(super) files: [Option<(PathBuf, Option<SystemTime>)>; 3],
    pub(super) is_quick: bool,
    pub(super) searcher: Searcher,
}

impl Call {
    /// Runs on this thread, and returns the exit code.
    pub fn run(&mut self, arguments: Vec<OsString>) -> u8 {
        Setting::show_with(|key| format!("`{key}`"));
        let cli = match Cli::try_parse_from(["folkways".into()].into_iter().chain(arguments)) {
            Ok(cli) => cli,
            Err(error) => {
                self.remarks.extend(error.to_string().split("\n\n").next().map(folkways_core::one_line));
                return Exit::BadInput as u8;
            }
        };
        CALL.set(Some(std::mem::take(self)));
        let exit = conclude(&cli);
        *self = CALL.take().unwrap_or_default();
        exit as u8
    }
}

/// `None` unless this thread runs a [`Call`].
pub(super) fn with<T>(act: impl FnOnce(&mut Call) -> T) -> Option<T> {
    CALL.with_borrow_mut(|call| call.as_mut().map(act))
}

/// The output of this thread's call.
pub(super) struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        with(|call| call.output.write(bytes)).unwrap_or(Ok(0))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The flags of the command that `words` name, with the common ones.
pub fn flags(words: &[String]) -> Vec<Arg> {
    let mut root = command_line();
    root.build();
    let command = words.iter().try_fold(&root, |command, word| command.find_subcommand(word));
    let is_offered =
        |flag: &&Arg| flag.get_long().is_some_and(|name| !["help", "json", "verbose", "dataset"].contains(&name));
    command.into_iter().flat_map(|command| command.get_arguments().filter(is_offered).cloned()).collect()
}
