//! Keeps each verdict with the sentence that its reviewer judged, when claims are split.

use std::collections::{HashMap, HashSet};

use super::evidence::Row;
use super::prior::{Identities, Prior};
use crate::knowledge::{Id, Verdict};

/// The new claim for each of `verdicts`, which are by old claim, unless it simply follows its claim's id.
/// `clusters` are the members of each new claim.
pub fn homes<'v, 'm>(
    verdicts: &'v HashMap<Id, Vec<Verdict>>,
    clusters: impl Iterator<Item = impl Iterator<Item = &'m Row>>,
    prior: &Prior,
    identities: &Identities,
) -> Vec<(&'v Verdict, Id)> {
    let (mut holders, mut parts) = (HashMap::new(), HashSet::new());
    for (members, &new) in clusters.zip(&identities.ids).take_while(|_| !verdicts.is_empty()) {
        for member in members {
            if let Some(old) = prior.claim_of(member.id).filter(|old| verdicts.contains_key(old)) {
                holders.insert((old, member.text.as_str()), new);
                parts.insert((old, new));
            }
        }
    }
    let voices = HashMap::<Id, Id>::from_iter(identities.parted.iter().copied());
    let mut homes = Vec::new();
    for (&old, given) in verdicts {
        for verdict in given {
            let judged = verdict.anchor(given);
            // A summary is no member's. It goes back to its claim if that had only joined this one.
            let revived = Some(judged.claim).filter(|&claim| claim != old && parts.contains(&(old, claim)));
            let holder = holders.get(&(old, judged.original.as_str())).copied();
            homes.extend(holder.or(revived).or(voices.get(&old).copied()).map(|home| (verdict, home)));
        }
    }
    homes
}
