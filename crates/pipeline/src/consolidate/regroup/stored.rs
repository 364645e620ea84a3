//! Joins and splits stored claims, with no judge and no model.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use folkways_core::{Assertion, Claim, Control, ErrorKind, Id, Member, Result, concept_key};
use folkways_store::{Store, StoredClaim};

use super::{Rule, standing_rules};
use crate::consolidate::details::Occurrences;
use crate::consolidate::supporting_models::SupportingModels;
use crate::verify::screened;

/// A job that is writing may hold the claims in memory, so they are left to it, or to a later call. Returns whether
/// anything was applied.
pub fn apply_unless_busy(folder: &Path) -> Result<bool> {
    let store = Store::read(folder)?;
    if !store.review().has_pending_regroupings()? || store.lineage().unfinished()?.is_some() {
        return Ok(false);
    }
    match Store::write(folder) {
        Err(error) if error.kind() == ErrorKind::Busy => Ok(false),
        // A member's sentence may become a claim's, and has never been screened.
        store => store.and_then(|store| screened(&store, &Control::default(), || apply(&store))).map(|()| true),
    }
}

/// Reverses what was undone since the last call, and then makes every standing rule hold. `store` is the one writer.
pub fn apply(store: &Store) -> Result<()> {
    store.transaction(|| {
        let recorded = store.review().regroupings()?;
        if recorded.is_empty() {
            return Ok(());
        }
        let undone = recorded.iter().rev().filter(|it| it.is_undone && it.is_applied);
        let reversals = undone.map(|it| Rule { joins: !it.joins, sides: it.regrouping.clone() });
        let rules = Vec::from_iter(reversals.chain(standing_rules(&recorded)));
        let holders = store.claims().holders(rules.iter().flat_map(Rule::members))?;
        let mut editor = Editor { store, holders, sources: None };
        rules.iter().try_for_each(|rule| if rule.joins { editor.join(rule) } else { editor.split(rule) })?;
        store.review().mark_regroupings_applied()
    })
}

struct Editor<'a> {
    store: &'a Store,
    /// The claim of each member that a rule names.
    holders: HashMap<Id, Id>,
    /// Read when a claim first changes, since that scans the raw assertions.
    sources: Option<Sources>,
}

struct Sources {
    models: SupportingModels,
    occurrences: Occurrences,
    from_conversations: HashMap<Id, u64>,
}

/// Members, each with the generation in which it first appeared.
type Members = Vec<(Member, u32)>;

fn members_of(stored: &StoredClaim) -> impl Iterator<Item = (Member, u32)> {
    stored.claim.cluster.iter().cloned().zip(stored.born.iter().copied())
}

