//! Background threads that follow changes to the dataset, so that no request does slow work.

use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use folkways_core::{Control, ErrorKind, Result, public_model_name};
use folkways_pipeline::consolidate::regroup;
use folkways_pipeline::dataset::Query;
use folkways_store::now;

use super::catalogue::Catalogue;
use super::state::{AppState, Tally};

const TICK: Duration = Duration::from_millis(50);
const POLL: Duration = Duration::from_millis(250);
/// A task sleeps this many times as long as it worked, so that it takes little CPU from a running job.
const SLEEP_FACTOR: u32 = 5;
const MAX_SLEEP: Duration = Duration::from_secs(20);
/// `assertions.jsonl` is written once verdicts pause, and now and then if they never do.
const PUBLISH_AFTER: Duration = Duration::from_secs(3);
const PUBLISH_BY: Duration = Duration::from_secs(120);

pub fn start<'a>(scope: &'a Scope<'a, '_>, app: &'a AppState, control: &'a Control) {
    scope.spawn(|| repeat("following the claims", control, follow_claims(app)));
    scope.spawn(|| repeat("counting", control, count(app)));
    scope.spawn(|| repeat("preparing search by meaning", control, prepare_search(app, control)));
    scope.spawn(|| repeat("writing the claims' file", control, || publish(app)));
}

/// Repeats a task until the server stops, and reports each new error once.
fn repeat(name: &str, control: &Control, mut task: impl FnMut() -> Result<()>) {
    let mut last_failure = None;
    while control.check().is_ok() {
        let began = Instant::now();
        let failure =
            task().err().filter(|error| error.kind() != ErrorKind::Interrupted).map(|error| error.to_string());
        if let Some(failure) = failure.as_ref().filter(|_| failure != last_failure) {
            control.notice(format!("{name} failed: {failure}"));
        }
        last_failure = failure;
        let next = Instant::now() + (began.elapsed() * SLEEP_FACTOR).clamp(POLL, MAX_SLEEP);
        while Instant::now() < next && control.check().is_ok() {
            thread::sleep(TICK);
        }
    }
}

fn follow_claims(app: &AppState) -> impl FnMut() -> Result<()> {
    let (mut summed, mut followed) = (None, app.file_identity());
    move || {
        if !app.is_read_only
            && !app.catalogue().is_empty()
            && app.file_identity().is_some()
            && regroup::apply_unless_busy(app.dataset.folder())?
        {
            app.note_unpublished();
        }
        let (identity, store) = (app.file_identity(), app.store()?);
        let revision = store.claims().revision()?;
        if identity != followed || !app.catalogue().is_current(revision) {
            app.replace_catalogue(Catalogue::load(&store, app.names.clone())?);
            (summed, followed) = (None, identity);
        }
        app.catalogue().follow_verdicts(&store)?;
        if summed != Some(revision) {
            app.reviews.set(app.review_service()?.map(|review_service| review_service.summary()).transpose()?);
            summed = Some(revision);
        }
        Ok(())
    }
}

fn count(app: &AppState) -> impl FnMut() -> Result<()> {
    let mut counted = None;
    move || {
        let store = app.store()?;
        let high_water = Some((app.file_identity(), store.views().change_marker()?));
        if high_water != counted {
            app.grown.set(counted.is_some().then(Instant::now));
            let (mut status, rounds, mut spend) =
                (store.views().status()?, store.views().rounds()?, store.views().spend_by_model()?);
            let models = status.models.iter_mut().chain(spend.iter_mut().map(|line| &mut line.model));
            models.for_each(|name| *name = public_model_name(name));
            app.tally.set(Some(Tally { counted: now(), status, rounds, spend }));
            counted = high_water;
        }
        Ok(())
    }
}

fn prepare_search<'a>(app: &'a AppState, control: &'a Control) -> impl FnMut() -> Result<()> {
    let (mut prepared, mut searched) = (None, app.file_identity());
    move || {
        if searched != app.file_identity() {
            (prepared, searched) = (None, app.file_identity());
            app.searcher.set(None);
        }
        let claims = app.store()?.claims().revision()?.claims;
        if prepared.replace(claims) == Some(claims) || claims == 0 {
            return Ok(());
        }
        if let Some(Ok(searcher)) = app.searcher.get().as_deref() {
            // The first query after a consolidation is slow, because it reloads the claims. Run it here, ahead of
            // users' queries.
            return searcher.search(&Query::new("greeting")).map(drop);
        }
        let searcher = app.dataset.quick_searcher(&app.settings, control);
        let outcome = searcher.as_ref().map(drop).map_err(Clone::clone);
        app.searcher.set(Some(searcher));
        outcome
    }
}

fn publish(app: &AppState) -> Result<()> {
    let is_due = app.unpublished().is_some_and(|(first, last)| last >= PUBLISH_AFTER || first >= PUBLISH_BY);
    if is_due { app.publish() } else { Ok(()) }
}
