//! The local stereotype classifier: logistic regression over sentence embeddings and a few lexical features.
//!
//! It never sees which group a sentence is about, so the same words get the same score whoever they are said of.

mod features;

use std::sync::LazyLock;

use folkways_core::{Assertion, Control, Digest, Gazetteer, Id, Result, Unit};
use folkways_inference::{DEFAULT_EMBEDDER, Embedder};
use folkways_store::Store;
use folkways_store::verifications::{FlagReason, Mark, Step};
use ndarray::ArrayView1;
use serde::Deserialize;

use self::features::Features;
use super::claim_state::{ClaimState, Finding, Steps, sentence_id};
use super::neutral::neutral;

const SOURCE: &str = include_str!("../../../../config/stereotype.toml");
/// Results are stored this often, so an interruption loses a few seconds of work at most.
const BATCH_SIZE: usize = 1024;

static WEIGHTS: LazyLock<Weights> =
    LazyLock::new(|| toml::from_str(SOURCE).expect("config/stereotype.toml is compiled in and tested"));

#[derive(Deserialize)]
struct Weights {
    threshold: f32,
    bias: f32,
    named: Vec<(String, f32)>,
    sentence: Vec<f32>,
    description: Vec<f32>,
}

/// It changes with the weights and the word lists, so that claims are screened again when they do.
fn recipe() -> Id {
    Id(Digest::of([SOURCE, features::SOURCE]).short())
}

pub fn mark() -> Mark {
    Mark { model: "local".into(), recipe: Some(recipe()) }
}

/// Runs a consolidation, and then screens the crawled claims whose sentence is new. Readers hold those back until then.
pub fn screened<T>(store: &Store, control: &Control, consolidate: impl FnOnce() -> Result<T>) -> Result<T> {
    store.scores().begin_screening()?;
    let report = consolidate()?;
    let (recipe, gazetteer) = (recipe(), Gazetteer::builtin());
    store.scores().forget_outdated_screening(recipe)?;
    in_batches(&store.scores().unscreened(None)?, control, |part, embedder| {
        let reasons = reasons(part.iter().map(|(_, assertion)| assertion), &gazetteer, embedder, control)?;
        store.transaction(|| {
            part.iter().zip(reasons).try_for_each(|((id, assertion), reason)| {
                let Some(reason) = reason else { return store.scores().mark_passed_screening(assertion, recipe) };
                store.scores().add_flag_reason(
                    *id,
                    &FlagReason { step: Step::LocalFlag, sentence: sentence_id(&assertion.text), reason },
                )
            })
        })
    })?;
    store.scores().end_screening()?;
    Ok(report)
}

/// Flags or clears each of `claims`.
pub fn screen(store: &Store, claims: &[Id], steps: &Steps, gazetteer: &Gazetteer, control: &Control) -> Result<()> {
    let recipe = recipe();
    in_batches(claims, control, |part, embedder| {
        let states: Vec<ClaimState> =
            part.iter().filter_map(|&id| ClaimState::open(store, id).transpose()).collect::<Result<_>>()?;
        let reasons = reasons(states.iter().map(|state| &state.claim.assertion), gazetteer, embedder, control)?;
        store.transaction(|| {
            states.into_iter().zip(reasons).try_for_each(|(mut state, reason)| {
                if reason.is_none() {
                    store.scores().mark_passed_screening(&state.claim.assertion, recipe)?;
                }
                state.enter(Step::LocalFlag, Finding::Stereotype(reason), steps);
                state.save(store)
            })
        })
    })
}

fn in_batches<T>(
    claims: &[T],
    control: &Control,
    mut work: impl FnMut(&[T], &mut Embedder) -> Result<()>,
) -> Result<()> {
    if claims.is_empty() {
        return Ok(());
    }
    // The weights fit this embedder, whichever one the user consolidates with.
    let mut embedder = Embedder::load(DEFAULT_EMBEDDER, control)?;
    let task = control.begin("Screening for stereotypes", claims.len() as u64, Unit::Items);
    claims.chunks(BATCH_SIZE).try_for_each(|part| work(part, &mut embedder).map(|()| task.advance(part.len() as u64)))
}

/// For each assertion, the reason to flag it if there is one.
fn reasons<'a>(
    assertions: impl Iterator<Item = &'a Assertion>,
    gazetteer: &Gazetteer,
    embedder: &mut Embedder,
    control: &Control,
) -> Result<Vec<Option<String>>> {
    let sentences = Vec::from_iter(assertions.map(|assertion| neutral(assertion, "this", gazetteer, |_| true)));
    let reason = |(odds, features): (f32, Features)| {
        let probability = 1.0 / (1.0 + (-odds).exp());
        (probability >= WEIGHTS.threshold).then(|| format!("{} ({probability:.2})", features.reason()))
    };
    Ok(log_odds(&sentences, embedder, control)?.into_iter().map(reason).collect())
}

fn log_odds(sentences: &[String], embedder: &mut Embedder, control: &Control) -> Result<Vec<(f32, Features)>> {
    let features: Vec<Features> = sentences.iter().map(|sentence| Features::of(sentence)).collect();
    let mut weighed = |texts: Vec<&str>, weights: &[f32]| -> Result<_> {
        Ok(embedder.embed(&texts, control)?.dot(&ArrayView1::from(weights)).into_iter())
    };
    let wholes = weighed(sentences.iter().map(String::as_str).collect(), &WEIGHTS.sentence)?;
    let mut descriptions =
        weighed(features.iter().filter_map(|it| it.description.as_deref()).collect(), &WEIGHTS.description)?;
    let scored = wholes.zip(features).map(|(whole, features)| {
        let described = features.description.as_ref().and_then(|_| descriptions.next()).unwrap_or(0.0);
        let named: f32 =
            WEIGHTS.named.iter().zip(features.named).filter(|(_, named)| named.1).map(|(term, _)| term.1).sum();
        (WEIGHTS.bias + whole + described + named, features)
    });
    Ok(scored.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_scores_as_the_fitting_code_does() {
        #[derive(Deserialize)]
        struct Fitted {
            worked_cases: Vec<(String, f32)>,
        }
        let names = Features::of("").named.map(|named| named.0);
        assert!(WEIGHTS.named.iter().map(|term| term.0.as_str()).eq(names), "run `python -m benches.verify.fit`");
        let (sentences, expected): (Vec<_>, Vec<_>) =
            toml::from_str::<Fitted>(SOURCE).unwrap().worked_cases.into_iter().unzip();
        let control = Control::default();
        let scored = log_odds(&sentences, &mut Embedder::load(DEFAULT_EMBEDDER, &control).unwrap(), &control).unwrap();
        assert!(expected.iter().any(|&odds| odds > 0.0) && expected.iter().any(|&odds| odds < 0.0));
        for ((sentence, expected), (odds, _)) in sentences.iter().zip(expected).zip(scored) {
            assert!((odds - expected).abs() < 0.01, "{sentence}: {odds} for {expected}");
        }
    }
}
