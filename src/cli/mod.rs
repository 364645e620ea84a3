//! Runs one command: results go to standard output, and progress and errors to standard error.

mod args;
mod audit;
mod cancel;
mod common;
mod consolidation;
mod dialogue;
mod diff;
mod doctor;
mod export;
mod flags;
#[cfg(test)]
mod help_tests;
mod html;
mod import;
mod logging;
mod mcp;
mod merge;
mod norms;
mod preview;
mod progress;
#[cfg(test)]
mod python_options;
mod refresh;
mod render;
mod review;
mod search;
mod serve;
pub mod session;
mod sources;
mod status;
mod terminal;
mod verify;
mod worker;

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use common::{Globals, Job};
use folkways_core::setting::Setting;
use folkways_core::{Control, Error, ErrorKind};
use folkways_llm::Stop;
use folkways_pipeline::dataset::{Dataset, Estimate, Report};
use folkways_settings::{Settings, write_defaults};
use folkways_store::Status;
use serde::Serialize;
use terminal::{complain, say};

#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Capped = 3,
    Interrupted = 130,
}

/// A job's result as JSON: the dataset's status, and what this run did.
#[derive(Serialize)]
struct Closing<'a> {
    #[serde(flatten)]
    status: &'a Status,
    #[serde(flatten)]
    report: &'a Report,
    dataset: String,
}

#[derive(Serialize)]
struct Initialisation {
    files: Vec<Initialised>,
}

#[derive(Serialize)]
struct Initialised {
    file: String,
    written: bool,
}

type Work = fn(&Dataset, &Settings, &Control) -> Result<Report, Error>;
type DryRun = fn(&Dataset, &Settings) -> Result<Estimate, Error>;

/// The commands and their flags.
fn command_line() -> clap::Command {
    Cli::command()
}

/// Runs a command line, and returns its exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    Setting::show_with(flags::setting_name);
    let cli = Cli::parse_from(arguments);
    logging::start(cli.globals.verbose);
    conclude(&cli) as u8
}

fn conclude(Cli { command, globals }: &Cli) -> Exit {
    execute(command, globals).and_then(|exit| terminal::all_was_printed().map(|()| exit)).unwrap_or_else(|error| {
        complain(if error.kind() == ErrorKind::Interrupted { "" } else { "error: " }, &error);
        if globals.verbose > 0 {
            logging::show_causes(&error);
        }
        match error.kind() {
            ErrorKind::Input => Exit::BadInput,
            ErrorKind::Interrupted => Exit::Interrupted,
            _ => Exit::Failed,
        }
    })
}

