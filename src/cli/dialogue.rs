//! `folkways dialogue` and `folkways dialogue eval`.

pub(super) mod flags;
mod render;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Subcommand;
use folkways_core::Error;
use folkways_pipeline::dataset::Dataset;
use folkways_settings::{ModelOptions, Settings};
use folkways_studies::dialogue::narratives::{Narrative, Turn};
use folkways_studies::dialogue::{
    check_rating_sheet, dialogue, estimate_dialogue, estimate_dialogue_evaluation, evaluate_dialogue,
    read_rating_sheets, write_rating_sheet,
};

use self::flags::{DialogueFlags, EvaluationFlags};
use super::render::{counted, estimate, unanswered};
use super::terminal::complain;
use super::{Exit, Globals, Job, ended, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways dialogue \"Tom, from Texas, has had dinner with Aiko in Osaka, and wants to tip.\"
  folkways dialogue --file story.txt --turn \"Tom: How much should I leave?\" --next-speaker Aiko
  folkways dialogue eval --count 12";

const EVAL_EXAMPLES: &str = "\
Examples:
  folkways dialogue eval --model gpt-6-luna --judge-model gpt-5.6-luna --count 200 --dry-run
  folkways dialogue eval --narratives stories.jsonl --task dialogue --no-judge --sheet pairs.csv
  folkways dialogue ratings first.csv second.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Who is where, doing what; lines of "Name: words" below it are the turns so far [default: standard input]
    narrative: Option<String>,
    /// Read the narrative from a file: text, or one JSON object or table row
    #[arg(long, value_name = "FILE", conflicts_with = "narrative")]
    file: Option<PathBuf>,
    /// A turn so far; repeat it, in order
    #[arg(long, value_name = "NAME: WORDS")]
    turn: Vec<Turn>,
    /// Who speaks next [default: the one who spoke before the latest speaker]
    #[arg(long, value_name = "NAME")]
    next_speaker: Option<String>,
    /// Search this culture's claims; repeat it for several [default: those that the narrative names]
    #[arg(long, value_name = "NAME")]
    culture: Vec<String>,
    #[command(flatten)]
    flags: DialogueFlags,
    #[command(flatten)]
    job: Job,
}

#[derive(Subcommand)]
enum Command {
    /// Continue narratives with knowledge and without, and have a judge model or people compare the two
    #[command(after_help = EVAL_EXAMPLES)]
    Eval(Box<EvalArgs>),
    /// Read the sheets of `eval --sheet` once people have filled them in, and report their rates
    #[command(after_help = "Example:\n  folkways dialogue ratings first.csv second.csv")]
    Ratings {
        /// One sheet for each rater
        #[arg(value_name = "FILE", required = true)]
        sheets: Vec<PathBuf>,
    },
}

#[derive(clap::Args)]
struct EvalArgs {
    /// Also write the pairs as a blinded CSV sheet for people to rate
    #[arg(long, value_name = "FILE", help_heading = "People")]
    sheet: Option<PathBuf>,
    /// The model that compares [default: the settings file's judge, else --model]
    #[arg(long, value_name = "NAME", conflicts_with = "no_judge", help_heading = "Judge")]
    judge_model: Option<String>,
    /// Price of a million of the judge's input tokens [default: from the price table]
    #[arg(long, value_name = "USD", help_heading = "Judge")]
    judge_price_in: Option<f64>,
    /// Price of a million of the judge's output tokens [default: from the price table]
    #[arg(long, value_name = "USD", help_heading = "Judge")]
    judge_price_out: Option<f64>,
    #[command(flatten)]
    flags: EvaluationFlags,
    #[command(flatten)]
    job: Job,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    match &args.command {
        None => write(args, globals, &args.job.over(settings, |settings| &mut settings.speaker)),
        Some(Command::Eval(args)) => evaluate(args, globals, &args.over(settings)),
        Some(Command::Ratings { sheets }) => {
            let ratings = read_rating_sheets(&Dataset::new(&globals.dataset), sheets)?;
            show(globals, &ratings, || render::ratings(&ratings));
            Ok(Exit::Done)
        }
    }
}

