//! `folkways doctor`.

use std::path::PathBuf;

use folkways_core::{Error, counted, number};
use folkways_llm::Price;
use folkways_pipeline::dataset::Dataset;
use folkways_pipeline::jobs::{Diagnosis, diagnose};
use folkways_settings::{ReplyFormat, Settings};

use super::common::Job;
use super::flags::ModelFlags;
use super::{Exit, Globals, ended, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways doctor --model gpt-6-luna
  folkways doctor --provider ollama --model qwen3
  folkways doctor -d outputs/full                   the model that this dataset uses

It sends about three requests, and writes nothing. It exits 1 if the model cannot be used.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A price table, or LiteLLM's JSON file, that comes before the built-in one
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let (dataset, job) = (Dataset::new(&globals.dataset), Job::of_model(&args.model));
    let mut settings = job.over(settings, |settings| &mut settings.crawler);
    settings.budget.prices = args.prices.clone().or(settings.budget.prices);
    if !dataset.has_remote_model()? && !job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    let found = diagnose(&dataset, &settings, &job_control())?;
    if found.traffic.answered > 0 {
        show(globals, &found, || lines(&found));
    }
    if found.stopped.is_none() && found.assertions == 0 {
        return Err(Error::service(format!(
            "no assertion can be read in the reply of {}. Try another model",
            found.model
        )));
    }
    Ok(ended(found.stopped.as_ref()))
}

fn lines(found: &Diagnosis) -> Vec<String> {
    let provider = found.provider.map(|provider| format!(" ({provider})")).unwrap_or_default();
    let format = match found.format {
        ReplyFormat::Schema => "accepted",
        ReplyFormat::JsonMode => "not accepted, so JSON mode is used",
        ReplyFormat::PromptAlone => "not accepted, so the prompt alone asks for JSON",
    };
    let followed = if found.follows_format { "was JSON" } else { "was not plain JSON" };
    let effort =
        found.reasoning_effort.as_ref().map_or("no effort is sent".into(), |effort| format!("effort {effort}"));
    let limits = [(found.rpm, "requests"), (found.tpm, "tokens")];
    let limits =
        Vec::from_iter(limits.iter().filter_map(|(limit, unit)| Some(format!("{} {unit}", number((*limit)?)))));
    let rows = [
        ("Model", format!("{} at {}{provider}", found.model, found.service)),
        ("Key", "the service let us in".into()),
        ("Schema", format!("{format}; the reply {followed}, and held {}", counted(found.assertions, "assertion"))),
        (
            "Probabilities",
            if found.token_probabilities { "given" } else { "none of use, so verify takes votes" }.into(),
        ),
        ("Reasoning", format!("{effort}; {} in a reply", counted(found.reasoning_tokens, "reasoning token"))),
        (
            "Limits",
            match limits.join(" and ") {
                none if none.is_empty() => "none announced, so they are found from refusals".into(),
                limits => format!("{limits} a minute"),
            },
        ),
        (
            "Price",
            match found.price {
                Some(Price::FREE) => "free".into(),
                Some(price) => format!("${} in and ${} out, a million tokens", price.input, price.output),
                None => "not known. A run needs --price-in and --price-out, or --max-requests".into(),
            },
        ),
        (
            "Cost",
            match found.thousand_requests_usd {
                Some(cost) => {
                    format!("about {cost} for 1,000 crawl requests; this check cost {}", found.traffic.cost_usd)
                }
                None => "not known".into(),
            },
        ),
    ];
    rows.iter().map(|(name, value)| format!("{name:<15}{value}")).collect()
}
