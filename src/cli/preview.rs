//! `folkways run --preview`.

use folkways_core::Error;
use folkways_pipeline::dataset::{Dataset, Preview};
use folkways_settings::Settings;

use super::common::Job;
use super::render::{self, counted};
use super::terminal::complain;
use super::{Exit, Globals, ended, job_control, show};

pub fn run(globals: &Globals, job: &Job, settings: &Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    if !dataset.has_remote_model()? && !job.is_complete(settings) {
        return Ok(Exit::BadInput);
    }
    let preview = dataset.preview(settings, &job_control())?;
    show(globals, &preview, || lines(&preview));
    render::unanswered(&preview.traffic).into_iter().for_each(|warning| complain("warning: ", warning));
    Ok(ended(preview.stopped.as_ref()))
}

fn lines(Preview { questions, traffic, projected, .. }: &Preview) -> Vec<String> {
    let mut lines = Vec::new();
    for question in questions {
        lines.push(question.question.replace('\n', " | "));
        for row in &question.assertions {
            let attributes =
                String::from_iter(row.attributes.iter().map(|(name, value)| format!(" [{name}: {value}]")));
            let (said, rejected) = (&row.assertion, row.rejected.map(|why| format!(" (rejected: {why})")));
            lines.push(format!(
                "  {} · {}: {}{attributes}{}",
                said.culture,
                said.concept,
                said.text,
                rejected.unwrap_or_default()
            ));
        }
        lines.push(String::new());
    }
    lines.extend(render::estimate(projected));
    // Its last line says that nothing was sent.
    lines.pop();
    let (count, cost) = (counted(traffic.answered, "request"), traffic.cost_usd);
    lines
        .push(format!("The preview bought {count} for {cost}. The same command without --preview reuses the replies."));
    lines
}
