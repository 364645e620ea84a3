//! `folkways verify`.

use std::path::PathBuf;

use folkways_core::{Claim, Error};
use folkways_pipeline::dataset::Dataset;
use folkways_pipeline::jobs::{VerifyEstimate, each_flagged, estimate_verification, verify};
use folkways_pipeline::verify::{Check, FlaggedClaim, Flagger, VerifyOptions, VerifyReport};
use folkways_settings::{SampleSize, Settings};
use indicatif::HumanCount;

use super::common::Job;
use super::flags::{FilterFlags, choice, flags};
use super::render::{self, counted, headline, unanswered};
use super::terminal::complain;
use super::{Exit, Globals, ended, job_control, show, sources};

const EXAMPLES: &str = "\
Examples:
  folkways verify --checks stereotype                      flag stereotypes, with no chat model
  folkways verify --model gpt-6-luna --checks confidence   one cheap score to filter by
  folkways verify --model gpt-6-luna --dry-run             what every check on every claim would cost
  folkways verify --model gpt-6-luna --top 1000            every check on the most frequent claims
  folkways verify --model gpt-6-luna --checks correctness --sample 5%
  folkways verify --against notes/ wikivoyage.parquet      cite documents, with no chat model
  folkways verify flagged                                  each flagged claim, and why

Verify with a model that did not write the claims. Its scores are its judgements, not the truth.";

flags! {
    #[command(next_help_heading = "Verification")]
    VerifyFlags => VerifyOptions {
        /// The checks to run; earlier results of the others are kept [default: all, or none with --against]
        #[arg(long, value_name = "CHECK,…", value_delimiter = ',', value_parser = choice::<Check>())]
        checks: Vec<Check>,
        /// Documents to cite: text, Markdown, JSONL or Parquet, folders of them, or another dataset
        #[arg(long, value_name = "PATH", num_args = 1..)]
        against: Vec<PathBuf>,
        /// Drop the sources that other documents gave
        #[arg(long)]
        replace_sources: bool,
        /// Only the N most frequent claims
        #[arg(long, value_name = "N")]
        top: Option<usize>,
        /// Only a random sample: a number of claims, or a share such as 5% or 0.05
        #[arg(long, value_name = "SIZE")]
        sample: Option<SampleSize>,
        /// Chooses the sample, and the cultures that a claim is compared with [default: 0]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// Answers to take when the model gives no token probabilities [default: 5]
        #[arg(long, value_name = "N")]
        votes: Option<u32>,
        /// Other cultures to compare each claim with, for its specificity [default: 3]
        #[arg(long, value_name = "N")]
        other_cultures: Option<u32>,
        /// Ask for no reason with the correctness score, which saves most of the output tokens
        #[arg(long)]
        no_explanations: bool,
        /// What flags stereotypes [default: both when a model is named, else local]
        #[arg(long, value_name = "SOURCE", value_parser = choice::<Flagger>())]
        flagger: Option<Flagger>,
        #[command(flatten)]
        filter: FilterFlags,
    }
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(mut_arg("flagged", |arg| arg.help("What to do with claims that are flagged already [default: include]")))]
#[command(mut_arg("dry_run", |arg| arg.help("Estimate requests, tokens, cost and time, and send nothing")))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: VerifyFlags,
    #[command(flatten)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the flagged claims, with the reasons
    #[command(after_help = "Example:\n  folkways verify flagged --json   one claim a line")]
    Flagged,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    if let Some(Command::Flagged) = args.command {
        let mut count = 0;
        each_flagged(&dataset, |claim| {
            count += 1;
            show(globals, &claim, || flagged(&claim));
        })?;
        complain("", counted(count, "flagged claim"));
        return Ok(Exit::Done);
    }
    let settings = args.job.over(settings, |settings| &mut settings.verifier);
    if !args.job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    if args.job.dry_run {
        let estimate = estimate_verification(&dataset, &args.flags.options(), &settings)?;
        show(globals, &estimate, || dry_run(&estimate));
        if estimate.own_claims > 0 {
            let own = HumanCount(estimate.own_claims);
            complain("warning: ", format!("the verifier wrote {own} of these claims, and a model favours its own"));
        }
        return Ok(Exit::Done);
    }
    let report = verify(&dataset, &args.flags.options(), &settings, &job_control())?;
    let only_sources = args.flags.checks.is_empty() && report.sources.is_some();
    show(globals, &report, || closing(&report, only_sources, &dataset));
    warnings(&report).into_iter().for_each(|warning| complain("warning: ", warning));
    Ok(ended(report.stopped.as_ref()))
}

