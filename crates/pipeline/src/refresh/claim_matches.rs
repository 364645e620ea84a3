//! Matches an old dataset's claims with those of its refresh.

use std::cmp::Reverse;
use std::collections::HashSet;

use folkways_core::{Assertion, Control, Id, Result};
use folkways_store::Store;

use super::inheritance::{IdMapping, Inheritance, inherit};
use crate::diff::Comparison;
use crate::diff::matching::{Matching, NEW, OLD};
use crate::diff::outcome::{Asked, DiffWork};
use crate::diff::questions::Questions;

pub struct ClaimMatches<'a> {
    mapping: IdMapping<'a>,
    pub work: DiffWork,
    /// The old claims that were not repeated, the most frequent first, and whether the refresh asked about each.
    unsaid: Vec<(Id, Assertion, bool)>,
}

impl<'a> ClaimMatches<'a> {
    /// The model results and the matches are stored in `new`, where a later `diff` finds them.
    pub fn find(old: &'a Store, new: &Store, comparison: &Comparison<'_>, control: &Control) -> Result<Self> {
        let (consolidation, sides) = (comparison.consolidation, comparison.sides([old, new], control)?);
        let names = &consolidation.names;
        let mut matching = Matching::by_wording(&sides, names);
        let models = consolidation.local_models(new, control).borrowing(old);
        let (judged, work) = matching.judge(consolidation, new, models, control)?;
        judged.store(new)?;
        matching.accept(&judged.findings);

        // Keep an id that was already inherited, though another claim may now match more surely.
        let as_before = matching.kept().filter(|(old, new)| old == new);
        let mut placed = HashSet::new();
        let successors = as_before
            .chain(matching.one_to_one())
            .chain(matching.kept())
            .filter(|pair| placed.insert(pair.0))
            .collect();
        let contradicted = matching.contradicted().map(|pair| pair.0).collect();

        let asked = Questions::of_both([old, new], &sides, names, control)?;
        let mut unsaid =
            Vec::from_iter(sides[OLD].claims.iter().enumerate().filter(|(at, _)| !matching.is_kept(OLD, *at)));
        unsaid.sort_by_key(|(_, claim)| (Reverse(claim.freq), claim.id));
        let unsaid = unsaid.into_iter().map(|(at, claim)| {
            let (concept, culture, text) = (claim.concept.to_string(), claim.culture.name.clone(), claim.text().into());
            let was_asked = asked[OLD].asked_in(&asked[NEW], at, claim) == Asked::NotSaid;
            (claim.id, Assertion { concept, culture, text }, was_asked)
        });
        let mapping = IdMapping { from: old, successors, contradicted, is_by_meaning: true };
        Ok(Self { unsaid: unsaid.collect(), work, mapping })
    }

    /// Call it within a transaction.
    pub fn pass_on_ids(&self, new: &Store) -> Result<Inheritance> {
        inherit(new, std::slice::from_ref(&self.mapping))
    }

    /// The old claims that were not repeated: all of them, or only those that the refresh asked about.
    pub fn unsaid(&self, only_asked: bool) -> Vec<(Id, &Assertion)> {
        let wanted = self.unsaid.iter().filter(|(.., was_asked)| *was_asked || !only_asked);
        wanted.map(|(id, assertion, _)| (*id, assertion)).collect()
    }
}
