//! Scores claims and flags stereotypes. The scores are a model's judgements, not the truth.
//!
//! `selection` chooses the claims, `stereotype` screens them with no chat model, and `model_checks` puts the
//! `questions` to one. `findings` scores the answers, and `claim_state` holds all that is known of one claim.

mod claim_state;
mod findings;
mod model_checks;
mod neutral;
mod options;
mod prompts;
mod questions;
mod report;
mod selection;
mod specificity;
mod stereotype;
mod workload;

use std::collections::HashSet;
use std::path::Path;

use folkways_core::setting::MODEL;
use folkways_core::{Assertion, Basis, Control, Error, Gazetteer, Id, Result};
use folkways_llm::{Caps, LlmClient, Model, Traffic, Workload};
use folkways_settings::Settings;
use folkways_store::Store;
use folkways_store::verifications::Step;
pub use neutral::neutral;
pub use options::{Check, Flagger, VerifyOptions};
pub use prompts::{gives_probabilities, trial_question};
pub use report::{FlaggedClaim, VerifyReport};
pub use stereotype::screened;

use self::claim_state::{ClaimState, Steps};
use self::model_checks::ModelChecks;
use self::questions::Questionnaire;
use self::selection::{Chosen, Selection};
use crate::attest::{AttestPlan, Attester};

/// A verification whose settings are checked.
pub struct Verifier<'a> {
    options: &'a VerifyOptions,
    gazetteer: Gazetteer,
    steps: Steps,
    /// `None` when no check needs a chat model.
    questionnaire: Option<Questionnaire>,
    /// `None` unless there are documents.
    attester: Option<Attester>,
    /// It is a model's rating of its own claims, which leaves other verifiers' scores as they are.
    pub is_self_check: bool,
    /// It prints each claim that passes.
    pub shows_claims: bool,
}

/// What a verification would do.
pub struct VerifyPlan {
    pub chosen: u64,
    pub due: u64,
    pub own_claims: u64,
    pub workload: Workload,
    /// The workload should the model give no token probabilities, while that is not known.
    pub by_votes: Option<Workload>,
    pub sources: Option<AttestPlan>,
}

impl<'a> Verifier<'a> {
    pub fn check(
        options: &'a VerifyOptions,
        settings: &Settings,
        gazetteer: Gazetteer,
        dataset: &Path,
    ) -> Result<Self> {
        options.check()?;
        // The embedded default is too small to be trusted with taking claims out of exports.
        let is_named = settings.verifier.model.is_some() || settings.model.model.is_some();
        let flagger = options.flagger.unwrap_or(if is_named { Flagger::Both } else { Flagger::Local });
        let flags = |other| options.wants(Check::Stereotype) && flagger != other;
        let (by_model, locally) = (flags(Flagger::Local), flags(Flagger::Model));

        let scores = [Check::Confidence, Check::Correctness, Check::Agreement, Check::Specificity]
            .into_iter()
            .any(|check| options.wants(check));
        let questionnaire = (scores || by_model).then(|| {
            let model = Model::check(&settings.verifier, settings)?;
            Questionnaire::check(model, options, by_model, settings.files.prompts.as_deref(), &gazetteer)
        });
        let questionnaire = questionnaire.transpose()?;
        let mut steps = questionnaire.as_ref().map(|questionnaire| questionnaire.steps.clone()).unwrap_or_default();
        steps.extend(locally.then(|| (Step::LocalFlag, stereotype::mark())));
        let attester = (!options.against.is_empty()).then(|| {
            let model = is_named.then(|| Model::check(&settings.verifier, settings)).transpose()?;
            Attester::check(options, model, settings, gazetteer.clone(), dataset)
        });
        let attester = attester.transpose()?;
        Ok(Self { options, gazetteer, steps, questionnaire, attester, is_self_check: false, shows_claims: false })
    }

    pub fn model(&self) -> Option<&Model> {
        self.questionnaire
            .as_ref()
            .map(|questionnaire| &questionnaire.model)
            .or(self.attester.as_ref().and_then(Attester::model))
    }

