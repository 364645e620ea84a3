//! Audits against people's own answers: of the claims, and of a model that is shown them.

use super::{Dataset, Estimate};
use crate::audit::answers::{Answers, Quiz};
use crate::audit::questions::{QuestionOptions, Questions};
use crate::audit::recall::{self, Recall};
use crate::control::Control;
use crate::dialogue::Grounding;
use crate::error::{Error, Result};
use crate::llm::{Caps, Channel, Traffic};
use crate::settings::Settings;
use crate::store::Store;

impl Dataset {
    /// Searches for each question's answers. It asks no chat model.
    pub(crate) fn audit_recall(
        &self,
        options: &QuestionOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Recall> {
        let names = settings.name_book(&self.folder)?;
        let questions = Questions::read(options, &names.gazetteer)?;
        let census = self.claims_to_audit(&options.filter)?.census(&names, |claim| options.filter.admits(claim))?;
        let searcher = self.searcher(settings, control)?;
        recall::measure(&questions, options, &census, |query| searcher.search(query), control)
    }

    /// Puts the questions to `settings.speaker`. Nothing that is stored is bought again.
    pub(crate) fn audit_answers(
        &self,
        options: &QuestionOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Answers> {
        let (quiz, groundings) = self.prepare_quiz(options, settings, control)?;
        let store = self.begin(settings, [Some(&quiz.model)])?;
        let mut channel = Channel::open(&store, &quiz.model, Caps::check(&settings.budget)?, control)?;
        let heard = quiz.ask(&groundings, &mut channel)?;
        let answers = quiz.score(&groundings, heard, channel.close());
        if answers.results.is_empty() {
            Traffic::unless_all_failed([&answers.traffic])?;
        } else if answers.results.iter().flat_map(|it| &it.replies).all(|it| it.are_unreadable()) {
            return Err(Error::service(
                "no reply holds an answer in the form that was asked for. `folkways export --table replies` shows them",
            ));
        }
        Ok(answers)
    }

    /// Estimates [`audit_answers`](Self::audit_answers). It searches, but asks no chat model.
    pub(crate) fn estimate_answers(
        &self,
        options: &QuestionOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Estimate> {
        let (quiz, groundings) = self.prepare_quiz(options, settings, control)?;
        let store = Store::read(&self.folder)?;
        let mut channel = Channel::dry(&store);
        quiz.ask(&groundings, &mut channel)?;
        Estimate::of(&[(&quiz.model, channel.unbought())], settings, &store)
    }

    fn prepare_quiz<'a>(
        &self,
        options: &'a QuestionOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<(Quiz<'a>, Vec<Grounding>)> {
        let questions = Questions::read(options, &settings.name_book(&self.folder)?.gazetteer)?;
        let store = self.claims_to_audit(&options.filter)?;
        let quiz = Quiz::check(questions, options, settings, control)?;
        Caps::check(&settings.budget)?.in_force(&quiz.model, &store)?;
        drop(store);
        let searcher = self.searcher(settings, control)?;
        let groundings = quiz.ground(|query| searcher.search(query), control)?;
        Ok((quiz, groundings))
    }
}
