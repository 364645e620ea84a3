//! The step before a job that buys answered questions again, adds a model or replaces paid work.

use folkways_core::setting::{DATASET, YES};
use folkways_core::{Control, Error, Result, counted};
use folkways_llm::Forecast;
use folkways_settings::Settings;

/// Goes on if there are no `changes`, with `settings.yes`, or with a yes from the user. Call it before anything is written.
///
/// Each change is a clause such as "this adds a second model". `forecast` is that of the whole job.
pub fn confirm(
    changes: impl IntoIterator<Item = String>,
    forecast: impl FnOnce() -> Result<Forecast>,
    settings: &Settings,
    control: &Control,
) -> Result<()> {
    let changes = Vec::from_iter(changes).join(", and ");
    if changes.is_empty() || settings.yes {
        return Ok(());
    }
    let Forecast { requests, cost_usd, .. } = forecast()?;
    let cost = cost_usd.map_or("at a price that is not known".into(), |cost| format!("and cost about {cost}"));
    let summary = format!("{changes}. It would take about {} {cost}", counted(requests, "request"));
    match control.ask(&format!("{summary}. Go on?"))? {
        Some(true) => Ok(()),
        Some(false) => Err(Error::input("nothing was changed")),
        None => Err(Error::input(format!("{summary}. Give {YES} to go on, or name another folder with {DATASET}"))),
    }
}
