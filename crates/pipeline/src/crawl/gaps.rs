//! The subjects of `fill_gaps`.
//!
//! A plan depends on what the dataset holds, and its own replies change that. So unlike the rest of a crawl it is
//! stored, and the same command always asks the same. A higher `max_subjects` extends it.

mod grid;

use std::collections::HashSet;

use folkways_core::setting::{FILL_GAPS, MAX_SUBJECTS, PAIRS};
use folkways_core::{ClaimCounts, Control, Digest, Error, NameResolver, Result, counted, to_json};
use folkways_settings::{ClaimFilter, CrawlOptions, Lists};
use folkways_store::Store;
use grid::Grid;
use serde::{Deserialize, Serialize};

use super::filter::Filter;
use super::screen::Screen;
use super::subject::Seeds;

/// The subjects of a plan, unless `max_subjects` says otherwise: for a service, and in process.
const USUAL_SIZE: (usize, usize) = (200, 20);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub concept: String,
    pub culture: String,
}

pub struct Gaps {
    /// What may be asked about.
    seeds: Seeds,
    /// The user has named the cultures, so claims about others do not count.
    is_narrowed: bool,
    /// It chooses among the built-in concepts.
    theme: Option<String>,
    size: usize,
    /// The most claims that one subject can add. Too high a guess only spreads the plan more evenly.
    gain: u64,
    seed: u64,
    note: String,
}

impl Gaps {
    pub fn check(
        options: &CrawlOptions,
        lists: &Lists,
        filter: &Filter,
        names: &NameResolver,
        samples: u32,
        in_process: bool,
    ) -> Result<Self> {
        if options.pairs == Some(true) {
            return Err(Error::input(format!("{PAIRS} and {FILL_GAPS} each choose the subjects. Give one of them")));
        }
        let rules = &filter.rules;
        let seeds = Seeds::for_gaps(lists, &filter.scope, names)?;
        // The built-in lists are left out, so that a release with other seeds still resumes the plan.
        let named =
            (lists.concepts.as_ref().and(Some(&seeds.concepts)), lists.cultures.as_ref().and(Some(&seeds.cultures)));
        let terms = to_json(&(named, &rules.only_cultures, &rules.exclude, rules.manner.seed));
        Ok(Self {
            is_narrowed: lists.cultures.is_some() || lists.only_cultures.is_some(),
            size: options.max_subjects.map_or(if in_process { USUAL_SIZE.1 } else { USUAL_SIZE.0 }, Into::into),
            gain: u64::from(samples) * u64::from(rules.manner.count),
            seed: rules.manner.seed,
            note: format!("gaps {:016x}", Digest::of([&terms].into_iter().chain(&rules.theme)).short()),
            theme: rules.theme.clone().filter(|_| lists.concepts.is_none()),
            seeds,
        })
    }

    /// Stores the plan, before anything is bought.
    pub fn settle(&self, store: &Store, names: &NameResolver, control: &Control) -> Result<()> {
        let before = self.stored(store)?.len();
        let plan = store.snapshot(|| self.plan(store, names, control))?;
        let cultures = HashSet::<_>::from_iter(plan.iter().map(|gap| &gap.culture)).len();
        let about = format!("{} in {}", counted(plan.len(), "gap"), counted(cultures, "culture"));
        if plan.len() > before {
            store.durable_transaction(|| store.set_note(&self.note, &plan))?;
        }
        control.notice(match plan.get(before) {
            Some(Gap { concept, culture }) => format!("filling {about}, such as \"{concept}\" in {culture}"),
            None if plan.is_empty() => "every one of these concepts is known or was asked in every culture".into(),
            None if plan.len() < self.size => format!("keeping to the plan of {about}, which are all that there are"),
            None => format!("keeping to the plan of {about}. A {MAX_SUBJECTS} above {before} plans more"),
        });
        Ok(())
    }

    /// The stored plan, cut or extended to the size that is wanted.
    pub fn plan(&self, store: &Store, names: &NameResolver, control: &Control) -> Result<Vec<Gap>> {
        let mut plan = self.stored(store)?;
        if plan.len() < self.size {
            let mut seeds = self.seeds.clone();
            if let Some(theme) = &self.theme {
                let concepts = Vec::from_iter(self.seeds.concepts.iter().map(|name| (name.as_str(), None)));
                let mut are_on_theme =
                    Screen::new(&Store::empty()?, store, control).are_on_theme(&concepts, theme, &[])?.into_iter();
                seeds.concepts.retain(|_| are_on_theme.next() == Some(true));
            }
            let mut grid = Grid::new(&seeds, &claim_counts(store, names)?, self.is_narrowed, self.gain, self.seed);
            let mut answered = HashSet::new();
            store.raw().each_answer(|answer, _| answered.extend(answer.concept.zip(answer.culture)))?;
            for (concept, culture) in answered {
                grid.close(&Gap { concept: store.raw().name(concept)?, culture: store.raw().name(culture)? }, names);
            }
            plan.iter().for_each(|gap| grid.expect(gap, names));
            plan.extend(grid.emptiest().take(self.size - plan.len()));
        }
        plan.truncate(self.size);
        Ok(plan)
    }

    fn stored(&self, store: &Store) -> Result<Vec<Gap>> {
        Ok(store.note(&self.note)?.unwrap_or_default())
    }
}

/// The claims as the audit counts them, or the raw assertions while some are not consolidated.
fn claim_counts<'a>(store: &Store, names: &'a NameResolver) -> Result<ClaimCounts<'a>> {
    if !store.raw().claims_are_outdated()? {
        return store.claims().claim_counts(names, |claim| ClaimFilter::default().admits(claim));
    }
    let mut claim_counts = ClaimCounts::new(names);
    store.raw().each_occurrence(|assertion, freq| {
        claim_counts.add(&assertion, freq);
        Ok(())
    })?;
    Ok(claim_counts)
}