fn write(args: &Args, globals: &Globals, settings: &Settings) -> Result<Exit, Error> {
    if !args.job.is_complete(settings) {
        return Ok(Exit::BadInput);
    }
    let Some(narrative) = args.narrative()? else { return Ok(Exit::BadInput) };
    let (dataset, control) = (Dataset::new(&globals.dataset), job_control());
    if args.job.dry_run {
        let forecast = estimate_dialogue(&dataset, &narrative, &args.flags.options(), settings, &control)?;
        show(globals, &forecast, || estimate(&forecast));
        return Ok(Exit::Done);
    }
    let dialogue = dialogue(&dataset, &narrative, &args.flags.options(), settings, &control)?;
    show(globals, &dialogue, || render::dialogue(&dialogue));
    render::remarks(&dialogue).into_iter().for_each(|remark| complain("note: ", remark));
    Ok(ended(dialogue.stopped.as_ref()))
}

fn evaluate(args: &EvalArgs, globals: &Globals, settings: &Settings) -> Result<Exit, Error> {
    if !args.job.is_complete(settings) {
        return Ok(Exit::BadInput);
    }
    let (dataset, control) = (Dataset::new(&globals.dataset), job_control());
    args.sheet.iter().try_for_each(|sheet| check_rating_sheet(&dataset, sheet))?;
    if args.job.dry_run {
        let forecast = estimate_dialogue_evaluation(&dataset, &args.flags.options(), settings, &control)?;
        show(globals, &forecast, || estimate(&forecast));
        return Ok(Exit::Done);
    }
    let evaluation = evaluate_dialogue(&dataset, &args.flags.options(), settings, &control)?;
    show(globals, &evaluation, || render::evaluation(&evaluation));
    let warnings = [&evaluation.speaking, &evaluation.judging].into_iter().flat_map(unanswered);
    warnings.for_each(|warning| complain("warning: ", warning));
    match &args.sheet {
        Some(_) if evaluation.pairs.is_empty() => complain("warning: ", "there is no pair, so no sheet was written"),
        Some(sheet) => {
            write_rating_sheet(&dataset, &evaluation, sheet)?;
            let (pairs, sheet) = (counted(evaluation.pairs.len() as u64, "pair"), sheet.display());
            let back = format!("folkways dialogue ratings {sheet} -d {}", globals.dataset.display());
            complain("note: ", format!("wrote {pairs} to {sheet}. Once it is rated: {back}"));
        }
        None => {}
    }
    Ok(ended(evaluation.stopped.as_ref()))
}

impl Args {
    /// The narrative with the flags laid over it. It complains if there is none.
    fn narrative(&self) -> Result<Option<Narrative>, Error> {
        let refuse = |problem: String| {
            complain("error: ", problem);
            Ok(None)
        };
        let mut narrative = match (self.narrative.as_deref(), self.file.as_deref()) {
            (_, Some(file)) if file != Path::new("-") => Narrative::from_file(file)?,
            (Some(text), _) if Path::new(text).is_file() => {
                return refuse(format!("{text} is a file. To read the narrative from it, give --file {text}"));
            }
            (Some(text), _) if text != "-" => Narrative::from_reader("the argument", text.as_bytes())?,
            (None, None) if io::stdin().is_terminal() => {
                return refuse("give a narrative: as an argument, with --file, or on standard input".into());
            }
            _ => Narrative::from_reader("standard input", io::stdin())?,
        };
        narrative.turns.extend_from_slice(&self.turn);
        // A cue in the text is for the turn after the text's last.
        narrative.speaker = self.next_speaker.clone().or(narrative.speaker.filter(|_| self.turn.is_empty()));
        if !self.culture.is_empty() {
            narrative.cultures.clone_from(&self.culture);
        }
        Ok(Some(narrative))
    }
}

impl EvalArgs {
    /// The flags over `file`.
    fn over(&self, file: Settings) -> Settings {
        let mut settings = self.job.over(file, |settings| &mut settings.speaker);
        let mut flags = ModelOptions::default();
        flags.model.clone_from(&self.judge_model);
        (flags.price_in, flags.price_out) = (self.judge_price_in, self.judge_price_out);
        settings.judge = flags.or(settings.judge);
        settings
    }
}