fn dry_run(plan: &VerifyEstimate) -> Vec<String> {
    let mut lines =
        vec![format!("{} chosen, {} to verify.", counted(plan.chosen, "claim"), HumanCount(plan.due)), String::new()];
    lines.extend(render::estimate(&plan.estimate));
    // Its last line is about crawling.
    lines.pop();
    if let Some(by_votes) = &plan.by_votes {
        let cost = by_votes.cost_usd.map(|cost| format!(" and {cost}")).unwrap_or_default();
        let requests = counted(by_votes.requests, "request");
        lines.push(format!(
            "If the model gives no token probabilities, votes make that {requests}{cost}. A run with --top 1 finds out."
        ));
    }
    lines.extend(plan.sources.iter().flat_map(|sources| sources::plan(sources, plan.estimate.total.requests > 0)));
    lines.push("Nothing was sent. The local flag's time is not counted.".into());
    lines
}

fn closing(report: &VerifyReport, only_sources: bool, dataset: &Dataset) -> Vec<String> {
    let mut lines = if only_sources { Vec::from_iter(requests(report)) } else { checks(report, dataset) };
    lines.extend((!only_sources && report.sources.is_some()).then(String::new));
    lines.extend(report.sources.iter().flat_map(sources::report));
    let wrote =
        format!("Wrote {}. Scores and flags are a model's judgements, not the truth.", dataset.claims_file().display());
    lines.extend([String::new(), wrote]);
    lines
}

fn requests(report: &VerifyReport) -> Option<String> {
    let (answered, cost) = (HumanCount(report.traffic.answered), report.traffic.cost_usd);
    report.verifier.as_ref().map(|model| format!("Requests     {answered} answered by {model}, for {cost}"))
}

fn checks(report: &VerifyReport, dataset: &Dataset) -> Vec<String> {
    let mut verified = format!("Verified     {} of {}", HumanCount(report.verified), counted(report.chosen, "claim"));
    if report.chosen < report.claims {
        verified += &format!(" chosen from {}", HumanCount(report.claims));
    }
    if report.already_verified > 0 {
        verified += &format!("; {} before this run", HumanCount(report.already_verified));
    }
    let mut lines = vec![verified];
    let doubted = format!("; {} under 0.5", HumanCount(report.doubted));
    let of_confidence = if report.correctness.is_some() { "" } else { &doubted };
    lines.extend(report.confidence.map(|mean| format!("Confidence   mean {mean:.2}{of_confidence}")));
    lines.extend(report.correctness.map(|mean| format!("Correctness  mean {mean:.2}{doubted}")));
    lines.extend(report.agreement.map(|mean| format!("Agreement    mean {mean:.2}")));
    if let (Some(others), Some(unnamed)) = (report.specificity, report.specificity_vs_unnamed) {
        lines.push(format!("Specificity  mean {others:+.2} against other cultures, {unnamed:+.2} against none named"));
    }
    let bases = [(report.by_token_probabilities, "token probabilities"), (report.by_votes, "votes")];
    let bases =
        bases.iter().filter(|basis| basis.0 > 0).map(|(count, name)| format!("{} from {name}", HumanCount(*count)));
    lines.extend(bases.reduce(|one, other| format!("{one}, {other}")).map(|bases| format!("Basis        {bases}")));
    lines.push(format!("Flagged      {}", HumanCount(report.flagged)));
    lines.extend(requests(report));
    if !report.most_doubted.is_empty() {
        lines.extend([String::new(), "Most doubted".into()]);
        lines.extend(report.most_doubted.iter().flat_map(self::doubted));
    }
    if !report.first_flagged.is_empty() {
        let folder = dataset.folder().display();
        lines.extend([
            String::new(),
            format!("Flagged, and left out of default exports (all: folkways verify flagged -d {folder})"),
        ]);
        lines.extend(report.first_flagged.iter().flat_map(flagged));
    }
    lines
}

fn doubted(claim: &Claim) -> Vec<String> {
    let scores = claim
        .scores
        .iter()
        .filter_map(|scores| Some((scores.correctness.or(scores.confidence)?, scores.explanation.as_deref())));
    let reason =
        scores.map(|(score, reason)| format!("    {score:.2} {}", reason.unwrap_or_default()).trim_end().to_owned());
    [headline(claim)].into_iter().chain(reason).collect()
}

fn flagged(flagged: &FlaggedClaim) -> Vec<String> {
    vec![headline(&flagged.claim), format!("    {}", flagged.reasons.join("; "))]
}

fn warnings(report: &VerifyReport) -> Vec<String> {
    let mut warnings = unanswered(&report.traffic);
    if let Some(reply) = &report.last_unreadable {
        let count = HumanCount(report.unreadable);
        warnings.push(format!("{count} of the replies gave neither \"yes\" nor \"no\" nor a rating, such as: {reply}"));
    }
    if report.unscored_claims > 0 {
        warnings.push(format!(
            "a check is missing for {}, for want of a usable answer",
            counted(report.unscored_claims, "claim")
        ));
    }
    warnings.extend(report.sources.iter().flat_map(sources::warnings));
    if report.chosen == 0 {
        warnings.push("no claim meets the filter. A claim that lacks a score fails any bound on it".into());
    }
    warnings
}
