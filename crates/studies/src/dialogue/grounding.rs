//! The claims that bear on a narrative, as the numbered notes that a model is shown.

use folkways_core::setting::TOP;
use folkways_core::{Claim, Result, one_line, within};
use folkways_pipeline::search::{Found, Query};

use super::options::DialogueOptions;
use super::speak::NONE;
use crate::dialogue::narratives::Narrative;

const DEFAULT_TOP: usize = 2;
const MAX_TOP: usize = 20;
/// Earlier turns are on other matters by now.
const TURNS_SEARCHED: usize = 3;
const CONFLICTS_SHOWN: usize = 3;

/// The default holds no knowledge.
#[derive(Default)]
pub struct Grounding {
    shown: Vec<Claim>,
}

impl Grounding {
    pub fn top(options: &DialogueOptions) -> Result<usize> {
        within(TOP, options.top.unwrap_or(DEFAULT_TOP), 1, MAX_TOP)
    }

    pub fn query(narrative: &Narrative, options: &DialogueOptions) -> Result<Query> {
        let recent = &narrative.turns[narrative.turns.len().saturating_sub(TURNS_SEARCHED)..];
        let mut query = Query::new(recent.iter().fold(narrative.text.clone(), |text, turn| text + " " + &turn.text));
        query.cultures = narrative.cultures.clone();
        query.top = Self::top(options)?;
        query.filter = options.filter.clone();
        Ok(query)
    }

    /// Each hit, followed by the best supported of the claims that dispute it.
    pub fn of(found: &Found) -> Self {
        let mut shown = Vec::<Claim>::new();
        for hit in &found.hits {
            let mut conflicting = Vec::from_iter(&hit.conflicting);
            conflicting.sort_by_key(|claim| std::cmp::Reverse(claim.freq));
            for claim in [&hit.claim].into_iter().chain(conflicting.into_iter().take(CONFLICTS_SHOWN)) {
                if shown.iter().all(|other| other.id != claim.id) {
                    shown.push(claim.clone());
                }
            }
        }
        Self { shown }
    }

    /// The claims, in the order of their numbers.
    pub fn shown(&self) -> &[Claim] {
        &self.shown
    }

    /// Numbers stand in for ids, which cost a dozen tokens each and which small models miscopy.
    pub fn notes(&self) -> String {
        let numbered = || self.shown.iter().zip(1..);
        let note = |(claim, number): (&Claim, u32)| {
            let rivals = numbered().filter(|(other, _)| claim.conflicts.contains(&other.id));
            let rivals = Vec::from_iter(rivals.map(|(_, number)| format!("[{number}]"))).join(", ");
            let dispute = if rivals.is_empty() { rivals } else { format!(" (disputed by {rivals})") };
            let about = &claim.assertion;
            one_line(&format!("[{number}] {}, {}: {}{dispute}", about.culture, about.concept, about.text))
        };
        if self.shown.is_empty() { NONE.into() } else { Vec::from_iter(numbered().map(note)).join("\n") }
    }
}