    pub fn run(&self, store: &Store, caps: Caps, control: &Control) -> Result<VerifyReport> {
        let selection = self.select(store, control)?;
        let mut report = VerifyReport {
            verifier: self.model().map(|model| model.name.clone()),
            claims: selection.claims,
            chosen: selection.chosen.len() as u64,
            already_verified: selection.count(Chosen::is_done),
            own_claims: selection.count(|chosen| chosen.is_own),
            ..VerifyReport::default()
        };
        if let Some(model) =
            self.model().filter(|_| report.own_claims > 0 && self.questionnaire.is_some() && !self.is_self_check)
        {
            control.notice(format!(
                "{} wrote {} of these {} claims, and a model favours its own. Name a second model with {MODEL}",
                model.name, report.own_claims, report.chosen
            ));
        }
        let unscreened = selection.ids(|chosen| chosen.is_due(Step::LocalFlag));
        stereotype::screen(store, &unscreened, &self.steps, &self.gazetteer, control)?;
        let claims = self.attested_claims(store, &selection)?;
        report.sources = self.attester.as_ref().map(|attester| attester.run(store, &claims, control)).transpose()?;
        if let Some(model) = self.model() {
            let (mut client, mut has_scores) = (LlmClient::open(store, model, caps, control)?, true);
            if let (Some(attester), Some(sources)) = (&self.attester, &mut report.sources) {
                attester.decide(store, &claims, &mut client, sources)?;
            }
            if let Some(questionnaire) = &self.questionnaire {
                let tally = ModelChecks::run(
                    store,
                    questionnaire,
                    &self.steps,
                    &selection,
                    &mut client,
                    self.shows_claims,
                    control,
                )?;
                (report.unscored_claims, report.unreadable, report.last_unreadable) =
                    (tally.unscored, tally.unreadable, tally.last_unreadable);
                has_scores = tally.findings > 0 && !tally.parse_breaker.has_tripped()
                    || selection.chosen.iter().any(|chosen| !chosen.needs_model());
            }
            (report.traffic, report.stopped) = client.close();
            unless_all_failed(&report, has_scores)?;
        }
        let chosen = HashSet::from_iter(selection.ids(|_| true));
        report.sum_up(store, &chosen, &self.steps)?;
        if let (Some(attester), Some(sources)) = (&self.attester, &mut report.sources) {
            attester.sum_up(store, &chosen, sources)?;
            report.already_verified = report.already_verified.min(report.chosen.saturating_sub(sources.checked));
        }
        Ok(report)
    }

    /// The chosen claims' distinct wordings, if there are documents to check them against.
    fn attested_claims(&self, store: &Store, selection: &Selection) -> Result<Vec<Assertion>> {
        let ids = selection.ids(|_| self.attester.is_some());
        let (mut claims, mut seen) = (Vec::new(), HashSet::new());
        for id in ids {
            let assertion = store.claims().assessed_claim(id)?.map(|stored| stored.claim.assertion);
            claims.extend(assertion.filter(|assertion| seen.insert(Id::of_member(assertion))));
        }
        Ok(claims)
    }

    pub fn plan(&self, store: &Store) -> Result<VerifyPlan> {
        let selection = self.select(store, &Control::default())?;
        let (mut workload, mut by_votes): (Workload, Option<Workload>) = Default::default();
        if let Some(questionnaire) = &self.questionnaire {
            let [weighed, voted] = workload::workloads(store, questionnaire, &self.steps, &selection)?;
            (workload, by_votes) = match store.note(&questionnaire.basis_note())? {
                Some(Basis::Votes) => (voted, None),
                None if !questionnaire.model.in_process() && voted.requests > weighed.requests => {
                    (weighed, Some(voted))
                }
                _ => (weighed, None),
            };
        }
        let (due, own_claims) = (selection.count(|chosen| !chosen.is_done()), selection.count(|chosen| chosen.is_own));
        let claims = self.attested_claims(store, &selection)?;
        let (sources, more) = self.attester.as_ref().map(|it| it.plan(store, &claims)).transpose()?.unzip();
        let more = more.unwrap_or_default();
        Ok(VerifyPlan {
            chosen: selection.chosen.len() as u64,
            due: due.max(sources.map_or(0, |plan| plan.due)),
            own_claims: if self.questionnaire.is_some() { own_claims } else { 0 },
            workload: workload + more,
            by_votes: by_votes.map(|voted| voted + more),
            sources,
        })
    }

    fn select(&self, store: &Store, control: &Control) -> Result<Selection> {
        let verifier = self.model().map(|model| model.name.as_str());
        Selection::of(store, self.options, &self.steps, verifier, self.is_self_check, control)
    }
}

pub fn each_flagged(store: &Store, mut visit: impl FnMut(FlaggedClaim)) -> Result<()> {
    ClaimState::each(store, |state| {
        FlaggedClaim::of(&state).into_iter().for_each(&mut visit);
        Ok(())
    })
}

/// A run has failed if none of its requests was answered, or if the model has yet to give one score.
fn unless_all_failed(report: &VerifyReport, has_scores: bool) -> Result<()> {
    Traffic::unless_all_failed([&report.traffic])?;
    let problem = if has_scores || report.unscored_claims == 0 {
        return Ok(());
    } else if let Some(reply) = &report.last_unreadable {
        format!(
            "no claim was scored: {} replies gave neither \"yes\" nor \"no\" nor a rating as their \"answer\", the last being: {reply}. \
             Check the prompts, or name another model",
            report.unreadable
        )
    } else {
        "no claim was scored, because requests were refused or failed. `folkways status` lists them".into()
    };
    Err(Error::service(problem))
}
