//! Tests of the gazetteer: its table and the default seeds, resolution, and users' rules.

mod data;
mod resolution;
mod rules;

use super::Gazetteer;

/// Each inner list is one culture, and no two lists are the same one.
#[track_caller]
fn assert_groups(gazetteer: &Gazetteer, groups: &[&[&str]]) {
    let names: Vec<_> = groups.iter().zip(0..).flat_map(|(names, at)| names.iter().map(move |n| (*n, at))).collect();
    for (name, group) in &names {
        let culture = gazetteer.resolve(name);
        assert_eq!(gazetteer.resolve(&culture.name).key, culture.key, "{name:?} changes when resolved twice");
        for (other, other_group) in &names {
            let key = gazetteer.resolve(other).key;
            assert_eq!(culture.key == key, group == other_group, "{name:?} is {}, {other:?} is {key}", culture.key);
        }
    }
}

fn lineage(gazetteer: &Gazetteer, name: &str) -> Vec<String> {
    gazetteer.ancestors(&gazetteer.resolve(name)).into_iter().map(|culture| culture.name).collect()
}
