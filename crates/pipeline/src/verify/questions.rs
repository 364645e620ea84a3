//! The questions that each check asks the LLM about a claim.

use std::path::Path;

use folkways_core::{Assertion, Digest, Gazetteer, Id, Result, one_line};
use folkways_llm::{Model, Voting, fill};
use folkways_store::verifications::{Mark, Step};

use super::claim_state::Steps;
use super::options::{Check, VerifyOptions};
use super::prompts::{Prompt, Reply, YES};
use super::specificity::Contrasts;

/// What a question is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Accuracy,
    Correctness,
    Rewording { is_reversed: bool },
    InOwnCulture,
    InOtherCulture,
    InNoCulture,
    Stereotype,
}

pub struct Question<'a> {
    pub topic: Topic,
    pub voting: Voting,
    pub prompt: &'a Prompt,
    pub text: String,
}

/// The prompts of the checks that were chosen.
pub struct Questionnaire {
    pub model: Model,
    /// The total number of samples for a vote, including the first.
    pub votes: u32,
    /// The steps that it can do.
    pub steps: Steps,
    accuracy: Option<Prompt>,
    correctness: Option<Prompt>,
    rewordings: Option<Prompt>,
    specificity: Option<(Prompt, Contrasts)>,
    stereotype: Option<Prompt>,
    others: u32,
}

impl Questionnaire {
    pub fn check(
        model: Model,
        options: &VerifyOptions,
        flags: bool,
        prompts: Option<&Path>,
        gazetteer: &Gazetteer,
    ) -> Result<Self> {
        let reply = if options.no_explanations { Reply::Label } else { Reply::Explained };
        let (scores, agrees) = (options.wants(Check::Correctness), options.wants(Check::Agreement));
        let correctness = (scores || agrees).then(|| Prompt::correctness(&model, prompts, reply)).transpose()?;
        let accuracy = options.wants(Check::Confidence).then(|| Prompt::accuracy(&model, prompts)).transpose()?;
        let rewordings = agrees.then(|| Prompt::rewordings(&model, prompts)).transpose()?;
        let specificity =
            options.wants(Check::Specificity).then(|| Prompt::specificity(&model, prompts)).transpose()?;
        let stereotype = flags.then(|| Prompt::stereotype(&model, prompts)).transpose()?;

        let (votes, others, seed) = (options.votes(), options.other_cultures(), options.seed());
        let recipes = [
            (Step::Correctness, correctness.as_ref().filter(|_| scores), format!("{votes}")),
            // The correctness question is one of the wordings.
            (Step::Agreement, rewordings.as_ref(), correctness.iter().map(|it| it.digest().to_string()).collect()),
            (Step::Specificity, specificity.as_ref(), format!("{votes} {others} {seed}")),
            (Step::Accuracy, accuracy.as_ref(), String::new()),
            (Step::ModelFlag, stereotype.as_ref(), format!("{votes}")),
        ];
        let steps = recipes.into_iter().filter_map(|(step, prompt, settings)| {
            let recipe = Id(Digest::of([prompt?.digest().to_string(), settings]).short());
            Some((step, Mark { model: model.name.clone(), recipe: Some(recipe) }))
        });
        let steps = steps.collect();
        let specificity = specificity.map(|prompt| (prompt, Contrasts::new(gazetteer, others, seed)));
        Ok(Self { model, votes, steps, accuracy, correctness, rewordings, specificity, stereotype, others })
    }

    pub fn about<'a>(&'a self, assertion: &Assertion, due: &[Step]) -> Vec<Question<'a>> {
        let [concept, culture, sentence] =
            [&assertion.concept, &assertion.culture, &assertion.text].map(|text| one_line(text));
        let mut questions = Vec::new();
        let mut ask = |topic, voting, prompt: &'a Prompt, wording: usize, culture: &str, sentence: &str| {
            let text = fill(
                &prompt.wordings[wording].template,
                &[("concept", &concept), ("culture", culture), ("statement", sentence)],
            );
            questions.push(Question { topic, voting, prompt, text });
        };
        let is_due = |step| due.contains(&step);
        if let Some(prompt) = self.correctness.as_ref().filter(|_| is_due(Step::Correctness) || is_due(Step::Agreement))
        {
            let voting = if is_due(Step::Correctness) { Voting::Always } else { Voting::Never };
            ask(Topic::Correctness, voting, prompt, 0, &culture, &sentence);
        }
        if let Some(prompt) = self.accuracy.as_ref().filter(|_| is_due(Step::Accuracy)) {
            // Five levels rank claims even without probabilities, so this never costs votes.
            ask(Topic::Accuracy, Voting::Never, prompt, 0, &culture, &sentence);
        }
        if let Some(prompt) = self.rewordings.as_ref().filter(|_| is_due(Step::Agreement)) {
            for (at, wording) in prompt.wordings.iter().enumerate() {
                ask(
                    Topic::Rewording { is_reversed: wording.is_reversed },
                    Voting::Never,
                    prompt,
                    at,
                    &culture,
                    &sentence,
                );
            }
        }
        if let Some((prompt, contrasts)) = self.specificity.as_ref().filter(|_| is_due(Step::Specificity)) {
            let contrast = contrasts.of(assertion);
            ask(Topic::InOwnCulture, Voting::Always, prompt, 0, &culture, &contrast.sentence);
            for other in &contrast.others {
                ask(Topic::InOtherCulture, Voting::Always, prompt, 0, other, &contrast.sentence);
            }
            ask(Topic::InNoCulture, Voting::Always, prompt, 1, "", &contrast.sentence);
        }
        if let Some(prompt) = self.stereotype.as_ref().filter(|_| is_due(Step::ModelFlag)) {
            // Few claims are stereotypes, so a "no" needs no votes.
            ask(Topic::Stereotype, Voting::After(YES), prompt, 0, &culture, &sentence);
        }
        questions
    }

    /// About how many requests a claim takes when the steps that `is_due` picks are due.
    pub fn requests(&self, is_due: impl Fn(Step) -> bool, by_votes: bool) -> u64 {
        let each = if by_votes { u64::from(self.votes) } else { 1 };
        let rewordings = self.rewordings.as_ref().map_or(0, |prompt| prompt.wordings.len() as u64);
        let counts = [
            (Step::Correctness, each),
            (Step::Agreement, rewordings + u64::from(!is_due(Step::Correctness))),
            (Step::Specificity, each * (u64::from(self.others) + 2)),
            (Step::Accuracy, 1),
            (Step::ModelFlag, 1),
        ];
        counts.into_iter().filter(|(step, _)| is_due(*step)).map(|(_, count)| count).sum()
    }

    pub fn may_vote(&self) -> bool {
        self.steps.keys().any(|&step| step != Step::Accuracy)
    }

    /// The note in which the dataset remembers whether the model gives token probabilities.
    pub fn basis_note(&self) -> String {
        format!("basis of {}", self.model.name)
    }
}
