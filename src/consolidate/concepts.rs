//! Groups the names of concepts by meaning: "leaving a tip" joins "tipping", "green tea" stays apart from "black tea".

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

use super::concept_names::{Comparison, Names};
use super::density;
use super::linkage::{FORBIDDEN, Link, labels};
use super::topic::Meaning;
use super::weights::{WEIGHTS, Weights};
use crate::control::{Cancelled, Control};
use crate::knowledge::concept_key;

/// The mean chance of being one concept at which names alone settle it.
const SURE: f64 = 0.7;

/// Two group numbers for each name. Each sure group lies within one likely group.
pub struct ConceptGroups {
    /// Names whose statements are worth judging together.
    pub likely: Vec<usize>,
    /// Names that are one concept whatever their statements say.
    pub sure: Vec<usize>,
}

/// Groups `names`, which are distinct, sorted and come with their frequencies.
/// The positions paired in `apart` never share a group.
pub fn group_concepts<M: Meaning>(
    names: &[(&str, u64)],
    apart: &[(usize, usize)],
    meaning: &mut M,
    control: &Control,
) -> Result<ConceptGroups, M::Error>
where
    M::Error: From<Cancelled>,
{
    group_with(&WEIGHTS, names, apart, meaning, control)
}

/// [`group_concepts`] with other weights.
pub fn group_with<M: Meaning>(
    weights: &Weights,
    names: &[(&str, u64)],
    apart: &[(usize, usize)],
    meaning: &mut M,
    control: &Control,
) -> Result<ConceptGroups, M::Error>
where
    M::Error: From<Cancelled>,
{
    let (spellings, spelling_of) = distinct_spellings(names, apart);
    if spellings.len() < 2 {
        return Ok(ConceptGroups { likely: spelling_of.clone(), sure: spelling_of });
    }
    let known = Names::new(&spellings, meaning, control)?;
    let forbidden: BTreeSet<_> = apart
        .iter()
        .map(|&(a, b)| (spelling_of[a].min(spelling_of[b]), spelling_of[a].max(spelling_of[b])))
        .filter(|(a, b)| a != b)
        .collect();
    let mut links: Vec<_> = known
        .near_pairs(control)?
        .into_par_iter()
        .filter(|pair| !forbidden.contains(pair))
        .map(|(a, b)| {
            let affinity = match known.compare(a, b) {
                Comparison::Exclusive => FORBIDDEN,
                Comparison::Unlike => 0.0,
                Comparison::Open(features) => weights.names.chances(&features).same.into(),
            };
            Link { a, b, affinity }
        })
        .collect();
    drop(known);
    links.extend(forbidden.into_iter().map(|(a, b)| Link { a, b, affinity: FORBIDDEN }));
    control.check()?;
    let at = |threshold| {
        let group_of = labels(&density::cluster(spellings.len(), &links, threshold));
        spelling_of.iter().map(|&spelling| group_of[spelling]).collect()
    };
    Ok(ConceptGroups {
        likely: at(weights.thresholds.same_concept),
        sure: at(SURE.max(weights.thresholds.same_concept)),
    })
}

/// The commonest name for each key, and each name's place among them. Names of one key that must stay apart get a
/// place each.
fn distinct_spellings<'a>(names: &[(&'a str, u64)], apart: &[(usize, usize)]) -> (Vec<&'a str>, Vec<usize>) {
    let keys: Vec<_> = names.iter().map(|(name, _)| concept_key(name)).collect();
    let mut rivals = HashMap::<usize, Vec<usize>>::new();
    for &(a, b) in apart.iter().filter(|&&(a, b)| a != b && keys[a] == keys[b]) {
        rivals.entry(a.max(b)).or_default().push(a.min(b));
    }
    let mut places = HashMap::<&str, Vec<usize>>::new();
    let (mut best, mut place_of) = (Vec::<(&str, u64)>::new(), Vec::new());
    for (position, (key, &name)) in keys.iter().zip(names).enumerate() {
        let rivals = rivals.get(&position).map_or(&[][..], Vec::as_slice);
        let of_key = places.entry(key).or_default();
        let free = of_key.iter().copied().find(|&place| rivals.iter().all(|&rival| place_of[rival] != place));
        let place = free.unwrap_or_else(|| {
            of_key.push(best.len());
            best.push(name);
            best.len() - 1
        });
        if name.1 > best[place].1 {
            best[place] = name;
        }
        place_of.push(place);
    }
    (best.into_iter().map(|(name, _)| name).collect(), place_of)
}

#[cfg(test)]
mod tests {
    use super::super::fake_meaning::FakeMeaning;
    use super::*;

    fn groups(names: &[&str], apart: &[(usize, usize)]) -> Vec<usize> {
        let counted: Vec<_> = names.iter().map(|&name| (name, 1)).collect();
        group_concepts(&counted, apart, &mut FakeMeaning::default(), &Control::default()).unwrap().likely
    }

    #[test]
    fn keys_ignore_case_articles_and_plurals() {
        for (a, b) in [
            ("The Birthday Parties", "birthday party"),
            ("movies", "a movie"),
            ("Mother’s Day", "mothers-day"),
            ("dishes", "dish"),
            ("buses", "bus"),
            ("potatoes", "potato"),
            ("shoes", "shoe"),
            ("menus", "menu"),
            ("dresses", "dress"),
        ] {
            assert_eq!(concept_key(a), concept_key(b));
        }
        for (a, b) in [("glasses", "glass"), ("vitamin A", "vitamin"), ("training", "trains"), ("🍵", "🍺")] {
            assert_ne!(concept_key(a), concept_key(b));
        }
    }

    #[test]
    fn wrapped_names_join_and_opposed_ones_do_not() {
        let names = ["Cocoa", "cocoa", "drinking cocoa", "kites", "the left hand glove", "the right hand glove", "🍵"];
        assert_eq!(groups(&names, &[]), [0, 0, 0, 1, 2, 3, 4]);
        assert_eq!(groups(&["soup with salt", "soup without salt"], &[]), [0, 1]);
        assert_eq!(groups(&["carved painted nose rings", "carved painted toe rings"], &[]), [0, 1]);
        assert_eq!(groups(&["lucky house numbers", "unlucky house numbers"], &[]), [0, 1]);
        assert_eq!(groups(&["brown palm sugar lumps", "palm sugar lumps"], &[]), [0, 1]);
        assert_eq!(groups(&[], &[]), [0; 0]);
    }

    #[test]
    fn forbidden_names_stay_apart_even_with_one_key() {
        for apart in [(0, 1), (2, 0), (1, 2)] {
            let groups = groups(&["Cocoa", "cocoa", "drinking cocoa"], &[apart]);
            assert_ne!(groups[apart.0], groups[apart.1]);
        }
    }

    #[test]
    fn grouping_stops_when_cancelled() {
        let control = Control::default();
        control.cancel();
        assert_eq!(
            group_concepts(&[("a", 1), ("b", 1)], &[], &mut FakeMeaning::default(), &control).err(),
            Some(Cancelled)
        );
    }
}
