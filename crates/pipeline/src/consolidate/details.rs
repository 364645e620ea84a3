//! Works out each claim's samples, attributes and category, once its members are known.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use folkways_core::{Details, FastMap, Id, NameResolver, Result};
use folkways_store::details::{Occurrence, SubjectIds, Taxonomy};
use folkways_store::{ClaimRow, Store};

use crate::matching::Encoders;
use crate::matching::topics::Topics;

/// What the details of claims are worked out from.
pub struct Occurrences {
    by_member: FastMap<Id, Vec<Occurrence>>,
    samples: FastMap<SubjectIds, u64>,
}

impl Occurrences {
    pub fn load(store: &Store) -> Result<Self> {
        let mut by_member = FastMap::<Id, Vec<Occurrence>>::default();
        store.raw().each_detailed_occurrence(|it| {
            by_member.entry(it.member).or_insert_with(|| Vec::with_capacity(1)).push(it)
        })?;
        Ok(Self { by_member, samples: store.raw().samples_by_subject()? })
    }

    fn of(&self, members: impl Iterator<Item = Id>) -> Vec<&Occurrence> {
        members.filter_map(|member| self.by_member.get(&member)).flatten().collect()
    }

    /// `old` with the samples and attributes of these members. What a claim had from an imported file stays, where the
    /// dataset has nothing to put in its place.
    pub fn details(&self, old: &Details, members: impl Iterator<Item = Id>) -> Details {
        let occurrences = self.of(members);
        let subjects = BTreeSet::<SubjectIds>::from_iter(occurrences.iter().filter_map(|it| it.subject));
        let samples = subjects.iter().filter_map(|it| self.samples.get(it).copied()).reduce(|a, b| a + b);
        Details { samples: samples.or(old.samples), ..with_attributes(old.clone(), &occurrences) }
    }
}

pub fn update(store: &Store, names: &NameResolver, encoders: &mut dyn Encoders) -> Result<()> {
    let (all, taxonomy) = (Occurrences::load(store)?, store.claims().taxonomy()?);
    if all.by_member.is_empty() && taxonomy.is_empty() {
        return Ok(());
    }
    let of_seed =
        HashMap::<_, _>::from_iter(taxonomy.iter().map(|(seed, category)| (names.concept_key(seed), category)));
    let spellings = if taxonomy.is_empty() { FastMap::default() } else { store.raw().names()? };
    let (mut changed, mut unplaced) = (Vec::new(), Vec::new());
    store.claims().each_claim_row(|claim, members| {
        let ids = || members.iter().map(|member| member.id);
        let mut details = all.details(&claim.details, ids());
        if !taxonomy.is_empty() {
            let occurrences = all.of(ids());
            let asked = occurrences.iter().filter_map(|it| spellings.get(&it.subject?.0?));
            let concepts = [&claim.assertion.concept].into_iter().chain(&claim.other_concepts).chain(asked);
            details.category =
                { concepts }.find_map(|name| of_seed.get(&names.concept_key(name))).map(|&it| it.clone());
            if details.category.is_none() {
                return unplaced.push((claim, details));
            }
        }
        changed.extend((details != claim.details).then_some((claim.position, details)));
    })?;
    place(&mut unplaced, &taxonomy, encoders)?;
    changed.extend(
        unplaced.into_iter().filter(|it| it.0.details != it.1).map(|(claim, details)| (claim.position, details)),
    );
    store.transaction(|| {
        changed.iter().try_for_each(|(position, details)| store.claims().set_details(*position, details))?;
        if changed.is_empty() { Ok(()) } else { store.claims().count_new_details() }
    })
}

fn with_attributes(details: Details, occurrences: &[&Occurrence]) -> Details {
    // An import gives every member the commonest value, so only its counts tell of the others.
    if !details.attribute_counts.is_empty() && occurrences.iter().all(|it| it.subject.is_none()) {
        return details;
    }
    let mut counts = BTreeMap::<String, BTreeMap<String, u64>>::new();
    for Occurrence { attributes, freq, .. } in occurrences {
        for (name, value) in attributes {
            let values = counts.entry(name.clone()).or_default();
            // "Omiyage" and "omiyage" do not disagree.
            let known =
                values.keys().find(|known| known.to_lowercase() == value.to_lowercase()).unwrap_or(value).clone();
            *values.entry(known).or_default() += freq;
        }
    }
    let commonest =
        |values: &BTreeMap<String, u64>| values.iter().min_by_key(|it| Reverse(*it.1)).map(|it| it.0.clone());
    let attributes = counts.iter().filter_map(|(name, values)| Some((name.clone(), commonest(values)?))).collect();
    counts.retain(|_, values| values.len() > 1);
    Details { attributes, attribute_counts: counts, ..details }
}

/// Gives each claim the category whose name, or one of whose seeds, is nearest in meaning, if any is near.
fn place(claims: &mut [(ClaimRow, Details)], taxonomy: &Taxonomy, encoders: &mut dyn Encoders) -> Result<()> {
    if claims.is_empty() {
        return Ok(());
    }
    let categories = Vec::from_iter(BTreeSet::from_iter(taxonomy.values().map(String::as_str)));
    let topics = Topics::new(categories.clone(), taxonomy.keys().map(String::as_str).collect(), encoders)?;
    let of_topic = Vec::from_iter(categories.into_iter().chain(taxonomy.values().map(String::as_str)));
    let said =
        Vec::from_iter(claims.iter().map(|(claim, _)| (&*claim.assertion.concept, Some(&*claim.assertion.text))));
    let nearest = topics.nearest(&said, encoders)?;
    claims
        .iter_mut()
        .zip(nearest)
        .for_each(|((_, details), topic)| details.category = topic.map(|at| of_topic[at].into()));
    Ok(())
}
