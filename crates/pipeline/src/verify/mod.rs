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

use folkways_core::setting::MODEL;
use folkways_core::{Basis, Control, Error, Gazetteer, Result};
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

/// A verification whose settings are checked.
pub struct Verifier<'a> {
    options: &'a VerifyOptions,
    gazetteer: Gazetteer,
    steps: Steps,
    /// `None` when no check needs a chat model.
    questionnaire: Option<Questionnaire>,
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
}

impl<'a> Verifier<'a> {
    pub fn check(options: &'a VerifyOptions, settings: &Settings, gazetteer: Gazetteer) -> Result<Self> {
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
        Ok(Self { options, gazetteer, steps, questionnaire, is_self_check: false, shows_claims: false })
    }

    pub fn model(&self) -> Option<&Model> {
        self.questionnaire.as_ref().map(|questionnaire| &questionnaire.model)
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
        if let Some(model) = self.model().filter(|_| report.own_claims > 0 && !self.is_self_check) {
            control.notice(format!(
                "{} wrote {} of these {} claims, and a model favours its own. Name a second model with {MODEL}",
                model.name, report.own_claims, report.chosen
            ));
        }
        let unscreened = selection.ids(|chosen| chosen.is_due(Step::LocalFlag));
        stereotype::screen(store, &unscreened, &self.steps, &self.gazetteer, control)?;
        if let Some(questionnaire) = &self.questionnaire {
            let mut client = LlmClient::open(store, &questionnaire.model, caps, control)?;
            let tally = ModelChecks::run(
                store,
                questionnaire,
                &self.steps,
                &selection,
                &mut client,
                self.shows_claims,
                control,
            )?;
            (report.traffic, report.stopped) = client.close();
            (report.unscored_claims, report.unreadable, report.last_unreadable) =
                (tally.unscored, tally.unreadable, tally.last_unreadable);
            let has_scores = tally.findings > 0 && !tally.parse_breaker.has_tripped()
                || selection.chosen.iter().any(|chosen| !chosen.needs_model());
            unless_all_failed(&report, has_scores)?;
        }
        report.sum_up(store, &selection, &self.steps)?;
        Ok(report)
    }

    pub fn plan(&self, store: &Store) -> Result<VerifyPlan> {
        let selection = self.select(store, &Control::default())?;
        let (mut workload, mut by_votes) = Default::default();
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
        Ok(VerifyPlan { chosen: selection.chosen.len() as u64, due, own_claims, workload, by_votes })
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
