//! `folkways norms`.

pub(super) mod flags;
mod follow;
mod render;

use std::path::PathBuf;

use clap::Subcommand;
use folkways_core::{Result, Usd, counted, number};
use folkways_pipeline::dataset::Dataset;
use folkways_settings::{Judge, ModelOptions, Settings};
use folkways_store::norms::NormStatus;
use folkways_studies::norms::{Outcome, Run, Spent, check_norms, discover_norms, rate_norms};

use self::flags::{CheckFlags, DiscoverFlags, RateFlags, ThresholdFlags};
use super::common::Job;
use super::flags::choice;
use super::render::unanswered;
use super::terminal::{complain, say, say_json};
use super::{Exit, Globals, ended, job_control, show};

const DISCOVER_EXAMPLES: &str = "\
Examples:
  folkways norms discover talk.txt                                  with the embedded model
  folkways norms discover talk.srt --profile Ana=Brazil --json      one norm a line; some are Brazil's
  folkways norms discover chats/*.jsonl --model gpt-6-luna --dry-run

The transcript is sent to the model and kept in the dataset. Exports leave it out unless asked.";

const CHECK_EXAMPLES: &str = "\
Examples:
  folkways norms check talk.txt --culture Japan                     against the dataset's norms and claims
  folkways norms check talk.txt --norm \"Guests thank the host.\" --speaker Ana
  tail -f talk.txt | folkways norms check --follow --json           one answer a turn

The transcript is sent to the model. The dataset counts the cost, and stores none of it without --keep.";

const RATE_EXAMPLES: &str = "\
Examples:
  folkways norms rate --model gpt-6-luna
  folkways norms rate --model gpt-6-luna --sample 100 --json

Rate with a model that did not find the norms. The ratings are a model's, not people's.";

const DRY_RUN: &str = "Estimate requests, tokens, cost and time, and send nothing";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Find the social norms at work in transcripts, check them and store them
    Discover(Box<Discover>),
    /// Say which norms a conversation keeps or breaks: by whom, on which line, why and how surely
    Check(Box<Check>),
    /// Have a model rate the stored norms on five dimensions of quality
    Rate(Box<Rate>),
}

#[derive(clap::Args)]
#[command(after_help = DISCOVER_EXAMPLES, mut_arg("dry_run", |arg| arg.help(DRY_RUN)))]
struct Discover {
    /// Transcripts in any language: "Speaker: line" text, JSON, CSV, TSV, SRT or WebVTT; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Also print the norms that were dropped, each with its reason
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    flags: DiscoverFlags,
    #[command(flatten)]
    thresholds: ThresholdFlags,
    /// A second model to check the norms; [roles.verifier] in the settings can put it on another service
    #[arg(long, value_name = "NAME", help_heading = "Checks")]
    verifier: Option<String>,
    /// Who decides which norms are duplicates [default: model if one is named, else local]
    #[arg(long, value_parser = choice::<Judge>(), help_heading = "Checks")]
    judge: Option<Judge>,
    #[command(flatten)]
    job: Job,
}

#[derive(clap::Args)]
#[command(after_help = CHECK_EXAMPLES, mut_arg("dry_run", |arg| arg.help(DRY_RUN)))]
struct Check {
    /// Transcripts, as for discover
    #[arg(value_name = "FILE", required_unless_present = "follow")]
    files: Vec<PathBuf>,
    /// Answers to take when the model gives no token probabilities [default: 5]
    #[arg(long, value_name = "N")]
    votes: Option<u32>,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    job: Job,
}

#[derive(clap::Args)]
#[command(after_help = RATE_EXAMPLES, mut_arg("dry_run", |arg| arg.help(DRY_RUN)))]
struct Rate {
    #[command(flatten)]
    flags: RateFlags,
    #[command(flatten)]
    job: Job,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit> {
    let (job, mut settings) = match &args.action {
        Action::Discover(args) => (&args.job, args.job.over(settings, |settings| &mut settings.crawler)),
        Action::Check(args) => (&args.job, args.job.over(settings, |settings| &mut settings.verifier)),
        Action::Rate(args) => (&args.job, args.job.over(settings, |settings| &mut settings.verifier)),
    };
    match &args.action {
        Action::Discover(args) => {
            settings.norms = args.thresholds.options().or(settings.norms);
            settings.consolidate.judge = args.judge.or(settings.consolidate.judge);
            settings.verifier =
                ModelOptions { model: args.verifier.clone(), ..ModelOptions::default() }.or(settings.verifier);
        }
        Action::Check(args) => settings.norms.votes = args.votes.or(settings.norms.votes),
        Action::Rate(_) => {}
    }
    if !job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    let (dataset, run) =
        (Dataset::new(&globals.dataset), Run { settings: &settings, control: &job_control(), is_dry: job.dry_run });
    match &args.action {
        Action::Discover(args) => discover(args, &dataset, run, globals),
        Action::Check(args) => check(args, &dataset, run, globals),
        Action::Rate(args) => rate(args, &dataset, run, globals),
    }
}

fn discover(args: &Discover, dataset: &Dataset, run: Run<'_>, globals: &Globals) -> Result<Exit> {
    Ok(conclude(discover_norms(dataset, &args.files, &args.flags.options(), run)?, globals, |found| {
        for norm in found.norms.iter().filter(|norm| args.all || norm.status <= NormStatus::Unchecked) {
            show(globals, norm, || render::norm(norm));
        }
        render::discovered(&found, args.all, dataset).iter().for_each(|line| complain("", line));
    }))
}

fn check(args: &Check, dataset: &Dataset, run: Run<'_>, globals: &Globals) -> Result<Exit> {
    if args.flags.follow && args.files.iter().any(|file| file.as_os_str() != "-") {
        complain("error: ", "--follow reads standard input. Leave out the file, or pipe it in with `tail -f FILE |`");
        return Ok(Exit::BadInput);
    }
    let outcome = check_norms(dataset, &args.files, &args.flags.options(), run, |checking, conversations| {
        if args.flags.follow {
            return follow::run(checking, globals);
        }
        let findings = checking.whole(conversations)?;
        if !run.is_dry {
            if globals.json {
                findings.iter().for_each(say_json)
            } else {
                say(render::passages(&findings))
            }
            complain("", render::tally(&findings));
        }
        Ok(!findings.is_empty())
    })?;
    if !args.flags.keep && matches!(&outcome, Outcome::Done(_, Spent { stopped: Some(_), .. })) {
        complain("note: ", "without --keep no answer is stored, so a second run buys these again");
    }
    Ok(conclude(outcome, globals, |unanswered| {
        if unanswered > 0 {
            complain(
                "warning: ",
                format!("no verdict on {}, for want of a usable answer", counted(unanswered, "norm")),
            );
        }
    }))
}

fn rate(args: &Rate, dataset: &Dataset, run: Run<'_>, globals: &Globals) -> Result<Exit> {
    Ok(conclude(rate_norms(dataset, &args.flags.options(), run)?, globals, |rated| {
        if globals.json {
            rated.norms.iter().for_each(say_json)
        } else {
            say(render::ratings(&rated))
        }
        let own = rated.norms.iter().filter(|norm| norm.models.contains(&rated.model)).count();
        if own > 0 {
            complain("warning: ", format!("{} found {own} of these norms, and a model favours its own", rated.model));
        }
        if rated.norms.len() < rated.chosen {
            complain("warning: ", format!("no rating for {}", counted(rated.chosen - rated.norms.len(), "norm")));
        }
    }))
}

fn conclude<T>(outcome: Outcome<T>, globals: &Globals, report: impl FnOnce(T)) -> Exit {
    let (result, Spent { traffic, stopped, unreadable, .. }) = match outcome {
        Outcome::Done(result, spent) => (result, spent),
        Outcome::Estimated(estimate) => {
            show(globals, &estimate, || render::dry_run(&estimate));
            return Exit::Done;
        }
    };
    report(result);
    let (answered, cost): (u64, Usd) =
        (traffic.iter().map(|it| it.answered).sum(), traffic.iter().map(|it| it.cost_usd).sum());
    complain("", format!("Bought {}, for {cost}.", counted(answered, "request")));
    traffic.iter().flat_map(unanswered).for_each(|warning| complain("warning: ", warning));
    if unreadable > 0 {
        complain("warning: ", format!("{} of the replies were not in the form that was asked for", number(unreadable)));
    }
    ended(stopped.as_ref())
}
