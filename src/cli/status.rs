//! `folkways status`.

use folkways_core::{Error, counted, number};
use folkways_pipeline::dataset::Dataset;
use folkways_queue::{Address, Overview};
use folkways_settings::Settings;
use folkways_store::{Status, Store};
use serde::Serialize;

use super::terminal::complain;
use super::{Exit, Globals, render, show};

const EXAMPLES: &str = "\
Examples:
  folkways status                                  counts, spend and failed requests
  folkways status --queue postgres://db/folkways   and the workers, their rates and the queue's depth";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also show this queue and its workers; it then needs no dataset
    #[arg(long, value_name = "URL", env = folkways_queue::VARIABLE, hide_env_values = true)]
    queue: Option<String>,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    dataset: Option<&'a Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<&'a Overview>,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let options = [&settings.model, &settings.crawler, &settings.judge, &settings.verifier, &settings.speaker];
    let in_file = options.into_iter().find_map(|options| options.queue.as_deref().filter(|url| !url.is_empty()));
    let address = Address::check(args.queue.as_deref().or(in_file))?;
    let wants_dataset = address.is_none() || Store::exists(&globals.dataset);
    let status = wants_dataset.then(|| Dataset::new(&globals.dataset).status()).transpose()?;
    // A queue that cannot be reached is an error, and no reason to keep the dataset's figures back.
    let overview = address.as_ref().map(Overview::read).transpose();
    let shown = Shown { dataset: status.as_ref(), queue: overview.as_ref().ok().and_then(Option::as_ref) };
    if shown.dataset.is_some() || shown.queue.is_some() {
        let parts = [shown.dataset.map(render::status), shown.queue.map(lines)];
        show(globals, &shown, || Vec::from_iter(parts.into_iter().flatten()).join(&String::new()));
    }
    if overview?.is_none()
        && !globals.json
        && let Some(place) = Store::read(&globals.dataset)?.queued().last_queue()?
    {
        let variable = folkways_queue::VARIABLE;
        complain(
            "",
            format!("this dataset has used the queue at {place}; with --queue or {variable}, its workers are shown"),
        );
    }
    Ok(Exit::Done)
}

fn lines(queue: &Overview) -> Vec<String> {
    let load = |depth, in_flight| format!("{} waiting, {} in flight", number(depth), number(in_flight));
    let mut lines = vec![format!("Queue     {}: {}", queue.address, load(queue.depth, queue.in_flight))];
    for run in &queue.runs {
        let mut line = format!("  {} · {}: {}", run.dataset, run.model, load(run.depth, run.in_flight));
        if !run.active {
            line += &format!("; its coordinator is away, with {} to collect", counted(run.uncollected, "result"));
        }
        lines.push(line);
    }
    let rate = |rate: f64| format!("{} a minute", number(rate.round() as u64));
    lines.push(match queue.workers.len() {
        0 => "Workers   none; `folkways worker` starts one".into(),
        count => {
            let total = queue.workers.iter().map(|worker| worker.requests_per_minute).sum();
            format!("Workers   {count}, answering {}", rate(total))
        }
    });
    let width = queue.workers.iter().map(|worker| worker.name.chars().count()).max().unwrap_or(0);
    for worker in &queue.workers {
        let others = worker.tasks.iter().filter(|&&task| task != folkways_queue::Task::Chat).map(ToString::to_string);
        let work = Vec::from_iter(worker.model.iter().cloned().chain(others)).join(", ");
        let work = if work.is_empty() { "stopping" } else { &work };
        let (name, in_flight, answered) = (&worker.name, number(worker.in_flight), number(worker.answered));
        let rate = rate(worker.requests_per_minute);
        let mut line = format!("  {name:<width$}  {rate}, {in_flight} in flight, {answered} answered · {work}");
        line.extend(worker.trouble.iter().map(|trouble| format!(" · failing: {trouble}")));
        lines.push(line);
    }
    lines
}
