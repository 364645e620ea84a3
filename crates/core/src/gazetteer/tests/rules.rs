//! Users' aliases and forbidden merges.

use super::{assert_groups, lineage};
use crate::{Gazetteer, NameRule};

fn alias(name: &str, of: &str) -> NameRule {
    NameRule::Alias { name: name.to_owned(), of: of.to_owned() }
}

fn apart(name: &str, from: &str) -> NameRule {
    NameRule::Apart { name: name.to_owned(), from: from.to_owned() }
}

/// The rules give these groups, in their order and reversed.
#[track_caller]
fn assert_rules(rules: &[NameRule], groups: &[&[&str]]) {
    for rules in [rules.to_vec(), rules.iter().rev().cloned().collect()] {
        assert_groups(&Gazetteer::builtin().with_rules(&rules).unwrap(), groups);
    }
}

#[test]
fn an_alias_moves_one_spelling_with_its_forms() {
    assert_rules(
        &[alias("Korean", "South Korea")],
        &[&["South Korea", "Koreans", "Korean culture"], &["rural Koreans", "rural South Korea"], &["Korea"]],
    );
    assert_groups(&Gazetteer::builtin(), &[&["Korean"], &["South Korea"]]);
}

#[test]
fn an_alias_of_a_canonical_name_moves_the_whole_culture() {
    let rules = [alias("Bavaria", "Germany")];
    assert_rules(&rules, &[&["Germany", "Bavarians", "Bayern"], &["Munich"]]);
    assert_eq!(lineage(&Gazetteer::builtin().with_rules(&rules).unwrap(), "Munich")[0], "Germany");
}

#[test]
fn aliases_chain_and_reach_unknown_groups() {
    assert_rules(
        &[alias("apiarists", "bee farmers"), alias("bee farmers", "beekeepers"), alias("apiarist", "beekeepers")],
        &[&["apiarist", "bee farmers", "beekeepers"], &["urban apiarists", "urban beekeepers"]],
    );
    assert_rules(
        &[alias("nongcun", "rural Cathay"), alias("Cathay", "China")],
        &[&["nongcun", "rural Chinese", "rural Cathay"], &["China", "Cathay"]],
    );
}

#[test]
fn an_alias_that_already_holds_changes_nothing() {
    assert_rules(
        &[alias("Japanese culture", "Japanese"), alias("Netherlands", "Holland"), alias("Dutch", "Netherlands")],
        &[&["Japan", "Japanese", "Japanese culture"], &["Netherlands", "Holland", "Dutch"]],
    );
}

#[test]
fn apart_splits_off_the_spelling_that_is_not_canonical() {
    for rule in [apart("Persian", "Iran"), apart("Iran", "Persian")] {
        let rules = [rule, alias("Farsi", "Persians")];
        assert_rules(&rules, &[&["Persian", "Persians", "Persian culture", "Farsi"], &["Iran", "Iranians", "Persia"]]);
        assert!(lineage(&Gazetteer::builtin().with_rules(&rules).unwrap(), "Persian").contains(&"Asia".to_owned()));
    }
}

#[test]
fn apart_splits_names_that_differ_only_slightly() {
    assert_rules(&[apart("Marí", "Mari")], &[&["Marí", "marí"], &["Mari"]]);
    assert_rules(&[apart("Hans", "Han")], &[&["Hans"], &["Han", "Han Chinese"]]);
    assert_rules(&[apart("rural Chinese", "rural China")], &[&["rural Chinese"], &["rural China"]]);
    assert_rules(&[apart("Japan", "China")], &[&["Japan", "Japanese"], &["China"]]);
}

#[test]
fn impossible_rules_are_refused_by_their_index() {
    for (rules, index, problem) in [
        (vec![alias("a1", "b1"), alias("b1", "c1"), alias("c1", "a1")], 2, "aliases of each other"),
        (vec![alias("Japan", "China"), alias("China", "Japan")], 1, "aliases of each other"),
        (vec![alias("Congo", "DRC"), alias("Congo", "Congo-Brazzaville")], 1, "alias of both"),
        (vec![alias("Persian", "Iran"), apart("Persian", "Iran")], 1, "must stay apart"),
        (vec![apart("a1", "b1"), alias("a1", "c1"), alias("b1", "c1")], 0, "must stay apart"),
        (vec![apart("Iran", "iran")], 0, "from itself"),
        (vec![alias("Iran", "Persia"), alias(" ", "Iran")], 1, "blank"),
    ] {
        let error = Gazetteer::builtin().with_rules(&rules).unwrap_err();
        assert_eq!(error.index, index, "{error}");
        assert!(error.problem.contains(problem), "{error}");
    }
}
