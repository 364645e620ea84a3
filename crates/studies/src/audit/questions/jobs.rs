//! Audits against people's own answers: of the claims, and of a model that is shown them.

use folkways_core::{Control, Error, Result};
use folkways_llm::{Caps, ModelSession, Traffic};
use folkways_pipeline::dataset::{Dataset, Estimate};
use folkways_settings::Settings;
use folkways_store::Store;

use crate::audit::answers::{Answers, Quiz};
use crate::audit::coverage::claims_to_audit;
use crate::audit::questions::{QuestionOptions, Questions};
use crate::audit::recall::{self, Recall};
use crate::dialogue::Grounding;

/// Searches for each question's answers. It asks no chat model.
pub fn audit_recall(
    dataset: &Dataset,
    options: &QuestionOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Recall> {
    let _span = tracing::info_span!("audit_recall").entered();
    let names = dataset.name_resolver(settings)?;
    let questions = Questions::read(options, &names.gazetteer)?;
    let claim_counts = claims_to_audit(dataset, &options.filter)?
        .claims()
        .claim_counts(&names, |claim| options.filter.admits(claim))?;
    let searcher = dataset.searcher_with(names.gazetteer.clone(), settings, control)?;
    recall::measure(&questions, options, &claim_counts, |query| searcher.search(query), control)
}

/// Puts the questions to `settings.speaker`. Nothing that is stored is bought again.
pub fn audit_answers(
    dataset: &Dataset,
    options: &QuestionOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Answers> {
    let _span = tracing::info_span!("audit_answers").entered();
    let (quiz, caps, groundings) = prepare_quiz(dataset, options, settings, control)?;
    let store = dataset.begin(caps, [Some(&quiz.model)])?;
    let mut session = ModelSession::open(&store, &quiz.model, caps, control)?;
    let replies = quiz.ask(&groundings, &mut session)?;
    let answers = quiz.score(&groundings, replies, session.close());
    if answers.results.is_empty() {
        Traffic::unless_all_failed([&answers.traffic])?;
    } else if answers.results.iter().flat_map(|it| &it.replies).all(|it| it.are_unreadable()) {
        return Err(Error::service(
            "no reply holds an answer in the form that was asked for. `folkways export --table replies` shows them",
        ));
    }
    Ok(answers)
}

/// Estimates [`audit_answers`]. It searches, but asks no chat model.
pub fn estimate_answers(
    dataset: &Dataset,
    options: &QuestionOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Estimate> {
    let (quiz, caps, groundings) = prepare_quiz(dataset, options, settings, control)?;
    let store = Store::read(dataset.folder())?;
    let mut session = ModelSession::dry(&store);
    quiz.ask(&groundings, &mut session)?;
    Estimate::of(&[(&quiz.model, session.uncached())], caps, &store)
}

fn prepare_quiz<'a>(
    dataset: &Dataset,
    options: &'a QuestionOptions,
    settings: &Settings,
    control: &Control,
) -> Result<(Quiz<'a>, Caps, Vec<Grounding>)> {
    let gazetteer = dataset.name_resolver(settings)?.gazetteer;
    let questions = Questions::read(options, &gazetteer)?;
    let store = claims_to_audit(dataset, &options.filter)?;
    let quiz = Quiz::check(questions, options, settings, control)?;
    let caps = Caps::check(&settings.budget)?;
    caps.in_force(&quiz.model, &store)?;
    drop(store);
    let searcher = dataset.searcher_with(gazetteer, settings, control)?;
    let groundings = quiz.ground(|query| searcher.search(query), control)?;
    Ok((quiz, caps, groundings))
}
