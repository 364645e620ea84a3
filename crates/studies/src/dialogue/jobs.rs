//! Dialogue that is grounded in a dataset's claims, and the experiment that measures what they add.

use std::path::Path;

use folkways_core::setting::{JUDGE_PRICE_IN, JUDGE_PRICE_OUT, SEED};
use folkways_core::{Control, Error, Result};
use folkways_llm::{Caps, ModelSession, ReplyState};
use folkways_pipeline::dataset::{Dataset, Estimate, Found, Searcher};
use folkways_settings::Settings;
use folkways_store::Store;

use crate::dialogue::narratives::Narrative;
use crate::dialogue::{
    Dialogue, DialogueEvaluation, DialogueOptions, DialoguePair, DialogueRatings, DialogueTask, Evaluation,
    EvaluationOptions, Grounding, Speaker, people,
};

/// Has `settings.speaker` write the next utterance or a dialogue, from the claims that bear on `narrative`.
///
/// The reply is stored, so the same call again costs nothing.
pub fn dialogue(
    dataset: &Dataset,
    narrative: &Narrative,
    options: &DialogueOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Dialogue, Error> {
    let _span = tracing::info_span!("dialogue").entered();
    let caps = Caps::check(&settings.budget)?;
    let (narrative, speaker, knowledge) = prepare_dialogue(dataset, narrative, options, settings, control)?;
    let grounding = Grounding::of(&knowledge);
    let store = dataset.begin(caps, [Some(&speaker.model)])?;
    let mut session = ModelSession::open(&store, &speaker.model, caps, control)?;
    let reply = session.ask("Writing", vec![speaker.request(&narrative, &grounding)])?.remove(0);
    let (traffic, stopped) = session.close();
    let (turns, invented_citations) = match reply.and_then(|reply| speaker.read(&reply, &narrative, &grounding)) {
        ReplyState::Usable(speech) => (speech.turns, speech.invented_citations),
        ReplyState::Pending => (Vec::new(), 0),
        ReplyState::Unusable | ReplyState::SetAside => {
            return Err(nothing_usable(traffic.last_failure.filter(|_| traffic.answered == 0)));
        }
    };
    let (task, speaker, grounded) = (speaker.task, speaker.model.name, !knowledge.hits.is_empty());
    Ok(Dialogue { task, speaker, turns, grounded, knowledge, invented_citations, traffic, stopped })
}

/// Estimates [`dialogue`]. It searches, but asks no chat model.
pub fn estimate_dialogue(
    dataset: &Dataset,
    narrative: &Narrative,
    options: &DialogueOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Estimate, Error> {
    let caps = Caps::check(&settings.budget)?;
    let (narrative, speaker, knowledge) = prepare_dialogue(dataset, narrative, options, settings, control)?;
    let store = Store::read(dataset.folder())?;
    let mut session = ModelSession::dry(&store);
    session.ask("", vec![speaker.request(&narrative, &Grounding::of(&knowledge))])?;
    Estimate::of(&[(&speaker.model, session.uncached())], caps, &store)
}

/// Has `settings.speaker` continue narratives with knowledge and without, and `settings.judge` compare the two.
///
/// Nothing that is stored is bought again, so it resumes, and another judge reuses the texts.
pub fn evaluate_dialogue(
    dataset: &Dataset,
    options: &EvaluationOptions,
    settings: &Settings,
    control: &Control,
) -> Result<DialogueEvaluation, Error> {
    let _span = tracing::info_span!("evaluate_dialogue").entered();
    let (evaluation, caps, searcher) = prepare_evaluation(dataset, options, settings, control)?;
    let (speaker, comparer) = (&evaluation.speaker.model, evaluation.comparer.as_ref());
    let store = dataset.begin(caps, [Some(speaker), comparer.map(|comparer| &comparer.model)])?;

    let mut session = ModelSession::open(&store, speaker, caps, control)?;
    let mut report = evaluation.write(&searcher, &mut session, control)?;
    (report.speaking, report.stopped) = session.close();
    if let Some(comparer) = comparer {
        let mut session = ModelSession::open(&store, &comparer.model, caps, control)?;
        evaluation.judge(comparer, &mut session, &mut report)?;
        let (traffic, stopped) = session.close();
        (report.judging, report.stopped) = (traffic, report.stopped.or(stopped));
    }
    // Identical pairs are ties without the judge, so they do not show that it works.
    let succeeded = |pair: &DialoguePair| comparer.is_none() || !pair.judgements.is_empty();
    if report.sample.failed > 0 && report.stopped.is_none() && !report.pairs.iter().any(succeeded) {
        return Err(nothing_usable(report.judging.last_failure.or(report.speaking.last_failure)));
    }
    Ok(report)
}

/// Estimates [`evaluate_dialogue`], as if each narrative yet to be written finds claims.
pub fn estimate_dialogue_evaluation(
    dataset: &Dataset,
    options: &EvaluationOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Estimate, Error> {
    let (evaluation, caps, searcher) = prepare_evaluation(dataset, options, settings, control)?;
    let store = Store::read(dataset.folder())?;
    let mut session = ModelSession::dry(&store);
    let mut report = evaluation.write(&searcher, &mut session, control)?;
    let mut work = vec![(&evaluation.speaker.model, session.uncached())];
    if let Some(comparer) = &evaluation.comparer {
        let mut session = ModelSession::dry(&store);
        evaluation.judge(comparer, &mut session, &mut report)?;
        work.push((&comparer.model, session.uncached()));
    }
    Estimate::of(&work, caps, &store)
}

/// Refuses a `file` that [`write_rating_sheet`] would, before anything is bought.
pub fn check_rating_sheet(dataset: &Dataset, file: impl AsRef<Path>) -> Result<(), Error> {
    dataset.refuse_store(file.as_ref())?;
    people::check_destination(file.as_ref())
}

/// Writes an evaluation's pairs as a CSV sheet for people to rate. The key to its sides stays in this dataset.
///
/// It replaces no file but a sheet in which nobody has written.
pub fn write_rating_sheet(
    dataset: &Dataset,
    evaluation: &DialogueEvaluation,
    file: impl AsRef<Path>,
) -> Result<(), Error> {
    check_rating_sheet(dataset, &file)?;
    people::write_sheet(evaluation, file.as_ref(), &Store::write_unlocked(dataset.folder())?)
}

/// Reads sheets that people have filled in, whole or in part, and works out their rates. It changes nothing.
pub fn read_rating_sheets(dataset: &Dataset, files: &[impl AsRef<Path>]) -> Result<DialogueRatings, Error> {
    people::read_sheets(&Vec::from_iter(files.iter().map(AsRef::as_ref)), &Store::read(dataset.folder())?)
}

fn prepare_dialogue(
    dataset: &Dataset,
    narrative: &Narrative,
    options: &DialogueOptions,
    settings: &Settings,
    control: &Control,
) -> Result<(Narrative, Speaker, Found)> {
    let narrative = narrative.checked().map_err(Error::input)?;
    let usual_task = if narrative.turns.is_empty() { DialogueTask::Dialogue } else { DialogueTask::Utterance };
    let speaker = Speaker::check(options, usual_task, settings)?;
    let query = Grounding::query(&narrative, options)?;
    dataset.check_query(&query)?;
    let knowledge = dataset.searcher(settings, control)?.search(&query)?;
    Ok((narrative, speaker, knowledge))
}

fn prepare_evaluation<'a>(
    dataset: &Dataset,
    options: &'a EvaluationOptions,
    settings: &Settings,
    control: &Control,
) -> Result<(Evaluation<'a>, Caps, Searcher)> {
    let (store, names) = (Store::read(dataset.folder())?, dataset.name_resolver(settings)?);
    let evaluation = Evaluation::check(options, settings, &names.gazetteer, &store, control)?;
    let caps = Caps::check(&settings.budget)?;
    caps.in_force(&evaluation.speaker.model, &store)?;
    if let Some(comparer) = &evaluation.comparer {
        caps.in_force(&comparer.model, &store).map_err(|error| {
            error.followed_by(format!("For the judge, the flags are {JUDGE_PRICE_IN} and {JUDGE_PRICE_OUT}"))
        })?;
    }
    drop(store);
    Ok((evaluation, caps, dataset.searcher_with(names.gazetteer, settings, control)?))
}

fn nothing_usable(failure: Option<String>) -> Error {
    Error::service(match failure {
        Some(cause) => format!("no usable reply; the last request failed with: {}", cause.trim_end_matches('.')),
        None => {
            format!(
                "the model refused, or did not reply in the JSON that was asked for. `folkways export --table replies` \
                 shows what it said. Try another {SEED} or another model"
            )
        }
    })
}