fn execute(command: &Command, globals: &Globals) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    let mut settings = globals.settings_file()?;
    if let Command::Run { crawl, .. } | Command::Crawl { crawl, .. } = command {
        settings.crawl = crawl.options().or(settings.crawl);
    }
    if let Command::Run { consolidate, .. } | Command::Consolidate { consolidate, .. } = command {
        settings.consolidate = consolidate.options().or(settings.consolidate);
    }
    match command {
        Command::Run { job, min_confidence, preview: true, .. } => {
            settings.min_confidence = *min_confidence;
            return preview::run(globals, job, &job.over(settings, |settings| &mut settings.crawler));
        }
        Command::Run { job, min_confidence, .. } => {
            settings.min_confidence = *min_confidence;
            return work(
                globals,
                job,
                &job.over(settings, |settings| &mut settings.crawler),
                Dataset::run,
                Dataset::estimate_run,
            );
        }
        Command::Crawl { job, .. } => {
            return work(
                globals,
                job,
                &job.over(settings, |settings| &mut settings.crawler),
                Dataset::crawl,
                Dataset::estimate_run,
            );
        }
        Command::Consolidate { job, .. } => {
            let settings = job.over(settings, |settings| &mut settings.judge);
            return work(globals, job, &settings, Dataset::consolidate, Dataset::estimate_consolidation);
        }
        Command::Dialogue(args) => return dialogue::run(args, globals, settings),
        Command::Diff(args) => return diff::run(args, globals, settings),
        Command::Cancel(args) => return cancel::run(args, globals, settings),
        Command::Doctor(args) => return doctor::run(args, globals, settings),
        Command::Export(args) => return export::run(args, globals, settings),
        Command::Import(args) => return import::run(args, globals, settings),
        Command::Mcp(args) => return mcp::run(args, globals, settings),
        Command::Merge(args) => return merge::run(args, globals, settings),
        Command::Refresh(args) => return refresh::run(args, globals, settings),
        Command::Review(args) => return review::run(args, globals, settings),
        Command::Search(args) => return search::run(args, globals, settings),
        Command::Serve(args) => return serve::run(args, globals, settings),
        Command::Verify(args) => return verify::run(args, globals, settings),
        Command::Audit(args) => return audit::run(args, globals, settings),
        Command::Norms(args) => return norms::run(args, globals, settings),
        Command::Status(args) => return status::run(args, globals, settings),
        Command::Worker(args) => return worker::run(args, globals, settings),
        Command::Show { claim } => {
            let Some(evidence) = dataset.evidence(*claim)? else {
                complain(
                    "error: ",
                    format!("{} has no claim {claim}. The ids are in its assertions.jsonl", globals.dataset.display()),
                );
                return Ok(Exit::BadInput);
            };
            show(globals, &evidence, || render::evidence(*claim, &evidence));
        }
        Command::Init { folder } => {
            let files = write_defaults(folder)?;
            let listed =
                files.iter().map(|(file, written)| Initialised { file: file.display().to_string(), written: *written });
            show(globals, &Initialisation { files: listed.collect() }, || render::init(&files));
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut command_line(), "folkways", &mut script);
            terminal::print(&String::from_utf8_lossy(&script));
        }
    }
    Ok(Exit::Done)
}

fn work(globals: &Globals, job: &Job, settings: &Settings, work: Work, dry_run: DryRun) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    if !dataset.has_remote_model()? && !job.is_complete(settings) {
        return Ok(Exit::BadInput);
    }
    if job.dry_run {
        let estimate = dry_run(&dataset, settings)?;
        show(globals, &estimate, || render::estimate(&estimate));
        return Ok(Exit::Done);
    }
    let report = work(&dataset, settings, &job_control())?;
    let status = dataset.status()?;
    if globals.json {
        show(
            globals,
            &Closing { status: &status, report: &report, dataset: globals.dataset.display().to_string() },
            Vec::new,
        );
    } else {
        say(render::closing(&dataset, &status, &report)?);
    }
    render::warnings(&report).into_iter().for_each(|warning| complain("warning: ", warning));
    Ok(ended(report.stopped.as_ref()))
}

/// The exit code of a job that a cap may have stopped.
fn ended(stopped: Option<&Stop>) -> Exit {
    stopped.map_or(Exit::Done, |stop| {
        complain("", stop);
        Exit::Capped
    })
}

fn show(globals: &Globals, value: &impl Serialize, lines: impl FnOnce() -> Vec<String>) {
    if globals.json { terminal::say_json(value) } else { say(lines()) }
}

/// Shows progress. The first Ctrl-C lets replies that are paid for arrive. The second does not wait; the store is safe either way.
fn job_control() -> Control {
    static SIGNALLED: AtomicBool = AtomicBool::new(false);
    if let Some(control) = session::with(|call| call.control.clone()) {
        return control;
    }
    let control = progress::control();
    let job = control.clone();
    let installed = ctrlc::set_handler(move || {
        if SIGNALLED.swap(true, Ordering::Relaxed) {
            std::process::exit(Exit::Interrupted as i32);
        }
        job.cancel();
        complain("\n", "stopping; press Ctrl-C again to stop at once");
    });
    if let Err(error) = installed {
        complain("warning: ", format!("Ctrl-C will stop the job at once: {error}"));
    }
    control
}
