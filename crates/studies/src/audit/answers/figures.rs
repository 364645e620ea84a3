//! Accuracy in each condition, and the paired differences between them.

use folkways_core::{Difference, Share};
use serde::Serialize;

use super::Replies;

/// A question's score is the mean over its wordings, so that more wordings do not inflate the sample size.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Accuracy {
    pub questions: u64,
    /// The model alone, with the culture named.
    pub ungrounded: Share,
    /// The same with retrieved claims.
    pub grounded: Share,
    /// The model alone, with no culture named.
    pub no_culture: Share,
    /// `grounded` less `ungrounded`.
    pub claims_add: Difference,
    /// `ungrounded` less `no_culture`.
    pub culture_adds: Difference,
}

impl Accuracy {
    /// From each question's replies. `None` if there is no question.
    pub fn of<'a>(questions: impl Iterator<Item = &'a [Replies]>) -> Option<Self> {
        let scores = Vec::from_iter(questions.map(|wordings| {
            let right = |condition: usize| wordings.iter().filter(|replies| replies.all()[condition].correct).count();
            [0, 1, 2].map(|condition| right(condition) as f64 / wordings.len() as f64)
        }));
        let questions = scores.len() as u64;
        let share = |condition: usize| Share::wilson(scores.iter().map(|it| it[condition]).sum(), questions);
        Some(Self {
            questions,
            ungrounded: share(0)?,
            grounded: share(1)?,
            no_culture: share(2)?,
            claims_add: Difference::paired(scores.iter().map(|[ungrounded, grounded, _]| grounded - ungrounded))?,
            culture_adds: Difference::paired(scores.iter().map(|[ungrounded, _, unnamed]| ungrounded - unnamed))?,
        })
    }
}
