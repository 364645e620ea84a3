//! Names each claim's concept.
//!
//! Names that only look alike ("wedding gifts", "wedding rings") have their statements judged together. They become
//! one concept only if the judge then finds the same claims under both.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence::Groups;
use crate::knowledge::Member;

/// One name stands for another when at least one in this many of the rarer one's claims is shared.
const SHARED_ONE_IN: usize = 8;

/// The concept of each claim, from its members.
pub fn concept_names<'a, 'm>(
    claims: impl Iterator<Item = impl Iterator<Item = &'m Member>>,
    concepts: &'a Groups<'_>,
) -> Vec<&'a str> {
    let rank = |part: usize| (concepts.parts[part].freq, Reverse(concepts.parts[part].name.len()), Reverse(part));
    let mut claims_of = vec![0; concepts.parts.len()];
    let mut shared = BTreeMap::<(usize, usize), usize>::new();
    let mut main_parts = Vec::new();
    for members in claims {
        let mut freqs = BTreeMap::<usize, u64>::new();
        members
            .for_each(|member| *freqs.entry(concepts.part_of(&member.assertion.concept)).or_default() += member.freq);
        for &part in freqs.keys() {
            claims_of[part] += 1;
            for &commoner in freqs.keys().filter(|&&other| rank(other) > rank(part)) {
                *shared.entry((part, commoner)).or_default() += 1;
            }
        }
        main_parts.extend(freqs.into_iter().max_by_key(|&(part, freq)| (freq, rank(part))).map(|main| main.0));
    }

    // Each name leads to a commoner one or to none, so there is no circle.
    let mut leads_to: Vec<Option<(usize, usize)>> = vec![None; claims_of.len()];
    for ((part, commoner), count) in shared {
        if count * SHARED_ONE_IN >= claims_of[part] {
            leads_to[part] = leads_to[part].max(Some((count, commoner)));
        }
    }
    let name = |mut part: usize| {
        while let Some((_, commoner)) = leads_to[part] {
            part = commoner;
        }
        concepts.parts[part].name.as_str()
    };
    main_parts.into_iter().map(name).collect()
}
