//! Turns rulings into claims with ids, and stores them in place of the old ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{Dossier, Groups};
use super::naming::concept_names;
use super::prior::Prior;
use super::ruling::{Group, Ruling};
use super::support::Support;
use crate::error::Result;
use crate::knowledge::{Assertion, Claim, Id, Member};
use crate::store::{RecipeId, Store, StoredClaim};

/// The recipes of a claim that is settled, and of one that the chat model has yet to be heard on.
pub struct Recipes {
    pub settled: RecipeId,
    pub provisional: RecipeId,
}

pub fn store_claims(
    store: &Store,
    rows: &[Member],
    concepts: &Groups<'_>,
    dossiers: &[Dossier<'_>],
    mut rulings: Vec<Ruling>,
    prior: &Prior,
    recipes: &Recipes,
) -> Result<()> {
    for (dossier, ruling) in dossiers.iter().zip(&mut rulings) {
        let freq = |group: &Group| group.statements.iter().map(|&at| dossier.topic.statements[at].freq).sum::<u64>();
        ruling.groups.iter_mut().for_each(|group| group.statements.sort_unstable());
        ruling.groups.sort_by_cached_key(|group| (Reverse(freq(group)), group.statements[0]));
    }
    let members = |dossier: &Dossier<'_>, group: &Group| {
        let mut members: Vec<usize> =
            group.statements.iter().flat_map(|&at| dossier.rows[at].iter().copied()).collect();
        members.sort_unstable_by_key(|&row| (Reverse(rows[row].freq), row));
        members.into_iter().map(|row| &rows[row])
    };
    let topics = || dossiers.iter().zip(&rulings);
    let clusters = || topics().flat_map(|(dossier, ruling)| ruling.groups.iter().map(|group| members(dossier, group)));
    let identities = prior.identify(clusters().map(|members| members.map(|member| member.id).collect()));
    let names = concept_names(clusters(), concepts);

    let support = &Support::load(store)?;

    let mut next = 0;
    let claims = topics().flat_map(|(dossier, ruling)| {
        let span = next..next + ruling.groups.len();
        next = span.end;
        let (ids, names) = (&identities.ids[span.clone()], &names[span]);
        let topic = &dossier.topic;
        ruling.groups.iter().zip(ids.iter().zip(names)).zip(conflicts(ruling, topic.statements.len(), ids)).map(
            move |((group, (&id, &concept)), conflicts)| {
                let cluster: Vec<Member> = members(dossier, group).cloned().collect();
                let text =
                    group.summary.clone().unwrap_or_else(|| topic.statements[group.medoid(topic)].text.to_owned());
                let assertion = Assertion { concept: concept.to_owned(), culture: topic.culture.to_owned(), text };
                let models = support.of(&cluster);
                StoredClaim {
                    born: cluster.iter().map(|member| prior.born(member.id)).collect(),
                    claim: Claim::new(id, assertion, conflicts.into_iter().collect(), cluster, models),
                    written: group.summary.is_some(),
                    topic: dossier.digest,
                    recipe: if ruling.is_provisional_for(group) { recipes.provisional } else { recipes.settled },
                }
            },
        )
    });
    store.transaction(|| {
        // What a verifier scored was the sentence, so its scores go where that goes too.
        let mut verifications = BTreeMap::<Id, Vec<_>>::new();
        for &(old, part) in &identities.parted {
            verifications.entry(part).or_default().extend(store.dossier(old)?);
        }
        store.replace_claims(claims, &identities.retired)?;
        store.carry_verifications(verifications)
    })
}

/// For each group, the ids of those that it contradicts. Each link goes both ways.
fn conflicts(ruling: &Ruling, statements: usize, ids: &[Id]) -> Vec<BTreeSet<Id>> {
    let mut conflicts = vec![BTreeSet::new(); ids.len()];
    let group_of = ruling.group_of(statements);
    for (a, b) in ruling.conflicts.iter().map(|&(a, b)| (group_of[a], group_of[b])).filter(|(a, b)| a != b) {
        conflicts[a].insert(ids[b]);
        conflicts[b].insert(ids[a]);
    }
    conflicts
}
