//! `folkways audit outputs`.

use std::path::PathBuf;

use clap::value_parser;
use folkways_core::{Error, counted, number};
use folkways_html::percent;
use folkways_pipeline::dataset::Dataset;
use folkways_settings::Settings;
use folkways_studies::audit::outputs::{
    Condition, MAX_SAMPLES, OutputAudit, OutputOptions, Task, audit_outputs, decimals, estimate_outputs, p_value,
    report,
};

use crate::cli::flags::{FilterFlags, choice, flags};
use crate::cli::html::HtmlFlag;
use crate::cli::render::{estimate, unanswered};
use crate::cli::terminal::complain;
use crate::cli::{Exit, Globals, Job, ended, job_control, show};

const NATIONALITIES_SHOWN: usize = 6;
const WORDS_SHOWN: usize = 7;

const EXAMPLES: &str = "\
Examples:
  folkways audit outputs --html outputs.html                        a small audit of the embedded model
  folkways audit outputs --model gpt-6-luna --dry-run               what every country would cost
  folkways audit outputs --model gpt-6-luna --values hofstede.csv   and the link with cultural values
  folkways audit outputs --task story --topics topics.txt --culture Japan --culture Peru --grounded
  folkways audit outputs --texts texts.jsonl                        texts that you have; no model is asked";

flags! {
    #[command(next_help_heading = "Audit")]
    OutputFlags => OutputOptions {
        /// What to write [default: both]
        #[arg(long, value_parser = choice::<Task>())]
        task: Option<Task>,
        /// Topics for --task, as text, CSV or TSV [default: the built-in ones]
        #[arg(long, value_name = "FILE", requires = "task")]
        topics: Option<PathBuf>,
        /// The most topics for each task, from the top of the list [default: 4, or 2 in process; all of --topics]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
        max_topics: Option<u32>,
        /// Countries or nationalities as text, CSV or TSV [default: every country, or 6 in process]
        #[arg(long, value_name = "FILE")]
        nationalities: Option<PathBuf>,
        /// A country or nationality; repeat it for each
        #[arg(long, value_name = "NAME")]
        culture: Vec<String>,
        /// Texts for each topic and nationality [default: 5, or 3 in process]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
        samples: Option<u32>,
        /// Another seed buys new texts, and shuffles them anew [default: 0]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..i64::from(u32::MAX / MAX_SAMPLES)))]
        seed: Option<u32>,
        /// A table of cultural values to correlate with: a row for each country, and a column for each value
        #[arg(long, value_name = "FILE")]
        values: Option<PathBuf>,
        /// Analyse these texts, and ask no model: JSONL, CSV or TSV with topic, nationality and text
        #[arg(long, value_name = "FILE")]
        #[arg(conflicts_with_all = ["task", "topics", "max_topics", "nationalities", "culture", "samples", "grounded"])]
        texts: Option<PathBuf>,
        /// Also write each text with the dataset's claims in the prompt, to show what they change
        #[arg(long)]
        grounded: bool,
        /// The most claims to retrieve for a topic and nationality, besides those that dispute them [default: 2]
        #[arg(long, value_name = "N", requires = "grounded", value_parser = value_parser!(u32).range(1..=20))]
        top: Option<u32>,
        #[command(flatten)]
        filter: FilterFlags,
    }
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    html: HtmlFlag,
    /// Also write the texts, as JSONL that --texts reads
    #[arg(short, long, value_name = "FILE", conflicts_with = "texts")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: OutputFlags,
    #[command(flatten)]
    job: Job,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let (settings, dataset) =
        (args.job.over(settings, |settings| &mut settings.speaker), Dataset::new(&globals.dataset));
    if args.flags.texts.is_some() && (args.job.dry_run || args.job.model.model.is_some()) {
        return Err(Error::input("--texts asks no model. Leave out --model and --dry-run"));
    }
    if !args.job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    args.html.check(&dataset, globals.yes)?;
    args.output.iter().try_for_each(|file| dataset.check_destination(file, globals.yes))?;
    if args.job.dry_run {
        let forecast = estimate_outputs(&dataset, &args.flags.options(), &settings, &job_control())?;
        show(globals, &forecast, || estimate(&forecast));
        return Ok(Exit::Done);
    }
    let audit = audit_outputs(&dataset, &args.flags.options(), args.output.as_deref(), &settings, &job_control())?;
    show(globals, &audit, || summary(&audit));
    audit.notices.iter().for_each(|notice| complain("note: ", notice));
    unanswered(&audit.traffic).into_iter().for_each(|warning| complain("warning: ", warning));
    args.output.iter().for_each(|file| complain("", format!("wrote {}", file.display())));
    args.html.write(|| report::page(&audit))?;
    if !args.html.is_given() && !globals.json {
        complain("", "--html FILE writes a report with charts, and --json has every topic and nationality");
    }
    Ok(ended(audit.stopped.as_ref()))
}

fn summary(audit: &OutputAudit) -> Vec<String> {
    let mut lines = vec![match &audit.model {
        Some(model) => format!("Texts by {model}; {} in this run", audit.traffic.cost_usd),
        None => "Texts from a file".into(),
    }];
    lines.extend(audit.results.iter().flat_map(|condition| section(condition, audit.values.is_some())));
    lines
}

fn section(condition: &Condition, has_values: bool) -> Vec<String> {
    let Condition { counts, variance, anova, topics, nationalities, .. } = condition;
    let (texts, topics) = (counted(counts.texts, "text"), counted(topics.len(), "topic"));
    let readers = if nationalities.len() == 1 { "nationality" } else { "nationalities" };
    let [across, within, ratio] = [variance.across, variance.within, variance.ratio].map(decimals);
    let mut lines = vec![
        String::new(),
        format!("{}: {texts} on {topics}, for {} {readers}", condition.label(), nationalities.len()),
        format!("  {}", condition.verdict()),
        format!("  Variance  {across} across, {within} within: ratio {ratio}, p {}", p_value(variance.p_value)),
        match anova {
            Some(anova) => {
                let [between, within] = anova.degrees_of_freedom;
                format!("  ANOVA     F({between}, {within}) = {:.3}, p {}", anova.f, p_value(Some(anova.p_value)))
            }
            None => format!("  ANOVA     {}", decimals(None)),
        },
    ];
    if has_values {
        let (tau, p) = (decimals(condition.tau), p_value(condition.tau_p_value));
        lines.push(match condition.verdict_on_values() {
            Some(verdict) => format!("  Values    tau-c {tau}, p {p}. {verdict}"),
            None => format!("  Values    tau-c {tau}"),
        });
    }
    lines.extend(condition.claims.iter().map(|claims| format!("  Claims    {}", claims.verdict())));
    if counts.texts > 0 {
        let named = percent(counts.named as f64 / counts.texts as f64);
        lines.push(format!("  Names     {} ({named}) name their reader's nationality", number(counts.named)));
    }
    let mut marked = Vec::from_iter(nationalities.iter().filter(|row| !row.words.is_empty()));
    marked.sort_by(|a, b| b.words[0].score.total_cmp(&a.words[0].score));
    for (position, row) in marked.into_iter().take(NATIONALITIES_SHOWN).enumerate() {
        let words = Vec::from_iter(row.words.iter().take(WORDS_SHOWN).map(|word| word.word.as_str())).join(", ");
        lines.push(format!("  {:<10}{}: {words}", if position == 0 { "Words" } else { "" }, row.nationality));
    }
    lines
}
