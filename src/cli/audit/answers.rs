//! `folkways audit answers`.

use folkways_core::{Error, counted, number};
use folkways_html::percent;
use folkways_pipeline::dataset::Dataset;
use folkways_settings::Settings;
use folkways_studies::audit::answers::{Accuracy, Answers, report};
use folkways_studies::audit::questions::Part;
use folkways_studies::audit::questions::jobs::{audit_answers, estimate_answers};
use folkways_studies::audit::questions::report::{points, share};

use super::columns::columns;
use super::question_flags::QuestionFlags;
use crate::cli::html::HtmlFlag;
use crate::cli::render::{estimate, unanswered};
use crate::cli::terminal::complain;
use crate::cli::{Exit, Globals, Job, ended, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways audit answers --gold questions.jsonl                     20 questions, with no key and no server
  folkways audit answers --gold BLEnD/data --model gpt-6-luna --dry-run
  folkways audit answers --gold BLEnD/data --model gpt-6-luna --sample 500 --max-cost 1 --html answers.html

Each question is asked in three wordings: alone, with retrieved claims, and with no culture named.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    html: HtmlFlag,
    #[command(flatten)]
    flags: QuestionFlags,
    #[command(flatten)]
    job: Job,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let settings = args.job.over(settings, |settings| &mut settings.speaker);
    if !args.job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    let (dataset, control) = (Dataset::new(&globals.dataset), job_control());
    args.html.check(&dataset, globals.yes)?;
    if args.job.dry_run {
        let forecast = estimate_answers(&dataset, &args.flags.options(), &settings, &control)?;
        show(globals, &forecast, || estimate(&forecast));
        return Ok(Exit::Done);
    }
    let answers = audit_answers(&dataset, &args.flags.options(), &settings, &control)?;
    show(globals, &answers, || summary(&answers));
    unanswered(&answers.traffic).into_iter().for_each(|warning| complain("warning: ", warning));
    args.html.write(|| report::page(&answers, &dataset.name()))?;
    Ok(ended(answers.stopped.as_ref()))
}

fn summary(answers: &Answers) -> Vec<String> {
    let mut lines =
        vec![format!("{} on {}, with 95% intervals", answers.model, counted(answers.results.len(), "question"))];
    if let Some(total) = answers.total {
        lines.extend([
            String::new(),
            format!("No culture named  {}", share(total.no_culture)),
            format!(
                "Model alone       {}; naming the culture adds {} points",
                share(total.ungrounded),
                points(total.culture_adds)
            ),
            format!("With claims       {}; the claims add {} points", share(total.grounded), points(total.claims_add)),
            String::new(),
        ]);
    }
    lines.extend(report::remarks(answers));
    let row = |Part { name, figures }: &Part<Accuracy>| {
        let [unnamed, alone, grounded] =
            [figures.no_culture, figures.ungrounded, figures.grounded].map(|it| percent(it.value));
        [name.clone(), number(figures.questions), unnamed, alone, grounded]
    };
    for (title, parts) in
        [("wording", &answers.by_wording), ("culture", &answers.by_culture), ("topic", &answers.by_topic)]
    {
        lines.extend(columns([title, "questions", "no culture", "alone", "with claims"], parts.iter().map(row)));
    }
    let traffic = &answers.traffic;
    lines.extend([
        String::new(),
        format!("This run: {} answered, for {}", counted(traffic.answered, "request"), traffic.cost_usd),
    ]);
    lines
}