impl Editor<'_> {
    /// The distinct claims that hold `members`, in their order.
    fn claim_ids(&self, members: impl Iterator<Item = Id>) -> Vec<Id> {
        let mut seen = BTreeSet::new();
        members.filter_map(|member| self.holders.get(&member).copied()).filter(|&id| seen.insert(id)).collect()
    }

    fn join(&mut self, rule: &Rule) -> Result<()> {
        let ids = self.claim_ids(rule.members());
        let stored = ids.iter().filter(|_| ids.len() > 1).filter_map(|&id| self.store.claims().claim(id).transpose());
        let mut old = stored.collect::<Result<Vec<_>>>()?;
        // An alias that was taken back may have put them in two cultures.
        let culture = old.first().map(|first| first.claim.assertion.culture.clone());
        old.retain(|it| Some(&it.claim.assertion.culture) == culture.as_ref());
        let [first, _, ..] = &old[..] else { return Ok(()) };
        // To undo a detach, only its members go back. If they have found another claim since, they stay there.
        let is_reversal = !rule.sides.before.is_empty();
        if is_reversal && old[1..].iter().flat_map(|it| &it.claim.cluster).any(|it| !rule.sides.moving.contains(&it.id))
        {
            return Ok(());
        }
        let mut joined = first.clone();
        for other in &old[1..] {
            joined.claim.add_concepts(other.claim.concepts.iter().cloned());
            joined.claim.conflicts.extend(&other.claim.conflicts);
        }
        let members = old.iter().flat_map(members_of).collect();
        self.exchange(&old, vec![(joined, members)], rule)
    }

    fn split(&mut self, rule: &Rule) -> Result<()> {
        let staying = self.claim_ids(rule.sides.staying.iter().copied());
        for id in self.claim_ids(rule.sides.moving.iter().copied()).into_iter().filter(|id| staying.contains(id)) {
            let Some(old) = self.store.claims().claim(id)? else { continue };
            let (moved, rest): (Members, Members) =
                members_of(&old).partition(|it| rule.sides.moving.contains(&it.0.id));
            let (Some((leaving, _)), Some((first, _))) = (moved.first(), rest.first()) else { continue };
            let (mut kept, mut part) = (old.clone(), old.clone());
            if moved.iter().any(|it| it.0.assertion.text == old.claim.assertion.text) {
                kept.claim.assertion.text.clone_from(&first.assertion.text);
            }
            let is_used =
                |name: &String| rest.iter().any(|it| concept_key(&it.0.assertion.concept) == concept_key(name));
            kept.claim.concepts.retain(|name| *name == old.claim.assertion.concept || is_used(name));

            let (own, culture) = (&leaving.assertion, old.claim.assertion.culture.clone());
            let usual = old.claim.concepts.iter().find(|name| concept_key(name) == concept_key(&own.concept));
            let assertion =
                Assertion { concept: usual.unwrap_or(&own.concept).clone(), culture, text: own.text.clone() };
            part.claim = Claim::new(self.unused_id(leaving.id, id)?, assertion, Vec::new(), Vec::new(), Vec::new());
            part.claim.details.category.clone_from(&old.claim.details.category);
            part.claim.add_concepts(moved.iter().map(|it| it.0.assertion.concept.clone()));
            self.exchange(&[old], vec![(kept, rest), (part, moved)], rule)?;
        }
        Ok(())
    }

    /// An id for a part of the claim `parent`. It may be one that was once merged into that claim.
    fn unused_id(&self, member: Id, parent: Id) -> Result<Id> {
        let mut tries = 0;
        loop {
            let id = Id::of_claim(member, tries);
            if id != parent && self.store.claims().current_id(id)?.is_none_or(|now| now == parent) {
                return Ok(id);
            }
            tries += 1;
        }
    }

    /// Replaces `old` with claims that have these members. One that the rule knows from before is as it was then.
    fn exchange(&mut self, old: &[StoredClaim], parts: Vec<(StoredClaim, Members)>, rule: &Rule) -> Result<()> {
        let store = self.store;
        let sources = match &mut self.sources {
            Some(sources) => sources,
            none => none.insert(Sources {
                models: SupportingModels::load(store)?,
                occurrences: Occurrences::load(store)?,
                from_conversations: store.conversations().found_in_conversations()?,
            }),
        };
        let is_old = |id: Id| old.iter().any(|it| it.claim.id == id);
        let mut new = Vec::<StoredClaim>::new();
        for (StoredClaim { mut claim, recipe, .. }, mut members) in parts {
            // A consolidation's order, by which it knows a claim that has not changed.
            members.sort_by_cached_key(|(Member { assertion: it, freq, .. }, _)| {
                (Reverse(*freq), it.concept.clone(), it.culture.clone(), it.text.clone())
            });
            let ids = BTreeSet::from_iter(members.iter().map(|it| it.0.id));
            let had_them = |it: &&Claim| BTreeSet::from_iter(it.cluster.iter().map(|member| member.id)) == ids;
            if let Some(before) = rule.sides.before.iter().find(had_them)
                && store.claims().current_id(before.id)?.is_none_or(is_old)
                && new.iter().all(|other| other.claim.id != before.id)
            {
                claim = Claim {
                    assertion: Assertion { culture: claim.assertion.culture, ..before.assertion.clone() },
                    ..before.clone()
                };
            }
            let said_in_talk =
                |it: &Member| sources.from_conversations.get(&it.id).map_or(0, |&count| it.freq.min(count));
            let born;
            (claim.cluster, born) = members.into_iter().unzip();
            claim.freq = claim.cluster.iter().map(|member| member.freq).sum();
            claim.from_conversations = claim.cluster.iter().map(said_in_talk).sum();
            claim.models = sources.models.of(ids.iter().copied());
            claim.details = sources.occurrences.details(&claim.details, ids.iter().copied());
            self.holders.extend(ids.iter().map(|&member| (member, claim.id)));
            let written = claim.cluster.iter().all(|member| member.assertion.text != claim.assertion.text);
            new.push(StoredClaim { claim, born, written, recipe });
        }
        self.share_conflicts(old, &mut new)?;
        // Scores belong to a sentence, and go to the part that has it.
        let scores = old.iter().filter_map(|it| store.scores().verification_record(it.claim.id).transpose());
        let scores = scores.collect::<Result<Vec<_>>>()?;
        let offered = new.iter().map(|it| (it.claim.id, scores.clone())).collect();
        store.claims().exchange_claims(old, new)?;
        store.lineage().inherit_verifications(offered)
    }

    /// Gives each conflict of `old` to the parts that had it, or else to the first. Parts that conflicted do so again.
    fn share_conflicts(&self, old: &[StoredClaim], new: &mut [StoredClaim]) -> Result<()> {
        let ids = Vec::from_iter(new.iter().map(|it| it.claim.id));
        let mut had = Vec::new();
        for part in new.iter_mut() {
            let now = |id: Id| if ids.contains(&id) { Ok(Some(id)) } else { self.store.claims().current_id(id) };
            had.push(part.claim.conflicts.drain(..).map(now).collect::<Result<Vec<_>>>()?);
        }
        let others = BTreeSet::from_iter(old.iter().flat_map(|it| it.claim.conflicts.iter().copied()));
        for other in others.into_iter().filter(|&other| old.iter().all(|it| it.claim.id != other)) {
            let is_unclaimed = had.iter().all(|had| !had.contains(&Some(other)));
            for (at, part) in new.iter_mut().enumerate() {
                part.claim
                    .conflicts
                    .extend((had[at].contains(&Some(other)) || is_unclaimed && at == 0).then_some(other));
            }
        }
        if let ([first, second], [a, b]) = (&mut *new, &ids[..])
            && (had[0].contains(&Some(*b)) || had[1].contains(&Some(*a)))
        {
            first.claim.conflicts.push(*b);
            second.claim.conflicts.push(*a);
        }
        new.iter_mut().for_each(|part| part.claim.conflicts.sort_unstable());
        Ok(())
    }
}
