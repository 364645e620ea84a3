//! Which of an old dataset's claims a refreshed one says again.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::inheritance::{Bequest, Inheritance, inherit};
use crate::consolidate::local_models::LocalModels;
use crate::control::Control;
use crate::diff::Comparison;
use crate::diff::matching::{NEW, OLD, match_claims};
use crate::diff::outcome::Asked;
use crate::diff::questions::Questions;
use crate::diff::side::Side;
use crate::error::Result;
use crate::knowledge::{Assertion, Id};
use crate::store::Store;

pub struct Survival<'a> {
    bequest: Bequest<'a>,
    /// The old claims that were not said again, the most frequent first, and whether a question called for each.
    unsaid: Vec<(Id, Assertion, bool)>,
}

impl<'a> Survival<'a> {
    /// The local models' work is stored in `new`, where a later comparison finds it.
    pub fn find(old: &'a Store, new: &Store, comparison: &Comparison<'_>, control: &Control) -> Result<Self> {
        let Comparison { names, judge, embedder, queue, .. } = comparison;
        let sides = [Side::read(old, names, control)?, Side::read(new, names, control)?];
        let mut models = LocalModels::new(new, embedder, control).on_workers(queue.as_ref()).borrowing(old);
        let matching = match_claims(&sides[OLD], &sides[NEW], *judge, names, &mut models, control)?;

        // A claim that has its forebear's id already stays the heir, though another may now match more surely.
        let as_before = matching.kept().filter(|(old, new)| old == new);
        let mut placed = HashSet::new();
        let heirs =
            as_before.chain(matching.heirs()).chain(matching.kept()).filter(|pair| placed.insert(pair.0)).collect();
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
        Ok(Self { unsaid: unsaid.collect(), bequest: Bequest { from: old, heirs, contradicted, is_by_meaning: true } })
    }

    /// Call it within a transaction.
    pub fn hand_on(&self, new: &Store) -> Result<Inheritance> {
        inherit(new, std::slice::from_ref(&self.bequest))
    }

    /// The old claims that were not said again: all of them, or those that a question called for.
    pub fn unsaid(&self, only_asked: bool) -> Vec<(Id, &Assertion)> {
        let wanted = self.unsaid.iter().filter(|(.., was_asked)| *was_asked || !only_asked);
        wanted.map(|(id, assertion, _)| (*id, assertion)).collect()
    }
}
